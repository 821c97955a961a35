"""Reads a node tree into a graph, without groups, reroutes, muted nodes and constant branches."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy

from . import graph, images
from .blobs import Json, rows
from .graph import Link, Node, Value

Lose = Callable[[str], None]  # Records something that the picture will lack.
Groups = tuple[Any, ...]  # The group nodes that lead to a node, from the outermost.

PLAIN_NODES = ("ShaderNode", "NodeFrame", "NodeGroup", "NodeReroute")
MISSING_COLOR = (1.0, 0.0, 1.0)
COORDINATES = {"Generated": "generated", "UV": "uv:", "Object": "object", "Normal": "object_normal"}
GEOMETRY = {
    "Position": "position",
    "Normal": "normal",
    "True Normal": "true_normal",
    "Pointiness": "pointiness",
    "Random Per Island": "island",
}
STRANDS = {"Intercept": "intercept", "Random": "random", "Length": "length", "Radius": "radius"}
# What depends on the ray or on other objects cannot be baked. Each gets a value that is typical.
UNBAKEABLE: dict[str, float] = {
    "CameraData": 1.0,
    "LightFalloff": 1.0,
    "ParticleInfo": 0.5,
    "Raycast": 0.0,
    "Script": 0.5,
    "ShaderToRGB": 0.8,
    "TexIES": 1.0,
    "TexPointDensity": 0.0,
    "VolumeInfo": 1.0,
    "Wireframe": 0.0,
}
RAY_FLAGS = {
    "camera": {"Is Camera Ray"},
    "shadow": {"Is Shadow Ray"},
    "diffuse": {"Is Diffuse Ray", "Is Reflection Ray", "Ray Depth", "Diffuse Depth"},
}


@dataclass(frozen=True)
class Owner:
    """What the Object Info node gives."""

    location: tuple[float, ...] = (0.0, 0.0, 0.0)
    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    index: float = 0.0
    random: float = 0.5

    @staticmethod
    def of(item: Any, random: float | None = None) -> "Owner":
        if random is None:
            random = zlib.crc32(item.name.encode()) / 2**32
        location = tuple(item.matrix_world.translation)
        return Owner(location, tuple(item.color), float(item.pass_index), random)


def _plain(struct: Any, skipped: Any = ()) -> Json:
    """The numbers, flags and choices of one of Blender's structs that can be set."""
    values = {}
    for each in struct.bl_rna.properties:
        if each.type in ("POINTER", "COLLECTION", "STRING") or each.is_readonly:
            continue
        if each.identifier not in skipped:
            value = getattr(struct, each.identifier)
            values[each.identifier] = list(value) if getattr(each, "is_array", False) else value
    return values


def _settings(node: Any) -> Json:
    settings = _plain(node, bpy.types.ShaderNode.bl_rna.properties)
    if ramp := getattr(node, "color_ramp", None):
        stops = [[each.position, list(each.color)] for each in ramp.elements]
        settings["color_ramp"] = {"settings": _plain(ramp), "stops": stops}
    if mapping := getattr(node, "mapping", None):
        curves = [[[*p.location, p.handle_type] for p in each.points] for each in mapping.curves]
        settings["mapping"] = {"settings": _plain(mapping), "curves": curves}
    if node.type == "NORMAL":
        settings["direction"] = list(node.outputs[0].default_value)
    if hasattr(node, "uv_map"):
        settings["uv_map"] = node.uv_map
    return settings


def _socket(sockets: Any, identifier: str) -> Any:
    return next((each for each in sockets if each.identifier == identifier), None)


def _default(socket: Any) -> Value | None:
    value = getattr(socket, "default_value", None)
    if value is None or isinstance(value, str):
        return None
    return float(value) if isinstance(value, int | float) else (*value, 0.0)[:3]


def _converted(value: Value, to: str) -> Value:
    """Blender's implicit conversion, which a socket of a group applies too."""
    if to not in ("VALUE", "INT", "BOOLEAN") or graph.is_scalar(value):
        return value
    if not isinstance(value, Link):
        return graph.scalar(value)
    if value.type == "RGBA":
        return Link(Node("RGBToBW", {}, {"Color": value}), "Val", "VALUE")
    inputs: dict[str, Value] = {"Vector": value, "Vector_001": (1 / 3,) * 3}
    return Link(Node("VectorMath", {"operation": "DOT_PRODUCT"}, inputs), "Value", "VALUE")


