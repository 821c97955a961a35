"""A state folder that daemons share, and uploads that someone removes."""

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
import shutil
import socket

import numpy as np
import pytest
from documents import BALL, SMALL
from films import upload
from harness import ROOT, Daemon
from models import TRIANGLE, png

LONG = {"width": 8, "height": 8, "spp": 1 << 30}


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def nodes(state, tmp_path):
    """Starts daemons one after another, each on the socket of its name, for a `with`."""

    @contextlib.contextmanager
    def run(*names, flags=lambda name: ("--listen", f"unix:{tmp_path}/{name}"), env=lambda _: {}):
        with contextlib.ExitStack() as stack:
            daemons = {
                name: stack.enter_context(Daemon("--state", state, *flags(name), env=env(name)))
                for name in names
            }
            yield {name: stack.enter_context(d.connect()) for name, d in daemons.items()}

    return run


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def leave_work(clients):
    for name, client in clients.items():
        client.call("scene.load", document=BALL)
        client.call("view.set", view=name, **LONG)
        upload(client, name.encode())


def views(client):
    return [view["view"] for view in client.call("status")["views"]]


def assert_own_work(clients):
    for name, client in clients.items():
        assert views(client) == [name]
        assert client.call("asset.has", hash=sha256(name.encode()))["complete"]


def test_daemons_find_their_own_work_in_any_order(nodes):
    with nodes("a", "b", "c") as clients:
        leave_work(clients)
    for order in ("cab", "b"):
        with nodes(*order) as clients:
            assert_own_work(clients)


def test_a_newcomer_leaves_the_work_of_stopped_daemons_alone(nodes):
    with nodes("a", "b") as clients:
        leave_work(clients)
    with nodes("new", "b", "a") as clients:
        assert views(clients.pop("new")) == []
        assert_own_work(clients)


def test_the_only_daemon_may_move_to_another_address(nodes):
    with nodes("a") as clients:
        leave_work(clients)
    with nodes("moved") as clients:
        assert views(clients["moved"]) == ["a"]


def test_a_port_tells_daemons_apart_unless_the_system_chose_it(nodes, state):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        ports = {"fixed": probe.getsockname()[1], "random": 0}
    listen = {"flags": lambda name: ("--listen", f"tcp:127.0.0.1:{ports[name]}")}
    with nodes("fixed", "random", **listen) as clients:
        leave_work(clients)
    with nodes("random", "fixed", **listen) as clients:
        assert_own_work(clients)
    assert len(list(state.glob("views/*"))) == 2


def test_daemons_on_temporary_sockets_are_known_by_their_cards(nodes, state):
    cards = {
        "flags": lambda _: ("--device", "auto"),
        "env": lambda name: {"CUDA_VISIBLE_DEVICES": name},
    }
    with nodes("0", "1", **cards) as clients:
        leave_work(clients)
    stored = ROOT / "tests" / "stored" / "owner-v1.json"
    owner = state / "views" / "1" / "owner.json"
    assert json.loads(owner.read_text()).keys() == json.loads(stored.read_text()).keys()
    shutil.copy(stored, owner)
    with nodes("1", "0", **cards) as clients:
        assert_own_work(clients)


def test_indices_with_no_sound_record_go_in_the_order_of_the_start(nodes, state):
    with nodes("a", "b") as clients:
        leave_work(clients)
    (state / "views" / "0" / "owner.json").unlink()
    (state / "views" / "1" / "owner.json").write_text('{"addresses":[7,')
    with nodes("x", "y") as clients:
        assert [views(client) for client in clients.values()] == [["a"], ["b"]]


def test_a_running_daemon_of_the_last_release_keeps_its_index(nodes, state):
    (folder := state / "uploads" / "v1" / "0").mkdir(parents=True)
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    with nodes("a") as clients:
        leave_work(clients)
    os.close(lock)
    assert [path.parent.name for path in state.glob("views/*/*.film")] == ["1"]


def test_a_daemon_keeps_its_index_when_its_uploads_are_removed(nodes, state):
    with nodes("a") as first:
        leave_work(first)
        shutil.rmtree(state / "uploads")
        with nodes("b") as second:
            leave_work(second)
    assert sorted(path.parent.name for path in state.glob("views/*/*.film")) == ["0", "1"]


@pytest.mark.parametrize(
    ("removed", "asks_first"),
    [*itertools.product(["files", "uploads"], [True, False]), ("state", True), ("temporary", True)],
)
def test_removed_uploads_can_be_sent_again_at_once(start_daemon, tmp_path, removed, asks_first):
    (state := tmp_path / "state").mkdir()
    flags = ["--upload-quota-bytes", 4000, *["--state", state] * (removed != "temporary")]
    used, unused, long = TRIANGLE.encode().ljust(1500), b"u" * 500, b"l" * 1000
    start = {"hash": sha256(long), "size": len(long), "data": "bGxs" * 100}
    with start_daemon(*flags, env={"TMPDIR": str(state)}).connect() as client:
        load = {"path": "m.obj", "files": {"m.obj": upload(client, used)}}
        client.call("scene.load", **load)
        before = client.picture(**SMALL)
        for _ in range(3):  # A count of bytes that went wrong would overrun the quota.
            upload(client, unused)
            client.call("asset.put", **start)
            if removed == "files":
                for path in state.rglob("sha256-*"):
                    path.unlink()
            else:
                shutil.rmtree(
                    {"state": state, "uploads": state / "uploads"}.get(removed)
                    or next(state.iterdir())
                )
            assert "asset.put" in client.error("scene.load", scene="other", **load).message
            for data in (used, unused, long):
                if asks_first:
                    found = client.call("asset.has", hash=sha256(data))
                    assert (found["complete"], found["offset"]) == (False, 0)
            client.call("scene.edit", patch={"materials": {"spare": {}}})
            for data in (used, unused):
                upload(client, data)
            client.call("scene.load", scene="other", **load)
            np.testing.assert_array_equal(client.picture(**SMALL, scene="other"), before)
        assert sorted(path.read_bytes() for path in state.rglob("sha256-*")) == [unused, used]
        assert "scenes use 1500" in client.error("asset.put", **start | {"size": 2501}).message


def test_a_model_that_missed_a_removed_upload_is_read_again(start_daemon, state):
    contents = {
        "m.obj": f"mtllib m.mtl\nusemtl a\n{TRIANGLE}".encode(),
        "m.mtl": b"newmtl a\nmap_Kd red.png\n",
        "red.png": png((255, 0, 0)),
    }
    with start_daemon("--state", state).connect() as client:
        files = {name: upload(client, data) for name, data in contents.items()}
        next(state.rglob(files["red.png"].replace(":", "-"))).unlink()
        patch = {"objects": {"m": {"file": "m.obj"}}}
        for is_lost in (True, False):
            client.call("scene.load", document=BALL)
            warnings = client.call("scene.edit", patch=patch, files=files)["warnings"]
            assert ("red.png" in str(warnings)) == is_lost
            upload(client, contents["red.png"])


def test_a_temporary_folder_is_not_taken_from_someone_else(start_daemon, tmp_path):
    with start_daemon(env={"TMPDIR": str(tmp_path)}).connect() as client:
        upload(client, b"first")
        (folder,) = tmp_path.iterdir()
        shutil.rmtree(folder)
        folder.mkdir()
        assert client.error("asset.put", hash=sha256(b"abc"), data="YWJj").kind == "io"
        folder.rmdir()
        assert client.call("asset.put", hash=sha256(b"abc"), data="YWJj")["complete"]
