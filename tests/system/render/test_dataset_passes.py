"""The passes category_id, uv and object_position, the background's motion, and 16-bit PNG."""

import io
import json

import numpy as np
import pytest
from documents import WHITE_SKY, facing_camera, lambert, mitsuba, square, to_linear
from films import film, header_of
from harness import RemoteError
from models import Gltf
from PIL import Image

cv2 = pytest.importorskip("cv2")

SIZE = {"width": 24, "height": 16, "spp": 4}
SCENE = {
    "materials": {"m": lambert(0.5, id=300)},
    "objects": {
        "ball": {"sphere": {"radius": 0.5}, "material": "m", "id": 40000, "category": 258},
        "floor": square("m", z=-1, id=2),
    },
    "environment": WHITE_SKY,
    "camera": facing_camera(),
}


def frame(renderer, **params):
    return renderer.call("render", **{**SIZE, "encoding": "binary", **params})


def decoded(reply):
    """By libpng, with the channels in the order R, G, B, A."""
    pixels = cv2.imdecode(np.frombuffer(reply["file"], np.uint8), cv2.IMREAD_UNCHANGED)
    return pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def test_categories_are_a_pass_as_ids_are(renderer):
    renderer.call("scene.load", document=SCENE)
    categories = renderer.picture(**SIZE, aov="category_id")
    assert categories.dtype == "<u4"
    is_ball = renderer.picture(**SIZE, aov="object_id") == 40000
    np.testing.assert_array_equal(categories, 258 * is_ball)
    as_colours = decoded(frame(renderer, aov="category_id"))
    np.testing.assert_array_equal(as_colours @ [65536, 256, 1], categories)


@pytest.mark.parametrize("mirror", [1, -1])
def test_uvs_are_the_meshes_own_without_any_texture(renderer, assets, mirror):
    model = Gltf().square()
    del model.attributes["NORMAL"]
    objects = {"it": model.placed(assets, scale=[mirror, 1, 1])}
    renderer.call("scene.load", document={"objects": objects, "camera": facing_camera()})
    centres = (np.arange(8) + 0.5) / 8
    expected = np.dstack(np.meshgrid(centres[::mirror], centres))
    np.testing.assert_allclose(renderer.picture(width=8, height=8, aov="uv"), expected, atol=1e-6)
    shown = decoded(frame(renderer, width=8, height=8, aov="uv", bit_depth=16))
    np.testing.assert_allclose(shown[..., :2] / 65535, expected, atol=1e-5)


def test_a_spheres_uvs_and_own_positions_turn_with_it(renderer):
    ball = {"sphere": {"center": [0.1, 0, 0], "radius": 0.4}, "rotation": [20, 50, 0], "scale": 2}
    renderer.call("scene.load", document={"objects": {"ball": ball}, "camera": facing_camera()})
    hit = renderer.picture(**SIZE, aov="depth") > 0
    x, y, z = (renderer.picture(**SIZE, aov="object_position")[hit] - [0.1, 0, 0]).T / 0.4
    np.testing.assert_allclose(x * x + y * y + z * z, 1, atol=1e-5)
    expected = np.transpose([np.arctan2(x, z) / (2 * np.pi) + 0.5, np.arccos(y) / np.pi])
    np.testing.assert_allclose(renderer.picture(**SIZE, aov="uv")[hit], expected, atol=1e-4)


def test_an_exr_names_the_new_channels(renderer, tmp_path):
    renderer.call("scene.load", document=SCENE)
    passes = {"category_id": "Y", "uv": "UV", "object_position": "XYZ"}
    (tmp_path / "a.exr").write_bytes(frame(renderer, format="exr", aov=["color", *passes])["file"])
    bitmap = mitsuba().Bitmap(str(tmp_path / "a.exr"))
    channels = {f.name: np.array(bitmap)[..., i] for i, f in enumerate(bitmap.struct_())}
    for name, letters in passes.items():
        layer = np.dstack([channels[f"{name}.{letter}"] for letter in letters])
        np.testing.assert_array_equal(layer.squeeze(), renderer.picture(**SIZE, aov=name))


@pytest.mark.parametrize("aov", ["object_id", "material_id", "category_id"])
def test_ids_fill_a_16_bit_png(renderer, aov):
    renderer.call("scene.load", document=SCENE)
    reply = frame(renderer, aov=aov, bit_depth=16)
    assert decoded(reply).dtype == np.uint16
    np.testing.assert_array_equal(decoded(reply), renderer.picture(**SIZE, aov=aov))
    assert reply.get("names") == frame(renderer, aov=aov).get("names")
    assert "warnings" not in reply


def test_an_id_beyond_16_bits_is_an_error(renderer):
    renderer.call("scene.load", document=SCENE)
    patch = {"objects": {"ball": {"id": 65536}}}
    with pytest.raises(RemoteError, match='bit_depth: "ball" has the object_id 65536'):
        frame(renderer, aov="object_id", bit_depth=16, patch=patch)


