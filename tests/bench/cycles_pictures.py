"""Sets photond's pictures of public glTF models beside Cycles', to compare their materials:

    PYTHONPATH=tests .venv/bin/python -m bench.cycles_pictures FOLDER [MODEL]...

FOLDER gets a PNG for each model (photond, Cycles, and four times their difference), and both
linear pictures as NPY.
"""

import argparse
import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import SCENES, Client, Daemon, Json

from . import scenes
from .cycles_side import MAX_BOUNCES, CyclesScene, find_python
from .picture_pairs import agreement, side_by_side

Vector = tuple[float, float, float]

BLOCK = 8


@dataclass(frozen=True)
class Case:
    file: str
    side: Vector = (0, 0, 1)  # From the middle of the model towards the camera.
    distance: float = 1  # Times that at which the model fills the picture from the front.
    environment: str | None = scenes.STUDIO
    time: float | None = None
    lights: Json = field(default_factory=dict)


def sample(name: str) -> str:
    return f"formats/gltf/{name}/{name}.glb"


CASES = {
    "ToyCar": Case(scenes.TOYCAR, side=(-0.6, 0.6, 1), distance=0.55),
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


def compare(client: Client, python: str, name: str, options: argparse.Namespace) -> None:
    case, size = CASES[name], (options.width, options.height)
    document = {**scenes.model_document(case.file, {}, case.environment), "lights": case.lights}
    bounds = client.call("scene.load", document=document)["bounds"]
    camera = framing_camera(case, bounds, options.width / options.height)
    settings = {"camera": camera, "width": size[0], "height": size[1], "time": case.time}
    ours = client.picture(**settings, spp=options.spp, max_bounces=MAX_BOUNCES)
    on_model = client.picture(**settings, spp=1, aov="depth")[..., None] > 0
    with CyclesScene(python, {**document, "camera": camera}, time=case.time) as cycles:
        cycles.wait_for_import()
        _, theirs = cycles.render(size, options.spp, 0)
    side_by_side([(ours, theirs)]).save(options.folder / f"{name}.png")
    np.save(options.folder / f"{name}.npy", np.stack([ours, theirs]))
    ratio, error = agreement(ours * on_model, theirs * on_model, BLOCK)
    print(f"{name:28} {ratio:.3f}  {error:.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Sets public glTF models beside Cycles.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", help=f"by default all: {', '.join(CASES)}")
    parser.add_argument("--width", type=int, default=320)
    parser.add_argument("--height", type=int, default=240)
    parser.add_argument("--spp", type=int, default=32)
    options = parser.parse_args()
    if unknown := [name for name in options.models if name not in CASES]:
        parser.error(f"no such model: {', '.join(unknown)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    python = find_python()
    print(f"{'model':28} ratio  block error")
    with Daemon("--assets", SCENES) as daemon, daemon.connect() as client:
        for name in options.models or CASES:
            compare(client, python, name, options)


if __name__ == "__main__":
    main()
