"""asset.get and scene.textures: what a client needs to show and save another's scene."""

import base64
import hashlib
import io

import numpy as np
from models import Gltf, png
from PIL import Image


def put(client, data):
    name = f"sha256:{hashlib.sha256(data).hexdigest()}"
    client.call("asset.put", hash=name, data=base64.b64encode(data).decode())
    return name


def test_a_scenes_uploads_come_back_in_chunks(client):
    model = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n" + b"# padding\n" * 450_000
    files = {"a.obj": put(client, model), "empty.mtl": put(client, b"")}
    client.call("scene.load", path="a.obj", files=files)
    assert client.call("scene.get")["files"] == files
    first = client.call("asset.get", hash=files["a.obj"], encoding="binary")
    rest = client.call("asset.get", hash=files["a.obj"], offset=first["bytes"])
    assert (first["size"], first["bytes"]) == (len(model), 4 << 20)
    assert first["file"] + base64.b64decode(rest["data"]) == model
    assert client.call("asset.get", hash=files["empty.mtl"]) == {"size": 0, "data": ""}
    assert "offset" in client.error("asset.get", hash=files["empty.mtl"], offset=1).message
    assert client.error("asset.get", hash="sha256:" + "0" * 64).kind == "not_found"


def test_textures_of_a_model_and_of_the_document_have_thumbnails(client, tmp_path):
    model = Gltf()
    model.square()
    model["materials"][0]["pbrMetallicRoughness"] = {
        "baseColorTexture": model.texture((9, 99, 199))
    }
    halves = np.zeros((32, 64, 3), np.float32)
    halves[:, 32:] = 0.5
    np.save(tmp_path / "halves.npy", halves)
    (tmp_path / "flat.png").write_bytes(png((128, 128, 255)))
    client.call("scene.load", path=model.save(tmp_path).name)
    maps = {"roughness_texture": {"file": "halves.npy"}, "normal_texture": {"file": "flat.png"}}
    client.call("scene.edit", patch={"materials": {"material0": maps}})
    textures = client.call("scene.textures", material="material0", size=4)["textures"]
    shown = {
        key: np.array(Image.open(io.BytesIO(base64.b64decode(texture["thumbnail"]))))[..., :3]
        for key, texture in textures.items()
    }
    assert set(shown) == {"base_color_texture", *maps}
    assert (shown["base_color_texture"] == (9, 99, 199)).all()
    assert textures["roughness_texture"]["width"] == 64
    assert shown["roughness_texture"][..., 0].tolist() == [[0, 0, 188, 188]] * 2
    assert client.error("scene.textures", material="lost").kind == "not_found"
