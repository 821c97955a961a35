"""Drives the viewport as Blender would. The bpy module has no window, so this plays its part."""

import math
import time
import types

import bpy
import kit
import mathutils
import numpy as np
from rendering import addon, build, render, set_preferences, set_quality

TIMEOUT = 120
WIDTH, HEIGHT = 48, 32


class Window:
    """Passes each of the depsgraph's real updates to the engine's `view_update`."""

    def __init__(self):
        scene = bpy.context.scene
        scene.render.engine = "PHOTOND"
        scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
        scene.cycles.preview_samples, scene.cycles.use_preview_adaptive_sampling = 4, False
        self.depsgraph = bpy.context.evaluated_depsgraph_get()
        projection = scene.camera.calc_matrix_camera(self.depsgraph, x=WIDTH, y=HEIGHT)
        areas = [area for screen in bpy.data.screens for area in screen.areas]
        self.context = types.SimpleNamespace(
            space_data=next(area.spaces[0] for area in areas if area.type == "VIEW_3D"),
            region=types.SimpleNamespace(width=WIDTH, height=HEIGHT),
            region_data=types.SimpleNamespace(
                view_matrix=scene.camera.matrix_world.inverted(),
                window_matrix=projection,
                view_perspective="PERSP",
            ),
        )
        self._viewport, self.seconds = None, []
        self.on_update(scene, self.depsgraph)
        bpy.app.handlers.depsgraph_update_post.append(self.on_update)
        bpy.app.handlers.frame_change_post.append(self.on_update)

    def on_update(self, scene, depsgraph):
        start = time.thread_time()
        addon("engine").Engine.view_update(self, self.context, depsgraph)
        self._viewport.look(self.context, depsgraph, 1)
        self.seconds.append(time.thread_time() - start)

    def update_stats(self, *words):
        raise RuntimeError(words)

    def settle(self):
        """The finished picture, with the top row first."""
        bpy.context.view_layer.update()
        viewport, deadline = self._viewport, time.monotonic() + TIMEOUT
        while time.monotonic() < deadline:
            if viewport.has_new_bakes:
                self.on_update(bpy.context.scene, self.depsgraph)
            if viewport.stream.error and viewport.stream.is_idle:
                raise RuntimeError(viewport.stream.error)
            if viewport.status == "Rendering Done":
                return viewport.pixels(viewport.stream.frame, 1)[::-1]
            time.sleep(0.01)
        raise TimeoutError(viewport.status)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        bpy.app.handlers.depsgraph_update_post.remove(self.on_update)
        bpy.app.handlers.frame_change_post.remove(self.on_update)
        self._viewport.stream.close()


def edit_vertices():
    bpy.context.view_layer.objects.active = bpy.data.objects["A"]
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.resize(value=(1, 1, 2))


def add_noise():
    look = bpy.data.materials["A"]
    kit.principled(look, Base_Color=kit.node(look, "TexNoise").outputs["Color"])


def rename_material():
    look = bpy.data.materials["Floor"]
    look.name = "Lawn"
    kit.principled(look, Base_Color=(0, 0.5, 0))


def next_frame():
    kit.animate(objects()["A"], "rotation_euler", {2: (0, 0, 1), 1: (0, 0, 0)})
    bpy.context.view_layer.update()
    bpy.context.scene.frame_set(2)


def objects():
    return bpy.data.objects


EDITS = {
    "move": lambda: setattr(objects()["A"].location, "z", 1.5),
    "recolour": lambda: kit.principled(bpy.data.materials["B"], Base_Color=(1, 0, 0)),
    "dim a lamp": lambda: setattr(bpy.data.lights["Sun"], "energy", 0.5),
    "turn a lamp": lambda: kit.aim(objects()["Sun"], (5, 0, 0)),
    "world": lambda: kit.fill(kit.nodes_of(bpy.context.scene.world)["Background"], Strength=3),
    "modifier": lambda: kit.modify(objects()["B"], "WIREFRAME", thickness=0.3),
    "hide": lambda: objects()["B"].hide_set(True),
    "show": lambda: objects()["B"].hide_set(False),
    "shadow": lambda: setattr(objects()["A"], "visible_shadow", False),
    "other material": lambda: setattr(
        objects()["B"].material_slots[0], "material", bpy.data.materials["A"]
    ),
    "add": lambda: kit.add("cone", "C", None, (0, -2, 0.5)),
    "rename": lambda: (
        setattr(objects()["C"], "name", "D"),
        setattr(objects()["D"].location, "x", 1),
    ),
    "delete": lambda: objects().remove(objects()["D"]),
    "rename a material": rename_material,
    "next frame": next_frame,
    "instance": lambda: kit.scatter(objects()["Floor"], objects()["B"], 0.05),
    "edit the instanced": lambda: objects()["B"].modifiers.clear(),
    "bake": add_noise,
    "edit mode": edit_vertices,
}


