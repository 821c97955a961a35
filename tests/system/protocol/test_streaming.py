"""Subscriptions on every transport, and how views share the device."""

import base64
import collections
import contextlib
import http.client
import io
import json
import socket

import numpy as np
import pytest
from harness import Client
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PATIENCE = 60
ENDLESS = 2_000_000_000
GLOW = {"base_color": [0, 0, 0], "specular": 0, "emission": [1, 0, 0]}
# From AT, the middle of the picture is the red ball. From AWAY, all of it is the blue sky.
AT = {"position": [0, 0, 5], "target": [0, 0, 0]}
AWAY = {"position": [0, 0, 5], "target": [0, 0, 9]}
SCENE = {
    "materials": {"glow": GLOW},
    "objects": {
        "ball": {"sphere": {"radius": 1}, "material": "glow"},
        "floor": {"quad": {"corner": [-3, -1, 3], "u": [6, 0, 0], "v": [0, 0, -6]}},
    },
    "environment": {"color": [0, 0, 1]},
    "camera": AT,
}
RED, GREEN, BLUE = [1, 0, 0], [0, 1, 0], [0, 0, 1]
# Its first sample takes a processor far longer than a frame may.
SLOW = {"width": 2400, "height": 1800, "spp": 1}
EVERYWHERE = pytest.mark.parametrize("transport", ["unix", "tcp", "websocket"])


class Peer:
    """A connection that keeps the frames that arrive while it waits for a reply."""

    def __init__(self, address):
        self.plain = self.web = None
        self.frames = collections.deque()
        self.stack = contextlib.ExitStack()
        if address.startswith("ws:"):
            options = {"max_size": None, "max_queue": 1, "proxy": None, "close_timeout": 1}
            self.web = self.stack.enter_context(connect(address, **options))
        else:
            self.plain = self.stack.enter_context(Client(address, PATIENCE))

    def close(self):
        self.stack.close()

    def send(self, message):
        if self.web:
            self.web.send(json.dumps(message))
        else:
            self.plain.socket.sendall(json.dumps(message).encode() + b"\n")

    def read(self):
        """The next message, or None at the end. A frame's file is under "file"."""
        try:
            text = self.web.recv(PATIENCE) if self.web else self.plain.file.readline()
        except ConnectionClosed:
            return None
        message = json.loads(text or "null")
        body = message.get("params", message.get("result", {})) if isinstance(message, dict) else {}
        if "bytes" in body:
            size = body["bytes"]
            body["file"] = self.web.recv(PATIENCE) if self.web else self.plain.file.read(size)
        elif "data" in body:
            body["file"] = base64.b64decode(body["data"])
        return message

    def reply(self):
        while "method" in (message := self.read()):
            self.frames.append(message["params"])
        return message

    def call(self, method, /, **params):
        self.send({"method": method, "params": params})
        reply = self.reply()
        assert "error" not in reply, reply
        return reply["result"]

    def refusal(self, method, /, **params):
        self.send({"method": method, "params": params})
        return self.reply()["error"]["data"]["kind"]

    def subscribe(self, **params):
        return self.call("frame.subscribe", **{"encoding": "binary", "max_fps": 1000, **params})

    def frame(self):
        return self.frames.popleft() if self.frames else self.read()["params"]

    def frames_until(self, condition):
        frames = [self.frame()]
        while not condition(frames[-1]):
            frames.append(self.frame())
        return frames

    def last_frame(self, revision=0):
        return self.frames_until(lambda frame: frame["done"] and frame["revision"] >= revision)[-1]

    def assert_silent(self, view="default"):
        """A frame that was due would have been made by the time that these are."""
        for _ in range(3):
            self.call("frame.get", view=view)
        assert not self.frames


