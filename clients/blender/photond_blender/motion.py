"""Motion blur: the documents of a shutter's start, middle and end become one with keyframes."""

import io
import json
import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from . import blobs, objects, settings
from .bakes import Baker
from .blobs import Array, Blob, Json
from .node_trees import Lose
from .scenes import SceneReader

# Instances that move within their object are blurred as separate objects, up to this many.
MAX_MOVING_INSTANCES = 5000
CAMERA_KEYS = ("position", "target", "up", "fov", "shift")
SHUTTER_STARTS = {"START": 0.0, "CENTER": -0.5, "END": -1.0}
GLTF_ATTRIBUTES = {
    "positions": "POSITION",
    "normals": "NORMAL",
    "uvs": "TEXCOORD_0",
    "colors": "COLOR_0",
}
GLTF_FLOAT, GLTF_UNSIGNED = 5126, 5125

SetFrame = Callable[[int, float], None]


def _array(file: Blob) -> Array:
    return np.asarray(np.load(io.BytesIO(blobs.content_of(file.parts[file]))))


def _morphing(mesh: Json, ends: list[Array]) -> Blob:
    """A glTF of the mesh with a morph target for each end, since only those blur as they deform."""
    gltf: Json = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
    data = bytearray()

    def accessor(values: Array) -> int:
        is_index = values.ndim == 1
        values = values.astype("<u4" if is_index else "<f4")
        view = {"buffer": 0, "byteOffset": len(data), "byteLength": values.nbytes}
        gltf["accessors"].append(
            {
                "bufferView": len(gltf["bufferViews"]),
                "componentType": GLTF_UNSIGNED if is_index else GLTF_FLOAT,
                "count": len(values),
                "type": "SCALAR" if is_index else f"VEC{values.shape[1]}",
            }
        )
        gltf["bufferViews"].append(view)
        data.extend(values.tobytes())
        return len(gltf["accessors"]) - 1

    positions = _array(mesh["positions"])
    primitive = {
        "attributes": {
            n: accessor(_array(mesh[k])) for k, n in GLTF_ATTRIBUTES.items() if k in mesh
        },
        "indices": accessor(_array(mesh["triangles"]).ravel()),
        "targets": [{"POSITION": accessor(end - positions)} for end in ends],
    }
    gltf |= {
        "buffers": [{"byteLength": len(data)}],
        "meshes": [{"primitives": [primitive]}],
        "nodes": [{"name": "mesh", "mesh": 0}],
        "scenes": [{"nodes": [0]}],
    }
    text = json.dumps(gltf).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text
    body += struct.pack("<I4s", len(data), b"BIN") + data
    return blobs.of_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body, ".glb")


def _at_vertices_of(mesh: Json, other: Json) -> Array | None:
    """The other mesh's positions in this one's order, since its faces may be split otherwise."""
    own, others = mesh["positions"], other["positions"]
    return others.of_mesh[own.vertices] if len(own.of_mesh) == len(others.of_mesh) else None


def _blurred(key: str, steps: list[Json], times: list[float], lose: Lose) -> Json:
    """The entries that stand for one object, of which `steps` has the entry at each time."""
    entry = steps[len(steps) // 2]

    def differs(name: str) -> bool:
        return any(each.get(name) != entry.get(name) for each in steps)

    if any(each.keys() != entry.keys() for each in steps):
        return {key: entry}
    if differs("matrix"):
        entry = entry | {"keyframes": {"time": times, "matrix": [s["matrix"] for s in steps]}}
    if differs("instances"):
        copies = [_array(each["instances"]) for each in steps]
        if len({len(each) for each in copies}) == 1 and len(copies[0]) <= MAX_MOVING_INSTANCES:
            one = {name: value for name, value in entry.items() if name != "instances"}
            return {
                f"{key}/{index}": one | {"keyframes": {"time": times, "matrix": matrices}}
                for index, matrices in enumerate(np.stack(copies, axis=1).tolist())
            }
        lose("its instances are blurred only by its own motion")
    if differs("curves") or differs("points"):
        lose("its strands and points are blurred only by its own motion")
    if "mesh" not in entry or all(
        s["mesh"]["positions"] == entry["mesh"]["positions"] for s in steps
    ):
        return {key: entry}
    first, last = (_at_vertices_of(entry["mesh"], steps[i]["mesh"]) for i in (0, -1))
    if first is None or last is None:
        lose("its number of vertices changes, so its deformation is not blurred")
        return {key: entry}
    model = {name: value for name, value in entry.items() if name != "mesh"}
    weights = {"time": [times[0], times[len(times) // 2], times[-1]]}
    return {
        key: model | {"file": _morphing(entry["mesh"], [first, last]), "up_axis": "z"},
        f"{key}/mesh": {
            "material": entry["material"],
            "keyframes": weights | {"weights": [[1, 0], [0, 0], [0, 1]]},
        },
    }


def read_frame(
    depsgraph: Any, camera: Callable[[], Any], baker: Baker, set_frame: SetFrame, frame: int
) -> tuple[Json, Json, list[str]]:
    """The document of the current frame, the settings that play it, and what it lacks."""

    def read() -> SceneReader:
        reader = SceneReader(baker)
        reader.read(depsgraph)
        reader.read_camera(camera(), depsgraph)
        return reader

    scene = depsgraph.scene_eval
    shutter, rate = scene.render.motion_blur_shutter, float(settings.frame_rate(scene))
    if not (scene.render.use_motion_blur and depsgraph.view_layer.use_motion_blur and shutter > 0):
        reader = read()
        return reader.document(), {}, reader.lost()
    start = frame + shutter * SHUTTER_STARTS[scene.render.motion_blur_position]
    sharp = {objects.key_of(o) for o in depsgraph.objects if not o.cycles.use_motion_blur}
    shares, readers = (0, 0.5, 1), []
    try:
        for share in shares:
            whole = math.floor(moment := start + share * shutter)
            set_frame(whole, moment - whole)
            readers.append(read())
    finally:
        set_frame(frame, 0.0)
    steps, lost = [reader.document() for reader in readers], readers[1].lost()
    times = [(frame + (share - 0.5) * shutter) / rate for share in shares]
    document: Json = steps[1] | {"objects": {}}
    for key, entry in steps[1]["objects"].items():
        is_sharp = key.partition("/")[0] in sharp
        entries = [entry if is_sharp else step["objects"].get(key, entry) for step in steps]
        lines: list[str] = []
        document["objects"] |= _blurred(key, entries, times, lines.append)
        lost += (f'Object "{objects.name_of(key)}": {what}' for what in lines)
    views = [step["camera"] for step in steps]
    moved = [key for key in CAMERA_KEYS if any(v.get(key) != views[1].get(key) for v in views)]
    if moved:
        keyframes = {"time": times} | {key: [view[key] for view in views] for key in moved}
        document["camera"] = views[1] | {"keyframes": keyframes}
    return document, {"time": frame / rate, "shutter": shutter / rate}, lost
