"""Animations against poses worked out from the glTF specification, and blur against stills."""

import numpy as np
import pytest
from documents import facing_camera, floor_radiance, lambert, lamp, picture, square
from models import SQUARE, Gltf

CAMERA = facing_camera(3.1)


def about_z(degrees):
    return [0, 0, np.sin(np.radians(degrees) / 2), np.cos(np.radians(degrees) / 2)]


def turned(points, degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])


def assert_pose(renderer, placed, time, corners):
    """The model's square is where a plain mesh with these corners is."""
    mesh = {"positions": np.array(corners).tolist(), "triangles": [[0, 1, 2], [0, 2, 3]]}
    camera = {**CAMERA, "position": [0.7, 1.1, 5]}
    settings = {"camera": camera, "aov": "depth", "width": 48, "height": 48, "spp": 1}
    expected = picture(renderer, {"objects": {"m": {"mesh": mesh}}}, **settings)
    result = picture(renderer, {"objects": {"m": placed}}, time=time, **settings)
    assert expected.any()
    np.testing.assert_allclose(result, expected, atol=1e-4)


def moving(path, values, interpolation="LINEAR", times=(1, 3)):
    model = Gltf().square()
    model.animate(0, path, times, values, interpolation)
    return model


SLIDE = [[0, 0, 0], [2, 1, 0.5]]
# In-tangent, value and out-tangent of each key.
SPLINE = np.array([[9, 9, 9], [0, 0, 0], [0, 2, 0], [1, 0, 1], [2, 0, 0], [9, 9, 9]])


@pytest.mark.parametrize(
    ("channel", "time", "corners"),
    [
        (("translation", SLIDE), 1.5, SQUARE + np.array(SLIDE[1]) / 4),
        (("translation", SLIDE), 9, SQUARE + SLIDE[1]),
        (("translation", SLIDE[::-1]), -9, SQUARE + SLIDE[1]),
        (("translation", SLIDE[::-1]), None, SQUARE),
        (("translation", SLIDE, "STEP"), 2.9, SQUARE),
        (("translation", SLIDE, "STEP"), 3, SQUARE + SLIDE[1]),
        (
            ("translation", SPLINE, "CUBICSPLINE"),
            1.5,
            SQUARE + np.array([0, 54, 18, -6, 10, 0]) / 64 @ SPLINE,
        ),
        (("scale", [[1, 1, 1], [3, -5, 1]]), 2, SQUARE * [2, -2, 1]),
        (("rotation", [about_z(0), about_z(160)]), 1.5, turned(SQUARE, 40)),
        (("rotation", [about_z(0), about_z(240)]), 1.5, turned(SQUARE, -30)),
        (
            (
                "rotation",
                [[0] * 4, about_z(0), [0] * 4, [0] * 4, about_z(70), [0] * 4],
                "CUBICSPLINE",
            ),
            2,
            turned(SQUARE, 35),
        ),
    ],
)
def test_a_node_follows_its_keys(renderer, assets, channel, time, corners):
    assert_pose(renderer, moving(*channel).placed(assets), time, corners)


@pytest.mark.parametrize(
    ("path", "values", "corners"),
    [
        ("translation", SLIDE, SQUARE + np.array(SLIDE[1]) / 4),
        ("rotation", [about_z(0), about_z(120)], turned(SQUARE, 30)),
        ("scale", [[1, 1, 1], [5, 3, 1]], SQUARE * [2, 1.5, 1]),
        ("weights", [0, 0, 4, 2], SQUARE + np.array([1, 0.5, 0])),
        ("weights/1", [0, 4], SQUARE + np.array([0.25, 1, 0])),
    ],
)
def test_a_pointer_drives_a_node(renderer, assets, path, values, corners):
    model = sliding_morphs()
    model["nodes"][0]["weights"] = [0.25 * ("weights" in path), 0]
    model.animate_pointer(f"/nodes/0/{path}", [1, 3], values)
    model["extensionsRequired"] = ["KHR_animation_pointer"]
    assert_pose(renderer, model.placed(assets), 1.5, corners)


