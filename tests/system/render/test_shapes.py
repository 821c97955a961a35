"""Solids, points and vertex colours against closed forms, and `fit` and `up_axis`."""

import numpy as np
import pytest
from documents import (
    alone,
    facing_camera,
    floor_radiance,
    hdr_bytes,
    lambert,
    lamp,
    picture,
    to_linear,
)
from harness import RemoteError
from models import SQUARE, Gltf, sphere_ply, write

CAMERA = {"position": [2, 1.7, 4], "target": [0, 0, 0], "fov": 40}
RADIUS, HEIGHT = 0.6, 1.4


def passes(renderer, document, *names, **settings):
    assert not renderer.call("scene.load", document=document)["skipped_triangles"]
    settings = {"camera": CAMERA, "width": 64, "height": 64, "spp": 1, **settings}
    return [renderer.picture(aov=name, **settings) for name in names]


def distance_to(shape, p):
    """Signed, and exact on the surface and near it."""
    out, y = np.hypot(p[..., 0], p[..., 2]), p[..., 1]
    if shape == "box":
        return (np.abs(p) - [0.5, 0.7, 0.3]).max(axis=-1)
    if shape == "capsule":
        return np.hypot(out, np.maximum(np.abs(y) - HEIGHT / 2, 0)) - RADIUS
    if shape == "cylinder":
        return np.maximum(out - RADIUS, np.abs(y) - HEIGHT / 2)
    side = (out * HEIGHT + (y - HEIGHT / 2) * RADIUS) / np.hypot(HEIGHT, RADIUS)
    return np.maximum(side, -y - HEIGHT / 2)


def solid(shape):
    return {
        shape: {"size": [1, 1.4, 0.6]} if shape == "box" else {"radius": RADIUS, "height": HEIGHT}
    }


SOLIDS = ["box", "cylinder", "cone", "capsule"]


@pytest.mark.parametrize("shape", SOLIDS)
@pytest.mark.parametrize("side", [1, -1])
def test_a_solid_lies_on_its_exact_surface(renderer, shape, side):
    camera = {**CAMERA, "position": [side * x for x in CAMERA["position"]]}
    document = alone(solid(shape), lamp(1), environment={"color": [0, 0, 0]})
    position, depth, color = passes(renderer, document, "position", "depth", "color", camera=camera)
    hit = depth.reshape(64, 64) > 0
    assert hit.sum() > 300
    assert np.abs(distance_to(shape, position[hit])).max() < 6.2e-4 * RADIUS
    inner = hit & np.all([np.roll(hit, (i, j), (0, 1)) for i in (-2, 2) for j in (-2, 2)], axis=0)
    assert color[inner].min() == pytest.approx(1)  # Only fronts emit.
    renderer.call("view.set", view="solid", camera=camera, width=64, height=64, spp=1)
    for x, y in np.argwhere(hit)[::37, ::-1]:
        picked = renderer.call("pick", view="solid", x=int(x), y=int(y))
        near = np.array(picked["position"]) + 1e-3 * np.array([np.eye(3), -np.eye(3)])
        gradient = np.subtract(*distance_to(shape, near)) / 2e-3
        if np.linalg.norm(gradient) > 0.999:  # It is not on an edge.
            np.testing.assert_allclose(picked["normal"], gradient, atol=0.025)
    renderer.call("view.delete", view="solid")


@pytest.mark.parametrize("shape", SOLIDS)
def test_a_texture_stands_upright_on_a_solid(renderer, assets, shape):
    np.save(assets / "quarters.npy", np.float32([[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [1, 1, 1]]]))
    texture = {"file": "quarters.npy", "filter": "nearest"}
    document = alone(solid(shape), lambert(1, base_color_texture=texture))
    (albedo,) = passes(renderer, document, "albedo", camera=facing_camera(1))
    corners = albedo[[28, 28, 36, 36], [28, 36, 28, 36]]
    np.testing.assert_allclose(corners, [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]], atol=1e-5)


CENTERS = np.array([[-1, 0, 0], [0.25, 0.5, 0], [1, -0.5, 0.5]])
RADII = np.array([0.5, 0.25, 0.375])
COLORS = np.array([[1, 0, 0], [0.2, 0.6, 1], [0, 0.5, 0.04]])


