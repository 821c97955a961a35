"""A polygon mesh in arrays, and its way to the renderer's submeshes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .channel import Array, Importer, Json
from .model import pack_colors
from .primvars import Attribute

_WELDING_ROUNDS = (
    6  # A point gets at most this many shared vertices. Further corners get their own.
)
_MOST_INFLUENCES = 8  # That a vertex keeps after subdivision has blended its neighbours'.


@dataclass(frozen=True)
class Part:
    """The faces that have one material, and the names of the attributes that it needs."""

    material: int
    uv_sets: tuple[str, ...] = ()
    colors: str | None = None


@dataclass(frozen=True)
class Polygons:
    sizes: Array  # Of each face: at least 3.
    points: Attribute
    parts: Sequence[Part]
    face_parts: Array  # The index of each face's part, or -1 for a hole.
    attributes: dict[str, Attribute] = field(default_factory=dict)
    is_left_handed: bool = False
    normals: Attribute | None = None  # Without them the faces are flat.
    # For each morph target, what it adds to the values of `points`, and to those of `normals`.
    targets: Sequence[Array] = ()
    normal_targets: Sequence[Array | None] = ()
    joints: Array | None = None  # These two have a row for each point.
    joint_weights: Array | None = None


def _smooth_normals(mesh: Polygons, positions: Array, groups: Array) -> Array:
    """For each group of corners, the mean of their faces' normals, weighted by area."""
    starts = np.cumsum(mesh.sizes) - mesh.sizes
    corners = positions[mesh.points.indices]
    corners -= corners[starts].repeat(mesh.sizes, axis=0)
    # The first corner of each face is now zero, so no edge joins two faces.
    areas = np.add.reduceat(np.cross(corners, np.roll(corners, -1, axis=0)), starts, dtype=float)
    sums = np.stack([np.bincount(groups, it.repeat(mesh.sizes)) for it in areas.T], 1)
    lengths = np.linalg.norm(sums, axis=1, keepdims=True) * (-1 if mesh.is_left_handed else 1)
    normals: Array = np.nan_to_num(sums / lengths).astype(np.float32)
    return normals


def with_smooth_normals(mesh: Polygons, groups: Array) -> Polygons:
    rest = _smooth_normals(mesh, mesh.points.values, groups)
    targets = [_smooth_normals(mesh, mesh.points.values + it, groups) - rest for it in mesh.targets]
    return replace(mesh, normals=Attribute(rest, groups), normal_targets=targets)


def _renumber(indices: Array, count: int) -> tuple[Array, Array]:
    """The numbers below `count` that occur, and the indices as places among those."""
    is_used = np.zeros(count, bool)
    is_used[indices] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[indices]


