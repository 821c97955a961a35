"""Sets public glTF models beside Cycles. Run it by hand, with a Python that has bpy and Pillow:

    PYTHONPATH=tests python -m bench.cycles FOLDER [MODEL]...

FOLDER gets a PNG for each model (photond, Cycles, and four times their difference), and both
linear pictures as NPY.
"""

import argparse
import math
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from harness import SCENES, Client, Daemon, Json
from numpy.typing import NDArray
from PIL import Image

Picture = NDArray[np.float32]
Vector = tuple[float, float, float]

BOUNCES = 12
BLOCK = 8
STUDIO = "bench/env/studio_small_05_1k.hdr"


@dataclass(frozen=True)
class Case:
    file: str
    side: Vector = (0, 0, 1)  # From the middle of the model towards the camera.
    distance: float = 1  # Times that at which the model fills the picture from the front.
    environment: str | None = STUDIO
    time: float | None = None
    lights: Json = field(default_factory=dict)


def sample(name: str) -> str:
    return f"formats/gltf/{name}/{name}.glb"


CASES = {
    "ToyCar": Case("bench/toycar/ToyCar.gltf", side=(-0.6, 0.6, 1), distance=0.55),
    "ClearCoatTest": Case(sample("ClearCoatTest")),
    "MetalRoughSpheresNoTextures": Case(sample("MetalRoughSpheresNoTextures"), side=(0.5, 0.2, 1)),
    "NormalTangentMirrorTest": Case(sample("NormalTangentMirrorTest")),
    "TransmissionTest": Case(sample("TransmissionTest"), distance=0.8),
    "AttenuationTest": Case(sample("AttenuationTest")),
    "SpecularTest": Case(sample("SpecularTest")),
    "EmissiveStrengthTest": Case(sample("EmissiveStrengthTest"), environment=None),
    "Fox": Case(sample("Fox"), side=(1, 0.2, 0.4), time=1.0),
    # This sun has no intensity. glTF's default is 1, but the importer leaves Blender's 10.
    "SphereLights": Case(
        "formats/gltf/SphereLights/sphere_lights.gltf",
        environment=None,
        lights={"model/Arc Reactor": {"intensity": 10}},
    ),
}


def framing_camera(case: Case, bounds: Json, aspect: float) -> Json:
    fov = 25
    low, high = np.array(bounds["min"]), np.array(bounds["max"])
    size, middle = high - low, (low + high) / 2
    reach = max(size[1], max(size[0], size[2]) / aspect)
    distance = 0.52 * reach / math.tan(math.radians(fov / 2)) + min(size[0], size[2]) / 2
    offset = np.array(case.side) * (case.distance * distance / math.hypot(*case.side))
    return {"position": (middle + offset).tolist(), "target": middle.tolist(), "fov": fov}


def render_ours(client: Client, case: Case, options: argparse.Namespace) -> tuple[Picture, Json]:
    document = {
        "objects": {"model": {"file": case.file, "light_scale": 1}},
        "lights": case.lights,
        "environment": {"file": case.environment} if case.environment else {"color": [0, 0, 0]},
    }
    bounds = client.call("scene.load", document=document)["bounds"]
    camera = framing_camera(case, bounds, options.width / options.height)
    picture = client.picture(
        camera=camera,
        width=options.width,
        height=options.height,
        spp=options.spp,
        max_bounces=BOUNCES,
        time=case.time,
    )
    return picture, camera


def add_camera(scene: Any, camera: Json) -> None:
    from mathutils import Vector as BlenderVector  # It exists only once bpy is imported.

    position, target = (
        BlenderVector((x, -z, y)) for x, y, z in (camera["position"], camera["target"])
    )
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
    picture.image = bpy.data.images.load(str(SCENES / file))
    # The middle of the picture is glTF's +Z for us, and +X for Blender.
    picture.texture_mapping.rotation = (0, 0, math.pi / 2)
    links.new(picture.outputs["Color"], nodes["Background"].inputs["Color"])


