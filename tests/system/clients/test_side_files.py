"""Clients that upload a model find the files that the daemon would have found beside it."""

import contextlib
import json
import os
import socket
import subprocess
import threading
import warnings

import numpy as np
import pytest
from documents import SMALL, facing_camera
from interchange import dae, fbx
from models import TRIANGLE, png
from side_files import FOUND, PLY, TEXTURED, files_with_texture, project, write_tree

import photond

RED, GREEN = png((255, 0, 0)), png((0, 255, 0))
CLOSE_UP = {**facing_camera(), "position": [0.2, 0.2, 5], "target": [0.2, 0.2, 0], "fov": 1}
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


@pytest.fixture
def far(start_daemon, tmp_path_factory):
    """A daemon that sees none of the test's files."""
    return start_daemon("--assets", tmp_path_factory.mktemp("empty"), "--log-level", "debug")


def photonctl(binaries, address, *words):
    command = [binaries / "photonctl", "--connect", address, *words]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)


@pytest.fixture(params=["photonctl", "python"])
def load_by_upload(request, binaries):
    """Gives the result of the load, or None if it failed."""

    def with_photonctl(address, model, assets=()):
        folders = [word for folder in assets for word in ("--assets", folder)]
        done = photonctl(binaries, address, "upload", model, *folders)
        assert done.returncode >= 0
        return None if done.returncode else json.loads(done.stdout)

    def with_python(address, model, assets=()):
        with photond.connect(address) as api, warnings.catch_warnings():
            warnings.simplefilter("ignore", photond.SceneWarning)
            with contextlib.suppress(photond.Error):
                return api.load(model, upload=True, assets=assets)
        return None

    return with_photonctl if request.param == "photonctl" else with_python


def albedo(client):
    return client.picture(**SMALL, aov="albedo", camera=CLOSE_UP)


def without_file_names(loaded):
    """A warning starts with its model's path, which for uploads is from their common folder."""
    return [warning.split(": ", 1)[-1] for warning in loaded["warnings"]]


# As FOUND, with a green decoy that must not be taken. None is no file.
CHOICES = [
    ("obj", "wall.png", "a/b/wall.png", "a/b/WALL.png"),
    ("obj", "art\\wall.png", "a/b/Art/wall.png", "a/b/wall.png"),
    ("obj", "Caf\u00e9.png", "a/b/cafe\u0301.png", "a/b/caf\u00e8.png"),
    ("obj", "caf\u00e9.png", None, "a/b/caf\u00e8.png"),
    ("gltf", "cafe\u0300.png", None, "a/b/caf\u00e9.png"),
    ("obj", "\u6728.png", "a/b/Textures/\u6728.PNG", "a/b/Textures/\u6c34.png"),
    ("obj", "\ud55c.png", "a/b/\u1112\u1161\u11ab.png", None),
    ("obj", "caf\u00e9.png", "a/b/caf\udce9.png", None),
    ("obj", "W[a]ll*?.png", "a/b/w[a]ll*?.png", "a/b/wall12.png"),
    ("obj", "wall.png", "a/materials/textures/wall.png", "a/wall.png"),
    ("obj", "T:\\Shared\\Wood\\Oak.png", "wood/oak.png", None),
    ("obj", "{folder}/c/d/wall.png", "c/d/wall.png", "a/b/wall.png"),
    ("obj", "{folder}/a/b/maps/wall.png", "a/b/maps/wall.png", "a/b/wall.png"),
    ("gltf", "gone%20away.png", None, None),
    ("json", "{folder}/c/wall.png", "c/wall.png", "a/b/wall.png"),
    ("json", "../b/wall.png", "a/b/wall.png", None),
    ("json", "c/Wall.png", "c/wall.png", "a/b/wall.png"),
    ("json", "v2/wall.png", None, "a/b/wall.png"),
    ("json", "../gone.png", None, None),
]


