"""Finds the files that a model or a scene document refers to."""

import enum
import html
import json
import os
import re
import urllib.parse
from collections.abc import Callable, Iterator
from typing import Any

from .files import Bytes

LONGEST_PATH, PLY_HEADER_BYTES = 4096, 1 << 16


class Kind(enum.Enum):
    FILE = enum.auto()  # A document's, whose folders count.
    DATA = enum.auto()
    LIBRARY = enum.auto()  # An MTL file, whatever its name.


# Says whether there is such a file; if not, another spelling may be offered.
Found = Callable[[str, Kind], bool]


def _parse(content: Bytes) -> Any:
    try:
        return json.loads(bytes(content).decode("utf-8-sig", "surrogateescape"), strict=False)
    except (ValueError, RecursionError):
        return None  # The daemon says what is wrong with it.


def _strings(value: Any, key: str) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            named = value.get(key)
            yield from (
                v for v in (named if isinstance(named, list) else [named]) if isinstance(v, str)
            )
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def _offer_uri(uri: str, found: Found) -> None:
    """A file's own name may hold "%20"."""
    if not uri.startswith("data:") and len(uri) <= LONGEST_PATH:
        path = urllib.parse.unquote(uri, errors="surrogateescape")
        if not found(path, Kind.DATA):
            found(uri, Kind.DATA)


def _search_gltf(content: Bytes, found: Found) -> None:
    if content[:4] == b"glTF":
        content = content[20 : 20 + int.from_bytes(content[12:16], "little")]
    if isinstance(gltf := _parse(content), dict):
        for uri in _strings([gltf.get("buffers"), gltf.get("images")], "uri"):
            _offer_uri(uri, found)


def _statements(content: Bytes, keyword: bytes) -> Iterator[str]:
    """What follows the keyword, with continued lines joined and comments dropped."""
    pattern = rb"(?:%b)[ \t]+((?:\\\r\n|\\[\r\n]|[^\r\n])*)" % keyword
    for match in re.finditer(pattern, content):
        before = bytes(content[max(match.start() - 256, 0) : match.start()])
        if not re.split(rb"[\r\n]", before)[-1].strip(b" \t\xef\xbb\xbf"):
            line = re.sub(rb"\\(\r\n|\r|\n)", b" ", match[1])
            yield os.fsdecode(re.split(rb"\s#(?:\s|$)", line)[0].strip())


def _offer(name: str, kind: Kind, found: Found) -> bool:
    return found(re.sub(r'^"(.*)"$', r"\1", name), kind)


def _search_obj(content: Bytes, found: Found) -> None:
    for names in _statements(content, b"mtllib"):
        # By the specification spaces separate names, but most often they are part of one.
        if not _offer(names, Kind.LIBRARY, found):
            for name in re.split(r"(?i)(?<=\.mtl)\s+", names):
                _offer(name, Kind.LIBRARY, found)


def _search_library(content: Bytes, found: Found) -> None:
    for rest in _statements(content, rb"(?i:map_\w+|bump|norm)"):
        # Options come before the name, which may have spaces too.
        starts = [word.start() for word in re.finditer(r"\S+", rest)] if rest[:1] == "-" else [0]
        any(_offer(rest[start:], Kind.DATA, found) for start in starts)


def _search_collada(content: Bytes, found: Found) -> None:
    for match in re.finditer(rb"<init_from>\s*(?:<ref>)?([^<]+)", content):
        uri = html.unescape(os.fsdecode(match[1].strip()))
        _offer_uri(uri.removeprefix("file://"), found)


def _search_fbx(content: Bytes, found: Found) -> None:
    """In the text form a quoted name follows the key, and in the binary one a counted string."""
    for match in re.finditer(
        rb'(?s)(?:RelativeFilename|FileName)(?:: *"([^"]*)"|S(....))', content
    ):
        size = min(int.from_bytes(match[2] or b"", "little"), LONGEST_PATH)
        found(os.fsdecode(match[1] or bytes(content[match.end() : match.end() + size])), Kind.DATA)


def search(name: str, kind: Kind, content: Bytes, found: Found) -> None:
    extension = os.path.splitext(name)[1].lower()
    if kind == Kind.LIBRARY:
        _search_library(content, found)
    elif extension == ".obj":
        _search_obj(content, found)
    elif extension in (".gltf", ".glb"):
        _search_gltf(content, found)
    elif extension == ".ply":
        for texture in _statements(content[:PLY_HEADER_BYTES], rb"comment[ \t]+(?i:TextureFile)"):
            found(texture, Kind.DATA)
    elif extension == ".dae":
        _search_collada(content, found)
    elif extension == ".fbx":
        _search_fbx(content, found)
    elif extension == ".json":
        document = _parse(content)
        for path in (*_strings(document, "file"), *_strings(document, "faces")):
            found(path, Kind.FILE)
