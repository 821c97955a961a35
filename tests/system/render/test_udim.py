"""UDIM tiles: where they lie, and how they are found."""

import json
import subprocess

import numpy as np
import pytest
from documents import alone, facing_camera, floor_color, lambert, lamp, picture, square, texture
from films import film, upload
from image_files import exr
from models import png, write
from side_files import write_tree

import photond

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
# A square's own coordinates become u from 0 to 2, and v from -1 at the top to 1.
FOUR_TILES = {"scale": [2, 2], "offset": [0, -1]}
VIEW = {"camera": facing_camera(), "width": 2, "height": 2, "spp": 4, "filter": "box"}
TILES = {"t.1001.png": png(RED), "t.1002.png": png(GREEN), "t.1011.png": png(BLUE)}
SEEN = [[[0, 0, 1], [1, 1, 1]], [[1, 0, 0], [0, 1, 0]]]


def painted(file):
    return alone(square("m"), lambert(1, base_color_texture={"file": file, **FOUR_TILES}))


def albedo(client):
    return client.picture(aov="albedo", **VIEW)


def test_rows_go_up_and_tiles_may_differ_in_size_and_format(renderer, assets):
    corners = np.array([[RED, GREEN], [BLUE, RED]], "u1").repeat(4, 0).repeat(4, 1)
    np.save(assets / "mixed_1001", corners)
    (assets / "mixed_1001.npy").rename(assets / "mixed_1001")
    write(assets / "mixed_1002", exr(np.full((3, 5, 4), [0.25, 0.5, 0.75, 1])))
    write(assets / "mixed_1011", png(BLUE))
    document = painted("mixed_<UDIM>")
    document["materials"]["m"]["base_color_texture"]["filter"] = "nearest"
    found = picture(renderer, document, aov="albedo", **VIEW | {"width": 4, "height": 4})
    expected = np.array([[[0, 0, 1], [1, 1, 1]], [[0, 0, 0], [0.25, 0.5, 0.75]]])
    expected = expected.repeat(2, 0).repeat(2, 1)
    expected[2:, :2] = corners[::4, ::4] / 255
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_tiles_cut_holes(renderer, assets):
    for number, alpha in ((1001, 0), (1002, 255), (1012, 0)):
        texture(assets, f"cut.{number}", [[[9, 9, 9, alpha]]])
    for key in ("base_color_texture", "alpha_texture"):
        cut = {key: {"file": "cut.<UDIM>.png", **FOUR_TILES}}
        document = alone(square("m"), lambert(0, alpha_mode="mask", **cut))
        np.testing.assert_allclose(picture(renderer, document, **VIEW)[..., 0], [[0, 1], [1, 0]])


def test_tiles_light_a_floor_as_one_image_of_them_does(renderer, assets):
    write_tree(assets / "glow", TILES)
    np.save(assets / "glow.npy", np.array([[BLUE, (0, 0, 0)], [RED, GREEN]], "u1"))
    above = {"lamp": square("lamp", z=1, translation=[0.5, 0.3, 0])}
    tiled, whole = (
        floor_color(renderer, above, {"lamp": lamp(1, emissive_texture=t, double_sided=True)}, 8)
        for t in (
            {"file": "glow/t.<UDIM>.png", **FOUR_TILES},
            {"file": "glow.npy", "filter": "nearest"},
        )
    )
    assert whole.min() > 0.01
    np.testing.assert_allclose(tiled, whole, rtol=1e-4)


def test_bump_tiles_of_any_size_have_one_slope_and_gaps_are_flat(renderer, assets):
    for number, side in ((1001, 8), (1002, 64)):
        np.save(assets / f"rise.{number}.npy", np.tile((np.arange(side) + 0.5) / side, (side, 1)))
    write(assets / "flat.1001.exr", exr(np.full((1, 1, 4), [0.5, 0.5, 1, 1])))
    maps = {
        "bump_texture": {"file": "rise.<UDIM>.npy", **FOUR_TILES},
        "normal_texture": {"file": "flat.<UDIM>.exr", **FOUR_TILES},
    }
    document = alone(square("m"), lambert(1, bump_height=0.3, **maps))
    found = picture(renderer, document, aov="normal", **VIEW)
    np.testing.assert_allclose(found[..., 0] / found[..., 2], [[0, 0], [-0.3, -0.3]], atol=0.003)