class Studio:
    def __init__(self, daemon):
        self.daemon = daemon
        unix, tcp, web = daemon.addresses
        self.host = f"127.0.0.1:{web.rpartition(':')[2]}"
        self.addresses = {"unix": unix, "tcp": tcp, "websocket": f"ws://{self.host}/ws"}
        self.peers = []
        self.control = daemon.connect()
        self.call = self.control.call
        self.call("scene.load", document=SCENE)
        self.call("view.set", width=32, height=24, spp=8)

    def connect(self, transport="unix"):
        self.peers.append(Peer(self.addresses[transport]))
        return self.peers[-1]

    def samples(self):
        return {view["view"]: view["spp"] for view in self.call("status")["views"]}

    def until_more_samples(self, view, count):
        wanted = self.samples()[view] + count
        self.control.until(lambda _: self.samples()[view] >= wanted)


@pytest.fixture
def studio(start_daemon, tmp_path):
    addresses = [f"unix:{tmp_path}/s", "tcp:127.0.0.1:0", "http:127.0.0.1:0"]
    studio = Studio(start_daemon(*(word for each in addresses for word in ("--listen", each))))
    yield studio
    for peer in [*studio.peers, studio.control]:
        peer.close()


@pytest.fixture
def transport():
    return "unix"


@pytest.fixture
def peer(studio, transport):
    return studio.connect(transport)


