"""Pictures whose values are known from theory, on both back ends."""

import numpy as np
import pytest
from documents import (
    WHITE_SKY,
    box,
    facing_camera,
    floor_radiance,
    glass,
    hdr_bytes,
    lambert,
    lamp,
    picture,
    quad,
    room,
)
from PIL import Image

INSIDE = {"position": [0.1, 0.2, 0.3], "target": [1, 0.5, -1], "fov": 100}


@pytest.mark.parametrize("albedo", [0.18, 0.5, 1])
@pytest.mark.parametrize("scale", [1, [1, 2, 0.5]])
def test_a_lambert_sphere_under_a_white_sky_reads_its_albedo(renderer, albedo, scale):
    ball = {"sphere": {}, "material": "m", "scale": scale}
    document = {"materials": {"m": lambert(albedo)}, "objects": {"b": ball}}
    result = picture(renderer, {**document, "environment": WHITE_SKY}, camera=facing_camera(0.7))
    np.testing.assert_allclose(result, albedo, rtol=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("albedo", [0.2, 0.5, 0.8])
@pytest.mark.parametrize("sampler", ["sobol", "random"])
@pytest.mark.parametrize("walls", [room("m"), {"shell": {"sphere": {}, "material": "m"}}])
def test_a_closed_room_that_emits_1_reads_the_geometric_series(renderer, albedo, sampler, walls):
    material = lambert(albedo, emission=[1, 1, 1], double_sided="shell" in walls)
    document = {"materials": {"m": material}, "objects": walls, "camera": INSIDE}
    result = picture(renderer, document, max_bounces=200, sampler=sampler, spp=1024)
    assert result.mean() == pytest.approx(1 / (1 - albedo), rel=0.005)


@pytest.mark.parametrize("bounces", [0, 1, 2])
def test_max_bounces_counts_scatterings(renderer, bounces):
    document = {"materials": {"m": lambert(0.5, emission=[1, 1, 1])}, "objects": room("m")}
    result = picture(renderer, document, camera=INSIDE, max_bounces=bounces)
    assert result.mean() == pytest.approx(2 - 0.5**bounces, rel=0.005)


@pytest.mark.parametrize("half", [0.05, 1, 8])
@pytest.mark.parametrize("tiles", [1, 9])
def test_a_square_lamp_lights_a_floor_by_its_form_factor(renderer, half, tiles):
    side = 2 * half / tiles
    lamps = {
        f"{i},{j}": quad([i * side - half, j * side - half, 1], [0, side, 0], [side, 0, 0], "lamp")
        for i in range(tiles)
        for j in range(tiles)
    }
    x = half / np.hypot(1, half)
    expected = 0.5 * 3 * 4 / np.pi * x * np.arctan(x)
    assert floor_radiance(renderer, lamps, {"lamp": lamp(3)}) == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("radius", [0.01, 1.5])
def test_a_round_lamp_lights_a_floor_by_its_solid_angle(renderer, radius):
    ball = {"ball": {"sphere": {"center": [0, 0, 2], "radius": radius}, "material": "lamp"}}
    result = floor_radiance(renderer, ball, {"lamp": lamp(3)})
    assert result == pytest.approx(0.5 * 3 * (radius / 2) ** 2, rel=0.005)


def test_a_point_light_falls_off_with_the_square_and_the_cosine(renderer):
    result = floor_radiance(renderer, lights={"bulb": {"position": [3, 0, 4], "intensity": 50}})
    assert result == pytest.approx(0.5 / np.pi * 50 / 25 * 0.8, rel=0.005)


@pytest.mark.parametrize(("rotation", "facing"), [(0, 1), (60, 0.5), (-60, 0.5), (180, 0)])
def test_a_sun_in_the_environment_gives_its_full_power(renderer, assets, rotation, facing):
    sky = np.full((64, 128, 3), 0.25)
    sky[31:33, 63:65] = 262144  # Towards +Z.
    (assets / "sun.hdr").write_bytes(hdr_bytes(sky))
    result = floor_radiance(renderer, environment={"file": "sun.hdr", "rotation": rotation})
    sun = 262144 * 4 * (np.pi / 64) ** 2
    assert result == pytest.approx(0.5 * (0.25 + sun * facing / np.pi), rel=0.005)


def test_the_environment_has_plus_x_a_quarter_of_the_way_across(renderer, assets):
    sky = np.ones((4, 6, 3))
    sky[:2, :3] = 8
    (assets / "half.hdr").write_bytes(hdr_bytes(sky))
    for rotation, target, expected in [
        (0, [1, 1, 0], 8),
        (0, [-1, 1, 0], 1),
        (0, [1, -1, 0], 1),
        (90, [0, 1, -1], 8),
    ]:
        document = {"environment": {"file": "half.hdr", "rotation": rotation}}
        camera = {"position": [0, 0, 0], "target": target, "fov": 1}
        assert picture(renderer, document, camera=camera, spp=1).mean() == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "material",
    [{"metallic": 1}, {"metallic": 0}, {"transmission": 1}, {"transmission": 1, "thickness": 0}],
)
def test_smooth_white_materials_vanish_in_a_furnace(renderer, material):
    document = {
        "materials": {"m": {"base_color": [1, 1, 1], "roughness": 0, **material}},
        "objects": {"ball": {"sphere": {}, "material": "m"}},
        "environment": WHITE_SKY,
    }
    result = picture(renderer, document, camera=facing_camera(), max_bounces=100)
    assert result.mean() == pytest.approx(1, rel=0.005)


