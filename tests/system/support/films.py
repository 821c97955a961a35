"""Films as clients handle them, and a scene to make them of."""

import base64
import hashlib
import json
import struct

from documents import glass, lambert, lamp, quad

STAGE = {
    "materials": {"clay": lambert(0.6), "glass": glass(), "lamp": lamp(40)},
    "objects": {
        "floor": quad([-4, 0, 4], [8, 0, 0], [0, 0, -8], "clay"),
        "ball": {"sphere": {"center": [0, 1, 0], "radius": 1}, "material": "glass"},
        "panel": quad([-1, 4, -1], [2, 0, 0], [0, 0, 2], "lamp"),
    },
    "environment": {"color": [0.1, 0.2, 0.3]},
    "camera": {"position": [0, 2, 6], "target": [0, 1, 0]},
}


def file_of(client, method="render", **params):
    return client.call(method, encoding="binary", **params)["file"]


def film(client, method="render", **params):
    return file_of(client, method, format="film", **params)


def upload(client, data):
    name = "sha256:" + hashlib.sha256(data).hexdigest()
    assert client.call("asset.put", hash=name, data=base64.b64encode(data).decode())["complete"]
    return name


def header_of(data):
    (size,) = struct.unpack_from("<I", data, 12)
    return json.loads(data[16 : 16 + size])


def sealed(data):
    return data + hashlib.blake2b(data, digest_size=32).digest()


def with_header(data, **changes):
    """With a checksum that matches."""
    (size,) = struct.unpack_from("<I", data, 12)
    text = json.dumps({**header_of(data), **changes}).encode()
    return sealed(data[:12] + struct.pack("<I", len(text)) + text + data[16 + size : -32])
