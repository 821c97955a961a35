"""photonctl as a farm's task: ranges of frames, reports, exit codes and resident scenes."""

import json
import os
import re
import resource
import signal

import numpy as np
import pytest
import shells
from models import Gltf
from shells import ENDLESS, PATIENCE, SKY, SMALL, TRIANGLE, await_rendering, finish, scenes_of

shell, daemon, impostor = shells.shell, shells.daemon, shells.impostor


@pytest.fixture
def shot(shell, daemon, client):
    """Gives the picture that the protocol makes of shot.json with some settings."""
    shells.write_shot(shell.folder)
    client.call("scene.load", path="shot.json")
    return lambda **settings: client.picture(width=16, height=8, spp=2, **settings)


def results(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("7", [7]),
        ("1-3,9", [1, 2, 3, 9]),
        ("1-8:3", [1, 4, 7]),
        ("1-8x3,1-4", [1, 4, 7, 2, 3]),
        ("-3--1", [-3, -2, -1]),
        (" -1 - 1 , 008..010 ", [-1, 0, 1, 8, 9, 10]),
        ("3-1", [3, 2, 1]),
        ("5--1:-3", [5, 2, -1]),
    ],
)
def test_frames_are_written_as_schedulers_do(shell, text, frames):
    for frame in frames:
        (shell.folder / f"{frame}.png").write_text("done")
    done = shell.run("render", "sky.json", "--frames", text, "-o", "#.png", "--skip-existing")
    assert done.stdout.splitlines() == [f"{n}.png: skipped, since it is there" for n in frames]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        *[
            ((f"--frames={text}",), "is not N, FIRST-LAST")
            for text in ("", "1,", "a", "1-", "1.5", "1 2", "1-5:0", "1-5:-1", "3:2", "9" * 30)
        ],
        (("frames=0-1000000",), "at most 1000000"),
        (("frames=1", "fps=0"), "fps"),
        (("frames=1", "fps=1/0"), "24000/1001"),
        (("frames=1", "fps=23,976"), "fps"),
        (("fps=30",), "only for --frames"),
        (("frame=1",), 'the nearest is "frames"'),
        (("frames=1-2", "-o", "a.png"), "needs #### or %04d"),
        (("outputs=[{}]",), "-o saves one file"),
        (("--report", "xml"), "plain or openjd"),
    ],
)
def test_a_wrong_range_exits_with_2_before_any_work(shell, args, message):
    assert message in shell.run("render", "sky.json", "-o", "#.png", *args, code=2).stderr
    assert shell.files() == ["sky.json"]


def test_the_last_placeholder_of_the_name_takes_the_number(shell, daemon):
    (shell.folder / "#1 %d").mkdir()
    for pattern in ("a.###.png", "take#2 100%_%s%n.%03d.png", "%d.png"):
        shell.run("render", "sky.json", *SMALL, "--frames=-4,1234", "-o", f"#1 %d/{pattern}")
    shell.run("render", "sky.json", *SMALL, "--frames=5", "-o", "#1 %d/one.png")
    shell.run("render", "sky.json", *SMALL, "-o", "#1 %d/plain#.png")
    names = {path.name for path in (shell.folder / "#1 %d").iterdir()}
    stems = {"a.-04", "a.1234", "take#2 100%_%s%n.-04", "take#2 100%_%s%n.1234", "-4", "1234"}
    assert names == {f"{stem}.png" for stem in (*stems, "one", "plain#")}


def test_a_frame_has_its_own_time_and_seed_in_any_task(shell, shot):
    args = ("render", "shot.json", *SMALL, "fps=5/2", "seed=1", "time=1", "--json")
    done = shell.run(*args, "--frames=-2-2:2", "-o", "a#.npy")
    assert [(each["frame"], each["file"]) for each in results(done)] == [
        (-2, "a-2.npy"),
        (0, "a0.npy"),
        (2, "a2.npy"),
    ]
    for frame, seed in ((-2, 2**53 - 1), (0, 1), (2, 3)):
        picture = np.load(shell.folder / f"a{frame}.npy")
        np.testing.assert_array_equal(picture, shot(time=1 + frame / 2.5, seed=seed))
    assert (picture != shot(time=1.8, seed=1)).any()
    assert (picture != shot(time=1, seed=3)).any()
    (shell.runtime / "photond.sock").unlink()  # Alone, and on a private daemon.
    shell.run(*args, "--frames=2", "-o", "b#.npy")
    assert (shell.folder / "b2.npy").read_bytes() == (shell.folder / "a2.npy").read_bytes()


