"""Preferences, properties, panels and the export operator."""

# Blender declares properties as calls in annotations, and its classes have no types.
# mypy: disable-error-code="valid-type, misc"

import textwrap
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from .engine import NAME, Engine
from .session import SESSION

MAX_LISTED = 50
PIXELS_PER_CHARACTER = 7


def _update_viewports(preferences: Any, context: Any) -> None:
    for scene in bpy.data.scenes:
        scene.update_tag()


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    address: StringProperty(
        name="Address",
        description="A running daemon, as tcp:HOST:PORT or unix:PATH. If this and PHOTOND_ADDRESS "
        "are empty, the add-on starts a daemon of its own",
        update=_update_viewports,
    )
    token_file: StringProperty(
        name="Token File",
        description="A file whose first line is that daemon's token",
        subtype="FILE_PATH",
        update=_update_viewports,
    )
    program: StringProperty(
        name="Program",
        description="The photond to start. By default the one in PHOTOND_BIN, or else on PATH",
        subtype="FILE_PATH",
        update=_update_viewports,
    )
    device: EnumProperty(
        name="Device",
        items=[
            ("auto", "Automatic", "A CUDA device if there is one"),
            ("cuda", "CUDA", "An NVIDIA card"),
            ("cpu", "CPU", "The processor"),
        ],
        update=_update_viewports,
    )
    cache: StringProperty(
        name="Bake Cache",
        description="The folder for baked nodes. By default the extension's own",
        subtype="DIR_PATH",
    )

    def draw(self, context: Any) -> None:
        self.layout.use_property_split = True
        for key in ("address", "token_file", "program", "device", "cache"):
            self.layout.prop(self, key)


class SceneSettings(bpy.types.PropertyGroup):
    max_bake_size: IntProperty(
        name="Largest Bake",
        description="The most texels on a side of an object's baked textures",
        default=2048,
        min=32,
        max=16384,
        subtype="PIXEL",
    )


class ObjectSettings(bpy.types.PropertyGroup):
    bake_size: IntProperty(
        name="Bake Size",
        description="The texels on a side of its baked textures. With 0, a texel is about a pixel",
        min=0,
        max=16384,
        subtype="PIXEL",
    )


class Export(bpy.types.Operator):
    """Write a folder that photonctl and photond-cluster render without Blender"""

    bl_idname = "photond.export"
    bl_label = "Export for photond"

    directory: StringProperty(subtype="DIR_PATH")
    animation: BoolProperty(
        name="Animation", description="The scene's frames, and not only this one", default=True
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.render.engine == NAME)

    def invoke(self, context: Any, event: Any) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Any) -> set[str]:
        scene, render = context.scene, context.scene.render
        if not self.directory:
            self.report({"ERROR"}, "Choose a folder")
            return {"CANCELLED"}
        frames = range(scene.frame_current, scene.frame_current + 1)
        if self.animation:
            frames = range(scene.frame_start, scene.frame_end + 1, scene.frame_step)
        # The export runs as a render with no picture, which the compositor must not write out.
        before = render.use_compositing, render.use_sequencer
        render.use_compositing = render.use_sequencer = False
        Engine.exporting = context.view_layer.name, Path(bpy.path.abspath(self.directory)), frames
        try:
            bpy.ops.render.render(layer=context.view_layer.name)
        except RuntimeError as error:
            self.report({"ERROR"}, str(error).removeprefix("Error: ").partition("\n")[0])
            return {"CANCELLED"}
        finally:
            Engine.exporting = None
            render.use_compositing, render.use_sequencer = before
        return {"FINISHED"}


class _Panel:
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_label = "photond"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.engine == NAME)


class RenderPanel(_Panel, bpy.types.Panel):
    bl_idname = "PHOTOND_PT_render"
    bl_context = "render"

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.use_property_split = True
        if SESSION.device:
            layout.label(text=SESSION.device, translate=False)
        layout.prop(context.scene.render, "preview_pixel_size", text="Viewport Pixel Size")
        layout.prop(context.scene.photond, "max_bake_size")
        layout.operator(Export.bl_idname, icon="EXPORT")
        if not (lost := SESSION.lost.get(context.scene.name)):
            return
        column = layout.box().column(align=True)
        column.label(text="Differences from Cycles", icon="ERROR")
        scale = context.preferences.system.ui_scale or 1
        width = max(int(context.region.width / scale / PIXELS_PER_CHARACTER) - 8, 20)
        for line in lost[:MAX_LISTED]:
            for part in textwrap.wrap(line, width, subsequent_indent="    "):
                column.label(text=part, translate=False)
        if len(lost) > MAX_LISTED:
            column.label(text=f"The log of a render has {len(lost) - MAX_LISTED} more")


class ObjectPanel(_Panel, bpy.types.Panel):
    bl_idname = "PHOTOND_PT_object"
    bl_context = "object"

    def draw(self, context: Any) -> None:
        self.layout.use_property_split = True
        self.layout.prop(context.object.photond, "bake_size")


def export_menu(menu: Any, context: Any) -> None:
    menu.layout.operator(Export.bl_idname, text="photond (folder)")
