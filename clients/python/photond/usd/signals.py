"""The values that flow through a shading network, and arithmetic on them.

A signal is a constant, texture coordinates, or a field: a function of each texel of some images,
or of each value of a primvar. A field stays symbolic, so that a texture that is only scaled reaches
the renderer as its file, and any other is computed once, at the end.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Union

import numpy as np

from .assets import Asset
from .channel import Array, ConversionError


class UnmappedError(ConversionError):
    """The renderer's material cannot express what a node computes."""


@dataclass(frozen=True)
class Image:
    asset: Asset
    color_space: str  # "auto" is sRGB for integers, and linear for floats.
    fallback: tuple[float, ...] | None  # RGBA, if the file is missing and the network gives one.


@dataclass(frozen=True)
class Coordinates:
    """An affine function of a set of texture coordinates."""

    primvar: str = ""  # Empty for the mesh's usual set.
    rows: tuple[tuple[float, ...], ...] = ((1, 0, 0), (0, 1, 0))  # Each multiplies (s, t, 1).

    def with_rows(self, rows: Any) -> "Coordinates":
        return Coordinates(self.primvar, tuple(map(tuple, np.round(rows, 9).tolist())))


@dataclass(frozen=True)
class Sampling:
    coordinates: Coordinates
    wrap_u: str
    wrap_v: str
    is_nearest: bool


@dataclass(frozen=True)
class Scaled:
    """Some channels of an image, times a scale, plus a bias."""

    image: Image
    channels: tuple[int, ...]
    scale: Array
    bias: Array


# Gives the linear RGBA of an Image, or the values of a primvar, in the shape (rows, columns, n).
Loader = Callable[[Any], Array]


@dataclass(frozen=True)
class Field:
    sampling: Sampling | str  # Or the name of a primvar.
    width: int
    evaluate: Callable[[Loader], Array]
    recipe: object  # Equal for fields that evaluate to the same.
    images: tuple[Image, ...] = ()
    scaled: Scaled | None = None  # If that is all that the field is.
    tint: "Field | None" = None  # A primvar's field, which multiplies this one of images.


@dataclass(frozen=True)
class Normal:
    """A shading normal. With neither a map nor a height it is the surface's own."""

    encoded: "Signal | None" = None  # A tangent-space normal map, from 0 to 1.
    height: "Signal | None" = None
    scale: float = 1


Signal = Union[Array, Coordinates, Field, Normal]  # noqa: UP007 (It is evaluated at run time.)
_serial_numbers = itertools.count()


def constant(*values: Any) -> Array:
    return np.array(values, np.float32).ravel()


def is_constant(signal: Signal, value: float) -> bool:
    return isinstance(signal, np.ndarray) and bool((signal == value).all())


def width_of(signal: Signal) -> int:
    if isinstance(signal, Field):
        return signal.width
    return len(signal.rows) if isinstance(signal, Coordinates) else np.size(signal)  # type: ignore[arg-type]


def image_field(image: Image, sampling: Sampling) -> Field:
    scaled = Scaled(image, (0, 1, 2, 3), np.ones(4, np.float32), np.zeros(4, np.float32))
    return Field(sampling, 4, lambda load: load(image), image, (image,), scaled)


def primvar_field(name: str, width: int) -> Field:
    def evaluate(load: Loader) -> Array:
        values = load(name)
        return values[..., np.minimum(np.arange(width), values.shape[-1] - 1)]

    return Field(name, width, evaluate, name)


