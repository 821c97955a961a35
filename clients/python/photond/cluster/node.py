"""A worker's daemon, and the scene that it keeps resident between tasks."""

import collections
import contextlib
import dataclasses
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import TypeVar

from distributed import Reschedule, Worker, WorkerPlugin, get_worker

from ..errors import (
    CancelledError,
    ConflictError,
    DeviceError,
    DeviceWarning,
    DisconnectedError,
    DrainingError,
    Error,
    UnreachableError,
)
from ..local import LocalDaemon
from ..wire import Json

T = TypeVar("T")

# The text of each warning, with its category.
Warnings = dict[str, type[Warning]]

ATTEMPTS = 3
WATCH_SECONDS = 0.5
# Errors that a restart of the daemon may cure.
DAEMON_FAULTS = (DeviceError, DisconnectedError, DrainingError, UnreachableError)


@dataclasses.dataclass(frozen=True)
class Scene:
    """What any worker needs to make a scene resident. `Farm.load` returns it."""

    name: str
    daemon: Json  # The settings of a daemon that can read the scene.
    load: Json  # The parameters of `scene.load`.
    uploads: list[str] | None = None  # The names of the `Uploads` plugins that hold its `files`.
    state: Json = dataclasses.field(default_factory=dict)  # From `scene.load`.


class Uploads(WorkerPlugin):
    """Files of a scene. The scheduler hands a plugin to every worker, even one that joins later."""

    def __init__(self, files: list[bytes]) -> None:
        self.files = files


def put_uploads(daemon: LocalDaemon, scene: Scene) -> None:
    for name in scene.uploads or []:
        plugin = get_worker().plugins[name]
        assert isinstance(plugin, Uploads)
        for file in plugin.files:
            daemon.put(file)


class WorkerError(UnreachableError):
    """A worker cannot start its daemon, or a strict job finds that daemon on the CPU."""

    worker = ""


def _worker_error(cause: object) -> WorkerError:
    error = WorkerError(f"worker {get_worker().address}: {cause}")
    error.worker = get_worker().address
    return error


_task = threading.local()


class WorkerDaemon(LocalDaemon):
    def _warn(self, message: str, category: type[Warning]) -> None:
        """Nobody reads a worker's log, so a warning goes back to the client with its task."""
        _task.warnings.setdefault(message, category)


@contextlib.contextmanager
def _job_of_task(daemon: LocalDaemon) -> Iterator[str]:
    """Gives a job's name. Dask cannot interrupt a cancelled task, so this cancels the job."""
    worker, ended = get_worker(), threading.Event()
    key = worker.get_current_task()

    def watch() -> None:
        while not ended.wait(WATCH_SECONDS):
            if (task := worker.state.tasks.get(key)) is None or task.state == "cancelled":
                with contextlib.suppress(Error):
                    daemon.call("cancel", job=str(key))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield str(key)
    except CancelledError:
        raise Reschedule from None  # The task may be wanted again by now.
    finally:
        ended.set()


class Node:
    def __init__(self) -> None:
        self._lock = threading.Condition()
        self._daemon: LocalDaemon | None = None
        self._settings: Json = {}
        self._device: Json = {}
        self._resident: dict[str, Json] = {}
        self._users: collections.Counter[str] = collections.Counter()

    def _stop(self) -> None:
        if self._daemon:
            self._daemon.close()
        self._daemon, self._resident = None, {}

    def _start(self, settings: Json) -> LocalDaemon:
        if settings != self._settings:
            self._stop()
            self._settings, self._device = settings, {}
        if self._daemon is None or self._daemon.process.poll() is not None:
            self._stop()
            try:
                self._daemon = WorkerDaemon(None, settings | self._device)
            except UnreachableError as cause:
                raise _worker_error(cause) from None
            # If the GPU is lost, a restart with `auto` would go on on the CPU, with other bits.
            if settings.get("device", "auto") == "auto" and self._daemon.hello["device"] == "cuda":
                self._device = {"device": "cuda"}
        return self._daemon

    def _load(self, daemon: LocalDaemon, scene: Scene) -> Json:
        if scene.load.get("strict") and (fallback := daemon.hello.get("warnings")):
            raise _worker_error(f"strict: {fallback[0]}")
        if scene.name not in self._resident:
            for name in [name for name in self._resident if not self._users[name]]:
                del self._resident[name]
                daemon.unload(name)
            put_uploads(daemon, scene)
            state = daemon.call("scene.load", **scene.load, scene=scene.name)
            self._resident[scene.name] = state | {"files": scene.load.get("files", {})}
        state = self._resident[scene.name]
        if scene.state.get("hash", state["hash"]) != state["hash"]:
            raise ConflictError(
                f"worker {get_worker().address} reads other files for the scene than the first did"
            )
        return state

    def _attempt(self, scene: Scene, work: Callable[[LocalDaemon, Json], T], load: bool) -> T:
        daemon, _task.warnings = None, {}
        try:
            with self._lock:
                # Other settings need a new daemon, and two daemons must not share the GPU.
                self._lock.wait_for(
                    lambda: scene.daemon == self._settings or not self._users.total()
                )
                self._users[scene.name] += 1
                daemon = self._start(scene.daemon)
                state = self._load(daemon, scene) if load else {}
            with _job_of_task(daemon) as job:
                _task.warnings |= dict.fromkeys(daemon.hello.get("warnings", []), DeviceWarning)
                return work(daemon, state | {"job": job, "issued": _task.warnings})
        except DAEMON_FAULTS:
            with self._lock:
                if daemon and daemon is self._daemon:
                    self._stop()
            raise
        finally:
            with self._lock:
                self._users[scene.name] -= 1
                self._lock.notify_all()

    def run(self, scene: Scene, work: Callable[[LocalDaemon, Json], T], load: bool = True) -> T:
        """Calls `work(daemon, state)`, and retries it.

        `state` is the scene's, plus the `job` to name, and `issued`: the `Warnings` of the daemon,
        which gain those of each request that `work` makes.
        """
        for _ in range(ATTEMPTS - 1):
            try:
                return self._attempt(scene, work, load)
            except Error as error:
                if not error.retryable:
                    raise
        return self._attempt(scene, work, load)


_nodes: "weakref.WeakKeyDictionary[Worker, Node]" = weakref.WeakKeyDictionary()


def node() -> Node:
    """The node of the worker that runs this task."""
    return _nodes.setdefault(get_worker(), Node())
