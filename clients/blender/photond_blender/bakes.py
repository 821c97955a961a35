"""Has a second Blender bake nodes with Cycles, and keeps the results on disk.

Baking in the user's own Blender would change the open file, and cannot be done during a render.
"""

import concurrent.futures
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np

from . import blobs, graph
from .blobs import Array, Json
from .graph import Value

WORKER = Path(__file__).with_name("bake_worker.py")
MAX_CACHE_BYTES = 4 << 30
REPLY_MARK = "photond baked: "  # Blender writes lines of its own to the same stream.
POLL_SECONDS = 0.05

Baked = dict[str, Array]


class BakeError(Exception):
    pass


class Cancelled(Exception):
    """The user has stopped the render."""


def _command() -> list[str]:
    if bpy.app.binary_path:
        return [bpy.app.binary_path, "--background", "--factory-startup", "--python", str(WORKER)]
    return [sys.executable, "-P", str(WORKER)]  # Blender is a Python module here.


class Oven:
    """The second Blender, which starts at the first bake that is not in the cache."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.count = 0  # Of the bakes that were not in the cache.
        self._process: subprocess.Popen[str] | None = None
        self._queue = concurrent.futures.ThreadPoolExecutor(1, "photond-bake")
        self._futures: dict[str, concurrent.futures.Future[None]] = {}
        self._lock = threading.Lock()
        self._version = blobs.digest(WORKER.read_bytes(), bpy.app.version_string.encode())

    def order(
        self, job: Json, values: dict[str, Value], arrays: Baked
    ) -> tuple[Path, "concurrent.futures.Future[None] | None"]:
        """The file of a bake, and the work on it unless it is in the cache."""
        nodes = list(graph.nodes_of(*values.values()))
        job = job | {
            "nodes": {node.digest: node.description for node in nodes},
            "values": {key: graph.describe(value) for key, value in values.items()},
        }
        text = json.dumps([self._version, job, list(arrays)]).encode()
        key = blobs.digest(text, *(each.tobytes() for each in arrays.values()))
        path = self.folder / f"{key}.npz"
        with contextlib.suppress(FileNotFoundError):
            os.utime(path)
            return path, None
        files = {n: p for node in nodes if node.image for n, p in node.image.file.parts.items()}
        with self._lock:
            future = self._futures.get(key)
            # A bake that has failed is not tried again, since the viewport would ask for ever.
            if future is None or future.cancelled() or (future.done() and not future.exception()):
                future = self._futures[key] = self._queue.submit(
                    self._bake, job, arrays, files, path
                )
        return path, future

    def _bake(self, job: Json, arrays: Baked, files: dict[str, bytes | Path], path: Path) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            Path(folder, "files").mkdir()
            for name, part in files.items():
                Path(folder, name).write_bytes(blobs.content_of(part))
            Path(folder, "job.json").write_text(json.dumps(job))
            np.savez(Path(folder, "arrays.npz"), **arrays)  # type: ignore[arg-type]
            self._ask(folder)
            Path(folder, "result.npz").replace(path)
        self.count += 1
        self._trim()

    def _ask(self, folder: str) -> None:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                _command(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        print(json.dumps(folder), file=process.stdin, flush=True)
        last = ""
        for line in process.stdout:
            if REPLY_MARK in line:
                if error := json.loads(line.partition(REPLY_MARK)[2]):
                    raise BakeError(error)
                return
            last = line.strip() or last
        raise BakeError(f"the Blender that bakes has ended: {last}")

    def _trim(self) -> None:
        """Deletes the bakes that were used longest ago. Other Blenders may do the same."""
        with contextlib.suppress(OSError):
            files = sorted(
                ((path.stat(), path) for path in self.folder.glob("*.npz")),
                key=lambda each: -each[0].st_mtime,
            )
            total = 0
            for status, path in files:
                if total > MAX_CACHE_BYTES:
                    path.unlink()
                total += status.st_size

    def forget_failures(self) -> None:
        with self._lock:
            self._futures = {key: each for key, each in self._futures.items() if not each.done()}

    def close(self) -> None:
        self._queue.shutdown(wait=False, cancel_futures=True)
        if self._process:
            self._process.kill()
            self._process.wait()


class Baker:
    """Gives bakes to one reader of a scene.

    With `is_cancelled` it waits for each bake. Without, it gives None for a bake that is not
    ready, and lists the work in `pending`, so that the viewport can read the scene again later.
    """

    def __init__(self, oven: Oven, is_cancelled: Callable[[], bool] | None = None) -> None:
        self._oven, self._is_cancelled = oven, is_cancelled
        self.pending: list[concurrent.futures.Future[None]] = []

    def bake(
        self, job: Json, values: dict[str, Value], arrays: Baked, lose: Callable[[str], None]
    ) -> Baked | None:
        path, future = self._oven.order(job, values, arrays)
        while future and not future.done():
            if self._is_cancelled is None:
                self.pending.append(future)
                return None
            if self._is_cancelled():
                raise Cancelled
            with contextlib.suppress(
                concurrent.futures.TimeoutError, concurrent.futures.CancelledError
            ):
                future.exception(POLL_SECONDS)
        if future and future.cancelled():
            # A viewport had ordered the same, and no longer needs it.
            return self.bake(job, values, arrays, lose)
        if future and (failure := future.exception()):
            lose(f"its nodes could not be baked: {failure}")
            return None
        try:
            with np.load(path) as file:
                return dict(file)
        except (EOFError, FileNotFoundError, ValueError, zipfile.BadZipFile):
            path.unlink(missing_ok=True)  # The file is damaged, or has just been trimmed.
            return self.bake(job, values, arrays, lose)

    def withdraw(self) -> None:
        """Drops the bakes that have not begun, so that a dragged slider builds no queue."""
        while self.pending:
            self.pending.pop().cancel()

    def samples(self, value: Value, inputs: Baked, lose: Callable[[str], None]) -> Array | None:
        """The value as a colour for each row of `inputs`, which gives the graph's coordinates."""
        baked = self.bake({"kind": "samples"}, {"value": value}, inputs, lose)
        return None if baked is None else baked["value"]

    def constant(self, value: Value, lose: Callable[[str], None]) -> tuple[float, ...]:
        """The value of a graph that does not vary, or of any other at the origin."""
        if not isinstance(value, graph.Link):
            return graph.triple(value)
        inputs = {name: np.zeros((1, 3), np.float32) for name in sorted(graph.inputs_of(value))}
        colors = self.samples(value, inputs, lose)
        return (0.5, 0.5, 0.5) if colors is None else tuple(colors[0].tolist())