def configure(scene: Any, options: argparse.Namespace) -> None:
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.resolution_x, render.resolution_y = options.width, options.height
    render.threads_mode, render.threads = "FIXED", options.threads
    render.image_settings.file_format = "OPEN_EXR"
    render.image_settings.color_depth = "32"
    cycles.samples = options.spp
    cycles.pixel_filter_type = "BOX"
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    cycles.sample_clamp_direct = cycles.sample_clamp_indirect = cycles.blur_glossy = 0
    for kind in ("max", "diffuse", "glossy", "transmission", "volume"):
        setattr(cycles, f"{kind}_bounces", BOUNCES - 1)  # Cycles does not count direct light.
    cycles.transparent_max_bounces = 128


@contextmanager
def silence() -> Iterator[None]:
    """Blender prints its progress from C."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with open(os.devnull, "w") as null:
            os.dup2(null.fileno(), 1)
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def render_cycles(case: Case, camera: Json, options: argparse.Namespace) -> Picture:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    # In its default mode, the importer divides every file's lights by 683.
    bpy.ops.import_scene.gltf(
        filepath=str(SCENES / case.file), export_import_convert_lighting_mode="COMPAT"
    )
    if case.time is not None:
        frame = case.time * scene.render.fps
        scene.frame_set(int(frame), subframe=frame % 1)
    add_camera(scene, camera)
    if case.environment:
        add_environment(scene, case.environment)
    configure(scene, options)
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = f"{folder}/cycles.exr"
        bpy.ops.render.render(write_still=True)
        pixels = np.array(bpy.data.images.load(scene.render.filepath).pixels[:], np.float32)
    return pixels.reshape(options.height, options.width, 4)[::-1, :, :3]


def block_means(picture: NDArray[Any]) -> NDArray[Any]:
    rows, columns = picture.shape[0] // BLOCK, picture.shape[1] // BLOCK
    blocks = picture[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK, -1)
    return np.asarray(blocks.mean(axis=(1, 3)))


def compare(ours: Picture, theirs: Picture, on_model: NDArray[np.bool_]) -> tuple[float, float]:
    """On the model: the ratio of means, and the blocks' mean difference over Cycles' mean."""
    ours, theirs = ours * on_model[..., None], theirs * on_model[..., None]
    error = np.abs(block_means(ours - theirs)).sum() / block_means(theirs).sum()
    return float(ours.sum() / theirs.sum()), float(error)


def side_by_side(ours: Picture, theirs: Picture) -> Image.Image:
    left, right = (np.clip(picture, 0, 1) ** (1 / 2.2) for picture in (ours, theirs))
    row = np.hstack([left, right, np.minimum(4 * np.abs(left - right), 1)])
    return Image.fromarray(np.round(255 * row).astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(description="Sets public glTF models beside Cycles.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument("--width", type=int, default=320)
    parser.add_argument("--height", type=int, default=240)
    parser.add_argument("--spp", type=int, default=32)
    parser.add_argument("--threads", type=int, default=1, help="for Cycles")
    options = parser.parse_args()
    if unknown := [name for name in options.models if name not in CASES]:
        parser.error(f"no such model: {', '.join(unknown)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    print(f"{'model':28} ratio  block error")
    with Daemon("--assets", SCENES) as daemon, daemon.connect() as client:
        for name in options.models or CASES:
            case = CASES[name]
            ours, camera = render_ours(client, case, options)
            size = {"width": options.width, "height": options.height}
            depth = client.picture(camera=camera, time=case.time, spp=1, aov="depth", **size)
            with silence():
                theirs = render_cycles(case, camera, options)
            side_by_side(ours, theirs).save(options.folder / f"{name}.png")
            np.save(options.folder / f"{name}.npy", np.stack([ours, theirs]))
            ratio, error = compare(ours, theirs, depth > 0)
            print(f"{name:28} {ratio:.3f}  {error:.1%}", flush=True)


if __name__ == "__main__":
    main()