def test_an_upload_has_the_picture_and_warnings_of_an_asset_root(
    start_daemon, far, load_by_upload, tmp_path, monkeypatch
):
    root = tmp_path / "root"
    root.mkdir()
    with start_daemon("--assets", root).connect() as near, far.connect() as remote:
        for i, (kind, reference, red, green) in enumerate([(*c, None) for c in FOUND] + CHOICES):
            model = files_with_texture(kind, reference.replace("{folder}", str(root)))
            files = {f"a/b/{name}": content for name, content in model.items()}
            write_tree(root, files | {k: v for k, v in [(red, RED), (green, GREEN)] if k})
            monkeypatch.chdir(root)
            expected = near.call("scene.load", path=f"a/b/m.{kind}")
            loaded = load_by_upload(far.address, f"a/b/m.{kind}")
            assert loaded, reference
            assert without_file_names(loaded) == without_file_names(expected), reference
            picture = albedo(remote)
            assert np.array_equal(picture, albedo(near)), reference
            assert (picture[0, 0, 0] > 0.5 > picture[0, 0, 1]) == bool(red), reference
            assert picture[0, 0, 1] <= picture[0, 0, 0], reference
            for child in root.iterdir():
                child.rename(tmp_path / f"{i}-{child.name}")


@pytest.mark.parametrize("folder", ["jos\u00e9 [*]", "jos\udce9", "back\\slash"])
def test_the_models_own_folder_may_have_any_name(
    far, load_by_upload, tmp_path, monkeypatch, folder
):
    files = files_with_texture("obj", "Maps\\Wall.png") | {"maps/wall.png": RED}
    monkeypatch.chdir(write_tree(tmp_path / folder, files))
    assert load_by_upload(far.address, "m.obj")
    with far.connect() as client:
        assert albedo(client)[0, 0, 0] > 0.5 > albedo(client)[0, 0, 1]


@pytest.mark.parametrize(("spell", "rounds"), [(str, 4), (str.upper, 6)])
def test_many_files_take_few_rounds_and_one_load(
    far, load_by_upload, tmp_path, monkeypatch, spell, rounds
):
    library = "".join(f"newmtl m{i}\nmap_Kd {spell(f'maps/{i}.png')}\n" for i in range(40))
    files = {f"maps/{i}.png": png((i, 0, 0)) for i in range(50)}
    files |= {"m.mtl": library, "m.obj": f"mtllib {spell('m.mtl')}\n{TRIANGLE}"}
    files["a.json"] = json.dumps(
        {"objects": {"m": {"file": spell("m.obj")}}, "environment": "auto"}
    )
    monkeypatch.chdir(write_tree(tmp_path, files))
    assert load_by_upload(far.address, "a.json")["warnings"] == []
    far.stop()
    counts = [far.log.count(method) for method in ("asset.resolve", "asset.put", "scene.load")]
    assert counts == [rounds, 43, 1]


def test_resolving_reads_no_leaf_and_changes_nothing(daemon):
    files = project()
    offered = dict.fromkeys(f"home/{name}" for name in [*files, "models/unused.png"])
    with photond.connect(daemon.address) as api:
        while wanted := (
            reply := api.call("asset.resolve", path="home/shots/a.json", files=offered)
        )["wanted"]:
            known = [path for path in wanted if path in offered and not offered[path]]
            if not known:
                break
            offered |= {path: api.put(files[path.removeprefix("home/")]) for path in known}
        assert api.status()["scenes"] == []
    assert reply["path"] == "shots/a.json"
    assert reply["files"] == {name: f"home/{name}" for name in files}
    assert not [path for path, sent in offered.items() if sent and path.endswith((".png", ".bin"))]
    search = next(each for each in reply["unresolved"] if each["reference"] == "Blue.PNG")
    assert search == {
        "reference": "Blue.PNG",
        "path": "home/models/Blue.PNG",
        "patterns": ["home/models/Blue.PNG"],
        "fallback": "home/models/blue.png",
    }


def test_every_path_of_the_schema_is_resolved_and_no_other_string(client):
    document = {
        "objects": {"file": {"file": "a.stl", "material": "x.png"}},
        "materials": {"m": {"normal_texture": {"file": "b.png"}, "base_color_texture": False}},
        "environment": {"faces": ["c.png", "gone.png"]},
        "media": {"m": {"file": "../d.npy"}, "removed": None},
        "looks": {"l": {"file": "/e.cube"}},
        "unknown": {"file": "x.png"},
    }
    names = ["top/a.stl", "top/B.png", "top/c.png", "d.npy", "e.cube", "top/x.png"]
    reply = client.call(
        "asset.resolve", documents=[document, {}], roots=["top"], files=dict.fromkeys(names)
    )
    assert reply["files"] == {name: name for name in names[:-1]}
    assert reply["documents"][0]["environment"] == {"faces": ["top/c.png", "gone.png"]}
    assert reply["documents"][0]["objects"] == {"file": {"file": "top/a.stl", "material": "x.png"}}
    assert reply["wanted"] == []


