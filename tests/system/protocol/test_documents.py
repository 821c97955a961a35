"""Scene documents: their keys, their hash and their errors."""

import json

import numpy as np
import pytest
from documents import BALL, SMALL, WHITE_SKY, facing_camera, lambert, lamp
from harness import ROOT
from models import TRIANGLE, gltf, sphere_ply


def test_the_same_content_does_nothing_and_other_content_restarts_views(client):
    first = client.call("scene.load", document=BALL)
    client.call("view.set", **SMALL)
    reordered = {"version": 1, **dict(reversed(BALL.items()))}
    assert client.call("scene.load", document=reordered)["hash"] == first["hash"]
    assert client.error("scene.load", document={"objects": 1}).kind == "invalid_params"
    assert client.error("scene.load", document={}, if_hash="other").kind == "conflict"
    assert client.call("view.get")["epoch"] == 1
    assert client.call("scene.load", document={}, if_hash=first["hash"])["hash"] != first["hash"]
    assert client.call("view.get")["epoch"] == 2


def test_the_hash_covers_the_files(client, tmp_path):
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nusemtl m\n" + TRIANGLE)
    hashes = set()
    for text in ("newmtl m\n", "newmtl m\n# changed\n"):
        (tmp_path / "a.mtl").write_text(text)
        hashes.add(client.call("scene.load", path="a.obj")["hash"])
    assert len(hashes) == 2


def test_a_scene_without_light_gets_one_and_a_warning(client):
    dark = {"objects": BALL["objects"]}
    assert "no light" in client.error("scene.load", document=dark, strict=True).message
    assert len(client.call("scene.load", document=dark)["warnings"]) == 1
    assert client.call("scene.get")["document"]["environment"] == "auto"


def test_keys_of_a_files_nodes_and_materials_are_unique_and_stable(client, tmp_path):
    nodes = [{"name": n, "mesh": 0} for n in ("a", "a", "a#2", "", "node3", "model")]
    nodes[0]["children"] = [1]
    materials = [{"name": "paint"}, {"name": "paint"}, {}]
    (tmp_path / "m.gltf").write_text(gltf(nodes=nodes, materials=materials))
    loaded = client.call("scene.load", path="m.gltf")
    document = client.call("scene.get")["document"]
    keys = ["model", "a", "a#3", "a#2", "node3#2", "node3", "model#2"]
    assert list(document["objects"]) == keys
    assert list(document["materials"]) == ["paint", "paint#2", "material2"]
    assert document["objects"]["a#3"]["parent"] == "a"
    assert client.call("scene.load", document=document)["hash"] == loaded["hash"]

    objects = {"car": {"file": "m.gltf"}, "car/a": {"visible": False}, "car/b": {}}
    loaded = client.call("scene.load", document={"objects": objects, "environment": "auto"})
    assert (loaded["triangles"], len(loaded["warnings"])) == (4, 1)
    assert "car/paint#2" in client.call("scene.get")["document"]["materials"]


def test_a_document_overrides_a_files_material(client, tmp_path):
    (tmp_path / "m.gltf").write_text(gltf(materials=[{"name": "paint"}]))
    document = {"objects": {"m": {"file": "m.gltf"}}, "materials": {"m/paint": lamp(3)}}
    client.call("scene.load", document=document)
    assert client.picture(**SMALL, camera=facing_camera()).max() == 3


def test_transforms_compose_through_parents(client):
    objects = {
        "arm": {"rotation": [0, 0, 90], "translation": [10, 0, 0]},
        "hand": {"parent": "arm", "translation": [2, 0, 0], "rotation": [0, 1, 0, 0]},
        "ball": {"parent": "hand", "sphere": {"center": [1, 0, 0]}, "scale": [3, 1, 2]},
    }
    bounds = client.call("scene.load", document={"objects": objects})["bounds"]
    assert bounds["min"] + bounds["max"] == pytest.approx([9, -4, -2, 11, 2, 2])


@pytest.mark.slow
def test_instances_look_like_copies_and_cost_little(renderer, assets):
    (assets / "fine.ply").write_bytes(sphere_ply(100))
    near = {
        "a": {"file": "fine.ply", "scale": [-1, 0.5, 1], "rotation": [10, 20, 30]},
        "b": {"file": "fine.ply", "scale": 0.5, "translation": [0.5, 0.5, 0], "material": "m"},
    }
    far = {
        f"z{i}": {"file": "fine.ply", "translation": [1e4, i, 0], "scale": 0.1} for i in range(200)
    }
    results = []
    for objects in (near, near | far):
        document = {"objects": objects, "materials": {"m": lambert(0.2)}, "environment": WHITE_SKY}
        loaded = renderer.call("scene.load", document=document)
        results.append((loaded, renderer.picture(width=24, height=24, camera=facing_camera(1.2))))
    (copied, expected), (instanced, result) = results
    assert instanced["triangles"] == 101 * copied["triangles"]
    assert instanced["memory_bytes"] < copied["memory_bytes"]
    assert instanced["bounds"]["min"] == pytest.approx(copied["bounds"]["min"], abs=1e-4)
    np.testing.assert_allclose(result, expected, atol=0.02)


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"version": 2}, "newer"),
        ({"object": {}}, 'the nearest is "objects"'),
        ({"materials": {"m": {"roughness": 2}}}, "materials.m.roughness: 2"),
        ({"objects": {"a": {"sphere": {"radius": -1}}}}, "objects.a.sphere.radius"),
        ({"objects": {"a": {"material": "clai"}}, "materials": {"clay": {}}}, '"clay"'),
        ({"objects": {"a": {"parent": "b"}, "b": {"parent": "a"}}}, "own ancestor"),
        ({"objects": {"a": {"mesh": {"positions": [], "triangles": [[0, 1, 2]]}}}}, "no vertex 0"),
        ({"objects": {"a": {"sphere": {"radius": 1e12}, "scale": 1e12}}}, "further"),
        ({"camera": {"position": [0, 0, 0], "target": [0, 0, 0]}}, "same point"),
    ],
)
def test_a_bad_document_names_the_place_and_the_cause(client, tmp_path, document, words):
    (tmp_path / "s.json").write_text(json.dumps(document))
    inline = client.error("scene.load", document=document)
    stored = client.error("scene.load", path="s.json")
    assert (inline.kind, stored.kind) == ("invalid_params", "bad_file")
    assert words in inline.message
    assert stored.message == inline.message.replace("document", "s.json", 1)


def test_a_documents_paths_start_from_its_folder(client, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "t.obj").write_text(TRIANGLE)
    (tmp_path / "sub" / "s.json").write_text('\ufeff{"objects": {"t": {"file": "t.obj"}}}\r\n')
    assert client.call("scene.load", path="sub/s.json")["triangles"] == 1
    assert client.call("scene.get")["document"]["objects"]["t"]["file"] == "sub/t.obj"


def test_the_demo_scene_loads_without_warnings(start_daemon):
    with start_daemon("--assets", ROOT / "scenes").connect() as client:
        assert client.call("scene.load", path="demo.json", strict=True)["triangles"] > 0
