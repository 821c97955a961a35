"""Cameras with keyframes or a parent: their poses, blur and flow, and what is kept of them."""

import numpy as np
import pytest
from documents import BALL, WHITE_SKY, lambert, lamp, picture, square
from films import file_of, film, upload

SIZE = {"width": 32, "height": 24, "spp": 2}
FRONT = {"position": [0, 0, 5], "target": [0, 0, 0]}
PATH = {"time": [0, 2], "position": [[0, 0, 5], [2, 1, 4]], "target": [[0, 0, 0], [1, 0, 0]]}
RIG = {"keyframes": {"time": [0, 2], "translation": [[0, 0, 0], [2, 1, 0]]}}
RIG["keyframes"]["rotation"] = [[0, 0, 0], [0, 20, 40]]
STAGE = {
    "materials": {"wall": lambert(0.5)},
    "objects": {**BALL["objects"], "wall": square("wall", 30, z=-2), "rig": RIG},
    "environment": WHITE_SKY,
}
FISHEYE = {"fx": 30, "fy": 30, "cx": 15, "cy": 12, "model": "fisheye", "distortion": [0.1, 0, 0, 0]}
MOVING = {
    "path": {**FRONT, "keyframes": PATH},
    "zoom": {**FRONT, "keyframes": {"time": [0, 2], "focal_length": [30, 60]}},
    "shift": {**FRONT, "keyframes": {"time": [0, 2], "shift": [[0, 0], [0.5, 0.2]]}},
    "parent": {"parent": "rig", "position": [0, 0, 5]},
    "fisheye": {
        **FRONT,
        "intrinsics": FISHEYE,
        "keyframes": {**PATH, "intrinsics": {"fx": [30, 40]}},
    },
}
each_camera = pytest.mark.parametrize("camera", MOVING.values(), ids=MOVING)


def frame_of(client, camera, **settings):
    return client.call("render", camera=camera, **{**SIZE, **settings})


def test_keyframes_are_interpolated_held_and_replaced(client):
    client.call("scene.load", document={**BALL, "camera": {**FRONT, "keyframes": PATH}})
    for time, position in [(None, [0, 0, 5]), (1, [1, 0.5, 4.5]), (2.5, [2, 1, 4])]:
        assert frame_of(client, {}, time=time)["camera"]["position"] == position
    assert frame_of(client, {"keyframes": None}, time=1)["camera"]["position"] == [0, 0, 5]
    camera = frame_of(client, {"position": [0, 3, 3]}, time=1)["camera"]
    assert (camera["position"], camera["target"]) == ([0, 3, 3], [0.5, 0, 0])
    camera = frame_of(client, {"keyframes": {"time": [0, 2], "fov": [20, 40]}}, time=1)["camera"]
    assert (camera["position"], camera["fov"]) == ([0, 0, 5], 30)


def test_extrinsics_turn_about_the_camera_by_slerp(cpu):
    def extrinsics(degrees):
        c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        rotation = np.array([[c, 0, s], [0, 1, 0], [-s, 0, c]])
        return np.column_stack([rotation, -rotation @ [1, 2, 3]]).tolist()

    cpu.call("scene.load", document=BALL)
    camera = {"keyframes": {"time": [0, 4], "extrinsics": [extrinsics(0), extrinsics(120)]}}
    found = frame_of(cpu, camera, time=1)["extrinsics"]
    np.testing.assert_allclose(found, extrinsics(30), atol=1e-12)


def test_a_camera_has_its_pose_in_its_parents_space(cpu):
    arm = {"translation": [1, 2, 3], "rotation": [0, 90, 0], "scale": 2}
    hand = {"parent": "arm", "translation": [0, 0, 1]}
    cpu.call("scene.load", document={**BALL, "objects": {"arm": arm, "hand": hand}})
    turned = np.array([[0, 0, 1, 3], [0, 1, 0, 2], [-1, 0, 0, 3], [0, 0, 0, 1]])
    local = np.array([[0, -1, 0, 0], [1, 0, 0, 0.5], [0, 0, 1, 0], [0, 0, 0, 1]])
    for keys, expected in [({}, turned), ({"matrix": local.tolist()}, turned @ local)]:
        camera = frame_of(cpu, {"parent": "hand", **keys})["camera"]
        expected[1, 3] += 0.5 * bool(keys)  # The arm's scale moves the camera, and no more.
        np.testing.assert_allclose(np.reshape(camera["matrix"], (4, 4)).T, expected, atol=1e-12)


