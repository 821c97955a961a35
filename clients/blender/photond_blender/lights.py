"""Lamps. Each is in its own space, in which it shines down -Z."""

import math
from typing import Any

import numpy as np

from . import graph, shaders
from .bakes import Baker
from .blobs import Array, Json
from .node_trees import Lose, Owner, TreeReader

# Cycles fades a spot by a smoothstep, and glTF by a square. The two pass the same light if the
# square spans this share of the smoothstep.
SPOT_FADE = 0.75


def _color(light: Any, baker: Baker, lose: Lose) -> Array:
    color: Array = np.array(light.color) * 2**light.exposure
    if light.use_temperature:
        color *= light.temperature_color
    if light.node_tree and light.use_nodes:
        shader = TreeReader(lose, Owner()).outputs(light).get("Surface")
        emission = shaders.surface_of(shader, lose).get("emission", 0.0)
        if graph.inputs_of(emission):
            lose("its textures are replaced by one colour")
        color *= baker.constant(emission, lose)
    return color


def _area(light: Any, matrix: Array) -> tuple[Json, float]:
    is_even = light.shape in ("SQUARE", "DISK")
    size = [max(light.size, 1e-6), max(light.size if is_even else light.size_y, 1e-6)]
    is_round = light.shape in ("DISK", "ELLIPSE")
    area = math.prod(size) * float(np.linalg.norm(np.cross(matrix[:3, 0], matrix[:3, 1])))
    area *= math.pi / 4 if is_round else 1
    keys = {
        "shape": "disc" if is_round else "rectangle",
        "size": size,
        "up": [0, 1, 0],
        "spread": min(math.degrees(light.spread), 180),
    }
    return keys, 1 / (math.pi * (max(area, 1e-12) if light.normalize else 1))


def _cone(light: Any) -> Json:
    outer = min(light.spot_size / 2, math.pi / 2)
    inner = math.cos(outer) + (1 - math.cos(outer)) * light.spot_blend * SPOT_FADE
    return {
        "inner_cone_angle": min(math.degrees(math.acos(inner)), math.degrees(outer) * 0.999),
        "outer_cone_angle": math.degrees(outer),
    }


def entry(light: Any, matrix: Array, baker: Baker, lose: Lose) -> Json | None:
    if light.type == "AREA" and light.cycles.is_portal:
        return None
    keys: Json
    if light.type == "AREA":
        keys, scale = _area(light, matrix)
    elif light.type == "SUN":
        keys = {"angle": min(math.degrees(light.angle), 90)}
        disc = math.pi * math.sin(light.angle / 2) ** 2
        scale = 1 if light.normalize or not disc else disc
    else:
        keys = {"radius": light.shadow_soft_size} | (_cone(light) if light.type == "SPOT" else {})
        sphere = 4 * math.pi * light.shadow_soft_size**2 or 4
        scale = (1 if light.normalize else sphere) / (4 * math.pi)
    if light.type != "POINT":
        keys["direction"] = [0, 0, -1]
    if light.energy < 0:
        lose("its power is negative, so it is left out")
    color = _color(light, baker, lose).clip(0).tolist()
    return keys | {
        "type": light.type.lower(),
        "color": color,
        "intensity": max(light.energy, 0) * scale,
    }