def middle(frame):
    picture = np.load(io.BytesIO(frame["file"]))
    return pytest.approx(picture[frame["height"] // 2, frame["width"] // 2].tolist(), abs=1e-3)


def size(frame):
    return frame["width"], frame["height"]


@EVERYWHERE
def test_the_reply_comes_first_and_events_carry_its_id_to_no_one_else(studio, peer, transport):
    bystander = studio.connect(transport)
    studio.call("frame.get", wait=True)
    peer.send({"jsonrpc": "2.0", "id": "mine", "method": "frame.subscribe"})
    assert peer.read()["result"] == {"view": "default", "epoch": 1, "revision": 1}
    event = peer.read()
    assert (event["jsonrpc"], event["method"]) == ("2.0", "frame")
    assert "id" not in event
    assert (event["params"]["id"], event["params"]["sequence"]) == ("mine", 1)
    bystander.assert_silent()


@EVERYWHERE
def test_the_first_frame_of_an_epoch_shows_its_change(studio, peer):
    studio.call("view.set", spp=ENDLESS)
    peer.subscribe(format="npy")
    frames = [peer.frame()]
    green = {"materials": {"glow": {"emission": GREEN}}}
    for method, params, color in [
        ("camera.set", AWAY, BLUE),
        ("camera.set", AT, RED),
        ("scene.edit", {"patch": green}, GREEN),
    ]:
        peer.call(method, **params)
        epoch = peer.call("view.get")["epoch"]
        frames += peer.frames_until(lambda frame, epoch=epoch: frame["epoch"] == epoch)
        assert middle(frames[-1]) == color
    assert [frame["sequence"] for frame in frames] == list(range(1, len(frames) + 1))


@EVERYWHERE
def test_a_flood_of_moves_never_mixes_epochs_or_lowers_them(studio, peer):
    peer.subscribe(format="npy")
    for move in range(200):
        last = studio.call("camera.set", **(AT if move % 2 else AWAY))
    frames = peer.frames_until(lambda frame: frame["done"] and frame["epoch"] == last["epoch"])
    progress = [(frame["epoch"], frame["spp"]) for frame in frames]
    assert progress == sorted(progress)
    for frame in frames:
        assert middle(frame) == (RED if frame["epoch"] % 2 else BLUE)


@EVERYWHERE
@pytest.mark.heavy
@pytest.mark.parametrize(
    "output", [{"encoding": "base64"}, {"format": "jpeg", "denoise": "builtin"}, {"format": "npy"}]
)
def test_the_last_frame_is_whole_and_is_that_of_frame_get(studio, peer, output):
    studio.call("view.set", width=160, height=120, spp=24)
    peer.subscribe(**output)
    last = peer.last_frame()
    assert (size(last), last["reduced"], last["seconds_left"]) == ((160, 120), False, 0)
    assert last["spp"] == last["target_spp"] == 24
    assert last["file"] == peer.call("frame.get", **output)["file"]
    peer.assert_silent()


def test_exposure_and_more_samples_give_new_revisions_of_one_epoch(studio, peer):
    peer.subscribe()
    before = peer.last_frame()
    studio.call("view.set", exposure=-2)
    darker = peer.frame()
    assert (darker["epoch"], darker["revision"]) == (before["epoch"], before["revision"] + 1)
    assert darker["done"]
    assert darker["file"] != before["file"]
    studio.call("view.set", spp=20)
    longer = peer.last_frame()
    assert (longer["epoch"], longer["spp"]) == (before["epoch"], 20)


@pytest.mark.parametrize(("most", "expected"), [(16, (16, 12)), (1, (1, 1)), (99, (32, 24))])
def test_max_width_scales_down_and_never_up(peer, most, expected):
    peer.subscribe(max_width=most)
    last = peer.last_frame()
    assert (size(last), last["reduced"]) == (expected, False)


@EVERYWHERE
def test_max_in_flight_holds_frames_back_until_they_are_confirmed(studio, peer):
    studio.call("view.set", spp=ENDLESS)
    peer.subscribe(max_in_flight=2)
    assert [peer.frame()["sequence"] for _ in range(2)] == [1, 2]
    newest = studio.call("camera.set", **AWAY)
    peer.assert_silent()
    assert peer.call("frame.ack") == {"in_flight": 1}
    third = peer.frame()
    assert (third["sequence"], third["epoch"]) == (3, newest["epoch"])
    assert peer.call("frame.ack", sequence=1) == {"in_flight": 2}
    peer.assert_silent()
    assert peer.call("frame.ack", sequence=3) == {"in_flight": 0}
    assert [peer.frame()["sequence"] for _ in range(2)] == [4, 5]


def test_an_unproven_link_gets_a_small_frame_first_and_the_whole_one_last(studio, peer):
    studio.call("view.set", width=400, height=300, spp=ENDLESS)
    peer.subscribe(max_in_flight=1)
    frame = peer.frame()
    assert frame["reduced"]
    assert frame["width"] < 400
    studio.call("view.set", spp=2, seed=1)
    while not frame["done"]:
        peer.call("frame.ack")
        frame = peer.frame()
    assert frame["file"] == studio.call("frame.get", encoding="binary")["file"]


@EVERYWHERE
def test_a_reader_that_stops_holds_up_no_one_and_then_gets_the_newest(studio, peer):
    changes = 40
    studio.call("view.set", width=640, height=480, spp=1, camera=AWAY)
    studio.call("frame.get", wait=True)
    peer.subscribe(format="npy")
    lively = studio.connect()
    lively.subscribe(max_width=16)
    for change in range(changes):
        revision = studio.call("view.set", exposure=1 + change / 10)["revision"]
        lively.last_frame(revision)
    assert peer.last_frame(revision)["sequence"] < changes / 2


@pytest.mark.heavy
@pytest.mark.parametrize("adaptive", [True, False])
def test_a_slow_view_is_drafted_while_it_moves_if_that_is_allowed(studio, peer, adaptive):
    studio.call("view.set", **SLOW, camera=AWAY)
    peer.subscribe(format="jpeg", adaptive=adaptive)
    peer.last_frame()
    epoch = studio.call("camera.move", orbit=[1, 0])["epoch"]
    frames = peer.frames_until(lambda frame: frame["done"])
    assert {frame["epoch"] for frame in frames} == {epoch}
    assert frames[0]["reduced"] == adaptive
    assert frames[0]["width"] / frames[0]["height"] == pytest.approx(4 / 3, rel=0.02)
    assert all(frame["reduced"] == (frame["width"] < SLOW["width"]) for frame in frames)
    assert not frames[-1]["reduced"]


@EVERYWHERE
def test_subscribing_again_replaces_and_unsubscribing_ends(studio, peer):
    studio.call("view.set", spp=ENDLESS)
    peer.subscribe()
    peer.frame()
    for _ in range(20):
        peer.subscribe(format="jpeg")
    peer.frames.clear()
    assert {peer.frame()["format"] for _ in range(5)} == {"jpeg"}
    assert peer.call("frame.unsubscribe") == {"view": "default"}
    peer.frames.clear()
    studio.call("camera.set", **AWAY)
    peer.assert_silent()
    assert peer.refusal("frame.unsubscribe") == peer.refusal("frame.ack") == "not_found"


def test_frames_that_needed_no_confirmation_do_not_count_against_a_later_limit(peer):
    peer.subscribe()
    last = peer.last_frame()
    peer.subscribe(max_in_flight=1)
    assert peer.frame()["sequence"] == last["sequence"] + 1


def test_one_connection_follows_several_views(studio, peer):
    for view in "ab":
        studio.call("view.set", view=view, width=8, height=8, spp=ENDLESS)
        peer.subscribe(view=view)
    for view in "abab":
        peer.frames_until(lambda frame, view=view: frame["view"] == view)
    peer.call("frame.unsubscribe", view="a")
    peer.frames.clear()
    assert {peer.frame()["view"] for _ in range(3)} == {"b"}


@EVERYWHERE
@pytest.mark.parametrize("method", ["view.delete", "scene.unload"])
def test_a_view_that_goes_says_so_in_a_last_event(studio, peer, method):
    studio.call("view.set", spp=ENDLESS)
    peers = [peer, studio.connect()]
    for each in peers:
        each.subscribe()
        each.frame()
    peer.call(method)
    for each in peers:
        last = each.frames_until(lambda frame: "error" in frame)[-1]
        assert (last["view"], last["error"]["data"]["kind"]) == ("default", "not_found")
        assert each.refusal("frame.ack") == "not_found"
        assert not each.frames


def test_a_view_that_is_deleted_in_a_batch_says_so_after_it(peer):
    peer.subscribe()
    peer.last_frame()
    peer.send([{"id": 1, "method": "hello"}, {"id": 2, "method": "view.delete"}])
    assert [reply["id"] for reply in peer.read()] == [1, 2]
    peer.call("hello")
    assert [frame["error"]["data"]["kind"] for frame in peer.frames] == ["not_found"]


def test_a_pass_that_goes_is_reported_once_and_frames_return_with_it(studio, peer):
    studio.call("view.set", passes=["albedo"])
    peer.subscribe(aov="albedo")
    peer.last_frame()
    studio.call("view.set", passes=[])
    assert "albedo" in peer.frame()["error"]["message"]
    peer.assert_silent()
    studio.call("view.set", passes=["albedo"])
    assert peer.last_frame()["aov"] == "albedo"


@EVERYWHERE
def test_subscribers_may_hang_up_at_any_stage(studio, transport):
    studio.call("view.set", width=200, height=150, spp=ENDLESS)
    for frames in [0, 1, 2] * 3:
        leaver = studio.connect(transport)
        leaver.subscribe()
        for _ in range(frames):
            leaver.frame()
        studio.call("camera.move", orbit=[1, 0])
        leaver.close()
    studio.control.until(lambda status: status["connections"] == 1)


def test_a_half_close_keeps_the_frames_coming_until_the_view_goes(studio, peer):
    peer.subscribe()
    peer.plain.socket.shutdown(socket.SHUT_WR)
    peer.last_frame(studio.call("camera.set", **AWAY)["revision"])
    studio.call("view.delete")
    assert "error" in peer.frame()
    assert peer.read() is None


@EVERYWHERE
@pytest.mark.parametrize("drain", [False, True])
def test_subscribers_do_not_hold_up_a_shutdown(studio, peer, transport, drain):
    studio.call("view.set", width=640, height=480, spp=ENDLESS, camera=AWAY)
    studio.connect(transport).subscribe(format="npy")
    peer.subscribe(max_width=16)
    peer.frame()
    studio.call("shutdown", drain=drain)
    for message in iter(peer.read, None):
        if error := message["params"].get("error"):
            assert error["data"]["kind"] == "draining"
    assert studio.daemon.process.wait(PATIENCE) == 0


@EVERYWHERE
def test_a_refused_request_leaves_the_subscription_as_it_was(studio, peer):
    peer.subscribe()
    last = peer.last_frame()
    for params in [{"encoding": "raw"}, {"aov": "albedo"}, {"max_fps": 0}, {"max_in_flight": 65}]:
        assert peer.refusal("frame.subscribe", **params) == "invalid_params"
    assert peer.refusal("frame.subscribe", view="new", aov="albedo") == "invalid_params"
    assert peer.refusal("frame.subscribe", scene="absent") == "not_found"
    for sequence in (0, last["sequence"] + 1):
        assert peer.refusal("frame.ack", sequence=sequence) == "invalid_params"
    peer.send([{"id": 1, "method": "frame.subscribe"}])
    assert "batch" in peer.read()[0]["error"]["message"]
    assert list(studio.samples()) == ["default"]
    peer.last_frame(studio.call("camera.set", **AWAY)["revision"])


def test_a_post_cannot_subscribe(studio):
    for method, status in [("subscribe", 400), ("ack", 404), ("unsubscribe", 404)]:
        with contextlib.closing(http.client.HTTPConnection(studio.host, timeout=PATIENCE)) as web:
            body = json.dumps({"method": f"frame.{method}"})
            web.request("POST", "/rpc", body, {"Content-Type": "application/json"})
            with web.getresponse() as response:
                assert response.status == status
                assert (b"WebSocket" in response.read()) == (method == "subscribe")


def test_a_subscribed_view_outlives_its_ttl(studio, peer):
    peer.subscribe()
    studio.call("view.set", ttl=0.05)
    studio.call("view.set", view="unwatched", width=8, height=8, ttl=0.5)
    studio.control.until(lambda status: len(status["views"]) < 2)
    assert list(studio.samples()) == ["default"]
    peer.call("frame.unsubscribe")
    studio.control.until(lambda status: not status["views"])


@pytest.mark.parametrize("order", [("high", "low"), ("low", "high")])
def test_a_higher_priority_gets_more_samples_and_a_lower_one_still_gets_some(studio, order):
    for view in order:
        priority = 3 if view == "high" else 0
        studio.call("view.set", view=view, width=64, height=64, spp=ENDLESS, priority=priority)
    studio.until_more_samples("low", 1)
    before = studio.samples()
    for _ in range(10):
        studio.until_more_samples("low", 1)
    after = studio.samples()
    assert after["high"] - before["high"] > 2 * (after["low"] - before["low"])


@pytest.mark.heavy
def test_views_that_never_stop_moving_do_not_starve_a_render(studio, peer):
    views = "abc"
    for view in views:
        studio.call("view.set", view=view, width=320, height=240, spp=ENDLESS)
        peer.subscribe(view=view, max_width=8, adaptive=False)
    with studio.daemon.connect() as batch:
        batch.send("render", width=64, height=64, spp=64)
        studio.control.until(lambda status: status["jobs"])

        def move_all(status):
            for view in views:
                peer.call("camera.move", view=view, orbit=[1, 0])
            return not status["jobs"]

        studio.control.until(move_all)
        assert batch.result()["done"]


def test_interrupted_slices_never_change_what_is_delivered(studio, peer):
    settings = {"width": 96, "height": 72, "spp": 48}
    output = {"format": "npy", "encoding": "binary"}
    expected = studio.call("render", **settings, **output)["file"]
    studio.call("view.set", **settings)
    peer.subscribe(**output)
    with studio.daemon.connect() as batch:
        batch.send("render", **settings, **output)
        frames = []
        for move in range(60):
            revision = studio.call("camera.set", **(AT if move % 2 else AWAY))["revision"]
            if move % 6 == 1:
                frames += peer.frames_until(lambda frame, r=revision: frame["revision"] == r)
        assert batch.result()["file"] == expected
    assert peer.last_frame(revision)["file"] == expected
    for frame in frames:
        again = {**settings, "spp": frame["spp"], "camera": AT if frame["epoch"] % 2 == 0 else AWAY}
        assert frame["file"] == studio.call("render", **again, **output)["file"]
