"""Pictures a second in sweeps of the Cornell box into NumPy, and Mitsuba in the same loop."""

import math
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np
from harness import Json

import photond

from . import public_stages
from .mitsuba_side import MitsubaScene
from .stage import Array

SIDE, SPP, BOUNCES = 256, 8, 12
PART = 3  # A wall with a colour of its own: Mitsuba joins the meshes that share one.
SETTINGS: Json = {"width": SIDE, "height": SIDE, "spp": SPP, "max_bounces": BOUNCES}

Loop = Callable[[int], Iterable[Array]]


def camera(i: int) -> Json:
    return {"camera": {"position": [0.5 * math.sin(i / 100), 1, 3.9]}}


def color(i: int) -> list[float]:
    return [0.45 + 0.4 * math.sin(i / 7 + channel) for channel in range(3)]


def material(i: int) -> Json:
    return {"patch": {"materials": {str(PART): {"base_color": color(i)}}}}


def rate(loop: Loop, seconds: float) -> tuple[float, float]:
    """The median of three, after one that warms up; and the mean of the first ten pictures."""
    mean, count, rates = float(np.mean(list(loop(10)))), 20, []
    for _ in range(4):
        start = time.perf_counter()
        assert sum(picture.shape == (SIDE, SIDE, 3) for picture in loop(count)) == count
        rates.append(count / (time.perf_counter() - start))
        count = max(round(rates[-1] * seconds), 3)
    return statistics.median(rates[1:]), mean


def mitsuba_loop(side: MitsubaScene, frozen: bool) -> Loop:
    """A frozen function replays its kernels, and skips tracing the renderer for each picture."""
    integrator = mi.load_dict({"type": "path", "max_depth": BOUNCES + 1})
    sensor, values = side.sensor("independent", SPP), mi.traverse(side.scene)
    (key,) = (k for k in values.keys() if k.startswith(f"part{PART}.") and "reflectance" in k)  # noqa: SIM118

    def draw(scene: Any) -> Any:
        return mi.render(scene, sensor=sensor, integrator=integrator)

    render = dr.freeze(draw) if frozen else draw

    def loop(count: int) -> Iterable[Array]:
        for i in range(count):
            values[key] = mi.Color3f(*color(i))
            values.update()
            yield np.array(render(side.scene))

    return loop


def run(address: str, folder: Path, seconds: float) -> None:
    stage = public_stages.cornell()
    stage.size = (SIDE, SIDE)
    with photond.connect(address) as client:
        client.load(stage.write(folder))

        def sweep(variant: Callable[[int], Json]) -> Loop:
            return lambda count: (
                frame.array
                for frame in client.sweep(map(variant, range(count)), progress=False, **SETTINGS)
            )

        def one_by_one(count: int) -> Iterable[Array]:
            return (client.render(**camera(i), **SETTINGS).array for i in range(count))

        print("| loop | pictures a second | mean of the pictures |\n|---|---|---|")
        loops = {"camera sweep": sweep(camera), "the same, by `render`": one_by_one}
        for name, loop in loops.items():
            print("| {} | {:.0f} | {:.4f} |".format(name, *rate(loop, seconds)))
        ours, mean = rate(sweep(material), seconds)
        print(f"| material sweep | {ours:.0f} | {mean:.4f} |")
        mi.set_variant("cuda_ad_rgb" if client.hello["device"] == "cuda" else "llvm_ad_rgb")
    side = MitsubaScene(stage, folder, BOUNCES, tuned=True)
    for name, frozen in (("Mitsuba", False), ("Mitsuba, frozen", True)):
        theirs, mean = rate(mitsuba_loop(side, frozen), seconds)
        print(f"| {name} | {theirs:.0f} (ours is {ours / theirs:.1f}x) | {mean:.4f} |")