@pytest.mark.parametrize(
    "file", ["../maps/t.<UDIM>.png", "..\\Maps\\T.<udim>.PNG", "maps/t.<UDIM>.png"]
)
def test_a_document_finds_its_tiles_and_keeps_a_path_that_does(client, tmp_path, file):
    write_tree(tmp_path / "maps", {**TILES, "t.0999.png": b"", "t.10011.png": b""})
    # A tile that has not changed since an earlier version is often a link.
    (tmp_path / "maps/t.1001.png").rename(tmp_path / "t.1001.png")
    (tmp_path / "maps/t.1001.png").symlink_to("../t.1001.png")
    write(tmp_path / "shots/a.json", json.dumps(painted(file)))
    loaded = client.call("scene.load", path="shots/a.json", strict=True)
    np.testing.assert_allclose(albedo(client), SEEN, atol=1e-3)
    document = client.call("scene.get")["document"]
    assert document["materials"]["m"]["base_color_texture"]["file"] == "maps/t.<UDIM>.png"
    assert client.call("scene.load", document=document)["hash"] == loaded["hash"]


def test_an_edit_may_upload_one_more_tile(client, tmp_path):
    write(tmp_path / "t.1001.png", TILES["t.1001.png"])
    files = {name: upload(client, TILES[name]) for name in ("t.1002.png", "t.1011.png")}
    first = {"t.1002.png": files["t.1002.png"]}
    before = client.call("scene.load", document=painted("t.<UDIM>.png"), files=first)
    after = client.call("scene.edit", patch={}, files=files)
    np.testing.assert_allclose(albedo(client), SEEN, atol=1e-3)
    fresh = client.call("scene.load", document=painted("t.<UDIM>.png"), files=files)
    assert before["hash"] != after["hash"] == fresh["hash"]


OBJ = "mtllib a.mtl\nusemtl m\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\n"
OBJ += "vt 0 0\nvt 2 0\nvt 2 2\nvt 0 2\nf 1/1 2/2 3/3 4/4\n"
MODELS = {
    "a.json": json.dumps(painted("textures/t.<UDIM>.png")),
    "a.obj": OBJ,
    "a.mtl": "newmtl m\nKs 0 0 0\nmap_Kd C:\\art\\t.<UDIM>.png\n",
}


@pytest.mark.filterwarnings("ignore:the scene has no light")
@pytest.mark.parametrize("model", ["a.json", "a.obj"])
def test_clients_upload_the_tiles(client, start_daemon, binaries, tmp_path, model):
    write_tree(tmp_path / "textures", TILES)
    write_tree(tmp_path, MODELS)
    loaded = client.call("scene.load", path=model)
    np.testing.assert_allclose(albedo(client), SEEN, atol=0.05)
    (tmp_path / "empty").mkdir()
    far = start_daemon("--assets", tmp_path / "empty")
    command = [binaries / "photonctl", "--connect", far.address, "upload", tmp_path / model]
    assert json.loads(subprocess.check_output(command))["hash"] == loaded["hash"]
    with photond.connect(far.address) as remote:
        assert remote.load(tmp_path / model, upload=True)["hash"] == loaded["hash"]


def test_a_patch_s_tiles_get_keys(client):
    offered = dict.fromkeys(f"home/me/{name}" for name in [*TILES, "t.x.png"])
    request = {"documents": [painted("t.<UDIM>.png")], "roots": ["home/me"], "files": offered}
    reply = client.call("asset.resolve", **request)
    assert sorted(reply["files"]) == [f"home/me/{name}" for name in TILES]
    assert reply["documents"] == [painted("home/me/t.<UDIM>.png")]


def test_a_checkpoint_notices_another_tile(start_daemon, tmp_path):
    write_tree(tmp_path / "assets", TILES)
    daemon = start_daemon("--assets", tmp_path / "assets", "--state", tmp_path / "state")
    with daemon.connect() as client:
        client.call("scene.load", document=painted("t.<UDIM>.png"))
        client.call("view.set", **VIEW)
        whole = film(client, "frame.get", wait=True)
        client.call("checkpoint.save")
        client.call("scene.unload")
        client.call("checkpoint.load")
        assert film(client, "frame.get", wait=True) == whole
        client.call("scene.unload")
        (tmp_path / "assets/t.1011.png").rename(tmp_path / "assets/t.1012.png")
        assert "t.<UDIM>.png" in client.error("checkpoint.load").message


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("gone.<UDIM>.png", "no tile from 1001 to 2000"),
        ("<UDIM>/t.png", "only in a file's name"),
        ("t.<UDIM>.png", "t.1002.png: "),
    ],
)
def test_missing_or_damaged_tiles_are_a_warning(client, tmp_path, file, words):
    write_tree(tmp_path, {**TILES, "t.1002.png": b"\x89PNG damaged"})
    (warning,) = client.call("scene.load", document=painted(file))["warnings"]
    assert words in warning


def test_tiles_are_refused_outside_the_roots_and_in_an_environment(client, tmp_path):
    write_tree(tmp_path, TILES)
    assert client.error("scene.load", document=painted("../t.<UDIM>.png")).kind == "forbidden"
    sky = {"environment": {"file": "t.<UDIM>.png"}}
    assert "only a material's" in client.error("scene.load", document=sky).message
