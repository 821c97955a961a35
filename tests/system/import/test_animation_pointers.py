"""KHR_animation_pointer: at any time, a model looks as one does that has those values at rest."""

import copy

import numpy as np
import pytest
from models import Gltf, Imported, pointer_target
from PIL import Image

SIZE = {"width": 16, "height": 12, "spp": 4}
MATERIAL = "/materials/0"
CORE = f"{MATERIAL}/pbrMetallicRoughness"
KHR = f"{MATERIAL}/extensions/KHR_materials_"
LIGHT = "/extensions/KHR_lights_punctual/lights/0"
STRENGTH = f"{KHR}emissive_strength/emissiveStrength"
TRANSFORM = f"{CORE}/baseColorTexture/extensions/KHR_texture_transform"


def put(model, pointer, value):
    *path, last = pointer.split("/")[1:]
    for key in path:
        model = model[int(key)] if isinstance(model, list) else model.setdefault(key, {})
    model[last] = value


@pytest.fixture
def model(assets):
    """A textured square, with a spot light and a camera in front of it."""
    texels = np.random.default_rng(0).integers(50, 255, (4, 4, 3), np.uint8)
    Image.fromarray(texels).save(assets / "texels.png")
    model = Gltf(images=[{"uri": "texels.png"}], textures=[{"source": 0}]).square()
    core = {"baseColorTexture": {"index": 0}, "metallicFactor": 0, "roughnessFactor": 0.5}
    model["materials"] = [{"pbrMetallicRoughness": core, "emissiveFactor": [0.125, 0.25, 0]}]
    model.primitive["material"] = 0
    put(model, STRENGTH, 2)
    put(model, f"{KHR}sheen/sheenRoughnessFactor", 0.5)
    put(model, f"{KHR}transmission/transmissionFactor", 0)
    model["cameras"] = [{"type": "perspective", "perspective": {"yfov": 0.75, "znear": 0.125}}]
    model.extend(model, "KHR_lights_punctual", lights=[{"type": "spot", "spot": {}}])
    model["nodes"].append({"camera": 0, "translation": [0, 0, 3]})
    model.extend(model["nodes"][1], "KHR_lights_punctual", light=0)
    model["scenes"] = [{"nodes": [0, 1]}]
    return model


def seen(client, assets, model, owner=(), **settings):
    document = {"objects": {"m": model.placed(assets, **dict(owner))}}
    client.call(
        "scene.load", document=document | {"environment": {"color": [0.1] * 3}}, strict=True
    )
    return client.picture(**SIZE, **settings)


def at_rest(model, values):
    still = copy.deepcopy(model)
    still.pop("animations", None)
    for pointer, value in values.items():
        put(still, pointer, value)
    return still


@pytest.mark.parametrize(
    ("pointer", "first", "last"),
    [
        (f"{CORE}/baseColorFactor", [1, 0, 0, 1], [0, 0.5, 1, 0]),
        (f"{CORE}/metallicFactor", 0, 1),
        (f"{CORE}/roughnessFactor", 1, 0.5),
        (f"{TRANSFORM}/offset", [0, 0], [1, 0.5]),
        (f"{TRANSFORM}/scale", [1, 1], [2, 3]),
        (f"{TRANSFORM}/rotation", 0, 1),
        (f"{MATERIAL}/emissiveFactor", [0, 0, 0], [1, 0.5, 1]),
        (STRENGTH, 1, 9),
        (f"{KHR}ior/ior", 1, 5),
        (f"{KHR}clearcoat/clearcoatFactor", 0, 1),
        (f"{KHR}sheen/sheenColorFactor", [0, 0, 0], [1, 1, 0]),
        (f"{KHR}iridescence/iridescenceFactor", 0, 1),
        (f"{KHR}specular/specularColorFactor", [0, 0, 0], [1, 0, 1]),
        (f"{KHR}transmission/transmissionFactor", 0, 1),
        (f"{LIGHT}/color", [1, 1, 1], [1, 0, 0]),
        (f"{LIGHT}/intensity", 1, 9),
        (f"{LIGHT}/range", 3, 5),
        (f"{LIGHT}/spot/outerConeAngle", 0.25, 0.5),
        ("/cameras/0/perspective/yfov", 0.5, 1),
        ("/cameras/0/perspective/znear", 2, 10),
    ],
    ids=lambda value: value.rsplit("/", 1)[-1] if isinstance(value, str) else "",
)
def test_a_pointer_gives_the_picture_of_its_value(cpu, assets, model, pointer, first, last):
    value = (0.75 * np.array(first) + 0.25 * np.array(last)).tolist()
    expected = seen(cpu, assets, at_rest(model, {pointer: value}))
    model.animate_pointer(pointer, [1, 3], [first, last])
    np.testing.assert_allclose(seen(cpu, assets, model, time=1.5), expected, rtol=1e-4, atol=1e-6)
    assert not np.allclose(cpu.picture(**SIZE), expected, rtol=1e-3)


def test_visibility_steps_and_follows_the_owners_loop_and_choice(cpu, assets, model):
    model.animate_pointer("/nodes/0/extensions/KHR_node_visibility/visible", [0, 1, 2], [1, 0, 1])
    model["animations"][0]["samplers"][0]["output"] = model.accessor([1, 0, 1], "u1")
    for owner, time, shown in [
        ({}, 0.9, True),
        ({}, 1.9, False),
        ({}, 2.5, True),
        ({"loop": True}, 3.5, False),
        ({"animation": False}, 1.5, True),
    ]:
        assert seen(cpu, assets, model, owner, time=time, aov="depth").any() == shown


def test_a_cubic_spline_has_its_tangents_converted_too(cpu, assets, model):
    pointer = "/cameras/0/perspective/yfov"
    model.animate_pointer(pointer, [0, 2], [0, 0.5, 1, 0, 1, 0], "CUBICSPLINE")
    seen(cpu, assets, model)
    fov = cpu.call("render", time=1, **SIZE)["camera"]["fov"]
    assert np.radians(fov) == pytest.approx(0.75 + 2 * 1 / 8)


def test_an_emissive_factor_and_strength_multiply(cpu, assets, model):
    factor = f"{MATERIAL}/emissiveFactor"
    expected = seen(cpu, assets, at_rest(model, {factor: [0.25, 0.75, 0], STRENGTH: 3}))
    model.animate_pointer(factor, [0, 4], [[0, 1, 0], [1, 0, 0]])
    samplers, channels = model["animations"][0].values()
    samplers.append({"input": model.accessor([0, 4]), "output": model.accessor([1, 9])})
    channels.insert(0, {"sampler": 1, "target": pointer_target(STRENGTH)})
    np.testing.assert_allclose(seen(cpu, assets, model, time=1), expected, rtol=1e-5)
    samplers[1]["input"] = model.accessor([0, 3])
    (warning,) = Imported(model.save(assets))["warnings"]
    assert "emissiveStrength is left out" in warning


def test_channels_that_share_a_long_sampler_cannot_swell_the_reply(assets, model):
    model.animate_pointer(f"{CORE}/metallicFactor", np.arange(3 << 20), np.zeros(3 << 20), "STEP")
    imported = Imported(model.save(assets))
    assert "4194304 numbers in all" in imported["warnings"][0]
    assert "keyframes" not in imported["materials"][0]
