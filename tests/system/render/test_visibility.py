"""Ray visibility, holdouts and light linking, against scenes without the object or the light."""

import copy

import numpy as np
import pytest
from documents import (
    block_means,
    facing_camera,
    floor_color,
    glass,
    lambert,
    lamp,
    picture,
    quad,
    square,
)

KINDS = ["camera", "shadow", "diffuse", "glossy", "transmission"]
MIRROR = {"base_color": [1, 1, 1], "metallic": 1, "roughness": 0}
AREA = {"type": "area", "position": [0, 0, 2], "direction": [0, 0, -1], "size": 4}
# Each is found by another mix of light samples and BSDF samples.
LIGHTING = {
    "point": {"lights": {"key": {"position": [0, 0, 2], "intensity": 10}}},
    "area": {"lights": {"key": AREA}},
    "sun": {"lights": {"key": {"type": "sun", "direction": [0, 0, -1], "angle": 80}}},
    "constant": {"environment": {}},
    "image": {"environment": "studio", "up_axis": "z"},
    "emitter": {"objects": {"key": quad([-2, -2, 2], [0, 4, 0], [4, 0, 0], "lamp")}},
}
MATERIALS = {"lamp": lamp(1), "black": lambert(0), "red": lambert(0, base_color=[0.9, 0, 0])}
VIEW = {"position": [0, -3, 1.5], "target": [0, 0, 0.3], "up": [0, 0, 1], "fov": 40}


def hidden(*kinds):
    return {"visibility": dict.fromkeys(kinds, False)}


def lit_floor(renderer, lighting, objects=None, materials=None, bounces=1, spp=32):
    scene = LIGHTING[lighting]
    document = scene | {
        "materials": MATERIALS | {"floor": lambert(0.5)} | (materials or {}),
        "objects": {"floor": square("floor", 50), **scene.get("objects", {}), **(objects or {})},
    }
    found = picture(
        renderer, document, camera=facing_camera(1e-3, 0.01), max_bounces=bounces, spp=spp
    )
    return found.mean(axis=(0, 1), dtype=float)


def still_life(**ball):
    return {
        "materials": MATERIALS | {"floor": {"roughness": 0.3}, "glass": glass(), "mirror": MIRROR},
        "objects": {
            "floor": square("floor", 3),
            "rig": {"translation": [0, 0, 0.5], **ball},
            "ball": {"sphere": {"radius": 0.4}, "material": "red", "parent": "rig"},
            "lens": {"sphere": {"center": [0.3, -1, 0.6], "radius": 0.3}, "material": "glass"},
            "mirror": quad([-2, 1, 0], [4, 0, 0], [0, 0, 2], "mirror"),
        },
        "lights": {"key": AREA | {"size": 1, "intensity": 9}},
        "environment": {"intensity": 0.2},
        "camera": VIEW,
    }


def without(document, key):
    document = copy.deepcopy(document)
    del document["objects"][key]
    return document


def test_an_object_that_no_ray_sees_is_absent(renderer):
    document = still_life(**hidden(*KINDS))
    found = picture(renderer, document, spp=128)
    expected = picture(renderer, without(document, "ball"), spp=128)
    np.testing.assert_allclose(block_means(found, 2), block_means(expected, 2), 0.03)


@pytest.mark.parametrize("lighting", LIGHTING)
def test_an_object_without_a_shadow_leaves_none(renderer, lighting):
    blockers = {f"b{i}": square("red", 0.5, z=i / 2, **hidden("shadow")) for i in (1, 2)}
    found = lit_floor(renderer, lighting, blockers)
    np.testing.assert_allclose(found, lit_floor(renderer, lighting), 0.01)


