"""The rendered viewport. Blender's thread never waits for the daemon or for a bake."""

import contextlib
import threading
from typing import Any

import bpy

import photond

from . import cameras, passes, settings
from .bakes import Baker
from .blobs import Array, Json
from .remote import IDLE_SECONDS, RemoteScene
from .scenes import SceneReader
from .session import SESSION, Target, Task

# While the view changes, its pictures are this much smaller, since floats are slow to send.
COARSE_PIXEL, SETTLE_SECONDS = 4, 0.2
MAX_FPS = 30
TICK_SECONDS = 1 / MAX_FPS


class Stream:
    """Sends the newest document and settings in one thread, and receives frames in another."""

    def __init__(self) -> None:
        self.frame: photond.Frame | None = None
        self.error = ""
        self.remote: RemoteScene | None = None
        self._changed = threading.Condition()
        self._wanted: Json = {}
        self._is_new = self._is_closed = False
        self._sent: Json = {}
        self._settled: Json | None = None  # What was last sent at its full size.
        self._revision = 0
        self._receiver: Task[None] | None = None
        self._sender = Task(self._send_changes)

    def want(self, **wanted: Json | Target) -> None:
        """Takes a `target`, a `document`, a `view` and an `output`, and starts once it has all."""
        with self._changed:
            if any(value != self._wanted.get(key) for key, value in wanted.items()):
                self._wanted = self._wanted | wanted
                self._is_new = len(self._wanted) == 4
                self._changed.notify()

    @property
    def is_idle(self) -> bool:
        """Whether all that is wanted has been sent."""
        return self._settled is self._wanted

    def is_current(self, frame: photond.Frame) -> bool:
        return self.is_idle and frame.facts["revision"] >= self._revision

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _receive(self, client: photond.Client, view: str, output: Json) -> None:
        try:
            with contextlib.closing(client.subscribe(view, max_fps=MAX_FPS, **output)) as frames:
                for frame in frames:
                    self.error = str(frame.error or "")
                    self.frame = self.frame if frame.error else frame
        except photond.Error as error:
            self.error = str(error)

    def _stop_receiving(self) -> None:
        if self._receiver:
            self._receiver.stop()
        self._receiver = None

    def _send(self, wanted: Json, pixel: int) -> None:
        client = SESSION.client(wanted["target"])
        self.error = ""
        if self._receiver and self._receiver.future.done():
            self._receiver, self._sent = None, {}
        if self.remote is None or self.remote.client is not client:
            self.remote, self._sent = RemoteScene(client), {}
        if wanted["output"] != self._sent.get("output"):
            self._stop_receiving()
        if wanted["document"] is not self._sent.get("document"):
            self.remote.send(wanted["document"])
        name, view = self.remote.name, wanted["view"]
        size = {side: max(view[side] // pixel, 1) for side in ("width", "height")}
        state = client.call("view.set", view=name, scene=name, ttl=IDLE_SECONDS, **view | size)
        self._revision = state["revision"]
        self._receiver = self._receiver or Task(
            lambda: self._receive(client, name, wanted["output"])
        )
        self._sent = wanted

    def _send_changes(self) -> None:
        is_coarse = False
        while True:
            with self._changed:
                seconds = SETTLE_SECONDS if is_coarse else None
                self._changed.wait_for(lambda: self._is_new or self._is_closed, seconds)
                if self._is_closed:
                    break
                wanted, is_coarse, self._is_new = self._wanted, self._is_new, False
            try:
                self._send(wanted, COARSE_PIXEL if is_coarse else 1)
            except (photond.Error, OSError) as error:
                self.error, self._sent, is_coarse = str(error), {}, False
            self._settled = None if is_coarse else wanted
        self._stop_receiving()
        if self.remote:
            with contextlib.suppress(photond.Error):
                self.remote.client.call("view.delete", view=self.remote.name)
            self.remote.unload()


class Viewport:
    def __init__(self) -> None:
        self.stream = Stream()
        self._baker = Baker(SESSION.oven())
        self._reader: SceneReader | None = None
        self._settings: Json = {}
        self._scene_name = ""
        self._lost: list[str] = []
        self._seen: tuple[object, ...] = ()
        self._texture: tuple[photond.Frame, float, Any] | None = None

    def update(self, depsgraph: Any, space: Any) -> None:
        target = Target.chosen()
        self._baker.withdraw()
        if self._reader is None:
            reader = SceneReader(self._baker, space)
            reader.read(depsgraph)
            self._reader = reader
        else:
            self._reader.space = space
            self._reader.update(depsgraph)
        scene, document = depsgraph.scene_eval, self._reader.document()
        has_alpha = scene.render.film_transparent
        self._settings = settings.viewport(scene, document) | {"passes": ["alpha"] * has_alpha}
        output: Json = {"aov": ["color", "alpha"][: 1 + has_alpha]}
        output |= {"denoise": scene.cycles.use_preview_denoising}
        self.stream.want(target=target, document=document, output=output)
        self._scene_name, self._lost = scene.name, self._reader.lost()
        self._list_lost()

    def _list_lost(self) -> None:
        remote = self.stream.remote
        SESSION.lost[self._scene_name] = self._lost + (remote.warnings if remote else [])

    def look(self, context: Any, depsgraph: Any, pixel_size: int) -> None:
        region, view = context.region, context.region_data
        camera = cameras.of_matrices(view.view_matrix.inverted(), view.window_matrix)
        item = context.space_data.camera
        if view.view_perspective == "CAMERA" and item and item.type == "CAMERA":
            camera |= cameras.depth_of_field(item.evaluated_get(depsgraph), lambda _: None)
        size = {"width": region.width // pixel_size, "height": region.height // pixel_size}
        self.stream.want(view=self._settings | size | {"camera": camera})

    @property
    def has_new_bakes(self) -> bool:
        return any(each.done() for each in self._baker.pending)

    def take_news(self) -> bool:
        """Whether there is something to draw that there was not at the last call."""
        seen, self._seen = self._seen, (self.stream.frame, self.stream.error)
        if seen != self._seen:
            self._list_lost()
        return seen != self._seen

    @property
    def status(self) -> str:
        frame = self.stream.frame
        if self.stream.error or frame is None:
            return self.stream.error or "Sending the scene"
        is_done = frame.facts["done"] and self.stream.is_current(frame)
        samples = "Rendering Done" if is_done else f"Sample {frame.spp}"
        return samples + (" | Baking nodes" if self._baker.pending else "")

    def pixels(self, frame: photond.Frame, exposure: float) -> Array:
        alpha = frame.outputs[1].array if len(frame.outputs) > 1 else None
        return passes.rgba(frame.array, alpha, exposure)

    def draw(self, engine: Any, context: Any, scene: Any) -> None:
        # These modules cannot be used without a window.
        import gpu
        from gpu_extras.presets import draw_texture_2d

        frame, exposure = self.stream.frame, scene.cycles.film_exposure
        if frame is None:
            return
        if self._texture is None or self._texture[:2] != (frame, exposure):
            pixels = self.pixels(frame, exposure).ravel()
            data = gpu.types.Buffer("FLOAT", pixels.size, pixels)
            texture = gpu.types.GPUTexture((frame.width, frame.height), format="RGBA16F", data=data)
            self._texture = frame, exposure, texture
        gpu.state.blend_set("ALPHA_PREMULT")
        engine.bind_display_space_shader(scene)
        draw_texture_2d(self._texture[2], (0, 0), context.region.width, context.region.height)
        engine.unbind_display_space_shader()
        gpu.state.blend_set("NONE")


def watch(engine: Any, viewport: Viewport) -> None:
    """Has Blender redraw when a frame arrives, and closes the stream when the engine has gone."""

    def tick() -> float | None:
        try:
            if viewport.take_news() or viewport.has_new_bakes:
                engine.tag_redraw()
            engine.is_preview  # noqa: B018 (it raises once Blender has freed the engine)
        except ReferenceError:
            viewport.stream.close()
            return None
        return TICK_SECONDS

    bpy.app.timers.register(tick, persistent=True)
