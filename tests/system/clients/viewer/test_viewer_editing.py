"""Lighting a scene in the viewer: handles, undo, saving, textures, the gate and the probe."""

import contextlib
import io
import json
import math
import zipfile

import numpy as np
import pytest
from harness.daemon import ROOT
from models import Gltf, png
from pages import (
    BALL,
    BLUE,
    GREEN,
    PAINTED,
    PHONE,
    RED,
    button,
    centre,
    drop,
    expect,
    middle,
    shows,
    tab,
    type_number,
    until,
)
from PIL import Image

pytestmark = pytest.mark.slow

LIT = BALL | {
    "lights": {"key": {"type": "spot", "position": [-1, 1.2, 0], "direction": [0, 0, -1]}}
}
# Lets a test keep back the page's requests of one method, to force an order of events.
WITHHOLDING = """
const send = WebSocket.prototype.send;
let method = null;
window.withheld = [];
window.withhold = (name) => void (method = name);
window.release = () => ((method = null), withheld.splice(0).forEach((go) => go()));
WebSocket.prototype.send = function (data) {
    if (method && JSON.parse(data).method === method) withheld.push(() => send.call(this, data));
    else send.call(this, data);
};
"""
RELEASE_VIEW_CHANGES = """async () => {
    release();
    await (await import("./core/view.js")).callOnView("view.get").catch(() => {});
}"""


def pixels_per_unit(page):
    """In the plane z = 0, for the camera of BALL."""
    return page.locator("#picture").bounding_box()["height"] / (10 * math.tan(math.radians(20)))


def spot(page, x, y):
    """Where the camera of BALL shows the point (x, y, 0)."""
    middle_x, middle_y = centre(page)
    return middle_x + x * pixels_per_unit(page), middle_y - y * pixels_per_unit(page)


def handle(page, name):
    """The point of a handle from which keys drag it."""
    expect(button(page, name)).to_be_attached()
    page.evaluate("new Promise(requestAnimationFrame)")
    x, y = button(page, name).evaluate("g => g.shape.at")
    box = page.locator("#picture").bounding_box()
    return box["x"] + x, box["y"] + y


def pull(page, start, right, down):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + right, start[1] + down, steps=4)
    page.mouse.up()


def becomes(read, expected, tolerance=0.02):
    with contextlib.suppress(AssertionError):
        until(lambda: read() == pytest.approx(expected, abs=tolerance))
    assert read() == pytest.approx(expected, abs=tolerance)


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.suggested_filename, download.value.path().read_bytes()


def outline_box(page):
    """Around the outline's pixels, as shares of the picture: left, top, right and bottom."""
    return page.locator("#outline").evaluate(
        """c => {
            const {data} = c.getContext("2d").getImageData(0, 0, c.width, c.height);
            const on = [...Array(c.width * c.height).keys()].filter((i) => data[4 * i + 3] == 255);
            const xs = on.map((i) => (i % c.width + 0.5) / c.width);
            const ys = on.map((i) => (Math.floor(i / c.width) + 0.5) / c.height);
            return on.length ? [Math.min(...xs), ys[0], Math.max(...xs), ys.at(-1)] : [];
        }"""
    )