def test_an_object_without_a_shadow_still_bounces_light(renderer):
    """The floor is too small to change the light on the object."""
    seen = {"wall": square("red", 0.5, z=0.5), "floor": square("floor", 0.01)}
    direct = lit_floor(renderer, "constant", seen, spp=128)
    bounced = lit_floor(renderer, "constant", seen, bounces=2, spp=128) - direct
    seen["wall"] |= hidden("shadow")
    found = lit_floor(renderer, "constant", seen, bounces=2, spp=128)
    assert bounced[0] > 0.02
    np.testing.assert_allclose(found, 0.5 + bounced, 0.015)


@pytest.mark.parametrize("lighting", ["area", "constant", "emitter"])
@pytest.mark.parametrize("material", [MATERIALS["red"], glass(thickness=0, base_color=[1, 0.5, 0])])
def test_an_object_that_diffuse_rays_miss_casts_its_whole_shadow(renderer, lighting, material):
    blocker = square("it", 0.5, z=1)
    expected = lit_floor(renderer, lighting, {"b": blocker}, {"it": material})
    unseen = {"b": blocker | hidden("diffuse")}
    found = lit_floor(renderer, lighting, unseen, {"it": material}, bounces=4)
    np.testing.assert_allclose(found, expected, 0.015)


def test_an_emitter_without_a_shadow_lights_and_hides_nothing(renderer):
    glow = {"glow": quad([-1, -1, 1], [0, 2, 0], [2, 0, 0], "lamp")}
    alone = floor_color(renderer, glow, MATERIALS, spp=32)
    glow["glow"] |= hidden("shadow")
    glow["veil"] = square("black", 2, z=0.5, **hidden("shadow"))
    np.testing.assert_allclose(lit_floor(renderer, "constant", glow), 0.5 + alone, 0.01)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seen_by", ["camera", "glossy", "transmission"])
def test_each_flag_hides_an_object_from_its_own_rays_alone(renderer, kind, seen_by):
    objects = {
        "camera": {"it": square("lamp")},
        "glossy": {"it": quad([-1, -1, 6], [0, 2, 0], [2, 0, 0], "lamp"), "by": square("mirror")},
        "transmission": {"it": square("lamp", z=-2), "by": {"box": {}, "material": "glass"}},
    }[seen_by]
    materials = {"lamp": lamp(2), "mirror": MIRROR, "glass": glass()}
    document = {"materials": materials, "objects": objects, "environment": {}}
    view = {"camera": facing_camera(0.1), "spp": 4}
    expected = picture(renderer, without(document, "it") if kind == seen_by else document, **view)
    objects["it"] |= hidden(kind)
    assert picture(renderer, document, **view).mean() == pytest.approx(expected.mean(), 0.01)


@pytest.mark.parametrize("source", ["light", "emitter"])
def test_a_light_may_leave_out_the_diffuse_or_the_glossy_lobes(renderer, source):
    def floor(material, *kinds):
        if source == "emitter":
            key = {"key": LIGHTING["emitter"]["objects"]["key"] | hidden(*kinds)}
            return lit_floor(renderer, "emitter", key, {"floor": material}, spp=64)
        lights = {"key": AREA | hidden(*kinds)}
        return floor_color(renderer, None, {"floor": material}, lights=lights, spp=64)

    blue = {"base_color": [0, 0, 0.5], "roughness": 0.4}
    whole, highlight = floor(blue), floor(blue | {"base_color": [0, 0, 0]})
    np.testing.assert_allclose(floor(blue, "diffuse"), highlight, 0.02)
    np.testing.assert_allclose(floor(blue, "glossy"), whole - highlight, 0.02, atol=1e-3)


@pytest.mark.parametrize("lighting", ["point", "area", "sun"])
def test_a_light_without_shadows_shines_through_objects(renderer, lighting):
    lights = {"key": LIGHTING[lighting]["lights"]["key"] | hidden("shadow")}
    found = floor_color(
        renderer, {"b": square("black", 0.5, z=1)}, MATERIALS, lights=lights, spp=32
    )
    np.testing.assert_allclose(found, lit_floor(renderer, lighting), 0.005)


