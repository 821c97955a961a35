"""The Python client of photond, a path tracer that runs as a daemon."""

from . import datasets, params
from .aio import AsyncClient, connect_async, start_async
from .batch import Batch
from .client import Client, connect
from .cuda import CudaArray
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
from .labels import Label
from .local import LocalDaemon, start
from .passes import light

__version__ = "0.1.0"

__all__ = [
    "AsyncClient",
    "BadFileError",
    "Batch",
    "CancelledError",
    "Client",
    "ConflictError",
    "CudaArray",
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
    "Label",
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
    "connect_async",
    "datasets",
    "light",
    "params",
    "start",
    "start_async",
]
