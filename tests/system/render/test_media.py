"""Fog, grids and the insides of solids, against closed forms."""

import numpy as np
import pytest
from documents import (
    WHITE_SKY,
    alone,
    box,
    facing_camera,
    floor_color,
    fresnel,
    glass,
    lambert,
    lamp,
    picture,
    room,
    square,
)
from grids import nanovdb_bytes
from models import Gltf

CUBE = {"min": [-1, -1, -1], "max": [1, 1, 1]}
BLACK = [0, 0, 0]
TINT = np.array([0.9, 0.5, 0.2])
TINTED = {"attenuation_color": TINT.tolist(), "attenuation_distance": 1}
SUN = {"sun": {"type": "sun", "direction": [0, 0, -1], "intensity": 2 * np.pi}}


def seen(renderer, document, **settings):
    """Along the Z axis."""
    result = picture(renderer, document, camera=facing_camera(0.01), **settings)
    return result.mean(axis=(0, 1), dtype=float)


def absorbers(assets, kind):
    """Each has an optical depth of 1 along the Z axis."""
    np.save(
        assets / "wedge.npy",
        np.linspace(0, 1, 21, dtype="f4")[:, None, None] * np.ones((3, 2), "f4"),
    )
    fog = {"bounds": CUBE, "albedo": BLACK}
    return {
        "fog": {"a": {**fog, "density": 0.5}},
        "grid": {"a": {**fog, "file": "wedge.npy"}},
        "both": {"a": {**fog, "density": 0.25}, "b": {**fog, "file": "wedge.npy", "density": 0.5}},
    }[kind]


@pytest.mark.parametrize("kind", ["fog", "grid", "both"])
def test_a_medium_dims_the_view_by_beer_and_lambert(renderer, assets, kind):
    document = {"media": absorbers(assets, kind), "environment": WHITE_SKY}
    np.testing.assert_allclose(seen(renderer, document, spp=1024), np.exp(-1), rtol=0.01)
    alpha = renderer.picture(
        camera=facing_camera(0.01), width=16, height=16, aov="alpha", background="transparent"
    )
    assert alpha.mean() == pytest.approx(1 - np.exp(-1), rel=0.01)


@pytest.mark.parametrize("kind", ["fog", "grid", "both"])
@pytest.mark.parametrize(
    "lights", [SUN, {"bulb": {"position": [0, 0, 10], "intensity": 200 * np.pi}}]
)
def test_a_medium_dims_a_light_by_beer_and_lambert(renderer, assets, kind, lights):
    media = {key: {**medium, "parent": "up"} for key, medium in absorbers(assets, kind).items()}
    # A shadow ray's random numbers are a hash of the ray. A small floor has more distinct points.
    objects = {"up": {"translation": [0, 0, 3]}, "floor": square("floor", 0.01)}
    result = floor_color(renderer, objects, media=media, lights=lights, spp=512)
    np.testing.assert_allclose(result, np.exp(-1), rtol=0.01)


@pytest.mark.parametrize("ior", [1, 1.33])
def test_a_lamp_inside_a_liquid_is_dimmed_by_its_depth(renderer, ior):
    objects = {"water": box([-1] * 3, [1] * 3, "water"), "lamp": square("lamp", 0.5, -0.5)}
    document = {
        "materials": {"water": glass(ior=ior, **TINTED), "lamp": lamp(1)},
        "objects": objects,
    }
    expected = TINT**1.5 * (1 - fresnel(1, ior)) / ior**2
    np.testing.assert_allclose(seen(renderer, document), expected, rtol=0.005)


@pytest.mark.parametrize(("height", "depth"), [(3, 1), (0.5, 0.5)])
def test_a_floor_inside_a_liquid_is_lit_and_seen_through_it(renderer, height, depth):
    objects = {"water": box([-1] * 3, [1] * 3, "water"), "floor": square("floor", 0.5)}
    document = {
        "materials": {"water": glass(ior=1, **TINTED), "floor": lambert(0.5)},
        "objects": objects,
    }
    document["lights"] = {"bulb": {"position": [0, 0, height], "intensity": 2 * np.pi * height**2}}
    np.testing.assert_allclose(seen(renderer, document, spp=16), TINT ** (1 + depth), rtol=0.005)


@pytest.mark.parametrize(("z", "way"), [(-1, 3), (3, 2)])
def test_a_camera_inside_a_liquid_sees_through_it(renderer, z, way):
    objects = {"water": box([-9, -9, 2], [9] * 3, "water"), "lamp": square("lamp", z=z)}
    document = {"materials": {"water": glass(ior=1, **TINTED), "lamp": lamp(1)}, "objects": objects}
    np.testing.assert_allclose(seen(renderer, document, spp=4), TINT**way, rtol=0.005)


