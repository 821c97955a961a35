"""Domain randomization into Python: each frame has other models, another sky, and all labels."""

import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from harness import BINARIES, ROOT, Json

import photond

from . import randomization_assets as generated
from .cycles_side import MAX_BOUNCES, find_python
from .picture_pairs import agreement, side_by_side
from .randomization_assets import Assets

WIDTH, HEIGHT, SPP = 640, 480, 32
PASSES = ["color", "depth", "normal", "object_id", "category_id"]
FIRST_SHOTS = generated.SKIES  # These read every file once, and are timed by themselves.
CYCLES_SHOTS = 6  # The first of them warms up.

Loop = Callable[[Iterable[Json]], Iterable[photond.Frame]]


def settings(shrink: int) -> Json:
    size = {"width": WIDTH // shrink, "height": HEIGHT // shrink}
    return {**size, "spp": SPP, "max_bounces": MAX_BOUNCES, "aov": PASSES, "labels": True}


def stage() -> Json:
    half = generated.FLOOR_HALF_SIDE
    quad = {"corner": [-half, 0, half], "u": [2 * half, 0, 0], "v": [0, 0, -2 * half]}
    return {
        "materials": {"floor": {"base_color": [generated.FLOOR_ALBEDO] * 3}},
        "objects": {"floor": {"quad": quad, "material": "floor", "id": 0}},
        "environment": "auto",
    }


def model(assets: Assets, number: int) -> Json:
    return {"file": assets.models[number], "id": number + 1, "category": number % 7 + 1}


def variant(assets: Assets, shot: Json, keys: Callable[[int], Json]) -> Json:
    """`keys` gives what brings a model into the frame."""
    objects = {
        f"model{each['model']}": keys(each["model"])
        | {key: each[key] for key in ("translation", "rotation")}
        for each in shot["objects"]
    }
    patch = {"objects": objects, "environment": {"file": assets.skies[shot["sky"]]}}
    return {"patch": patch, "camera": shot["camera"], "seed": shot["seed"]}


def adding(client: photond.Client, assets: Assets, params: Json) -> Loop:
    """The scene is the floor, and each variant adds its models by their files."""
    client.load(stage())
    return lambda shots: client.sweep(
        (variant(assets, shot, lambda number: model(assets, number)) for shot in shots),
        progress=False,
        **params,
    )


def showing(client: photond.Client, assets: Assets, params: Json) -> Loop:
    """The scene has all models, hidden, and each variant shows its own, as in BlenderProc."""
    document = stage()
    for number in range(generated.MODELS):
        document["objects"][f"model{number}"] = {**model(assets, number), "visible": False}
    client.load(document)
    return lambda shots: client.sweep(
        (variant(assets, shot, lambda _: {"visible": True}) for shot in shots),
        progress=False,
        **params,
    )


def timed(loop: Loop, shots: list[Json]) -> tuple[float, photond.Frame]:
    """Gives the seconds until Python has each frame's arrays and labels, and the last frame."""
    start = time.perf_counter()
    for frame in loop(shots):
        assert all(output.array.size for output in frame.outputs)
        assert "labels" not in frame.facts or len(frame.labels) == generated.MODELS_IN_SHOT
    return time.perf_counter() - start, frame


def take(shots: Iterator[Json], count: int) -> list[Json]:
    return list(itertools.islice(shots, count))


def start(device: str, folder: Path) -> photond.LocalDaemon:
    """Each loop has a new daemon, whose cache is empty."""
    return photond.start(folder, program=BINARIES / "photond", device=device)


def describe(assets: Assets, params: Json, shrink: int) -> None:
    print(
        f"{generated.MODELS_IN_SHOT} of {generated.MODELS} models (a mean of "
        f"{assets.triangles // generated.MODELS:,} triangles, and a texture of "
        f"{generated.TEXTURE_SIDE // shrink}² each) and one of {generated.SKIES} HDRs "
        f"({2 * generated.SKY_HEIGHT // shrink} wide),\nnew in each frame. {params['width']} x "
        f"{params['height']}, {SPP} samples, {MAX_BOUNCES} bounces; {', '.join(PASSES)}.\n"
    )


def run(device: str, folder: Path, seconds: float, shrink: int) -> None:
    assets, params = generated.write(folder, shrink), settings(shrink)
    describe(assets, params, shrink)
    print("| loop | frames a second (least to most of 3) | seconds to read all files once |")
    print("|---|---|---|")
    for name, make_loop, own in (
        ("models added by `file`, all labels", adding, params),
        ("hidden models shown, all labels", showing, params),
        ("models added by `file`, no labels", adding, {**params, "labels": False}),
    ):
        shots = map(generated.shot, itertools.count())
        with start(device, folder) as client:
            began = time.perf_counter()
            loop = make_loop(client, assets, own)
            timed(loop, take(shots, FIRST_SHOTS))
            first_seconds, count, rates = time.perf_counter() - began, 4, []
            for _ in range(4):  # The first round finds the count.
                rates.append(count / timed(loop, take(shots, count))[0])
                count = max(round(3 * seconds * rates[-1]), 4)
        least, median, most = sorted(rates[1:])
        print(f"| {name} | {median:.3g} ({least:.3g} to {most:.3g}) | {first_seconds:.1f} |")


def run_cycles(assets: Assets, shots: list[Json], params: Json, folder: Path) -> Json:
    """Gives the `seconds` of each shot, the last one's passes, and Blender's `version`."""
    job, result = folder / "cycles-job.json", folder / "cycles-result.npz"
    floor = {"half_side": generated.FLOOR_HALF_SIDE, "albedo": generated.FLOOR_ALBEDO}
    job.write_text(json.dumps({**vars(assets), **params, "floor": floor, "shots": shots}))
    command = [find_python(), "-m", "bench.randomization_cycles", str(job), str(result)]
    ran = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, errors="replace")
    if ran.returncode:
        raise RuntimeError(f"Cycles stopped. Its log ends with:\n{ran.stderr[-3000:]}")
    with np.load(result) as file:
        return dict(file)


