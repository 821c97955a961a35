"""What a load does for the first picture: light for a dark model, a camera, and the studio."""

import math

import numpy as np
import pytest
from models import TRIANGLE, Gltf, write

SMALL = {"width": 48, "height": 27, "spp": 4}
DARK = 'the model\'s own light leaves it dark, so its environment is now "auto"'
WALL = "v -5 -5 -1\nv 5 -5 -1\nv 0 5 -1\nusemtl wall\nf -3 -2 -1\n"
OCTAHEDRON = [(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]


def glowing(folder, radiance, rest="", name="m"):
    write(folder / f"{name}.mtl", f"newmtl wall\nKd .7 .7 .7\nnewmtl a\nKe {radiance}\n")
    write(folder / f"{name}.obj", f"mtllib {name}.mtl\nusemtl a\n" + TRIANGLE + rest)
    return f"{name}.obj"


def room(folder, facing):
    """A box with a lamp in its ceiling, open towards +Z if `facing` is 1, or -Z if it is -1."""
    quads = [[(x, y, z) for y, z in [(-1, -1), (1, -1), (1, 1), (-1, 1)]] for x in (-1, 1)]
    quads += [[(x, y, z) for x, z in [(-1, -1), (1, -1), (1, 1), (-1, 1)]] for y in (-1, 1)]
    quads += [[(x, y, -facing) for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]]
    lamp = [(x / 4, 0.99, z / 4) for x, z in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]
    text = "mtllib room.mtl\n"
    for quad in [*quads, lamp]:
        text += "".join(f"v {x} {y} {z}\n" for x, y, z in quad)
        text += f"usemtl {'lamp' if quad is lamp else 'wall'}\nf -4 -3 -2 -1\n"
    write(folder / "room.mtl", "newmtl wall\nKd .6 .6 .6\nnewmtl lamp\nKe 12\n")
    write(folder / "room.obj", text)
    return "room.obj"


def octahedron(folder, scale=(1, 1, 1), offset=(0, 0, 0)):
    text = "".join("v {} {} {}\n".format(*np.multiply(v, scale) + offset) for v in OCTAHEDRON)
    text += "".join(f"f {i + 1} {(i + 1) % 4 + 1} {top}\n" for i in range(4) for top in (5, 6))
    write(folder / "o.obj", text)
    return "o.obj"


def with_cameras(*placements):
    model = Gltf().square()
    for number, placement in enumerate(placements):
        lens = {"yfov": 0.7, "znear": 0.01}
        camera = model.add("cameras", name=f"c{number}", type="perspective", perspective=lens)
        model.add("nodes", camera=camera, **placement)
    return model


def document(client):
    return client.call("scene.get")["document"]


@pytest.mark.parametrize(
    ("radiance", "rest", "is_dark"),
    [(1, WALL, True), (20, WALL, True), (0.02, "", True), (0.5, "", False)],
    ids=["a label", "a lamp that faces away", "a dim glow", "a bright glow"],
)
def test_a_model_that_its_own_light_leaves_dark_is_lit(renderer, assets, radiance, rest, is_dark):
    path = glowing(assets, radiance, rest, f"glow{radiance}")
    loaded = renderer.call("scene.load", path=path, strict=True)
    assert loaded["warnings"] == [DARK] * is_dark
    staged = document(renderer)
    assert staged.get("environment") == ("auto" if is_dark else None)
    shown = renderer.picture(**SMALL, aov="depth") > 0
    assert np.median(renderer.picture(**SMALL)[shown]) > 0.2
    assert renderer.call("scene.load", document=staged)["hash"] == loaded["hash"]


@pytest.mark.parametrize(("intensity", "is_dark"), [(0.01, True), (30, False)])
def test_a_punctual_light_is_judged_too(client, tmp_path, intensity, is_dark):
    model = Gltf(materials=[{"pbrMetallicRoughness": {"metallicFactor": 0}}]).square()
    model.extend(model, "KHR_lights_punctual", lights=[{"type": "point", "intensity": intensity}])
    model.add("nodes", translation=[0, 0, 3], extensions={"KHR_lights_punctual": {"light": 0}})
    model.save(tmp_path)
    assert client.call("scene.load", path="m.gltf")["warnings"] == [DARK] * is_dark


def test_a_document_and_an_edit_may_leave_a_model_dark(start_daemon, tmp_path):
    """A checkpoint stores a document, so this is also how a dark model's checkpoint resumes."""
    client = start_daemon("--assets", tmp_path, "--state", tmp_path / "state").connect()
    path = glowing(tmp_path, 1, WALL)
    dark = client.call("scene.load", document={"objects": {"model": {"file": path, "prefix": ""}}})
    assert dark["warnings"] == []
    client.call("view.set", **SMALL)
    before = client.picture("frame.get", wait=True)
    client.call("checkpoint.save", name="dark")
    assert client.call("scene.load", path=path)["hash"] != dark["hash"]
    assert client.call("scene.edit", patch={"environment": None})["hash"] == dark["hash"]
    client.call("scene.load", path=path)
    assert client.call("checkpoint.load", name="dark")["spp"] == SMALL["spp"]
    assert np.array_equal(client.picture("frame.get"), before)
    client.close()


def test_loading_a_staged_model_again_keeps_its_views(client, tmp_path):
    path = glowing(tmp_path, 1, WALL)
    client.call("scene.load", path=path)
    epoch = client.call("view.set", **SMALL)["epoch"]
    assert client.call("scene.load", path=path)["warnings"] == [DARK]
    assert client.call("view.get")["epoch"] == epoch


def test_a_room_lights_itself_whichever_way_it_is_open(client, tmp_path):
    assert client.call("scene.load", path=room(tmp_path, 1))["warnings"] == []
    assert not {"environment", "camera"} & document(client).keys()
    (note,) = client.call("scene.load", path=room(tmp_path, -1), strict=True)["warnings"]
    assert "from -Z" in note
    assert "environment" not in document(client)
    assert client.picture(**SMALL)[10:17, 20:28].mean() > 0.05


def test_a_camera_that_misses_the_model_is_passed_over(client, tmp_path):
    away, distant, good = ({"translation": [0, 0, z]} for z in (-3, 200, 5))
    for cameras, chosen, note in [
        ([good, away], "c0", None),
        ([away, distant, good], "c2", '"c0" all but misses the model, so "c2" is used'),
        ([distant], None, '"c0" all but misses the model, so the model is framed'),
    ]:
        with_cameras(*cameras).save(tmp_path)
        loaded = client.call("scene.load", path="m.gltf", environment="auto", strict=True)
        assert loaded["warnings"] == ([f"the camera {note}"] if note else [])
        assert len(loaded["cameras"]) == len(cameras)
        assert (client.picture(**SMALL, aov="depth") > 0).mean() > 0.1
        if chosen:
            assert client.call("camera.get")["position"] == [0, 0, 5]
    assert not client.picture(**SMALL, aov="depth", camera={"name": "c0"})[:10].any()


def test_a_camera_that_finds_the_model_later_is_kept(client, tmp_path):
    model = with_cameras({"translation": [50, 0, 5]})
    model.animate(1, "translation", [0, 1], [[50, 0, 5], [0, 0, 5]])
    model.save(tmp_path)
    assert client.call("scene.load", path="m.gltf", environment="auto")["warnings"] == []
    assert client.call("camera.get")["position"] == [50, 0, 5]


@pytest.mark.parametrize(
    ("scale", "offset"),
    [((1, 1, 1), (0, 0, 0)), ((9, 1, 1), (0, 500, 0)), ((1e-3, 8e-3, 1e-3), (0, 0, 0))],
)
def test_the_studio_frames_closely_at_any_aspect(client, tmp_path, scale, offset):
    path = octahedron(tmp_path, scale, offset)
    loaded = client.call("scene.load", path=path, studio=True, strict=True)
    assert loaded["bounds"]["max"] == pytest.approx(np.add(scale, offset))
    no_floor = {"objects": {"studio_floor": None}}
    for width, height in [(200, 100), (100, 200)]:
        shown = client.picture(width=width, height=height, spp=1, aov="depth", patch=no_floor) > 0
        assert shown[1:-1, 1:-1].sum() == shown.sum()
        assert 0.75 < max(np.ptp(np.nonzero(shown), axis=1) / shown.shape) < 0.9


def test_the_studio_frames_an_animation(client, tmp_path):
    model = Gltf().square()
    model.animate(0, "translation", [0, 1], [[0, 0, 0], [0, 3, 0]])
    model.save(tmp_path)
    bounds = client.call("scene.load", path="m.gltf", studio=True)["bounds"]
    assert (bounds["min"], bounds["max"]) == ([-1, -1, 0], [1, 4, 0])


def test_the_studios_floor_shows_a_shadow_and_hides_nothing_from_below(renderer, assets):
    loaded = renderer.call("scene.load", path=octahedron(assets), studio=True)
    staged = document(renderer)
    assert staged["environment"] == "studio"
    assert renderer.call("scene.load", document=staged, studio=True)["hash"] == loaded["hash"]
    size = {"width": 48, "height": 27, "spp": 32, "background": "transparent", "aov": "alpha"}
    no_floor = {"objects": {"studio_floor": None}}
    shadow = renderer.picture(**size) - renderer.picture(**size, patch=no_floor)
    assert shadow.max() > 0.15
    assert 0 <= shadow.min() <= shadow[0].max() < 0.1
    below = {"camera": {"position": [1, -4, 3]}, "aov": "depth", **SMALL}
    assert np.array_equal(renderer.picture(**below), renderer.picture(**below, patch=no_floor))


def test_the_studio_on_auto_spares_a_model_that_lights_itself(client, tmp_path):
    for path, expected in [
        (room(tmp_path, 1), None),
        (glowing(tmp_path, 1, WALL), "studio"),
        (octahedron(tmp_path), "studio"),
    ]:
        assert client.call("scene.load", path=path, studio="auto")["warnings"] == []
        assert document(client).get("environment") == expected


def test_the_studio_leaves_the_camera_of_an_interior(client, tmp_path):
    for z, glow, studio, is_kept in [
        (3, 1, True, True),
        (20, 1, True, False),
        (3, 0, True, False),
        (3, 0, "auto", True),
        (20, 0, "auto", False),
    ]:
        model = with_cameras({"translation": [0, 0, z]})
        model["materials"] = [{"emissiveFactor": [glow] * 3}]
        model.add("nodes", mesh=0, translation=[0, 0, -1], scale=[2, 2, 1])
        model.add("nodes", mesh=0, translation=[5, 0, 4])
        model.save(tmp_path)
        client.call("scene.load", path="m.gltf", studio=studio)
        assert (client.call("camera.get")["position"] == [0, 0, z]) == is_kept


def test_a_loads_environment_replaces_the_documents(client):
    given = {
        "objects": {"ball": {"sphere": {}}},
        "environment": {"sky": {"haze": 2}, "rotation": 9},
    }
    for environment in ["studio", {"color": [1, 0, 0]}, {"sky": {"sun_angle": 1}}]:
        client.call("scene.load", document=given, environment=environment)
        assert document(client)["environment"] == environment
    error = client.error("scene.load", document=given, environment={"file": "absent.hdr"})
    assert "absent.hdr" in error.message
    both = {"studio": True, "sky": {}}
    assert "only one of" in client.error("scene.load", document=given, environment=both).message
    upside_down = {**given, "bounds": {"min": [0, 1, 0], "max": [1, 0, 1]}}
    assert "bounds" in client.error("scene.load", document=upside_down).message


def test_min_aspect_keeps_the_horizontal_field_of_view(client):
    camera = {"position": [0, 0, 5], "fov": 20, "min_aspect": 2}
    client.call("scene.load", document={"environment": "auto", "camera": camera})
    assert client.call("view.set", width=30, height=10, spp=1)["camera"]["fov"] == 20
    widened = 2 * math.degrees(math.atan(2 * math.tan(math.radians(10))))
    assert client.call("view.set", width=10)["camera"]["fov"] == pytest.approx(widened)
    assert client.call("camera.set", fov=15)["fov"] == 15


def test_the_studio_is_grey_soft_boxes_that_turn_and_dim(renderer):
    panorama = {"position": [0, 0, 0], "target": [0, 0, 1], "projection": "panoramic"}

    def picture(environment):
        renderer.call("scene.load", document={"environment": environment, "camera": panorama})
        return renderer.picture(width=64, height=32, spp=4, filter="box")

    studio = picture("studio")
    assert np.ptp(studio, axis=2).max() == 0
    assert studio[:16].max() > 20 * studio[:16].min() > 0
    assert np.ptp(studio[18:], axis=1).max() < 0.02  # The backdrop has no seam.
    changed = picture({"studio": True, "intensity": 0.5, "rotation": 90})
    assert np.abs(2 * np.roll(changed, 16, axis=1) - studio).mean() < 0.1 * studio.mean()