def test_bad_requests_to_resolve_are_refused(client):
    for kind, params in [
        ("invalid_params", {}),
        ("invalid_params", {"path": "a.obj", "documents": []}),
        ("invalid_params", {"path": "../a.obj"}),
        ("invalid_params", {"path": "a.obj", "files": {"/a.obj": None}}),
        ("invalid_params", {"path": "a.obj", "files": {"a.obj": "md5:0"}}),
        ("invalid_params", {"path": "a.obj", "files": {"a.obj": None}, "roots": [".."]}),
        ("not_found", {"path": "a.obj", "files": {"b.obj": None}}),
        ("invalid_params", {"path": "a.obj", "files": {"a.obj": None}, "roots": [""] * 1001}),
        ("not_found", {"path": "a.json"}),
        ("not_found", {"path": "a.obj", "files": {"a.obj": "sha256:" + "0" * 64}}),
    ]:
        assert client.error("asset.resolve", **params).kind == kind, params
    for name in ("a.obj", "a.json"):
        assert client.call("asset.resolve", path=name, files={name: None})["wanted"] == [name]


class GreedyDaemon:
    """A mock that asks for the given paths in every way, and keeps all that it is sent."""

    def __init__(self, path, asked, endless=False):
        self.address, self.heard = f"unix:{path}", bytearray()
        self._asked, self._endless = asked, endless
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(path))
        self._server.listen()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _result(self, method, params):
        if method != "asset.resolve":
            limits = {"max_request_bytes": 1 << 20}
            return {
                "limits": limits,
                "complete": method == "asset.put",
                "offset": 0,
                "warnings": [],
            }
        asked = self._asked
        if self._endless:
            asked = [asked[0].replace("/loop", "/loop" * len(params["files"]))]
        searches = [{"path": p, "patterns": [p], "fallback": None} for p in asked]
        files = {str(i): path for i, path in enumerate(asked)}
        return {"unresolved": searches, "wanted": asked, "files": files, "path": "m.obj"}

    def _serve(self):
        with self._server, self._server.accept()[0] as peer, peer.makefile("rb") as stream:
            for line in stream:
                request = json.loads(line)
                self.heard += line + stream.read(request["params"].get("bytes", 0))
                result = self._result(request["method"], request["params"])
                peer.sendall(
                    json.dumps({"id": request.get("id"), "result": result}).encode() + b"\n"
                )

    def finish(self):
        self._thread.join(60)
        return self.heard.decode()


def test_a_daemon_gets_nothing_from_outside_the_folders(load_by_upload, tmp_path, monkeypatch):
    files = {"in/deep/m.obj": TRIANGLE, "in/deep/fine.png": "allowed content"}
    files |= dict.fromkeys([".ssh/id_rsa", "in/id_rsa", "in/deep2/id_rsa"], "private content")
    here = write_tree(tmp_path, files) / "in/deep"
    monkeypatch.chdir(here)
    (here / "door").symlink_to(tmp_path / ".ssh")
    (here / "door.png").symlink_to(tmp_path / ".ssh/id_rsa")
    os.mkfifo(here / "pipe")
    top, inside = str(tmp_path)[1:], str(here)[1:]
    asked = [
        "../../.ssh/id_rsa",
        f"{tmp_path}/.ssh/id_rsa",
        f"{top}/.ssh/id_rsa",
        "",
        "a" * 9000,
        "a/" * 2000,
    ]
    asked += [f"{top}/{rest}" for rest in ("*", "*/*", "*/*/*", "in/deep2/id_rsa", "IN/*")]
    asked += [f"{top}/.ssh/../in/deep/fine.png"]  # It would tell that the folder exists.
    ends = ["../../.ssh/id_rsa", "..\\id_rsa", "../*", "door/id_rsa", "door/*", "door.png", "pipe"]
    asked += [f"{inside}/{end}" for end in [*ends, "*/*", "*/*/*", "fine.png"]]
    mock = GreedyDaemon(tmp_path / "s", asked)
    assert load_by_upload(mock.address, "m.obj")
    heard = mock.finish()
    assert "allowed content" in heard
    assert not [
        word for word in ("private", "id_rsa", ".ssh", "deep2", "door", "pipe") if word in heard
    ]


