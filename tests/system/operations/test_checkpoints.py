"""Checkpoints in the state folder, and views that come back after a restart."""

import contextlib
import os
import random
import resource
import threading

import numpy as np
import pytest
from documents import BALL, ENDLESS, SMALL, texture
from films import STAGE, film, header_of, upload
from harness import Daemon, RemoteError
from models import TRIANGLE

LONG = {"width": 24, "height": 16, "spp": 1 << 30}


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def node(tmp_path, state):
    """Runs a daemon on the test's state folder for the length of a `with`."""

    @contextlib.contextmanager
    def run(*flags):
        with Daemon("--state", state, "--assets", tmp_path, *flags) as d, d.connect() as client:
            client.daemon = d
            yield client

    return run


def views(client):
    return {view["view"]: view for view in client.call("status")["views"]}


def kept(state):
    return sorted(state.glob("views/*/*.film"))


def test_a_checkpoint_brings_back_its_scene_and_view(node):
    with node() as client:
        client.call("scene.load", scene="set", document=STAGE)
        client.call("scene.edit", scene="set", patch={"objects": {"ball": {"scale": 0.5}}})
        client.call("view.set", view="hero", scene="set", **SMALL, camera={"fov": 20}, seed=3)
        client.call("frame.get", view="hero", wait=True)
        assert client.call("checkpoint.save", view="hero")["spp"] == 4
        view = client.call("view.set", view="hero", spp=9)
        whole = film(client, "frame.get", view="hero", wait=True)
    with node() as client:
        assert views(client) == {}
        assert client.call("checkpoint.load", view="hero")["spp"] == 4
        assert client.call("view.set", view="hero", spp=9) == view
        assert film(client, "frame.get", view="hero", wait=True) == whole


def test_a_camera_may_be_further_out_than_any_request_can_say(node):
    with node() as client:
        client.call("scene.load", document=BALL)
        client.call("view.set", **SMALL)
        for _ in range(2):
            camera = client.call("camera.move", pan=[1e12, 0], dolly=-1e12)
        assert min(abs(camera[key][0]) for key in ("position", "target")) > 1e12
        client.call("checkpoint.save")
    with node() as client:
        client.call("checkpoint.load")
        assert client.call("camera.get")["matrix"] == camera["matrix"]


def test_any_name_stays_in_the_folder(node, state):
    names = ["../../out", "/etc/x", ".", "..", "50%2F", "a\nb", "é ü", "x" * 240]
    with node() as client:
        client.call("scene.load", document=BALL)
        client.call("view.set", **SMALL)
        for name in names:
            client.call("checkpoint.save", name=name)
            client.call("checkpoint.load", name=name)
        assert "longer" in client.error("checkpoint.save", name="x" * 241).message
        listed = client.call("checkpoint.list")["checkpoints"]
        assert sorted(item["name"] for item in listed) == sorted(names)
        assert all(item["spp"] >= 1 for item in listed)
        assert len(list(state.glob("checkpoints/*"))) == len(names)
        (state / "checkpoints" / "link.film").symlink_to(f"{names[-1]}.film")
        assert client.error("checkpoint.load", name="link").kind == "forbidden"
        for name in [*names, "link"]:
            client.call("checkpoint.delete", name=name)
        assert client.error("checkpoint.delete", name="link").kind == "not_found"
        assert client.error("checkpoint.load", name="link").kind == "not_found"
        assert client.error("checkpoint.save", view="none").kind == "not_found"
    assert list(state.glob("checkpoints/*")) == []


def test_without_a_state_folder_the_error_says_so(client):
    for method in ("checkpoint.save", "checkpoint.load", "checkpoint.list"):
        assert "--state" in client.error(method).message


def test_unfinished_and_unfetched_views_outlast_sigterm(node, state):
    with node("--checkpoint-seconds", 0) as client:
        client.call("scene.load", document=STAGE, ttl=500)
        client.call("view.set", view="long", **LONG, ttl=400)
        client.call("view.set", view="unfetched", **SMALL)
        client.call("view.set", view="fetched", **SMALL)
        client.call("frame.get", view="fetched", wait=True)
        client.until(lambda status: all(view["spp"] >= 4 for view in status["views"]))
        before = views(client)["long"]["spp"]
        assert kept(state) == []
    with node() as client:
        now = views(client)
        assert now.keys() == {"long", "unfetched"}
        assert now["long"]["spp"] >= before
        assert client.call("view.get", view="long")["ttl"] == 400
        frame = client.call("frame.get", view="long", format="npy", encoding="binary")
        again = {**LONG, "spp": frame["spp"], "format": "npy", "encoding": "binary"}
        assert frame["file"] == client.call("render", **again)["file"]
        client.call("view.delete", view="unfetched")
        client.call("view.set", view="long", seed=1, spp=1)
        client.call("frame.get", view="long", wait=True)
    assert kept(state) == []


