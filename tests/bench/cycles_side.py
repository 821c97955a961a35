"""A scene in Cycles. Each has a process of its own, since bpy needs its own Python and NumPy."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Self

import numpy as np
from harness import ROOT, SCENES, Json

from .stage import Array

MAX_BOUNCES = 12


def find_python() -> str:
    """A Python that has bpy. Unless the environment names one, `./dev bpy` installs it."""
    if named := os.environ.get("PHOTOND_BPY_PYTHON"):
        return named
    subprocess.run([ROOT / "dev", "bpy"], check=True)
    return str(ROOT / ".bpy" / "bin" / "python")


class CyclesScene:
    """Starts to import the scene of a `scenes.model_document`, or of a document that
    cycles_documents.py can build. It returns at once, so that several can be imported together.
    The back end is CPU, CUDA or OPTIX."""

    def __init__(
        self, python: str, document: Json, backend: str = "CPU", time: float | None = None
    ) -> None:
        self.backend = backend
        self.light_tree = True
        self.version = ""
        self.device: str | None = None
        environment = document.get("environment", {}).get("file")
        model = document["objects"].get("model")
        description = {
            "model": model and str(SCENES / model["file"]),
            "document": document,
            "environment": environment and str(SCENES / environment),
            "camera": document["camera"],
            "max_bounces": MAX_BOUNCES,
            "backend": backend,
            "time": time,
        }
        self._folder = tempfile.TemporaryDirectory(prefix="cycles-")
        self._log = Path(self._folder.name, "log")
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [python, "-m", "bench.cycles_worker", json.dumps(description)],
                cwd=ROOT / "tests",
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env={**os.environ, "TMPDIR": self._folder.name},
            )

    def _reply(self) -> Json:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            log = self._log.read_text(errors="replace")[-3000:]
            raise RuntimeError(f"Cycles ({self.backend}) stopped. Its log ends with:\n{log}")
        reply: Json = json.loads(line)
        return reply

    def wait_for_import(self) -> None:
        """Sets `version`, and `device` if the back end has one."""
        reply = self._reply()
        self.version, self.device = reply["version"], reply["device"]

    def render(self, size: tuple[int, int], spp: int, seed: int) -> tuple[float, Array]:
        """The seconds of the whole call, with the scene already loaded, and the picture."""
        file = Path(self._folder.name, "picture.npy")
        settings = {"spp": spp, "seed": seed, "light_tree": self.light_tree}
        request = {"width": size[0], "height": size[1], "file": str(file), **settings}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        seconds = self._reply()["seconds"]
        return seconds, np.load(file)

    def close(self) -> None:
        """Returns once the process has gone, and with it all its work on the card."""
        with self._process:
            self._process.kill()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
