"""Hands the importer a material's images: as their files where that will do, or else computed."""

import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .channel import Array, ConversionError, Json
from .model import Model
from .network import to_linear
from .signals import Field, Image, Sampling, UnmappedError

ALPHA = 3
RGB = (0, 1, 2)
_SEPARABLE = ("auto", "srgb", "linear", "raw")  # Colour spaces that do not mix channels.


class MissingImageError(ConversionError):
    """The model has a warning for this already."""


@dataclass(frozen=True)
class Texture:
    picture: int
    factor: Array  # Multiplies the picture.
    color_space: str | None  # None where the material's key implies the right one.


def placement(sampling: Sampling) -> tuple[Json, bool]:
    """The keys that put a texture on a mesh, and whether they are exact: they cannot shear."""
    flip = np.array([[1, 0, 0], [0, -1, 1], [0, 0, 1]])  # USD's t runs up, and glTF's v down.
    matrix = np.nan_to_num(flip @ np.array([*sampling.coordinates.rows, (0, 0, 1)]) @ flip)
    (a, b, x), (c, d, y) = matrix[:2].clip(-1e9, 1e9).tolist()
    angle = math.atan2(-c, a)
    sine, cosine = math.sin(angle), math.cos(angle)
    keys = {
        "wrap_u": sampling.wrap_u,
        "wrap_v": sampling.wrap_v,
        "filter": "nearest" if sampling.is_nearest else "linear",
        "scale": [math.hypot(a, c), b * sine + d * cosine],
        "rotation": math.degrees(angle),
        "offset": [x, y],
    }
    return keys, abs(b * cosine - d * sine) <= 1e-4 * math.hypot(b, d)


def _encode_srgb(linear: Array) -> Array:
    encoded = np.where(linear < 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(encoded * 255), np.uint8)


def _every_level(dtype: Any) -> Array:
    """A row of grey texels, one for each value of an integer type."""
    return np.arange(np.iinfo(dtype).max + 1).astype(dtype).repeat(4).reshape(1, -1, 4)


def _linear(stored: Array, color_space: str) -> Array:
    if stored.dtype.kind == "f":
        return to_linear(stored, "linear" if color_space == "auto" else color_space)
    step = np.float32(1 / np.iinfo(stored.dtype).max)
    texels = stored * step
    if color_space not in ("auto", "srgb"):
        return to_linear(texels, color_space)
    table = to_linear(_every_level(stored.dtype) * step, "srgb")[0, :, 0]
    texels[..., :3] = table[stored[..., :3]]
    return texels


class Textures:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._files: dict[object, int | None] = {}
        self._computed: dict[object, Texture] = {}

    def _leave_out(self, cause: object) -> MissingImageError:
        self._model.warnings[f"a texture is left out: {cause}"] = None
        return MissingImageError()

    def file(self, image: Image) -> int:
        """The index of the image's own file."""
        asset, importer = image.asset, self._model.importer
        key = asset.identity()
        if key not in self._files:
            self._files[key] = None
            if asset.is_plain_file:
                self._files[key] = importer.find_image(asset.folder.outside, asset.path)
            else:
                self._files[key] = importer.add_image(asset.path, self._read(image))
        if (index := self._files[key]) is None:
            raise MissingImageError()
        return index

    def _read(self, image: Image) -> bytes:
        try:
            return self._model.assets.read(image.asset)[0]
        except ConversionError as error:
            raise self._leave_out(error) from None

    def _decode(self, image: Image) -> Array:
        if "<UDIM>" in image.asset.path:
            raise UnmappedError(f"the tiles of {image.asset.path} can only be scaled")
        encoded = self._read(image)
        try:
            return self._model.importer.decode(encoded)
        except ConversionError as error:
            raise self._leave_out(f"{image.asset.path}: {error}") from None

    def texels(self, image: Image) -> Array:
        """Linear RGBA."""
        return _linear(self._decode(image), image.color_space)

    def add_array(self, name: str, texels: Array) -> int:
        encoded = io.BytesIO()
        np.save(encoded, texels)
        return self._model.importer.add_image(name, encoded.getvalue())

    def _as_file(self, field: Field, channels: tuple[int, ...], is_color: bool) -> Texture | None:
        scaled = field.scaled
        if not scaled or np.abs(scaled.bias).max() > 1e-6 or scaled.scale.min() < 0:
            return None
        # Tiles cannot be computed. Where they feed one number, they are nearly always grey.
        is_tiled = "<UDIM>" in scaled.image.asset.path and ALPHA not in scaled.channels + channels
        if scaled.channels != channels and not is_tiled:
            return None
        space = scaled.image.color_space
        is_implied = space == ("auto" if is_color else "raw") or channels == (ALPHA,)
        if space == "auto" and not is_implied:
            return None
        return Texture(self.file(scaled.image), scaled.scale, None if is_implied else space)

    def _compute(self, field: Field, channels: tuple[int, ...], is_color: bool) -> Texture:
        stored = {image: self._decode(image) for image in field.images}
        # Channels of integers that are only scaled go through a table, which is much quicker.
        scaled = field.scaled
        if scaled and (
            stored[scaled.image].dtype.kind == "f" or scaled.image.color_space not in _SEPARABLE
        ):
            scaled = None
        loaded = {
            image: _linear(_every_level(it.dtype) if scaled else it, image.color_space)
            for image, it in stored.items()
        }
        values = np.nan_to_num(field.evaluate(loaded.__getitem__)).clip(0, 1e18)
        loaded.clear()
        factor = max(float(values.max()), 1e-9) if is_color or values.max() > 1 else 1.0
        values = values / np.float32(factor)
        texels = _encode_srgb(values) if is_color else np.rint(values * 65535).astype(np.uint16)
        if scaled:
            columns = enumerate(scaled.channels)
            texels = np.stack(
                [texels[0, :, i][stored[scaled.image][..., c]] for i, c in columns], -1
            )
        if channels == (ALPHA,):
            texels = texels.repeat(4, axis=-1)
        picture = self.add_array(field.images[0].asset.path, texels)
        return Texture(picture, np.full(field.width, factor), None)

    def texture(
        self, field: Field, channels: tuple[int, ...], is_color: bool, may_be_file: bool = True
    ) -> Texture:
        """A picture that has the field's values in these channels."""
        if may_be_file and (texture := self._as_file(field, channels, is_color)):
            return texture
        key = field.recipe, channels == (ALPHA,), is_color
        if key not in self._computed:
            self._computed[key] = self._compute(field, channels, is_color)
        return self._computed[key]
