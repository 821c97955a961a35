"""What an edit costs: in CPU time and memory beside a load, and on the client's clock.

The "must" of pictures a second and of milliseconds is for an H100.
"""

import base64
import contextlib
import hashlib
import io
import json
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
from harness import SCENES, Client, Daemon, Json, RemoteError

from . import edited_scenes, generated_stages, scenes

Step = Callable[[Client], object]

GLIMPSE: Json = {"width": 8, "height": 8, "spp": 1, "max_bounces": 1, "format": "npy"}
BUNNY: Json = {"file": "bench/bunny/bun_zipper.ply", "scale": 0.15}
BODIES = 170
LOADS = 3


@dataclass(frozen=True)
class Bench:
    device: str
    folder: Path
    seconds: float
    shrink: int

    @contextlib.contextmanager
    def daemon(self) -> Iterator[tuple[Daemon, Client]]:
        """A new one, with nothing in its cache, that has woken its device."""
        roots = ["--assets", self.folder, *(["--assets", SCENES] if SCENES.exists() else [])]
        with Daemon("--device", self.device, *roots) as daemon, daemon.connect() as client:
            client.call("scene.load", document={"objects": {"a": {"sphere": {}}}})
            client.call("render", **GLIMPSE)
            yield daemon, client

    def repetitions(self, least: int) -> Iterator[int]:
        """Counts for `seconds`, and at least to `least`."""
        end = time.perf_counter() + self.seconds
        for i in count():
            if i >= least and time.perf_counter() > end:
                return
            yield i


def cpu_at_rest(daemon: Daemon) -> float:
    """Waits for what the daemon does after a reply, such as freeing, so that it is counted."""
    before = daemon.cpu_seconds()
    for _ in range(200):
        time.sleep(0.05)
        before, earlier = daemon.cpu_seconds(), before
        if before - earlier < 0.002:
            break
    return before


def load(document: Json, client: Client) -> None:
    client.call("scene.load", document=document)
    client.call("render", **GLIMPSE)


def edit(patch: Json, client: Client, **more: object) -> None:
    client.call("scene.edit", patch=patch, **more)
    client.call("render", **GLIMPSE)  # Work that an edit puts off until a render counts too.


def render_with(patch: Json, client: Client) -> None:
    client.call("render", **GLIMPSE, patch=patch)


def edits(patches: Iterator[Json]) -> Iterator[Step]:
    return (partial(edit, patch) for patch in patches)


def cloth_steps() -> Iterator[Step]:
    """Each uploads its array, as raw bytes if the daemon takes them."""
    takes_bytes: bool | None = None

    def step(phase: float, client: Client) -> None:
        nonlocal takes_bytes
        if takes_bytes is None:
            (method,) = client.call("rpc.discover", method="asset.put")["methods"]
            takes_bytes = any(param["name"] == "bytes" for param in method["params"])
        np.save(file := io.BytesIO(), edited_scenes.cloth_positions(phase).astype("<f4"))
        data = file.getvalue()
        name = "sha256:" + hashlib.sha256(data).hexdigest()
        if takes_bytes:
            client.send("asset.put", hash=name, bytes=len(data))
            client.socket.sendall(data)
            client.result()
        else:
            client.call("asset.put", hash=name, data=base64.b64encode(data).decode())
        edit(
            {"objects": {"cloth": {"mesh": {"positions": "v.npy"}}}}, client, files={"v.npy": name}
        )

    return (partial(step, 0.05 * i) for i in count(1))


def load_cost(bench: Bench, document: Json) -> float:
    """A mean, since the importer's time comes in clock ticks."""
    costs = []
    for _ in range(LOADS):
        with bench.daemon() as (daemon, client):
            start = cpu_at_rest(daemon)
            load(document, client)
            costs.append(cpu_at_rest(daemon) - start)
    return statistics.mean(costs)


def step_costs(bench: Bench, document: Json, steps: Iterator[Step]) -> tuple[float, float]:
    """Of the first step after a load, and the mean of the later ones."""
    with bench.daemon() as (daemon, client):
        load(document, client)
        loaded = cpu_at_rest(daemon)
        next(steps)(client)
        stepped = cpu_at_rest(daemon)
        later = [next(steps)(client) for _ in bench.repetitions(10)]
        return stepped - loaded, (cpu_at_rest(daemon) - stepped) / len(later)