def sliding_morphs():
    """A square whose two morph targets move it along X and along Y."""
    model = Gltf().square()
    model.primitive["targets"] = [{"POSITION": model.accessor([v] * 4)} for v in np.eye(3)[:2]]
    return model


def test_animations_of_different_weights_play_together(renderer, assets):
    model = sliding_morphs()
    model.animate_pointer("/nodes/0/weights/1", [0, 4], [0, 2])
    model.animate_pointer("/nodes/0/weights/0", [0, 1], [0, -1], "STEP")
    model.animate_pointer("/nodes/0/weights/1", [0], [9])
    model.animate(0, "weights", [0], [9, 9])
    assert_pose(renderer, model.placed(assets), 3, SQUARE + np.array([-1, 1.5, 0]))


def test_a_morph_target_turns_the_tangent_of_a_normal_map(renderer, assets):
    """glTF adds the weighted offset to the tangent, and keeps its handedness."""
    model = Gltf().square()
    model["materials"] = [{"normalTexture": model.texture((179, 204, 228))}]
    model.attributes["TANGENT"] = model.accessor([[1, 0, 0, -1]] * 4)
    model.primitive["targets"] = [{"TANGENT": model.accessor([[-0.8, 1.6, 0]] * 4)}]
    model.animate(0, "weights", [0, 2], [0, 1])
    mapped = np.array([179, 204, 228]) / 127.5 - 1
    for time, tangent in [(0, [1, 0, 0]), (1, [0.6, 0.8, 0])]:
        expected = mapped @ [tangent, -np.cross([0, 0, 1], tangent), [0, 0, 1]]
        settings = {"camera": CAMERA, "aov": "normal", "time": time, "spp": 1}
        normal = picture(renderer, {"objects": {"m": model.placed(assets)}}, **settings)[8, 8]
        np.testing.assert_allclose(normal, expected / np.linalg.norm(expected), atol=5e-3)


@pytest.mark.parametrize("kind", ["point", "spot"])
@pytest.mark.parametrize("reach", [1.9, 2.5, 4, 0])
def test_a_light_fades_out_at_its_range(renderer, assets, kind, reach):
    """By the window of KHR_lights_punctual, which a node's scale does not change."""
    model = Gltf(nodes=[{"translation": [0, 0, 2], "scale": [3, 3, 3]}])
    light = {"type": kind, "intensity": 8 * np.pi, "range": reach, "spot": {}}
    model.extend(model, "KHR_lights_punctual", lights=[light])
    model.extend(model["nodes"][0], "KHR_lights_punctual", light=0)
    expected = max(1 - (2 / reach) ** 4, 0) if reach else 1
    radiance = floor_radiance(renderer, {"m": model.placed(assets)}, spp=1)
    assert radiance == pytest.approx(expected, rel=1e-3)


def test_a_node_moves_with_its_parents(renderer, assets):
    model = Gltf(nodes=[{"children": [1]}, {"mesh": 0, "translation": [1, 0, 0]}]).square()
    model.animate(0, "rotation", [0, 1], [about_z(0), about_z(60)])
    corners = turned(SQUARE + np.array([1, 0, 0]), 30) * 0.5 + [0, 1, 0]
    assert_pose(renderer, model.placed(assets, scale=0.5, translation=[0, 1, 0]), 0.5, corners)


def skinned():
    """The top corners follow a joint at (0, 1, 0), wholly and by half."""
    nodes = [
        {"mesh": 0, "skin": 0, "translation": [7, 7, 7]},
        {"children": [2]},
        {"translation": [0, 1, 0]},
    ]
    model = Gltf(nodes=nodes).square()
    model.attributes["JOINTS_0"] = model.accessor([[0, 1, 0, 0]] * 4, "u1")
    model.attributes["WEIGHTS_0"] = model.accessor([[1 - w, w, 0, 0] for w in (0, 0, 1, 0.5)])
    binds = np.array([np.eye(4)] * 2)
    binds[1, 3, 1] = -1
    model.add("skins", joints=[1, 2], inverseBindMatrices=model.accessor(binds))
    model.animate(2, "rotation", [1, 3], [about_z(0), about_z(80)])
    return model


