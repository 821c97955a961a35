"""Makes a release's folder of stored files. See README.md."""

import base64
import io
import json
import sys
import tempfile
from pathlib import Path

import interface
import numpy as np
from documents import box, glass, hdr_bytes, lambert, lamp, quad
from films import film, upload
from harness import Daemon
from models import Gltf, png, sphere_ply, write
from PIL import Image
from stored import document_text, passes

CAMERA = {"position": [0, 3, 7], "target": [0, 0.7, 0]}
FLOOR = quad([-5, 0, 5], [10, 0, 0], [0, 0, -10], "clay")
FILM = {"width": 12, "height": 8, "spp": 32, "max_bounces": 4}


def puppet():
    """A glTF with a skin, a morph target, two animations, variants, lights and cameras."""
    model = Gltf().square()
    model["materials"] = [
        {
            "name": "Paint",
            "pbrMetallicRoughness": {
                "baseColorTexture": model.texture((200, 90, 40)),
                "metallicFactor": 0.1,
            },
        },
        {"name": "Paint", "pbrMetallicRoughness": {"baseColorFactor": [0.1, 0.3, 0.9, 1]}},
        {"emissiveFactor": [1, 0.5, 0.25], "doubleSided": True},
    ]
    model.extend(model["materials"][1], "KHR_materials_clearcoat", clearcoatFactor=0.7)
    model.extend(model, "KHR_materials_variants", variants=[{"name": "red"}, {"name": "blue"}])
    mappings = [{"material": i, "variants": [i]} for i in range(2)]
    model.extend(model.primitive, "KHR_materials_variants", mappings=mappings)
    plain = dict(model.attributes)
    bulge = {"POSITION": model.accessor([[0, 0, 0], [0, 0, 0], [1, 0.5, 0], [0, 0, 1]])}
    flag = {"attributes": plain, "indices": model.primitive["indices"], "material": 2}
    model.add("meshes", primitives=[{**flag, "targets": [bulge]}], weights=[0.25])
    model.attributes["JOINTS_0"] = model.accessor([[0, 1, 0, 0]] * 4, "u1")
    model.attributes["WEIGHTS_0"] = model.accessor([[1, 0, 0, 0]] * 2 + [[0.25, 0.75, 0, 0]] * 2)
    model["skins"] = [{"joints": [1, 2]}]
    model["cameras"] = [
        {"type": "perspective", "name": "Front", "perspective": {"yfov": 0.7, "znear": 0.1}},
        {"type": "orthographic", "orthographic": {"xmag": 3, "ymag": 3, "znear": 0, "zfar": 50}},
    ]
    spot = {"innerConeAngle": 0.2, "outerConeAngle": 0.7}
    lights = [
        {"type": "spot", "name": "Key", "intensity": 30, "spot": spot},
        {"type": "point", "color": [1, 0.9, 0.7], "intensity": 4},
        {"type": "directional", "intensity": 0.5},
    ]
    model.extend(model, "KHR_lights_punctual", lights=lights)
    model["nodes"] = [
        {"name": "Body", "mesh": 0, "skin": 0},
        {"name": "Bone", "translation": [0, 1, 0], "children": [2]},
        {"name": "Bone", "rotation": [0, 0, 0.14943813, 0.98877108]},
        {"name": "Flag", "mesh": 1, "translation": [2.2, 1.1, 0], "scale": [0.6, 0.7, 0.8]},
        {"mesh": 1, "matrix": [0.5, 0, 0, 0, 0.1, 0.5, 0, 0, 0, 0, 0.5, 0, -2.3, 0.9, 0.3, 1]},
        {"name": "Eye", "camera": 0, "translation": [0, 1.2, 6]},
        {"camera": 1, "translation": [0.3, 1, 9]},
    ]
    for light in range(3):
        model.add("nodes", translation=[light - 1, 2, 4])
        model.extend(model["nodes"][-1], "KHR_lights_punctual", light=light)
    model.animate(2, "translation", [0, 2], [[0, 0, 0], [1, 0.5, 0]], name="Lean")
    model.animate(3, "weights", [0, 1.5], [0, 1], name="Wave")
    return json.dumps(model)


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def write_assets(folder):
    rng = np.random.default_rng(0)
    tiles = Image.fromarray(rng.integers(60, 256, (4, 4, 4), np.uint8))
    bumps = Image.fromarray(rng.integers([100, 100, 230], [156, 156, 256], (4, 4, 3), np.uint8))
    hut = (
        "mtllib hut.mtl\nv -1 0 0\nv 1 0 0\nv 1 1 0\nv -1 1 0\nv 0 2 -0.5\nvt 0 0\nvt 1 0\nvt 1 1\n"
        "vt 0 1\no Wall\nusemtl brick\nf 1/1 2/2 3/3 4/4\nf 1 1 2\no Roof\nusemtl slate\nf 4 3 5\n"
    )
    corners = "".join(f"{r} {g * 0.5} {b}\n" for b in (0, 1) for g in (0, 1) for r in (0, 1))
    files = {
        "puppet.gltf": puppet(),
        "hut/hut.obj": hut,
        "hut/hut.mtl": "newmtl brick\nKd 0.9 0.8 0.7\nNs 30\nmap_Kd maps/brick.png\n"
        "newmtl slate\nKd 0.2 0.2 0.3\nKs 0.3 0.3 0.3\nKe 0.1 0 0\nNi 1.45\n",
        "hut/maps/brick.png": png((180, 70, 50)),
        "ruin.obj": hut.replace("hut.mtl", "ruin.mtl"),
        "ruin.mtl": "newmtl brick\nKd 0.6 0.5 0.4\nmap_Kd lost.png\nnewmtl slate\nKd 0 1 0\n",
        "ball.ply": sphere_ply(6),
        "fin.stl": "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\n"
        "vertex 0 2 0\nendloop\nendfacet\nendsolid\n",
        "tiles.png": saved(lambda file: tiles.save(file, "png")),
        "bumps.png": saved(lambda file: bumps.save(file, "png")),
        "sky.hdr": hdr_bytes(rng.uniform(0.2, 2, (4, 6, 3))),
        "smoke.npy": saved(lambda file: np.save(file, rng.random((3, 4, 5), np.float32))),
        "warm.cube": "LUT_3D_SIZE 2\n" + corners,
        "rooms/yard.json": json.dumps(
            {"objects": {"hut": {"file": "../hut/hut.obj"}}, "environment": {"file": "dusk.png"}}
        ),
        "rooms/dusk.png": png((250, 200, 180)),
    }
    files |= {f"faces/{i}.png": png((40 * i + 30, 200, 250 - 40 * i)) for i in range(6)}
    for name, content in files.items():
        write(folder / name, content)


