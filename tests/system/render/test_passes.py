"""Passes, several outputs, tone maps and looks, and stopping by noise."""

import base64
import io
import json

import numpy as np
import pytest
from documents import (
    BALL,
    SMALL,
    WHITE_SKY,
    alone,
    box,
    facing_camera,
    glass,
    lambert,
    mitsuba,
    picture,
    square,
    to_linear,
)
from PIL import Image

SIZE = {"width": 16, "height": 12, "spp": 16}
PASSES = {
    "color": ((3,), "<f4"),
    "albedo": ((3,), "<f4"),
    "normal": ((3,), "<f4"),
    "depth": ((), "<f4"),
    "position": ((3,), "<f4"),
    "object_id": ((), "<u4"),
    "material_id": ((), "<u4"),
    "motion": ((2,), "<f4"),
    "alpha": ((), "<f4"),
    "variance": ((3,), "<f4"),
    "sample_count": ((), "<u4"),
}
SCENE = {
    "materials": {"red": lambert(0, base_color=[0.8, 0.2, 0.1]), "grey": lambert(0.5)},
    "objects": {
        "ball": {"sphere": {"center": [0, 0, 0.5], "radius": 0.5}, "material": "red"},
        "floor": square("grey"),
    },
    "environment": WHITE_SKY,
    "camera": facing_camera(),
}
FLOOR, BALL_TOP, SKY = (1, 3), (5, 8), (0, 0)


def frame(renderer, **params):
    return renderer.call("render", **{**SIZE, "encoding": "binary", **params})


def png(renderer, **params):
    return Image.open(io.BytesIO(frame(renderer, **params)["file"]))


def test_each_pass_has_its_shape_type_and_values(renderer):
    passes = {aov: picture(renderer, SCENE, **SIZE, aov=aov) for aov in PASSES}
    for aov, (channels, dtype) in PASSES.items():
        assert (passes[aov].shape, passes[aov].dtype) == ((12, 16, *channels), dtype), aov
    top = np.array([1 / 12, 1 / 12, 0.5 + np.sqrt(0.25 - 2 / 144)])
    for aov, expected, tolerance in [
        ("albedo", [[0.5] * 3, [0.8, 0.2, 0.1], [0] * 3], 1e-6),
        ("normal", [[0, 0, 1], 2 * top - [0, 0, 1], [0] * 3], 0.015),
        ("depth", [5, 5 - top[2], 0], 1e-5),
        ("position", [[-0.75, 0.75, 0], top, [0] * 3], 1e-5),
        ("motion", [[0, 0]] * 3, 0),
        ("sample_count", [16] * 3, 0),
    ]:
        result = [passes[aov][pixel] for pixel in (FLOOR, BALL_TOP, SKY)]
        np.testing.assert_allclose(result, expected, atol=tolerance, err_msg=aov)
    assert [passes["alpha"][pixel] for pixel in (FLOOR, BALL_TOP, SKY)] == [1, 1, 0]


def test_positions_are_in_the_world_also_far_from_its_origin(renderer):
    camera = {**facing_camera(), "position": [20000, 0, 5], "target": [20000, 0, 0]}
    document = alone(square("m", translation=[20000, 0, 0]), {}, camera=camera)
    result = picture(renderer, document, **SIZE, aov="position")
    np.testing.assert_allclose(result[FLOOR], [19999.25, 0.75, 0], atol=0.002)


def test_variance_is_that_of_the_pixels_mean(renderer):
    settings = {**SIZE, "sampler": "random"}
    variance = picture(renderer, SCENE, **settings, aov="variance")
    spread = np.var([renderer.picture(**settings, seed=seed) for seed in range(48)], axis=0, ddof=1)
    np.testing.assert_allclose(variance.mean(axis=(0, 1)), spread.mean(axis=(0, 1)), rtol=0.15)
    veil = alone(square("m", 9), lambert(0, base_color=[0, 0, 0, 0.5], alpha_mode="blend"))
    mean = picture(renderer, veil, **SIZE, camera=facing_camera())
    variance = renderer.picture(**SIZE, camera=facing_camera(), aov="variance")
    np.testing.assert_allclose(variance, mean * (1 - mean) / 15, atol=1e-7)


