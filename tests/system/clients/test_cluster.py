"""A Dask cluster of three workers, each with a real daemon."""

import asyncio
import concurrent.futures
import contextlib
import os
import signal
import subprocess
import sys
import time

import distributed
import numpy as np
import psutil
import pytest
import tornado.util
from documents import ENDLESS, SMALL
from exr_files import read_exr
from films import STAGE
from harness import BINARIES
from models import Gltf, png
from python_client import ENV, STUDIO

import photond
from photond.cluster import Farm, command, parts, tasks

pytestmark = pytest.mark.slow

DAEMON = {"device": "cpu", "threads": 1}


@pytest.fixture(scope="module")
def dask():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHOTOND_BIN", str(BINARIES))
        with Farm(workers=3, daemon=DAEMON) as local:
            yield local.dask


@pytest.fixture(params=[False], ids=lambda shared: "shared" if shared else "uploaded")
def farm(dask, request):
    with Farm(dask, shared_disk=request.param, daemon=DAEMON) as made:
        yield made


both_ways = pytest.mark.parametrize("farm", [False, True], indirect=True)


@pytest.fixture
def model(tmp_path):
    """A sliding square, whose texture is a file of its own."""
    gltf = Gltf().square()
    gltf["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": gltf.texture()}}]
    gltf["images"] = [{"uri": "paint.png"}]
    gltf.animate(0, "translation", [0, 1], [[0, 0, 0], [1, 0, 0]])
    gltf["materials"][0]["emissiveFactor"] = [0.1, 0.2, 0.3]
    (tmp_path / "paint.png").write_bytes(png((200, 100, 50)))
    return gltf.save(tmp_path)


@pytest.fixture
def single(daemon):
    with photond.connect(daemon.address) as api:
        yield api


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def daemons(dask, scene):
    """Each worker's address, with its daemon's process once that holds the scene."""
    dask.wait_for_workers(3, timeout=60)
    dask.gather(
        [dask.submit(tasks.describe, scene, workers=w, pure=False) for w in dask.nthreads()]
    )
    return {
        address: next(p for p in psutil.Process(pid).children() if p.name() == "photond")
        for address, pid in dask.run(os.getpid).items()
    }


def killing_a_worker(dask, scene, folder, job):
    """The first to begin its fourth task dies, with the results that it holds."""

    class Killer(distributed.WorkerPlugin):
        begun = 0

        def transition(self, key, start, finish, **_):
            self.begun += finish == "executing"
            if self.begun == 4:
                with contextlib.suppress(FileExistsError), open(folder / "killed", "x"):
                    os.kill(os.getpid(), signal.SIGKILL)

    before = daemons(dask, scene)
    dask.register_plugin(Killer(), "killer")
    result = job()
    dask.unregister_worker_plugin("killer")
    assert len(before.keys() - dask.nthreads().keys()) == 1
    return result


def killing_a_daemon(dask, scene, folder, job):
    """Stops it first, so that the kill finds it with a request."""
    address, process = next(iter(daemons(dask, scene).items()))
    process.suspend()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        try:
            until(lambda: dask.processing()[address] and len(list(folder.glob("*.npy"))) > 3)
            assert not running.done()
        finally:
            process.kill()
        result = running.result()
    assert daemons(dask, scene)[address] != process
    return result


@pytest.mark.parametrize("killing", [killing_a_worker, killing_a_daemon])
def test_all_frames_arrive_despite_a_kill(dask, farm, single, model, tmp_path, killing):
    scene, frames = farm.load(model), range(1, 25)
    (tmp_path / "paint.png").rename(tmp_path / "away.png")  # Workers have no disk in common.
    report = killing(
        dask, scene, tmp_path, lambda: farm.animate(scene, frames, tmp_path / "f##.npy", **SMALL)
    )
    assert (report.rendered, report.failed) == (list(frames), {})
    (tmp_path / "away.png").rename(tmp_path / "paint.png")
    single.load(model)
    for n in frames:
        expected = single.render(time=n / 24, seed=n, **SMALL)
        assert (tmp_path / f"f{n:02}.npy").read_bytes() == expected.data


def test_a_split_frame_has_one_nodes_bits_despite_a_kill(dask, farm, single, tmp_path):
    scene, size = farm.load(STUDIO), {"width": 32, "height": 24, "spp": 75, "seed": 3}
    killing_a_worker(
        dask,
        scene,
        tmp_path,
        lambda: farm.split(scene, tmp_path / "a.npy", parts=30, by="samples", **size),
    )
    single.load(STUDIO)
    assert (tmp_path / "a.npy").read_bytes() == single.render(**size).data


