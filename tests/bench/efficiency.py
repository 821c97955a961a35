"""Measures a renderer's time and error for a sample, in the same way for photond and Cycles.

The error is relative MSE: the mean of (x - reference)² / (reference² + 0.01). Each renderer is
measured against itself, so that no difference between their materials counts as error.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .stage import Array

Size = tuple[int, int]
# Takes a size, a sample count and a seed. Gives the seconds of the whole call, and the picture.
Render = Callable[[Size, int, int], tuple[float, Array]]

SEEDS = 6
FEWER = 8  # The shorter of the two timed renders has this many times fewer samples.
SHORT_SEEDS = 3
HALF_SIZE_SEEDS = 4
TRIMMED_SHARE = 0.001
THUMBNAIL_WIDTH = 320
ROUGH_SPP = 16
TINY: Size = (4, 4)  # A render of this size has only the fixed costs.


@dataclass(frozen=True)
class Estimate:
    value: float
    spread: float  # Its standard error, as a share of the value.

    def __mul__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value * other.value, math.hypot(self.spread, other.spread))

    def __truediv__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value / other.value, math.hypot(self.spread, other.spread))


@dataclass(frozen=True)
class Efficiency:
    """Of one renderer on one scene. The time and the errors are those of `spp` samples."""

    size: Size
    spp: int
    seconds: Estimate
    trimmed_error: Estimate
    full_error: Estimate
    thumbnail: Array

    def msamples_per_second(self) -> float:
        return self.size[0] * self.size[1] * self.spp / self.seconds.value / 1e6

    def reference_spp(self) -> int:
        return 4 * SEEDS * self.spp


def mean_of(values: Sequence[float]) -> Estimate:
    mean = statistics.mean(values)
    return Estimate(mean, statistics.stdev(values) / math.sqrt(len(values)) / mean)


def block_means(picture: Array, side: int) -> Array:
    """Leaves out the rows and columns that fill no block."""
    rows, columns = picture.shape[0] // side, picture.shape[1] // side
    whole = picture[: rows * side, : columns * side]
    return np.asarray(sum(whole[y::side, x::side] for y, x in np.ndindex(side, side)) / side**2)


def sampling_seconds(long: Sequence[float], short: Sequence[float], share: float) -> Estimate:
    """The seconds of the long render without its fixed costs, which the difference of the two
    medians removes. The short render has `share` of the long one's samples."""
    difference = statistics.median(long) - statistics.median(short)
    if difference <= 0:
        raise RuntimeError("the renders are too short to be timed; use a lower --shrink")
    # A median varies π / 2 times as much as a mean.
    variance = math.pi / 2 * sum(statistics.variance(t) / len(t) for t in (long, short))
    return Estimate(difference / (1 - share), math.sqrt(variance) / difference)


def trimmed_error(pictures: Sequence[Array]) -> Estimate:
    """The relative variance over seeds, without the worst pixels. So fireflies do not count."""
    mean = np.mean(pictures, axis=0)
    weights = len(pictures) / (len(pictures) - 1) / (mean**2 + 0.01)
    errors = np.array([((picture - mean) ** 2 * weights).mean(axis=2) for picture in pictures])
    pixels = errors.mean(axis=0)
    kept = pixels <= np.quantile(pixels, 1 - TRIMMED_SHARE)
    return mean_of([float(error[kept].mean(dtype=np.float64)) for error in errors])


def full_error(pictures: Sequence[Array], references: Sequence[Array]) -> Estimate:
    """Against the mean of the references, which have other seeds, with every pixel counted. That
    mean's own variance adds to the squared difference, so it is estimated and subtracted."""
    reference = np.mean(references, axis=0)
    noise = np.var(references, axis=0, ddof=1) / len(references)
    errors = (((picture - reference) ** 2 - noise) / (reference**2 + 0.01) for picture in pictures)
    return mean_of([float(error.mean(dtype=np.float64)) for error in errors])


def render_seeds(
    render: Render, size: Size, spp: int, seeds: range
) -> tuple[list[float], list[Array]]:
    results = [render(size, spp, seed) for seed in seeds]
    return [seconds for seconds, _ in results], [picture for _, picture in results]


def measure(render: Render, size: Size, spp: int) -> Efficiency:
    """The size must be even. With a box filter, four pixels of a picture make one pixel of a
    picture of half the size. So the timed pictures together are a reference at half the size,
    with 24 times the samples of the pictures that are measured against it."""
    short, _ = render_seeds(render, size, spp // FEWER, range(SHORT_SEEDS))
    long, pictures = render_seeds(render, size, spp, range(SEEDS))
    half = (size[0] // 2, size[1] // 2)
    _, small = render_seeds(render, half, spp, range(SEEDS, SEEDS + HALF_SIZE_SEEDS))
    references = [block_means(picture, 2) for picture in pictures]
    return Efficiency(
        size,
        spp,
        sampling_seconds(long, short, 1 / FEWER),
        trimmed_error(pictures),
        full_error(small, references),
        block_means(np.mean(references, axis=0), max(half[0] // THUMBNAIL_WIDTH, 1)),
    )


def rough_cost(render: Render, size: Size) -> float:
    """Error times seconds, from a few short renders. It is for choosing between options."""
    fixed, _ = render_seeds(render, TINY, ROUGH_SPP, range(1, 3))
    times, pictures = render_seeds(render, size, ROUGH_SPP, range(2))
    # Where the fixed costs are nearly all, their noise could make the difference negative.
    seconds = max(min(times) - min(fixed), min(times) / 10)
    return seconds * trimmed_error(pictures).value