@pytest.mark.parametrize("overlap", [0, 0.001])
def test_a_liquid_between_glass_walls_has_no_air_between(renderer, overlap):
    objects = {
        "near": box([-1, -1, 0.5], [1, 1, 1], "glass"),
        "water": box([-1, -1, -0.5 - overlap], [1, 1, 0.5 + overlap], "water"),
        "far": box([-1, -1, -1], [1, 1, -0.5], "glass"),
        "lamp": square("lamp", z=-2),
    }
    materials = {"glass": glass(ior=1.8), "water": glass(ior=1.33, **TINTED), "lamp": lamp(1)}
    # Stokes's sum for a wall's two faces, and then for the two walls.
    outer, inner = fresnel(1, 1.8), fresnel(1, 1.8 / 1.33)
    wall = (1 - outer) * (1 - inner) / (1 - outer * inner)
    expected = wall**2 * TINT / (1 - ((1 - wall) * TINT) ** 2)
    result = seen(renderer, {"materials": materials, "objects": objects}, max_bounces=40)
    np.testing.assert_allclose(result, expected, rtol=0.005)


def test_a_solid_pushes_fog_aside(renderer):
    fog = {"bounds": CUBE, "albedo": BLACK}
    document = alone({"sphere": {"radius": 0.75}}, glass(ior=1), media={"fog": fog})
    np.testing.assert_allclose(seen(renderer, document), np.exp(-0.5), rtol=0.01)


@pytest.mark.parametrize("g", [-0.5, 0, 0.7])
def test_fog_scatters_the_sun_back_by_henyey_and_greenstein(renderer, g):
    fog = {"bounds": CUBE, "density": 0.5, "albedo": TINT.tolist(), "anisotropy": g}
    result = seen(renderer, {"media": {"fog": fog}, "lights": SUN}, max_bounces=1)
    phase = (1 - g * g) / (1 + g) ** 3 / (4 * np.pi)
    np.testing.assert_allclose(result, 2 * np.pi * TINT * phase * (1 - np.exp(-2)) / 2, rtol=0.01)


@pytest.mark.parametrize("kind", ["fog", "grid", "interior", "milk"])
def test_white_media_vanish_in_a_furnace(renderer, assets, kind):
    if kind in ("interior", "milk"):
        material = glass(ior=1.35 if kind == "milk" else 1, scatter_albedo=[1, 1, 1], **TINTED)
        document = alone({"sphere": {}}, material)
    else:
        medium = absorbers(assets, kind)["a"] | {"albedo": [1, 1, 1], "density": 2}
        document = {"media": {"a": medium}, "environment": WHITE_SKY}
    np.testing.assert_allclose(seen(renderer, document, max_bounces=500), 1, rtol=0.01)


def test_nanovdb_equals_npy_and_knows_its_place(renderer, assets):
    grid = np.random.default_rng(5).uniform(0.1, 1, (9, 5, 13)).astype("f4")
    padded, first = np.pad(grid, 1), np.array([-7, -2, -4])
    np.save(assets / "cloud.npy", padded)
    (assets / "cloud.nvdb").write_bytes(nanovdb_bytes(grid, 0.125, first))
    low = (first - 1.5) * 0.125
    bounds = {"min": low.tolist(), "max": (low + 0.125 * np.array(padded.shape[::-1])).tolist()}
    a, b = (
        picture(
            renderer,
            {"media": {"cloud": {**medium, "density": 3}}, "lights": SUN},
            camera=facing_camera(),
            width=8,
            height=8,
            spp=32,
        )
        for medium in ({"file": "cloud.npy", "bounds": bounds}, {"file": "cloud.nvdb"})
    )
    assert a.any()
    np.testing.assert_array_equal(a, b)


def test_a_ramp_colours_a_grid_by_its_value(renderer, assets):
    np.save(assets / "steps.npy", np.array([[[1, 1, 4, 4]]], "f4"))
    medium = {"file": "steps.npy", "bounds": CUBE, "density": 5, "ramp": [[1, 0, 0], [0, 0, 1]]}
    document = {"media": {"a": medium}, "lights": SUN, "camera": facing_camera()}
    result = picture(renderer, document, max_bounces=1, spp=64)
    np.testing.assert_allclose(result[:, :4].mean(axis=(0, 1)) * 4, [0.75, 0, 0.25], atol=0.02)
    np.testing.assert_allclose(result[:, 12:].mean(axis=(0, 1)) * 4, [0, 0, 1], atol=0.02)


