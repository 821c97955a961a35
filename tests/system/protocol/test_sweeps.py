"""Sweeps, and the batches that small pictures are rendered in."""

import base64
import json
import socket

import pytest
from documents import BALL, ENDLESS, SMALL
from films import STAGE, file_of
from models import sphere_ply

RED = {"materials": {"clay": {"base_color": [1, 0, 0]}}}


def events(client):
    """Those of the request that was sent, and then its reply."""
    while "method" in (message := client.read()):
        event = message["params"]
        if "bytes" in event:
            event["file"] = client.file.read(event["bytes"])
        yield event
    yield message


def sweep(client, variants, **base):
    client.send("sweep", variants=variants, **base)
    *frames, reply = events(client)
    assert [frame["index"] for frame in frames] == list(range(len(variants)))
    return frames, reply["result"]


def test_each_variant_has_the_bits_of_a_view(renderer):
    """A view takes slices, where a small variant takes a batch."""
    renderer.call("scene.load", document=STAGE)
    variants = [{"camera": {"position": [i / 10, 2, 6]}, "seed": i % 3} for i in range(120)]
    variants[5] |= {"width": 300, "height": 200, "spp": 3}
    variants[6] |= {"passes": ["variance", "albedo"], "region": [1, 2, 3, 4], "first_sample": 9}
    base = {**SMALL, "camera": {"fov": 25}}
    frames, result = sweep(renderer, variants, **base, format="npy", encoding="binary")
    assert result == {"count": 120, "failed": 0}
    for variant, frame in zip(variants, frames, strict=True):
        renderer.call("view.set", view="v", **base)
        renderer.call("view.set", view="v", **variant)
        assert file_of(renderer, "frame.get", view="v", format="npy", wait=True) == frame["file"]
        renderer.call("view.delete", view="v")


def test_a_patch_goes_on_top_of_the_base_for_one_picture(renderer):
    loaded = renderer.call("scene.load", document=STAGE)
    dark = {"environment": {"color": [0, 0, 0]}}
    moved = {"objects": {"ball": {"translation": [1, 0, 0]}}}
    patches = [RED, {}, moved, RED | moved] * 5
    variants = [{"patch": patch} for patch in patches]
    frames, _ = sweep(renderer, variants, **SMALL, patch=dark, encoding="binary")
    for patch, frame in zip(patches, frames, strict=True):
        assert frame["file"] == file_of(renderer, **SMALL, patch=dark | patch)
    assert renderer.call("scene.get")["hash"] == loaded["hash"]


def test_a_variant_may_have_outputs_of_its_own(client):
    client.call("scene.load", document=STAGE)
    variants = [{}, {"format": "jpeg"}, {"outputs": [{"aov": "depth"}, {"aov": "normal"}]}]
    frames, _ = sweep(client, variants, **SMALL, format="npy")
    assert [frame.get("format") for frame in frames] == ["npy", "jpeg", None]
    normal = base64.b64decode(frames[2]["outputs"][1]["data"])
    assert normal == file_of(client, **SMALL, format="npy", aov="normal")


def test_a_bad_variant_fails_alone(client):
    client.call("scene.load", document=STAGE)
    bad = {
        "must be an object": 7,
        "spp": {"spp": 0},
        "the nearest": {"camra": {}},
        "position": {"camera": {"position": [0, 1, 0]}},
        "nothing": {"patch": {"objects": {"ball": {"material": "nothing"}}}},
        "max_pixels": {"width": 65500, "height": 65500},
        "raw": {"encoding": "raw"},
    }
    variants = [variant for fault in bad.values() for variant in (fault, {})]
    frames, result = sweep(client, variants, **SMALL)
    assert result == {"count": 14, "failed": 7}
    for words, failed, good in zip(bad, frames[::2], frames[1::2], strict=True):
        assert words in failed["error"]["message"]
        assert good["done"]
    assert sweep(client, [])[1] == {"count": 0, "failed": 0}
    assert client.error("sweep", variants=[{}], encoding="raw").kind == "invalid_params"
    assert client.error("sweep", variants=[{}], patch={"objects": 1}).kind == "invalid_params"


