"""Views, cameras and frames."""

import base64
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from documents import BALL, ENDLESS, SMALL
from PIL import Image


@pytest.fixture
def ball(client):
    client.call("scene.load", document=BALL)
    return client


def versions(result):
    return result["epoch"], result["revision"]


def test_only_a_change_to_what_is_seen_restarts_a_view(ball):
    assert versions(ball.call("view.set", **SMALL)) == (1, 1)
    assert ball.call("frame.get", wait=True)["spp"] == 4
    assert versions(ball.call("view.set", **SMALL)) == (1, 1)
    assert versions(ball.call("view.set", exposure=1, tonemap="none")) == (1, 2)
    assert versions(ball.call("view.set", spp=8)) == (1, 3)
    assert ball.call("frame.get", wait=True)["spp"] == 8
    assert versions(ball.call("view.set", spp=2)) == (2, 4)
    assert versions(ball.call("camera.set", fov=30)) == (3, 5)
    assert versions(ball.call("frame.get")) == (3, 5)
    assert ball.call("view.get").items() >= {"width": 16, "spp": 2, "exposure": 1}.items()


def test_a_failed_request_changes_nothing(ball):
    before = ball.call("view.set", **SMALL)
    blind = {"position": [1, 1, 1], "target": [1, 1, 1]}
    assert "same point" in ball.error("view.set", spp=9, camera=blind).message
    assert "max_pixels" in ball.error("view.set", width=60000, height=60000).message
    assert ball.error("camera.set", view="new", name="none").kind == "not_found"
    assert ball.error("view.set", spp=9, if_hash="other").kind == "conflict"
    assert ball.call("view.get") == before
    assert len(ball.call("status")["views"]) == 1


def test_a_continued_view_has_the_bits_of_one_render(renderer):
    renderer.call("scene.load", document=BALL)
    size = {"width": 61, "height": 47}
    for spp in (1, 7, 40):
        renderer.call("view.set", view="growing", **size, spp=spp)
        grown = renderer.picture("frame.get", view="growing", wait=True)
    renderer.call("view.delete", view="growing")
    np.testing.assert_array_equal(grown, renderer.picture(**size, spp=40))
    assert not np.array_equal(grown, renderer.picture(**size, spp=40, seed=2**40))
    halves = [renderer.picture(**size, spp=20, first_sample=first) for first in (0, 20)]
    np.testing.assert_allclose(np.mean(halves, axis=0), grown, rtol=1e-6)


def test_many_clients_scenes_and_views_do_not_disturb_each_other(daemon):
    def work(i):
        with daemon.connect() as client:
            sky = {"environment": {"color": [1 + i % 3] * 3}}
            client.call("scene.load", scene=f"s{i % 3}", document={**BALL, **sky})
            client.call("view.set", view=f"v{i}", scene=f"s{i % 3}", **SMALL, seed=i)
            viewed = client.picture("frame.get", view=f"v{i}", wait=True)
            np.testing.assert_array_equal(
                viewed, client.picture(scene=f"s{i % 3}", **SMALL, seed=i)
            )
            return viewed[0, 0, 0]

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(work, range(24))) == [1, 2, 3] * 8


def test_wait_follows_the_newest_epoch_and_ends_with_the_view(daemon, ball):
    ball.call("view.set", **ENDLESS)
    with daemon.connect() as waiter:
        waiter.send("frame.get", wait=True, progress=True)
        waiter.read()
        epoch = ball.call("view.set", **SMALL)["epoch"]
        assert waiter.result().items() >= {"epoch": epoch, "width": 16, "done": True}.items()
        ball.call("view.set", **ENDLESS)
        assert not ball.call("frame.get")["done"]
        waiter.send("frame.get", wait=True, progress=True)
        waiter.read()
        ball.call("scene.unload")
        assert waiter.read_reply()["error"]["data"]["kind"] == "not_found"
    ball.until(lambda status: status["memory"]["device_used_bytes"] == 0)


@pytest.mark.parametrize("settings", [SMALL, ENDLESS], ids=["done", "running"])
def test_memory_is_free_when_a_removal_is_answered(client, settings):
    def used_after(method):
        """In one batch, so that no time passes between the two."""
        batch = [{"jsonrpc": "2.0", "id": name, "method": name} for name in (method, "status")]
        client.socket.sendall(json.dumps(batch).encode())
        removed, status = client.read()
        assert list(removed["result"].values()) == ["default"]
        return status["result"]["memory"]["device_used_bytes"]

    client.call("scene.load", document=BALL)
    scene_bytes = client.call("status")["memory"]["device_used_bytes"]
    client.call("view.set", **settings)
    client.call("frame.get")
    assert used_after("view.delete") == scene_bytes > 0
    client.call("scene.edit", patch={"objects": {"ball": {"translation": [0.1, 0, 0]}}})
    client.call("view.set", **settings)
    client.call("frame.get")
    assert used_after("scene.unload") == 0