@pytest.mark.parametrize(
    ("medium", "word"),
    [
        ({"density": -1}, "density"),
        ({"bounds": {"min": [0, 0, 0], "max": [1, 0, 1]}}, "bounds"),
        ({"ramp": [[1, 1, 1]]}, "ramp"),
        ({"file": "flat.npy"}, "flat.npy"),
        ({"file": "absent.nvdb"}, "absent.nvdb"),
        ({"file": "ones.npy", "density": 1e12}, "density"),
    ],
)
def test_a_bad_medium_is_refused_by_name(renderer, assets, medium, word):
    np.save(assets / "flat.npy", np.ones(4, "f4"))
    np.save(assets / "ones.npy", np.ones((2, 2, 2), "f4"))
    assert word in renderer.error("scene.load", document={"media": {"m": medium}}).message
    assert picture(renderer, {"environment": WHITE_SKY}, spp=1).mean() == 1


@pytest.mark.parametrize("scale", [[1, 1, 0.5], [-2, 1, 0.5]])
@pytest.mark.parametrize("shape", ["sphere", "box", "instance"])
def test_a_stretched_or_mirrored_solid_tints_a_shadow(renderer, assets, shape, scale):
    solid = {"sphere": {}} if shape == "sphere" else box([-1] * 3, [1] * 3, "")
    if shape == "instance":
        model = Gltf(nodes=[{"mesh": 0, "translation": [5 * i, 0, 0]} for i in range(40)])
        model.attributes["POSITION"] = model.accessor(solid["mesh"]["positions"])
        model.primitive["indices"] = model.accessor(np.ravel(solid["mesh"]["triangles"]), "<u2")
        solid = model.placed(assets)
    solid |= {"material": "ink", "scale": scale, "translation": [0, 0, 2]}
    lights = {"bulb": {"position": [0, 0, 10], "intensity": 200 * np.pi}}
    result = floor_color(
        renderer, {"it": solid}, {"ink": glass(ior=1, **TINTED)}, lights=lights, spp=4
    )
    np.testing.assert_allclose(result, TINT, rtol=0.005)


@pytest.mark.parametrize("turn", [[0, 0, 0], [20, 35, 50]])
@pytest.mark.parametrize("ior", [1, 1.5])
def test_touching_solids_of_one_index_have_no_boundary_at_any_angle(renderer, turn, ior):
    def render(objects):
        materials = {"a": glass(ior=ior, **TINTED), "b": glass(ior=ior, **TINTED)}
        materials["b"]["attenuation_distance"] = 1.0001
        lights = {"bulb": {"position": [0, 3, 3], "intensity": 30}}
        objects["floor"] = square("floor", 9, -2)
        document = {
            "materials": {**materials, "floor": lambert(0.5)},
            "objects": objects,
            "lights": lights,
        }
        document |= {"environment": {"intensity": 0.3}, "camera": facing_camera(1.5)}
        return picture(renderer, document, max_bounces=60, spp=128).mean(axis=(0, 1))

    halves = {
        "a": box([-1, -1, -1], [1, 1, 0.1], "a", rotation=turn),
        "b": box([-1, -1, 0.1], [1, 1, 1], "b", rotation=turn),
    }
    whole = {"a": box([-1] * 3, [1] * 3, "a", rotation=turn)}
    np.testing.assert_allclose(render(halves), render(whole), rtol=0.01)


@pytest.mark.parametrize("kind", ["fog", "interior", "pane"])
def test_a_glowing_room_stays_even_with_white_media_in_it(renderer, kind):
    """Its walls are found both by aiming and by chance, so wrong weights would show."""
    white = glass(ior=1, scatter_albedo=[1, 1, 1], **TINTED)
    materials = {"wall": lamp(1), "white": white, "pane": glass(thickness=0)}
    document = {"materials": materials, "objects": room("wall")}
    if kind == "fog":
        document["media"] = {"fog": {"density": 1.5, "anisotropy": 0.5}}
    else:
        document["objects"]["it"] = box([-0.7] * 3, [0.7] * 3, "white")
    if kind == "pane":
        document["objects"]["pane"] = square("pane", 0.9, -0.8)
    result = picture(renderer, document, camera=facing_camera(0.6, 0.9), max_bounces=200, spp=128)
    np.testing.assert_allclose(result.mean(axis=(0, 1)), 1, rtol=0.01)
