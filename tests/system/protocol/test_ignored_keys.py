"""A key that has no effect beside the others is named in a warning, and so fails `strict`."""

import numpy as np
import pytest
from documents import SMALL, WHITE_SKY, glass, square, texture
from harness import ROOT
from models import Gltf

MAP = {"file": "ignored.png"}
TRIANGLE = {"positions": [[0, 0, 0], [1, 0, 0], [0, 1, 0]], "triangles": [[0, 1, 2]]}
SOLID = glass(attenuation_distance=1)

# A section, an entry of it, and the key of that entry that has no effect.
IGNORED = [
    ("materials", {"base_color": [1, 1, 1, 0.5]}, "base_color"),
    ("materials", {"alpha_texture": MAP}, "alpha_texture"),
    ("materials", {"alpha_mode": "blend", "alpha_cutoff": 0.9}, "alpha_cutoff"),
    ("materials", {"emissive_texture": MAP}, "emissive_texture"),
    ("materials", {"metallic_texture": MAP}, "metallic_texture"),
    ("materials", {"clearcoat_roughness": 0.5}, "clearcoat_roughness"),
    ("materials", {"sheen_roughness": 0.5}, "sheen_roughness"),
    ("materials", {"anisotropy_rotation": 30}, "anisotropy_rotation"),
    ("materials", {"iridescence_ior": 2}, "iridescence_ior"),
    ("materials", {"diffuse_transmission_color": [1, 0, 0]}, "diffuse_transmission_color"),
    ("materials", {"normal_scale": 2}, "normal_scale"),
    ("materials", {"dispersion": 1}, "dispersion"),
    ("materials", glass(thickness=0, attenuation_distance=1), "attenuation_distance"),
    ("materials", glass(attenuation_color=[1, 0, 0]), "attenuation_color"),
    ("materials", {**SOLID, "scatter_albedo": [1, 1, 1]}, "scatter_albedo"),
    ("materials", glass(roughness=0.5, anisotropy_strength=1), "anisotropy_strength"),
    ("materials", {"unlit": True, "metallic": 1}, "metallic"),
    ("materials", {"shadow_catcher": True, "roughness": 0.1}, "roughness"),
    ("lights", {"type": "sun", "radius": 1}, "radius"),
    ("lights", {"type": "sun", "position": [1, 2, 3]}, "position"),
    ("lights", {"type": "sun", "range": 0.1}, "range"),
    ("lights", {"position": [0, 0, 1], "angle": 5}, "angle"),
    ("lights", {"position": [0, 0, 1], "direction": [0, 0, 1]}, "direction"),
    ("lights", {"position": [0, 0, 1], "outer_cone_angle": 5}, "outer_cone_angle"),
    ("objects", {"sphere": {}, "variant": "red"}, "variant"),
    ("objects", {"sphere": {}, "animation": 0}, "animation"),
    ("objects", {"sphere": {}, "light_scale": 2}, "light_scale"),
    ("objects", {"mesh": TRIANGLE, "weights": [1]}, "weights"),
    ("media", {"parent": "card"}, "parent"),
]


def staged(section=None, entry=None):
    document = {"materials": {"x": {}}, "objects": {"card": square("x")}, "environment": WHITE_SKY}
    return document | ({section: document.get(section, {}) | {"x": entry}} if section else {})


@pytest.fixture(autouse=True, scope="module")
def files(assets):
    texture(assets, "ignored", [[[255, 0, 0, 128], [0, 255, 0, 128]]])
    texture(assets, "plain", [[[255, 0, 0]] * 2])


def warnings(client, document):
    return client.call("scene.load", document=document)["warnings"]


@pytest.mark.parametrize(("section", "entry", "key"), IGNORED, ids=[case[2] for case in IGNORED])
def test_an_ignored_key_is_named_and_does_change_nothing(cpu, section, entry, key):
    (warning,) = warnings(cpu, staged(section, entry))
    assert warning.startswith(f"{section}.x.{key}")
    before = cpu.picture(**SMALL)
    without = [1, 1, 1] if key == "base_color" else None
    assert cpu.call("scene.edit", patch={section: {"x": {key: without}}})["warnings"] == []
    np.testing.assert_allclose(cpu.picture(**SMALL), before, rtol=1e-4)
    error = cpu.error("render", **SMALL, patch={section: {"x": entry}}, strict=True)
    assert warning in error.message


def test_defaults_and_layers_that_are_turned_off_on_purpose_pass(cpu):
    materials = [
        {"clearcoat": 0, "clearcoat_roughness": 0.3},
        {"transmission": 0, "attenuation_distance": 1, "emissive_texture": False},
        {"alpha_mode": "opaque", "base_color": [1, 1, 1, 0.5], "alpha_cutoff": 0.1},
        {"normal_scale": 1, "sheen_roughness": 0, "double_sided": True},
    ]
    for material in materials:
        assert warnings(cpu, staged("materials", material)) == []


