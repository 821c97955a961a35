"""The viewer: opening scenes, moving about in them, and staying connected."""

import contextlib
import functools
import hashlib
import io
import json

import numpy as np
import pytest
from drivers import OLD_DRIVER
from harness import RemoteError
from harness.usd import converter_environment
from models import TRIANGLE, Gltf, png
from pages import (
    BALL,
    BLUE,
    GREEN,
    INSECURE,
    PAINTED,
    PHONE,
    RED,
    Node,
    button,
    centre,
    distance,
    drag,
    drop,
    expect,
    middle,
    shows,
    sky,
    tab,
    type_number,
    until,
)
from PIL import Image

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("script", ["", INSECURE], ids=["secure", "insecure"])
def test_a_folder_is_uploaded_in_chunks_and_shown(node, visit, tmp_path_factory, script):
    folder = tmp_path_factory.mktemp("model")
    files = PAINTED | {"leaf.obj": PAINTED["leaf.obj"] + b"# padding\n" * 300_000, "empty.mtl": b""}
    files["leaf.obj"] += b"mtllib empty.mtl\nmtllib lost.mtl\n"
    (folder / "maps").mkdir()
    for name, data in (files | {"maps/unused.png": b"unused"}).items():
        (folder / name).write_bytes(data)
    page = visit(node, script=script)
    expect(page.get_by_text("Drop a model here")).to_be_visible()
    page.locator("#folder").set_input_files(folder)
    shows(page, GREEN)
    for data in [*files.values(), b"unused"]:
        state = node.call("asset.has", hash=f"sha256:{hashlib.sha256(data).hexdigest()}")
        assert state["complete"] == (data != b"unused")
    page.get_by_text("1 warning").click()
    expect(page.locator(".warnings li")).to_contain_text("lost.mtl")


def test_the_daemon_chooses_among_dropped_files_whatever_their_names(node, visit):
    page = visit(node)
    library = "newmtl m\nKd 1 1 1\nKs 0 0 0\nmap_Kd C:\\Art\\CAF\u00c9.skin\n".encode()
    textures = {"cafe\u0301.skin": png((0, 255, 0)), "caf\u00e8.skin": png((255, 0, 0))}
    drop(page, {"leaf.obj": PAINTED["leaf.obj"], "Leaf.MTL": library, **textures})
    shows(page, GREEN)


def test_the_pages_own_sha256_agrees_at_every_padding(node, visit):
    hashes = visit(node).evaluate(
        """async () => {
            const {Sha256} = await import("./core/sha256.js");
            const bytes = Uint8Array.from({length: 200}, (_, i) => i);
            const hash = (n) => new Sha256().update(bytes.subarray(0, n / 3))
                .update(bytes.subarray(n / 3, n)).hex();
            return Array.from(bytes, hash);
        }"""
    )
    assert hashes == [hashlib.sha256(bytes(range(n))).hexdigest() for n in range(200)]


def test_a_dropped_picture_lights_the_model(node, visit):
    page = visit(node)
    drop(page, {"a.obj": TRIANGLE.encode(), "blue.hdr": sky(8, 8, 250)})
    shows(page, BLUE)
    expect(page.locator("#task")).to_be_hidden()
    drop(page, {"red.hdr": sky(250, 8, 8)})
    shows(page, RED)
    tab(page, "Light")
    page.get_by_label("Source").select_option("Sun and sky")
    until(lambda: "sky" in node.document("a.obj")["environment"])
    page.get_by_label("Source").select_option("red.hdr")
    until(lambda: node.document("a.obj")["environment"] == {"file": "red.hdr"})


def test_a_dropped_model_is_put_in_the_studio(node, visit):
    page = visit(node)
    drop(page, {"a.obj": TRIANGLE.encode()})
    expect(page.locator("#remaining")).to_contain_text("Done")
    document = node.document("a.obj")
    assert (document["environment"], "studio_floor" in document["objects"]) == ("studio", True)
    page.keyboard.press("f")  # Frames the model, and not the floor.
    until(lambda: node.camera()["target"] == pytest.approx([0.5, 0.5, 0]))
    tab(page, "Light")
    type_number(page, "Rotation", 40)
    until(lambda: node.document("a.obj")["environment"] == {"studio": True, "rotation": 40})
    page.get_by_label("Source").select_option("Sun and sky")
    until(lambda: list(node.document("a.obj")["environment"]) == ["sky"])


