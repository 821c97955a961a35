"""Lenses against OpenCV, a photographer's terms, and the K and extrinsics that a frame gives."""

import re

import numpy as np
import pytest
from documents import BALL, WHITE_SKY, alone, lambert, lamp, picture, quad, square
from models import Gltf

AROUND = alone({"sphere": {"radius": 10}}, lamp(1, double_sided=True))
ROTATION = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
EXTRINSICS = np.column_stack([ROTATION, [0.5, -1, 2]])
POSE = {"extrinsics": EXTRINSICS.tolist()}
K = [[502.3, 0, 322.6], [0, 501.9, 235.2], [0, 0, 1]]
SIZE = {"width": 24, "height": 18, "spp": 1}


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2")


def pixel_grid(height, width):
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height)))


def frame_and_points(renderer, camera, **settings):
    """A frame, and what each of its pixels shows, in the space of OpenCV's camera."""
    settings = {**SIZE, "camera": camera, "aov": "position", **settings}
    frame = renderer.call("render", format="npy", **settings)
    extrinsics = np.array(frame["extrinsics"])
    return frame, renderer.picture(**settings) @ extrinsics[:, :3].T + extrinsics[:, 3]


def projected(project, points, matrix, distortion):
    flat = points.reshape(-1, 1, 3)
    pixels, _ = project(flat, np.zeros(3), np.zeros(3), np.array(matrix), np.array(distortion))
    return pixels.reshape(*points.shape[:2], 2)


@pytest.mark.parametrize(
    "distortion",
    [
        [0.53, -2.65, 0.0007, -0.0002, 1.52, 0.41, -2.47, 1.45],
        [5.1, 3.2, 0.0001, -0.0001, 0.16, 5.4, 4.9, 0.87],
    ],
    ids=["narrow", "wide"],
)
def test_eight_coefficients_reproject_in_opencv(renderer, cv2, distortion):
    renderer.call("scene.load", document=AROUND)
    camera = {**POSE, "intrinsics": {"K": K, "distortion": distortion}}
    frame, points = frame_and_points(renderer, camera, width=640, height=480)
    assert frame["camera"]["intrinsics"]["distortion"] == distortion
    pixels = projected(cv2.projectPoints, points, frame["K"], distortion)
    np.testing.assert_allclose(pixels, pixel_grid(480, 640), atol=0.01, rtol=0)


def fisheye(focal, distortion, center=(322.6, 235.2)):
    matrix = [[focal, 0, center[0]], [0, focal * 1.01, center[1]], [0, 0, 1]]
    return {"K": matrix, "model": "fisheye", "distortion": distortion}


def test_a_fisheye_reprojects_in_opencv_and_sees_behind_itself(renderer, cv2):
    renderer.call("scene.load", document=AROUND)
    distortion = [0.02, -0.008, 0.002, -0.0001]
    camera = {**POSE, "intrinsics": fisheye(190, distortion)}
    frame, points = frame_and_points(renderer, camera, width=640, height=480)
    in_front = points[..., 2] > 0.01
    assert 0.7 < in_front.mean() < 0.9
    pixels = projected(cv2.fisheye.projectPoints, points, frame["K"], distortion)
    np.testing.assert_allclose(pixels[in_front], pixel_grid(480, 640)[in_front], atol=0.01, rtol=0)
    # OpenCV stops at 90 degrees, so its formula stands in beyond that.
    across = np.linalg.norm(points[..., :2], axis=-1, keepdims=True)
    angle = np.arctan2(across, points[..., 2:])
    radius = angle * np.polyval([*distortion[::-1], 1], angle**2)
    pixels = points[..., :2] / across * radius * [190, 190 * 1.01] + [322.6, 235.2]
    np.testing.assert_allclose(pixels, pixel_grid(480, 640), atol=0.01, rtol=0)


@pytest.mark.parametrize(("k1", "edge"), [(0, np.pi), (-1 / 12, 4 / 3)], ids=["behind", "folded"])
def test_a_fisheye_shows_nothing_outside_its_image_circle(renderer, k1, edge):
    camera = {**POSE, "intrinsics": fisheye(10 / edge, [k1, 0, 0, 0], (11.5, 8.5)), "near": 1}
    color = picture(renderer, AROUND, camera=camera, **SIZE)
    depth = renderer.picture(camera=camera, aov="depth", **SIZE)
    radii = np.linalg.norm((pixel_grid(18, 24) - [11.5, 8.5]) / [1, 1.01], axis=-1)
    assert ((depth > 0) == (radii < 10)).all()
    assert (color[radii > 11.5] == 0).all()
    assert (color[radii < 8.5] == 1).all()


