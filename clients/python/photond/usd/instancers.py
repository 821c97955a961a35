"""Point instancers. The instances of each prototype become a node with `instances`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import UsdGeom

from . import primvars
from .channel import Array, ConversionError, LimitError
from .model import Model, matrix_list
from .timeline import sample_times

_MOST_INSTANCES = 1 << 24  # As in a scene.
_MOST_IN_SNAPSHOTS = 1 << 22  # Of a moving instancer, over all its times.
_MOST_WITH_KEYFRAMES = 200_000  # Instances times keyframes, where each instance gets a node.
_MOST_NODES = 2000
_COLOR_LEVELS = 4  # For each channel, if the instances have too many colours.

_POSE = ("positions", "orientations", "orientationsf", "scales")
_RATES = ("velocities", "accelerations", "angularVelocities")
_MEMBERS = ("protoIndices", "invisibleIds", "ids")


@dataclass
class Group:
    """Instances of one prototype, which is to be converted below `node`."""

    prototype: Any
    node: int
    anchor: int  # The node below which the groups of nested instancers go.
    matrices: Array | None  # From the prototype's parent to the anchor; None if those are one.
    constants: primvars.Constants


@dataclass
class _Sample:
    matrices: Array
    prototypes: Array  # The index of each instance's, or -1 if it is hidden.


def _read_sample(instancer: Any, time: float) -> _Sample:
    indices = instancer.GetProtoIndicesAttr().Get(time)
    if indices is None:
        raise ConversionError("it has no protoIndices")
    if not instancer.GetPositionsAttr().HasAuthoredValue():
        return _Sample(np.tile(np.eye(4), (len(indices), 1, 1)), np.array(indices, int))
    if not len(indices):
        return _Sample(np.zeros((0, 4, 4)), np.zeros(0, int))
    matrices = instancer.ComputeInstanceTransformsAtTime(
        time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask
    )
    if len(matrices) != len(indices):
        raise ConversionError("its prototypes, protoIndices and positions do not fit each other")
    # In memory they lie transposed, as the renderer takes them, so that they are copied only once.
    columns = np.ascontiguousarray(np.asarray(matrices).transpose(0, 2, 1), np.float32)
    sample = _Sample(columns.transpose(0, 2, 1), np.array(indices))
    if len(mask := instancer.ComputeMaskAtTime(time)) == len(indices):
        sample.prototypes[~np.array(mask, bool)] = -1
    if not np.isfinite(sample.matrices.sum()):
        sample.prototypes[~np.isfinite(sample.matrices).all(axis=(1, 2))] = -1
    return sample


def _read_colors(model: Model, prim: Any, count: int, time: float) -> tuple[str, Array, Array]:
    """The name of a colour that varies by instance, its palette, and each instance's entry."""
    for primvar in UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues():
        if primvar.GetInterpolation() == "constant":
            continue
        colors = np.asarray(primvar.ComputeFlattened(time))
        if primvar.GetTypeName().role != "Color" or colors.shape != (count, 3):
            continue
        cells = (np.sqrt(colors.clip(0, 1)) * 1023).astype(int)
        _, entries = np.unique(cells @ [1 << 20, 1 << 10, 1], return_inverse=True)
        if entries.max(initial=0) >= _COLOR_LEVELS**3:
            model.warn(prim, f"its instances' colours are reduced to {_COLOR_LEVELS**3}")
            cells = (cells - cells.min(0)) * _COLOR_LEVELS // (np.ptp(cells, axis=0) + 1)
            _, entries = np.unique(cells @ [1 << 20, 1 << 10, 1], return_inverse=True)
        sums = np.stack([np.bincount(entries, channel) for channel in colors.T], 1)
        return primvar.GetPrimvarName(), sums / np.bincount(entries)[:, None], entries
    return "", np.zeros((1, 3)), np.zeros(count, int)