def staged(objects=None, materials=None, **rest):
    return {
        "materials": {"clay": lambert(0.6), **(materials or {})},
        "objects": {"floor": FLOOR, **(objects or {})},
        "environment": "auto",
        "camera": CAMERA,
        **rest,
    }


def crowd(count):
    """That many objects with the floor, since the hash takes them 64 at a time."""
    shapes = [{"sphere": {}}, quad([-1, 0, 0], [2, 0, 0], [0, 2, 0], "clay")]
    objects = {
        f"o{i * 37 % 1000}": {
            **shapes[i % 5 == 0],
            "translation": [i % 12 / 2 - 3, 0.25, 2 - i // 12 / 2],
            "scale": 0.25,
        }
        for i in range(count - 1)
    }
    return staged(objects)


def shapes():
    sheet = {
        "positions": [
            [-1, 0, 0],
            [1, 1e-7, 0],
            [1, 2, -1 / 3],
            [-1, 2.0, 0.1 + 0.2],
            [-0.0, 2.5, 0],
        ],
        "triangles": [[0, 1, 2], [0, 2, 3], [0, 0, 1]],
        "normals": [[0, 0, 1], [0.6, 0, 0.8], [0, 0, 1], [0, 0.6, 0.8], [0, 0, 0]],
        "uvs": [[0, 1], [1, 1], [1, 0], [0, 0], [0, 0]],
    }
    shear = [1, 0, 0, 0, 0.25, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0.5, 1]
    objects = {
        "sheet": {"material": "gold", "mesh": sheet, "rotation": [0, 20, 0], "id": 7},
        "crate": box([0, 0, 0], [1, 1, 1], "clay", translation=[-3, 0, 0], matrix=shear),
        'Ball "é" \\ 球\t': {"sphere": {"radius": 0.6}, "material": "glass", "parent": "group"},
        "group": {"translation": [2, 0.7, 1], "rotation": [0, 0.6, 0, 0.8], "scale": [1, -1, 1]},
        "panel": quad([-1, 4, -1], [2, 0, 0], [0, 0, 2], "lamp"),
        "hidden": {"sphere": {"center": [0, 1e10, 0]}, "visible": False},
        "empty": {"mesh": {"positions": [], "triangles": []}},
    }
    gold = {"base_color": [1, 0.766, 0.336], "metallic": 1, "roughness": 0.5, "id": 9}
    lights = {
        "spot": {"type": "spot", "position": [0, 4, 2], "intensity": 9, "outer_cone_angle": 30},
        "Sun": {"type": "sun", "direction": [1, -2, -1], "angle": 2},
        "bulb": {"position": [0, -2, 0], "radius": 0.1, "parent": "group", "visible": True},
    }
    materials = {"gold": gold, "glass": glass(), "lamp": lamp(2), "unused": {}}
    return staged(objects, materials, lights=lights, version=1)


def textured():
    tiles = {"file": "tiles.png", "scale": [2, 2], "wrap_u": "mirror", "rotation": 15}
    materials = {
        "clay": {"base_color_texture": tiles, "normal_texture": {"file": "bumps.png"}},
        "lace": {"base_color_texture": {"file": "tiles.png"}, "alpha_mode": "mask"},
        "hut/brick": {"base_color_texture": False},
    }
    objects = {
        "lace": quad([-3, 0, 0], [2, 0, 0], [0, 2, 0], "lace"),
        "hut": {"file": "hut/hut.obj", "translation": [1, 0, 0]},
    }
    return staged(objects, materials, environment={"file": "sky.hdr", "rotation": 40})


def scenes():
    """For each: the parameters of `scene.load`, then patches, and its picture's settings."""
    puppets = {
        "a": {"file": "puppet.gltf", "variant": "blue", "animation": "Lean", "loop": True},
        "b": {"file": "puppet.gltf", "prefix": "b:", "translation": [0, 1, -3], "light_scale": 0.5},
        "a/Flag": {"weights": [0.8]},
        "b:node4": {"visible": False},
    }
    models = {
        name.partition(".")[2]: {"file": name, "translation": [x, 0.5, 0]}
        for name, x in (("hut/hut.obj", 0), ("ball.ply", -2.5), ("fin.stl", 2))
    }
    media = {
        "fog": {"density": 0.03, "anisotropy": 0.3},
        "smoke": {
            "file": "smoke.npy",
            "density": 3,
            "ramp": [[1, 0, 0], [0, 1, 1]],
            "parent": "at",
        },
    }
    far = {"position": [1e7, 3, 7], "target": [1e7, 0.7, 0]}
    lost = {"clay": {"base_color_texture": {"file": "nowhere.png"}}}
    documents = {
        "empty": {},
        "shapes": shapes(),
        **{f"objects-{count}": crowd(count) for count in (64, 65, 130)},
        "gltf-twice": staged(puppets, {"a/Paint#2": {"roughness": 0.25}}),
        "models": staged(models),
        "textures": textured(),
        "missing-textures": staged({"ruin": {"file": "ruin.obj"}}, lost),
        "faces": staged(environment={"faces": [f"faces/{i}.png" for i in range(6)]}),
        "sky": staged(environment={"sky": {"sun_elevation": 25, "haze": 2}, "intensity": 0.5}),
        "media": staged({"at": {"scale": 2}}, media=media, looks={"warm": {"file": "warm.cube"}}),
        "far": staged({"floor": {**FLOOR, "translation": [1e7, 0, 0]}}, camera=far),
    }
    found = {name: {"load": {"document": document}} for name, document in documents.items()}
    for name, path in {
        "gltf": "puppet.gltf",
        "obj": "hut/hut.obj",
        "file": "rooms/yard.json",
    }.items():
        found[name] = {"load": {"path": path}}
    found["gltf"]["settings"] = {"time": 1}
    found["gltf-twice"]["settings"] = {"time": 2.5, "shutter": 0.2}
    found["edited"] = {"load": {"document": crowd(64)}}
    found["edited"]["edits"] = [
        {"objects": {"o37": {"translation": [0, 2, 1], "rotation": [10, 20, 30]}}},
        {"objects": {"hut": {"file": "hut/hut.obj"}, "A": box([2, 0, 2], [3, 1, 3], "clay")}},
        {"objects": {"hut/Roof": {"translation": [0, 0.5, 0]}, "o74": {"scale": None}}},
        {"objects": {"o0": None, "o111": {"visible": False}, "p": {"file": "puppet.gltf"}}},
        {"materials": {"red": {"base_color": [1, 0, 0]}}, "objects": {"o74": {"material": "red"}}},
        {"materials": {"hut/slate": {"metallic": 1}, "clay": {"specular": None}}},
        {"objects": {"p": None, "o0": {"sphere": {"radius": 0.5}}, "hut/Roof": None}},
        {"objects": {"A": {"mesh": {"triangles": [[4, 5, 7], [4, 7, 6]]}}}},
        {"lights": {"l": {"position": [1, 3, 3]}}, "environment": {"file": "sky.hdr"}},
        {"camera": {"fov": 35}, "objects": {"hut": {"scale": 1.25}}},
    ]
    return found


def write_json(path, record):
    """A line for each member of a member, so that a search finds something readable."""

    def lines(value):
        if isinstance(value, list):
            return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n]"
        members = (
            f"  {json.dumps(k)}: {json.dumps(v, separators=(',', ':'))}" for k, v in value.items()
        )
        return "{\n" + ",\n".join(members) + "\n}"

    members = (f"{json.dumps(name)}: {lines(value)}" for name, value in record.items())
    write(path, "{\n" + ",\n".join(members) + "\n}\n")


