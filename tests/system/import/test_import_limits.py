"""Files that are too large, and an importer that crashes or hangs."""

import contextlib
import os
import resource
import signal
import struct
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from documents import BALL, SMALL
from interchange import dae, fbx
from models import CORNERS, TRIANGLE, Gltf, gltf, ply, png, write

MEGABYTE = 1 << 20


def claimed_png(side):
    """Only its header is that large."""
    data = png((0, 0, 0))
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def claimed_hdr(side):
    """With as many bytes as the shortest runs would take, or it is refused as cut short."""
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % (side, side)
    return header + bytes(side * side // 16)


def zeros_gltf(vertices):
    return gltf(accessors=[{"componentType": 5126, "count": vertices, "type": "VEC3"}])


def refusal(client, folder, name, content):
    write(folder / name, content)
    if name.endswith((".png", ".hdr")):
        write(folder / "m.mtl", f"newmtl a\nmap_Kd {name}\n")
        write(folder / (name := "m.obj"), "mtllib m.mtl\nusemtl a\n" + TRIANGLE)
    error = client.error("scene.load", path=name)
    assert (error.kind, error.message[: len(name)]) == ("limit", name), error.message
    return error.message


def test_too_many_triangles_are_refused_by_name_in_every_format(start_daemon, tmp_path):
    files = {
        "m.obj": TRIANGLE + "f 3 2 1\n",
        "m.ply": ply([[0, 0, 0]] * 4, [[0, 1, 2, 3]]),
        "m.stl": bytes(80) + struct.pack("<I", 2) + (bytes(12) + CORNERS + bytes(2)) * 2,
        "m.gltf": zeros_gltf(6),
        "m.dae": dae(),
        "m.fbx": fbx(),
    }
    with start_daemon("--assets", tmp_path, "--max-triangles", 1).connect() as client:
        for name, content in files.items():
            assert "max_triangles (1)" in refusal(client, tmp_path, name, content)
        write(tmp_path / "one.obj", TRIANGLE)
        twice = {"objects": {"a": {"file": "one.obj"}, "b": {"file": "one.obj"}}}
        assert "max_triangles" in client.error("scene.load", document=twice).message


def test_what_a_header_claims_is_refused_before_memory_is_taken(start_daemon, tmp_path):
    crowd = Gltf()
    copies = crowd.add("accessors", componentType=5121, count=1 << 24, type="SCALAR")
    crowd.extend(crowd["nodes"][0], "EXT_mesh_gpu_instancing", attributes={"_ID": copies})
    faces = ply([[0, 0, 0]] * 3, [[0, 1, 2]]).replace(b"face 1", b"face 4000000000")
    daemon = start_daemon("--assets", tmp_path, "--max-import-bytes", 256 * MEGABYTE)
    with daemon.connect() as client:
        for name, content, setting in [
            ("m.gltf", zeros_gltf(4_000_000_000), "max_triangles"),
            ("m.ply", faces, "max_triangles"),
            ("t.png", claimed_png(60_000), "max_texture_pixels"),
            ("t.hdr", claimed_hdr(20_000), "max_texture_pixels"),
            ("crowd.gltf", crowd.save(tmp_path).read_text(), "max_objects (16777215)"),
        ]:
            assert setting in refusal(client, tmp_path, name, content)
        sky = {"environment": {"file": "t.png"}}
        assert "max_texture_pixels" in client.error("scene.load", document=sky).message
        os.truncate(tmp_path / "m.ply", 1 << 40)
        assert "max_import_bytes" in client.error("scene.load", path="m.ply").message


def test_a_file_named_so_often_that_its_nodes_are_too_many_is_refused(client, tmp_path):
    write(tmp_path / "m.gltf", gltf(nodes=[{}] * 8192))
    document = {"objects": {str(i): {"file": "m.gltf"} for i in range(2048)}}
    assert "max_objects (16777215)" in client.error("scene.load", document=document).message


@pytest.mark.slow  # A sanitizer's own memory would count.
@pytest.mark.parametrize("cap", ["max_import_bytes", "ulimit -d", "ulimit -v"])
def test_running_out_of_memory_names_the_cap(start_daemon, tmp_path, cap):
    flags = ["--max-import-bytes", 64 * MEGABYTE] if cap == "max_import_bytes" else []
    daemon = start_daemon("--assets", tmp_path, "--threads", 2, *flags)
    with daemon.connect() as client:
        client.call("scene.load", document=BALL)
        before = client.picture(**SMALL)
        files = {"m.gltf": zeros_gltf(1_400_000_000), "t.hdr": claimed_hdr(11_000)}
        if flags:
            files["t.png"] = claimed_png(16_000)
            files["nodes.gltf"] = gltf(nodes=[{}] * 1_000_000)
            files["m.dae"] = dae(nodes="<node/>" * 100_000)
        else:
            pid, data = daemon.process.pid, cap == "ulimit -d"
            most = daemon.memory("VmData" if data else "VmSize") + 256 * MEGABYTE
            resource.prlimit(pid, resource.RLIMIT_DATA if data else resource.RLIMIT_AS, (most, -1))
            del files["t.hdr"]
            assert "max_texture_pixels" in refusal(client, tmp_path, "t.png", claimed_png(60_000))
        for name, content in files.items():
            assert cap in refusal(client, tmp_path, name, content)
        np.testing.assert_array_equal(client.picture(**SMALL), before)


def children_of(daemon):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(path.read_text().rpartition(")")[2].split()[1]) == daemon.process.pid:
                found.append(int(path.parent.name))
    return found


def hold_importer(daemon, client, folder, **params):
    """Starts a load, and stops its importer, which has millions of lines still to read."""
    write(folder / "slow.obj", "#\n" * 30_000_000 + TRIANGLE)
    client.send("scene.load", path="slow.obj", **params)
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for pid in children_of(daemon):
            if b"--import-child" in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGSTOP)
                return pid
    raise TimeoutError


@pytest.mark.parametrize(
    ("fate", "kind", "words"),
    [
        ("crash", "bad_file", "slow.obj: the importer died"),
        ("hang", "limit", "slow.obj: reading took longer than max_import_seconds (2)"),
        ("cancel", "cancelled", "cancelled"),
    ],
)
def test_an_importers_fate_is_one_clients_error(start_daemon, tmp_path, fate, kind, words):
    write(tmp_path / "m.obj", TRIANGLE)
    daemon = start_daemon("--assets", tmp_path, "--max-import-seconds", 2 if fate == "hang" else 99)
    with daemon.connect() as unlucky, daemon.connect() as other:
        other.call("scene.load", path="m.obj")
        before = other.picture(**SMALL)
        importer = hold_importer(daemon, unlucky, tmp_path, job="slow")
        other.call("scene.load", path="m.obj", scene="second")
        np.testing.assert_array_equal(other.picture(**SMALL, scene="second"), before)
        if fate == "crash":
            os.kill(importer, signal.SIGKILL)
        elif fate == "cancel":
            other.call("cancel", job="slow")
        error = unlucky.read_reply()["error"]
        assert (error["data"]["kind"], words in error["message"]) == (kind, True), error
        other.until(lambda _: not children_of(daemon))
        np.testing.assert_array_equal(unlucky.picture(**SMALL), before)
        assert unlucky.call("scene.load", path="m.obj")["triangles"] == 1
