"""photond as a render engine of Blender. docs/blender.md is its manual."""

import atexit
from typing import Any

import bpy

from . import cycles_panels, ui
from .engine import Engine
from .session import SESSION

CLASSES = (
    Engine,
    ui.Preferences,
    ui.SceneSettings,
    ui.ObjectSettings,
    ui.Export,
    ui.RenderPanel,
    ui.ObjectPanel,
)


def _forget_scenes(*_: Any) -> None:
    SESSION.unload()


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    bpy.types.Scene.photond = bpy.props.PointerProperty(type=ui.SceneSettings)
    bpy.types.Object.photond = bpy.props.PointerProperty(type=ui.ObjectSettings)
    bpy.types.TOPBAR_MT_file_export.append(ui.export_menu)
    bpy.app.handlers.load_pre.append(bpy.app.handlers.persistent(_forget_scenes))
    cycles_panels.register()
    atexit.register(SESSION.close)


def unregister() -> None:
    atexit.unregister(SESSION.close)
    SESSION.close()
    cycles_panels.unregister()
    bpy.app.handlers.load_pre.remove(_forget_scenes)
    bpy.types.TOPBAR_MT_file_export.remove(ui.export_menu)
    del bpy.types.Scene.photond, bpy.types.Object.photond
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
