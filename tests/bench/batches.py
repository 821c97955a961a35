"""Cameras a second in batches of small pictures: into NumPy, and into PyTorch on the card."""

import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import Client
from numpy.typing import NDArray

import photond

from . import scenes

SIZE: Any = {"width": 128, "height": 128}
RUNS = 5


def rates(step: Callable[[], object], count: int, seconds: float) -> list[float]:
    """As in a training loop, the last batch is still in use while the next is made."""
    found = []
    for _ in range(1 + RUNS):  # The first warms up.
        steps, start = 0, time.perf_counter()
        while steps < 2 or time.perf_counter() - start < seconds / RUNS:
            _kept = step()
            steps += 1
        found.append(steps * count / (time.perf_counter() - start))
    return found[1:]


def poses_near(client: photond.Client, count: int) -> NDArray[np.float64]:
    """The scene's own camera, moved a little."""
    poses = np.tile(client.render(width=1, height=1, spp=1).pose, (count, 1, 1))
    poses[:, :3, 3] += np.random.default_rng(0).uniform(-0.1, 0.1, (count, 3))
    return poses


def loops_for(client: photond.Client, count: int) -> dict[str, Callable[[], object]]:
    poses = poses_near(client, count)
    variants = [{"camera": {"matrix": pose.tolist()}, "seed": i} for i, pose in enumerate(poses)]
    loops: dict[str, Callable[[], object]] = {
        "4 samples, poses, into NumPy": lambda: client.batch(poses, spp=4, **SIZE),
        "the same from variants with seeds": lambda: client.batch(variants, spp=4, **SIZE),
        "the same as a sweep": lambda: sum(
            1 for _ in client.sweep(variants, spp=4, progress=False, **SIZE)
        ),
        "1 sample, poses, into NumPy as uint8": lambda: client.batch(
            poses, spp=1, color_dtype="uint8", **SIZE
        ),
    }
    if client.hello["device"] == "cuda" and importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        loops["1 sample, poses, into PyTorch on the card"] = lambda: (
            torch.from_dlpack(client.batch(poses, spp=1, device="cuda", **SIZE)).mean().item()
        )
    return loops


def run(loader: Client, address: str, seconds: float, shrink: int) -> None:
    count = max(1024 // shrink**2, 1)
    print(f"| scene | {count} cameras at 128² | a second: median of {RUNS} | range |")
    print("|---" * 4 + "|")
    with photond.connect(address) as client:
        for name in ("cornell", "sponza"):
            loader.call("scene.load", document=scenes.PUBLIC[name](loader))
            for title, step in loops_for(client, count).items():
                found = rates(step, count, seconds)
                print(
                    f"| {name} | {title} | {statistics.median(found):.0f} "
                    f"| {min(found):.0f} to {max(found):.0f} |",
                    flush=True,
                )
