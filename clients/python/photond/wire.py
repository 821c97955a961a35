"""Messages on a socket, and the connections that a client keeps."""

import contextlib
import json
import os
import socket
import struct
from collections.abc import Callable
from typing import Any

from . import interruption
from .address import open_socket
from .buffers import Buffers, one_buffer
from .errors import DisconnectedError, Error, ProtocolError
from .files import Bytes
from .values import Json as Json
from .values import encode as encode

# Bytes that are read past a line's end have to be copied, so a message's first read is small.
FIRST_READ, LATER_READS = 4 << 10, 1 << 20
NOTHING = memoryview(b"")


def with_member(params: bytes, key: bytes, *value: bytes) -> bytes:
    """Adds a member, whose value is JSON text already, to an encoded object that is not empty."""
    return b"".join((params[:-1], b',"', key, b'":', *value, b"}"))


class Connection:
    def __init__(self, address: str) -> None:
        self._address = address
        self._socket = open_socket(address)
        self._ahead = bytearray()

    def close(self) -> None:
        self._socket.close()

    def abort(self) -> None:
        """Cancels the request under way. Over TCP, only a reset tells the daemon so at once."""
        with contextlib.suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def is_idle(self) -> bool:
        """Whether the connection is open and has nothing to read, and so can take a new request."""
        self._socket.setblocking(False)  # Windows has no MSG_DONTWAIT.
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError) and not self._ahead
        finally:
            self._socket.setblocking(True)
        return False

    def send(
        self, method: str, params: bytes, attachment: Bytes = NOTHING, descriptor: int | None = None
    ) -> None:
        """`attachment` follows the line as raw bytes, which `params` must announce."""
        if stop := interruption.CURRENT.get():
            stop.check()
        # A failed write is left for the next read to explain: the daemon may have sent an error.
        with contextlib.suppress(OSError):
            line = b'{"method":%b,"params":%b}\n' % (encode(method), params)
            if descriptor is not None:
                line = line[socket.send_fds(self._socket, [line[:1]], [descriptor]) :]
            self._socket.sendall(line)
            if attachment:
                self._socket.sendall(attachment)

    def _line(self) -> bytearray:
        searched = 0
        while (end := self._ahead.find(b"\n", searched)) < 0:
            searched = len(self._ahead)
            if stop := interruption.CURRENT.get():
                stop.wait_until_readable(self._socket)
            more = self._socket.recv(LATER_READS if searched >= FIRST_READ else FIRST_READ)
            if not more:
                raise EOFError
            self._ahead += more
        line = self._ahead[:end]
        del self._ahead[: end + 1]
        return line

    def _fill(self, whole: memoryview) -> None:
        """Reads a file straight into the memory that its array will use."""
        size = len(whole)
        done = min(size, len(self._ahead))
        whole[:done] = self._ahead[:done]
        del self._ahead[:done]
        while done < size:
            got = self._socket.recv_into(whole[done:], 0, socket.MSG_WAITALL)
            if not got:
                raise EOFError
            done += got

    def receive(self, buffers: Buffers = one_buffer) -> tuple[str | None, Json, list[memoryview]]:
        """An event's name and params, or None and a result; and the bytes that follow.

        A reply that is an error is raised.
        """
        try:
            message = json.loads(self._line())
            if "error" in message:
                raise Error.from_json(message["error"])
            event = message.get("method")
            body = message["params" if event else "result"]
            filled = buffers(body) if "bytes" in body else []
            for buffer in filled:
                self._fill(buffer)
            return event, body, filled
        except (OSError, EOFError):
            self.close()
            raise DisconnectedError(f"the connection to {self._address} has ended") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            self.close()
            raise ProtocolError(f"the answer from {self._address} is not photond's") from None

    def ask(
        self,
        method: str,
        params: bytes,
        on_progress: Callable[[Json], None] | None = None,
        attachment: Bytes = NOTHING,
        buffers: Buffers = one_buffer,
        descriptor: int | None = None,
    ) -> tuple[Json, list[memoryview]]:
        self.send(method, params, attachment, descriptor)
        while True:
            event, body, received = self.receive(buffers)
            if event is None:
                return body, received
            if event == "progress" and on_progress:
                on_progress(body)


class Pool:
    """Lends each request a connection to itself, so that threads and sweeps never queue."""

    def __init__(self, address: str, token: str | None) -> None:
        self.address = address
        self._token = token
        self._idle: list[Connection] = []
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy makes its own connections."""
        return Pool, (self.address, self._token)

    def take(self) -> Connection:
        if self._process != os.getpid():  # After a fork, the idle sockets are the parent's.
            self._process = os.getpid()
            self.close()
        with contextlib.suppress(IndexError):
            while not (connection := self._idle.pop()).is_idle():
                connection.close()
            return connection
        connection = Connection(self.address)
        try:
            if self._token is not None:
                connection.ask("hello", encode({"token": self._token}))
        except BaseException:
            connection.close()
            raise
        return connection

    def give_back(self, connection: Connection) -> None:
        self._idle.append(connection)

    def ask(
        self,
        method: str,
        params: bytes,
        on_progress: Callable[[Json], None] | None = None,
        attachment: Bytes = NOTHING,
        buffers: Buffers = one_buffer,
        descriptor: int | None = None,
    ) -> tuple[Json, list[memoryview]]:
        connection = self.take()
        try:
            answer = connection.ask(method, params, on_progress, attachment, buffers, descriptor)
        except BaseException:
            connection.abort()
            raise
        self.give_back(connection)
        return answer

    def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()
