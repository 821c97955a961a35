"""Recognises the graphs that photond's own textures express exactly."""

import math
from dataclasses import dataclass

import mathutils
import numpy as np

from . import graph, images
from .blobs import Array, Json
from .graph import Constant, Link, Node, Value

WRAPS = {"REPEAT": "repeat", "EXTEND": "clamp", "MIRROR": "mirror"}
CHANNELS = {"Red": "R", "Green": "G", "Blue": "B"}


@dataclass(frozen=True)
class Placement:
    uv: str  # The name of the input, such as "uv:UVMap".
    keys: Json  # Those of a texture, less its file.


def factors(value: Value) -> tuple[Constant, list[Link]]:
    """The value as the product of a constant and of what varies."""
    if not isinstance(value, Link):
        return value, []
    node = value.node
    is_product = node.settings.get("operation") == "MULTIPLY" and not node.settings.get("use_clamp")
    if node.kind not in ("Math", "VectorMath") or not is_product:
        return 1.0, [value]
    (a, first), (b, second) = map(factors, node.inputs.values())
    product = graph.times(a, b)
    assert not isinstance(product, Link)
    return product, first + second


def affine(vector: Value) -> tuple[str, Array] | None:
    """The input that a chain of Mapping nodes starts from, and the chain's matrix."""
    if source := graph.made_by(vector, graph.INPUT):
        return source.settings["name"], np.eye(4)
    node = graph.made_by(vector, "Mapping")
    if not node or node.settings["vector_type"] == "NORMAL":
        return None
    location, rotation, scale = (node.inputs.get(k, 0.0) for k in ("Location", "Rotation", "Scale"))
    if isinstance(location, Link) or isinstance(rotation, Link) or isinstance(scale, Link):
        return None
    if (inner := affine(node.inputs["Vector"])) is None:
        return None
    turn = mathutils.Euler(graph.triple(rotation))
    matrix = mathutils.Matrix.LocRotScale(graph.triple(location), turn, graph.triple(scale))
    if node.settings["vector_type"] == "TEXTURE":
        matrix = matrix.inverted_safe()
    return inner[0], np.array(matrix) @ inner[1]


def placement(node: Node) -> Placement | None:
    """Where an image node puts its image, if that follows the UVs without shear."""
    mapped = affine(node.inputs["Vector"])
    wrap = WRAPS.get(node.settings["extension"])
    if not mapped or not mapped[0].startswith("uv:") or node.settings["projection"] != "FLAT":
        return None
    (a, b, _, x), (c, d, _, y) = mapped[1][:2].tolist()
    if wrap is None or abs(a * b + c * d) > 1e-4 * math.hypot(a, c) * math.hypot(b, d):
        return None
    # Blender's v runs up the image, and photond's runs down it.
    angle = math.atan2(c, a)
    keys: Json = {
        "wrap_u": wrap,
        "wrap_v": wrap,
        "filter": "nearest" if node.settings["interpolation"] == "Closest" else "linear",
        "scale": [math.hypot(a, c), d * math.cos(angle) - b * math.sin(angle)],
        "rotation": math.degrees(angle),
        "offset": [b + x, 1 - d - y],
    }
    return Placement(mapped[0], keys)


def image_keys(node: Node) -> Json | None:
    assert node.image
    space = images.COLOR_SPACES.get(node.image.color_space)
    return {"file": node.image.file, "color_space": space} if space else None


def direct(value: Value, channel: str) -> Placement | None:
    """The texture for an image that is linked as it is. `channel` is what the daemon will read.

    An image whose colour is linked to a number is taken to be grey.
    """
    if not isinstance(value, Link):
        return None
    given = "A" if value.output == "Alpha" else "RGB"
    if value.node.kind == "RGBToBW":
        value, given = value.node.inputs["Color"], channel if channel in ("R", "G", "B") else ""
    elif value.node.kind == "SeparateColor" and value.node.settings["mode"] == "RGB":
        given, value = CHANNELS[value.output], value.node.inputs["Color"]
    node = graph.made_by(value, "TexImage")
    if not node or given != channel or not (where := placement(node)):
        return None
    keys = image_keys(node)
    return Placement(where.uv, where.keys | keys) if keys else None


def per_texel(value: Value) -> tuple[Value, Placement] | None:
    """For a function of images that all lie alike: that function of plain UVs, and the placement.

    It can be baked once for all objects, at the images' own size, however often they repeat.
    """
    nodes = [node for node in graph.nodes_of(value) if node.kind == "TexImage"]
    places = [placement(node) for node in nodes]
    if not places or places[0] is None or any(each != places[0] for each in places):
        return None
    if any(node.image and "<UDIM>" in node.image.file for node in nodes):
        return None

    def unmapped(node: Node) -> Node:
        if node.kind != "TexImage":
            return node
        return Node(node.kind, node.settings, {"Vector": graph.source("uv:square")}, node.image)

    plain = graph.replaced(value, unmapped)
    needs_surface = any(node.kind in ("Bump", "NormalMap") for node in graph.nodes_of(plain))
    if needs_surface or graph.inputs_of(plain) != {"uv:square"}:
        return None
    return plain, places[0]
