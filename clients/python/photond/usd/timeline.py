"""A stage's time codes, and the keyframes in seconds that they become."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .channel import Json

_MOST_FRAMES = 10_000  # That are added between the authored samples.
_EARLY = 1e-6  # In seconds. A step comes this early, so that rounding cannot miss its own frame.


def _rate(value: float) -> float:
    return value if 1e-6 < value < 1e9 else 24.0


def sample_times(attributes: Iterable[Any]) -> list[float]:
    """The time codes at which any of the attributes has a sample or a knot, if it varies."""
    times: set[float] = set()
    for attribute in attributes:
        if attribute and attribute.ValueMightBeTimeVarying():
            times.update(attribute.GetTimeSamples() or attribute.GetSpline().GetKnots().keys())
    return sorted(time for time in times if abs(time) < 1e11)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, (int, float, list)) and not isinstance(value, bool)


class Timeline:
    def __init__(self, stage: Any) -> None:
        self.codes_per_second = _rate(stage.GetTimeCodesPerSecond())
        self.frame = self.codes_per_second / _rate(stage.GetFramesPerSecond())  # In time codes.
        self.rest: float = stage.GetStartTimeCode()  # Shown when a render has no `time`.
        self.end: float = max(self.rest, stage.GetEndTimeCode())
        self.is_used = False

    def seconds(self, codes: Iterable[float]) -> list[float]:
        self.is_used = True
        return [code / self.codes_per_second for code in codes]

    def with_frames(self, times: list[float], steps: int = 1) -> list[float]:
        """Adds `steps` times for each frame, for what does not change along straight lines."""
        if len(times) < 2:
            return times
        step = max(self.frame / steps, (times[-1] - times[0]) / _MOST_FRAMES)
        grid = np.arange(math.ceil(times[0] / step), math.floor(times[-1] / step) + 1) * step
        return sorted({*times, *np.round(grid, 9).tolist()})

    def curve_times(self, attributes: Iterable[Any]) -> list[float]:
        """Times between which straight lines follow these attributes."""
        varying = [it for it in attributes if it and it.ValueMightBeTimeVarying()]
        times = sample_times(varying)
        is_curved = len(varying) > 1 or any(it.HasSpline() for it in varying)
        return self.with_frames(times) if is_curved else times

    def around(self, time: float) -> list[float]:
        """The span for which a lone sample's velocities are followed."""
        return [min(time, self.rest) - self.frame, max(time, self.end) + self.frame]

    def keyframes(self, times: list[float], values_at: Callable[[float], Json]) -> list[Json]:
        """For the numeric keys whose values differ among these times."""
        samples = [values_at(time) for time in times]
        lists = {key: [it.get(key) for it in samples] for key in (samples[0] if samples else ())}
        lists = {
            key: values
            for key, values in lists.items()
            if all(map(_is_numeric, values)) and any(it != values[0] for it in values)
        }
        return [{"animation": 0, "time": self.seconds(times), **lists}] if lists else []

    def visibility(self, times: list[float], visible: list[bool]) -> Json:
        seconds = self.seconds(times)
        seconds[1:] = [max(time - _EARLY, seconds[0]) for time in seconds[1:]]
        return {"animation": 0, "time": seconds, "visible": visible}