def test_moving_a_view_takes_its_camera_off_its_parent_and_keyframes(client):
    client.call("scene.load", document={**STAGE, "camera": MOVING["parent"]})
    for camera in ({}, {"keyframes": PATH}):
        before = client.call("view.set", time=1, camera={"parent": "rig", **camera}, **SIZE)
        after = client.call("camera.move", pan=[0, 0])
        assert after["position"] == before["camera"]["position"]
        assert client.call("view.set", time=2)["camera"]["position"] == after["position"]


@each_camera
def test_flow_leads_to_where_opencv_finds_each_point_in_the_next_frame(renderer, camera):
    cv2 = pytest.importorskip("cv2")
    settings = {**SIZE, "camera": camera, "time": 0.5}
    points = picture(renderer, STAGE, aov="position", **settings).astype(float)
    flow = renderer.picture(aov="motion", motion_interval=0.25, **settings)[..., :2]
    after = frame_of(renderer, camera, time=0.75)
    extrinsics = np.array(after["extrinsics"])
    seen = points.reshape(-1, 1, 3) @ extrinsics[:, :3].T + extrinsics[:, 3]
    lens = camera.get("intrinsics", {"distortion": [0.0] * 4})
    project = cv2.fisheye.projectPoints if "model" in lens else cv2.projectPoints
    arguments = np.array(after["K"], float), np.array(lens["distortion"], float)
    pixels, _ = project(seen, np.zeros(3), np.zeros(3), *arguments)
    start = np.dstack(np.meshgrid(np.arange(32), np.arange(24)))
    assert np.abs(flow).max() > 0.5
    np.testing.assert_allclose(start + flow, pixels.reshape(24, 32, 2), atol=0.001, rtol=0)


@each_camera
def test_blur_is_the_mean_of_stills_even_if_nothing_else_moves(renderer, camera):
    objects = {"tile": square("lamp", 0.7)} | ({"rig": RIG} if "parent" in camera else {})
    document = {"materials": {"lamp": lamp(1)}, "objects": objects}
    settings = {**SIZE, "camera": camera, "max_bounces": 0}
    blurred = picture(renderer, document, **{**settings, "spp": 256}, time=1, shutter=1)
    stills = [
        renderer.picture(**{**settings, "spp": 16}, time=0.5 + (i + 0.5) / 16, seed=i)
        for i in range(16)
    ]
    mean = np.mean(stills, axis=0)
    assert np.abs(blurred - mean).sum() < 0.25 * np.abs(stills[8] - mean).sum()


@each_camera
def test_a_frames_camera_gives_the_same_picture_blur_and_flow(renderer, camera):
    own = {"parent": "rig", "shift": [0.3, 0], "f_stop": 8, "keyframes": {"time": [0], "near": [4]}}
    renderer.call("scene.load", document={**STAGE, "camera": own})
    settings = {**SIZE, "time": 0.7, "shutter": 0.3, "aov": ["color", "motion"], "format": "exr"}
    first = renderer.call("render", camera={"name": None, **camera}, encoding="binary", **settings)
    assert file_of(renderer, camera=first["camera"], **settings) == first["file"]


@each_camera
def test_a_film_keeps_the_whole_camera(client, camera):
    client.call("scene.load", document=STAGE)
    settings = {**SIZE, "camera": {**camera, "sensor_width": 24}, "time": 0.7, "shutter": 0.3}
    half = upload(client, film(client, **settings))
    client.call("checkpoint.load", upload=half, view="resumed")
    for changes in ({"spp": 4}, {"spp": 4, "time": 1.5}):
        client.call("view.set", view="resumed", **changes)
        resumed = client.picture("frame.get", view="resumed", wait=True)
        assert (resumed == client.picture(**{**settings, **changes})).all()
    other = upload(client, film(client, **settings, first_sample=2))
    merged = client.picture("film.merge", films=[half, other])
    assert (merged == client.picture(**{**settings, "spp": 4})).all()


