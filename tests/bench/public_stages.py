"""The public scenes, with their materials brought down to what both renderers share."""

import json
from pathlib import Path

import numpy as np
from harness import SCENES, Json

from . import scenes
from .stage import Array, Part, Stage, lambert

WIDE, SQUARE = (1280, 720), (960, 960)


def shared_material(gltf: Json, index: int, folder: Path) -> Json:
    material = gltf["materials"][index]
    pbr, extensions = material.get("pbrMetallicRoughness", {}), material.get("extensions", {})
    if "KHR_materials_transmission" in extensions:
        return {"base_color": [1, 1, 1], "roughness": 0, "transmission": 1}
    if pbr.get("metallicFactor", 1) == 1:
        metal = {"metallic": 1, "roughness": pbr.get("roughnessFactor", 1)}
        return {"base_color": [1, 1, 1], **metal, "multiple_scattering": False}
    shared = lambert(pbr.get("baseColorFactor", [1, 1, 1])[:3])
    if "baseColorTexture" in pbr:
        image = gltf["images"][gltf["textures"][pbr["baseColorTexture"]["index"]]["source"]]
        shared = lambert(1, base_color_texture={"file": str(folder / image["uri"])})
    if any(factor := material.get("emissiveFactor", [])):
        strength = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
        shared["emission"] = [strength * channel for channel in factor]
    return shared


def read_gltf(path: Path) -> list[Part]:
    """Enough of glTF for the public scenes, whose meshes are packed and already in place."""
    gltf = json.loads(path.read_text())
    data = (path.parent / gltf["buffers"][0]["uri"]).read_bytes()

    def array(index: int) -> Array:
        accessor = gltf["accessors"][index]
        view = gltf["bufferViews"][accessor["bufferView"]]
        kind = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}[accessor["componentType"]]
        width = {"SCALAR": 1, "VEC2": 2, "VEC3": 3}[accessor["type"]]
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        return np.frombuffer(data, kind, accessor["count"] * width, offset).reshape(-1, width)

    parts = []
    for node in (node for node in gltf["nodes"] if "mesh" in node):
        assert not {"matrix", "translation", "rotation", "scale"} & set(node)
        for primitive in gltf["meshes"][node["mesh"]]["primitives"]:
            values = {name: array(index) for name, index in primitive["attributes"].items()}
            material = shared_material(gltf, primitive["material"], path.parent)
            uvs = values["TEXCOORD_0"] * [1, -1] + [0, 1] if "TEXCOORD_0" in values else None
            normals = None if "emission" in material else values.get("NORMAL")
            triangles = array(primitive["indices"]).reshape(-1, 3)
            parts.append(Part(values["POSITION"], triangles, material, normals, uvs))
    return parts


def cornell() -> Stage:
    path = SCENES / scenes.CORNELL
    colors: dict[tuple[str, str], list[float]] = {}
    points: list[list[float]] = []
    faces: dict[str, list[list[int]]] = {}
    name = ""
    for line in (path.with_suffix(".mtl").read_text() + "\n" + path.read_text()).splitlines():
        match line.partition("#")[0].split():
            case ["newmtl" | "usemtl", new_name]:
                name = new_name
            case ["Kd" | "Ke" as key, *numbers]:
                colors[name, key] = [float(number) for number in numbers]
            case ["v", *numbers]:
                points.append([float(number) for number in numbers])
            case ["f", *numbers]:
                a, b, c, d = (len(points) + int(number) for number in numbers)
                faces.setdefault(name, []).extend([[a, b, c], [a, c, d]])
    parts = []
    for name, triangles in faces.items():
        light = {"emission": colors[name, "Ke"]} if any(colors[name, "Ke"]) else {}
        parts.append(
            Part(np.array(points), np.array(triangles), lambert(colors[name, "Kd"], **light))
        )
    return Stage(parts, scenes.CORNELL_CAMERA, SQUARE)


def sponza() -> Stage:
    return Stage(
        read_gltf(SCENES / scenes.SPONZA), scenes.SPONZA_CAMERA, WIDE, SCENES / scenes.NOON
    )


def hall() -> Stage:
    pose = {"position": [6.91182, 1.65163, 2.55414], "target": [6.01164, 1.65163, 2.11862]}
    return Stage(read_gltf(SCENES / scenes.HALL), {**pose, "fov": 70}, SQUARE)


def veach() -> Stage:
    camera = {"position": [28.2792, 3.5, 0], "target": [27.2792, 3.5, 0], "fov": 20.114}
    return Stage(read_gltf(SCENES / scenes.VEACH), camera, WIDE)
