"""Cameras. USD gives a lens and its aperture in tenths of the stage's unit."""

import math
from typing import Any

from pxr import UsdGeom, UsdRender

from .channel import ConversionError, Json
from .model import Model

_MAY_HAVE_KEYFRAMES = ("fov", "near", "far", "aperture", "focus_distance")


def _lens(model: Model, camera: Any, time: float) -> Json:
    lens = camera.GetCamera(time)
    width, height = lens.horizontalAperture, lens.verticalAperture
    if not (0 < width < math.inf and 0 < height < math.inf and 0 < lens.focalLength < math.inf):
        raise ConversionError("its apertures and its focalLength must be above 0")
    tenth = model.unit / 10
    values: Json = {
        "near": min(max(0.0, lens.clippingRange.min * model.unit), 1e12),
        "far": min(max(1e-12, lens.clippingRange.max * model.unit), 1e12),
        "shift": [lens.horizontalApertureOffset / height, lens.verticalApertureOffset / height],
    }
    if camera.GetProjectionAttr().Get(time) == "orthographic":
        return values | {"half_width": width * tenth / 2, "half_height": height * tenth / 2}
    fov = math.degrees(2 * math.atan(height / 2 / lens.focalLength))
    values |= {"fov": min(fov, 179.0), "min_aspect": width / height}
    if lens.fStop > 0 and lens.focusDistance > 0:
        values["aperture"] = lens.focalLength * tenth / lens.fStop / 2
        values["focus_distance"] = lens.focusDistance * model.unit
    return values


def add_camera(model: Model, prim: Any, node: int) -> None:
    camera, timeline = UsdGeom.Camera(prim), model.timeline
    entry = {"name": str(prim.GetPath()), "node": node, **_lens(model, camera, timeline.rest)}
    names = camera.GetSchemaAttributeNames(includeInherited=False)
    times = timeline.with_frames(timeline.curve_times(map(prim.GetAttribute, names)))
    for keyframes in timeline.keyframes(times, lambda time: _lens(model, camera, time)):
        for key in set(keyframes) - {"animation", "time", *_MAY_HAVE_KEYFRAMES}:
            del keyframes[key]
            model.warn(prim, "changes of its aperture's shape, or offset, over time are ignored")
        entry["keyframes"] = [keyframes]
    if abs(camera.ComputeLinearExposureScale(timeline.rest) - 1) > 1e-3:
        model.warn(prim, "a camera's exposure is ignored; set the output's `exposure`")
    if camera.GetClippingPlanesAttr().Get(timeline.rest):
        model.warn(prim, "its clippingPlanes are ignored")
    model.cameras.append(entry)


def put_render_camera_first(model: Model) -> None:
    """A scene starts with its first camera."""
    settings = UsdRender.Settings.GetStageRenderSettings(model.stage)
    chosen = [str(path) for path in settings.GetCameraRel().GetTargets()] if settings else []
    model.cameras.sort(key=lambda camera: camera["name"] not in chosen)
