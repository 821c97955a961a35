"""photonctl and the C library, as a user runs them."""

import fcntl
import json
import os
import pty
import re
import resource
import select
import shutil
import signal
import socket
import termios
from pathlib import Path

import numpy as np
import pytest
import shells
from shells import (
    ENDLESS,
    PATIENCE,
    SKY,
    SKY_COLOR,
    SMALL,
    TRIANGLE,
    await_rendering,
    finish,
    png_size,
)

shell, daemon, impostor = shells.shell, shells.daemon, shells.impostor


@pytest.fixture
def loaded(shell, daemon):
    shell.run("scene.load", "path=sky.json")


def test_help_and_version_need_no_daemon(shell):
    assert "camera.move" in shell.run("help").stdout
    assert "--token-file" in shell.run("--help").stdout
    assert "Degrees around the target" in shell.run("help", "camera.move").stdout
    assert "focus_distance" in shell.run("render", "--help").stdout
    assert shell.run("--version").stdout.startswith("photonctl 0.")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "usage: photonctl"),
        (("stats",), 'the nearest is "status"'),
        (("help", "rendr"), 'the nearest is "render"'),
        (("--frobnicate",), 'unknown option "--frobnicate"'),
        (("status", "--connect"), "--connect needs a value"),
        (("status", "--connect", "nowhere"), "is not unix:PATH or tcp:HOST:PORT"),
        (("status", "-o", "a.png"), "only for methods that give a frame"),
        (("status", "--device", "cpu"), "only for render MODEL"),
        (("camera.set", "fov"), "is not KEY=VALUE"),
        (("camera.set", "--fov"), "--fov needs a value"),
        (("camera.set", "position=[1,2"), "position: invalid JSON"),
        (("view.set", "camera=1", "camera.fov=2"), "camera has a value that is not an object"),
        (("render", "sky.json"), "-o FILE"),
        (("render", "sky.json", "-o", "a.gif"), '"png", "jpeg"'),
        (("render", "sky.json", "-o", "a.png", "--fovy", "3"), 'the nearest is "fov"'),
        (("render", "sky.json", "-o", "a.png", "--spp", "0"), "spp: 0 is not allowed"),
        (("render", "sky.json", "-o", "a.png", "scene=mine"), "not both"),
    ],
)
def test_a_wrong_command_line_exits_with_2_and_says_why(shell, args, message):
    assert message in shell.run(*args, code=2).stderr
    assert shell.files() == ["sky.json"]


def test_a_missing_daemon_exits_with_3_and_names_the_socket(shell):
    assert f"unix:{shell.runtime}/photond.sock" in shell.run("status", code=3).stderr


def test_a_refused_request_exits_with_1_and_gives_its_kind(shell, daemon):
    refused = shell.run("scene.get", "scene=absent", code=1)
    assert refused.stdout == ""
    assert refused.stderr.endswith("[not_found]\n")


@pytest.mark.parametrize(
    "args",
    [
        ("position=[-0.5,1,3]", "fov=35"),
        ("position=-.5,1,3", "fov=10", "--fov=35"),
        ("--position", "-0.5,1,3", "--fov", "35"),
        ('{"position": [-0.5, 1, 3], "fov": 35}',),
    ],
)
def test_every_spelling_of_parameters_means_the_same(shell, loaded, args):
    camera = shell.result("camera.set", *args)
    assert (camera["position"], camera["fov"]) == ([-0.5, 1, 3], 35)


def test_dots_reach_nested_keys_and_dashes_are_underscores(shell, loaded):
    view = shell.result("view.set", "camera.fov=25", "--max-bounces", "3", "spp=1", "clamp=null")
    assert (view["camera"]["fov"], view["max_bounces"], view["clamp"]) == (25, 3, None)


def test_a_name_that_looks_like_a_number_stays_a_string(shell, daemon):
    assert shell.result("scene.load", "scene=123", "document=@sky.json")["scene"] == "123"
    document = shell.result("scene.get", "scene=123")["document"]
    assert document["environment"]["color"] == SKY_COLOR


