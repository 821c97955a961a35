"""Area lights against closed forms and emitting quads; backdrops; and a sky without its sun."""

import numpy as np
import pytest
from documents import (
    block_means,
    facing_camera,
    floor_radiance,
    glass,
    lambert,
    lamp,
    picture,
    quad,
    square,
)

DOWN = [0, 0, -1]
MIRROR = {"base_color": [1, 1, 1], "metallic": 1, "roughness": 0}
SEEN = {"visibility": {"camera": True}}
DARK = {"color": [0, 0, 0]}


def area(position, **more):
    return {"type": "area", "position": position, "direction": DOWN, **more}


def rectangle_form_factor(center, size):
    """From the origin of the plane z = 0, to a parallel rectangle."""

    def to_corner(x, y):
        a, b = np.hypot(1, x), np.hypot(1, y)
        return (x / a * np.arctan(y / a) + y / b * np.arctan(x / b)) / (2 * np.pi)

    xs, ys = ((center[i] + np.array([-0.5, 0.5]) * size[i]) / center[2] for i in (0, 1))
    return sum((-1) ** (i + j) * to_corner(xs[i], ys[j]) for i in (0, 1) for j in (0, 1))


def disc_form_factor(center, diameter):
    h, a, r = center[2], np.hypot(*center[:2]), diameter / 2
    return (
        1 - (h * h + a * a - r * r) / np.sqrt((h * h + a * a + r * r) ** 2 - 4 * a * a * r * r)
    ) / 2


PLACES = [[0, 0, 1], [0.4, -0.2, 0.05], [2, 1, 0.5], [3, 4, 30]]


@pytest.mark.parametrize("center", PLACES)
def test_a_rectangle_gives_its_form_factor(renderer, center):
    light = area(center, size=[2, 0.7], intensity=3, color=[2, 2, 2])
    expected = 0.5 * 6 * rectangle_form_factor(center, [2, 0.7])
    assert floor_radiance(renderer, lights={"a": light}, spp=32) == pytest.approx(expected, 0.003)


@pytest.mark.parametrize("center", PLACES)
def test_a_disc_gives_its_form_factor(renderer, center):
    light = area(center, shape="disc", size=1.6)
    expected = 0.5 * disc_form_factor(center, 1.6)
    assert floor_radiance(renderer, lights={"a": light}, spp=32) == pytest.approx(expected, 0.003)


@pytest.mark.parametrize("spread", [0, 2, 30, 120])
@pytest.mark.parametrize("shape", ["rectangle", "disc"])
def test_a_narrower_beam_keeps_its_power(renderer, shape, spread):
    """So a light that is wider than its beam looks endless. At its edge, half is left."""
    light = area([0, 0, 1], shape=shape, size=1000, spread=spread)
    assert floor_radiance(renderer, lights={"a": light}, spp=32) == pytest.approx(0.5, 0.005)
    if spread > 2:
        edge = {"a": light | {"position": [500, 0, 1]}}
        assert floor_radiance(renderer, lights=edge, spp=32) == pytest.approx(0.25, 0.01)


def test_a_light_shines_from_its_front_alone(renderer):
    light = area([0, 0, 1], direction=[0, 0, 1])
    assert floor_radiance(renderer, lights={"a": light}, environment=DARK, spp=4) == 0