def store_scenes(client, folder, pictures):
    record = scenes()
    for name, scene in record.items():
        scene["results"] = [client.call("scene.load", **scene["load"])]
        scene["results"] += [client.call("scene.edit", patch=p) for p in scene.get("edits", [])]
        write(folder / "documents" / f"{name}.json", document_text(client))
        pictures[f"scene {name}"] = passes(client, scene.get("settings", {}))
    write_json(folder / "scenes.json", record)


def store_films(client, folder, pictures):
    """Each as a checkpoint by name in the state folder, but for the parts."""
    catcher = shapes()
    catcher["materials"]["clay"]["shadow_catcher"] = True
    extra = {"passes": ["albedo", "normal", "alpha", "variance"], "filter": "gaussian", "seed": 5}
    sent = {
        f"sent/{n}": (folder / "assets/hut" / n).read_bytes()
        for n in ("hut.obj", "hut.mtl", "maps/brick.png")
    }
    uploaded = {"path": "sent/hut.obj", "files": {n: upload(client, d) for n, d in sent.items()}}
    known = {name: scene["load"] for name, scene in scenes().items()}
    checkpoints = {
        "plain": (known["shapes"], {}),
        "adaptive": (known["textures"], {"noise": 0.1, "spp": 48}),
        "passes": ({"document": catcher}, extra),
        "animated": (known["gltf"], {"time": 1, "shutter": 0.3, "camera": {"name": "Front"}}),
        "media": (known["media"], {"look": "warm", "first_sample": 7, "region": [2, 1, 8, 6]}),
        "missing textures": (known["missing-textures"], {"camera": {"fov": 30}}),
        "uploads": (uploaded, {"sampler": "random"}),
    }
    record = {}
    for name, (load, settings) in checkpoints.items():
        client.call("scene.load", scene=name, **load)
        view = client.call("view.set", view=name, scene=name, **{**FILM, **settings})
        frame = client.call("frame.get", view=name, wait=True)
        for aov in ["color", "sample_count", *settings.get("passes", [])]:
            pictures[f"checkpoint {name} {aov}"] = client.picture("frame.get", view=name, aov=aov)
        client.call("checkpoint.save", view=name)
        client.call("view.delete", view=name)
        record[name] = {"hash": frame["hash"], "request": {**FILM, **settings}, "view": view}
    write_json(folder / "checkpoints.json", record)

    edited = scenes()["edited"]
    client.call("scene.load", **edited["load"])
    for patch in edited["edits"]:
        client.call("scene.edit", patch=patch)
    parts = {
        "samples-0": {"spp": 12},
        "samples-12": {"first_sample": 12, "spp": 20},
        "left": {"region": [0, 0, 5, 8]},
        "right": {"region": [5, 0, 7, 8]},
        "adaptive-left": {"region": [0, 0, 5, 8], "noise": 0.1},
    }
    for name, part in parts.items():
        write(folder / "parts" / f"{name}.film", film(client, **{**FILM, **part}))
    pictures["parts whole"] = client.picture(**FILM)
    pictures["parts adaptive-left"] = client.picture(**FILM, **parts["adaptive-left"])

    # What the daemon saves as it stops: a view under way, and half of an upload.
    client.call("view.set", view="hero", scene="uploads", **{**FILM, "spp": 1 << 30}, ttl=1e6)
    client.until(lambda status: status["views"][0]["spp"] >= 32)
    hello = "sha256:2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"
    client.call("asset.put", hash=hello, size=5, data="aGVs")


