"""A plain client that knows only the wire."""

import io
import json
import socket
import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]


class RemoteError(Exception):
    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.kind: str = error["data"]["kind"]
        self.message: str = error["message"]


class Client:
    def __init__(self, address: str, timeout: float = 300) -> None:
        scheme, _, rest = address.partition(":")
        if scheme == "unix":
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(rest)
        else:
            host, _, port = rest.rpartition(":")
            self.socket = socket.create_connection((host.strip("[]"), int(port)))
        self.socket.settimeout(timeout)
        self.file = self.socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.file.close()
        self.socket.close()

    def send(self, method: str, /, **params: Any) -> None:
        self.socket.sendall(json.dumps({"method": method, "params": params}).encode() + b"\n")

    def read(self) -> Any:
        """The next line, whatever it is."""
        return json.loads(self.file.readline())

    def read_reply(self) -> Any:
        """Skips events."""
        while "method" in (message := self.read()):
            pass
        return message

    def result(self) -> Json:
        """The next reply's result. A binary frame's file is under "file"."""
        reply = self.read_reply()
        if "error" in reply:
            raise RemoteError(reply["error"])
        result: Json = reply["result"]
        if "bytes" in result:
            result["file"] = self.file.read(result["bytes"])
            if len(result["file"]) < result["bytes"]:
                raise EOFError("the connection closed inside a file")
        return result

    def call(self, method: str, /, **params: Any) -> Json:
        self.send(method, **params)
        return self.result()

    def error(self, method: str, /, **params: Any) -> RemoteError:
        """The error of a request that must fail."""
        try:
            self.call(method, **params)
        except RemoteError as error:
            return error
        raise AssertionError(f"{method} did not fail")

    def until(self, condition: Callable[[Json], object], seconds: float = 60) -> None:
        """Asks for the status until the condition holds."""
        deadline = time.monotonic() + seconds
        while not condition(status := self.call("status")):
            if time.monotonic() > deadline:
                raise TimeoutError(status)
            time.sleep(0.002)  # Or the asking takes the processor from what it waits for.

    def picture(self, method: str = "render", /, **params: Any) -> NDArray[np.float32]:
        frame = self.call(method, format="npy", encoding="binary", **params)
        picture: NDArray[np.float32] = np.load(io.BytesIO(frame["file"]))
        return picture
