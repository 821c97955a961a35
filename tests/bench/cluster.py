"""What Python, Dask and the merge cost, in CPU time. docs/clusters.md draws the conclusions."""

import argparse
import contextlib
import functools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from harness import BINARIES, ROOT

import photond
from photond.cluster import Farm, parts
from photond.wire import Json

IDLE_SECONDS = 10


def cpu_seconds(pids: list[int], action: Callable[[], object]) -> list[float]:
    def now() -> list[float]:
        return [sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids]

    before = now()
    action()
    return [after - start for after, start in zip(now(), before, strict=True)]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


@contextlib.contextmanager
def child(*words: object) -> Iterator[int]:
    command = [sys.executable, "-m", *map(str, words)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def dask_costs(workers: int, count: int, folder: Path) -> None:
    found = folder / "scheduler.json"
    where = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        pids = [os.getpid()]
        pids += [stack.enter_context(child("dask", "scheduler", *where, "--scheduler-file", found))]
        while not (found.exists() and found.read_text().strip().endswith("}")):
            time.sleep(0.1)
        address = json.loads(found.read_text())["address"]
        pids += [stack.enter_context(child("bench.cluster_workers", address, workers, folder))]
        farm = stack.enter_context(Farm(address, shared_disk=True))
        farm.dask.wait_for_workers(workers)
        scene = farm.load({})

        def measure(what: str, each: int, action: Callable[[], object]) -> None:
            row(workers, what, *(f"{1e3 * s / each:.2f} ms" for s in cpu_seconds(pids, action)))

        def frames(name: str, number: int, size: int) -> None:
            farm.animate(scene, range(number), folder / name / "#.png", width=size, progress=False)

        measure("a second of idling", IDLE_SECONDS, lambda: time.sleep(IDLE_SECONDS))
        measure("a frame, on a shared disk", count, lambda: frames("a", count, 1))
        split = functools.partial(farm.split, scene, folder / "b.png", progress=False)
        measure(
            "a part, with its share of the tree",
            count,
            lambda: split(parts=count, by="samples", spp=count, width=1),
        )
        farm.shared_disk = False
        measure("a frame of 4 MB, through Dask", 100, lambda: frames("c", 100, 4_000_000))


def merge_costs(daemon: photond.LocalDaemon, by: str) -> None:
    """Of real films. Each round has a seed of its own, so that nothing is uploaded already."""
    size, rounds = {"width": 1000, "height": 500, "spp": 16}, 3
    pixels = seconds = packed = 0.0
    for seed in range(rounds):
        cuts = parts.cut(size, parts.FAN_IN, by)
        requests: list[Json] = [size | cut for cut in cuts]
        films = [daemon.render(**request, seed=seed, format="film") for request in requests]
        merge = functools.partial(daemon.merge, films, format="film")
        seconds += sum(cpu_seconds([os.getpid(), daemon.process.pid], merge))
        pixels += sum(film.width * film.height for film in films)
        packed += sum(len(film.data) for film in films)
    row(by, f"{packed / pixels:.1f} MB", f"{seconds / pixels * 1e6:.2f} s")


def receiving(daemon: photond.LocalDaemon, count: int = 2000) -> None:
    variants = ({"camera": {"fov": 30 + i / count}} for i in range(count))
    frames = daemon.sweep(variants, width=256, height=256, spp=1, max_bounces=0, progress=False)
    (seconds,) = cpu_seconds([os.getpid()], lambda: sum(frame.array.nbytes for frame in frames))
    head("a sweep's picture of 786 KB", "Python's CPU time", "pictures a second of one core")
    row("as an array", f"{1e3 * seconds / count:.2f} ms", f"{count / seconds:.0f}")


def run(workers: list[int], count: int) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with photond.start(ROOT / "scenes", program=BINARIES / "photond", device="cpu") as daemon:
        daemon.load({"environment": {"color": [1, 1, 1]}})
        receiving(daemon)
        daemon.load("demo.json")
        head("merging 8 parts, cut by", "film for each megapixel", "CPU for each megapixel")
        merge_costs(daemon, "regions")
        merge_costs(daemon, "samples")
    head("workers", "CPU time for", "client", "scheduler", "all workers")
    for number in workers:
        with tempfile.TemporaryDirectory() as folder:
            dask_costs(number, count, Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, nargs="*", default=[10, 1000])
    parser.add_argument("--tasks", type=int, default=3000)
    args = parser.parse_args()
    run(args.workers, args.tasks)