def test_a_render_keeps_the_scene_that_it_started_with(daemon, ball):
    old = ball.call("scene.get")["hash"]
    with daemon.connect() as worker:
        worker.send("render", **ENDLESS, time_limit=0.3, progress=True)
        worker.read()
        ball.call("scene.unload")
        assert worker.result()["hash"] == old


def test_scenes_and_views_with_a_ttl_go_away(ball):
    ball.call("view.set", view="brief", ttl=0.05, **SMALL)
    ball.call("scene.load", scene="brief", document={}, ttl=0.05)
    ball.until(lambda status: not status["views"] and len(status["scenes"]) == 1)


def test_the_camera_moves_as_told(ball):
    def moved(**move):
        ball.call("view.set", **SMALL, camera={"position": [0, 0, 4], "target": [0, 0, 0]})
        camera = ball.call("camera.move", **move)
        return camera["position"] + camera["target"]

    assert moved(orbit=[90, 0]) == pytest.approx([4, 0, 0, 0, 0, 0])
    assert moved(orbit=[0, 30]) == pytest.approx([0, 2, 12**0.5, 0, 0, 0])
    assert moved(pan=[1, 2]) == pytest.approx([1, 2, 4, 1, 2, 0])
    assert moved(dolly=3) == pytest.approx([0, 0, 1, 0, 0, 0])
    assert moved(pan=[5, 0], frame=True)[3:] == pytest.approx([5, 0, 0])
    assert moved(frame=True)[2] == pytest.approx(1 + 1.08 / np.tan(np.radians(20)))
    down = ball.picture(**SMALL, camera={"position": [0, 5, 0], "target": [0, 0, 0]})
    assert down[6, 8, 0] > 2 * down[0, 0, 0]


def srgb_bytes(linear):
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def decoded(client, **params):
    file = client.call("render", encoding="binary", **params)["file"]
    return np.asarray(Image.open(io.BytesIO(file)), dtype=float)


@pytest.mark.parametrize("size", [(1, 1), (7, 1), (1, 131), (331, 601)])
def test_every_format_holds_the_same_picture_at_any_size(renderer, size):
    renderer.call("scene.load", document=BALL)
    settings = {"width": size[0], "height": size[1], "spp": 1, "exposure": -1, "tonemap": "none"}
    linear = renderer.picture(**settings)
    assert linear.shape == (size[1], size[0], 3)
    np.testing.assert_allclose(decoded(renderer, **settings), srgb_bytes(linear / 2), atol=0.51)
    jpeg = decoded(renderer, **settings, format="jpeg", quality=100)
    np.testing.assert_allclose(jpeg, srgb_bytes(linear / 2), atol=3)


def test_an_hdr_file_holds_the_radiance(client):
    client.call("scene.load", document={"environment": {"color": [1000, 500, 12]}})
    file = client.call("render", width=2, height=1, spp=1, format="hdr", encoding="binary")["file"]
    assert file.startswith(b"#?RADIANCE\n")
    assert file.endswith(b"-Y 1 +X 2\n" + bytes([250, 125, 3, 138]) * 2)


@pytest.mark.parametrize(
    ("color", "mapped"),
    [([0.5, 0.3, 0.2], [0.46, 0.26, 0.16]), ([4, 0, 0], [0.98345, 0.30636, 0.30636])],
)
def test_the_neutral_tone_map_follows_its_specification(renderer, color, mapped):
    renderer.call("scene.load", document={"environment": {"color": color}})
    np.testing.assert_allclose(decoded(renderer, **SMALL)[0, 0], srgb_bytes(mapped), atol=0.51)


@pytest.mark.parametrize("kind", ["png", "jpeg", "hdr", "npy"])
def test_the_three_encodings_carry_the_same_file(ball, kind):
    file = ball.call("render", **SMALL, format=kind, encoding="binary")["file"]
    assert (
        base64.b64decode(ball.call("render", **SMALL, format=kind)["data"], validate=True) == file
    )
    ball.send("render", scene="missing", encoding="raw")
    assert "error" in json.loads(ball.file.readline())
    ball.send("render", **SMALL, format=kind, encoding="raw")
    ball.send("hello")
    assert ball.file.read() == file
