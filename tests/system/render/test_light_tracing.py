"""Light tracing: caustics against closed forms and Mitsuba, and all else against camera paths."""

import numpy as np
import pytest
from documents import (
    block_means,
    box,
    facing_camera,
    fresnel,
    glass,
    hdr_bytes,
    lambert,
    lamp,
    mitsuba,
    quad,
    square,
    texture,
)
from films import file_of, film, upload

MIRROR = {"base_color": [1, 1, 1], "metallic": 1, "roughness": 0}
ABOVE = {"position": [-0.5, -0.7, 1.5], "target": [0, 0, 0], "up": [0, 1, 0], "fov": 40}
LENS = {"fx": 30, "fy": 30, "cx": 11, "cy": 13, "distortion": [-0.3, 0.1, 0.02, -0.01, 0]}
SIZE = {"width": 24, "height": 24}


def beside_a_mirror(light, floor=None):
    """The floor z = 0, and a mirror at x = 1 that faces -X."""
    return {
        "materials": {"floor": floor or lambert(0.5), "mirror": MIRROR},
        "objects": {
            "floor": square("floor", 3),
            "mirror": quad([1, -3, 0], [0, 0, 3], [0, 6, 0], "mirror"),
        },
        "lights": {"light": light},
    }


def by_the_mirror(renderer, **settings):
    """The light that has met the mirror, and the points of the floor that each pixel shows."""
    settings = {**SIZE, "camera": ABOVE, **settings}
    both, direct = (renderer.picture(**settings, spp=256, max_bounces=n) for n in (2, 1))
    return (both - direct)[..., :3], renderer.picture(**settings, spp=1, aov="position")


def from_the_lights_image(points):
    """The floor's radiance under a light of intensity 1 at the mirror image of (0, 0, 1)."""
    distances = np.linalg.norm(points - [2, 0, 1], axis=-1, keepdims=True)
    return np.repeat(0.5 / np.pi / distances**3, 3, axis=-1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"filter": "tent"},
        {"filter": "gaussian"},
        {"sampler": "random"},
        {"camera": {**ABOVE, "projection": "orthographic"}},
        {"camera": {**ABOVE, "aperture": 0.05}},
        {"camera": {**ABOVE, "aperture": 0.05, "projection": "orthographic"}},
        {"camera": {**{k: v for k, v in ABOVE.items() if k != "fov"}, "intrinsics": LENS}},
        {"camera": {**ABOVE, "near": 0.5, "far": 9}},
    ],
    ids=["plain", "tent", "gaussian", "random", "parallel", "lens", "both", "distorted", "clipped"],
)
@pytest.mark.heavy
def test_a_mirror_shows_a_floor_the_image_of_a_point_light(renderer, settings):
    renderer.call("scene.load", document=beside_a_mirror({"position": [0, 0, 1], "intensity": 1}))
    light, points = by_the_mirror(renderer, light_tracing="always", **settings)
    expected = from_the_lights_image(points)
    assert light.mean() == pytest.approx(expected.mean(), rel=0.03)
    assert block_means(light, 2) == pytest.approx(block_means(expected, 2), rel=0.08)


@pytest.mark.parametrize(
    "light",
    [
        {"radius": 0.1},
        {"type": "spot", "direction": [1, 0, -0.6], "inner_cone_angle": 50, "outer_cone_angle": 55},
    ],
    ids=["radius", "spot"],
)
@pytest.mark.heavy
def test_so_it_does_of_a_bulb_and_a_spot_without_being_asked(renderer, light):
    document = beside_a_mirror({"position": [0, 0, 1], "intensity": 1, **light})
    renderer.call("scene.load", document=document)
    result, points = by_the_mirror(renderer, width=48, height=48)
    assert result.mean() == pytest.approx(from_the_lights_image(points).mean(), rel=0.05)
    assert not by_the_mirror(renderer, light_tracing="never", width=4, height=4)[0].any()


def test_a_panorama_sees_the_same_caustic(renderer):
    renderer.call("scene.load", document=beside_a_mirror({"position": [0, 0, 1], "intensity": 1}))
    camera = {"position": [0, 0, 0.5], "target": [0, 0, 0], "up": [0, 1, 0]}
    camera["projection"] = "panoramic"
    light, points = by_the_mirror(renderer, camera=camera, light_tracing="always", width=48)
    near = (np.abs(points[..., :2]).max(axis=-1) < 0.6) & points.any(axis=-1)
    assert light[near].mean() == pytest.approx(from_the_lights_image(points)[near].mean(), rel=0.06)