def test_what_the_camera_does_not_see_is_in_no_pass_label_or_pick(renderer):
    def seen(document):
        renderer.call("scene.load", document=document)
        size = {"width": 16, "height": 16, "spp": 2}
        aovs = ["depth", "object_id", "normal", "albedo", "alpha"]
        passes = [renderer.picture(**size, aov=aov).tolist() for aov in aovs]
        labels = renderer.call("render", **size, labels=True, outputs=[])["labels"]
        renderer.call("view.set", view="seen", **size)
        picked = renderer.call("pick", view="seen", x=7, y=6).get("object")
        renderer.call("view.delete", view="seen")
        return passes, {label["key"] for label in labels}, picked

    assert seen(still_life())[2] == "ball"
    assert seen(still_life(**hidden("camera"))) == seen(without(still_life(), "ball"))


def test_a_descendant_inherits_each_flag_that_it_does_not_state(renderer):
    document = still_life(**hidden("camera", "glossy"), holdout=True)
    document["objects"]["ball"] |= {"visibility": {"camera": True}, "holdout": False}
    found = picture(renderer, document, spp=2)
    assert np.array_equal(found, picture(renderer, still_life(**hidden("glossy")), spp=2))


@pytest.mark.parametrize("material", ["red", "pane"])
def test_a_holdout_is_a_hole_that_other_rays_see_as_the_object(renderer, material):
    document = still_life()
    document["materials"]["pane"] = glass(thickness=0)
    document["objects"] = without(document, "lens")["objects"]
    document["objects"]["ball"]["material"] = material
    settings = {"width": 24, "height": 24, "spp": 8, "filter": "box", "light_tracing": "never"}
    plain, plain_alpha = (
        picture(renderer, document, **settings),
        renderer.picture(**settings, aov="alpha"),
    )
    document["objects"]["rig"]["holdout"] = True
    found, alpha = (
        picture(renderer, document, **settings),
        renderer.picture(**settings, aov="alpha"),
    )
    hole, rest = (alpha == 0) & (plain_alpha == 1), alpha == plain_alpha
    assert hole.sum() > 30
    assert not found[hole].any()
    np.testing.assert_allclose(found[rest], plain[rest], 1e-4)


@pytest.mark.parametrize(
    ("kind", "lighting", "choice", "words"),
    [
        ("shadow", "point", "auto", "cast no caustics"),
        ("shadow", "point", "never", None),
        ("shadow", "area", "auto", None),
        ("shadow", "area", "always", "light_tracing has no effect"),
        ("camera", "point", "auto", None),
    ],
)
def test_a_render_warns_if_visibility_costs_it_caustics(renderer, kind, lighting, choice, words):
    objects = {"mirror": square("mirror", 1), "ball": {"sphere": {"radius": 0.1}, **hidden(kind)}}
    document = {"materials": {"mirror": MIRROR}, "objects": objects, **LIGHTING[lighting]}
    renderer.call("scene.load", document=document)
    frame = renderer.call("render", width=2, height=2, spp=1, light_tracing=choice)
    assert [words in line for line in frame.get("warnings", [])] == ([True] if words else [])
    renderer.call("view.set", view="warned", width=2, height=2, spp=1, light_tracing=choice)
    shown = renderer.call("frame.get", view="warned")
    renderer.call("view.delete", view="warned")
    assert shown.get("warnings") == frame.get("warnings")


@pytest.mark.parametrize("flags", [hidden("camera"), {"holdout": True}, {}])
def test_light_paths_obey_the_camera_flag_holdouts_and_linking(renderer, flags):
    document = still_life(**flags)
    document["environment"] = {"intensity": 0}
    if not flags:
        document["lights"]["key"]["exclude"] = ["floor"]
    found, expected = (
        picture(renderer, document, spp=256, light_tracing=choice) for choice in ("always", "never")
    )
    assert not np.array_equal(found, expected)
    np.testing.assert_allclose(
        block_means(found, 2), block_means(expected, 2), 0.05, atol=0.02 * expected.mean()
    )


