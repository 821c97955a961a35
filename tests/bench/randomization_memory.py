"""The memory of the daemon and of the Python client over sweeps with arrays and labels."""

import time
from collections.abc import Iterator

import numpy as np
import psutil
from harness import Daemon, Json

import photond

from .generated_stages import grid_triangles
from .soak import REST_SECONDS, host_megabytes, print_row

FRAMES = 100_000
CLOTH_SIDE = 8
NEW_CLOTH_EVERY = 10  # Frames.
# The cache and the uploads grow until they reach their budgets, so small ones are full early.
BUDGETS = ("--cache-bytes", 1 << 22, "--upload-quota-bytes", 1 << 20)
SETTINGS: Json = {"width": 32, "height": 24, "spp": 1, "labels": True}
SETTINGS["aov"] = ["color", "depth", "object_id"]


def cloth(rng: np.random.Generator) -> Json:
    x, z = np.mgrid[-2 : 2 : (CLOTH_SIDE + 1) * 1j, -2 : 2 : (CLOTH_SIDE + 1) * 1j]
    return {"positions": np.dstack([x, 0.1 * rng.random(x.shape), z]).reshape(-1, 3)}


def document(rng: np.random.Generator) -> Json:
    objects = {
        "cloth": {"mesh": {**cloth(rng), "triangles": grid_triangles(CLOTH_SIDE)}},
        "ball": {"sphere": {"radius": 0.5}, "material": "paint", "category": 1},
    }
    return {"materials": {"paint": {}}, "objects": objects, "environment": "auto"}


def variants(rng: np.random.Generator, count: int) -> Iterator[Json]:
    for index in range(count):
        matrix = np.eye(4)
        matrix[:3, 3] = rng.uniform(0, 1, 3)
        objects: Json = {"ball": {"matrix": matrix}}
        if index % NEW_CLOTH_EVERY == 0:
            objects["cloth"] = {"mesh": cloth(rng)}
        yield {
            "camera": {"position": rng.uniform(2, 4, 3), "target": np.zeros(3)},
            "patch": {"objects": objects, "materials": {"paint": {"base_color": rng.random(3)}}},
            "user_data": {"step": index},
        }


def sweep(client: photond.Client, rng: np.random.Generator, count: int) -> None:
    for frame in client.sweep(variants(rng, count), progress=False, **SETTINGS):
        assert frame.user_data == {"step": frame.index}
        assert frame.amodal_mask("ball").shape == frame.ids().shape


def run(device: str, shrink: int) -> None:
    """Measures after each tenth of the frames, whose number `shrink` divides."""
    count, rng, process = FRAMES // shrink // 10, np.random.default_rng(0), psutil.Process()
    heads = ["frames", "a second", "daemon MiB", "after a rest", "cache MiB", "device bytes"]
    heads += ["client MiB", "descriptors: daemon, client"]
    print_row(*heads)
    print_row(*["---"] * len(heads))
    with (
        Daemon("--device", device, *BUDGETS) as daemon,
        daemon.connect() as watcher,
        photond.connect(daemon.address) as client,
    ):
        client.load(document(rng))
        for tenth in range(1, 11):
            start = time.perf_counter()
            sweep(client, rng, count)
            rate, (working, _) = count / (time.perf_counter() - start), host_megabytes(watcher)
            time.sleep(REST_SECONDS)
            print_row(
                tenth * count,
                f"{rate:.0f}",
                working,
                *host_megabytes(watcher),
                client.status()["memory"]["device_used_bytes"],
                f"{process.memory_info().rss / 2**20:.1f}",
                f"{daemon.count('fd')}, {process.num_fds()}",
            )