def test_films_whose_cameras_agree_only_at_their_time_do_not_merge(client):
    client.call("scene.load", document=BALL)
    parts = []
    for first, fovs in [(0, [30, 50]), (2, [20, 60])]:
        camera = {"keyframes": {"time": [0, 2], "fov": fovs}}
        data = film(client, **SIZE, camera=camera, time=1, shutter=1, first_sample=first)
        parts.append(upload(client, data))
    assert "camera" in client.error("film.merge", films=parts).message


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"parent": "bal"}, 'parent: the scene has no object "bal"; the nearest is "ball"'),
        ({"keyframes": {"time": [0, 1], "fov": [30]}}, "keyframes.fov: there are 1 values"),
        ({"keyframes": {"time": [0], "fov": [200]}}, "keyframes.fov[0]: 200 is not allowed"),
        ({"keyframes": {"time": [0], "postion": [[0, 0, 1]]}}, 'the nearest is "position"'),
        ({"keyframes": {"time": [0], "intrinsics": {"fx": [9]}}}, 'the key "fy" is missing'),
        ({"keyframes": {"time": [0], "matrix": [np.diag([1, 1, -1, 1]).tolist()]}}, "mirrors"),
    ],
)
def test_a_bad_parent_or_keyframe_is_refused_by_name_and_changes_nothing(client, camera, words):
    client.call("scene.load", document=BALL)
    before = client.call("view.set", time=0, camera={"keyframes": PATH}, **SIZE)
    assert words in client.error("render", camera=camera, time=0, **SIZE).message
    assert words in client.error("camera.set", **camera).message
    assert client.call("view.get")["camera"] == before["camera"]


def test_a_parent_that_has_instances_is_refused(client, tmp_path):
    np.save(tmp_path / "two.npy", [np.eye(4)] * 2)
    balls = {"balls": {"sphere": {}, "instances": "two.npy"}}
    client.call("scene.load", document={**BALL, "objects": balls})
    assert "only one place" in client.error("render", camera={"parent": "balls"}).message


def test_the_parent_of_a_documents_camera_cannot_be_removed(client):
    client.call("scene.load", document={**STAGE, "camera": MOVING["parent"]})
    assert "camera: parent" in client.error("scene.edit", patch={"objects": {"rig": None}}).message


@pytest.mark.parametrize("studio", [False, True])
def test_a_scene_with_z_up_is_framed_and_orbited_as_the_same_scene_with_y_up(client, studio):
    def upright(point):
        return [point[0], -point[2], point[1]]

    found = {}
    for axis, turn in (("y", list), ("z", upright)):
        centers = {"a": [0, 1, 0], "b": [2, 0.5, 1]}
        objects = {k: {"sphere": {"center": turn(c), "radius": c[1]}} for k, c in centers.items()}
        document = {"up_axis": axis, "objects": objects} | (
            {} if studio else {"environment": "auto"}
        )
        client.call("scene.load", document=document, scene=axis, studio=studio)
        client.call("view.set", view=axis, scene=axis, **SIZE)
        cameras = [client.call("camera.move", view=axis, orbit=[o, o / 3]) for o in (0, 30)]
        depth = client.picture(scene=axis, aov="depth", **SIZE)
        alpha = client.picture(scene=axis, aov="alpha", **{**SIZE, "spp": 64})
        found[axis] = (
            [c[key] for c in cameras for key in ("position", "target", "up")],
            depth,
            alpha,
        )
    np.testing.assert_allclose(found["z"][0], [upright(p) for p in found["y"][0]], atol=1e-5)
    np.testing.assert_allclose(found["z"][1], found["y"][1], atol=1e-3)
    assert found["z"][2].mean() == pytest.approx(found["y"][2].mean(), rel=0.05)
