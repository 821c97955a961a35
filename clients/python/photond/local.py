"""A private daemon, which ends with the process that started it."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from .bundle import Source
from .client import Client
from .errors import (
    BadFileError,
    DisconnectedError,
    ForbiddenError,
    InvalidParamsError,
    NotFoundError,
    UnreachableError,
)
from .files import AnyPath, as_folders
from .wire import Json

START_SECONDS, STOP_SECONDS = 60, 60
MAX_TMPDIR_BYTES = 70  # A socket's path has at most 107 bytes.
EXIT_USAGE = 2

# The watcher's standard input closes when this process ends, however that happens. The watcher then
# kills its process group, which holds the daemon. PR_SET_PDEATHSIG would not do, since it fires
# when the thread that started the child ends.
WATCHER = 'trap "" TERM HUP; read -r _; kill -s TERM 0; rm -rf -- "$1"'

# Where the package has the daemon, if it was installed with one.
OWN_PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "photond")
NO_DAEMON = (
    "This installation of the package is the client alone. Put a photond on PATH, or name its "
    "folder in PHOTOND_BIN. Or, on Linux, install the package with the daemon: either the wheel "
    "that `./dev wheel` builds in a checkout, or, once `./dev libraries` has installed what the "
    "build needs, `pip install -v --force-reinstall --no-cache-dir git+URL`."
)


def _find_program(program: AnyPath | None) -> str:
    folder = os.environ.get("PHOTOND_BIN")
    if program or folder:
        name = os.fspath(program or os.path.join(folder or "", "photond"))
        advice = "Name the program in `program`, or its folder in PHOTOND_BIN."
    elif os.path.exists(OWN_PROGRAM):
        return OWN_PROGRAM
    else:
        name, advice = "photond", NO_DAEMON
    if found := shutil.which(name):
        return found
    raise UnreachableError(f'cannot start photond: there is no program "{name}". {advice}')


def _in_process_group(group: int) -> dict[str, Any]:
    """Popen's arguments for a child in that process group, or for 0 in a new one."""
    if sys.version_info >= (3, 11):
        return {"process_group": group}
    return {"preexec_fn": functools.partial(os.setpgid, 0, group)}


def _flags(settings: Mapping[str, Any]) -> list[str]:
    flags = []
    for key, value in settings.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None:
                flags += ["--" + key.replace("_", "-"), str(item)]
    return flags


def _stop(owner: int, stack: contextlib.ExitStack) -> None:
    if os.getpid() == owner:  # A forked child must not stop its parent's daemon.
        stack.close()


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(STOP_SECONDS)
    process.kill()


class PrivateClient(Client):
    """A client of a private daemon. It trusts the daemon, and so uploads local files unasked."""

    def _load(self, source: Source, assets: Iterable[AnyPath], params: Json) -> Json:
        """Uploads the files that the daemon cannot find."""
        folders = as_folders(assets)
        is_local = isinstance(source, Mapping) or os.path.isfile(source)
        if "files" in params or not is_local:
            return super()._load(source, folders, params)
        try:
            loaded = super()._load(source, [], params)
            if not (folders and loaded.get("unresolved")):
                return loaded
            params = {key: value for key, value in params.items() if key != "if_hash"}
        except (ForbiddenError, NotFoundError):
            pass
        except BadFileError:  # With `strict`, a missing texture is this error.
            if not folders:
                raise
        return self.call("scene.load", **self.upload(source, folders), **params)

    def _patch_folders(self, upload: bool, assets: Iterable[AnyPath]) -> list[AnyPath] | None:
        """As in `load`, naming `assets` is enough to upload their files to a private daemon."""
        folders = as_folders(assets)
        return folders if upload or folders else None


class LocalDaemon(PrivateClient):
    """A client that owns its daemon. `start` makes one."""

    def __init__(self, program: AnyPath | None, settings: Mapping[str, Any]) -> None:
        stack = contextlib.ExitStack()
        self._finalize = weakref.finalize(self, _stop, os.getpid(), stack)
        try:
            self._await(self._spawn(stack, _find_program(program), settings))
        except OSError as error:
            self._finalize()
            raise UnreachableError(f"cannot start photond: {error}") from error
        except BaseException:
            self._finalize()
            raise
        stack.callback(self._pool.close)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy only connects. The daemon still ends with the original."""
        owned = ("process", "_log", "_finalize")
        state = {key: value for key, value in self.__getstate__().items() if key not in owned}
        return object.__new__, (PrivateClient,), state

    def _spawn(self, stack: contextlib.ExitStack, program: str, settings: Mapping[str, Any]) -> str:
        parent = None if len(os.fsencode(tempfile.gettempdir())) <= MAX_TMPDIR_BYTES else "/tmp"
        folder = tempfile.mkdtemp(prefix="photond-", dir=parent)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        # The watcher and the daemon get their own process group, so that Ctrl-C misses them.
        watcher = subprocess.Popen(
            ["/bin/sh", "-c", WATCHER, "photond-watcher", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **_in_process_group(0),
        )
        stack.enter_context(watcher)
        stack.callback(watcher.kill)
        address, self._log = f"unix:{folder}/socket", os.path.join(folder, "log")
        if settings.get("assets") == []:
            settings = {**settings, "assets": tempfile.mkdtemp(dir=folder)}
        # The daemon must not talk to systemd in this process's name.
        unwanted = ("NOTIFY_SOCKET", "JOURNAL_STREAM", "WATCHDOG_USEC", "LISTEN_FDS")
        env = {key: value for key, value in os.environ.items() if key not in unwanted}
        # The daemon seeks photond-usd on PATH, even if this environment is not activated.
        env["PATH"] = sysconfig.get_path("scripts") + os.pathsep + env.get("PATH", os.defpath)
        with open(self._log, "wb") as log:
            self.process = subprocess.Popen(
                [program, "--listen", address, *_flags(settings)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**env, "TMPDIR": folder},
                **_in_process_group(watcher.pid),
            )
        stack.enter_context(self.process)
        stack.callback(_end, self.process)
        return address

    def _await(self, address: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while (status := self.process.poll()) is None:
            with contextlib.suppress(UnreachableError, DisconnectedError):
                return super().__init__(address)
            if time.monotonic() > deadline:
                raise UnreachableError(
                    f"photond did not listen within {START_SECONDS} seconds: {self._reason()}"
                )
            time.sleep(0.002)
        failure = InvalidParamsError if status == EXIT_USAGE else UnreachableError
        raise failure(f"cannot start photond (status {status}): {self._reason()}")

    def _reason(self) -> str:
        """Why the daemon did not start: its log, and the signal that ended it."""
        status = self.process.poll() or 0
        said = [*self.log.splitlines(), signal.strsignal(-status) if status < 0 else None]
        return "; ".join(filter(None, said)) or "it logged nothing"

    @property
    def log(self) -> str:
        """What the daemon has logged so far. `close` deletes the log."""
        with open(self._log, errors="replace") as file:
            return file.read()

    def close(self) -> None:
        """Stops the daemon."""
        self._finalize()


def start(
    assets: AnyPath | Iterable[AnyPath] | None = None,
    *,
    program: AnyPath | None = None,
    **settings: Any,
) -> LocalDaemon:
    """Starts a private daemon, and connects to it.

    `assets` are its roots, by default the working directory. `settings` are keys of its
    configuration, such as `device` or `state`. `program` is by default the `photond` in the folder
    $PHOTOND_BIN, or else the package's own, or else the one on PATH.
    """
    if assets is not None:
        settings["assets"] = as_folders(assets)
    return LocalDaemon(program, settings)
