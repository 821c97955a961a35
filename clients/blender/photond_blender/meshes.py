"""Reads an evaluated mesh, and makes a shape of the faces that have one material."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import blobs, graph, materials, shaders
from .bakes import Baked, Baker
from .blobs import Array, Json, read
from .graph import Link
from .materials import Material
from .node_trees import Lose

# For each type of attribute: the property that holds its values, their number, and their type.
ATTRIBUTE_TYPES = {
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "INT8": ("value", 1, np.int32),
    "BOOLEAN": ("value", 1, bool),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color", 4, np.float32),
}
WORLD_INPUTS = {"position", "normal", "true_normal"}
SHAPE_INPUTS = WORLD_INPUTS | {"object", "object_normal", "pointiness"}
CLAMPED = {"wrap_u": "clamp", "wrap_v": "clamp"}
MIN_BAKE_SIZE = 32
ATLAS_SLACK = 1.5  # An atlas is this much wider than a square of its charts' area.


@dataclass(frozen=True)
class Place:
    """Where a shape is, and how finely its bakes are to cover it."""

    matrix: Array
    texel: float  # The length in the world that a pixel of the render spans there.
    max_size: int
    fixed_size: int = 0

    def bake_size(self, positions: Array, triangles: Array) -> int:
        if self.fixed_size:
            return self.fixed_size
        a, b, c = (positions @ self.matrix[:3, :3].T)[triangles.T]
        area = float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()) / 2
        # Each chart needs a margin, so a mesh of many faces needs texels even when it is far away.
        wanted = max(ATLAS_SLACK * math.sqrt(area) / self.texel, 4 * math.sqrt(len(triangles)))
        return min(1 << math.ceil(math.log2(max(wanted, MIN_BAKE_SIZE))), self.max_size)


class Positions(blobs.Blob):
    """A shape's positions, which know their vertices in Blender, so that motion can be followed."""

    of_mesh: Array
    vertices: Array

    @staticmethod
    def of(of_mesh: Array, vertices: Array) -> "Positions":
        file = blobs.of_array(of_mesh[vertices])
        made = Positions(file)
        made.parts, made.of_mesh, made.vertices = file.parts, of_mesh, vertices
        return made


def attribute_values(attribute: Any) -> Array | None:
    """With 3 or 4 columns."""
    if attribute is None or attribute.data_type not in ATTRIBUTE_TYPES:
        return None
    key, width, dtype = ATTRIBUTE_TYPES[attribute.data_type]
    values = read(attribute.data, key, width, dtype).astype(np.float32).reshape(-1, width)
    if width == 1:
        return values.repeat(3, axis=1)
    return np.pad(values, ((0, 0), (0, 1))) if width == 2 else values


def transformed(matrix: Array, points: Array) -> Array:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3], np.float32)


def _unit(vectors: Array) -> Array:
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return np.asarray(vectors / lengths, np.float32)


