"""Mixed work by several clients, to see that memory, descriptors and speed stay flat.

From the folder tests: python -m bench.soak [--minutes M] [--device D] [--size PIXELS]

After each tenth of the run the clients stop, and the daemon is measured: its host memory at once
and after a rest, both without the scene cache, which has a budget and a column of its own. A failed
request, or a picture whose bits have changed, ends the run.
"""

import argparse
import base64
import contextlib
import hashlib
import json
import random
import shutil
import subprocess
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import Client, Daemon, Json

STAGE: Json = {
    "materials": {"clay": {"base_color": [0.6, 0.5, 0.4]}, "glass": {"transmission": 1}},
    "objects": {
        "ball": {"sphere": {"center": [0, 1, 0], "radius": 0.5}, "material": "glass"},
        "hills": {"file": "hills.obj"},
    },
    "lights": {"lamp": {"position": [1, 3, 1]}},
    "environment": {"color": [0.4, 0.5, 0.6]},
    "camera": {"position": [0, 2, 4], "target": [0, 0.5, 0]},
}
REST_SECONDS = 4  # The daemon gives free memory back after at most three.
MTL = b"newmtl ground\nmap_Kd ground.png\n"


def hills(seed: int, side: int) -> bytes:
    heights = np.random.default_rng(seed).random((side, side)) / side
    lines = ["mtllib hills.mtl", "usemtl ground"]
    for (x, z), y in np.ndenumerate(heights):
        lines += [f"v {4 * x / side - 2} {y} {4 * z / side - 2}", f"vt {x / side} {z / side}"]
    for x, z in np.ndindex(side - 1, side - 1):
        corners = [x * side + z + 1 + step for step in (0, 1, side + 1, side)]
        lines.append("f " + " ".join(f"{i}/{i}" for i in corners))
    return "\n".join(lines).encode()


def upload(client: Client, data: bytes) -> str:
    name = "sha256:" + hashlib.sha256(data).hexdigest()
    if not client.call("asset.has", hash=name)["complete"]:
        client.call("asset.put", hash=name, data=base64.b64encode(data).decode())
    return name


def next_frame(client: Client) -> Json | None:
    """None at the reply."""
    message = client.read()
    event: Json = message.get("params", message)
    assert "error" not in event, event
    client.file.read(event.get("bytes", 0))
    return event if "method" in message else None


