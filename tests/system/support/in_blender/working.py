"""What a user does besides one plain render."""

import contextlib
import os
import signal
import time
import types
import unittest.mock
from pathlib import Path

import bpy
import kit
import numpy as np
from rendering import (
    addon,
    build,
    lost,
    read_exr,
    render,
    render_file,
    session,
    set_preferences,
    set_quality,
)

LAYER_PASSES = (
    "z mist position normal uv object_index material_index emit environment diffuse_direct "
    "diffuse_indirect diffuse_color glossy_direct glossy_indirect glossy_color transmission_direct "
    "transmission_indirect transmission_color cryptomatte_object cryptomatte_material"
)


def small(name, samples=4):
    build(name)
    set_quality(48, 32, samples)
    scene = bpy.context.scene
    scene.render.engine = "PHOTOND"
    return scene


def remote_scene():
    scene = bpy.context.scene
    target = addon("session").Target.chosen()
    return session().scene(target, (scene.name, scene.view_layers[0].name))


def passes():
    """photond's layers and attributes, and Cycles'."""
    scene = small("studies.copies", 16)
    layer = scene.view_layers[0]
    for name in LAYER_PASSES.split():
        setattr(layer, f"use_pass_{name}", True)
    for name in ("Sun", "Sky", "Empty"):
        layer.lightgroups.add(name=name)
    bpy.data.objects["Sun"].lightgroup, scene.world.lightgroup = "Sun", "Sky"
    bpy.data.objects["Text"].name = "Hi/% ü"
    bpy.data.objects["Floor"].pass_index, bpy.data.materials["Red"].pass_index = 7, 3
    scene.cycles.film_exposure = 2
    return render_file("PHOTOND"), render_file("CYCLES")


def denoised():
    scene = small("studies.shaders", 4)
    scene.cycles.use_denoising = True
    return render_file("PHOTOND")[0]


def region():
    scene = small("studies.shaders")
    whole, settings = render(), scene.render
    settings.use_border = settings.use_crop_to_border = True
    settings.border_min_x, settings.border_max_x = 0.23, 0.71
    settings.border_min_y, settings.border_max_y = 0.3, 0.87
    return whole, render()


def managed(folder):
    """A grey world of 0.18 as a PNG, with AgX and one stop of exposure, from each engine."""
    scene, values = small("kit.new_scene"), []
    kit.fill(kit.nodes_of(scene.world)["Background"], Color=(0.18, 0.18, 0.18))
    kit.camera((0, 0, 0), (0, 1, 0))
    scene.view_settings.exposure, scene.render.dither_intensity = 1, 0
    for scene.render.engine in ("PHOTOND", "CYCLES"):
        scene.render.filepath = f"{folder}/{scene.render.engine}.png"
        bpy.ops.render.render(write_still=True)
        values.append(picture(scene.render.filepath))
    return values


def animation(folder, blur):
    """Renders the animation. Gives the frames, what each sent, and the bytes of those files."""
    scene = small("shots.animation")
    scene.render.use_motion_blur, sent = blur, []
    session().unload()
    scene.render.filepath, scene.render.image_settings.file_format = f"{folder}/####", "OPEN_EXR"
    scene.render.image_settings.color_depth = "32"
    bpy.app.handlers.render_post.append(lambda *_: sent.append(remote_scene().sent))
    bpy.ops.render.render(animation=True)
    bpy.app.handlers.render_post.pop()
    sizes = [sum(map(len, addon("blobs").files_of(each).values())) for each in sent]
    return [picture(path) for path in sorted(Path(folder).glob("*.exr"))], sent, sizes


def export(folder):
    bpy.context.scene.view_layers.new("Unused").material_override = kit.material("Clay")
    bpy.ops.photond.export(directory=str(folder))
    return lost()


def picture(path):
    return read_exr(path)[0]["Combined"]


def bakes(cache):
    """How many bakes a render takes after each step, and whether the file is as it was."""
    small("studies.sunny")
    set_preferences(cache=cache)
    look = kit.material("Noisy")
    noise = kit.node(look, "TexNoise")
    item = kit.add("cube", "Cube", look)
    item.photond.bake_size = 32
    kit.principled(look, Base_Color=noise.outputs["Color"])
    blocks = (
        len(bpy.data.images),
        len(bpy.data.objects),
        len(item.data.uv_layers),
        len(kit.nodes_of(look)),
    )

    def damage():
        for path in Path(cache).glob("*.npz"):
            path.write_bytes(path.read_bytes()[:100])

    steps = {
        "first": lambda: None,
        "again": lambda: None,
        "moved": lambda: setattr(item.location, "x", 1),
        "changed": lambda: kit.fill(noise, Scale=2),
        "damaged": damage,
    }
    counts = {}
    for name, step in steps.items():
        step()
        before = session().oven().count
        render()
        counts[name] = session().oven().count - before
    set_preferences(cache="")
    images = [each for each in bpy.data.images if each.type != "RENDER_RESULT"]
    return counts, blocks == (
        len(images),
        len(bpy.data.objects),
        len(item.data.uv_layers),
        len(kit.nodes_of(look)),
    )


