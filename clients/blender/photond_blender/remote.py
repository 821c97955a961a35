"""A scene in the daemon, which is kept equal to a document by sending only what differs."""

import concurrent.futures
import contextlib
import contextvars
import secrets

import photond

from . import blobs
from .blobs import Json

UPLOADS_AT_ONCE = 8  # Each file takes two round trips, which would add up over a network.
IDLE_SECONDS = 1800  # After this, the daemon unloads the scene of a Blender that has gone.


def merge_patch(old: Json, new: Json) -> Json:
    """The JSON Merge Patch that turns `old` into `new`."""
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        before = old.get(key)
        if value is not before and value != before:
            are_dicts = isinstance(value, dict) and isinstance(before, dict)
            patch[key] = merge_patch(old[key], value) if are_dicts else value
    return patch


class RemoteScene:
    def __init__(self, client: photond.Client) -> None:
        self.client = client
        self.name = f"blender-{secrets.token_hex(8)}"
        self.warnings: list[str] = []  # The daemon's, of the document.
        self.sent: Json = {}  # The last document or patch, and its `files`.
        self._document: Json | None = None

    def _upload(self, document: Json) -> dict[str, str]:
        files, put = blobs.files_of(document), self.client.put
        with concurrent.futures.ThreadPoolExecutor(UPLOADS_AT_ONCE) as pool:
            # Each upload has the caller's context, so that it can be interrupted with the caller.
            work = [pool.submit(contextvars.copy_context().run, put, p) for p in files.values()]
        return {name: each.result() for name, each in zip(files, work, strict=True)}

    def _ask(self, method: str, key: str, document: Json, **params: object) -> None:
        self.sent = {key: document, "files": self._upload(document)}
        reply = self.client.call(method, scene=self.name, **self.sent, **params)
        self.warnings = reply.get("warnings", [])

    def send(self, document: Json) -> None:
        """If this fails, the next call loads the whole document, whose files are there by then."""
        old, self._document = self._document, None
        if old is not None:
            with contextlib.suppress(photond.NotFoundError):  # The daemon has unloaded the scene.
                self._ask("scene.edit", "patch", merge_patch(old, document))
                self._document = document
                return
        self._ask("scene.load", "document", document, ttl=IDLE_SECONDS)
        self._document = document

    def unload(self) -> None:
        if self._document is not None:
            self._document = None
            with contextlib.suppress(photond.Error):
                self.client.unload(self.name)