class User:
    """Goes through all kinds of work on a scene of its own, and leaves nothing behind."""

    def __init__(self, daemon: Daemon, number: int, size: int, reference: bytes) -> None:
        self.daemon, self.reference, self.size = daemon, reference, size
        self.address = daemon.addresses[number % 2]
        self.name = f"user{number}"
        self.random = random.Random(number)
        self.rounds = 0

    def settings(self) -> Json:
        width, height = (self.random.randint(self.size // 2, self.size) for _ in range(2))
        return {"scene": self.name, "width": width, "height": height, "spp": 2}

    def patch(self) -> Json:
        amount = self.random.random()
        patches: list[Json] = [
            {"materials": {"glass": {"roughness": amount}}},
            {"objects": {"ball": {"translation": [amount, 0, 0]}}},
            {"objects": {"extra": {"sphere": {"radius": 0.1 + amount}, "material": "clay"}}},
            {"environment": {"color": [amount] * 3}},
        ]
        return self.random.choice(patches)

    def load(self, client: Client) -> None:
        model = hills(self.random.getrandbits(32), self.random.randint(8, self.size))
        files = {"hills.obj": upload(client, model)}
        client.call("scene.load", scene=self.name, document=STAGE, files=files, strict=True)

    def edit(self, client: Client) -> None:
        for _ in range(4):
            client.call("scene.edit", scene=self.name, patch=self.patch())

    def render(self, client: Client) -> None:
        outputs = [{"format": "jpeg", "denoise": "builtin"}, {"format": "exr"}, {"aov": "depth"}]
        client.call("render", **self.settings(), outputs=outputs, passes=["variance", "object_id"])
        assert probe(client, self.size) == self.reference, "a picture's bits have changed"

    def sweep(self, client: Client) -> None:
        variants = [{"seed": i, **({"patch": self.patch()} if i % 2 else {})} for i in range(6)]
        client.send("sweep", **self.settings(), variants=variants, encoding="binary")
        while next_frame(client):
            pass

    def subscribe(self, client: Client) -> None:
        client.call("view.set", view=self.name, **self.settings())
        with Client(self.address) as watcher:
            watcher.call("frame.subscribe", view=self.name, format="jpeg", encoding="binary")
            for _ in range(3):
                epoch = client.call("camera.move", view=self.name, orbit=[10, 0])["epoch"]
                while (frame := next_frame(watcher)) and frame["epoch"] < epoch:
                    pass

    def checkpoint(self, client: Client) -> None:
        client.call("checkpoint.save", view=self.name)
        client.call("checkpoint.load", view=self.name)
        client.call("checkpoint.delete", name=self.name)
        film = client.call("frame.get", view=self.name, wait=True, format="film", encoding="binary")
        client.call("film.merge", films=[upload(client, film["file"])])

    def use_http(self, _: Client) -> None:
        request = json.dumps({"method": "render", "params": self.settings()}).encode()
        url = self.daemon.addresses[2].replace("http:", "http://") + "/rpc"
        post = urllib.request.Request(url, request, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(post) as response:
            assert "result" in json.load(response)

    def blunder(self, client: Client) -> None:
        client.error("scene.load", scene=self.name, path="missing.obj")
        with Client(self.address) as quitter:
            quitter.send("render", **self.settings() | {"spp": 1 << 30}, progress=True)
            quitter.read()

    def work(self, until: float, pause: float) -> None:
        steps = [self.load, self.edit, self.render, self.sweep, self.subscribe, self.checkpoint]
        while time.monotonic() < until:
            with Client(self.address) as client:
                for step in [*steps, self.use_http, self.blunder]:
                    step(client)
                client.call("scene.unload", scene=self.name)
            self.rounds += 1
            time.sleep(pause)


def probe(client: Client, size: int, spp: int = 2) -> bytes:
    return client.picture(scene="probe", width=size, height=size, spp=spp).tobytes()


def card_megabytes() -> str:
    """Of all processes: in a container, nvidia-smi cannot tell which is ours."""
    if not shutil.which("nvidia-smi"):
        return "-"
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return " ".join(subprocess.run(query, capture_output=True, text=True).stdout.split())


def host_megabytes(client: Client) -> tuple[str, str]:
    """Outside the cache, and in it. On the CPU, the cache's device part is host memory too."""
    status = client.call("status")
    on_card = status["devices"][0]["device"] == "cuda"
    cache = status["cache"]["bytes"] - on_card * status["cache"]["device_bytes"]
    return (
        f"{(status['memory']['host_resident_bytes'] - cache) / 2**20:.1f}",
        f"{cache / 2**20:.1f}",
    )


def measure(daemon: Daemon, client: Client, size: int, spp: int) -> list[object]:
    client.until(lambda status: status["connections"] == 1 and not status["jobs"])
    working, _ = host_megabytes(client)
    time.sleep(REST_SECONDS)
    resting, cache = host_megabytes(client)
    times = []
    for _ in range(5):
        wall, cpu = time.perf_counter(), daemon.cpu_seconds()
        probe(client, size, spp)
        times.append([time.perf_counter() - wall, daemon.cpu_seconds() - cpu])
    memory = client.call("status")["memory"]
    return [
        working,
        resting,
        cache,
        daemon.count("fd"),
        daemon.count("task"),
        memory["device_used_bytes"],
        card_megabytes(),
        *(f"{1000 * seconds:.1f}" for seconds in np.min(times, axis=0)),
    ]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def soak(daemon: Daemon, client: Client, folder: Path, args: argparse.Namespace) -> None:
    on_card = client.call("hello")["device"] == "cuda"
    size = args.size or (256 if on_card else 32)
    spp = 1024 if on_card else max(2**17 // size**2, 1)
    client.call("scene.load", scene="probe", document={"environment": {"color": [0.5] * 3}})
    texture = client.call("render", scene="probe", width=64, height=64, spp=1, encoding="binary")
    files = {"hills.obj": hills(0, 32), "hills.mtl": MTL, "ground.png": texture["file"]}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    client.call("scene.load", scene="probe", document=STAGE, strict=True)
    users = [User(daemon, i, size, probe(client, size)) for i in range(args.clients)]
    heads = ["minutes", "rounds", "host MiB at work", "at rest", "cache MiB", "descriptors"]
    heads += ["threads", "device bytes", "nvidia-smi MiB", "probe ms", "probe CPU ms"]
    print_row(*heads)
    print_row(*["---"] * len(heads))
    start = time.monotonic()
    for tenth in range(11):
        until = time.monotonic() + (6 * args.minutes if tenth else 0)
        with ThreadPoolExecutor(len(users)) as pool:
            for future in [pool.submit(user.work, until, args.pause) for user in users]:
                future.result()
        minutes, rounds = (time.monotonic() - start) / 60, sum(user.rounds for user in users)
        print_row(f"{minutes:.1f}", rounds, *measure(daemon, client, size, spp))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=0, help="the daemon's")
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--size", type=int, help="of pictures and meshes; 32, or 256 on a GPU")
    parser.add_argument("--pause", type=float, default=0, help="seconds after each client's round")
    parser.add_argument("--cache-bytes", type=int, default=1 << 25, help="small, to fill it early")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        flags = ["--device", args.device, "--threads", args.threads, "--assets", folder]
        flags += ["--state", folder / "state", "--checkpoint-seconds", 0.5]
        flags += ["--cache-bytes", args.cache_bytes]
        flags += ["--upload-quota-bytes", 1 << (28 if args.device != "cpu" or args.size else 22)]
        for address in (f"unix:{folder}/p.sock", "tcp:127.0.0.1:0", "http:127.0.0.1:0"):
            flags += ["--listen", address]
        daemon = stack.enter_context(Daemon(*flags))
        soak(daemon, stack.enter_context(daemon.connect()), folder, args)


if __name__ == "__main__":
    main()
