"""The cache of files, textures, BVHs and environment tables."""

import os

import numpy as np
import pytest
from documents import SMALL
from models import sphere_ply

MEGABYTE = 1 << 20


def sky(name):
    return {"environment": {"file": f"{name}.npy"}}


@pytest.fixture
def skies(tmp_path):
    """Each takes 0.5 MiB as a file, and 0.75 MiB on the device with its tables."""
    for i in range(6):
        np.save(tmp_path / f"{i}.npy", np.random.default_rng(i).random((128, 256, 3), np.float32))


def builds(client):
    return client.call("status")["work"]["environment_builds"]


def load_and_unload(client, document):
    client.call("scene.load", document=document)
    client.call("scene.unload")


def test_what_no_scene_uses_is_reported_as_cache_and_not_as_used(client, tmp_path):
    (tmp_path / "ball.ply").write_bytes(sphere_ply(100))
    size = client.call("scene.load", path="ball.ply")["memory_bytes"]
    assert client.call("status")["cache"]["device_bytes"] == 0
    client.call("scene.unload")
    status = client.call("status")
    assert status["memory"]["device_used_bytes"] == 0
    assert 0.99 * size < status["cache"]["device_bytes"] <= size
    assert status["cache"]["bytes"] > status["cache"]["device_bytes"]
    client.call("scene.load", path="ball.ply")
    assert client.call("status")["work"]["bvh_builds"] == status["work"]["bvh_builds"]


def test_the_least_recently_used_goes_first(start_daemon, tmp_path, skies):
    with start_daemon("--assets", tmp_path, "--cache-bytes", 3 * MEGABYTE).connect() as client:
        for name in (0, 1, 0, 2):
            load_and_unload(client, sky(name))
            assert 0 < client.call("status")["cache"]["bytes"] <= 3 * MEGABYTE
        assert builds(client) == 3
        load_and_unload(client, sky(0))
        assert builds(client) == 3
        load_and_unload(client, sky(1))
        assert builds(client) == 4


def test_a_budget_of_0_keeps_nothing(start_daemon, tmp_path, skies):
    with start_daemon("--assets", tmp_path, "--cache-bytes", 0).connect() as client:
        load_and_unload(client, sky(0))
        assert client.call("status")["cache"] == dict.fromkeys(
            ["bytes", "device_bytes", "entries", "budget_bytes"], 0
        )


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_cache_gives_way_to_scenes_and_pictures(request, start_daemon, tmp_path, skies, device):
    if device == "cuda":
        request.getfixturevalue("gpu")
    flags = ["--assets", tmp_path, "--device", device, "--max-device-bytes", 2 * MEGABYTE]
    with start_daemon(*flags).connect() as client:
        for name in range(6):
            load_and_unload(client, sky(name))
        assert client.call("status")["cache"]["device_bytes"] > MEGABYTE
        client.call("scene.load", document={"environment": "auto"})
        client.call("render", width=200, height=200, spp=1)  # Its film needs 1.8 MiB.
        assert client.call("status")["cache"]["device_bytes"] < MEGABYTE / 4


def test_loads_and_patches_see_a_file_that_changed_since_it_was_cached(client, tmp_path):
    client.call("scene.load", document={"environment": "auto"})
    path = tmp_path / "0.npy"
    for value in (1, 2, 3):
        times = path.stat() if path.exists() else None
        np.save(path, np.full((4, 8), value, np.float32))
        if times:  # As rsync and tar leave a file: the same size, and its old time.
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert client.picture(**SMALL, patch=sky(0)).mean() == pytest.approx(value)
        client.call("scene.load", scene="loaded", document=sky(0))
        assert client.picture(**SMALL, scene="loaded").mean() == pytest.approx(value)
    path.unlink()
    assert client.error("render", **SMALL, patch=sky(0)).kind == "not_found"


def test_an_edit_finds_a_texture_that_was_missing(client, tmp_path):
    material = {"base_color_texture": {"file": "late.npy"}}
    document = {"materials": {"m": material}, "environment": "auto"}
    assert client.call("scene.load", document=document)["warnings"]
    np.save(tmp_path / "late.npy", np.ones((2, 2)))
    edited = client.call("scene.edit", patch={})
    assert edited["warnings"] == []
    assert edited["hash"] == client.call("scene.load", scene="fresh", document=document)["hash"]
