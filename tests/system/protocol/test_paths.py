"""How the paths in files and requests are found, and that none leaves the asset roots."""

import base64
import hashlib
import os

import pytest
from documents import SMALL, facing_camera
from models import CORNERS, TRIANGLE, gltf, png, write
from side_files import FOUND, files_with_texture

RED, GREEN = png((255, 0, 0)), png((0, 255, 0))


def load(client, root, files, uploaded=False):
    """Loads the first of the files, and gives its warnings about textures."""
    uploads = {}
    for path, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        if uploaded:
            uploads[path] = "sha256:" + hashlib.sha256(data).hexdigest()
            text = base64.b64encode(data).decode()
            client.call("asset.put", hash=uploads[path], size=len(data), data=text)
        else:
            write(root / path, data)
    more = {"files": uploads} if uploaded else {}
    warnings = client.call("scene.load", path=next(iter(files)), **more)["warnings"]
    return [warning for warning in warnings if "texture" in warning]


def is_red(client):
    camera = {**facing_camera(), "position": [0.2, 0.2, 5], "target": [0.2, 0.2, 0], "fov": 1}
    red, green, _ = client.picture(**SMALL, aov="albedo", camera=camera)[0, 0]
    return red > 0.5 > green


@pytest.mark.parametrize("uploaded", [False, True])
def test_a_texture_is_found_as_its_authors_system_wrote_it(start_daemon, tmp_path, uploaded):
    root = tmp_path / "root"
    root.mkdir()
    with start_daemon("--assets", root, "--state", tmp_path / "state").connect() as client:
        for i, (kind, reference, place) in enumerate(FOUND):
            files = {f"{i}/a/b/{k}": v for k, v in files_with_texture(kind, reference).items()}
            assert not load(client, root, {**files, f"{i}/{place}": RED}, uploaded), reference
            assert is_red(client), reference


def test_the_nearest_spelling_wins_and_another_file_is_never_taken(client, tmp_path):
    for i, (kind, reference, red, green) in enumerate(
        [
            ("obj", "wall.png", "wall.png", "WALL.png"),
            ("obj", "art\\wall.png", "art/wall.png", "wall.png"),
            ("obj", "Caf\u00e9.png", "caf\u00e9.png", "caf\u00e8.png"),
            ("obj", "caf\u00e9.png", None, "cafe.png"),
            ("obj", "wall.png", None, "../wall.png"),
            ("json", "v2/wall.png", None, "wall.png"),
        ]
    ):
        files = files_with_texture(kind, reference) | {green: GREEN} | ({red: RED} if red else {})
        warnings = load(client, tmp_path, {f"{i}/m/{k}": v for k, v in files.items()})
        assert (not warnings and is_red(client)) if red else reference in warnings[0], reference


def test_an_asset_root_stands_for_a_folder_of_the_authors_machine(start_daemon, tmp_path):
    write(tmp_path / "library/wood/oak.png", RED)
    (tmp_path / "models").mkdir()
    daemon = start_daemon("--assets", tmp_path / "models", "--assets", tmp_path / "library")
    with daemon.connect() as client:
        files = files_with_texture("obj", "T:\\Shared\\Wood\\Oak.png")
        assert not load(client, tmp_path / "models", files)
        assert is_red(client)


@pytest.fixture
def root(tmp_path):
    """Beside it is a folder whose name begins the same way, and links lead there."""
    for name, content in {"s.obj": TRIANGLE, "s.bin": CORNERS, "s.png": RED}.items():
        write(tmp_path / "root2" / name, content)
    write(tmp_path / "root2/s.mtl", "newmtl secret\n")
    write(tmp_path / "textures/s.png", RED)
    (tmp_path / "root").mkdir()
    (tmp_path / "root/maps").symlink_to("../root2")
    for extension in ("obj", "bin", "png", "mtl"):
        (tmp_path / f"root/link.{extension}").symlink_to(tmp_path / f"root2/s.{extension}")
    return tmp_path / "root"


def ways_out(root, extension):
    stems = ["../root2/s", f"{root}2/s", f"{root}/../root2/s", "link", "maps/s", "maps/../root2/s"]
    return [f"{stem}.{extension}" for stem in stems]


def test_no_path_in_a_request_or_document_leaves_the_roots(start_daemon, root):
    os.mkfifo(root / "pipe.obj")
    write(root / "inside.obj", TRIANGLE)
    with start_daemon("--assets", root).connect() as client:
        for path in [*ways_out(root, "obj"), "../none.obj"]:
            assert client.error("scene.load", path=path).kind == "forbidden", path
            for document in (
                {"objects": {"a": {"file": path}}},
                {"materials": {"a": {"base_color_texture": {"file": path}}}},
                {"environment": {"file": path}},
                {"environment": {"faces": [path] * 6}},
                {"media": {"a": {"file": path}}},
                {"looks": {"a": {"file": path}}},
            ):
                assert client.error("scene.load", document=document).kind == "forbidden", document
        for path in ("..\\root2\\s.obj", "LINK.obj", "Maps/S.obj"):
            assert client.error("scene.load", path=path).kind == "not_found", path
        assert client.error("scene.load", path="pipe.obj").kind == "bad_file"
        assert client.call("scene.load", path=f"{root}/../root/inside.obj")["triangles"] == 1


@pytest.mark.parametrize("uploaded", [False, True])
def test_no_reference_inside_a_model_leaves_the_roots(start_daemon, root, uploaded):
    loose = ["s.png", "..\\ROOT2\\s.png", "%2e%2e/root2/s.png", f"file://{root}2/s.png", "Link.png"]
    with start_daemon("--assets", root, "--state", root.parent / "state").connect() as client:
        for reference in [*ways_out(root, "png"), *loose]:
            for kind in ("obj", "gltf", "ply", "dae", "fbx"):
                warnings = load(client, root, files_with_texture(kind, reference), uploaded)
                assert "asset roots" in warnings[0], (kind, reference)
        for reference in ways_out(root, "mtl"):
            load(client, root, {"m.obj": f"mtllib {reference}\n{TRIANGLE}"}, uploaded)
            assert "secret" not in client.call("scene.get")["document"]["materials"]
        for reference in ways_out(root, "bin"):
            write(root / "m.gltf", gltf(buffers=[{"uri": reference, "byteLength": 36}]))
            assert client.error("scene.load", path="m.gltf").kind == "forbidden"
