"""Models that name their side files in the ways that the importer forgives."""

import json
import os
import struct

from interchange import dae, fbx
from models import CORNERS, TRIANGLE, Gltf, png, write

TEXTURED = "vt 0 0\nusemtl paint\n" + TRIANGLE.replace("f 1 2 3", "f 1/1 2/1 3/1")
PLY = (
    "ply\nformat ascii 1.0\ncomment TextureFile {}\nelement vertex 3\n"
    + "".join(f"property float {name}\n" for name in "xyzst")
    + "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    "0 0 0 0 0\n1 0 0 0 0\n0 1 0 0 0\n3 0 1 2\n"
)


def files_with_texture(kind, reference):
    """A model and what it needs but its texture."""
    if kind == "obj":
        library = os.fsencode(f"newmtl a\nmap_Kd {reference}\n")
        return {"m.obj": "mtllib m.mtl\nusemtl a\n" + TRIANGLE, "m.mtl": library}
    if kind == "gltf":
        model = Gltf()
        texture = {"index": model.add("textures", source=model.add("images", uri=reference))}
        model["materials"][0]["pbrMetallicRoughness"] = {"baseColorTexture": texture}
        return {"m.gltf": json.dumps(model, ensure_ascii=False)}
    if kind == "json":
        material = {"base_color_texture": {"file": reference}}
        objects = {"ball": {"sphere": {}, "material": "a"}}
        return {"m.json": json.dumps({"materials": {"a": material}, "objects": objects})}
    if kind == "ply":
        return {"m.ply": PLY.format(reference)}
    return {f"m.{kind}": {"dae": dae, "fbx": fbx}[kind](texture=reference)}


# The format, a reference in a model in a/b, and the file that it means.
FOUND = [
    ("gltf", "my%20tex.png", "a/b/my tex.png"),
    ("gltf", "my tex.png", "a/b/my tex.png"),
    ("gltf", "my%20tex.png", "a/b/my%20tex.png"),
    ("gltf", "100%.png", "a/b/100%.png"),
    ("gltf", "caf\u00e9.png", "a/b/caf\u00e9.png"),
    ("gltf", "caf%C3%A9.png", "a/b/caf\u00e9.png"),
    ("gltf", "caf\u00e9.png", "a/b/cafe\u0301.png"),
    ("gltf", "E\u0301TE\u0301/\u0416.png", "a/b/\u00e9t\u00e9/\u0436.png"),
    ("gltf", "file:///C:/My%20Work/wall.png", "a/b/wall.png"),
    ("obj", "caf\udce9.png", "a/b/caf\u00e9.png"),
    ("obj", "-s 2 2 1 maps\\Old Wall.PNG", "a/b/Maps/old wall.png"),
    ("obj", '"maps\\\\Old Wall.PNG"', "a/b/maps/Old Wall.PNG"),
    ("obj", "..\\art\\wall.png", "a/art/wall.png"),
    ("obj", "C:\\Users\\me\\art\\wall.png", "a/b/art/wall.png"),
    ("obj", "C:\\Users\\me\\art\\wall.png", "a/art/wall.png"),
    ("obj", "\\\\server\\share\\wall.png", "a/b/wall.png"),
    ("obj", "/Users/me/Desktop/wall.png", "a/b/Textures/wall.png"),
    ("fbx", "..\\..\\..\\me\\wall.png", "a/textures/wall.png"),
    ("dae", "file:///C:/art/Old%20Wall.png", "a/b/art/old wall.png"),
    ("ply", "Wall.png", "a/b/wall.png"),
    ("json", "Maps\\Wall.png", "a/b/maps/wall.png"),
    ("json", "D:\\art\\wall.png", "a/b/wall.png"),
]


def project():
    """A document whose models name their files in every way that the importer forgives."""
    gltf = Gltf(buffers=[{"uri": "../data/my%20corners.bin", "byteLength": len(CORNERS)}])
    gltf["images"] = [{"uri": "Blue.PNG"}]
    gltf["textures"] = [{"source": 0}]
    gltf["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    gltf.attributes["TEXCOORD_0"] = gltf.accessor([[0, 0]] * 3)
    text = json.dumps(gltf).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON")
    objects = {name: {"file": f"../models/m.{name}"} for name in ("gltf", "glb", "obj")}
    maps = "map_Kd -s 1 1 1 C:\\work\\Maps\\RED one.png\nmap_Ke ..\\data\\green.png # glow\n"
    document = {"objects": objects, "environment": {"file": "sky.png"}}
    return {
        "shots/a.json": json.dumps(document).encode(),
        "shots/sky.png": png((200, 200, 255)),
        "models/m.gltf": text,
        "models/m.glb": header + text,
        "models/blue.png": png((0, 0, 255)),
        "models/m.obj": f"mtllib first.mtl m.mtl\n{TEXTURED}".encode(),
        "models/first.mtl": b"",
        "models/m.mtl": f"newmtl paint\n{maps}".encode(),
        "models/maps/red one.png": png((255, 0, 0)),
        "data/green.png": png((0, 255, 0)),
        "data/my corners.bin": CORNERS,
    }


def write_tree(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder
