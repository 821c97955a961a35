"""The values that a request may hold besides JSON's own, and their JSON."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn, Protocol

import numpy as np
from numpy.typing import NDArray

from .errors import InvalidParamsError

Json = dict[str, Any]
Keys = tuple[object, ...]  # The way to a value: a key for each dict, and an index for each list.


class _SupportsArray(Protocol):
    def __array__(self) -> Any: ...


class _SupportsArrayInterface(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Array = _SupportsArray | _SupportsArrayInterface | _SupportsDLPack
Boolean = bool | np.bool_
# A `dict[str, Any]` fits this type, and no dict that is written out does. So a union of it with a
# TypedDict takes parsed JSON, and still has the keys of a literal checked.
Unchecked = Mapping[str, NoReturn]

# A sweep walks tens of thousands of variants a second. So a walk tests for JSON's own types first,
# and uses tuples of classes, since a union is built anew at each test.
SCALARS = frozenset({str, int, float, bool, type(None)})
MAPPINGS, LISTS = (dict, Mapping), (list, tuple)
_PLAIN = SCALARS | {dict, *LISTS}


def _converts_itself(value: object) -> bool:
    kind = type(value)  # Asking an instance for its interface may copy a whole picture.
    return hasattr(kind, "__array__") or hasattr(kind, "__array_interface__")


def is_array(value: object) -> bool:
    """Whether a value is NumPy's array, or has the array protocol or DLPack, as tensors do."""
    if type(value) is np.ndarray:
        return True
    if type(value) in _PLAIN or isinstance(value, np.generic):
        return False
    return _converts_itself(value) or hasattr(value, "__dlpack__")


def _to_numpy(value: Any) -> NDArray[Any]:
    if type(value) is np.ndarray:
        return value
    try:
        if hasattr(value, "detach"):  # PyTorch gives no array of a tensor with grad, or on a card.
            value = value.detach().cpu()
        return np.asarray(value) if _converts_itself(value) else np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(f"this {type(value).__name__} gives no NumPy array: {error}") from None


def refusal(keys: Keys, cause: object) -> InvalidParamsError:
    """The error for a value that cannot be sent. It names the key as the daemon would."""
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    return InvalidParamsError(f"{name.removeprefix('.') or 'a value'} cannot be sent: {cause}")


def as_array(value: object, keys: Keys) -> NDArray[Any]:
    """Gives NumPy's view of a value for which `is_array` holds."""
    try:
        return _to_numpy(value)
    except TypeError as error:
        raise refusal(keys, error) from None


def _plain(value: object) -> object:
    if isinstance(value, np.generic) or is_array(value):
        array = _to_numpy(value)
        # A long double's `tolist` is a long double again.
        return (array.astype(float) if array.dtype.char == "g" else array).tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray | memoryview):
        return list(value)
    raise TypeError(f"{type(value).__name__} has no form in JSON")


_encoder = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)


def _faults(value: object, keys: Keys) -> Iterator[InvalidParamsError]:
    """The encoder does not say where it failed, so this encodes ever smaller parts."""
    try:
        _encoder.encode(value)
        return
    except (TypeError, ValueError) as error:
        cause = f"{value} is not a finite number" if isinstance(value, float) else error
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _faults(member, (*keys, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _faults(item, (*keys, index))
    elif isinstance(value, np.generic) or is_array(value):
        as_array(value, keys)
        yield from _faults(_plain(value), keys)
    yield refusal(keys, cause)


def encode(value: object) -> bytes:
    """Encodes a value as JSON. The value may hold arrays, NumPy's numbers, and paths."""
    try:
        return _encoder.encode(value).encode()
    except (TypeError, ValueError):
        pass
    try:
        raise next(_faults(value, ()))
    except RecursionError:
        raise refusal((), "it contains itself") from None
