"""Reads primvars, whatever their interpolation, as values and an index for each use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom

from .channel import Array, ConversionError

Constants = dict[str, Any]  # By name: a text, or a tuple of numbers.
_USUAL_UV_NAMES = ("st", "st0", "st_0", "UVMap", "uv", "map1")


@dataclass(frozen=True)
class Attribute:
    values: Array  # A row of float32 for each value.
    indices: Array  # The row of each corner of a mesh, or of each point.

    def flattened(self) -> Array:
        rows: Array = self.values[self.indices]
        return rows


def as_rows(value: Any) -> Array:
    array = np.atleast_1d(np.asarray(value, np.float32))
    return array[:, None] if array.ndim == 1 else array.reshape(len(array), -1 if len(array) else 3)


def _is_constant(primvar: Any) -> bool:
    """Files often give one value, and name another interpolation for it."""
    if primvar.GetInterpolation() == "constant" or not primvar.GetTypeName().isArray:
        return True
    return (
        len(primvar.Get(Usd.TimeCode.EarliestTime()) or ()) == 1
        and not primvar.ValueMightBeTimeVarying()
    )


def constants(prim: Any, time: float) -> Constants:
    """The prim's own constant primvars, which its descendants inherit."""
    found: Constants = {}
    for attribute in prim.GetAuthoredPropertiesInNamespace("primvars"):
        primvar = UsdGeom.Primvar(prim.GetAttribute(attribute.GetName()))
        if not primvar or not _is_constant(primvar):
            continue
        value = primvar.ComputeFlattened(time)
        numbers = np.asarray(value)
        if isinstance(value, str):
            found[primvar.GetPrimvarName()] = value
        elif numbers.dtype.kind in "biuf" and numbers.size:
            first = numbers[0] if primvar.GetTypeName().isArray else numbers
            found[primvar.GetPrimvarName()] = tuple(first.astype(float).ravel().tolist())
    return found


def find(prim: Any, name: str) -> Any:
    """The prim's primvar of that name, or None unless it has a value."""
    primvar = UsdGeom.PrimvarsAPI(prim).GetPrimvar(name)
    return primvar if primvar and primvar.HasAuthoredValue() else None


def varies(prim: Any, name: str) -> bool:
    primvar = find(prim, name)
    return primvar is not None and not _is_constant(primvar)


def find_uvs(prim: Any, name: str) -> Any:
    """The primvar of that name; or else the mesh's usual set of texture coordinates."""
    for usual in (name, *_USUAL_UV_NAMES):
        if usual and varies(prim, usual):
            return find(prim, usual)
    others = UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues()
    return next((it for it in others if it.GetTypeName().role == "TextureCoordinate"), None)


def spread(name: str, values: Array, interpolation: str, elements: dict[str, Array]) -> Attribute:
    """`elements` has, for each interpolation, the element that each corner or point takes."""
    indices = elements.get(interpolation, np.zeros_like(elements["vertex"]))
    if indices.max(initial=-1) >= len(values):
        raise ConversionError(f"{name} has too few values for {interpolation} interpolation")
    return Attribute(values, indices)


def read(primvar: Any, time: float, elements: dict[str, Array]) -> Attribute:
    name, value = primvar.GetName(), primvar.Get(time)
    if value is None:
        raise ConversionError(f"{name} has no value")
    values = as_rows(value if primvar.GetTypeName().isArray else [value])
    if not primvar.IsIndexed():
        return spread(name, values, primvar.GetInterpolation(), elements)
    indices = np.asarray(primvar.GetIndices(time), np.int32)
    if len(indices) and not 0 <= indices.min() <= indices.max() < len(values):
        raise ConversionError(f"{name} has an index that is out of range")
    return Attribute(
        values, spread(name, indices, primvar.GetInterpolation(), elements).flattened()
    )


def read_builtin(prim: Any, name: str, time: float, elements: dict[str, Array]) -> Attribute | None:
    """An attribute such as `normals` or `widths`, which a primvar of that name overrides."""
    if primvar := find(prim, name):
        return read(primvar, time, elements)
    attribute = prim.GetAttribute(name)
    value = attribute.Get(time) if attribute else None
    if value is None or not np.size(value):
        return None
    rows = as_rows(value)
    interpolation = attribute.GetMetadata("interpolation") or "vertex"
    return spread(name, rows, "constant" if len(rows) == 1 else interpolation, elements)
