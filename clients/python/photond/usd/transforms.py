"""A prim's transform and visibility, as the keys and keyframes of its node."""

import math
from typing import Any

import numpy as np
from pxr import Gf, UsdGeom

from .channel import Array
from .model import Model, matrix_list
from .timeline import sample_times

_IDENTITY = Gf.Matrix4d(1)
_MOST_DEGREES = 30  # Between two keyframes, which are joined the short way round.
Z_UP_TO_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def stage_to_scene(model: Model) -> Array:
    """From the stage's units and axes to metres, with Y up. Vectors are rows, as in USD."""
    matrix = np.diag([model.unit, model.unit, model.unit, 1])
    return matrix @ Z_UP_TO_Y_UP if UsdGeom.GetStageUpAxis(model.stage) == "Z" else matrix


def to_stage(prim: Any, time: float) -> Array:
    """The linear part of the prim's transform to the stage's space."""
    return np.array(UsdGeom.Imageable(prim).ComputeLocalToWorldTransform(time))[:3, :3]


def _steps_per_frame(model: Model, op: Any) -> int:
    times = sample_times([op.GetAttr()])
    if "rotate" not in op.GetOpName() or len(times) < 2:
        return 1
    angles = np.array([op.Get(time) for time in times], float).reshape(len(times), -1)
    speeds = np.abs(np.diff(angles, axis=0)).max(axis=1) / np.diff(times)
    return min(
        64, max(1, math.ceil(np.nan_to_num(speeds.max() * model.timeline.frame) / _MOST_DEGREES))
    )


def _transform_times(model: Model, xformable: Any) -> list[float]:
    ops = [op for op in xformable.GetOrderedXformOps() if op.MightBeTimeVarying()]
    times = model.timeline.curve_times(op.GetAttr() for op in ops)
    if all(op.GetOpName().split(":")[1] in ("translate", "transform") for op in ops):
        return times
    return model.timeline.with_frames(times, max(_steps_per_frame(model, op) for op in ops))


def place_node(model: Model, prim: Any, index: int) -> None:
    node, timeline = model.nodes[index], model.timeline
    keyframes = []
    visibility = prim.GetAttribute("visibility")
    if visibility and visibility.HasAuthoredValue():
        if visibility.Get(timeline.rest) == "invisible":
            node["values"]["visible"] = False
        if times := sample_times([visibility]):
            shown = [visibility.Get(time) != "invisible" for time in times]
            keyframes.append(timeline.visibility(times, shown))
    if xformable := UsdGeom.Xformable(prim):
        matrix = xformable.GetLocalTransformation(timeline.rest)
        if matrix != _IDENTITY:
            node["values"]["matrix"] = matrix_list(matrix)
        if xformable.TransformMightBeTimeVarying():
            keyframes += timeline.keyframes(
                _transform_times(model, xformable),
                lambda time: {"matrix": matrix_list(xformable.GetLocalTransformation(time))},
            )
        if xformable.GetResetXformStack():
            node["parent"] = 0
            if xformable.ComputeVisibility(timeline.rest) == "invisible":
                node["values"]["visible"] = False
    if keyframes:
        node["keyframes"] = keyframes
