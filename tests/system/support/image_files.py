"""Image files that Pillow does not write, made from their specifications. Samples have the shape
(height, width, channels)."""

import io
import struct
import zlib

import numpy as np


def encoded(image, kind="png", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def raw_png(samples, depth, kind, interlaced=False, chunks=()):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    passes = [*passes, (1, 0, 2, 1)] if interlaced else [(0, 0, 1, 1)]
    samples = samples.astype(">u2" if depth == 16 else "u1")
    rows = [b"\0" + row.tobytes() for y, x, dy, dx in passes for row in samples[y::dy, x::dx]]
    header = struct.pack(">II5B", *samples.shape[1::-1], depth, kind, 0, 0, interlaced)
    chunks = [b"IHDR" + header, *chunks, b"IDAT" + zlib.compress(b"".join(rows)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def tiff(samples, order="<", tile=None, planar=False, tags=None):
    """Uncompressed, in strips of two rows or in square tiles. `tags` maps numbers to values."""
    height, width, channels = samples.shape
    samples = samples.astype(samples.dtype.newbyteorder(order))
    down, across = (tile, tile) if tile else (2, width)
    if tile:
        samples = np.pad(samples, [(0, -height % tile), (0, -width % tile), (0, 0)])
    chunks = [
        plane[y : y + down, x : x + across].tobytes()
        for plane in (np.split(samples, channels, 2) if planar else [samples])
        for y in range(0, height, down)
        for x in range(0, width, across)
    ]
    sizes = [len(chunk) for chunk in chunks]
    offsets = np.cumsum([8, *sizes[:-1]]).tolist()
    fields = {256: [width], 257: [height], 258: [8 * samples.itemsize] * channels}
    fields |= {262: [1 + (channels > 2)], 277: [channels], 284: [1 + planar]}
    fields[339] = [" uif".index(samples.dtype.kind)] * channels
    if tile:
        fields |= {322: [tile], 323: [tile], 324: offsets, 325: sizes}
    else:
        fields |= {273: offsets, 278: [down], 279: sizes}
    body, entries = b"".join(chunks), b""
    for tag, values in sorted((fields | (tags or {})).items()):
        data = struct.pack(f"{order}{len(values)}I", *values)
        if len(data) > 4:
            data, body = struct.pack(order + "I", 8 + len(body)), body + data
        entries += struct.pack(order + "HHI", tag, 4, len(values)) + data
    start = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(body))
    return start + body + struct.pack(order + "H", len(entries) // 12) + entries + bytes(4)


def bmp(width, height, bits, pixels, header_size=40, masks=(), palette=b"", gap=0):
    if header_size == 12:
        info = struct.pack("<I4H", 12, width, height, 1, bits)
    else:
        info = struct.pack("<IiiHHI20x", header_size, width, height, 1, bits, 3 * bool(masks))
        info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header_size, b"\0")
    info += palette + bytes(gap)
    return b"BM" + struct.pack("<I4xI", 14 + len(info + pixels), 14 + len(info)) + info + pixels


def hdr(values, variables="", resolution=None):
    """Grey values that are 0 or from 2**-7 to 1, in steps of 2**-7, which RGBE holds exactly."""
    resolution = resolution or "-Y {} +X {}".format(*values.shape)
    rgbe = np.dstack([values * 128] * 3 + [np.full(values.shape, 129)]).astype("u1")
    header = f"#?RADIANCE\n{variables}FORMAT=32-bit_rle_rgbe\n\n{resolution}\n"
    return header.encode() + rgbe.tobytes()


def exr(samples, display=None, chromaticities=None):
    """RGBA floats in uncompressed scanlines."""
    height, width, _ = samples.shape
    window = struct.pack("<4i", 0, 0, width - 1, height - 1)
    channels = b"".join(c.encode() + struct.pack("<x4i", 2, 0, 1, 1) for c in "ABGR") + b"\0"
    attributes = [
        ("channels", "chlist", channels),
        ("compression", "compression", b"\0"),
        ("dataWindow", "box2i", window),
        ("displayWindow", "box2i", struct.pack("<4i", *display) if display else window),
        ("lineOrder", "lineOrder", b"\0"),
        ("pixelAspectRatio", "float", struct.pack("<f", 1)),
        ("screenWindowCenter", "v2f", bytes(8)),
        ("screenWindowWidth", "float", struct.pack("<f", 1)),
    ]
    if chromaticities:
        attributes.append(("chromaticities", "chromaticities", struct.pack("<8f", *chromaticities)))
    header = b"v/1\1\2\0\0\0"
    for name, kind, data in attributes:
        header += f"{name}\0{kind}\0".encode() + struct.pack("<I", len(data)) + data
    rows = [
        struct.pack("<2i", y, 16 * width) + row.T[::-1].astype("<f4").tobytes()
        for y, row in enumerate(samples)
    ]
    offsets = len(header) + 1 + 8 * height + len(rows[0]) * np.arange(height)
    return header + b"\0" + offsets.astype("<u8").tobytes() + b"".join(rows)