def test_a_frame_is_saved_in_the_format_of_its_extension(shell, loaded):
    shell.run("view.set", *SMALL)
    assert shell.run("frame.get", "--wait", "-o", "a.png").stdout.startswith("a.png: 16x8, 2 spp")
    shell.run("frame.get", "-o", "a.JPG")
    shell.run("frame.get", "-o", "a.data", "format=hdr")
    assert png_size((shell.folder / "a.png").read_bytes()) == (16, 8)
    assert (shell.folder / "a.JPG").read_bytes().startswith(b"\xff\xd8")
    assert (shell.folder / "a.data").read_bytes().startswith(b"#?")


def test_a_frame_larger_than_the_socket_buffer_arrives_whole(shell, loaded):
    shell.run("render", "width=400", "height=300", "spp=1", "-o", "a.npy")
    expected = np.full((300, 400, 3), SKY_COLOR)
    np.testing.assert_allclose(np.load(shell.folder / "a.npy"), expected, rtol=1e-5)


def test_a_dash_sends_only_the_picture_to_standard_output(shell):
    assert png_size(shell.run("render", "sky.json", *SMALL, "-o", "-", text=False).stdout) == (
        16,
        8,
    )


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(shell, loaded):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    (shell.folder / "a.npy").write_text("old")
    args = ("render", "width=400", "height=300", "spp=1", "-o", "a.npy")
    assert "File too large" in shell.run(*args, code=1, preexec_fn=limit_files).stderr
    assert (shell.folder / "a.npy").read_text() == "old"
    assert shell.files() == ["a.npy", "sky.json"]


def test_saving_keeps_a_link_and_the_mode_of_its_file(shell, loaded):
    real = shell.folder / "real.png"
    real.touch(0o640)
    (shell.folder / "link.png").symlink_to(real)
    shell.run("render", *SMALL, "-o", "link.png")
    assert png_size(real.read_bytes()) == (16, 8)
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_missing_output_folder_is_noticed_before_the_render(shell):
    failed = shell.run("render", "sky.json", *ENDLESS, "-o", "absent/a.png", code=1)
    assert "cannot write absent/a.png" in failed.stderr


def test_a_full_standard_output_is_an_error(shell):
    with open("/dev/full", "w") as full:
        assert "No space left" in shell.run("--version", stdout=full, code=1).stderr


def test_status_is_a_table_with_names_made_harmless(shell, daemon):
    (shell.folder / "t.obj").write_text(TRIANGLE)
    shell.run("scene.load", "path=t.obj", "scene=é\x1b[2J")
    lines = shell.run("status").stdout.splitlines()
    heading = lines.index(next(line for line in lines if line.startswith("SCENE")))
    assert lines[heading].startswith("SCENE     TRIANGLES  MEMORY")
    assert lines[heading + 1].startswith("é\\x1b[2J  1          ")
    assert shell.result("status")["scenes"][0]["scene"] == "é\x1b[2J"


def test_json_on_a_terminal_has_no_control_characters(shell, daemon):
    shown = shell.on_terminal("-q", "scene.load", "path=sky.json", "scene=a\x9bb")
    assert '"scene":"a\\u009bb"' in shown


def test_a_token_file_opens_a_guarded_daemon(shell, start_daemon):
    (shell.folder / "token").write_text("a-token-for-this-test\n")
    guarded = ("--listen", "tcp:127.0.0.1:0", "--token-file", shell.folder / "token")
    address = start_daemon(*guarded).address
    assert "[unauthorized]" in shell.run("--connect", address, "status", code=1).stderr
    (shell.folder / "wrong").write_text("another-token\n")
    refused = shell.run("--connect", address, "--token-file", "wrong", "status", code=1)
    assert "[unauthorized]" in refused.stderr
    # The first request may be larger than the daemon takes from a stranger.
    ballast = {"materials": {f"{index:0200}": {} for index in range(6000)}}
    (shell.folder / "large.json").write_text(json.dumps(SKY | ballast))
    args = ("--connect", address, "--token-file", "token", "scene.load", "document=@large.json")
    assert shell.result(*args)["scene"] == "default"


