"""Finds a file as the daemon does, when its author's system wrote the path another way."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path


def join(folder: Path, reference: str) -> Path:
    return Path(os.path.normpath(folder / reference.replace("\\", "/")))


def names_a_drive(reference: str) -> bool:
    return bool(re.match(r"file:|\\\\|[A-Za-z]:", reference))


def guesses(reference: str) -> Iterator[str]:
    """First ever shorter ends of the path. Further up, a bare name may be another model's."""
    parts = re.split(r"[/\\]+", reference.lstrip("/\\"))
    for up in ("", "../", "../../"):
        for first in range(len(parts) - bool(up)):
            yield up + "/".join(parts[first:])
    for up in ("", "../"):
        for usual in ("textures", "maps", "images"):
            yield f"{up}{usual}/{parts[-1]}"


def _key(name: str) -> str:
    """A byte that is not UTF-8 counts as Latin-1."""
    text = re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), name)
    return unicodedata.normalize("NFD", text.lower())


class Speller:
    """Gives a path the letter case and the accents that it has on disk."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, str]] = {}

    def respell(self, path: Path) -> Path:
        found = Path(path.anchor)
        for name in path.parts[1:]:
            if not os.path.exists(found / name):
                if not os.path.isdir(found):
                    return path
                name = self._listing(found).get(_key(name), name)
            found /= name
        return found

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            names = os.listdir(folder) if os.access(folder, os.R_OK) else []
            self._listings[folder] = {_key(name): name for name in sorted(names, reverse=True)}
        return self._listings[folder]