@pytest.mark.parametrize(
    ("aov", "keys"), [("object_id", ["floor", "ball"]), ("material_id", ["grey", "red"])]
)
def test_ids_have_names_and_outlast_other_objects(renderer, aov, keys):
    ids = picture(renderer, SCENE, **SIZE, aov=aov)
    names = frame(renderer, aov=aov, format="npy")["names"]
    assert [names[str(ids[pixel])] for pixel in (FLOOR, BALL_TOP)] == keys
    assert (ids[SKY], len(np.unique(ids))) == (0, 3)
    np.testing.assert_array_equal(np.array(png(renderer, aov=aov))[..., :3] @ [65536, 256, 1], ids)
    more = {
        "materials": {"a": {}, **SCENE["materials"]},
        "objects": {"a": square("a", 0.5, -1), **SCENE["objects"]},
    }
    np.testing.assert_array_equal(picture(renderer, SCENE | more, **SIZE, aov=aov), ids)


def test_ids_may_be_given_and_are_inherited(renderer):
    document = alone(square("m", parent="group"), {"id": 16777215}, camera=facing_camera())
    document["objects"]["group"] = {"id": 7}
    assert picture(renderer, document, **SIZE, aov="object_id")[FLOOR] == 7
    assert renderer.picture(**SIZE, aov="material_id")[FLOOR] == 16777215


def test_a_keys_id_never_changes_and_gives_way_to_those_that_are_given(renderer):
    floor, ball = 13616670, 15464701
    for taken in (0, 5000, 1, 0):
        groups = {f"group{i}": {"id": floor + i} for i in range(taken)}
        document = SCENE | {"objects": SCENE["objects"] | groups}
        ids = picture(renderer, document, **SIZE, aov="object_id")
        assert (ids[FLOOR], ids[BALL_TOP]) == (floor + taken, ball)


@pytest.mark.parametrize(("threshold", "depth"), [(0, 4), (0.25, 4), (0.35, 5), (1, 5)])
def test_depth_sees_a_veil_by_the_alpha_threshold(renderer, threshold, depth):
    document = alone(square("m", z=1), {"base_color": [1, 1, 1, 0.3], "alpha_mode": "blend"})
    document["objects"]["wall"] = {"quad": square("")["quad"]}
    result = picture(
        renderer, document, **SIZE, camera=facing_camera(), aov="depth", alpha_threshold=threshold
    )
    assert result[FLOOR] == pytest.approx(depth)


@pytest.mark.parametrize("shape", [{"sphere": {}}, box([-1] * 3, [1] * 3, "")])
def test_passes_see_through_the_boundary_of_a_medium(renderer, shape):
    document = alone(shape, glass(ior=1), camera=facing_camera(0.5))
    document["objects"]["wall"] = {"quad": square("", 9, -2)["quad"]}
    np.testing.assert_allclose(picture(renderer, document, **SIZE, aov="depth"), 7, rtol=1e-6)


@pytest.mark.parametrize("encoding", ["base64", "binary"])
def test_outputs_equal_single_renders_and_leave_the_colour_alone(renderer, encoding):
    renderer.call("scene.load", document=SCENE)
    reply = frame(
        renderer, format="npy", encoding=encoding, outputs=[{"aov": aov} for aov in PASSES]
    )
    rest = io.BytesIO(reply.get("file", b""))
    for aov, output in zip(PASSES, reply["outputs"], strict=True):
        file = (
            rest.read(output["bytes"]) if encoding == "binary" else base64.b64decode(output["data"])
        )
        assert (output["aov"], "names" in output) == (aov, aov.endswith("_id"))
        np.testing.assert_array_equal(np.load(io.BytesIO(file)), renderer.picture(**SIZE, aov=aov))
    assert not rest.read()


