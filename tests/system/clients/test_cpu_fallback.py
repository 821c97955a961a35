"""A driver is there and cannot be used: every client says so, and `strict` fails."""

import contextlib
import ctypes
import shutil
import urllib.request
import warnings
from pathlib import Path

import distributed
import pytest
import shells
from drivers import OLD_DRIVER
from harness import BINARIES, RemoteError
from shells import SKY, SMALL

import photond
from photond.cluster import Farm

shell = shells.shell

WARNING = "rendering on the CPU, since "
TINY = {"width": 4, "height": 4, "spp": 1}
RENDER = ("render", "sky.json", "-o", "a.png", *SMALL)


@pytest.fixture
def fallen(start_daemon, shell):
    return start_daemon("--device", "auto", "--assets", shell.folder, env=OLD_DRIVER)


def test_replies_carry_the_warning_and_strict_fails(fallen):
    with fallen.connect() as client:
        (warning,) = client.call("hello")["warnings"]
        assert warning.startswith(WARNING)
        assert "Install" in warning or "modprobe" in warning
        assert f"warning: {warning}" in fallen.log
        assert client.call("status")["warnings"] == [warning]
        requests = {"scene.load": {"document": SKY}, "scene.edit": {"patch": {}}, "render": TINY}
        for method, params in (requests | {"sweep": {"variants": []}}).items():
            assert client.call(method, **params)["warnings"] == [warning]
            assert not client.call(method, strict=True, if_device="cpu", **params).get("warnings")
            for more, kind in [({"strict": True}, "device"), ({"if_device": "cuda"}, "conflict")]:
                with pytest.raises(RemoteError) as refusal:
                    client.call(method, **params, **more)
                assert refusal.value.kind == kind
                assert warning in str(refusal.value)


def test_the_metrics_show_it_and_a_stranger_learns_nothing(start_daemon, tmp_path):
    (tmp_path / "token").write_text("secret")
    flags = ["--listen", "tcp:127.0.0.1:0", "--listen", "http:127.0.0.1:0", "--device", "auto"]
    daemon = start_daemon(*flags, "--token-file", tmp_path / "token", env=OLD_DRIVER)
    with daemon.connect() as client:
        assert "warnings" not in client.call("hello")
        assert "warnings" in client.call("hello", token="secret")
    url = daemon.addresses[1].replace(":", "://", 1) + "/metrics"
    request = urllib.request.Request(url, headers={"Authorization": "Bearer secret"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        assert "\nphotond_cpu_fallback 1\n" in reply.read().decode()


def test_a_machine_with_no_card_and_no_driver_is_silent(start_daemon):
    vendors = [file.read_text() for file in Path("/sys/bus/pci/devices").glob("*/vendor")]
    with contextlib.suppress(OSError):
        if "0x10de\n" in vendors or ctypes.CDLL("libcuda.so.1"):
            pytest.skip("this machine has an NVIDIA card or driver")
    with start_daemon("--device", "auto").connect() as client:
        assert client.call("scene.load", document=SKY, strict=True)["warnings"] == []


@pytest.mark.parametrize("running", [False, True])
def test_photonctl_warns_once_unless_it_asked_for_the_cpu(shell, request, running):
    shell.env |= OLD_DRIVER
    if running:
        shell.env["PHOTOND_ADDRESS"] = request.getfixturevalue("fallen").address
    assert f"strict: {WARNING}" in shell.run(*RENDER, "--strict", code=1).stderr
    code = 1 if running else 3
    refusal = shell.run(*RENDER, "--device", "cuda", code=code).stderr
    assert shell.files() == ["sky.json"]
    (line,) = shell.run(*RENDER).stderr.splitlines()
    assert line.startswith(f"photonctl: warning: {WARNING}")
    assert line.partition(WARNING)[2].partition(". ")[0] in refusal
    assert shell.run(*RENDER, "--strict", "--device", "cpu").stderr == ""
    if running:
        shell.run("scene.load", "path=sky.json")
        shell.run("view.set", *SMALL)
        for command in ("status", "watch"):
            assert shell.run(command).stderr == line + "\n"


@pytest.fixture
def old_driver(monkeypatch):
    for name, value in (OLD_DRIVER | {"PHOTOND_BIN": str(BINARIES)}).items():
        monkeypatch.setenv(name, value)


def test_python_warns_once_at_the_callers_line(old_driver):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", UserWarning)
        with photond.start() as daemon, photond.start(device="cpu") as chosen:
            daemon.load(SKY)
            daemon.render(**TINY)
            with pytest.raises(photond.DeviceError, match=WARNING):
                daemon.load(SKY, strict=True)
            chosen.load(SKY, strict=True)
    assert [(w.category, w.filename) for w in seen] == [(photond.DeviceWarning, __file__)]
    cause = str(seen[0].message).partition(WARNING)[2].partition(". ")[0]
    with pytest.raises(photond.UnreachableError) as refusal:
        photond.start(device="cuda")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("script", "reason"),
    [("echo no libfoo >&2; exit 127", "no libfoo"), ("kill -ILL $$", "Illegal instruction")],
)
def test_a_program_that_dies_at_once_gives_its_reason(shell, script, reason):
    program = shell.folder / "photond"
    program.write_text(f"#!/bin/sh\nulimit -c 0\n{script}\n")
    program.chmod(0o755)
    with pytest.raises(photond.UnreachableError, match=reason):
        photond.start(program=program)
    shell.program = shutil.copy(shell.program, shell.folder)
    assert f"cannot start photond: {reason}" in shell.run(*RENDER, code=3).stderr


@pytest.mark.slow
def test_a_farm_warns_once_and_strict_fails(old_driver, tmp_path):
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as dask:
        farm = Farm(dask)
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always", UserWarning)
            assert farm.animate(farm.load(SKY), [1, 2], tmp_path / "#.npy", **TINY).rendered
        assert [w.category for w in seen if WARNING in str(w.message)] == [photond.DeviceWarning]
        with pytest.raises(photond.UnreachableError, match=f"strict: {WARNING}"):
            farm.load(SKY, strict=True)
        with pytest.raises(photond.UnreachableError, match=r"device cuda: \w"):
            Farm(dask, daemon={"device": "cuda"}).load(SKY)
