"""Renders documents of quads, spheres and area lights with Cycles, for cycles_lights.py. It runs
in a Python that has bpy. Its argument is a folder whose `request.json` has the documents and the
settings, and which gets an NPY for each document."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import bpy

from .cycles_worker import Json, add_camera, configure, save_picture, timed_render


def z_up(vector: list[float]) -> Any:
    from mathutils import Vector  # It exists only once bpy is imported.

    return Vector((vector[0], -vector[2], vector[1]))


def make_material(given: Json) -> Any:
    """Matte, or else a metal without a Fresnel term."""
    material = bpy.data.materials.new("material")
    material.use_nodes = True
    nodes = material.node_tree.nodes
    is_metal = given.get("metallic", 0)
    bsdf = nodes.new("ShaderNodeBsdfAnisotropic" if is_metal else "ShaderNodeBsdfDiffuse")
    bsdf.inputs["Color"].default_value = [*given["base_color"], 1]
    bsdf.inputs["Roughness"].default_value = given["roughness"] if is_metal else 0
    material.node_tree.links.new(bsdf.outputs[0], nodes["Material Output"].inputs["Surface"])
    return material


def set_visibility(thing: Any, given: Json) -> None:
    for kind, is_seen in given.get("visibility", {}).items():
        setattr(thing, f"visible_{kind}", is_seen)
    thing.is_holdout = given.get("holdout", False)


def add_object(given: Json, materials: Json) -> None:
    if sphere := given.get("sphere"):
        bpy.ops.mesh.primitive_uv_sphere_add(
            segments=96, ring_count=48, radius=sphere["radius"], location=z_up(sphere["center"])
        )
        bpy.ops.object.shade_smooth()
        thing = bpy.context.object
    else:
        corner, u, v = (z_up(given["quad"][key]) for key in ("corner", "u", "v"))
        mesh = bpy.data.meshes.new("quad")
        mesh.from_pydata([corner, corner + u, corner + u + v, corner + v], [], [(0, 1, 2, 3)])
        thing = bpy.data.objects.new("quad", mesh)
        bpy.context.scene.collection.objects.link(thing)
    thing.data.materials.append(make_material(materials[given["material"]]))
    set_visibility(thing, given)


def add_light(given: Json) -> None:
    is_disc = given.get("shape") == "disc"
    light = bpy.data.lights.new("light", "AREA")
    light.shape = "ELLIPSE" if is_disc else "RECTANGLE"
    light.size, light.size_y = given["size"]
    light.spread = math.radians(given.get("spread", 180))
    area = light.size * light.size_y * (math.pi / 4 if is_disc else 1)
    light.energy = given["intensity"] * math.pi * area
    thing = bpy.data.objects.new("light", light)
    thing.location = z_up(given["position"])
    thing.rotation_euler = z_up(given["direction"]).to_track_quat("-Z", "Y").to_euler()
    thing.visible_camera = False
    set_visibility(thing, given)
    bpy.context.scene.collection.objects.link(thing)


def main() -> None:
    folder = Path(sys.argv[1])
    request = json.loads((folder / "request.json").read_text())
    for name, document in request["documents"].items():
        bpy.ops.wm.read_factory_settings(use_empty=True)
        scene = bpy.context.scene
        for given in document["objects"].values():
            add_object(given, document["materials"])
        for given in document["lights"].values():
            add_light(given)
        add_camera(scene, document["camera"])
        configure(scene, request["max_bounces"])
        scene.cycles.samples = request["spp"]
        timed_render(scene, request["width"], request["height"])
        save_picture(folder / f"{name}.npy")


if __name__ == "__main__":
    main()
