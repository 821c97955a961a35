"""photonctl on films, checkpoints and sweeps."""

import base64
import json
import signal

import numpy as np
import pytest
import shells
from shells import ENDLESS, SMALL, await_rendering, finish

shell, daemon, impostor = shells.shell, shells.daemon, shells.impostor

MODEL = "models/shot.json"
SHOT = ("width=16", "height=8", "time=0.5", "seed=3")


@pytest.fixture
def render(shell):
    """Renders a model that is in a folder of its own, and gives the file's bytes."""
    (shell.folder / "models").mkdir()
    shells.write_shot(shell.folder / "models")
    (shell.runtime / "tmp").mkdir()
    shell.env["TMPDIR"] = str(shell.runtime / "tmp")

    def run(name, *args):
        shell.run("render", MODEL, *SHOT, *args, "-o", name)
        return read(shell, name)

    return run


def read(shell, name):
    return (shell.folder / name).read_bytes()


def test_ranges_and_regions_merge_to_the_bits_of_one_render(shell, render):
    render("a.film", "spp=3")
    render("b.film", "first_sample=3", "spp=5", "region=0,0,6,8")
    render("c.film", "first_sample=3", "spp=5", "region=6,0,10,8")
    done = shell.run("merge", "c.film", "a.film", "b.film", "-o", "merged.npy")
    assert done.stdout.startswith("merged.npy: 16x8, 8 spp")
    assert read(shell, "merged.npy") == render("whole.npy", "spp=8")
    shell.run("merge", "b.film", "c.film", "-o", "bc.film")
    shell.run("merge", "a.film", "bc.film", "-o", "merged.png", "exposure=-1")
    assert read(shell, "merged.png") == render("whole.png", "spp=8", "exposure=-1")
    assert list((shell.runtime / "tmp").iterdir()) == []


def test_a_pass_that_needs_the_scene_finds_it_through_the_model(shell, render):
    render("a.film", "spp=2")
    args = ("merge", "a.film", "-o", "depth.npy", "aov=depth")
    assert "square.gltf" in shell.run(*args, code=1).stderr
    shell.run(*args, "--model", MODEL)
    assert read(shell, "depth.npy") == render("whole.npy", "spp=2", "aov=depth")


def test_bad_parts_are_refused_by_their_names(shell, daemon, render):
    whole = render("a.film", "spp=4")
    render("films[0].film", "first_sample=2", "spp=4")
    render("other.film", "first_sample=4", "spp=4", "seed=4")
    (shell.folder / "cut.film").write_bytes(whole[:-9])
    for part, kind, names in [
        ("films[0].film", "conflict", ["a.film", "films[0].film"]),
        ("other.film", "conflict", ["a.film", "other.film", "seed"]),
        ("cut.film", "bad_file", ["cut.film"]),
        ("sky.json", "bad_file", ["sky.json"]),
        ("absent.film", "not_found", ["absent.film"]),
    ]:
        args = ("--connect", daemon.address, "merge", "a.film", part, "-o", "out.png")
        message = shell.run(*args, code=1).stderr
        assert message.endswith(f"[{kind}]\n")
        assert all(name in message for name in names), message
        assert "blake2b" not in message
    assert "cut.film" in shell.run("render", "cut.film", "-o", "out.png", code=1).stderr
    assert "out.png" not in shell.files()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("merge", "-o", "a.png"), "name the parts"),
        (("merge", "a.film"), "-o FILE"),
        (("merge", "a.film", "-o", "a.png", "exposur=1"), 'the nearest is "exposure"'),
        (("render", "a.film", "-o", "a.png", "seed=1"), "seed: a film goes on with"),
        (("render", "a.film", "-o", "a.png", "fov=9"), "fov: a film goes on with"),
        (("render", "a.film", "-o", "a.png", "frames=1"), "frames"),
        (("sweep", "variants=[{},{}]", "-o", "a.png"), "needs ####"),
        (("sweep", 'variants=[{},{"format":"exr"}]', "-o", "#.png"), "variants[1]"),
    ],
)
def test_a_wrong_command_line_exits_with_2(shell, args, message):
    assert message in shell.run(*args, code=2).stderr


def test_help_explains_the_commands_own_parameters(shell):
    assert "skip_existing" in shell.run("help", "merge").stdout
    assert "24000/1001" in shell.run("help", "render").stdout


def test_a_part_resumes_in_place_on_a_private_daemon(shell, render):
    render("part", "format=film", "first_sample=2", "spp=3")
    assert "square.gltf" in shell.run("render", "part", "spp=5", "-o", "a.png", code=1).stderr
    shell.run("render", "part", "spp=5", "-o", "part", "format=film", "--assets", "models")
    args = ("render", "part", "-o", "a.npy", "--model", MODEL)
    assert "part has 5 samples already" in shell.run(*args, "spp=4", code=2).stderr
    shell.run(*args, "spp=9")
    assert read(shell, "a.npy") == render("whole.npy", "first_sample=2", "spp=9")
    assert "skipped" in shell.run(*args, "--skip-existing").stdout


