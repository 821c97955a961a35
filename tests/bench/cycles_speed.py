"""How much sooner photond reaches the error that Cycles has, with each file's own materials."""

import io
import json
import math
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from harness import Client, Json

from . import efficiency, scenes
from .cycles_side import MAX_BOUNCES, CyclesScene, find_python
from .efficiency import Efficiency, Estimate, Size
from .picture_pairs import agreement, side_by_side
from .stage import Array

AGREEMENT_BLOCKS = 32  # Across the picture.


@dataclass(frozen=True)
class Options:
    names: list[str]  # Of the scenes.
    shrink: int
    card_backends: list[str]  # Those of Cycles' back ends that are tried on a card.
    pictures: Path
    save_to: Path | None  # For Cycles' measurements, as is the next.
    load_from: Path | None


@dataclass(frozen=True)
class CyclesResult:
    renderer: str  # Its version and its device.
    options: str
    efficiency: Efficiency


def sample_count(name: str) -> int:
    """Cycles takes several times as long for a sample of these as for one of any other."""
    return 32 if name in ("foliage", "hair") else 128


def save(results: dict[str, CyclesResult], path: Path) -> None:
    """As an NPZ with each scene's thumbnail, and the figures as JSON under "figures"."""
    figures = {name: asdict(result) for name, result in results.items()}
    thumbnails = {name: each["efficiency"].pop("thumbnail") for name, each in figures.items()}
    with path.open("wb") as file:
        np.savez(file, figures=json.dumps(figures), **thumbnails)


def load(path: Path, names: list[str], size: Size) -> dict[str, CyclesResult]:
    with np.load(path) as file:
        arrays = dict(file)
    saved, results = json.loads(str(arrays["figures"])), {}
    for name in names:
        figures = saved.get(name, {}).get("efficiency")
        if not figures or (tuple(figures["size"]), figures["spp"]) != (size, sample_count(name)):
            sys.exit(f"{path} has no measurement of {name} at {size[0]} x {size[1]}")
        estimates = {k: Estimate(**figures[k]) for k in ("seconds", "trimmed_error", "full_error")}
        measured = Efficiency(size, figures["spp"], **estimates, thumbnail=arrays[name])
        results[name] = CyclesResult(saved[name]["renderer"], saved[name]["options"], measured)
    return results


def tune(backends: list[CyclesScene], size: Size) -> CyclesScene:
    """Picks the back end, and then the light tree on or off, with the least error times time."""
    with ThreadPoolExecutor() as pool:  # Each loads the scene and its kernels.
        list(
            pool.map(lambda scene: scene.render(efficiency.TINY, efficiency.ROUGH_SPP, 0), backends)
        )
    costs = [efficiency.rough_cost(scene.render, size) for scene in backends]
    best = backends[costs.index(min(costs))]
    for scene in backends:
        if scene is not best:
            scene.close()
    best.light_tree = False
    costs.append(efficiency.rough_cost(best.render, size))
    best.light_tree = costs[-1] > min(costs)
    tried = [scene.backend for scene in backends] + ["without the light tree"]
    report(", ".join(f"{n} {c / min(costs):.2f}" for n, c in zip(tried, costs, strict=True)))
    return best


def report(progress: str) -> None:
    print(f"{time.strftime('%X')} {progress}", file=sys.stderr, flush=True)


def measure_cycles(
    documents: dict[str, Json], backends: list[str], size: Size
) -> Iterator[tuple[str, CyclesResult]]:
    """All scenes are imported together, before anything is timed. Then one scene at a time has
    the device."""
    python = find_python()
    with ExitStack() as stack:
        report("Cycles imports the scenes")
        imported = {
            name: [stack.enter_context(CyclesScene(python, document, b)) for b in backends]
            for name, document in documents.items()
        }
        for scene in (scene for each in imported.values() for scene in each):
            scene.wait_for_import()
        for name, candidates in imported.items():
            usable = [scene for scene in candidates if scene.device]
            if not usable:
                sys.exit(f"Cycles finds no device for {' or '.join(backends)}")
            report(f"Cycles renders {name}; error times time with each option follows")
            with tune(usable, size) as best:
                measured = efficiency.measure(best.render, size, sample_count(name))
            tried = ", ".join(scene.backend for scene in usable)
            renderer = f"Cycles {best.version} on {best.device} (back ends tried: {tried})"
            options = f"{best.backend}, light tree {'on' if best.light_tree else 'off'}"
            yield name, CyclesResult(renderer, options, measured)


def render_photond(client: Client, size: Size, spp: int, seed: int) -> tuple[float, Array]:
    """Timed on the client's clock."""
    settings = {"width": size[0], "height": size[1], "max_bounces": MAX_BOUNCES}
    start = time.perf_counter()
    frame = client.call("render", **settings, spp=spp, seed=seed, format="npy", encoding="binary")
    return time.perf_counter() - start, np.load(io.BytesIO(frame["file"]))