BULGE = np.array([[0, 0, 0], [1, 0, 1], [0, 1, 0], [0, 0, 0]])


def morphed(model):
    model.primitive["targets"] = [{"POSITION": model.accessor(t)} for t in (BULGE, SQUARE)]
    model["meshes"][0]["weights"] = [0, 0.25]
    model.animate(0, "weights", [1, 3], [0, 0, 1, -0.5])
    return model


def bent(corners, degrees):
    joint, weights = np.array([0, 1, 0]), np.array([[0], [0], [1], [0.5]])
    return corners + weights * (turned(corners - joint, degrees) + joint - corners)


@pytest.mark.parametrize(("time", "degrees"), [(None, 0), (2, 40), (3, 80)])
def test_a_skin_follows_its_joints(renderer, assets, time, degrees):
    assert_pose(renderer, skinned().placed(assets), time, bent(SQUARE, degrees))


def test_morph_targets_add_up_before_the_skin(renderer, assets):
    model, halfway = morphed(Gltf().square()), 0.75 * SQUARE + 0.5 * BULGE
    assert_pose(renderer, model.placed(assets), None, 1.25 * SQUARE)
    assert_pose(renderer, model.placed(assets), 2, halfway)
    assert_pose(renderer, morphed(skinned()).placed(assets), 2, bent(halfway, 40))


def test_a_skin_turns_its_normals(renderer, assets):
    model = skinned()
    model.animate(1, "rotation", [0, 1], [[0, 0, 0, 1], [0, np.sin(0.3), 0, np.cos(0.3)]])
    normals = picture(
        renderer,
        {"objects": {"m": model.placed(assets)}},
        camera=CAMERA,
        time=1,
        aov="normal",
        spp=1,
    )
    np.testing.assert_allclose(normals[8, 8], [np.sin(0.6), 0, np.cos(0.6)], atol=1e-3)


def test_an_animation_is_chosen_and_looped(renderer, assets):
    model = Gltf().square()
    model.animate(0, "translation", [0, 2], [[0, 0, 0], [2, 0, 0]], name="right")
    model.animate(0, "translation", [0, 4], [[0, 0, 0], [0, 2, 0]], name="up")
    for keys, time, shift in [
        ({}, 1, [1, 0, 0]),
        ({"animation": "up"}, 1, [0, 0.5, 0]),
        ({"animation": 1}, 5, [0, 2, 0]),
        ({"animation": False}, 1, [0, 0, 0]),
        ({"animation": "up", "loop": True}, 5, [0, 0.5, 0]),
        ({"loop": True}, -0.5, [1.5, 0, 0]),
    ]:
        assert_pose(renderer, model.placed(assets, **keys), time, SQUARE + shift)
    reply = renderer.call("scene.load", document={"objects": {"m": model.placed(assets)}})
    assert (reply["duration"], reply["choices"]["m"]["animations"]) == (2, ["right", "up"])
    for choice in ("down", 2):
        document = {"objects": {"m": model.placed(assets, animation=choice)}}
        assert "animation" in renderer.error("scene.load", document=document).message


def test_a_view_follows_the_time_back_and_forth(renderer, assets):
    document = {"objects": {"m": skinned().placed(assets)}, "environment": "auto", "camera": CAMERA}
    renderer.call("scene.load", document=document)
    settings = {"width": 16, "height": 16, "spp": 2}
    for time in (1, 2.5, None, 1.5, 2.5):
        renderer.call("view.set", view="film", time=time, **settings)
        result = renderer.picture("frame.get", view="film", wait=True)
        np.testing.assert_array_equal(result, renderer.picture(time=time, **settings))
    renderer.call("view.delete", view="film")