def test_a_daemons_own_scene_takes_frames_with_a_fixed_seed(shell, shot):
    shell.run("render", *SMALL, "--frames=12", "--fixed-seed", "seed=5", "-o", "#.npy")
    np.testing.assert_array_equal(np.load(shell.folder / "12.npy"), shot(time=0.5, seed=5))


def test_motion_points_to_the_next_frame(shell, shot):
    shell.run("render", *SMALL, "--frames=2", "fps=2", "aov=motion", "-o", "#.npy")
    expected = shot(time=1, seed=2, aov="motion", motion_interval=0.5)
    assert expected.any()
    np.testing.assert_array_equal(np.load(shell.folder / "2.npy"), expected)


def test_frames_follow_each_other_on_standard_output(shell, daemon):
    args = ("render", "sky.json", *SMALL, "--frames=1-3", "--report=plain", "-o", "-")
    done = shell.run(*args, text=False)
    pictures = re.findall(rb"\x89PNG.*?IEND\xaeB`\x82", done.stdout, re.DOTALL)
    assert (len(pictures), b"".join(pictures)) == (3, done.stdout)
    assert done.stderr.endswith(b"progress: 100%\n")


def test_only_missing_and_empty_files_are_rendered_again(shell, daemon):
    (shell.folder / "1.png").write_text("done")
    (shell.folder / "2.png").touch()
    args = ("render", "sky.json", *SMALL, "--frames=1-3", "-o", "#.png", "--json")
    assert [each["frame"] for each in results(shell.run(*args, "--skip-existing"))] == [2, 3]
    assert (shell.folder / "1.png").read_text() == "done"
    assert [each["frame"] for each in results(shell.run(*args))] == [1, 2, 3]


def test_frames_far_outside_the_animation_are_named_once_and_fail_a_strict_task(shell):
    model = Gltf(materials=[{"emissiveFactor": [1, 1, 1]}]).square()
    model.animate(0, "translation", [0, 2], [[0, 0, 0], [1, 0, 0]])
    args = ("render", model.save(shell.folder).name, *SMALL, "-o", "#.png")
    shell.run(*args, "--frames=1,50", "--strict")
    assert "after the animation" in shell.run(*args, "--frames=1001", "--strict", code=1).stderr
    assert "1001.png" not in shell.files()
    assert shell.run(*args, "--frames=1001-1003").stderr.count("after the animation") == 1


def test_a_missing_texture_fails_a_strict_task_for_good(shell):
    (shell.folder / "t.obj").write_text("mtllib t.mtl\nusemtl m\n" + TRIANGLE)
    (shell.folder / "t.mtl").write_text("newmtl m\nKe 1 1 1\nmap_Kd wood.png\n")
    args = ("render", "t.obj", *SMALL, "--frames=1-2", "-o", "#.png", "--report=openjd")
    last = shell.run(*args, "--strict", code=1).stdout.splitlines()[-1]
    assert re.fullmatch(r"openjd_fail: .*wood\.png.* \[bad_file\]", last)
    assert shell.files() == ["sky.json", "t.mtl", "t.obj"]
    assert shell.run(*args).stderr.count("wood.png") == 1


@pytest.mark.parametrize(
    ("style", "prefix", "unit"), [("plain", "", "%"), ("openjd", "openjd_", "")]
)
def test_a_report_rises_to_100_and_names_stay_on_their_line(shell, daemon, style, prefix, unit):
    name = "openjd_env: A=1\nopenjd_env: B=#.png"
    done = shell.run("render", "sky.json", *SMALL, "--frames=1-4", "-o", name, "--report", style)
    lines = done.stdout.splitlines()
    assert all(line.startswith((f"{prefix}progress: ", f"{prefix}status: ")) for line in lines)
    shares = [int(n) for n in re.findall(rf"^{prefix}progress: (\d+){unit}$", done.stdout, re.M)]
    assert shares == sorted(set(shares))
    assert {0, 25, 50, 75, 100} <= set(shares)
    assert lines[-2].startswith(f"{prefix}status: openjd_env: A=1\\x0aopenjd_env: B=4.png: 16x8")
    assert done.stderr == ""


