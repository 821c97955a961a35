"""Output files, and the receipts that let a rerun skip them."""

import dataclasses
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import InvalidParamsError, SceneWarning, warn
from ..files import AnyPath, Bytes, format_of, write_whole
from ..upload import content_hash
from ..wire import Json, encode

# One file, or several from the same samples, each with its output keys.
Outputs = AnyPath | Mapping[Any, Mapping[str, Any]]

PLACEHOLDER = re.compile(r"(#+)|%([0-9]{0,3})d")
RECEIPT_VERSION = 1
KEYS_WITHOUT_EFFECT_ON_BITS = ("timeout", "priority")


def plain(value: object) -> Any:
    return json.loads(encode(value))


def refuse_keys(params: Json, *keys: str) -> None:
    for key in keys:
        if key in params:
            raise InvalidParamsError(f"{key}: a cluster's job chooses it")


@dataclasses.dataclass(frozen=True)
class Target:
    path: Path
    request: str  # A hash of all that decides the file's content.

    @property
    def _receipt_path(self) -> Path:
        return self.path.parent / ".photond" / f"{self.path.name}.json"

    def _receipt(self, content: Bytes) -> bytes:
        receipt = {"version": RECEIPT_VERSION, "request": self.request}
        return encode(receipt | {"content": content_hash(content)}) + b"\n"

    def is_finished(self) -> bool:
        """The receipt names the content too, so a replaced or damaged file is redone."""
        try:
            return self._receipt_path.read_bytes() == self._receipt(self.path.read_bytes())
        except OSError:
            return False

    def write(self, content: Bytes) -> None:
        write_whole(self.path, content)
        write_whole(self._receipt_path, self._receipt(content))


class Plan:
    """The files that each picture of a job goes to."""

    def __init__(self, outputs: Outputs, scene_hash: str, params: Json) -> None:
        listed = outputs if isinstance(outputs, Mapping) else {outputs: {}}
        if not listed:
            raise InvalidParamsError("there is no output")
        refuse_keys(params, "format", "outputs", "encoding", "scene", "job")
        for path, keys in listed.items():
            if keys.get("format", format_of(path)) != format_of(path):
                warn(f"{path}: format is ignored, since the file's name sets it", SceneWarning)
        self._paths = [Path(os.path.abspath(path)) for path in listed]
        self.outputs = [{**plain(keys), "format": format_of(p)} for p, keys in listed.items()]
        kept = {
            key: value for key, value in params.items() if key not in KEYS_WITHOUT_EFFECT_ON_BITS
        }
        self._request = [scene_hash, kept, self.outputs]
        # Release 0.1.0 wrote only the colour for a list of passes, so its receipts must not match.
        if isinstance(params.get("aov"), list):
            self._request.append("every pass")

    def require_numbers(self) -> None:
        for path in self._paths:
            if not PLACEHOLDER.search(path.name):
                raise InvalidParamsError(f"{path.name}: put #### in it, for the picture's number")

    def make_folders(self) -> None:
        """Call this before rendering, which would be wasted if the folders cannot be made."""
        for path in self._paths:
            (path.parent / ".photond").mkdir(parents=True, exist_ok=True)

    def targets(self, number: int | None = None, variant: Json | None = None) -> list[Target]:
        request = content_hash(json.dumps([*self._request, variant], sort_keys=True).encode())
        return [Target(_numbered(path, number), request) for path in self._paths]


def _numbered(path: Path, number: int | None) -> Path:
    """Puts the number in place of the last #### or %04d in the file's name."""
    found = list(PLACEHOLDER.finditer(path.name))
    if number is None or not found:
        return path
    last = found[-1]
    digits = len(last[1]) if last[1] else int(last[2] or 1)
    return path.with_name(f"{path.name[: last.start()]}{number:0{digits}}{path.name[last.end() :]}")
