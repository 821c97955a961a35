"""How much sooner photond reaches the error that Mitsuba 3 has after about a given time."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import mitsuba as mi
import numpy as np
from harness import Client, Json
from matplotlib.figure import Figure

from . import generated_stages, public_stages
from .mitsuba_side import MitsubaScene, Options
from .stage import Array, Stage

STAGES: dict[str, Callable[[], Stage]] = {
    "cornell": public_stages.cornell,
    "sponza": public_stages.sponza,
    "hall": public_stages.hall,
    "veach": public_stages.veach,
    "10k-lights": generated_stages.many_lights,
    "10m-triangles": generated_stages.ten_million,
    "1g-instanced": generated_stages.billion,
}
MAX_BOUNCES = 12
SEEDS = 4


@dataclass(frozen=True)
class Point:
    spp: int
    seconds: float  # For Mitsuba, in its kernels alone.
    error: float
    call_seconds: float = 0


@dataclass
class Outcome:
    name: str
    ours: list[Point]
    tuned: list[Point]
    default: Point
    options: Options
    agreement: str

    def our_seconds(self) -> float:
        """To the tuned error, along the measured curve and never beyond its first point."""
        errors = [-math.log(point.error) for point in self.ours]
        seconds = [math.log(point.seconds) for point in self.ours]
        return math.exp(np.interp(-math.log(self.tuned[-1].error), errors, seconds))

    def ratios(self) -> tuple[float, float]:
        """Independent samples have an error of exactly c / time, which places the defaults. Where
        those turn out better than the tuned options, they count as the tuned ones too."""
        default_seconds = self.default.seconds * self.default.error / self.tuned[-1].error
        best_seconds = min(self.tuned[-1].seconds, default_seconds)
        return best_seconds / self.our_seconds(), default_seconds / self.our_seconds()


def relative(squared_error: Array, reference: Array) -> float:
    return float(np.mean(squared_error / (reference**2 + 0.01), dtype=np.float64))


def mitsuba_point(
    scene: MitsubaScene, options: Options, spp: int, seeds: int, reference: Array
) -> tuple[Point, Array]:
    """Its error is its variance over seeds: the expected error against its own converged picture.
    So no small difference between the renderers counts against it."""
    seconds, call_seconds, pictures = scene.render(options, spp, seeds)
    error = relative(np.var(pictures, axis=0, ddof=1), reference)
    return Point(spp, seconds, error, call_seconds), np.mean(pictures, axis=0)


def tune(scene: MitsubaScene, spp: int, reference: Array) -> Options:
    """The roulette depth, and then the sampler, with the least error times time."""
    scores: dict[Options, float] = {}

    def score(options: Options) -> float:
        if options not in scores:
            point, _ = mitsuba_point(scene, options, spp, 2, reference)
            scores[options] = point.seconds * point.error
        return scores[options]

    best = min((Options(rr_depth=depth) for depth in (2, 5, MAX_BOUNCES + 1)), key=score)
    samplers = ("independent", "multijitter", "ldsampler")
    return min((replace(best, sampler=sampler) for sampler in samplers), key=score)


def our_point(client: Client, settings: Json, spp: int, reference: Array) -> Point:
    """Timed on the client's clock, from the request to a JPEG."""
    times, errors = [], []
    for seed in range(SEEDS):
        start = time.perf_counter()
        client.call("render", **settings, spp=spp, seed=seed, format="jpeg", encoding="binary")
        times.append(time.perf_counter() - start)
        picture = client.picture(**settings, spp=spp, seed=seed)
        errors.append(relative((picture - reference) ** 2, reference))
    return Point(spp, statistics.median(times), statistics.mean(errors))


def agreement(ours: Array, theirs: Array) -> str:
    def blocks(picture: Array) -> Array:
        return np.array(
            [[b.mean() for b in np.array_split(r, 8, 1)] for r in np.array_split(picture, 8)]
        )

    worst = np.max(np.abs(blocks(ours) - blocks(theirs)) / (blocks(ours) + 0.01))
    return f"{ours.mean() / theirs.mean() - 1:+.2%}, {worst:.1%}"