def filmed():
    """The square, and a camera that goes past it."""
    model = Gltf(
        cameras=[{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}]
    ).square()
    model.animate(model.add("nodes", camera=0), "translation", [1, 3], [[-2, 0, 5], [2, 1, 4]])
    return model


def test_a_files_camera_follows_the_time(renderer, assets):
    reply = renderer.call("scene.load", document={"objects": {"m": filmed().placed(assets)}})
    settings = {"width": 16, "height": 16, "spp": 1, "aov": "position", "time": 2.5}
    still = {"position": [1, 0.75, 4.25], "target": [1, 0.75, 0], "fov": np.degrees(1)}
    expected = renderer.picture(camera=still, **settings)
    assert expected.any()
    for camera in ({}, {"name": reply["cameras"][0]}):
        np.testing.assert_allclose(renderer.picture(camera=camera, **settings), expected, atol=1e-5)


def lit_by(kind):
    model = Gltf(nodes=[{}])
    model.extend(model, "KHR_lights_punctual", lights=[{"type": kind, "intensity": 2 * np.pi}])
    model.extend(model["nodes"][0], "KHR_lights_punctual", light=0)
    model.animate(0, "translation", [1, 3], [[-2, 0, 1], [2, 0, 3]])
    model.animate(0, "rotation", [1, 3], [[0, 0, 0, 1], [0, np.sin(0.6), 0, np.cos(0.6)]])
    return model


def stage(placed, **more):
    objects = {"m": placed, "floor": square("floor", 9, -1)}
    return {
        "materials": {"floor": lambert(0.5), "lamp": lamp(3, double_sided=True)},
        "objects": objects,
        **more,
    }