def same_size(arrays: Sequence[Array]) -> list[Array]:
    """Enlarges images to the size of the largest, by repeating their texels."""
    images = [it for it in arrays if it.ndim == 3]
    size = tuple(max((it.shape[axis] for it in images), default=1) for axis in (0, 1))

    def enlarge(image: Array) -> Array:
        if image.ndim < 3 or image.shape[:2] == size:
            return image
        rows, columns = (np.arange(size[i]) * image.shape[i] // size[i] for i in (0, 1))
        return np.asarray(image[rows][:, columns])

    return [enlarge(it) for it in arrays]


def compute(function: Callable[..., Any], *signals: Signal, name: object = None) -> Signal:
    """Applies a function of arrays, whose last axis holds the channels."""
    for signal in signals:
        if isinstance(signal, (Coordinates, Normal)):
            raise UnmappedError("it computes with texture coordinates or normals")
    fields = [it for it in signals if isinstance(it, Field)]
    zeros = [np.zeros(it.width, np.float32) if isinstance(it, Field) else it for it in signals]
    result = constant(function(*zeros))
    if not fields:
        return result
    if any(it.sampling != fields[0].sampling or it.tint for it in fields):
        raise UnmappedError("it joins primvars, or textures that lie differently on the surface")
    kept: list[tuple[Loader, Array]] = []

    def evaluate(load: Loader) -> Array:
        # A node that feeds several others is computed once for each loader.
        if not kept or kept[0][0] is not load:
            parts = [it.evaluate(load) if isinstance(it, Field) else it for it in signals]
            kept[:] = [(load, np.asarray(function(*same_size(parts)), np.float32))]  # type: ignore[arg-type]
        return kept[0][1]

    recipes = [it.recipe if isinstance(it, Field) else np.asarray(it).tobytes() for it in signals]
    recipe = next(_serial_numbers) if name is None else hash((name, *recipes))
    images = tuple(dict.fromkeys(image for it in fields for image in it.images))
    return Field(fields[0].sampling, len(result), evaluate, recipe, images)


def select(signal: Signal, channels: Sequence[int]) -> Signal:
    """Channels beyond the signal's last repeat that one."""
    chosen = [min(max(0, it), width_of(signal) - 1) for it in channels]
    if isinstance(signal, Normal) or chosen == list(range(width_of(signal))):
        return signal
    if isinstance(signal, Coordinates):
        return signal.with_rows([signal.rows[i] for i in chosen])
    if not isinstance(signal, Field):
        return signal[chosen]
    field = compute(lambda x: x[..., chosen], replace(signal, tint=None), name=tuple(chosen))
    assert isinstance(field, Field)
    if old := signal.scaled:
        picked = tuple(old.channels[i] for i in chosen)
        field = replace(
            field, scaled=Scaled(old.image, picked, old.scale[chosen], old.bias[chosen])
        )
    tint = select(signal.tint, channels) if signal.tint else None
    return replace(field, tint=tint if isinstance(tint, Field) else None)


def affine(signal: Signal, scale: Array, bias: Array) -> Signal:
    width = max(width_of(signal), len(scale), len(bias))
    signal = select(signal, range(width))
    scale, bias = np.broadcast_to(scale, width), np.broadcast_to(bias, width)
    if (scale == 1).all() and not bias.any():
        return signal
    if not scale.any():
        return bias
    if isinstance(signal, Coordinates):
        return signal.with_rows(np.array(signal.rows) * scale[:, None] + np.outer(bias, (0, 0, 1)))
    tint = signal.tint if isinstance(signal, Field) and not bias.any() else None
    plain = replace(signal, tint=None) if tint and isinstance(signal, Field) else signal
    result = compute(lambda x, a, b: x * a + b, plain, scale, bias, name="affine")
    if not isinstance(signal, Field) or not isinstance(result, Field):
        return result
    old = signal.scaled
    scaled = old and replace(old, scale=old.scale * scale, bias=old.bias * scale + bias)
    return replace(result, scaled=scaled, tint=tint)


def multiply(a: Signal, b: Signal) -> Signal:
    for first, second in ((a, b), (b, a)):
        if isinstance(second, np.ndarray):
            return affine(first, second, constant(0))
    if isinstance(a, Field) and isinstance(b, Field):
        primvar, texture = (a, b) if isinstance(a.sampling, str) else (b, a)
        if isinstance(primvar.sampling, str) and texture.images and not texture.tint:
            return replace(texture, tint=primvar)
    return compute(np.multiply, a, b, name="multiply")


def add(a: Signal, b: Signal) -> Signal:
    for first, second in ((a, b), (b, a)):
        if isinstance(second, np.ndarray):
            return affine(first, constant(1), second)
    if isinstance(a, Coordinates) and isinstance(b, Coordinates) and a.primvar == b.primvar:
        return a.with_rows(np.add(a.rows, b.rows))
    return compute(np.add, a, b, name="add")


def mix(background: Signal, foreground: Signal, share: Signal) -> Signal:
    if isinstance(background, np.ndarray) and isinstance(foreground, np.ndarray):
        return affine(share, foreground - background, background)
    rest = affine(share, constant(-1), constant(1))
    return add(multiply(background, rest), multiply(foreground, share))


def combine(*signals: Signal) -> Signal:
    placed = [it for it in signals if isinstance(it, Coordinates)]
    if placed and all(isinstance(it, (Coordinates, np.ndarray)) for it in signals):
        rows = [
            it.rows if isinstance(it, Coordinates) else np.outer(constant(it), (0, 0, 1))
            for it in signals
        ]
        return placed[0].with_rows(np.concatenate(rows))

    def concatenate(*parts: Array) -> Array:
        shape = np.broadcast_shapes(*(it.shape[:-1] for it in parts))
        return np.concatenate([np.broadcast_to(it, (*shape, it.shape[-1])) for it in parts], -1)

    return compute(concatenate, *signals, name="combine")
