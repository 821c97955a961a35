"""How quickly a subscriber sees a camera move, and what it costs the accumulation."""

import contextlib
import random
import socket
import statistics
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from harness import SCENES, Client, Daemon, Json

from . import scenes
from .slow_link import slow_link

ENDLESS = 1 << 30
JPEG: Json = {"format": "jpeg", "encoding": "binary"}
STREAM: Json = {**JPEG, "max_fps": 60}
MOVES_A_SECOND = 120


@dataclass(frozen=True)
class Arrival:
    time: float
    moves_shown: int
    width: int
    reduced: bool


class Viewer:
    """Moves the camera without waiting for replies, while a thread reads and acknowledges."""

    def __init__(self, address: str, **options: Any) -> None:
        self.moves: list[float] = []
        self.frames: list[Arrival] = []
        self._client = Client(address)
        self._client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._news = threading.Condition()
        subscribed = self._client.call("frame.subscribe", **STREAM, max_in_flight=2, **options)
        self._first_epoch: int = subscribed["epoch"]
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        self.catch_up()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.socket.shutdown(socket.SHUT_RDWR)
        self._reader.join()
        self._client.close()

    def _read(self) -> None:
        with contextlib.suppress(OSError, ValueError):  # How a read ends when the socket does.
            while True:
                message = self._client.read()
                if "error" in message or "error" in message.get("params", {}):
                    raise RuntimeError(message)
                if frame := message.get("params"):
                    self._client.file.read(frame["bytes"])
                    self._note(frame, time.perf_counter())

    def _note(self, frame: Json, now: float) -> None:
        with self._news:
            self._client.send("frame.ack", sequence=frame["sequence"])
            shown = frame["epoch"] - self._first_epoch
            self.frames.append(Arrival(now, shown, frame["width"], frame["reduced"]))
            self._news.notify()

    def move(self) -> None:
        """Swings five degrees to either side, which stays between Sponza's columns."""
        degrees = 0.1 if (len(self.moves) + 50) // 100 % 2 else -0.1
        with self._news:
            self.moves.append(time.perf_counter())
            self._client.send("camera.move", orbit=[degrees, 0])

    def orbit(self, seconds: float) -> None:
        start = time.perf_counter()
        for step in range(round(seconds * MOVES_A_SECOND)):
            time.sleep(max(start + step / MOVES_A_SECOND - time.perf_counter(), 0))
            self.move()

    def catch_up(self) -> float:
        """When the first frame that shows every move arrived."""
        count = len(self.moves)
        with self._news:
            if not self._news.wait_for(
                lambda: self.frames and self.frames[-1].moves_shown >= count, timeout=120
            ):
                raise TimeoutError("no frame shows the last move")
            return next(frame.time for frame in self.frames if frame.moves_shown >= count)


