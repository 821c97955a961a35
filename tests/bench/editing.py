"""How soon an edit is ready, and how much error the built-in denoiser removes."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import Client, Json

from . import generated_stages, scenes
from .stage import Array

INSTANCES = 10_000


def timed(client: Client, name: str, patch_for: Callable[[int], Json], count: int = 100) -> None:
    """On the client's clock, from the request to its reply, which comes when it can be rendered."""
    times = []
    for i in range(count):
        patch = patch_for(i + 1)
        start = time.perf_counter()
        client.call("scene.edit", patch=patch)
        times.append(1e3 * (time.perf_counter() - start))
    print(f"| {name} | {statistics.median(times):.2f} | {max(times):.2f} |")


def move(key: str, step: float) -> Json:
    return {"objects": {key: {"translation": [0.01 * step, 1, 0], "rotation": [0, step, 0]}}}


def run_edits(client: Client, folder: Path) -> None:
    print("| edit | median ms | worst ms |\n|---|---|---|")
    document = scenes.sponza(client)
    client.call("scene.load", document=document)
    material = next(iter(document["materials"]))
    timed(client, "a material of Sponza", lambda i: {"materials": {material: {"roughness": 1 / i}}})
    part = next(key for key in document["objects"] if "vase" in key.lower())
    timed(client, "moving a part of Sponza", lambda i: move(part, i), 20)
    for triangles, how in ((20_000, "instances"), (100, "copies")):
        generated_stages.rock(triangles).write_ply(folder / "rock.ply")
        places = generated_stages.scattered(np.random.default_rng(4), INSTANCES, 100)
        objects = {
            str(i): {"file": str(folder / "rock.ply"), "matrix": matrix.T.ravel().tolist()}
            for i, matrix in enumerate(places)
        }
        client.call("scene.load", document={"objects": objects, "environment": "auto"})
        name = f"moving one of {INSTANCES:,} {how} of {triangles:,} triangles"
        timed(client, name, lambda i: move(str(i * 97), i))


def relative_mse(picture: Array, reference: Array) -> float:
    return float(np.mean((picture - reference) ** 2 / (reference**2 + 0.01), dtype=np.float64))


def run_denoiser(client: Client, shrink: int, reference_spp: int = 2048) -> None:
    print(
        "\n| scene, 4 samples | relative MSE | denoised | ratio | ms more |\n|---|---|---|---|---|"
    )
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
