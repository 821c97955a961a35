"""A generated field of shrubs, as a glTF: many instances of one mesh of alpha-masked leaves."""

import json
from pathlib import Path

import numpy as np
from harness import Json
from PIL import Image

from .stage import Array, unit

SHRUBS = 120_000
LEAVES = 200
FIELD_RADIUS = 120  # Metres from the middle to each side, which gives two shrubs a square metre.
LEAF_LENGTH, LEAF_WIDTH = 0.18, 0.11
TEXTURE_SIDE = 256


def leaf_texture() -> Image.Image:
    """An ovate, serrated leaf with a stalk and veins. It covers about half of its quad."""
    side = TEXTURE_SIDE * 1j
    along, across = np.mgrid[1:-0.15:side, -1:1:side]  # The blade runs from 0 to 1.
    across = np.abs(across)
    outline = np.sin(np.pi * np.clip(along, 0, 1) ** 0.7) * (0.88 + 0.1 * (14 * along % 1))
    half_width = np.maximum(outline, 0.04 * (along < 0.5))
    alpha = np.clip(0.5 + (half_width - across) * TEXTURE_SIDE / 2, 0, 1)
    veins = np.maximum(np.exp(-30 * across), 0.6 * np.cos(np.pi * (7 * along - 2 * across)) ** 40)
    color = np.array([70, 125, 45]) + veins[..., None] * [70, 50, 40]
    return Image.fromarray(np.dstack([color, 255 * alpha]).round().astype(np.uint8))


def leaf_corners(rng: np.random.Generator) -> Array:
    """The leaves fill a ball of one metre across, and tend to face outwards and up."""
    outwards = unit(rng.normal(size=(LEAVES, 3)))
    centers = 0.5 * outwards * rng.uniform(0.1, 1, (LEAVES, 1)) ** (1 / 3) + [0, 0.55, 0]
    normals = unit(outwards + rng.normal([0, 1, 0], 0.6, (LEAVES, 3)))
    sideways = unit(np.cross(normals, rng.normal(size=(LEAVES, 3))))
    u, v = LEAF_WIDTH / 2 * sideways, LEAF_LENGTH / 2 * np.cross(normals, sideways)
    return np.stack([centers - u - v, centers + u - v, centers + u + v, centers - u + v], axis=1)


def shrub_transforms(rng: np.random.Generator) -> dict[str, Array]:
    half_turns = rng.uniform(0, np.pi, (SHRUBS, 1))
    return {
        "TRANSLATION": rng.uniform(-FIELD_RADIUS, FIELD_RADIUS, (SHRUBS, 3)) * [1, 0, 1],
        "ROTATION": np.sin(half_turns) * [0, 1, 0, 0] + np.cos(half_turns) * [0, 0, 0, 1],
        "SCALE": rng.uniform(0.6, 1.4, (SHRUBS, 1)) * [1, 1, 1],
    }


def write(folder: Path, masked: bool) -> Path:
    """Without masks the same textured quads are opaque."""
    path = folder / ("foliage.gltf" if masked else "foliage-opaque.gltf")
    rng, data = np.random.default_rng(5), bytearray()
    views: list[Json] = []
    accessors: list[Json] = []

    def accessor(values: Array) -> int:
        """Of indices if the array is flat, and else of vectors of floats."""
        if values.ndim == 1:
            values = values.astype("<u4")
            keys: Json = {"componentType": 5125, "type": "SCALAR"}
        else:
            values = values.astype("<f4")
            bounds = {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
            keys = {"componentType": 5126, "type": f"VEC{values.shape[1]}", **bounds}
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": values.nbytes})
        data.extend(values.tobytes())
        accessors.append({"bufferView": len(views) - 1, "count": len(values), **keys})
        return len(accessors) - 1

    def quads(corners: Array, material: int) -> Json:
        attributes = {
            "POSITION": accessor(corners.reshape(-1, 3)),
            "TEXCOORD_0": accessor(np.tile([[0, 1], [1, 1], [1, 0], [0, 0]], (len(corners), 1))),
        }
        indices = accessor(np.add.outer(4 * np.arange(len(corners)), [0, 1, 2, 0, 2, 3]).ravel())
        return {
            "primitives": [{"attributes": attributes, "indices": indices, "material": material}]
        }

    ground = FIELD_RADIUS * np.array([[[-1, 0, 1], [1, 0, 1], [1, 0, -1], [-1, 0, -1]]])
    meshes = [quads(ground, 0), quads(leaf_corners(rng), 1)]
    transforms = {name: accessor(values) for name, values in shrub_transforms(rng).items()}
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": transforms}}
    soil = {"baseColorFactor": [0.2, 0.14, 0.09, 1], "metallicFactor": 0}
    leaf = {"baseColorTexture": {"index": 0}, "metallicFactor": 0, "roughnessFactor": 0.5}
    alpha = {"alphaMode": "MASK" if masked else "OPAQUE", "doubleSided": True}
    model = {
        "asset": {"version": "2.0"},
        "extensionsUsed": list(instancing),
        "scenes": [{"nodes": [0, 1]}],
        "nodes": [
            {"name": "ground", "mesh": 0},
            {"name": "shrub", "mesh": 1, "extensions": instancing},
        ],
        "meshes": meshes,
        "materials": [
            {"name": "soil", "pbrMetallicRoughness": soil},
            {"name": "leaf", "pbrMetallicRoughness": leaf, **alpha},
        ],
        "textures": [{"source": 0}],
        "images": [{"uri": "leaf.png"}],
        "bufferViews": views,
        "accessors": accessors,
        "buffers": [{"uri": "foliage.bin", "byteLength": len(data)}],
    }
    leaf_texture().save(folder / "leaf.png")
    (folder / "foliage.bin").write_bytes(data)
    path.write_text(json.dumps(model))
    return path
