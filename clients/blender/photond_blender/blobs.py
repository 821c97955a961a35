"""The files of a document. Each is named for its content, so equal files are stored once."""

import functools
import hashlib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Array = NDArray[Any]


def digest(*contents: Any) -> str:
    state = hashlib.blake2b(digest_size=12)
    for content in contents:
        state.update(content)
    return state.hexdigest()


class Blob(str):
    """A path in a document. `parts` gives the content of each file that the path stands for."""

    parts: dict[str, bytes | Path]


def blob(name: str, parts: dict[str, bytes | Path]) -> Blob:
    made = Blob(name)
    made.parts = parts
    return made


def _ending(path: Path) -> str:
    """Keeps some of a file's own name, so that the daemon's warnings say which file they mean."""
    return "-" + re.sub(r"[^A-Za-z0-9_-]", "_", path.stem)[:40] + path.suffix.lower()


def of_bytes(content: bytes, suffix: str) -> Blob:
    name = f"files/{digest(content)}{suffix}"
    return blob(name, {name: content})


def of_array(array: Array) -> Blob:
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(array), allow_pickle=False)
    return of_bytes(file.getvalue(), ".npy")


@functools.lru_cache(maxsize=65536)
def _digest_of_file(path: Path, modified: int, size: int) -> str:
    return digest(path.read_bytes())


def of_file(path: Path) -> Blob:
    status = path.stat()
    name = f"files/{_digest_of_file(path, status.st_mtime_ns, status.st_size)}{_ending(path)}"
    return blob(name, {name: path})


def content_of(part: bytes | Path) -> bytes:
    return part.read_bytes() if isinstance(part, Path) else part


def _blobs_in(value: object) -> Iterator[Blob]:
    if isinstance(value, Blob):
        yield value
    elif isinstance(value, dict):
        for member in value.values():
            yield from _blobs_in(member)


def files_of(document: Json) -> dict[str, bytes | Path]:
    """The files that a document or a patch names."""
    return {name: part for each in _blobs_in(document) for name, part in each.parts.items()}


def read(collection: Any, key: str, width: int = 1, dtype: Any = np.float32) -> Array:
    """One property of each item of a collection of Blender's."""
    values = np.empty(len(collection) * width, dtype)
    collection.foreach_get(key, values)
    return values if width == 1 else values.reshape(-1, width)


def rows(matrix: Any) -> list[list[float]]:
    return [list(row) for row in matrix]
