"""glTF's extensions, skins, morph targets and animations."""

import ctypes
import ctypes.util
import json
import math

import numpy as np
import pytest
from documents import SMALL, WHITE_SKY
from models import CORNERS, Gltf, Imported, png, pointer_target

UP = [[0, 0, 1]] * 3
PLAIN = {"base_color": [1, 1, 1], "metallic": 1, "roughness": 1, "specular": 1, "emission": [0] * 3}


def load(client, folder, model):
    """The document, which proves too that the daemon accepts what the importer sent."""
    document = {"objects": {"m": {"file": model.save(folder).name, "prefix": ""}}}
    client.call("scene.load", document={**document, "environment": WHITE_SKY}, strict=True)
    return client.call("scene.get")["document"]


def warnings(client, folder, model):
    return " ".join(client.call("scene.load", path=model.save(folder).name)["warnings"])


def refusal(client, folder, model):
    error = client.error("scene.load", path=model.save(folder).name)
    assert error.kind == "bad_file"
    assert client.call("scene.load", path=Gltf().save(folder).name)["triangles"] == 1
    return error.message


def with_material(model, extensions, **more):
    named = {f"KHR_materials_{name}": keys for name, keys in extensions.items()}
    model["materials"] = [{"extensions": named, **more}]
    model["extensionsUsed"] = model["extensionsRequired"] = list(named)
    return model


VOLUME = {"thicknessFactor": 2, "attenuationDistance": 3, "attenuationColor": [1, 0.5, 0]}
SOLID = {"thickness": 2, "attenuation_distance": 3, "attenuation_color": [1, 0.5, 0]}
FACTORS = [
    ({}, {}),
    ({"transmission": {"transmissionFactor": 0.5}}, {"transmission": 0.5, "thickness": 0}),
    ({"transmission": {}, "volume": VOLUME}, {"transmission": 0, **SOLID}),
    ({"ior": {"ior": 0}, "dispersion": {"dispersion": 0.3}}, {"ior": 1000, "dispersion": 0.3}),
    (
        {"specular": {"specularFactor": 0.5, "specularColorFactor": [2, 1, 0]}},
        {"specular": 0.5, "specular_color": [2, 1, 0]},
    ),
    (
        {"clearcoat": {"clearcoatFactor": 1.01, "clearcoatRoughnessFactor": 0.2}},
        {"clearcoat": 1, "clearcoat_roughness": 0.2},
    ),
    (
        {"sheen": {"sheenColorFactor": [1, 0, 0.5], "sheenRoughnessFactor": 0.3}},
        {"sheen_color": [1, 0, 0.5], "sheen_roughness": 0.3},
    ),
    (
        {"anisotropy": {"anisotropyStrength": 0.6, "anisotropyRotation": math.pi / 2}},
        {"anisotropy_strength": 0.6, "anisotropy_rotation": 90},
    ),
    (
        {"iridescence": {"iridescenceFactor": 1, "iridescenceThicknessMaximum": 900}},
        {
            "iridescence": 1,
            "iridescence_ior": 1.3,
            "iridescence_thickness_minimum": 100,
            "iridescence_thickness_maximum": 900,
        },
    ),
    (
        {"diffuse_transmission": {"diffuseTransmissionFactor": 0.25}},
        {"diffuse_transmission": 0.25, "diffuse_transmission_color": [1, 1, 1], "thickness": 0},
    ),
    (
        {"diffuse_transmission": {"diffuseTransmissionColorFactor": [1, 0, 0]}, "volume": VOLUME},
        {"diffuse_transmission": 0, "diffuse_transmission_color": [1, 0, 0], **SOLID},
    ),
    ({"unlit": {}}, {"unlit": True}),
    (
        {"pbrSpecularGlossiness": {"diffuseFactor": [1, 0, 0, 1], "glossinessFactor": 0.75}},
        {"base_color": [1, 0, 0], "metallic": 0, "roughness": 0.25, "ior": 1000}
        | {"specular_color": [1, 1, 1]},
    ),
]


@pytest.mark.parametrize(("extensions", "keys"), FACTORS, ids=["+".join(f[0]) for f in FACTORS])
def test_a_material_has_just_the_keys_of_its_extensions(client, tmp_path, extensions, keys):
    document = load(client, tmp_path, with_material(Gltf(), extensions))
    assert document["materials"]["material0"] == PLAIN | keys


