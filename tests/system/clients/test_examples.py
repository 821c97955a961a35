"""Runs clients/examples, and checks what they make."""

import json
import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT
from PIL import Image, ImageSequence
from python_client import ENV

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "clients/examples"


def run(name, folder, count):
    words = [sys.executable, EXAMPLES / name, f"--count={count}", "--size=32", "--spp=4"]
    subprocess.run(words, cwd=folder, env=ENV, check=True)


def test_the_turntable_turns(tmp_path):
    run("turntable.py", tmp_path, 4)
    with Image.open(tmp_path / "turntable.gif") as film:
        assert len({frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(film)}) == 4


def test_the_material_grid_has_a_red_ball_in_each_cell(tmp_path):
    run("material_grid.py", tmp_path, 2)
    sheet = np.array(Image.open(tmp_path / "materials.png"), float)
    cells = sheet.reshape(2, 32, 2, 32, 3)[:, 10:20, :, 10:20].mean(axis=(1, 3)).reshape(4, 3)
    assert (cells[:, 0] > 1.5 * cells[:, 1]).all()
    assert len(np.unique(cells, axis=0)) == 4


def test_the_datasets_depth_mask_and_pose_agree_and_it_resumes(tmp_path):
    run("dataset.py", tmp_path, 1)
    first = (tmp_path / "dataset/00000.png").stat().st_mtime_ns
    run("dataset.py", tmp_path, 3)
    assert (tmp_path / "dataset/00000.png").stat().st_mtime_ns == first
    for stem in (tmp_path / f"dataset/0000{i}" for i in range(3)):
        labels = json.loads(stem.with_suffix(".json").read_text())
        ball = next(int(number) for number, key in labels["objects"].items() if key == "ball")
        y, x = np.nonzero(np.load(f"{stem}.mask.npy") == ball)
        z, k = np.load(f"{stem}.depth.npy")[y, x], labels["intrinsics"]
        seen = [(x - k["cx"]) / k["fx"] * z, (k["cy"] - y) / k["fy"] * z, -z, np.ones(len(z))]
        points = (np.array(labels["camera_to_world"]) @ seen)[:3].T
        assert len(points) > 50
        np.testing.assert_allclose(np.linalg.norm(points - [0, 1, 0], axis=1), 1, atol=1e-3)


def test_the_shell_sweep_saves_the_daemons_pictures(start_daemon, daemon, tmp_path):
    def sweep(server):
        socket = server.address.removeprefix("unix:")
        words = [EXAMPLES / "sweep.sh", socket, tmp_path / "my zoom", "16", "2"]
        return subprocess.run(words, capture_output=True, text=True)

    studio = start_daemon("--assets", EXAMPLES)
    assert sweep(studio).returncode == 0
    with studio.connect() as client:
        size = {"width": 16, "height": 16, "spp": 2}
        last = client.call("render", scene="zoom", camera={"fov": 20}, encoding="binary", **size)
    assert (tmp_path / "my zoom/3.png").read_bytes() == last["file"]
    failed = sweep(daemon)
    assert failed.returncode == 1
    assert "studio.json" in failed.stderr
