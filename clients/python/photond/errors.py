"""One exception for each kind of error, and the warnings."""

import contextvars
import re
import sys
import warnings
from typing import Any, ClassVar

Warnings = list[tuple[str, type[Warning]]]

# A thread that works for an asyncio task keeps its warnings here, for the task to issue.
DEFERRED_WARNINGS: contextvars.ContextVar[Warnings] = contextvars.ContextVar("deferred_warnings")


def printable(text: str) -> str:
    """Escapes control characters, which a name in a file could use to take over a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def warn(message: str, category: type[Warning]) -> None:
    """Issues a warning in the name of the first caller outside this package."""
    if (deferred := DEFERRED_WARNINGS.get(None)) is not None:
        deferred.append((message, category))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("photond."):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), category, stacklevel=level)


class Error(Exception):
    """Any failure of photond. A kind that this package does not know is raised as this class."""

    kind = "unknown"
    retryable = False
    _classes: ClassVar[dict[str, type["Error"]]] = {}

    def __init_subclass__(cls) -> None:
        Error._classes.setdefault(cls.kind, cls)

    def __str__(self) -> str:
        return printable(self.message)

    @property
    def message(self) -> str:
        """As the daemon gave it. `str` gives it with its control characters escaped."""
        return super().__str__()

    @staticmethod
    def from_json(error: dict[str, Any]) -> "Error":
        data = error.get("data") or {}
        kind = data.get("kind", Error.kind)
        made = Error._classes.get(kind, Error)(error.get("message", ""))
        made.kind, made.retryable = kind, bool(data.get("retryable"))
        return made


class SceneWarning(UserWarning):
    """Something in a scene was missing, skipped or assumed, or a parameter was ignored."""


class DeviceWarning(UserWarning):
    """The daemon renders on the CPU, because it cannot use the machine's card or driver."""


class ParseError(Error):
    """The request was not JSON, or not a request."""

    kind = "parse"


class UnknownMethodError(Error):
    """The daemon has no such method."""

    kind = "unknown_method"


class InvalidParamsError(Error):
    """A parameter or a document is wrong."""

    kind = "invalid_params"


class NotFoundError(Error):
    """No such file, scene, view, camera, job, checkpoint or upload."""

    kind = "not_found"


class BadFileError(Error):
    """A file is damaged or wrong."""

    kind = "bad_file"


class LimitError(Error):
    """A limit was exceeded. The message names its setting."""

    kind = "limit"


class UnauthorizedError(Error):
    """The token is missing or wrong."""

    kind = "unauthorized"


class ForbiddenError(Error):
    """A path leaves the asset roots."""

    kind = "forbidden"


class ConflictError(Error):
    """A hash differs, a name is in use, or films do not fit together."""

    kind = "conflict"


class CancelledError(Error):
    """Someone cancelled the job."""

    kind = "cancelled"


class TimedOutError(Error):
    """The request took longer than its `timeout`."""

    kind = "timeout"
    retryable = True


class DrainingError(Error):
    """The daemon is shutting down."""

    kind = "draining"
    retryable = True


class OutOfMemoryError(Error):
    """The host or the device ran out of memory."""

    kind = "out_of_memory"
    retryable = True


class InputOutputError(Error):
    """The system refused the daemon a call, or its disk is full."""

    kind = "io"
    retryable = True


class DeviceError(Error):
    """A CUDA error."""

    kind = "device"
    retryable = True


class InternalError(Error):
    """A fault of the daemon."""

    kind = "internal"


class UnreachableError(Error):
    """No daemon could be reached or started."""

    kind = "unreachable"
    retryable = True


class DisconnectedError(Error):
    """The connection ended. The next request makes a new one."""

    kind = "disconnected"
    retryable = True


class ProtocolError(Error):
    """The answer was not photond's."""

    kind = "protocol"
