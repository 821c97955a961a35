"""The world, as an environment, the suns of its skies, and fog."""

import math
from typing import Any

import numpy as np

from . import blobs, graph, materials, shaders, textures, volume_shaders
from .bakes import Baker
from .blobs import Json
from .graph import Link, Value
from .node_trees import Lose, Owner, TreeReader

PANORAMA_WIDTH, IMAGE_PANORAMA_WIDTH = 512, 2048
QUARTER_TURN = 90  # The middle of Blender's panoramas is +X, and of photond's is -Y.
BLACK = {"color": [0, 0, 0]}


def _image(value: Value) -> Json | None:
    """The keys for an equirectangular image that is at most turned about Z."""
    node = graph.made_by(value, "TexEnvironment")
    if not node or node.settings["projection"] != "EQUIRECTANGULAR":
        return None
    mapped, keys = textures.affine(node.inputs["Vector"]), textures.image_keys(node)
    if not mapped or not keys or mapped[0] not in ("generated", "object"):
        return None
    angle = math.atan2(mapped[1][1, 0], mapped[1][0, 0])
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, -sin, 0, 0], [sin, cos, 0, 0], [0, 0, 1, 0]])
    if not np.allclose(mapped[1][:3], turn, atol=1e-4):
        return None
    return keys | {"rotation": QUARTER_TURN - math.degrees(angle)}


def _environment(emission: Value, baker: Baker, lose: Lose) -> tuple[Json, list[Json]]:
    nodes = list(graph.nodes_of(emission))
    if not graph.inputs_of(emission) and not any(node.kind == "TexSky" for node in nodes):
        return {"color": materials.clamped("emission", baker.constant(emission, lose))}, []
    factor, varying = textures.factors(emission)
    color = np.array(materials.clamped("emission", factor))
    if len(varying) == 1 and (image := _image(varying[0])):
        return image | {"color": color.tolist()}, []
    value: Value = 1.0
    for each in varying:
        value = graph.times(value, each)
    size = IMAGE_PANORAMA_WIDTH if any(node.image for node in nodes) else PANORAMA_WIDTH
    baked = baker.bake({"kind": "world", "size": size}, {"value": value}, {}, lose)
    if baked is None:
        return {"color": (color / 2).tolist()}, []
    suns = [
        {
            "type": "sun",
            "direction": (-sun[:3]).tolist(),
            "color": (sun[3:6] * color).tolist(),
            "angle": min(math.degrees(sun[6]), 90),
        }
        for sun in baked["suns"]
    ]
    file = blobs.of_array(baked["value"])
    return {"file": file, "color": color.tolist(), "rotation": QUARTER_TURN}, suns


def _emission(outputs: dict[str, Value], lose: Lose) -> Value:
    emission = shaders.surface_of(outputs.get("Surface"), lose).get("emission", 0.0)
    return shaders.without_view(emission, lose)


def translate(world: Any, baker: Baker, lose: Lose) -> Json:
    """A part of a document."""
    if world is None:
        return {"environment": BLACK}
    group = {"group": world.lightgroup} if world.lightgroup else {}
    if not materials.uses_nodes(world):
        return {"environment": {"color": list(world.color), **group}}
    outputs = TreeReader(lose, Owner(), "diffuse").outputs(world)
    lighting = _emission(outputs, lose)
    seen = _emission(TreeReader(lose, Owner()).outputs(world), lose)
    environment, suns = _environment(lighting, baker, lose)
    visibility = world.cycles_visibility
    if not visibility.camera:
        environment["backdrop"] = BLACK
    elif seen != lighting:
        environment["backdrop"] = _environment(seen, baker, lose)[0]
    if not (visibility.diffuse and visibility.glossy and visibility.transmission):
        lose("it lights everything, whatever its ray visibility")
    if "backdrop" not in environment:
        suns = [sun | {"visibility": {"camera": True}} for sun in suns]
    part = {
        "environment": environment | group,
        "lights": {f"/sun {index}": sun | group for index, sun in enumerate(suns)},
    }
    if isinstance(volume := outputs.get("Volume"), Link):
        lose("its volume fills only the box around the objects")
        part["media"] = {"/world": volume_shaders.medium_of(volume, baker, lose).entry(lose)}
    return part