@pytest.mark.parametrize("count", [2, 40])
def test_overlapping_lights_add_up_and_shadow_nothing(renderer, count):
    centers = [[0.02 * i, 0, 0.3 + 0.01 * (i // 2)] for i in range(count)]
    lights = {f"a{i}": area(center, size=2) for i, center in enumerate(centers)}
    expected = 0.5 * (1 + sum(rectangle_form_factor(center, [2, 2]) for center in centers))
    found = floor_radiance(renderer, lights=lights, environment={}, spp=32)
    assert found == pytest.approx(expected, 0.005)


def test_a_light_on_a_ceiling_is_not_hidden_by_it(renderer):
    ceiling = {"ceiling": square("floor", 50, z=0.3)}
    found = floor_radiance(renderer, ceiling, lights={"a": area([0, 0, 0.3])}, spp=32)
    assert found == pytest.approx(0.5 * rectangle_form_factor([0, 0, 0.3], [1, 1]), 0.003)


def test_the_camera_sees_a_light_only_if_asked_and_then_sees_through_it(renderer):
    light = area([0, 0, 1], direction=[0, 0, 1], size=[1, 2], intensity=2)
    document = {"materials": {"m": lamp(1)}, "objects": {"wall": square("m", 3)}}
    view = {"camera": facing_camera(2), "spp": 4, "filter": "box"}
    assert np.all(picture(renderer, document | {"lights": {"a": light}}, **view) == 1)
    expected = np.ones((16, 16, 3))
    expected[4:12, 6:10] = 3
    found = picture(renderer, document | {"lights": {"a": light | SEEN}}, **view)
    np.testing.assert_allclose(found, expected, 1e-3)
    turned = renderer.picture(
        width=16, height=16, **view, patch={"lights": {"a": {"up": [1, 0, 0]}}}
    )
    np.testing.assert_allclose(turned, expected.transpose(1, 0, 2), 1e-3)
    clipped = view | {"camera": facing_camera(2) | {"near": 4.5}}
    assert np.all(renderer.picture(width=16, height=16, **clipped) == 1)


def test_mirrors_and_glass_show_a_light(renderer):
    view = {"camera": facing_camera(0.01), "spp": 64}
    mirror = {"materials": {"m": MIRROR}, "objects": {"it": square("m")}}
    lights = {"lights": {"a": area([0, 0, 1], intensity=3)}}
    assert picture(renderer, mirror | lights, **view).mean() == pytest.approx(3, 1e-3)
    slab = {"materials": {"m": glass()}, "objects": {"it": {"box": {}, "material": "m"}}}
    lights = {"lights": {"a": area([0, 0, -1], direction=[0, 0, 1])}}
    assert picture(renderer, slab | lights, **view).mean() == pytest.approx(0.96 / 1.04, 0.01)


@pytest.mark.parametrize("fog", [False, True])
def test_a_rectangle_lights_as_an_emitting_quad_does(renderer, fog):
    """The quad is black and at the scene's edge, so that it too hides nothing."""
    document = {
        "materials": {"floor": {"roughness": 0.3}, "lamp": lamp(5), "ball": MIRROR},
        "objects": {
            "floor": square("floor", 2),
            "ball": {"sphere": {"center": [0, 0, 0.4], "radius": 0.4}, "material": "ball"},
        },
        "camera": {"position": [0, -2, 1.5], "target": [0, 0, 0], "up": [0, 0, 1], "fov": 40},
    }
    if fog:
        document["media"] = {"fog": {"density": 0.3, "bounds": {"min": [-2] * 3, "max": [2] * 3}}}
    lit = document | {"lights": {"a": area([0, 1, 2], size=[2, 1], intensity=5)}}
    ours = picture(renderer, lit, light_tracing="always", spp=128)
    document["objects"]["lamp"] = quad([-1, 0.5, 2], [0, 1, 0], [2, 0, 0], "lamp")
    theirs = picture(renderer, document, light_tracing="never", spp=128)
    np.testing.assert_allclose(block_means(ours, 2), block_means(theirs, 2), 0.04)


@pytest.mark.parametrize("shape", ["rectangle", "disc"])
def test_light_paths_find_a_beam_by_way_of_a_mirror(renderer, shape):
    """The floor is behind the light, so it gets what the light's mirror image would give."""
    light = area([0, 0, 1], direction=[0, 0, 1], shape=shape, size=[0.1, 0.05], spread=70)
    document = {
        "materials": {"floor": lambert(0.5), "mirror": MIRROR},
        "objects": {"floor": square("floor", 3), "mirror": square("mirror", 3, z=2)},
        "lights": {"a": light | {"intensity": 1000}},
    }
    view = {"camera": facing_camera(1, 0.5), "max_bounces": 2, "light_tracing": "always"}
    found = picture(renderer, document, **view, spp=128)
    del document["objects"]["mirror"]
    document["lights"]["a"] |= {"position": [0, 0, 3], "direction": DOWN}
    expected = picture(renderer, document, **view, spp=16)
    np.testing.assert_allclose(block_means(found, 2), block_means(expected, 2), 0.02)


@pytest.mark.parametrize("mirrored", [1, -1])
def test_a_light_follows_its_parents_scale_and_copies(renderer, mirrored):
    copies = [np.eye(4), np.eye(4)]
    copies[1][0, 3] = 1
    parent = {"scale": [2 * mirrored, 1, 3], "instances": [copy.tolist() for copy in copies]}
    light = area([0, 0, 0.5], parent="rig")
    found = floor_radiance(renderer, {"rig": parent}, lights={"a": light}, spp=32)
    expected = 0.5 * sum(rectangle_form_factor([x, 0, 1.5], [2, 1]) for x in (0, 2))
    assert found == pytest.approx(expected, 0.005)


def test_keyframes_move_size_and_blur_a_light(renderer):
    keys = {"time": [0, 1], "position": [[-1, 0, 1], [1, 0, 1]], "size": [[1, 1], [3, 1]]}
    document = {
        "materials": {"floor": lambert(0.5)},
        "objects": {"floor": square("floor", 50)},
        "lights": {"a": area([0, 0, 9], keyframes=keys)},
    }
    view = {"camera": facing_camera(1e-3, 0.01), "time": 0.5, "spp": 32}
    still = 0.5 * rectangle_form_factor([0, 0, 1], [2, 1])
    assert picture(renderer, document, **view).mean() == pytest.approx(still, 0.005)
    path = [0.5 * rectangle_form_factor([x, 0, 1], [2, 1]) for x in np.linspace(-0.99, 0.99, 100)]
    blurred = picture(renderer, document, **view, shutter=1)
    assert blurred.mean() == pytest.approx(np.mean(path), 0.01)


def test_keys_of_another_type_of_light_get_a_warning(cpu):
    lights = {"a": area([0, 0, 1], radius=1), "b": {"spread": 9, **SEEN}}
    warnings = cpu.call("scene.load", document={"lights": lights})["warnings"]
    keys = {text.split()[0] for text in warnings if "has no effect" in text}
    assert keys == {"lights.a.radius", "lights.b.spread", "lights.b.visibility.camera"}


def test_only_the_camera_sees_a_backdrop(renderer):
    document = {
        "materials": {"matte": lambert(0.5), "mirror": MIRROR},
        "objects": {
            "matte": square("matte", 0.5, translation=[-1, 0, 0]),
            "mirror": square("mirror", 0.5, translation=[1, 0, 0]),
        },
        "environment": {"color": [1, 2, 3], "backdrop": {"color": [0.25, 0, 0], "intensity": 2}},
    }
    found = picture(renderer, document, camera=facing_camera(2), spp=4)
    np.testing.assert_allclose(found[8, [0, 4, 12]], [[0.5, 0, 0], [0.5, 1, 1.5], [1, 2, 3]], 1e-3)


@pytest.mark.parametrize("backdrop", ["studio", {"sky": {"sun_angle": 20}, "rotation": 30}])
def test_a_backdrop_looks_as_the_same_environment_does(renderer, backdrop):
    view = {"camera": {"position": [0, 0, 0], "target": [0, 0, 1], "projection": "panoramic"}}
    expected = picture(renderer, {"environment": backdrop}, **view, spp=4)
    behind = {"environment": {"sky": {"sun_angle": 30, "sun_azimuth": 90}, "backdrop": backdrop}}
    np.testing.assert_allclose(picture(renderer, behind, **view, spp=4), expected, 1e-5)


def test_a_sky_without_its_sun_is_the_sky_in_the_suns_shadow(renderer):
    sky = {"sun_elevation": 90, "sun_angle": 0}
    shade = {"shade": square("floor", 0.1, z=20)}
    shaded = floor_radiance(renderer, shade, environment={"sky": sky}, up_axis="z", spp=32)
    sunless = {"sky": sky | {"sun": False}}
    assert floor_radiance(renderer, environment=sunless, up_axis="z", spp=32) == pytest.approx(
        shaded, 0.01
    )
    assert floor_radiance(renderer, environment={"sky": sky}, up_axis="z", spp=4) > 3 * shaded


def test_the_camera_sees_a_suns_disc_if_asked(renderer):
    sun = {"type": "sun", "direction": [0, 0, 1], "angle": 60, "intensity": np.pi / 4}
    view = {"camera": facing_camera(), "spp": 1}
    assert picture(renderer, {"lights": {"s": sun}}, **view).max() == 0
    assert picture(renderer, {"lights": {"s": sun | SEEN}}, **view).mean() == pytest.approx(1, 1e-3)


def test_a_shadow_catcher_shows_a_lights_shadow_on_the_backdrop(renderer):
    document = {
        "materials": {"floor": lambert(0.5, shadow_catcher=True), "black": lambert(0)},
        "objects": {
            "floor": square("floor", 50),
            "half": quad([0, -9, 0.5], [9, 0, 0], [0, 18, 0], "black"),
        },
        "lights": {"a": area([0, 0, 1], size=3)},
        "environment": DARK | {"backdrop": {"color": [0.2, 0.4, 0.8]}},
    }
    found = picture(renderer, document, camera=facing_camera(1e-3, 0.01), spp=32)
    np.testing.assert_allclose(found.mean(axis=(0, 1)), [0.1, 0.2, 0.4], 0.01)


def test_a_light_is_in_its_group(renderer):
    lights = {"a": area([0, 0, 1], size=3, group="key"), "b": area([1, 0, 2], shape="disc")}
    floor_radiance(renderer, lights=lights, spp=1)
    view = {"width": 16, "height": 16, "spp": 32, "camera": facing_camera(1e-3, 0.01)}
    expected = 0.5 * rectangle_form_factor([0, 0, 1], [3, 3])
    assert renderer.picture(**view, aov="light:key").mean() == pytest.approx(expected, 0.01)
