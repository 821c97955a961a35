"""Models like Google's Scanned Objects, skies, and random shots of them, from fixed seeds."""

import io
import json
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import Json
from PIL import Image

from .generated_stages import grid_triangles
from .stage import Array, unit

MODELS, SKIES, MODELS_IN_SHOT = 100, 10, 10
GRID_SIDES = (100, 160)  # A model has from 20,000 to 51,200 triangles.
TEXTURE_SIDE = 1024
SKY_HEIGHT = 1024
FLOOR_HALF_SIDE, FLOOR_ALBEDO = 4, 0.5


@dataclass(frozen=True)
class Assets:
    models: list[str]  # Absolute paths, as are the skies.
    skies: list[str]
    triangles: int


def directions(u: Array, v: Array) -> Array:
    ring = np.sin(np.pi * v)
    return np.dstack(
        [ring * np.cos(2 * np.pi * u), np.cos(np.pi * v), ring * np.sin(2 * np.pi * u)]
    )


def surface(rng: np.random.Generator, side: int) -> dict[str, Array]:
    """The vertices of a dented shape between a ball and a box, about 0.25 across."""
    v, u = np.mgrid[0.001 : 0.999 : (side + 1) * 1j, 0 : 1 : (side + 1) * 1j]
    outwards = directions(u, v)
    radius = 1 / np.linalg.norm(outwards, ord=rng.uniform(2, 6), axis=-1)
    for frequency in (2, 3, 5, 9, 17):
        phase = outwards @ rng.normal(0, frequency, 3) + rng.uniform(0, 7)
        radius += 0.2 / frequency * np.sin(phase)
    points = outwards * radius[..., None] * rng.uniform(0.06, 0.15, 3)
    normals = unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
    vertices = {"POSITION": points, "NORMAL": normals, "TEXCOORD_0": np.dstack([u, v])}
    return {
        name: rows.reshape((side + 1) ** 2, -1).astype("<f4") for name, rows in vertices.items()
    }


def texture(rng: np.random.Generator, side: int) -> bytes:
    """A JPEG of coloured patches with a fine grain."""

    def layer(cells: int, how: Image.Resampling) -> Image.Image:
        colors = rng.integers(0, 256, (cells, cells, 3), np.uint8)
        return Image.fromarray(colors).resize((side, side), how)

    patches = layer(int(rng.integers(3, 12)), Image.Resampling.NEAREST)
    file = io.BytesIO()
    Image.blend(patches, layer(side // 4, Image.Resampling.BILINEAR), 0.25).save(file, "jpeg")
    return file.getvalue()


def glb(vertices: dict[str, Array], triangles: Array, jpeg: bytes, roughness: float) -> bytes:
    binary, views = b"", []
    arrays = [*vertices.values(), triangles.astype("<u4")]
    for part in [*(array.tobytes() for array in arrays), jpeg]:
        start, binary = len(binary), binary + part
        views.append({"buffer": 0, "byteOffset": start, "byteLength": len(binary) - start})
    accessors: list[Json] = [
        {"componentType": 5126, "count": len(rows), "type": f"VEC{rows.shape[1]}"}
        | {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        for rows in vertices.values()
    ]
    accessors.append({"componentType": 5125, "count": triangles.size, "type": "SCALAR"})
    attributes = {name: index for index, name in enumerate(vertices)}
    material = {"baseColorTexture": {"index": 0}, "metallicFactor": 0, "roughnessFactor": roughness}
    gltf = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [
            {"primitives": [{"attributes": attributes, "indices": len(vertices), "material": 0}]}
        ],
        "materials": [{"pbrMetallicRoughness": material}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": len(views) - 1, "mimeType": "image/jpeg"}],
        "accessors": [{**keys, "bufferView": index} for index, keys in enumerate(accessors)],
        "bufferViews": views,
        "buffers": [{"byteLength": len(binary)}],
    }
    body = b""
    for kind, chunk, pad in ((b"JSON", json.dumps(gltf).encode(), b" "), (b"BIN", binary, b"\0")):
        chunk += pad * (-len(chunk) % 4)
        body += struct.pack("<I4s", len(chunk), kind) + chunk
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def sky(rng: np.random.Generator, height: int) -> bytes:
    """A Radiance HDR of a gradient and a sun, which gives about half of the light."""
    v, u = (np.mgrid[:height, : 2 * height].astype(np.float32) + 0.5) / height
    outwards = directions(u / 2, v)
    sun = unit(rng.uniform([-1, 0.4, -1], 1))
    horizon, zenith, sun_color = rng.uniform(0.5, 1, (3, 3)).astype(np.float32)
    radiance = 0.6 * (horizon + (zenith - horizon) * np.abs(outwards[..., 1:2]))
    radiance += 400 * sun_color * np.exp(800 * (outwards @ sun - 1))[..., None]
    exponent = np.frexp(radiance.max(axis=-1, keepdims=True))[1]
    rgbe = np.dstack([np.ldexp(radiance, 8 - exponent), exponent + 128]).astype(np.uint8)
    header = f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {2 * height}\n"
    return header.encode() + rgbe.tobytes()


def write(folder: Path, shrink: int) -> Assets:
    """`shrink` divides the sides of the grids, the textures and the skies."""
    rng, triangles = np.random.default_rng(0), 0
    models = [folder / f"model{number}.glb" for number in range(MODELS)]
    for path in models:
        side = max(int(rng.integers(*GRID_SIDES)) // shrink, 4)
        jpeg = texture(rng, TEXTURE_SIDE // shrink)
        path.write_bytes(glb(surface(rng, side), grid_triangles(side), jpeg, rng.uniform(0.2, 0.8)))
        triangles += 2 * side**2
    skies = [folder / f"sky{number}.hdr" for number in range(SKIES)]
    for path in skies:
        path.write_bytes(sky(rng, SKY_HEIGHT // shrink))
    return Assets(list(map(str, models)), list(map(str, skies)), triangles)


def shot(index: int) -> Json:
    """What one frame shows, with Y up. The first ten shots show each model and each sky once."""
    rng = np.random.default_rng(index)
    chosen, sky_number = rng.choice(MODELS, MODELS_IN_SHOT, replace=False), rng.integers(SKIES)
    if index < SKIES:
        chosen, sky_number = np.arange(index, MODELS, SKIES), np.int64(index)
    cells = rng.permutation(np.mgrid[-1.5:2, -1.5:2].reshape(2, -1).T)  # So that few overlap.
    objects = [
        {
            "model": int(model),
            "translation": [0.3 * x, rng.uniform(0.12, 0.3), 0.3 * z],
            "rotation": unit(rng.normal(size=4)).tolist(),
        }
        for model, (x, z) in zip(chosen, cells.tolist(), strict=False)
    ]
    turn = rng.uniform(0, 2 * np.pi)
    position = [1.4 * float(np.cos(turn)), rng.uniform(0.6, 1.3), 1.4 * float(np.sin(turn))]
    camera = {"position": position, "target": [0, 0.15, 0], "fov": 40}
    return {"objects": objects, "sky": int(sky_number), "camera": camera, "seed": index}
