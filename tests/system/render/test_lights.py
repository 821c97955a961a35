"""Lights, environments and backgrounds, against closed forms."""

import io

import numpy as np
import pytest
from documents import (
    WHITE_SKY,
    alone,
    facing_camera,
    floor_color,
    floor_radiance,
    hdr_bytes,
    lambert,
    lamp,
    mitsuba,
    picture,
    quad,
    square,
    texture,
    to_linear,
)
from models import Gltf
from PIL import Image

ALL_AROUND = {"position": [0, 0, 0], "target": [0, 0, 1], "projection": "panoramic"}
DOWN = [0, 0, -1]


@pytest.mark.parametrize("radius", [1e-4, 0.1, 3])
def test_a_bulbs_radius_leaves_its_light_alone(renderer, radius):
    bulb = {"position": [3, 0, 4], "intensity": 50, "radius": radius}
    assert floor_radiance(renderer, lights={"b": bulb}, spp=32) == pytest.approx(
        0.8 / np.pi, rel=0.005
    )


@pytest.mark.parametrize("angle", [0, 15, 25, 35, 50])
@pytest.mark.parametrize("radius", [0, 0.05])
def test_a_spot_fades_as_in_gltf(renderer, angle, radius):
    way = [np.sin(np.radians(angle)), 0, -np.cos(np.radians(angle))]
    spot = {"type": "spot", "position": [0, 0, 2], "direction": way, "radius": radius}
    spot |= {"inner_cone_angle": 20, "outer_cone_angle": 40, "intensity": 8 * np.pi}
    cosine, inner, outer = np.cos(np.radians([angle, 20, 40]))
    expected = np.clip((cosine - outer) / (inner - outer), 0, 1) ** 2
    assert floor_radiance(renderer, lights={"s": spot}, spp=4) == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("angle", [0, 0.01, 0.53, 60])
def test_a_suns_intensity_is_its_irradiance(renderer, angle):
    sun = {"type": "sun", "direction": [3, 0, -4], "intensity": 2 * np.pi, "angle": angle}
    assert floor_radiance(renderer, lights={"s": sun}, spp=64) == pytest.approx(0.8, rel=0.005)


@pytest.mark.parametrize(
    "light",
    [
        {"position": [0, 0, 100], "radius": 1, "intensity": 1e4},
        {"type": "sun", "angle": np.degrees(0.02)},
    ],
    ids=["bulb", "sun"],
)
def test_an_edge_hides_a_segment_of_a_lights_disc(renderer, light):
    shade = {"shade": quad([0.25, -9, 50], [9, 0, 0], [0, 18, 0], "floor")}
    result = floor_radiance(renderer, shade, lights={"l": {**light, "direction": DOWN}})
    hidden = (np.arccos(0.5) - 0.5 * 0.75**0.5) / np.pi
    assert result == pytest.approx(0.5 / np.pi * (1 - hidden), rel=0.01)


def test_lights_of_all_kinds_add_up(renderer):
    lights = {
        "a": {"position": [0, 0, 1], "color": [1, 0, 0]},
        "b": {"type": "spot", "position": [0, 0, 2], "direction": DOWN, "color": [0, 8, 0]},
        "c": {"type": "sun", "direction": DOWN, "color": [0, 0, 1]},
        "d": {"type": "sun", "direction": DOWN, "color": [0, 0, 2], "angle": 5},
        "off": {"position": [0, 0, 1], "visible": False},
    }
    result = floor_color(renderer, lights=lights, environment={"intensity": 0.1})
    np.testing.assert_allclose(result, 0.5 * (np.array([1, 2, 3]) / np.pi + 0.1), rtol=0.01)


@pytest.mark.parametrize(("kind", "falloff"), [("point", 4), ("spot", 4), ("directional", 1)])
@pytest.mark.parametrize(
    ("generator", "unit"), [("by hand", 1), ("Khronos glTF Blender I/O v4.2.57", 683)]
)
def test_gltf_lights_are_in_candela_and_lux(renderer, assets, kind, falloff, generator, unit):
    model = Gltf(nodes=[{"translation": [0, 0, 2], "scale": [3, 3, 3]}])
    model["asset"]["generator"] = generator
    light = {"type": kind, "intensity": 10, "color": [1, 0.5, 0.25]}
    model.extend(
        model, "KHR_lights_punctual", lights=[light | ({"spot": {}} if kind == "spot" else {})]
    )
    model.extend(model["nodes"][0], "KHR_lights_punctual", light=0)
    expected = 0.5 / np.pi * 10 / falloff * np.array(light["color"])
    for keys, factor in [({}, 1 / unit), ({"light_scale": 2}, 2)]:
        result = floor_color(renderer, {"m": model.placed(assets, **keys)}, spp=1)
        np.testing.assert_allclose(result, expected * factor, rtol=0.005)