@pytest.mark.parametrize("angle", [0, 0.53])
@pytest.mark.heavy
def test_a_sun_shines_through_a_slab_of_glass(renderer, angle):
    sun = {"type": "sun", "direction": [3, 0, -4], "intensity": 2 * np.pi, "angle": angle}
    document = {
        "materials": {"floor": lambert(0.5), "glass": glass()},
        "objects": {
            "floor": square("floor", 0.3),
            "slab": box([-3, -1, 3], [-1.5, 1, 3.2], "glass"),
        },
        "lights": {"sun": sun},
    }
    renderer.call("scene.load", document=document)
    result = renderer.picture(
        **SIZE, camera=facing_camera(0.25, 1), spp=1024, light_tracing="always"
    )
    reflected = fresnel(0.8, 1.5)
    assert result.mean() == pytest.approx(0.8 * (1 - reflected) / (1 + reflected), rel=0.04)


@pytest.mark.heavy
def test_a_shadow_catcher_takes_the_caustic(renderer):
    light = {"position": [0, 0, 1], "intensity": 1}
    document = beside_a_mirror(light, {"shadow_catcher": True})
    renderer.call("scene.load", document={**document, "environment": {"color": [1e-5] * 3}})
    settings = {**SIZE, "camera": facing_camera(0.1, 0.5), "max_bounces": 2}
    result = renderer.picture(**settings, spp=2048, light_tracing="always")
    assert result.mean() / 1e-5 == pytest.approx(1 + 5**-1.5, abs=0.02)


@pytest.mark.heavy
def test_the_caustic_of_a_glass_ball_agrees_with_mitsubas_particle_tracer(renderer):
    mi = mitsuba()
    eye, light = [0, -3, 2.5], [-2, 0.5, 3]
    view = mi.ScalarTransform4f().look_at(eye, [0.6, -0.2, 0], [0, 0, 1])
    matte = {"type": "diffuse", "reflectance": {"type": "rgb", "value": 0.5}}
    dielectric = {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0}
    spot = mi.ScalarTransform4f().look_at(light, [0, 0, 0.7], [0, 0, 1])
    scene = {
        "type": "scene",
        "integrator": {"type": "ptracer", "max_depth": 7, "rr_depth": 9},
        "sensor": {
            "type": "perspective",
            "fov": 20,
            "to_world": view,
            "film": {"type": "hdrfilm", **SIZE, "rfilter": {"type": "box"}},
        },
        "floor": {"type": "rectangle", "to_world": mi.ScalarTransform4f().scale(3), "b": matte},
        "ball": {"type": "sphere", "center": [0, 0, 0.7], "radius": 0.4, "b": dielectric},
        "light": {"type": "spot", "to_world": spot, "cutoff_angle": 12, "beam_width": 11.99},
    }
    expected = np.array(mi.render(mi.load_dict(scene), spp=1024))
    cone = {"type": "spot", "inner_cone_angle": 11.99, "outer_cone_angle": 12}
    document = {
        "materials": {"floor": lambert(0.5), "glass": glass()},
        "objects": {
            "floor": square("floor", 3),
            "ball": {"sphere": {"center": [0, 0, 0.7], "radius": 0.4}, "material": "glass"},
        },
        "lights": {"l": {**cone, "position": light, "direction": [2, -0.5, -2.3], "intensity": 1}},
        "camera": {"position": eye, "target": [0.6, -0.2, 0], "up": [0, 0, 1], "fov": 20},
    }
    renderer.call("scene.load", document=document)
    result = renderer.picture(**SIZE, spp=512, max_bounces=6, light_tracing="always")
    on_floor = renderer.picture(**SIZE, spp=1, aov="position")[..., 2:] < 1e-3
    on_floor[:6] = False  # Only a camera path sees the floor through the ball, or past its edge.
    result, expected = (block_means(each * on_floor, 4) for each in (result, expected))
    assert result == pytest.approx(expected, abs=0.03 * float(expected.max()))


def lit_by_a_tile(material, side=1):
    """A floor that gets only what a tile above it sends on from a lamp, which is below the tile
    or, for a side of -1, above it. The lamp is so near that light paths have most of the weight."""
    height = 1 - 0.15 * side
    return {
        "materials": {"floor": lambert(0.5), "tile": material, "lamp": lamp(100)},
        "objects": {
            "floor": square("floor", 2),
            "tile": box([-0.9, -0.9, 1], [0.9, 0.9, 1.05], "tile")
            if material.get("thickness")
            else square("tile", 0.9, 1),
            "lamp": quad([-0.1, -0.1 * side, height], [0.2, 0, 0], [0, 0.2 * side, 0], "lamp"),
        },
        "camera": facing_camera(2, 0.5),
    }


