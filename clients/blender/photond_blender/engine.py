"""The render engine, which hands each of Blender's calls on."""

from pathlib import Path
from typing import Any, ClassVar

import bpy

import photond

from . import export, passes, viewport
from .bakes import Cancelled
from .final import FinalRender

NAME = "PHOTOND"


def _check_cycles(scene: Any) -> None:
    if not hasattr(scene, "cycles"):
        raise photond.Error("turn on the Cycles add-on, whose settings photond uses")


class Engine(bpy.types.RenderEngine):  # type: ignore[misc]
    bl_idname = NAME
    bl_label = "photond"
    bl_use_eevee_viewport = True  # For Material Preview.
    bl_use_shading_nodes_custom = False
    bl_use_postprocess = True

    # While this is set, a render of this view layer writes these frames to this folder.
    exporting: ClassVar[tuple[str, Path, range] | None] = None
    _viewport: viewport.Viewport | None = None

    def render(self, depsgraph: Any) -> None:
        try:
            _check_cycles(depsgraph.scene)
            if Engine.exporting is None:
                FinalRender(self, depsgraph).run(is_shown=not bpy.app.background)
            elif Engine.exporting[0] == depsgraph.view_layer.name:
                export.write(self, depsgraph, *Engine.exporting[1:])
        except Cancelled:
            pass
        except (photond.Error, OSError) as error:
            # The error shows in the window, and the report ends the job.
            self.error_set(f"photond: {error}")
            self.report({"ERROR"}, f"photond: {error}")

    def update_render_passes(self, scene: Any = None, layer: Any = None) -> None:
        self.register_pass(scene, layer, "Combined", 4, "RGBA", "COLOR")
        for each in passes.passes_of(scene, layer) if hasattr(scene, "cycles") else ():
            self.register_pass(
                scene, layer, each.name, len(each.channels), each.channels, each.type
            )

    def view_update(self, context: Any, depsgraph: Any) -> None:
        try:
            _check_cycles(depsgraph.scene)
            if self._viewport is None:
                self._viewport = viewport.Viewport()
                viewport.watch(self, self._viewport)
            self._viewport.update(depsgraph, context.space_data)
        except (photond.Error, OSError) as error:
            self.update_stats("photond", str(error))
            if self._viewport:  # Its status is shown at each redraw.
                self._viewport.stream.error = str(error)

    def view_draw(self, context: Any, depsgraph: Any) -> None:
        if self._viewport:
            if self._viewport.has_new_bakes:
                self.view_update(context, depsgraph)
            self._viewport.look(context, depsgraph, self.get_preview_pixel_size(depsgraph.scene))
            self._viewport.draw(self, context, depsgraph.scene)
            self.update_stats("photond", self._viewport.status)
