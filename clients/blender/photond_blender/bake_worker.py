"""Bakes graphs of nodes with Cycles. It is a script for a Blender of its own, which bakes.py runs.

Each line of standard input names a folder with `job.json`, `arrays.npz` and the images. The script
writes `result.npz` there, and answers with a line that holds an error or null.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import bpy
import mathutils
import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Array = NDArray[Any]
Arrays = dict[str, Array]

REPLY_MARK = "photond baked: "
ATLAS = "photond atlas"
MARGIN = 4  # Texels around each chart of an atlas.
SUN_PIXELS = 64
BUILT_IN = {
    "generated": ("ShaderNodeTexCoord", "Generated"),
    "object": ("ShaderNodeTexCoord", "Object"),
    "object_normal": ("ShaderNodeTexCoord", "Normal"),
    "position": ("ShaderNodeNewGeometry", "Position"),
    "normal": ("ShaderNodeNewGeometry", "Normal"),
    "true_normal": ("ShaderNodeNewGeometry", "True Normal"),
    "pointiness": ("ShaderNodeNewGeometry", "Pointiness"),
    "island": ("ShaderNodeNewGeometry", "Random Per Island"),
}


def by_identifier(sockets: Any, identifier: str) -> Any:
    return next(each for each in sockets if each.identifier == identifier)


def assign(struct: Any, settings: Json) -> None:
    for key, value in settings.items():
        setattr(struct, key, value)


def set_ramp(ramp: Any, description: Json) -> None:
    assign(ramp, description["settings"])
    ramp.elements.remove(ramp.elements[1])
    for index, (position, color) in enumerate(description["stops"]):
        stop = ramp.elements.new(position) if index else ramp.elements[0]
        stop.position, stop.color = position, color


def set_curves(mapping: Any, description: Json) -> None:
    assign(mapping, description["settings"])
    for curve, points in zip(mapping.curves, description["curves"], strict=True):
        while len(curve.points) < len(points):
            curve.points.new(0.5, 0.5)
        for point, (x, y, handle) in zip(curve.points, points, strict=True):
            point.location, point.handle_type = (x, y), handle
    mapping.update()


def load_image(description: Json, folder: Path) -> Any:
    path = folder / description["file"]
    if path.suffix == ".npy":
        pixels = np.load(path)[::-1]
        height, width, channels = pixels.shape
        is_float = pixels.dtype != np.uint8
        image = bpy.data.images.new("image", width, height, alpha=True, float_buffer=is_float)
        image.colorspace_settings.name = description["color_space"]
        rgba = np.ones((height, width, 4), np.float32)
        rgba[..., : max(channels, 3)] = pixels / (1 if is_float else 255)
        image.pixels.foreach_set(rgba.ravel())
        return image
    tiles = sorted(path.parent.glob(path.name.replace("<UDIM>", "*")))
    image = bpy.data.images.load(str(tiles[0]))
    if "<UDIM>" in path.name:
        image.source, image.filepath = "TILED", str(path)
        image.reload()
    image.colorspace_settings.name = description["color_space"]
    image.alpha_mode = description["alpha_mode"]
    return image


class Tree:
    """The job's nodes in a node tree. `attributes` are the names that the mesh has values for."""

    def __init__(self, tree: Any, job: Json, folder: Path, attributes: list[str]) -> None:
        self.tree, self._attributes = tree, attributes
        self._job = job
        self._made: dict[str, Any] = {}
        tree.nodes.clear()
        for key, description in job["nodes"].items():
            if description["kind"] not in ("Input", "Constant"):
                self._made[key] = self._node(description, folder)

    def _node(self, description: Json, folder: Path) -> Any:
        node = self.tree.nodes.new("ShaderNode" + description["kind"])
        settings = dict(description["settings"])
        if "color_ramp" in settings:
            set_ramp(node.color_ramp, settings.pop("color_ramp"))
        if "mapping" in settings:
            set_curves(node.mapping, settings.pop("mapping"))
        if "direction" in settings and description["kind"] == "Normal":
            node.outputs[0].default_value = settings.pop("direction")
        if hasattr(node, "uv_map"):
            settings["uv_map"] = "uv:" + settings.get("uv_map", "")
        assign(node, settings)
        if description["image"]:
            node.image = load_image(description["image"], folder)
        for identifier, value in description["inputs"].items():
            self.connect(value, by_identifier(node.inputs, identifier))
        return node

    def _output(self, link: Json) -> Any:
        description, output = self._job["nodes"][link["node"]], link["output"]
        settings = description["settings"]
        if description["kind"] == "Constant":
            socket = self.tree.nodes.new("ShaderNodeValue").outputs[0]
            socket.default_value = settings.get(output, settings["other"])
            return socket
        if description["kind"] != "Input":
            return by_identifier(self._made[link["node"]].outputs, output)
        if settings["name"] in BUILT_IN and settings["name"] not in self._attributes:
            kind, output = BUILT_IN[settings["name"]]
            return self.tree.nodes.new(kind).outputs[output]
        node = self.tree.nodes.new("ShaderNodeAttribute")
        node.attribute_name = attribute_name(settings["name"])
        return by_identifier(node.outputs, output)

    def connect(self, value: Any, socket: Any) -> None:
        if isinstance(value, dict):
            self.tree.links.new(self._output(value), socket)
        elif socket.type in ("RGBA", "VECTOR"):
            values = value if isinstance(value, list) else [value] * 3
            socket.default_value = [*values, 1][: len(socket.default_value)]
        else:
            socket.default_value = type(socket.default_value)(value)

    def show(self, value: Any, shader: str, socket: str, output: str) -> None:
        """Makes the tree's surface a shader that has the value in one of its sockets."""
        for node in [each for each in self.tree.nodes if each.bl_idname == output]:
            self.tree.nodes.remove(node)
        node = self.tree.nodes.new(shader)
        self.connect(value, node.inputs[socket])
        self.tree.links.new(node.outputs[0], self.tree.nodes.new(output).inputs["Surface"])


