"""Edits, patches in a render, sharing between scenes, and picking."""

import io
import threading

import numpy as np
import pytest
from documents import ENDLESS, facing_camera, lambert, lamp, quad
from PIL import Image

VIEW = {"width": 40, "height": 30, "spp": 4, "max_bounces": 3}
CAMERA = {"position": [0, 6, 9], "target": [0, 0, 0]}


def write_ball(path, side):
    """An OBJ of 2 * side * side triangles, with normals and texture coordinates."""
    v, u = np.mgrid[0.02 : 0.98 : (side + 1) * 1j, 0 : 1 : (side + 1) * 1j].reshape(2, -1)
    ring, turn = np.sin(np.pi * v), 2 * np.pi * u
    points = np.column_stack([ring * np.sin(turn), np.cos(np.pi * v), ring * np.cos(turn)])
    lines = [f"v {x} {y} {z}\nvn {x} {y} {z}" for x, y, z in points]
    lines += [f"vt {s} {t}" for s, t in zip(u, v, strict=True)]
    for first in np.arange(1, len(u) + 1).reshape(side + 1, -1)[:-1, :-1].ravel():
        corners = (first, first + side + 1, first + side + 2, first + 1)
        lines.append("f " + " ".join(f"{i}/{i}/{i}" for i in corners))
    path.write_text("\n".join(lines))


@pytest.fixture(scope="module")
def files(assets):
    write_ball(assets / "ball.obj", 16)
    write_ball(assets / "fine ball.obj", 110)
    noise = np.random.default_rng(1).integers(90, 256, (64, 64, 3), np.uint8)
    Image.fromarray(noise).save(assets / "noise.png")


