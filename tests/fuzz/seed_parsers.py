"""Small images, FBX and COLLADA files, for the targets of parsers.c."""

import struct
import zlib

from seed_files import npy, pack, png

PIXELS = bytes(range(3, 255, 4)) + b"\xff"
EXIF = b"MM\0*" + struct.pack(">IHHHIH6x", 8, 1, 274, 3, 1, 6)


def icc():
    curves = b"curv" + struct.pack(">4xI3H2x", 3, 0, 14000, 65535)
    curves += b"para" + struct.pack(">4xH2x3i", 1, 157286, 62119, 3417)
    colorants = [(28580, 14582, 911), (25238, 46983, 6364), (9378, 3971, 46799)]
    tags = [(b"rTRC", 0), (b"gTRC", 20), (b"bTRC", 0), (b"rXYZ", 44), (b"gXYZ", 64), (b"bXYZ", 84)]
    table = b"".join(name + pack("I", [204 + offset, 20], ">") for name, offset in tags)
    data = curves + b"".join(b"XYZ " + pack("i", [0, *xyz], ">") for xyz in colorants)
    return (bytes(16) + b"RGB ").ljust(128, b"\0") + pack("I", [6], ">") + table + data


def jpeg(progressive):
    """One grey block, in which every Huffman table has the one code 0."""

    def segment(marker, data):
        return bytes([0xFF, marker]) + pack("H", [len(data) + 2], ">") + data

    data = (
        b"\xff\xd8"
        + segment(0xE1, b"Exif\0\0" + EXIF)
        + segment(0xE2, b"ICC_PROFILE\0\1\1" + icc())
    )
    data += segment(0xDB, b"\0" + b"\1" * 64) + segment(
        0xC0 + 2 * progressive, b"\x08\0\x08\0\x08\1\1\x11\0"
    )
    data += b"".join(segment(0xC4, bytes([table, 1]) + bytes(16)) for table in (0, 16))
    for band in [b"\0\0", b"\1\x3f"] if progressive else [b"\0\x3f"]:
        data += segment(0xDA, b"\1\1\0" + band + b"\0") + b"\x3f"
    return data + b"\xff\xd9"


def tiff(tags, data=PIXELS * 12):
    """2 x 2 pixels. A tag's value is a number, or the count of numbers to take from the data."""
    tags = {256: 2, 257: 2, 258: 8, 262: 2, 277: 3, **tags}
    tags |= {324: 8, 325: len(data)} if 322 in tags else {273: 8, 279: len(data)}
    entries = b"".join(
        struct.pack("<HHII", tag, 3, *((value[0], 8) if isinstance(value, list) else (1, value)))
        for tag, value in sorted(tags.items())
    )
    return (
        b"II*\0" + pack("I", [8 + len(data)]) + data + pack("H", [len(tags)]) + entries + bytes(4)
    )


def bmp(bits, info_size, compression=0, rest=b""):
    info = (struct.pack("<IiiHHI20x", info_size, 3, -2, 1, bits, compression) + rest).ljust(
        info_size
    )
    return b"BM" + struct.pack("<8xI", 14 + len(info)) + info + PIXELS


def tga(kind, bits, colors=0, data=PIXELS):
    return (
        struct.pack("<3B2HB4H2B", 0, colors > 0, kind, 0, colors, 24, 0, 0, 3, 2, bits, 16) + data
    )


