"""Shader nodes as plain values, which can be combined, compared, and sent to another Blender."""

import functools
import json
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from . import blobs
from .blobs import Json
from .images import Image

LUMINANCE = (0.2126, 0.7152, 0.0722)

# The kind of the node that stands for a coordinate or an attribute of the geometry.
INPUT = "Input"

ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "ADD": operator.add,
    "SUBTRACT": operator.sub,
    "MULTIPLY": operator.mul,
    "DIVIDE": lambda a, b: a / b if b else 0.0,
    "MINIMUM": min,
    "MAXIMUM": max,
    "LESS_THAN": lambda a, b: float(a < b),
    "GREATER_THAN": lambda a, b: float(a > b),
}


@dataclass(frozen=True, eq=False)
class Node:
    kind: str  # Blender's name of the class, less "ShaderNode".
    settings: Json
    inputs: "dict[str, Value]"  # By identifier. A socket that has an implicit input is left out.
    image: Image | None = None

    @functools.cached_property
    def description(self) -> Json:
        inputs = {key: describe(value) for key, value in self.inputs.items()}
        image = self.image and vars(self.image)
        return {"kind": self.kind, "settings": self.settings, "inputs": inputs, "image": image}

    @functools.cached_property
    def digest(self) -> str:
        return blobs.digest(json.dumps(self.description, sort_keys=True).encode())


@dataclass(frozen=True, eq=False)
class Link:
    node: Node
    output: str
    type: str  # VALUE, RGBA, VECTOR or SHADER.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Link) and describe(self) == describe(other)

    def __hash__(self) -> int:
        return hash((self.node.digest, self.output))


Constant = float | tuple[float, ...]
Value = Constant | Link


def describe(value: Value) -> Any:
    if isinstance(value, Link):
        return {"node": value.node.digest, "output": value.output}
    return value


def nodes_of(*values: Value) -> Iterator[Node]:
    """Each node that the values depend on, once, after the nodes that it depends on."""
    seen = set()

    def visit(value: Value) -> Iterator[Node]:
        if isinstance(value, Link) and value.node.digest not in seen:
            seen.add(value.node.digest)
            for each in value.node.inputs.values():
                yield from visit(each)
            yield value.node

    for value in values:
        yield from visit(value)


def inputs_of(*values: Value) -> set[str]:
    """The names of the coordinates and attributes that the values depend on."""
    nodes = list(nodes_of(*values))
    tangents = {f"uv:{node.settings['uv_map']}" for node in nodes if "uv_map" in node.settings}
    return tangents | {node.settings["name"] for node in nodes if node.kind == INPUT}


def replaced(value: Value, change: Callable[[Node], Node]) -> Value:
    """A copy of the graph in which `change` has been applied to each node."""
    done: dict[str, Node] = {}

    def moved(each: Value) -> Value:
        return (
            Link(done[each.node.digest], each.output, each.type) if isinstance(each, Link) else each
        )

    for node in nodes_of(value):
        inputs = {key: moved(each) for key, each in node.inputs.items()}
        done[node.digest] = change(Node(node.kind, node.settings, inputs, node.image))
    return moved(value)


def source(name: str, output: str = "Vector") -> Link:
    types = {"Vector": "VECTOR", "Color": "RGBA"}
    return Link(Node(INPUT, {"name": name}, {}), output, types.get(output, "VALUE"))


def made_by(value: Value | None, *kinds: str) -> Node | None:
    return value.node if isinstance(value, Link) and value.node.kind in kinds else None


def triple(value: Constant) -> tuple[float, ...]:
    return value[:3] if isinstance(value, tuple) else (value, value, value)


def scalar(value: Constant) -> float:
    if not isinstance(value, tuple):
        return value
    is_gray = value[0] == value[1] == value[2]
    return value[0] if is_gray else sum(map(operator.mul, value, LUMINANCE))


def is_scalar(value: Value) -> bool:
    return value.type == "VALUE" if isinstance(value, Link) else not isinstance(value, tuple)


def equals(value: Value, number: float) -> bool:
    return not isinstance(value, Link) and triple(value) == triple(number)


def compute(operation: str, a: Value, b: Value) -> Value:
    """One of ARITHMETIC, on each channel. It adds a node only if the result varies."""
    are_scalars = is_scalar(a) and is_scalar(b)
    if not isinstance(a, Link) and not isinstance(b, Link):
        result = tuple(map(ARITHMETIC[operation], triple(a), triple(b)))
        return result[0] if are_scalars else result
    if operation == "MULTIPLY" and (equals(a, 0) or equals(b, 0)):
        return 0.0
    neutral = {"MULTIPLY": 1, "DIVIDE": 1, "ADD": 0, "SUBTRACT": 0}.get(operation)
    if neutral is not None and equals(b, neutral):
        return a
    if neutral is not None and equals(a, neutral) and operation in ("MULTIPLY", "ADD"):
        return b
    settings = {"operation": operation}
    if are_scalars:
        return Link(Node("Math", settings, {"Value": a, "Value_001": b}), "Value", "VALUE")
    return Link(Node("VectorMath", settings, {"Vector": a, "Vector_001": b}), "Vector", "VECTOR")


def times(a: Value, b: Value) -> Value:
    return compute("MULTIPLY", a, b)


def lerp(a: Value, b: Value, factor: Value) -> Value:
    if a == b:
        return a
    return compute("ADD", times(a, compute("SUBTRACT", 1.0, factor)), times(b, factor))


def saturate(value: Value) -> Value:
    return compute("MINIMUM", compute("MAXIMUM", value, 0.0), 1.0)