def test_each_texture_becomes_its_map(client, tmp_path):
    maps = {
        "specular": ["specular", "specularColor"],
        "transmission": ["transmission"],
        "diffuse_transmission": ["diffuseTransmission", "diffuseTransmissionColor"],
        "clearcoat": ["clearcoat", "clearcoatRoughness", "clearcoatNormal"],
        "sheen": ["sheenColor", "sheenRoughness"],
        "anisotropy": ["anisotropy"],
        "iridescence": ["iridescence", "iridescenceThickness"],
    }
    model, expected = Gltf(), {}
    model.attributes["TEXCOORD_1"] = model.accessor([[0, 0]] * 3)

    def texture(name):
        key = "".join(f"_{c.lower()}" if c.isupper() else c for c in name) + "_texture"
        expected[key] = (len(expected), 0, 0)
        transform = {"KHR_texture_transform": {"offset": [0.5, 0], "texCoord": 1}}
        return model.texture(expected[key], scale=0.5, extensions=transform)

    extensions = {e: {f"{name}Texture": texture(name) for name in maps[e]} for e in maps}
    extensions["volume"] = {"thicknessTexture": model.texture()}
    with_material(model, extensions, normalTexture=texture("normal"))
    model["materials"][0]["occlusionTexture"] = model.texture()
    values = load(client, tmp_path, model)["materials"]["material0"]
    assert (values["normal_scale"], values["clearcoat_normal_scale"]) == (0.5, 0.5)
    imported = Imported(model.save(tmp_path))
    assert imported.colors() == expected
    assert len(imported["images"]) == len(expected)
    for keys in imported["materials"][0]["maps"].values():
        assert (keys["offset"], keys["tex_coord"]) == ([0.5, 0], 1)


def test_specular_glossiness_wins_over_its_fallback(tmp_path):
    model = Gltf()
    glossy = {"specularGlossinessTexture": model.texture((1, 2, 3))}
    fallback = {"baseColorTexture": model.texture(), "metallicRoughnessTexture": model.texture()}
    with_material(model, {"pbrSpecularGlossiness": glossy}, pbrMetallicRoughness=fallback)
    maps = dict.fromkeys(["specular_color_texture", "glossiness_texture"], (1, 2, 3))
    assert Imported(model.save(tmp_path)).colors() == maps


@pytest.mark.parametrize(
    ("extension", "fallback", "shown"),
    [
        ("EXT_texture_webp", True, (1, 1, 1)),
        ("KHR_texture_basisu", True, (2, 2, 2)),
        ("KHR_texture_basisu", False, None),
    ],
)
def test_a_texture_uses_its_best_source(client, tmp_path, extension, fallback, shown):
    model = Gltf(extensionsRequired=[extension], materials=[{"emissiveTexture": {"index": 0}}])
    sources = {"source": model.image(png((2, 2, 2)))} if fallback else {}
    model.add(
        "textures", extensions={extension: {"source": model.image(png((1, 1, 1)))}}, **sources
    )
    assert Imported(model.save(tmp_path)).colors().get("emissive_texture") == shown
    assert ("KTX2" in warnings(client, tmp_path, model)) == (shown is None)


def test_what_is_left_out_is_named_in_a_warning(client, tmp_path):
    model = Gltf(extensionsUsed=["EXT_unknown"])
    model["materials"] = [{"emissiveTexture": model.texture(texCoord=2)}]
    model.attributes.update(NORMAL=model.accessor(UP), TANGENT=model.accessor(UP))
    model.primitive["targets"] = [{"POSITION": model.accessor(UP[:2])}]
    text = warnings(client, tmp_path, model)
    assert all(word in text for word in ("EXT_unknown", "TEXCOORD_2", "TANGENT", "morph target"))


def set_at(model, path, value):
    *parents, last = path.split("/")
    for key in parents:
        model = model[int(key)] if isinstance(model, list) else model.setdefault(key, {})
    model[int(last) if isinstance(model, list) else last] = value