@dataclass(frozen=True)
class Bench:
    client: Client
    address: str
    seconds: float
    shrink: int

    def restart(self, **settings: Any) -> None:
        self.client.call("view.get")
        self.client.call("view.delete")
        size = {"width": 1280 // self.shrink, "height": 720 // self.shrink}
        self.client.call("view.set", **{**size, "spp": ENDLESS, "exposure": 2, **settings})

    @contextlib.contextmanager
    def batch_job(self) -> Iterator[None]:
        with Client(self.address) as other:
            size = {"width": 1920 // self.shrink, "height": 1080 // self.shrink}
            other.send("render", **size, spp=ENDLESS, job="batch")
            self.client.until(lambda status: status["jobs"])
            time.sleep(0.3)
            yield
            self.client.call("cancel", job="batch")

    def latency(self, label: str, denoise: bool) -> None:
        chance = random.Random(1)
        pauses = [chance.uniform(0.01, 0.06) for _ in range(round(98 * self.seconds))]
        late = [chance.uniform(1, 2) for _ in range(max(round(2 * self.seconds), 1))]
        times = []
        self.restart()
        with Viewer(self.address, denoise=denoise) as viewer:
            for pause in pauses + late:
                time.sleep(pause)
                viewer.move()
                times.append(1e3 * (viewer.catch_up() - viewer.moves[-1]))
        reduced = statistics.mean(frame.reduced for frame in viewer.frames)
        print(
            f"| move to its first frame, {label}{', denoised' * denoise} "
            f"| median {np.median(times):.1f} ms, 99th percentile {np.percentile(times, 99):.1f} ms"
            f"; after a second's rest {np.mean(times[len(pauses) :]):.1f} ms"
            f"; {reduced:.0%} reduced |"
        )

    def frame_rate(self, label: str, denoise: bool) -> None:
        self.restart()
        with Viewer(self.address, denoise=denoise) as viewer:
            viewer.orbit(2 * self.seconds)
            viewer.catch_up()
        new = [b for a, b in pairwise(viewer.frames) if b.moves_shown > a.moves_shown]
        rate = (len(new) - 1) / max(new[-1].time - new[0].time, 1e-9)
        reduced = statistics.mean(frame.reduced for frame in new)
        print(
            f"| orbiting, {label}{', denoised' * denoise} "
            f"| {rate:.1f} frames a second, {reduced:.0%} reduced |"
        )

    def over_a_slow_link(self) -> None:
        self.restart()
        with slow_link(self.address, 2e6, 0.150) as address, Viewer(address) as viewer:
            for pause in (0.3, 1.5, 0.7, 0):
                viewer.orbit(1.5 * self.seconds)
                time.sleep(pause)
            viewer.catch_up()
        behind = [
            (frame.time - viewer.moves[shown.moves_shown], frame.width)
            for shown, frame in pairwise(viewer.frames)
            if shown.moves_shown < len(viewer.moves)
            and viewer.moves[shown.moves_shown] < frame.time
        ]
        ages, widths = zip(*behind, strict=True)
        rate = (len(viewer.frames) - 1) / (viewer.frames[-1].time - viewer.frames[0].time)
        print(
            "| picture behind the camera, at 2 Mbit/s and 150 ms "
            f"| median {1e3 * np.median(ages):.0f} ms, at most {1e3 * max(ages):.0f} ms"
            f"; {rate:.1f} frames a second, {np.median(widths):.0f} pixels wide |"
        )

    def finish(self) -> int:
        return int(self.client.call("frame.get", wait=True, **JPEG)["spp"])

    def seconds_for(self, spp: int) -> float:
        """From a restart, since a young picture is the one that is sent most often."""
        start = time.perf_counter()
        self.client.call("view.set", spp=spp, seed=self.client.call("view.get")["seed"] + 1)
        self.finish()
        return time.perf_counter() - start

    def resident_bytes(self) -> int:
        return int(self.client.call("status")["memory"]["host_resident_bytes"])

    def cost(self) -> None:
        self.restart(time_limit=1.5 * self.seconds)
        spp = self.finish()
        self.restart(spp=1)
        alone = reading = stalled = 0.0
        growth = []
        for _ in range(2):
            alone += self.seconds_for(spp)
            with Viewer(self.address):
                reading += self.seconds_for(spp)
            with Client(self.address) as stuck:
                before = self.resident_bytes()
                stuck.call("frame.subscribe", **STREAM)
                stalled += self.seconds_for(spp)
                growth.append(self.resident_bytes() - before)
        print(f"| rate of {spp} samples with a subscriber, against none | {alone / reading:.3f}x |")
        print(f"| the same, with one that has stopped reading | {alone / stalled:.3f}x |")
        print(f"| memory growth with that one | {max(growth) / 1e6:.1f} MB |")


def run(device: str, scene: str, seconds: float, shrink: int) -> None:
    with (
        Daemon("--device", device, "--assets", SCENES, "--listen", "tcp:127.0.0.1:0") as daemon,
        daemon.connect() as client,
    ):
        client.call("scene.load", document=scenes.PUBLIC[scene](client))
        bench = Bench(client, daemon.address, seconds, shrink)
        print("| measure | result |\n|---|---|")
        for denoise in (False, True):
            bench.latency("alone", denoise)
            bench.frame_rate("alone", denoise)
        with bench.batch_job():
            for denoise in (False, True):
                bench.latency("beside a batch job", denoise)
            bench.frame_rate("beside a batch job", denoise=False)
        bench.over_a_slow_link()
        bench.cost()
