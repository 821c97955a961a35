"""A proxy on loopback that behaves as a slow network does, and buffers without limit."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Iterator

PACKET_BYTES = 1460


def carry(source: socket.socket, sink: socket.socket, bits_a_second: float, delay: float) -> None:
    packets: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def receive() -> None:
        free_at = 0.0
        with contextlib.suppress(OSError):
            while packet := source.recv(PACKET_BYTES):
                free_at = max(free_at, time.perf_counter()) + 8 * len(packet) / bits_a_second
                packets.put((free_at + delay, packet))
        packets.put((0, b""))

    threading.Thread(target=receive, daemon=True).start()
    with contextlib.suppress(OSError):
        for due, packet in iter(packets.get, (0, b"")):
            time.sleep(max(due - time.perf_counter(), 0))
            sink.sendall(packet)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def slow_link(address: str, bits_a_second: float, round_trip: float) -> Iterator[str]:
    """Gives an address that leads one connection to the TCP `address`."""
    host, _, port = address.removeprefix("tcp:").rpartition(":")

    def serve() -> None:
        with listener.accept()[0] as near, socket.create_connection((host, int(port))) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = (bits_a_second, round_trip / 2)
            back = threading.Thread(target=carry, args=(far, near, *link), daemon=True)
            back.start()
            carry(near, far, *link)
            back.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=serve, daemon=True)
        server.start()
        yield f"tcp:127.0.0.1:{listener.getsockname()[1]}"
        server.join()