@pytest.mark.parametrize("half", [0.2, 2])
def test_a_textured_lamp_gives_the_sum_of_its_texels(renderer, assets, half):
    texels = np.random.default_rng(2).integers(0, 256, (4, 4, 3))
    texels[1:3, 0] = 0
    material = lamp(1, emissive_texture=texture(assets, "glow", texels, filter="nearest"))
    panel = quad([0, 0, 1], [0, half, 0], [half, 0, 0], "lamp")
    result = floor_color(renderer, {"lamp": panel}, {"lamp": material})
    x = (np.arange(200) + 0.5) / 200 * half
    weights = (1 + x[::-1, None] ** 2 + x**2) ** -2 * (half / 200) ** 2
    radiance = to_linear(texels / 255).repeat(50, 0).repeat(50, 1)
    np.testing.assert_allclose(result, 0.5 / np.pi * np.tensordot(weights, radiance), rtol=0.01)


def smooth_sky(x, y, z):
    return 1.1 + np.dstack(np.broadcast_arrays(x, y, z)) / np.sqrt(x**2 + y**2 + z**2)[..., None]


def latlong(height, rotation=0):
    down, across = (np.mgrid[:height, : 2 * height] + 0.5) * np.pi / height
    across -= np.radians(-rotation)
    return np.sin(down) * np.sin(across), np.cos(down), -np.sin(down) * np.cos(across)


def sky_files(folder, layout):
    """The faces are those of the cube map table in the OpenGL specification."""
    t, s = (np.mgrid[:32, :32] + 0.5) / 16 - 1
    axes = [(1, -t, -s), (-1, -t, s), (s, 1, t), (s, -1, -t), (s, -t, 1), (-s, -t, -1)]
    faces = [smooth_sky(*direction) for direction in axes]
    if layout == "faces":
        for number, face in enumerate(faces):
            (folder / f"face{number}.hdr").write_bytes(hdr_bytes(face))
        return {"faces": [f"face{number}.hdr" for number in range(6)]}
    cross = [[0, 2, 0, 0], [1, 4, 0, 5], [0, 3, 0, 0]]
    whole = {
        "latlong": smooth_sky(*latlong(64)),
        "row": np.hstack(faces),
        "column": np.vstack(faces),
        "cross": np.vstack([np.hstack([faces[i] for i in row]) for row in cross]),
    }
    (folder / f"{layout}.hdr").write_bytes(hdr_bytes(whole[layout]))
    return {"file": f"{layout}.hdr", "projection": "latlong" if layout == "latlong" else "cube"}


@pytest.mark.parametrize("layout", ["latlong", "row", "column", "cross", "faces"])
@pytest.mark.parametrize("rotation", [0, 70])
def test_every_layout_gives_the_same_environment(renderer, assets, layout, rotation):
    environment = {**sky_files(assets, layout), "rotation": rotation}
    seen = picture(renderer, {"environment": environment}, camera=ALL_AROUND, width=32, spp=16)
    np.testing.assert_allclose(seen, smooth_sky(*latlong(16, rotation)), atol=0.035)
    facing = np.array([-np.sin(np.radians(rotation)), 0, np.cos(np.radians(rotation))])
    lit = floor_color(renderer, environment=environment, spp=64)
    np.testing.assert_allclose(lit, 0.5 * (1.1 + 2 / 3 * facing), atol=0.007)


def test_an_exr_environment_equals_the_same_hdr(renderer, assets):
    sky = np.random.default_rng(4).integers(1, 256, (5, 11, 3)).astype("f4") / 16
    (assets / "same.hdr").write_bytes(hdr_bytes(sky))
    mitsuba().Bitmap(sky).write(str(assets / "same.exr"))
    pictures = [
        picture(renderer, alone({"sphere": {}}, lambert(0.5), environment={"file": name}), spp=4)
        for name in ("same.hdr", "same.exr")
    ]
    np.testing.assert_array_equal(*pictures)