@pytest.mark.parametrize(("kind", "expected"), [("point", 1 / 9), ("directional", np.cos(0.6))])
def test_a_files_light_follows_the_time(renderer, assets, kind, expected):
    result = picture(
        renderer, stage(lit_by(kind).placed(assets)), camera=facing_camera(1e-3), time=2, spp=1
    )
    assert result.mean() == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("spp", [32, pytest.param(512, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "what", ["sliding", "turning", "skin", "morph", "emitter", "skinned emitter", "bulb", "camera"]
)
def test_motion_blur_is_the_mean_of_stills(renderer, assets, what, spp):
    model = {
        "turning": lambda: moving("rotation", [about_z(0), about_z(100)]),
        "skin": skinned,
        "skinned emitter": skinned,
        "morph": lambda: morphed(Gltf().square()),
        "bulb": lambda: lit_by("point"),
        "camera": filmed,
    }.get(what, lambda: moving("translation", SLIDE))()
    document = stage(model.placed(assets, material="lamp" if "emitter" in what else "floor"))
    if "emitter" not in what and what != "bulb":
        document["lights"] = {"sun": {"type": "sun", "direction": [1, 1, -1], "intensity": 9}}
    renderer.call("scene.load", document=document)
    settings = {
        "width": 12,
        "height": 12,
        "max_bounces": 1,
        "camera": {} if what == "camera" else CAMERA,
    }
    times = 2 + 1.6 * (np.arange(16) - 7.5) / 16
    stills = np.array(
        [renderer.picture(**settings, time=t, spp=spp // 4, seed=i) for i, t in enumerate(times)]
    )
    result, expected = (
        renderer.picture(**settings, time=2, shutter=1.6, spp=4 * spp),
        stills.mean(0),
    )
    assert result.mean() == pytest.approx(expected.mean(), rel=0.01)
    error, unblurred = (np.linalg.norm(p - expected) for p in (result, stills[8]))
    assert error < unblurred * (0.2 if spp > 32 else 0.6)


@pytest.mark.parametrize("interval", [0.25, -0.5])
@pytest.mark.parametrize("what", ["node", "morph", "camera"])
def test_motion_vectors_are_in_pixels_right_and_down(renderer, assets, what, interval):
    model, camera = moving("translation", [[-2, -1, 0], [2, 1, 0]]), facing_camera(2)
    if what == "morph":
        model = Gltf().square()
        model.primitive["targets"] = [{"POSITION": model.accessor([[2, 1, 0]] * 4)}]
        model.animate(0, "weights", [1, 3], [-1, 1])
    elif what == "camera":
        lens = {"xmag": 3, "ymag": 2, "znear": 0.1, "zfar": 9}
        model, camera = Gltf(cameras=[{"type": "orthographic", "orthographic": lens}]).square(), {}
        model.animate(model.add("nodes", camera=0), "translation", [1, 3], [[2, 1, 5], [-2, -1, 5]])
    document = {"objects": {"m": model.placed(assets)}}
    result = picture(
        renderer,
        document,
        camera=camera,
        width=24,
        spp=1,
        time=2,
        aov="motion",
        motion_interval=interval,
    )
    assert (result.shape, result.dtype) == ((16, 24, 2), np.float32)
    np.testing.assert_allclose(result[8, 12], np.array([8, -4]) * interval, atol=1e-4)
    assert not result[0, 0].any()


def test_a_nodes_weights_may_be_set(renderer, assets):
    placed = morphed(Gltf().square()).placed(assets)
    renderer.call("scene.load", document={"objects": {"m": placed}})
    objects = renderer.call("scene.get")["document"]["objects"]
    objects[next(key for key in objects if key != "m")]["weights"] = [0, -0.5]
    bounds = renderer.call("scene.load", document={"objects": objects})["bounds"]
    assert bounds["max"] == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize("offset", [0, 20000])
def test_shapes_lights_and_media_move_with_an_animated_node(renderer, assets, offset):
    def render(parent, objects, **settings):
        objects |= {"ball": {"sphere": {"center": [0, 0, 1], "radius": 0.5}, "parent": parent}}
        objects["floor"] = square("floor", 9, -1, translation=[offset, 0, 0])
        bulb = {"position": [1, 0, 3], "intensity": 20, "parent": parent}
        fog = {"bounds": {"min": [-2, -2, 0], "max": [-1, 2, 1]}, "parent": parent}
        document = {"materials": {"floor": lambert(0.5)}, "objects": objects}
        document |= {"lights": {"bulb": bulb}, "media": {"fog": fog}}
        camera = {**CAMERA, "position": [offset, 0, 5], "target": [offset, 0, 0]}
        return picture(renderer, document, camera=camera, spp=8, **settings)

    model = Gltf(nodes=[{"name": "arm"}])
    model.animate(0, "translation", [1, 3], SLIDE)
    result = render("m/arm", {"m": model.placed(assets, translation=[offset, 0, 0])}, time=2)
    expected = render("arm", {"arm": {"translation": [offset + 1, 0.5, 0.25]}})
    assert np.abs(result - expected).mean() < 0.01 * expected.mean()


def test_a_node_scaled_to_nothing_is_gone(renderer, assets):
    placed = moving("scale", [[1, 1, 1], [0, 0, 0]]).placed(assets, material="lamp")
    assert not picture(renderer, stage(placed), camera=CAMERA, time=3, spp=4).any()
    assert (
        0 < renderer.picture(camera=CAMERA, time=3, shutter=3, width=8, height=8, spp=16).max() < 4
    )


def test_a_skins_motion_vectors_lead_to_its_next_pose(renderer, assets):
    camera = {"position": [0, 0, 4], "target": [0, 0, 0], "fov": 90}
    settings = {"camera": camera, "time": 1, "motion_interval": 1, "spp": 1}
    result = picture(
        renderer, {"objects": {"m": skinned().placed(assets)}}, aov="motion", **settings
    )
    # The centre of this pixel is at (0.75, -0.25), in the first triangle.
    shift = np.array([0.125, 0.5, 0.375, 0]) @ (bent(SQUARE, 40) - SQUARE)
    np.testing.assert_allclose(result[8, 9], shift[:2] * [2, -2], atol=1e-4)