def attribute_name(name: str) -> str:
    """Blender and Cycles keep names such as "position" and "generated" for themselves."""
    return name if ":" in name else f"input:{name}"


def add_mesh(positions: Array, corners: Array, sides: int) -> Any:
    mesh = bpy.data.meshes.new("mesh")
    mesh.vertices.add(len(positions))
    mesh.vertices.foreach_set("co", positions.astype(np.float32).ravel())
    mesh.loops.add(corners.size)
    mesh.loops.foreach_set("vertex_index", corners.astype(np.int32).ravel())
    mesh.polygons.add(corners.size // sides)
    mesh.polygons.foreach_set("loop_start", np.arange(0, corners.size, sides, dtype=np.int32))
    mesh.update()
    item = bpy.data.objects.new("mesh", mesh)
    bpy.context.scene.collection.objects.link(item)
    bpy.context.view_layer.objects.active = item
    item.select_set(True)
    return item


def add_uvs(mesh: Any, name: str, uvs: Array) -> None:
    mesh.uv_layers.new(name=name).uv.foreach_set("vector", uvs.astype(np.float32).ravel())
    mesh.uv_layers.active = mesh.uv_layers[name]


def add_attribute(mesh: Any, name: str, values: Array, domain: str) -> None:
    rgba = np.ones((len(values), 4), np.float32)
    rgba[:, : max(values.shape[1], 3)] = values
    attribute = mesh.attributes.new(attribute_name(name), "FLOAT_COLOR", domain)
    attribute.data.foreach_set("color", rgba.ravel())


def add_grid(width: int, height: int) -> Any:
    """A square of quads that fills its atlas."""
    x, y = np.meshgrid(np.linspace(0, 1, width + 1), np.linspace(0, 1, height + 1))
    positions = np.stack([x.ravel(), y.ravel(), np.zeros(x.size)], axis=1)
    first = (np.arange(height)[:, None] * (width + 1) + np.arange(width)).reshape(-1, 1)
    corners = (first + np.array([0, 1, width + 2, width + 1])).ravel()
    item = add_mesh(positions, corners, 4)
    add_uvs(item.data, ATLAS, positions[corners, :2])
    return item


def add_material(item: Any, job: Json, folder: Path, attributes: list[str]) -> Tree:
    material = bpy.data.materials.new("material")
    if not material.node_tree:
        material.use_nodes = True
    item.data.materials.append(material)
    material.cycles.emission_sampling = "NONE"
    return Tree(material.node_tree, job, folder, attributes)


def pixels_of(image: Any) -> Array:
    """With the bottom row first."""
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return np.nan_to_num(pixels[..., :3])


def bake(tree: Tree, value: Any, size: tuple[int, int], margin: int, is_normal: bool) -> Array:
    shader = ("ShaderNodeBsdfDiffuse", "Normal") if is_normal else ("ShaderNodeEmission", "Color")
    tree.show(value, *shader, "ShaderNodeOutputMaterial")
    target = tree.tree.nodes.active = tree.tree.nodes.new("ShaderNodeTexImage")
    target.image = bpy.data.images.new("target", *size, float_buffer=True, is_data=True)
    kind = "NORMAL" if is_normal else "EMIT"
    bpy.ops.object.bake(type=kind, margin=margin, margin_type="EXTEND", uv_layer=ATLAS)
    return pixels_of(target.image)


def encoded(key: str, pixels: Array, encoding: str) -> Arrays:
    """A texture as the daemon reads it, and the factor that goes with it."""
    pixels, factor = pixels[::-1], 1.0
    if encoding == "radiance":
        texels = pixels.clip(0, 65504).astype(np.float16)
    elif encoding == "normal":
        texels = np.rint(pixels.clip(0, 1) * 65535).astype(np.uint16)
    elif encoding == "height":
        factor = float(np.ptp(pixels[..., 0])) or 1.0
        texels = np.rint((pixels[..., 0] - pixels[..., 0].min()) / factor * 65535).astype(np.uint16)
    elif encoding == "color":
        linear = pixels.clip(0, 1)
        srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        texels = np.rint(srgb * 255).astype(np.uint8)
    else:
        texels = np.rint(pixels[..., 0].clip(0, 1) * 255).astype(np.uint8)
    return {key: texels, f"{key} factor": np.array(factor)}


def bake_maps(tree: Tree, job: Json, size: tuple[int, int], margin: int) -> Arrays:
    result: Arrays = {}
    for key, value in job["values"].items():
        encoding = job["encodings"][key]
        result |= encoded(key, bake(tree, value, size, margin, encoding == "normal"), encoding)
    return result


def bake_square(job: Json, arrays: Arrays, folder: Path) -> Arrays:
    """Bakes a function of images, at the size of the largest."""
    item = add_grid(1, 1)
    add_uvs(item.data, "uv:square", np.array([[0, 0], [1, 0], [1, 1], [0, 1]]))
    tree = add_material(item, job, folder, [])
    sizes = [tuple(image.size) for image in bpy.data.images]
    return bake_maps(tree, job, (max(w for w, _ in sizes), max(h for _, h in sizes)), 0)


def unwrap(item: Any, size: int) -> Array:
    item.data.uv_layers.active = item.data.uv_layers.new(name=ATLAS)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.uv.smart_project(
        margin_method="FRACTION",
        island_margin=MARGIN / size,
        correct_aspect=False,
        scale_to_bounds=True,
    )
    bpy.ops.object.mode_set(mode="OBJECT")
    uvs = np.empty((len(item.data.loops), 2), np.float32)
    item.data.uv_layers[ATLAS].uv.foreach_get("vector", uvs.ravel())
    return uvs


def bake_surface(job: Json, arrays: Arrays, folder: Path) -> Arrays:
    """Bakes into a new atlas of a mesh. All arrays but `positions` have a row for each corner."""
    item = add_mesh(arrays.pop("positions"), arrays.pop("corners"), 3)
    uvs = unwrap(item, job["size"])
    item.matrix_world = mathutils.Matrix(job["matrix"])
    mesh = item.data
    if not job["is_flat"]:
        mesh.shade_smooth()
    else:
        mesh.shade_flat()
    if "normals" in arrays:
        mesh.normals_split_custom_set(arrays.pop("normals"))
    for name, values in arrays.items():
        if name.startswith("uv:"):
            add_uvs(mesh, name, values[:, :2])
        else:
            add_attribute(mesh, name, values, "CORNER")
    mesh.uv_layers.active = mesh.uv_layers[ATLAS]
    mesh.uv_layers[ATLAS].active_render = True
    tree = add_material(item, job, folder, list(arrays))
    return bake_maps(tree, job, (job["size"], job["size"]), 2 * MARGIN) | {"uvs": uvs}


def bake_samples(job: Json, arrays: Arrays, folder: Path) -> Arrays:
    """Bakes a texel for each row of the arrays, from a face that has the row as its attributes."""
    count = max((len(values) for values in arrays.values()), default=1)
    side = math.ceil(math.sqrt(count))
    item = add_grid(side, side)
    for name, values in arrays.items():
        add_attribute(item.data, name, np.resize(values, (side * side, values.shape[1])), "FACE")
    tree = add_material(item, job, folder, list(arrays))
    pixels = bake(tree, job["values"]["value"], (side, side), 0, False)
    return {"value": pixels.reshape(-1, 3)[:count]}


def photograph(camera: Any, width: int, height: int, folder: Path) -> Array:
    scene = bpy.context.scene
    scene.camera = camera
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.filepath = str(folder / "picture.exr")
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.image_settings.exr_codec = "NONE"
    bpy.ops.render.render(write_still=True)
    return pixels_of(bpy.data.images.load(scene.render.filepath))


def bake_world(job: Json, arrays: Arrays, folder: Path) -> Arrays:
    """A sky's sun is too small for the panorama, so its irradiance is measured by itself."""
    scene = bpy.context.scene
    world = scene.world = bpy.data.worlds.new("world")
    if not world.node_tree:
        world.use_nodes = True
    world.cycles.sampling_method = "NONE"
    tree = Tree(world.node_tree, job, folder, [])
    tree.show(job["values"]["value"], "ShaderNodeBackground", "Color", "ShaderNodeOutputWorld")
    camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.collection.objects.link(camera)
    skies = [n for n in tree.tree.nodes if n.type == "TEX_SKY" and n.sun_disc]
    skies = [n for n in skies if n.sky_type not in ("PREETHAM", "HOSEK_WILKIE")]
    for sky in skies:
        sky.sun_disc = False
    suns = []
    for sky in skies:
        up, around = sky.sun_elevation, sky.sun_rotation
        toward = math.cos(up) * math.sin(around), math.cos(up) * math.cos(around), math.sin(up)
        camera.rotation_euler = mathutils.Vector(toward).to_track_quat("-Z", "Y").to_euler()
        camera.data.lens = camera.data.sensor_width / (2.2 * math.tan(sky.sun_size / 2))
        without = photograph(camera, SUN_PIXELS, SUN_PIXELS, folder)
        sky.sun_disc = True
        disc = photograph(camera, SUN_PIXELS, SUN_PIXELS, folder) - without
        sky.sun_disc = False
        slopes = np.linspace(-1, 1, SUN_PIXELS) * math.tan(camera.data.angle / 2)
        cosines = 1 / np.sqrt(1 + slopes**2 + slopes[:, None] ** 2)
        area = (2 * math.tan(camera.data.angle / 2)) ** 2
        irradiance = (disc.clip(0) * cosines[..., None] ** 4).mean(axis=(0, 1)) * area
        suns.append([*toward, *irradiance, sky.sun_size])
    camera.data.type, camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"
    camera.rotation_euler = (math.pi / 2, 0, -math.pi / 2)
    panorama = photograph(camera, job["size"], job["size"] // 2, folder)
    return {"value": panorama[::-1].clip(0), "suns": np.array(suns)}


def run(folder: Path) -> None:
    data = bpy.data
    kinds = data.objects, data.meshes, data.materials, data.images, data.worlds, data.cameras
    data.batch_remove([each for kind in kinds for each in kind])
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    assign(scene.cycles, {"samples": 1, "use_denoising": False, "use_adaptive_sampling": False})
    assign(scene.cycles, {"filter_width": 0.01, "max_bounces": 0})
    job = json.loads((folder / "job.json").read_text())
    with np.load(folder / "arrays.npz") as file:
        arrays = dict(file)
    jobs = {
        "square": bake_square,
        "surface": bake_surface,
        "samples": bake_samples,
        "world": bake_world,
    }
    result: Any = jobs[job["kind"]](job, arrays, folder)
    np.savez(folder / "result.npz", **result)


def main() -> None:
    for line in sys.stdin:
        error = None
        try:
            run(Path(json.loads(line)))
        except Exception as failure:  # Blender raises many kinds, and the next job may be sound.
            error = f"{type(failure).__name__}: {failure}"
        print(REPLY_MARK + json.dumps(error), flush=True)


if __name__ == "__main__":
    main()