class Mesh:
    def __init__(self, data: Any, has_uv_pass: bool) -> None:
        self._data = data
        self.keeps_uvs = has_uv_pass and len(data.uv_layers) > 0
        self.positions = read(data.attributes["position"].data, "vector", 3)
        self.vertex_of_corner = read(data.attributes[".corner_vert"].data, "value", 1, np.int32)
        self.triangles = read(data.loop_triangles, "loops", 3, np.int32)  # Of corners.
        self.is_flat = data.normals_domain == "FACE"

    @functools.cached_property
    def slot_of_triangle(self) -> Array:
        if (slots := self._data.attributes.get("material_index")) is None:
            return np.zeros(len(self.triangles), np.int32)
        faces = read(self._data.loop_triangle_polygons, "value", 1, np.int32)
        return np.asarray(read(slots.data, "value", 1, np.int32)[faces])

    @functools.cached_property
    def normals(self) -> Array:
        return read(self._data.corner_normals, "vector", 3)

    @functools.cached_property
    def rest_positions(self) -> Array:
        """Before the modifiers that deform, so that a bake holds for all of an animation."""
        return read(self._data.vertices, "undeformed_co", 3)

    def _generated(self) -> Array:
        data = self._data.texture_mesh or self._data
        location, size = np.array(data.texspace_location), np.array(data.texspace_size)
        return np.asarray((self.rest_positions - location) / (2 * size) + 0.5, np.float32)

    def _attribute(self, name: str) -> Any:
        kind, _, name = name.partition(":")
        data = self._data
        if not name and kind == "uv":
            name = next((each.name for each in data.uv_layers if each.active_render), "UVMap")
        return data.attributes.get(name or data.attributes.default_color_name or "")

    def input(self, name: str, matrix: Array, lose: Lose) -> Array:
        """One of a graph's inputs, at each corner."""
        vertices = self.vertex_of_corner
        if name == "generated":
            return np.asarray(self._generated()[vertices])
        if name in ("object", "position"):
            positions = (
                transformed(matrix, self.positions) if name == "position" else self.positions
            )
            return np.asarray(positions[vertices])
        if name in ("normal", "true_normal"):
            return _unit(self.normals @ np.linalg.pinv(matrix[:3, :3]))
        if name == "object_normal":
            return self.normals
        attribute: Any = self._attribute(name) if ":" in name else None
        values = attribute_values(attribute)
        if values is None or attribute.domain == "EDGE":
            if name != "uv:":  # Cycles too takes the UVs of a mesh that has none as zero.
                lose(f'it has no attribute "{name.rpartition(":")[2]}"')
            return np.zeros((len(vertices), 3), np.float32)
        if attribute.domain == "FACE":
            return values.repeat(read(self._data.polygons, "loop_total", 1, np.int32), axis=0)
        return values[vertices] if attribute.domain == "POINT" else values


def _indexed(positions: Array, vertices: Array, lists: Baked) -> Json:
    """Makes a shape of corners, three to a triangle. `lists` have a row for each corner.

    A corner shares its vertex if it agrees with one chosen corner there, which takes no sorting.
    """
    corners = np.arange(len(vertices), dtype=np.int32)
    chosen = np.zeros(len(positions), np.int32)
    chosen[vertices] = corners
    owner = chosen[vertices]
    for values in lists.values():
        owner = np.where((values == values[owner]).all(axis=1), owner, corners)
    is_kept = owner == corners
    triangles = (np.cumsum(is_kept, dtype=np.int32) - 1)[owner].reshape(-1, 3)
    arrays = {"triangles": triangles} | {key: values[is_kept] for key, values in lists.items()}
    files = {key: blobs.of_array(values) for key, values in arrays.items()}
    return {"positions": Positions.of(positions, vertices[is_kept]), **files}


def _smooth_normals(positions: Array, vertices: Array) -> Array:
    a, b, c = positions[vertices.reshape(-1, 3).T]
    faces = np.cross(b - a, c - a).repeat(3, axis=0)
    sums = [np.bincount(vertices, faces[:, axis], len(positions)) for axis in range(3)]
    return np.asarray(_unit(np.stack(sums, axis=1))[vertices])


def _displaced(
    mesh: Mesh, corners: Array, material: Material, matrix: Array, baker: Baker, lose: Lose
) -> Array:
    assert isinstance(material.displacement, Link)
    node = material.displacement.node
    above = graph.compute("SUBTRACT", node.inputs["Height"], node.inputs["Midlevel"])
    height = shaders.without_view(graph.times(above, node.inputs["Scale"]), lose)
    every_vertex = mesh.vertex_of_corner[corners]
    vertices, first = np.unique(every_vertex, return_index=True)
    # An emission cannot be negative, so the two signs are baked in two channels.
    signs = graph.compute("MAXIMUM", graph.times(height, (1.0, -1.0, 0.0)), 0.0)
    names = sorted(graph.inputs_of(signs))
    inputs = {name: mesh.input(name, matrix, lose)[corners[first]] for name in names}
    baked = baker.samples(signs, inputs, lose) if names else np.array([baker.constant(signs, lose)])
    if baked is None:
        return mesh.positions
    offsets = _smooth_normals(mesh.positions, every_vertex)[first] * (baked[:, :1] - baked[:, 1:2])
    if node.settings["space"] == "WORLD":
        offsets /= np.cbrt(abs(np.linalg.det(matrix[:3, :3]))) or 1
    positions = mesh.positions.copy()
    positions[vertices] += offsets
    return positions