def compare(client: Client, name: str, folder: Path, seconds: float, shrink: int) -> Outcome:
    stage = STAGES[name]()
    stage.size = (stage.size[0] // shrink, stage.size[1] // shrink)
    client.call("scene.load", document=stage.write(folder), strict=True)
    settings = {"width": stage.size[0], "height": stage.size[1], "max_bounces": MAX_BOUNCES}
    rough = client.picture(**settings, spp=1 << 30, time_limit=seconds, seed=1000)

    scene = MitsubaScene(stage, folder, MAX_BOUNCES, tuned=True)
    probe, _, _ = scene.render(Options(), 64, 1)
    # Its stratified samplers want a power of four, and one pass holds 2^32 samples.
    spp = 4 ** min(max(round(math.log(64 * seconds / probe, 4)), 2), 6)
    options = tune(scene, spp, rough)
    early, _ = mitsuba_point(scene, options, spp // 4, SEEDS, rough)
    tuned, their_picture = mitsuba_point(scene, options, spp, SEEDS, rough)
    scene = MitsubaScene(stage, folder, MAX_BOUNCES, tuned=False)
    default, _ = mitsuba_point(scene, Options(), spp // 4, SEEDS, rough)

    most = 1
    while True:  # Two seeds differ by twice the error.
        a, b = (client.picture(**settings, spp=most, seed=seed) for seed in (2000, 2001))
        if relative((a - b) ** 2, rough) / 2 < 0.7 * tuned.error:
            break
        most *= 2
    reference = client.picture(**settings, spp=32 * most, seed=3000)
    counts = [count for count in (most // 8, most // 4, most // 2, most) if count]
    ours = [our_point(client, settings, count, reference) for count in counts]
    while ours[-1].error > tuned.error and len(ours) < 8:
        ours.append(our_point(client, settings, 2 * ours[-1].spp, reference))
    return Outcome(
        name, ours, [early, tuned], default, options, agreement(reference, their_picture)
    )


def plot(outcomes: list[Outcome], path: Path) -> None:
    figure = Figure(figsize=(12, 3 * math.ceil(len(outcomes) / 4)), layout="constrained")
    for i, outcome in enumerate(outcomes):
        axes = figure.add_subplot(math.ceil(len(outcomes) / 4), 4, i + 1)
        curves = {"photond": outcome.ours, "Mitsuba, tuned": outcome.tuned}
        for label, points in {**curves, "Mitsuba, defaults": [outcome.default]}.items():
            axes.loglog([p.seconds for p in points], [p.error for p in points], "o-", label=label)
        axes.set(title=outcome.name, xlabel="seconds", ylabel="relative MSE")
        axes.tick_params(which="minor", labelbottom=False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="lower right")
    figure.savefig(path, dpi=80)


def run(
    client: Client, names: list[str], folder: Path, seconds: float, shrink: int, plot_path: Path
) -> None:
    mi.set_variant("cuda_ad_rgb" if client.call("hello")["device"] == "cuda" else "llvm_ad_rgb")
    print(f"Mitsuba {mi.__version__}, {mi.variant()}\n")
    print(
        "| scene | pictures differ: mean, worst block | relative MSE | photond "
        "| Mitsuba tuned (whole call) "
        "| sooner than tuned | than defaults | tuned with |\n" + "|---" * 8 + "|"
    )
    outcomes = []
    for name in names:
        outcomes.append(o := compare(client, name, folder, seconds, shrink))
        print(
            f"| {name} | {o.agreement} | {o.tuned[-1].error:.2g} | {o.our_seconds():.3g} s "
            f"| {o.tuned[-1].seconds:.3g} s ({o.tuned[-1].call_seconds:.3g}) "
            f"| {o.ratios()[0]:.1f}x | {o.ratios()[1]:.1f}x "
            f"| {o.options.sampler}, rr_depth {o.options.rr_depth}, {o.tuned[-1].spp} spp |"
        )
        plot(outcomes, plot_path)
    means = [statistics.geometric_mean(o.ratios()[i] for o in outcomes) for i in range(2)]
    print(f"| geometric mean | | | | | {means[0]:.1f}x | {means[1]:.1f}x | |")