def test_a_usd_stage_opens_by_its_root_layer(start_daemon, tmp_path, visit):
    pytest.importorskip("pxr", reason="there is no OpenUSD")
    start = functools.partial(start_daemon, env=converter_environment(tmp_path / "bin"))
    page = visit(Node(start, tmp_path))
    ball = 'def Sphere "Ball" {{\ncolor3f[] primvars:displayColor = [{}]\n}}'
    paints = f'"blue" {{\n{ball.format((0, 0, 1))}\n}}\n"red" {{\n{ball.format((1, 0, 0))}\n}}'
    head = 'def Xform "Set" (\nvariants = {string paint = "blue"}\nvariantSets = "paint"\n)'
    layers = {
        "shot_geometry.usda": f'#usda 1.0\n{head}\n{{\nvariantSet "paint" = {{\n{paints}\n}}\n}}\n',
        "shot.usda": "#usda 1.0\n(\nsubLayers = [@shot_geometry.usda@]\n)\n",
    }
    drop(page, {name: text.encode() for name, text in layers.items()})
    shows(page, BLUE)
    expect(page.locator("#title")).to_have_text("shot.usda")
    expect(page.get_by_role("treeitem", name="/Set/Ball")).to_have_text("Ball")
    page.get_by_role("treeitem", name="model").click()
    tab(page, "Object")
    page.get_by_label("paint").select_option("red")
    shows(page, RED)
    button(page, "Undo").click()
    shows(page, BLUE)


def test_a_dropped_grid_is_a_medium(node, visit, scenes):
    page = visit(node)
    page.locator("#files").set_input_files(scenes / "usd/blender-4.5/volumes/vol.vdb")
    tab(page, "Object")
    type_number(page, "Density", 4)
    until(lambda: node.document("vol.vdb")["media"] == {"grid": {"file": "vol.vdb", "density": 4}})


def test_errors_are_in_words(node, visit):
    page = visit(node)
    page.get_by_label("Path on the node").fill("missing.glb")
    button(page, "Load").click()
    expect(page.get_by_role("alert")).to_contain_text("missing.glb could not be opened")
    drop(page, {"notes.txt": b"hello"})
    expect(page.get_by_text("There is no model in those files")).to_be_visible()
    drop(page, {"bad.obj": b"v 0 0 0\nf 1 2 9\n"})
    expect(page.get_by_text("there is no vertex")).to_be_visible()


def test_mouse_and_keyboard_move_the_camera(node, show):
    page = show()
    assert (node.view()["priority"], node.view()["ttl"]) == (4, 60)
    drag(page, 100, 0)
    until(lambda: node.camera()["position"] == pytest.approx([-2.5, 0, 4.33], abs=0.01))
    drag(page, 0, 60, "right")
    until(lambda: node.camera()["target"][1] > 0.4)
    page.mouse.wheel(0, -300)
    until(lambda: distance(node.camera()) < 4)
    page.keyboard.press("f")
    until(lambda: node.camera()["target"] == pytest.approx([0, 0, 0], abs=1e-6))
    page.keyboard.press("ArrowDown")
    until(lambda: node.camera()["position"][1] > 0.1)
    page.keyboard.press("d")
    page.mouse.click(*centre(page))
    depth = until(lambda: node.camera()["focus_distance"])
    assert depth == pytest.approx(distance(node.camera()) - 1, abs=0.01)


@pytest.mark.parametrize("key", ["f", "Home"])
def test_a_move_starts_from_the_pose_that_is_still_on_its_way(node, show, key):
    page = show()
    drag(page, 0, 60, "right")
    until(lambda: node.camera()["target"][1] > 0.4)
    # Microtasks let the first key's request go out, but no reply come in.
    page.evaluate(
        """async (keys) => {
            for (const key of keys) {
                document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
                for (let i = 0; i < 20; i++) await null;
            }
        }""",
        [key, "ArrowDown"],
    )

    def has_done_both():
        with contextlib.suppress(RemoteError, ValueError):  # Home replaces the view.
            camera = node.camera()
            is_centred = camera["target"] == pytest.approx([0, 0, 0], abs=1e-6)
            return is_centred and camera["position"][1] > 0.1

    until(has_done_both)


