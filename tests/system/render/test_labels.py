"""Labels, against the id pass, against each object rendered alone, and against pycocotools."""

import json

import numpy as np
import pytest
import shells
from documents import box, facing_camera, lambert, square, texture
from films import film, upload
from harness import RemoteError
from models import Gltf

coco = pytest.importorskip("pycocotools.mask")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
shell = shells.shell

SIZE = {"width": 60, "height": 44}
FISHEYE = {"model": "fisheye", "fx": 11, "fy": 11, "cx": 30, "cy": 22}
CAMERA = {"position": [0.3, 0.8, 5], "target": [0, 0, 0], "fov": 35}


def labels(renderer, **params):
    frame = renderer.call("render", **{**SIZE, "labels": True, "outputs": [], **params})
    return {label["key"]: label for label in frame["labels"]}


def ids(renderer, **params):
    return renderer.picture(**{**SIZE, "aov": "object_id", **params})


def assert_describes(label, prefix, expected):
    """The text is the very one that pycocotools writes."""
    encoded = coco.encode(np.asfortranarray(expected, np.uint8))
    assert label[prefix + "mask"] == {**encoded, "counts": encoded["counts"].decode()}
    assert label[prefix + "pixels"] == expected.sum()
    assert label[prefix + "box"] == (coco.toBbox(encoded).tolist() if expected.any() else None)


def model(folder, **more):
    """Two squares in two nodes."""
    nodes = [
        {"name": "big", "mesh": 0, "scale": [0.4] * 3, "children": [1]},
        {"name": "small", "mesh": 0, "scale": [0.5] * 3, "translation": [1.2, 1, 0.5]},
    ]
    return Gltf(nodes=nodes).square().placed(folder, **more)


@pytest.fixture
def heap(assets):
    holes = np.full((4, 4, 4), 255)
    holes[::2, ::2, 3] = 0
    leaf = {"base_color_texture": texture(assets, "holes", holes), "alpha_mode": "mask"}
    veil = lambert(0, base_color=[1, 1, 1, 0.3], alpha_mode="blend")
    return {
        "materials": {"m": lambert(0.5), "leaf": leaf, "veil": veil},
        "objects": {
            "wall": square("m", 9, -2),
            "ball": {"sphere": {"radius": 0.7}, "category": 3},
            "egg": {"sphere": {}, "scale": [0.3, 0.8, 0.3], "translation": [0.6, 0, -1]},
            "buried": {"sphere": {"radius": 0.3}},
            "crate": box([-2.6, -0.5, 0], [-1.5, 0.4, 1], "m", id=7),
            "leaf": square("leaf", 0.6, 1.5, translation=[-0.5, 0.3, 0]),
            "veil": square("veil", 0.4, 2),
            "model": model(assets, translation=[0.8, -0.3, 1]),
            "away": {"sphere": {"center": [40, 0, 0]}},
        },
        "camera": CAMERA,
    }


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"camera": {"near": 4.2, "far": 6.1}, "alpha_threshold": 0.2},
        {"camera": {"projection": "panoramic", "position": [0, 0, 2.5]}},
        {"camera": {"position": [0, 0, 2.5], "intrinsics": FISHEYE}},
        {"camera": {"projection": "orthographic"}, "region": [7, 9, 40, 21]},
    ],
)
def test_masks_are_those_of_the_id_pass_and_of_each_object_alone(renderer, heap, params):
    renderer.call("scene.load", document=heap)
    found, shown = labels(renderer, **params), ids(renderer, **params)
    assert list(found) == sorted(heap["objects"])
    for key, label in found.items():
        hidden = {other: {"visible": False} for other in found if other != key}
        alone = ids(renderer, **params, patch={"objects": hidden}) != 0
        assert_describes(label, "", np.isin(shown, label["ids"]))
        assert_describes(label, "amodal_", alone)
        assert label["visible_share"] == label["pixels"] / max(alone.sum(), 1)
    assert any(0 < label["visible_share"] < 1 for label in found.values())
    assert found["buried"]["amodal_pixels"] > found["buried"]["pixels"] == 0


