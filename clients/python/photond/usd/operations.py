"""MaterialX's elementary nodes, as functions of signals.

A node that is not here may still be defined by a graph of these in MaterialX's library.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from . import signals
from .channel import Array
from .signals import Coordinates, Normal, Signal, UnmappedError, constant


class Node(Protocol):
    width: int  # Of its output.

    def signal(self, name: str) -> Signal: ...
    def number(self, name: str) -> float: ...


def _dot(a: Array, b: Array) -> Any:
    return (a * b).sum(-1, keepdims=True)


def _smoothstep(x: Array, low: Array, high: Array) -> Any:
    t = ((x - low) / (high - low)).clip(0, 1)
    return t * t * (3 - 2 * t)


def _rgb_to_hsv(color: Array) -> Any:
    rgb = color[..., :3]
    value, span = rgb.max(-1, keepdims=True), np.ptp(rgb, axis=-1, keepdims=True)
    hues = (np.roll(rgb, -1, -1) - np.roll(rgb, 1, -1)) / span + (0, 2, 4)
    hue = np.take_along_axis(hues, rgb.argmax(-1)[..., None], -1) / 6 % 1
    return np.nan_to_num(np.concatenate([hue, span / value, value, color[..., 3:]], -1))


def _hsv_to_rgb(color: Array) -> Any:
    sector = (color[..., :1] * 6 + (5, 3, 1)) % 6
    rgb = color[..., 2:3] * (1 - color[..., 1:2] * np.minimum(sector, 4 - sector).clip(0, 1))
    return np.concatenate([rgb, color[..., 3:]], -1)


def _transform(x: Array, numbers: Array) -> Any:
    side = 3 if len(numbers) == 9 else 4
    matrix, width = numbers.reshape(side, side), x.shape[-1]
    return x @ matrix[:width, :width] + (matrix[width, :width] if width < side else 0)


# The function of arrays that each node computes, and the node's inputs.
_PER_TEXEL: dict[str, tuple[Callable[..., Any], str]] = {
    "absval": (np.abs, "in"),
    "acos": (np.arccos, "in"),
    "asin": (np.arcsin, "in"),
    "atan2": (np.arctan2, "iny inx"),
    "ceil": (np.ceil, "in"),
    "clamp": (np.clip, "in low high"),
    "cos": (np.cos, "in"),
    "crossproduct": (np.cross, "in1 in2"),
    "difference": (lambda f, b, t: t * abs(b - f) + (1 - t) * b, "fg bg mix"),
    "dotproduct": (_dot, "in1 in2"),
    "exp": (np.exp, "in"),
    "floor": (np.floor, "in"),
    "fract": (lambda x: x % 1, "in"),
    "hsvtorgb": (_hsv_to_rgb, "in"),
    "ln": (np.log, "in"),
    "magnitude": (lambda x: np.sqrt(_dot(x, x)), "in"),
    "max": (np.maximum, "in1 in2"),
    "min": (np.minimum, "in1 in2"),
    "minus": (lambda f, b, t: b - t * f, "fg bg mix"),
    "modulo": (np.mod, "in1 in2"),
    "plus": (lambda f, b, t: b + t * f, "fg bg mix"),
    "power": (np.power, "in1 in2"),
    "remap": (
        lambda x, a, b, c, d: c + (x - a) * (d - c) / (b - a),
        "in inlow inhigh outlow outhigh",
    ),
    "rgbtohsv": (_rgb_to_hsv, "in"),
    "round": (np.round, "in"),
    "screen": (lambda f, b, t: t * (1 - (1 - f) * (1 - b)) + (1 - t) * b, "fg bg mix"),
    "sign": (np.sign, "in"),
    "sin": (np.sin, "in"),
    "smoothstep": (_smoothstep, "in low high"),
    "sqrt": (np.sqrt, "in"),
    "tan": (np.tan, "in"),
    "transformmatrix": (_transform, "in mat"),
}


def _per_texel(name: str) -> Callable[[Node], Signal]:
    function, inputs = _PER_TEXEL[name]
    return lambda node: signals.compute(function, *map(node.signal, inputs.split()), name=name)


def _subtract(a: Signal, b: Signal) -> Signal:
    return signals.add(a, signals.multiply(b, constant(-1)))


def _divide(node: Node) -> Signal:
    inverse = signals.compute(np.reciprocal, node.signal("in2"), name="reciprocal")
    return signals.multiply(node.signal("in1"), inverse)


def _mix(node: Node) -> Signal:
    share = node.signal("mix")
    if signals.is_constant(share, 0) or signals.is_constant(share, 1):
        return node.signal("fg" if signals.is_constant(share, 1) else "bg")
    return signals.mix(node.signal("bg"), node.signal("fg"), share)


def _condition(compare: Callable[..., Any]) -> Callable[[Node], Signal]:
    def choose(node: Node) -> Signal:
        values = node.signal("value1"), node.signal("value2")
        holds = signals.compute(compare, *values, name=compare.__name__)
        if isinstance(holds, np.ndarray):
            return node.signal("in1" if holds.all() else "in2")
        return signals.compute(np.where, holds, node.signal("in1"), node.signal("in2"), name="if")

    return choose


def _convert(node: Node) -> Signal:
    source = node.signal("in")
    width = signals.width_of(source)
    if width == 1 or width >= node.width:
        return signals.select(source, range(node.width))
    return signals.combine(source, constant(0, 0, 0, 1)[width : node.width])


def _combine(count: int) -> Callable[[Node], Signal]:
    return lambda node: signals.combine(*(node.signal(f"in{i + 1}") for i in range(count)))


def _rotate2d(node: Node) -> Signal:
    angle, source = np.radians(node.number("amount")), node.signal("in")
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    if isinstance(source, Coordinates):
        return source.with_rows(turn @ source.rows)
    return signals.compute(lambda x: x @ turn.T, source)


def _rotate3d(node: Node) -> Signal:
    if node.number("amount") % 360:
        raise UnmappedError("it turns a vector in space")
    return node.signal("in")


def _normalize(node: Node) -> Signal:
    source = node.signal("in")
    if isinstance(source, Normal):
        return source
    return signals.compute(lambda x: x / np.sqrt(_dot(x, x)), source, name="normalize")


def _luminance(node: Node) -> Signal:
    color = node.signal("in")
    rgb = signals.select(color, (0, 1, 2))
    grey = signals.compute(_dot, rgb, node.signal("lumacoeffs"), name="dot")
    grey = signals.select(grey, (0, 0, 0))
    return grey if node.width == 3 else signals.combine(grey, signals.select(color, [3]))


def _normal_map(node: Node) -> Signal:
    source = node.signal("in")
    if isinstance(source, Normal):  # From heighttonormal.
        return Normal(source.encoded, source.height, source.scale * node.number("scale"))
    return Normal(encoded=source, scale=node.number("scale"))


def _texcoord(node: Node) -> Signal:
    index = int(node.number("index"))
    rows = ((1, 0, 0), (0, 1, 0), (0, 0, 0))
    return Coordinates(f"st{index}" if index else "", rows[: node.width])


OPERATIONS: dict[str, Callable[[Node], Signal]] = {
    **{name: _per_texel(name) for name in _PER_TEXEL},
    "add": lambda node: signals.add(node.signal("in1"), node.signal("in2")),
    "bump": lambda node: Normal(height=node.signal("height"), scale=node.number("scale")),
    "combine2": _combine(2),
    "combine3": _combine(3),
    "combine4": _combine(4),
    "constant": lambda node: node.signal("value"),
    "convert": _convert,
    "divide": _divide,
    "dot": lambda node: node.signal("in"),
    "extract": lambda node: signals.select(node.signal("in"), [int(node.number("index"))]),
    "heighttonormal": lambda node: Normal(height=node.signal("in"), scale=node.number("scale")),
    "ifequal": _condition(np.equal),
    "ifgreater": _condition(np.greater),
    "ifgreatereq": _condition(np.greater_equal),
    "invert": lambda node: _subtract(node.signal("amount"), node.signal("in")),
    "luminance": _luminance,
    "mix": _mix,
    "multiply": lambda node: signals.multiply(node.signal("in1"), node.signal("in2")),
    "normal": lambda _: Normal(),
    "normalize": _normalize,
    "normalmap": _normal_map,
    "rotate2d": _rotate2d,
    "rotate3d": _rotate3d,
    "subtract": lambda node: _subtract(node.signal("in1"), node.signal("in2")),
    "switch": lambda node: node.signal(f"in{int(min(max(node.number('which'), 0), 9)) + 1}"),
    "texcoord": _texcoord,
}