def furnished():
    """A valid model with a texture, a morph target, a spot light and both kinds of camera."""
    lamp = {"type": "spot", "range": 0, "spot": {"outerConeAngle": 1.571}}
    model = Gltf(samplers=[{"minFilter": 9987, "wrapS": 10497, "magFilter": 9729}]).square()
    model["materials"] = [{"alphaMode": "OPAQUE", "normalTexture": model.texture()}]
    model["textures"][0]["sampler"] = 0
    model.primitive["targets"] = [{"POSITION": 1}]
    model["cameras"] = [
        {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.5, "zfar": 3.4e38}},
        {"type": "orthographic", "orthographic": {"xmag": 1, "ymag": 1, "znear": 0, "zfar": 9}},
    ]
    model["nodes"] += [{"camera": i, "translation": [0, 0, 3]} for i in range(2)]
    model.extend(model, "KHR_lights_punctual", lights=[lamp])
    model.extend(model["nodes"][1], "KHR_lights_punctual", light=0)
    return model


LIGHT = "extensions/KHR_lights_punctual/lights/0"
MATERIAL = "materials/0/extensions/KHR_materials_"
FAULTS = [
    ("asset/minVersion", "2.10", "minVersion is 2.10"),
    ("materials/0/alphaMode", "blend", 'alphaMode "blend"'),
    ("materials/0/alphaMode", 2, "alphaMode 2"),
    ("samplers/0/wrapS", 10496, "wrapS 10496"),
    ("samplers/0/wrapT", "CLAMP_TO_EDGE", "wrapT"),
    ("samplers/0/magFilter", 9984, "magFilter 9984"),
    ("meshes/0/primitives/0/mode", 7, "mode 7"),
    ("meshes/0/primitives/0/mode", 4.5, "mode 4.5"),
    ("cameras/1/type", "Orthographic", 'type "Orthographic"'),
    (f"{LIGHT}/type", "area", '"area"'),
    ("materials/0/doubleSided", "true", "doubleSided"),
    ("materials/0/pbrMetallicRoughness/metallicFactor", "0", "metallicFactor"),
    ("materials/0/pbrMetallicRoughness/roughnessFactor", 30, "roughnessFactor is above 1"),
    ("materials/0/pbrMetallicRoughness/baseColorFactor", [255, 0, 0, 1], "baseColorFactor"),
    ("materials/0/emissiveFactor", 1, "emissiveFactor"),
    (MATERIAL + "ior/ior", 0.7, "ior is below 1"),
    (MATERIAL + "specular/specularFactor", 2, "specularFactor"),
    (MATERIAL + "volume_scatter/scatterAnisotropy", 0, "KHR_materials_volume_scatter"),
    ("materials/0/normalTexture/extensions/KHR_texture_transform/scale", 2, "scale"),
    ("textures/0", {}, "without a source"),
    ("textures/0", {"extensions": {"MSFT_texture_dds": {"source": 0}}}, "MSFT_texture_dds"),
    ("cameras/0/perspective/yfov", 45, "yfov"),
    ("cameras/0/perspective/zfar", 0.25, "zfar"),
    ("cameras/1/orthographic/xmag", -1, "xmag"),
    ("cameras/1/orthographic/znear", -5, "znear"),
    (f"{LIGHT}/range", -1, "range"),
    (f"{LIGHT}/spot/outerConeAngle", 30, "outerConeAngle"),
    (f"{LIGHT}/spot", {"innerConeAngle": 1, "outerConeAngle": 0.5}, "innerConeAngle"),
    ("meshes/0/primitives/0/targets/0/COLOR_0", 1, "COLOR_0"),
    ("meshes/0/primitives/0/targets/0/TEXCOORD_0", 3, "TEXCOORD_0"),
    ("meshes/0/primitives/0/attributes", {}, "without POSITION"),
    ("nodes/1/matrix", np.diag([2, 2, 2, 1]).ravel().tolist(), "both a matrix"),
    ("nodes/0/extensions/KHR_node_visibility/visible", 0, "visible"),
]


def test_a_value_that_is_not_honoured_is_named(client, tmp_path):
    load(client, tmp_path, furnished())
    for path, value, words in FAULTS:
        set_at(model := furnished(), path, value)
        assert words in warnings(client, tmp_path, model), path


def test_joints_and_roots_that_lead_nowhere_are_named(client, tmp_path):
    nodes = [{"mesh": 0, "skin": 0}, {}, {"children": [3]}, {"mesh": 0}]
    model = Gltf(nodes=nodes, skins=[{"joints": [1]}], scenes=[{"nodes": [0, 1, 3]}])
    model.attributes["JOINTS_0"] = model.accessor([[0, 1, 0, 0]] * 3, "u1")
    model.attributes["WEIGHTS_0"] = model.accessor([[0.5, 0.5, 0, 0]] * 3)
    text = warnings(client, tmp_path, model)
    assert "joints that skins[0] lacks" in text
    assert "nodes[3] is left out" in text
    model["scenes"] = [{"nodes": [0, 1]}]
    model.attributes["WEIGHTS_0"] = model.accessor([[1, 0, 0, 0]] * 3)
    load(client, tmp_path, model)


