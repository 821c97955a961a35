"""Splits a job into Dask tasks, and gathers their results."""

import contextlib
import dataclasses
import itertools
import os
import secrets
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import distributed
from distributed.comm.core import CommClosedError

from .. import datasets
from ..arrays import has_arrays, send_arrays
from ..bundle import Bundle, Source
from ..datasets.run import Run
from ..errors import (
    DeviceWarning,
    DisconnectedError,
    Error,
    InvalidParamsError,
    SceneWarning,
    UnreachableError,
    warn,
)
from ..files import AnyPath, Bytes, as_folders
from ..progress import counter
from ..sweep import Variant
from ..upload import content_hash
from ..wire import Json
from . import local, tasks
from . import parts as cutting
from .node import DAEMON_FAULTS, Scene, Uploads, Warnings, WorkerError
from .outputs import Outputs, Plan, plain, refuse_keys
from .tasks import Job, Picture, Result

if TYPE_CHECKING:
    from typing import Self  # Python 3.10 lacks it.

Future: TypeAlias = "distributed.Future[Any]"

WINDOW = 4096  # Tasks that the scheduler knows of at once.
PARTS_PER_WORKER = 4
SEEDS = 1 << 53


@contextlib.contextmanager
def _as_our_errors() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker as error:
        raise DisconnectedError(str(error)) from error
    except (distributed.CancelledError, CommClosedError) as error:
        raise UnreachableError(f"the scheduler has dropped the job: {error}") from error


def _strictness(scene: Scene) -> Json:
    """A scene that was loaded with `strict` is strict about the patches of its jobs too."""
    return {"strict": True} if scene.load.get("strict") else {}


class Report(datasets.Report):
    """The pictures of a job, by their numbers."""

    def add(self, result: Result) -> None:
        if result.error:
            self.failed[result.number] = result.error
            return
        for target, content in result.unwritten:
            target.write(content)
        if not result.exact:
            warn("the parts come from different builds or devices", UserWarning)
        self.rendered.append(result.number)


