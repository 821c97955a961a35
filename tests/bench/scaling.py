"""What ten times the input costs, in CPU time of the daemon and its importer.

From the folder tests: python -m bench.scaling [--only NAME...] [--factor F]
"""

import argparse
import json
import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import Daemon, Json
from PIL import Image

Files = dict[str, str | bytes]  # The first is the one to load.


def triangle(i: int) -> list[list[int]]:
    x, y = divmod(i, 100)
    return [[x, y, 0], [x + 1, y, 0], [x, y + 1, 0]]


def obj(count: int, before: Callable[[int], str] = lambda _: "") -> str:
    return "".join(
        before(i) + "".join(f"v {x} {y} {z}\n" for x, y, z in triangle(i)) + "f -3 -2 -1\n"
        for i in range(count)
    )


def obj_materials(count: int, statement: Callable[[int], str]) -> Files:
    return {
        "m.obj": obj(count, lambda i: f"mtllib m.mtl\nusemtl m{i}\n"),
        "m.mtl": "".join(f"newmtl m{i}\n{statement(i)}\n" for i in range(count)),
    }


def misspelled_textures(count: int) -> Files:
    files = obj_materials(count, lambda i: f"map_Kd C:\\Work\\Maps\\T{i}.PNG")
    with tempfile.TemporaryFile() as file:
        Image.new("RGB", (2, 2)).save(file, "png")
        file.seek(0)
        return files | dict.fromkeys((f"maps/t{i}.png" for i in range(count)), file.read())


def concave_polygon(count: int) -> Files:
    turns = [2 * math.pi * i / count for i in range(count)]
    points = [((2 + math.sin(count / 20 * t) * 100 / count), t) for t in turns]
    text = "".join(f"v {r * math.cos(t)} {r * math.sin(t)} 0\n" for r, t in points)
    return {"m.obj": text + "f " + " ".join(str(i + 1) for i in range(count))}


def gltf(triangles: int = 1, parts: list[Json] | None = None, **lists: list[Json]) -> Files:
    """Accessor 0 has all positions, and accessor 1 + i the indices of triangle i."""
    data = np.array([triangle(i) for i in range(triangles)], "<f4").tobytes()
    corners = {"bufferView": 0, "componentType": 5125, "count": 3, "type": "SCALAR"}
    model = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "m.bin", "byteLength": 48 * triangles}],
        "bufferViews": [{"buffer": 0, "byteLength": 48 * triangles}],
        "accessors": [{**corners, "componentType": 5126, "count": 3 * triangles, "type": "VEC3"}]
        + [{**corners, "byteOffset": len(data) + 12 * i} for i in range(triangles)],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, **p} for p in parts or [{}]]}],
        "nodes": [{"mesh": 0}],
        **lists,
    }
    data += np.arange(3 * triangles, dtype="<u4").tobytes()
    return {"m.gltf": json.dumps(model), "m.bin": data}


def nodes(count: int, more: Callable[[int], Json]) -> Files:
    placed = [{"mesh": 0, "translation": triangle(i)[0], **more(i)} for i in range(count)]
    return gltf(nodes=placed)


def document(count: int, **tables: Callable[[int], Json]) -> Files:
    made = {name: {f"k{i}": entry(i) for i in range(count)} for name, entry in tables.items()}
    return {"m.json": json.dumps(made), "m.obj": obj(1)}


def ball(i: int) -> Json:
    return {"sphere": {"center": triangle(i)[0], "radius": 0.4}}


def many_files(count: int) -> Files:
    files = document(count, objects=lambda i: {"file": f"{i}.obj", "translation": triangle(i)[0]})
    return files | {f"{i}.obj": obj(1) for i in range(count)}


def collada(count: int) -> Files:
    node = '<node name="n"><translate>{} {} {}</translate><instance_geometry url="#g"/></node>'
    return {
        "m.dae": '<COLLADA version="1.4.1"><library_geometries><geometry id="g"><mesh>'
        '<source id="p"><float_array id="a" count="9">0 0 0 1 0 0 0 1 0</float_array>'
        '<technique_common><accessor source="#a" count="3" stride="3"><param name="X"/>'
        '<param name="Y"/><param name="Z"/></accessor></technique_common></source>'
        '<vertices id="v"><input semantic="POSITION" source="#p"/></vertices><triangles count="1">'
        '<input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles></mesh>'
        '</geometry></library_geometries><library_visual_scenes><visual_scene id="s">'
        + "".join(node.format(*triangle(i)[0]) for i in range(count))
        + '</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#s"/></scene>'
        "</COLLADA>"
    }


