"""A headless Blender that has the add-on installed from its zip, and runs functions on request."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

import numpy as np
from harness import BINARIES, ROOT

SCRIPTS = ROOT / "tests" / "system" / "support" / "in_blender"


def _with_arrays(value: dict[str, Any]) -> Any:
    return np.load(value["npy"]) if value.keys() == {"npy"} else value


def build_zip(folder: Path) -> str:
    command = [sys.executable, str(ROOT / "clients" / "blender" / "build.py"), str(folder)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Blender:
    """Its preferences, extensions and bakes are all in `folder`."""

    def __init__(self, python: str, folder: Path) -> None:
        self.log = folder / "log"
        own = {"BLENDER_USER_RESOURCES": folder / "user", "PHOTOND_BIN": BINARIES}
        env = {k: v for k, v in os.environ.items() if k not in ("PHOTOND_ADDRESS", "PYTHONPATH")}
        (folder / "user").mkdir()
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [python, "-B", SCRIPTS / "serve.py", build_zip(folder), folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=env | {key: str(value) for key, value in own.items()},
            )

    def call(self, function: str, *arguments: object, **options: object) -> Any:
        """`function` is a module of SCRIPTS, a dot, and a name in that module."""
        assert self._process.stdout
        request = json.dumps([function, arguments, options], default=str)
        print(request, file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"Blender stopped:\n{self.log.read_text(errors='replace')[-3000:]}")
        reply = json.loads(line, object_hook=_with_arrays)
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
