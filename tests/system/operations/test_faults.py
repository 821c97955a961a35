"""Allocations that fail, clients that vanish and a disk that fills, beside a bystander."""

import base64
import contextlib
import hashlib
import json
import mmap
import os
import socket
import struct
import subprocess

import numpy as np
import pytest
from documents import BALL, ENDLESS, SMALL, glass, square
from harness import Client, RemoteError
from models import Gltf, png, write
from scenarios import SCENARIOS, load

STRIDE = int(os.environ.get("PHOTOND_FAULT_STRIDE", "97"))  # 1 fails every allocation in turn.


@pytest.fixture
def stage(tmp_path):
    """A scene with some of everything."""
    model = Gltf().square()
    model["materials"][0] = {"emissiveFactor": [1, 1, 1], "emissiveTexture": model.texture()}
    model["nodes"].append({"mesh": 0, "translation": [1, 0, -1]})
    model.animate(1, "translation", [0, 1], [[1, 0, -1], [2, 0, -1]])
    write(tmp_path / "t.png", png((200, 100, 50)))
    np.save(tmp_path / "g.npy", np.ones((2, 2, 2), np.float32))
    return {
        "materials": {"glass": glass(), "wall": {"normal_texture": {"file": "t.png"}}},
        "objects": {
            "model": model.placed(tmp_path),
            "ball": {"sphere": {"center": [0, 0, 1], "radius": 0.5}, "material": "glass"},
            "wall": square("wall", 9, -2),
        },
        "media": {"smoke": {"file": "g.npy"}},
        "lights": {"lamp": {"position": [1, 3, 3]}},
        "environment": {"file": "T.png"},
        "camera": {"position": [0, 0, 5], "target": [0, 0, 0]},
    }


class Bystander:
    """A client whose pictures, and whose share of the device, must not change."""

    def __init__(self, daemon, stack):
        self.client = stack.enter_context(daemon.connect())
        self.client.call("scene.load", scene="other", document=BALL)
        self.before = self.client.picture(scene="other", **SMALL)

    def check(self):
        np.testing.assert_array_equal(self.client.picture(scene="other", **SMALL), self.before)


@pytest.fixture
def bystander():
    with contextlib.ExitStack() as stack:
        yield lambda daemon: Bystander(daemon, stack)