def losses():
    scene = small("studies.sunny")
    odd = kit.material("Odd")
    missing = bpy.data.images.new("Lost map", 4, 4)
    missing.source, missing.filepath = "FILE", "/no/such/folder/map.png"
    kit.principled(
        odd,
        Base_Color=kit.node(odd, "TexImage", image=missing),
        Roughness=kit.node(odd, "AmbientOcclusion").outputs["AO"],
    )
    kit.add("cube", "Cube", odd)
    kit.lamp("POINT", "Dark", (0, 0, 4), -5)
    scene.camera.data.dof.use_dof, scene.camera.data.dof.aperture_blades = True, 6
    scene.view_layers[0].use_pass_vector = True
    render()
    return lost(), panel_text()


def panel_text():
    """The render panel's labels, from a layout that only records."""
    labels = []
    layout = types.SimpleNamespace(label=lambda text, **_: labels.append(text.strip()))
    layout.box = layout.column = layout.operator = lambda *_, **__: layout
    layout.prop = lambda owner, name, **_: getattr(owner, name)
    context = types.SimpleNamespace(
        scene=bpy.context.scene,
        preferences=bpy.context.preferences,
        region=types.SimpleNamespace(width=400),
    )
    addon("ui").RenderPanel.draw(types.SimpleNamespace(layout=layout), context)
    return " ".join(labels)


def with_preferences(**values):
    """The picture, or the error."""
    small("studies.images")
    set_preferences(**values)
    try:
        return render()
    except RuntimeError as error:
        return str(error)
    finally:
        set_preferences(**dict.fromkeys(values, ""))


def after_daemon_ends():
    small("studies.shaders")
    first, process = render(), remote_scene().client.process
    process.send_signal(signal.SIGKILL)
    process.wait()
    second = render()
    remote_scene().client.unload(remote_scene().name)
    return first, second, render()


class Watched:
    """An engine whose user watches the picture, and presses Esc when the first one shows."""

    def __init__(self, engine, shown, progress):
        self._engine, self._shown, self.update_progress = engine, shown, progress.append

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def update_result(self, result):
        self._shown.append(np.array(result.layers[0].passes["Combined"].rect[:]))

    def test_break(self):
        return bool(self._shown)


def cancelled():
    """The pictures that were shown, the progress, the daemon's views, and the next render."""
    scene, shown, progress = small("studies.shaders", 1 << 24), [], []
    scene.cycles.time_limit = 20
    final = addon("final").FinalRender

    def start(engine, depsgraph):
        made = final(Watched(engine, shown, progress), depsgraph)
        return types.SimpleNamespace(run=lambda is_shown: made.run(is_shown=True))

    with unittest.mock.patch.object(addon("engine"), "FinalRender", start):
        bpy.ops.render.render()
    views = remote_scene().client.status()["views"]
    scene.cycles.samples = 1
    return shown, progress, views, render()


def panels(engine):
    """Those of the Properties editor whose polls pass, for a mesh, a lamp and a camera."""
    scene = small("studies.sunny")
    item = kit.add("cube", "Cube", kit.material("Look"))
    scene.render.engine = engine
    shown = {"object": item, "material": item.active_material, "world": scene.world}
    shown |= {"light": bpy.data.lights["Sun"], "camera": scene.camera.data}
    names = []
    with bpy.context.temp_override(**shown):
        for panel in bpy.types.Panel.__subclasses__():
            if getattr(panel, "bl_space_type", "") == "PROPERTIES" and panel.is_registered:
                # The polls of other kinds of data ask for what only a window's context has.
                with contextlib.suppress(AttributeError):
                    names += [panel.__name__] if panel.poll(bpy.context) else []
    return names


def timed_render(engine, device, samples, seed):
    """From F12 to the result, in seconds; the CPU seconds of Blender and the daemon; the picture.

    The daemon has been running, as it has after a first render, but it does not have the scene.
    """
    scene = bpy.context.scene
    set_quality(scene.render.resolution_x, scene.render.resolution_y, samples, seed)
    scene.render.engine = engine
    set_preferences(device=device)
    if device == "cuda":
        cycles = bpy.context.preferences.addons["cycles"].preferences
        cycles.compute_device_type, scene.cycles.device = "CUDA", "GPU"
        cycles.refresh_devices()
        for each in cycles.devices:
            each.use = each.type == "CUDA"
    daemon = Path(f"/proc/{remote_scene().client.process.pid}/stat")
    session().unload()

    def cpu_seconds():
        ticks = daemon.read_text().rpartition(")")[2].split()[11:15]
        return time.process_time() + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    start, used = time.perf_counter(), cpu_seconds()
    pixels = render(engine)
    return time.perf_counter() - start, cpu_seconds() - used, pixels
