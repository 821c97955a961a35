"""Points, which become spheres, and basis curves, which become chains of round segments."""

from typing import Any

import numpy as np

from . import primvars
from .channel import Array, ConversionError, Json
from .deformation import points_at
from .materials import Binding
from .meshes import vertex_colors
from .model import Model, pack_colors
from .primvars import Attribute

# Each row has the weights of a segment's four points for 1, t, t squared and t cubed.
_BASES = {
    "bezier": np.array([[1, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]),
    "bspline": np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6,
    "catmullRom": np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2,
}
# A cubic segment is cut into as many straight ones as keep a prim near this number, within bounds.
_USUAL_SEGMENTS, _LEAST_STEPS, _MOST_STEPS = 200_000, 2, 12
_DEFAULT_WIDTH = 1.0  # As in Hydra.


def _radii(widths: Array) -> Array:
    radii: Array = np.nan_to_num(widths / 2).clip(0, 1e12)
    return radii


def _store(model: Model, binding: Binding, arrays: dict[str, Array], **keys: Any) -> Json:
    count = len(arrays["positions"])
    arrays |= {key: arrays[key].astype(np.float32) for key in ("positions", "radii")}
    offsets = model.importer.store(arrays, count)
    return {
        "material": binding.index,
        "vertex_count": count,
        "triangle_count": 0,
        "is_points": True,
        **offsets,
        **keys,
    }


def sphere(model: Model, radius: float, binding: Binding) -> list[Json]:
    arrays = {"positions": np.zeros((1, 3)), "radii": _radii(np.array([2 * abs(radius)]))}
    return [_store(model, binding, arrays)]


def convert_points(model: Model, prim: Any, time: float, binding: Binding) -> list[Json]:
    positions = points_at(prim, time)
    shown = np.flatnonzero(np.isfinite(positions).all(axis=1))
    if not len(shown):
        return []
    elements = dict.fromkeys(("vertex", "varying", "faceVarying"), shown)
    widths = primvars.read_builtin(prim, "widths", time, elements)
    diameters = widths.flattened()[:, 0] if widths else np.full(len(shown), _DEFAULT_WIDTH)
    arrays = {"positions": positions[shown], "radii": _radii(diameters)}
    if colors := vertex_colors(
        binding, lambda it: primvars.read(primvars.find(prim, it), time, elements)
    ):
        arrays["colors"] = pack_colors(colors.flattened())
    return [_store(model, binding, arrays)]


def _starts(counts: Array) -> Array:
    starts: Array = np.cumsum(counts) - counts
    return starts


class _Samples:
    """The places along all curves at which straight segments meet."""

    def __init__(self, prim: Any, time: float) -> None:
        def token(name: str) -> str:
            return str(prim.GetAttribute(name).Get(time))

        counts = np.asarray(prim.GetAttribute("curveVertexCounts").Get(time) or (), int)
        is_cubic, basis, wrap = token("type") == "cubic", token("basis"), token("wrap")
        if counts.min(initial=0) < 0 or counts.sum() > len(points_at(prim, time)):
            raise ConversionError("its curveVertexCounts do not fit its points")
        if is_cubic and basis not in _BASES:
            raise ConversionError(f'its basis "{basis:.40}" is unknown')
        self.is_periodic = wrap == "periodic"
        self.is_pinned = wrap == "pinned" and is_cubic and basis != "bezier"
        self.basis = _BASES[basis] if is_cubic else None
        self.stride = 3 if is_cubic and basis == "bezier" else 1
        span = 4 if is_cubic and not self.is_pinned else 2
        segments = counts // self.stride if self.is_periodic else (counts - span) // self.stride + 1
        segments = segments.clip(0)
        steps = _USUAL_SEGMENTS // max(int(segments.sum()), 1)
        steps = min(max(steps, _LEAST_STEPS), _MOST_STEPS) if is_cubic else 1
        lengths = np.where(segments > 0, segments * steps + 1, 0)
        self.counts = lengths[lengths > 0]
        self.curve = np.arange(len(counts)).repeat(lengths)
        place = (np.arange(len(self.curve)) - _starts(lengths)[self.curve]) / steps
        self.segment = np.minimum(place.astype(int), segments[self.curve] - 1)
        self.t = (place - self.segment).astype(np.float32)[:, None]
        self.vertex_counts = counts
        self.varying_counts = segments + (0 if self.is_periodic else 1)

    def _gather(self, rows: Array, counts: Array, index: Array) -> Array:
        """A pinned curve has a further point beyond each end, which mirrors the one before it."""
        if counts.sum() > len(rows):
            raise ConversionError("a primvar has too few values")
        first, count = _starts(counts)[self.curve], counts[self.curve]
        inside = index % count if self.is_periodic else index.clip(0, count - 1)
        values: Array = rows[first + inside]
        if self.is_pinned:
            values = 2 * values - rows[first + 2 * inside - index]
        return values

    def interpolate(self, rows: Array, interpolation: str) -> Array:
        if interpolation == "constant" or len(rows) == 1:
            return rows[:1].repeat(len(self.curve), axis=0)
        if interpolation == "uniform":
            return primvars.spread("a primvar", rows, "vertex", {"vertex": self.curve}).flattened()
        if interpolation == "vertex" and self.basis is not None:
            weights = (self.t ** np.arange(4) @ self.basis).astype(np.float32)
            first = self.segment * self.stride - self.is_pinned
            terms = (
                weights[:, [i]] * self._gather(rows, self.vertex_counts, first + i)
                for i in range(4)
            )
            return np.asarray(sum(terms))
        start, end = (self._gather(rows, self.varying_counts, self.segment + i) for i in (0, 1))
        blended: Array = start + (end - start) * self.t
        return blended


def convert_curves(model: Model, prim: Any, time: float, binding: Binding) -> list[Json]:
    samples = _Samples(prim, time)
    if not len(samples.curve):
        return []

    def read(name: str) -> Attribute:
        primvar = primvars.find(prim, name)
        source = primvar.GetAttr() if primvar else prim.GetAttribute(name)
        value = primvar.ComputeFlattened(time) if primvar else source.Get(time)
        rows = primvars.as_rows(value if value else _DEFAULT_WIDTH)
        interpolation = (
            primvar.GetInterpolation() if primvar else source.GetMetadata("interpolation")
        )
        values = samples.interpolate(rows, interpolation or "vertex")
        return Attribute(values, np.arange(len(values)))

    if prim.GetAttribute("normals").HasAuthoredValue() or primvars.find(prim, "normals"):
        model.warn(prim, "its ribbons are shown as tubes")
    positions = np.nan_to_num(samples.interpolate(points_at(prim, time), "vertex"))
    counts, index = samples.counts, np.arange(len(positions))
    strand = np.arange(len(counts)).repeat(counts)
    first, last = _starts(counts)[strand], np.cumsum(counts)[strand] - 1
    uvs = np.stack([(index - first) / (last - first), (strand + 0.5) / len(counts)], 1)
    if binding.uv_sets and (primvar := primvars.find_uvs(prim, binding.uv_sets[0])):
        uvs = read(primvar.GetPrimvarName()).values[:, :2] * (1, -1) + (0, 1)
    tangents = positions[np.minimum(index + 1, last)] - positions[np.maximum(index - 1, first)]
    # As pt_submesh has curves: with tangents for normals, and each strand's end as a sign.
    arrays = {
        "positions": positions,
        "normals": tangents.astype(np.float32),
        "uvs": uvs.astype(np.float32),
        "radii": np.copysign(_radii(read("widths").values[:, 0]), last - index - 0.5),
    }
    if colors := vertex_colors(binding, read):
        arrays["colors"] = pack_colors(colors.flattened())
    return [_store(model, binding, arrays, strand_count=len(counts))]
