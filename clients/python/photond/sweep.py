"""A sweep of any length, as a series of `sweep` requests."""

import collections
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .errors import Error, InvalidParamsError, LimitError, ProtocolError
from .frame import Frame
from .wire import Connection, Json, Pool, encode, with_member

Variant = Mapping[str, Any]

CHUNK_BYTES = 1 << 20
ENVELOPE_BYTES = 64
# The next chunk starts when this many pictures of the one before, or half, are still to come.
OVERLAP = 64


class _Entry(NamedTuple):
    place: int
    variant: Variant
    text: bytes
    error: Error | None  # Why it is not sent.


def _entry(place: int, variant: Variant, room: int) -> _Entry:
    try:
        if not isinstance(variant, Mapping):
            raise InvalidParamsError(f"a variant must be a dict, not {type(variant).__name__}")
        if variant.get("encoding", "binary") != "binary":
            raise InvalidParamsError('encoding: this client reads only "binary"')
        if len(text := encode(variant)) > room:
            raise LimitError(f"the variant's {len(text)} bytes do not fit in max_request_bytes")
    except Error as error:
        return _Entry(place, variant, b"", error)
    return _Entry(place, variant, text, None)


def _chunks(entries: Iterator[_Entry], count: int, room: int) -> Iterator[list[_Entry] | Exception]:
    """An exception of the caller's generator takes its turn, so that no picture is lost to it."""
    chunk: list[_Entry] = []
    size, failure = 0, None
    try:
        for entry in entries:
            if chunk and size + len(entry.text) > room:
                yield chunk
                chunk, size = [], 0
            chunk.append(entry)
            size += len(entry.text) + 1
            if len(chunk) == count:
                yield chunk
                chunk, size = [], 0
    except Exception as error:
        failure = error
    if chunk:
        yield chunk
    if failure:
        yield failure


def _receive(connection: Connection, entry: _Entry) -> Frame:
    if entry.error:
        return Frame({}, index=entry.place, variant=entry.variant, error=entry.error)
    while True:
        event, facts, attachment = connection.receive()
        if event is None:
            raise ProtocolError(f"the sweep ended before variant {entry.place}")
        if event == "frame":
            error = Error.from_json(facts["error"]) if "error" in facts else None
            facts["index"] = entry.place
            return Frame(facts, attachment, entry.place, entry.variant, error)


def run(
    pool: Pool, params: Json, variants: Iterable[Variant], start: int, count: int, most_bytes: int
) -> Generator[Frame, None, None]:
    """One connection's requests run one after another, and the device would drain between them.

    So each chunk has a connection to itself, and starts before the last has ended. The daemon holds
    it back until it is read. Dropping the connections cancels the work.
    """
    base = encode(params)
    room = most_bytes - len(base) - ENVELOPE_BYTES
    rest = enumerate(itertools.islice(variants, start, None), start)
    chunks = _chunks((_entry(i, v, room) for i, v in rest), count, min(room, CHUNK_BYTES))
    under_way: collections.deque[tuple[Connection, list[_Entry]]] = collections.deque()
    failure: Exception | None = None

    def send_next() -> None:
        nonlocal failure
        chunk = None if failure else next(chunks, None)
        if isinstance(chunk, Exception):
            failure = chunk
        elif chunk:
            try:
                under_way.append((pool.take(), chunk))
            except Error as error:
                failure = error
                return
            texts = b",".join(entry.text for entry in chunk if not entry.error)
            under_way[-1][0].send("sweep", with_member(base, b"variants", b"[", texts, b"]"))

    try:
        send_next()
        while under_way:
            connection, chunk = under_way[0]
            # Two requests cannot share a job's name.
            turn = -1 if "job" in params else max(len(chunk) - OVERLAP, len(chunk) // 2)
            for position, entry in enumerate(chunk):
                if position == turn:
                    send_next()
                yield _receive(connection, entry)
            while connection.receive()[0] is not None:
                pass
            pool.give_back(under_way.popleft()[0])
            if not under_way:
                send_next()
        if failure:
            raise failure
    finally:
        for connection, _ in under_way:
            connection.abort()
