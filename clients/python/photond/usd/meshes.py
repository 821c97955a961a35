"""Reads a UsdGeomMesh: its faces, subsets, primvars and subdivision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import polygons, primvars
from .channel import Array, ConversionError, Json
from .deformation import Deformation
from .layers import FAULTS, describe_error
from .materials import Binding
from .model import Model
from .polygons import Part, Polygons
from .primvars import Attribute

_SUBDIVISION_RULES = (
    "subdivisionScheme",
    "interpolateBoundary",
    "faceVaryingLinearInterpolation",
    "triangleSubdivisionRule",
)


@dataclass(frozen=True)
class MeshSource:
    prim: Any
    time: float
    # The mesh's own material, without a subset, and then those of its subsets.
    bindings: Sequence[tuple[Any, Binding]]
    deformation: Deformation


def _array(prim: Any, name: str, time: float, dtype: Any = np.int32) -> Array:
    value = prim.GetAttribute(name).Get(time)
    return np.asarray(() if value is None else value, dtype)


def is_subdivided(prim: Any) -> bool:
    """Exporters of polygons often leave the scheme at its default. Their normals give them away."""
    scheme = prim.GetAttribute("subdivisionScheme")
    has_normals = prim.GetAttribute("normals").HasAuthoredValue() or primvars.find(prim, "normals")
    is_meant = scheme.HasAuthoredValue() or not has_normals
    return bool(scheme.Get() in ("catmullClark", "loop") and is_meant)


def count_corners(source: MeshSource) -> int:
    return len(source.prim.GetAttribute("faceVertexIndices").Get(source.time) or ())


def vertex_colors(binding: Binding, read: Callable[[str], Attribute]) -> Attribute | None:
    """RGBA from the primvars that the material's base colour and alpha follow."""
    found = {}
    for key, field in binding.vertex_fields.items():
        source = read(str(field.sampling))
        values = field.evaluate(lambda _, rows=source.values: rows[None])[0]  # type: ignore[misc]
        found[key] = Attribute(values, source.indices)
    if not found:
        return None
    if len(found) > 1:
        found = {
            key: Attribute(it.flattened(), np.arange(len(it.indices))) for key, it in found.items()
        }
    first = next(iter(found.values()))
    rgba = np.ones((len(first.values), 4), np.float32)
    for key, it in found.items():
        rgba[:, slice(3, 4) if key == "alpha" else slice(3)] = it.values
    return Attribute(rgba, first.indices)