def images():
    def chunk(data):
        return pack("I", [len(data) - 4], ">") + data + pack("I", [zlib.crc32(data)], ">")

    chunks = chunk(b"iCCPp\0\0" + zlib.compress(icc())) + chunk(b"eXIf" + EXIF)
    radiance = b"#?RADIANCE\nEXPOSURE=2\nCOLORCORR=1 2 3\nPRIMARIES=.6 .3 .3 .6 .1 0 .3 .3\n\n"
    footer = struct.pack("<494xBII", 4, 18 + len(PIXELS), 0) + b"TRUEVISION-XFILE.\0"
    webp = b"VP8L\x0d\0\0\0\x2f\0\0\0\x10\x07\x10\x11\x11\x88\x88\xfe\x07\0EXIF\x1a\0\0\0" + EXIF
    return {
        "png": png()[:33] + chunks + png()[33:],
        "webp": b"RIFF" + pack("I", [len(webp) + 4]) + b"WEBP" + webp,
        "npy": npy("<u2", shape=(2, 2, 3)),
        "baseline.jpg": jpeg(False),
        "progressive.jpg": jpeg(True),
        "flat.hdr": radiance + b"+X 2 -Y 3\n" + PIXELS,
        "runs.hdr": radiance + b"-Y 1 +X 8\n\2\2\0\x08" + b"\x88\x80" * 3 + b"\x08" + PIXELS[:8],
        "strips.tif": tiff({274: 6, 277: 4, 338: 1, 258: 16}),
        "tiles.tif": tiff({322: 16, 323: 16, 258: 16, 262: 0, 277: 1, 284: 2}),
        "floats.tif": tiff({258: 32, 339: 3, 259: 8}, zlib.compress(PIXELS[:48])),
        "palette.tif": tiff({258: 2, 262: 3, 277: 1, 320: [12]}),
        "cmyk.tif": tiff({262: 5, 277: 4, 259: 32773}, b"\xf9\x40" * 2),
        "plain.bmp": bmp(24, 40),
        "palette.bmp": bmp(4, 40, rest=PIXELS),
        "masks.bmp": bmp(32, 124, 3, pack("I", [0xFF, 0xFF00, 0xFF0000, 0xFF000000]) + b"DEBM"),
        "os2.bmp": b"BM" + struct.pack("<8x2I4H", 32, 12, 3, 2, 1, 1) + PIXELS,
        "plain.tga": tga(2, 32) + footer,
        "runs.tga": tga(10, 16, data=b"\x83ab\1abcd"),
        "mapped.tga": tga(1, 8, colors=4),
    }


FBX = [
    ("FBXHeaderExtension", [], [("FBXVersion", [7400], [])]),
    ("Definitions", [], [("ObjectType", ["Model"], [("PropertyTemplate", ["FbxNode"], [])])]),
    (
        "Objects",
        [],
        [
            ("Model", [1, "Model::a", "Mesh"], [("Transform", [[1.0] * 16], [])]),
            (
                "Material",
                [2, "Material::b", ""],
                [
                    (
                        "Properties70",
                        [],
                        [
                            ("P", ["Maya|TypeId", "int", "", "", 1138001], []),
                            ("P", ["Maya|baseColor", "Vector3D", "", "", 0.5, 1.0, 0.0], []),
                            ("P", ["Maya|transmission", "float", "", "", 0.5], []),
                        ],
                    )
                ],
            ),
        ],
    ),
    ("Connections", [], [("C", ["OO", 1, 0], []), ("C", ["OP", 2, 1, "x"], [])]),
]


def text_records(records):
    return "".join(
        f"{name}: {str(values)[1:-1]}".replace("'", '"')
        + (f" {{\n{text_records(children)}}}\n" if children else " ; a comment\n")
        for name, values, children in records
    )


def binary_value(value):
    if isinstance(value, list):
        data = zlib.compress(pack("d", value))
        return b"d" + pack("I", [len(value), 1, len(data)]) + data
    if isinstance(value, str):
        return b"S" + pack("I", [len(value)]) + value.encode()
    return b"F" + pack("f", [value]) if isinstance(value, float) else b"I" + pack("i", [value])


def binary_records(records, start):
    data = b""
    for name, values, children in records:
        body = b"".join(map(binary_value, values))
        end = start + len(data) + 13 + len(name) + len(body)
        nested = binary_records(children, end) if children else b""
        data += struct.pack("<3IB", end + len(nested), len(values), len(body), len(name))
        data += name.encode() + body + nested
    return data + bytes(13)


DAE = b"""<COLLADA><image id="a"/><image> </image><!-- <node> -->
<image><init_from><hex format="png">00 11 22 33 44 55 66 77 88 99 aa bb cc</hex></init_from></image>
<phong><diffuse/></phong><camera><perspective><yfov>30</yfov></perspective></camera>
<skin source="#m"/><controller id="m"><morph source="#g"><float_array>0 0.5</float_array></morph>
</controller><![CDATA[<]]>
<node id="n"><node><skew/><visibility>false</visibility></node><visibility>0</visibility></node>
</COLLADA>"""


def interchange():
    binary = b"Kaydara FBX Binary  \0\x1a\0" + pack("I", [7400]) + binary_records(FBX, 27)
    return {"text.fbx": text_records(FBX).encode(), "binary.fbx": binary, "a.dae": DAE}
