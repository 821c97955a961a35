"""Saved samples are never lost: not to a worse save, a failed one, a ttl or an upgrade."""

import contextlib
import os
import time

import numpy as np
import pytest
from documents import BALL, texture
from films import header_of, upload, with_header
from harness import Daemon

TINY = {"width": 8, "height": 6}


class Gates:
    """Holds or fails the steps of gated_disk.c."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def count(self, step):
        path = self.folder / f"{step}.count"
        return path.stat().st_size if path.exists() else 0

    @contextlib.contextmanager
    def set(self, step, kind="hold"):
        """Gives a function that waits until the daemon has come to the step."""
        before = self.count(step)
        (self.folder / f"{step}.{kind}").touch()
        try:
            yield lambda: wait_until(lambda: self.count(step) > before)
        finally:
            (self.folder / f"{step}.{kind}").unlink()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def gates(tmp_path):
    return Gates(tmp_path / "gates")


@pytest.fixture
def mount(tmp_path):
    (tmp_path / "mount").mkdir()
    return tmp_path / "mount"


@pytest.fixture
def node(state, gates, mount):
    @contextlib.contextmanager
    def run(*flags):
        flags = ("--state", state, "--assets", mount, "--threads", 1, *flags)
        env = {"GATES": str(gates.folder)}
        with Daemon(*flags, env=env, program="photond_gated") as d, d.connect() as client:
            client.daemon = d
            yield client

    return run


@pytest.fixture
def painted(mount):
    paint = {"base_color_texture": texture(mount, "paint", [[[255, 0, 0]]])}
    return BALL | {"materials": {"m": paint}, "objects": {"a": {"sphere": {}, "material": "m"}}}


@contextlib.contextmanager
def unmounted(mount):
    away = mount.rename(mount.with_name("away"))
    mount.mkdir()

    def come_back():
        if away.exists():
            away.replace(mount)

    yield come_back
    come_back()


def views(client):
    return {view["view"]: view for view in client.call("status")["views"]}


def finish(client, view="default", **settings):
    """Renders a view to its end without fetching it, so that it is saved at the exit."""
    client.call("view.set", view=view, **TINY | settings)
    client.until(lambda status: all(view["done"] for view in status["views"]))


def films(state):
    return {path: path.read_bytes() for path in state.rglob("*") if path.suffix == ".film"}


def samples(state):
    return sorted(header_of(data)["spp"] for data in films(state).values())


def test_a_view_made_after_a_late_mount_takes_the_saved_samples(node, state, mount, painted):
    with node() as client:
        client.call("scene.load", document=painted)
        finish(client, spp=500, seed=9)
        whole = client.picture(**TINY, spp=520, seed=9)
    with unmounted(mount) as come_back, node() as client:
        assert views(client) == {}
        come_back()
        client.call("scene.load", document=painted)
        finish(client, spp=520, seed=9, time_limit=1e-9, exposure=1)
        client.until(lambda status: status["views"][0]["epoch"] == 2)
        assert views(client)["default"]["spp"] >= 500
        client.call("view.set", time_limit=None)
        np.testing.assert_array_equal(client.picture("frame.get", wait=True), whole)
        assert client.call("view.get")["exposure"] == 1
    assert samples(state) == [520]


def test_the_best_save_of_a_picture_is_resumed_whichever_is_newest(node, state, mount, painted):
    for spp in (20, 300, 7):
        with unmounted(mount) as come_back, node() as client:
            assert views(client) == {}
            come_back()
            client.call("scene.load", document=painted)
            finish(client, spp=spp)
    assert samples(state) == [7, 300]
    with node() as client:
        assert views(client)["default"]["spp"] == 300
    assert samples(state) == [300]


@pytest.mark.parametrize("clash", ["view", "scene"])
def test_a_save_whose_name_was_taken_stays_for_later(node, state, mount, painted, clash):
    with node() as client:
        client.call("scene.load", document=painted)
        finish(client, "old", spp=50)
    first = films(state)
    newer = {"view": "old", "scene": "other"} if clash == "view" else {"view": "new"}
    with unmounted(mount), node() as client:
        client.call("scene.load", scene=newer.get("scene", "default"), document=BALL)
        finish(client, **newer, spp=3)
    with node() as client:
        assert {name: view["spp"] for name, view in views(client).items()} == {newer["view"]: 3}
        client.call("scene.unload", scene=newer.get("scene", "default"))
    assert f"left in place: a later save has another {clash}" in client.daemon.log
    assert films(state) == first
    with node() as client:
        assert views(client)["old"]["spp"] == 50


def test_a_damaged_save_with_more_samples_displaces_nothing(node, state):
    with node() as client:
        client.call("scene.load", document=BALL)
        finish(client, spp=5)
    ((path, data),) = films(state).items()
    claim = with_header(data, spp=90, settings=header_of(data)["settings"] | {"spp": 90})
    path.with_name("claim.film").write_bytes(claim[:-1])
    with node() as client:
        assert views(client)["default"]["spp"] == 5
        client.call("checkpoint.save", name="named")
        (state / "checkpoints" / "named.film").write_bytes(claim[:-1])
        assert "kept" not in client.call("checkpoint.save", name="named")
    assert samples(state) == [5, 5, 90]


def test_a_save_by_name_keeps_more_samples_of_the_same_picture(node, state):
    with node() as client:
        client.call("scene.load", document=BALL)
        finish(client, spp=40, region=[0, 0, 8, 6])
        best = client.call("checkpoint.save")
        finish(client, spp=10, exposure=2, region=None)
        before = films(state)
        assert client.call("checkpoint.save") == best | {"kept": True}
        assert films(state) == before
        others = [{"seed": 1}, {"camera": {"fov": 20}}, {"first_sample": 40}, {"width": 9}]
        for spp, other in zip((9, 8, 7, 6), others, strict=True):
            finish(client, **other, spp=spp)
            assert client.call("checkpoint.save")["spp"] == spp
        client.call("scene.edit", patch={"objects": {"ball": {"scale": 2}}})
        finish(client, width=9, spp=5)
        assert client.call("checkpoint.save")["spp"] == 5
        assert len(client.call("checkpoint.list")["checkpoints"]) == 1


def test_what_another_build_read_differently_is_never_overwritten(node, state, painted):
    with node() as client:
        client.call("scene.load", document=painted)
        finish(client, spp=30)
        client.call("checkpoint.save", name="hero")
        picture = client.picture(**TINY, spp=30)
    for path, data in films(state).items():
        path.write_bytes(
            with_header(data, maker="older", hash="0" * 64, files={"paint.png": "1" * 64})
        )
    old = films(state)
    with node() as client:
        assert views(client) == {}
        error = client.error("checkpoint.load", name="hero")
        assert (error.kind, "other build" in error.message) == ("conflict", True)
        client.call("scene.load", document=painted)
        finish(client, spp=60)
        aside = client.call("checkpoint.save", name="hero")["set_aside"]
        assert "set_aside" not in client.call("checkpoint.save", name="hero")
        rescued = upload(client, (state / "checkpoints" / f"{aside}.film").read_bytes())
        np.testing.assert_array_equal(client.picture("film.merge", films=[rescued]), picture)
    assert f'kept as "{aside}"' in client.daemon.log
    assert set(old.values()) < set(films(state).values())
    assert samples(state) == [30, 30, 60, 60]


def test_no_ttl_runs_during_a_resume(node, state, gates):
    with node() as client:
        for name in "ab":
            client.call("scene.load", scene=name, document=BALL)
            finish(client, name, scene=name, spp=2)
    for path, data in films(state).items():
        path.write_bytes(with_header(data, ttl=0.4, scene_ttl=0.4))
    with contextlib.ExitStack() as running:
        with gates.set("read") as reached:
            client = running.enter_context(node())
            reached()
            assert client.error("scene.load", document=BALL, timeout=0.6).kind == "timeout"
            client.send("status")
        assert len(client.result()["views"]) == len(films(state)) == 2
        client.until(lambda status: not status["scenes"])
    assert films(state) == {}


def test_a_changed_ttl_is_saved(node):
    with node() as client:
        client.call("scene.load", document=BALL)
        finish(client, spp=2, ttl=900)
    with node() as client:
        client.call("view.set", ttl=None)
    with node() as client:
        assert client.call("view.get")["ttl"] is None


def everything(state):
    return {path: path.read_bytes() for path in state.rglob("*") if path.is_file()}


@contextlib.contextmanager
def second_save(node, state):
    """A client whose view has more samples than its checkpoint, and is itself not worth a save."""
    with node("--checkpoint-seconds", 0) as client:
        client.call("scene.load", document=BALL)
        finish(client, spp=2)
        client.call("checkpoint.save")
        finish(client, spp=4)
        client.call("frame.get")
        yield client, everything(state)


@pytest.mark.parametrize("cause", ["timeout", "cancelled", "draining", "hang-up"])
def test_a_save_that_is_stopped_changes_nothing(node, state, gates, cause):
    with (
        second_save(node, state) as (client, before),
        gates.set("sync") as reached,
        client.daemon.connect() as saver,
    ):
        saver.send("checkpoint.save", job="save", timeout=0.3 if cause == "timeout" else 99)
        reached()
        if cause == "cancelled":
            client.call("cancel", job="save")
        elif cause == "draining":
            with client.daemon.connect() as deleter:
                deleter.send("checkpoint.delete", name="default")
                client.until(lambda status: len(status["jobs"]) == 2)
                client.daemon.process.terminate()
                assert deleter.read_reply()["error"]["data"]["kind"] == cause
        if cause == "hang-up":
            saver.close()
            client.until(lambda status: not status["jobs"])
        else:
            assert saver.read_reply()["error"]["data"]["kind"] == cause
    assert everything(state) == before


@pytest.mark.parametrize("step", ["sync", "commit"])
def test_a_save_that_the_disk_fails_changes_nothing(node, state, gates, step):
    with second_save(node, state) as (client, before), gates.set(step, "fail"):
        assert client.error("checkpoint.save").kind == "io"
        assert everything(state) == before


def test_a_save_that_is_too_late_to_stop_succeeds(node, state, gates):
    with second_save(node, state) as (client, _), client.daemon.connect() as saver:
        with gates.set("commit") as reached:
            saver.send("checkpoint.save", job="save")
            reached()
            assert client.error("cancel", job="save").kind == "conflict"
            client.call("shutdown")
        assert saver.result()["spp"] == 4
    assert samples(state) == [4]


def test_drafts_of_a_killed_daemon_are_removed(node, state):
    (folder := state / "checkpoints").mkdir(parents=True)
    for name in (".draft-0", ".draft-0-17", ".draft-1-0"):
        (folder / name).touch()
    with node():
        assert os.listdir(folder) == [".draft-1-0"]


def test_many_views_are_saved_side_by_side_and_share_the_waits_for_the_disk(node, state, gates):
    names = [f"v{number}" for number in range(200)]
    with node("--checkpoint-seconds", 0.01) as client:
        client.call("scene.load", document=BALL)
        with gates.set("sync") as reached:
            for name in names:
                client.call("view.set", view=name, width=2, height=2, spp=1)
            reached()
            # Two ticks later every save has begun, and a view's readbacks end in order.
            with client.daemon.connect() as other:
                assert other.error("checkpoint.save", view="v0", timeout=0.3).kind == "timeout"
            client.call("view.delete", view=names.pop())
            for name in names:
                client.call("frame.get", view=name)
    assert gates.count("commit") == len(names) == len(films(state))
    assert gates.count("folder") <= 2 + len(names) // 64
    with node() as client:
        assert sorted(views(client)) == sorted(names)
