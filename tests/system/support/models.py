"""Small model files, made in memory, and what the importer makes of them."""

import base64
import io
import json
import struct
import subprocess
import tempfile
import zlib

import numpy as np
from harness import BINARIES
from PIL import Image

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
SQUARE = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], float)
CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], "<f4").tobytes()


def gltf(**changes):
    """One triangle, with some top-level keys replaced."""
    return json.dumps(
        {
            "asset": {"version": "2.0"},
            "buffers": [{"uri": data_uri(CORNERS), "byteLength": 36}],
            "bufferViews": [{"buffer": 0, "byteLength": 36}],
            "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
            "materials": [{}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
            "nodes": [{"mesh": 0}],
            **changes,
        }
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def png(color):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), color).save(file, "png")
    return file.getvalue()


def pointer_target(pointer):
    return {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}


class Gltf(dict):
    """One triangle, for a test to add to."""

    def __init__(self, **changes):
        super().__init__(json.loads(gltf(**changes)))
        self.primitive = self["meshes"][0]["primitives"][0]
        self.attributes = self.primitive["attributes"]

    def add(self, name, /, **item):
        self.setdefault(name, []).append(item)
        return len(self[name]) - 1

    def buffer(self, data):
        return self.add("buffers", uri=data_uri(data), byteLength=len(data))

    def view(self, data):
        return self.add("bufferViews", buffer=self.buffer(data), byteLength=len(data))

    def accessor(self, values, dtype="<f4", **more):
        rows = np.array(values, dtype).reshape(len(values), -1)
        types = {"i1": 5120, "u1": 5121, "<i2": 5122, "<u2": 5123, "<u4": 5125, "<f4": 5126}
        shape = {1: "SCALAR", 16: "MAT4"}.get(rows.shape[1], f"VEC{rows.shape[1]}")
        keys = {"componentType": types[dtype], "count": len(rows), "type": shape}
        return self.add("accessors", **{"bufferView": self.view(rows.tobytes()), **keys, **more})

    def image(self, data):
        return self.add("images", uri=data_uri(data))

    def texture(self, color=(255, 255, 255), **more):
        return {"index": self.add("textures", source=self.image(png(color))), **more}

    def square(self, uvs=((0, 1), (1, 1), (1, 0), (0, 0))):
        """In place of the triangle: from -1 to 1, facing +Z, with a texture upright on it."""
        self.attributes["POSITION"] = self.accessor(SQUARE)
        self.attributes["NORMAL"] = self.accessor([[0, 0, 1]] * 4)
        self.attributes["TEXCOORD_0"] = self.accessor(uvs)
        self.primitive["indices"] = self.accessor([0, 1, 2, 0, 2, 3], "<u2")
        return self

    def extend(self, item, name, /, **keys):
        """Gives the model, or a part of it, an extension."""
        self["extensionsUsed"] = sorted({name, *self.get("extensionsUsed", [])})
        item.setdefault("extensions", {})[name] = keys

    def animate(self, node, path, times, values, interpolation="LINEAR", **more):
        """Adds an animation with one channel."""
        keys = {"input": self.accessor(times), "output": self.accessor(values)}
        samplers = [{**keys, "interpolation": interpolation}]
        channels = [{"sampler": 0, "target": {"node": node, "path": path}}]
        self.add("animations", samplers=samplers, channels=channels, **more)

    def animate_pointer(self, pointer, *keyframes):
        """The same through KHR_animation_pointer."""
        self.animate(None, None, *keyframes)
        self["animations"][-1]["channels"][0]["target"] = pointer_target(pointer)

    def placed(self, folder, **more):
        """Saves it under a name of its own, and gives an object that shows it."""
        text = json.dumps(self)
        name = f"{zlib.crc32(text.encode()):08x}.gltf"
        (folder / name).write_text(text)
        return {"file": name, **more}

    def save(self, folder):
        (folder / "m.gltf").write_text(json.dumps(self))
        return folder / "m.gltf"


class Imported(dict):
    """The importer's own account of a model, with what no document shows."""

    def __init__(self, path, kind="model", may_fail=False, **lower_limits):
        limits = dict.fromkeys(["max_triangles", "max_texture_pixels", "max_import_bytes"], 1 << 32)
        files = [{"kind": kind, "path": path.name}]
        request = {"roots": [str(path.parent.resolve())], "files": files, **limits, **lower_limits}
        with tempfile.NamedTemporaryFile() as channel:
            channel.write(json.dumps(request).encode())
            channel.flush()
            script = 'exec "$0" --import-child 3<>"$1"'
            subprocess.run(["sh", "-c", script, BINARIES / "photond", channel.name], check=True)
            channel.seek(0)
            self.reply = channel.read()
        size = int.from_bytes(self.reply[-8:], "little")
        super().__init__(json.loads(self.reply[-8 - size : -8])[0])
        assert may_fail or "error" not in self, self["error"]

    @property
    def part(self):
        return self["meshes"][0][0]

    def array(self, offset, *shape, dtype="<f4"):
        return np.frombuffer(self.reply, dtype, np.prod(shape), offset).reshape(shape)

    def vertices(self, key, width, dtype="<f4"):
        """An attribute of the first part."""
        return self.array(self.part[key], self.part["vertex_count"], width, dtype=dtype)

    def colors(self, material=0):
        """The first texel of each of a material's maps."""
        return {
            key: tuple(self.array(self["images"][map["picture"]]["texels"], 3, dtype="u1"))
            for key, map in self["materials"][material]["maps"].items()
        }


def glb():
    text = gltf(buffers=[{"byteLength": 36}]).encode()
    text += b" " * (-len(text) % 4)
    body = (
        struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", 36, b"BIN") + CORNERS
    )
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def ply(points, faces, order="<"):
    faces = np.asarray(faces)
    rows = np.zeros(len(faces), [("n", "u1"), ("corners", order + "i4", faces.shape[1])])
    rows["n"], rows["corners"] = faces.shape[1], faces
    header = (
        f"ply\nformat binary_{'little' if order == '<' else 'big'}_endian 1.0\n"
        f"element vertex {len(points)}\nproperty double x\nproperty double y\nproperty double z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    return header.encode() + np.asarray(points, order + "f8").tobytes() + rows.tobytes()


def sphere_ply(side):
    polar, turn = np.mgrid[0.01 : 3.13 : (side + 1) * 1j, 0 : 2 * np.pi : (side + 1) * 1j]
    points = np.dstack([np.sin(polar) * np.cos(turn), np.cos(polar), np.sin(polar) * np.sin(turn)])
    first = np.arange((side + 1) ** 2).reshape(side + 1, -1)[:-1, :-1].reshape(-1, 1)
    return ply(points.reshape(-1, 3), first + np.array([0, 1, side + 2, side + 1]))
