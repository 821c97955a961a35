"""Small model files, made in memory."""

import base64
import json
import struct

import numpy as np

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], "<f4").tobytes()


def gltf(**changes):
    """One triangle, with some top-level keys replaced."""
    uri = "data:application/octet-stream;base64," + base64.b64encode(CORNERS).decode()
    return json.dumps(
        {
            "asset": {"version": "2.0"},
            "buffers": [{"uri": uri, "byteLength": 36}],
            "bufferViews": [{"buffer": 0, "byteLength": 36}],
            "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
            "materials": [{}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
            "nodes": [{"mesh": 0}],
            **changes,
        }
    )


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
