"""What the system tests and the benchmarks share: a real daemon, and a client for it."""

from .client import Client, Json, RemoteError
from .daemon import BINARIES, ROOT, SCENES, Daemon, has_gpu
from .web import ask_http

__all__ = [
    "BINARIES",
    "ROOT",
    "SCENES",
    "Client",
    "Daemon",
    "Json",
    "RemoteError",
    "ask_http",
    "has_gpu",
]
