"""The requests that a daemon takes, as methods."""

import os
import warnings
from collections.abc import Generator, Iterable, Mapping, Sized
from typing import Any, Self

from . import progress as bars
from . import sweep, upload
from .address import default_address
from .bundle import Bundle, Source, content_of
from .errors import Error, InvalidParamsError, LimitError, SceneWarning
from .files import AnyPath, Bytes
from .frame import Frame, Output, picture_params
from .sweep import Variant
from .wire import Json, Pool, encode

Film = Frame | Output | Bytes | AnyPath


def _warn(state: Json) -> Json:
    for message in state["warnings"]:
        warnings.warn(message, SceneWarning, stacklevel=3)
    return state


class Client:
    """Keyword arguments are the protocol's parameters. Threads and forks may share a client.

    An exception during a request, such as Ctrl-C, cancels it and leaves the client usable.
    """

    def __init__(self, address: str | None = None, token: str | None = None) -> None:
        self.address = default_address() if address is None else address
        self._pool = Pool(self.address, token)
        self.hello: Json = self._pool.ask("hello", b"{}")[0]
        self._most_bytes: int = self.hello.get("limits", {}).get("max_request_bytes", 1 << 20)

    def close(self) -> None:
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<photond at {self.address}, on {self.hello.get('device_name')}>"

    def _ask(self, method: str, params: Mapping[str, Any]) -> tuple[Json, memoryview]:
        if len(text := encode(params)) > self._most_bytes:
            raise LimitError(
                f"the request's {len(text)} bytes are above max_request_bytes ({self._most_bytes})"
            )
        with bars.follower(bool(params.get("progress"))) as show:
            return self._pool.ask(method, text, show)

    def _picture(self, method: str, params: Mapping[str, Any]) -> Frame:
        return Frame(*self._ask(method, picture_params(params)))

    def call(self, method: str, /, **params: Any) -> Json:
        """Any method's result. With the encoding `binary`, the bytes are under "data"."""
        if params.get("encoding") == "raw":
            raise InvalidParamsError('encoding: "raw" has no reply; use "binary"')
        result, attachment = self._ask(method, params)
        return {**result, "data": attachment} if "bytes" in result else result

    def status(self) -> Json:
        return self.call("status")

    def put(self, file: Film) -> str:
        """Uploads bytes, a frame's file or a local file, unless it is there. Gives its hash."""
        if isinstance(file, Frame | Output):
            file = file.data
        content = content_of(file) if isinstance(file, str | os.PathLike) else file
        return upload.put(self._pool, content, self._most_bytes)

    def upload(self, source: Source, assets: Iterable[AnyPath] = ()) -> Json:
        """Sends a model or document with its files. Gives `path` and `files` for `scene.load`."""
        bundle, files = Bundle(source, assets), {}
        for name in bundle.names:
            try:
                files[name] = self.put(bundle.read(name))
            except Error as error:
                error.args = (f"{name}: {error}",)
                raise
        return {"path": bundle.path, "files": files}

    def _load(self, source: Source, assets: Iterable[AnyPath], params: Json) -> Json:
        key = "document" if isinstance(source, Mapping) else "path"
        return self.call("scene.load", **{key: source}, **params)

    def load(
        self, source: Source, *, upload: bool = False, assets: Iterable[AnyPath] = (), **params: Any
    ) -> Json:
        """Loads a document or a file: from the asset roots, or with `upload` from this machine."""
        if upload:
            return _warn(self.call("scene.load", **self.upload(source, assets), **params))
        return _warn(self._load(source, assets, params))

    def edit(self, patch: Mapping[str, Any], **params: Any) -> Json:
        return self.call("scene.edit", patch=patch, **params)

    def unload(self, scene: str = "default") -> None:
        self.call("scene.unload", scene=scene)

    def render(self, **params: Any) -> Frame:
        """One finished picture: NPY unless `format` says otherwise. `aov` may list several."""
        return self._picture("render", params)

    def sweep(
        self,
        variants: Iterable[Variant],
        *,
        start: int = 0,
        chunk: int = 512,
        progress: bool | None = None,
        **params: Any,
    ) -> Generator[Frame, None, None]:
        """A frame for each variant from index `start` on, in order. Leaving it cancels the rest.

        Variants are read up to two chunks ahead. One that fails gives a frame with an `error`.
        """
        if start < 0 or chunk < 1:
            raise InvalidParamsError("start must be at least 0, and chunk at least 1")
        if isinstance(variants, Mapping):
            raise InvalidParamsError("variants: it must be a series of dicts, not one")
        params = picture_params(params)
        # A sweep of many requests must not mix two scenes.
        for scene in self.status()["scenes"]:
            if scene["scene"] == params.get("scene", "default"):
                params.setdefault("if_hash", scene["hash"])
        total = len(variants) if isinstance(variants, Sized) else None
        frames = sweep.run(self._pool, params, variants, start, chunk, self._most_bytes)
        return self._counted(frames, progress, total, start)

    def _counted(
        self, frames: Generator[Frame, None, None], wanted: bool | None, total: int | None, at: int
    ) -> Generator[Frame, None, None]:
        """A method, so that a private daemon lives as long as its sweep."""
        try:
            with bars.counter(wanted, total, at) as count:
                for frame in frames:
                    count(1)
                    yield frame
        finally:
            frames.close()

    def set_view(self, view: str = "default", **params: Any) -> Json:
        """Changes a view, which renders in the background."""
        return self.call("view.set", view=view, **params)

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
        """Makes a view from a film of any node. It goes on to `spp`, or to its own target."""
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
