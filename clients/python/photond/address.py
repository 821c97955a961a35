"""From an address to a connected socket."""

import functools
import os
import re
import socket
import stat

from .errors import ForbiddenError, InvalidParamsError, UnreachableError

CONNECT_SECONDS = 30
RECEIVE_BUFFER = 4 << 20


def default_address() -> str:
    if named := os.environ.get("PHOTOND_ADDRESS"):
        return named
    folder = os.environ.get("XDG_RUNTIME_DIR", "")
    if not folder.startswith("/"):
        folder = f"/tmp/photond-{os.geteuid()}"
        if os.path.lexists(folder):
            status = os.lstat(folder)
            is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
            if not is_ours or status.st_mode & 0o022:
                raise ForbiddenError(f"{folder} is not a folder that only this user can write to")
    return f"unix:{folder}/photond.sock"


@functools.cache
def _may_have_large_buffer() -> bool:
    """Setting SO_RCVBUF turns off the kernel's autotuning, so it helps only if it is not capped."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) >= RECEIVE_BUFFER


def _open_unix(path: str) -> socket.socket:
    stream = socket.socket(socket.AF_UNIX)
    try:
        stream.connect(path)
    except BaseException:
        stream.close()
        raise
    return stream


def _open_tcp(host: str, port: int) -> socket.socket:
    stream = socket.create_connection((host, port), CONNECT_SECONDS)
    stream.settimeout(None)
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A node that vanishes is noticed within about a minute.
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 3)):
        if hasattr(socket, name):
            stream.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return stream


def open_socket(address: str) -> socket.socket:
    tcp = re.fullmatch(r"tcp:\[?([^/\[\]]+)\]?:([0-9]{1,5})", address)
    try:
        if address.startswith("unix:") and address != "unix:":
            stream = _open_unix(address.removeprefix("unix:"))
        elif tcp and int(tcp[2]) <= 65535:
            stream = _open_tcp(tcp[1], int(tcp[2]))
        else:
            raise InvalidParamsError(f'"{address}" is not unix:PATH or tcp:HOST:PORT')
    except OSError as error:
        raise UnreachableError(f"cannot reach {address}: {error.strerror or error}") from None
    if _may_have_large_buffer():
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
    return stream