@pytest.mark.parametrize("light_tracing", ["always", "never"])
def test_a_frame_with_light_paths_is_split_by_samples(
    farm, single, tmp_path, monkeypatch, light_tracing
):
    ways, cut = [], parts.cut
    monkeypatch.setattr(parts, "cut", lambda *given: ways.append(given[2]) or cut(*given))
    size = {"width": 32, "height": 24, "spp": 24, "light_tracing": light_tracing}
    farm.split(farm.load(STAGE), tmp_path / "a.npy", parts=24, **size)
    assert ways[-1] == ("samples" if light_tracing == "always" else "regions")
    single.load(STAGE)
    assert (tmp_path / "a.npy").read_bytes() == single.render(**size).data


@both_ways
def test_regions_merge_with_their_passes(farm, single, model, tmp_path):
    keys = {"c.png": {"denoise": "builtin"}, "n.npy": {"aov": "normal"}, "d.npy": {"aov": "depth"}}
    outputs = {tmp_path / name: value for name, value in keys.items()}
    size = {"width": 20, "height": 20, "spp": 4, "region": [2, 3, 15, 11], "exposure": 1, "time": 1}
    scene = farm.load(model)
    assert farm.split(scene, outputs, parts=50, **size).rendered == [0]
    single.load(model)
    listed = [{"format": name[2:], **value} for name, value in keys.items()]
    expected = single.render(outputs=listed, **size).outputs
    for path, output in zip(outputs, expected, strict=True):
        assert (photond.Output(output.facts, path.read_bytes()).array == output.array).all()
    assert farm.split(scene, outputs, parts=2, **size).skipped == [0]


