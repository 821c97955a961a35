"""Sharing the device. Time is the daemon's own count, or its CPU time, never the test's clock."""

import contextlib
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from documents import BALL, ENDLESS
from harness import RemoteError
from harness.web import ask_http

FOG = {
    "media": {"fog": {"density": 300, "bounds": {"min": [-1, -1, -1], "max": [1, 1, 1]}}},
    "lights": {"lamp": {"position": [0, 0, 0.1]}},
    "camera": {"position": [0, 0, 0], "target": [0, 0, -1]},
}
# Few enough samples to count as a small frame, each of which takes hundreds of bounces.
SLOW = {"scene": "fog", "max_bounces": 1024}
NPY = {"format": "npy", "encoding": "binary"}


@pytest.fixture(params=["cpu", "cuda"])
def farm(request, start_daemon, tmp_path):
    """Starts daemons that have the scenes "default" and "fog", and share a state folder."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")

    def start(*flags):
        daemon = start_daemon(
            *("--device", request.param, "--threads", 1, "--state", tmp_path / "state"),
            *("--listen", f"unix:{tmp_path}/p.sock", "--listen", "http:127.0.0.1:0", *flags),
        )
        with daemon.connect() as client:
            client.call("scene.load", document=BALL)
            client.call("scene.load", scene="fog", document=FOG)
            client.call("render", width=8, height=8, spp=1)
        return daemon

    return start


def busy_seconds(daemon):
    _, text = ask_http(daemon.addresses[1].removeprefix("http:"), "GET", "/metrics")
    return float(re.search(rb"^photond_device_busy_seconds_total (\S+)", text, re.M)[1])


def until_busy_for(daemon, seconds):
    goal = busy_seconds(daemon) + seconds
    with daemon.connect() as client:
        client.until(lambda _: busy_seconds(daemon) > goal)


def glimpse(client, views):
    return {view: client.call("frame.get", view=view, format="jpeg") for view in views}


@contextlib.contextmanager
def repeating(daemon, *steps):
    """Calls each step again and again, on a connection of its own, until the block ends."""
    stop = threading.Event()

    def repeat(step):
        with daemon.connect() as client:
            while not stop.is_set():
                step(client)

    with ThreadPoolExecutor(len(steps)) as pool:
        loops = [pool.submit(repeat, step) for step in steps]
        try:
            yield
        finally:
            stop.set()
    for loop in loops:
        loop.result()


@pytest.mark.heavy
@pytest.mark.parametrize("seed", [1, 2])
def test_a_mix_of_clients_share_the_device_and_sigterm_saves_every_view(farm, seed):
    rng = random.Random(seed)
    daemon = farm("--checkpoint-seconds", 0.5)
    priorities = {name: rng.randint(-1, 1) for name in ("a", "b", "c")}
    size = {"width": 200, "height": 150}

    def poll(client):
        client.call("frame.get", view="a", format="jpeg", denoise="builtin")

    def give_up(client):
        with contextlib.suppress(RemoteError):
            client.call("render", **SLOW, width=200, height=200, spp=1, timeout=0.02)

    def save(client):
        client.call("checkpoint.save", view="b", name="by hand")

    def sweep(client):
        client.call("sweep", width=32, height=32, spp=4, format="jpeg", variants=[{}] * 40)

    rivals = [poll, poll, give_up, save, sweep]
    with daemon.connect() as client:
        client.call("view.set", view="idle", **size, spp=1 << 30, priority=-10)
        for name, priority in priorities.items():
            client.call("view.set", view=name, **size, spp=1 << 30, priority=priority)
        with repeating(daemon, *rivals):
            until_busy_for(daemon, 0.3)
            before, start = glimpse(client, priorities), busy_seconds(daemon)
            until_busy_for(daemon, 2.5)
            after, busy = glimpse(client, priorities), busy_seconds(daemon) - start
        last = glimpse(client, ["idle", *priorities])
    weights = {name: 2.0**priority for name, priority in priorities.items()}
    used = {name: (after[name]["seconds"] - before[name]["seconds"]) / busy for name in weights}
    # A rival that pauses between its requests leaves its share to the views. The clients that poll
    # and save a view pay for some of its samples.
    rival_weight = len(rivals) + 2 * (max(weights["a"], 1) - 1) + (max(weights["b"], 1) - 1)
    for name, weight in weights.items():
        assert used[name] > 0.5 * weight / (sum(weights.values()) + rival_weight), (name, used)
    assert used["c"] < 2 * weights["c"] / sum(weights.values())

    daemon.stop()
    with farm().connect() as client:
        for name, view in last.items():
            assert client.call("frame.get", view=name, format="jpeg")["spp"] >= view["spp"] > 0


@pytest.mark.parametrize(
    "shape", [{"width": 250, "height": 250, "spp": 1}, {"width": 1, "height": 1, "spp": 60_000}]
)
def test_a_cancelled_small_frame_frees_the_device(farm, shape):
    daemon = farm()
    with daemon.connect() as client, daemon.connect() as worker:
        worker.send("render", **SLOW, **shape, job="slow")
        client.until(lambda status: status["jobs"] or busy_seconds(daemon) > 0.01)
        start = daemon.cpu_seconds()
        with contextlib.suppress(RemoteError):  # A card may have finished it.
            client.call("cancel", job="slow")
        client.call("view.set", width=8, height=8, spp=1)
        client.call("frame.get", wait=True)
        assert daemon.cpu_seconds() - start < 0.25


@pytest.mark.heavy
def test_a_small_frame_that_proves_slow_gives_way_and_keeps_its_bits(start_daemon):
    daemon = start_daemon("--threads", 1)
    slow = {**SLOW, "width": 32, "height": 24, "spp": 2, **NPY}
    with daemon.connect() as client, daemon.connect() as worker:
        client.call("scene.load", document=BALL)
        client.call("scene.load", scene="fog", document=FOG)
        expected = client.call("render", **slow)
        worker.send("render", **slow)
        client.until(lambda status: status["jobs"])
        client.call("view.set", width=8, height=8, spp=1)
        client.call("frame.get", wait=True)
        assert client.call("status")["jobs"] or expected["seconds"] < 0.5
        assert worker.result()["file"] == expected["file"]


@pytest.mark.parametrize("spp", [3, 1 << 30])
def test_a_frame_that_is_denoised_between_other_turns_is_that_of_its_samples(farm, spp):
    settings = {"width": 320, "height": 240, "background": "transparent"}
    outputs = {"denoise": "builtin", **NPY}
    with farm().connect() as client:
        client.call("view.set", view="rival", **ENDLESS)
        client.call("view.set", **settings, spp=spp, priority=2)
        frame = client.call("frame.get", **outputs, wait=spp == 3)
        for view in ("rival", "default"):
            client.call("view.delete", view=view)
        alone = client.call("render", **settings, spp=frame["spp"], **outputs)
        assert alone["file"] == frame["file"]


def test_abandoned_readbacks_leave_no_memory_behind(daemon, client):
    client.call("scene.load", document=BALL)
    at_rest = client.call("status")["memory"]["device_used_bytes"]
    for view in ("default", "rival"):
        client.call("view.set", view=view, width=400, height=300, spp=1 << 30)
        client.call("frame.get", view=view)
    films = client.call("status")["memory"]["device_used_bytes"]
    with daemon.connect() as first, daemon.connect() as second:
        for poller in (first, second):
            poller.send("frame.get", denoise="builtin")
        client.until(lambda s: s["memory"]["device_used_bytes"] > 1.5 * films or not s["jobs"])
    client.until(lambda status: status["memory"]["device_used_bytes"] == films)
    for view in ("default", "rival"):
        client.call("view.delete", view=view)
    client.until(lambda status: status["memory"]["device_used_bytes"] == at_rest)


def test_a_view_at_the_lowest_priority_can_be_fetched_beside_the_highest(farm):
    with farm().connect() as client:
        client.call("view.set", view="hero", **ENDLESS, priority=0)
        client.call("view.set", width=400, height=300, spp=1 << 30, priority=-10)
        assert client.call("frame.get", format="jpeg", timeout=30)["spp"] >= 1


def test_a_render_at_a_low_priority_leaves_no_debt_to_a_later_one(farm):
    with farm().connect() as client:
        client.call("view.set", **ENDLESS)
        client.call("render", width=64, height=64, spp=8, priority=-10)
        assert client.call("render", width=64, height=64, spp=8, timeout=5)["done"]


def test_refused_variants_do_not_hold_the_loop(daemon, client):
    client.call("scene.load", document=BALL)
    with daemon.connect() as worker, ThreadPoolExecutor(1) as pool:
        sweep = pool.submit(worker.call, "sweep", variants=[{"spp": 0}] * 20_000)
        seen = set()
        while not sweep.done():
            seen |= {job["done"] for job in client.call("status")["jobs"]}
        assert sweep.result() == {"count": 20_000, "failed": 20_000}
    steps = np.diff(sorted(seen))
    assert len(steps) > 10
    assert np.median(steps) <= 500


def write_soup(folder, triangles):
    """A document whose BVH takes far longer to build than its arrays take to read."""
    rng = np.random.default_rng(0)
    corners = rng.random((triangles, 1, 3)) + 0.05 * rng.random((triangles, 3, 3))
    np.save(folder / "v.npy", corners.reshape(-1, 3).astype("f4"))
    np.save(folder / "f.npy", np.arange(3 * triangles, dtype="u4").reshape(-1, 3))
    return {"objects": {"soup": {"mesh": {"positions": "v.npy", "triangles": "f.npy"}}}}


@pytest.mark.heavy
def test_a_cancelled_load_stops_building(daemon, client, tmp_path):
    document = write_soup(tmp_path, 150_000)
    with daemon.connect() as worker:
        worker.send("scene.load", document=document, job="load")
        client.until(lambda status: [job for job in status["jobs"] if job["stage"] == "building"])
        start = daemon.cpu_seconds()
        client.until(lambda _: daemon.cpu_seconds() > start + 0.05)
        client.call("cancel", job="load")
        start = last = daemon.cpu_seconds()
        assert worker.read_reply()["error"]["data"]["kind"] == "cancelled"
    while time.sleep(0.1) or daemon.cpu_seconds() > last + 0.005:
        last = daemon.cpu_seconds()
    client.call("scene.load", document=document)
    assert last - start < 0.25 * (daemon.cpu_seconds() - last)


def test_edits_of_a_scene_land_in_the_order_of_their_arrival(daemon, client, tmp_path):
    client.call("scene.load", document=BALL)
    client.call("scene.load", scene="other", document=BALL)
    soup = write_soup(tmp_path, 30_000)
    with contextlib.ExitStack() as stack:
        slow, dropped, bad, quick = (stack.enter_context(daemon.connect()) for _ in range(4))
        slow.send("scene.edit", patch=soup)
        client.until(lambda status: status["jobs"])
        dropped.send("scene.edit", patch={"objects": {"ball": None}}, job="dropped")
        client.until(lambda status: len(status["jobs"]) != 1)
        if client.call("status")["jobs"][-1:] and client.call("cancel", job="dropped"):
            assert dropped.read_reply()["error"]["data"]["kind"] == "cancelled"
        bad.send("scene.edit", patch={"objects": {"soup": {"scale": "large"}}})
        quick.send("scene.edit", patch={"objects": {"soup": {"translation": [0, 5, 0]}}})
        client.call("scene.edit", scene="other", patch={"objects": {"ball": {"scale": 2}}})
        assert quick.result()["bounds"]["max"][1] > 5
        assert slow.result()["triangles"] == 30_000
        assert bad.read_reply()["error"]["data"]["kind"] == "invalid_params"
    assert "ball" in client.call("scene.get")["document"]["objects"]
