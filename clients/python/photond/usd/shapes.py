"""USD's shapes, as meshes: cubes, planes, and the surfaces of revolution."""

from typing import Any

import numpy as np

from .channel import Array
from .polygons import Part, Polygons
from .primvars import Attribute

KINDS = frozenset(
    ["Cube", "Plane", "Sphere", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Capsule_1"]
)
_SIDES, _STEPS_OF_A_QUARTER = 64, 16
# The shapes are made along Z. These orders of the coordinates turn that to each `axis`.
_AXES = {"X": [2, 0, 1], "Y": [1, 2, 0], "Z": [0, 1, 2]}
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])

Mesh = tuple[Array, Array, Array, Array]  # Positions, normals, UVs, and rows of four corners.


def rectangle(width: float, height: float) -> Mesh:
    positions = np.column_stack([(_SQUARE - 0.5) * (width, height), np.zeros(4)])
    return positions, np.tile([0.0, 0, 1], (4, 1)), _SQUARE, np.arange(4)[None]


def _cube(size: float) -> Mesh:
    positions, normals, uvs, _ = rectangle(size, size)
    positions[:, 2] = size / 2
    sides = [
        (order, np.array(turn)) for order in _AXES.values() for turn in ((1, 1, 1), (-1, 1, -1))
    ]
    return (
        np.concatenate([(positions * turn)[:, order] for order, turn in sides]),
        np.concatenate([(normals * turn)[:, order] for order, turn in sides]),
        np.tile(uvs, (6, 1)),
        np.arange(24).reshape(6, 4),
    )


def revolve(profile: Any) -> Mesh:
    """From the bottom up, each row has a radius, a height, and the elevation of the normal."""
    radius, height, elevation = np.array(profile, float).T[:, :, None]
    turn = np.linspace(0, 1, _SIDES + 1)[None]
    cosine, sine = np.cos(2 * np.pi * (turn % 1)), np.sin(2 * np.pi * (turn % 1))

    def grid(*coordinates: Array) -> Array:
        return np.stack(np.broadcast_arrays(*coordinates), -1).reshape(-1, len(coordinates))

    steps = np.hypot(np.diff(radius[:, 0]), np.diff(height[:, 0]))
    along = np.append(0, np.cumsum(steps))[:, None] / max(steps.sum(), 1e-30)
    first = (np.flatnonzero(steps)[:, None] * (_SIDES + 1) + np.arange(_SIDES)).reshape(-1, 1)
    return (
        grid(radius * cosine, radius * sine, height),
        grid(np.cos(elevation) * cosine, np.cos(elevation) * sine, np.sin(elevation)),
        grid(turn, along),
        first + np.array([0, 1, _SIDES + 2, _SIDES + 1]),
    )


def _frustum(bottom: float, top: float, height: float) -> Mesh:
    half, slope, up = height / 2, np.arctan2(bottom - top, height), np.pi / 2
    base, lid = [(0, -half, -up), (bottom, -half, -up)], [(top, half, up), (0, half, up)]
    return revolve([*base, (bottom, -half, slope), (top, half, slope), *lid])


def _capsule(bottom: float, top: float, height: float) -> Mesh:
    slope = np.arcsin(np.clip((bottom - top) / height, -1, 1)) if height else 0
    arcs = (bottom, -height / 2, -np.pi / 2, slope), (top, height / 2, slope, np.pi / 2)
    return revolve(
        [
            (radius * round(np.cos(angle), 12), middle + radius * np.sin(angle), angle)
            for radius, middle, start, end in arcs
            for angle in np.linspace(start, end, _STEPS_OF_A_QUARTER + 1)
        ]
    )


def to_polygons(mesh: Mesh, material: int, axis: str = "Z") -> Polygons:
    positions, normals, uvs, quads = mesh
    # Where a quadrilateral touches the axis, one of its two triangles has no area.
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    a, b, c = positions[triangles.T]
    triangles = triangles[np.cross(b - a, c - a).any(axis=1)]
    corners, order = triangles.ravel().astype(np.int32), _AXES.get(axis, _AXES["Z"])
    return Polygons(
        sizes=np.full(len(triangles), 3, np.int32),
        points=Attribute(positions[:, order].astype(np.float32), corners),
        parts=[Part(material, ("st", "st"))],
        face_parts=np.zeros(len(triangles), np.int32),
        attributes={"st": Attribute(uvs.astype(np.float32), corners)},
        normals=Attribute(normals[:, order].astype(np.float32), corners),
    )


def size_attributes(prim: Any) -> list[Any]:
    names = ("size", "width", "length", "height", "radius", "radiusBottom", "radiusTop")
    return [it for it in map(prim.GetAttribute, names) if it]


def read(prim: Any, time: float, material: int) -> Polygons:
    size = {it.GetName(): abs(float(it.Get(time) or 0)) for it in size_attributes(prim)}
    kind, axis = prim.GetTypeName(), prim.GetAttribute("axis")
    axis = axis.Get(time) if axis else "Z"
    bottom, top = (size.get(name, size.get("radius", 0)) for name in ("radiusBottom", "radiusTop"))
    if kind == "Cube":
        mesh = _cube(size["size"])
    elif kind == "Plane":  # Its width is along Z for the axis X, and else along X.
        mesh = rectangle(*[size["width"], size["length"]][:: 1 if axis == "Z" else -1])
    elif kind.startswith(("Sphere", "Capsule")):
        mesh = _capsule(bottom, top, 0 if kind == "Sphere" else size["height"])
    else:
        mesh = _frustum(bottom, 0 if kind == "Cone" else top, size["height"])
    return to_polygons(mesh, material, axis)
