"""Open Image Denoise: where it is found, and where it runs. PHOTOND_OIDN names the library. On a
card, a copy with the CUDA device runs there, and any other on the CPU."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from denoising import SIZE, check_cleans, check_cleans_a_caught_shadow, furnished
from documents import BALL, SMALL
from films import film
from PIL import Image

NAME = "libOpenImageDenoise.so.2"
# With this, the CPU back end too filters its own memory, and in tiles.
IN_TILES = {"PHOTOND_OIDN_TILE_SIDE": "160"}


@pytest.fixture
def library():
    if not os.environ.get("PHOTOND_OIDN"):
        pytest.skip(f"set PHOTOND_OIDN to {NAME}")
    return Path(os.environ["PHOTOND_OIDN"]).absolute()


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def connect(start_daemon, tmp_path, library, device):
    """Starts a daemon with the library, on each back end."""
    flags = ["--assets", tmp_path, "--oidn-library", library, "--device", device]
    return lambda *more, **options: start_daemon(*flags, *more, **options).connect()


def expected_device(library, device):
    has_module = any(library.parent.glob("libOpenImageDenoise_device_cuda.so*"))
    return device if has_module else "cpu"


def test_without_the_library_the_built_in_filter_runs(start_daemon, tmp_path):
    with start_daemon("--oidn-library", tmp_path / "absent.so").connect() as client:
        hello = client.call("hello")
        assert hello["denoisers"] == ["builtin"]
        assert "oidn_device" not in hello
        client.call("scene.load", document=BALL)
        frame = client.call("render", **SMALL, denoise=True)
        assert (frame["denoiser"], frame["denoiser_device"]) == ("builtin", "cpu")
        error = client.error("render", **SMALL, denoise="oidn")
        assert error.kind == "not_found"
        assert "absent.so" in str(error)


@pytest.mark.slow
def test_it_cleans_finished_pictures(connect, tmp_path, library, device):
    with connect() as client:
        hello = client.call("hello")
        assert hello["denoisers"] == ["builtin", "oidn"]
        assert hello["oidn_device"] == expected_device(library, device)
        check_cleans_a_caught_shadow(client, "oidn")
        check_cleans(client, tmp_path, "oidn")
        request = {**SIZE, "spp": 4, "region": [8, 16, 40, 32], "denoise": True, "tonemap": "none"}
        frame = client.call("render", **request, encoding="binary")
        assert (frame["denoiser"], frame["denoiser_device"]) == ("oidn", hello["oidn_device"])
        shown = np.asarray(Image.open(io.BytesIO(frame["file"]))) / 255
        linear = np.where(shown < 0.04045, shown / 12.92, ((shown + 0.055) / 1.055) ** 2.4)
        assert np.allclose(linear, client.picture(**request).clip(0, 1), atol=0.01)
        client.call("view.set", width=16, height=16, spp=1 << 30)
        assert client.call("frame.get", denoise=True)["denoiser"] == "builtin"


@pytest.mark.parametrize("spp", [3, 20])
def test_a_render_has_the_bits_of_a_view(connect, tmp_path, spp):
    """At few samples a render sums its guides in the film, where a view traces them afterwards."""
    size = {**SIZE, "width": 40, "height": 24, "spp": spp}
    with connect() as client:
        client.call("scene.load", document=furnished(tmp_path))
        client.call("view.set", **size)
        viewed = client.picture("frame.get", wait=True, denoise="oidn")
        assert np.array_equal(client.picture(**size, denoise="oidn"), viewed)
        outputs = [{"format": "film"}, {"denoise": "oidn"}]
        frame = client.call("render", **size, outputs=outputs, encoding="binary")
        stored = frame["file"][: frame["outputs"][0]["bytes"]]
        assert len(stored) == pytest.approx(len(film(client, **size)), rel=0.02)


@pytest.mark.parametrize(("width", "height"), [(437, 21), (19, 405)])
def test_tiles_leave_no_seams(connect, tmp_path, width, height):
    request = {**SIZE, "width": width, "height": height, "spp": 2, "denoise": "oidn"}
    request["camera"] = {"fov": 80 if height > width else 6}
    pictures = []
    for env in ({}, IN_TILES):
        with connect(env=env) as client:
            client.call("scene.load", document=furnished(tmp_path))
            pictures.append(client.picture(**request))
    # The library's own exposure is from bins that are placed a little differently.
    assert np.abs(pictures[1] / pictures[0].clip(1e-3) - 1).mean() < 0.01


def test_tiles_clean_a_caught_shadow(connect):
    with connect(env=IN_TILES) as client:
        check_cleans_a_caught_shadow(client, "oidn")


def test_the_host_denoises_what_the_device_has_no_room_for(connect):
    """A film takes 48 bytes a pixel. The guides take as much, and a result and a tile 28 more."""
    side = 96
    with connect(env=IN_TILES) as client:
        client.call("scene.load", document=BALL)
        scene_bytes = client.call("status")["memory"]["device_used_bytes"]
    with connect("--max-device-bytes", scene_bytes + 110 * side**2, env=IN_TILES) as client:
        client.call("scene.load", document=BALL)
        frame = client.call("render", width=side, height=side, spp=1, denoise="oidn")
        assert (frame["denoiser"], frame["denoiser_device"]) == ("oidn", "cpu")


def test_sweeps_and_subscriptions_use_it(connect, library, device):
    with connect() as client:
        client.call("scene.load", document=BALL)
        request = {**SMALL, "denoise": "oidn", "format": "npy", "encoding": "base64"}
        variants = [{"seed": seed, "width": 16 + seed % 2} for seed in range(8)]
        client.send("sweep", **request, variants=variants)
        frames = [client.read()["params"] for _ in variants]
        assert client.result()["failed"] == 0
        for frame, variant in zip(frames, variants, strict=True):
            assert frame["data"] == client.call("render", **{**request, **variant})["data"]
        client.call("view.set", **SMALL)
        client.call("frame.subscribe", denoise="oidn", encoding="base64")
        frame = client.read()["params"]
        assert frame["denoiser"] == "oidn"
        assert frame["denoiser_device"] == expected_device(library, device)


def install(library, folder):
    """Makes a folder look like one that has the library."""
    folder.mkdir(parents=True)
    for file in library.parent.glob("*.so*"):
        (folder / file.name).symlink_to(file)
    return folder


@pytest.fixture
def search(start_daemon, tmp_path):
    """Starts a daemon whose environment leads only to the test's folder."""

    def start(*flags, **env):
        empty = {"CONDA_PREFIX": "", "VIRTUAL_ENV": "", "PATH": "", "HOME": str(tmp_path)}
        daemon = start_daemon(*flags, env={**empty, **{k: str(v) for k, v in env.items()}})
        with daemon.connect() as client:
            client.call("scene.load", document=BALL)
            denoiser = client.call("render", **SMALL, denoise=True)["denoiser"]
        daemon.stop()
        return denoiser, daemon.log

    if start("--oidn-search", "no")[0] == "oidn":
        pytest.skip("the system has the library, and that copy comes first")
    return start