def test_a_light_is_moved_and_aimed_and_each_drag_is_undone_in_one_step(node, show):
    page = show(LIT)
    original = node.call("scene.get")["hash"]

    def light(key):
        return lambda: node.document()["lights"]["key"][key]

    assert handle(page, "Light: key") == pytest.approx(spot(page, -1, 1.2), abs=1)
    page.mouse.click(*spot(page, -1, 1.2))
    expect(page.locator(".subject h2:visible")).to_have_text("key")
    pull(page, handle(page, "Move along X"), pixels_per_unit(page), 30)
    becomes(light("position"), [0, 1.2, 0])
    expect(page.get_by_label("Position Y")).to_have_value("1.2")
    pull(page, spot(page, 0, 1.2), 1.5 * pixels_per_unit(page), 0)
    becomes(light("position"), [1.5, 1.2, 0])
    start = handle(page, "Aim")
    pull(page, start, *np.subtract(centre(page), start))
    to_the_front = np.array([-1.5, -1.2, 1])
    becomes(light("direction"), to_the_front / np.linalg.norm(to_the_front), 0.03)
    aimed = node.call("scene.get")["hash"]

    page.keyboard.press("Control+z")
    becomes(light("direction"), [0, 0, -1])
    button(page, "Undo").click()
    becomes(light("position"), [0, 1.2, 0])
    button(page, "Undo").click()
    until(lambda: node.call("scene.get")["hash"] == original)
    expect(button(page, "Undo")).to_be_disabled()
    expect(page.locator("#unsaved")).to_be_hidden()
    for keys in ("Control+Shift+z", "Control+y", "Control+y"):
        page.keyboard.press(keys)
    until(lambda: node.call("scene.get")["hash"] == aimed)

    button(page, "Move along Y").press("ArrowDown")
    becomes(light("position"), [1.5, 1.2 - 8 / pixels_per_unit(page), 0])


def test_undo_takes_back_sliders_deletions_and_additions_but_no_refused_edit(node, show, tmp_path):
    model = {"file": Gltf().save(tmp_path).name, "translation": [2, 0, 0]}
    document = BALL | {"objects": BALL["objects"] | {"m": model, "m/node0": {"scale": 2}}}
    page = show(document)
    hashes = [node.call("scene.get")["hash"]]

    def has_changed():
        expect(page.locator("#unsaved")).to_be_visible()
        hashes.append(until(lambda: (now := node.call("scene.get")["hash"]) != hashes[-1] and now))

    page.mouse.click(*centre(page))
    box = page.get_by_role("slider", name="Roughness").bounding_box()
    pull(page, (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), box["width"], 0)
    until(lambda: node.document()["materials"]["clay"].get("roughness") == 1)
    has_changed()
    page.get_by_role("treeitem", name="m", exact=True).click()
    page.keyboard.press("Delete")
    has_changed()
    assert list(node.document()["objects"]) == ["ball"]
    button(page, "Add").click()
    button(page, "Cone").click()
    has_changed()
    field = page.get_by_label("Position X")
    field.fill("1e99")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("translation")
    expect(button(page, "Undo")).to_have_attribute("title", "Undo adding cone (Ctrl+Z)")

    for expected in reversed(hashes[:-1]):
        button(page, "Undo").click()
        until(lambda expected=expected: node.call("scene.get")["hash"] == expected)
    assert node.document()["objects"]["m/node0"]["scale"] == 2
    for _ in hashes[1:]:
        page.keyboard.press("Control+y")
    until(lambda: node.call("scene.get")["hash"] == hashes[-1])

    node.call("scene.load", document=document)
    expect(page.get_by_text("Your edits were changed from elsewhere")).to_be_visible()
    button(page, "Undo").click()
    until(lambda: node.call("scene.get")["hash"] == hashes[-1])


def test_a_change_from_elsewhere_just_after_an_edit_is_a_step_of_its_own(node, show):
    page = show(script=WITHHOLDING)
    page.evaluate("withhold('scene.get')")
    button(page, "Add").click()
    button(page, "Cone").click()
    until(lambda: page.evaluate("withheld.length"))
    edited = node.document()
    assert "cone" in edited["objects"]
    node.call("scene.load", document=BALL)
    page.evaluate("release()")
    expect(page.get_by_text("Your edits were changed from elsewhere")).to_be_visible()
    button(page, "Undo").click()
    until(lambda: node.document() == edited)


