"""What lasts from one render to the next: the daemon, its scenes, the bakes, and what was lost."""

import concurrent.futures
import os
import re
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import bpy

import photond
from photond import interruption

from .bakes import Oven
from .remote import RemoteScene

Result = TypeVar("Result")

TCP = re.compile(r"tcp:.+:[0-9]+")
LOOPBACK = re.compile(r"tcp:(localhost|127\.[0-9.]+|\[::1\]):[0-9]+")


@dataclass(frozen=True)
class Target:
    """Which daemon renders. With no address, the add-on starts one."""

    address: str
    token_file: str
    program: str
    device: str
    denoiser: Path  # Blender's own copy of Open Image Denoise.

    @staticmethod
    def chosen() -> "Target":
        """By the preferences, or else by the variable that photond's other clients read."""
        chosen = preferences()
        address = chosen.address.strip() or os.environ.get("PHOTOND_ADDRESS", "")
        if address and not address.startswith(("unix:", "tcp:")):
            address = f"tcp:{address}"
        if TCP.fullmatch(address) and not LOOPBACK.fullmatch(address) and not bpy.app.online_access:
            raise photond.ForbiddenError(
                f"{address} is on another machine. Turn on Allow Online Access in Preferences > "
                "System, or start Blender with --online-mode."
            )
        token_file, program = map(bpy.path.abspath, (chosen.token_file, chosen.program))
        denoiser = (
            Path(bpy.utils.resource_path("LOCAL")).parent / "lib" / "libOpenImageDenoise.so.2"
        )
        return Target(address, token_file, program, chosen.device, denoiser)

    def connect(self) -> photond.Client:
        if self.address:
            text = (
                Path(self.token_file).read_text("utf-8-sig", "replace") if self.token_file else ""
            )
            return photond.connect(self.address, text.partition("\n")[0].strip() or None)
        if sys.platform != "linux":
            raise photond.UnreachableError(
                "photond runs only on Linux. Give the address of a daemon in the add-on's "
                "preferences."
            )
        denoiser = self.denoiser if self.denoiser.exists() else None
        return photond.start(
            [], program=self.program or None, device=self.device, oidn_library=denoiser
        )


def preferences() -> Any:
    return bpy.context.preferences.addons[__package__].preferences


def cache_folder() -> Path:
    if chosen := preferences().cache or os.environ.get("PHOTOND_BAKE_CACHE"):
        return Path(bpy.path.abspath(chosen))
    return Path(bpy.utils.extension_path_user(__package__, path="bakes"))


class Task(Generic[Result]):
    """Runs requests in a thread of their own, so that Blender's thread can stop them."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self.future: concurrent.futures.Future[Result] = concurrent.futures.Future()
        self._stop = interruption.Interruption()
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], Result]) -> None:
        interruption.CURRENT.set(self._stop)
        try:
            self.future.set_result(work())
        except BaseException as error:
            self.future.set_exception(error)
        finally:
            self._stop.close()

    def stop(self) -> None:
        self._stop.interrupt()

    def join(self) -> None:
        self._thread.join()


class Session:
    def __init__(self) -> None:
        self.lost: dict[str, list[str]] = {}  # By scene, from its last render or viewport.
        self.device = ""
        self._lock = threading.RLock()
        self._connection: tuple[Target, photond.Client] | None = None
        self._scenes: dict[object, RemoteScene] = {}
        self._oven: Oven | None = None

    def client(self, target: Target) -> photond.Client:
        """Starts the daemon again if it has ended."""
        with self._lock:
            if self._connection:
                old, client = self._connection
                has_ended = (
                    isinstance(client, photond.LocalDaemon) and client.process.poll() is not None
                )
                if old == target and not has_ended:
                    return client
                self._disconnect()
            client = target.connect()
            self._connection, self.device = (target, client), client.hello.get("device_name", "")
            return client

    def scene(self, target: Target, key: object) -> RemoteScene:
        """The daemon's scene for the final renders of one view layer."""
        with self._lock:
            client = self.client(target)
            return self._scenes.setdefault(key, RemoteScene(client))

    def oven(self) -> Oven:
        folder = cache_folder()
        if self._oven is None or self._oven.folder != folder:
            self._close_oven()
            self._oven = Oven(folder)
        return self._oven

    def _close_oven(self) -> None:
        if self._oven:
            self._oven.close()
        self._oven = None

    def unload(self) -> None:
        with self._lock:
            while self._scenes:
                self._scenes.popitem()[1].unload()
        self.lost.clear()

    def _disconnect(self) -> None:
        self.unload()
        if self._connection:
            self._connection[1].close()
        self._connection = None

    def close(self) -> None:
        with self._lock:
            self._disconnect()
        self._close_oven()


SESSION = Session()
