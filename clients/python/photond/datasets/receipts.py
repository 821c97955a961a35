"""Writing a frame's files so that a run may be killed at any moment."""

import dataclasses
import json
from pathlib import Path

from ..files import write_whole
from ..values import Json, encode
from .dataset import Entry

VERSION = 1


@dataclasses.dataclass(frozen=True)
class Receipt:
    """A frame's own file, which lists the frame's files, and says what request they answer."""

    folder: Path
    path: Path
    request: str  # A hash of all that decides the files' content.

    def _read(self) -> Json:
        try:
            found = json.loads(self.path.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        return found if isinstance(found, dict) and found.get("version") == VERSION else {}

    def is_finished(self) -> bool:
        """Compares sizes and not content, so that resuming need not read a whole dataset."""
        found = self._read()
        try:
            return found.get("request") == self.request and all(
                (self.folder / name).stat().st_size == size for name, size in found["files"].items()
            )
        except FileNotFoundError:
            return False

    def record(self) -> Json:
        return dict(self._read()["record"])

    def write(self, entry: Entry) -> None:
        """The files are listed before they are written, so that no run leaves any unknown."""
        for name in self._read().get("files", {}).keys() - entry.files.keys():
            if not Path(name).is_absolute() and ".." not in Path(name).parts:
                (self.folder / name).unlink(missing_ok=True)
        listed = {"version": VERSION, "files": {n: len(data) for n, data in entry.files.items()}}
        write_whole(self.path, encode(listed))
        for name, data in entry.files.items():
            write_whole(self.folder / name, data)
        write_whole(self.path, encode(listed | {"request": self.request, "record": entry.record}))

    def folders(self) -> set[Path]:
        """Those that hold its files."""
        return {(self.folder / name).parent for name in self._read().get("files", {})}
