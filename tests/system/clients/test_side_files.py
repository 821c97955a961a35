"""Clients that upload a model find the files that the daemon would have found beside it."""

import contextlib
import subprocess

import pytest
from interchange import dae, fbx
from models import TRIANGLE, png

import photond

PLY = """ply\nformat ascii 1.0\ncomment TextureFile {}\nelement vertex 3
property float x\nproperty float y\nproperty float z\nproperty float s\nproperty float t
element face 1\nproperty list uchar int vertex_indices\nend_header
0 0 0 0 0\n1 0 0 1 0\n0 1 0 0 1\n3 0 1 2\n"""
OBJ = "mtllib a.mtl\nvt 0 0\nusemtl m\n" + TRIANGLE.replace("f 1 2 3", "f 1/1 2/1 3/1")

CASES = {
    "a.fbx": ({"a.fbx": fbx(texture="C:\\art\\Old Wall.png")}, "textures/old wall.png"),
    "a.dae": ({"a.dae": dae(texture="file://in/b%20&amp;c.png")}, "in/b &c.png"),
    "a.ply": ({"a.ply": PLY.format("skin.png")}, "skin.png"),
    "a.obj": ({"a.obj": OBJ, "a.mtl": "newmtl m\nmap_Kd caf\u00e9.png"}, "cafe\u0301.png"),
    "a.json": ({"a.json": '{"environment": {"faces": ["f.png"' + ', "f.png"' * 5 + "]}}"}, "f.png"),
}


@pytest.mark.parametrize("model", CASES)
def test_an_uploaded_model_is_the_one_on_disk(client, start_daemon, binaries, tmp_path, model):
    texts, picture = CASES[model]
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    (tmp_path / picture).parent.mkdir(exist_ok=True)
    (tmp_path / picture).write_bytes(png((200, 0, 0)))
    loaded = client.call("scene.load", path=model)
    assert not [warning for warning in loaded["warnings"] if "auto" not in warning]
    (tmp_path / "empty").mkdir()
    far = start_daemon("--assets", tmp_path / "empty")
    command = ["render", model, "--upload", "--keep", "60", "-o", "o.png", "width=2", "height=2"]
    subprocess.run(
        [binaries / "photonctl", "--connect", far.address, *command], cwd=tmp_path, check=True
    )
    with photond.connect(far.address) as remote:
        assert [scene["hash"] for scene in remote.status()["scenes"]] == [loaded["hash"]]
        with pytest.warns(photond.SceneWarning) if loaded["warnings"] else contextlib.nullcontext():
            assert remote.load(tmp_path / model, upload=True)["hash"] == loaded["hash"]
