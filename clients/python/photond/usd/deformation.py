"""How a mesh's points move: as morph targets with animated weights, and as a skin."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .channel import Array, Json
from .model import Model
from .timeline import sample_times

_TOPOLOGY = ("faceVertexCounts", "faceVertexIndices")


@dataclass
class Deformation:
    """Its arrays have a row for each point of the mesh."""

    offsets: list[Array] = field(default_factory=list)  # One for each morph target.
    normal_offsets: list[Array | None] = field(default_factory=list)  # Of blend shapes.
    sample_times: list[float] = field(default_factory=list)  # If the targets are time samples.
    weights: list[float] = field(default_factory=list)  # At rest.
    channels: list[Json] = field(default_factory=list)  # They lack their node.
    joints: Array | None = None
    joint_weights: Array | None = None


def points_at(prim: Any, time: float, name: str = "points") -> Array:
    value = prim.GetAttribute(name).Get(time)
    return np.asarray(() if value is None else value, np.float32).reshape(-1, 3)


def snapshot_times(prim: Any) -> list[float]:
    """The times of a mesh's samples if its topology changes, so that they cannot be blended."""
    attributes = [prim.GetAttribute(name) for name in (*_TOPOLOGY, "points")]
    times = sample_times(attributes)
    if len({len(attributes[-1].Get(time) or ()) for time in times}) > 1:
        return times
    for attribute in attributes[:-1]:
        if any(attribute.Get(it) != attribute.Get(times[0]) for it in sample_times([attribute])):
            return times
    return []


def from_velocities(model: Model, prim: Any, time: float) -> Deformation:
    """Moves the points of one sample along straight lines, which is what motion blur needs."""
    velocities = points_at(prim, time, "velocities")
    if not velocities.any() or velocities.shape != points_at(prim, time).shape:
        return Deformation()
    timeline = model.timeline
    earlier = [it for it in prim.GetAttribute("points").GetTimeSamples() if it <= time]
    origin = max(earlier, default=time)
    span = timeline.around(origin)
    seconds = [(end - origin) / timeline.codes_per_second for end in span]
    return Deformation([velocities], channels=[model.channel("weights", span, seconds)])


def from_time_samples(model: Model, prim: Any) -> Deformation:
    """Each sample is a morph target, whose weight rises from the sample before it to 1 and falls
    to the sample after."""
    times = sample_times([prim.GetAttribute("points")])
    if not times:
        return from_velocities(model, prim, model.timeline.rest)
    rest = points_at(prim, model.timeline.rest)
    result = Deformation([points_at(prim, time) - rest for time in times], sample_times=times)
    for i, time in enumerate(times):
        near = times[max(0, i - 1) : i + 2]
        weights = [other == time for other in near]
        result.channels.append(model.channel("weights", near, weights, morph_target=i))
    return result