def test_a_fisheye_measures_depth_along_the_ray_and_pick_agrees(renderer):
    renderer.call("scene.load", document=AROUND)
    camera = {**POSE, "intrinsics": fisheye(6, [0, 0, 0, 0], (11.5, 8.5))}
    _, points = frame_and_points(renderer, camera)
    depth = renderer.picture(camera=camera, aov="depth", **SIZE)
    np.testing.assert_allclose(depth, np.linalg.norm(points, axis=-1), rtol=1e-5)
    renderer.call("view.set", view="fisheye", camera=camera, **SIZE)
    picked = renderer.call("pick", view="fisheye", x=1, y=2)
    renderer.call("view.delete", view="fisheye")
    assert picked["depth"] == pytest.approx(depth[2, 1])
    np.testing.assert_allclose(EXTRINSICS @ [*picked["position"], 1], points[2, 1], atol=1e-5)


ABOVE = {"position": [-0.5, -0.7, 1.5], "target": [0, 0, 0], "up": [0, 1, 0]}
RATIONAL = {"fx": 30, "fy": 30, "cx": 11, "cy": 13, "distortion": [5, 3, 0, 0, 0.2, 5.4, 5, 0.9]}


@pytest.mark.parametrize(
    "camera",
    [
        {"intrinsics": RATIONAL},
        {"intrinsics": fisheye(7, [0.1, -0.01, 0, 0], (11, 13)), "position": [0, 0, 0.3]},
        {"shift": [0.2, -0.1]},
        {"keyframes": {"time": [0, 1], "fov": [20, 50], "target": [[0, 0, 0], [-0.4, 0, 0]]}},
    ],
    ids=["rational", "fisheye", "shifted", "zooming"],
)
def test_light_paths_reach_the_pixels_that_camera_paths_light(renderer, camera):
    mirror = {"base_color": [1, 1, 1], "metallic": 1, "roughness": 0}
    document = {
        "materials": {"floor": lambert(0.5), "mirror": mirror, "lamp": lamp(4)},
        "objects": {
            "floor": square("floor", 1),
            "mirror": quad([1, -3, 0], [0, 0, 3], [0, 6, 0], "mirror"),
            "lamp": quad([0.5, -0.5, 0.1], [0, 1, 0], [0, 0, 1], "lamp"),
        },
    }
    settings = {"width": 24, "height": 24, "spp": 512, "max_bounces": 2, "time": 0.5, "shutter": 1}
    settings.update(camera={**ABOVE, **camera}, aov="color")
    traced = picture(renderer, document, light_tracing="always", **settings)
    plain = renderer.picture(light_tracing="never", **settings)
    assert (traced != plain).any()
    blocks = [
        np.minimum(p, 1).reshape(2, 12, 2, 12, 3).mean(axis=(1, 3, 4)) for p in (traced, plain)
    ]
    np.testing.assert_allclose(*blocks, rtol=0.04, atol=0.001)


@pytest.mark.parametrize(
    ("lens", "settings"),
    [
        ({"fov": 50}, {}),
        ({"focal_length": 24, "shift": [0.25, -0.1]}, {}),
        ({"intrinsics": [[22, 0, 10.2], [0, 20, 9.4], [0, 0, 1]], "shift": [0.1, 0.2]}, {}),
        ({"fov": 50, "shift": [0.1, 0]}, {"region": [5, 3, 11, 8]}),
    ],
    ids=["fov", "shifted", "K", "region"],
)
def test_a_frames_k_and_extrinsics_project_to_its_pixels(renderer, cv2, lens, settings):
    renderer.call("scene.load", document=AROUND)
    frame, points = frame_and_points(renderer, {**POSE, **lens}, **settings)
    np.testing.assert_allclose(frame["extrinsics"], EXTRINSICS, atol=1e-12)
    pixels = projected(cv2.projectPoints, points, frame["K"], np.zeros(4))
    np.testing.assert_allclose(pixels, pixel_grid(*points.shape[:2]), atol=0.001, rtol=0)


def test_a_reduced_frame_has_the_k_of_its_own_pixels(client):
    client.call("scene.load", document=BALL)
    client.call("view.set", width=128, height=96, spp=1, camera={"intrinsics": K})
    client.call("frame.subscribe", max_width=64)
    frame = client.read()["params"]
    assert frame["width"] == 64
    np.testing.assert_allclose(frame["K"], [[251.15, 0, 161.05], [0, 250.95, 117.35], [0, 0, 1]])


def frame_of(client, camera, **settings):
    return client.call("render", camera=camera, **{**SIZE, **settings})


def test_only_a_perspective_has_a_k(cpu):
    cpu.call("scene.load", document=BALL)
    for projection in ("orthographic", "panoramic"):
        assert frame_of(cpu, {"projection": projection})["K"] is None