def test_touch_orbits_pinches_and_opens_the_sheet(node, show):
    page = show(device=PHONE)
    x, y = centre(page)
    touch = page.context.new_cdp_session(page)

    def gesture(*steps):
        for index, offsets in enumerate([*steps, []]):
            kind = "touchEnd" if not offsets else "touchMove" if index else "touchStart"
            points = [{"x": x + offset, "y": y, "id": i} for i, offset in enumerate(offsets)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    gesture([0], [50], [100])
    until(lambda: node.camera()["position"][0] == pytest.approx(-2.5, abs=0.01))
    gesture([-40, 40], [-60, 60], [-80, 80])
    until(lambda: distance(node.camera()) == pytest.approx(2.5, abs=0.01))
    roughness = page.get_by_role("slider", name="Roughness")
    expect(roughness).to_be_hidden()
    page.touchscreen.tap(x, y)
    expect(roughness).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_a_click_selects_a_material_to_edit(node, show):
    page = show()
    shows(page, RED)
    page.mouse.click(*centre(page))
    expect(page.get_by_role("treeitem", selected=True)).to_have_text("ball")
    page.get_by_label("Colour", exact=True).first.fill("#0080ff")
    shows(page, BLUE)
    type_number(page, "Roughness", 0.125)
    until(lambda: node.document()["materials"]["clay"].get("roughness") == 0.125)
    linear = node.document()["materials"]["clay"]["base_color"]
    assert linear[:3] == pytest.approx([0, 0.2159, 1], abs=1e-4)

    node.call("scene.edit", patch={"materials": {"clay": {"roughness": 0.75}}})
    expect(page.get_by_role("textbox", name="Roughness value")).to_have_value("0.75")
    button(page, "Hide ball").click()
    until(lambda: min(middle(page)) > 200)


def test_every_pass_can_be_shown(show):
    page = show()
    tab(page, "Render")
    passes = page.get_by_label("Pass")
    for index in reversed(range(passes.locator("option").count())):
        passes.select_option(index=index)
        until(
            lambda: page.evaluate(
                """async () => {
                    const {state} = await import("./core/state.js");
                    return state.frame.aov === state.display.aov;
                }"""
            )
        )
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_copied_request_reproduces_the_saved_picture(node, show):
    keep = "addEventListener('copy', () => (window.copied = document.activeElement.value));"
    page = show(script=INSECURE + keep)
    drag(page, 30, 20)
    tab(page, "Render")
    page.get_by_label("Denoise").uncheck()
    type_number(page, "Exposure", -1)
    until(lambda: node.view()["exposure"] == -1)
    node.call("frame.get", view=node.view()["view"], wait=True)

    def choose(option):
        button(page, "Save").click()
        page.get_by_role("button", name=option).click()

    def saved(option):
        with page.expect_download() as download:
            choose(option)
        return download.value.suggested_filename, download.value.path().read_bytes()

    name, exr = saved("Save EXR")
    assert (name, exr[:4]) == ("default.exr", b"v/1\x01")
    name, picture = saved("Save PNG")
    choose("Copy the request")
    request = until(lambda: page.evaluate("window.copied"))
    with node.daemon.connect() as client:
        client.socket.sendall(request.encode())
        again = client.file.read()
    assert name == "default.png"
    assert np.array_equal(Image.open(io.BytesIO(picture)), Image.open(io.BytesIO(again)))


def test_scene_edits_and_camera_come_back_after_a_restart(node, visit):
    page = visit(node)
    drop(page, {"ball.json": json.dumps(BALL).encode()})
    shows(page, RED)
    button(page, "clay").click()
    page.get_by_label("Colour", exact=True).first.fill("#00ff00")
    drop(page, {"sky.hdr": sky(200, 250, 200)})
    until(lambda: "file" in node.document("ball.json")["environment"])
    expect(page.locator("#task")).to_be_hidden()
    shows(page, GREEN)
    edited = node.call("scene.get", scene="ball.json")["hash"]
    drag(page, 100, 0)
    until(lambda: node.camera()["position"][0] == pytest.approx(-2.5, abs=0.01))
    camera = node.camera()

    node.daemon.stop()
    expect(page.locator("#offline")).to_be_visible()
    page.locator("#picture").evaluate("c => c.getContext('2d').reset()")
    node.start()
    shows(page, GREEN)
    expect(page.locator("#offline")).to_be_hidden()
    assert node.camera() == camera
    assert node.call("scene.get", scene="ball.json")["hash"] == edited

    page.reload()
    shows(page, GREEN)
    views = node.call("status")["views"]
    assert all(node.call("view.get", view=view["view"])["camera"] == camera for view in views)


def test_it_follows_a_scene_that_others_unload_and_load(node, show):
    page = show()
    node.call("view.delete", view=(old := node.view()["view"]))
    assert node.view()["view"] != old
    node.call("scene.unload")
    expect(page.get_by_text("The scene is gone")).to_be_visible()
    node.call("scene.load", document=BALL)
    shows(page, RED)


def test_the_token_is_asked_for_once(start_daemon, tmp_path, visit):
    token = "a-token-for-this-test"
    (tmp_path / "token").write_text(token)
    node = Node(start_daemon, tmp_path, "--token-file", tmp_path / "token")
    node.call("scene.load", document=BALL)
    page = visit(node)
    field = page.locator("input[type=password]")
    field.fill("not this one")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did not accept")
    field.fill(token)
    field.press("Enter")
    shows(page, RED)
    page.reload()
    shows(page, RED)
    assert page.url == node.url
    assert page.evaluate("localStorage.length") == 0


@pytest.mark.parametrize("name", ['<img class="injected" src="x"><b>bold</b>', "__proto__"])
def test_names_stay_text(node, show, name):
    objects = {name: {"sphere": {}, "material": name}}
    lamp = {"position": [0, 1.4, 0], "group": name}
    page = show(BALL | {"materials": {name: {}}, "objects": objects, "lights": {name: lamp}})
    node.call("scene.load", scene=name, document=BALL)
    expect(page.locator("#left .scenes b").filter(has_text=name)).to_have_text(name)
    expect(page.locator(".materials b")).to_have_text(name)
    page.mouse.click(*centre(page))
    expect(page.locator(".subject h2:visible")).to_have_text(name)
    expect(page.get_by_role("treeitem")).to_have_text(name)
    type_number(page, "Metallic", 1)
    until(lambda: node.document()["materials"][name].get("metallic") == 1)
    button(page, f"Light: {name}").press("Enter")
    type_number(page, "Intensity", 3)
    until(lambda: node.document()["lights"][name].get("intensity") == 3)
    button(page, "Undo").click()
    until(lambda: node.document()["lights"][name] == lamp)
    expect(page.locator(".injected")).to_have_count(0)


def test_the_outline_holds_ten_thousand_objects(node, show):
    objects = {
        f"ball {i}": {"sphere": {"center": [i % 100, i // 100, 0], "radius": 0.4}, "parent": "all"}
        for i in range(10_000)
    }
    page = show(BALL | {"objects": {"all": {}, **objects}})
    rows = page.get_by_role("treeitem")
    assert 2 < rows.count() < 60
    page.get_by_role("tree").press("End")
    expect(page.get_by_role("treeitem", selected=True)).to_be_in_viewport()
    page.get_by_label("Filter objects").fill("ball 7777")
    expect(rows).to_have_count(1)
    button(page, "Hide ball 7777").click()
    until(lambda: node.document()["objects"]["ball 7777"].get("visible") is False)


def test_a_file_brings_its_cameras_and_its_time(node, visit, tmp_path):
    eyes = [{"name": f"eye {z}", "camera": 0, "translation": [0, 0, z]} for z in (3, 7)]
    lens = {"type": "perspective", "perspective": {"yfov": 0.7, "znear": 0.1}}
    model = Gltf(nodes=[{"mesh": 0}, *eyes], cameras=[lens])
    path = {"input": model.accessor([0, 2]), "output": model.accessor([[0, 0, 7], [2, 0, 7]])}
    channel = {"sampler": 0, "target": {"node": 2, "path": "translation"}}
    model.add("animations", channels=[channel], samplers=[path])
    page = visit(node)
    page.get_by_label("Path on the node").fill(model.save(tmp_path).name)
    button(page, "Load").click()
    tab(page, "Camera")
    page.get_by_role("combobox", name="Camera").select_option(index=2)
    type_number(page, "Frame", 36)
    until(lambda: node.camera()["position"] == pytest.approx([1.5, 0, 7]))
    button(page, "Next frame").click()
    until(lambda: node.view()["time"] == 37 / 24)
    page.get_by_label("Frame rate").select_option("25")
    type_number(page, "Frame", 40)
    until(lambda: node.view()["time"] == 40 / 25)
    button(page, "Play").click()
    until(lambda: node.view()["time"] < 1)


def test_a_daemon_that_cannot_use_its_card_says_why(start_daemon, tmp_path, visit):
    start = functools.partial(start_daemon, env=OLD_DRIVER)
    node = Node(start, tmp_path, "--device", "auto")
    (warning,) = node.call("hello")["warnings"]
    expect(visit(node).get_by_role("alert")).to_contain_text(warning)
