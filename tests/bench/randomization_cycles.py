"""The loop of randomization.py in Cycles, as BlenderProc runs it. It needs a Python that has bpy.

All models are imported once and hidden, and each shot shows and moves its own. The passes reach
NumPy through the compositor's files. The arguments are the job's JSON file and the result's NPZ.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from .cycles_worker import Json, add_camera, add_environment, configure, import_gltf, timed_render

PASSES = {"color": "Image", "depth": "Depth", "normal": "Normal", "object_id": "IndexOB"}


def add_floor(half_side: float, albedo: float) -> None:
    bpy.ops.mesh.primitive_plane_add(size=2 * half_side)
    material = bpy.data.materials.new("floor")
    material.use_nodes = True
    bsdf = material.node_tree.nodes["Principled BSDF"]
    bsdf.inputs["Base Color"].default_value = (albedo, albedo, albedo, 1)
    bpy.context.object.data.materials.append(material)


def add_model(path: str, number: int) -> Any:
    import_gltf(Path(path))
    model = bpy.context.selected_objects[0]
    model.pass_index, model.rotation_mode = number + 1, "QUATERNION"
    return model


def write_passes_to(scene: Any, folder: Path) -> None:
    layer = scene.view_layers[0]
    layer.use_pass_z = layer.use_pass_normal = layer.use_pass_object_index = True
    scene.use_nodes = scene.render.use_compositing = True
    files = scene.node_tree.nodes.new("CompositorNodeOutputFile")
    files.base_path = str(folder)
    files.format.file_format, files.format.color_depth = "OPEN_EXR", "32"
    files.format.exr_codec = "NONE"
    for name, socket in PASSES.items():
        source = scene.node_tree.nodes["Render Layers"].outputs[socket]
        scene.node_tree.links.new(source, files.file_slots.new(name))


def read_pass(folder: Path, name: str) -> NDArray[np.float32]:
    image = bpy.data.images.load(str(folder / f"{name}0001.exr"))
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(image)
    return pixels[::-1, :, :3]


def arrange(scene: Any, models: list[Any], skies: list[Any], shot: Json) -> list[Any]:
    """Gives the models that the shot shows. Blender has Z up."""
    shown = [models[each["model"]] for each in shot["objects"]]
    for model in models:
        if model.hide_render != (hidden := model not in shown):
            model.hide_render = hidden
    for model, each in zip(shown, shot["objects"], strict=True):
        x, y, z = each["translation"]
        model.location = (x, -z, y)
        x, y, z, w = each["rotation"]
        model.rotation_quaternion = (w, x, -z, y)
    scene.world.node_tree.nodes["Environment Texture"].image = skies[shot["sky"]]
    if scene.camera:
        bpy.data.objects.remove(scene.camera)
    add_camera(scene, shot["camera"])
    scene.cycles.seed = shot["seed"]
    return shown


def label(model: Any, ids: NDArray[Any]) -> Json:
    mask = ids == model.pass_index
    columns, rows = (np.flatnonzero(mask.any(axis)) for axis in (0, 1))
    box = [columns[0], rows[0], np.ptp(columns) + 1, np.ptp(rows) + 1] if len(rows) else None
    return {"matrix": np.array(model.matrix_world), "mask": mask, "box": box}


def main() -> None:
    job, result = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    add_floor(**job["floor"])
    models = [add_model(path, number) for number, path in enumerate(job["models"])]
    add_environment(scene, job["skies"][0])
    skies = [bpy.data.images.load(path) for path in job["skies"]]
    assert all(image.size[0] for image in bpy.data.images)  # Asking for the size decodes the file.
    configure(scene, job["max_bounces"])
    scene.cycles.samples = job["spp"]
    write_passes_to(scene, result.parent)
    seconds = []
    for shot in job["shots"]:
        start = time.perf_counter()
        shown = arrange(scene, models, skies, shot)
        timed_render(scene, job["width"], job["height"])
        passes = {name: read_pass(result.parent, name) for name in PASSES}
        ids = passes["object_id"][..., 0].astype(np.int32)
        assert any([label(model, ids)["box"] for model in shown])  # noqa: C419
        seconds.append(time.perf_counter() - start)
    np.savez(
        result,
        seconds=seconds,
        version=bpy.app.version_string,
        color=passes["color"],
        object_id=ids,
    )


if __name__ == "__main__":
    main()
