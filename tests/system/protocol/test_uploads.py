"""asset.has, asset.put, scenes made of uploads, and photonctl's uploading."""

import base64
import hashlib
import json
import os
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from models import TRIANGLE
from side_files import project


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def blake2b(data):
    return "blake2b:" + hashlib.blake2b(data, digest_size=32).hexdigest()


def chunk(data, start=0, end=None, name=sha256):
    text = base64.b64encode(data[start:end]).decode()
    return {"hash": name(data), "offset": start, "size": len(data), "data": text}


def put(client, data):
    assert client.call("asset.put", **chunk(data))["complete"]
    return sha256(data)


def state(client, name):
    result = client.call("asset.has", hash=name)
    return result["complete"], result["offset"]


def stored(folder):
    return sorted(path for path in folder.rglob("*-*") if path.is_file())


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def empty_daemon(start_daemon, tmp_path_factory):
    """Has nothing in its asset root."""
    root = tmp_path_factory.mktemp("empty")
    return lambda *flags, **options: start_daemon("--assets", root, *flags, **options)


@pytest.mark.parametrize("name", [sha256, blake2b])
def test_an_upload_goes_in_chunks_and_resumes_after_a_restart(start_daemon, tmp_path, name):
    data = os.urandom(200_000)
    with start_daemon("--state", tmp_path) as daemon, daemon.connect() as client:
        assert state(client, name(data)) == (False, 0)
        assert client.call("asset.put", **chunk(data, 0, 70_001, name))["offset"] == 70_001
        for start in (0, 70_002):
            error = client.error("asset.put", **chunk(data, start, None, name))
            assert (error.kind, "70001" in error.message) == ("conflict", True)
        assert client.error("scene.load", path="a", files={"a": name(data)}).kind == "not_found"
    with start_daemon("--state", tmp_path) as daemon, daemon.connect() as client:
        assert state(client, name(data)) == (False, 70_001)
        assert client.call("asset.put", **chunk(data, 70_001, None, name))["complete"]
        assert client.call("asset.put", **chunk(data, 5, 9, name))["complete"]
    with start_daemon("--state", tmp_path).connect() as client:
        assert state(client, name(data)) == (True, len(data))
    assert [path.read_bytes() for path in stored(tmp_path)] == [data]


def test_bad_chunks_are_refused(client):
    good = chunk(b"hello")
    for change in [
        {"hash": "md5:" + "0" * 64},
        {"hash": "sha256:" + "A" * 64},
        {"hash": "sha256:../" + "0" * 61},
        {"data": "a?b="},
        {"data": "aGU=bGxv"},
        {"size": 4},
    ]:
        assert client.error("asset.put", **good | change).kind == "invalid_params"
    client.call("asset.put", **good | {"data": "AAAA"})
    assert client.error("asset.put", **chunk(b"hello", 3)).kind == "bad_file"
    assert state(client, good["hash"]) == (False, 0)
    client.call("asset.put", **good | {"data": "A" * 16, "size": 99})
    assert client.call("asset.put", hash=good["hash"], data=good["data"])["complete"]
    assert state(client, put(client, b"")) == (True, 0)


def test_without_state_uploads_end_with_the_daemon(start_daemon, tmp_path):
    with start_daemon(env={"TMPDIR": str(tmp_path)}) as daemon, daemon.connect() as client:
        assert not list(tmp_path.iterdir())
        put(client, b"hello")
        assert stored(tmp_path)
    assert not list(tmp_path.iterdir())


def test_daemons_that_share_a_state_folder_keep_apart(start_daemon, tmp_path):
    with start_daemon("--state", tmp_path).connect() as first:
        name = put(first, b"hello")
        with start_daemon("--state", tmp_path).connect() as second:
            assert state(second, name) == (False, 0)


def test_the_least_recently_used_go_first_but_never_a_scenes(start_daemon, tmp_path):
    daemon = start_daemon(
        "--state", tmp_path, "--upload-quota-bytes=3000", "--max-upload-bytes=2500"
    )
    with daemon.connect() as client:
        limits = client.call("hello")["limits"]
        assert (limits["upload_quota_bytes"], limits["max_upload_bytes"]) == (3000, 2500)
        model = put(client, TRIANGLE.encode().ljust(1000))
        client.call("scene.load", path="m.obj", files={"m.obj": model})
        a, b = put(client, b"a" * 1000), put(client, b"b" * 1000)
        state(client, a)
        c = put(client, b"c" * 1000)
        assert [state(client, name)[0] for name in (model, a, b, c)] == [True, True, False, True]
        assert "max_upload_bytes" in client.error("asset.put", **chunk(b"d" * 2501, 0, 1)).message
        assert "upload_quota_bytes" in client.error("asset.put", **chunk(b"d" * 2001, 0, 1)).message
        assert len(stored(tmp_path)) == 3
        client.call("scene.unload")
        put(client, b"d" * 2500)
        assert len(stored(tmp_path)) == 1


def test_a_write_that_fails_is_io_and_loses_nothing(daemon, client):
    data = os.urandom(3000)
    client.call("asset.put", **chunk(data, 0, 1000))
    limit = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (2000, limit[1]))
    assert client.error("asset.put", **chunk(data, 1000)).kind == "io"
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limit)
    assert state(client, sha256(data)) == (False, 1000)
    assert client.call("asset.put", **chunk(data, 1000))["complete"]


