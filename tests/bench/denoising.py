"""How much error the built-in denoiser removes, and how long it takes."""

import statistics
import time

import numpy as np
from harness import Client, Json

from . import scenes
from .stage import Array


def relative_mse(picture: Array, reference: Array) -> float:
    return float(np.mean((picture - reference) ** 2 / (reference**2 + 0.01), dtype=np.float64))


def run(client: Client, shrink: int, reference_spp: int = 2048) -> None:
    print("| scene, 4 samples | relative MSE | denoised | ratio | ms more |\n|---|---|---|---|---|")
    size: Json = {"width": 1280 // shrink, "height": 720 // shrink}
    for name in ("cornell", "sponza", "hall", "veach", "toycar"):
        client.call("scene.load", document=scenes.PUBLIC[name](client))
        reference = client.picture(**size, spp=reference_spp, seed=1000)
        errors, seconds = [], []
        for denoise in (False, "builtin"):
            pictures = [client.picture(**size, spp=4, seed=s, denoise=denoise) for s in range(4)]
            errors.append(statistics.mean(relative_mse(p, reference) for p in pictures))
            start = time.perf_counter()
            for _ in range(10):
                client.call("render", **size, spp=4, denoise=denoise, format="jpeg")
            seconds.append((time.perf_counter() - start) / 10)
        print(
            f"| {name} | {errors[0]:.3g} | {errors[1]:.3g} | {errors[0] / errors[1]:.1f} "
            f"| {1e3 * (seconds[1] - seconds[0]):.1f} |"
        )
