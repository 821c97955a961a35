"""Requests that together use each method, format and carrier, and give the same result each time.

Each takes a connection to a daemon that has a scene. It raises RemoteError when it is refused, and
ConnectionError when it is cut off.
"""

import http.client
import json
import os

from films import file_of, upload
from harness import RemoteError, ask_http
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

TINY = {"width": 4, "height": 3, "spp": 2}


def bits(client, **params):
    return client.picture(**TINY, **params).tobytes()


def content(message):
    """Of a reply or an event."""
    body = message.get("params", message)
    if error := body.get("error"):
        raise RemoteError(error)
    return body.get("result", body)


def load(client, stage, **_):
    client.call("scene.load", document=stage, strict=True)
    return bits(client)


def edit(client, **_):
    moved = {"objects": {"ball": {"translation": [0.2, 0, 0]}}}
    painted = {"materials": {"wall": {"base_color": [1, 0, 0]}}}
    pictures = bits(client, patch=moved), bits(client, patch=painted, time=0.5, shutter=0.1)
    client.call("scene.edit", patch=moved | painted)
    return *pictures, bits(client)


def encode(client, **_):
    outputs = [{"format": name} for name in ("png", "jpeg", "exr", "hdr", "npy", "film")]
    outputs += [{"aov": "object_id"}, {"denoise": "builtin"}]
    wide = {**TINY, "width": 8}  # Enough for HDR to pack its rows.
    result = client.call("render", **wide, outputs=outputs, passes=["object_id"])
    return [output["data"] for output in result["outputs"]]


def sweep(client, **_):
    client.send("sweep", **TINY, variants=[{"seed": 1}, {"camera": {"fov": 20}}], format="npy")
    messages = [client.read()]
    while "method" in messages[-1]:
        messages.append(client.read())
    return [variant["data"] for variant in [*map(content, messages)][:-1]]


def label(client, **_):
    outputs = [
        {"aov": "depth", "bit_depth": 16, "depth_scale": 1e4},
        {"aov": "uv", "format": "npy"},
    ]
    result = client.call("render", **TINY, time=0.5, labels=True, user_data=[1], outputs=outputs)
    return result["labels"], result["user_data"], result["warnings"], result["outputs"]


def batch(client, **_):
    variants = [{}, {"seed": 1, "user_data": 2}, {"patch": {"environment": "auto"}}]
    result = client.call("batch", **TINY, aov=["color", "depth"], variants=variants)
    return result["arrays"], result["user_data"], result["file"]


def resume(client, **_):
    client.call("view.set", **TINY)
    client.call("frame.get", wait=True)
    client.call("checkpoint.save", name="saved")
    client.call("view.delete")
    client.call("checkpoint.load", name="saved")
    names = [entry["name"] for entry in client.call("checkpoint.list")["checkpoints"]]
    client.call("checkpoint.delete", name="saved")
    return names, client.picture("frame.get", wait=True).tobytes()


def merge(client, **_):
    parts = [file_of(client, **TINY, first_sample=first, format="film") for first in (0, 2)]
    films = [upload(client, part) for part in parts]
    return file_of(client, "film.merge", films=films, format="npy")


def send_model(client, **_):
    comment = b"# " + os.urandom(8).hex().encode()  # So that the daemon does not have it yet.
    name = upload(client, comment + b"\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    is_complete = client.call("asset.has", hash=name)["complete"]
    client.call("scene.load", path="A.obj", files={"a.obj": name})
    picture = bits(client)
    client.call("scene.unload")
    return is_complete, picture


def watch(client, **_):
    client.call("view.set", **TINY)
    client.call("camera.set", fov=30)
    client.call("camera.move", orbit=[10, 5])
    picked = client.call("pick", x=1, y=1)
    client.call("frame.get", wait=True)
    client.call("frame.subscribe", format="npy", encoding="base64")
    frame = content(client.read())
    client.call("frame.ack", sequence=frame["sequence"])
    client.call("frame.unsubscribe")
    return picked["object"], picked["position"], frame["data"]


def ask(client, **_):
    client.call("view.set", **TINY)
    keys = [sorted(client.call(method)) for method in ("hello", "status", "view.get")]
    described = [client.call(method, method="pick") for method in ("help", "rpc.discover")]
    return keys, described, client.call("scene.get")["document"], client.call("camera.get")


def fetch(host, *request):
    try:
        response, body = ask_http(host, *request)
    except http.client.HTTPException as error:
        raise ConnectionError from error
    if response.status != 200:
        raise RemoteError(json.loads(body)["error"])
    return body


def browse(_, host, **__):
    request = json.dumps({"method": "view.set", "params": TINY})
    content(json.loads(fetch(host, "POST", "/rpc", request, {"Content-Type": "application/json"})))
    files = [fetch(host, "GET", path) for path in ("/", "/healthz", "/frame.npy?wait=true")]
    metrics = fetch(host, "GET", "/metrics").count(b"# TYPE")
    try:
        with connect(f"ws://{host}/ws", proxy=None, close_timeout=1) as websocket:
            websocket.send(json.dumps({"method": "render", "params": {**TINY, "format": "npy"}}))
            return files, metrics, content(json.loads(websocket.recv(60)))["data"]
    except WebSocketException as error:
        raise ConnectionError from error


SCENARIOS = [load, edit, encode, sweep, label, batch, resume, merge, send_model, watch, ask, browse]
