"""Writes the fuzzer's seeds, a folder for each target: make_seeds.py FOLDER.

Each must be accepted, unless its name begins with "refused".
"""

import base64
import hashlib
import json
import shutil
import sys
from pathlib import Path

import seed_files
import seed_parsers
from found import FOUND
from seed_files import CORNERS, CUBE, IDENTITY, lines, pack

PROTOCOL = Path(__file__).parents[2] / "protocol"
COMMANDS = json.loads((PROTOCOL / "commands.json").read_text())
DEFINITIONS = json.loads((PROTOCOL / "document.json").read_text())["definitions"]
DEFINITIONS |= COMMANDS["definitions"]
BALL = {"objects": {"ball": {"sphere": {}}}, "environment": {}}
TINY = {"width": 4, "height": 3, "spp": 2}


def example(schema, turn):
    """A value that fits. The turns go through the choices, and the ends of the ranges."""

    def choose(values):
        return values[turn % len(values)]

    if "use" in schema:
        return "t.png" if schema["use"] == "path" else example(DEFINITIONS[schema["use"]], turn)
    if "enum" in schema:
        return choose(schema["enum"])
    if "anyOf" in schema:
        return example(choose(schema["anyOf"]), turn // 2)
    if "properties" in schema or "include" in schema:
        value = {key: example(inner, turn) for key, inner in schema.get("properties", {}).items()}
        for name in schema.get("include", []):
            value |= example(DEFINITIONS[name], turn)
        return value
    if schema["type"] == "array":
        count = schema.get("minItems", 2) if "items" in schema else 0
        return [example(schema["items"], turn + i) for i in range(count)]
    if schema["type"] in ("number", "integer"):
        least = schema.get("minimum", 1e-300)
        return choose([1, least, 1, schema.get("maximum", 179.99999), 2])
    return {"string": "a", "boolean": bool(turn % 2), "null": None, "object": {}}[schema["type"]]


def words():
    schemas = [d for d in DEFINITIONS.values() if "properties" in d]
    schemas += [command["params"] for command in COMMANDS["commands"].values()]
    return {"schemas": lines(*(example(s, turn) for s in schemas for turn in range(5)))}


def framing():
    return {
        "requests": '{"id":1,"method":"status"}\n[{"id":"a\\n\\u00e9\\ud83d\\ude00é€😀",'
        '"params":[true,false,null,-0.5e+3,1E-9,0]}]\r\n{"id":12345678901234567890}{}'.encode(),
        "recovery": b'\xef\xbb\xbf{"a":1}\n{\n  "method": status,\n  "params": {\n'
        b'    "b": [1, "}\\""]\n  }\n}\n{"a":\n{"b":2}\nGET / HTTP/1.1\r\n',
        "large": lines({key: i / 7 for i, key in enumerate("abcdefghijklmnopqr")}) + b"\n{}",
        "refused-deep": b"[" * 129 + b"]" * 129,
    }


def call(method, /, **params):
    return {"id": 1, "method": method, "params": params}


def requests():
    start = [call("scene.load", document=BALL), call("view.set", **TINY)]
    digest = "blake2b:" + hashlib.blake2b(CUBE, digest_size=32).hexdigest()
    lens = {"fx": 4, "fy": 4, "cx": 2, "cy": 1, "distortion": [0.1, 0, 0, 0]}
    pose = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 4]]
    path = {"time": [0, 1], "extrinsics": [pose, pose], "shift": [[0, 0], [1, 0]]}
    fisheye = {**lens, "fx": 1, "model": "fisheye", "distortion": [-0.1] * 4}
    talks = {
        "envelopes": [
            [call("hello", token="a"), {"jsonrpc": "2.0", "method": "status"}, call("cancel")],
            {"jsonrpc": "2.0", "id": "a", "method": "help", "params": {"method": "pick"}},
            call("rpc.discover", method="cancel"),
            call("shutdown", drain=True),
        ],
        "cameras": [
            *start,
            call("camera.set", position=[0, 2, 6], target=[0, 0, 0], up=[0, 1, 0], aperture=0.1),
            call("camera.set", near=5.5, far=7),
            call("camera.move", orbit=[30, 10], pan=[0.1, 0], dolly=0.2, frame=True),
            call("pick", x=2, y=1),
            call("camera.set", matrix=IDENTITY, projection="orthographic"),
            call("camera.get"),
        ],
        "lens": [start[0], call("render", **TINY, camera={"intrinsics": lens, "extrinsics": pose})],
        "moving-camera": [
            *start,
            call("camera.set", name=None, parent="ball", position=[0, 0, 4], keyframes=path),
            call("view.set", time=0.5, shutter=0.5, camera={"focal_length": 24, "f_stop": 2}),
            call("frame.get", wait=True, format="film"),
            call("camera.move", orbit=[30, 10]),
            call("sweep", **TINY, camera={"keyframes": path}, variants=[{"time": 0.5}, {}]),
            call("render", **TINY, camera={"intrinsics": fisheye, "shift": [0.1, 0]}),
            call("render", **TINY, camera={"intrinsics": [[1, 0, 2], [0, 1, 1], [0, 0, 1]]}),
        ],
        "outputs": [
            *start,
            call("view.set", passes=["albedo", "variance", "motion"], background="transparent"),
            call("frame.get", wait=True, format="exr", aov=["color", "depth"], half=True),
            call("frame.get", outputs=[{"format": "jpeg", "quality": 9}, {"aov": "object_id"}]),
            call("frame.get", format="hdr", denoise="builtin", encoding="raw"),
        ],
        "stream": [
            *start,
            call("frame.subscribe", max_fps=1000, max_width=2, max_in_flight=1),
            call("frame.get", wait=True, progress=True, job="a", timeout=99),
            call("frame.ack"),
            call("frame.unsubscribe"),
            call("view.delete"),
        ],
        "edit": [
            *start,
            call("scene.edit", patch={"objects": {"ball": {"translation": [1, 0, 0]}}}),
            call("scene.get"),
            call("view.get"),
            call("scene.unload"),
        ],
        "sweep": [
            start[0],
            call("sweep", **TINY, variants=[{"camera": {"fov": 30}}, {"patch": BALL}, {"x": 1}]),
        ],
        "animation": [
            call("scene.load", path="animated.glb", scene="b"),
            call("render", **TINY, scene="b", time=0.5, shutter=0.1, aov="motion", format="npy"),
        ],
        "checkpoints": [
            *start,
            call("view.set", noise=0.1, region=[1, 1, 2, 2]),
            call("checkpoint.save", name="a"),
            call("checkpoint.list"),
            call("checkpoint.load", name="a", view="b"),
            call("checkpoint.delete", name="a"),
        ],
        "upload": [
            call("asset.put", hash=digest, size=len(CUBE), data=base64.b64encode(CUBE).decode()),
            call("asset.has", hash=digest),
            call(
                "scene.load",
                document={"looks": {"a": {"file": "u.cube"}}},
                files={"u.cube": digest},
            ),
            call("render", **TINY, look="a", tonemap="agx", exposure=1),
        ],
        "refused-merge": [call("film.merge", films=[digest], format="npy")],
    }
    return {name: lines(*talk) for name, talk in talks.items()}


