"""The Blender add-on, installed from its zip in a headless Blender, beside Cycles."""

import ctypes.util
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from bench.blender_side import Blender
from bench.efficiency import block_means
from harness import BINARIES, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.heavy]

STUDIES = [
    "lamps",
    "shaders",
    "images",
    "nodes",
    "relief",
    "flipped_normals",
    "blender_5",
    "environment",
    "backdrop",
    "copies",
    "volumes",
    "visibility",
    "shadow_catcher",
    "orthographic",
    "panorama",
    "swarm",
    "layers",
    "tiles",
    "simulations",
    "leftovers",
]

WITHOUT_LINUX = """
import asyncio, ctypes, numpy, os, secrets, shutil, signal, socket, subprocess, sys, tempfile
sys.modules.update(fcntl=None, resource=None, pwd=None)
lacking = "fork register_at_fork geteuid getuid memfd_create setpgid AF_UNIX send_fds MSG_DONTWAIT"
for module in (os, signal, socket):
    for name in [*lacking.split(), "SIGKILL", "TCP_KEEPIDLE"]:
        vars(module).pop(name, None)
sys.platform = "win32"
import photond
client = photond.connect(sys.argv[1], "sesame")
client.load({"objects": {"a": {"points": {"positions": numpy.eye(3)}}}, "environment": "auto"})
client.set_view(width=4, height=4, spp=1)
assert next(client.subscribe()).array.any()
"""


@pytest.fixture(scope="module")
def blender(tmp_path_factory):
    python = os.environ.get("PHOTOND_BPY_PYTHON") or ROOT / ".bpy" / "bin" / "python"
    if not os.path.exists(python):
        pytest.skip("bpy is not here; run ./dev bpy, or set PHOTOND_BPY_PYTHON")
    with Blender(python, tmp_path_factory.mktemp("blender")) as process:
        yield process


@pytest.fixture(params=["cpu", "cuda"])
def on_each_device(request, blender):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    blender.call("rendering.set_preferences", device=request.param)
    yield blender
    blender.call("rendering.set_preferences", device="cpu")


def error(picture, reference):
    """The mean difference between blocks of pixels, as a share of the reference's mean."""
    difference = block_means(picture, 8) - block_means(reference, 8)
    return np.abs(difference).mean() / np.abs(reference).mean()


def assert_alike(own, cycles, tolerance):
    means = [picture.mean(axis=(0, 1)) for picture in (own, cycles)]
    np.testing.assert_allclose(*means, rtol=0.05, atol=1e-4)
    assert error(own[..., :3], cycles[..., :3]) < tolerance
    assert error(own[..., 3:], cycles[..., 3:]) < 0.03


@pytest.mark.parametrize("name", ["interior", "product", "outdoor", "animation"])
def test_a_shot_matches_cycles_with_no_change_but_the_engine(on_each_device, name):
    own, cycles, lost = on_each_device.call("rendering.beside_cycles", f"shots.{name}", 80, 48, 48)
    assert_alike(own, cycles, 0.07)
    assert not [line for line in lost if "diffuse light takes 12 bounces" not in line]


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_matches_cycles(on_each_device, name):
    own, cycles, lost = on_each_device.call(
        "rendering.beside_cycles", f"studies.{name}", 64, 40, 24
    )
    assert_alike(own, cycles, 0.06)
    assert not [line for line in lost if "diffuse light takes 12 bounces" not in line]


def test_a_fisheye_matches_cycles_and_says_that_it_is_not_cropped(blender):
    own, cycles, lost = blender.call("rendering.beside_cycles", "studies.fisheye", 64, 40, 24)
    assert_alike(own, cycles, 0.06)
    assert lost == ['Camera "Camera": it shows what lies beyond its field of view too']


def as_normal_float(bits):
    """Cycles' manifest has each hash as it was before its exponent was clamped."""
    return bits & 0x807FFFFF | min(max(bits >> 23 & 255, 1), 254) << 23


def coverage(layers, attributes, kind):
    """Each name's matte, by the manifest."""
    key = next(key for key, value in attributes.items() if value == f"ViewLayer.{kind}")
    ranks = np.dstack([layers[f"{kind}{index:02}"] for index in range(3)])
    ids, shares = ranks[..., ::2].astype(np.float32).view(np.uint32), ranks[..., 1::2]
    hashes = json.loads(attributes[key.replace("/name", "/manifest")])
    manifest = {name: as_normal_float(int(text, 16)) for name, text in hashes.items()}
    return (
        key,
        {n: ((ids == h) * shares).sum(axis=2) for n, h in manifest.items()},
        manifest,
    )


