"""Renders one scene with Cycles. It runs in a Python that has bpy, and cycles_side.py starts it.

Its argument is the scene, in JSON. It writes a line of JSON when the scene is imported, and then
answers each line of standard input, which asks for a render, with a line that has the seconds.
"""

import json
import math
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from . import cycles_documents

Json = dict[str, Any]

INSTANCING = "EXT_mesh_gpu_instancing"


def take_instances(gltf: Json, folder: Path) -> dict[str, dict[str, NDArray[Any]]]:
    """Removes the instances from a glTF, and returns their transforms under each node's name. It
    reads what generated_foliage.py writes: all three attributes, as packed floats."""

    def read(index: int) -> NDArray[Any]:
        accessor = gltf["accessors"][index]
        view = gltf["bufferViews"][accessor["bufferView"]]
        file = folder / gltf["buffers"][view["buffer"]]["uri"]
        floats = np.fromfile(file, "<f4", view["byteLength"] // 4, offset=view["byteOffset"])
        return floats.reshape(accessor["count"], -1)

    instances = {}
    for node in gltf["nodes"]:
        if extension := node.get("extensions", {}).pop(INSTANCING, None):
            instances[node["name"]] = {key: read(i) for key, i in extension["attributes"].items()}
    return instances


def add_instances(original: Any, transforms: dict[str, NDArray[Any]]) -> None:
    """Replaces an object with instances of it, by geometry nodes. Blender has Z up."""
    points = bpy.data.meshes.new("instances")
    points.vertices.add(len(transforms["TRANSLATION"]))
    points.vertices.foreach_set(
        "co", (transforms["TRANSLATION"][:, [0, 2, 1]] * [1, -1, 1]).ravel()
    )

    tree = bpy.data.node_groups.new("instances", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    source = tree.nodes.new("GeometryNodeObjectInfo")
    source.inputs["Object"].default_value = original
    source.inputs["As Instance"].default_value = True
    instancer = tree.nodes.new("GeometryNodeInstanceOnPoints")
    tree.links.new(tree.nodes.new("NodeGroupInput").outputs[0], instancer.inputs["Points"])
    tree.links.new(source.outputs["Geometry"], instancer.inputs["Instance"])
    tree.links.new(instancer.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    for name, kind, field, values in (
        (
            "Rotation",
            "QUATERNION",
            "value",
            transforms["ROTATION"][:, [3, 0, 2, 1]] * [1, 1, -1, 1],
        ),
        ("Scale", "FLOAT_VECTOR", "vector", transforms["SCALE"][:, [0, 2, 1]]),
    ):
        points.attributes.new(name, kind, "POINT").data.foreach_set(field, values.ravel())
        attribute = tree.nodes.new("GeometryNodeInputNamedAttribute")
        attribute.data_type = kind
        attribute.inputs["Name"].default_value = name
        tree.links.new(attribute.outputs["Attribute"], instancer.inputs[name])

    owner = bpy.data.objects.new("instances", points)
    owner.modifiers.new("instances", "NODES").node_group = tree
    bpy.context.scene.collection.objects.link(owner)
    original.hide_render = True


def import_gltf(path: Path) -> None:
    # In its default mode, the importer divides every file's lights by 683.
    bpy.ops.import_scene.gltf(filepath=str(path), export_import_convert_lighting_mode="COMPAT")


def import_model(path: Path) -> None:
    gltf = json.loads(path.read_text()) if path.suffix == ".gltf" else {}
    if path.suffix == ".obj":
        bpy.ops.wm.obj_import(filepath=str(path))
    elif path.suffix.startswith(".usd"):
        bpy.ops.wm.usd_import(filepath=str(path), import_subdiv=True, import_lights=False)
    elif INSTANCING in gltf.get("extensionsUsed", []):
        # The importer would make an object of each instance, which is very slow for many.
        instances = take_instances(gltf, path.parent)
        with tempfile.NamedTemporaryFile("w", suffix=".gltf", dir=path.parent) as copy:
            json.dump(gltf, copy)
            copy.flush()
            import_gltf(Path(copy.name))
        for name, transforms in instances.items():
            add_instances(bpy.data.objects[name], transforms)
    else:
        import_gltf(path)
    for material in bpy.data.materials:
        # The importer turns culling on unless a glTF material is double-sided.
        if material.node_tree and (material.use_backface_culling or path.suffix == ".obj"):
            emit_from_front_only(material)


def emit_from_front_only(material: Any) -> None:
    """Cycles' emitters shine both ways. The back of the Cornell box's lamp would then light the
    ceiling from a centimetre away, which makes another picture, with twelve times the variance."""
    nodes, links = material.node_tree.nodes, material.node_tree.links
    for bsdf in [node for node in nodes if node.type == "BSDF_PRINCIPLED"]:
        color, strength = bsdf.inputs["Emission Color"], bsdf.inputs["Emission Strength"]
        brightness = 1 if color.is_linked else sum(color.default_value[:3]) / 3
        if brightness * strength.default_value == 0:
            continue
        front = nodes.new("ShaderNodeMath")
        front.operation = "SUBTRACT"
        front.inputs[0].default_value = 1
        links.new(nodes.new("ShaderNodeNewGeometry").outputs["Backfacing"], front.inputs[1])
        product = nodes.new("ShaderNodeVectorMath")
        product.operation = "SCALE"
        links.new(front.outputs[0], product.inputs["Scale"])
        if color.is_linked:
            links.new(color.links[0].from_socket, product.inputs[0])
        else:
            # Cycles picks lights as if a linked colour were white, so the strength has the power.
            product.inputs[0].default_value = [c / brightness for c in color.default_value[:3]]
            strength.default_value *= brightness
        links.new(product.outputs[0], color)
        material.cycles.emission_sampling = "FRONT"


def add_camera(scene: Any, camera: Json) -> None:
    position, target = map(cycles_documents.z_up, (camera["position"], camera["target"]))
    lens = bpy.data.cameras.new("camera")
    lens.sensor_fit = "VERTICAL"
    lens.angle_y = math.radians(camera["fov"])
    lens.clip_start = (target - position).length / 1000
    lens.clip_end = (target - position).length * 1000
    scene.camera = bpy.data.objects.new("camera", lens)
    scene.camera.location = position
    scene.camera.rotation_euler = (target - position).to_track_quat("-Z", "Y").to_euler()
    scene.collection.objects.link(scene.camera)


def add_environment(scene: Any, file: str) -> None:
    scene.world = bpy.data.worlds.new("world")
    scene.world.use_nodes = True
    nodes, links = scene.world.node_tree.nodes, scene.world.node_tree.links
    picture = nodes.new("ShaderNodeTexEnvironment")
    picture.image = bpy.data.images.load(file)
    # The middle of the picture is glTF's +Z for photond, and +X for Blender.
    picture.texture_mapping.rotation = (0, 0, math.pi / 2)
    links.new(picture.outputs["Color"], nodes["Background"].inputs["Color"])


def configure(scene: Any, max_bounces: int) -> None:
    """Turns off all that biases the picture. The rest keeps Cycles' defaults."""
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.use_persistent_data = True
    render.use_compositing = render.use_sequencer = False
    render.image_settings.file_format = "OPEN_EXR"
    render.image_settings.color_depth = "32"
    render.image_settings.exr_codec = "NONE"
    cycles.pixel_filter_type = "BOX"
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    cycles.sample_clamp_direct = cycles.sample_clamp_indirect = cycles.blur_glossy = 0
    for kind in ("max", "diffuse", "glossy", "transmission", "volume"):
        setattr(cycles, f"{kind}_bounces", max_bounces - 1)  # Cycles does not count direct light.
    cycles.transparent_max_bounces = 128


def choose_device(scene: Any, backend: str) -> str | None:
    """Uses the back end's first device alone, and returns its name; None if there is none."""
    if backend == "CPU":
        return "CPU"
    preferences = bpy.context.preferences.addons["cycles"].preferences
    preferences.compute_device_type = backend
    cards = [each for each in preferences.get_devices_for_type(backend) if each.type == backend]
    if not cards:
        return None
    for device in preferences.devices:
        device.use = device.id == cards[0].id
    scene.cycles.device = "GPU"
    return str(cards[0].name)


def timed_render(scene: Any, width: int, height: int) -> float:
    scene.render.resolution_x, scene.render.resolution_y = width, height
    start = time.perf_counter()
    if bpy.ops.render.render() != {"FINISHED"}:
        raise RuntimeError("Cycles did not finish the render")
    return time.perf_counter() - start


def save_picture(path: Path) -> None:
    """As an NPY. Python can read a render's pixels only by way of a file."""
    exr = str(path.with_suffix(".exr"))
    bpy.data.images["Render Result"].save_render(exr)
    image = bpy.data.images.load(exr)
    width, height = image.size
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(image)
    np.save(path, pixels[::-1, :, :3])


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Blender prints its progress from C.
    description = json.loads(sys.argv[1])
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    if description["model"]:
        import_model(Path(description["model"]))
    else:
        cycles_documents.build(description["document"])
    if description["time"] is not None:
        frame = description["time"] * scene.render.fps
        scene.frame_set(int(frame), subframe=frame % 1)
    add_camera(scene, description["camera"])
    if description["environment"]:
        add_environment(scene, description["environment"])
    configure(scene, description["max_bounces"])
    if bpy.data.hair_curves:  # photond does not count most bounces on hair.
        cycles = scene.cycles
        cycles.max_bounces = cycles.glossy_bounces = cycles.transmission_bounces = 1024
    device = choose_device(scene, description["backend"])
    print(json.dumps({"version": bpy.app.version_string, "device": device}), file=replies)

    loaded = None
    for request in map(json.loads, sys.stdin):
        scene.cycles.seed = request["seed"]
        if loaded != (settings := (request["spp"], request["light_tree"])):
            # With persistent data a new sample count can take effect one render late. A tiny
            # render absorbs that, and keeps the loading of the scene out of the timed render.
            scene.cycles.samples, scene.cycles.use_light_tree = loaded = settings
            timed_render(scene, 4, 4)
        seconds = timed_render(scene, request["width"], request["height"])
        save_picture(Path(request["file"]))
        print(json.dumps({"seconds": seconds}), file=replies)


if __name__ == "__main__":
    main()
