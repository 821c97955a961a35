"""What the tests of photonctl share."""

import json
import os
import pty
import socket
import struct
import subprocess

import pytest
from models import Gltf

PATIENCE = 60
SMALL = ("--width", "16", "--height", "8", "--spp", "2")
ENDLESS = ("--width", "64", "--height", "64", "--spp", "2000000000")
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
SKY_COLOR = [0.25, 0.5, 1.0]
# The camera looks away from the ball, so that every pixel is the environment's colour.
SKY = {
    "objects": {"ball": {"sphere": {"radius": 1}}},
    "environment": {"color": SKY_COLOR},
    "camera": {"position": [0, 0, 5], "target": [0, 0, 9]},
}


class Shell:
    """Runs programs in a folder of their own, with a default socket of their own."""

    def __init__(self, binaries, folder, runtime):
        self.program = binaries / "photonctl"
        self.folder = folder
        self.runtime = runtime
        self.env = {**os.environ, "XDG_RUNTIME_DIR": str(runtime), "TERM": "xterm"}
        self.env.pop("PHOTOND_ADDRESS", None)
        self.env["PHOTOND_DEVICE"] = "cpu"  # For private daemons.
        self.env["CUDA_VISIBLE_DEVICES"] = ""  # So that asking for "cuda" fails everywhere.
        self.processes = []

    def start(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        command = [self.program, *args]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=self.env, **options))
        return self.processes[-1]

    def run(self, *args, code=0, **options):
        return finish(self.start(*args, **options), code)

    def result(self, *args):
        return json.loads(self.run("--json", *args).stdout)

    def on_terminal(self, *args):
        controller, terminal = pty.openpty()
        process = self.start(*args, stdout=terminal, stderr=terminal)
        os.close(terminal)
        shown = b""
        with open(controller, "rb", buffering=0) as screen:
            try:
                while chunk := screen.read(4096):
                    shown += chunk
            except OSError:  # Linux ends a terminal's output with EIO.
                pass
        assert process.wait(PATIENCE) == 0, shown
        return shown.decode()

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


def finish(process, code=0):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == code, err
    # A sanitizer's report may come with the expected code, or from a private daemon.
    assert "Sanitizer" not in str(err), err
    return subprocess.CompletedProcess(process.args, code, out, err)


def png_size(data):
    assert data.startswith(b"\x89PNG\r\n\x1a\n")
    assert data.endswith(b"IEND\xaeB`\x82")
    return struct.unpack(">II", data[16:24])


def await_rendering(process):
    assert any("target_spp" in line for line in process.stderr)


@pytest.fixture
def shell(binaries, tmp_path_factory):
    shell = Shell(binaries, tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp("run"))
    (shell.folder / "sky.json").write_text(json.dumps(SKY))
    yield shell
    for process in shell.processes:
        with process:
            process.kill()


@pytest.fixture
def daemon(shell, start_daemon):
    """A daemon on the shell's default socket, which can read the shell's folder."""
    daemon = start_daemon("--assets", shell.folder)
    (shell.runtime / "photond.sock").symlink_to(daemon.address.removeprefix("unix:"))
    return daemon


@pytest.fixture
def impostor(shell):
    """Runs photonctl against a server that answers with the given bytes, and then closes."""
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(shell.runtime / "photond.sock"))
        server.listen()
        server.settimeout(PATIENCE)

        def run(answer, *args, code=0):
            process = shell.start(*args)
            with server.accept()[0] as peer, peer.makefile() as requests:
                requests.readline()
                peer.sendall(answer)
            return finish(process, code)

        yield run


def scenes_of(client):
    return client.call("status")["scenes"]


def write_shot(folder, name="shot.json"):
    """A square that slides past a ball, so that both time and seed show."""
    model = Gltf().square()
    model.animate(0, "translation", (0, 2), [[-2, 0, 0], [2, 0, 0]], "LINEAR")
    (folder / "square.gltf").write_text(json.dumps(model))
    document = {
        "objects": {"square": {"file": "square.gltf"}, "ball": {"sphere": {"radius": 0.7}}},
        "environment": {"color": SKY_COLOR},
        "camera": {"position": [0, 1, 5], "target": [0, 0, 0]},
    }
    (folder / name).write_text(json.dumps(document))