def assert_light_paths_change_nothing(renderer, document, rel=0.03, **settings):
    renderer.call("scene.load", document=document)
    settings = {"width": 16, "height": 16, "max_bounces": 4, **settings}
    expected = renderer.picture(**settings, spp=3072, light_tracing="never")
    result = renderer.picture(**settings, spp=768, light_tracing="always")
    assert (result != renderer.picture(**settings, spp=768, light_tracing="never")).any()
    assert expected.mean() > 0.005
    assert result.mean(axis=(0, 1)) == pytest.approx(expected.mean(axis=(0, 1)), rel=rel)


TINTED = {"attenuation_color": [0.3, 0.6, 0.9], "attenuation_distance": 0.1}


@pytest.mark.parametrize(
    ("material", "side"),
    [
        (lambert(0.7), 1),
        ({"base_color": [0.8, 0.4, 0.2], "metallic": 0, "roughness": 0}, 1),
        ({"base_color": [0.9, 0.6, 0.3], "metallic": 1, "roughness": 0.4}, 1),
        ({"metallic": 1, "roughness": 0.5, "anisotropy_strength": 0.8, "clearcoat": 1}, 1),
        ({"metallic": 0, "sheen_color": [1, 0.2, 0.2], "iridescence": 1}, 1),
        ({"metallic": 0, "diffuse_transmission": 0.6}, -1),
        (glass(roughness=0.4, thickness=0), -1),
        (glass(roughness=0.3, thickness=1, **TINTED), -1),
        (glass(thickness=1, **TINTED), -1),
    ],
    ids=["matte", "plastic", "metal", "coat", "sheen", "leaf", "pane", "frosted", "slab"],
)
@pytest.mark.heavy
def test_light_paths_agree_with_camera_paths_on_each_lobe(renderer, material, side):
    assert_light_paths_change_nothing(renderer, lit_by_a_tile(material, side))


@pytest.mark.parametrize("roughness", [0, 0.4])
@pytest.mark.heavy
def test_and_under_a_steep_normal_map(renderer, assets, roughness):
    bumps = texture(assets, "steep", [[[200, 128, 230], [90, 190, 230]]])
    material = {"metallic": 0.7, "roughness": roughness, "normal_texture": bumps}
    assert_light_paths_change_nothing(renderer, lit_by_a_tile(material))


@pytest.mark.parametrize("overlap", [0, 0.002], ids=["touching", "overlapping"])
@pytest.mark.heavy
def test_and_through_a_liquid_in_its_glass(renderer, overlap):
    document = lit_by_a_tile(glass(thickness=1), -1)
    document["materials"]["liquid"] = glass(thickness=1, ior=1.33, **TINTED)
    document["objects"]["liquid"] = box([-0.8, -0.8, 0.95], [0.8, 0.8, 1 + overlap], "liquid")
    assert_light_paths_change_nothing(renderer, document, max_bounces=6)


@pytest.mark.heavy
def test_and_with_a_pane_fog_and_lights_of_other_shapes(renderer):
    document = lit_by_a_tile({"metallic": 0.5, "roughness": 0.4})
    document["materials"] |= {"pane": glass(thickness=0, base_color=[1, 0.7, 0.5])}
    document["materials"]["lamp"]["double_sided"] = True
    document["objects"] |= {
        "pane": square("pane", 3, 0.3),
        "bulb": {"sphere": {"center": [0.5, 0, 0.85], "radius": 0.07}, "material": "lamp"},
    }
    document["media"] = {"fog": {"bounds": {"min": [-2, -2, 0.4], "max": [2, 2, 0.7]}}}
    assert_light_paths_change_nothing(renderer, document)


@pytest.mark.heavy
def test_and_under_an_environment_with_a_sun_in_it(renderer, assets):
    sky = np.full((16, 32, 3), 0.125)
    sky[5, 9] = 512
    (assets / "sunny.hdr").write_bytes(hdr_bytes(sky))
    document = beside_a_mirror({"intensity": 0}) | {"environment": {"file": "sunny.hdr"}}
    document["objects"]["floor"] = quad([-1, -1, 1], [2, 0, 0], [0, 0, -2], "floor")
    document["objects"]["mirror"] = quad([-1, -1, -1], [0, 2, 0], [0, 0, 2], "mirror")
    document["camera"] = {"position": [0, 1, 0], "target": [0, -1, 0], "up": [0, 0, 1], "fov": 50}
    assert_light_paths_change_nothing(renderer, document, rel=0.02)