@pytest.mark.parametrize("lighting", LIGHTING)
@pytest.mark.parametrize("link", [{"include": ["left"]}, {"exclude": ["rig"]}])
def test_a_linked_light_is_absent_for_the_other_objects(renderer, lighting, link):
    document = copy.deepcopy(LIGHTING[lighting])
    document["materials"] = MATERIALS | {"floor": {"roughness": 0.3}}
    document["objects"] = document.get("objects", {}) | {
        "rig": {},
        "left": square("floor", translation=[-1, 0, 0]),
        "right": square("floor", translation=[1, 0, 0], parent="rig"),
    }
    view = {"camera": facing_camera(0.5, 1), "spp": 4, "filter": "box", "max_bounces": 1}
    plain = picture(renderer, document, **view)
    if lighting == "image":
        document["environment"] = {"studio": True}
    section = document.get("lights", document["objects"])
    (section["key"] if "key" in section else document["environment"]).update(link)
    found = picture(renderer, document, **view)
    assert plain[:, 8:].mean() > 0.1
    assert not found[:, 8:].any()
    np.testing.assert_allclose(found[:, :8], plain[:, :8], 1e-4)


def test_light_paths_from_a_linked_sun_skip_what_it_does_not_light(renderer):
    """A sun of no size reaches the floor by way of the mirror only along light paths."""
    sun = {"type": "sun", "direction": [0, 1, -1], "include": ["mirror"]}
    document = without(without(still_life(), "ball"), "lens") | {"environment": {"intensity": 0}}
    lights = {"a": sun | {"color": [1, 0, 0]}, "b": sun | {"color": [0, 1, 0], "include": []}}
    found = picture(renderer, document | {"lights": lights}, spp=16)
    assert found[..., 0].mean() > 0.01
    assert not found[..., 1].any()


def test_links_name_objects_and_have_a_limit(cpu):
    document = still_life()
    document["lights"]["key"]["include"] = ["bal"]
    message = str(cpu.error("scene.load", document=document))
    assert "lights.key" in message
    assert 'include: there is no "bal" in objects; the nearest is "ball"' in message
    document["lights"] = {f"l{i}": {"exclude": ["ball"] * (i % 63 + 1)} for i in range(99)}
    cpu.call("scene.load", document=document)
    error = cpu.error("scene.edit", patch={"environment": {"include": []}})
    assert error.kind == "limit"


def test_light_groups_have_a_limit(cpu):
    cpu.call(
        "scene.load", document={"lights": {f"l{i}": {"group": f"{i % 32}"} for i in range(40)}}
    )
    assert "32 light groups" in str(cpu.error("scene.edit", patch={"environment": {"group": "x"}}))


@pytest.mark.parametrize(("kind", "other"), [("diffuse", "glossy"), ("glossy", "diffuse")])
def test_a_lobes_pass_has_nothing_of_a_light_that_the_lobe_does_not_see(renderer, kind, other):
    document = {"materials": {"m": {}}, "objects": {"floor": square("m")}, "lights": {"key": AREA}}
    view = {"width": 8, "height": 8, "spp": 256, "camera": facing_camera(0.5)}
    expected = picture(renderer, document, **view, aov=f"{other}_direct")
    document["lights"]["key"] = AREA | hidden(kind)
    assert not picture(renderer, document, **view, aov=f"{kind}_direct").any()
    found = renderer.picture(**view, aov=f"{other}_direct")
    assert found.mean() == pytest.approx(expected.mean(), 0.02)


def test_a_link_on_an_object_that_does_not_emit_gets_a_warning(cpu):
    warnings = cpu.call("scene.load", document=still_life(exclude=["floor"]))["warnings"]
    assert warnings == ["objects.rig.exclude has no effect on an object that does not emit"]
    edited = cpu.call("scene.edit", patch={"materials": {"red": {"emission": [1, 1, 1]}}})
    assert not edited["warnings"]
