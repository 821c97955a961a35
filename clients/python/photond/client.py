"""The requests that a daemon takes, as methods."""

import functools
import os
from collections.abc import Callable, Generator, Iterable, Mapping, Sized
from typing import TYPE_CHECKING, Any

from . import progress as bars
from . import sweep, upload
from .address import default_address
from .arrays import has_arrays, send_arrays
from .bundle import Bundle, Source, content_of
from .errors import DeviceWarning, InvalidParamsError, LimitError, SceneWarning, warn
from .files import AnyPath, Bytes, as_folders
from .frame import Frame, Output, picture_params, variant_params
from .sweep import Variant
from .wire import Json, Pool, encode

if TYPE_CHECKING:
    from typing import Self  # Python 3.10 lacks it.

Film = Frame | Output | Bytes | AnyPath


def _with_files(params: Mapping[str, Any], files: Mapping[str, str]) -> Json:
    """Adds to the parameter `files`. The caller's own entries win."""
    return {**params, "files": {**files, **params.get("files", {})}} if files else dict(params)


class Client:
    """Keyword arguments are the protocol's parameters. Threads and forks may share a client.

    An exception during a request, such as Ctrl-C, cancels it and leaves the client usable.
    """

    def __init__(self, address: str | None = None, token: str | None = None) -> None:
        self.address = default_address() if address is None else address
        self._pool = Pool(self.address, token)
        self.hello: Json = self._pool.ask("hello", b"{}")[0]
        self._max_request_bytes: int = self.hello.get("limits", {}).get(
            "max_request_bytes", 1 << 20
        )
        for message in self.hello.get("warnings", []):
            self._warn(message, DeviceWarning)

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

    def _ask(self, method: str, params: Mapping[str, Any]) -> tuple[Json, memoryview]:
        if len(text := encode(params)) > self._max_request_bytes:
            raise LimitError(
                f"the request's {len(text)} bytes are above "
                f"max_request_bytes ({self._max_request_bytes})"
            )
        with bars.follower(bool(params.get("progress"))) as show:
            return self._pool.ask(method, text, show)

    def _picture(self, method: str, params: Mapping[str, Any]) -> Frame:
        facts, attachment = self._ask(method, picture_params(params))
        return Frame(self._report(facts), attachment)

    def call(self, method: str, /, **params: Any) -> Json:
        """Any method's result. With the encoding `binary`, the bytes are under "data"."""
        if params.get("encoding") == "raw":
            raise InvalidParamsError('encoding: "raw" has no reply; use "binary"')
        result, attachment = self._ask(method, params)
        return {**result, "data": attachment} if "bytes" in result else result

    def status(self) -> Json:
        return self.call("status")

    def put(self, file: Film) -> str:
        """Uploads bytes, a frame or a local file, unless the daemon has it. Gives its hash."""
        if isinstance(file, Frame | Output):
            file = file.data
        content = content_of(file) if isinstance(file, str | os.PathLike) else file
        return upload.put(self._pool, content, self._max_request_bytes)

    @functools.cached_property
    def _document_schema(self) -> Json:
        return dict(self.call("rpc.discover", method="hello")["components"]["schemas"]["document"])

    def _bundle(self, put: Callable[[Bytes], str]) -> Bundle:
        return Bundle(lambda params: self.call("asset.resolve", **params), put)

    def _send_arrays(
        self, params: Mapping[str, Any], key: str, put: Callable[[Bytes], str]
    ) -> Json:
        """Uploads the arrays of the document or the patch under `key`."""
        if not isinstance(params.get(key), Mapping) or not has_arrays(params[key]):
            return dict(params)
        document, files = send_arrays(params[key], self._document_schema, put)
        return _with_files({**params, key: document}, files)

    def _patch_folders(self, upload: bool, assets: Iterable[AnyPath]) -> list[AnyPath] | None:
        """The folders that a patch's files are uploaded from, or None if they are not uploaded."""
        if not upload:
            self._ignore(assets)
        return as_folders(assets) if upload else None

    def _ignore(self, assets: Iterable[AnyPath]) -> None:
        if as_folders(assets):
            message = "assets is ignored: without `upload`, the daemon reads only its own roots"
            self._warn(message, SceneWarning)

    def _send_patch_files(
        self, folders: list[AnyPath] | None, params: Mapping[str, Any], put: Callable[[Bytes], str]
    ) -> Json:
        """Uploads what the `patch` of a request or a variant needs, and gives its parameters."""
        params = self._send_arrays(params, "patch", put)
        if folders is None or not isinstance(params.get("patch"), Mapping):
            return params
        sent = self._bundle(put).of_patch(params["patch"], folders)
        return _with_files({**params, "patch": sent["patch"]}, sent["files"])

    def upload(self, source: Source, assets: Iterable[AnyPath] = ()) -> Json:
        """Sends a model or document with its files. Gives `path` and `files` for `scene.load`."""
        arrays = self._send_arrays({"source": source}, "source", self.put)
        sent = self._bundle(self.put).of_model(arrays["source"], as_folders(assets))
        return _with_files(sent, arrays.get("files", {}))

    def _load(self, source: Source, assets: Iterable[AnyPath], params: Json) -> Json:
        self._ignore(assets)
        key = "document" if isinstance(source, Mapping) else "path"
        return self.call("scene.load", **self._send_arrays({key: source, **params}, key, self.put))

    def load(
        self, source: Source, *, upload: bool = False, assets: Iterable[AnyPath] = (), **params: Any
    ) -> Json:
        """Loads a document or a file: from the asset roots, or with `upload` from this machine."""
        if not upload:
            return self._report(self._load(source, assets, params))
        sent = self.upload(source, assets)
        return self._report(
            self.call("scene.load", path=sent["path"], **_with_files(params, sent["files"]))
        )

    def edit(
        self,
        patch: Mapping[str, Any],
        *,
        upload: bool = False,
        assets: Iterable[AnyPath] = (),
        **params: Any,
    ) -> Json:
        """Changes a scene. With `upload`, the files that the patch names come from this machine."""
        folders = self._patch_folders(upload, assets)
        params = self._send_patch_files(folders, {"patch": patch, **params}, self.put)
        return self._report(self.call("scene.edit", **params))

    def unload(self, scene: str = "default") -> None:
        self.call("scene.unload", scene=scene)

    def render(
        self, *, upload: bool = False, assets: Iterable[AnyPath] = (), **params: Any
    ) -> Frame:
        """One finished picture: NPY unless `format` says otherwise. `aov` may list several.

        `upload` and `assets` are as in `edit`, for the `patch`.
        """
        folders = self._patch_folders(upload, assets)
        return self._picture("render", self._send_patch_files(folders, params, self.put))

    def sweep(
        self,
        variants: Iterable[Variant],
        *,
        start: int = 0,
        chunk: int = 512,
        progress: bool | None = None,
        upload: bool = False,
        assets: Iterable[AnyPath] = (),
        **params: Any,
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
        given = sweep.snapshot(self._send_patch_files(folders, params, self.put))
        params = picture_params(given)

        def send_files(variant: Variant, put: Callable[[Bytes], str]) -> Json:
            return self._send_patch_files(folders, variant_params(variant, given), put)

        # A sweep is many requests, so `if_hash` stops it if the scene changes between them.
        for scene in self.status()["scenes"]:
            if scene["scene"] == params.get("scene", "default"):
                params.setdefault("if_hash", scene["hash"])
        total = len(variants) if isinstance(variants, Sized) else None
        quota = self.hello.get("limits", {}).get("upload_quota_bytes", 0)
        upload_bytes = min(quota // sweep.QUOTA_SHARES, sweep.MAX_UPLOAD_BYTES)
        limits = sweep.ChunkLimits(chunk, self._max_request_bytes, upload_bytes)
        frames = sweep.run(
            self._pool, params, variants, start, limits, send_files, self.put, self._report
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

    def set_view(self, view: str = "default", **params: Any) -> Json:
        """Changes a view, which renders in the background."""
        return self._report(self.call("view.set", view=view, **params))

    def frame(self, view: str = "default", **params: Any) -> Frame:
        """A view's picture so far, or with `wait` the finished one."""
        return self._picture("frame.get", {"view": view, **params})

    def save_checkpoint(self, name: str, **params: Any) -> Json:
        return self.call("checkpoint.save", name=name, **params)

    def load_checkpoint(self, name: str, **params: Any) -> Json:
        return self.call("checkpoint.load", name=name, **params)

    def checkpoints(self) -> list[Json]:
        return list(self.call("checkpoint.list")["checkpoints"])

    def delete_checkpoint(self, name: str) -> None:
        self.call("checkpoint.delete", name=name)

    def resume(self, film: Film, *, spp: int | None = None, **params: Any) -> Json:
        """Makes a view from any node's film, which renders on to `spp` or to the film's target."""
        state = self.call("checkpoint.load", upload=self.put(film), **params)
        if spp is not None:
            state["target_spp"] = self.set_view(state["view"], spp=spp)["spp"]
        return state

    def merge(self, films: Iterable[Film], **params: Any) -> Frame:
        """Joins regions and sample ranges, made with `format="film"`, into one picture."""
        if isinstance(films, str | bytes):
            raise InvalidParamsError("films: it must be a list")
        return self._picture("film.merge", {"films": [self.put(f) for f in films], **params})


def connect(address: str | None = None, token: str | None = None) -> Client:
    """To `unix:PATH` or `tcp:HOST:PORT`; by default $PHOTOND_ADDRESS, or the default socket."""
    return Client(address, token)
