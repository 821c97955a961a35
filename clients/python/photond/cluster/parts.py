"""Cuts one frame into parts, and plans their merging."""

import itertools
from collections.abc import Callable
from typing import TypeVar

from ..errors import InvalidParamsError
from ..wire import Json

T = TypeVar("T")

FAN_IN = 8
DEFAULTS = {"width": 1280, "height": 720, "spp": 256, "first_sample": 0, "overscan": 0}
# Parameters of the last merge. All others are settings of the parts.
OUTPUT_KEYS = (
    "aov",
    "denoise",
    "half",
    "quality",
    "bit_depth",
    "depth_scale",
    "compression",
    "color_space",
)


def _ranges(first: int, length: int, count: int) -> list[tuple[int, int]]:
    count = min(count, length)
    cuts = [first + length * i // count for i in range(count + 1)]
    return [(start, end - start) for start, end in itertools.pairwise(cuts)]


def cut(settings: Json, count: int, by: str) -> list[Json]:
    """Gives each part's settings, in an order in which neighbours can be merged."""
    full = DEFAULTS | settings
    for key in DEFAULTS:
        if not isinstance(full[key], int) or full[key] < (DEFAULTS[key] > 0):
            raise InvalidParamsError(f"{key}: {full[key]!r} is not allowed")
    if count < 1:
        raise InvalidParamsError("parts: there must be at least 1")
    if full.get("time_limit") is not None:
        raise InvalidParamsError("time_limit: it would leave the parts with different samples")
    if by == "samples":
        if full.get("noise") is not None:
            raise InvalidParamsError("noise: it needs a split by regions")
        ranges = _ranges(full["first_sample"], full["spp"], count)
        return [{"first_sample": first, "spp": spp} for first, spp in ranges]
    if by != "regions":
        raise InvalidParamsError(f'by: "{by}" is not "regions" or "samples"')
    whole = [0, 0, *(full[side] + 2 * full["overscan"] for side in ("width", "height"))]
    match full.get("region") or whole:
        case [int(x), int(y), int(width), int(height)] if height > 0:
            return [{"region": [x, top, width, rows]} for top, rows in _ranges(y, height, count)]
    raise InvalidParamsError("region: it must be [x, y, width, height]")


def regions_repeat_work(settings: Json, cuts: list[Json], rays_for_one_pixel: int) -> bool:
    """Whether the frame is better cut by samples, which gives the same bits. Every region traces
    all of the picture's light paths, and the rays of one sample of one pixel show how many."""
    if "region" not in cuts[0] or settings.get("noise") is not None:
        return False
    pixels: int = sum(cut["region"][2] * cut["region"][3] for cut in cuts)
    typical_rays_for_a_sample = 4
    return rays_for_one_pixel * (len(cuts) - 1) > typical_rays_for_a_sample * pixels


def passes_for(params: Json, outputs: list[Json]) -> list[str]:
    """The passes that the parts must record, since a film keeps only those in `passes`."""
    passes = list(params.get("passes", []))
    for output in outputs:
        aov = (params | output).get("aov", [])
        passes += [aov] if isinstance(aov, str) else aov
    return list(dict.fromkeys(passes))


def reduce(parts: list[T], merge: Callable[[list[T]], T]) -> list[T]:
    """Merges neighbours, level by level, until one merge can take what is left."""
    while len(parts) > FAN_IN:
        groups = [parts[i : i + FAN_IN] for i in range(0, len(parts), FAN_IN)]
        parts = [merge(group) if len(group) > 1 else group[0] for group in groups]
    return parts
