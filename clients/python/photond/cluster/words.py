"""The parameters on photond-cluster's command line, in the forms that photonctl takes."""

import contextlib
import json
import math
import sys
from collections.abc import Iterator
from typing import Any

from ..errors import InvalidParamsError
from ..params import Camera
from ..wire import Json

CAMERA_KEYS = tuple(Camera.__annotations__)
# photonctl reads the next four facts from the protocol's schema, which only a daemon has.
TEXT_KEYS = ("name", "look", "if_hash", "file", "material", "parent", "variant")  # Never numbers.
LIST_KEYS = ("aov", "passes", "faces")  # Lists of words.
FLAGS = {"half": (), "denoise": ("true", "false", "builtin", "oidn")}  # With the values they take.
# The keys under these are the user's own names, whose dashes must stay.
TABLES = ("objects", "materials", "lights", "media", "looks", "files")

JOB_KEYS = ("scene", "output", "frames", "fps", "fixed_seed", "batch", "parts", "by", "progress")


def is_assignment(word: str) -> bool:
    """A slash before the equals sign makes the word a path."""
    key, equals, _ = word.partition("=")
    return bool(equals) and "/" not in key


def with_values(words: list[str]) -> Iterator[str]:
    """Turns each `--KEY VALUE`, `--KEY=VALUE` and `--KEY` into `KEY=VALUE`."""
    rest = words[::-1]
    while rest:
        word = rest.pop()
        key = word.removeprefix("--")
        if key == word or "=" in key:
            yield key
        elif key in FLAGS:
            yield f"{key}={rest.pop() if rest and rest[-1] in FLAGS[key] else 'true'}"
        elif rest and not rest[-1].startswith("--"):
            yield f"{key}={rest.pop()}"
        else:
            raise InvalidParamsError(f"{word} needs a value")


def _json(text: str) -> Any:
    """JSON as text, or as @FILE."""
    try:
        if text == "@-":
            return json.loads(sys.stdin.buffer.read())
        if text.startswith("@"):
            with open(text[1:], "rb") as file:
                return json.loads(file.read())
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidParamsError(f"{text[:200]}: it is not JSON: {error}") from None


def _scalar(text: str) -> Any:
    """People type .5 and +1, which JSON does not allow."""
    for parse in (json.loads, int, float):
        with contextlib.suppress(ValueError):
            if not isinstance(value := parse(text), float) or math.isfinite(value):
                return value
    return text


def _value(key: str, text: str) -> Any:
    if key in TEXT_KEYS:
        return None if text == "null" else text
    if text.startswith(("{", "[", "@")):
        return _json(text)
    if key in LIST_KEYS and ("," in text or key == "passes"):
        return text.split(",") if text else []
    items = [_scalar(item) for item in text.split(",")]
    return items if len(items) > 1 and str not in map(type, items) else _scalar(text)


def _assign(params: Json, word: str) -> None:
    key, equals, text = word.partition("=")
    if not equals or not key:
        raise InvalidParamsError(f'"{word}" is not KEY=VALUE, --KEY VALUE or a JSON object')
    path: list[str] = []
    for name in key.split("."):
        path.append(name if path and path[-1] in TABLES else name.replace("-", "_"))
    parent = params
    for name in path[:-1]:
        if not isinstance(parent := parent.setdefault(name, {}), dict):
            raise InvalidParamsError(f"{key}: {name} is not an object")
    parent[path[-1]] = _value(path[-1], text)


def parameters(words: list[str]) -> Json:
    params: Json = {}
    for word in with_values(words):
        if not word.startswith(("{", "@")):
            _assign(params, word)
        elif isinstance(members := _json(word), dict):
            params |= members
        else:
            raise InvalidParamsError(f"{word} is not a JSON object")
    for key in params.keys() & JOB_KEYS:
        raise InvalidParamsError(f"{key}: it is no parameter of the picture; see --help")
    if camera := {key: params.pop(key) for key in CAMERA_KEYS if key in params}:
        if not isinstance(params.setdefault("camera", {}), dict):
            raise InvalidParamsError("camera: it is not an object")
        params["camera"] |= camera
    return params