def documents():
    quad = {"corner": [-2, -1, 2], "u": [4, 0, 0], "v": [0, 0, -4]}
    mesh = {
        "positions": [[0, 0, 0], [2, 0, 0], [0, 2, 0]],
        "triangles": [[0, 1, 2]],
        "normals": [[0, 0, 1]] * 3,
        "uvs": [[0, 0], [1, 0], [0, 1]],
    }
    texture = {"file": "t.png", "scale": [2, 2], "rotation": 9, "wrap_u": "mirror"}
    glass = {"transmission": 1, "attenuation_distance": 1, "scatter_albedo": [0.9] * 3, "ior": 1.3}
    coat = {"clearcoat": 1, "iridescence": 1, "anisotropy_strength": 0.5, "sheen_color": [1, 0, 0]}
    near = {"position": [0.5, 0.5, 2], "target": [0.5, 0.5, 0], "fov": 40}
    scenes = {
        "shapes": [
            {
                "materials": {"a": {"emission": [1, 1, 1], "id": 7}, "b": coat},
                "objects": {
                    "a": {"sphere": {"radius": 1, "center": [0, 0, 0]}, "material": "a"},
                    "b": {"quad": quad, "material": "b", "rotation": [0, 9, 0]},
                    "c": {"mesh": mesh, "parent": "b", "scale": 1, "visible": True},
                },
                "camera": near,
            },
            {"objects": {"a": {"translation": [0, 0, -1], "scale": [1, 2, 1]}}},
            {
                "objects": {"c": {"matrix": IDENTITY, "scale": None}},
                "materials": {"a": {"id": None}},
            },
        ],
        "textures": [
            {
                "materials": {
                    "a": {
                        "base_color_texture": texture,
                        "normal_texture": texture,
                        "alpha_mode": "blend",
                    }
                },
                "objects": {"a": {"mesh": mesh, "material": "a"}},
                "environment": {"file": "e.hdr", "rotation": 30, "intensity": 2},
                "camera": near,
            }
        ],
        "lights": [
            {
                "materials": {"a": glass, "b": {"shadow_catcher": True}},
                "objects": {
                    "a": {"sphere": {}, "material": "a"},
                    "b": {"quad": quad, "material": "b"},
                },
                "lights": {
                    "a": {"type": "spot", "position": [0, 3, 0], "radius": 0.1, "parent": "a"},
                    "b": {"type": "sun", "direction": [0, -1, 0], "angle": 2},
                    "c": {"position": [2, 2, 2], "intensity": 9, "range": 4, "angle": 1},
                },
                "camera": near,
            }
        ],
        "media": [
            {
                "media": {
                    "a": {"file": "g.npy", "density": 1, "ramp": [[1, 0, 0], [0, 0, 1]]},
                    "b": {"bounds": {"min": [-1] * 3, "max": [1] * 3}, "anisotropy": 0.5},
                    "c": {"density": 0.1, "albedo": [1, 1, 1]},
                },
                "lights": {"a": {"position": [0, 2, 0]}},
                "looks": {"a": {"file": "l.cube"}},
                "environment": {"faces": ["t.png"] * 6},
                "camera": near,
            }
        ],
        "sky": [{**BALL, "environment": {"sky": {"sun_elevation": 20, "haze": 1}}}],
        "models": [
            {
                "objects": {
                    "a": {"file": "furnished.glb", "prefix": "", "light_scale": 1},
                    "b": {"file": "textured.glb", "variant": "red"},
                }
            },
            {"objects": {"b": {"translation": [0, 0, 0.1]}}},
            {"objects": {"a": None}},
        ],
        "animation": [
            {"objects": {"a": {"file": "animated.glb", "animation": "wave", "loop": True}}},
            {"objects": {"a/hip": {"rotation": [0, 0, 0, 1]}}},
        ],
    }
    return {name: lines(*scene) for name, scene in scenes.items()}


