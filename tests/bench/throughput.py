"""Samples a second on the three scenes of the OptiX baseline, with its bounces and roulette;
and on scenes with their own materials, at the default settings."""

import statistics
import time
from dataclasses import dataclass

from harness import Client, Json

from . import scenes


@dataclass(frozen=True)
class Baseline:
    """A plain OptiX 9.0 path tracer on an H100."""

    name: str
    width: int
    height: int
    msamples_per_second: float
    rays_per_sample: float


BASELINES = [
    Baseline("cornell", 1024, 1024, 490, 5.9),
    Baseline("sponza-clay", 1920, 1080, 140, 4.9),
    Baseline("hall-clay", 1024, 1024, 245, 8.2),
]
SETTINGS: Json = {"max_bounces": 8, "roulette_after": 4, "roulette_threshold": 1, "filter": "box"}


def measure(client: Client, settings: Json, seconds: float, runs: int = 3) -> tuple[float, float]:
    """Msamples/s on the client's clock, from request to picture, and rays for each sample."""
    request = {**settings, "format": "jpeg", "encoding": "binary"}
    warm = client.call("render", **request, spp=1 << 20, time_limit=seconds / 4)
    spp = max(1, round(warm["spp"] * seconds / warm["seconds"]))
    samples = spp * warm["width"] * warm["height"]
    times = []
    for seed in range(runs):
        start = time.perf_counter()
        frame = client.call("render", **request, spp=spp, seed=seed)
        times.append(time.perf_counter() - start)
    return samples / statistics.median(times) / 1e6, frame["rays"] / samples


def run(client: Client, seconds: float) -> None:
    print("| scene | Msamples/s | Grays/s | rays a sample | OptiX baseline | ratio |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for baseline in BASELINES:
        client.call("scene.load", document=scenes.PUBLIC[baseline.name](client))
        size = {"width": baseline.width, "height": baseline.height}
        rate, rays = measure(client, {**SETTINGS, **size}, seconds)
        ratios.append(rate / baseline.msamples_per_second)
        print(
            f"| {baseline.name} | {rate:.4g} | {rate * rays / 1e3:.3g} | {rays:.1f} "
            f"| {baseline.msamples_per_second} at {baseline.rays_per_sample} rays "
            f"| {ratios[-1]:.2f} |"
        )
    print(f"| geometric mean | | | | | {statistics.geometric_mean(ratios):.2f} |")
    print("\n| scene, with its materials | Msamples/s | Grays/s | rays a sample |")
    print("|---|---|---|---|")
    for name in ("sponza", "hall", "veach", "toycar"):
        client.call("scene.load", document=scenes.PUBLIC[name](client))
        rate, rays = measure(client, {}, seconds)
        print(f"| {name} | {rate:.4g} | {rate * rays / 1e3:.3g} | {rays:.1f} |")