def test_passes_have_the_names_and_meanings_of_cycles(blender):
    (own, attributes), (cycles, cycles_attributes) = blender.call("working.passes")
    assert own.keys() == cycles.keys()

    def of(layers, *names):
        return next(layers[name] for name in names if name in layers)

    for names in (
        "Depth",
        "Position",
        "Normal",
        "UV",
        "Mist",
        "IndexOB|Object Index",
        "IndexMA|Material Index",
    ):
        a, b = (of(layers, *names.split("|")) for layers in (own, cycles))
        assert np.isclose(a, b, rtol=0.05, atol=0.05).mean() > 0.8, names
    assert set(np.unique(of(own, "IndexOB", "Object Index"))) == {0, 7}
    assert set(np.unique(of(own, "IndexMA", "Material Index"))) == {0, 3}
    for name in ("Combined", "Combined_Sun", "Combined_Sky"):
        assert error(own[name], cycles[name]) < 0.05, name
    assert not own["Combined_Empty"].any()
    total = of(own, "Emit", "Emission") + of(own, "Env", "Environment")
    for old, new in (("Diff", "Diffuse"), ("Gloss", "Glossy"), ("Trans", "Transmission")):
        light = of(own, f"{old}Dir", f"{new} Direct") + of(own, f"{old}Ind", f"{new} Indirect")
        total += light * of(own, f"{old}Col", f"{new} Color")
    np.testing.assert_allclose(total, own["Combined"][..., :3], rtol=1e-3, atol=1e-4)
    for kind, names in (
        ("CryptoObject", ["Floor", "Hi/% ü"]),
        ("CryptoMaterial", ["Red", "Speckled"]),
    ):
        key, mattes, hashes = coverage(own, attributes, kind)
        cycles_key, cycles_mattes, cycles_hashes = coverage(cycles, cycles_attributes, kind)
        assert key == cycles_key
        for name in names:
            assert hashes[name] == cycles_hashes[name]
            assert error(mattes[name][..., None], cycles_mattes[name][..., None]) < 0.15, name


def test_denoising_keeps_the_noisy_image(blender):
    layers = blender.call("working.denoised")
    floor = {name: layers[name][-8:, :, :3] for name in ("Combined", "Noisy Image")}
    assert floor["Combined"].std() < floor["Noisy Image"].std() / 2


def test_a_render_region_has_the_pixels_of_the_whole(blender):
    whole, part = blender.call("working.region")
    np.testing.assert_array_equal(part, whole[5:23, 11:34])


def test_blender_manages_the_colour(blender, tmp_path):
    own, cycles = blender.call("working.managed", tmp_path)
    np.testing.assert_allclose(own, cycles, atol=1 / 255)


def test_a_second_frame_sends_only_what_moved(blender, tmp_path):
    _, sent, _ = blender.call("working.animation", tmp_path, False)
    patch = sent[1]["patch"]
    assert patch.keys() == {"objects", "lights", "camera"}
    assert patch["objects"].keys() == {"Ball", "Flag/Blue", "Camera"}
    assert patch["objects"]["Ball"].keys() == {"matrix"}
    assert patch["lights"]["Spot/light"].keys() == {"color"}
    flag = patch["objects"]["Flag/Blue"]["mesh"]
    assert "positions" in flag
    assert sent[1]["files"].keys() == set(flag.values())


@pytest.mark.parametrize("blur", [False, True])
def test_an_export_renders_the_same_frames_without_blender(blender, tmp_path, blur):
    frames, *_ = blender.call("working.animation", tmp_path, blur)
    folder = tmp_path / "my shot"
    assert blender.call("working.export", folder) == []
    env = {"PATH": f"{BINARIES}:{os.environ['PATH']}"}
    subprocess.run([folder / "render.sh", "--device", "cpu", "--strict"], env=env, check=True)
    for number, frame in enumerate(frames, 1):
        exported = blender.call("working.picture", folder / f"{number:04}.exr")
        assert error(exported, frame[..., :3]) < 0.01, number
    assert error(frames[1], frames[2]) > 0.02
    keys = json.loads((folder / "scene.json").read_text())["objects"]
    assert [key for key in keys if key.startswith(("Statue/", "Ball/"))] == [
        "Statue/Stone",
        "Ball/Red",
    ]


def test_bakes_are_cached_and_leave_the_file_alone(blender, tmp_path):
    counts, is_unchanged = blender.call("working.bakes", tmp_path)
    assert counts == {"first": 1, "again": 0, "moved": 0, "changed": 1, "damaged": 1}
    assert is_unchanged


def test_what_is_lost_is_named_in_the_panel_and_the_log(blender):
    lost, panel = blender.call("working.losses")
    for name in ('"Lost map"', '"Ambient Occlusion"', '"Dark"', "aperture", '"Vector"'):
        (line,) = (each for each in lost if name in each)
        assert line in panel
        assert line in blender.log.read_text()


