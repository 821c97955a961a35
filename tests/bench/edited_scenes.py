"""The generated scenes that the editing benchmark changes, and the changes. Every change has
values of its own, so that no cache can answer it."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
from harness import Json

from .generated_stages import grid_triangles, rock
from .stage import Array, lambert

BODY_TRIANGLES = 1250
CLOTH_SIDE = 200  # Of 80,000 triangles.
MATERIALS = {f"m{i}": lambert(0.1 + 0.1 * i) for i in range(8)}


def write_bodies(path: Path, bodies: int, meshes: int) -> None:
    """A glTF whose nodes are named by their numbers, and take the meshes in turn."""
    rng, part = np.random.default_rng(2), rock(BODY_TRIANGLES)
    assert part.normals is not None
    data = bytearray()
    views: list[Json] = []
    accessors: list[Json] = []

    def accessor(values: Array, **keys: object) -> int:
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": values.nbytes})
        data.extend(values.tobytes())
        accessors.append({"bufferView": len(views) - 1, "count": len(values), **keys})
        return len(accessors) - 1

    def mesh() -> Json:
        positions = (part.positions * rng.uniform(0.3, 0.5, 3)).astype("<f4")
        box = {"min": positions.min(axis=0).tolist(), "max": positions.max(axis=0).tolist()}
        attributes = {
            "POSITION": accessor(positions, componentType=5126, type="VEC3", **box),
            "NORMAL": accessor(np.asarray(part.normals, "<f4"), componentType=5126, type="VEC3"),
        }
        indices = accessor(part.triangles.astype("<u4").ravel(), componentType=5125, type="SCALAR")
        return {"primitives": [{"attributes": attributes, "indices": indices}]}

    model = {
        "asset": {"version": "2.0"},
        "meshes": [mesh() for _ in range(meshes)],
        "nodes": [{"name": str(i), "mesh": i % meshes} for i in range(bodies)],
        "scenes": [{"nodes": list(range(bodies))}],
        "bufferViews": views,
        "accessors": accessors,
        "buffers": [{"uri": path.with_suffix(".bin").name, "byteLength": len(data)}],
    }
    path.with_suffix(".bin").write_bytes(data)
    path.write_text(json.dumps(model))


def poses(bodies: int) -> Iterator[Json]:
    """Each body tumbles about its own cell of a grid. The numbers have six decimals."""
    rng, side = np.random.default_rng(3), int(np.ceil(bodies ** (1 / 3)))
    cells = 1.5 * np.column_stack(np.unravel_index(np.arange(bodies), (side,) * 3))
    while True:
        places = (cells + rng.uniform(0.5, 1.5, cells.shape)).round(6).tolist()
        turns = rng.normal(size=(bodies, 4))
        rotations = (turns / np.linalg.norm(turns, axis=1, keepdims=True)).round(6).tolist()
        yield {str(i): {"translation": places[i], "rotation": rotations[i]} for i in range(bodies)}


def bodies_scene(folder: Path, bodies: int, meshes: int) -> Json:
    name = f"bodies-{bodies}-{meshes}.gltf"
    write_bodies(folder / name, bodies, meshes)
    objects = {key: {**pose, "material": "m0"} for key, pose in next(poses(bodies)).items()}
    objects["file"] = {"file": name, "prefix": ""}
    objects["floor"] = {"quad": {"corner": [-5, 0, 20], "u": [25, 0, 0], "v": [0, 0, -25]}}
    return {"materials": MATERIALS, "objects": objects, "environment": "auto"}


def moves(bodies: int) -> Iterator[Json]:
    later = poses(bodies)
    next(later)  # The scene's own.
    return ({"objects": objects} for objects in later)


def hidings(bodies: int, at_once: int) -> Iterator[Json]:
    """Hides twice and then shows and hides in turn, so that the same set is never hidden again."""
    rng, visible = np.random.default_rng(4), np.ones(bodies, bool)
    for step in count():
        show = step > 0 and step % 2 == 0
        chosen = rng.choice(np.flatnonzero(visible != show), at_once, replace=False)
        visible[chosen] = show
        yield {"objects": {str(i): {"visible": show} for i in chosen}}


def assignments(bodies: int) -> Iterator[Json]:
    for step in count():
        material = f"m{1 + (step + step // bodies) % 7}"
        yield {"objects": {str(step * 37 % bodies): {"material": material}}}


def roughenings() -> Iterator[Json]:
    return ({"materials": {"m0": {"roughness": 1 / step}}} for step in count(3))


def cloth_positions(phase: float) -> Array:
    side = (CLOTH_SIDE + 1) * 1j
    v, u = np.mgrid[-1:1:side, -1:1:side].reshape(2, -1)
    return np.column_stack([u, 0.1 * np.sin(7 * u + phase) * np.cos(5 * v - phase), -v])


def cloth_scene() -> Json:
    positions, triangles = cloth_positions(0).round(6), grid_triangles(CLOTH_SIDE)
    mesh = {"positions": positions.tolist(), "triangles": triangles.tolist()}
    return {
        "materials": MATERIALS,
        "objects": {"cloth": {"mesh": mesh, "material": "m0"}},
        "lights": {"lamp": {"position": [0, 2, 0]}},
    }


def lightings() -> Iterator[Json]:
    for step in count(1):
        yield {"lights": {"lamp": {"intensity": 1 + step, "position": [0.01 * step, 2, 0]}}}


def environment_scene(folder: Path) -> Json:
    """A sphere under 0.hdr, with 1.hdr beside that. Both are 2048 by 1024."""
    for i in range(2):
        pixels = np.random.default_rng(i).integers(128, 256, (1024, 2048, 4), np.uint8)
        pixels[..., 3] = 126 + pixels[..., 3] % 4
        header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1024 +X 2048\n"
        (folder / f"{i}.hdr").write_bytes(header + pixels.tobytes())
    return {"objects": {"ball": {"sphere": {}}}, "environment": {"file": "0.hdr"}}


def environments() -> Iterator[Json]:
    return ({"environment": {"file": f"{step % 2}.hdr", "rotation": step}} for step in count(1))
