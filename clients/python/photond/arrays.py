"""Fits the arrays of a request to its schema. Bulk ones go as NPY files, which cost far less."""

import functools
import hashlib
import io
import urllib.parse
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .files import Bytes
from .values import LISTS, MAPPINGS, SCALARS, Json, Keys, as_array, is_array, refusal

Put = Callable[[Bytes], str]  # Uploads bytes, and gives their hash.
Send = Callable[[str, Bytes], str]  # Uploads bytes as the file of that name, and gives the name.

MAX_PATH_LIST = 6  # The longest list of paths in a document is a cube map's faces.
MAX_NAME_LENGTH = 1000
DOCUMENT_KEYS = ("document", "patch")


def has_arrays(value: object) -> bool:
    """Long lists are vertices and the like, and slow to walk, so their first items stand in."""
    members: Iterable[object]
    if is_array(value):
        return True
    if isinstance(value, LISTS):
        members = value[:MAX_PATH_LIST]
    else:
        members = value.values() if isinstance(value, MAPPINGS) else ()
    for member in members:  # noqa: SIM110 (a generator would take twice as long)
        if type(member) not in SCALARS and has_arrays(member):
            return True
    return False


def _alternatives(schemas: Iterable[object]) -> Iterator[Json]:
    for schema in schemas:
        if isinstance(schema, dict):
            yield from _alternatives(schema["anyOf"]) if "anyOf" in schema else [schema]


class Place:
    """What the protocol's description allows at one place in a request."""

    def __init__(self, schemas: Iterable[object]) -> None:
        self._schemas = list(_alternatives(schemas))
        self.takes_path = any(schema.get("format") == "path" for schema in self._schemas)
        self.takes_list = any(schema.get("type") == "array" for schema in self._schemas)

    @staticmethod
    def of_params(discovered: Json) -> "Place":
        """The parameters of the one method that a result of `rpc.discover` describes."""
        schemas = {param["name"]: param["schema"] for param in discovered["methods"][0]["params"]}
        document = discovered["components"]["schemas"]["document"]
        return Place([{"properties": schemas | dict.fromkeys(DOCUMENT_KEYS, document)}])

    @functools.cached_property
    def _members(self) -> dict[object, "Place"]:
        tables = [schema.get("properties", {}) for schema in self._schemas]
        return {key: Place(t.get(key) for t in tables) for table in tables for key in table}

    @functools.cached_property
    def _other_members(self) -> "Place":
        return Place(schema.get("additionalProperties") for schema in self._schemas)

    def member(self, key: object) -> "Place":
        return self._members.get(key) or self._other_members

    @functools.cached_property
    def item(self) -> "Place":
        return Place(schema.get("items") for schema in self._schemas)

    @functools.cached_property
    def takes_only_vector(self) -> bool:
        """Whether a list here holds numbers, and never rows."""
        return {schema.get("type") for schema in self.item._schemas} in ({"number"}, {"integer"})


def _file_name(keys: Keys) -> str:
    """Named for its place in the document, so that an edit's array replaces the previous upload."""
    if keys[0] in DOCUMENT_KEYS:
        keys = keys[1:]
    name = "/".join(urllib.parse.quote(str(key), safe="").replace(".", "%2E") for key in keys)
    if len(name) > MAX_NAME_LENGTH:
        name = hashlib.sha256(name.encode()).hexdigest()
    return f"arrays/{name}.npy"


def _npy(array: NDArray[Any], keys: Keys) -> memoryview:
    if array.dtype.kind not in "fiub":
        raise refusal(keys, f"the array holds {array.dtype}, and not floats or integers")
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getbuffer()


def _stacked(rows: Iterable[object], keys: Keys) -> NDArray[Any]:
    arrays = [as_array(row, (*keys, i)) if is_array(row) else row for i, row in enumerate(rows)]
    try:
        return np.array(arrays)
    except ValueError:
        raise refusal(keys, "the arrays of the list differ in shape") from None


def _fit_array(array: NDArray[Any], place: Place, keys: Keys, send: Send) -> object:
    if array.ndim == 2 and place.takes_only_vector and 1 in array.shape:
        return array.ravel()  # OpenCV's vectors are rows or columns.
    if not array.ndim or not array.size:
        return array
    if place.takes_path and not (array.dtype.kind == "O" and place.takes_list):
        return send(_file_name(keys), _npy(array, keys))
    return _fit(list(array), place, keys, send) if place.item.takes_path else array


def _fit(value: Any, place: Place, keys: Keys, send: Send) -> Any:
    if is_array(value):
        return _fit_array(as_array(value, keys), place, keys, send)
    if isinstance(value, MAPPINGS):
        return {
            key: each
            if type(each) in SCALARS
            else _fit(each, place.member(key), (*keys, key), send)
            for key, each in value.items()
        }
    if not has_arrays(value):
        return value
    if place.takes_path:
        return _fit_array(_stacked(value, keys), place, keys, send)
    return [_fit(item, place.item, (*keys, index), send) for index, item in enumerate(value)]


def fit_arrays(params: Mapping[str, Any], place: Place, put: Put) -> tuple[Json, dict[str, str]]:
    """Gives a copy with a path for each array where a path is allowed, and the `files`."""
    files = {}

    def send(name: str, content: Bytes) -> str:
        files[name] = put(content)
        return name

    return _fit(params, place, (), send), files


def send_arrays(document: Mapping[str, Any], schema: Json, put: Put) -> tuple[Json, dict[str, str]]:
    """Does as `fit_arrays`, for a document and its schema."""
    place = Place([{"properties": {"document": schema}}])
    params, files = fit_arrays({"document": document}, place, put)
    return params["document"], files
