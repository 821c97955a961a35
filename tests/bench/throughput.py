"""Samples and rays a second at the default settings, and what passes and alpha masks cost."""

import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Client, Json

from . import scenes

RUNS = 3
PASSES = ["albedo", "normal", "alpha"]


@dataclass(frozen=True)
class Rate:
    msamples: float  # A second.
    rays_per_sample: float
    spread: float  # The slowest run's time less the fastest's, over the median.

    def grays(self) -> float:
        return self.msamples * self.rays_per_sample / 1e3


def measure(client: Client, settings: Json, seconds: float) -> Rate:
    """The median of the runs, on the client's clock, from the request to a JPEG."""
    request = {**settings, "format": "jpeg", "encoding": "binary"}
    warm = client.call("render", **request, spp=1 << 20, time_limit=seconds / 4)
    spp = max(1, round(warm["spp"] * seconds / warm["seconds"]))
    samples = spp * warm["width"] * warm["height"]
    times = []
    for seed in range(RUNS):
        start = time.perf_counter()
        frame = client.call("render", **request, spp=spp, seed=seed)
        times.append(time.perf_counter() - start)
    median = statistics.median(times)
    return Rate(samples / median / 1e6, frame["rays"] / samples, (max(times) - min(times)) / median)


def run(client: Client, folder: Path, seconds: float, shrink: int) -> None:
    size = {"width": 1280 // shrink, "height": 720 // shrink}

    def row(name: str, **settings: object) -> Rate:
        rate = measure(client, {**size, **settings}, seconds)
        print(
            f"| {name} | {rate.msamples:.4g} | {rate.grays():.3g} | {rate.rays_per_sample:.1f} "
            f"| {rate.spread:.1%} |"
        )
        return rate

    print(f"| scene | Msamples/s | Grays/s | rays a sample | range of {RUNS} runs |")
    print("|---" * 5 + "|")
    rates = {}
    for name, document in scenes.COMPARED.items():
        client.call("scene.load", document=document(client, folder))
        rates[name] = row(name)
        if name == "toycar":
            with_passes = row(f"toycar, with {', '.join(PASSES)}", passes=PASSES)
    client.call("scene.load", document=scenes.foliage(folder, masked=False))
    opaque = row("foliage, without masks")

    passes_ratio = with_passes.msamples / rates["toycar"].msamples
    masks_ratio = rates["foliage"].grays() / opaque.grays()
    print("\n| ratio | |\n|---|---|")
    print(f"| toycar's samples a second with passes, over those without | {passes_ratio:.2f} |")
    print(f"| foliage's rays a second with masks, over those without | {masks_ratio:.2f} |")
