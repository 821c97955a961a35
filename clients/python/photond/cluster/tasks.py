"""What runs on workers. Each task depends only on its arguments, so it is safe to repeat."""

import dataclasses

from ..client import Client
from ..errors import Error
from ..frame import Frame
from ..local import LocalDaemon
from ..wire import Json
from .node import DAEMON_FAULTS, Scene, node, put_uploads
from .outputs import Target


@dataclasses.dataclass(frozen=True)
class Job:
    scene: Scene
    params: Json
    workers_write: bool = False


@dataclasses.dataclass(frozen=True)
class Picture:
    number: int
    variant: Json
    targets: list[Target]


@dataclasses.dataclass
class Result:
    number: int
    error: Error | None = None
    exact: bool = True
    unwritten: list[tuple[Target, bytes]] = dataclasses.field(default_factory=list)


def _deliver(job: Job, picture: Picture, frame: Frame) -> Result:
    if frame.error:
        return Result(picture.number, frame.error)
    result = Result(picture.number, exact=frame.facts.get("exact", True))
    for target, output in zip(picture.targets, frame.outputs, strict=True):
        if job.workers_write:
            target.write(output.data)
        else:
            result.unwritten.append((target, bytes(output.data)))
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
            results[left[frame.index].number] = _deliver(job, left[frame.index], frame)

    node().run(job.scene, work)
    return list(results.values())


def render_part(job: Job, part: Json) -> bytes:
    params: Json = job.params | part | {"scene": job.scene.name, "format": "film"}
    return bytes(node().run(job.scene, lambda d, state: d.render(job=state["job"], **params)).data)


def merge_parts(job: Job, *films: bytes) -> bytes:
    merged = node().run(job.scene, lambda d, _: d.merge(films, format="film"), load=False)
    return bytes(merged.data)


def finish_picture(job: Job, picture: Picture, *films: bytes) -> list[Result]:
    """The last merge. Some passes, looks and the denoiser need the scene's files."""
    frame = node().run(job.scene, lambda d, s: d.merge(films, files=s["files"], **job.params))
    return [_deliver(job, picture, frame)]


def try_out(job: Job) -> None:
    node().run(job.scene, lambda daemon, _: daemon.render(scene=job.scene.name, **job.params))
