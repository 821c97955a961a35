"""A head of hair and a subsurface ball, as documents that cycles_documents.py can build too."""

from pathlib import Path

import numpy as np
from harness import Json

from .stage import unit

STRANDS, STRAND_POINTS = 100_000, 6


def portrait(objects: Json, materials: Json) -> Json:
    floor = {"corner": [-20, -1.8, 20], "u": [40, 0, 0], "v": [0, 0, -40]}
    sun = {"type": "sun", "direction": [1, -1, -0.6], "intensity": 3, "angle": 2}
    return {
        "materials": {"floor": {"base_color": [0.3] * 3, "specular": 0}, **materials},
        "objects": {"floor": {"quad": floor, "material": "floor"}, **objects},
        "lights": {"sun": sun},
        "environment": {"color": [0.3, 0.35, 0.45]},
        "camera": {"position": [0, 1, 6], "target": [0, 0, 0], "fov": 22},
    }


def hair(folder: Path) -> Json:
    """Writes the strands to the folder, which must be among the daemon's assets."""
    rng = np.random.default_rng(0)
    out = rng.normal(size=(STRANDS, 1, 3))
    out[..., 1] = np.abs(out[..., 1])
    out = unit(out)
    along = np.linspace(0, 1, STRAND_POINTS)[:, None]
    polar = np.arccos(out[..., 1:2]) + along * rng.uniform(1, 1.4, (STRANDS, 1, 1))
    turn = np.arctan2(out[..., :1], out[..., 2:]) + along * rng.normal(0, 0.1, (STRANDS, 1, 1))
    reach = 1 + np.sqrt(along) * rng.uniform(0.02, 0.25, (STRANDS, 1, 1))
    # A strand follows the scalp down to its widest, and then hangs.
    on_scalp, hanging = np.minimum(polar, np.pi / 2), np.maximum(polar - np.pi / 2, 0)
    across = reach * np.sin(on_scalp)
    points = [across * np.sin(turn), reach * np.cos(on_scalp) - hanging, across * np.cos(turn)]
    arrays = {
        "positions": np.concatenate(points, axis=2).reshape(-1, 3),
        "counts": np.full(STRANDS, STRAND_POINTS),
    }
    curves: Json = {"radius": 0.0005, "basis": "catmull_rom"}
    for key, array in arrays.items():
        curves[key] = str(folder / f"hair-{key}.npy")
        np.save(curves[key], array)
    brown = {"hair": True, "base_color": [1, 1, 1], "hair_melanin": 0.5, "hair_redness": 0.3}
    return portrait(
        {
            "head": {"sphere": {"center": [0, 0, 0], "radius": 1}, "material": "floor"},
            "hair": {"curves": curves, "material": "hair"},
        },
        {"hair": brown | {"roughness": 0.3, "ior": 1.55}},
    )


def skin() -> Json:
    material = {"base_color": [0.8, 0.55, 0.45], "roughness": 0.4, "subsurface": 1}
    return portrait(
        {
            f"ball {x}": {"sphere": {"center": [x, 0, 0], "radius": radius}, "material": "skin"}
            for x, radius in ((-0.7, 1), (0.9, 0.5), (1.7, 0.2))
        },
        {"skin": material | {"subsurface_radius": [0.06, 0.025, 0.015]}},
    )
