"""Cameras against their formulas, and regions against whole pictures."""

import numpy as np
import pytest
from documents import (
    BALL,
    SMALL,
    WHITE_SKY,
    alone,
    facing_camera,
    lambert,
    lamp,
    picture,
    quad,
    square,
)
from models import Gltf

SIZE = {"width": 24, "height": 18, "spp": 1}
AROUND = alone({"sphere": {"radius": 10}}, lamp(1, double_sided=True))
ROTATION = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
SHIFT = np.array([0.5, -1, 2])
EXTRINSICS = np.column_stack([ROTATION, SHIFT])
COLUMNS, ROWS = np.meshgrid(np.arange(24), np.arange(18))


def opencv_projection(points, fx, fy, cx, cy, distortion=(0, 0, 0, 0)):
    k1, k2, p1, p2, k3 = [*distortion, 0][:5]
    x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
    r = x * x + y * y
    radial = 1 + k1 * r + k2 * r**2 + k3 * r**3
    across = x * radial + 2 * p1 * x * y + p2 * (r + 2 * x * x)
    down = y * radial + p1 * (r + 2 * y * y) + 2 * p2 * x * y
    return fx * across + cx, fy * down + cy


@pytest.mark.parametrize(
    "lens",
    [
        {},
        {"distortion": [-0.28, 0.07, 0.002, -0.003]},
        {"distortion": [0.1, -0.05, -0.01, 0.02, 0.03]},
        {"distortion": [0.5, 0.3, 0, 0], "fx": 12, "fy": 12},
        {"distortion": [-0.28, 0.07, 0, 0], "fx": 13, "fy": 13},
    ],
    ids=["ideal", "barrel", "all terms", "wide pincushion", "wide barrel"],
)
def test_points_project_to_their_pixels_as_in_opencv(renderer, lens):
    intrinsics = {"fx": 22, "fy": 20, "cx": 10.2, "cy": 9.4, **lens}
    camera = {"extrinsics": EXTRINSICS.tolist(), "intrinsics": intrinsics}
    points = picture(renderer, AROUND, camera=camera, aov="position", **SIZE) @ ROTATION.T + SHIFT
    np.testing.assert_allclose(opencv_projection(points, **intrinsics), [COLUMNS, ROWS], atol=0.002)
    depth = renderer.picture(camera=camera, aov="depth", **SIZE)
    np.testing.assert_allclose(depth, points[..., 2], rtol=1e-5)


def lens_with(**intrinsics):
    return {"intrinsics": {"fx": 4, "fy": 4, "cx": 11.5, "cy": 8.5, **intrinsics}}


@pytest.mark.parametrize(
    "camera",
    [
        lens_with(distortion=[0, 0, 0.5, 0]),
        lens_with(distortion=[0, 0, 1e6, -1e6, 1e6]),
        lens_with(fx=1e-6, fy=1e-6, cx=-1e12, cy=-1e12, distortion=[-1e6, 1, 1e6, 2]),
        lens_with(fx=1e-6, fy=1e-6, cx=1e12, cy=1e12),
        {"aperture": 0.1, "focus_distance": 1e-300},
        {"aperture": 0.1, "focus_distance": 1e-40, "projection": "orthographic"},
        {"aperture": 0.1, "target": [0, 0, -1e-50]},
        {"fov": 179.99999999},
    ],
    ids=str,
)
def test_every_ray_of_an_extreme_camera_goes_somewhere(renderer, assets, camera):
    """Through white smoke with gaps, to walls that all glow alike."""
    camera = {"position": [0, 0, 0], "target": [0, 0, -1], **camera}
    walls = {**AROUND, "environment": {"color": [0, 0, 0]}}
    seen = picture(renderer, walls, camera=camera, **{**SIZE, "spp": 4})
    np.testing.assert_allclose(seen, 1, rtol=1e-4)
    np.save(assets / "gaps.npy", np.pad(np.ones((1, 1, 1), "f4"), 1))
    smoke = {"file": "gaps.npy", "bounds": {"min": [-2] * 3, "max": [2] * 3}, "albedo": [1] * 3}
    seen = picture(renderer, {**walls, "media": {"a": smoke}}, camera=camera, **{**SIZE, "spp": 64})
    assert seen.mean() == pytest.approx(1, abs=0.02)