def print_shares(bench: Bench, document: Json, *rows: tuple[str, int, Iterator[Step]]) -> None:
    """Each row has its name, the most that it may cost in percent, and its steps."""
    whole = load_cost(bench, document)
    for name, must, steps in rows:
        try:
            first, later = step_costs(bench, document, steps)
            cells = f"{first / whole:.1%} | {later / whole:.1%} ({1e3 * later:.1f} ms)"
        except RemoteError as error:
            cells = f"refused | refused: {error.message[:60]}"
        print(f"| {name} | {1e3 * whole:.0f} | {cells} | {must}% |", flush=True)


def run_shares(bench: Bench) -> None:
    print("| step, as a share of its scene's load in CPU time | load, ms | first | later | must |")
    print("|---|---|---|---|---|")
    for meshes, which in ((BODIES, "each with its own mesh"), (1, "all with one mesh")):
        print_shares(
            bench,
            edited_scenes.bodies_scene(bench.folder, BODIES, meshes),
            (
                f"move all of 170 bodies of 1,250 triangles, {which}",
                3,
                edits(edited_scenes.moves(BODIES)),
            ),
            ("hide or show 20 of them", 3, edits(edited_scenes.hidings(BODIES, 20))),
            ("give one of them another material", 2, edits(edited_scenes.assignments(BODIES))),
        )
    print_shares(
        bench,
        edited_scenes.cloth_scene(),
        (
            "change a light beside an inline mesh of 80,000 triangles",
            2,
            edits(edited_scenes.lightings()),
        ),
        ("new positions for that mesh, from an array, with its upload", 20, cloth_steps()),
    )
    turns = (partial(render_with, patch) for patch in edited_scenes.environments())
    document = edited_scenes.environment_scene(bench.folder)
    print_shares(bench, document, ("two environment files in turn, by `patch`", 10, turns))


def memory(client: Client) -> int:
    """On the host, and on the card if there is one."""
    status = client.call("status")
    on_card: bool = status["devices"][0]["device"] == "cuda"
    used: dict[str, int] = status["memory"]
    return used["host_resident_bytes"] + on_card * used["device_used_bytes"]


def sweep_memory(bench: Bench, document: Json, patches: Iterator[Json]) -> tuple[int, int]:
    """With the scene loaded, and the most that polling sees in the sweep, less an idle daemon's."""
    variants = [{"patch": patch} for patch in islice(patches, 48)]
    with (
        bench.daemon() as (daemon, client),
        daemon.connect() as watcher,
        ThreadPoolExecutor(1) as pool,
    ):
        idle = memory(watcher)
        load(document, client)
        cpu_at_rest(daemon)
        peak = loaded = memory(watcher)
        sweep = pool.submit(client.call, "sweep", **GLIMPSE, variants=variants)
        while not sweep.done():
            peak = max(peak, memory(watcher))
            time.sleep(0.001)
        if sweep.result()["failed"]:
            raise RuntimeError("a variant of the sweep failed")
        return loaded - idle, max(peak, memory(watcher)) - idle


def run_memory(bench: Bench) -> None:
    print("\n| memory in a sweep of 48 material patches | the scene's, MB | peak | ratio | must |")
    print("|---|---|---|---|---|")
    bodies = edited_scenes.bodies_scene(bench.folder, BODIES, BODIES)
    for name, document, patches in (
        ("another material for one of the 170 bodies", bodies, edited_scenes.assignments(BODIES)),
        (
            "another roughness for the inline mesh",
            edited_scenes.cloth_scene(),
            edited_scenes.roughenings(),
        ),
    ):
        own, peak = sweep_memory(bench, document, patches)
        print(
            f"| {name} | {own / 1e6:.0f} | {peak / 1e6:.0f} | {peak / own:.2f}x | 1.5x |",
            flush=True,
        )


def bunny(frame: int) -> Json:
    """Beside ToyCar, which is 7 cm long."""
    return {"translation": [0.02, -0.005, 1e-5 * frame], "rotation": [0, 3 * frame, 0]}