@pytest.mark.parametrize("work", SCENARIOS)
def test_a_host_allocation_may_fail_at_any_step(
    start_daemon, binaries, bystander, stage, tmp_path, work
):
    with open(tmp_path / "countdown", "w+b") as file:
        file.truncate(8)
        countdown = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
    env = {"LD_PRELOAD": str(binaries / "libfault_memory.so"), "MALLOC_FAULTS": file.name}
    env["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    flags = ["--listen", f"unix:{tmp_path}/p.sock", "--listen", "http:127.0.0.1:0"]
    daemon = start_daemon(*flags, "--assets", tmp_path, "--state", tmp_path / "state", env=env)
    host = daemon.addresses[1].removeprefix("http:")
    other = bystander(daemon)
    old = BALL if work is load else stage
    messages = []

    def attempt(step):
        """Gives what the work gave, or None after a clear error; and the allocations left."""
        other.client.call("scene.load", document=old)
        with contextlib.suppress(RemoteError):
            other.client.call("view.delete")
        countdown[0] = step
        try:
            with Client(daemon.address, timeout=60) as client:
                result = work(client, stage=stage, host=host)
        except RemoteError as error:
            messages.append(error.message)
            result = None
        except (ConnectionError, EOFError, json.JSONDecodeError):  # No memory to send an answer.
            result = None
        left, countdown[0] = countdown[0], 0
        return result, left

    expected, left = attempt(0)
    failures = 0
    for step in range(1, -left, STRIDE):
        result, _ = attempt(step)
        assert result in (None, expected), step
        failures += result is None
        other.check()
    assert failures > -left / STRIDE / 4
    assert [text for text in messages if "memory" not in text and "importer" not in text] == []
    assert expected
    assert attempt(0)[0] == expected
    other.client.until(lambda status: not status["jobs"] and status["connections"] == 1)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_device_may_fill_at_any_step_of_a_load(
    request, start_daemon, bystander, stage, tmp_path, device
):
    if device == "cuda":
        request.getfixturevalue("gpu")
    budget = 1 << 19
    daemon = start_daemon("--assets", tmp_path, "--device", device, "--max-device-bytes", budget)
    other = bystander(daemon)
    client = other.client

    expected = load(client, stage)
    client.call("scene.unload")
    client.until(lambda status: len(status["scenes"]) == 1)
    outcomes = []
    for room in range(0, 1 << 17, 48):  # A ballast view leaves a pixel's bytes more each time.
        size = {"width": (budget - room) // 48, "height": 1}
        client.call("view.set", scene="other", **size, spp=1, max_bounces=0)
        try:
            client.call("frame.get", wait=True, format="npy")
            assert load(client, stage) == expected
            break
        except RemoteError as error:
            outcomes.append((error.kind, "device memory" in error.message))
        finally:
            client.call("view.delete")
    assert set(outcomes) == {("out_of_memory", True)}
    assert 20 < len(outcomes) < (1 << 17) // 48
    other.check()


def reset(client):
    """Closes as a machine that has restarted would."""
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


def test_a_client_may_vanish_at_any_point_of_its_reply(start_daemon, bystander, tmp_path):
    listeners = [f"unix:{tmp_path}/p.sock", "tcp:127.0.0.1:0", "http:127.0.0.1:0"]
    daemon = start_daemon(*[word for address in listeners for word in ("--listen", address)])
    other = bystander(daemon)
    other.client.call("scene.load", document={"environment": {}})
    large = {"width": 640, "height": 480, "spp": 1, "format": "npy"}
    requests = [
        {"method": "render", "params": large},
        {"method": "render", "params": {**large, "encoding": "binary"}},
        {"method": "sweep", "params": {**large, "width": 64, "variants": [{}] * 40}},
        {"method": "render", "params": {**ENDLESS, "progress": True}},
    ]
    descriptors = daemon.count("fd")
    for address in daemon.addresses:
        for request in requests:
            text = json.dumps(request)
            if address.startswith("http"):
                head = "POST /rpc HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
                text = f"{head}\r\nContent-Length: {len(text)}\r\n\r\n{text}"
            endless = request["params"]["spp"] > 1
            for taken in (0,) if endless else (0, 300_000):
                client = Client(address)
                client.socket.sendall(text.encode() + b"\n")
                client.file.read(taken)
                reset(client)
            other.check()
    other.client.until(lambda status: not status["jobs"] and status["connections"] == 1)
    other.client.until(lambda _: daemon.count("fd") == descriptors)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", disk]).returncode:
        pytest.skip("only root can mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_disk_that_fills_refuses_what_is_new_and_keeps_what_it_has(
    small_disk, start_daemon, bystander
):
    other = bystander(start_daemon("--state", small_disk))
    client = other.client
    client.call("view.set", scene="other", **SMALL)
    saved = client.picture("frame.get", wait=True)
    client.call("checkpoint.save")
    with contextlib.suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(1 << 20))
    data = os.urandom(9000)
    upload = {"hash": "sha256:" + hashlib.sha256(data).hexdigest()}
    upload["data"] = base64.b64encode(data).decode()
    client.call("view.set", seed=1)
    for error in (client.error("checkpoint.save"), client.error("asset.put", **upload)):
        assert (error.kind, "No space left" in error.message) == ("io", True), error.message
    other.check()
    client.call("checkpoint.load")
    np.testing.assert_array_equal(client.picture("frame.get", wait=True), saved)
    (small_disk / "filler").unlink()
    assert client.call("asset.put", **upload)["complete"]
