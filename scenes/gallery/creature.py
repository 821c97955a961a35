"""Writes the gallery's furry creature, as creature.json and its arrays, to the folder given."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

STRAND_POINTS = 4
BODY, HEAD = np.array([0, 0.62, 0]), np.array([0, 1.42, 0.14])
EYES = [HEAD + np.array([side * 0.19, 0.07, 0.37]) for side in (-1, 1)]
NOSE = HEAD + np.array([0, -0.09, 0.47])


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def coat(center: Array, radius: float, count: int, length: float) -> dict[str, Array]:
    """Strands on a ball, combed down and back, in clumps. They are short and pale on the face."""
    rng = np.random.default_rng(count)
    out = unit(rng.normal(size=(count, 3)))
    roots = center + radius * out
    clear = np.min([np.linalg.norm(roots - each, axis=1) for each in (*EYES, NOSE)], axis=0)
    out, roots, clear = out[clear > 0.085], roots[clear > 0.085], clear[clear > 0.085, None]
    lengths = length * np.clip(clear * 2.2 - 0.1, 0.12, 1) * rng.uniform(0.6, 1.1, clear.shape)
    clumps = unit(rng.normal(size=(500, 3)))
    pull = (clumps[np.argmax(out @ clumps.T, axis=1)] - out) * radius / length
    bend = 0.6 * pull + [0, -0.45, -0.15] + rng.normal(0, 0.13, out.shape)
    along = np.linspace(0, 1, STRAND_POINTS)[:, None]
    strands = roots[:, None] + lengths[:, None] * (out[:, None] * along + bend[:, None] * along**2)
    pale = np.clip((out @ unit(np.array([0, -0.3, 1.0])) - 0.55) * 4, 0, 1)[:, None]
    colors = pale * [0.97, 0.93, 0.86] + (1 - pale) * [0.8, 0.42, 0.14]
    return {
        "positions": strands.reshape(-1, 3),
        "counts": np.full(len(roots), STRAND_POINTS),
        "radius": np.tile(np.linspace(0.0018, 0.0004, STRAND_POINTS), len(roots)),
        "colors": colors * rng.uniform(0.85, 1, pale.shape),
    }


def blob(center: Any, radii: Any, material: str, **more: Any) -> dict[str, Any]:
    place = {"translation": np.asarray(center).tolist(), "scale": radii}
    return {"sphere": {}, **place, "material": material, **more}


def area(position: list[float], size: float, intensity: float, **more: Any) -> dict[str, Any]:
    aim = {"position": position, "direction": (HEAD - position).tolist()}
    return {"type": "area", **aim, "size": size, "intensity": intensity, **more}


def write(folder: Path) -> None:
    objects = {
        "floor": {
            "quad": {"corner": [-40, 0, 40], "u": [80, 0, 0], "v": [0, 0, -80]},
            "material": "floor",
        },
        "body": blob(BODY, 0.6, "hide"),
        "head": blob(HEAD, 0.44, "hide"),
        "nose": blob(NOSE, [0.075, 0.055, 0.06], "skin"),
    }
    for side, name, eye in zip((-1, 1), ("left", "right"), EYES, strict=True):
        ear, turn = [side * 0.62, 2.02, 0.08], [0, side * -12, side * -38]
        objects[f"{name} ear"] = blob(ear, [0.3, 0.52, 0.035], "skin", rotation=turn)
        objects[f"{name} eye"] = blob(eye, 0.08, "eye")
        objects[f"{name} foot"] = blob([side * 0.36, 0.07, 0.6], [0.13, 0.07, 0.25], "skin")
        for toe in (-1, 0, 1):
            tip = [side * 0.36 + toe * 0.08, 0.045, 0.84 - 0.03 * abs(toe)]
            objects[f"{name} toe {toe + 2}"] = blob(tip, [0.042, 0.045, 0.08], "skin")
    for name, arrays in (
        ("body fur", coat(BODY, 0.6, 70000, 0.24)),
        ("head fur", coat(HEAD, 0.44, 50000, 0.16)),
    ):
        files = {key: f"{name} {key}.npy" for key in arrays}
        for key, array in arrays.items():
            np.save(folder / files[key], array)
        objects[name] = {"curves": {**files, "basis": "catmull_rom"}, "material": "fur"}
    skin = {"subsurface": 1, "subsurface_radius": [0.05, 0.016, 0.009], "roughness": 0.45}
    document = {
        "version": 1,
        "materials": {
            "floor": {"base_color": [0.1, 0.14, 0.17], "roughness": 0.8, "specular": 0.1},
            "hide": {"base_color": [0.7, 0.5, 0.35], "specular": 0},
            "skin": {"base_color": [0.86, 0.52, 0.44], **skin},
            "eye": {"base_color": [0.01, 0.008, 0.006], "roughness": 0.05},
            "fur": {"hair": True, "base_color": [1, 1, 1], "hair_radial_roughness": 0.6},
        },
        "objects": objects,
        "lights": {
            "key": area([-3.5, 3.5, 4], 2.5, 8, color=[1, 0.95, 0.88]),
            "back": area([1.2, 3.2, -4], 1.5, 45, color=[1, 0.9, 0.75], spread=70),
        },
        "environment": {"color": [0.12, 0.16, 0.22]},
        "camera": {"position": [1.3, 2, 8], "target": [0, 1.22, 0], "fov": 20},
    }
    (folder / "creature.json").write_text(json.dumps(document))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