@pytest.mark.parametrize(
    ("elevation", "azimuth", "rotation"), [(45, 0, 0), (20, 100, 0), (30, -60, 25)]
)
def test_the_skys_sun_is_where_it_is_put(renderer, elevation, azimuth, rotation):
    sky = {"sun_elevation": elevation, "sun_azimuth": azimuth}
    up, around = np.radians([elevation, azimuth + rotation])
    way = np.array([np.cos(up) * np.sin(around), np.sin(up), np.cos(up) * np.cos(around)])
    document = {"environment": {"sky": sky, "rotation": rotation}}
    camera = {"position": [0, 0, 0], "target": way.tolist(), "fov": 1}
    disc = picture(renderer, document, camera=camera, width=32, height=32, spp=1).mean(axis=2) > 100
    assert np.argwhere(disc).mean(axis=0) == pytest.approx([15.5, 15.5], abs=0.3)
    assert disc.mean() == pytest.approx(np.pi / 4 * 0.53**2, rel=0.05)
    beside, opposite = (
        renderer.picture(camera={**camera, "target": target.tolist()}, width=1, height=1, spp=1)[
            0, 0
        ]
        for target in (way + np.array([0, 0.1, 0]), way * [-1, 1, -1])
    )
    assert beside.sum() > opposite.sum()
    assert opposite[2] > opposite[0]


def test_a_white_floor_at_noon_reads_about_1(renderer):
    floor = quad([-9, 0, 9], [18, 0, 0], [0, 0, -18], "m")
    document = alone(floor, lambert(1), environment={"sky": {"sun_elevation": 90}})
    result = picture(
        renderer, document, camera={"position": [0, 1, 1], "target": [0, 0, 0]}, spp=16
    )
    assert result.mean() == pytest.approx(1, rel=0.2)


def test_a_transparent_background_lights_but_does_not_show(renderer):
    half = quad([-2, -2, 0], [2.25, 0, 0], [0, 4, 0], "m")
    renderer.call("scene.load", document=alone(half, lambert(0.5), camera=facing_camera()))
    settings = {"width": 4, "height": 4, "spp": 64, "background": "transparent", "tonemap": "none"}
    coverage = np.array([1, 1, 0.5, 0])
    np.testing.assert_allclose(renderer.picture(**settings, aov="alpha")[1], coverage, atol=1e-6)
    np.testing.assert_allclose(renderer.picture(**settings)[1, :, 0], coverage / 2, atol=1e-6)
    png = Image.open(io.BytesIO(renderer.call("render", **settings, encoding="binary")["file"]))
    np.testing.assert_allclose(np.array(png)[1, :, 3], coverage * 255, atol=0.6)
    np.testing.assert_array_equal(np.array(png)[1, :3, :3], 188)


def test_an_exrs_colour_is_multiplied_by_its_alpha(renderer, tmp_path):
    veil = lambert(0, base_color=[0.5, 0.5, 0.5, 0.25], alpha_mode="blend")
    renderer.call("scene.load", document=alone(square("m", 2), veil, camera=facing_camera()))
    settings = {"width": 16, "height": 16, "background": "transparent", "encoding": "binary"}
    (tmp_path / "a.exr").write_bytes(renderer.call("render", **settings, format="exr")["file"])
    rgba = np.array(mitsuba().Bitmap(str(tmp_path / "a.exr")))
    np.testing.assert_allclose(rgba.mean(axis=(0, 1)), [0.125, 0.125, 0.125, 0.25], rtol=0.03)
    np.testing.assert_allclose(rgba[..., 0], rgba[..., 3] / 2, atol=1e-6)


def caught(**objects):
    materials = {"floor": lambert(0.5, shadow_catcher=True), "black": lambert(0), "lamp": lamp(3)}
    return {"materials": materials, "objects": {"floor": square("floor", 9), **objects}}


@pytest.mark.parametrize("lights", ["sky", "picture", "sun", "bulb", "lamp"])
def test_a_shadow_catcher_alone_cannot_be_seen(renderer, assets, lights):
    panel = quad([0, 0, 6], [0, 2, 0], [2, 0, 0], "lamp")
    document = caught(lamp=panel) if lights == "lamp" else caught()
    document["environment"] = sky_files(assets, "latlong") if lights == "picture" else WHITE_SKY
    if lights == "lamp":  # It would cast a shadow from the sky.
        del document["environment"]
    document["lights"] = {
        "sun": {"type": "sun", "direction": DOWN, "angle": 20, "visible": lights == "sun"},
        "bulb": {"position": [0, 1, 1], "visible": lights == "bulb"},
    }
    settings = {"camera": {"position": [0, -2, 4], "target": [0, 0, 0]}, "spp": 8}
    result = picture(renderer, document, **settings)
    assert not picture(renderer, document, **settings, background="transparent", aov="alpha").any()
    assert not picture(renderer, document, **settings, background="transparent").any()
    del document["objects"]["floor"]
    np.testing.assert_allclose(result, picture(renderer, document, **settings), rtol=1e-6)


