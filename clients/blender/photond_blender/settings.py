"""The settings of a render. They are Cycles' own, so a scene needs no change but the engine."""

import math
from fractions import Fraction
from typing import Any

import bpy

from . import cameras
from .blobs import Json
from .node_trees import Lose

# Cycles' threshold bounds the error over the root of the brightness, and `noise` bounds it over
# the brightness. They are about this far apart at middle grey.
NOISE_PER_THRESHOLD = 3
MEAN_DIFFUSE_PDF = 2 / (3 * math.pi)


def frame_rate(scene: Any) -> Fraction:
    return int(scene.render.fps) / Fraction(scene.render.fps_base).limit_denominator(1000)


def _max_bounces(cycles: Any, document: Json) -> int:
    """Cycles limits each kind of bounce too. This takes the limits of the kinds that the scene has.

    Cycles does not count the bounce that finds direct light.
    """
    limit = max(cycles.diffuse_bounces, cycles.glossy_bounces)
    for material in document["materials"].values():
        is_solid = material.get("transmission") and material.get("thickness", 1)
        if is_solid:
            limit = max(limit, cycles.transmission_bounces)
    if document["media"]:
        limit = max(limit, cycles.volume_bounces)
    return min(int(min(limit, cycles.max_bounces)) + 1, 1024)


def _filter(cycles: Any) -> str:
    """The filter whose spread is nearest to that of Cycles'."""
    if cycles.pixel_filter_type == "BOX" or cycles.filter_width < 1.25:
        return "box"
    return "tent" if cycles.filter_width < 1.65 else "gaussian"


def _regularize(filter_glossy: float) -> float | None:
    """The roughness that Cycles' Filter Glossy gives to what follows a diffuse bounce."""
    if filter_glossy <= MEAN_DIFFUSE_PDF:
        return None
    alpha = math.sqrt(1 - MEAN_DIFFUSE_PDF / filter_glossy) / 2
    return math.sqrt(alpha)


def _common(scene: Any, document: Json) -> Json:
    cycles = scene.cycles
    return {
        "max_bounces": _max_bounces(cycles, document),
        "filter": _filter(cycles),
        "clamp": cycles.sample_clamp_indirect or None,
        "regularize": _regularize(cycles.blur_glossy),
        "background": "transparent" if scene.render.film_transparent else "environment",
        "seed": cycles.seed,
    }


def _noise(is_adaptive: bool, threshold: float) -> float | None:
    return (threshold or 0.01) * NOISE_PER_THRESHOLD if is_adaptive else None


def region(scene: Any) -> list[int] | None:
    """Blender's render region, in the pixels that Blender itself takes for it."""
    render = scene.render
    if not render.use_border:
        return None
    width, height = cameras.size_of(scene)
    left, right = int(render.border_min_x * width), int(render.border_max_x * width)
    bottom, top = int(render.border_min_y * height), int(render.border_max_y * height)
    return [left, height - top, right - left, top - bottom]


def final(scene: Any, layer: Any, document: Json, lose: Lose) -> Json:
    cycles, render = scene.cycles, scene.render
    width, height = cameras.size_of(scene)
    samples = cycles.samples
    if layer.samples and cycles.use_layer_samples != "IGNORE":
        samples = (
            layer.samples if cycles.use_layer_samples == "USE" else min(layer.samples, samples)
        )
    left_out = {
        "Clamp Direct": cycles.sample_clamp_direct,
        "Fast GI Approximation": cycles.use_fast_gi,
        "Transparent Glass": render.film_transparent and cycles.film_transparent_glass,
        "Turning caustics off": not (cycles.caustics_reflective and cycles.caustics_refractive),
        "Rolling Shutter": render.use_motion_blur and cycles.rolling_shutter_type != "NONE",
        "Stereoscopy": render.use_multiview,
        "Freestyle": render.use_freestyle,
    }
    for name in (name for name, is_used in left_out.items() if is_used):
        lose(f'Scene "{scene.name}": {name} has no effect')
    if (bounces := _max_bounces(cycles, document) - 1) > cycles.diffuse_bounces:
        lose(
            f'Scene "{scene.name}": diffuse light takes {bounces} bounces, as its glass, gloss or '
            "fog may, which brightens a closed room"
        )
    if bpy.app.version >= (5,) and bpy.data.colorspace.working_space != "Linear Rec.709":
        lose(f'Scene "{scene.name}": images and skies are not converted to its working space')
    return _common(scene, document) | {
        "width": width,
        "height": height,
        "spp": samples,
        "seed": cycles.seed + (abs(scene.frame_current) if cycles.use_animated_seed else 0),
        "noise": _noise(cycles.use_adaptive_sampling, cycles.adaptive_threshold),
        "time_limit": cycles.time_limit or None,
        "region": region(scene),
    }


def viewport(scene: Any, document: Json) -> Json:
    cycles = scene.cycles
    return _common(scene, document) | {
        "spp": cycles.preview_samples or 1 << 24,
        "noise": _noise(cycles.use_preview_adaptive_sampling, cycles.preview_adaptive_threshold),
    }