def test_a_daemon_that_never_stops_asking_is_left(load_by_upload, tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path, {"m.obj": TRIANGLE}))
    (tmp_path / "loop").symlink_to(".")
    mock = GreedyDaemon(tmp_path / "s", [f"{tmp_path}/loop/m.obj"[1:]], endless=True)
    assert load_by_upload(mock.address, "m.obj") is None
    heard = mock.finish()
    assert (heard.count("asset.resolve"), heard.count("scene.load")) == (32, 0)


def painted(file):
    return {"materials": {"paint": {"base_color": [1, 1, 1], "base_color_texture": {"file": file}}}}


@pytest.fixture
def card(far, tmp_path, monkeypatch):
    """A client of `far`, which has a model by upload. Two more textures are on this side."""
    files = {
        "model/m.obj": "mtllib m.mtl\n" + TEXTURED,
        "model/m.mtl": "newmtl paint\nmap_Ke a.png",
    }
    files |= {"model/a.png": png((0, 0, 255)), "work/a.png": RED, "library/green.png": GREEN}
    files["other/a.png"] = GREEN
    monkeypatch.chdir(write_tree(tmp_path, files) / "work")
    with photond.connect(far.address) as api:
        with warnings.catch_warnings(action="ignore"):
            api.load("../model/m.obj", upload=True)
        yield api


VIEW = {**SMALL, "aov": "albedo", "camera": CLOSE_UP}


def colour(picture):
    return np.asarray(picture)[0, 0].round().tolist()


def test_pythons_patches_bring_local_files(card, tmp_path):
    assert colour(card.render(patch=painted("A.png"), upload=True, **VIEW)) == [1, 0, 0]
    variants = [
        {"patch": painted(f)} for f in ("a.png", "green.png", tmp_path / "library/green.png")
    ]
    frames = card.sweep(variants, upload=True, assets=["../library"], **VIEW)
    assert [colour(frame) for frame in frames] == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    card.edit(painted("../library/green.png"), upload=True, assets=["../library"])
    assert colour(card.render(**VIEW)) == [0, 1, 0]
    card.edit(painted("a.png"), upload=True)
    (tmp_path / "work/a.png").unlink()
    card.edit(painted("a.png"), upload=True, assets=["../other"])
    assert colour(card.render(**VIEW)) == [0, 1, 0]
    # The model's own a.png is still its own.
    assert colour(card.render(patch=painted("a.png"), **VIEW)) == [0, 0, 1]


def test_a_frames_warnings_reach_python(card):
    with pytest.warns(photond.SceneWarning, match=r"gone\.png"):
        card.render(patch=painted("gone.png"), **VIEW)
    with pytest.warns(photond.SceneWarning, match=r"lost\.png"):
        list(card.sweep([{"patch": painted("lost.png")}], **VIEW))
    with pytest.raises(photond.BadFileError, match="strict"):
        card.render(patch=painted("gone.png"), strict=True, **VIEW)


def test_photonctls_patches_bring_local_files_and_their_warnings(card, far, binaries):
    def run(*words, code=0, **params):
        done = photonctl(binaries, far.address, *words, json.dumps(params))
        assert done.returncode == code, done.stderr
        return done.stderr

    run("render", "--upload", "-o", "o.npy", patch=painted("a.png"), **VIEW)
    assert colour(np.load("o.npy")) == [1, 0, 0]
    variants = [{"patch": painted(file)} for file in ("green.png", "gone.png", "gone.png")]
    said = run("sweep", "--upload", "--assets=../library", "-o", "#.npy", variants=variants, **VIEW)
    assert colour(np.load("0.npy")) == [0, 1, 0]
    assert said.count("warning: a texture is left out: gone.png") == 1
    assert "strict" in run("render", "--strict", "-o", "o.npy", patch=painted("no.png"), code=1)
    run("render", "../model/m.obj", "--upload", "-o", "o.npy", patch=painted("a.png"), **VIEW)
    assert colour(np.load("o.npy")) == [0, 0, 1]  # The model's folder comes first.
    outside = painted("../library/green.png")
    assert "is not uploaded" in run("scene.edit", "--upload", patch=outside, code=1)
    run("scene.edit", "--upload", "--assets=../library", patch=outside)
    assert colour(card.render(**VIEW)) == [0, 1, 0]
    run("status", "--upload", code=2)


