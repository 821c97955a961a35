"""Sends the NumPy arrays of a document or a patch as NPY files, which cost far less than JSON."""

import hashlib
import io
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .files import Bytes
from .wire import Json

MAX_PATH_LIST = 6  # The longest list of paths in a document is a cube map's faces.
MAX_NAME_LENGTH = 1000


def _is_array(value: object) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in "fiu"
        and value.ndim > 0
        and value.size > 0
    )


def _members(value: object) -> Iterator[tuple[Any, Any]]:
    """Long lists are vertices and the like. They hold no paths, and are slow to walk."""
    if isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, list | tuple) and len(value) <= MAX_PATH_LIST:
        yield from enumerate(value)


def has_arrays(value: object) -> bool:
    return _is_array(value) or any(has_arrays(member) for _, member in _members(value))


def _alternatives(schemas: list[Json]) -> Iterator[Json]:
    for schema in schemas:
        yield schema
        yield from _alternatives(schema.get("anyOf", []))


def _member_schemas(schemas: list[Json], parent: object, key: object) -> list[Json]:
    found = [
        schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        if isinstance(parent, Mapping)
        else schema.get("items")
        for schema in _alternatives(schemas)
    ]
    return [schema for schema in found if isinstance(schema, dict)]


def _file_name(keys: tuple[object, ...]) -> str:
    """Named for its place in the document, so that an edit's array replaces the previous upload."""
    name = "/".join(urllib.parse.quote(str(key), safe="").replace(".", "%2E") for key in keys)
    if len(name) > MAX_NAME_LENGTH:
        name = hashlib.sha256(name.encode()).hexdigest()
    return f"arrays/{name}.npy"


def _npy(array: NDArray[Any]) -> memoryview:
    file = io.BytesIO()
    np.save(file, np.asarray(array), allow_pickle=False)
    return file.getbuffer()


def send_arrays(
    document: Mapping[str, Any], schema: Json, put: Callable[[Bytes], str]
) -> tuple[Json, dict[str, str]]:
    """Gives a copy with a path for each array where `schema` allows a path, and the `files`."""
    files = {}

    def convert(value: Any, schemas: list[Json], keys: tuple[object, ...]) -> Any:
        if _is_array(value):
            if not any(each.get("format") == "path" for each in _alternatives(schemas)):
                return value
            name = _file_name(keys)
            files[name] = put(_npy(value))
            return name
        if not has_arrays(value):
            return value
        members = {
            key: convert(member, _member_schemas(schemas, value, key), (*keys, key))
            for key, member in _members(value)
        }
        return members if isinstance(value, Mapping) else list(members.values())

    return convert(document, [schema], ()), files
