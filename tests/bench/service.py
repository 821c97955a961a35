"""Start-up, loading, memory and latency, through the socket."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from harness import SCENES, Client, Daemon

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


def loading(client: Client, folder: Path) -> None:
    seconds = []
    for count in (1_000_000, 10_000_000):
        rock(count).write_ply(folder / "rock.ply")
        times = []
        for _ in range(3):
            start = time.perf_counter()
            loaded = client.call("scene.load", path=str(folder / "rock.ply"))
            client.call("frame.get", encoding="binary")
            times.append(time.perf_counter() - start)
            client.call("scene.unload")
        seconds.append(statistics.median(times))
    print(f"| 10 million triangles, binary PLY to first PNG | {seconds[1]:.2f} s |")
    print(f"| the same, against 1 million | {seconds[1] / seconds[0]:.1f}x |")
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


def run(client: Client, folder: Path, starts: list[float]) -> None:
    print("| measure | result |\n|---|---|")
    print(
        f"| start of the process to the first PNG of Sponza | {statistics.median(starts):.2f} s |"
    )
    loading(client, folder)
    frames(client)
    latency(client)
