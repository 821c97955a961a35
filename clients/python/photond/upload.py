"""Sends a file in chunks, less what the daemon has already."""

import hashlib

from .errors import BadFileError, ConflictError
from .files import Bytes
from .wire import Pool, encode

MAX_CHUNK_BYTES = 4 << 20
MAX_SETBACKS = 8  # Chunks after which the daemon had no more of the file than before.


def content_hash(content: Bytes) -> str:
    return "blake2b:" + hashlib.blake2b(content, digest_size=32).hexdigest()


def put(pool: Pool, content: Bytes, max_request_bytes: int) -> str:
    name, view = content_hash(content), memoryview(content).cast("B")
    step = min(max_request_bytes, MAX_CHUNK_BYTES)
    which = encode({"hash": name})
    state, setbacks = pool.ask("asset.has", which)[0], 0
    while not state["complete"]:
        offset = state["offset"] if state["offset"] <= len(view) else 0
        chunk = view[offset : offset + step]
        params = encode({"hash": name, "offset": offset, "size": len(view), "bytes": len(chunk)})
        try:
            state = pool.ask("asset.put", params, attachment=chunk)[0]
        except (ConflictError, BadFileError) as error:
            # Another client is sending the same file, or has left wrong bytes under its hash.
            if isinstance(error, BadFileError) and not offset:
                raise
            state = pool.ask("asset.has", which)[0]
        setbacks += not state["complete"] and state["offset"] <= offset
        if setbacks > MAX_SETBACKS:
            raise ConflictError("the upload keeps losing what it has sent")
    return name
