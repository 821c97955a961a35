"""Small files of each format that the importer reads."""

import base64
import json
import math
import struct
import zlib

CORNERS = [0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0]
IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]


def pack(kind, values, order="<"):
    return struct.pack(f"{order}{len(values)}{kind}", *values)


def lines(*values):
    return "\n".join(json.dumps(value, separators=(",", ":")) for value in values).encode()


def png():
    def chunk(data):
        return pack("I", [len(data) - 4], ">") + data + pack("I", [zlib.crc32(data)], ">")

    rows = zlib.compress(b"\0" + bytes(range(60, 220, 20)) + b"\0" + b"\xff" * 8)
    header = b"IHDR" + struct.pack(">IIBBBBB", 2, 2, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


def npy(kind="<f4", fortran=False, shape=(2, 2, 2), version=1):
    header = f"{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    code = {"f4": "f", "f8": "d", "f2": "e", "u1": "B", "u2": "H", "i4": "i", "i8": "q"}[kind[1:]]
    start = b"\x93NUMPY" + bytes([version, 0]) + pack("H" if version == 1 else "I", [len(header)])
    return start + header + pack(code, range(math.prod(shape)), kind[0])


def nanovdb(codec):
    """One leaf under its two inner nodes, as a file of version 32, and maybe zipped."""
    version, box = 32 << 21 | 4 << 10, [0, 0, 0, 1, 1, 1]
    leaf = struct.pack("<3i4B", 0, 0, 0, 1, 1, 1, 2) + b"\3" * 64 + bytes(16) + pack("f", [1] * 512)

    def inner(cells):
        head = pack("i", box) + bytes(8 + cells // 8) + b"\1" + bytes(cells // 8 + 31)
        return head + pack("q", [len(head) + 8 * cells]) + bytes(8 * cells - 8)

    upper, lower = inner(32**3), inner(16**3)
    firsts = [160 + len(upper) + len(lower), 160 + len(upper), 160, 64]
    tree = struct.pack("<4Q3I12xQ6iI36xQq16x", *firsts, 1, 1, 1, 8, *box, 1, 0, 96)
    tree += upper + lower + leaf
    size, placing = 672 + len(tree), [1, 0, 0, 0, 1, 0, 0, 0, 1] * 2 + [0, 0, 0, 1]
    grid = struct.pack("<8sQ4IQ256s", b"NanoVDB0", 2**64 - 1, version, 38, 0, 1, size, b"density")
    grid += pack("f", placing) + pack("d", placing) + struct.pack("<9d2I32x", *box, 1, 1, 1, 2, 1)
    stored = grid + tree
    if codec:
        stored = pack("Q", [len(zlib.compress(stored))]) + zlib.compress(stored)
    head = struct.pack("<8sIHH4Q2I", b"NanoVDB0", version, 1, codec, size, len(stored), 0, 8, 1, 2)
    head += struct.pack("<6d6i3d5I12xHHI", *box, *box, 1, 1, 1, 8, 1, 1, 1, 1, codec, 0, version)
    return head + b"density\0" + stored


def ply(encoding):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment TextureFile t.png\nelement vertex 4\n"
        + "".join(
            f"property float {name}\n" for name in ["x", "y", "z", "nx", "ny", "nz", "s", "t"]
        )
        + "".join(f"property uchar {name}\n" for name in ["red", "green", "blue"])
        + "element face 1\nproperty list uchar int vertex_indices\n"
        + "property list uchar double texcoord\nend_header\n"
    ).encode()
    rows = [[*CORNERS[i : i + 3], 0, 0, 1, *CORNERS[i : i + 2], 255, 9, 0] for i in (0, 3, 6, 9)]
    face = [4, 0, 1, 2, 3, 8, *CORNERS[:8]]
    if encoding == "ascii":
        return header + "".join(" ".join(map(str, row)) + "\n" for row in [*rows, face]).encode()
    order = "<" if "little" in encoding else ">"
    vertices = b"".join(struct.pack(order + "8f3B", *row) for row in rows)
    return header + vertices + struct.pack(order + "B4iB8d", *face)


OBJ = b"""mtllib m.mtl
o thing
v 0 0 0 1 0 0
v 2 0 0 0 1 0
v 1 .5 0 0 0 1
v 2 2 0 1 1 1
v 0 2 \\
 1e-1 0 0 0
vt 0 0
vt 1 1
vn 0 0 1
g part
usemtl a
s 1
f 1/1/1 2/2/1 3/1/1 4/2/1 5/1/1 # concave
s off
f -1//1 -2//1 -3//1
l 1 2
"""
MTL = b"""newmtl a
Kd 0.5 0.2 0.1
Ks 1 1 1
Ke 1 2 3
Ns 30
Ni 1.4
d 0.9
Tf 1 1 0.5
Pr 0.3
Pm 0.5
Pc 1
illum 7
map_Kd -s 2 2 1 -o 0.5 0 0 -clamp on maps\\T.PNG
map_d t.png -imfchan r -o 1
disp t.png
bump -bm 2 t.png
newmtl b
Tr 0.5
norm t.png
"""
CUBE = b'TITLE "x"\nLUT_3D_SIZE 2\nDOMAIN_MIN 0 0 0\nDOMAIN_MAX 1 2 1\n' + b"0 0.5 1\n" * 8


def formats():
    facet = "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\n"
    files = {
        "a.obj": OBJ,
        "a.mtl": MTL,
        "text.stl": f"solid a\n{facet}endfacet\nendsolid a\n".encode(),
        "binary.stl": b"solid COLOR=".ljust(80) + struct.pack("<I12fH", 1, *CORNERS, 0x8123),
        "a.npy": npy(),
        "b.npy": npy(">f8", fortran=True),
        "bytes.image": npy("<u1", shape=(2, 2, 4)),
        "grey.image": npy(">u2", shape=(2, 3), version=2),
        "halves.image": npy("<f2", fortran=True, shape=(2, 2, 3)),
        "plain.floats": npy(shape=(4, 3)),
        "wide.floats": npy(">f8", fortran=True, version=3),
        "empty.floats": npy(shape=(0, 3)),
        "long.indices": npy("<i8", shape=(2, 3)),
        "whole.indices": npy(shape=(5,)),
        "zipped.nvdb": nanovdb(1),
        "3d.cube": CUBE,
        "1d.cube": b"# a\nLUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 2\n0 0 0\n1 1 1\n",
    }
    far = b"".join(b"v 5000000.%d 400000.%d %d\n" % (i % 2, i // 2, i == 3) for i in range(4))
    files["far.obj"] = b"mtllib m.mtl\nusemtl a\n" + far + b"f 1 2 3\nf 2 1 4\nf 1 3 4\nf 3 2 4\n"
    files["atlases.ply"] = (
        ply("ascii")
        .replace(b"comment", b"comment TextureFile u.png\ncomment")
        .replace(b"face 1", b"face 2")
        .replace(b"end_header", b"property int texnumber\nend_header")[:-1]
        + b" 1 9\n3 0 1 2 0 0\n"
    )
    for encoding in ("ascii", "binary_little_endian", "binary_big_endian"):
        files[f"{encoding}.ply"] = ply(encoding)
    files["points.ply"] = ply("ascii").replace(b"face 1", b"face 0").rsplit(b"\n", 2)[0]
    files["spheres.ply"] = files["points.ply"].replace(b"float s\n", b"float radius\n")
    files["triangles.ply"] = (
        b"ply\nformat binary_little_endian 1.0\nelement vertex 4\nproperty double x\n"
        b"property float y\nproperty float z\nelement face 2\nproperty uchar flags\n"
        b"property list uchar int vertex_indices\nend_header\n"
        + struct.pack("<" + "d2f" * 4, *CORNERS[:12])
        + struct.pack("<" + "2B3i" * 2, 0, 3, 0, 1, 2, 0, 3, 0, 2, 3)
    )
    return {name: name.split(".")[1].encode() + b"\n" + data for name, data in files.items()}


class Gltf:
    """A square, to add to."""

    def __init__(self):
        self.bytes = b""
        self.json = {"asset": {"version": "2.0"}, "bufferViews": [], "accessors": []}
        self.attributes = {"POSITION": self.accessor("f", "VEC3", CORNERS)}
        indices = self.accessor("H", "SCALAR", [0, 1, 2, 0, 2, 3])
        self.primitive = {"attributes": self.attributes, "indices": indices, "mode": 4}
        self.json["meshes"] = [{"name": "square", "primitives": [self.primitive]}]
        self.json |= {"nodes": [{"mesh": 0}], "scenes": [{"nodes": [0]}], "scene": 0}

    def add(self, key, value):
        self.json.setdefault(key, []).append(value)
        return len(self.json[key]) - 1

    def view(self, data, **more):
        view = {"buffer": 0, "byteOffset": len(self.bytes), "byteLength": len(data), **more}
        self.bytes += data + bytes(-len(data) % 4)
        return self.add("bufferViews", view)

    def accessor(self, kind, shape, values, **more):
        component = {"b": 5120, "B": 5121, "h": 5122, "H": 5123, "I": 5125, "f": 5126}[kind]
        count = len(values) // {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}[shape]
        place = {"bufferView": self.view(pack(kind, values)), "byteOffset": 0}
        accessor = {**place, "componentType": component, "type": shape, "count": count, **more}
        return self.add("accessors", accessor)

    def text(self, **buffer):
        return lines({**self.json, "buffers": [{"byteLength": len(self.bytes), **buffer}]})

    def split(self):
        return self.text() + b"\0" + self.bytes

    def embedded(self):
        return self.text(uri="data:;base64," + base64.b64encode(self.bytes).decode())

    def glb(self):
        text = self.text() + b" " * (-len(self.text()) % 4)
        body = pack("I", [len(text)]) + b"JSON" + text
        body += pack("I", [len(self.bytes)]) + b"BIN\0" + self.bytes
        return b"glTF" + pack("I", [2, 12 + len(body)]) + body


def textured():
    g = Gltf()
    g.attributes["NORMAL"] = g.accessor("f", "VEC3", [0, 0, 1] * 4)
    g.attributes["TEXCOORD_0"] = g.accessor("f", "VEC2", [0, 0, 1, 0, 1, 1, 0, 1])
    g.attributes["TEXCOORD_1"] = g.accessor("H", "VEC2", range(8), normalized=True)
    g.attributes["COLOR_0"] = g.accessor("B", "VEC4", range(240, 256), normalized=True)
    g.json["images"] = [{"bufferView": g.view(png()), "mimeType": "image/png"}, {"uri": "%74.png"}]
    g.json["samplers"] = [{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728}]
    webp = {"EXT_texture_webp": {"source": 0}}
    g.json["textures"] = [{"source": 0, "sampler": 0}, {"source": 1, "extensions": webp}]
    moved = {"KHR_texture_transform": {"offset": [1, 0], "scale": [2, 2], "rotation": 1}}
    factors = {
        "clearcoat": {"clearcoatFactor": 1, "clearcoatNormalTexture": {"index": 0, "scale": 1}},
        "anisotropy": {"anisotropyStrength": 0.5, "anisotropyRotation": 1},
        "transmission": {"transmissionFactor": 0.5},
        "volume": {"thicknessFactor": 1, "attenuationDistance": 2},
        "emissive_strength": {"emissiveStrength": 2},
        "ior": {"ior": 1.4},
        "iridescence": {"iridescenceFactor": 1},
        "sheen": {"sheenColorFactor": [1, 0, 0]},
    }
    glossy = {"diffuseFactor": [1, 1, 1, 1], "glossinessFactor": 0.5, "specularFactor": [1, 1, 1]}
    g.json["materials"] = [
        {
            "name": "paint",
            "pbrMetallicRoughness": {
                "baseColorTexture": {"index": 0, "texCoord": 1, "extensions": moved},
                "metallicFactor": 0.5,
            },
            "normalTexture": {"index": 1, "scale": 2},
            "emissiveFactor": [1, 1, 1],
            "emissiveTexture": {"index": 0},
            "alphaMode": "MASK",
            "doubleSided": True,
            "extensions": {f"KHR_materials_{name}": keys for name, keys in factors.items()},
        },
        {"extensions": {"KHR_materials_pbrSpecularGlossiness": glossy, "KHR_materials_unlit": {}}},
    ]
    mappings = {"mappings": [{"material": 1, "variants": [0]}]}
    g.primitive |= {"material": 0, "extensions": {"KHR_materials_variants": mappings}}
    g.json["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "red"}]}}
    g.json["extensionsRequired"] = ["KHR_texture_transform"]
    return g


def animated():
    g = Gltf()
    g.attributes["NORMAL"] = g.accessor("f", "VEC3", [0, 0, 1] * 4)
    g.attributes["TANGENT"] = g.accessor("f", "VEC4", [1, 0, 0, 1] * 4)
    g.attributes["JOINTS_0"] = g.accessor("B", "VEC4", [0, 1, 0, 0] * 4)
    g.attributes["WEIGHTS_0"] = g.accessor("f", "VEC4", [0.5, 0.5, 0, 0] * 4)
    g.primitive["targets"] = [{"POSITION": 0, "NORMAL": g.attributes["NORMAL"], "TANGENT": 0}]
    g.json["meshes"][0]["weights"] = [0.5]
    binds = g.accessor("f", "MAT4", IDENTITY * 2)
    g.json["skins"] = [{"joints": [1, 2], "inverseBindMatrices": binds}]
    g.json["nodes"] = [{"mesh": 0, "skin": 0}, {"name": "hip", "children": [2]}, {"mesh": 0}]
    g.json["scenes"] = [{"nodes": [0, 1]}]
    times = g.accessor("f", "SCALAR", [0, 1])
    tracks = [
        (1, "translation", "CUBICSPLINE", g.accessor("f", "VEC3", [0, 0, 0.5] * 6)),
        (2, "rotation", "LINEAR", g.accessor("f", "VEC4", [0, 0, 0, 1, 0, 0, 0.6, 0.8])),
        (1, "scale", "STEP", g.accessor("f", "VEC3", [1, 1, 1, 2, 1, 1])),
        (0, "weights", "LINEAR", times),
    ]
    channels = [
        {"sampler": i, "target": {"node": node, "path": path}}
        for i, (node, path, _, _) in enumerate(tracks)
    ]
    samplers = [{"input": times, "output": out, "interpolation": how} for _, _, how, out in tracks]
    g.json["animations"] = [{"name": "wave", "channels": channels, "samplers": samplers}]
    pointers = ["/nodes/2/scale", "/nodes/0/weights/0", "/nodes/0/weights", "/cameras/0/extras/a"]
    targets = [{"KHR_animation_pointer": {"pointer": pointer}} for pointer in pointers]
    channels = [
        {"sampler": 3 if i else 2, "target": {"path": "pointer", "extensions": target}}
        for i, target in enumerate(targets)
    ]
    g.json["animations"].insert(0, {"channels": channels[:2], "samplers": samplers})
    g.json["animations"].append({"channels": channels[2:], "samplers": samplers})
    return g


def furnished():
    g = Gltf()
    instances = {
        "TRANSLATION": g.accessor("f", "VEC3", [0, 0, 0, 1, 0, 0]),
        "ROTATION": g.accessor("h", "VEC4", [0, 0, 0, 32767] * 2, normalized=True),
        "SCALE": g.accessor("f", "VEC3", [1, 1, 1, -1, 2, 1]),
    }
    g.json["nodes"] = [
        {"matrix": IDENTITY, "children": [1, 2, 3, 5]},
        {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": instances}}},
        {"camera": 0, "translation": [0.5, 0.5, 2], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]},
        {"translation": [0, 0, 1], "extensions": {"KHR_lights_punctual": {"light": 0}}},
        {"name": "outside", "camera": 1},
        {"mesh": 0, "camera": 1, "extensions": {"KHR_node_visibility": {"visible": False}}},
    ]
    g.json["cameras"] = [
        {"type": "perspective", "perspective": {"yfov": 0.7, "znear": 1.9, "zfar": 2.1}},
        {"type": "orthographic", "orthographic": {"xmag": 2, "ymag": 1, "znear": 0, "zfar": 9}},
    ]
    spot = {
        "type": "spot",
        "intensity": 9,
        "range": 2,
        "color": [1, 1, 1],
        "spot": {"outerConeAngle": 1},
    }
    lights = [spot, {"type": "directional"}, {"type": "point"}]
    g.json["extensions"] = {"KHR_lights_punctual": {"lights": lights}}
    g.json["extensionsUsed"] = ["KHR_xmp_json_ld", "MSFT_texture_dds", "EXT_unknown"]
    g.json["asset"]["minVersion"] = "2.0"
    return g


def pointed():
    g = furnished()
    g.json["materials"] = [{"emissiveFactor": [1, 0, 0], "alphaMode": "BLEND"}]
    g.primitive["material"] = 0
    times = g.accessor("f", "SCALAR", [0, 1])
    tracks = {
        "/materials/0/pbrMetallicRoughness/baseColorFactor": ("VEC4", [1, 0, 0, 1] * 6),
        "/materials/0/emissiveFactor": ("VEC3", [1, 0, 0, 0, 1, 0]),
        "/materials/0/extensions/KHR_materials_emissive_strength/emissiveStrength": (
            "SCALAR",
            [1, 3],
        ),
        "/materials/0/normalTexture/extensions/KHR_texture_transform/offset": (
            "VEC2",
            [0, 0, 1, 1],
        ),
        "/extensions/KHR_lights_punctual/lights/0/spot/outerConeAngle": ("SCALAR", [0.2, 0.9]),
        "/cameras/0/perspective/yfov": ("SCALAR", [0.5, 1]),
        "/nodes/5/extensions/KHR_node_visibility/visible": ("SCALAR", [1, 0]),
    }
    samplers = [{"input": times, "output": g.accessor("f", *track)} for track in tracks.values()]
    samplers[0]["interpolation"] = "CUBICSPLINE"
    targets = [{"KHR_animation_pointer": {"pointer": pointer}} for pointer in tracks]
    channels = [
        {"sampler": i, "target": {"path": "pointer", "extensions": target}}
        for i, target in enumerate(targets)
    ]
    g.json["animations"] = [{"channels": channels, "samplers": samplers}]
    return g


def packed():
    g = Gltf()
    sparse = {
        "count": 3,
        "indices": {"bufferView": g.view(bytes([1, 2, 3])), "componentType": 5121},
        "values": {"bufferView": 0, "byteOffset": 12},
    }
    bare = g.add("accessors", {"componentType": 5126, "type": "VEC3", "count": 4, "sparse": sparse})
    g.json["meshes"][0]["primitives"].append({"attributes": {"POSITION": bare}, "mode": 6})
    g.json["bufferViews"][0]["byteStride"] = 12
    source = g.json["bufferViews"][g.view(b"\xd1" + bytes([0, 4, 4, 0, 0, 0, 0]))]
    coded = {**source, "byteStride": 2, "count": 3, "mode": "INDICES", "filter": "NONE"}
    view = g.view(bytes(6), extensions={"EXT_meshopt_compression": coded})
    strip = {"bufferView": view, "componentType": 5123, "type": "SCALAR", "count": 3}
    g.primitive |= {"indices": g.add("accessors", strip), "mode": 5}
    return g


def gltf():
    makers = (textured, animated, furnished, pointed, packed)
    seeds = {make.__name__: make().split() for make in makers}
    seeds["repeated"] = Gltf().split().replace(b'"mesh"', b'"mesh": [{"a": 1, "a": 2}], "mesh"')
    return {**seeds, "embedded": Gltf().embedded(), "glb": Gltf().glb()}


def assets():
    return {
        "t.png": png(),
        "e.hdr": b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + b"\x80\x40\x20\x81" * 8,
        "g.npy": npy(),
        "l.cube": CUBE,
        "m.mtl": MTL,
        "uses_input.obj": OBJ.replace(b"m.mtl", b"input.mtl"),
        "textured.glb": textured().glb(),
        "animated.glb": animated().glb(),
        "furnished.glb": furnished().glb(),
    }
