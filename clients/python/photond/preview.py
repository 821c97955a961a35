"""A PNG of any pass, for a notebook to show."""

import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .passes import is_radiance


def _neutral(color: Any) -> Any:
    """Khronos PBR Neutral, the daemon's default tone map."""
    start, desaturation = 0.76, 0.15
    low = color.min(axis=-1, keepdims=True)
    color = color - np.where(low < 0.08, low - 6.25 * low * low, 0.04)
    peak = np.maximum(color.max(axis=-1, keepdims=True), start)
    new_peak = 1 - (1 - start) ** 2 / (peak + 1 - 2 * start)
    kept = 1 / (desaturation * (peak - new_peak) + 1)
    return new_peak * (color / peak * kept + 1 - kept)


def _srgb(linear: Any) -> Any:
    linear = linear.clip(0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _shades(array: Any, aov: str) -> Any:
    """Maps a pass to display values from 0 to 1, with up to three channels."""
    if is_radiance(aov):
        return _srgb(_neutral(array))
    if aov == "albedo":
        return _srgb(array)
    if aov == "normal":
        return (array + 1) / 2
    if aov.endswith("_id"):
        return array[..., None] * [97, 57, 181] % 256 / 255
    if aov == "uv":  # Red is u and green is v, and both repeat as a texture would.
        return np.dstack([array % 1, np.zeros(array.shape[:2])])
    if aov == "depth":  # Near is white, and a miss is black.
        hits = np.where(array > 0, array, np.inf)
        return min(hits.min(), array.max()) / hits
    low = min(array.min(), 0)
    return (array - low) / (array.max() - low or 1)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(array: NDArray[Any], aov: str) -> bytes:
    height, width = array.shape[:2]
    shades = _shades(array, aov).reshape(height, width, -1)
    rgb = shades[..., np.arange(3) % shades.shape[2]]
    rows = np.zeros((height, 1 + 3 * width), np.uint8)
    rows[:, 1:] = np.rint(255 * rgb.clip(0, 1)).reshape(height, -1)
    return (
        b"\x89PNG\r\n\x1a\n"
        + _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + _chunk(b"IDAT", zlib.compress(rows.tobytes(), 1))
        + _chunk(b"IEND", b"")
    )
