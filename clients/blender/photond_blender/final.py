"""F12, animations and `blender -b`."""

import concurrent.futures
import contextlib
import time
from collections.abc import Callable
from typing import Any

import photond

from . import motion, passes, settings
from .bakes import POLL_SECONDS, Baker, Cancelled
from .blobs import Json
from .session import SESSION, Result, Target, Task

PREVIEWS_PER_SECOND = 1
ORPHAN_SECONDS = 60  # After this, the daemon stops the render of a Blender that has gone.


def waiting_baker(engine: Any) -> Baker:
    def is_cancelled() -> bool:
        if not said:
            said.append(True)
            engine.update_stats("", "Baking nodes")
        return bool(engine.test_break())

    said: list[bool] = []
    oven = SESSION.oven()
    oven.forget_failures()
    return Baker(oven, is_cancelled)


def report_lost(engine: Any, scene: Any, lines: list[str]) -> None:
    """Lists them in the panel, and logs those that the last frame did not have."""
    known = SESSION.lost.get(scene.name, []) if engine.is_animation else []
    SESSION.lost[scene.name] = list(dict.fromkeys(lines))
    for line in SESSION.lost[scene.name]:
        if line not in known or scene.frame_current == scene.frame_start:
            engine.report({"WARNING"}, f"photond: {line}")


class FinalRender:
    """One view layer of one frame."""

    def __init__(self, engine: Any, depsgraph: Any) -> None:
        self._engine, self._depsgraph = engine, depsgraph
        self._latest: photond.Frame | None = None

    def _wait(
        self, work: Callable[[], Result], meanwhile: Callable[[], None] | None = None
    ) -> Result:
        task = Task(work)
        while not concurrent.futures.wait([task.future], POLL_SECONDS).done:
            if self._engine.test_break():
                task.stop()
                task.join()
                raise Cancelled
            if meanwhile:
                meanwhile()
        return task.future.result()

    def _follow(self, client: photond.Client, view: str, is_shown: bool) -> None:
        size: Json = {} if is_shown else {"max_width": 1}
        with contextlib.closing(
            client.subscribe(view, max_fps=PREVIEWS_PER_SECOND, **size)
        ) as frames:
            for self._latest in frames:
                pass

    def _show(self, result: Any, exposure: float, is_shown: bool) -> None:
        frame, self._latest = self._latest, None
        if frame is None:
            return
        target, left = frame.facts["target_spp"], frame.facts.get("seconds_left")
        remaining = f" | Remaining {time.strftime('%H:%M:%S', time.gmtime(left))}" if left else ""
        self._engine.update_stats("", f"Sample {frame.spp}/{target}{remaining}")
        self._engine.update_progress(frame.spp / target)
        if is_shown:
            passes.put(
                result.layers[0].passes["Combined"], passes.rgba(frame.array, None, exposure)
            )
            self._engine.update_result(result)

    def run(self, is_shown: bool) -> None:
        """With `is_shown`, someone watches the picture as it converges."""
        engine, depsgraph = self._engine, self._depsgraph
        scene, layer = depsgraph.scene, depsgraph.view_layer
        target, key = Target.chosen(), (scene.name, layer.name)
        starting = Task(lambda: SESSION.scene(target, key))  # The daemon starts meanwhile.
        engine.update_stats("", "Reading the scene")
        document, timing, lost = motion.read_frame(
            depsgraph,
            lambda: engine.camera_override.evaluated_get(depsgraph),
            waiting_baker(engine),
            engine.frame_set,
            depsgraph.scene_eval.frame_current,
        )
        scene = depsgraph.scene_eval
        wanted = passes.Passes(scene, layer, document, lost.append)
        view = settings.final(scene, layer, document, lost.append) | timing
        engine.update_stats("", "Sending the scene")
        remote = self._wait(starting.future.result)
        self._wait(lambda: remote.send(document))
        client, name = remote.client, remote.name
        report_lost(engine, scene, [*lost, *remote.warnings, *client.hello.get("warnings", [])])
        client.call(
            "view.set", view=name, scene=name, passes=wanted.kept, ttl=ORPHAN_SECONDS, **view
        )
        for each in wanted.wanted:
            engine.add_pass(each.name, len(each.channels), each.channels, layer=layer.name)
        result = engine.begin_result(
            0, 0, engine.resolution_x, engine.resolution_y, layer=layer.name
        )
        outputs, exposure = wanted.outputs, scene.cycles.film_exposure
        following = Task(lambda: self._follow(client, name, is_shown))
        try:
            frame = self._wait(
                lambda: client.frame(name, wait=True, outputs=outputs),
                lambda: self._show(result, exposure, is_shown),
            )
            for field, value in wanted.fill(result, frame).items():
                engine.get_result().stamp_data_add_field(field, value)
            engine.update_progress(1)
        finally:
            following.stop()
            engine.end_result(result)
            with contextlib.suppress(photond.Error):
                client.call("view.delete", view=name)
