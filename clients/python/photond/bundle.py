"""A model with the local files that it refers to, as the tree that `scene.load` takes."""

import functools
import mmap
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import references, spelling
from .errors import BadFileError, NotFoundError, SceneWarning
from .files import AnyPath, Bytes
from .references import Kind
from .wire import encode

Source = AnyPath | Mapping[str, Any]


def content_of(path: AnyPath) -> memoryview:
    if not os.path.exists(path):
        raise NotFoundError(f"{path}: there is no such file")
    if not os.path.isfile(path):
        raise BadFileError(f"{path}: it is not a regular file")
    with open(path, "rb") as file:
        is_empty = not os.fstat(file.fileno()).st_size
        return memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


class Bundle:
    """Takes only files inside the model's folder, the working directory and `folders`.

    So a stranger's model cannot name other files. A document in memory counts as a file in the
    working directory.
    """

    def __init__(self, source: Source, folders: Iterable[AnyPath] = ()) -> None:
        self._document: bytes | None = None
        if isinstance(source, Mapping):
            self._model, self._document = Path.cwd() / "(document).json", encode(source)
        else:
            given = Path(source)
            # A link stands for the model in its own folder, unless only the link names the format.
            self._model = given.resolve()
            if self._model.suffix.lower() != given.suffix.lower():
                self._model = given.parent.resolve() / given.name
        self._folders = [Path(f).resolve() for f in (self._model.parent, ".", *folders)]
        self._files = {self._model: Kind.FILE}
        self._waiting = [self._model]
        self._needs_top = False
        self._speller = spelling.Speller()
        while self._waiting:
            path = self._waiting.pop()
            follow = functools.partial(self._follow, path.parent)
            references.search(path.name, self._files[path], self._content(path), follow)
        parents = [path.parent for path in self._files]
        self._top = Path("/" if self._needs_top else os.path.commonpath(parents))
        self.path = str(self._model.relative_to(self._top))
        self.names = [str(path.relative_to(self._top)) for path in self._files]

    def read(self, name: str) -> Bytes:
        return self._content(self._top / name)

    def _content(self, path: Path) -> Bytes:
        return self._document if self._document and path == self._model else content_of(path)

    def _take(self, path: Path, kind: Kind) -> bool:
        if path not in self._files:
            if not os.path.isfile(path) or not any(
                map(path.resolve().is_relative_to, self._folders)
            ):
                return False
            self._files[path] = kind
            self._waiting.append(path)
        return True

    def _follow(self, folder: Path, reference: str, kind: Kind) -> bool:
        path = spelling.join(folder, reference)
        is_loose = kind != Kind.FILE or spelling.names_a_drive(reference)
        if self._take(path, kind):
            # The daemon looks for an absolute path from the top of the uploads.
            if reference.startswith("/") and not (is_loose and path.is_relative_to(folder)):
                self._needs_top = True
            return True
        for guess in spelling.guesses(reference) if is_loose else [reference]:
            if self._take(self._speller.respell(spelling.join(folder, guess)), kind):
                return True
        if exists := os.path.isfile(path):
            message = f"{path} is not sent: it is outside the model's folder and `assets`"
            warnings.warn(message, SceneWarning, stacklevel=1)
        return exists