@pytest.mark.parametrize("pose", [{}, {"scale": 0.5}, {"scale": [1, 2, 0.5]}, {"scale": -1}])
@pytest.mark.parametrize("from_files", [False, True])
def test_points_are_spheres(renderer, assets, pose, from_files):
    points = {"positions": CENTERS, "radius": RADII, "colors": COLORS}
    for key, array in points.items():
        np.save(assets / f"{key}.npy", array)
        points[key] = f"{key}.npy" if from_files else array.tolist()
    spheres = {"materials": {}, "objects": {"all": pose}, "environment": "auto"}
    for i, (center, radius, color) in enumerate(zip(CENTERS, RADII, COLORS, strict=True)):
        spheres["materials"][f"{i}"] = lambert(1) | {"base_color": color.tolist()}
        sphere = {"center": center.tolist(), "radius": radius}
        spheres["objects"][f"{i}"] = {"sphere": sphere, "material": f"{i}", "parent": "all"}
    cloud = alone({"points": points, **pose}, lambert(1), environment="auto")
    names = ("depth", "normal", "albedo")
    for result, expected in zip(
        *(passes(renderer, d, *names) for d in (cloud, spheres)), strict=True
    ):
        np.testing.assert_allclose(result, expected, atol=4e-3)


def test_points_that_emit_light_a_floor(renderer):
    """A sphere of radiance L gives the irradiance pi L (r / d)² cos."""
    points = {"positions": [[0, 0, 2], [3, 0, 4]], "radius": [0.2, 0.5]}
    document = alone({"points": points}, lamp(100), environment={"color": [0, 0, 0]})
    document["materials"]["floor"] = lambert(1)
    document["objects"]["floor"] = {
        "box": {"size": 9},
        "material": "floor",
        "translation": [0, 0, -4.5],
    }
    result = picture(renderer, document, camera=facing_camera(1e-3, 0.01), max_bounces=1, spp=32)
    assert result.mean() == pytest.approx(1 + 0.8, rel=0.01)


@pytest.mark.parametrize("dtype", ["f8", "u1", "u2"])
def test_vertex_colours_are_interpolated(renderer, assets, dtype):
    colors = np.array([[0, 1, 0.4], [1, 1, 0.4], [1, 0, 0.4], [0, 0, 0.4]])
    full = {"f8": 1, "u1": 255, "u2": 65535}[dtype]
    np.save(assets / f"{dtype}.npy", (colors * full).astype(dtype))
    mesh = {"positions": SQUARE.tolist(), "triangles": [[0, 1, 2], [0, 2, 3]]}
    document = alone({"mesh": {**mesh, "colors": f"{dtype}.npy"}}, lambert(1))
    albedo = picture(renderer, document, camera=facing_camera(1), aov="albedo", spp=64)[2:-2, 2:-2]
    v, u = (np.mgrid[2:14, 2:14] + 0.5) / 16
    blue = np.full_like(u, 0.4 if full == 1 else to_linear(0.4))
    np.testing.assert_allclose(albedo, np.dstack([u, v, blue]), atol=5e-3)


@pytest.mark.parametrize(
    ("key", "array", "message"),
    [
        ("points.positions", np.zeros((3, 2)), r"\(3, 2\), and \(n, 3\) is needed"),
        ("points.positions", np.array([[0, 0, 0], [0, np.nan, 0]]), r"\[1\]: .*not a number"),
        ("points.positions", np.full((3, 3), np.inf), "inf is not allowed"),
        ("points.positions", np.full((3, 3), "a"), "bad.npy"),
        ("points.radius", np.ones(2), "there are 2, for 3 positions"),
        ("points.radius", np.ones((3, 3)), r"\(n,\) is needed"),
        ("points.radius", -np.ones(3), "-1 is not allowed"),
        ("points.colors", np.ones((3, 2)), r"\(n, 3\) or \(n, 4\) is needed"),
        ("points.colors", np.full((3, 3), 255), "255 is not allowed; it must be from 0 to 1"),
        ("mesh.colors", np.full((3, 4), np.nan), "not a number"),
        ("mesh.triangles", np.array([[0, 1, -1]]), "-1"),
        ("instances", np.eye(4), r"\(4, 4\), and \(n, 4, 4\) is needed"),
        ("instances", np.zeros((2, 3, 4)), r"\(n, 4, 4\) is needed"),
        ("instances", np.full((1, 4, 4), np.nan), r"\[0\]: .*not a number"),
        ("instances", np.array([np.eye(4), np.eye(4) + np.eye(4, k=-3)]), r"\[1\]: its last row"),
        ("instances", np.zeros((1, 4, 4), complex), "bad.npy"),
    ],
)
def test_a_bad_array_is_refused_by_its_key(cpu, assets, key, array, message):
    np.save(assets / "bad.npy", array)
    shape = {"positions": CENTERS.tolist()}
    entry = {"mesh": shape | {"triangles": [[0, 1, 2]]}} if "mesh" in key else {"points": shape}
    group, _, name = key.rpartition(".")
    (entry[group] if group else entry)[name] = "bad.npy"
    with pytest.raises(RemoteError, match=f"objects.it.*{key}.*{message}"):
        cpu.call("scene.load", document=alone(entry, {}))


def bounds(client, entry, **rest):
    document = {"objects": {"it": entry}, "environment": "auto", **rest}
    return list(client.call("scene.load", document=document)["bounds"].values())


