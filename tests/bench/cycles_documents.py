"""Builds a document of quads, spheres, curves, area lights and suns in Blender, for
cycles_worker.py."""

import math
from typing import Any

import bpy
import numpy as np

Json = dict[str, Any]


def z_up(vector: list[float]) -> Any:
    from mathutils import Vector  # It exists only once bpy is imported.

    return Vector((vector[0], -vector[2], vector[1]))


def hair_bsdf(nodes: Any, given: Json) -> Any:
    bsdf = nodes.new("ShaderNodeBsdfHairPrincipled")
    bsdf.model, bsdf.parametrization = "CHIANG", "MELANIN"
    bsdf.inputs["Melanin"].default_value = given["hair_melanin"]
    bsdf.inputs["Melanin Redness"].default_value = given["hair_redness"]
    bsdf.inputs["Roughness"].default_value = given["roughness"]
    bsdf.inputs["IOR"].default_value = given["ior"]
    return bsdf


def skin_bsdf(nodes: Any, given: Json) -> Any:
    bsdf = nodes.new("ShaderNodeBsdfPrincipled")
    bsdf.subsurface_method = "RANDOM_WALK"
    bsdf.inputs["Base Color"].default_value = [*given["base_color"], 1]
    bsdf.inputs["Roughness"].default_value = given["roughness"]
    bsdf.inputs["Subsurface Weight"].default_value = given["subsurface"]
    bsdf.inputs["Subsurface Radius"].default_value = given["subsurface_radius"]
    # Cycles' mean free path is the radius times this, over 4 pi.
    bsdf.inputs["Subsurface Scale"].default_value = 4 * math.pi
    return bsdf


def plain_bsdf(nodes: Any, given: Json) -> Any:
    """Matte, or else a metal without a Fresnel term."""
    is_metal = given.get("metallic", 0)
    bsdf = nodes.new("ShaderNodeBsdfAnisotropic" if is_metal else "ShaderNodeBsdfDiffuse")
    bsdf.inputs["Color"].default_value = [*given["base_color"], 1]
    bsdf.inputs["Roughness"].default_value = given["roughness"] if is_metal else 0
    return bsdf


def make_material(given: Json) -> Any:
    material = bpy.data.materials.new("material")
    material.use_nodes = True
    nodes = material.node_tree.nodes
    make = hair_bsdf if "hair" in given else skin_bsdf if "subsurface" in given else plain_bsdf
    material.node_tree.links.new(
        make(nodes, given).outputs[0], nodes["Material Output"].inputs["Surface"]
    )
    return material


def make_curves(given: Json) -> Any:
    """Cycles shows them as its default ribbons, which are faster than its round curves."""
    positions = np.load(given["positions"])[:, [0, 2, 1]] * [1, -1, 1]
    curves = bpy.data.hair_curves.new("curves")
    curves.add_curves(np.load(given["counts"]).tolist())
    curves.attributes["position"].data.foreach_set("vector", positions.ravel())
    radii = curves.attributes.new("radius", "FLOAT", "POINT")
    radii.data.foreach_set("value", np.full(len(positions), given["radius"]))
    return curves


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
    elif curves := given.get("curves"):
        thing = bpy.data.objects.new("curves", make_curves(curves))
        bpy.context.scene.collection.objects.link(thing)
    else:
        corner, u, v = (z_up(given["quad"][key]) for key in ("corner", "u", "v"))
        mesh = bpy.data.meshes.new("quad")
        mesh.from_pydata([corner, corner + u, corner + u + v, corner + v], [], [(0, 1, 2, 3)])
        thing = bpy.data.objects.new("quad", mesh)
        bpy.context.scene.collection.objects.link(thing)
    thing.data.materials.append(make_material(materials[given["material"]]))
    set_visibility(thing, given)


def make_sun(given: Json) -> Any:
    light = bpy.data.lights.new("light", "SUN")
    light.energy, light.angle = given["intensity"], math.radians(given["angle"])
    return light


def make_area_light(given: Json) -> Any:
    is_disc = given.get("shape") == "disc"
    light = bpy.data.lights.new("light", "AREA")
    light.shape = "ELLIPSE" if is_disc else "RECTANGLE"
    light.size, light.size_y = given["size"]
    light.spread = math.radians(given.get("spread", 180))
    area = light.size * light.size_y * (math.pi / 4 if is_disc else 1)
    light.energy = given["intensity"] * math.pi * area
    return light


def add_light(given: Json) -> None:
    light = make_sun(given) if given["type"] == "sun" else make_area_light(given)
    thing = bpy.data.objects.new("light", light)
    thing.location = z_up(given.get("position", [0, 0, 0]))
    thing.rotation_euler = z_up(given["direction"]).to_track_quat("-Z", "Y").to_euler()
    thing.visible_camera = False
    set_visibility(thing, given)
    bpy.context.scene.collection.objects.link(thing)


def build(document: Json) -> None:
    for given in document["objects"].values():
        add_object(given, document["materials"])
    for given in document["lights"].values():
        add_light(given)
    if environment := document.get("environment"):
        world = bpy.context.scene.world = bpy.data.worlds.new("world")
        world.use_nodes = True
        color = world.node_tree.nodes["Background"].inputs["Color"]
        color.default_value = [*environment["color"], 1]
