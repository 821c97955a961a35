"""Blender's images, as files that the daemon reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from . import blobs
from .blobs import Blob

SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".tga", ".bmp", ".hdr", ".exr"}
COLOR_SPACES = {
    "sRGB": "srgb",
    "Non-Color": "raw",
    "Linear Rec.709": "linear",
    "ACEScg": "acescg",
    "ACES2065-1": "aces2065-1",
    "Display P3": "display_p3",
}


@dataclass(frozen=True)
class Image:
    file: Blob
    color_space: str  # Blender's name.
    alpha_mode: str


def _path(image: Any, user: Any) -> Path:
    name = image.filepath_from_user(image_user=user) if image.source == "SEQUENCE" else ""
    return Path(bpy.path.abspath(name or image.filepath, library=image.library))


def _tiles(image: Any) -> Blob:
    packed = {each.tile_number: each.packed_file.data for each in image.packed_files}
    pattern = _path(image, None)
    tiles = {}
    for tile in image.tiles:
        row, column = divmod(tile.number - 1001, 10)
        name = str(pattern).replace("<UDIM>", str(tile.number))
        path = Path(name.replace("<UVTILE>", f"u{column + 1}_v{row + 1}"))
        is_packed = tile.number in packed
        tiles[tile.number] = (
            blobs.of_bytes(packed[tile.number], pattern.suffix)
            if is_packed
            else blobs.of_file(path)
        )
    name = f"files/{blobs.digest(repr(tiles).encode())}.<UDIM>{pattern.suffix.lower()}"
    parts = {name.replace("<UDIM>", str(n)): tile.parts[tile] for n, tile in tiles.items()}
    return blobs.blob(name, parts)


def _pixels(image: Any) -> Image:
    width, height = image.size
    if not width or not height:
        raise OSError("it has no pixels")
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    space = image.colorspace_settings
    if image.is_float:  # Blender has converted floats to linear already.
        name = "Non-Color" if space.is_data else "Linear Rec.709"
        return Image(blobs.of_array(pixels[::-1]), name, image.alpha_mode)
    file = blobs.of_array(np.rint(pixels[::-1] * 255).astype(np.uint8))
    return Image(file, space.name, image.alpha_mode)


def read(image: Any, user: Any) -> Image:
    """The file itself where the daemon reads its format, and else the pixels. Raises OSError."""
    image = image.original
    if image.source == "MOVIE":
        raise OSError("it is a movie")
    suffix = Path(image.filepath).suffix.lower()
    if image.source == "TILED":
        file = _tiles(image)
    elif image.source not in ("FILE", "SEQUENCE") or image.is_dirty or suffix not in SUFFIXES:
        return _pixels(image)
    elif image.packed_file:
        file = blobs.of_bytes(image.packed_file.data, suffix)
    else:
        file = blobs.of_file(_path(image, user))
    if not image.colorspace_settings.name:
        raise OSError("Blender cannot read it")
    return Image(file, image.colorspace_settings.name, image.alpha_mode)
