"""A BOP dataset's models: PLY files as text with normals, and the facts in models_info.json."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidParamsError
from ..values import Json

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

PAIRS_AT_A_TIME = 1 << 22


def arrays(mesh: Mapping[str, Any], category: int) -> tuple[Floats, Indices]:
    """Gives a mesh's positions and triangles, checked."""
    found = []
    for key, kinds in (("positions", "fiu"), ("triangles", "iu")):
        array = np.asarray(mesh.get(key))
        if array.dtype.kind not in kinds or array.shape[1:] != (3,) or not array.size:
            numbers = "numbers" if "f" in kinds else "whole numbers"
            raise InvalidParamsError(f"meshes[{category}].{key}: it must be rows of 3 {numbers}")
        found.append(array)
    positions, triangles = found[0].astype(np.float64), found[1].astype(np.int64)
    if not np.isfinite(positions).all():
        raise InvalidParamsError(f"meshes[{category}].positions: some are not finite")
    if triangles.min() < 0 or triangles.max() >= len(positions):
        raise InvalidParamsError(f"meshes[{category}].triangles: an index is out of range")
    return positions, triangles


def _normals(positions: Floats, triangles: Indices) -> Floats:
    """Each face counts in proportion to its area."""
    a, b, c = positions[triangles.T]
    sums = np.zeros_like(positions)
    np.add.at(sums, triangles, np.cross(b - a, c - a)[:, None])
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-300))


def ply(positions: Floats, triangles: Indices) -> bytes:
    file = io.StringIO()
    file.write(f"ply\nformat ascii 1.0\nelement vertex {len(positions)}\n")
    file.writelines(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
    file.write(f"element face {len(triangles)}\n")
    file.write("property list uchar int vertex_indices\nend_header\n")
    np.savetxt(file, np.hstack([positions, _normals(positions, triangles)]), "%.9g")
    np.savetxt(file, triangles, "3 %d %d %d")
    return file.getvalue().encode()


def _diameter(positions: Floats) -> float:
    """Compares the outermost points first, and then only those that could be further apart."""
    points = positions - (positions.min(axis=0) + positions.max(axis=0)) / 2
    points = points[np.argsort(-np.linalg.norm(points, axis=1))]
    radii, longest, first = np.linalg.norm(points, axis=1), 0.0, 0
    while first < len(points) and 2 * radii[first] > longest:
        end = max(int(np.count_nonzero(radii + radii[first] > longest)), first + 1)
        others = slice(first, end)
        own = slice(first, first + max(PAIRS_AT_A_TIME // (end - first), 1))
        squares = radii[own, None] ** 2 + radii[others] ** 2 - 2 * points[own] @ points[others].T
        longest, first = max(longest, float(np.sqrt(max(squares.max(), 0)))), own.stop
    return longest


def facts(positions: Floats) -> Json:
    low, size = positions.min(axis=0).tolist(), np.ptp(positions, axis=0).tolist()
    return {
        "diameter": _diameter(positions),
        **{f"min_{axis}": value for axis, value in zip("xyz", low, strict=True)},
        **{f"size_{axis}": value for axis, value in zip("xyz", size, strict=True)},
    }