def test_metadata_and_fallbacks_pass_strict(client, tmp_path):
    model = furnished()
    model["asset"] |= {"version": "2.1", "minVersion": "2.0"}
    model["extras"] = {"extensions": {"MY_notes": {"a": 1}}}
    model.extend(model, "KHR_xmp_json_ld", packets=[{"extensions": {"dc:title": "a"}}])
    model.extend(model["nodes"][0], "KHR_node_selectability", selectable=False)
    model.extend(model.primitive, "EXT_mesh_features", featureIds=[])
    model.extend(model["textures"][0], "MSFT_texture_dds", source=0)
    model["extensionsRequired"] = ["KHR_xmp_json_ld"]
    for pointer in ("/extras/heat", "/nodes/0/extensions/KHR_node_selectability/selectable"):
        model.animate_pointer(pointer, [0, 1], [0, 1], "STEP")
    load(client, tmp_path, model)
    model["extensionsRequired"] = ["MSFT_texture_dds"]
    assert "requires the extension MSFT_texture_dds" in refusal(client, tmp_path, model)


@pytest.mark.parametrize("others", [0, 40])
def test_the_last_of_equal_keys_counts(client, tmp_path, others):
    between = "".join(f'"k{i}": 1e{i}, ' for i in range(others))
    node = f'{{"scale": [2, 2, 2], "mesh": 7, {between}"scale": 5, "mesh": 0, "scale": [3, 4, 1]}}'
    text = json.dumps(Gltf()).replace('[{"mesh": 0}]', f'[], "nodes": [{node}]')
    (tmp_path / "twice.gltf").write_text(text)
    assert client.call("scene.load", path="twice.gltf")["bounds"]["max"] == [3, 4, 0]
    (tmp_path / "twice.json").write_text('{"objects": {}, "objects": {}}')
    assert "twice" in client.error("scene.load", path="twice.json").message


def test_a_hidden_node_hides_its_descendants_and_lights_but_no_camera(client, tmp_path):
    model = furnished()
    model["nodes"] += [{"children": [0, 1]}, {"mesh": 0, "translation": [0, 0, -1]}]
    model.extend(model["nodes"][3], "KHR_node_visibility", visible=False)
    model.extend(model["nodes"][0], "KHR_node_visibility", visible=True)
    model["extensionsRequired"] = ["KHR_node_visibility"]
    document = {"objects": {"m": model.placed(tmp_path)}, "environment": {"intensity": 0}}
    loaded = client.call("scene.load", document=document, strict=True)
    assert (loaded["triangles"], loaded["cameras"]) == (2, ["m/camera0", "m/camera1"])
    assert client.picture(**SMALL, aov="depth")[6, 8] == pytest.approx(4)
    assert not client.picture(**SMALL).any()
    client.call("scene.edit", patch={"objects": {"m/node3": {"visible": True}}})
    assert client.picture(**SMALL, aov="depth")[6, 8] == pytest.approx(3)
    assert client.picture(**SMALL).any()


def test_a_pointer_that_is_not_played_is_named_and_costs_only_its_channel(client, tmp_path):
    pointers = [
        "/materials/0/emissiveFactor",  # Its output is scalar.
        "/materials/0/doubleSided",
        "/cameras/1/orthographic/xmag",
        "/extensions/KHR_lights_punctual/lights/9/intensity",
        "/nodes/0/weights/1",
        "/nodes/0/translation/0",
        "/nodes/9/scale",
        "/nodes/0/rotation",  # So is this one's.
    ]
    model = furnished()
    model.animate(0, "scale", [0, 2], [[1, 1, 1], [2, 2, 2]])
    samplers, channels = model["animations"][0].values()
    samplers.append({"input": samplers[0]["input"], "output": samplers[0]["input"]})
    channels += [{"sampler": 1, "target": pointer_target(pointer)} for pointer in pointers]
    loaded = client.call("scene.load", path=model.save(tmp_path).name)
    assert loaded["duration"] == 2
    for pointer in pointers:
        assert any(pointer + ":" in warning for warning in loaded["warnings"]), pointer


