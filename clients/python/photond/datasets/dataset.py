"""What all formats share: turning a frame into files, and many frames into an index."""

import abc
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InvalidParamsError
from ..files import FORMATS, AnyPath
from ..frame import Frame
from ..values import Json, encode

# Each folder of pictures, with the keys of its output.
Folders = Mapping[str, Mapping[str, Any]]

SUFFIXES = {name: suffix for suffix, name in reversed(FORMATS.items())}


class Entry(NamedTuple):
    """One frame's part of a dataset."""

    files: dict[str, bytes]
    """By their paths from the dataset's folder."""
    record: Json
    """What the index needs of the frame."""


def folder_name(key: str, name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[^./\0][^/\0]*", name):
        raise InvalidParamsError(f"{key}: {name!r} is not the name of a folder")
    return name


def color_output(image_format: str) -> Json:
    if image_format not in ("png", "jpeg"):
        raise InvalidParamsError(f'image_format: it must be "png" or "jpeg", not {image_format!r}')
    return {"aov": "color", "format": image_format}


class Dataset(abc.ABC):
    """A folder in some format. `outputs` adds folders of pictures to the format's own."""

    def __init__(self, folder: AnyPath, own: Folders, outputs: Folders | None) -> None:
        self.folder = Path(os.path.abspath(folder))
        self.outputs = {name: dict(keys) for name, keys in own.items()}
        if not isinstance(outputs or {}, Mapping):
            raise InvalidParamsError("outputs: it must be a dict from folders to their output keys")
        for name, keys in (outputs or {}).items():
            if folder_name("outputs", name) in own:
                raise InvalidParamsError(f'outputs: the format has its own folder "{name}"')
            if not isinstance(keys, Mapping) or keys.get("format", "npy") not in SUFFIXES:
                raise InvalidParamsError(
                    f"outputs.{name}: it must be a dict, with a format of {', '.join(SUFFIXES)}"
                )
            self.outputs[name] = {"format": "npy", **keys}

    @property
    def receipts(self) -> Path:
        """The folder that says which frames are finished."""
        return self.folder / ".photond"

    def settings(self) -> Json:
        """The parameters that each render has unless the caller gives others."""
        return {}

    def labels(self) -> Sequence[str]:
        return []

    def identity(self) -> object:
        """All that `convert` depends on, beside the frame and the outputs."""
        return type(self).__name__

    def path(self, name: str, number: int) -> str:
        """Of a frame's picture in one of the outputs."""
        return f"{name}/{number:06}{SUFFIXES[self.outputs[name]['format']]}"

    def pictures(self, number: int, frame: Frame) -> dict[str, bytes]:
        pairs = zip(self.outputs, frame.outputs, strict=True)
        return {self.path(name, number): bytes(output.data) for name, output in pairs}

    @abc.abstractmethod
    def convert(self, number: int, frame: Frame) -> Entry:
        """May run on any thread, or on a cluster's worker."""

    @abc.abstractmethod
    def index(self, records: Iterable[tuple[int, Json]]) -> Iterator[tuple[str, bytes]]:
        """The path and content of each file that describes many frames, which come in order."""


class Files(Dataset):
    """A folder for each output, and in `frames` a JSON file with each frame's camera and labels."""

    def __init__(self, folder: AnyPath, outputs: Folders, *, labels: Sequence[str] = ()) -> None:
        super().__init__(folder, {}, outputs)
        if "frames" in self.outputs:
            raise InvalidParamsError('outputs: the format has its own folder "frames"')
        if isinstance(labels, str | bool):
            raise InvalidParamsError('labels: it must be a list, such as ["matrix", "box"]')
        self._labels = list(labels)

    def labels(self) -> Sequence[str]:
        return self._labels

    def convert(self, number: int, frame: Frame) -> Entry:
        keys = ("width", "height", "camera", "K", "extrinsics", "labels", "user_data")
        facts = {key: frame.facts[key] for key in keys if key in frame.facts}
        return Entry(self.pictures(number, frame) | {f"frames/{number:06}.json": encode(facts)}, {})

    def index(self, records: Iterable[tuple[int, Json]]) -> Iterator[tuple[str, bytes]]:
        return iter(())
