"""Renders the open scene as F12 does, and reads back what Blender saves."""

import importlib
import tempfile
from pathlib import Path

import bpy
import numpy as np
import OpenImageIO

ADDON = "bl_ext.user_default.photond"


def addon(module):
    return importlib.import_module(f"{ADDON}.{module}")


def session():
    return addon("session").SESSION


def set_preferences(**values):
    for key, value in values.items():
        setattr(bpy.context.preferences.addons[ADDON].preferences, key, value)


def set_quality(width, height, samples, seed=0):
    """A fixed number of samples and no denoiser, so that means and errors can be compared."""
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.cycles.samples, scene.cycles.seed = samples, seed
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False


def read_exr(path):
    """Each layer of an EXR by its pass's name, and the file's attributes."""
    file, channels, part = OpenImageIO.ImageInput.open(str(path)), {}, 0
    attributes = {each.name: str(each.value) for each in file.spec().extra_attribs}
    while file.seek_subimage(part, 0):
        pixels = file.read_image("float")
        for index, name in enumerate(file.spec().channelnames):
            channels.setdefault(["Combined", *name.split(".")][-2], []).append(pixels[..., index])
        part += 1
    file.close()
    return {name: np.dstack(each) for name, each in channels.items()}, attributes


def save_as_layers(scene):
    settings = scene.render.image_settings
    if bpy.app.version >= (5,):
        settings.media_type = "MULTI_LAYER_IMAGE"
    settings.file_format, settings.color_depth = "OPEN_EXR_MULTILAYER", "32"


def render_file(engine):
    scene = bpy.context.scene
    scene.render.engine = engine
    save_as_layers(scene)
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder, "picture.exr"))
        bpy.ops.render.render(write_still=True)
        return read_exr(scene.render.filepath)


def render(engine="PHOTOND"):
    return render_file(engine)[0]["Combined"]


def lost():
    return session().lost[bpy.context.scene.name]


def build(name):
    module, function = name.split(".")
    getattr(importlib.import_module(module), function)()


def beside_cycles(name, width, height, samples):
    """photond's picture of a scene, Cycles', and what the add-on lists as lost."""
    build(name)
    set_quality(width, height, samples)
    return render(), render("CYCLES"), lost()