@pytest.mark.parametrize("facing", [1, -1])
@pytest.mark.heavy
def test_and_through_a_floor_that_has_only_a_front(renderer, facing):
    """The camera looks through one from behind, and another is between the tile and the floor."""
    document = lit_by_a_tile({"metallic": 1, "roughness": 0.3})
    document["materials"]["sheet"] = {"shadow_catcher": "front"}
    document["objects"] |= {
        "above": quad([-3, -3 * facing, 0.6], [3, 0, 0], [0, 6 * facing, 0], "sheet"),
        "below": quad([-3, 3, 0.2], [6, 0, 0], [0, -3, 0], "sheet"),
    }
    assert_light_paths_change_nothing(renderer, document)


@pytest.mark.heavy
def test_and_when_paths_are_regularised(renderer):
    assert_light_paths_change_nothing(renderer, lit_by_a_tile(MIRROR), regularize=0.5)


def test_regularising_blurs_a_caustic_and_leaves_what_the_camera_sees_of_a_mirror(renderer):
    document = beside_a_mirror({"position": [0, 0, 1], "intensity": 1})
    renderer.call("scene.load", document=document)
    light, points = by_the_mirror(renderer, light_tracing="never", regularize=0.3)
    assert light.mean() == pytest.approx(from_the_lights_image(points).mean(), rel=0.15)
    camera = {"position": [0, 0, 1], "target": [1, 0, 0.5], "up": [0, 0, 1], "fov": 10}
    seen = {**SIZE, "camera": camera, "spp": 4, "max_bounces": 2, "light_tracing": "never"}
    sharp = renderer.picture(**seen)
    assert sharp.all()
    assert (renderer.picture(**seen, regularize=1) == sharp).all()


def test_a_scene_with_nothing_to_gain_gets_no_light_paths(renderer):
    document = lit_by_a_tile({"metallic": 1, "roughness": 0.2})
    document["objects"]["lamp"] = quad([-2, 2, 2], [4, 0, 0], [0, -4, 0], "lamp")
    renderer.call("scene.load", document=document)
    settings = {**SIZE, "spp": 4, "first_sample": 8192, "format": "npy"}
    assert file_of(renderer, **settings) == file_of(renderer, **settings, light_tracing="never")


def test_splats_keep_their_bits_in_regions_sample_ranges_and_with_the_variance(renderer):
    renderer.call("scene.load", document=lit_by_a_tile(MIRROR))
    settings = {**SIZE, "light_tracing": "always", "filter": "gaussian"}
    whole = renderer.picture(**settings, spp=32)
    assert (renderer.picture(**settings, spp=32, passes=["variance"]) == whole).all()
    for passes in ([], ["variance", "albedo"]):
        parts = [
            film(renderer, **settings, passes=passes, region=region, first_sample=first, spp=count)
            for region in ([0, 0, 10, 24], [10, 0, 14, 24])
            for first, count in ((0, 5), (5, 27))
        ]
        names = [upload(renderer, part) for part in parts]
        for aov in ["color", *passes]:
            wanted = {"format": "npy", "aov": aov}
            joined = file_of(renderer, "film.merge", films=names, **wanted)
            assert joined == file_of(renderer, **settings, passes=passes, spp=32, **wanted)


def test_splats_keep_their_bits_when_pixels_retire(renderer):
    renderer.call("scene.load", document=lit_by_a_tile(MIRROR))
    settings = {**SIZE, "light_tracing": "always", "noise": 0.4, "spp": 256}
    counts = renderer.picture(**settings, aov="sample_count")
    assert counts.min() < counts.max()
    part = renderer.picture(**settings, region=[3, 5, 12, 9])
    assert (part == renderer.picture(**settings)[5:14, 3:15]).all()


@pytest.mark.heavy
def test_the_variance_counts_the_splats(renderer):
    renderer.call("scene.load", document=lit_by_a_tile(MIRROR))
    settings = {"width": 16, "height": 16, "light_tracing": "always", "sampler": "random"}
    pictures = [renderer.picture(**settings, spp=64, seed=seed) for seed in range(16)]
    stated = [renderer.picture(**settings, spp=64, seed=s, aov="variance") for s in range(16)]
    assert np.mean(stated) == pytest.approx(np.var(pictures, axis=0, ddof=1).mean(), rel=0.2)
