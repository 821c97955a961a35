"""Flags, the configuration file, and the sockets that the daemon makes."""

import os
import re
import socket
import stat
import subprocess

import pytest
from harness import ROOT, has_gpu


def refusal(binaries, tmp_path, *flags):
    command = [binaries / "photond", *map(str, flags)]
    env = {"XDG_RUNTIME_DIR": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=os.environ | env)
    assert done.returncode in (1, 2)
    assert "Sanitizer" not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--listen", "tcp:0.0.0.0:0"], "--token-file"),
        (["--listen", "tcp:localhost"], "tcp:HOST:PORT"),
        (["--listen", "unix:/" + "x" * 200], "107"),
        (["--device", "cuda"], "device cuda"),
        (["--device", "gpu"], "auto, cpu, cuda"),
        (["--asset", "."], "--assets"),
        (["--max-views", "-1"], "whole number"),
        (["--token-file", "/dev/null"], "token of 1 to"),
        (["--assets"], "needs a value"),
    ],
)
def test_a_bad_flag_stops_it_with_the_cause(binaries, tmp_path, flags, words):
    assert words in refusal(binaries, tmp_path, *flags)


@pytest.mark.parametrize(
    "flags",
    [
        "--device cuda:x",
        "--device cuda:63",
        "--listen http:0.0.0.0:0",
        "--listen unix:{}/absent/s",
        "--listen unix:{}/file",
        "--listen unix:{}/file/s",
        "--listen unix:{0}/s --listen unix:{0}/s",
        "--state {}/file",
        "--state {}/absent/state",
    ],
)
def test_check_refuses_what_a_start_refuses(binaries, tmp_path, flags):
    (tmp_path / "file").touch(0o777)
    words = ["--device", "cpu", *flags.format(tmp_path).split()]
    assert "error: " in refusal(binaries, tmp_path, "--check", *words)
    assert os.listdir(tmp_path) == ["file"]
    refusal(binaries, tmp_path, *words)


def test_check_passes_a_running_daemons_addresses_and_a_new_state_folder(
    binaries, start_daemon, tmp_path
):
    daemon = start_daemon("--listen", f"unix:{tmp_path}/s", "--listen", "tcp:127.0.0.1:0")
    addresses = [*daemon.addresses, f"unix:{tmp_path}/new/s"]
    flags = [f"--listen={address}" for address in addresses] + [f"--state={tmp_path}/new/"]
    subprocess.run([binaries / "photond", "--check", *flags], check=True, timeout=60)
    assert os.listdir(tmp_path) == ["s"]


def test_auto_says_which_device_it_chose(start_daemon):
    assert f"on {'cuda' if has_gpu() else 'cpu'} (" in start_daemon("--device", "auto").log


def test_flags_win_over_the_configuration_file(start_daemon, binaries, tmp_path):
    file = tmp_path / "photond.conf"
    file.write_bytes(b"\xef\xbb\xbfmax-views = 3 # few\r\n  max_scenes = 5\r\nstate = kept\r\n")
    with start_daemon("--max-scenes=7", "--config", file).connect() as client:
        assert client.call("hello")["limits"].items() >= {"max_views": 3, "max_scenes": 7}.items()
    assert (tmp_path / "kept").is_dir()
    file.write_text("# comment\nmax_view = 3\n")
    assert 'line 2: unknown key "max_view"' in refusal(binaries, tmp_path, "--config", file)


@pytest.mark.parametrize(
    "text",
    [
        "# a\rmax_views = 7\r",
        "\n\n\tmax_views\t=\t7\t\n\n",
        "; a\nmax_views=7",
        "max_views: 7 ; few\n",
        "# " + "long " * 9000 + "max_views = 3\nmax_views = 7",
    ],
    ids=range(5),
)
def test_a_configuration_file_may_be_typed_loosely(start_daemon, tmp_path, text):
    (tmp_path / "c").write_bytes(text.encode())
    with start_daemon("--config", tmp_path / "c").connect() as client:
        assert client.call("hello")["limits"]["max_views"] == 7


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("max_views = 7".encode("utf-16"), "save it as UTF-8"),
        (b"\r\nmax_views 7", "line 2: expected key = value"),
        (b"max_views = 1,000", "whole number"),
        (b"max_device_bytes = 8G", "whole number"),
    ],
)
def test_a_configuration_file_is_never_guessed_at(binaries, tmp_path, content, words):
    (tmp_path / "c").write_bytes(content)
    assert words in refusal(binaries, tmp_path, "--config", tmp_path / "c")


def test_the_example_configuration_shows_every_key_with_its_default(binaries):
    usage = subprocess.run([binaries / "photond", "--help"], capture_output=True, text=True).stdout
    example = (ROOT / "config" / "photond.conf").read_text()
    options = re.findall(r"^  --([a-z-]+) [A-Z]+ .*?(?: \((\w+)\))?$", usage.split("\n\n")[2], re.M)
    assert len(options) > 10
    for flag, default in options:
        assert f"\n#{flag.replace('-', '_')} = {default}" in example


def test_a_socket_is_private_and_only_a_dead_one_is_replaced(start_daemon, binaries, tmp_path):
    path = tmp_path / "s"
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(path))
    daemon = start_daemon("--listen", f"unix:{path}")
    assert stat.S_IMODE(path.stat().st_mode) == 0o660
    assert "already listening" in refusal(binaries, tmp_path, "--listen", f"unix:{path}")
    daemon.connect().close()
    daemon.stop()
    assert not path.exists()
    path.write_text("precious")
    assert "not a socket" in refusal(binaries, tmp_path, "--listen", f"unix:{path}")


def test_a_name_cannot_forge_a_log_line(daemon, client):
    client.call("scene.load", scene="a\nphotond: error: \x1b[2J", document={})
    daemon.stop()
    assert "a\\x0aphotond: error: \\x1b[2J" in daemon.log