def test_a_pose_is_the_same_in_every_form_and_comes_back(renderer):
    eye = -ROTATION.T @ SHIFT
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([ROTATION.T * [1, -1, -1], eye])
    focal = 9 / np.tan(np.radians(20))
    cameras = [
        {
            "position": eye.tolist(),
            "target": (eye + ROTATION[2]).tolist(),
            "up": (-ROTATION[1]).tolist(),
        },
        {"matrix": matrix.T.flatten().tolist()},
        {"extrinsics": [*EXTRINSICS.tolist(), [0, 0, 0, 1]]},
        {
            "extrinsics": EXTRINSICS.tolist(),
            "intrinsics": {"fx": focal, "fy": focal, "cx": 11.5, "cy": 8.5},
        },
    ]
    expected = picture(renderer, AROUND, camera=cameras[0], aov="position", **SIZE)
    for camera in cameras:
        reported = renderer.call("render", camera=camera, **SIZE)["camera"]
        for again in (camera, reported):
            result = renderer.picture(camera=again, aov="position", **SIZE)
            np.testing.assert_allclose(result, expected, atol=1e-4)
        np.testing.assert_allclose(reported["position"], eye, atol=1e-6)


def test_a_panorama_has_the_target_in_the_middle_and_right_on_the_right(renderer):
    camera = {"position": [0, 0, 0], "target": [0, 0, -1], "projection": "panoramic"}
    points = picture(renderer, AROUND, camera=camera, aov="position", **SIZE)
    right, up = (COLUMNS - 11.5) * np.pi / 12, (8.5 - ROWS) * np.pi / 18
    expected = np.dstack([np.cos(up) * np.sin(right), np.sin(up), -np.cos(up) * np.cos(right)])
    np.testing.assert_allclose(points, 10 * expected, atol=1e-4)
    np.testing.assert_allclose(renderer.picture(camera=camera, aov="depth", **SIZE), 10, rtol=1e-5)


@pytest.mark.parametrize(("focus", "radius"), [(None, 0), (8, 0.5), (2.5, 0.6)])
def test_a_lens_spreads_an_edge_over_a_disc(renderer, focus, radius):
    document = alone(quad([0, -9, 0], [9, 0, 0], [0, 18, 0], "m"), lambert(0))
    camera = {**facing_camera(1, 4), "projection": "perspective", "aperture": 1}
    result = picture(renderer, document, camera={**camera, "focus_distance": focus})
    x = np.clip((np.arange(1600) - 799.5) / 800 / max(radius, 1e-9), -1, 1)
    expected = (np.arccos(x) - x * np.sqrt(1 - x * x)) / np.pi
    np.testing.assert_allclose(
        result.mean(axis=(0, 2)), expected.reshape(16, -1).mean(1), atol=0.01
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"filter": "gaussian", "sampler": "random"},
        {"filter": "tent", "aov": "variance"},
        {"noise": 0.05, "spp": 256},
        {"noise": 0.05, "spp": 256, "aov": "sample_count"},
        {"noise": 0.05, "spp": 256, "aov": "normal"},
        {"background": "transparent", "aov": "alpha"},
        *({"aov": aov} for aov in ("albedo", "depth", "position", "object_id")),
    ],
    ids=str,
)
def test_a_region_has_the_bits_of_the_whole_picture(renderer, settings):
    objects = {"ball": {"sphere": {"center": [0, 0, 0.5], "radius": 0.5}}, "floor": square("m")}
    document = {"materials": {"m": lambert(0.5)}, "objects": objects, "environment": WHITE_SKY}
    settings = {**SIZE, "spp": 5, "camera": {"position": [0, -2, 2], "aperture": 0.05}, **settings}
    whole = picture(renderer, document, **settings)
    for x, y, width, height in [(7, 5, 9, 7), (0, 0, 13, 9), (23, 17, 1, 1), (0, 9, 24, 1)]:
        part = renderer.picture(**settings, region=[x, y, width, height])
        np.testing.assert_array_equal(part, whole[y : y + height, x : x + width])


@pytest.mark.parametrize(
    ("params", "word"),
    [
        ({"region": [10, 0, 7, 1]}, "region"),
        ({"region": [0, 0, 0, 1]}, "region"),
        ({"camera": {"matrix": [0] * 16}}, "matrix"),
        ({"camera": {"extrinsics": [[0] * 4] * 3}}, "extrinsics"),
        ({"camera": {"intrinsics": {"fx": 1, "fy": 1, "cx": 0}}}, "cy"),
        ({"camera": {"intrinsics": {"fx": 0, "fy": 1, "cx": 0, "cy": 0}}}, "fx"),
        ({"camera": {"projection": "fisheye"}}, "panoramic"),
        ({"camera": {"near": 2, "far": 2}}, "far"),
        ({"camera": {"name": "nobody"}}, "nobody"),
    ],
)
def test_a_bad_camera_or_region_is_refused_by_name(renderer, params, word):
    renderer.call("scene.load", document=BALL)
    assert word in renderer.error("render", **SMALL, **params).message
    assert renderer.picture(**SMALL).any()


