"""Runs clients/examples, and checks what they make."""

import importlib.util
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


def run(name, folder, count, size=32):
    words = [sys.executable, EXAMPLES / name, f"--count={count}", f"--size={size}", "--spp=4"]
    return subprocess.check_output(words, cwd=folder, env=ENV, text=True)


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


def read(path):
    return json.loads(path.read_text())


def test_the_bop_sets_models_lie_on_the_floor_where_their_boxes_are_and_it_resumes(tmp_path):
    cv2 = pytest.importorskip("cv2")
    pytest.importorskip("mujoco")
    run("bop_dataset.py", tmp_path, 2, size=96)
    assert "4 rendered, 2 skipped" in run("bop_dataset.py", tmp_path, 6, size=96)
    scene = tmp_path / "bop/train_pbr/000000"
    camera, poses, facts = (
        read(scene / f"scene_{n}.json")["5"] for n in ("camera", "gt", "gt_info")
    )
    assert len(poses) > 4
    for pose, fact in zip(poses, facts, strict=True):
        lines = (tmp_path / f"bop/models/obj_{pose['obj_id']:06}.ply").read_text().splitlines()
        model = np.array([line.split()[:3] for line in lines if len(line.split()) == 6], float)
        seen = model @ np.reshape(pose["cam_R_m2c"], (3, 3)).T + pose["cam_t_m2c"]
        heights = (seen - camera["cam_t_w2c"]) @ np.reshape(camera["cam_R_w2c"], (3, 3))[:, 2]
        assert -2 < heights.min() < 100
        matrix = np.reshape(camera["cam_K"], (3, 3))
        pixels = cv2.projectPoints(seen, np.zeros(3), np.zeros(3), matrix, None)[0][:, 0]
        x, y, width, height = fact["bbox_obj"]
        gaps = np.array([[x, y] - pixels.min(axis=0), pixels.max(axis=0) - [x + width, y + height]])
        assert not fact["px_count_visib"] or ((gaps >= 0) & (gaps < 2.5)).all()


def test_the_nerf_sets_cameras_surround_the_ball_and_look_at_it(tmp_path):
    run("nerf_dataset.py", tmp_path, 5)
    frames = read(tmp_path / "nerf/transforms.json")["frames"]
    poses = np.array([frame["transform_matrix"] for frame in frames])
    np.testing.assert_allclose(poses @ [0, 0, -5, 1], [[0, 0.8, 0, 1]] * 5, atol=1e-9)
    assert np.ptp(poses[:, [0, 2], 3], axis=0).min() > 5
    for frame in frames:
        alpha = np.array(Image.open(tmp_path / "nerf" / frame["file_path"]))[..., 3]
        assert (alpha[16, 16], alpha[0, 0]) == (255, 0)


def test_the_wrist_cameras_flow_warps_one_frames_positions_onto_the_next(tmp_path):
    cv2 = pytest.importorskip("cv2")
    run("wrist_camera.py", tmp_path, 2, size=192)
    folder = tmp_path / "wrist"
    ids, next_ids, points, next_points = (
        np.load(folder / f"{name}/00000{i}.npy")
        for name in ("object_id", "position")
        for i in (0, 1)
    )
    flow = np.load(folder / "flow/000000.npy")[..., :2]
    goals = (np.dstack(np.meshgrid(np.arange(192), np.arange(192))) + flow).astype(np.float32)
    warped = cv2.remap(next_points, goals, None, cv2.INTER_LINEAR)
    before, after = (
        {label["key"]: label for label in read(folder / f"frames/00000{i}.json")["labels"]}
        for i in (0, 1)
    )
    for key in ("table", "ball", "left finger"):
        is_next = (next_ids == after[key]["id"]).astype(np.float32)
        stays = (ids == before[key]["id"]) & (
            cv2.remap(is_next, goals, None, cv2.INTER_LINEAR) == 1
        )
        move = np.array(after[key]["matrix"]) @ np.linalg.inv(before[key]["matrix"])
        moved = points[stays] @ move[:3, :3].T + move[:3, 3]
        assert len(moved) > 50
        # A pixel is about 4 mm of the table, and OpenCV interpolates in steps of 1/32 pixel.
        assert np.median(np.linalg.norm(warped[stays] - moved, axis=1)) < 2e-4
    assert np.median(np.linalg.norm(flow[ids == before["table"]["id"]], axis=1)) > 2


def test_a_data_loader_with_spawned_workers_teaches_a_network(tmp_path):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    losses = np.array(run("data_loader.py", tmp_path, 160).split(), float)
    assert len(losses) == 40
    assert losses[-5:].mean() < losses[0] / 3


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