def edit_session():
    """For each edit: the picture, that of a new viewport, and what was sent."""
    build("studies.sunny")
    kit.add("cube", "A", kit.material("A"), (-1.2, 0, 0.6), size=1.2)
    kit.add("cube", "B", kit.material("B"), (1.2, 0, 0.6), size=1.2)
    results = {}
    with Window() as window:
        results["start"] = {"picture": window.settle()}
        for name, edit in EDITS.items():
            edit()
            picture, sent = window.settle(), window._viewport.stream.remote.sent
            with Window() as fresh:
                results[name] = {"picture": picture, "fresh": fresh.settle(), "sent": sent}
    bpy.ops.object.mode_set(mode="OBJECT")
    return results


def beside_render(name):
    build(name)
    with Window() as window:
        picture = window.settle()
    set_quality(WIDTH, HEIGHT, 4)
    return picture, render()


def after_a_wrong_address(address):
    """The viewport's error, and its picture once the preference is mended."""
    build("studies.sunny")
    set_preferences(address=address)
    with Window() as window:
        viewport = window._viewport
        while not viewport.stream.is_idle:
            time.sleep(0.01)
        error = viewport.status
        set_preferences(address="")
        return error, window.settle()


def move_one_of(count, moves):
    """The CPU seconds of each move, in Blender's thread and the sender's; and the last patch."""
    build("studies.sunny")
    side = math.ceil(math.sqrt(count))
    first = kit.add("ico_sphere", "0", radius=0.1)
    for index in range(1, count):
        item = kit.link(str(index), first.data.copy(), (index % side / 4, index // side / 4, 0.1))
        item.data.transform(mathutils.Matrix.Scale(1 + index / count, 4))
        item.data.materials.append(bpy.data.materials.new(str(index)))
    with Window() as window:
        window.settle()
        bpy.context.scene.cycles.preview_samples = 1
        window.settle()
        sender = time.pthread_getcpuclockid(window._viewport.stream._sender._thread.ident)
        seconds = []
        for step in range(moves):
            first.location.z = 0.1 * step + 0.1
            window.seconds.clear()
            start = time.clock_gettime(sender)
            window.settle()
            seconds.append(sum(window.seconds) + time.clock_gettime(sender) - start)
        return seconds, window._viewport.stream.remote.sent


def drawn():
    """What `draw` puts on a screen, and the picture. Only a render has a GPU context here."""
    build("studies.images")
    with Window() as window:
        picture = window.settle()
    pixels = []

    class Screen(bpy.types.RenderEngine):
        bl_idname = bl_label = "SCREEN"
        bl_use_gpu_context = True

        def render(self, depsgraph):
            import gpu

            with gpu.types.GPUOffScreen(WIDTH, HEIGHT).bind():
                buffer = gpu.state.active_framebuffer_get()
                buffer.clear(color=(0, 0, 0, 1))
                to_screen = mathutils.Matrix.Diagonal((2 / WIDTH, 2 / HEIGHT, 1, 1))
                gpu.matrix.load_identity()
                gpu.matrix.load_projection_matrix(
                    mathutils.Matrix.Translation((-1, -1, 0)) @ to_screen
                )
                window._viewport.draw(self, window.context, depsgraph.scene)
                pixels.append(
                    np.array(buffer.read_color(0, 0, WIDTH, HEIGHT, 4, 0, "FLOAT").to_list())
                )

    bpy.utils.register_class(Screen)
    bpy.context.scene.render.engine = "SCREEN"
    bpy.context.scene.view_settings.view_transform = "Standard"
    bpy.ops.render.render()
    bpy.utils.unregister_class(Screen)
    return pixels[0][::-1], picture
