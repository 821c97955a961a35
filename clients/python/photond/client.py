"""The requests that a daemon takes, as methods."""

import functools
import os
from collections.abc import Generator, Iterable, Mapping, Sized
from typing import TYPE_CHECKING, Any, Literal, cast

from . import progress as bars
from . import subscription, sweep, upload
from .address import default_address
from .arrays import Place, Put, fit_arrays, has_arrays
from .batch import Batch
from .batch_request import (
    copy_into,
    layout_params,
    passes_of,
    poses_as_bytes,
    sent_variants,
    targets_of,
    wants_card,
)
from .batch_transfer import Transfer
from .buffers import Buffers, buffer_for_each_output, one_buffer
from .bundle import Bundle, Source, content_of
from .errors import DeviceWarning, InvalidParamsError, LimitError, SceneWarning, warn
from .files import AnyPath, Bytes, as_folders
from .frame import Frame, Output, picture_params, variant_params
from .params import (
    BatchParams,
    BatchVariant,
    CheckpointLoadParams,
    CheckpointSaveParams,
    Document,
    DocumentPatch,
    FilmMergeParams,
    FrameGetParams,
    FrameSubscribeParams,
    RenderParams,
    SceneEditParams,
    SceneLoadParams,
    SweepParams,
    Variant,
    ViewSetParams,
)
from .values import Array, Json, encode, is_array, refusal
from .wire import NOTHING, Pool

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack  # Python 3.10 lacks them.

Film = Frame | Output | Bytes | AnyPath


def _with_files(params: Mapping[str, Any], files: Mapping[str, str]) -> Json:
    """Adds to the parameter `files`. The caller's own entries win."""
    return {**params, "files": {**files, **params.get("files", {})}} if files else dict(params)