def test_variants_choose_a_material_for_each_part(client, tmp_path):
    names = {"variants": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}
    model = Gltf(materials=[{}, {}], extensions={"KHR_materials_variants": names})
    mapping = {"material": 1, "variants": [0, 2]}
    model.primitive["extensions"] = {"KHR_materials_variants": {"mappings": [mapping]}}
    load(client, tmp_path, model)
    imported = Imported(model.save(tmp_path))
    assert imported["variants"] == ["a", "b", "c"]
    assert imported.array(imported.part["variant_materials"], 3, dtype="<u4").tolist() == [1, 0, 1]
    mapping["variants"] = [3]
    assert "there is no variants[3]" in refusal(client, tmp_path, model)


def test_quantized_tangents_need_normals(tmp_path):
    model = Gltf()
    model.attributes["TANGENT"] = model.accessor([[127, 0, 0, -128]] * 3, "i1", normalized=True)
    model.attributes["TEXCOORD_1"] = model.accessor([[0, 65535]] * 3, "<u2", normalized=True)
    assert "tangents" not in Imported(model.save(tmp_path)).part
    model.attributes["NORMAL"] = model.accessor(UP)
    imported = Imported(model.save(tmp_path))
    assert imported.vertices("tangents", 4).tolist() == [[1, 0, 0, -1]] * 3
    assert imported.vertices("second_uvs", 2).tolist() == [[0, 1]] * 3


def instances(**attributes):
    return {"EXT_mesh_gpu_instancing": {"attributes": attributes}}


def test_instances_are_children_after_the_files_own_nodes(client, tmp_path):
    model = Gltf()
    moves = model.accessor([[0, 0, 0], [2, 0, 0]])
    turns = model.accessor([[0, 0, 0, 32767], [0, 0, 32767, 0]], "<i2", normalized=True)
    model["nodes"] = [
        {"mesh": 0, "translation": [0, 0, 5], "extensions": instances(TRANSLATION=moves)},
        {"mesh": 0, "name": "tree", "extensions": instances(TRANSLATION=moves, ROTATION=turns)},
        {"mesh": 0},
    ]
    objects = load(client, tmp_path, model)["objects"]
    assert set(objects) == {
        "m",
        "node0",
        "tree",
        "node2",
        "node0[0]",
        "node0[1]",
        "tree[0]",
        "tree[1]",
    }
    placement = {"translation": [2, 0, 0], "rotation": [0, 0, 1, 0]}
    assert objects["tree[1]"] == {"parent": "tree", **placement}
    loaded = client.call("scene.load", path="m.gltf")
    assert (loaded["triangles"], loaded["bounds"]) == (5, {"min": [0, -1, 0], "max": [3, 1, 5]})
    model["nodes"][0]["extensions"] = instances(TRANSLATION=moves, SCALE=model.accessor(UP))
    assert "SCALE has 3 elements for 2 instances" in refusal(client, tmp_path, model)
    model["nodes"][0]["extensions"] = instances(SCALE=model.accessor([[1, 1, math.inf]]))
    assert "not finite" in refusal(client, tmp_path, model)


def test_lights_keep_their_names_and_values(client, tmp_path):
    lights = [
        {"type": "point", "name": "bulb", "color": [1, 0.5, 0], "intensity": 20, "range": 3},
        {"type": "spot", "spot": {"innerConeAngle": math.pi / 8}},
        {"type": "directional"},
    ]
    model = Gltf(extensions={"KHR_lights_punctual": {"lights": lights}})
    for i in (0, 1, 2, 0):
        model.add("nodes", name=f"n{i}", extensions={"KHR_lights_punctual": {"light": i}})
    model.add("scenes", nodes=[0, 1, 2, 3])
    load(client, tmp_path, model)
    aimed = {"direction": [0, 0, -1], "color": [1, 1, 1], "intensity": 1}
    cone = {"inner_cone_angle": 22.5, "outer_cone_angle": 45}
    assert [
        (x["name"], x["node"], x["values"]) for x in Imported(model.save(tmp_path))["lights"]
    ] == [
        ("bulb", 1, {"type": "point", "color": [1, 0.5, 0], "intensity": 20, "range": 3}),
        ("n1", 2, {"type": "spot", **aimed, **cone}),
        ("n2", 3, {"type": "sun", **aimed}),
    ]
    model["extensions"]["KHR_lights_punctual"]["lights"].pop()
    assert "there is no lights[2]" in refusal(client, tmp_path, model)