def test_a_margin_counts_what_a_wider_picture_shows(renderer, heap):
    """As BOP's calc_gt_info does, on a canvas of three times the size."""
    renderer.call("scene.load", document=heap)
    lens = {"fx": 64, "fy": 64, "cx": 29.5, "cy": 21.5}
    near = labels(renderer, camera={"intrinsics": lens})
    found = labels(renderer, camera={"intrinsics": lens}, amodal_margin=1)
    wide = {"intrinsics": {**lens, "cx": 89.5, "cy": 65.5}}
    canvas = labels(renderer, camera=wide, width=180, height=132)
    for key in ("crate", "wall", "ball"):
        x, y, width, height = canvas[key]["amodal_box"]
        assert found[key]["amodal_box"] == [x - 60, y - 44, width, height]
        assert found[key]["amodal_pixels"] == pytest.approx(canvas[key]["amodal_pixels"], abs=2)
        for same in ("mask", "box", "amodal_mask"):
            assert found[key][same] == near[key][same]
    assert found["crate"]["amodal_box"][0] < 0
    assert found["crate"]["visible_share"] < near["crate"]["visible_share"]


def test_a_label_is_an_id_or_else_a_model_or_else_an_object(renderer, assets):
    objects = {
        "plain": model(assets, category=2),
        "numbered": model(assets, id=5),
        "split": model(assets),
        "pair": {"id": 9},
        "pair_a": {"sphere": {}, "parent": "pair", "category": 4},
        "pair_b": {"sphere": {}, "parent": "pair"},
        "pair_c": {"sphere": {}, "parent": "pair", "id": 10},
        "fleet": {"category": 6},
        "ship_a": {"sphere": {}, "parent": "fleet"},
        "ship_b": {"sphere": {}, "parent": "fleet"},
        "hidden": {"sphere": {}, "visible": False},
        "ground": {"sphere": {}, "id": 0},
    }
    renderer.call("scene.load", document={"objects": objects})
    keys = renderer.call("scene.get")["document"]["objects"]
    (small,) = (key for key in keys if key.startswith("split") and key.endswith("small"))
    found = labels(renderer, labels=["matrix"], patch={"objects": {small: {"category": 8}}})
    assert {key: (label["category"], len(label["ids"])) for key, label in found.items()} == {
        "plain": (2, 2),
        "numbered": (0, 1),
        "split": (0, 1),
        small: (8, 1),
        "pair": (4, 1),
        "pair_c": (0, 1),
        "ship_a": (6, 1),
        "ship_b": (6, 1),
    }
    assert [found[key]["id"] for key in ("plain", "numbered", "pair", "pair_c")] == [None, 5, 9, 10]
    assert set(found["pair"]) == {"key", "id", "ids", "category", "matrix"}