def subdivide(
    importer: Importer, mesh: Polygons, levels: int, sharp: Sequence[Array], rules: Json
) -> Polygons:
    """`sharp` and `rules` are as in pt_cage."""
    by_point = [mesh.points.values, *mesh.targets]
    used = np.zeros(0, int)
    if mesh.joints is not None and mesh.joint_weights is not None:
        used, columns = np.unique(mesh.joints, return_inverse=True)
        dense = np.zeros((len(mesh.joints), len(used)), np.float32)
        rows = np.arange(len(dense))[:, None]
        np.add.at(dense, (rows, columns.reshape(mesh.joints.shape)), mesh.joint_weights)
        by_point.append(dense)
    attributes = [Attribute(np.hstack(by_point), mesh.points.indices), *mesh.attributes.values()]
    widths = [it.values.shape[1] for it in attributes]
    arrays = [
        array for it in attributes for array in (it.values.astype("f4"), it.indices.astype("i4"))
    ]
    _, parts = importer.ask(
        "subdivide", mesh.sizes, *sharp, *arrays, levels=levels, widths=widths, **rules
    )
    cage_faces, groups = (np.frombuffer(part, np.int32) for part in parts[:2])
    points, *others = (
        Attribute(
            np.frombuffer(values, np.float32).reshape(-1, width), np.frombuffer(indices, "i4")
        )
        for width, values, indices in zip(widths, parts[2::2], parts[3::2], strict=True)
    )
    positions, *targets, dense = np.split(points.values, 3 * np.arange(1, len(mesh.targets) + 2), 1)
    strongest = np.argsort(-dense, axis=1, kind="stable")[:, :_MOST_INFLUENCES]
    refined = replace(
        mesh,
        sizes=np.full(len(cage_faces), len(groups) // len(cage_faces), np.int32),
        points=Attribute(np.ascontiguousarray(positions), points.indices),
        face_parts=np.where(cage_faces < 0, -1, mesh.face_parts[cage_faces]),
        attributes=dict(zip(mesh.attributes, others, strict=True)),
        targets=targets,
        joints=used[strongest] if len(used) else None,
        joint_weights=np.take_along_axis(dense, strongest, 1) if len(used) else None,
    )
    return with_smooth_normals(refined, _renumber(groups, len(groups))[1])


def _triangulate(importer: Importer, mesh: Polygons) -> Array:
    """Three corners for each triangle, face after face."""
    if mesh.sizes.max() == 3:
        corners = np.arange(3 * len(mesh.sizes), dtype=np.int32)
    else:
        _, (part,) = importer.ask(
            "triangulate", mesh.sizes, mesh.points.values, mesh.points.indices
        )
        corners = np.frombuffer(part, np.int32)
    return corners.reshape(-1, 3)[:, :: -1 if mesh.is_left_handed else 1]


def _weld(points: Attribute, corners: Array, keys: Sequence[Array]) -> tuple[Array, Array]:
    """Joins the corners of a point that agree in all keys, which have a row for each corner.

    Returns a corner for each vertex, and the vertex of each of `corners`. Each round takes one
    corner of every point, and joins those that equal it, which is much quicker than sorting.
    """
    leaders, waiting = corners.copy(), np.arange(len(corners))
    chosen = np.empty(len(points.values), corners.dtype)
    for _ in range(_WELDING_ROUNDS):
        own = corners[waiting]
        at = points.indices[own]
        chosen[at] = own
        candidates, agrees = chosen[at], np.ones(len(own), bool)
        for key in keys:
            agrees &= (key[own] == key[candidates]).reshape(len(own), -1).all(axis=1)
        leaders[waiting[agrees]] = candidates[agrees]
        if not len(waiting := waiting[~agrees]):
            break
    return _renumber(leaders, len(points.indices))


def _submesh(importer: Importer, mesh: Polygons, part: Part, triangles: Array) -> Json:
    uv_sets = zip(("uvs", "second_uvs"), map(mesh.attributes.get, part.uv_sets), strict=False)
    given = {
        "normals": mesh.normals,
        **dict(uv_sets),
        "colors": mesh.attributes.get(part.colors or ""),
    }
    attributes = {name: it for name, it in given.items() if it}
    # Normals that agree at rest may part as the mesh deforms.
    keys = [
        it.indices if name == "normals" and mesh.normal_targets else it.flattened()
        for name, it in attributes.items()
        if it.indices is not mesh.points.indices
    ]
    corners, indices = _weld(mesh.points, triangles.ravel(), keys)
    points = mesh.points.indices[corners]
    arrays = {name: it.values[it.indices[corners]] for name, it in attributes.items()}
    for name in {"uvs", "second_uvs"} & set(arrays):
        arrays[name] = arrays[name][:, :2] * np.array([1, -1], "f4") + np.array([0, 1], "f4")
    if "colors" in arrays:
        arrays["colors"] = pack_colors(arrays["colors"])
    arrays |= {"positions": mesh.points.values[points], "indices": indices}
    submesh: dict[str, Any] = {"material": part.material, "vertex_count": len(points)}
    if mesh.joints is not None and mesh.joint_weights is not None:
        submesh["influences"] = mesh.joints.shape[1]
        arrays["joints"] = mesh.joints[points].astype(np.uint32)
        arrays["joint_weights"] = mesh.joint_weights[points].astype(np.float32)
    submesh |= {"triangle_count": len(triangles), **importer.store(arrays, len(triangles))}
    for i, offsets in enumerate(mesh.targets):
        target = {"positions": offsets[points].astype(np.float32)}
        turns = mesh.normal_targets[i] if i < len(mesh.normal_targets) else None
        if mesh.normals and turns is not None:
            target["normals"] = turns[mesh.normals.indices[corners]].astype(np.float32)
        submesh.setdefault("targets", []).append(importer.store(target))
    return submesh


def to_submeshes(importer: Importer, mesh: Polygons) -> list[Json]:
    triangles, owners = _triangulate(importer, mesh), mesh.face_parts.repeat(mesh.sizes - 2)
    chosen = ((part, triangles[owners == i]) for i, part in enumerate(mesh.parts))
    return [_submesh(importer, mesh, part, own) for part, own in chosen if len(own)]