def glowing(color):
    return {**lambert(0), "emission": color}


LAYERS = {  # A red, a green and a blue wall, at depths of 2, 4 and 6 from FRONT.
    "materials": {f"m{i}": glowing(np.eye(3)[i].tolist()) for i in range(3)},
    "objects": {f"wall{i}": square(f"m{i}", 50, z=3 - 2 * i) for i in range(3)},
    "environment": {"color": [0.5, 0.5, 0.5]},
}
FRONT = {"position": [0, 0, 5], "target": [0, 0, 0], "fov": 100}


@pytest.mark.parametrize("lens", [{}, {"projection": "orthographic"}, {"aperture": 0.5}])
@pytest.mark.parametrize(
    ("near", "far", "wall"),
    [(1.99, 2.01, 0), (2.01, None, 1), (4.01, 6.01, 2), (2.01, 3.99, None), (0, 1.99, None)],
)
def test_planes_clip_along_the_axis_in_every_pass(renderer, lens, near, far, wall):
    camera = {**FRONT, **lens, "near": near, "far": far}
    color = picture(renderer, {**LAYERS, "camera": camera}, **SIZE)
    shown = wall is not None
    np.testing.assert_allclose(color - (np.eye(3)[wall] if shown else 0.5), 0, atol=1e-5)
    depth = 2 + 2 * wall if shown else 0
    np.testing.assert_allclose(renderer.picture(**SIZE, aov="depth"), depth, atol=1e-4)
    np.testing.assert_array_equal(renderer.picture(**SIZE, aov="alpha"), shown)
    np.testing.assert_allclose(renderer.picture(**SIZE, aov="normal")[..., 2], shown, atol=1e-5)
    renderer.call("view.set", view="clipped", **SIZE)
    picked = renderer.call("pick", view="clipped", x=1, y=2)
    renderer.call("view.delete", view="clipped")
    assert picked["object"] == (f"wall{wall}" if shown else None)
    if shown and not lens:
        away = np.subtract(picked["position"], FRONT["position"])
        assert picked["distance"] == pytest.approx(np.linalg.norm(away))


def test_a_panorama_is_clipped_along_each_ray(renderer):
    camera = {**FRONT, "projection": "panoramic", "near": 3, "far": 5}
    depth = picture(renderer, LAYERS, camera=camera, aov="depth", width=64, height=32, spp=1)
    assert depth[16, 32] == pytest.approx(4, abs=0.02)
    assert 3 <= depth[depth > 0].min() < 3.3
    assert 4.7 < depth.max() <= 5


def test_what_is_clipped_still_shines_and_fog_counts_only_between_the_planes(renderer):
    lit = {
        "materials": {"lamp": lamp(2, double_sided=True), "floor": lambert(0.5)},
        "objects": {"lamp": square("lamp", 1000, z=1), "floor": square("floor")},
    }
    camera = {**FRONT, "fov": 5, "near": 4.5, "far": 5.5}
    assert picture(renderer, lit, camera=camera, spp=16).mean() == pytest.approx(1, rel=0.02)
    smoke = {"density": 0.5, "albedo": [0, 0, 0], "bounds": {"min": [-9] * 3, "max": [9] * 3}}
    foggy = {"media": {"smoke": smoke}, "environment": WHITE_SKY}
    seen = picture(renderer, foggy, camera=camera, spp=64).mean()
    assert seen == pytest.approx(np.exp(-0.5), rel=0.02)


def test_planes_that_cut_nothing_change_no_bit(renderer):
    document = alone({"sphere": {}}, {"base_color": [1, 0.5, 0.2, 0.6], "alpha_mode": "blend"})
    for aov in ("color", "alpha", "albedo", "depth"):
        plain = picture(renderer, document, camera=FRONT, aov=aov, spp=4)
        camera = {**FRONT, "near": 3.9, "far": 6.1}
        np.testing.assert_array_equal(
            picture(renderer, document, camera=camera, aov=aov, spp=4), plain
        )


def with_camera(kind, **lens):
    """Two squares, at depths of 1 and 5 from the file's camera, whose node is scaled."""
    eye = {"camera": 0, "translation": [0, 0, 5], "scale": [7, 7, 7]}
    nodes = [{"mesh": 0}, {"mesh": 0, "translation": [0, 0, 4]}, eye]
    return Gltf(nodes=nodes, cameras=[{"type": kind, kind: lens}]).square()