# Each has its smaller count.
CASES: dict[str, tuple[int, Callable[[int], Files]]] = {
    "OBJ faces": (30_000, lambda n: {"m.obj": obj(n)}),
    "OBJ groups": (3000, lambda n: {"m.obj": obj(n, lambda i: f"g {i}\n")}),
    "OBJ materials": (3000, lambda n: obj_materials(n, lambda i: f"Kd {i / n}")),
    "OBJ emitters": (3000, lambda n: obj_materials(n, lambda i: f"Ke {1 + i / n}")),
    "missing textures": (500, lambda n: obj_materials(n, lambda i: f"map_Kd {i}.png")),
    "misspelled textures": (500, misspelled_textures),
    "corners of a polygon": (10_000, concave_polygon),
    "glTF nodes": (3000, lambda n: nodes(n, lambda _: {})),
    "repeated names": (3000, lambda n: nodes(n, lambda _: {"name": "a"})),
    "nested nodes": (3000, lambda n: nodes(n, lambda i: {"children": [i + 1] * (i + 1 < n)})),
    "glTF materials": (
        3000,
        lambda n: gltf(1, [{"material": i} for i in range(n)], materials=[{"name": "a"}] * n),
    ),
    "primitives on shared vertices": (
        1000,
        lambda n: gltf(n, [{"indices": 1 + i} for i in range(n)]),
    ),
    "DAE nodes": (3000, collada),
    "objects in a document": (
        3000,
        lambda n: document(
            n, objects=lambda i: {**ball(i), "material": f"k{i}"}, materials=lambda _: {}
        ),
    ),
    "lights in a document": (
        3000,
        lambda n: document(n, lights=lambda i: {"position": triangle(i)[0]}),
    ),
    "uses of a file": (
        3000,
        lambda n: document(n, objects=lambda i: {"file": "m.obj", "translation": triangle(i)[0]}),
    ),
    "files": (1000, many_files),
}


def request(method: str, **params: object) -> Json:
    return {"id": 1, "method": method, "params": params}


def edit(count: int) -> list[object]:
    objects = {f"k{i}": ball(i) for i in range(count)}
    patch = {key: {"translation": [0, 0, 1]} for key in objects}
    load = request("scene.load", document={"objects": objects})
    return [load, request("scene.edit", patch={"objects": patch})]


def inline_mesh(count: int) -> list[object]:
    mesh: Json = {"positions": [corner for i in range(count) for corner in triangle(i)]}
    mesh["triangles"] = np.arange(3 * count).reshape(-1, 3).tolist()
    return [request("scene.load", document={"objects": {"m": {"mesh": mesh}}})]


def on_ball(*requests: object) -> list[object]:
    return [request("scene.load", document={"objects": {"ball": ball(0)}}), *requests]


def views(count: int) -> list[object]:
    return on_ball(*(request("view.set", view=str(i), **SPECK) for i in range(count)))


SPECK = {"width": 2, "height": 2, "spp": 1}
TALKS: dict[str, tuple[int, Callable[[int], list[object]]]] = {
    "requests": (3000, lambda n: [request("hello")] * n),
    "requests in a batch": (3000, lambda n: [[request("hello")] * n]),
    "triangles in a request": (10_000, inline_mesh),
    "objects in an edit": (3000, edit),
    "variants in a sweep": (500, lambda n: on_ball(request("sweep", **SPECK, variants=[{}] * n))),
    "views": (100, views),
    "pixels": (300, lambda n: on_ball(request("render", width=1000, height=n, spp=1))),
}


def measure_talk(messages: list[object]) -> float:
    lines = [json.dumps(message).encode() + b"\n" for message in messages]
    with Daemon("--threads", 1) as daemon, daemon.connect() as client:
        start = daemon.cpu_seconds()
        for line in lines:
            client.socket.sendall(line)
            assert "error" not in (reply := client.read_reply()), reply
        return daemon.cpu_seconds() - start


def measure(files: Files, repeats: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            path = Path(folder, name)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        # With one thread, no time goes into waiting for another.
        flags = ["--assets", folder, "--threads", 1]
        with Daemon(*flags) as daemon, daemon.connect() as client:
            start = daemon.cpu_seconds()
            for _ in range(repeats):
                client.call("scene.load", path=next(iter(files)))
                client.call("scene.unload")
            return (daemon.cpu_seconds() - start) / repeats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES | TALKS, default=CASES | TALKS)
    parser.add_argument("--factor", type=float, default=1, help="multiplies all counts")
    args = parser.parse_args()
    print("| input | count | seconds | with ten times as many | ratio |\n|---|---|---|---|---|")
    for name in args.only:
        count = round((CASES[name][0] if name in CASES else TALKS[name][0]) * args.factor)
        if name in CASES:
            make = CASES[name][1]
            small, large = measure(make(count), 3), measure(make(10 * count), 1)
        else:
            small, large = (measure_talk(TALKS[name][1](n)) for n in (count, 10 * count))
        print(f"| {name} | {count} | {small:.2f} | {large:.2f} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
