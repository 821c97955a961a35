"""The Open Job Description template under the real `openjd`, and the Slurm script by hand."""

import json
import os
import re
import shutil
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
import shells
from shells import SMALL, TRIANGLE

shell = shells.shell
pytestmark = pytest.mark.slow

FARM = Path(__file__).resolve().parents[3] / "clients" / "farm"
AWKWARD = "a b'\"$(touch x)`touch x`;é"


@pytest.fixture
def node(shell, binaries):
    shell.env["PATH"] = os.pathsep.join([str(shell.runtime), str(binaries), os.environ["PATH"]])
    return shell


@pytest.fixture
def openjd(node):
    program = shutil.which("openjd", path=Path(sys.executable).parent) or shutil.which("openjd")
    if not program:
        pytest.skip("openjd is not installed")
    node.program = program

    def run(code=0, device="cpu", **parameters):
        small = {"OutputDir": "out", "Width": 16, "Height": 8, "Samples": 2}
        parameters = small | ({"Device": device} if device else {}) | parameters
        return node.run("run", FARM / "openjd.yaml", "-p", json.dumps(parameters), code=code).stdout

    return run


def assert_frames(node, binaries, folder, model, frames, *args):
    """The folder has these frames alone, as one photonctl renders them."""
    node.program = binaries / "photonctl"
    node.run("render", model, *SMALL, f"--frames={','.join(map(str, frames))}", "-o=#.npy", *args)
    made = {path.name: np.load(path) for path in folder.iterdir()}
    assert set(made) == {f"{AWKWARD}{frame:03}.npy" for frame in frames}
    for frame in frames:
        expected = np.load(node.folder / f"{frame}.npy")
        np.testing.assert_array_equal(made[f"{AWKWARD}{frame:03}.npy"], expected)


def test_one_daemon_serves_all_tasks_and_values_stay_text(node, binaries, openjd):
    (node.folder / AWKWARD).mkdir()
    shells.write_shot(node.folder / AWKWARD, f"{AWKWARD}.json")
    model = f"{AWKWARD}/{AWKWARD}.json"
    (node.folder / AWKWARD / "square.gltf").rename(node.folder / "square.gltf")
    log = openjd(
        Model=model,
        Assets=".",
        OutputDir=f"{AWKWARD}/new/{AWKWARD}",
        OutputName=f"{AWKWARD}###.npy",
        Frames="-1-3:2",
        Fps="5/2",
        Seed=7,
        Parameters='{"max_bounces": 1}',
    )
    assert len(re.findall(r"photond: listening on", log)) == 1
    names = re.findall(r'photond: loaded the scene "(.*?)"', log)
    assert (len(names), len(set(names))) == (3, 1)
    assert log.count("openjd_progress: 100") == 3
    assert log.count("photond: stop") == 1
    folder = node.folder / AWKWARD / "new" / AWKWARD
    assert_frames(node, binaries, folder, model, [-1, 1, 3], "fps=2.5", "seed=7", "max_bounces=1")


def test_a_missing_texture_fails_the_job_and_the_daemon_still_stops(node, openjd):
    (node.folder / "t.obj").write_text("mtllib t.mtl\nusemtl m\n" + TRIANGLE)
    (node.folder / "t.mtl").write_text("newmtl m\nKe 1 1 1\nmap_Kd wood.png\n")
    log = openjd(code=1, Model="t.obj")
    assert re.search(r"openjd_fail: .*wood\.png", log)
    assert log.count("photond: stop") == 1
    assert list((node.folder / "out").iterdir()) == []


def test_a_daemon_that_cannot_start_fails_the_job_with_its_reason(openjd):
    log = openjd(code=1, device=None, Model="sky.json")
    assert re.search(r"openjd_fail: photond did not start: .*device cuda: \w", log)


@pytest.fixture
def sbatch(node):
    """Runs one task of an array. `scontrol` only notes its arguments."""
    (node.runtime / "scontrol").write_text('#!/bin/sh\necho "$@" >>scontrol.log\n')
    (node.runtime / "scontrol").chmod(0o755)
    node.program = FARM / "slurm.sh"

    def run(task, array, *args, code=0, device=("--device", "cpu")):
        values = {"ID": task, "MIN": min(array), "MAX": max(array), "COUNT": len(array)}
        node.env |= {f"SLURM_ARRAY_TASK_{key}": str(value) for key, value in values.items()}
        node.env["SLURM_ARRAY_JOB_ID"] = "36"
        return node.run(*args, *SMALL, *device, code=code)

    return run


def test_an_array_renders_each_frame_once_and_a_rerun_fills_gaps(node, binaries, sbatch):
    shells.write_shot(node.folder, "-a=b.json")
    args = ("-1", "3", "-a=b.json", f"{AWKWARD}/{AWKWARD}###.npy", "fps=2")
    logs = [sbatch(task, [1, 2], *args).stdout for task in (1, 2)]
    assert [log.count("status: rendering") for log in logs] == [3, 2]
    (node.folder / AWKWARD / f"{AWKWARD}002.npy").unlink()
    logs = [sbatch(task, range(6), *args).stdout for task in range(6)]
    assert [log.count("status: rendering") for log in logs] == [0, 0, 0, 1, 0, 0]
    assert_frames(node, binaries, node.folder / AWKWARD, "./-a=b.json", range(-1, 4), "fps=2")


def test_a_task_is_requeued_only_while_a_retry_may_help(node, sbatch):
    sbatch(2, range(3), "1", "9", "absent.glb", "#.png", code=1)
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(node.runtime / "dead.sock"))
    node.env["PHOTOND_ADDRESS"] = f"unix:{node.runtime}/dead.sock"
    for restarts in ("0", "3"):
        node.env["SLURM_RESTART_COUNT"] = restarts
        sbatch(1, range(3), "1", "9", "sky.json", "#.png", code=3)
    assert (node.folder / "scontrol.log").read_text() == "requeue 36_1\n"


def test_a_task_on_a_node_with_no_usable_card_says_why_and_is_requeued(node, sbatch):
    done = sbatch(0, [0], "1", "2", "sky.json", "#.png", code=3, device=())
    assert re.search(r"^fail: cannot start photond: device cuda: \w", done.stdout, re.M)
    assert node.files() == ["scontrol.log", "sky.json"]


@pytest.mark.parametrize(
    ("array", "args", "message"),
    [
        ([3, 7], ("1", "9", "sky.json", "#.png"), "no gaps"),
        ([3, 4], ("1", "2", "sky.json", "a.png"), "needs ####"),
        ([3], ("1+1", "9", "sky.json", "#.png"), "give FIRST LAST"),
        ([3], ("9", "1", "sky.json", "#.png"), "give FIRST LAST"),
    ],
)
def test_an_array_that_would_lose_frames_is_refused(node, sbatch, array, args, message):
    assert message in sbatch(3, array, *args, code=2).stderr
    assert node.files() == ["sky.json"]
