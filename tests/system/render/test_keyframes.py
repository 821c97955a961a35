"""A document's keyframes against the still scenes that they pass through, and closed forms."""

import numpy as np
import pytest
from documents import alone, facing_camera, lambert, lamp, picture, square
from harness import RemoteError
from models import SQUARE, Gltf

CAMERA = {**facing_camera(3), "position": [0.7, 1.1, 5]}


def about(axis, degrees):
    """Rodrigues' formula, as a matrix of 4 rows."""
    cross = np.cross(np.eye(3), np.divide(axis, np.linalg.norm(axis)))
    angle, matrix = np.radians(degrees), np.eye(4)
    matrix[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return matrix


def moved(x, y, z):
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    return matrix


def scaled(x, y, z):
    return np.diag([x, y, z, 1.0])


def keyed(**lists):
    return {"keyframes": {"time": [1, 3], **lists}}


def depth(renderer, objects, **settings):
    size = {"width": 40, "height": 40, "spp": 1}
    return picture(renderer, {"objects": objects}, camera=CAMERA, aov="depth", **size, **settings)


SLIDE = [[0, 0, 0], [2, 1, 0.4]]
TILTED = about([1, 0, 0], 20)
SCREW = [TILTED @ scaled(1, 2, 1), moved(1, 0, 0) @ about([1, 2, 3], 160) @ TILTED]
ON_THE_WAY = moved(0.25, 0, 0) @ about([1, 2, 3], 40) @ TILTED @ scaled(1, 1.75, 1)


@pytest.mark.parametrize(
    ("keys", "time", "matrix"),
    [
        (keyed(translation=SLIDE), 1.5, moved(0.5, 0.25, 0.1)),
        (keyed(translation=SLIDE), 3.9, moved(2, 1, 0.4)),
        (keyed(translation=SLIDE[::-1]), 0.1, moved(2, 1, 0.4)),
        (keyed(translation=SLIDE[::-1]) | {"translation": [0, 1, 0]}, None, moved(0, 1, 0)),
        (keyed(translation=SLIDE, interpolation="step"), 2.9, np.eye(4)),
        (keyed(translation=SLIDE) | {"scale": 0.5}, 3, moved(2, 1, 0.4) @ scaled(0.5, 0.5, 1)),
        (keyed(scale=[1, [3, -5, 1]]), 2, scaled(2, -2, 1)),
        (keyed(rotation=[[0, 0, 0], [0, 0, 160]]), 1.5, about([0, 0, 1], 40)),
        (keyed(rotation=[[0, 0, 0], [0, 0, 240]]), 1.5, about([0, 0, 1], -30)),
        (keyed(rotation=[[0, 0, 0], [-1, -1, -1, -1]]), 1.5, about([1, 1, 1], 30)),
        (keyed(matrix=[m.tolist() for m in SCREW]), 1.5, ON_THE_WAY),
        (keyed(matrix=[m.T.ravel().tolist() for m in SCREW]), 1.5, ON_THE_WAY),
        (keyed(matrix=[scaled(0, 0, 0).tolist(), TILTED.tolist()]), 2, TILTED @ scaled(*[0.5] * 3)),
    ],
)
@pytest.mark.parametrize("through_parent", [False, True])
def test_an_object_follows_its_keyframes(renderer, keys, time, matrix, through_parent):
    triangles = [[0, 1, 2], [0, 2, 3]]
    corners = SQUARE @ matrix[:3, :3].T + matrix[:3, 3]
    shape = {"mesh": {"positions": SQUARE.tolist(), "triangles": triangles}}
    objects = (
        {"p": keys, "it": {**shape, "parent": "p"}} if through_parent else {"it": shape | keys}
    )
    still = {"it": {"mesh": {"positions": corners.tolist(), "triangles": triangles}}}
    expected = depth(renderer, still)
    assert expected.any()
    np.testing.assert_allclose(depth(renderer, objects, time=time), expected, atol=1e-4)


def test_keyframes_go_before_a_models_animation(renderer, assets):
    model = Gltf().square()
    model["nodes"][0]["name"] = "n"
    model.primitive["targets"] = [{"POSITION": model.accessor([v] * 4)} for v in np.eye(3)[:2]]
    model.animate(0, "translation", [0, 1], [[9, 9, 9]] * 2)
    node = keyed(translation=[[0, 0, 0], [0, 0, 2]], weights=[[0, 1], [2, 0]])
    result = depth(renderer, {"m": model.placed(assets), "m/n": node}, time=2)
    still = {**Gltf().square().placed(assets), "translation": [1, 0.5, 1]}
    np.testing.assert_allclose(result, depth(renderer, {"m": still}), atol=1e-4)


def stage():
    return {
        "materials": {"m": {}, "floor": lambert(0.5)},
        "objects": {"ball": {"sphere": {}, "material": "m"}, "floor": square("floor", 3, -1)},
        "lights": {"lamp": {"position": [2, 2, 3], "intensity": 9}, "off": {"visible": False}},
        "media": {"fog": {"visible": False, "bounds": {"min": [-2] * 3, "max": [2] * 3}}},
        "environment": {"sky": {}},
    }


@pytest.mark.parametrize(
    ("path", "lists", "values"),
    [
        ("materials.m", {"base_color": [[1, 0, 0], [0, 0, 1]]}, {"base_color": [0.75, 0, 0.25]}),
        ("materials.m", {"emission": [[0, 0, 0], [4, 8, 0]]}, {"emission": [1, 2, 0]}),
        ("materials.m", {"transmission": [1, 0]}, {"transmission": 0.75}),
        ("lights.lamp", {"intensity": [0, 80]}, {"intensity": 20}),
        ("lights.lamp", {"position": [[0, 0, 3], [4, 0, 3]]}, {"position": [1, 0, 3]}),
        ("lights.lamp", {"visible": [False, True]}, {"visible": False}),
        ("objects.ball", {"visible": [False, True]}, {"visible": False}),
        ("objects.ball", {"sphere": {"radius": [1, 3]}}, {"sphere": {"radius": 1.5}}),
        (
            "media.fog",
            {"visible": [True, False], "density": [0, 1]},
            {"visible": True, "density": 0.25},
        ),
        ("environment", {"intensity": [0, 2]}, {"intensity": 0.5}),
        ("environment", {"sky": {"sun_elevation": [0, 80]}}, {"sky": {"sun_elevation": 20}}),
    ],
)
def test_a_keyed_value_gives_the_bits_of_a_still_scene(renderer, path, lists, values):
    def render(change, **settings):
        entry = document = stage()
        for key in path.split("."):
            entry = entry[key]
        entry.update(change)
        return picture(renderer, document, camera=CAMERA, spp=2, **settings)

    timed, at_rest = render(keyed(**lists), time=1.5), render(keyed(**lists))
    np.testing.assert_array_equal(timed, render(values))
    np.testing.assert_array_equal(at_rest, render({}))
    assert (timed != at_rest).any()


def test_what_appears_later_lights_the_scene_and_catches_shadows(renderer):
    later = {"visible": False, **keyed(visible=[False, True])}
    document = {
        "materials": {"glow": lamp(5), "catcher": {"shadow_catcher": True}},
        "objects": {"glow": square("glow", **later), "floor": square("catcher", 3, -1, **later)},
    }
    assert not renderer.call("scene.load", document=document)["warnings"]
    settings = {"camera": facing_camera(2), "width": 8, "height": 8, "spp": 2}
    assert not renderer.picture(time=2.9, **settings).any()
    np.testing.assert_allclose(renderer.picture(time=3, **settings)[4, 4], 5)


def test_the_motion_pass_and_the_shutter_follow_keyframes(renderer):
    """The square crosses one pixel in 0.1 s."""
    keys = {"keyframes": {"time": [0, 1], "translation": [[-1, 0, 0], [1.5, 0, 0]]}}
    document = alone(square("m", **keys), lamp(1), environment={"color": [0, 0, 0]})
    settings = {"camera": facing_camera(2), "time": 0.4}
    motion = picture(renderer, document, aov="motion", motion_interval=0.2, spp=1, **settings)
    np.testing.assert_allclose(motion[8, 8, :2], [2, 0], atol=1e-4)
    row = picture(renderer, document, shutter=0.4, filter="box", **settings)[6:10].mean(axis=(0, 2))
    np.testing.assert_allclose(row[:8], [0, 0, 0.125, 0.375, 0.625, 0.875, 1, 1], atol=0.02)


def test_a_keyed_light_blurs(renderer):
    """The mean of h / (h² + x²)^1.5 for x from -1 to 1, with h = 1, is the root of a half."""
    keys = {"time": [0, 1], "position": [[-1, 0, 1], [1, 0, 1]]}
    document = {
        "materials": {"floor": lambert(0.5)},
        "objects": {"floor": square("floor", 50)},
        "lights": {"lamp": {"intensity": 2 * np.pi, "keyframes": keys}},
    }
    settings = {"camera": facing_camera(1e-3, 0.01), "max_bounces": 1, "spp": 16}
    result = picture(renderer, document, time=0.5, shutter=1, **settings)
    assert result.mean() == pytest.approx(0.5**0.5, rel=5e-3)


def test_keyframes_count_for_the_duration_and_its_warning(client):
    document = stage()
    document["materials"]["m"]["keyframes"] = {"time": [2, 5], "roughness": [0, 1]}
    document["objects"]["ball"] |= keyed(translation=SLIDE)
    assert client.call("scene.load", document=document)["duration"] == 5
    stored = client.call("scene.get")["document"]
    assert stored["objects"] == document["objects"]
    request = {"width": 4, "height": 4, "spp": 1}
    assert "warnings" not in client.call("render", time=5.5, **request)
    assert "runs from 1 to 5 s" in client.call("render", time=7, **request)["warnings"][0]
    patch = {"materials": {"m": {"keyframes": None}}}
    assert client.call("scene.edit", patch=patch)["duration"] == 3


def test_a_shape_that_changes_is_said_not_to_blur(client):
    points = {"points": {"positions": [[0, 0, 0]]}, **keyed(points={"radius": [1, 2]})}
    client.call("scene.load", document=alone(points, {}))
    request = {"width": 4, "height": 4, "spp": 1, "time": 2}
    assert "warnings" not in client.call("render", **request)
    for more in ({"shutter": 0.1}, {"aov": "motion"}):
        assert (
            "keyframes.points gives no blur"
            in client.call("render", **request, **more)["warnings"][0]
        )


def test_a_whole_turn_between_two_keyframes_is_warned_of(client):
    document = alone({"sphere": {}, **keyed(rotation=[[0, 0, 0], [0, 360, 0]])}, {})
    assert "short way" in client.call("scene.load", document=document)["warnings"][0]


@pytest.mark.parametrize(
    ("keyframes", "message"),
    [
        ({"translation": SLIDE}, "keyframes.time: it must be a list"),
        ({"time": [0, "1"]}, r"keyframes.time\[1\]: it must be a number"),
        ({"time": [1, 1]}, r"keyframes.time\[1\]: 1 follows 1"),
        ({"time": [0], "translation": SLIDE}, "keyframes.translation: there are 2 values, for 1"),
        ({"time": [0], "translation": 1}, "keyframes.translation: it must be a list"),
        ({"time": [0, 1], "translation": [[0, 0, 0], [1, 2]]}, r"keyframes.translation\[1\]: "),
        ({"time": [0], "translation": [[0, None, 0]]}, r"keyframes.translation\[0\]: "),
        ({"time": [0], "rotation": [[0, 0, 0, 0]]}, r"keyframes.rotation\[0\]: a quaternion"),
        ({"time": [0], "matrix": [moved(1, 2, 3).T.tolist()]}, r"keyframes.matrix\[0\]: its last"),
        ({"time": [0], "visible": [1]}, r"keyframes.visible\[0\]: 1 is not allowed"),
        ({"time": [0], "translate": SLIDE}, 'keyframes: unknown key .*nearest is "translation"'),
        ({"time": [0], "material": ["m"]}, "keyframes.material: it cannot have keyframes"),
        ({"time": [0], "id": [1]}, "keyframes.id: it cannot have keyframes"),
        ({"time": [0], "sphere": {"radius": [-1]}}, r"keyframes.sphere.radius\[0\]: -1 is not"),
        ({"time": [0], "quad": {"u": [[1, 0, 0]]}}, "keyframes.quad: there is no quad"),
        ({"time": [0], "interpolation": "cubic"}, "keyframes.interpolation: it must be"),
    ],
)
def test_bad_keyframes_are_refused_by_name(cpu, keyframes, message):
    with pytest.raises(RemoteError, match=f"objects.it: {message}"):
        cpu.call("scene.load", document=alone({"sphere": {}, "keyframes": keyframes}, {}))