class Farm:
    """Runs jobs on a Dask cluster: a scheduler's address, a `distributed.Client`, or a local one.

    With `shared_disk`, workers read scenes and write pictures at this machine's paths; otherwise
    both travel through Dask. It is the default only for a local cluster. `daemon` holds keys of
    the daemons' configuration, such as `device`.
    """

    def __init__(
        self,
        scheduler: str | distributed.Client | None = None,
        *,
        workers: int | None = None,
        shared_disk: bool | None = None,
        daemon: Mapping[str, Any] | None = None,
    ) -> None:
        if workers is not None and (scheduler is not None or workers < 1):
            raise InvalidParamsError("workers: it must be at least 1, and is for a local cluster")
        self.shared_disk = scheduler is None if shared_disk is None else shared_disk
        self._daemon: Json = plain(daemon or {})
        self._retired: set[str] = set()
        self._issued: set[str] = set()
        with contextlib.ExitStack() as stack:
            if isinstance(scheduler, distributed.Client):
                self.dask = scheduler
            else:
                where = scheduler or stack.enter_context(self._start_local(workers))
                try:
                    self.dask = stack.enter_context(distributed.Client(where, set_as_default=False))
                except (OSError, ValueError) as error:
                    raise UnreachableError(f"cannot reach the scheduler {where}: {error}") from None
            self._stack = stack.pop_all()

    def _start_local(self, workers: int | None) -> contextlib.AbstractContextManager[Any]:
        device = self._daemon.get("device", os.environ.get("PHOTOND_DEVICE"))
        gpus = [] if device == "cpu" else local.gpus()
        count = workers or len(gpus) or 1
        self._daemon.setdefault("threads", max(1, len(os.sched_getaffinity(0)) // count))
        return local.start(count, gpus)

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _clean_up(self, action: Callable[[Any], object], what: object) -> None:
        """Releases something on the scheduler, unless the scheduler has gone."""
        if self.dask.status == "running":
            with contextlib.suppress(OSError):
                action(what)

    def _warn(self, found: Warnings, issued_in_job: set[str]) -> None:
        """Issues a warning about a device once for the farm, and any other once for each job."""
        for message, category in found.items():
            issued = self._issued if category is DeviceWarning else issued_in_job
            if message not in issued:
                issued.add(message)
                warn(message, category)

    def _submit(self, function: Callable[..., object], *arguments: object, **more: Any) -> Future:
        future: Future = self.dask.submit(function, *arguments, pure=False, **more)
        return future

    def _retries(self, future: Future) -> bool:
        """Retries a task whose worker could not start its daemon. Returns whether it did.

        Such a worker would take and fail every task, so it is retired. Once that would be more than
        half of the workers, the job itself is the likelier fault, and fails.
        """
        if future.status != "error" or not isinstance(error := future.exception(), WorkerError):
            return False
        if error.worker not in self._retired:
            if len(self._retired) + 1 > len(self.dask.nthreads().keys() - {error.worker}):
                return False
            self._retired.add(error.worker)
            warn(f"{error}; going on without it", UserWarning)
            self.dask.retire_workers([error.worker], close_workers=True)
        future.retry()
        return True

    def _result(self, future: Future) -> Any:
        while True:
            try:
                return future.result()
            except WorkerError:
                if not self._retries(future):
                    raise

    def _send_scene(self, source: Source, folders: list[str], options: Json) -> Scene:
        """This machine may have no photond, so a worker's daemon says which files are needed."""
        roots = []
        if self.shared_disk:
            own = [] if isinstance(source, Mapping) else [str(Path(source).resolve().parent)]
            roots = list(dict.fromkeys([*own, os.getcwd(), *folders]))
        roots += map(str, as_folders(self._daemon.get("assets") or []))
        scene = Scene(f"photond-{secrets.token_hex(8)}", self._daemon | {"assets": roots}, {})
        hashes: set[str] = set()
        unsent: list[bytes] = []
        plugins: list[str] = []

        def put(content: Bytes) -> str:
            if (name := content_hash(content)) not in hashes:
                hashes.add(name)
                unsent.append(bytes(content))
            return name

        def flush() -> Scene:
            nonlocal unsent
            if unsent:
                plugins.append(f"{scene.name}-{len(plugins)}")
                self.dask.register_plugin(Uploads(unsent), plugins[-1])
                self._stack.callback(
                    self._clean_up, self.dask.unregister_worker_plugin, plugins[-1]
                )
                unsent = []
            return dataclasses.replace(scene, uploads=list(plugins))

        def ask(method: str, params: Json) -> Json:
            return dict(self._result(self._submit(tasks.ask, flush(), method, params)))

        files: dict[str, str] = {}
        if isinstance(source, Mapping) and has_arrays(source):
            schema = ask("rpc.discover", {"method": "hello"})["components"]["schemas"]["document"]
            source, files = send_arrays(source, schema, put)
        if not self.shared_disk:
            load = Bundle(lambda params: ask("asset.resolve", params), put).of_model(
                source, folders
            )
        elif isinstance(source, Mapping):
            load = {"document": plain(source)}
        else:
            load = {"path": str(Path(source).resolve())}
        if files:
            load["files"] = files | load.get("files", {})
        return dataclasses.replace(flush(), load=load | options)

    @_as_our_errors()
    def load(
        self,
        source: Source,
        *,
        assets: Iterable[AnyPath] = (),
        strict: bool = False,
        studio: bool | Literal["auto"] = False,
    ) -> Scene:
        """A local model or a document. One worker reads it now, and the others on first use."""
        folders = [os.path.abspath(folder) for folder in as_folders(assets)]
        scene = self._send_scene(source, folders, {"strict": strict, "studio": studio})
        state = self._result(self._submit(tasks.describe, scene))
        self._warn(dict.fromkeys(state["warnings"], SceneWarning) | state["issued"], set())
        kept = {key: state[key] for key in ("hash", "triangles", "bounds", "duration")}
        return dataclasses.replace(scene, state=kept)

    def _gather(self, job: Job, batches: Iterator[list[Picture]]) -> Generator[Result, None, None]:
        waiting = distributed.as_completed(loop=self.dask.loop)
        sent: dict[Future, list[Picture]] = {}
        try:
            while True:
                for batch in itertools.islice(batches, WINDOW - len(sent)):
                    future = self._submit(tasks.render_pictures, job, batch)
                    sent[future] = batch
                    waiting.add(future)
                if not sent:
                    return
                for future, results in self._fetch(waiting.next_batch()):
                    if results is None and self._retries(future):
                        waiting.add(future)
                    else:
                        batch = sent.pop(future)
                        yield from results or self._results(future, batch)
                        future.release()
        finally:
            self._clean_up(self.dask.cancel, list(sent))

    def _fetch(self, futures: list[Future]) -> Iterator[tuple[Future, list[Result] | None]]:
        """Fetches many results in a round trip. A failed task gets None, as may its whole group."""
        step = 512 if self.shared_disk else 16  # Without a shared disk, results hold pictures.
        for group in (futures[i : i + step] for i in range(0, len(futures), step)):
            finished = [future for future in group if future.status == "finished"]
            fetched = {}
            with contextlib.suppress(Exception):
                fetched = dict(zip(finished, self.dask.gather(finished), strict=True))
            yield from ((future, fetched.get(future)) for future in group)

    def _results(self, future: Future, batch: list[Picture]) -> list[Result]:
        """A picture that keeps killing its daemon or its worker fails alone."""
        try:
            return list(self._result(future))
        except WorkerError:
            raise
        except DAEMON_FAULTS as error:
            failure: Error = error
        except distributed.KilledWorker as error:
            failure = DisconnectedError(str(error))
        return [Result(picture.number, failure) for picture in batch]

    def _render(
        self,
        job: Job,
        pictures: Iterator[Picture],
        batch: int,
        report: Report,
        count: Callable[[int], object],
    ) -> None:
        if batch < 1:
            raise InvalidParamsError("batch: it must be at least 1")
        batches = iter(lambda: list(itertools.islice(pictures, batch)), [])
        issued: set[str] = set()
        with contextlib.closing(self._gather(job, batches)) as results:
            for result in results:
                report.add(result)
                self._warn(result.warnings, issued)
                count(1)

    @_as_our_errors()
    def _run(
        self,
        scene: Scene,
        numbered: Iterable[tuple[int, Variant]],
        total: int | None,
        output: Outputs,
        batch: int,
        progress: bool | None,
        params: Json,
        fps: float | None = None,
    ) -> Report:
        """With `fps`, the numbers are those of frames, which an EXR records."""
        params, report = plain(params), Report()
        plan = Plan(output, scene.state["hash"], params)
        numbers_frames = fps is not None and any(o["format"] == "exr" for o in plan.outputs)
        if numbers_frames:
            params = {"frame_rate": fps} | params
        if total != 1:
            plan.require_numbers()
        plan.make_folders()
        job = Job(scene, _strictness(scene) | params | {"outputs": plan.outputs}, self.shared_disk)

        def unfinished() -> Iterator[Picture]:
            for number, given in numbered:
                try:
                    variant = plain(given)
                    if not isinstance(variant, dict) or "outputs" in variant:
                        raise InvalidParamsError("a variant must be a dict, without `outputs`")
                except Error as error:
                    report.add(Result(number, error))
                    count(1)
                    continue
                targets = plan.targets(number, variant)
                if all(target.is_finished() for target in targets):
                    report.skipped.append(number)
                    count(1)
                else:
                    own = variant | {"frame": number} if numbers_frames else variant
                    yield Picture(number, own, targets)

        with counter(progress, total) as count:
            self._render(job, unfinished(), batch, report, count)
        report.rendered.sort()
        return report

    def sweep(
        self,
        scene: Scene,
        variants: Iterable[Variant],
        output: Outputs,
        *,
        batch: int = 16,
        progress: bool | None = None,
        **params: Any,
    ) -> Report:
        """Renders each variant to `output`, with its index for the `####`, `batch` to a task."""
        total = len(variants) if isinstance(variants, Sized) else None
        return self._run(scene, enumerate(variants), total, output, batch, progress, params)

    @_as_our_errors()
    def write(
        self,
        scene: Scene,
        dataset: datasets.Dataset,
        variants: Iterable[Variant],
        *,
        batch: int = 16,
        progress: bool | None = None,
        **params: Any,
    ) -> Report:
        """As `photond.datasets.write`, with `batch` variants to a task."""
        refuse_keys(params, "scene", "job")
        report = Report()
        run = Run(dataset, scene.state["hash"], params, report)
        job = Job(scene, _strictness(scene) | run.params, self.shared_disk, dataset)
        with counter(progress, len(variants) if isinstance(variants, Sized) else None) as count:
            left = run.unfinished(variants, count)
            pictures = (Picture(number, variant, [receipt]) for number, variant, receipt in left)
            self._render(job, pictures, batch, report, count)
        run.finish()
        return report

    def animate(
        self,
        scene: Scene,
        frames: Iterable[int],
        output: Outputs,
        *,
        fps: float = 24,
        fixed_seed: bool = False,
        batch: int = 1,
        progress: bool | None = None,
        **params: Any,
    ) -> Report:
        """As photonctl has it: frame N is at `time` + N / fps, and has the seed `seed` + N."""
        params, numbers = plain(params), list(dict.fromkeys(map(int, frames)))
        start, seed = params.pop("time", None) or 0, params.pop("seed", 0)
        if not fps > 0 or not isinstance(start, int | float) or not isinstance(seed, int):
            raise InvalidParamsError("fps must be above 0, time a number, and seed a whole one")
        refuse_keys(params, "frame")
        params.setdefault("motion_interval", 1 / fps)
        numbered = (
            (n, {"time": start + n / fps, "seed": seed if fixed_seed else (seed + n) % SEEDS})
            for n in numbers
        )
        return self._run(scene, numbered, len(numbers), output, batch, progress, params, fps)

    @_as_our_errors()
    def split(
        self,
        scene: Scene,
        output: Outputs,
        *,
        parts: int | None = None,
        by: str = "regions",
        progress: bool | None = None,
        **params: Any,
    ) -> Report:
        """Renders one frame in `parts`, by "regions" or "samples", with one node's bits."""
        params, report = plain(params), Report()
        plan = Plan(output, scene.state["hash"], params)
        picture = Picture(0, {}, plan.targets())
        if all(target.is_finished() for target in picture.targets):
            return Report(skipped=[0])
        plan.make_folders()
        if parts is None:
            parts = PARTS_PER_WORKER * max(len(self.dask.nthreads()), 1)
        cuts = cutting.cut(params, parts, by)
        # A wrong output key should fail now, and not after all the work.
        trial = (
            _strictness(scene)
            | params
            | {"outputs": plan.outputs, "spp": 1, "region": [0, 0, 1, 1]}
        )
        issued: set[str] = set()
        warnings, rays = self._result(self._submit(tasks.try_out, Job(scene, trial)))
        self._warn(warnings, issued)
        if cutting.regions_repeat_work(params, cuts, rays):
            cuts = cutting.cut(params, parts, "samples")
        settings = {key: value for key, value in params.items() if key not in cutting.OUTPUT_KEYS}
        job = Job(scene, settings | {"passes": cutting.passes_for(params, plan.outputs)})
        ending = {key: value for key, value in params.items() if key in cutting.OUTPUT_KEYS}
        last_job = Job(scene, ending | {"outputs": plan.outputs}, self.shared_disk)

        leaves = [self._submit(tasks.render_part, job, part) for part in cuts]
        tops = cutting.reduce(leaves, lambda group: self._submit(tasks.merge_parts, job, *group))
        root = self._submit(tasks.finish_picture, last_job, picture, *tops)
        arrivals = distributed.as_completed(leaves, loop=self.dask.loop)
        del leaves, tops  # Dask frees a film once it is merged, unless its future is still held.
        try:
            with counter(progress, len(cuts), unit="part") as count:
                for leaf in arrivals:
                    if self._retries(leaf):
                        arrivals.add(leaf)
                    elif leaf.status == "error":
                        leaf.result()
                    else:
                        count(1)
                (result,) = self._result(root)
                report.add(result)
                self._warn(result.warnings, issued)
        finally:
            self._clean_up(self.dask.cancel, [root, *arrivals.futures])
        return report