@pytest.mark.parametrize("half", [False, True])
def test_mitsuba_reads_every_layer_of_an_exr(renderer, tmp_path, half):
    renderer.call("scene.load", document=SCENE)
    aovs = [aov for aov in PASSES if aov != "alpha"]
    (tmp_path / "a.exr").write_bytes(frame(renderer, format="exr", aov=aovs, half=half)["file"])
    bitmap = mitsuba().Bitmap(str(tmp_path / "a.exr"))
    layers = {}
    for number, field in enumerate(bitmap.struct_()):
        layers.setdefault(field.name[:-2] or "color", []).append(np.array(bitmap)[..., number])
    assert set(layers) == set(aovs)
    for aov, channels in layers.items():
        expected = np.atleast_3d(renderer.picture(**SIZE, aov=aov))
        if not half:
            np.testing.assert_array_equal(np.dstack(channels), expected, aov)
        elif not aov.endswith("_id"):  # Mitsuba narrows every channel to the colour's type.
            np.testing.assert_allclose(np.dstack(channels), expected, 1e-3, 1e-7, err_msg=aov)


def test_an_exr_of_depth_or_motion_alone_has_the_channels_that_image_readers_need(cpu, tmp_path):
    def channels(aov):
        (tmp_path / "a.exr").write_bytes(frame(cpu, format="exr", aov=aov)["file"])
        bitmap = mitsuba().Bitmap(str(tmp_path / "a.exr"))
        return {f.name: np.array(bitmap)[..., i] for i, f in enumerate(bitmap.struct_())}

    cpu.call("scene.load", document=SCENE)
    depth, expected = channels("depth"), cpu.picture(**SIZE, aov="depth")
    assert expected.any()
    np.testing.assert_equal(depth, {"Y": expected, "Z": expected})
    motion = channels("motion")
    assert set(motion) == set("RGB")
    assert not motion["B"].any()


def shown(renderer, color, document=None, **settings):
    """The sRGB values of an even sky."""
    renderer.call(
        "scene.load", document={"environment": {"color": list(color)}, **(document or {})}
    )
    return np.array(png(renderer, spp=1, **settings))[0, 0, :3] / 255


def test_tone_maps_have_their_published_values(renderer):
    def linear(color, **settings):
        return to_linear(shown(renderer, color, **settings))

    grey = [0.18] * 3
    np.testing.assert_allclose(
        linear([0.1, 0.2, 3], tonemap="none", exposure=1), [0.2, 0.4, 1], atol=0.004
    )
    np.testing.assert_allclose(linear([0.54, 0.34, 0.14]), [0.5, 0.3, 0.1], atol=0.004)
    np.testing.assert_allclose(linear([1.04] * 3), 0.88, atol=0.004)
    np.testing.assert_allclose(linear(grey, tonemap="agx"), 0.18, atol=0.004)
    np.testing.assert_allclose(linear(grey, tonemap="aces"), 0.104, atol=0.004)


@pytest.mark.parametrize("size", [2, 5])
def test_looks_are_looked_up_after_the_tone_map(renderer, assets, size):
    steps = np.linspace(0, 1, size)
    cube = [f"{b} {1 - r} {g * r}" for b in steps for g in steps for r in steps]
    (assets / "3d.cube").write_text("\n".join(['TITLE "swap"', f"LUT_3D_SIZE {size}", *cube, ""]))
    curve = [f"{1 - x} {x / 2} {x}" for x in steps]
    (assets / "1d.cube").write_text(
        "\n".join([f"LUT_1D_SIZE {size}", "DOMAIN_MAX 1 1 2", *curve, ""])
    )
    looks = {"looks": {name: {"file": f"{name}.cube"} for name in ("1d", "3d")}}
    color = to_linear(np.array([0.3, 0.6, 0.8]))
    for look, expected in [
        (None, [0.3, 0.6, 0.8]),
        ("1d", [0.7, 0.3, 0.4]),
        ("3d", [0.8, 0.7, 0.18]),
    ]:
        np.testing.assert_allclose(
            shown(renderer, color, looks, tonemap="none", look=look), expected, atol=0.004
        )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"seed": 2**53 - 1, "first_sample": 3, "exposure": 0.1, "tonemap": "agx", "filter": "tent"},
        {"region": [1, 2, 9, 7], "background": "transparent", "noise": 0.1, "spp": 128},
        {"camera": {"position": [0.1, 1 / 3, 4], "projection": "perspective", "aperture": 0.1}},
        {
            "camera": {
                "projection": "perspective",
                "intrinsics": {"fx": 30, "fy": 31, "cx": 7, "cy": 5},
            }
        },
        {"aov": "normal"},
    ],
)
def test_a_png_holds_the_request_that_makes_it_again(renderer, settings):
    renderer.call("scene.load", document=SCENE)
    first = png(renderer, **settings)
    again = renderer.call("render", **json.loads(first.text["photond"]))
    np.testing.assert_array_equal(Image.open(io.BytesIO(base64.b64decode(again["data"]))), first)


