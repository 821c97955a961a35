"""What runs on workers. Each task depends only on its arguments, so it is safe to repeat."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ..client import Client
from ..datasets import Dataset
from ..datasets.receipts import Receipt
from ..errors import Error
from ..frame import Frame
from ..local import LocalDaemon
from ..wire import Json
from .node import DAEMON_FAULTS, Scene, Warnings, node, put_uploads
from .outputs import Target


@dataclasses.dataclass(frozen=True)
class Job:
    scene: Scene
    params: Json
    workers_write: bool = False
    dataset: Dataset | None = None


@dataclasses.dataclass(frozen=True)
class Picture:
    number: int
    variant: Json
    targets: Sequence[Target | Receipt]  # One for each output; or for a dataset, one in all.


@dataclasses.dataclass(frozen=True)
class Part:
    film: bytes
    warnings: Warnings


@dataclasses.dataclass
class Result:
    number: int
    error: Error | None = None
    exact: bool = True
    unwritten: list[tuple[Target | Receipt, Any]] = dataclasses.field(default_factory=list)
    warnings: Warnings = dataclasses.field(default_factory=dict)


def _deliver(job: Job, picture: Picture, frame: Frame, warnings: Warnings) -> Result:
    result = Result(picture.number, exact=frame.facts.get("exact", True), warnings=warnings)
    contents: list[Any] = (
        [job.dataset.convert(picture.number, frame)]
        if job.dataset
        else [output.data if job.workers_write else bytes(output.data) for output in frame.outputs]
    )
    for target, content in zip(picture.targets, contents, strict=True):
        if job.workers_write:
            target.write(content)
        else:
            result.unwritten.append((target, content))
    return result


def ask(scene: Scene, method: str, params: Json) -> Json:
    """A request to a daemon that has the scene's uploads, but has not loaded the scene."""

    def work(daemon: LocalDaemon, _: Json) -> Json:
        put_uploads(daemon, scene)
        return daemon.call(method, **params)

    return node().run(scene, work, load=False)


def describe(scene: Scene) -> Json:
    return node().run(scene, lambda _, state: state)


def render_pictures(job: Job, pictures: list[Picture]) -> list[Result]:
    results: dict[int, Result] = {}

    def work(daemon: Client, state: Json) -> None:
        left = [picture for picture in pictures if picture.number not in results]
        variants = [picture.variant for picture in left]
        params: Json = job.params | {"scene": job.scene.name, "job": state["job"]}
        for frame in daemon.sweep(variants, progress=False, **params):
            if isinstance(frame.error, DAEMON_FAULTS):
                raise frame.error
            picture = left[frame.index]
            results[picture.number] = (
                Result(picture.number, frame.error)
                if frame.error
                else _deliver(job, picture, frame, state["issued"])
            )

    node().run(job.scene, work)
    return list(results.values())


def _joined(parts: tuple[Part, ...]) -> Warnings:
    return {text: category for part in parts for text, category in part.warnings.items()}


def render_part(job: Job, cut: Json) -> Part:
    params: Json = job.params | cut | {"scene": job.scene.name, "format": "film"}

    def work(daemon: Client, state: Json) -> Part:
        frame = daemon.render(job=state["job"], **params)
        return Part(bytes(frame.data), state["issued"])

    return node().run(job.scene, work)


def merge_parts(job: Job, *parts: Part) -> Part:
    films = [part.film for part in parts]
    merged = node().run(job.scene, lambda d, _: d.merge(films, format="film"), load=False)
    return Part(bytes(merged.data), _joined(parts))


def finish_picture(job: Job, picture: Picture, *parts: Part) -> list[Result]:
    """The last merge. Some passes, looks and the denoiser need the scene's files."""

    def work(daemon: Client, state: Json) -> tuple[Frame, Warnings]:
        frame = daemon.merge([part.film for part in parts], files=state["files"], **job.params)
        return frame, _joined(parts) | state["issued"]

    return [_deliver(job, picture, *node().run(job.scene, work))]


def try_out(job: Job) -> tuple[Warnings, int]:
    """Also gives the number of rays that the render traced."""

    def work(daemon: Client, state: Json) -> tuple[Warnings, int]:
        frame = daemon.render(scene=job.scene.name, **job.params)
        return dict(state["issued"]), frame.facts["rays"]

    return node().run(job.scene, work)