@pytest.mark.parametrize(
    ("variable", "value", "folder"),
    [
        ("CONDA_PREFIX", "conda [1]", "conda [1]/lib"),
        ("VIRTUAL_ENV", "venv", "venv/lib/python3.11/site-packages/bpy/lib"),
        ("PATH", "bin", "apps/4.5/lib"),
        ("HOME", "home", "home/blender-4.10-linux-x64/lib"),
    ],
)
def test_it_is_found(search, library, tmp_path, variable, value, folder):
    found = install(library, tmp_path / folder)
    install(library, tmp_path / "home/blender-4.9-linux-x64/lib")
    (found.parent / "blender").touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/blender").symlink_to(found.parent / "blender")
    denoiser, log = search(**{variable: tmp_path / value})
    assert denoiser == "oidn"
    assert f"Open Image Denoise from {found / NAME}, on cpu" in log


def test_the_settings_turn_the_search_off(search, library, tmp_path):
    install(library, tmp_path / "lib")
    for flags in [("--oidn-search", "no"), ("--oidn-library", tmp_path / "absent.so")]:
        assert search(*flags, CONDA_PREFIX=tmp_path)[0] == "builtin"
    with pytest.raises(RuntimeError, match='"maybe" is not yes or no'):
        search("--oidn-search", "maybe")


def test_a_broken_copy_is_passed_over(search, library, tmp_path):
    (tmp_path / "conda/lib").mkdir(parents=True)
    (tmp_path / "conda/lib" / NAME).write_text("cut short")
    found = install(library, tmp_path / "blender/lib")
    assert f"from {found}" in search(CONDA_PREFIX=tmp_path / "conda")[1]


@pytest.mark.parametrize(
    ("name", "mode"), [("env", 0o777), ("env/lib", 0o1777), ("env/lib/libother.so.1", 0o666)]
)
def test_a_copy_that_others_can_change_is_not_loaded(search, library, tmp_path, name, mode):
    folder = install(library, tmp_path / "env/lib")
    (folder / "libother.so.1").touch()
    (tmp_path / name).chmod(mode)
    log = search(CONDA_PREFIX=tmp_path / "env")[1]
    assert f"is not loaded, since other users can write to {tmp_path / name}." in log
    assert f"from {folder}" not in log