def roofed_yard():
    """A floor under a roof that znear cuts away, a hidden card, and a light with a range."""
    hidden = {"mesh": 0, "translation": [0, 0, 0.5], "scale": [0.3, 0.3, 1]}
    roof = {"mesh": 0, "translation": [1.2, 0, 3]}
    eye = {"camera": 0, "translation": [0, 0, 4]}
    model = Gltf(nodes=[{"mesh": 0, "scale": [3, 3, 1]}, hidden, roof, eye]).square()
    model["materials"] = [{"pbrMetallicRoughness": {"metallicFactor": 0}}]
    lens = {"xmag": 2.5, "ymag": 1, "znear": 2, "zfar": 9}
    model["cameras"] = [{"type": "orthographic", "orthographic": lens}]
    model.extend(model["nodes"][1], "KHR_node_visibility", visible=False)
    model.extend(model, "KHR_lights_punctual", lights=[{"type": "point", "range": 4.2}])
    model.extend(model["nodes"][3], "KHR_lights_punctual", light=0)
    return model


def store_gltf(folder):
    """Films of models that say more than release 0.1.0 read."""
    clipped = Gltf(nodes=[{"mesh": 0}, {"camera": 0, "translation": [0, 0, 3]}]).square()
    clipped["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}]
    pointed = Gltf().square()
    pointed.animate_pointer("/nodes/0/translation", [0, 1], [[0, 0, 0], [1, 0, 0]])
    for name, index in [("keys.bin", -1), ("corners.bin", 1)]:
        buffer = pointed["buffers"][index]
        write(folder / name, base64.b64decode(buffer["uri"].partition(",")[2]))
        buffer["uri"] = name
    with Daemon("--assets", folder) as daemon, daemon.connect() as client:
        for name, model in [("yard", roofed_yard()), ("clipped", clipped), ("pointed", pointed)]:
            write(folder / f"{name}.gltf", json.dumps(model))
            client.call("scene.load", path=f"{name}.gltf")
            write(folder / f"{name}.film", film(client, **FILM))


def main(source, folder):
    folder.mkdir()
    write_assets(folder / "assets")
    pictures = {}
    flags = ("--assets", folder / "assets", "--state", folder / "state")
    with Daemon(*flags) as daemon, daemon.connect() as client:
        store_scenes(client, folder, pictures)
        store_films(client, folder, pictures)
    store_gltf(folder / "gltf")
    np.savez_compressed(folder / "pictures.npz", **pictures)
    sys.path.insert(0, str(source / "clients/python"))
    with tempfile.TemporaryDirectory() as scratch:
        record = interface.served(Path(scratch)) | interface.declared(source)
    write_json(folder / "interface.json", record | {"python": interface.python_api()})


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
