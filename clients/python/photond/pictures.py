"""The array of a file's bytes."""

import functools
import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

PNG_SIGNATURE_BYTES = 8
PNG_COLOR_MODES = {2: "RGB", 6: "RGBA"}  # By the header's colour type.


@functools.lru_cache(maxsize=256)
def _npy_layout(header: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Cached: a sweep's headers are alike, and parsing one costs more than a small picture."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    return shape, dtype


def npy_array(data: memoryview) -> NDArray[Any]:
    """The array shares `data`."""
    start = 10 + int.from_bytes(data[8:10], "little")
    shape, dtype = _npy_layout(bytes(data[:start]))
    return np.ndarray(shape, dtype, data, start)


def _png_stream(data: memoryview) -> bytes:
    """The compressed rows, which may be spread over several chunks."""
    parts, start = [], PNG_SIGNATURE_BYTES
    while start < len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IDAT":
            parts.append(data[start + 8 : start + 8 + size])
        start += size + 12
    return b"".join(parts)


def decoded_array(data: memoryview) -> NDArray[Any]:
    """A PNG's or a JPEG's values, by Pillow: uint8, or uint16 for a PNG of 16 bits."""
    from PIL import Image

    image = Image.open(io.BytesIO(data))
    bit_depth, color_type = data[24:26]
    if image.format != "PNG" or bit_depth != 16:
        return np.array(image)
    values = np.array(image).astype(np.uint16)
    if mode := PNG_COLOR_MODES.get(color_type):
        # Pillow keeps only the high byte of a colour. In the other byte order, that is the low one.
        low = Image.frombytes(mode, image.size, _png_stream(data), "zip", f"{mode};16L")
        values = values << 8 | np.asarray(low)
    return values
