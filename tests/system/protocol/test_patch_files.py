"""`files`, `strict` and `warnings` on edits, renders, sweeps and variants."""

import json

import pytest
from documents import SMALL
from films import file_of, film, header_of, upload
from models import TRIANGLE, png, sphere_ply
from test_sweeps import sweep

MODEL = {"objects": {"m": {"file": "m.obj"}}, "environment": {"file": "sky.png"}}
WIDER = "v 0 0 0\nv 2 0 0\nv 0 1 0\nf 1 2 3\n"
TALLER = "v 0 0 0\nv 1 0 0\nv 0 3 0\nf 1 2 3\n"
NPY = {**SMALL, "format": "npy"}


def textured(material, path):
    return {"materials": {material: {"base_color_texture": {"file": path}}}}


def uploaded(client, files):
    return {
        path: upload(client, data.encode() if isinstance(data, str) else data)
        for path, data in files.items()
    }


def fresh(client, files, document=MODEL):
    """The hash and the picture of a load with these files."""
    loaded = client.call("scene.load", scene="fresh", document=document, files=files)
    picture = file_of(client, scene="fresh", **NPY)
    client.call("scene.unload", scene="fresh")
    return loaded["hash"], picture


@pytest.fixture
def files(client):
    """Those of the scene "default", which is MODEL."""
    files = uploaded(client, {"m.obj": TRIANGLE, "sky.png": png((200, 200, 255))})
    client.call("scene.load", document=MODEL, files=files)
    return files


def test_an_edit_adds_files_to_those_of_the_scene(client, files):
    added = uploaded(client, {"more/n.obj": WIDER})
    patch = {"objects": {"n": {"file": "more/n.obj"}}}
    edited = client.call("scene.edit", patch=patch, files=added)
    document = MODEL | {"objects": MODEL["objects"] | patch["objects"]}
    assert (edited["hash"], file_of(client, **NPY)) == fresh(client, files | added, document)
    assert header_of(film(client, **SMALL))["uploads"] == files | added


@pytest.mark.parametrize("patch", [{}, {"patch": {"objects": {"m": {"translation": [0, 0, 0]}}}}])
def test_an_edit_replaces_the_file_of_the_same_path(client, files, patch):
    new = upload(client, WIDER.encode())
    assert client.call("scene.edit", files={"./m.obj": new}, **patch)["bounds"]["max"][0] == 2
    assert file_of(client, **NPY) == fresh(client, files | {"m.obj": new})[1]
    assert header_of(film(client, **SMALL))["uploads"] == files | {"m.obj": new}


def test_an_edit_with_bad_files_changes_nothing(client, files):
    before = film(client, **SMALL)
    for params, kind in [
        ({}, "invalid_params"),
        ({"files": {"../m.obj": files["m.obj"]}}, "invalid_params"),
        ({"files": {"m.obj": "sha256:" + "0" * 64}}, "not_found"),
        ({"files": uploaded(client, {"sky.png": "no picture"})}, "bad_file"),
    ]:
        assert client.error("scene.edit", **params).kind == kind
    assert film(client, **SMALL) == before


def test_edits_at_once_keep_each_others_files(daemon, client, files):
    added = uploaded(client, {f"{i}.ply": sphere_ply(40 + i) for i in range(4)})
    editors = [daemon.connect() for _ in added]
    for editor, (path, name) in zip(editors, added.items(), strict=True):
        editor.send("scene.edit", patch={"objects": {path: {"file": path}}}, files={path: name})
    for editor in editors:
        with editor:
            editor.result()
    assert header_of(film(client, **SMALL))["uploads"] == files | added
    assert client.call("scene.get")["document"]["objects"].keys() >= added.keys()


def test_a_replaced_upload_may_be_evicted_but_not_its_successor(start_daemon):
    with start_daemon("--upload-quota-bytes=3000").connect() as client:
        first = uploaded(client, {"m.obj": TRIANGLE.ljust(1000)})
        client.call("scene.load", path="m.obj", files=first)
        second = uploaded(client, {"m.obj": WIDER.ljust(1000)})
        client.call("scene.edit", files=second)
        upload(client, b"x" * 2000)
        kept = [client.call("asset.has", hash=f["m.obj"])["complete"] for f in (first, second)]
        assert kept == [False, True]


def test_the_checkpoint_of_an_edited_scene_resumes_after_a_restart(start_daemon, tmp_path):
    with start_daemon("--state", tmp_path) as daemon, daemon.connect() as client:
        files = uploaded(client, {"m.obj": TRIANGLE, "sky.png": png((200, 200, 255))})
        client.call("scene.load", document=MODEL, files=files)
        client.call("scene.edit", files=uploaded(client, {"m.obj": WIDER}))
        client.call("view.set", **SMALL)
        client.call("frame.get", wait=True)
        client.call("checkpoint.save", name="edited")
        expected = file_of(client, **NPY | {"spp": 2 * SMALL["spp"]})
        client.call("scene.unload")
    with start_daemon("--state", tmp_path).connect() as client:
        assert client.call("checkpoint.load", name="edited")["spp"] == SMALL["spp"]
        client.call("view.set", spp=2 * SMALL["spp"])
        assert file_of(client, "frame.get", wait=True, format="npy") == expected