def test_a_sweep_waits_for_its_reader_and_keeps_its_scene(daemon, client):
    loaded = client.call("scene.load", document=BALL)
    with daemon.connect() as reader:
        base = {"width": 160, "height": 160, "spp": 1, "max_bounces": 0, "format": "npy"}
        reader.send("sweep", variants=[{}] * 120, **base, encoding="binary")
        reader.socket.shutdown(socket.SHUT_WR)
        client.until(lambda status: status["jobs"] and status["jobs"][0]["done"] > 0)
        client.call("scene.load", document=STAGE)
        for _ in range(20):
            client.call("render", **base)
        assert client.call("status")["jobs"][0]["done"] < 60
        *frames, reply = events(reader)
    assert [frame["index"] for frame in frames] == list(range(120))
    assert {frame["hash"] for frame in frames} == {loaded["hash"]}
    assert reply["result"]["failed"] == 0


@pytest.mark.parametrize("how", ["cancel", "hang up", "timeout", "notification"])
@pytest.mark.parametrize("size", [SMALL, ENDLESS], ids=["small", "endless"])
def test_an_ended_sweep_frees_what_it_held(daemon, client, how, size):
    client.call("scene.load", document=STAGE)
    held = client.call("status")["memory"]["device_used_bytes"]
    variants = [{"patch": {"materials": {"clay": {"roughness": i / 2e4}}}} for i in range(20000)]
    params = {**size, "variants": variants, "job": "it", "timeout": 0.2 if how == "timeout" else 99}
    with daemon.connect() as owner:
        strict = {"jsonrpc": "2.0"} if how == "notification" else {}
        owner.socket.sendall(json.dumps({**strict, "method": "sweep", "params": params}).encode())
        if how != "timeout":
            client.until(lambda status: status["jobs"])
        if how == "cancel":
            client.call("cancel", job="it")
        if how in ("cancel", "timeout"):
            assert how in [*events(owner)][-1]["error"]["data"]["kind"]
            assert owner.call("render", **SMALL)["done"]
    client.until(lambda s: not s["jobs"] and s["memory"]["device_used_bytes"] == held)


def test_a_sweep_and_a_view_both_go_on(daemon, client):
    client.call("scene.load", document=STAGE)
    client.call("view.set", **ENDLESS)
    with daemon.connect() as owner:
        owner.send("sweep", variants=[{}] * 5000, width=8, height=8, spp=500, progress=True)
        for _ in range(3):
            client.until(lambda status: status["jobs"])
            before = client.call("status")
            client.until(
                lambda status, before=before: (
                    status["views"][0]["spp"] > before["views"][0]["spp"]
                    and status["jobs"][0]["done"] > before["jobs"][0]["done"]
                )
            )
        assert owner.read()["params"]["count"] == 5000


def test_what_does_not_fit_the_budget_is_refused_with_its_bytes(start_daemon, tmp_path, renderer):
    (tmp_path / "ball.ply").write_bytes(sphere_ply(100))
    flags = ("--assets", tmp_path, "--device", renderer.call("hello")["device"])
    with start_daemon(*flags).connect() as client:
        needed = client.call("scene.load", path="ball.ply")["memory_bytes"]
    with start_daemon(*flags, "--max-device-bytes", 500000).connect() as client:
        held = client.call("scene.load", document=STAGE)["memory_bytes"]
        before = file_of(client, **SMALL)
        error = client.error("scene.load", path="ball.ply")
        assert error.kind == "out_of_memory"
        assert f"needs {needed} bytes of device memory, and {500000 - held} are" in error.message
        assert "needs 1920000 bytes" in client.error("render", width=200, height=200).message
        assert file_of(client, **SMALL) == before


def test_a_running_render_keeps_its_scene_from_expiring(client):
    client.call("scene.load", document=BALL, ttl=0.5)
    assert client.error("render", **ENDLESS, timeout=1).kind == "timeout"
    assert len(client.call("status")["scenes"]) == 1
    client.until(lambda status: not status["scenes"])
