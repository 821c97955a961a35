"""Start-up, loading, memory and latency, through the socket."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from harness import SCENES, Client, Daemon, Json

from . import scenes
from .generated_stages import rock


def timed(action: Callable[[], object], runs: int) -> list[float]:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return sorted(times)


def first_png(device: str) -> float:
    start = time.perf_counter()
    with Daemon("--device", device, "--assets", SCENES) as daemon, daemon.connect() as client:
        client.call("scene.load", path=scenes.SPONZA)
        client.call("frame.get", encoding="binary")
        return time.perf_counter() - start


def load_rock(client: Client, path: Path, triangles: int) -> tuple[float, Json]:
    """The median seconds from the request to load a PLY to its first PNG, and the load's result."""
    rock(triangles).write_ply(path)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        loaded = client.call("scene.load", path=str(path))
        client.call("frame.get", encoding="binary")
        times.append(time.perf_counter() - start)
        client.call("scene.unload")
    return statistics.median(times), loaded


def first_move(client: Client, path: Path) -> float:
    """An object's first move gives it a subtree of its own."""
    client.call("scene.load", document={"objects": {"rock": {"file": str(path)}}})
    patch = {"objects": {"rock": {"translation": [1, 0, 0]}}}
    seconds = timed(lambda: client.call("scene.edit", patch=patch), 1)[0]
    client.call("scene.unload")
    return seconds


def loading(device: str, folder: Path) -> None:
    """The daemon has no cache, which would spare every load but the first its build."""
    flags = ("--device", device, "--assets", folder, "--cache-bytes", 0)
    seconds, moves = [], []
    with Daemon(*flags) as daemon, daemon.connect() as client:
        for count in (1_000_000, 10_000_000):
            median, loaded = load_rock(client, folder / "rock.ply", count)
            seconds.append(median)
            moves.append(first_move(client, folder / "rock.ply"))
    print(f"| 10 million triangles, binary PLY to first PNG | {seconds[1]:.2f} s |")
    print(f"| the same with 1 million, which get spatial splits | {seconds[0]:.2f} s |")
    print(f"| the first move of 1 and of 10 million | {moves[0]:.3f} s, {moves[1]:.3f} s |")
    size = loaded["memory_bytes"] / loaded["triangles"]
    print(f"| device memory a triangle, with BVH, normals and UVs | {size:.0f} bytes |")


def frames(client: Client) -> None:
    client.call("scene.load", document=scenes.sponza(client))
    client.call("view.set", width=1920, height=1080, spp=4, exposure=2)
    client.call("frame.get", wait=True)
    for kind in ("png", "jpeg"):
        times = timed(lambda: client.call("frame.get", format=kind, encoding="binary"), 21)  # noqa: B023
        print(f"| 1080p `frame.get` at 4 samples, {kind.upper()} | {1e3 * times[10]:.1f} ms |")
    before = client.call("status")["memory"]
    client.call("view.set", spp=1 << 30, time_limit=2)
    spp = client.call("frame.get", wait=True, format="jpeg", encoding="binary")["spp"]
    after = client.call("status")["memory"]
    device, host = (after[k] - before[k] for k in ("device_used_bytes", "host_resident_bytes"))
    print(
        f"| memory growth from 4 to {spp} samples "
        f"| device {device} bytes, host {host / 1e6:.1f} MB |"
    )


def latency(client: Client) -> None:
    for i in range(8):
        client.call("view.set", view=f"busy{i}", spp=1 << 30)
    times = timed(lambda: client.call("status"), 10_000)
    print(f"| `status` with 8 views rendering, 99th percentile | {1e3 * times[9900]:.2f} ms |")
    client.call("scene.unload")


def run(client: Client, device: str, folder: Path, starts: list[float]) -> None:
    print("| measure | result |\n|---|---|")
    print(
        f"| start of the process to the first PNG of Sponza | {statistics.median(starts):.2f} s |"
    )
    loading(device, folder)
    frames(client)
    latency(client)