def test_the_files_of_a_render_last_for_that_picture(client, files):
    before = film(client, **SMALL)
    new = uploaded(client, {"m.obj": WIDER})
    frame = client.call("render", files=new, encoding="binary", **NPY)
    assert (frame["hash"], frame["file"]) == fresh(client, files | new)
    assert header_of(film(client, files=new, **SMALL))["uploads"] == files | new
    assert f'"if_hash":"{frame["hash"]}"'.encode() in file_of(client, files=new, **SMALL)
    client.call("render", files={"unused.obj": new["m.obj"]}, **SMALL)
    assert film(client, **SMALL) == before


def test_the_files_of_a_variant_lie_over_those_of_its_sweep(client, files):
    wider, taller = uploaded(client, {"m.obj": WIDER}), uploaded(client, {"m.obj": TALLER})
    red = uploaded(client, {"sky.png": png((255, 0, 0))})
    variants = [{}, {"files": taller}, {"files": red}, {"files": {"m.obj": "sha256:" + "0" * 64}}]
    (*frames, failed), _ = sweep(client, variants, files=wider, encoding="binary", **NPY)
    assert [frame.get("error") for frame in frames] == [None] * 3
    expected = [fresh(client, files | over) for over in (wider, taller, wider | red)]
    assert [(frame["hash"], frame["file"]) for frame in frames] == expected
    assert failed["error"]["data"]["kind"] == "not_found"


@pytest.fixture(params=["document", "path"])
def flawed(request, client):
    """A scene that has warnings from its document, from a model and from its geometry."""
    document = textured("old", "old.png") | {"objects": {"m": {"file": "m.obj"}}}
    model = "mtllib lost.mtl\n" + TRIANGLE + "f 1 1 2\n"
    if request.param == "document":
        loaded = client.call(
            "scene.load", document=document, files=uploaded(client, {"m.obj": model})
        )
    else:
        files = uploaded(client, {"shots/a.json": json.dumps(document), "shots/m.obj": model})
        loaded = client.call("scene.load", path="shots/a.json", files=files)
    assert len(loaded["warnings"]) >= 2
    return client


def test_a_frame_has_only_the_warnings_that_its_patch_brought(flawed):
    for patch in [{}, {"patch": {"environment": "auto"}}, {"files": uploaded(flawed, {"x": "x"})}]:
        assert "warnings" not in flawed.call("render", strict=True, **patch, **SMALL)
    [warning] = flawed.call("render", patch=textured("new", "new.png"), **SMALL)["warnings"]
    assert "new.png" in warning
    error = flawed.error("render", patch=textured("new", "new.png"), strict=True, **SMALL)
    assert (error.kind, error.message) == ("bad_file", f"strict: {warning}")


def test_a_variant_has_the_warnings_of_its_sweep_and_its_own(flawed):
    own, shared = textured("b", "b.png"), textured("a", "a.png")
    variants = [{}, {"patch": own}, {"patch": {"materials": {"a": None}}}, {"strict": True}]
    (plain, both, mended, refused), result = sweep(flawed, variants, patch=shared, **SMALL)
    assert ["a.png" in warning for warning in plain["warnings"]] == [True]
    assert ["b.png" in warning for warning in both["warnings"]] == [False, True]
    assert "warnings" not in mended
    assert ("a.png" in refused["error"]["message"], result["failed"]) == (True, 1)

    variants = [{}, {"patch": own}, {"patch": own, "strict": False}]
    frames, _ = sweep(flawed, variants, strict=True, **SMALL)
    assert [("error" in frame, "warnings" in frame) for frame in frames] == [
        (False, False),
        (True, False),
        (False, True),
    ]
    assert flawed.error("sweep", variants=[{}], patch=shared, strict=True).kind == "bad_file"


def test_a_variant_finds_the_files_of_a_sweep_that_has_no_patch(client, files):
    new = uploaded(client, {"n.obj": WIDER})
    patch = {"objects": {"m": {"file": "n.obj"}}}
    expected = client.call("render", patch=patch, files=new, **SMALL)["hash"]
    (frame,), _ = sweep(client, [{"patch": patch}], files=new, **SMALL)
    assert frame["hash"] == expected


def test_a_load_lists_the_references_that_it_could_not_resolve(client):
    files = uploaded(client, {"m.obj": "mtllib gone.mtl\n" + TRIANGLE, "sky.png": png((9, 9, 9))})
    loaded = client.call("scene.load", document=MODEL | textured("a", "lost.png"), files=files)
    assert [item["reference"] for item in loaded["unresolved"]] == ["gone.mtl", "lost.png"]
    found = uploaded(client, {"gone.mtl": "newmtl x\n", "lost.png": png((1, 2, 3))})
    assert client.call("scene.edit", files=found)["unresolved"] == []