def test_a_solid_absorbs_by_the_length_of_the_way_through(renderer):
    tinted = {"attenuation_color": [0.9, 0.5, 0.2], "attenuation_distance": 1}
    clear = {"base_color": [1, 1, 1], "roughness": 0, "transmission": 1, "ior": 1}
    document = {
        "materials": {"m": {**clear, **tinted}},
        "objects": {"ball": {"sphere": {}, "material": "m"}},
        "environment": WHITE_SKY,
    }
    result = picture(renderer, document, camera=facing_camera(0.01), spp=4)
    np.testing.assert_allclose(result.mean(axis=(0, 1)), [0.81, 0.25, 0.04], rtol=0.005)


@pytest.mark.parametrize("radiance", [1e-8, 1, 1.6e9])
def test_the_film_holds_very_dim_and_very_bright_light(renderer, radiance):
    document = {"environment": {"color": [radiance] * 3}}
    result = picture(renderer, document, width=1, height=1, spp=100_000)
    np.testing.assert_allclose(result, radiance, rtol=1e-5)


def test_of_two_faces_back_to_back_the_one_turned_to_the_ray_shows(renderer):
    faces = {
        "a": quad([-2, -2, 0], [0, 4, 0], [4, 0, 0], "back", rotation=[20, 30, 0]),
        "b": quad([-2, -2, 0], [4, 0, 0], [0, 4, 0], "front", rotation=[20, 30, 0]),
    }
    document = {"materials": {"front": lamp(1), "back": lamp(5)}, "objects": faces}
    result = picture(renderer, document, camera=facing_camera(), spp=16)
    np.testing.assert_allclose(result, 1, rtol=1e-6)


def test_an_emitter_shines_from_its_front_also_when_mirrored(renderer):
    def seen(material, **transform):
        panel = quad([-2, -2, 0], [4, 0, 0], [0, 4, 0], "m", **transform)
        document = {"materials": {"m": material}, "objects": {"panel": panel}}
        return picture(renderer, document, camera=facing_camera(), spp=1).mean()

    assert seen(lamp(2)) == seen(lamp(2), scale=[-1, 1, 1]) == 2
    assert seen(lamp(2), rotation=[0, 180, 0]) == 0
    assert seen(lamp(2, double_sided=True), rotation=[0, 180, 0]) == 2


def textured(material):
    panel = quad([-1, -1, 0], [2, 0, 0], [0, 2, 0], "m")
    return {"materials": {"m": material}, "objects": {"panel": panel}, "environment": WHITE_SKY}


@pytest.mark.parametrize(
    ("wrap", "pad"), [("repeat",) * 2, ("clamp", "edge"), ("mirror", "symmetric")]
)
def test_a_texture_is_upright_linear_and_wrapped(renderer, assets, wrap, pad):
    texels = np.random.default_rng(1).integers(0, 256, (5, 7, 3), dtype=np.uint8)
    Image.fromarray(texels).save(assets / "texels.png")
    texture = {"file": "texels.png", "filter": "nearest", "wrap_u": wrap, "wrap_v": wrap}
    texture |= {"scale": [3, 3], "offset": [-1, -1]}
    document = textured(lambert(1, base_color_texture=texture))
    camera = facing_camera()
    document["objects"]["panel"]["scale"] = [21 / 15, 1, 1]
    result = picture(renderer, document, camera=camera, width=21, height=15, spp=64)
    srgb = np.pad(texels, [(5, 5), (7, 7), (0, 0)], "wrap" if pad == "repeat" else pad) / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    np.testing.assert_allclose(result, linear, atol=0.02)


@pytest.mark.parametrize(
    ("mode", "expected"), [("opaque", [0, 0]), ("mask", [1, 0]), ("blend", [0.8, 0.2])]
)
def test_alpha_lets_light_through(renderer, assets, mode, expected):
    Image.fromarray(np.array([[[0, 0, 0, 51], [0, 0, 0, 204]]], np.uint8)).save(assets / "a.png")
    texture = {"file": "a.png", "filter": "nearest"}
    document = textured(lambert(1, base_color_texture=texture, alpha_mode=mode))
    result = picture(renderer, document, camera=facing_camera())
    assert [result[:, :8].mean(), result[:, 8:].mean()] == pytest.approx(expected, abs=0.01)


