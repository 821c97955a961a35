"""The Python client of photond, a path tracer that runs as a daemon."""

from .client import Client, connect
from .errors import (
    BadFileError,
    CancelledError,
    ConflictError,
    DeviceError,
    DeviceWarning,
    DisconnectedError,
    DrainingError,
    Error,
    ForbiddenError,
    InputOutputError,
    InternalError,
    InvalidParamsError,
    LimitError,
    NotFoundError,
    OutOfMemoryError,
    ParseError,
    ProtocolError,
    SceneWarning,
    TimedOutError,
    UnauthorizedError,
    UnknownMethodError,
    UnreachableError,
)
from .frame import Frame, Output
from .local import LocalDaemon, start

__version__ = "0.1.0"

__all__ = [
    "BadFileError",
    "CancelledError",
    "Client",
    "ConflictError",
    "DeviceError",
    "DeviceWarning",
    "DisconnectedError",
    "DrainingError",
    "Error",
    "ForbiddenError",
    "Frame",
    "InputOutputError",
    "InternalError",
    "InvalidParamsError",
    "LimitError",
    "LocalDaemon",
    "NotFoundError",
    "OutOfMemoryError",
    "Output",
    "ParseError",
    "ProtocolError",
    "SceneWarning",
    "TimedOutError",
    "UnauthorizedError",
    "UnknownMethodError",
    "UnreachableError",
    "connect",
    "start",
]
