"""Starts and stops a real photond."""

import functools
import os
import re
import shlex
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Self

from .client import Client

ROOT = Path(__file__).resolve().parents[2]
BINARIES = Path(os.environ.get("PHOTOND_BIN", ROOT / "build" / "bin")).resolve()
SCENES = Path(os.environ.get("PHOTOND_SCENES", ROOT.parent / "shared" / "scenes")).resolve()


class Daemon:
    """Listens on a Unix socket of its own, and uses the CPU, unless the flags say otherwise."""

    def __init__(
        self, *flags: object, env: dict[str, str] | None = None, program: str = "photond"
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="photond-")
        words = [str(flag) for flag in flags]
        if "--listen" not in words:
            words += ["--listen", f"unix:{self._folder.name}/p.sock"]
        if "--device" not in words:
            words += ["--device", "cpu"]
        wrapper = shlex.split(os.environ.get("PHOTOND_WRAPPER", ""))
        self.process = subprocess.Popen(
            [*wrapper, str(BINARIES / program), *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env={**os.environ, **(env or {})},
        )
        self.log = ""
        self.addresses: list[str] = []
        self._read_log(until_listening=words.count("--listen"))
        if not self.addresses:
            self.process.wait()
            self._folder.cleanup()
            raise RuntimeError(self.log)
        self.address = self.addresses[0]
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def _read_log(self, until_listening: int | None = None) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            self.log += line
            if found := re.match(r"photond: listening on (.*)", line):
                self.addresses.append(found[1])
            if len(self.addresses) == until_listening:
                return
        self.process.stdout.close()

    def connect(self) -> Client:
        return Client(self.address)

    def cpu_seconds(self) -> float:
        """Its own, to the nanosecond, and that of the importers that have ended."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        clock = ~self.process.pid << 3 | 2  # What clock_getcpuclockid gives.
        return time.clock_gettime(clock) + sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")

    def memory(self, key: str) -> int:
        """In bytes, such as "VmData"."""
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(text.partition(f"{key}:")[2].split()[0]) * 1024

    def count(self, what: str) -> int:
        """Of its descriptors ("fd") or its threads ("task")."""
        return len(os.listdir(f"/proc/{self.process.pid}/{what}"))

    def stop(self) -> None:
        """Fails unless it exits cleanly, which is how a sanitizer's report fails a test."""
        if self.process.poll() is None:
            if "PHOTOND_WRAPPER" in os.environ:  # A signal would end the wrapper instead.
                with self.connect() as client:
                    client.call("shutdown")
            else:
                self.process.terminate()
        try:
            status = self.process.wait(120)
        finally:
            self.process.kill()
            self._reader.join()
            self._folder.cleanup()
        if status != 0 or "Sanitizer" in self.log:
            raise RuntimeError(f"photond exited with {status}:\n{self.log}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


@functools.cache
def has_gpu() -> bool:
    with Daemon("--device", "auto") as daemon, daemon.connect() as client:
        return bool(client.call("hello")["device"] == "cuda")
