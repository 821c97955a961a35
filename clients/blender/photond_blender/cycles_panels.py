"""Shows the panels that Blender shows for Cycles, if photond reads their settings.

Adding the engine to a panel's COMPAT_ENGINES is not enough: Cycles' panels for materials, lights
and worlds consult their base class's set, which all its panels share. So the polls are wrapped.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import bpy
from bl_ui import node_add_menu_shader

from .engine import NAME

# Cycles' panels whose settings photond reads, by the starts of their names.
CYCLES_PANELS = (
    "CYCLES_RENDER_PT_sampling",
    "CYCLES_RENDER_PT_light_paths",
    "CYCLES_RENDER_PT_motion_blur",
    "CYCLES_RENDER_PT_film",
    "CYCLES_RENDER_PT_filter",
    "CYCLES_RENDER_PT_override",
    "CYCLES_RENDER_PT_passes",
    "CYCLES_RENDER_PT_simplify",
    "CYCLES_PT_post_processing",
    "CYCLES_PT_context_material",
    "CYCLES_CAMERA_PT_dof",
    "CYCLES_OBJECT_PT_",
    "CYCLES_LIGHT_PT_",
    "CYCLES_WORLD_PT_",
    "CYCLES_MATERIAL_PT_",
)
UNUSED_PANELS = (
    "preview",
    "guiding",
    "subset",
    "sampling_lights",
    "caustics",
    "_gi",
    "culling",
    "_aov",
    "blur_curve",
    "terminator",
)

_restoring = contextlib.ExitStack()


class _AsCycles:
    """A context that names Cycles where the real one names photond."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self.engine = "CYCLES" if context.engine == NAME else context.engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def _shared_panels() -> Iterator[Any]:
    for panel in bpy.types.Panel.__subclasses__():
        name = panel.__name__
        is_used = name.startswith(CYCLES_PANELS) or panel.__module__.startswith("bl_ui.")
        depends_on_engine = hasattr(panel, "COMPAT_ENGINES") and hasattr(panel, "poll")
        if is_used and depends_on_engine and not any(word in name for word in UNUSED_PANELS):
            yield panel


def _replace(owner: Any, name: str, value: object) -> None:
    if name in vars(owner):
        _restoring.callback(setattr, owner, name, vars(owner)[name])
    else:
        _restoring.callback(delattr, owner, name)
    setattr(owner, name, value)


def _as_cycles(poll: Callable[[Any], object]) -> Callable[[Any], bool]:
    return lambda context: bool(poll(_AsCycles(context)))


def _share(panel: Any) -> None:
    poll = _as_cycles(panel.poll)
    _replace(panel, "poll", classmethod(lambda _, context: poll(context)))


def _draw_panorama(panel: Any, context: Any) -> None:
    """Blender's Lens panel draws these for Cycles alone."""
    camera = context.camera
    if context.engine == NAME and camera.type == "PANO":
        panel.layout.prop(camera, "panorama_type")
        if camera.panorama_type == "FISHEYE_EQUISOLID":
            panel.layout.prop(camera, "fisheye_lens", text="Lens")
        if camera.panorama_type in ("FISHEYE_EQUISOLID", "FISHEYE_EQUIDISTANT"):
            panel.layout.prop(camera, "fisheye_fov")


def register() -> None:
    for panel in _shared_panels():
        _share(panel)
    # The shader editor's Add menu asks this before it offers hair and sheen.
    poll = _as_cycles(node_add_menu_shader.cycles_shader_nodes_poll)
    _replace(node_add_menu_shader, "cycles_shader_nodes_poll", poll)
    bpy.types.DATA_PT_lens.append(_draw_panorama)
    _restoring.callback(bpy.types.DATA_PT_lens.remove, _draw_panorama)


def unregister() -> None:
    _restoring.close()