class Client:
    """Keyword arguments are the protocol's parameters. Threads and forks may share a client.

    An exception during a request, such as Ctrl-C, cancels it and leaves the client usable. A copy
    that is made by pickling connects to the same daemon.
    """

    def __init__(self, address: str | None = None, token: str | None = None) -> None:
        self.address = default_address() if address is None else address
        self._pool = Pool(self.address, token)
        self._places: dict[str, Place] = {}
        self.hello: Json = self._pool.ask("hello", b"{}")[0]
        self._max_request_bytes: int = self.hello.get("limits", {}).get(
            "max_request_bytes", 1 << 20
        )
        for message in self.hello.get("warnings", []):
            self._warn(message, DeviceWarning)

    def __getstate__(self) -> Json:
        return {**vars(self), "_places": {}}

    def _warn(self, message: str, category: type[Warning]) -> None:
        warn(message, category)

    def _report(self, result: Json) -> Json:
        """Issues a result's warnings, but for those of `hello`, which many results repeat."""
        for message in result.get("warnings", []):
            if message not in self.hello.get("warnings", []):
                self._warn(message, SceneWarning)
        return result

    def close(self) -> None:
        self._pool.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<photond at {self.address}, on {self.hello.get('device_name')}>"

    def _ask(
        self,
        method: str,
        params: Mapping[str, Any],
        buffers: Buffers = one_buffer,
        attachment: Bytes = NOTHING,
        descriptor: int | None = None,
    ) -> tuple[Json, list[memoryview]]:
        if len(text := encode(params)) > self._max_request_bytes:
            raise LimitError(
                f"the request's {len(text)} bytes are above "
                f"max_request_bytes ({self._max_request_bytes})"
            )
        with bars.follower(bool(params.get("progress"))) as show:
            return self._pool.ask(method, text, show, attachment, buffers, descriptor)

    def _picture(self, method: str, params: Mapping[str, Any]) -> Frame:
        facts, files = self._ask(method, picture_params(params), buffer_for_each_output)
        return Frame(self._report(facts), files)

    def call(self, method: str, /, **params: Any) -> Json:
        """Any method's result. With the encoding `binary`, the bytes are under "data"."""
        if params.get("encoding") == "raw":
            raise InvalidParamsError('encoding: "raw" has no reply; use "binary"')
        result, data = self._ask(method, self._send_arrays(method, params, self.put))
        return {**result, "data": data[0]} if data else result

    def status(self) -> Json:
        return self.call("status")

    def put(self, file: Film) -> str:
        """Uploads bytes, a frame or a local file, unless the daemon has it. Gives its hash."""
        if isinstance(file, Frame | Output):
            file = file.data
        content = content_of(file) if isinstance(file, str | os.PathLike) else file
        return upload.put(self._pool, content, self._max_request_bytes)

    def _bundle(self, put: Put) -> Bundle:
        return Bundle(lambda params: self.call("asset.resolve", **params), put)

    def _send_arrays(self, method: str, params: Mapping[str, Any], put: Put) -> Json:
        """Uploads the bulk arrays of a request or a variant, and gives its parameters."""
        try:
            if not has_arrays(params):
                return dict(params)
            if method not in self._places:
                self._places[method] = Place.of_params(self.call("rpc.discover", method=method))
            return _with_files(*fit_arrays(params, self._places[method], put))
        except RecursionError:
            raise refusal((), "it contains itself") from None

    def _patch_folders(self, upload: bool, assets: Iterable[AnyPath]) -> list[AnyPath] | None:
        """The folders that a patch's files are uploaded from, or None if they are not uploaded."""
        if not upload:
            self._ignore(assets)
        return as_folders(assets) if upload else None

    def _ignore(self, assets: Iterable[AnyPath]) -> None:
        if as_folders(assets):
            message = "assets is ignored: without `upload`, the daemon reads only its own roots"
            self._warn(message, SceneWarning)

    def _send_files(
        self, method: str, folders: list[AnyPath] | None, params: Mapping[str, Any], put: Put
    ) -> Json:
        """Uploads the arrays of a request or a variant, and from `folders` its patch's files."""
        params = self._send_arrays(method, params, put)
        if folders is None or not isinstance(params.get("patch"), Mapping):
            return params
        sent = self._bundle(put).of_patch(params["patch"], folders)
        return _with_files({**params, "patch": sent["patch"]}, sent["files"])

    def upload(self, source: Document | Source, assets: Iterable[AnyPath] = ()) -> Json:
        """Sends a model or document with its files. Gives `path` and `files` for `scene.load`."""
        arrays = self._send_arrays("scene.load", {"document": source}, self.put)
        sent = self._bundle(self.put).of_model(arrays["document"], as_folders(assets))
        return _with_files(sent, arrays.get("files", {}))

    def _load(self, source: Source, assets: Iterable[AnyPath], params: Json) -> Json:
        self._ignore(assets)
        key = "document" if isinstance(source, Mapping) else "path"
        return self.call("scene.load", **{key: source, **params})

    def load(
        self,
        source: Document | Source,
        *,
        upload: bool = False,
        assets: Iterable[AnyPath] = (),
        **params: "Unpack[SceneLoadParams]",
    ) -> Json:
        """Loads a document or a file: from the asset roots, or with `upload` from this machine."""
        if not upload:
            return self._report(self._load(source, assets, dict(params)))
        sent = self.upload(source, assets)
        return self._report(
            self.call("scene.load", path=sent["path"], **_with_files(params, sent["files"]))
        )

    def edit(
        self,
        patch: DocumentPatch | Mapping[str, Any],
        *,
        upload: bool = False,
        assets: Iterable[AnyPath] = (),
        **params: "Unpack[SceneEditParams]",
    ) -> Json:
        """Changes a scene. With `upload`, the files that the patch names come from this machine."""
        folders = self._patch_folders(upload, assets)
        sent = self._send_files("scene.edit", folders, {"patch": patch, **params}, self.put)
        return self._report(self._ask("scene.edit", sent)[0])

    def unload(self, scene: str = "default") -> None:
        self.call("scene.unload", scene=scene)

    def render(
        self,
        *,
        upload: bool = False,
        assets: Iterable[AnyPath] = (),
        **params: "Unpack[RenderParams]",
    ) -> Frame:
        """One finished picture: NPY unless `format` says otherwise. `aov` may list several.

        `upload` and `assets` are as in `edit`, for the `patch`.
        """
        folders = self._patch_folders(upload, assets)
        return self._picture("render", self._send_files("render", folders, params, self.put))

    def sweep(
        self,
        variants: Iterable[Variant | Mapping[str, Any]],
        *,
        start: int = 0,
        chunk: int = 512,
        progress: bool | None = None,
        upload: bool = False,
        assets: Iterable[AnyPath] = (),
        **params: "Unpack[SweepParams]",
    ) -> Generator[Frame, None, None]:
        """A frame for each variant from index `start` on, in order. Closing it cancels the rest.

        Variants are read up to two chunks ahead. One that fails gives a frame with an `error`.
        `upload` and `assets` are as in `edit`, for the `patch` of the sweep and of each variant.
        """
        if start < 0 or chunk < 1:
            raise InvalidParamsError("start must be at least 0, and chunk at least 1")
        if isinstance(variants, Mapping):
            raise InvalidParamsError("variants: it must be a series of dicts, not one")
        folders = self._patch_folders(upload, assets)
        given = sweep.snapshot(self._send_files("sweep", folders, params, self.put))
        shared = picture_params(given)

        def send_files(variant: Mapping[str, Any], put: Put) -> Json:
            return self._send_files("sweep", folders, variant_params(variant, given), put)

        # A sweep is many requests, so `if_hash` stops it if the scene changes between them.
        for scene in self.status()["scenes"]:
            if scene["scene"] == shared.get("scene", "default"):
                shared.setdefault("if_hash", scene["hash"])
        total = len(variants) if isinstance(variants, Sized) else None
        quota = self.hello.get("limits", {}).get("upload_quota_bytes", 0)
        upload_bytes = min(quota // sweep.QUOTA_SHARES, sweep.MAX_UPLOAD_BYTES)
        limits = sweep.ChunkLimits(chunk, self._max_request_bytes, upload_bytes)
        frames = sweep.run(
            self._pool, shared, variants, start, limits, send_files, self.put, self._report
        )
        return self._counted(frames, progress, total, start)

    def _counted(
        self,
        frames: Generator[Frame, None, None],
        wanted: bool | None,
        total: int | None,
        start: int,
    ) -> Generator[Frame, None, None]:
        """Shows progress and warnings. Its `self` keeps a private daemon alive during the sweep."""
        try:
            with bars.counter(wanted, total, start) as count:
                for frame in frames:
                    count(1)
                    if not frame.error:
                        self._report(frame.facts)
                    yield frame
        finally:
            frames.close()

    @functools.cached_property
    def _transfer(self) -> Transfer:
        return Transfer(self.address, self.hello)

    def batch(
        self,
        variants: Iterable[BatchVariant | Mapping[str, Any]] | Array | None = None,
        *,
        poses: Array | Iterable[Array] | None = None,
        device: Literal["cpu", "cuda"] = "cpu",
        out: Array | Mapping[str, Array] | None = None,
        upload: bool = False,
        assets: Iterable[AnyPath] = (),
        **params: "Unpack[BatchParams]",
    ) -> Batch:
        """Many pictures of one size, as an array for each pass.

        Give `variants`, or `poses` of shape (N, 4, 4) for the camera's `matrix`, or both.
        With the `device` "cuda" the arrays stay on the card, if this process can use it.
        `out` is an array or a tensor to fill, or a dict of those by pass.
        """
        if device not in ("cpu", "cuda"):
            raise InvalidParamsError(f'device: it must be "cpu" or "cuda", not {device!r}')
        if poses is None and is_array(variants):
            variants, poses = None, cast(Array, variants)
        folders = self._patch_folders(upload, assets)
        sent = self._send_files("batch", folders, params, self.put)
        if variants is not None:
            send = functools.partial(self._send_files, "batch", folders, put=self.put)
            sent["variants"] = sent_variants(variants, send)
        attachment = NOTHING if poses is None else poses_as_bytes(poses)
        if attachment:
            sent["bytes"] = len(attachment)
        elif variants is None:
            raise InvalidParamsError("give `variants`, or `poses`")

        def ask(more: Json, descriptor: int | None) -> tuple[Json, memoryview]:
            facts, data = self._ask("batch", sent | more, one_buffer, attachment, descriptor)
            return facts, data[0]

        layout: Json = {"array_bytes": 0}
        if out is not None or self._transfer.needs_size:
            layout = self._ask("batch.layout", layout_params(sent))[0]
        passes = passes_of(sent)
        targets = {} if out is None else targets_of(out, passes, layout)
        on_card = device == "cuda" or wants_card(out)
        batch = self._transfer.receive(ask, layout["array_bytes"], on_card)
        batch.arrays = {
            aov: copy_into(targets[aov], batch[aov]) if aov in targets else batch[aov]
            for aov in passes
        }
        self._report(batch.facts)
        return batch

    def set_view(self, view: str = "default", **params: "Unpack[ViewSetParams]") -> Json:
        """Changes a view, which renders in the background."""
        return self._report(self.call("view.set", view=view, **params))

    def frame(self, view: str = "default", **params: "Unpack[FrameGetParams]") -> Frame:
        """A view's picture so far, or with `wait` the finished one."""
        return self._picture("frame.get", {"view": view, **params})

    def subscribe(
        self, view: str = "default", **params: "Unpack[FrameSubscribeParams]"
    ) -> Generator[Frame, None, None]:
        """A view's pictures as it changes and converges. A slow reader gets only recent ones.

        The subscription lasts from the first frame that is asked for until the generator is closed.
        """
        yield from subscription.run(
            self._pool, picture_params({"view": view, **params}), self._report
        )

    def save_checkpoint(self, name: str, **params: "Unpack[CheckpointSaveParams]") -> Json:
        return self.call("checkpoint.save", name=name, **params)

    def load_checkpoint(self, name: str, **params: "Unpack[CheckpointLoadParams]") -> Json:
        return self.call("checkpoint.load", name=name, **params)

    def checkpoints(self) -> list[Json]:
        return list(self.call("checkpoint.list")["checkpoints"])

    def delete_checkpoint(self, name: str) -> None:
        self.call("checkpoint.delete", name=name)

    def resume(
        self, film: Film, *, spp: int | None = None, **params: "Unpack[CheckpointLoadParams]"
    ) -> Json:
        """Makes a view from any node's film, which renders on to `spp` or to the film's target."""
        state = self.call("checkpoint.load", upload=self.put(film), **params)
        if spp is not None:
            state["target_spp"] = self.set_view(state["view"], spp=spp)["spp"]
        return state

    def merge(self, films: Iterable[Film], **params: "Unpack[FilmMergeParams]") -> Frame:
        """Joins regions and sample ranges, made with `format="film"`, into one picture."""
        if isinstance(films, str | bytes):
            raise InvalidParamsError("films: it must be a list")
        return self._picture("film.merge", {"films": [self.put(f) for f in films], **params})


def connect(address: str | None = None, token: str | None = None) -> Client:
    """To `unix:PATH` or `tcp:HOST:PORT`; by default $PHOTOND_ADDRESS, or the default socket."""
    return Client(address, token)