def test_a_request_has_an_id_and_its_result_is_printed_on_one_line(shell):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        process = shell.start("--connect", f"tcp:127.0.0.1:{server.getsockname()[1]}", "hello")
        with server.accept()[0] as peer, peer.makefile() as requests:
            assert json.loads(requests.readline()) == {"id": 1, "method": "hello", "params": {}}
            peer.sendall(b'{"id":1,"result":{"protocol":1}}\n')
    assert finish(process).stdout == '{"protocol":1}\n'


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (b"", "disconnected"),
        (b'{"id":1,"result":{"format":"png","bytes":1e15}}\nshort', "disconnected"),
        (b'{"id":1,"result":{"format":"png","bytes":-1}}\n', "protocol"),
        (b'{"id":1,"result":{}}\n', "protocol"),
        (b'{"id":7,"result":{}}\n', "protocol"),
        (b"HTTP/1.1 400 Bad Request\r\n", "protocol"),
    ],
)
def test_a_broken_answer_exits_with_3_and_saves_nothing(shell, impostor, answer, kind):
    assert impostor(answer, "frame.get", "-o", "a.png", code=3).stderr.endswith(f"[{kind}]\n")
    assert shell.files() == ["sky.json"]


def test_a_refusal_in_mid_request_is_reported_and_raises_no_sigpipe(shell):
    (shell.folder / "large.json").write_text(json.dumps({"ballast": "x" * 4_000_000}))
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(shell.runtime / "photond.sock"))
        server.listen()
        server.settimeout(PATIENCE)
        process = shell.start("scene.load", "document=@large.json")
        with server.accept()[0] as peer:
            peer.sendall(b'{"id":null,"error":{"message":"too long","data":{"kind":"limit"}}}\n')
    assert finish(process, 1).stderr == "photonctl: too long [limit]\n"


def test_events_before_a_reply_reach_the_callback(impostor):
    event = b'{"method":"progress","params":{"id":1,"spp":3}}\n'
    done = impostor(2 * event + b'{"id":1,"result":{"spp":4}}\n', "frame.get", "--progress")
    assert (done.stderr, done.stdout) == (2 * '{"id":1,"spp":3}\n', '{"spp":4}\n')


def test_an_error_of_a_new_kind_is_passed_on_harmlessly(impostor):
    error = {"id": None, "error": {"message": "a\x1b[2Jb", "data": {"kind": "novel"}}}
    failed = impostor(json.dumps(error).encode() + b"\n", "future.method", code=1)
    assert failed.stderr == "photonctl: a\\x1b[2Jb [novel]\n"


def test_render_starts_a_private_daemon_and_leaves_only_the_picture(shell):
    frame = shell.result("render", "sky.json", "-o", "a.npy", *SMALL, "--fov", "20", "--device=cpu")
    assert (frame["spp"], frame["camera"]["fov"]) == (2, 20)
    expected = np.full((8, 16, 3), SKY_COLOR)
    np.testing.assert_allclose(np.load(shell.folder / "a.npy"), expected, rtol=1e-5)
    assert shell.files() == ["a.npy", "sky.json"]
    assert list(shell.runtime.iterdir()) == []


def test_render_uses_a_running_daemon_and_unloads_its_scene(shell, loaded):
    process = shell.start("render", "sky.json", "-o", "a.png", *ENDLESS, "--progress", "job=mine")
    await_rendering(process)
    assert len(shell.result("status")["scenes"]) == 2
    shell.run("cancel", "job=mine")
    assert finish(process, 1).stderr.endswith("[cancelled]\n")
    assert [scene["scene"] for scene in shell.result("status")["scenes"]] == ["default"]


def test_render_goes_private_only_when_no_daemon_was_named(shell, daemon, tmp_path_factory):
    model = tmp_path_factory.mktemp("elsewhere") / "t.obj"
    model.write_text(TRIANGLE)
    args = ("render", model, "-o", "a.png", *SMALL)
    shell.run(*args)
    assert png_size((shell.folder / "a.png").read_bytes()) == (16, 8)
    assert "[forbidden]" in shell.run(*args, "--connect", daemon.address, code=1).stderr
    shell.env["PHOTOND_ADDRESS"] = daemon.address
    assert "[forbidden]" in shell.run(*args, code=1).stderr


def test_render_refuses_a_named_daemon_on_another_device(shell, daemon):
    args = ("render", "sky.json", "-o", "a.png", "--connect", daemon.address, "--device", "cuda:7")
    assert "not on cuda:7" in shell.run(*args, code=1).stderr