def test_arrays_go_up_as_npy_files_where_a_path_may_stand(card):
    red, green = np.zeros((2, 64, 64, 3), np.float32)
    red[..., 0] = green[..., 1] = 1
    moved = {"objects": {"model": {"translation": np.array([0, 0, 0.5])}}}
    card.edit(painted(red) | moved)
    document = card.call("scene.get")["document"]
    assert document["materials"]["paint"]["base_color_texture"]["file"].endswith(".npy")
    assert document["objects"]["model"]["translation"] == [0, 0, 0.5]
    assert colour(card.render(**VIEW)) == [1, 0, 0]
    assert colour(card.render(patch=painted(green.T.copy().T), **VIEW)) == [0, 1, 0]
    frames = card.sweep([{"patch": painted(green)}, {}, {"patch": painted(red + green)}], **VIEW)
    assert [colour(frame) for frame in frames] == [[0, 1, 0], [1, 0, 0], [1, 1, 0]]
    for upload in (False, True):
        ball = {"../a.b": {"sphere": {"center": [0, 0, -99]}}}
        card.load({"objects": ball, "environment": {"faces": [green] * 6}}, upload=upload)
        assert colour(card.render(**SMALL, camera={**CLOSE_UP, "target": [9, 0, 5]})) == [0, 1, 0]


def test_a_meshs_arrays_give_the_picture_of_its_lists(far):
    def document(convert, shift=0.0):
        mesh = {
            "positions": np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]]) + shift,
            "triangles": np.array([[0, 1, 2]]),
            "normals": np.array([[0, 0.6, 0.8]] * 3, np.float32),
            "uvs": np.zeros((3, 2), np.float16),
        }
        mesh = {key: convert(value) for key, value in mesh.items()}
        return {"objects": {"cloth": {"mesh": mesh}}, "environment": "auto"}

    view = {**SMALL, "camera": facing_camera()}
    with photond.connect(far.address) as api:
        api.load(document(np.asarray))
        mesh = api.call("scene.get")["document"]["objects"]["cloth"]["mesh"]
        assert mesh == {key: f"arrays/objects/cloth/mesh/{key}.npy" for key in mesh}
        first = api.render(**view)
        moved = document(np.asarray, -0.5)["objects"]["cloth"]["mesh"]["positions"]
        api.edit({"objects": {"cloth": {"mesh": {"positions": moved}}}})
        second = api.render(**view)
        assert not np.array_equal(first, second)
        for shift, picture in [(0.0, first), (-0.5, second)]:
            api.load(document(np.ndarray.tolist, shift))
            assert np.array_equal(api.render(**view), picture)


def test_a_documents_npy_files_go_up_with_it(far, load_by_upload, tmp_path, monkeypatch):
    mesh = {"positions": "Data\\V.npy", "triangles": "f.npy"}
    (tmp_path / "a.json").write_text(json.dumps({"objects": {"m": {"mesh": mesh}}}))
    monkeypatch.chdir(tmp_path)
    os.mkdir("data")
    np.save("data/v.npy", np.eye(3))
    np.save("f.npy", [[0, 1, 2]])
    assert load_by_upload(far.address, "a.json")["triangles"] == 1


def test_a_sweeps_uploads_are_not_evicted_before_their_turn(start_daemon):
    daemon = start_daemon("--upload-quota-bytes", 100_000, "--max-upload-bytes", 10_000)
    with photond.connect(daemon.address) as api:
        api.load({"objects": {"ball": {"sphere": {"center": [0, 0, 99]}}}, "environment": {}})
        skies = (np.full((16, 32, 3), i, np.float32) for i in range(1, 41))
        variants = ({"patch": {"environment": {"file": sky}}} for sky in skies)
        frames = api.sweep(variants, **SMALL, camera=CLOSE_UP)
        assert [colour(frame)[0] for frame in frames] == list(range(1, 41))