def test_a_shadow_catcher_shows_the_share_of_light_that_is_hidden(renderer):
    ball = {"sphere": {"center": [0, 0, 2], "radius": 1}, "material": "black"}
    document = {**caught(ball=ball), "environment": {"color": [2, 2, 2]}}
    settings = {"camera": facing_camera(1e-3, 0.01), "width": 4, "height": 4, "spp": 1024}
    assert picture(renderer, document, **settings).mean() == pytest.approx(2 * 0.75, rel=0.01)
    alpha = renderer.picture(**settings, background="transparent", aov="alpha")
    assert alpha.mean() == pytest.approx(0.25, rel=0.01)


@pytest.mark.parametrize(
    ("document", "word"),
    [
        ({"lights": {"l": {"type": "sun", "direction": [0, 0, 0]}}}, "direction"),
        ({"lights": {"l": {"type": "laser"}}}, "spot"),
        ({"lights": {"l": {"radius": -1}}}, "radius"),
        ({"lights": {"l": {"parent": "nobody"}}}, "nobody"),
        ({"environment": {"file": "odd.hdr", "projection": "cube"}}, "cube"),
        ({"environment": {"faces": ["odd.hdr"] * 6}}, "faces"),
        ({"environment": {"file": "odd.hdr", "sky": {}}}, "sky"),
        ({"environment": {"sky": {"sun_elevation": 91}}}, "sun_elevation"),
    ],
)
def test_a_bad_light_is_refused_by_name(renderer, assets, document, word):
    (assets / "odd.hdr").write_bytes(hdr_bytes(np.ones((5, 7, 3))))
    assert word in renderer.error("scene.load", document=document).message
    assert picture(renderer, {"environment": WHITE_SKY}, spp=1).mean() == 1


@pytest.mark.parametrize("light", [{"position": [0, 0, 4]}, {"type": "sun", "direction": DOWN}])
def test_a_shadow_catcher_takes_a_lights_whole_shadow(renderer, light):
    shade = quad([0, -9, 2], [9, 0, 0], [0, 18, 0], "black")
    document = {**caught(shade=shade), "lights": {"l": light}, "camera": facing_camera(1, 1)}
    alpha = picture(renderer, document, background="transparent", aov="alpha", spp=4)
    np.testing.assert_allclose(alpha - (np.arange(16) >= 8), 0, atol=1e-5)


def test_a_coarse_smooth_ball_has_the_shadow_of_a_round_one(renderer):
    polar, turn = np.mgrid[0.01 : np.pi - 0.01 : 9j, 0 : 2 * np.pi : 17j].reshape(2, -1)
    points = np.column_stack(
        [np.sin(polar) * np.sin(turn), np.cos(polar), np.sin(polar) * np.cos(turn)]
    ).tolist()
    first = np.arange(9 * 17).reshape(9, 17)[:-1, :-1].reshape(-1, 1, 1)
    triangles = (first + np.array([[0, 17, 18], [0, 18, 1]])).reshape(-1, 3).tolist()
    mesh = {"positions": points, "normals": points, "triangles": triangles}
    to_sun = np.array([0.9, 0.4, 0.1]) / np.linalg.norm([0.9, 0.4, 0.1])
    document = {
        "materials": {"clay": lambert(1)},
        "objects": {"ball": {"mesh": mesh, "material": "clay"}},
        "lights": {"sun": {"type": "sun", "direction": (-to_sun).tolist(), "intensity": np.pi}},
        "camera": facing_camera(0.6),
    }
    renderer.call("scene.load", document=document)
    view = {"width": 48, "height": 48, "spp": 4, "max_bounces": 1}
    cosine = renderer.picture(**view, aov="normal") @ to_sun
    np.testing.assert_allclose(renderer.picture(**view)[..., 0], cosine.clip(0), atol=0.03)