def test_render_finds_a_model_through_assets(shell, tmp_path_factory):
    library = tmp_path_factory.mktemp("library")
    (library / "t.obj").write_text(TRIANGLE)
    args = ("render", "t.obj", "-o", "a.png", *SMALL)
    assert "t.obj: no such file" in shell.run(*args, code=1).stderr
    assert shell.result(*args, "--assets", library)["width"] == 16


def test_render_prints_warnings_and_strict_makes_them_errors(shell):
    (shell.folder / "t.obj").write_text("mtllib absent.mtl\n" + TRIANGLE)
    assert "absent.mtl" in shell.run("render", "--strict", "t.obj", "-o", "a.png", code=1).stderr
    assert shell.files() == ["sky.json", "t.obj"]
    lines = shell.run("render", "t.obj", "-o", "a.png", *SMALL).stderr.splitlines()
    assert any(line.startswith("photonctl: warning:") and "absent.mtl" in line for line in lines)


def test_render_draws_a_bar_on_a_terminal_and_nowhere_else(shell):
    args = ("render", "sky.json", "-o", "a.png", *ENDLESS, "--time-limit", "1")
    bar, _, summary = shell.on_terminal(*args).rpartition("\r\x1b[K")
    assert "\r[------------------------]   0%  " in bar
    assert "/2000000000 spp" in bar
    assert summary.startswith("a.png: 64x64, ")
    assert shell.run("render", "sky.json", "-o", "a.png", *SMALL).stderr == ""


