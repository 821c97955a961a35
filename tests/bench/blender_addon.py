"""The Blender add-on: F12 to equal error beside Cycles, and the cost of frames and of edits."""

import argparse
import json
import math
import statistics
import tempfile
from pathlib import Path

import numpy as np

from .blender_side import Blender
from .cycles_side import find_python
from .stage import Array

SHOTS = ("interior", "product", "outdoor", "animation")
OBJECTS, MOVES = 1000, 21
DARK = 0.01  # Keeps the relative error of a black pixel finite.


def _error(first: Array, second: Array) -> float:
    """The relative mean squared error of one picture, from two with different seeds.

    Each renderer is measured against itself, so that the small bias between them does not count.
    """
    a, b = first[..., :3], second[..., :3]
    return float(np.mean((a - b) ** 2 / 2 / (((a + b) / 2) ** 2 + DARK)))


def _measure(blender: Blender, engine: str, device: str, spp: int) -> tuple[float, float, float]:
    """The lesser seconds and CPU seconds of two renders, and their error."""
    runs = [blender.call("working.timed_render", engine, device, spp, seed) for seed in (1, 2)]
    return min(r[0] for r in runs), min(r[1] for r in runs), _error(runs[0][2], runs[1][2])


def equal_error(blender: Blender, shot: str, device: str, size: tuple[int, int], spp: int) -> None:
    blender.call("rendering.build", f"shots.{shot}")
    blender.call("rendering.set_quality", *size, 1)
    first = blender.call("working.timed_render", "PHOTOND", device, 1, 0)[0]
    overheads = [_measure(blender, engine, device, 1)[0] for engine in ("CYCLES", "PHOTOND")]
    cycles = _measure(blender, "CYCLES", device, spp)
    own_spp, own = spp, _measure(blender, "PHOTOND", device, spp)
    for _ in range(3):  # Error falls about as 1 / spp, so this comes to Cycles' in a step or two.
        if 0.9 * cycles[2] < own[2] <= cycles[2]:
            break
        own_spp = math.ceil(1.03 * own_spp * own[2] / cycles[2])
        own = _measure(blender, "PHOTOND", device, own_spp)
    print(f"{shot}, {size[0]} x {size[1]}; its first render, with its bakes, takes {first:.1f} s\n")
    print("| engine | spp | relative MSE | seconds | CPU seconds | seconds for 1 spp |")
    print("|---|---|---|---|---|---|")
    rows = ("Cycles", spp, cycles), ("photond", own_spp, own)
    for (name, count, (seconds, used, error)), least in zip(rows, overheads, strict=True):
        print(f"| {name} | {count} | {error:.4f} | {seconds:.2f} | {used:.2f} | {least:.2f} |")
    print()


def frames(blender: Blender, folder: Path) -> None:
    _, sent, sizes = blender.call("working.animation", folder, False)
    for number, (request, size) in enumerate(zip(sent, sizes, strict=True), 1):
        text, files = len(json.dumps(request)), len(request["files"])
        print(f"frame {number}: {text} bytes of JSON, and {files} files of {size} bytes")


def edits(blender: Blender) -> None:
    own, _ = blender.call("viewing.move_one_of", OBJECTS, MOVES)
    print(
        f"\nmoving one of {OBJECTS} objects: {statistics.median(own) * 1000:.1f} ms of CPU time "
        f"in the add-on, and at most {max(own) * 1000:.1f} ms"
    )


def run(device: str, shrink: int, shots: list[str], spp: int = 128) -> None:
    with tempfile.TemporaryDirectory() as folder, Blender(find_python(), Path(folder)) as blender:
        for shot in shots:
            equal_error(blender, shot, device, (1280 // shrink, 720 // shrink), spp)
        frames(blender, Path(folder, "frames"))
        edits(blender)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for both engines")
    parser.add_argument("--shrink", type=int, default=1, help="divides 1280 x 720")
    parser.add_argument("--shots", nargs="*", choices=SHOTS, default=["interior"])
    parser.add_argument("--spp", type=int, default=128, help="of Cycles")
    run(**vars(parser.parse_args()))