def test_a_render_shows_its_progress_and_can_be_cancelled(blender):
    shown, progress, views, next_picture = blender.call("working.cancelled")
    assert shown[0][:, :3].mean() == pytest.approx(next_picture[..., :3].mean(), rel=0.1)
    assert 0 < progress[0] < 1
    assert not views


def test_a_daemon_that_has_ended_or_lost_the_scene_is_no_error(blender):
    first, restarted, reloaded = blender.call("working.after_daemon_ends")
    np.testing.assert_array_equal(first, restarted)
    np.testing.assert_array_equal(first, reloaded)


def test_a_daemon_over_tcp_gives_the_same_picture(blender, start_daemon, tmp_path):
    (token := tmp_path / "token").write_text("sesame\n")
    token.chmod(0o600)
    daemon = start_daemon("--listen", "tcp:127.0.0.1:0", "--token-file", token)
    address = daemon.address
    remote = blender.call("working.with_preferences", address=address, token_file=token)
    np.testing.assert_array_equal(remote, blender.call("working.with_preferences"))
    assert "token" in blender.call("working.with_preferences", address=address)


def test_the_client_renders_over_tcp_with_nothing_of_linux(start_daemon, tmp_path):
    (token := tmp_path / "token").write_text("sesame")
    daemon = start_daemon("--listen", "tcp:127.0.0.1:0", "--token-file", token)
    env = os.environ | {"PYTHONPATH": str(ROOT / "clients" / "python")}
    subprocess.run([sys.executable, "-c", WITHOUT_LINUX, daemon.address], env=env, check=True)


def test_wrong_preferences_are_explained(blender, tmp_path):
    for key, value, words in (
        ("program", tmp_path / "photond", "there is no program"),
        ("address", f"unix:{tmp_path}/socket", "cannot reach"),
        ("address", "no port", "tcp:HOST:PORT"),
    ):
        assert words in blender.call("working.with_preferences", **{key: value})


def test_the_panels_of_the_settings_that_are_used_are_shown(blender):
    own, cycles, workbench = (
        set(blender.call("working.panels", engine))
        for engine in ("PHOTOND", "CYCLES", "BLENDER_WORKBENCH")
    )
    assert own - cycles == {"RenderPanel", "ObjectPanel"}
    assert own >= {
        "CYCLES_RENDER_PT_sampling_render",
        "CYCLES_PT_context_material",
        "CYCLES_MATERIAL_PT_surface",
        "CYCLES_LIGHT_PT_light",
        "CYCLES_WORLD_PT_surface",
        "CYCLES_CAMERA_PT_dof_aperture",
        "CYCLES_OBJECT_PT_visibility_ray_visibility",
        "RENDER_PT_output",
    }
    assert cycles - own >= {"CYCLES_RENDER_PT_bake", "CYCLES_MATERIAL_PT_preview"}
    assert "CYCLES_MATERIAL_PT_surface" not in workbench


def test_each_edit_in_the_viewport_gives_the_picture_of_a_new_viewport(blender):
    steps = blender.call("viewing.edit_session")
    last = steps.pop("start")["picture"]
    for name, step in steps.items():
        np.testing.assert_array_equal(step["picture"], step["fresh"], name)
        assert not np.array_equal(step["picture"], last), name
        last = step["picture"]
    assert steps["recolour"]["sent"] == {
        "patch": {"materials": {"B": {"base_color": [1, 0, 0]}}},
        "files": {},
    }
    assert steps["dim a lamp"]["sent"]["patch"] == {"lights": {"Sun/light": {"intensity": 0.5}}}


def test_moving_one_of_many_objects_sends_one_matrix(blender):
    _, sent = blender.call("viewing.move_one_of", 100, 2)
    assert sent == {
        "patch": {"objects": {"0": {"matrix": sent["patch"]["objects"]["0"]["matrix"]}}},
        "files": {},
    }


def test_the_viewport_shows_what_a_render_does(blender):
    viewport, render = blender.call("viewing.beside_render", "studies.copies")
    assert error(viewport, render) < 0.01


def test_an_open_viewport_follows_a_change_of_address(blender, tmp_path):
    error, picture = blender.call("viewing.after_a_wrong_address", f"unix:{tmp_path}/none")
    assert "cannot reach" in error
    assert picture[..., :3].mean() > 0.1


def test_the_viewport_draws_its_picture(blender):
    if not ctypes.util.find_library("EGL_mesa"):
        pytest.skip("there is no OpenGL without a window; install libegl-mesa0")
    screen, picture = blender.call("viewing.drawn")
    np.testing.assert_allclose(screen, picture.clip(0, 1), atol=0.01)