def test_a_change_from_elsewhere_just_before_an_edit_is_shown_and_outlasts_an_undo(node, show):
    page = show(script=WITHHOLDING)
    page.mouse.click(*centre(page))
    page.evaluate("withhold('status')")
    node.call("scene.edit", patch={"objects": {"crate": {"box": {}, "translation": [3, 0, 0]}}})
    theirs = node.document()
    type_number(page, "Roughness", 0.25)
    until(lambda: node.document()["materials"]["clay"].get("roughness") == 0.25)
    page.evaluate("release()")
    expect(page.get_by_role("treeitem", name="crate", exact=True)).to_be_visible()
    button(page, "Undo").click()
    until(lambda: node.document() == theirs)


def test_a_change_of_the_view_that_meets_an_unload_is_no_error(node, show):
    page = show(script=WITHHOLDING)
    page.evaluate("withhold('view.set')")
    page.set_viewport_size({"width": 1000, "height": 600})
    until(lambda: page.evaluate("withheld.length"))
    node.call("scene.unload")
    page.evaluate(RELEASE_VIEW_CHANGES)
    expect(page.get_by_text("The scene is gone")).to_be_visible()
    assert page.get_by_text("could not be changed").count() == 0


def test_a_saved_scene_loads_again_with_its_files_and_edits_are_not_lost_unasked(
    node, visit, tmp_path
):
    page = visit(node)
    drop(page, {name.rpartition("/")[2]: data for name, data in PAINTED.items()})
    shows(page, GREEN)
    page.reload()  # The page then has none of the files.
    shows(page, GREEN)
    page.mouse.click(*centre(page))
    page.get_by_role("button", name="From the model · 4 × 4").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("dialog").get_by_role("button", name="Choose files").click()
    # It has the name of the model's own texture, which an undo must find unchanged.
    blue = {"name": "green.png", "mimeType": "image/png", "buffer": png((0, 0, 255))}
    chooser.value.set_files(blue)
    shows(page, BLUE)
    button(page, "Undo").click()
    shows(page, GREEN)
    button(page, "Redo").click()
    shows(page, BLUE)
    edited = node.call("scene.get", scene="leaf.obj")["hash"]

    would_ask = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert page.evaluate(would_ask)
    other = {"ball.json": json.dumps(BALL).encode()}
    drop(page, other)
    button(page, "Cancel").click()
    expect(page.locator("#title")).to_have_text("leaf.obj")
    drop(page, other)
    name, saved = downloaded(page, page.get_by_role("dialog").get_by_text("Save", exact=True).click)
    shows(page, RED)
    assert (name, page.evaluate(would_ask)) == ("leaf.zip", False)
    expect(page.locator("#task")).to_be_hidden()
    name, text = downloaded(page, lambda: page.keyboard.press("Control+s"))
    assert (name, json.loads(text)) == ("ball.json", node.document("ball.json"))

    zipfile.ZipFile(io.BytesIO(saved)).extractall(tmp_path)
    assert node.call("scene.load", scene="unpacked", path="leaf.json")["hash"] == edited
    deflated = io.BytesIO()
    with zipfile.ZipFile(deflated, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in zipfile.ZipFile(io.BytesIO(saved)).namelist():
            archive.write(tmp_path / member, f"shot/{member}")
            (tmp_path / member).unlink()
    for archive in (saved, deflated.getvalue()):
        expect(page.locator("#task")).to_be_hidden()
        drop(page, {"leaf.zip": archive})
        expect(page.locator("#title")).to_have_text("leaf.json")
        shows(page, BLUE)
        assert node.call("scene.get", scene="leaf.json")["hash"] == edited
        expect(page.locator("#task")).to_be_hidden()
        node.call("scene.unload", scene="leaf.json")
        expect(page.locator("#title")).to_have_text("")
    drop(page, {"cut.zip": saved[:-30]})
    expect(page.get_by_role("alert")).to_contain_text("not a whole ZIP archive")


def test_handles_follow_a_parent_and_a_fitted_model_where_z_is_up(node, show, tmp_path):
    model = Gltf(nodes=[{"mesh": 0, "translation": [0, 0, 0]}])
    model.square()
    objects = {"m": {"file": model.save(tmp_path).name, "fit": 1, "rotation": [0, 90, 0]}}
    camera = {"position": [0, -5, 0], "target": [0, 0, 0], "fov": 40}
    page = show(BALL | {"up_axis": "z", "objects": objects, "camera": camera})

    def corners():
        bounds = node.call("scene.edit", patch={})["bounds"]
        return bounds["min"] + bounds["max"]

    page.mouse.click(*centre(page))
    box = page.locator("#picture").bounding_box()
    x, y = (pixels_per_unit(page) / 2 / box[side] for side in ("width", "height"))
    becomes(lambda: outline_box(page), [0.5 - x, 0.5 - y, 0.5 + x, 0.5 + y])
    pull(page, handle(page, "Move along Z"), 0, -pixels_per_unit(page))
    becomes(corners, [-0.5, 0, 0.5, 0.5, 0, 1.5])
    becomes(lambda: outline_box(page), [0.5 - x, 0.5 - 3 * y, 0.5 + x, 0.5 - y])
    page.keyboard.press("r")
    pull(page, handle(page, "Scale evenly"), -100, 0)
    becomes(corners, [-0.25, 0, 0.75, 0.25, 0, 1.25])
    page.keyboard.press("e")
    for _ in range(5):
        button(page, "Rotate about Z").press("ArrowRight")
    x, y = 0.25 * math.cos(40 / 76), 0.25 * math.sin(40 / 76)
    becomes(corners, [-x, -y, 0.75, x, y, 1.25])
    normal = node.call("pick", view=node.view()["view"], x=node.view()["width"] // 2, y=27)[
        "normal"
    ]
    assert normal == pytest.approx([4 * y, -4 * x, 0], abs=0.01)
    page.keyboard.press("Escape")
    until(lambda: outline_box(page) == [])


def test_the_gate_has_the_outputs_shape_and_the_probe_reads_linear_values(node, show):
    glow = {"base_color": [0, 0, 0], "specular": 0, "emission": [11.5, 0.25, 0.125]}
    page = show(BALL | {"materials": {"clay": glow}})
    tab(page, "Camera")
    for side, pixels in (("width", 300), ("height", 150)):
        page.get_by_label(f"Size {side}").fill(str(pixels))
        page.get_by_label(f"Size {side}").press("Enter")
    box = page.locator("#picture").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(2, abs=0.01)
    until(lambda: node.view()["width"] // 2 == node.view()["height"])
    button(page, "Save").click()
    _, picture = downloaded(page, page.get_by_role("button", name="Save PNG").click)
    assert Image.open(io.BytesIO(picture)).size == (300, 150)

    page.get_by_label("Full size").check()
    until(lambda: node.view()["width"] == 300)
    button(page, "Click to probe a pixel").click()
    page.mouse.click(box["x"] + box["width"] * 150.5 / 300, box["y"] + box["height"] * 75.5 / 150)
    card = page.locator("#probe")
    expect(card).to_contain_text("Pixel 150, 75")
    expect(card.locator("dd span")).to_contain_text(["11.5", "0.25", "0.125", "ball", "clay", "4"])
    node.call("scene.edit", patch={"objects": {"ball": {"visible": False}}})
    expect(card).to_contain_text("The background")


def test_light_groups_are_shown_and_saved_and_the_view_becomes_the_camera(node, show):
    lamp = {"position": [0, 0.5, 3], "color": [0, 0, 1], "intensity": 10}
    white = {"clay": {"base_color": [1, 1, 1], "specular": 0}}
    page = show(BALL | {"materials": white, "lights": {"key": lamp}})
    button(page, "Light: key").press("Enter")
    group = page.get_by_role("textbox", name="Group")
    group.fill("rim")
    group.press("Enter")
    tab(page, "Render")
    page.get_by_label("Pass", exact=True).select_option("Light group: rim")
    shows(page, BLUE)
    button(page, "Save").click()
    name, exr = downloaded(page, page.get_by_role("button", name="Render all passes").click)
    assert name == "default-passes.exr"
    assert all(word in exr for word in (b"rim.B", b"glossy_direct.R", b"cryptomatte/"))
    button(page, "Undo").click()
    expect(page.get_by_label("Pass", exact=True)).to_have_value("Colour")

    pull(page, spot(page, 1.5, -1), 100, 0)
    becomes(lambda: node.camera()["position"], [-2.5, 0, 4.33])
    tab(page, "Camera")
    button(page, "Make this the scene's camera").click()
    becomes(lambda: node.document()["camera"]["position"], [-2.5, 0, 4.33])
    assert node.call("scene.edit", patch={})["warnings"] == []
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_area_light_is_added_sized_linked_and_placed_for_a_highlight(node, show):
    page = show()
    button(page, "Add").click()
    button(page, "Area").click()
    until(lambda: node.document()["lights"])

    def light():
        return node.document()["lights"]["area light"]

    added = light()
    button(page, "Place a highlight").click()
    page.mouse.click(*centre(page))
    becomes(lambda: light()["direction"], [0, 0, -1], 0.05)
    becomes(lambda: light()["position"][:2], [0, 0], 0.1)
    page.keyboard.press("Escape")
    square = {"position": [0, 0, 0], "direction": [0, 0, 1], "size": 2.5}
    button(page, "Undo").click()
    until(lambda: light() == added)
    node.call("scene.edit", patch={"lights": {"area light": square}})
    expect(page.get_by_role("textbox", name="Width value")).to_have_value("2.5")
    edge = handle(page, "Width of the light")
    assert edge == pytest.approx(spot(page, 1.25, 0), abs=2)
    pull(page, edge, pixels_per_unit(page) / 4, 0)
    becomes(lambda: light()["size"], [3, 2.5])

    page.get_by_role("tabpanel", name="Light").get_by_text("Linking").click()
    page.get_by_role("combobox", name="Lights").select_option("All but these")
    page.get_by_label("Add an object").fill("ball")
    page.get_by_label("Add an object").press("Enter")
    until(lambda: light().get("exclude") == ["ball"])
    page.get_by_role("treeitem", name="ball").click()
    tab(page, "Object")
    page.get_by_label("Holdout").check()
    page.get_by_role("switch", name="Shadow").uncheck()
    until(lambda: node.document()["objects"]["ball"].get("visibility") == {"shadow": False})
    until(lambda: max(middle(page)) < 10)
    button(page, "Delete").click()
    until(lambda: light()["exclude"] == [])

    tab(page, "Light")
    page.get_by_label("Backdrop").select_option("Plain colour")
    page.get_by_label("Colour", exact=True).last.fill("#00ff00")
    shows(page, GREEN)
    page.get_by_label("Source").select_option("Sun and sky")
    page.get_by_role("switch", name="Sun").uncheck()
    until(lambda: node.document()["environment"].get("sky", {}).get("sun") is False)
    assert node.document()["environment"]["backdrop"] == {"color": [0, 1, 0]}
    expect(page.get_by_text("The edit was refused")).to_have_count(0)


def test_subsurface_and_hair_start_from_the_documents_defaults(node, show):
    page = show()
    page.mouse.click(*centre(page))
    keys = json.loads((ROOT / "protocol/document.json").read_text())["definitions"]["material"]
    for title in ("Subsurface", "Hair"):
        page.locator("summary").filter(has_text=title).click()
    typed = {
        "Weight": "subsurface",
        "Direction": "subsurface_anisotropy",
        "Melanin": "hair_melanin",
        "Redness": "hair_redness",
        "Radial blur": "hair_radial_roughness",
        "Cuticle angle": "hair_cuticle_angle",
    }
    for label, key in typed.items():
        default = keys["properties"][key]["default"]
        expect(page.get_by_role("textbox", name=f"{label} value")).to_have_value(str(default))
        type_number(page, label, 0.5)
    page.get_by_label("Radius R").fill("0,25")
    page.get_by_role("switch", name="Hair").check()
    radius = [0.25, *keys["properties"]["subsurface_radius"]["default"][1:]]
    changes = dict.fromkeys(typed.values(), 0.5) | {"hair": True, "subsurface_radius": radius}
    until(lambda: node.document()["materials"]["clay"] == BALL["materials"]["clay"] | changes)


def test_udim_tiles_are_added_and_saved_even_when_the_scene_has_been_lost(node, show):
    page = show()
    page.mouse.click(*centre(page))
    button(page, "Add a texture").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("dialog").get_by_role("button", name="Choose files").click()
    tiles = {"skin.1001.png": png((0, 255, 0)), "skin.1002.png": png((0, 0, 255))}
    chooser.value.set_files(
        [{"name": name, "mimeType": "image/png", "buffer": data} for name, data in tiles.items()]
    )
    expect(page.locator(".texture img")).to_be_visible()
    texture = node.document()["materials"]["clay"]["base_color_texture"]
    assert texture == {"file": "skin.<UDIM>.png"}
    page.keyboard.press("Escape")
    shows(page, GREEN)
    node.call("scene.unload")
    _, saved = downloaded(page, page.get_by_role("dialog").get_by_text("Save", exact=True).click)
    archive = zipfile.ZipFile(io.BytesIO(saved))
    assert {name: archive.read(name) for name in tiles} == tiles


def test_a_finger_moves_a_light_on_a_phone(node, show):
    page = show(BALL | {"lights": {"key": {"position": [0, 1.2, 0]}}}, device=PHONE)
    x, y = handle(page, "Light: key")
    step = pixels_per_unit(page) / 2
    touch = page.context.new_cdp_session(page)
    for kind, offsets in (("Start", [0]), ("Move", [step / 2]), ("Move", [step]), ("End", [])):
        points = [{"x": x + offset, "y": y} for offset in offsets]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    becomes(lambda: node.document()["lights"]["key"]["position"], [0.5, 1.2, 0])
    expect(page.locator(".subject h2:visible")).to_be_in_viewport()
    for name in ("Undo", "Save", "Show the handles", "Click to select"):
        expect(button(page, name)).to_be_in_viewport(ratio=1)


def test_a_new_tab_leaves_a_jobs_scene_alone(node, visit):
    jobs = ["photonctl-" + "0" * 32, "photond-" + "a" * 16]
    for name in jobs:
        node.call("scene.load", scene=name, document=BALL)
    page = visit(node)
    page.locator("#resident .option").first.click()
    button(page, "Leave it").click()
    assert node.call("status")["views"] == []
    node.call("scene.load", scene="shot", document=BALL)
    page.reload()
    expect(page.locator("#title")).to_have_text("shot")


def test_the_preview_filter_is_a_choice_only_where_oidn_runs_on_the_card(show):
    # The daemon here may have no such denoiser, so it is asked for the other in its place.
    spy = """
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (text) {
            const {method, params} = JSON.parse(text);
            if (method === "frame.subscribe") window.denoise = params.denoise;
            send.call(this, text.replace('"denoise":"oidn"', '"denoise":true'));
        };
    """
    page = show(script=spy)
    greet = """async (device) => {
        const {state, update} = await import("./core/state.js");
        update({hello: {...state.hello, oidn_device: device}});
    }"""
    tab(page, "Render")
    choice = page.get_by_label("Preview filter")
    page.evaluate(greet, "cpu")
    expect(choice).to_have_count(0)
    page.evaluate(greet, "cuda")
    for label, denoise in (("Open Image Denoise", "oidn"), ("Built-in", True)):
        choice.select_option(label)
        until(lambda denoise=denoise: page.evaluate("window.denoise") == denoise)
    expect(page.get_by_role("alert")).to_have_count(0)