def _folded(link: Link) -> Value:
    """Removes the common nodes that are constant or only multiply, so that they need no bake."""
    kind, settings, inputs = link.node.kind, link.node.settings, link.node.inputs
    if kind == "Math" and settings["operation"] in graph.ARITHMETIC:
        value = graph.compute(settings["operation"], inputs["Value"], inputs["Value_001"])
        return graph.saturate(value) if settings["use_clamp"] else value
    if kind == "Mix" and settings["data_type"] == "RGBA" and not settings["clamp_result"]:
        factor, a, b = inputs["Factor_Float"], inputs["A_Color"], inputs["B_Color"]
        if not isinstance(factor, Link) and settings["blend_type"] in ("MIX", "MULTIPLY"):
            factor = graph.saturate(factor) if settings["clamp_factor"] else factor
            if settings["blend_type"] == "MIX":
                return graph.lerp(a, b, factor)
            return graph.times(a, graph.lerp(1.0, b, factor))
    if kind == "CombineXYZ" and not any(isinstance(each, Link) for each in inputs.values()):
        return tuple(value for value in inputs.values() if isinstance(value, float))
    return link


def _needs_inlining(tree: Any) -> bool:
    """Whether the tree has Blender 5's zones, bundles or switches, which Blender can resolve."""
    return any(
        not node.bl_idname.startswith(PLAIN_NODES)
        or (getattr(node, "node_tree", None) and _needs_inlining(node.node_tree))
        for node in tree.nodes
    )


