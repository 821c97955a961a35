"""How near the denoisers bring a picture to its converged reference, and how long they take."""

import io
import statistics
import time
from pathlib import Path

import numpy as np
from harness import Client, Json
from PIL import Image

from . import scenes
from .stage import Array

SAMPLE_COUNTS = (4, 16, 64, 256)
REFERENCE_SAMPLES = 16384
TIMED_RUNS = 15


def shown(frame: Json) -> Array:
    """The levels of a PNG, which has the default tone map."""
    return np.asarray(Image.open(io.BytesIO(frame["file"])), dtype=np.float32)


def psnr(picture: Array, reference: Array) -> float:
    return float(10 * np.log10(255**2 / np.mean((picture - reference) ** 2, dtype=np.float64)))


def load(client: Client, name: str, folder: Path) -> None:
    is_compared = name in scenes.COMPARED
    document = scenes.COMPARED[name](client, folder) if is_compared else scenes.PUBLIC[name](client)
    client.call("scene.load", document=document)


def error_row(client: Client, name: str, size: Json, seconds: float, sheet: Path) -> str:
    """Also writes a sheet to look at, with a row for each count and a column for each denoiser."""
    denoisers = [False, *client.call("hello")["denoisers"]]
    request = {**size, "encoding": "binary"}
    converged = client.call("render", **request, spp=REFERENCE_SAMPLES, time_limit=seconds, seed=1)
    reference = shown(converged)
    cells, rows = [], []
    for spp in SAMPLE_COUNTS:
        client.call("view.set", **size, spp=spp)
        rows.append(
            [
                shown(client.call("frame.get", wait=True, encoding="binary", denoise=denoiser))
                for denoiser in denoisers
            ]
        )
        cells.append(" / ".join(f"{psnr(picture, reference):.1f}" for picture in rows[-1]))
    client.call("view.delete")
    pictures = np.vstack([np.hstack([*row, reference]) for row in rows])
    Image.fromarray(pictures.astype(np.uint8)).save(sheet, quality=92, subsampling=0)
    return f"| {name} | {converged['spp']} | {' | '.join(cells)} |"


def time_row(client: Client, label: str, request: Json) -> str:
    """The first request is timed apart, since it may have to set a denoiser up."""
    times = []
    for _ in range(1 + TIMED_RUNS):
        start = time.perf_counter()
        frame = client.call("render", **request, encoding="binary")
        times.append(1e3 * (time.perf_counter() - start))
    first, *rest = times
    denoiser = (
        f"{frame['denoiser']} on {frame['denoiser_device']}" if "denoiser" in frame else "none"
    )
    return (
        f"| {label} | {denoiser} | {statistics.median(rest):.1f} "
        f"| {min(rest):.1f} to {max(rest):.1f} | {first:.0f} | {1e3 * frame['seconds']:.1f} |"
    )


def print_times(client: Client, folder: Path, shrink: int) -> None:
    print("| ToyCar, request to reply | denoiser | median ms | range | first | for the samples |")
    print("|---|---|---|---|---|---|")
    load(client, "toycar", folder)
    for width, height, spp, kind in [(1920, 1080, 16, "png"), (1280, 720, 4, "jpeg")]:
        size = {"width": width // shrink, "height": height // shrink}
        label = f"{size['width']} x {size['height']}, {spp} samples, {kind.upper()}"
        for denoiser in [False, *client.call("hello")["denoisers"]]:
            request = {**size, "spp": spp, "format": kind, "denoise": denoiser}
            print(time_row(client, label, request), flush=True)


def run(client: Client, folder: Path, seconds: float, shrink: int, sheets: Path) -> None:
    """A reference has up to 20 times `seconds` to converge."""
    print_times(client, folder, shrink)
    denoisers = " / ".join(["none", *client.call("hello")["denoisers"]])
    print(f"\nPSNR in dB of the tone-mapped picture, with the denoisers {denoisers}:\n")
    counts = " | ".join(f"{spp} samples" for spp in SAMPLE_COUNTS)
    print(f"| scene | reference's samples | {counts} |\n|---|---|{'---|' * len(SAMPLE_COUNTS)}")
    size: Json = {"width": 1280 // shrink, "height": 720 // shrink}
    sheets.mkdir(parents=True, exist_ok=True)
    for name in [*scenes.COMPARED, "veach"]:
        load(client, name, folder)
        print(
            error_row(client, name, size, 20 * seconds, sheets / f"denoising-{name}.jpg"),
            flush=True,
        )