def test_a_part_that_ran_out_of_time_goes_on(shell, render):
    render("a.film", "spp=2000000000", "time_limit=0.05")
    frame = shell.result("merge", "a.film", "-o", "a.png")
    first, longer = frame["spp"], frame["seconds"] + 0.05
    args = ("render", "a.film", "--model", MODEL, "-o")
    assert shell.result(*args, "b.film", f"time_limit={longer}")["spp"] > first
    assert shell.result(*args, "b.film", f"spp={first + 50}")["spp"] == first + 50


def test_a_part_resumes_on_an_empty_remote_node_and_leaves_nothing(
    shell, render, start_daemon, tmp_path
):
    render("a.film", "spp=2")
    remote = start_daemon("--state", tmp_path / "state", "--assets", tmp_path)
    args = ("render", "a.film", "spp=6", "-o", "a.npy", "--model", MODEL, "--upload")
    shell.run("--connect", remote.address, *args)
    assert read(shell, "a.npy") == render("whole.npy", "spp=6")
    with remote.connect() as client:
        status = client.call("status")
    assert (status["scenes"], status["views"]) == ([], [])


def test_a_terminated_resume_keeps_its_part_and_leaves_no_uploads(shell, render):
    part = render("a.film", "spp=2")
    args = ("render", "a.film", "spp=2000000000", "-o", "a.film", "--model", MODEL, "--progress")
    task = shell.start(*args)
    await_rendering(task)
    assert list((shell.runtime / "tmp").iterdir())
    task.terminate()
    finish(task, -signal.SIGTERM)  # The daemon shares its standard error, so this waits for both.
    assert read(shell, "a.film") == part
    assert list((shell.runtime / "tmp").iterdir()) == []


def test_checkpoints_work_as_plain_methods(shell, start_daemon, tmp_path):
    shell.env["PHOTOND_ADDRESS"] = start_daemon(
        "--state", tmp_path, "--assets", shell.folder
    ).address
    shell.run("scene.load", "path=sky.json")
    shell.run("view.set", *SMALL)
    shell.run("frame.get", "--wait", "-o", "a.film")
    assert read(shell, "a.film").startswith(b"PHOTFILM")
    assert shell.result("checkpoint.save", "name=007")["spp"] == 2
    assert [each["name"] for each in shell.result("checkpoint.list")["checkpoints"]] == ["007"]
    assert shell.result("checkpoint.load", "name=007", "view=copy")["spp"] == 2
    shell.run("checkpoint.delete", "name=007")
    assert shell.result("checkpoint.list")["checkpoints"] == []


VARIANTS = 'variants=[{"seed":1},{"spp":0},{"camera":{"fov":20}}]'


@pytest.fixture
def loaded(shell, client):
    shells.write_shot(shell.folder)
    client.call("scene.load", path="shot.json")


def test_a_sweep_saves_each_variant_and_a_bad_one_fails_alone(shell, client, loaded):
    done = shell.run("sweep", VARIANTS, *SMALL, "-o", "v##.npy", code=1)
    assert [line[:7] for line in done.stdout.splitlines()] == ["v00.npy", "v02.npy"]
    variant, summary = done.stderr.splitlines()
    assert variant.startswith("photonctl: variant 1: ")
    assert summary == "photonctl: 1 of 3 variants failed [incomplete]"
    for name, more in (("v00.npy", {"seed": 1}), ("v02.npy", {"camera": {"fov": 20}})):
        expected = client.picture(width=16, height=8, spp=2, **more)
        np.testing.assert_array_equal(np.load(shell.folder / name), expected)


def test_a_sweep_prints_its_events_and_then_its_result(shell, loaded):
    lines = shell.run("sweep", VARIANTS, *SMALL, code=1).stdout.splitlines()
    first, second, third, result = map(json.loads, lines)
    assert [each["index"] for each in (first, second, third)] == [0, 1, 2]
    assert shells.png_size(base64.b64decode(third["data"])) == (16, 8)
    assert second["error"]["data"]["kind"] == "invalid_params"
    assert (result["count"], result["failed"]) == (3, 1)


def test_a_sweep_ends_when_a_frame_cannot_be_saved(shell, client, loaded):
    (shell.folder / "0.png").mkdir()
    done = shell.run("sweep", 'variants=[{"spp":1},{}]', *ENDLESS, "-o", "#.png", code=1)
    assert done.stderr == "photonctl: cannot write 0.png: Is a directory [io]\n"
    client.until(lambda status: not status["jobs"])


def test_the_library_reads_past_the_bytes_of_several_outputs(impostor):
    event = b'{"method":"frame","params":{"id":1,"index":0,"outputs":[],"bytes":3}}\nabc'
    done = impostor(event + b'{"id":1,"result":{"count":1,"failed":0}}\n', "sweep", "variants=[{}]")
    assert json.loads(done.stdout.splitlines()[-1]) == {"count": 1, "failed": 0}