def _bake(
    mesh: Mesh, corners: Array, material: Material, place: Place, baker: Baker, lose: Lose
) -> Baked | None:
    """The job holds only what the nodes depend on, so that nothing else makes it bake again."""
    names = graph.inputs_of(*material.unbaked.values())
    has_slopes = any(key in shaders.NORMALS for key in material.unbaked)
    follows_shape = bool(names & SHAPE_INPUTS)
    positions = mesh.positions if follows_shape else mesh.rest_positions
    used, vertices = np.unique(mesh.vertex_of_corner[corners], return_inverse=True)
    arrays = {"positions": positions[used], "corners": vertices.astype(np.int32)}
    is_deformed = not np.allclose(positions, mesh.positions, atol=1e-5)
    if (has_slopes or names & {"normal", "object_normal"}) and not mesh.is_flat and not is_deformed:
        arrays["normals"] = mesh.normals[corners]
    for name in sorted(names - SHAPE_INPUTS - {"island"}):
        arrays[name] = mesh.input(name, place.matrix, lose)[corners]
    matrix = np.eye(4)
    if names & WORLD_INPUTS:
        matrix = place.matrix
    elif has_slopes:
        scales = np.linalg.norm(place.matrix[:3, :3], axis=0)
        matrix = np.diag([*(float(f"{each:.3g}") for each in scales), 1])
    job = {
        "kind": "surface",
        "size": place.bake_size(arrays["positions"], vertices.reshape(-1, 3)),
        "matrix": matrix.tolist(),
        "is_flat": mesh.is_flat,
        "encodings": {key: materials.encoding_of(key) for key in material.unbaked},
    }
    return baker.bake(job, material.unbaked, arrays, lose)


def shape(
    mesh: Mesh, triangles: Array, material: Material, place: Place, baker: Baker, lose: Lose
) -> tuple[Json, Json]:
    """The shape of some of a mesh's triangles, and the material's values on it."""
    corners = triangles.ravel()
    vertices, positions = mesh.vertex_of_corner[corners], mesh.positions
    values = dict(material.values)
    lists = {} if mesh.is_flat else {"normals": mesh.normals[corners]}
    if material.displacement:
        positions = _displaced(mesh, corners, material, place.matrix, baker, lose)
        if material.keeps_normals:
            lists["normals"] = mesh.normals[corners]
        elif not mesh.is_flat:
            lists["normals"] = _smooth_normals(positions, vertices)
    if material.colors:
        lists["colors"] = mesh.input(material.colors, place.matrix, lose)[corners, :3].clip(0, 1)
    uvs = None
    if material.unbaked and (baked := _bake(mesh, corners, material, place, baker, lose)):
        uvs = baked["uvs"]
        for key in material.unbaked:
            values[materials.MAPS[key][0]] = materials.baked_texture(key, baked) | CLAMPED
            if key not in shaders.NORMALS:
                values[key] = materials.clamped(key, 1.0)
        if mesh.keeps_uvs:
            lose("the UV pass shows the atlas of its baked textures")
    elif material.uv or "anisotropy" in values or mesh.keeps_uvs:
        uvs = mesh.input(material.uv or "uv:", place.matrix, lose)[corners, :2]
    if uvs is not None:
        lists["uvs"] = np.stack([uvs[:, 0], 1 - uvs[:, 1]], axis=1)
    return {"mesh": _indexed(positions, vertices, lists)}, values
