"""A sweep of any length, as a series of `sweep` requests."""

import collections
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .arrays import Put, has_arrays
from .buffers import buffer_for_each_output
from .errors import (
    DisconnectedError,
    Error,
    InvalidParamsError,
    LimitError,
    ProtocolError,
    UnreachableError,
)
from .files import Bytes
from .frame import Frame
from .values import LISTS, MAPPINGS, SCALARS, Json, as_array, encode, is_array
from .wire import Connection, Pool, with_member

Variant = Mapping[str, Any]
# Uploads a variant's files with the given function, and gives the variant that names the uploads.
SendFiles = Callable[[Variant, Put], Json]

CHUNK_BYTES = 1 << 20
ENVELOPE_BYTES = 64
# The next chunk starts when this many pictures of the current one, or half, are still to come.
OVERLAP = 64
# The daemon may evict uploads that await their turn, so a chunk's stay well below the upload quota.
QUOTA_SHARES = 4
# A chunk holds a copy of each of its variants' arrays.
MAX_UPLOAD_BYTES = 256 << 20


class ChunkLimits(NamedTuple):
    variants: int
    request_bytes: int
    upload_bytes: int


class _Entry(NamedTuple):
    place: int
    variant: Variant
    text: bytes = b""
    upload_bytes: int = 0
    error: Error | None = None  # Why the variant is not sent.
    original: Variant | None = None  # The caller's object, of which `variant` is a copy.


def snapshot(value: Any) -> Any:
    """A copy that stays as it is when the caller reuses a dict, a list or an array."""
    if is_array(value):
        try:
            return as_array(value, ()).copy()
        except InvalidParamsError:
            return value  # Sending it gives the error, with its key.
    if isinstance(value, LISTS):
        items = [item if type(item) in SCALARS else snapshot(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, MAPPINGS):
        return {key: m if type(m) in SCALARS else snapshot(m) for key, m in value.items()}
    return value


def _entry(place: int, variant: Variant, room: int, send_files: SendFiles, put: Put) -> _Entry:
    sizes = []

    def counting_put(content: Bytes) -> str:
        sizes.append(len(content))
        return put(content)

    try:
        if not isinstance(variant, MAPPINGS):
            raise InvalidParamsError(f"a variant must be a dict, not {type(variant).__name__}")
        original, variant = variant, snapshot(variant)
        if variant.get("encoding", "binary") != "binary":
            raise InvalidParamsError('encoding: this client reads only "binary"')
        if len(text := encode(send_files(variant, counting_put))) > room:
            raise LimitError(f"the variant's {len(text)} bytes do not fit in max_request_bytes")
    except (DisconnectedError, UnreachableError):
        raise  # No fault of this variant.
    except Error as error:
        return _Entry(place, variant, error=error)
    except RecursionError:
        return _Entry(place, variant, error=InvalidParamsError("the variant contains itself"))
    return _Entry(
        place, variant, text, sum(sizes), original=None if has_arrays(variant) else original
    )


def _chunks(entries: Iterator[_Entry], limits: ChunkLimits) -> Iterator[list[_Entry] | Exception]:
    """An exception from the caller's generator comes last, so the variants before it render."""
    chunk: list[_Entry] = []
    size, uploaded, failure = 0, 0, None
    try:
        for entry in entries:
            if chunk and size + len(entry.text) > limits.request_bytes:
                yield chunk
                chunk, size, uploaded = [], 0, 0
            chunk.append(entry)
            size += len(entry.text) + 1
            uploaded += entry.upload_bytes
            if len(chunk) == limits.variants or uploaded > limits.upload_bytes:
                yield chunk
                chunk, size, uploaded = [], 0, 0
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
        event, facts, files = connection.receive(buffer_for_each_output)
        if event is None:
            raise ProtocolError(f"the sweep ended before variant {entry.place}")
        if event == "frame":
            error = Error.from_json(facts["error"]) if "error" in facts else None
            facts["index"] = entry.place
            frame = Frame(facts, files, entry.place, entry.variant, error)
            frame._original = entry.variant if entry.original is None else entry.original
            return frame


def run(
    pool: Pool,
    params: Json,
    variants: Iterable[Variant],
    start: int,
    limits: ChunkLimits,
    send_files: SendFiles,
    put: Put,
    on_result: Callable[[Json], object],
) -> Generator[Frame, None, None]:
    """Gives the frames in order. Closing the generator cancels the rest.

    `on_result` gets each chunk's result, after that chunk's last frame.

    A connection's requests run one after another, and the device would idle between them. So each
    chunk has a connection to itself, and is sent before the previous chunk has ended. The daemon
    pauses that chunk until its frames are read.
    """
    base = encode(params)
    room = limits.request_bytes - len(base) - ENVELOPE_BYTES
    rest = enumerate(itertools.islice(variants, start, None), start)
    entries = (_entry(place, variant, room, send_files, put) for place, variant in rest)
    chunks = _chunks(entries, limits._replace(request_bytes=min(room, CHUNK_BYTES)))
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
            while (message := connection.receive())[0] is not None:
                pass
            pool.give_back(under_way.popleft()[0])
            on_result(message[1])
            if not under_way:
                send_next()
        if failure:
            raise failure
    finally:
        for connection, _ in under_way:
            connection.abort()