@pytest.mark.parametrize(
    ("in_document", "in_request", "depth"),
    [
        ({}, {}, 5),
        ({"fov": 10}, {"up": [1, 0, 0]}, 5),
        ({}, {"near": 0}, 1),
        ({"near": 0}, {}, 1),
        ({}, {"far": 4}, 0),
        ({}, {"position": [0, 0, 5.5]}, 1.5),
        ({"target": [0, 0, 1]}, {}, 1),
        ({"position": [0, 0, 5.5]}, {"name": "m/camera0"}, 5),
        ({}, {"extrinsics": [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 50]]}, 46),
    ],
)
def test_a_files_planes_hold_only_in_its_own_pose(renderer, assets, in_document, in_request, depth):
    model = with_camera("perspective", yfov=0.3, znear=1.75, zfar=20)
    document = {"objects": {"m": model.placed(assets)}, "camera": in_document}
    pixel = {"width": 1, "height": 1, "spp": 1, "aov": "depth"}
    assert picture(renderer, document, camera=in_request, **pixel) == pytest.approx(depth)
    camera = renderer.call("render", camera=in_request, **pixel)["camera"]
    assert renderer.picture(camera=camera, **pixel) == pytest.approx(depth)


def test_a_files_planes_scale_with_its_object_and_go_when_the_view_moves(client, tmp_path):
    model = with_camera("perspective", yfov=0.3, znear=2, zfar=20)
    client.call("scene.load", document={"objects": {"m": model.placed(tmp_path, scale=0.01)}})
    camera = client.call("camera.get")
    assert (camera["near"], camera["far"]) == pytest.approx((0.02, 0.2))
    camera = client.call("camera.move", dolly=-1)
    assert (camera["near"], camera["far"]) == (0, None)


@pytest.mark.parametrize(("width", "height", "shown"), [(16, 16, [0.6, 0.6]), (32, 4, [1.6, 0.2])])
def test_an_orthographic_camera_shows_all_of_xmag_and_ymag(renderer, assets, width, height, shown):
    """glTF asks that a picture of another shape be neither cropped nor stretched."""
    model = with_camera("orthographic", xmag=0.6, ymag=0.2, znear=2, zfar=9)
    document = {"objects": {"m": model.placed(assets), "m/node0": {"scale": 2}}}
    points = picture(renderer, document, aov="position", width=width, height=height, spp=1)
    corner = np.multiply(shown, [1 - 1 / width, 1 - 1 / height])
    np.testing.assert_allclose(points[0, -1], [*corner, 0], atol=1e-5)


POSE = np.linalg.inv(np.vstack([EXTRINSICS, [0, 0, 0, 1]])) * [1, -1, -1, 1]


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"matrix": POSE.ravel().tolist()}, "row by row; transpose"),
        ({"matrix": (POSE * [-1, 1, 1, 1]).T.ravel().tolist()}, "mirrors"),
        ({"matrix": (POSE * 2).T.ravel().tolist()}, "last row"),
        ({"extrinsics": (EXTRINSICS * [[1], [1], [-1]]).tolist()}, "mirrors"),
        ({"extrinsics": (EXTRINSICS * 1.03).tolist()}, "scaled"),
        ({"extrinsics": ([[50, 0, 8], [0, 50, 6], [0, 0, 1]] @ EXTRINSICS).tolist()}, "K [R t]"),
        ({"extrinsics": [[1, 0, 0, 0], [0.6, 0.8, 0, 0], [0, 0, 1, 4]]}, "sheared"),
        ({"extrinsics": np.vstack([EXTRINSICS, [0, 0, 0, 1]]).T.tolist()}, "transpose"),
    ],
)
def test_a_matrix_that_is_no_pose_is_refused_but_a_document_loads(cpu, camera, words):
    loaded = cpu.call("scene.load", document={**BALL, "camera": camera})
    assert words in " ".join(loaded["warnings"])
    cpu.call("scene.load", document=BALL)
    requests = [
        ("render", {"camera": camera, **SMALL}),
        ("sweep", {"camera": camera, "variants": [{}], **SMALL}),
        ("view.set", {"camera": camera, **SMALL}),
        ("camera.set", camera),
        ("scene.edit", {"patch": {"camera": camera}}),
    ]
    for method, params in requests:
        error = cpu.error(method, **params)
        assert (error.kind, words in error.message) == ("invalid_params", True), method
    assert cpu.call("sweep", **SMALL, variants=[{"camera": camera}, {}])["failed"] == 1


def test_rounded_extrinsics_and_a_scaled_matrix_are_poses(cpu):
    cpu.call("scene.load", document=BALL)
    scaled = (POSE * [2, 3, 4, 1]).T.ravel().tolist()
    for camera in ({"extrinsics": EXTRINSICS.round(2).tolist()}, {"matrix": scaled}):
        matrix = cpu.call("render", **SMALL, camera=camera, strict=True)["camera"]["matrix"]
        np.testing.assert_allclose(matrix, POSE.T.ravel(), atol=0.03)
