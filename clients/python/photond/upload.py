"""Sends a file, less what the daemon has already."""

import base64
import hashlib

from .errors import BadFileError, ConflictError
from .files import Bytes
from .wire import Pool, encode, with_member

LARGEST_CHUNK, REQUEST_OVERHEAD, MOST_SETBACKS = 3 << 20, 512, 8


def content_hash(content: Bytes) -> str:
    return "blake2b:" + hashlib.blake2b(content, digest_size=32).hexdigest()


def put(pool: Pool, content: Bytes, most_bytes: int) -> str:
    name, view = content_hash(content), memoryview(content)
    step = max(1, min((most_bytes - REQUEST_OVERHEAD) // 4 * 3, LARGEST_CHUNK))
    which = encode({"hash": name})
    state, setbacks = pool.ask("asset.has", which)[0], 0
    while not state["complete"]:
        offset = state["offset"] if state["offset"] <= len(view) else 0
        params = encode({"hash": name, "offset": offset, "size": len(view)})
        data = base64.b64encode(view[offset : offset + step])
        try:
            state = pool.ask("asset.put", with_member(params, b"data", b'"', data, b'"'))[0]
        except (ConflictError, BadFileError) as error:
            # Another client is sending the same file, or has left wrong bytes under its hash.
            if isinstance(error, BadFileError) and not offset:
                raise
            state = pool.ask("asset.has", which)[0]
        setbacks += not state["complete"] and state["offset"] <= offset
        if setbacks > MOST_SETBACKS:
            raise ConflictError("the upload keeps losing what it has sent")
    return name