@both_ways
def test_a_document_brings_its_arrays_and_the_files_that_a_worker_asks_for(
    farm, single, model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    sky = np.full((4, 8, 3), [0.25, 0.5, 1], np.float32)
    document = {"objects": {"m": {"file": model.name.upper()}}, "environment": {"file": sky}}
    scene = farm.load(document, strict=True)
    assert scene.state["hash"] == single.load(document)["hash"]
    assert farm.split(scene, tmp_path / "o.npy", parts=3, **SMALL).rendered == [0]
    assert np.array_equal(np.load(tmp_path / "o.npy"), single.render(**SMALL))


@both_ways
def test_a_rerun_skips_only_what_is_finished_and_the_same(dask, farm, model, tmp_path):
    def rendered(variants, **more):
        return farm.sweep(scene, variants, tmp_path / "out/%02d.png", batch=2, **SMALL, **more)

    scene, variants = farm.load(model), [{"seed": i} for i in range(5)]
    before = daemons(dask, scene)
    if farm.shared_disk:  # It is resident, so no task reads it again.
        model.rename(tmp_path / "away")
    assert rendered(variants).rendered == [0, 1, 2, 3, 4]
    assert rendered(iter(variants), priority=1).skipped == [0, 1, 2, 3, 4]
    (tmp_path / "out/01.png").unlink()
    (tmp_path / "out/02.png").write_bytes(b"cut")
    variants[4] = {"seed": 9}
    assert rendered(variants).rendered == [1, 2, 4]
    assert len(rendered(variants, exposure=1).rendered) == 5
    assert daemons(dask, scene) == before
    if farm.shared_disk:
        (tmp_path / "away").rename(model)
    (tmp_path / "paint.png").write_bytes(png((0, 0, 0)))
    scene = farm.load(model)
    assert len(rendered(variants, exposure=1).rendered) == 5
    assert sorted(os.listdir(tmp_path / "out")) == [".photond"] + [f"0{i}.png" for i in range(5)]


@pytest.mark.parametrize("farm", [True], indirect=True)
def test_files_that_change_during_a_job_are_refused(dask, farm, model, tmp_path):
    scene = farm.load(model)
    (tmp_path / "paint.png").write_bytes(png((0, 0, 0)))
    with pytest.raises(photond.ConflictError, match="other files"):
        daemons(dask, scene)


def test_a_bad_variant_fails_alone_and_a_bad_job_at_once(farm, tmp_path):
    scene, pattern = farm.load(STUDIO), tmp_path / "#.npy"
    report = farm.sweep(scene, [{}, {"spp": 0}, None, {}], pattern, **SMALL)
    assert report.rendered == [0, 3]
    assert {n: error.kind for n, error in report.failed.items()} == dict.fromkeys(
        [1, 2], "invalid_params"
    )
    with pytest.raises(photond.InvalidParamsError, match="widht"):
        farm.animate(scene, range(9), pattern, widht=1)
    with pytest.raises(photond.InvalidParamsError, match="####"):
        farm.animate(scene, range(9), tmp_path / "a.npy")
    with pytest.raises(photond.InvalidParamsError, match="quality"):
        farm.split(scene, tmp_path / "a.jpg", quality=0, spp=1 << 30)
    with pytest.raises(photond.InvalidParamsError, match="time_limit"):
        farm.split(scene, tmp_path / "a.jpg", time_limit=1)


def test_frames_and_stills_keep_a_list_of_passes(farm, tmp_path):
    scene, passes = farm.load(STUDIO), {"aov": ["normal", "depth"], **SMALL}
    farm.animate(scene, [0], tmp_path / "#.exr", **passes)
    farm.split(scene, tmp_path / "still.exr", parts=2, **passes)
    for name in ("0.exr", "still.exr"):
        header = (tmp_path / name).read_bytes()
        assert b"normal.X\0" in header
        assert b"depth.Z\0" in header
    with pytest.raises(photond.InvalidParamsError, match="only an EXR"):
        farm.animate(scene, [0], tmp_path / "#.npy", **passes)


@pytest.mark.parametrize("job", ["animate", "split"])
def test_a_jobs_warnings_reach_its_client_once_and_strict_covers_its_patch(farm, tmp_path, job):
    def run(scene):
        frames = [range(3)] if job == "animate" else []
        patch = {"materials": {"new": {"normal_texture": {"file": "bumps.png"}}}}
        patch["objects"] = {"ball": {"material": "new"}}
        output = tmp_path / scene.name / "#.npy"
        return getattr(farm, job)(scene, *frames, output, patch=patch, exposure=1, **SMALL)

    with pytest.warns(photond.SceneWarning) as seen:
        assert run(farm.load(STUDIO)).rendered
    said = " ".join(str(warning.message) for warning in seen)
    assert (len(seen), "bumps.png" in said, "exposure is ignored" in said) == (2, True, True)
    with pytest.raises(photond.BadFileError, match=r"bumps\.png"):
        run(farm.load(STUDIO, strict=True))


def test_frames_far_outside_the_animation_fail_a_strict_job(farm, model, tmp_path):
    report = farm.animate(farm.load(model, strict=True), [5, 500], tmp_path / "#.png", **SMALL)
    assert report.rendered == [5]
    assert "after the animation" in str(report.failed[500])
    with pytest.warns(photond.SceneWarning, match="after the animation"):
        assert farm.animate(farm.load(model), [500], tmp_path / "#.png", **SMALL).rendered


def test_a_job_that_is_given_up_frees_the_daemons(dask, farm, tmp_path):
    def jobs():
        return sum(len(client.status()["jobs"]) for client in clients)

    def variants():
        yield from [{}] * 2
        until(lambda: jobs() == 2)
        raise KeyboardInterrupt

    scene = farm.load(STUDIO)
    clients = [photond.connect(process.cmdline()[2]) for process in daemons(dask, scene).values()]
    with pytest.raises(KeyboardInterrupt):
        farm.sweep(scene, variants(), tmp_path / "#.png", batch=1, **ENDLESS)
    until(lambda: not jobs())


def test_the_command_renders_on_a_scheduler_and_by_itself(dask, single, model, tmp_path):
    def run(*words):
        module = [sys.executable, "-m", "photond.cluster", "m.gltf", "--device=cpu", "fov=50"]
        size = ["width=16", "height=12", "spp=4"]
        done = subprocess.run(
            [*module, *words, *size], cwd=tmp_path, env=ENV, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    frames = ["--frames", "1-5:2", "--fps", "25/2", "--scheduler", dask.scheduler.address]
    assert run("-o", "f#.npy", *frames) == (0, "3 rendered, 0 skipped, 0 failed\n")
    assert run("-o", "still.npy") == (0, "1 rendered, 0 skipped, 0 failed\n")
    single.load(model)
    for name, more in {"f5.npy": {"time": 0.4, "seed": 5}, "still.npy": {}}.items():
        expected = single.render(camera={"fov": 50}, **more, **SMALL)
        assert (tmp_path / name).read_bytes() == expected.data
    for words, files, more in [
        (["-o", "g#.exr", "-o", "g#.jpg", *frames], "g5", {"time": 0.4, "seed": 5}),
        (["-o", "h.exr", "-o", "h.jpg", *frames[-2:]], "h", {}),
    ]:
        passes = ["light:default", "cryptomatte_object"]
        assert run(*words, f"aov={','.join(passes)}", "overscan=2", "compression=piz")[0] == 0
        keys = SMALL | more | {"camera": {"fov": 50}, "overscan": 2}
        assert (tmp_path / f"{files}.jpg").read_bytes() == single.render(**keys, format="jpeg").data
        header, channels = read_exr((tmp_path / f"{files}.exr").read_bytes())
        assert header.get("imageCounter") == more.get("seed")
        assert channels["light:default.R"].shape == channels["CryptoObject00.R"].shape == (16, 20)
    assert run("-o", "f#.npy", "--parts=2", *frames)[0] == 2
    assert run("-o", "studio.npy", "--studio", "shift=0.1,0", *frames[-2:])[0] == 0
    single.load(model, studio=True)
    expected = single.render(camera={"fov": 50, "shift": [0.1, 0]}, **SMALL)
    assert (tmp_path / "studio.npy").read_bytes() == expected.data


def test_a_worker_whose_daemon_cannot_start_is_retired(dask, farm, tmp_path):
    """It costs the cluster a worker, so it comes last of those that use it."""
    scene = farm.load(STUDIO)
    address, process = next(iter(daemons(dask, scene).items()))
    dask.run(lambda: os.environ.update(PHOTOND_BIN=str(tmp_path)), workers=[address])
    process.kill()
    with pytest.warns(UserWarning, match="going on without it"):
        report = farm.animate(scene, range(18), tmp_path / "#.npy", **SMALL)
    assert report.rendered == list(range(18))
    assert address not in dask.nthreads()


def test_there_is_a_worker_for_each_card(tmp_path, monkeypatch):
    from photond.cluster.local import gpus

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert gpus() == []
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a; echo GPU-b; echo GPU-c\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert gpus() == ["GPU-a", "GPU-b", "GPU-c"]
    for visible, expected in {"2, 0": ["2", "0"], "": [], "-1": []}.items():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert gpus() == expected


@pytest.mark.parametrize(
    ("visible", "expected"),
    [
        (None, ["MIG-c7-1", "MIG-c8-2", "GPU-b2-9"]),
        ("1,-1,0", ["1"]),
        ("-1,0", []),
        ("1,2,0", ["1"]),
        ("NoDevFiles", []),
        ("MIG-c8-2,GPU-b", ["MIG-c8-2", "GPU-b2-9"]),
        ("MIG-c", []),
    ],
)
def test_visible_devices_are_read_as_cuda_reads_them(tmp_path, monkeypatch, visible, expected):
    from photond.cluster.local import gpus

    listing = (
        "GPU 0: NVIDIA H100 (UUID: GPU-a1-8)\n"
        "  MIG 3g.40gb     Device  0: (UUID: MIG-c7-1)\n"
        "  MIG 3g.40gb     Device  1: (UUID: MIG-c8-2)\n"
        "GPU 1: NVIDIA H100 (UUID: GPU-b2-9)"
    )
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    if visible is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert gpus() == expected


def test_the_tree_merges_neighbours_a_few_at_a_time():
    def merge(group):
        assert 1 < len(group) <= parts.FAN_IN
        return [number for part in group for number in part]

    assert merge(parts.reduce([[i] for i in range(1001)], merge)) == list(range(1001))


def test_the_command_hides_a_timer_that_outlives_its_loop_and_nothing_else(caplog):
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        for error in (tornado.util.TimeoutError("Timeout"), ValueError()):
            loop.create_future().set_exception(error)
    records = [record for record in caplog.records if record.name == "asyncio"]
    assert [command.is_news(record) for record in records] == [False, True]


def test_the_commands_words():
    assert command.frame_list("-2--1, 5-1:2,7..9x2,4") == [-2, -1, 5, 3, 1, 7, 9, 4]
    words = ["position=0,.5,3", "camera.name=1", "passes=albedo", "max-bounces=2", "denoise=true"]
    assert command.parameters(words) == {
        "camera": {"position": [0, 0.5, 3], "name": "1"},
        "passes": ["albedo"],
        "max_bounces": 2,
        "denoise": True,
    }
