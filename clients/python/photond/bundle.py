"""Gathers the local files that a model, a document or a patch refers to.

Only the daemon reads file formats and chooses among spellings, in `asset.resolve`. This side says
which files there are, and sends those that the daemon names, if `Folders` allows that.
"""

import mmap
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from .errors import BadFileError, Error, NotFoundError, ProtocolError, SceneWarning, warn
from .files import AnyPath, Bytes
from .folders import Folders, local_path, wire_path
from .wire import Json, encode

Source = AnyPath | Mapping[str, Any]

MAX_ROUNDS = 32  # A document that names an OBJ with an MTL and textures takes at most 6.


def content_of(path: AnyPath) -> memoryview:
    if not os.path.exists(path):
        raise NotFoundError(f"{path}: there is no such file")
    if not os.path.isfile(path):
        raise BadFileError(f"{path}: it is not a regular file")
    with open(path, "rb") as file:
        is_empty = not os.fstat(file.fileno()).st_size
        return memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _locate(model: Path) -> Path:
    """A link stands for the model in its own folder, unless only the link names the format."""
    target = model.resolve()
    return (
        target
        if target.suffix.lower() == model.suffix.lower()
        else model.parent.resolve() / model.name
    )


class Bundle:
    """One search. `resolve` calls `asset.resolve`, and `put` uploads bytes and gives their hash."""

    def __init__(self, resolve: Callable[[Json], Json], put: Callable[[Bytes], str]) -> None:
        self._resolve, self._put = resolve, put
        self._offered: dict[str, str | None] = {}  # By wire path; with its hash, once it is sent.

    def of_model(self, source: Source, assets: Iterable[AnyPath]) -> Json:
        """Gives `path` and `files` for `scene.load`.

        A document in memory counts as a file in the working directory.
        """
        if isinstance(source, Mapping):
            model, content = Path.cwd() / "(document).json", memoryview(encode(source))
        else:
            model = _locate(Path(source))
            content = content_of(model)
        self._send(wire_path(model), content)
        return self._gather(Folders([model.parent, ".", *assets]), "path", wire_path(model))

    def of_patch(self, patch: Mapping[str, Any], assets: Iterable[AnyPath]) -> Json:
        """Gives `files`, and the `patch` with its paths changed to keys of `files`."""
        gathered = self._gather(Folders([".", *assets]), "documents", [patch])
        return {"patch": gathered["documents"][0], "files": gathered["files"]}

    def _send(self, wire: str, content: Bytes) -> None:
        try:
            self._offered[wire] = self._put(content)
        except Error as error:
            error.args = (f"/{wire}: {error}",)
            raise

    def _hash(self, folders: Folders, wire: str) -> str | None:
        """Sends a file unless it has been sent. Gives None if the file may not be sent."""
        if not self._offered.get(wire) and (path := folders.file(wire)):
            self._send(wire, content_of(path))
        return self._offered.get(wire)

    def _offer(self, folders: Folders, reference: Json) -> None:
        found = [reference["path"]]
        if not folders.file(found[0] or ""):
            found = [path for pattern in reference["patterns"] for path in folders.matches(pattern)]
        for wire in found:
            self._offered.setdefault(wire, None)

    def _gather(self, folders: Folders, key: str, value: object) -> Json:
        request = {key: value, "roots": [wire_path(folder) for folder in folders.allowed]}
        for _ in range(MAX_ROUNDS):
            known = dict(self._offered)
            reply = self._resolve({**request, "files": known})
            for reference in reply["unresolved"]:
                self._offer(folders, reference)
            for wire in reply["wanted"]:
                self._hash(folders, wire)
            if self._offered == known:
                _warn_of_files_outside(reply["unresolved"])
                hashes = {name: self._hash(folders, wire) for name, wire in reply["files"].items()}
                return {key: reply[key], "files": {name: h for name, h in hashes.items() if h}}
        raise ProtocolError(f"the daemon still asks for files after {MAX_ROUNDS} rounds")


def _warn_of_files_outside(unresolved: list[Json]) -> None:
    for reference in unresolved:
        path = local_path(reference["path"] or "")
        if not reference["fallback"] and path and os.path.isfile(path):
            message = f"{path} is not sent: it is outside the model's folder and `assets`"
            warn(message, SceneWarning)