@pytest.mark.parametrize("projection", ["perspective", "orthographic"])
def test_a_shift_moves_the_frame_by_picture_heights(renderer, projection):
    camera = {"position": [0, 0, 1], "target": [0, 0, -3], "projection": projection}
    plain = picture(renderer, AROUND, camera=camera, aov="position", **SIZE)
    shifted = renderer.picture(camera={**camera, "shift": [1 / 3, 1 / 6]}, aov="position", **SIZE)
    np.testing.assert_allclose(shifted[3:, :-6], plain[:-3, 6:], atol=1e-4)


def test_a_focal_length_and_an_f_stop_are_a_photographers(client):
    client.call("scene.load", document={**BALL, "camera": {"focal_length": 50, "f_stop": 2}})
    for sensor, focal in [
        ({}, 50 / 36 * 24),
        ({"sensor_width": 18}, 50 / 18 * 24),
        ({"sensor_height": 24}, 50 / 24 * 18),
        ({"sensor_width": 36, "sensor_height": 24}, 50 / 24 * 18),
    ]:
        frame = frame_of(client, sensor)
        assert np.diag(frame["K"]) == pytest.approx([focal, focal, 1])
        assert frame["camera"]["aperture"] == pytest.approx(0.0125)
    # A field of view of 90 degrees over 27 mm of height is a lens of 13.5 mm.
    camera = frame_of(client, {"fov": 90})["camera"]
    assert (camera["fov"], camera["aperture"]) == (90, pytest.approx(0.0135 / 4))
    assert frame_of(client, {"aperture": 0})["camera"]["aperture"] == 0
    client.call("camera.set", intrinsics=K)
    assert client.call("camera.set", focal_length=35)["intrinsics"] is None


def test_a_matrix_may_be_rows(cpu):
    cpu.call("scene.load", document=BALL)
    matrix = np.eye(4)
    matrix[:3] = EXTRINSICS
    by_rows = frame_of(cpu, {"matrix": matrix.tolist()})["camera"]
    assert by_rows == frame_of(cpu, {"matrix": matrix.T.ravel().tolist()})["camera"]


def test_a_null_name_leaves_nothing_of_the_files_camera(cpu, assets):
    model = Gltf()
    model.add("cameras", type="orthographic", orthographic={"xmag": 1, "ymag": 1, "znear": 1})
    model["nodes"] = [{"camera": 0, "translation": [0, 0, 7]}]
    document = {"objects": {**BALL["objects"], "file": model.placed(assets)}}
    document["environment"] = WHITE_SKY
    cpu.call("scene.load", document=BALL)
    default = frame_of(cpu, {})["camera"]
    cpu.call("scene.load", document={**document, "camera": {"aperture": 0.1}})
    assert frame_of(cpu, {})["camera"]["projection"] == "orthographic"
    assert frame_of(cpu, {"name": None})["camera"] == default
    cpu.call("scene.load", document={**document, "camera": {"name": None}})
    assert frame_of(cpu, {})["camera"] == default


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"intrinsics": np.transpose(K).tolist()}, "intrinsics: K must be .* transpose"),
        ({"intrinsics": [[5, 1, 2], [0, 5, 2], [0, 0, 1]]}, "K has a skew of 1"),
        ({"intrinsics": [[-5, 0, 2], [0, 5, 2], [0, 0, 1]]}, "focal lengths are -5 and 5"),
        ({"intrinsics": {"K": K, "fx": 3}}, "K or fx, not both"),
        ({"intrinsics": {"fx": 3, "fy": 3, "cx": 1}}, 'intrinsics: the key "cy" is missing'),
        ({"intrinsics": {"K": K, "distortion": [0] * 6}}, "give 4, 5 or 8"),
        ({"intrinsics": fisheye(9, [0] * 5)}, "a fisheye has 4 coefficients"),
        ({"intrinsics": fisheye(9, [0] * 4), "f_stop": 2}, "a fisheye has no depth of field"),
        ({"matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 2, 3, 1]]}, "transpose"),
    ],
)
def test_a_bad_lens_is_refused_in_a_request(cpu, camera, words):
    cpu.call("scene.load", document=BALL)
    assert re.search(words, cpu.error("render", camera=camera, **SIZE).message)


def test_a_document_needs_whole_intrinsics_but_a_patch_does_not(client):
    error = client.error("scene.load", document={**BALL, "camera": {"intrinsics": {"fx": 3}}})
    assert re.search('camera.*the key "fy" is missing', error.message)
    lens = {"fx": 3, "fy": 4, "cx": 5, "cy": 6}
    client.call("scene.load", document={**BALL, "camera": {"intrinsics": lens}})
    client.call("scene.edit", patch={"camera": {"intrinsics": {"fx": 7}}})
    assert frame_of(client, {})["K"] == [[7, 0, 5], [0, 4, 6], [0, 0, 1]]
