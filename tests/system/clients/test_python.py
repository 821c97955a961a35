"""The Python package, against real daemons."""

import concurrent.futures
import io
import itertools
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
from documents import ENDLESS, SMALL
from harness import BINARIES, ROOT
from models import TRIANGLE, png
from PIL import Image
from python_client import ENV, STUDIO
from side_files import project, write_tree

import photond


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("PHOTOND_BIN", str(BINARIES))
    monkeypatch.delenv("PHOTOND_ADDRESS", raising=False)


@pytest.fixture
def api(daemon):
    with photond.connect(daemon.address) as connected:
        connected.load(STUDIO)
        yield connected


def zoom(i):
    return {"camera": {"fov": 20 + i % 100}}


def test_a_picture_is_an_array_with_its_facts(api, client):
    frame = api.render(camera={"position": np.array([1, 2, 6], np.float32)}, **SMALL)
    expected = client.picture(camera={"position": [1, 2, 6]}, **SMALL)
    assert np.array_equal(frame, expected)
    assert frame.array.dtype == np.float32
    assert frame.array.flags.writeable
    assert np.shares_memory(frame.array, np.asarray(frame.data))
    assert (frame.width, frame.height, frame.spp) == (16, 12, 4)
    assert frame.pose[:, 3].tolist() == [1, 2, 6, 1]
    assert np.array_equal(pickle.loads(pickle.dumps(frame)).array, expected)


def test_several_passes_come_at_once(api, client):
    passes = ["color", "depth", "object_id"]
    frame = api.render(aov=passes, **SMALL)
    for aov in passes:
        assert np.array_equal(frame[aov], client.picture(aov=aov, **SMALL))
    assert frame.output("object_id").names[frame["object_id"][6, 8]] == "ball"
    with pytest.raises(KeyError, match="normal"):
        frame["normal"]


def test_a_frame_is_saved_only_in_its_own_format(api, tmp_path):
    frame = api.render(format="png", **SMALL)
    frame.save(tmp_path / "new/a.png")
    assert np.array_equal(Image.open(tmp_path / "new/a.png"), frame.array)
    with pytest.raises(photond.InvalidParamsError, match='format="exr"'):
        frame.save(tmp_path / "new/a.exr")
    assert os.listdir(tmp_path / "new") == ["a.png"]


def test_a_notebook_shows_what_the_daemon_would(api):
    api.edit({"environment": {"color": [3, 2, 1]}})
    passes = ["color", "albedo", "normal", "depth", "motion", "object_id", "sample_count"]
    passes += ["category_id", "uv", "object_position"]
    outputs = api.render(aov=passes, **SMALL).outputs
    shown = [np.array(Image.open(io.BytesIO(output._repr_png_())), int) for output in outputs]
    assert {picture.shape for picture in shown} == {(12, 16, 3)}
    for aov, picture in zip(passes[:3], shown, strict=False):
        assert abs(picture - api.render(format="png", aov=aov, **SMALL).array).max() <= 1
    assert api.render(format="jpeg", **SMALL)._repr_jpeg_()[:2] == b"\xff\xd8"


def test_errors_are_raised_by_kind(api):
    with pytest.raises(photond.InvalidParamsError, match="spp"):
        api.render(spp=0)
    with pytest.raises(photond.InvalidParamsError, match="cannot be sent"):
        api.render(exposure=float("nan"))
    with pytest.raises(photond.UnknownMethodError):
        api.call("rendr")
    with pytest.raises(photond.TimedOutError) as caught:
        api.render(timeout=0.01, **ENDLESS)
    assert (caught.value.kind, caught.value.retryable) == ("timeout", True)
    assert api.render(**SMALL).spp == 4


def test_each_kind_of_the_manual_has_a_class():
    table = (ROOT / "docs/protocol.md").read_text()
    kinds = set(re.findall(r"^\| `(\w+)` \| -32", table, re.MULTILINE))
    assert len(kinds) >= 16
    assert kinds <= {getattr(getattr(photond, name), "kind", None) for name in photond.__all__}


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (b'{"error":{"message":"hot","data":{"kind":"overheated"}}}\n', "overheated"),
        (b"SSH-2.0\r\n", "protocol"),
        (b'{"result":{"bytes":10}}\nabc', "disconnected"),
    ],
)
def test_strange_answers_are_errors(tmp_path, answer, kind):
    def serve():
        with server.accept()[0] as peer:
            peer.recv(1000)
            peer.sendall(answer)

    with socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as server:
        threading.Thread(target=serve).start()
        with pytest.raises(photond.Error) as caught:
            photond.connect(f"unix:{tmp_path}/s")
    assert pickle.loads(pickle.dumps(caught.value)).kind == kind


