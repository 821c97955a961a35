"""The local files that a daemon may learn of: those inside a few folders, after links."""

import contextlib
import fnmatch
import os
from collections.abc import Iterable
from pathlib import Path

from .files import AnyPath

BACKSLASH_STAND_IN = "\uff3c"
MAX_PATTERN_DEPTH = 200  # Matching recurses for each folder.


def _wire_name(name: str) -> str:
    """JSON holds only UTF-8, so other bytes are read as Latin-1. A backslash would be a slash."""
    raw = os.fsencode(name)
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        text = raw.decode("latin-1")
    return text.replace("\\", BACKSLASH_STAND_IN)


def wire_path(path: Path) -> str:
    """An absolute path as `asset.resolve` has it: with no slash at its start."""
    return "/".join(map(_wire_name, path.parts[1:]))


def local_path(wire: str) -> Path | None:
    """Undoes `wire_path`. Gives None for text that `wire_path` cannot have made, such as ".."."""
    path = b""
    for name in wire.split("/") if wire else []:
        if name in ("", ".", "..") or "\0" in name:
            return None
        restored = name.replace(BACKSLASH_STAND_IN, "\\")
        spellings = [name.encode(errors="replace"), restored.encode(errors="replace")]
        with contextlib.suppress(UnicodeEncodeError):
            spellings.append(restored.encode("latin-1"))
        path += b"/"
        path += next((s for s in spellings if os.path.lexists(path + s)), spellings[0])
    return Path(os.fsdecode(path or b"/"))


class Folders:
    """Answers a daemon's questions about paths. It lists no folder outside `allowed`."""

    def __init__(self, allowed: Iterable[AnyPath]) -> None:
        self.allowed = list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in allowed))
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._folder_matches: dict[str, list[str]] = {"": [""]}
        self._file_matches: dict[str, list[str]] = {}

    def _is_inside(self, path: Path) -> bool:
        return any(map(Path(os.path.realpath(path)).is_relative_to, self.allowed))

    def file(self, wire: str) -> Path | None:
        """The regular file at a wire path, if that file may be sent."""
        path = local_path(wire)
        return path if path and os.path.isfile(path) and self._is_inside(path) else None

    def _names(self, path: Path | None) -> list[str]:
        if path is None:
            return []
        if self._is_inside(path):
            with contextlib.suppress(OSError):
                return os.listdir(path)
            return []
        # An outer folder seems to hold only the way to the allowed ones.
        return [f.parts[len(path.parts)] for f in self.allowed if path in f.parents]

    def _listing(self, folder: str) -> dict[str, list[str]]:
        """A folder's wire names, by their lower case."""
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for name in map(_wire_name, self._names(local_path(folder.removesuffix("/")))):
                listing.setdefault(name.lower(), []).append(name)
        return self._listings[folder]

    def _matching_names(self, folder: str, pattern: str) -> set[str]:
        listing = self._listing(folder)
        if "*" not in pattern:  # The name may be in a folder that cannot be listed.
            return {pattern, *listing.get(pattern.lower(), [])}
        return {name for key in fnmatch.filter(listing, pattern.lower()) for name in listing[key]}

    def _matching_paths(self, pattern: str) -> list[str]:
        parent, _, last = pattern.rpartition("/")
        folders = self._matching_folders(parent)
        return [folder + name for folder in folders for name in self._matching_names(folder, last)]

    def _matching_folders(self, pattern: str) -> list[str]:
        """Each ends in a slash. They are remembered, as a model's references share few folders."""
        if pattern not in self._folder_matches:
            paths = self._matching_paths(pattern)
            found = [f"{path}/" for path in paths if os.path.isdir(local_path(path) or "")]
            self._folder_matches[pattern] = found
        return self._folder_matches[pattern]

    def matches(self, pattern: str) -> list[str]:
        """The files that may be sent and fit a pattern of `asset.resolve`, as wire paths."""
        if pattern.count("/") > MAX_PATTERN_DEPTH:
            return []
        if pattern not in self._file_matches:
            self._file_matches[pattern] = sorted(filter(self.file, self._matching_paths(pattern)))
        return self._file_matches[pattern]