def test_depth_is_in_steps_and_what_does_not_fit_is_zero_with_a_warning(renderer):
    renderer.call("scene.load", document=SCENE)
    depth = renderer.picture(**SIZE, aov="depth").astype(float)
    reply = frame(renderer, aov="depth", bit_depth=16)
    np.testing.assert_array_equal(decoded(reply), np.floor(depth * 1000 + 0.5))
    assert json.loads(Image.open(io.BytesIO(reply["file"])).text["photond"])["depth_scale"] == 1000
    fine = {"aov": "depth", "bit_depth": 16, "depth_scale": 12000}
    reply = frame(renderer, **fine)
    np.testing.assert_array_equal(decoded(reply), np.floor(depth * 12000 + 0.5) * (depth < 5.9))
    (warning,) = reply["warnings"]
    assert warning.startswith(f"depth_scale: {(depth > 5.9).sum()} pixels with depths from 6 to 6")
    with pytest.raises(RemoteError, match="strict: depth_scale"):
        frame(renderer, **fine, strict=True)
    with pytest.raises(RemoteError, match="cannot warn"):
        frame(renderer, **fine, encoding="raw")


def test_colour_in_16_bits_is_the_same_picture_in_finer_steps(renderer):
    renderer.call("scene.load", document=SCENE)
    fine = decoded(frame(renderer, bit_depth=16, tonemap="none")) / 65535
    np.testing.assert_allclose(to_linear(fine), renderer.picture(**SIZE), atol=3e-5)
    for params in ({"background": "transparent", "denoise": "builtin"}, {"aov": "normal"}):
        fine = decoded(frame(renderer, **params, bit_depth=16))
        np.testing.assert_allclose(fine / 257, decoded(frame(renderer, **params)), atol=0.51)


def test_a_subscription_scales_a_16_bit_picture_down(client):
    client.call("scene.load", document=SCENE)
    client.call("view.set", **SIZE)
    whole = decoded(client.call("frame.get", wait=True, bit_depth=16, encoding="binary"))
    client.call("frame.subscribe", bit_depth=16, max_width=12, encoding="binary")
    half = decoded({"file": client.file.read(client.read()["params"]["bytes"])})
    np.testing.assert_allclose(half, whole.reshape(8, 2, 12, 2, 3).mean(axis=(1, 3)), atol=0.51)


@pytest.mark.parametrize(
    ("params", "key"),
    [
        ({"format": "npy", "bit_depth": 16}, "bit_depth"),
        ({"aov": "depth", "depth_scale": 10}, "depth_scale"),
        ({"background_motion": True}, "background_motion"),
        ({"labels": ["box"], "amodal_margin": 1}, "amodal_margin"),
        (
            {"labels": True, "amodal_margin": 1, "camera": {"projection": "panoramic"}},
            "amodal_margin",
        ),
    ],
)
def test_a_key_without_effect_is_a_warning(client, params, key):
    client.call("scene.load", document=SCENE)
    (warning,) = frame(client, **params)["warnings"]
    assert warning.startswith(f"{key} is ignored")


@pytest.mark.parametrize(
    "lens",
    [
        {"projection": "perspective"},
        {"projection": "panoramic"},
        {"intrinsics": {"fx": 30, "fy": 28, "cx": 12, "cy": 7, "distortion": [0.1, 0, 0.01, 0]}},
        {"intrinsics": {"fx": 3, "fy": 3, "cx": 12, "cy": 7, "model": "fisheye"}},
        {"projection": "orthographic"},
    ],
)
def test_the_background_moves_as_a_distant_dome_does(renderer, assets, lens):
    """An orthographic camera only rolls and slides, and then all depths move alike."""
    is_parallel = lens.get("projection") == "orthographic"
    model = Gltf(nodes=[{"camera": 0}], meshes=[{"primitives": [{"attributes": {"POSITION": 0}}]}])
    model.add("cameras", type="perspective", perspective={"yfov": 0.7, "znear": 0.01})
    turn = np.array([0, 0, 0.05, 1] if is_parallel else [0.03, 0.06, 0.02, 1])
    model.animate(0, "rotation", [0, 1], [[0, 0, 0, 1], turn / np.linalg.norm(turn)])
    model.animate(0, "translation", [0, 1], [[0, 0, 0], [0.2, 0.1, 0]])
    renderer.call("scene.load", document={"objects": {"rig": model.placed(assets)}})
    params = {**SIZE, "aov": "motion", "time": 0, "motion_interval": 1, "camera": lens}
    dome = {"objects": {"dome": {"sphere": {"radius": 10 if is_parallel else 1e5}}}}
    bounds = {"bounds": {"min": [-1, -1, -1], "max": [1, 1, 1]}}
    expected = renderer.picture(**params, patch=dome | bounds)
    assert np.abs(expected).max() > 0.5
    assert not renderer.picture(**params, patch=bounds).any()
    flow = renderer.picture(**params, patch=bounds, background_motion=True)
    np.testing.assert_allclose(flow, expected, atol=2e-3)


def test_background_motion_is_kept_by_a_film_and_restarts_no_view(client):
    client.call("scene.load", document=SCENE)
    assert header_of(film(client, **SIZE, background_motion=True))["settings"]["background_motion"]
    before = client.call("view.set", **SIZE)
    after = client.call("view.set", background_motion=True)
    assert (after["epoch"], after["revision"]) == (before["epoch"], before["revision"] + 1)
