"""Lets one thread end the blocking request of another, as Ctrl-C ends the main thread's."""

import contextlib
import contextvars
import selectors
import socket
import threading


class Interrupted(BaseException):
    """Like KeyboardInterrupt, it passes every handler of errors."""


class Interruption:
    """Applies to the requests that run while `CURRENT` holds it."""

    def __init__(self) -> None:
        self._happened = False
        self._lock = threading.Lock()
        self._reader, self._writer = socket.socketpair()

    def interrupt(self) -> None:
        """Any thread may call it, even after `close`."""
        self._happened = True
        with self._lock, contextlib.suppress(OSError):
            self._writer.send(b"!")

    def close(self) -> None:
        with self._lock:
            self._writer.close()
            self._reader.close()

    def check(self) -> None:
        if self._happened:
            raise Interrupted

    def wait_until_readable(self, stream: socket.socket) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(stream, selectors.EVENT_READ)
            selector.register(self._reader, selectors.EVENT_READ)
            selector.select()
        self.check()


CURRENT: contextvars.ContextVar[Interruption | None] = contextvars.ContextVar(
    "interruption", default=None
)