def header(**settings):
    camera = {"position": [0, 0, 4], "target": [0, 0, 0], "up": [0, 1, 0], "fov": 40}
    return {
        **{"hash": "0" * 64, "scene": "default", "files": {}, "uploads": {}, "maker": "a"},
        **{"catches_shadows": False, "exact": True, "spp": 1, "rays": 9},
        **{
            "settings": TINY | settings,
            "camera": camera,
            "camera_keys": {"heading": [0, 0, -1], "up": [0, 1, 0]},
        },
    }


def checkpoints():
    halves = [[0, 0, 2, 3], [2, 0, 2, 3]]
    parts = {
        "samples": [header(), header(first_sample=1)],
        "regions": [header(region=region, spp=1) for region in halves],
        "noise": [header(region=region, noise=0.1) for region in halves],
        "layers": [header(passes=["normal", "variance"], background="transparent", time_limit=9)],
        "counts-at-their-limits": [
            header(first_sample=i, time_limit=9) | {"rays": 6e18, "seconds": 1e12} for i in range(2)
        ],
    }
    seeds = {name: lines(BALL, *films) + b"\0" + bytes(range(32)) for name, films in parts.items()}
    text = lines(header() | {"document_bytes": len(lines(BALL))})
    body = lines(BALL) + bytes(14 * 3 * 12)
    stored = b"\x28\xb5\x2f\xfd\0\0" + pack("I", [len(body) << 3 | 1])[:3] + body  # As zstd.
    return {**seeds, "whole": b"PHOTFILM" + pack("I", [1, len(text)]) + text + stored}


