"""One run over a dataset's variants: which are still to render, and the index at the end."""

import collections
import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..client import Client
from ..errors import Error, InvalidParamsError, NotFoundError, warn
from ..files import AnyPath, write_whole
from ..frame import Frame
from ..params import SweepParams
from ..progress import counter
from ..sweep import Variant, snapshot
from ..values import Json, as_array, encode, is_array
from .dataset import Dataset
from .receipts import Receipt

if TYPE_CHECKING:
    from typing_extensions import Unpack  # Python 3.10 lacks it.

KEYS_OF_THE_DATASET = ("aov", "format", "outputs", "encoding", "labels")
KEYS_WITHOUT_EFFECT_ON_BITS = ("timeout", "priority", "scene", "job", "if_hash")
# Threads that encode and write. They mostly wait for the disk.
WRITERS = 8


def _digest(value: object) -> str:
    def stand_in(item: object) -> object:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if not is_array(item):
            return json.loads(encode(item))
        array = as_array(item, ())
        if array.dtype.kind == "O":
            return array.tolist()
        return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]

    try:
        text = json.dumps(value, sort_keys=True, default=stand_in)
    except (TypeError, ValueError):
        text = encode(value).decode()  # Its error names the key.
    return hashlib.sha256(text.encode()).hexdigest()


def _check_keys(params: object) -> None:
    if not isinstance(params, Mapping):
        raise InvalidParamsError(f"a variant must be a dict, not {type(params).__name__}")
    for key in KEYS_OF_THE_DATASET:
        if key in params:
            raise InvalidParamsError(f"{key}: the dataset chooses it")


@dataclasses.dataclass
class Report:
    """What became of each variant, by its number."""

    rendered: list[int] = dataclasses.field(default_factory=list)
    skipped: list[int] = dataclasses.field(default_factory=list)
    failed: dict[int, Error] = dataclasses.field(default_factory=dict)


class Unfinished(NamedTuple):
    number: int
    variant: Json
    receipt: Receipt


class Run:
    def __init__(
        self, dataset: Dataset, scene_hash: str, params: Mapping[str, Any], report: Report
    ) -> None:
        _check_keys(params)
        if not isinstance(dataset, Dataset):
            raise InvalidParamsError("dataset: it must be a Coco, a Bop, a Nerf or Files")
        self.dataset = dataset
        self.params: Json = dataset.settings() | snapshot(params)
        self.params["outputs"] = list(dataset.outputs.values())
        if dataset.labels():
            self.params["labels"] = list(dataset.labels())
        kept = {k: v for k, v in self.params.items() if k not in KEYS_WITHOUT_EFFECT_ON_BITS}
        self._request = _digest([scene_hash, kept, list(dataset.outputs), dataset.identity()])
        self.report = report
        # Rendering would be wasted if the folder cannot be made.
        dataset.receipts.mkdir(parents=True, exist_ok=True)

    def _receipt(self, number: int, request: str = "") -> Receipt:
        return Receipt(self.dataset.folder, self.dataset.receipts / f"{number:06}.json", request)

    def unfinished(
        self, variants: Iterable[Variant], count: Callable[[int], object]
    ) -> Iterator[Unfinished]:
        """Reports and counts the other variants, which are finished already or are wrong."""
        if isinstance(variants, Mapping):
            raise InvalidParamsError("variants: it must be a series of dicts, not one")
        for number, given in enumerate(variants):
            try:
                _check_keys(given)
                variant = snapshot(given)
                receipt = self._receipt(number, _digest([self._request, variant]))
            except Error as error:
                self.report.failed[number] = error
            else:
                if not receipt.is_finished():
                    yield Unfinished(number, variant, receipt)
                    continue
                self.report.skipped.append(number)
            count(1)

    def finish(self) -> None:
        """Writes the index, and removes what killed runs have left half written."""
        report = self.report
        report.rendered.sort()
        numbers = sorted(report.rendered + report.skipped)
        folders = {self.dataset.receipts}
        # If no frame is good, an earlier run's index is worth more than an empty one.
        if numbers:
            for name, data in self.dataset.index((n, self._receipt(n).record()) for n in numbers):
                write_whole(self.dataset.folder / name, data)
                folders.add(Path(self.dataset.folder, name).parent)
        for number in report.rendered:
            folders |= self._receipt(number).folders()
        for folder in folders:
            for path in folder.glob(".photond-*.part"):
                path.unlink(missing_ok=True)
        if report.failed:
            first = min(report.failed)
            message = f"{len(report.failed)} variants failed and are left out of the dataset"
            warn(f"{message}; the first is number {first}: {report.failed[first]}", UserWarning)


def _scene_hash(client: Client, name: str) -> str:
    for scene in client.status()["scenes"]:
        if scene["scene"] == name:
            return str(scene["hash"])
    raise NotFoundError(f'there is no scene "{name}"; load one first')


def write(
    client: Client,
    dataset: Dataset,
    variants: Iterable[Variant],
    *,
    progress: bool | None = None,
    upload: bool = False,
    assets: Iterable[AnyPath] = (),
    **params: "Unpack[SweepParams]",
) -> Report:
    """Renders each variant into the dataset, unless an earlier run has. The rest is as in `sweep`.

    A variant that fails is left out, and is in the report and in a warning.
    """
    scene_hash = _scene_hash(client, params.get("scene", "default"))
    run = Run(dataset, scene_hash, {"if_hash": scene_hash, **params}, Report())
    asked: collections.deque[Unfinished] = collections.deque()
    writing: collections.deque[Future[None]] = collections.deque()

    def ask(item: Unfinished) -> Json:
        asked.append(item)
        return item.variant

    def save(item: Unfinished, frame: Frame) -> None:
        item.receipt.write(dataset.convert(item.number, frame))

    total = len(variants) if isinstance(variants, Sized) else None
    with counter(progress, total) as count, ThreadPoolExecutor(WRITERS) as writers:
        left = map(ask, run.unfinished(variants, count))
        frames = client.sweep(left, progress=False, upload=upload, assets=assets, **run.params)
        with contextlib.closing(frames):
            for frame in frames:
                item = asked.popleft()
                count(1)
                if frame.error:
                    run.report.failed[item.number] = frame.error
                    continue
                writing.append(writers.submit(save, item, frame))
                run.report.rendered.append(item.number)
                while writing and (writing[0].done() or len(writing) > 2 * WRITERS):
                    writing.popleft().result()
        for future in writing:
            future.result()
    run.finish()
    return run.report