def field(file, count):
    maps = {"base_color_texture": {"file": "noise.png"}, "normal_texture": {"file": "noise.png"}}
    objects = {
        f"b{i}": {
            "file": file,
            "translation": [i % 10 - 4.5, 0.4, i // 10 - 3],
            "scale": 0.4,
            "material": ["bumpy", "veil", "clay"][i % 3],
        }
        for i in range(count)
    }
    objects["floor"] = quad([-6, 0, 6], [12, 0, 0], [0, 0, -12], "clay")
    objects["panel"] = quad([-1, 4, -1], [2, 0, 0], [0, 0, 2], "lamp")
    objects["marble"] = {"sphere": {"center": [0, 2, 2], "radius": 0.5}, "parent": "group"}
    objects["group"] = {}
    veil = {"base_color": [1, 0.5, 0.2, 0.5], "alpha_mode": "blend"}
    return {
        "materials": {"clay": lambert(0.5), "lamp": lamp(20), "bumpy": maps, "veil": veil},
        "objects": objects,
        "lights": {"bulb": {"position": [2, 3, 2], "intensity": 5, "parent": "group"}},
        "camera": CAMERA,
    }


def merged(target, patch):
    """RFC 7396, as its text gives it."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


PATCHES = [
    {"objects": {"b3": {"translation": [0, 1.5, 3], "rotation": [10, 50, 0]}}},
    {"objects": {"b4": {"translation": [20, 1, 1]}, "b6": {"scale": [-0.8, 0.5, 0.8]}}},
    {"objects": {"b4": {"translation": [2, 1, 3]}}},
    {"objects": {"panel": {"rotation": [0, 0, 20]}}},
    {"objects": {"group": {"translation": [-1, 0.5, 0]}}},
    {"objects": {"b7": {"scale": 0}}},
    {"materials": {"clay": {"base_color": [0.2, 0.6, 0.3], "specular": None}}},
    {"objects": {"b3": {"translation": [1, 1, 3]}}},
    {"objects": {"b1": {"visible": False}, "b2": None, "b5": {"material": "lamp"}}},
    {"objects": {"new": {"file": "ball.obj", "translation": [0, 1, 4]}}},
    {"materials": {"bumpy": {"normal_texture": None}}, "environment": {"sky": {}}},
    {"lights": {"bulb": {"type": "spot", "intensity": 40}}},
]


@pytest.mark.parametrize(
    ("file", "count"),
    [
        pytest.param("ball.obj", 8, id="few copies"),
        pytest.param("ball.obj", 60, id="many copies", marks=pytest.mark.heavy),
        pytest.param("fine ball.obj", 90, id="instances", marks=pytest.mark.heavy),
    ],
)
def test_an_edit_has_the_bits_of_loading_its_document(renderer, files, file, count):
    document = field(file, count)
    before = renderer.call("scene.load", document=document)
    steps = []
    for patch in PATCHES:
        state = renderer.call("scene.edit", patch=patch)
        assert state["hash"] != before["hash"]
        document, before = merged(document, patch), state
        stored = renderer.call("scene.get")["document"]
        steps.append((document, stored, state, renderer.picture(**VIEW)))
    for document, stored, state, picture in steps:
        renderer.call("scene.unload")  # Or the load would find the edit's own scene.
        fresh = renderer.call("scene.load", document=document)
        for key in ("hash", "triangles", "skipped_triangles", "bounds"):
            assert fresh[key] == state[key]
        assert renderer.call("scene.get")["document"] == stored
        assert np.array_equal(renderer.picture(**VIEW), picture)


@pytest.mark.parametrize(
    ("patch", "kind", "words"),
    [
        ({"objects": {"b1": {"translation": [1, 2]}}}, "invalid_params", "objects.b1.translation"),
        ({"objects": {"b1": {"rotation": [0, 0, 0, 0]}}}, "invalid_params", "quaternion"),
        ({"objects": {"b1": {"scale": 2}, "b2": {"colour": 1}}}, "invalid_params", "colour"),
        ({"materials": {"clay": None}}, "invalid_params", '"clay"'),
        ({"objects": {"group": {"parent": "marble"}}}, "invalid_params", "own ancestor"),
        ({"objects": {"b1": {"file": "nowhere.obj"}}}, "not_found", "nowhere.obj"),
        ({"version": 2}, "invalid_params", "version"),
    ],
)
def test_a_bad_patch_changes_nothing(cpu, files, patch, kind, words):
    state = cpu.call("scene.load", document=field("ball.obj", 12))
    epoch = cpu.call("view.set", **VIEW)["epoch"]
    error = cpu.error("scene.edit", patch=patch)
    assert error.kind == kind
    assert words in str(error)
    assert cpu.call("scene.get")["hash"] == state["hash"]
    assert cpu.call("view.get")["epoch"] == epoch


def test_a_large_picture_of_instances_has_the_bits_of_its_regions(cuda, files):
    """A card takes large slices through other kernels than small ones."""
    document = field("fine ball.obj", 90)
    document["materials"] |= {"bumpy": lambert(0.3), "veil": lambert(0.9)}
    del document["lights"], document["objects"]["marble"]
    cuda.call("scene.load", document=document)
    size = {"width": 640, "height": 480, "spp": 2}
    part = cuda.picture(**size, region=[200, 200, 100, 100])
    assert np.array_equal(cuda.picture(**size)[200:300, 200:300], part)


def test_an_edit_restarts_views_and_an_empty_one_does_not(cpu, files):
    state = cpu.call("scene.load", document=field("ball.obj", 4))
    epoch = cpu.call("view.set", **VIEW)["epoch"]
    assert cpu.call("scene.edit", patch={})["hash"] == state["hash"]
    assert cpu.call("view.get")["epoch"] == epoch
    cpu.call("scene.edit", patch=PATCHES[0], if_hash=state["hash"])
    assert cpu.call("view.get")["epoch"] == epoch + 1
    assert cpu.error("scene.edit", patch=PATCHES[2], if_hash=state["hash"]).kind == "conflict"


def test_an_edit_does_not_read_the_scene_s_files_again(client, tmp_path):
    write_ball(tmp_path / "ball.obj", 4)
    client.call("scene.load", path="ball.obj")
    (tmp_path / "ball.obj").unlink()
    patch = {"objects": {"twin": {"file": "ball.obj", "translation": [3, 0, 0]}}}
    assert client.call("scene.edit", patch=patch)["triangles"] == 64
    assert client.call("scene.edit", patch={"objects": {"model": None}})["triangles"] == 32
    assert set(client.call("scene.get")["document"]["materials"]) == {"twin/material0"}


def test_a_patch_in_a_render_leaves_the_scene_to_everyone_else(cpu, files):
    state = cpu.call("scene.load", document=field("ball.obj", 12))
    epoch = cpu.call("view.set", **VIEW)["epoch"]
    plain = cpu.picture(**VIEW)
    patch = {**PATCHES[0], **PATCHES[6]}
    patched = cpu.picture(**VIEW, patch=patch)
    assert cpu.error("render", **VIEW, patch={"objects": 1}).kind == "invalid_params"
    assert cpu.call("scene.get")["hash"] == state["hash"]
    assert cpu.call("view.get")["epoch"] == epoch
    assert np.array_equal(cpu.picture(**VIEW), plain)
    cpu.call("scene.edit", patch=patch)
    assert np.array_equal(cpu.picture(**VIEW), patched)
    assert not np.array_equal(plain, patched)


def test_a_render_under_way_keeps_its_scene_and_all_is_freed_after(daemon, client, tmp_path):
    write_ball(tmp_path / "ball.obj", 50)
    ball = {"objects": {"a": {"file": "ball.obj"}, "b": {"sphere": {}}}, "environment": "auto"}
    client.call("scene.load", document=ball)
    moved = client.call("scene.edit", patch={"objects": {"b": {"translation": [2, 0, 0]}}})
    with daemon.connect() as other:
        other.send("render", **ENDLESS, time_limit=0.3)
        client.until(lambda status: status["jobs"])
        client.call("scene.edit", patch={"objects": {"a": None}})
        client.call("scene.unload")
        assert other.result()["hash"] == moved["hash"]
    client.until(lambda status: status["memory"]["device_used_bytes"] == 0)


def test_edits_from_several_connections_are_all_kept(daemon, client):
    client.call("scene.load", document={"environment": "auto"})

    def add_balls(name):
        with daemon.connect() as own:
            for i in range(10):
                own.call("scene.edit", patch={"objects": {f"{name}{i}": {"sphere": {}}}})

    threads = [threading.Thread(target=add_balls, args=(name,)) for name in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(client.call("scene.get")["document"]["objects"]) == 40


def test_what_two_scenes_share_is_resident_once(client, tmp_path):
    write_ball(tmp_path / "ball.obj", 100)
    Image.new("RGB", (512, 512), "red").save(tmp_path / "red.png")

    def load(name, **more):
        materials = {"m": {"base_color_texture": {"file": "red.png"}, **more}}
        objects = {"ball": {"file": "ball.obj", "material": "m"}}
        document = {"materials": materials, "objects": objects, "environment": "auto"}
        size = client.call("scene.load", scene=name, document=document)["memory_bytes"]
        return size, client.call("status")["memory"]["device_used_bytes"]

    size, used = load("first")
    assert used == size > 2_000_000
    size, both = load("second", metallic=1)
    assert size == used
    assert both - used < 10_000
    client.call("scene.unload", scene="first")
    picture = Image.open(
        io.BytesIO(client.call("render", scene="second", **VIEW, encoding="binary")["file"])
    )
    assert picture.getpixel((20, 15))[0] > 2 * picture.getpixel((20, 15))[1]


def test_pick_names_what_is_under_a_pixel(renderer):
    objects = {
        "<ball>": {"sphere": {"center": [-0.5, 0, 0], "radius": 0.25}, "material": "a", "id": 7},
        "plate": {"quad": {"corner": [0, -1, 1], "u": [1, 0, 0], "v": [0, 2, 0]}, "id": 7},
    }
    renderer.call("scene.load", document={"objects": objects, "materials": {"a": {}}})
    camera = {**facing_camera(), "projection": "perspective"}
    renderer.call("view.set", view="picker", width=10, height=5, spp=1, camera=camera)
    plate = renderer.call("pick", view="picker", x=6, y=1)
    assert (plate["object"], plate["material"], plate["normal"]) == ("plate", None, [0, 0, 1])
    assert plate["depth"] == pytest.approx(4)
    assert plate["position"] == pytest.approx([0.48, 0.32, 1])
    assert plate["distance"] == pytest.approx(np.linalg.norm([0.48, 0.32, 4]))
    ball = renderer.call("pick", view="picker", x=3.9, y=2)
    assert (ball["hit"], ball["object"], ball["material"]) == (True, "<ball>", "a")
    miss = renderer.call("pick", view="picker", x=0, y=0)
    assert (miss["hit"], miss["object"], miss["distance"]) == (False, None, None)
    assert "10 x 5" in str(renderer.error("pick", view="picker", x=10, y=0))
    renderer.call("view.delete", view="picker")