def test_smooth_normals_steer_the_shading(renderer):
    mesh = {"positions": [[-9, -9, 0], [9, -9, 0], [0, 9, 0]], "triangles": [[0, 1, 2]]}
    tilted = {"mesh": {**mesh, "normals": [[0.6, 0, 0.8]] * 3}, "material": "floor"}
    result = floor_radiance(renderer, {"floor": tilted}, lights={"b": {"position": [0, 0, 1]}})
    assert result == pytest.approx(0.5 / np.pi * 0.8, rel=0.005)


def test_a_lens_blurs_by_its_circle_of_confusion(renderer):
    dot = quad([-0.01, -0.01, 0], [0.02, 0, 0], [0, 0.02, 0], "m")
    document = {"materials": {"m": lamp(1)}, "objects": {"dot": dot}}
    camera = {**facing_camera(1, 4), "projection": "perspective", "aperture": 1}

    def lit_radius(focus):
        lens = {**camera, "focus_distance": focus}
        lit = picture(renderer, document, camera=lens, width=32, height=32, spp=1024).sum(2) > 0
        return np.hypot(*(np.argwhere(lit) - 15.5).T).max() / 16

    assert lit_radius(4) < 0.05
    assert lit_radius(8) == pytest.approx(0.5, abs=0.06)


def still_life(scale=1.0, offset=(0, 0, 0), baked=True):
    """Most kinds of shape, light and medium, placed by their coordinates or by a parent."""
    k, shift = (scale, np.array(offset)) if baked else (1, np.zeros(3))

    def at(*point):
        return (k * np.array(point) + shift).tolist()

    def edge(*vector):
        return (k * np.array(vector, float)).tolist()

    objects = {
        "floor": quad(at(-3, 0, 3), edge(6, 0, 0), edge(0, 0, -6), "clay"),
        "lamp": quad(at(-0.5, 2.5, -0.5), edge(1, 0, 0), edge(0, 0, 1), "lamp"),
        "pane": quad(at(-1.5, 1.3, 0), edge(1, 0, 0), edge(0, 0, 1), "pane"),
        "ball": {"sphere": {"center": at(-0.7, 0.5, 0.3), "radius": 0.5 * k}, "material": "glass"},
        "block": box(at(0.3, 0, -0.4), at(1.1, 0.9, 0.4), "metal"),
        "coin": box(at(-0.2, 0.001, 0.9), at(0.3, 0.004, 1.4), "metal"),
    }
    lights = {
        "bulb": {"position": at(-1, 2, 1), "intensity": 3 * scale**2},
        "spot": {
            "type": "spot",
            "position": at(1, 2, 1),
            "intensity": 3 * scale**2,
            "radius": 0.1 * scale,
        },
        "sun": {"type": "sun", "direction": [1, -2, -1], "intensity": 0.5},
    }
    media = {
        "fog": {"bounds": {"min": at(-2, 0.1, -2), "max": at(2, 1, -1)}, "density": 0.5 / scale}
    }
    if not baked:
        for item in (*objects.values(), *lights.values(), *media.values()):
            item["parent"] = "all"
        objects["all"] = {"scale": scale, "translation": list(offset)}
    materials = {
        "clay": lambert(0.6),
        "lamp": lamp(4),
        "pane": glass(thickness=0, base_color=[0.5, 0.9, 0.5]),
        "glass": glass(attenuation_color=[0.9, 0.5, 0.3], attenuation_distance=scale),
        "metal": {"metallic": 1, "roughness": 0.4},
    }
    eye, target = (scale * np.array([[0.5, 2, 4], [0, 0.4, 0]]) + offset).tolist()
    camera = {"position": eye, "target": target, "aperture": 0.02 * scale}
    parts = {"materials": materials, "objects": objects, "lights": lights, "media": media}
    return {**parts, "camera": camera, "environment": {"color": [0.1] * 3}}


@pytest.mark.parametrize("spp", [16, pytest.param(1024, marks=pytest.mark.slow)])
@pytest.mark.parametrize("baked", [False, True])
@pytest.mark.parametrize(
    "place", [{"scale": 1e-4}, {"scale": 1e5}, {"offset": (12000, 100, -16000)}], ids=str
)
def test_a_scene_looks_the_same_at_any_size_and_place(renderer, place, baked, spp):
    expected, result = (
        picture(renderer, document, spp=spp, roulette_after=4).reshape(4, 4, 4, 4, 3).mean((1, 3))
        for document in (still_life(), still_life(**place, baked=baked))
    )
    print(
        f"mean {result.mean() / expected.mean():.4f}, worst {abs(result / expected - 1).max():.2%}"
    )
    assert result.mean() == pytest.approx(expected.mean(), rel=0.01 if spp > 16 else 0.05)
    if spp > 16:
        np.testing.assert_allclose(result, expected, rtol=0.02)