def run_beside_cycles(folder: Path, shrink: int, pictures: Path) -> None:
    """Both render the same shots on the CPU, with their files already read."""
    assets, params = generated.write(folder, shrink), settings(shrink)
    describe(assets, params, shrink)
    shots = [generated.shot(FIRST_SHOTS + index) for index in range(CYCLES_SHOTS)]
    with start("cpu", folder) as client:
        loop = adding(client, assets, params)
        timed(loop, [generated.shot(index) for index in range(FIRST_SHOTS)])
        seconds, frame = timed(loop, shots[1:])
        device = client.hello["device_name"]
    cycles = run_cycles(assets, shots, params, folder)
    ours, theirs = seconds / len(shots[1:]), statistics.mean(cycles["seconds"][1:])
    print(f"| on the {device} | seconds a frame | labels |\n|---|---|---|")
    print(f"| photond | {ours:.3g} | matrices, boxes, masks, amodal ones, visible shares |")
    print(f"| Cycles {cycles['version']} | {theirs:.3g} | matrices, boxes, masks |")
    ratio, difference = agreement(frame["color"], cycles["color"], max(frame.width // 32, 1))
    print(
        f"\nphotond has {theirs / ours:.1f} times the frames a second, at equal samples. Cycles is "
        "spared the amodal\nmasks, which BlenderProc has a rasteriser draw. In the last frame, the "
        f"ratio of the means is {ratio:.3f},\nblocks differ by {difference:.1%}, and "
        f"{np.mean(frame.ids() == cycles['object_id']):.2%} of the pixels have the same id."
    )
    pictures.parent.mkdir(parents=True, exist_ok=True)
    side_by_side([(frame["color"], cycles["color"])]).save(pictures)
    print(f"{pictures} has photond's picture, Cycles', and four times their difference.")