def test_a_changed_file_is_named_and_its_checkpoints_stay(node, state, tmp_path):
    (tmp_path / "a.obj").write_text(TRIANGLE)
    paint = {"base_color_texture": texture(tmp_path, "paint", [[[255, 0, 0]]])}
    document = {"materials": {"m": paint}, "objects": {"a": {"file": "a.obj", "material": "m"}}}
    with node() as client:
        client.call("scene.load", document=document)
        client.call("view.set", **LONG)
        client.call("checkpoint.save")
    stored = {path: path.read_bytes() for path in state.rglob("*.film")}
    for name, other in (("a.obj", TRIANGLE.replace("1 0 0", "2 0 0")), ("paint.png", None)):
        original = (tmp_path / name).read_bytes()
        (tmp_path / name).write_text(other) if other else (tmp_path / name).unlink()
        with node() as client:
            error = client.error("checkpoint.load")
            assert (error.kind, name in error.message) == ("conflict", True)
            assert client.call("status")["scenes"] == []
        assert f"{kept(state)[0]} is not resumed, and is left in place: {name}" in client.daemon.log
        (tmp_path / name).write_bytes(original)
    assert {path: path.read_bytes() for path in state.rglob("*.film")} == stored
    with node() as client:
        assert "default" in views(client)


def test_a_damaged_view_stays_beside_its_successor(node, state):
    for seed in range(2):
        with node() as client:
            assert views(client) == {}
            client.call("scene.load", document=BALL)
            client.call("view.set", **LONG, seed=seed)
        if not seed:
            (path,) = kept(state)
            path.write_bytes(damaged := path.read_bytes()[:-1])
    assert "damaged" in client.daemon.log
    assert (path.read_bytes(), len(kept(state))) == (damaged, 2)


def test_a_view_of_uploads_resumes_and_moves_to_another_node(node, start_daemon):
    with node() as client:
        files = {"in/a.obj": upload(client, TRIANGLE.encode())}
        client.call("scene.load", path="in/a.obj", files=files)
        client.call("view.set", **LONG)
    with node() as client:
        part = film(client, "frame.get")
    assert header_of(part)["uploads"] == files
    with start_daemon().connect() as client:
        assert "in/a.obj" in client.error("checkpoint.load", upload=upload(client, part)).message
        upload(client, TRIANGLE.encode())
        assert client.call("checkpoint.load", upload=upload(client, part))["exact"]


def test_a_view_that_broke_the_device_twice_is_not_resumed(node, state):
    with node() as client:
        client.call("scene.load", document=BALL)
        client.call("view.set", **LONG)
    (path,) = kept(state)
    for crashes, resumed in (("x", 1), ("xx", 0)):
        path.with_suffix(".film.crashes").write_text(crashes)
        with node() as client:
            assert len(views(client)) == resumed
    assert "2 failures of the device" in client.daemon.log
    assert kept(state) == [path]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_sticky_error_ends_in_an_exit_and_a_resume(request, binaries, state, tmp_path, device):
    os.mkfifo(fifo := tmp_path / "fifo")
    env, program = {"FAULT_CARD": str(fifo)}, "photond_faulty"
    if device == "cuda":
        request.getfixturevalue("gpu")
        env["LD_PRELOAD"], program = str(binaries / "libfault_card.so"), "photond"
    flags = ("--state", state, "--device", device, "--checkpoint-seconds", 0.1)
    for life in range(2):
        daemon = Daemon(*flags, env=env, program=program)
        request.addfinalizer(daemon.process.kill)
        with daemon.connect() as client, daemon.connect() as waiting:
            assert [view["spp"] > 0 for view in views(client).values()] == [True] * life
            client.call("scene.load", document=STAGE)
            client.call("view.set", **LONG)
            frame = client.call("frame.get")
            assert frame["data"] == client.call("render", **{**LONG, "spp": frame["spp"]})["data"]
            waiting.send("frame.get", wait=True)
            client.until(lambda status: status["jobs"] and kept(state))
            fifo.write_text("hang" * life)
            assert waiting.read_reply()["error"]["data"] == {"kind": "device", "retryable": True}
        assert daemon.process.wait(60) == 3
        with pytest.raises(RuntimeError, match="only a new process"):
            daemon.stop()
    with Daemon(*flags) as daemon, daemon.connect() as client:
        assert views(client) == {}
    assert "2 failures of the device" in daemon.log