def test_a_png_says_that_its_colour_is_srgb_and_its_data_is_not(renderer):
    renderer.call("scene.load", document=SCENE)
    info = png(renderer).info
    assert "srgb" in info
    assert info["gamma"] == pytest.approx(1 / 2.2, abs=1e-4)
    assert "srgb" not in png(renderer, aov="normal").info


def test_noise_stops_calm_pixels_at_their_target(renderer):
    settings = {"width": 24, "height": 12, "spp": 1024, "noise": 0.02}
    counts = picture(renderer, SCENE, **settings, aov="sample_count")
    assert counts[SKY] == counts.min() <= 64
    assert counts.max() >= 256
    color, error = (
        renderer.picture(**settings),
        np.sqrt(renderer.picture(**settings, aov="variance")),
    )
    assert (error.sum(2) / color.sum(2))[counts < 1024].max() < 0.025
    for count in np.unique(counts):
        plain = renderer.picture(width=24, height=12, spp=int(count))
        np.testing.assert_array_equal(color[counts == count], plain[counts == count])


def test_noise_gives_the_same_bits_when_it_is_continued(renderer):
    settings = {"width": 24, "height": 12, "noise": 0.03}
    renderer.call("scene.load", document=SCENE)
    for spp in (5, 37, 64, 100, 700):
        renderer.call("view.set", view="calm", **settings, spp=spp)
        for aov in ("color", "sample_count"):
            result = renderer.picture("frame.get", view="calm", wait=True, aov=aov)
            np.testing.assert_array_equal(result, renderer.picture(**settings, spp=spp, aov=aov))
    renderer.call("view.delete", view="calm")


@pytest.mark.parametrize(
    ("params", "word"),
    [
        ({"aov": "dept"}, "depth"),
        ({"aov": []}, "aov"),
        ({"aov": ["color", "depth"], "format": "png"}, "aov"),
        ({"passes": ["shiny"]}, "passes"),
        ({"outputs": []}, "outputs"),
        ({"outputs": [{"encoding": "binary"}, {"encoding": "base64"}]}, "encoding"),
        ({"outputs": [{}, {}], "encoding": "raw"}, "raw"),
        ({"look": "sepia"}, "sepia"),
        ({"noise": 0.1, "first_sample": 4}, "noise"),
        ({"shutter": -1}, "shutter"),
        ({"alpha_threshold": 2}, "alpha_threshold"),
    ],
)
def test_a_bad_output_is_refused_by_name(daemon, client, params, word):
    client.call("scene.load", document=BALL)
    with daemon.connect() as other:
        assert word in other.error("render", **SMALL, **params).message
    assert client.picture(**SMALL).any()


def test_a_view_refuses_a_pass_that_it_does_not_keep(client):
    client.call("scene.load", document=SCENE)
    client.call("view.set", **SIZE, passes=["normal"])
    assert "passes" in client.error("frame.get", aov="albedo").message
    for aov in ("normal", "depth"):
        result = client.picture("frame.get", wait=True, aov=aov)
        np.testing.assert_array_equal(result, client.picture(**SIZE, aov=aov))
