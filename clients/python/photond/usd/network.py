"""Evaluates a shading network to signals, be its nodes MaterialX's or UsdPreviewSurface's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdShade

from . import signals
from .assets import Asset
from .channel import Array
from .mtlx_files import library, parse_value
from .operations import OPERATIONS
from .signals import Coordinates, Field, Image, Normal, Sampling, Signal, UnmappedError, constant

VARYING = "varying"  # Stands for the value of a primvar that is not constant.

_WIDTHS = {"color3": 3, "color4": 4, "vector2": 2, "vector3": 3, "vector4": 4}
_READER_TYPES = {"float2": "vector2", "float4": "vector4", "int": "integer"}
_READER_TYPES |= dict.fromkeys(("float3", "normal", "point", "vector"), "vector3")
_WRAPS = {"clamp": "clamp", "mirror": "mirror", "black": "clamp", "constant": "clamp"}
_CHANNELS = {"r": [0], "g": [1], "b": [2], "a": [3], "rgb": [0, 1, 2], "rgba": [0, 1, 2, 3]}
_COLOR_SPACE_ALIASES = {
    "": "auto",
    "srgb_texture": "srgb",
    "srgb_rec709": "srgb",
    "lin_rec709": "linear",
    "lin_srgb": "linear",
    "lin_ap1": "acescg",
    "lin_p3d65": "lin_displayp3",
    "srgb_p3d65": "srgb_displayp3",
    "data": "raw",
    "none": "raw",
    "identity": "raw",
    "non-color": "raw",
}
_MOST_DEPTH = 100  # Of nodes that wait for each other. A cycle reaches it too.


class NamedUnmappedError(UnmappedError):
    """Its message names the node."""


@dataclass(frozen=True)
class FileName:
    asset: Asset | None
    color_space: str


def color_space_of(attribute: Any) -> str:
    name = str(Usd.ColorSpaceAPI.ComputeColorSpaceName(attribute, None)).lower()
    name = name.removesuffix("_scene")
    return _COLOR_SPACE_ALIASES.get(name, name)


def _definition(identifier: str) -> Any:
    kind = identifier.removeprefix("UsdPrimvarReader_")
    if kind != identifier:
        identifier = f"UsdPrimvarReader_{_READER_TYPES.get(kind, kind)}"
    names = identifier, f"ND_{identifier}", f"ND_{identifier}_surfaceshader"
    return next(filter(None, map(library().getNodeDef, names)), None)


def _from_library(port: Any) -> Any:
    if port.getDefaultGeomPropString():
        return Coordinates() if port.getDefaultGeomPropString() == "UV0" else Normal()
    value = parse_value(port)
    return value if value is None or isinstance(value, str) else constant(value)


@dataclass
class Network:
    """One evaluation of a material: at one time, and for one set of primvars."""

    time: float
    find_asset: Callable[[Any], Asset | None]
    find_primvar: Callable[[str], Any]  # Gives a constant, VARYING or None.
    warn: Callable[[str], None]
    varying: list[Any] = field(default_factory=list)  # The attributes read that vary in time.
    wants_color: bool = False  # The surface's input that is being evaluated is a colour.
    depth: int = 0
    _nodes: dict[object, "Node"] = field(default_factory=dict)

    def node(self, shader: Any) -> "Node":
        if shader.GetPath() not in self._nodes:
            identifier = shader.GetShaderId() or "a shader with code of its own"
            self._nodes[shader.GetPath()] = Node(
                self,
                f"{shader.GetPath()} ({identifier})",
                _definition(identifier),
                lambda name: self.read_input(shader.GetInput(name)),
            )
        return self._nodes[shader.GetPath()]

    def read_input(self, port: Any) -> Any:
        for attribute in port.GetValueProducingAttributes()[:1] if port else ():
            if UsdShade.Output.IsOutput(attribute):
                shader = UsdShade.Shader(attribute.GetPrim())
                return self.node(shader).output(attribute.GetBaseName())
            return self._read_value(attribute)
        return None

    def _read_value(self, attribute: Any) -> Any:
        if attribute.ValueMightBeTimeVarying():
            self.varying.append(attribute)
        value = attribute.Get(self.time)
        if isinstance(value, Sdf.AssetPath):
            return FileName(self.find_asset(value), color_space_of(attribute))
        if value is None or isinstance(value, str):
            return value
        numbers = np.nan_to_num(constant(value))
        if attribute.GetTypeName().role == "Color" and len(numbers) >= 3:
            space = color_space_of(attribute)
            try:
                return numbers if space == "auto" else to_linear(numbers, space)
            except UnmappedError as error:
                self.warn(f"{attribute.GetPath()}: {error}")
        return numbers


class Node:
    def __init__(
        self, network: Network, label: str, definition: Any, read: Callable[[str], Any]
    ) -> None:
        self.network = network
        self.label = label
        self.definition = definition
        self.category: str = definition.getNodeString() if definition else ""
        self.width = _WIDTHS.get(definition.getType(), 1) if definition else 1
        self.authored = read  # Gives an input's value, or None.
        self._outputs: dict[tuple[str, bool], Any] = {}
        self._inner: dict[str, Node] = {}

    def default(self, name: str) -> Any:
        port = self.definition.getActiveInput(name)
        return _from_library(port) if port else None

    def value(self, name: str) -> Any:
        value = self.authored(name)
        return self.default(name) if value is None else value

    def signal(self, name: str) -> Signal:
        value = self.value(name)
        if not isinstance(value, (np.ndarray, Coordinates, Field, Normal)):
            raise UnmappedError(f"its input {name} is not a number")
        return value

    def number(self, name: str) -> float:
        value = self.value(name)
        if not isinstance(value, np.ndarray):
            raise UnmappedError(f"its input {name} is not a constant")
        return float(value[0])

    def text(self, name: str) -> str:
        value = self.value(name)
        return value if isinstance(value, str) else ""

    def output(self, name: str) -> Any:
        network, key = self.network, (name, self.network.wants_color)
        if key not in self._outputs:
            network.depth += 1
            try:
                if network.depth > _MOST_DEPTH:
                    raise UnmappedError("it is in a cycle, or in too long a chain")
                self._outputs[key] = self._evaluate(name)
            except NamedUnmappedError:
                raise
            except (UnmappedError, ValueError, IndexError) as error:
                raise NamedUnmappedError(f"{self.label} cannot be mapped: {error}") from None
            finally:
                network.depth -= 1
        return self._outputs[key]

    def _evaluate(self, output: str) -> Any:
        if self.category == "UsdUVTexture":
            return self._uv_texture(output)
        if self.category == "image":
            return self._image()
        if self.category in ("geompropvalue", "geompropvalueuniform", "geomcolor"):
            return self._primvar()
        if self.category in ("constant", "dot"):  # These also pass texts and file names on.
            return self.value("value" if self.category == "constant" else "in")
        if self.category in OPERATIONS:
            return OPERATIONS[self.category](self)
        graph = self.definition.getImplementation() if self.definition else None
        if not graph or graph.getCategory() != "nodegraph":
            raise UnmappedError("the renderer has no such node")
        port = graph.getOutput(output) or graph.getOutputs()[0]
        return self._read_port(graph, port)

    def _read_port(self, graph: Any, port: Any) -> Any:
        """Of the library's graph that defines this node."""
        if not port:
            return None
        if port.getInterfaceName():
            return self.value(port.getInterfaceName())
        if not (inner := graph.getNode(port.getNodeName())):
            return _from_library(port)
        if inner.getName() not in self._inner:
            self._inner[inner.getName()] = Node(
                self.network,
                self.label,
                inner.getNodeDef(),
                lambda name: self._read_port(graph, inner.getInput(name)),
            )
        return self._inner[inner.getName()].output(port.getOutputString() or "out")

    def _primvar(self) -> Any:
        name = "displayColor" if self.category == "geomcolor" else self.text("geomprop")
        value = self.network.find_primvar(name)
        if isinstance(value, tuple):
            return signals.select(constant(value), range(self.width))
        if self.width == 2:
            return Coordinates(name)
        if value is VARYING:
            return signals.primvar_field(name, self.width)
        return value or (
            constant([1] * self.width)
            if name == "displayColor" and self.category == "geomcolor"
            else self.value("default")
        )

    def _sample(self, inputs: str, color_space: str, is_nearest: bool) -> Signal:
        """`inputs` names the node's coordinates, its two wrap modes and its fallback."""
        st, wrap_u, wrap_v, fallback = inputs.split()
        file, coordinates = self.value("file"), self.value(st)
        if not isinstance(file, FileName) or not file.asset:
            return signals.select(self.signal(fallback), range(4))
        if coordinates is None or isinstance(coordinates, np.ndarray):
            coordinates = Coordinates()  # Exporters leave `st` unconnected, and mean the usual set.
        if not isinstance(coordinates, Coordinates):
            raise UnmappedError("its coordinates come from a texture or a normal")
        wraps = self.text(wrap_u), self.text(wrap_v)
        if {"black", "constant"} & set(wraps):
            self.network.warn(f"{self.label} repeats its edges, and has no border colour")
        given = self.authored(fallback)
        rgba = (
            tuple(np.append(np.resize(given, 3), given[3:] if len(given) > 3 else 1).tolist())
            if isinstance(given, np.ndarray)
            else None
        )
        image = Image(file.asset, file.color_space if color_space == "auto" else color_space, rgba)
        if image.color_space == "auto" and not self.network.wants_color:
            image = Image(file.asset, "raw", rgba)
        placed = coordinates.with_rows((coordinates.rows * 2)[:2])
        u, v = (_WRAPS.get(wrap, "repeat") for wrap in wraps)
        return signals.image_field(image, Sampling(placed, u, v, is_nearest))

    def _image(self) -> Signal:
        space = "auto" if self.definition.getType().startswith("color") else "raw"
        is_nearest = self.text("filtertype") == "closest"
        texture = self._sample("texcoord uaddressmode vaddressmode default", space, is_nearest)
        return signals.select(texture, range(self.width))

    def _uv_texture(self, output: str) -> Signal:
        space = {"sRGB": "srgb", "raw": "raw"}.get(self.text("sourceColorSpace"), "auto")
        texture = self._sample("st wrapS wrapT fallback", space, is_nearest=False)
        channels = _CHANNELS.get(output, [0, 1, 2])
        texture, scale, bias = (
            signals.select(it, channels)
            for it in (texture, self.signal("scale"), self.signal("bias"))
        )
        return signals.add(signals.multiply(texture, scale), bias)


def to_linear(colors: Array, color_space: str) -> Array:
    """To linear Rec. 709, by MaterialX's own graphs. Channels after the third stay as they are."""
    if color_space in ("linear", "raw"):
        return colors
    name = "srgb_texture" if color_space == "srgb" else color_space
    definition = library().getNodeDef(f"ND_{name}_to_lin_rec709_color3")
    if not definition:
        raise UnmappedError(f'the colour space "{color_space:.60}" is unknown')
    network = Network(0, lambda _: None, lambda _: None, lambda _: None)
    source = signals.primvar_field("colors", 3)
    result = Node(network, color_space, definition, lambda _: source).output("out")
    rgb = result.evaluate(lambda _: colors[..., :3].reshape(1, -1, 3))
    return np.concatenate([rgb.reshape(*colors.shape[:-1], 3), colors[..., 3:]], -1)