def measure_photond(client: Client, name: str, document: Json, size: Size) -> Efficiency:
    report(f"photond renders {name}")
    client.call("scene.load", document=document)
    render_photond(client, size, sample_count(name) // efficiency.FEWER, 0)  # A warm-up.
    return efficiency.measure(partial(render_photond, client), size, sample_count(name))


def sooner(ours: Efficiency, theirs: Efficiency) -> tuple[Estimate, Estimate]:
    """By the trimmed and by the full error. Error is taken to fall as 1 / seconds."""
    speed = theirs.seconds / ours.seconds
    return (
        speed * theirs.trimmed_error / ours.trimmed_error,
        speed * theirs.full_error / ours.full_error,
    )


def geometric_mean(ratios: list[Estimate]) -> Estimate:
    spread = math.hypot(*(ratio.spread for ratio in ratios)) / len(ratios)
    return Estimate(statistics.geometric_mean(ratio.value for ratio in ratios), spread)


def times(ratio: Estimate) -> str:
    return f"{ratio.value:.1f}x ± {ratio.value * ratio.spread:.1f}"


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |")


def print_ratios(ours: dict[str, Efficiency], cycles: dict[str, CyclesResult]) -> None:
    print_row("scene", "sooner, by trimmed error", "by full error", "Cycles' options")
    print("|---" * 4 + "|")
    ratios = {name: sooner(ours[name], cycles[name].efficiency) for name in ours}
    for name, pair in ratios.items():
        print_row(name, *map(times, pair), cycles[name].options)
    if headline := [name for name in scenes.HEADLINE if name in ratios]:
        means = (geometric_mean([ratios[name][i] for name in headline]) for i in range(2))
        print_row(f"geometric mean of {', '.join(headline)}", *map(times, means), "")
    least = (min((pair[i].value, name) for name, pair in ratios.items()) for i in range(2))
    print_row("the least of all", *(f"{ratio:.1f}x, {name}" for ratio, name in least), "")


def print_measurements(ours: dict[str, Efficiency], cycles: dict[str, CyclesResult]) -> None:
    print_row(
        "scene",
        "samples; the reference's",
        "Msamples/s, photond / Cycles",
        "trimmed error",
        "full error",
        "pictures: ratio of means; blocks differ by",
    )
    print("|---" * 6 + "|")
    for name, a in ours.items():
        b = cycles[name].efficiency
        block = max(a.thumbnail.shape[1] // AGREEMENT_BLOCKS, 1)
        ratio, difference = agreement(a.thumbnail, b.thumbnail, block)
        print_row(
            name,
            f"{a.spp}; {a.reference_spp()}",
            f"{a.msamples_per_second():.4g} / {b.msamples_per_second():.4g}",
            f"{a.trimmed_error.value:.3g} / {b.trimmed_error.value:.3g}",
            f"{a.full_error.value:.3g} / {b.full_error.value:.3g}",
            f"{ratio:.3f}; {difference:.1%}",
        )


def print_method(size: Size) -> None:
    print(
        f"{size[0]} x {size[1]}, {MAX_BOUNCES} bounces. The trimmed error is the variance over "
        f"{efficiency.SEEDS} seeds, without the worst {efficiency.TRIMMED_SHARE:.1%} of pixels.\n"
        f"The full error counts every pixel, in {efficiency.HALF_SIZE_SEEDS} pictures of "
        f"{size[0] // 2} x {size[1] // 2} against the renderer's own reference,\nwhose noise is "
        "subtracted. ± is one standard error over the seeds, of the times and errors together."
    )


def run(client: Client, folder: Path, options: Options) -> None:
    names, load_from = options.names, options.load_from
    if unknown := [name for name in names if name not in scenes.COMPARED]:
        sys.exit(f"there is no scene {unknown[0]}; there are {', '.join(scenes.COMPARED)}")
    size = (2 * (640 // options.shrink), 2 * (360 // options.shrink))
    documents = {name: scenes.COMPARED[name](client, folder) for name in names}
    cycles = load(load_from, names, size) if load_from else {}
    if not load_from:
        on_card = client.call("hello")["device"] == "cuda"
        backends = options.card_backends if on_card else ["CPU"]
        for name, result in measure_cycles(documents, backends, size):
            cycles[name] = result
            if options.save_to:
                save(cycles, options.save_to)
    ours = {name: measure_photond(client, name, documents[name], size) for name in names}

    timed = (
        f"NOT timed in this run, but read from {load_from}" if load_from else "timed in this run"
    )
    print(f"{cycles[names[0]].renderer}, {timed}.")
    print_method(size)
    for print_table in (print_ratios, print_measurements):
        print()
        print_table(ours, cycles)
    pictures = options.pictures
    pictures.parent.mkdir(parents=True, exist_ok=True)
    pairs = [(ours[name].thumbnail, cycles[name].efficiency.thumbnail) for name in names]
    side_by_side(pairs).save(pictures)
    print(f"\n{pictures} has photond's pictures, Cycles', and four times their difference.")