def frame_times(bench: Bench, file_format: str, objects_at: Callable[[int], Json]) -> list[float]:
    """With no objects to change, the camera moves instead."""
    side = 512 // bench.shrink
    request = {"width": side, "height": side, "spp": 32, "format": file_format}
    with bench.daemon() as (_, client):
        document = scenes.PUBLIC["toycar"](client)
        document["objects"]["bunny"] = BUNNY | bunny(0)
        client.call("scene.load", document=document)
        x, y, z = client.call("render", **request)["camera"]["position"]
        times = []
        for i in bench.repetitions(5):
            start = time.perf_counter()
            if objects := objects_at(i + 1):
                client.call("scene.edit", patch={"objects": objects})
            camera = {"position": [x + (0 if objects else 1e-5 * i), y, z]}
            client.call("render", **request, encoding="binary", camera=camera, seed=i)
            times.append(time.perf_counter() - start)
    return times


def run_frames(bench: Bench) -> None:
    title = f"ToyCar and the bunny, {512 // bench.shrink}², 32 samples"
    print(f"\n| {title} | first, ms | JPEGs a second | float NPYs a second | must |")
    print("|---|---|---|---|---|")
    patches: dict[str, Callable[[int], Json]] = {
        "a camera move alone": lambda i: {},
        "the bunny moved": lambda i: {"bunny": bunny(i)},
        "the bunny hidden and shown in turn": lambda i: {
            "bunny": bunny(i) | {"visible": i % 2 == 0}
        },
        "the bunny removed and added in turn": lambda i: {
            "bunny": None if i % 2 else BUNNY | bunny(i)
        },
    }
    for name, objects_at in patches.items():
        runs = [frame_times(bench, file_format, objects_at) for file_format in ("jpeg", "npy")]
        rates = " | ".join(f"{1 / statistics.mean(times[1:]):.3g}" for times in runs)
        must = 45 if objects_at(1) else ""
        print(f"| {name} | {1e3 * runs[0][0]:.1f} | {rates} | {must} |", flush=True)


def print_latency(
    bench: Bench, name: str, client: Client, patches: Iterator[Json], must: str = ""
) -> None:
    """The request is written beforehand, so that Python's time is left out."""
    times = []
    for _ in bench.repetitions(6):
        request = json.dumps(
            {"method": "scene.edit", "params": {"patch": next(patches)}}, separators=(",", ":")
        )
        line = request.encode() + b"\n"
        start = time.perf_counter()
        client.socket.sendall(line)
        client.result()
        times.append(1e3 * (time.perf_counter() - start))
    first, *later = times
    print(
        f"| {name} | {first:.2f} | {statistics.median(later):.2f} | {max(later):.2f} | {must} |",
        flush=True,
    )


def move(key: str, step: float) -> Json:
    return {"objects": {key: {"translation": [0.01 * step, 1, 0], "rotation": [0, step, 0]}}}


def run_latency(bench: Bench) -> None:
    print("\n| `scene.edit`, from request to reply | first, ms | median | worst | must |")
    print("|---|---|---|---|---|")
    with bench.daemon() as (_, client):
        for meshes, which in ((1000, "each with its own mesh"), (1, "all with one mesh")):
            load(edited_scenes.bodies_scene(bench.folder, 1000, meshes), client)
            name = f"moving 1,000 rigid bodies of 1,250 triangles, {which}"
            print_latency(bench, name, client, edited_scenes.moves(1000), "2")
        for triangles, how in ((20_000, "instances"), (100, "copies")):
            generated_stages.rock(triangles).write_ply(bench.folder / "rock.ply")
            places = generated_stages.scattered(np.random.default_rng(4), 10_000, 100)
            objects = {
                str(i): {"file": "rock.ply", "matrix": matrix.T.ravel().tolist()}
                for i, matrix in enumerate(places)
            }
            load({"objects": objects, "environment": "auto"}, client)
            name = f"moving one of 10,000 {how} of {triangles:,} triangles"
            print_latency(bench, name, client, (move(str(i * 97 % 10_000), i) for i in count(1)))
        load(document := scenes.sponza(client), client)
        material = next(iter(document["materials"]))
        patches = ({"materials": {material: {"roughness": 1 / i}}} for i in count(1))
        print_latency(bench, "a material of Sponza", client, patches)
        part = next(key for key in document["objects"] if "vase" in key.lower())
        print_latency(bench, "moving a part of Sponza", client, (move(part, i) for i in count(1)))


def run(bench: Bench) -> None:
    run_shares(bench)
    run_memory(bench)
    run_frames(bench)
    run_latency(bench)