class _Reader:
    def __init__(self, model: Model, source: MeshSource) -> None:
        self.model, self.source, self.prim, self.time = model, source, source.prim, source.time
        self.positions = self.array("points", np.float32).reshape(-1, 3)
        sizes, vertices = self.array("faceVertexCounts"), self.array("faceVertexIndices")
        if sizes.min(initial=0) < 0 or sizes.sum(dtype=int) != len(vertices):
            raise ConversionError("its faceVertexCounts do not add up to its faceVertexIndices")
        if len(vertices) and not 0 <= vertices.min() <= vertices.max() < len(self.positions):
            raise ConversionError(f"a face uses a point beyond its {len(self.positions)}")
        self.is_face = sizes >= 3
        self.sizes = sizes[self.is_face]
        corners = np.flatnonzero(self.is_face.repeat(sizes))
        vertices = vertices[corners]
        self.elements = {
            "uniform": np.flatnonzero(self.is_face).repeat(self.sizes),
            "vertex": vertices,
            "varying": vertices,
            "faceVarying": corners,
        }
        self.attributes: dict[str, Attribute] = {}

    def array(self, name: str, dtype: Any = np.int32) -> Array:
        return _array(self.prim, name, self.time, dtype)

    def face_parts(self) -> Array:
        parts = np.zeros(len(self.is_face), np.int32)
        lists = [_array(subset, "indices", self.time) for subset, _ in self.source.bindings[1:]]
        for number, faces in [*enumerate(lists, 1), (-1, self.array("holeIndices"))]:
            exists = (faces >= 0) & (faces < len(parts))
            if not exists.all():
                self.model.warn(self.prim, "a subset or a hole names faces that are not there")
            parts[faces[exists]] = number
        return parts[self.is_face]

    def optional(self, read: Callable[[], Attribute | None]) -> Attribute | None:
        try:
            return read()
        except FAULTS as error:
            self.model.warn(self.prim, f"a primvar is left out: {describe_error(error)}")
            return None

    def add_uvs(self, wanted: str) -> str:
        if not (primvar := primvars.find_uvs(self.prim, wanted)):
            return ""
        name = str(primvar.GetName())
        if name not in self.attributes:
            uvs = self.optional(lambda: primvars.read(primvar, self.time, self.elements))
            if uvs and uvs.values.shape[1] >= 2:
                self.attributes[name] = uvs
        return name

    def part(self, binding: Binding) -> Part:
        def read(name: str) -> Attribute:
            return primvars.read(primvars.find(self.prim, name), self.time, self.elements)

        name = f"colors of {binding.index}"
        if colors := self.optional(lambda: vertex_colors(binding, read)):
            self.attributes[name] = colors
        return Part(binding.index, tuple(map(self.add_uvs, binding.uv_sets or ("",))), name)

    def normals(self, time: float) -> Attribute | None:
        normals = self.optional(
            lambda: primvars.read_builtin(self.prim, "normals", time, self.elements)
        )
        return normals if normals and normals.values.shape[1] == 3 else None

    def with_authored_normals(self, mesh: Polygons) -> Polygons:
        rest, deformation = self.normals(self.time), self.source.deformation
        turns: list[Array | None] = []
        if rest and any(it is not None for it in deformation.normal_offsets):
            # The offsets are for each point, so each corner needs a normal of its own.
            rest = Attribute(rest.flattened(), np.arange(len(rest.indices)))
            turns = [
                it if it is None else it[mesh.points.indices] for it in deformation.normal_offsets
            ]
        elif rest:
            for later in map(self.normals, deformation.sample_times):
                fits = (
                    later
                    and np.array_equal(later.indices, rest.indices)
                    and later.values.shape == rest.values.shape
                )
                turns.append(later.values - rest.values if later and fits else None)
        return replace(mesh, normals=rest, normal_targets=turns)

    def sharp_features(self) -> list[Array]:
        """The arrays of pt_cage that follow the faces' sizes."""
        vertices, lengths = self.array("creaseIndices"), self.array("creaseLengths")
        sharpness = self.array("creaseSharpnesses", np.float32)
        if lengths.min(initial=1) < 1 or lengths.sum(dtype=int) != len(vertices):
            raise ConversionError("its creaseLengths do not add up to its creaseIndices")
        starts = np.delete(np.arange(len(vertices)), np.cumsum(lengths) - 1)
        if len(sharpness) == len(lengths):
            sharpness = sharpness.repeat(lengths - 1)
        ends = np.stack([vertices[starts], vertices[starts + 1]], 1)
        corners = self.array("cornerIndices"), self.array("cornerSharpnesses", np.float32)
        return [ends, np.nan_to_num(sharpness), corners[0], np.nan_to_num(corners[1])]

    def subdivided(self, mesh: Polygons, levels: int) -> Polygons:
        rules = {
            name: str(self.prim.GetAttribute(name).Get(self.time)) for name in _SUBDIVISION_RULES
        }
        try:
            if levels:
                return polygons.subdivide(
                    self.model.importer, mesh, levels, self.sharp_features(), rules
                )
        except ConversionError as error:
            self.model.warn(self.prim, f"it is not subdivided: {error}")
        return polygons.with_smooth_normals(mesh, mesh.points.indices)


def convert(model: Model, source: MeshSource, levels: int) -> list[Json]:
    reader, deformation = _Reader(model, source), source.deformation
    if not len(reader.sizes):
        return []
    mesh = Polygons(
        sizes=reader.sizes,
        points=Attribute(reader.positions, reader.elements["vertex"]),
        parts=[reader.part(binding) for _, binding in source.bindings],
        face_parts=reader.face_parts(),
        attributes=reader.attributes,
        is_left_handed=source.prim.GetAttribute("orientation").Get() == "leftHanded",
        targets=deformation.offsets,
        joints=deformation.joints,
        joint_weights=deformation.joint_weights,
    )
    if is_subdivided(source.prim):
        mesh = reader.subdivided(mesh, levels)
    else:
        mesh = reader.with_authored_normals(mesh)
    return polygons.to_submeshes(model.importer, mesh)
