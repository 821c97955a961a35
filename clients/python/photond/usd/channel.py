"""The requests that the converter makes of the daemon's importer, through a pair of pipes.

The converter cannot open a scene's files, so the importer finds and reads each. The importer also
decodes images, and triangulates and subdivides meshes. See daemon/import/worker/usd/usd.c.
"""

import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Array = NDArray[Any]

_OUTPUT = 3  # What libraries print goes to the daemon's log, and so not between the messages.


class ConversionError(Exception):
    """Something cannot be converted. Unless that is the whole stage, this becomes a warning."""


class LimitError(Exception):
    """The stage exceeds a limit, which always fails the load."""


@dataclass(frozen=True)
class File:
    folder: bytes  # Where the importer seeks what the file refers to.
    path: str
    data: bytes


@dataclass(frozen=True)
class Job:
    root: File
    options: Json  # The keys `variant`, `purposes` and `subdivision` of a document's object.
    only_references: bool  # For asset.resolve, which needs the files to be asked for, and no model.
    max_import_bytes: int
    max_objects: int


def _file(parts: list[bytes]) -> File:
    return File(parts[0], os.fsdecode(parts[1]), parts[2])


class Importer:
    def __init__(self) -> None:
        self._input = os.fdopen(0, "rb")
        self._output = os.fdopen(_OUTPUT, "wb")

    def _send(self, header: Json, parts: tuple[bytes | Array, ...]) -> None:
        blocks = [
            memoryview(part)
            if isinstance(part, bytes)
            else np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
            for part in parts
        ]
        header = {**header, "sizes": [block.nbytes for block in blocks]}
        text = json.dumps(header, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        encoded = text.encode(errors="replace")
        self._output.writelines([len(encoded).to_bytes(8, "little"), encoded, *blocks])
        self._output.flush()

    def _receive(self) -> tuple[Json, list[bytes]]:
        size = int.from_bytes(self._input.read(8), "little")
        if not size:
            raise EOFError
        header = json.loads(self._input.read(size))
        return header, [self._input.read(size) for size in header["sizes"]]

    def ask(self, request: str, /, *parts: bytes | Array, **keys: Any) -> tuple[Json, list[bytes]]:
        self._send({"request": request, **keys}, parts)
        answer, blocks = self._receive()
        if "error" in answer:
            raise (LimitError if answer["is_limit"] else ConversionError)(answer["error"])
        return answer, blocks

    def next_job(self) -> Job | None:
        try:
            job, parts = self._receive()
        except EOFError:
            return None
        limits = int(job["max_import_bytes"]), int(job["max_objects"])
        return Job(_file(parts), job["options"], job["only_references"], *limits)

    def finish(self, model: Json) -> None:
        try:
            self._send({"request": "finish", **model}, ())
        except ValueError:  # JSON has no such numbers. Nothing has been sent yet.
            self.finish({"error": "a camera or a light has a value that is infinite or no number"})

    def open(self, folder: bytes, path: str, is_leaf: bool) -> File:
        """A leaf is a file that refers to no others."""
        return _file(self.ask("open", folder, path=path, is_leaf=is_leaf)[1])

    def find_image(self, folder: bytes, path: str) -> int | None:
        """The index of a texture. If there is none, the importer has warned of that."""
        index: int | None = self.ask("find_image", folder, path=path)[0].get("index")
        return index

    def add_image(self, name: str, encoded: bytes, grid: str = "") -> int:
        """With `grid`, the file is a volume's, and that names one of its grids."""
        return int(self.ask("add_image", encoded, name=name, grid=grid)[0]["index"])

    def decode(self, encoded: bytes) -> Array:
        """An image's RGBA texels as they are stored, top row first."""
        answer, (texels,) = self.ask("decode", encoded)
        shape = answer["height"], answer["width"], 4
        dtype = {4: "u1", 8: "u2", 16: "f4"}[len(texels) // (shape[0] * shape[1])]
        return np.frombuffer(texels, dtype).reshape(shape)

    def store(self, arrays: dict[str, Array], primitives: int = 0) -> Json:
        """Puts arrays into the reply, and gives their offsets there, under the same keys."""
        answer, _ = self.ask("store", *arrays.values(), primitives=primitives)
        return dict(zip(arrays, answer["offsets"], strict=True))