class TreeReader:
    """Reads a tree as one kind of ray sees it on one object."""

    def __init__(self, lose: Lose, owner: Owner, ray: str = "camera") -> None:
        self._lose, self._owner, self._ray = lose, owner, ray
        self._nodes: dict[tuple[int, ...], Node] = {}
        self.owner_outputs: set[str] = set()  # The outputs of Object Info that were used.
        self.uses_ray = False

    def outputs(self, block: Any) -> dict[str, Value]:
        """The linked inputs of the output node for Cycles, in a material, a light or a world."""
        tree = block.node_tree
        node = tree.get_output_node("CYCLES")
        # Blender inlines only what leads to the output for all engines.
        can_inline = hasattr(block, "inline_shader_nodes") and node and node.target == "ALL"
        if can_inline and _needs_inlining(tree):
            inlined = block.inline_shader_nodes()  # It owns the nodes that are read below.
            node = inlined.node_tree.get_output_node("CYCLES")
        linked = [each for each in node.inputs if each.is_linked] if node else []
        values = {each.identifier: self._input(each, ()) for each in linked}
        return {key: value for key, value in values.items() if value is not None}

    def _input(self, socket: Any, groups: Groups) -> Value | None:
        for link in socket.links if socket.is_linked else ():
            if link.is_valid and not link.is_muted:
                value = self._output(link.from_node, link.from_socket, groups)
                if value is not None:
                    return _converted(value, socket.type)
        return None if socket.hide_value else _default(socket)

    def _output(self, node: Any, socket: Any, groups: Groups) -> Value | None:
        if node.mute:
            through = [link.from_socket for link in node.internal_links if link.to_socket == socket]
            return self._input(through[0], groups) if through and through[0].is_linked else None
        if node.type == "REROUTE":
            return self._input(node.inputs[0], groups) if node.inputs[0].is_linked else None
        if node.type == "GROUP_INPUT":
            outer = _socket(groups[-1].inputs, socket.identifier) if groups else None
            return self._input(outer, groups[:-1]) if outer else None
        if hasattr(node, "node_tree"):
            for inner in node.node_tree.nodes if node.node_tree else ():
                if inner.type == "GROUP_OUTPUT" and inner.is_active_output:
                    return self._input(_socket(inner.inputs, socket.identifier), (*groups, node))
            return None
        kind = node.bl_idname.removeprefix("ShaderNode")
        if kind == node.bl_idname:
            self._lose(f'the node "{node.name}" is left out')
            return None
        if (value := self._leaf(kind, node, socket, groups)) is not None:
            return value
        made = self._node(kind, node, groups)
        if kind in ("TexImage", "TexEnvironment") and not made.image:
            return MISSING_COLOR if socket.type == "RGBA" else 1.0
        return _folded(Link(made, socket.identifier, socket.type))

    def _leaf(self, kind: str, node: Any, socket: Any, groups: Groups) -> Value | None:
        """The value of a node that is not copied as it is."""
        name = socket.identifier
        if kind in ("RGB", "Value"):
            return _default(socket)
        if kind == "LightPath":
            self.uses_ray = True
            return float(name in RAY_FLAGS[self._ray])
        if kind == "ObjectInfo":
            self.owner_outputs.add(name)
            owner = self._owner
            values: dict[str, Value] = {"Location": owner.location, "Color": owner.color[:3]}
            values |= {"Alpha": owner.color[3], "Object Index": owner.index, "Random": owner.random}
            return values.get(name, 0.0)
        if kind == "UVMap":
            return graph.source(f"uv:{node.uv_map}")
        if kind == "VertexColor":
            return graph.source(f"attribute:{node.layer_name}", name)
        if kind == "Attribute" and node.attribute_type == "GEOMETRY":
            return graph.source(f"attribute:{node.attribute_name}", name)
        if kind == "TexCoord" and name == "Object" and node.object:
            return self._in_space_of(node.object)
        if kind == "TexCoord" and name in COORDINATES:
            return graph.source(COORDINATES[name])
        table = {"NewGeometry": GEOMETRY, "HairInfo": STRANDS, "PointInfo": STRANDS | GEOMETRY}
        if name in table.get(kind, ()):
            return graph.source(table[kind][name], "Vector" if socket.type == "VECTOR" else "Fac")
        if kind in ("AmbientOcclusion", "Bevel"):
            self._lose(f'the node "{node.name}" has no effect')
            if kind == "Bevel":
                return self._input(node.inputs["Normal"], groups) or graph.source("normal")
            return self._input(node.inputs["Color"], groups) if name == "Color" else 1.0
        if kind in UNBAKEABLE or kind in table or kind in ("TexCoord", "Attribute"):
            self._lose(f'the output "{socket.name}" of the node "{node.name}" is a constant')
            if kind == "LightFalloff":
                return self._input(node.inputs["Strength"], groups)
            return UNBAKEABLE.get(kind, 0.0)
        return None

    def _in_space_of(self, item: Any) -> Value:
        position = graph.source("position")
        inputs: dict[str, Value] = {}
        for axis, row in zip("XYZ", rows(item.matrix_world.inverted_safe()), strict=False):
            factors: dict[str, Value] = {"Vector": position, "Vector_001": tuple(row[:3])}
            dot = Link(Node("VectorMath", {"operation": "DOT_PRODUCT"}, factors), "Value", "VALUE")
            inputs[axis] = graph.compute("ADD", dot, row[3])
        return Link(Node("CombineXYZ", {}, inputs), "Vector", "VECTOR")

    def _node(self, kind: str, node: Any, groups: Groups) -> Node:
        key = tuple(each.as_pointer() for each in (*groups, node))
        if key not in self._nodes:
            values = {s.identifier: self._input(s, groups) for s in node.inputs if s.enabled}
            inputs = {name: value for name, value in values.items() if value is not None}
            if kind.startswith("Tex") and "Vector" in values:
                implicit = graph.source("uv:" if kind == "TexImage" else "generated")
                inputs["Vector"] = _mapped(inputs.get("Vector", implicit), node)
            self._nodes[key] = Node(kind, _settings(node), inputs, self._image(node))
        return self._nodes[key]

    def _image(self, node: Any) -> images.Image | None:
        if not getattr(node, "image", None):
            return None
        try:
            return images.read(node.image, node.image_user)
        except OSError as error:
            self._lose(f'the image "{node.image.name}" is left out: {error.strerror or error}')
            return None


def _mapped(vector: Value, node: Any) -> Value:
    """Applies the mapping that a texture node has in its sidebar."""
    mapping = getattr(node, "texture_mapping", None)
    if mapping is None:
        return vector
    values: dict[str, Value] = {
        "Location": tuple(mapping.translation),
        "Rotation": tuple(mapping.rotation),
        "Scale": tuple(mapping.scale),
    }
    if list(values.values()) == [(0, 0, 0), (0, 0, 0), (1, 1, 1)]:
        return vector
    made = Node("Mapping", {"vector_type": mapping.vector_type}, {"Vector": vector, **values})
    return Link(made, "Vector", "VECTOR")