def slab(assets):
    """A Y-up model that spans 4 along X and 2 along Y, about (10, 20, 30)."""
    model = Gltf().square()
    model["nodes"][0] |= {"translation": [10, 20, 30], "scale": [2, 1, 1]}
    return model.placed(assets)


@pytest.mark.parametrize(
    ("keys", "up_axis", "low", "high"),
    [
        ({"fit": 1}, "y", [-0.5, -0.25, 0], [0.5, 0.25, 0]),
        ({"fit": 1, "scale": 2, "translation": [1, 0, 0]}, "y", [0, -0.5, 0], [2, 0.5, 0]),
        ({"fit": {"size": [9, 1, 9], "anchor": "base"}}, "y", [-1, 0, 0], [1, 1, 0]),
        ({"fit": {"size": [9, 9, 1], "anchor": "base"}}, "z", [-1, 0, 0], [1, 0, 1]),
        ({}, "z", [8, -30, 19], [12, -30, 21]),
        ({"up_axis": "z"}, "z", [8, 19, 30], [12, 21, 30]),
        ({"up_axis": "z"}, "y", [8, 30, -21], [12, 30, -19]),
    ],
)
def test_a_model_is_turned_and_fitted(cpu, assets, keys, up_axis, low, high):
    entry = slab(assets) | keys
    np.testing.assert_allclose(bounds(cpu, entry, up_axis=up_axis), [low, high], atol=1e-5)
    bounds(cpu, entry)
    edited = cpu.call("scene.edit", patch={"up_axis": up_axis})["bounds"]
    np.testing.assert_allclose(list(edited.values()), [low, high], atol=1e-5)


def test_a_shape_is_fitted_and_its_children_are_not(cpu):
    objects = {
        "it": {"sphere": {"center": [5, 5, 5], "radius": 9}, "fit": 2, "translation": [1, 0, 0]},
        "child": {"box": {}, "parent": "it", "translation": [0, 3, 0]},
    }
    np.testing.assert_allclose(
        bounds(cpu, {}, objects=objects), [[0, -1, -1], [2, 3.5, 1]], atol=1e-6
    )


def test_only_what_knows_its_up_axis_is_turned(cpu, assets):
    write(assets / "ball.ply", sphere_ply(4))
    ball = {"file": "ball.ply", "translation": [0, 0, 1], "scale": [1, 2, 3]}
    assert bounds(cpu, ball, up_axis="z") == bounds(cpu, ball)
    assert bounds(cpu, {"cylinder": {"height": 4}}, up_axis="z")[1] == [1, 2, 1]
    assert bounds(cpu, {"cylinder": {"height": 4}, "up_axis": "y"}, up_axis="z")[1] == [1, 1, 2]


@pytest.mark.parametrize(
    "environment",
    [
        "auto",
        "studio",
        {"sky": {"sun_elevation": 30, "sun_azimuth": 50, "sun_angle": 20}, "rotation": 20},
        {"file": "noise.hdr", "rotation": 70},
    ],
)
def test_an_environment_follows_the_up_axis(renderer, assets, environment):
    """The background, and the light on a ball, which comes by sampling the environment."""
    write(assets / "noise.hdr", hdr_bytes(np.random.default_rng(1).uniform(0, 1, (4, 8, 3)) ** 4))
    document = alone({"sphere": {}}, lambert(1), environment=environment)
    camera = {"position": [0, 0, 1.5], "target": [0, 0, 0], "projection": "panoramic"}
    settings = {"width": 16, "height": 8, "spp": 256, "max_bounces": 1}
    expected = picture(renderer, document, camera=camera, **settings)
    camera |= {"position": [0, -1.5, 0], "up": [0, 0, 1]}
    result = picture(renderer, document | {"up_axis": "z"}, camera=camera, **settings)
    np.testing.assert_allclose(result, expected, rtol=0.04, atol=0.02)


def test_a_light_shines_down_by_default(renderer):
    sun = {"sun": {"type": "sun", "intensity": 2 * np.pi}}
    assert floor_radiance(renderer, spp=1, lights=sun, up_axis="z") == pytest.approx(1)


def test_the_devices_builder_gives_points_the_same_bits(start_daemon):
    rng = np.random.default_rng(0)
    lists = {"positions": (500, 3), "radius": 500, "colors": (500, 3)}
    points = {key: rng.uniform(0, 1, shape) for key, shape in lists.items()}
    points["radius"] /= 20
    document = alone({"points": {key: array.tolist() for key, array in points.items()}}, {})
    results = []
    for builder in "01":
        with start_daemon(env={"PHOTOND_DEVICE_BVH": builder}).connect() as client:
            results.append(picture(client, document, spp=2))
    np.testing.assert_array_equal(*results)