@pytest.mark.parametrize(("fault", "culprit"), [("late", "running"), ("read", "finished")])
def test_a_lost_device_counts_against_the_view_that_had_it(
    request, node, state, tmp_path, fault, culprit
):
    with node() as client:
        client.call("scene.load", document=BALL)
        client.call("view.set", view="running", **LONG)
        client.call("view.set", view="finished", **SMALL)
        client.until(lambda status: any(view["done"] for view in status["views"]))
    os.mkfifo(fifo := tmp_path / "fifo")
    flags = ("--state", state, "--device", "cpu", "--checkpoint-seconds", 0)
    daemon = Daemon(*flags, env={"FAULT_CARD": str(fifo)}, program="photond_faulty")
    request.addfinalizer(daemon.process.kill)
    with daemon.connect() as client:
        assert views(client).keys() == {"running", "finished"}
        fifo.write_text(fault)
        with contextlib.suppress(RemoteError):
            while fault == "read":
                client.call("frame.get", view="finished")
        assert daemon.process.wait(60) == 3
    with pytest.raises(RuntimeError, match="only a new process"):
        daemon.stop()
    tallies = {
        header_of(path.with_suffix("").read_bytes())["view"]: path.read_text()
        for path in state.rglob("*.crashes")
    }
    assert tallies == {culprit: "x"}


def test_a_full_disk_keeps_the_last_good_checkpoint(node, state):
    with node() as client:
        client.call("scene.load", document=STAGE)
        client.call("view.set", **ENDLESS)
    with node() as client:
        good = client.call("checkpoint.save")
        stored = {path: path.read_bytes() for path in state.rglob("*") if path.is_file()}
        resource.prlimit(client.daemon.process.pid, resource.RLIMIT_FSIZE, (9000, 9000))
        client.until(lambda status: status["views"][0]["spp"] > good["spp"])
        error = client.error("checkpoint.save")
        assert (error.kind, "default.film" in error.message) == ("io", True)
        assert client.call("frame.get")["spp"] > good["spp"]
    assert "could not be saved" in client.daemon.log
    assert {p: p.read_bytes() for p in state.rglob("*") if p.is_file()} == stored
    with node() as client:
        assert client.call("checkpoint.load")["spp"] == good["spp"]


def test_daemons_that_share_a_folder_keep_their_own_views(node):
    with node() as first, node() as second:
        for seed, client in enumerate((first, second)):
            client.call("scene.load", document=BALL)
            client.call("view.set", **LONG, seed=seed)
    with node() as first, node() as second:
        assert [client.call("view.get")["seed"] for client in (first, second)] == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_hundred_kills_leave_no_trace_in_the_picture(request, state, device):
    if device == "cuda":
        request.getfixturevalue("gpu")
    flags = ("--state", state, "--checkpoint-seconds", 0.01, "--device", device, "--threads", 1)
    rng, resumed_at = random.Random(0), []
    kills = 100 if device == "cpu" else 8
    for kill in range(10 * kills):
        # On a busy machine few daemons live to save a checkpoint, so more of them are killed.
        if kill >= kills and len(set(resumed_at)) > kills / 5:
            break
        daemon = Daemon(*flags)
        # The moments are the subject here, so there is no event to wait for.
        killer = threading.Timer(rng.uniform(0, 0.25), daemon.process.kill)
        killer.start()
        with contextlib.suppress(OSError, ValueError), daemon.connect() as client:
            resumed_at += [view["spp"] for view in views(client).values()]
            client.call("scene.load", document=STAGE)
            client.call("view.set", **{**LONG, "width": 96, "height": 64}, passes=["variance"])
        killer.join()
        with pytest.raises(RuntimeError, match="exited with -9"):
            daemon.stop()
        assert "not resumed" not in daemon.log
    with Daemon(*flags) as daemon, daemon.connect() as client:
        frame = client.call("frame.get", format="film", encoding="binary")
        settings = {**header_of(frame["file"])["settings"], "spp": frame["spp"]}
        for aov in ("color", "variance"):
            survivor = client.picture("film.merge", films=[upload(client, frame["file"])], aov=aov)
            client.call("view.set", spp=1, seed=1)
            np.testing.assert_array_equal(survivor, client.picture(**settings, aov=aov))
    assert frame["spp"] > resumed_at[0]
    assert len(set(resumed_at)) > kills / 5