def test_the_matrix_takes_object_positions_to_the_world_at_the_frames_time(renderer, assets):
    moving = Gltf(nodes=[{"name": "n", "mesh": 0}]).square()
    moving.animate(0, "translation", [0, 1], [[0, 0, 0], [0, 2, 0]])
    far = [30000, 0, 0]
    turned = {"translation": [30001, 0, 0], "rotation": [0, 0, 90], "scale": [2] * 3}
    objects = {"a": model(assets, **turned), "b": moving.placed(assets, translation=far)}
    camera = {"position": [30000, 0, 8], "target": far}
    renderer.call("scene.load", document={"objects": objects, "camera": camera})
    keys = renderer.call("scene.get")["document"]["objects"]
    (node,) = (key for key in keys if key.startswith("b") and key != "b")
    patch = {"objects": {node: {"id": 1}, "b": {"translation": [30000, 0, -1]}}}
    renderer.call("scene.edit", patch=patch)
    found = labels(renderer, time=0.5)
    expected = [[0, -2, 0, 30001], [2, 0, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(found["a"]["matrix"], expected, atol=1e-9)
    np.testing.assert_allclose(np.array(found[node]["matrix"])[:3, 3], [30000, 1, -1], atol=1e-9)
    shown, own, world = (
        ids(renderer, time=0.5, aov=aov) for aov in ("object_id", "object_position", "position")
    )
    for label in found.values():
        inside, matrix = np.isin(shown, label["ids"]), np.array(label["matrix"])
        assert inside.sum() > 50
        moved = own[inside] @ matrix[:3, :3].T + matrix[:3, 3]
        np.testing.assert_allclose(moved, world[inside], atol=0.004, rtol=0)


@pytest.mark.parametrize("shape", ["sphere", "model"])
def test_copies_are_one_label_and_each_has_its_own_space(renderer, assets, shape):
    copies = np.stack([np.eye(4)] * 2)
    copies[0, :2, :2], copies[:, 0, 3] = [[0, -1], [1, 0]], [-1, 1]
    np.save(assets / "two.npy", copies)
    it = model(assets) if shape == "model" else {"sphere": {"center": [0, 0.1, 0], "radius": 0.6}}
    it["translation"] = [0, 0.2, 0]
    objects = {"it": {**it, "instances": "two.npy"}}
    renderer.call("scene.load", document={"objects": objects, "camera": CAMERA})
    (label,) = labels(renderer).values()
    assert_describes(label, "amodal_", ids(renderer) != 0)
    passes = {aov: ids(renderer, aov=aov) for aov in ("uv", "object_position")}
    for copy in copies:
        single = {**it, "translation": None, "instances": None}
        single["matrix"] = (label["matrix"] @ copy).tolist()
        patch = {"objects": {"it": single}}
        inside = ids(renderer, patch=patch) != 0
        assert inside.sum() > 50
        for aov, values in passes.items():
            expected = ids(renderer, aov=aov, patch=patch)[inside]
            np.testing.assert_allclose(values[inside], expected, atol=1e-3)


def test_a_fitted_model_keeps_the_matrix_that_it_was_given(renderer, assets):
    objects = {"it": model(assets, fit=1, translation=[0.5, 0, 0], id=1)}
    objects["dots"] = {"points": {"positions": [[-1, 0, 0], [-1, 1, 0]], "radius": 0.3}}
    renderer.call("scene.load", document={"objects": objects, "camera": CAMERA})
    found, shown = labels(renderer), ids(renderer)
    np.testing.assert_allclose(found["it"]["matrix"][0], [1, 0, 0, 0.5], atol=1e-12)
    moved = ids(renderer, aov="position") - ids(renderer, aov="object_position")
    np.testing.assert_allclose(moved[shown == 1] - [0.5, 0, 0], 0, atol=1e-5)
    assert_describes(found["dots"], "amodal_", shown == found["dots"]["id"])


def test_labels_follow_keyframes(renderer):
    slide = {"time": [0, 1], "translation": [[0, 0, 0], [1, 0, 0]]}
    objects = {
        "early": {"sphere": {}, "keyframes": {"time": [0, 1], "visible": [True, False]}},
        "late": {"sphere": {}, "keyframes": {**slide, "visible": [False, True]}, "visible": False},
    }
    renderer.call("scene.load", document={"objects": objects, "camera": CAMERA})
    assert list(labels(renderer, time=0)) == ["early"]
    found = labels(renderer, time=1)
    assert (list(found), found["late"]["matrix"][0]) == (["late"], [1, 0, 0, 1])
    assert_describes(found["late"], "amodal_", ids(renderer, time=1) != 0)


def test_many_layers_and_many_runs_are_all_found(renderer):
    """More than the first lists, and the first list of edges, have room for."""
    layers = {f"{i:03}": square("m", 1 - i / 200, i / 100) for i in range(80)}
    document = {"materials": {"m": {}}, "objects": layers, "camera": facing_camera()}
    renderer.call("scene.load", document=document)
    centres = np.abs(np.arange(150) - 74.5) / 75
    for key, label in labels(renderer, width=150, height=150).items():
        inside = centres < 1 - int(key) / 200 + 1e-6
        if not np.isclose(centres, 1 - int(key) / 200).any():
            assert_describes(label, "amodal_", inside[:, None] & inside)


def test_too_many_layers_are_an_error_only_for_amodal_labels(renderer):
    layers = {str(i): square("m", 1, i / 1000) for i in range(1025)}
    document = {"materials": {"m": {}}, "objects": layers, "camera": facing_camera()}
    renderer.call("scene.load", document=document)
    with pytest.raises(RemoteError, match="labels: more than 1024 labelled objects lie behind"):
        labels(renderer, width=2, height=2)
    assert labels(renderer, width=2, height=2, labels=["box"])["1024"]["box"] == [0, 0, 2, 2]


def test_an_empty_scene_has_no_labels(renderer):
    renderer.call("scene.load", document={})
    assert labels(renderer) == {}
    assert not ids(renderer, aov="category_id").any()


def test_every_way_to_a_frame_gives_the_same_labels(renderer, heap):
    renderer.call("scene.load", document=heap)
    expected = list(labels(renderer).values())
    settings = {**SIZE, "spp": 2}
    assert renderer.call("render", **settings, labels=True)["labels"] == expected
    assert renderer.call("render", **settings, labels=True, time_limit=9)["labels"] == expected
    parts = [film(renderer, **settings, region=[0, top, 60, 22]) for top in (0, 22)]
    renderer.send("sweep", **settings, labels=True, variants=[{"outputs": []}, {"labels": False}])
    first, second, _ = (renderer.read() for _ in range(3))
    assert first["params"]["labels"] == expected
    assert "labels" not in second["params"]
    renderer.call("view.set", view="v", **settings)
    assert renderer.call("frame.get", view="v", labels=True, wait=True)["labels"] == expected
    renderer.call("frame.subscribe", view="v", labels=True, outputs=[])
    event = renderer.read()["params"]
    assert (event["labels"], event["done"], event["width"]) == (expected, True, 60)
    renderer.call("frame.unsubscribe", view="v")
    renderer.call("scene.unload")
    films = [upload(renderer, part) for part in parts]
    assert renderer.call("film.merge", films=films, labels=True)["labels"] == expected


def test_labels_and_centre_passes_alone_trace_no_path(renderer, heap):
    renderer.call("scene.load", document=heap)
    endless = {**SIZE, "spp": 1 << 30, "noise": 0.001}
    for params, rays in [
        ({"outputs": [], "labels": ["matrix"]}, 0),
        ({"outputs": [], "labels": ["box"]}, 1),
        ({"outputs": [{"aov": "depth"}, {"aov": "uv"}], "labels": True}, 4),
    ]:
        frame = renderer.call("render", **endless, **params)
        assert (frame["rays"], frame["spp"], frame["done"]) == (rays * 60 * 44, 1 << 30, True)
    large = renderer.call("render", width=400, height=300, spp=1 << 30, outputs=[], labels=True)
    assert sum(label["pixels"] for label in large["labels"]) == 400 * 300


def test_labels_need_no_room_for_a_film(start_daemon):
    with start_daemon("--max-device-bytes", 1 << 20).connect() as client:
        client.call("scene.load", document={"objects": {"ball": {"sphere": {}}}})
        assert labels(client, width=300, height=300)["ball"]["visible_share"] == 1
        with pytest.raises(RemoteError, match="max_device_bytes"):
            client.call("render", width=300, height=300, spp=1)


def test_user_data_comes_back_with_frames_and_errors(client):
    client.call("scene.load", document={})
    small = {"width": 4, "height": 4, "spp": 1}
    data = {"name": "naïve \x1b", "pose": [0.1, 1e-300, 2**53], "none": None, "file": "x.png"}
    for value in (data, None, "text", 0, False, []):
        assert client.call("render", **small, user_data=value)["user_data"] == value
    variants = [{"user_data": data}, {}, {"user_data": 3, "spp": 0}, {"user_data": "x" * 65536}, 5]
    client.send("sweep", **small, user_data="shared", variants=variants)
    events = [client.read()["params"] for _ in variants]
    assert client.read()["result"]["failed"] == 3
    assert [event.get("user_data") for event in events] == [data, "shared", 3, None, "shared"]
    assert "user_data: it has 65538 bytes" in events[3]["error"]["message"]


@pytest.mark.parametrize(
    ("method", "params", "message"),
    [
        ("render", {"labels": ["boxes"]}, r'labels\[0\]: "boxes" is not allowed'),
        ("render", {"labels": True, "amodal_margin": 2}, "amodal_margin: 2 is not allowed"),
        ("render", {"labels": [], "outputs": []}, "outputs: it is empty"),
        ("render", {"labels": True, "encoding": "raw"}, "without `labels`"),
        ("render", {"aov": "depth", "noise": 0.1, "first_sample": 1}, "noise: it cannot go"),
        ("frame.subscribe", {"labels": True, "max_width": 9}, "max_width: `labels`"),
    ],
)
def test_bad_requests_name_the_key(client, method, params, message):
    client.call("scene.load", document={})
    with pytest.raises(RemoteError, match=message):
        client.call(method, **params)


def test_photonctl_saves_labels_beside_a_picture_or_alone(shell, tmp_path):
    scene = tmp_path / "shot.json"
    scene.write_text(json.dumps({"objects": {"ball": {"sphere": {}, "id": 3}}}))
    common = ["render", scene, "width=16", "height=12", "spp=1"]
    shell.run(*common, "--labels", "box,matrix", "--user-data", "7", "-o", tmp_path / "shot.png")
    shell.run(*common, "-o", tmp_path / "alone.json")
    beside, alone = (
        json.loads((tmp_path / name).read_text()) for name in ("shot.labels.json", "alone.json")
    )
    assert (tmp_path / "shot.png").read_bytes().startswith(b"\x89PNG")
    assert set(beside["labels"][0]) == {"key", "id", "ids", "category", "matrix", "box", "pixels"}
    assert beside["labels"][0].items() < alone["labels"][0].items()
    assert beside["user_data"] == 7
    assert "would replace the scene" in str(shell.run(*common, "-o", scene, code=2).stderr)
    assert shell.result(*common, "labels=true", "-o", tmp_path / "b.png")["labels"][0]["id"] == 3