def test_it_finds_the_daemon_and_reconnects(start_daemon, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    with pytest.raises(photond.UnreachableError, match=r"photond\.sock"):
        photond.connect()
    first = start_daemon("--listen", f"unix:{tmp_path}/photond.sock")
    with photond.connect() as api:
        first.stop()
        start_daemon("--listen", first.address)
        assert api.status()["scenes"] == []
    monkeypatch.setenv("PHOTOND_ADDRESS", "nonsense")
    with pytest.raises(photond.InvalidParamsError, match="nonsense"):
        photond.connect()


def test_tcp_takes_a_token(start_daemon, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    daemon = start_daemon("--listen", "tcp:127.0.0.1:0", "--token-file", tmp_path / "token")
    with pytest.raises(photond.UnauthorizedError):
        photond.connect(daemon.address, "wrong")
    with photond.connect(daemon.address, "sesame") as api:
        api.load(STUDIO)
        assert [frame.spp for frame in api.sweep([{}] * 4, chunk=2, **SMALL)] == [4] * 4


def test_threads_and_forks_share_a_client(api):
    def render(i):
        return api.render(**zoom(i), **SMALL).camera["fov"]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(render, range(12))) == list(range(20, 32))
    if not (child := os.fork()):
        try:
            os._exit(any(render(50) != 70 for _ in range(10)))
        finally:
            os._exit(2)
    assert {render(0) for _ in range(10)} == {20}
    assert os.waitpid(child, 0)[1] == 0


def test_ctrl_c_cancels_a_request(api, client):
    def interrupt():
        client.until(lambda status: status["jobs"])
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        api.render(**ENDLESS)
    signal.signal(signal.SIGUSR1, previous)
    client.until(lambda status: not status["jobs"])
    assert api.render(**SMALL).spp == 4


def test_a_model_goes_up_with_its_files_and_only_once(
    start_daemon, api, tmp_path, tmp_path_factory, monkeypatch
):
    monkeypatch.chdir(write_tree(tmp_path, project()))
    expected = api.load("shots/a.json")["hash"]
    state = tmp_path_factory.mktemp("state")
    flags = ("--assets", state, "--state", state, "--max-request-bytes", 4096)
    with photond.connect(start_daemon(*flags).address) as far:
        assert far.load("shots/a.json", upload=True, strict=True)["hash"] == expected
        big = os.urandom(20_000)
        assert far.call("asset.has", hash=far.put(big))["offset"] == len(big)
        monkeypatch.setattr("photond.upload.MAX_CHUNK_BYTES", 0)  # No chunk can be sent now.
        assert set(far.upload("shots/a.json")["files"]) == set(project())
        with pytest.raises(photond.LimitError, match="max_request_bytes"):
            far.load({"objects": {str(i): {"sphere": {}} for i in range(1000)}})


def test_nothing_outside_the_folders_goes_up(api, tmp_path, monkeypatch):
    obj = f"\ufeffmtllib \\\r\n m.mtl # one\r\n{TRIANGLE}".encode()
    files = {"in/m.obj": obj, "in/m.mtl": b"newmtl a\nmap_Kd ../x.png\nbump l.png\n"}
    monkeypatch.chdir(write_tree(tmp_path, {**files, "x.png": png((1, 2, 3))}) / "in")
    os.symlink("../x.png", "l.png")
    with pytest.warns(photond.SceneWarning, match="is not sent"):
        assert set(api.upload("m.obj")["files"]) == {"m.obj", "m.mtl"}
    assert len(api.upload({"objects": {"m": {"file": "m.obj"}}}, [tmp_path])["files"]) == 5
    with pytest.raises(photond.NotFoundError, match=r"gone\.obj"):
        api.upload("gone.obj")


@pytest.mark.parametrize("job", [{}, {"job": "mine"}])
def test_a_sweep_gives_each_render_in_order_from_its_start(api, job):
    variants = [zoom(i) for i in range(11)]
    frames = list(api.sweep(iter(variants), start=2, chunk=4, **job, **SMALL))
    assert [frame.index for frame in frames] == list(range(2, 11))
    for frame in frames:
        assert frame.variant is variants[frame.index]
        assert np.array_equal(frame, api.render(**frame.variant, **SMALL))
    assert list(api.sweep([])) == []


def test_a_bad_variant_fails_alone(api):
    variants = [{"spp": 0}, {}, {"exposure": np.inf}, "text", {"sp": 1}, {}]
    frames = list(api.sweep(variants, chunk=2, **SMALL))
    assert [frame.index for frame in frames if not frame.error] == [1, 5]
    with pytest.raises(photond.InvalidParamsError, match="spp"):
        _ = frames[0].array
    with pytest.raises(photond.NotFoundError):
        next(api.sweep([{}], scene="none"))


def test_pictures_come_before_their_generators_exception(api):
    frames = api.sweep(({"seed": 6 // (3 - i)} for i in range(9)), **SMALL)
    assert [next(frames).index for _ in range(3)] == [0, 1, 2]
    with pytest.raises(ZeroDivisionError):
        next(frames)


def test_large_variants_are_cut_to_the_daemons_limit(start_daemon):
    with photond.connect(start_daemon("--max-request-bytes", 4096).address) as api:
        api.load(STUDIO)
        patches = [{"materials": {f"m{i}": {} for i in range(n)}} for n in (200, 200, 900, 200)]
        frames = api.sweep([{"patch": patch} for patch in patches], **SMALL)
        assert [frame.error and frame.error.kind for frame in frames] == [None, None, "limit", None]


@pytest.mark.parametrize("flags", [(), ("--listen", "tcp:127.0.0.1:0")])
def test_chunks_overlap_and_leaving_cancels_them(start_daemon, flags):
    daemon = start_daemon(*flags)
    with photond.connect(daemon.address) as api, daemon.connect() as client:
        api.load(STUDIO)
        variants = itertools.chain([{}] * 3, itertools.repeat(ENDLESS))
        for frame in api.sweep(variants, chunk=4, **SMALL):
            if frame.index == 2:
                client.until(lambda status: len(status["jobs"]) == 2)
                assert api.render(**SMALL).spp == 4
                break
        client.until(lambda status: not status["jobs"], seconds=20)
        assert api.render(**SMALL).spp == 4


def test_a_sweep_never_mixes_scenes(api):
    frames = api.sweep(itertools.repeat({}), chunk=2, **SMALL)
    first = next(frames)
    api.edit({"objects": {"ball": None}})
    assert np.array_equal(next(frames), first)
    with pytest.raises(photond.ConflictError):
        next(frames)


def test_progress_is_shown_when_asked_for(api, capsys):
    list(api.sweep([{}] * 3, **SMALL))
    assert not capsys.readouterr().err
    list(api.sweep([{}] * 3, start=1, progress=True, **SMALL))
    assert "3/3" in capsys.readouterr().err
    api.render(progress=True, **SMALL)
    assert "rendering" in capsys.readouterr().err


def test_films_merge_and_resume_to_one_nodes_bits(api, start_daemon, tmp_path):
    size = {"width": 16, "height": 12, "format": "film"}
    api.render(spp=3, region=[0, 0, 16, 5], **size).save(tmp_path / "top.film")
    bottom = api.render(spp=3, region=[0, 5, 16, 7], **size)
    late = bytes(api.render(spp=5, first_sample=3, **size).data)
    whole = api.render(width=16, height=12, spp=8)
    with photond.connect(start_daemon().address) as other:
        assert np.array_equal(other.merge([late, tmp_path / "top.film", bottom]), whole)
        with pytest.raises(photond.ConflictError):
            other.merge([late, late])
        other.resume(other.merge([tmp_path / "top.film", bottom], format="film"), spp=8)
        assert np.array_equal(other.frame(wait=True), whole)


def test_a_checkpoint_outlives_its_daemon(tmp_path):
    with photond.start(device="cpu", state=tmp_path) as api:
        api.load(STUDIO)
        api.set_view(**SMALL)
        before = api.frame(wait=True)
        api.save_checkpoint("monday")
    with photond.start(device="cpu", state=tmp_path) as api:
        assert [entry["name"] for entry in api.checkpoints()] == ["monday"]
        assert api.load_checkpoint("monday", view="again")["spp"] == 4
        assert np.array_equal(api.frame("again", wait=True), before)
        api.delete_checkpoint("monday")
        assert api.checkpoints() == []


def test_a_private_daemon_takes_local_files_and_leaves_nothing(tmp_path):
    (tmp_path / "a.obj").write_text(TRIANGLE)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:  # It must outlive this thread.
        api = pool.submit(photond.start, [], device="cpu", max_views=7).result()
    with api:
        assert api.hello["limits"]["max_views"] == 7
        with pytest.warns(photond.SceneWarning, match="auto"):
            assert api.load(tmp_path / "a.obj")["triangles"] == 1
        with pytest.raises(photond.NotFoundError):
            api.load("gone.obj")
    assert api.process.returncode == 0
    assert not os.path.exists(os.path.dirname(api.address.removeprefix("unix:")))


def test_a_daemon_that_does_not_start_says_why(tmp_path):
    with pytest.raises(photond.InvalidParamsError, match="colour"):
        photond.start(colour="red")
    with pytest.raises(photond.UnreachableError, match="PHOTOND_BIN"):
        photond.start(program=tmp_path / "photond")


@pytest.mark.slow
def test_a_private_daemon_survives_ctrl_c_but_not_its_parent():
    script = """if True:
        import os, photond, signal
        api = photond.start(device="cpu")
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.killpg(0, signal.SIGINT)
        api.status()
        print(api.address, flush=True)
        input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=ENV, process_group=0, **pipes) as run:
        folder = os.path.dirname(run.stdout.readline().removeprefix("unix:"))
        assert os.path.isdir(folder)
        children = psutil.Process(run.pid).children()
        run.kill()
    assert len(children) == 2
    for child in psutil.wait_procs(children, timeout=30)[1]:
        assert child.status() == psutil.STATUS_ZOMBIE
    assert not os.path.exists(folder)