def test_a_report_moves_within_a_frame(shell, impostor):
    event = b'{"method":"progress","params":{"id":1,"spp":3,"target_spp":8}}\n'
    frame = b'{"id":1,"result":{"format":"png","bytes":1}}\nx'
    done = impostor(event + frame, "render", "--frames=1-2", "-o=#.png", "--report=plain", code=3)
    assert re.findall(r"progress: (\d+)%", done.stdout) == ["0", "18", "50"]
    assert re.fullmatch(r"fail: frame 2: .* \[disconnected\]", done.stdout.splitlines()[-1])


def test_a_failure_that_may_pass_exits_with_75_only_for_a_scheduler(shell, daemon):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    args = ("render", "sky.json", "-o", "a.npy", *ENDLESS, "timeout=0.01")
    assert shell.run(*args, code=1).stderr.endswith("[timeout]\n")
    assert shell.run(*args, "--frames=1", code=75).stderr.endswith("[timeout]\n")
    assert shell.run(*args, "--report=plain", code=75).stdout.endswith("[timeout]\n")
    task = ("render", "sky.json", *SMALL, "--frames=1-2", "-o")
    assert (
        "frame 1: cannot write" in shell.run(*task, "#.npy", code=75, preexec_fn=limit_files).stderr
    )
    shell.run(*task, "absent/#.npy", code=1)
    assert "frame 1:" in shell.run(*task, "#.npy", "name=absent", code=1).stderr
    assert shell.files() == ["sky.json"]


def test_tasks_share_one_resident_scene_and_leave_others_alone(shell, daemon, client, shot):
    view = client.call("view.set", width=16, height=8, spp=2)
    args = ("render", "sky.json", *SMALL, "-o", "#.png")
    for task in [shell.start(*args, f"--frames={frames}") for frames in ("1-3", "4-6")]:
        finish(task)
    shell.run(*args, "--frames=7", "--keep=0")
    default, kept = sorted(scenes_of(client), key=lambda scene: scene["scene"])
    assert (default["scene"], client.call("view.get")) == ("default", view)
    daemon.stop()
    assert daemon.log.count(f'loaded the scene "{kept["scene"]}"') == 2


def test_a_kept_scene_goes_when_its_time_is_up(shell, client):
    shell.run("render", "sky.json", *SMALL, "-o", "a.png", "--keep=0.2")
    client.until(lambda status: not status["scenes"])


@pytest.fixture
def paused(shell, daemon, client):
    """A task of two frames, which cannot save the first until it is called."""
    shells.write_shot(shell.folder)
    os.mkfifo(shell.folder / "1.npy")
    task = shell.start("render", "shot.json", *SMALL, "--frames=1-2", "-o=#.npy", "--progress")
    await_rendering(task)

    def go_on(code):
        (shell.folder / "1.npy").read_bytes()
        return finish(task, code)

    return go_on


def test_a_task_loads_its_scene_again_if_it_has_gone(shell, client, paused):
    client.call("scene.unload", scene=scenes_of(client)[0]["scene"])
    paused(0)
    assert np.load(shell.folder / "2.npy").shape == (8, 16, 3)


def test_a_new_version_of_a_model_does_not_disturb_a_task_on_the_old(shell, client, paused):
    (shell.folder / "shot.json").write_text(json.dumps(SKY))
    shell.run("render", "shot.json", *SMALL, "--frames=2", "-o=new.npy")
    paused(0)
    assert (np.load(shell.folder / "2.npy") != np.load(shell.folder / "new.npy")).any()


def test_a_task_never_mixes_two_versions_of_a_scene(shell, client, paused):
    (shell.folder / "shot.json").write_text(json.dumps(SKY))
    client.call("scene.unload", scene=scenes_of(client)[0]["scene"])
    assert "frame 2: shot.json: its files have changed" in paused(1).stderr
    assert "2.npy" not in shell.files()


@pytest.mark.parametrize("fatal", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_file_and_frees_a_tcp_daemon(shell, start_daemon, fatal):
    remote = start_daemon("--listen", "tcp:127.0.0.1:0", "--assets", shell.folder)
    args = ("--connect", remote.address, "render", "sky.json", *ENDLESS, "--frames=1-2", "-o=#.png")
    task = shell.start(*args, preexec_fn=lambda: signal.signal(fatal, signal.SIG_DFL))
    with remote.connect() as client:
        client.until(lambda status: any(job["method"] == "render" for job in status["jobs"]))
        task.send_signal(fatal)
        assert task.wait(PATIENCE) == -fatal
        client.until(lambda status: not status["jobs"], seconds=30)
    assert shell.files() == ["sky.json"]