@pytest.mark.parametrize("fatal", [signal.SIGINT, signal.SIGKILL])
def test_a_private_daemon_dies_with_photonctl(shell, fatal):
    def restore_interrupt():  # A shell ignores it in background jobs.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    args = ("render", "sky.json", "-o", "a.png", *ENDLESS, "--progress")
    process = shell.start(*args, preexec_fn=restore_interrupt)
    await_rendering(process)
    (child,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    with open(os.pidfd_open(int(child))) as exited:
        process.send_signal(fatal)
        assert process.wait(PATIENCE) == -fatal
        assert select.select([exited], [], [], PATIENCE)[0]
    assert shell.files() == ["sky.json"]
    assert list(shell.runtime.iterdir()) == []


def test_a_private_daemon_that_cannot_start_says_why(shell):
    failed = shell.run("render", "sky.json", "-o", "a.png", "--device", "abacus", code=3)
    assert "abacus" in failed.stderr
    assert list(shell.runtime.iterdir()) == []


def test_photond_is_looked_for_on_the_path_when_it_is_not_beside(shell, binaries):
    shell.program = shutil.copy(shell.program, shell.folder)
    args = ("render", "sky.json", "-o", "a.png", *SMALL)
    shell.env["PATH"] = str(shell.folder)
    assert "cannot run photond" in shell.run(*args, code=3).stderr
    shell.env["PATH"] = str(binaries)
    assert shell.result(*args)["height"] == 8


def test_the_example_program_renders_through_the_library(shell, daemon, binaries):
    shell.program = binaries / "photon_example"
    *events, saved = [line.split(" ", 1) for line in shell.run("ball.png").stdout.splitlines()]
    picture = (shell.folder / "ball.png").read_bytes()
    assert png_size(picture) == (160, 120)
    assert json.loads(saved[1])["bytes"] == len(picture)
    assert {(name, json.loads(text)["target_spp"]) for name, text in events} == {("progress", 16)}


def test_the_example_program_gets_an_errors_kind(shell, binaries):
    shell.program = binaries / "photon_example"
    assert shell.run("ball.png", code=1).stderr.startswith("unreachable: cannot reach photond")


class Screen:
    """photonctl watch, on a terminal that is its own."""

    def __init__(self, shell, *args):
        self.controller, self.terminal = pty.openpty()
        self.modes = termios.tcgetattr(self.terminal)
        self.unread = b""
        self.resize(72, 30)
        self.process = shell.start(
            "watch",
            *args,
            stdin=self.terminal,
            stdout=self.terminal,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def resize(self, columns, rows):
        termios.tcsetwinsize(self.controller, (rows, columns))

    def type(self, keys):
        os.write(self.controller, keys.encode())

    def read_to(self, end):
        while end not in self.unread:
            assert select.select([self.controller], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.controller, 1 << 16)
        text, _, self.unread = self.unread.partition(end)
        return text.decode()

    def until(self, condition):
        """The first drawing that meets the condition."""
        while not condition(drawing := self.read_to(b"(arrows")):
            pass
        return drawing

    def assert_restored(self, code=0):
        self.read_to(b"\x1b[?25h\x1b[?1049l")
        errors = finish(self.process, code).stderr
        assert termios.tcgetattr(self.terminal) == self.modes
        return errors


@pytest.fixture
def watch(shell, loaded):
    shell.env["COLORTERM"] = "truecolor"
    shell.env.pop("COLUMNS", None)
    shell.run("view.set", "width=160", "height=80", "spp=2", "tonemap=none")
    screens = []

    def start(*args):
        screens.append(Screen(shell, *args))
        return screens[-1]

    yield start
    for screen in screens:
        os.close(screen.controller)
        os.close(screen.terminal)


def blocks(drawing):
    """Columns and rows."""
    counts = [line.count("\u2580") for line in drawing.split("\n") if "\u2580" in line]
    return max(counts, default=0), len(counts)


def is_done(drawing):
    return "2/2 spp  done" in drawing


def test_watch_fits_the_terminal_and_follows_its_size(watch):
    screen = watch()
    drawing = screen.until(is_done)
    assert blocks(drawing) == (72, 18)
    assert set(re.findall(r"[34]8;2;([\d;]+)m", drawing)) == {"137;188;255"}
    screen.resize(100, 16)
    screen.until(lambda drawing: blocks(drawing) == (60, 15))
    screen.type("q")
    assert screen.assert_restored() == ""


def test_watch_orbits_and_zooms(shell, watch, client):
    screen = watch()
    screen.until(is_done)
    for keys, move in [
        ("\x1b[C", {"orbit": [5, 0]}),
        ("\x1bOA", {"orbit": [0, 5]}),
        ("x\x1b[1;5D", {"orbit": [-5, 0]}),
        ("\x1b[B", {"orbit": [0, -5]}),
        ("+", {"dolly": 0.4}),
        ("-", {"dolly": -0.4}),
    ]:
        epoch = client.call("camera.get")["epoch"]
        expected = client.call("camera.move", view="twin", **move)["position"]
        screen.type(keys)
        screen.until(lambda _, epoch=epoch: client.call("camera.get")["epoch"] > epoch)
        assert client.call("camera.get")["position"] == pytest.approx(expected, abs=1e-4)


def test_watch_keeps_up_with_a_long_render_and_leaves_on_ctrl_c(shell, watch):
    shell.run("view.set", "view=long", *ENDLESS)
    screen = watch("view=long")
    for _ in range(5):  # More than may be in flight.
        screen.until(lambda drawing: "/2000000000 spp" in drawing and "s left" in drawing)
    screen.type("\x03")
    screen.assert_restored()


def test_watch_restores_the_terminal_when_it_is_terminated(watch):
    screen = watch()
    screen.until(is_done)
    screen.process.terminate()
    screen.assert_restored(-signal.SIGTERM)


@pytest.mark.parametrize(
    ("method", "kind"), [("view.delete", "not_found"), ("shutdown", "draining")]
)
def test_watch_says_why_the_picture_has_gone(shell, daemon, watch, method, kind):
    screen = watch()
    screen.until(is_done)
    shell.run(method)
    assert f"[{kind}]" in screen.assert_restored(1)
    if method == "shutdown":
        daemon.process.wait(PATIENCE)


def test_watch_prints_the_finished_picture_once_without_a_terminal(shell, watch):
    del shell.env["COLORTERM"]
    shell.run("view.set", "spp=200")
    text = shell.run("watch").stdout
    assert blocks(text) == (80, 20)
    assert set(re.findall(r"\x1b\[(.*?)m", text)) == {"38;5;111", "48;5;111", ""}
    shell.env["COLUMNS"] = "10"
    assert blocks(shell.run("watch").stdout) == (10, 3)


def test_watch_refuses_what_it_cannot_do(shell, watch):
    for word in ("format=jpeg", "-o=a.png", "max_fps=0", "max_width=wide", "aov=albedo", "veiw=a"):
        assert shell.run("watch", word, code=2).stdout == ""
    assert "arrow keys" in shell.run("help", "watch").stdout
