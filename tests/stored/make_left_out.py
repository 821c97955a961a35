"""Makes 0.1.0/left_out: a film of a scene with textures that 0.1.0 left out. See README.md."""

import sys
from pathlib import Path

from documents import WHITE_SKY, facing_camera, lambert, square
from films import film
from harness import Daemon
from image_files import encoded
from interchange import fbx
from models import png, write
from PIL import Image

PLY = """ply
format ascii 1.0
comment TextureFile a.png
comment TextureFile b.png
element vertex 3
property float x
property float y
property float z
element face 1
property list uchar int vertex_indices
property list uchar float texcoord
property int texnumber
end_header
0 0 0.1
1 0 0.1
0 1 0.1
3 0 1 2 6 0 0 1 0 0 1 1
"""
OBJ = "mtllib m.mtl\nv 0 0 0.2\nv -1 0 0.2\nv 0 1 0.2\nvt 0 0\nusemtl a\nf 1/1 2/1 3/1\n"
MTL = """newmtl a
map_Kd ../a.png -s 2 2
map_Ks gazebo.png
map_Pr ../a.png
map_Pm gazebo.png
"""


def main(folder):
    maya = fbx(texture="b.png", material={"Maya|TypeId": 1398031443})
    files = {
        "a.png": png((200, 0, 0)),
        "b.png": png((0, 200, 0)),
        "c.tga": encoded(Image.new("RGB", (2, 2), (0, 0, 200)), "tga"),
        "atlases.ply": PLY,
        "meshes/m.obj": OBJ,
        "meshes/m.mtl": MTL,
        "materials/textures/gazebo.png": png((9, 9, 9)),
        "maya.fbx": maya.replace('2, "DiffuseColor"', '2, "Maya|specularRoughness"'),
    }
    for name, content in files.items():
        write(folder / "assets" / name, content)
    models = {name: {"file": name} for name in ("atlases.ply", "meshes/m.obj", "maya.fbx")}
    models["maya.fbx"]["translation"] = [0, 0, -1]
    document = {
        "objects": {**models, "card": square("card")},
        "materials": {"card": lambert(1, base_color_texture={"file": "c.tga"})},
        "environment": WHITE_SKY,
        "camera": facing_camera(),
    }
    with Daemon("--assets", folder / "assets") as daemon, daemon.connect() as client:
        client.call("scene.load", document=document)
        write(folder / "scene.film", film(client, width=4, height=4, spp=4))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