def reply():
    arrays = bytearray()

    def at(kind, values):
        arrays.extend(bytes(-len(arrays) % 16))
        arrays.extend(data := pack(kind, values))
        return len(arrays) - len(data)

    strings = b"a.png\0/b\0\0"
    lookups = at("Q", [0, 0, 6] + [0] * 8 + [3, 6, 9, 2] + [0] * 7)
    dependencies = {"count": 2, "items": lookups, "strings": at("B", strings), "string_bytes": 10}

    def model(path, **lists):
        keys = "warnings nodes materials cameras lights variants meshes images skins animations"
        empty = {key: [] for key in keys.split()} | {"dependencies": dependencies}
        empty["unresolved"] = [{"reference": "a.png", "path": None}]
        return {"path": path, "folder": "", "hash": path * 64, "light_scale": 1, **empty, **lists}

    corners, ups, ones = at("f", CORNERS), at("f", [0, 0, 1] * 4), at("f", [1] * 32)
    counting, uvs = at("I", [0, 1, 2, 0, 2, 3]), at("f", [0, 0, 1, 0, 1, 1, 0, 1])
    part = {"vertex_count": 4, "triangle_count": 2, "material": 0, "indices": counting}
    part |= {"positions": corners, "normals": ups, "uvs": uvs, "second_uvs": uvs, "colors": ones}
    picture = {"texels": ones, "width": 2, "height": 2}
    maps = {"normal_texture": {"picture": 0, "tex_coord": 1}, "emissive_texture": {"picture": 0}}
    maps |= {"bump_texture": {"picture": 1}, "base_color_texture": {"picture": 1}}
    wide = {"floats": True, "chromaticities": [[0.7, 0.3], [0.2, 0.8], [0.1, 0], [0.32, 0.34]]}
    tiles = [picture | {"tile": 1001, "tile_count": 2}, picture | wide | {"tile": 1012}]
    still = model(
        "a",
        warnings=["a"],
        nodes=[{"name": "a", "mesh": 0, "values": {}}, {"parent": 0, "values": {"scale": 2}}],
        materials=[{"name": "a", "values": {"emission": [1, 1, 1]}, "maps": maps}],
        meshes=[[part | {"variant_materials": counting}]],
        images=[picture, *tiles],
        lights=[{"node": 1, "values": {"type": "spot"}}],
        variants=["red"],
    )
    bent = {"influences": 1, "joints": counting, "joint_weights": ones, "tangents": ones}
    channel = {"node": 1, "interpolation": 0, "key_count": 2, "times": ups + 16, "values": ones}
    moving = model(
        "a",
        nodes=[
            {"mesh": 0, "skin": 0, "values": {"weights": [0.5]}},
            {"values": {"translation": [0, 0, 2]}},
            {"unused": True, "values": {}},
        ],
        materials=[{"values": {}, "maps": {}}],
        meshes=[
            [part | bent | {"targets": [{"positions": corners, "normals": ups, "tangents": ups}]}]
        ],
        cameras=[
            {"name": "a", "node": 1, "fov": 60, "near": 1, "far": 3},
            {"node": 1, "half_height": 1, "half_width": 2},
        ],
        skins=[{"joint_count": 1, "joints": counting, "inverse_binds": at("f", IDENTITY)}],
        animations=[
            {
                "name": "a",
                "channels": [
                    channel | {"property": 0, "width": 3},
                    channel | {"property": 3, "width": 1, "node": 0, "interpolation": 2},
                    channel | {"property": 3, "width": 1, "node": 0, "morph_target": 0},
                ],
            }
        ],
    )
    solid = picture | {"depth": 2, "floats": True, "placement": [1, 0, 0, 0] * 2 + [1, 0, 0, 0]}
    others = [picture, picture | {"floats": True}, solid | {"kind": 1}, solid | {"kind": 2}]
    points = {"is_points": True, "triangle_count": 0, "radii": ones}
    manifests = {
        "still": [still],
        "moving": [moving],
        "points": [still | {"meshes": [[part | points]]}],
        "each-kind": [
            still,
            *(model(n, images=[p]) for n, p in zip("bcde", others, strict=True)),
        ],
        "refused-id": [still | {"materials": [{"values": {"id": 1e160}}]}],
        "refused-error": [
            {"error": "a", "kind": 7, "dependencies": dependencies, "unresolved": []}
        ],
    }
    seeds = {name: lines(manifest) + b"\0" + arrays for name, manifest in manifests.items()}
    return {**seeds, "whole": arrays + lines([still]) + pack("Q", [len(lines([still]))])}


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    makers = [framing, requests, documents, checkpoints, reply, words]
    makers += [seed_parsers.images, seed_parsers.interchange]
    for make in [seed_files.assets, seed_files.gltf, seed_files.formats, *makers]:
        (folder / make.__name__).mkdir(parents=True)
        for name, data in (make() | FOUND.get(make.__name__, {})).items():
            (folder / make.__name__ / name).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