def test_an_upload_that_someone_removed_can_be_sent_again(start_daemon, tmp_path):
    with start_daemon("--state", tmp_path).connect() as client:
        name = put(client, TRIANGLE.encode())
        stored(tmp_path)[0].unlink()
        assert client.error("scene.load", path="m.obj", files={"m.obj": name}).kind == "not_found"
        client.until(lambda _: not state(client, name)[0], 10)
        client.call("scene.load", path="m.obj", files={"m.obj": put(client, TRIANGLE.encode())})


@pytest.mark.parametrize("on_disk", ["", "models/", "data/", "shots/"])
def test_uploads_make_the_same_scene_as_an_asset_root(start_daemon, tmp_path, on_disk):
    files = project()
    with start_daemon("--assets", write(tmp_path / "all", files)).connect() as client:
        client.call("scene.load", path="shots/a.json", strict=True)
        expected = client.call("scene.get")
    kept = {name: files.pop(name) for name in list(files) if on_disk and name.startswith(on_disk)}
    root = write(
        tmp_path / "some", {name: b"hidden" for name in files if on_disk} | kept | {"x": b""}
    )
    with start_daemon("--assets", root).connect() as client:
        hashes = {name: put(client, data) for name, data in files.items()}
        client.call("scene.load", path="./shots/a.json", files=hashes, strict=True)
        got = client.call("scene.get")
        assert got.pop("files").items() <= hashes.items()
        assert got == expected
        again = client.call("scene.load", document=expected["document"], files=hashes)
        assert again["hash"] == expected["hash"]


def test_files_must_be_relative_paths_of_uploads(daemon, client, tmp_path_factory):
    name = put(client, TRIANGLE.encode())
    for files in [{"/m.obj": name}, {"../m.obj": name}, {"m": "x"}, {"m": name, "./m": name}]:
        assert client.error("scene.load", path="m.obj", files=files).kind == "invalid_params"
    error = client.error("scene.load", path="m.obj", files={"m.obj": sha256(b"?")})
    assert error.kind == "not_found"
    assert "m.obj" in error.message
    assert sha256(b"?") in error.message
    assert client.error("scene.load", path="n.obj", files={"m.obj": name}).kind == "not_found"
    outside = write(tmp_path_factory.mktemp("outside"), {"m.obj": TRIANGLE.encode()})
    for path in [f"{outside}/m.obj", f"../../{outside.name}/m.obj"]:
        document = put(client, json.dumps({"objects": {"o": {"file": path}}}).encode())
        error = client.error("scene.load", path="a/d.json", files={"a/d.json": document})
        assert error.kind == "forbidden"


def photonctl(binaries, daemon, folder, *words, code=0):
    command = [binaries / "photonctl", "--connect", daemon.address, *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done.stderr
    return done


def test_photonctl_uploads_a_model_with_its_files_and_only_once(
    binaries, empty_daemon, client, tmp_path, tmp_path_factory
):
    write(tmp_path, project() | {"models/unused.png": b"x"})
    expected = client.call("scene.load", path="shots/a.json")["hash"]
    kept = tmp_path_factory.mktemp("state")
    remote = empty_daemon("--state", kept, "--max-request-bytes", 4096, "--log-level", "debug")
    done = photonctl(binaries, remote, tmp_path, "upload", "shots/a.json", "--strict", "scene=a")
    assert json.loads(done.stdout).items() >= {"scene": "a", "hash": expected}.items()
    assert len(stored(kept)) == len(project())
    small = ["--width", "8", "--height", "8", "--spp", "1", "--strict"]
    photonctl(
        binaries, remote, tmp_path, "render", "models/m.obj", "--upload", "-o", "o.png", *small
    )
    assert (tmp_path / "o.png").exists()
    remote.stop()
    assert remote.log.count("asset.put") == len(project())


def test_photonctl_sends_nothing_from_outside_its_folders(binaries, empty_daemon, tmp_path):
    document = {"objects": {"o": {"file": f"{tmp_path}/other/m.obj"}}}
    write(
        tmp_path, {"here/a.json": json.dumps(document).encode(), "other/m.obj": TRIANGLE.encode()}
    )
    remote, here = empty_daemon(), tmp_path / "here"
    assert "not uploaded" in photonctl(binaries, remote, here, "upload", "a.json", code=1).stderr
    photonctl(binaries, remote, here, "upload", "a.json", "--assets", "../other")
    assert "[not_found]" in photonctl(binaries, remote, here, "upload", "b.json", code=1).stderr
    photonctl(binaries, remote, here, "upload", code=2)


def test_clients_that_send_the_same_file_at_once_all_succeed(binaries, empty_daemon, tmp_path):
    data = (TRIANGLE + "# padding\n" * 100_000).encode()
    write(tmp_path, {"m.obj": data})
    remote = empty_daemon("--max-request-bytes", 8192)
    with remote.connect() as client:
        client.call("asset.put", hash=blake2b(data), size=len(data), data="AAAA")
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(photonctl, binaries, remote, tmp_path, "upload", "m.obj") for _ in "abc"
        ]
    assert len({json.loads(run.result().stdout)["hash"] for run in runs}) == 1