@pytest.mark.parametrize(
    ("version", "scale"), [("1.8.19", 1), ("3.4.9", 1), ("3.4.50", 1 / 683), ("10.0.1", 1 / 683)]
)
def test_lights_from_blender_are_scaled_back_to_watts(tmp_path, version, scale):
    model = Gltf(asset={"version": "2.0", "generator": f"Khronos glTF Blender I/O v{version}"})
    assert Imported(model.save(tmp_path))["light_scale"] == scale


def test_a_skin_brings_its_joints_from_outside_the_scene(client, tmp_path):
    outside = [{"children": [2, 3], "mesh": 0}, {"translation": [1, 2, 3], "skin": 1}, {"mesh": 0}]
    model = Gltf(nodes=[{"mesh": 0, "skin": 1}, *outside], scenes=[{"nodes": [0]}])
    binds = np.arange(16).reshape(1, 16)
    model["skins"] = [
        {"joints": [3]},
        {"joints": [2], "inverseBindMatrices": model.accessor(binds)},
    ]
    for i, weight in enumerate((255, 0)):
        model.attributes[f"JOINTS_{i}"] = model.accessor(np.arange(12).reshape(3, 4) + 20 * i, "u1")
        model.attributes[f"WEIGHTS_{i}"] = model.accessor(
            [[weight, 0, 0, 0]] * 3, "u1", normalized=True
        )
    client.call("scene.load", path=model.save(tmp_path).name)
    assert set(client.call("scene.get")["document"]["objects"]) == {
        "model",
        "node0",
        "node1",
        "node2",
    }
    imported = Imported(model.save(tmp_path))
    held = [(node.get("mesh"), node.get("skin")) for node in imported["nodes"]]
    assert held == [(0, 0)] + [(None, None)] * 3
    (skin,) = imported["skins"]
    assert imported.array(skin["joints"], 1, dtype="<u4") == 2
    assert (imported.array(skin["inverse_binds"], 1, 16) == binds).all()
    assert imported.vertices("joints", 8, "<u4")[1].tolist() == [4, 5, 6, 7, 24, 25, 26, 27]
    assert imported.vertices("joint_weights", 8)[1].tolist() == [1, 0, 0, 0, 0, 0, 0, 0]
    model["skins"][1]["joints"] = [1, 2]
    assert "1 inverseBindMatrices for 2 joints" in refusal(client, tmp_path, model)
    model["skins"][1]["joints"] = [9]
    assert "skins[1]: there is no nodes[9]" in refusal(client, tmp_path, model)
    model["skins"][1]["joints"] = [2]
    del model.attributes["WEIGHTS_1"]
    assert "WEIGHTS_1 is missing" in refusal(client, tmp_path, model)