def test_the_projects_own_scenes_have_no_warnings(start_daemon):
    with start_daemon("--assets", ROOT / "scenes").connect() as client:
        for path in (ROOT / "scenes").glob("**/*.json"):
            client.call("scene.load", path=str(path), strict=True)


def test_a_texture_needs_its_coordinates(cpu):
    document = staged("objects", {"mesh": TRIANGLE, "material": "x", "visible": False})
    document["materials"]["x"] = {"base_color_texture": MAP}
    assert warnings(cpu, document) == []
    steps = [
        ({"objects": {"x": {"visible": True}}}, "objects.x has no texture coordinates"),
        ({"objects": {"x": {"translation": [0, 0, 1]}}}, "objects.x has no texture coordinates"),
        ({"materials": {"x": {"base_color_texture": {"file": "plain.png"}}}}, None),
        ({"materials": {"x": {"base_color_texture": MAP}}}, "objects.x has no texture coordinates"),
        ({"objects": {"x": {"mesh": {"uvs": [[0, 0]] * 3}}}}, None),
        ({"materials": {"x": {"base_color_texture": {"tex_coord": 1}}}}, "no second set"),
    ]
    for patch, words in steps:
        found = cpu.call("scene.edit", patch=patch)["warnings"]
        assert [words in text for text in found] == [True] * bool(words)


def test_a_files_own_values_pass_but_not_an_override_that_has_no_effect(cpu, assets):
    model = Gltf(nodes=[{"mesh": 0, "skin": 0, "translation": [1, 0, 0]}, {}]).square()
    model["skins"] = [{"joints": [1]}]
    model.attributes["JOINTS_0"] = model.accessor([[0] * 4] * 4, "u1")
    model.attributes["WEIGHTS_0"] = model.accessor([[1, 0, 0, 0]] * 4)
    model.extend(model["materials"][0], "KHR_materials_sheen", sheenRoughnessFactor=0.5)
    document = {"objects": {"m": model.placed(assets)}, "environment": WHITE_SKY}
    assert warnings(cpu, document) == []
    assert warnings(cpu, cpu.call("scene.get")["document"]) == []
    patch = {"objects": {"m/node0": {"scale": 2}}, "materials": {"m/material0": glass()}}
    assert cpu.call("scene.edit", patch=patch)["warnings"] == [
        "objects.m/node0.scale has no effect on a skinned mesh, which follows its joints; move "
        "the file's object",
        "materials.m/material0.transmission has no effect while metallic is 1",
    ]


@pytest.mark.parametrize(
    ("camera", "key"),
    [
        ({"projection": "panoramic", "aperture": 0.1}, "aperture"),
        ({"projection": "panoramic", "fov": 10}, "fov"),
        ({"matrix": np.eye(4).ravel().tolist(), "extrinsics": np.eye(4).tolist()}, "matrix"),
    ],
)
def test_an_ignored_camera_key_is_named(cpu, camera, key):
    (warning,) = warnings(cpu, staged() | {"camera": camera})
    assert warning.startswith(f"camera.{key}")


def late_slide(folder, **more):
    """An animation from 10 to 12 s."""
    model = Gltf().square()
    model.animate(0, "translation", [10, 12], [[0, 0, 0], [1, 0, 0]])
    return {"objects": {"m": model.placed(folder, **more)}, "environment": WHITE_SKY}


@pytest.mark.parametrize(
    ("keys", "settings", "words"),
    [
        ({}, {"time": 9.5}, None),
        ({}, {"time": 13}, None),
        ({}, {"time": 13.1}, "after the animation, which runs from 10 to 12 s"),
        ({}, {"time": 2}, "before the animation"),
        ({"loop": True}, {"time": 500}, None),
        ({"animation": False}, {"time": 500}, None),
        ({}, {"patch": {"objects": {"m/node0": {"translation": [0, 1, 0]}}}}, None),
        ({}, {"time": 11, "patch": {"objects": {"m/node0": {"scale": 2}}}}, None),
        (
            {},
            {"time": 11, "patch": {"objects": {"m/node0": {"translation": [0, 1, 0]}}}},
            "translation has no effect with a time",
        ),
    ],
)
def test_a_time_that_the_animation_does_not_suit_is_named(cpu, assets, keys, settings, words):
    assert warnings(cpu, late_slide(assets, **keys)) == []
    found = cpu.call("render", **SMALL, **settings).get("warnings", [])
    assert [words in text for text in found] == [True] * bool(words)
    if "patch" not in settings:
        cpu.call("view.set", view="warned", **SMALL, **settings)
        shown = cpu.call("frame.get", view="warned")
        cpu.call("view.delete", view="warned")
        assert shown.get("warnings", []) == found
    assert cpu.call("sweep", **SMALL, variants=[settings], strict=True)["failed"] == bool(words)
    if words:
        assert cpu.error("render", **SMALL, **settings, strict=True).kind == "bad_file"