class _Instancer:
    def __init__(self, model: Model, prim: Any, node: int) -> None:
        self.model, self.prim, self.node = model, prim, node
        self.schema = UsdGeom.PointInstancer(prim)
        targets = self.schema.GetPrototypesRel().GetForwardedTargets()
        self.prototypes = [model.stage.GetPrimAtPath(path) for path in targets]
        if not targets:
            raise ConversionError("it has no prototypes")
        if not self.schema.GetPositionsAttr().HasAuthoredValue():
            model.warn(prim, "it has no positions, so its instances lie at its origin")
        for path, prototype in zip(targets, self.prototypes, strict=True):
            if not prototype:
                raise ConversionError(f"its prototype {path} is missing")

    def times(self) -> list[float]:
        timeline, attribute = self.model.timeline, self.prim.GetAttribute
        times = sample_times(map(attribute, _POSE + _RATES + _MEMBERS))
        if any(attribute(name).HasAuthoredValue() for name in _RATES):
            samples = attribute("positions").GetTimeSamples()
            times = sorted({*times, *(end for it in samples[:1] for end in timeline.around(it))})
        return timeline.with_frames(times)

    def groups(
        self, sample: _Sample, time: float, parent: int, outer: Array | None = None
    ) -> Iterator[Group]:
        name, palette, entries = _read_colors(self.model, self.prim, len(sample.prototypes), time)
        labels = np.where(sample.prototypes < 0, -1, sample.prototypes * len(palette) + entries)
        order = np.argsort(labels, kind="stable")
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        for members in np.split(order, starts)[1:]:
            index, entry = divmod(int(labels[members[0]]), len(palette))
            matrices = sample.matrices
            if len(members) < len(labels):
                matrices = matrices.transpose(0, 2, 1).take(members, axis=0).transpose(0, 2, 1)
            if len(matrices) * (1 if outer is None else len(outer)) > _MOST_INSTANCES:
                raise LimitError(f"{self.prim.GetPath()} has more than {_MOST_INSTANCES} instances")
            if outer is not None:
                matrices = (matrices[None] @ outer[:, None]).reshape(-1, 4, 4)
            node = self.model.add_node(f"{self.prim.GetPath()}.prototypes[{index}]", parent)
            self.model.set_instances(node, matrices)
            constants = {name: tuple(palette[entry].tolist())} if name else {}
            yield Group(self.prototypes[index], node, parent, matrices, constants)

    def single_instances(self, rest: _Sample, times: list[float]) -> Iterator[Group]:
        """A node with keyframes for each instance, which then moves between frames, and blurs."""
        model = self.model
        samples = {time: _read_sample(self.schema, time).matrices for time in times}
        name, palette, entries = _read_colors(model, self.prim, len(rest.prototypes), times[0])
        for i in np.flatnonzero(rest.prototypes >= 0).tolist():
            key = f"{self.prim.GetPath()}[{i}]"
            node = model.add_node(key, self.node, matrix=matrix_list(rest.matrices[i]))
            poses = {time: {"matrix": matrix_list(samples[time][i])} for time in times}
            if keyframes := model.timeline.keyframes(times, poses.__getitem__):
                model.nodes[node]["keyframes"] = keyframes
            constants = {name: tuple(palette[entries[i]].tolist())} if name else {}
            yield Group(self.prototypes[rest.prototypes[i]], node, node, None, constants)

    def keeps_members(self, rest: _Sample) -> bool:
        times = sample_times(map(self.prim.GetAttribute, _MEMBERS))
        samples = (_read_sample(self.schema, time) for time in times)
        return all(np.array_equal(it.prototypes, rest.prototypes) for it in samples)

    def snapshots(self, times: list[float]) -> Iterator[Group]:
        counts = [len(self.schema.GetProtoIndicesAttr().Get(time) or ()) for time in times]
        stride = -(-sum(counts) // _MOST_IN_SNAPSHOTS)
        if stride > 1:
            self.model.warn(
                self.prim,
                f"it is so large that it holds each pose for {stride} of its {len(times)} times",
            )
            times = sorted({*times[::stride], self.model.timeline.rest})
        for time, node in zip(times, self.model.add_snapshots(self.node, times), strict=True):
            yield from self.groups(_read_sample(self.schema, time), time, node)


def add_groups(
    model: Model, prim: Any, node: int, outer: tuple[int, Any, Array] | None
) -> Iterator[Group]:
    """`outer` is as Inherited.instancing. Nested instances are multiplied out."""
    instancer, time = _Instancer(model, prim, node), model.timeline.rest
    rest, times = _read_sample(instancer.schema, time), instancer.times()
    count = len(rest.prototypes)
    if outer:
        anchor, prototype, matrices = outer
        ancestors = [model.stage.GetPrimAtPath(it) for it in prim.GetPath().GetAncestorsRange()]
        between = [UsdGeom.Xformable(it) for it in ancestors[: ancestors.index(prototype) + 1]]
        if any(it and it.GetVisibilityAttr().Get(time) == "invisible" for it in between):
            return iter(())
        if times or any(it and it.TransformMightBeTimeVarying() for it in between):
            model.warn(prim, "a point instancer inside another does not move within that one")
        place, _ = UsdGeom.XformCache(time).ComputeRelativeTransform(prim, prototype.GetParent())
        return instancer.groups(rest, time, anchor, np.array(place) @ matrices)
    if not times:
        return instancer.groups(rest, time, node)
    is_small = count <= _MOST_NODES and count * len(times) <= _MOST_WITH_KEYFRAMES
    if is_small and instancer.keeps_members(rest):
        return instancer.single_instances(rest, times)
    return instancer.snapshots(times)