def test_morph_targets_may_be_sparse_or_quantized(client, tmp_path):
    model = Gltf(nodes=[{"mesh": 0}, {"mesh": 0, "weights": [1]}, {"weights": [1]}])
    sparse = {
        "count": 1,
        "indices": {"bufferView": model.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": model.view(np.array([1, 2, 3], "<f4").tobytes())},
    }
    model.attributes["NORMAL"] = model.accessor(UP)
    model.primitive["targets"] = [
        {
            "POSITION": model.add(
                "accessors", componentType=5126, count=3, type="VEC3", sparse=sparse
            )
        },
        {"NORMAL": model.accessor([[-32767, 0, 0]] * 3, "<i2", normalized=True)},
    ]
    model["meshes"][0]["weights"] = [0.5, 0.25]
    objects = load(client, tmp_path, model)["objects"]
    assert [objects[f"node{i}"].get("weights") for i in range(3)] == [[0.5, 0.25], [1, 0], None]
    imported = Imported(model.save(tmp_path))
    moved, turned = imported.part["targets"]
    assert imported.array(moved["positions"], 3, 3).tolist() == [[0] * 3, [0] * 3, [1, 2, 3]]
    assert imported.array(turned["normals"], 3, 3).tolist() == [[-1, 0, 0]] * 3


def animate(model, path, times, output, node=0, **sampler):
    channel = {"sampler": 0, "target": {"node": node, "path": path}}
    samplers = [{"input": model.accessor(times), "output": output, **sampler}]
    return model.add("animations", name=path, channels=[channel], samplers=samplers)


def test_animations_keep_their_keys(client, tmp_path):
    model = Gltf(nodes=[{"mesh": 0}, {}], scenes=[{"nodes": [0]}])
    model.primitive["targets"] = [{}, {}]
    turns = model.accessor([[0, 0, 0, 127], [0, 127, 0, 0]], "i1", normalized=True)
    animate(model, "rotation", [0, 2], turns, interpolation="STEP")
    animate(model, "weights", [1, 1], model.accessor(range(12)), interpolation="CUBICSPLINE")
    animate(model, "rotation", [0, 2], turns, node=1)
    load(client, tmp_path, model)
    imported = Imported(model.save(tmp_path))
    (step,), (cubic,), outside = (animation["channels"] for animation in imported["animations"])
    keys = ("node", "property", "interpolation", "key_count", "width")
    assert [[c[key] for key in keys] for c in (step, cubic)] == [[0, 1, 1, 2, 4], [0, 3, 2, 2, 2]]
    assert imported.array(step["times"], 2).tolist() == [0, 2]
    assert imported.array(step["values"], 2, 4).tolist() == [[0, 0, 0, 1], [0, 1, 0, 0]]
    assert imported.array(cubic["values"], 12).tolist() == list(range(12))
    assert outside == []


def test_the_weights_of_an_instanced_node_go_to_its_instances(client, tmp_path):
    model = Gltf()
    model.primitive["targets"] = [{"POSITION": 0}]
    model["nodes"][0].update(weights=[0.5], extensions=instances(_ID=model.accessor([7, 8])))
    animate(model, "weights", [0], model.accessor([0.5]))
    assert load(client, tmp_path, model)["objects"]["node0[1]"]["weights"] == [0.5]
    channels = Imported(model.save(tmp_path))["animations"][0]["channels"]
    assert [channel["node"] for channel in channels] == [1, 2]


@pytest.mark.parametrize(
    ("path", "times", "more", "words"),
    [
        ("scale", [0, 2, 1], {}, "key 2 is before"),
        ("scale", [0, 1, math.nan], {}, "not finite"),
        ("scale", [0, 1], {}, "3 elements for 2 keys"),
        ("rotation", [0, 1, 2], {}, "3 components, not 4"),
        ("scale", [0, 1, 2], {"interpolation": "SMOOTH"}, "SMOOTH"),
        ("scale", [0, 1, 2], {"node": 7}, "there is no nodes[7]"),
        ("pointer", [0, 1, 2], {}, '"pointer"'),
    ],
)
def test_a_damaged_animation_is_left_empty(client, tmp_path, path, times, more, words):
    model = Gltf()
    animate(model, path, times, 0, **more)
    animate(model, "translation", [0, 1, 2], 0)
    assert words in warnings(client, tmp_path, model)
    assert [len(a["channels"]) for a in Imported(model.save(tmp_path))["animations"]] == [0, 1]


def meshopt_view(model, rows, mode="ATTRIBUTES", **more):
    """Compresses an array with the library's own encoder."""
    library = ctypes.CDLL(ctypes.util.find_library("meshoptimizer"))
    name = {"ATTRIBUTES": "VertexBuffer", "TRIANGLES": "IndexBuffer", "INDICES": "IndexSequence"}
    out, stride = ctypes.create_string_buffer(4096), rows[0].nbytes
    data = (rows if mode == "ATTRIBUTES" else rows.astype("<u4")).tobytes()
    sizes = [ctypes.c_size_t(n) for n in (len(out), len(rows), stride)]
    size = library[f"meshopt_encode{name[mode]}"](out, sizes[0], data, *sizes[1:])
    keys = {"buffer": model.buffer(out[:size]), "byteLength": size, "byteStride": stride}
    extensions = {"EXT_meshopt_compression": {**keys, "count": len(rows), "mode": mode, **more}}
    fallback = model.add("buffers", byteLength=rows.nbytes)
    return model.add("bufferViews", buffer=fallback, byteLength=rows.nbytes, extensions=extensions)


@pytest.mark.parametrize(("mode", "dtype"), [("TRIANGLES", "<u2"), ("INDICES", "<u4")])
def test_meshopts_modes_and_filters(tmp_path, mode, dtype):
    model = Gltf(extensionsRequired=["EXT_meshopt_compression"])

    def compressed(rows, dtype, normalized=False, **keys):
        view = meshopt_view(model, np.array(rows, dtype), **keys)
        return model.accessor(rows, dtype, bufferView=view, normalized=normalized)

    six = 1 << 24 | 3  # 3 times 2 to the power 1.
    positions = compressed(np.eye(3) * six, "<u4", filter="EXPONENTIAL")
    model["accessors"][positions]["componentType"] = 5126
    tangents = compressed([[0, 0, 127, -127]] * 3, "i1", True, filter="OCTAHEDRAL")
    model.attributes.update(POSITION=positions, NORMAL=compressed(UP, "<f4"), TANGENT=tangents)
    model.primitive["indices"] = compressed([0, 1, 2], dtype, mode=mode)
    animate(
        model, "rotation", [0], compressed([[0, 0, 0, 32765]], "<i2", True, filter="QUATERNION")
    )
    imported = Imported(model.save(tmp_path))
    assert (imported.vertices("positions", 3) == 6 * np.eye(3)).all()
    assert imported.vertices("normals", 3).tolist() == UP
    assert imported.vertices("tangents", 4).tolist() == [[0, 0, 1, -1]] * 3
    assert imported.array(imported.part["indices"], 3, dtype="<u4").tolist() == [0, 1, 2]
    (channel,) = imported["animations"][0]["channels"]
    assert imported.array(channel["values"], 4).tolist() == [0, 1, 0, 0]


def test_bad_meshopt_views_are_refused(client, tmp_path):
    for changes, words in [
        ({"byteStride": 6}, "byteStride of 6"),
        ({"byteStride": 0}, "byteStride of 0"),
        ({"byteStride": 260}, "byteStride of 260"),
        ({"filter": "OCTAHEDRAL"}, "the filter OCTAHEDRAL"),
        ({"filter": "COLOR"}, 'filter "COLOR" is unknown'),
        ({"mode": "INDICES"}, "the mode INDICES"),
        ({"mode": "TRIANGLES", "byteStride": 4, "count": 10}, "whole triangles"),
        ({"count": 1 << 40}, "cannot hold"),
        ({"count": 2}, "decompresses to 24"),
        ({"byteLength": 20}, "damaged"),
        ({"byteOffset": 8}, "its buffer has"),
    ]:
        model = Gltf()
        view = meshopt_view(model, np.frombuffer(CORNERS, "<f4").reshape(3, 3))
        model["bufferViews"][view]["extensions"]["EXT_meshopt_compression"].update(changes)
        model["accessors"][0]["bufferView"] = view
        assert words in refusal(client, tmp_path, model)


def test_bad_draco_data_is_refused(client, tmp_path, scenes):
    data = (scenes / "formats/gltf/Box-Draco/Box.bin").read_bytes()
    for content, position, words in [
        (b"not Draco", 1, "damaged"),
        (data[:60], 1, "damaged"),
        (data, 7, "no attribute 7"),
    ]:
        model = Gltf()
        keys = {"bufferView": model.view(content), "attributes": {"POSITION": position}}
        model.primitive["extensions"] = {"KHR_draco_mesh_compression": keys}
        assert words in refusal(client, tmp_path, model)


@pytest.mark.parametrize("name", ["Box-Draco/Box.gltf", "BoxMeshopt/BoxMeshopt.glb"])
def test_a_compressed_box_looks_like_the_plain_one(cpu, scenes, name):
    def picture(path):
        box = {"file": f"formats/gltf/{path}", "material": "clay"}
        document = {"objects": {"box": box}, "materials": {"clay": {}}, "environment": "auto"}
        cpu.call("scene.load", document=document, strict=True)
        return cpu.picture(
            **SMALL | {"spp": 256}, camera={"position": [1, 1, 2], "target": [0] * 3}
        )

    np.testing.assert_allclose(picture(name), picture("Box/Box.glb"), atol=0.03)


def test_draco_carries_a_skins_attributes(scenes):
    path = scenes / "formats/gltf/RiggedSimple-Draco/RiggedSimple.gltf"
    imported = Imported(path)
    assert set(imported.vertices("joints", 4, "<u4").flat) == {0, 1}
    np.testing.assert_allclose(imported.vertices("joint_weights", 4).sum(axis=1), 1, atol=0.01)
    assert imported["skins"][0]["joint_count"] == len(
        json.loads(path.read_text())["skins"][0]["joints"]
    )
