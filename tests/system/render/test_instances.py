"""`instances` against the same scene with an object for each matrix."""

import numpy as np
import pytest
from documents import lambert, lamp, square
from harness import RemoteError
from models import Gltf

CAMERA = {"position": [1, 2, 9], "target": [0, 0, 0], "fov": 45}
PICTURE = {"camera": CAMERA, "width": 48, "height": 48, "spp": 1}
MATRICES = np.array(
    [
        [[1, 0, 0, -2], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
        [[0, -0.5, 0, 2], [0.5, 0, 0, 1], [0, 0, 0.5, 1], [0, 0, 0, 1]],
        [[-0.75, 0, 0, 0], [0, 0.75, 0, -1], [0, 0, 0.75, 1], [0, 0, 0, 1]],
    ]
)
SLIDE = {"keyframes": {"time": [0, 2], "translation": [[0, 0, 0], [1, 1, 0]]}}
POSE = {"rotation": [10, 20, 30], "translation": [0.2, 0, 0], "id": 5}


def morphing(assets):
    model = Gltf().square()
    model["nodes"][0]["translation"] = [0.3, 0, 0]
    model.primitive["targets"] = [{"POSITION": model.accessor(np.eye(4)[:, :3])}]
    model.animate(0, "weights", [0, 2], [0, 1])
    return model.placed(assets)


def spinning_lamp(assets):
    model = Gltf().square()
    model["nodes"].append({"translation": [0, 0, 1]})
    model["nodes"][0]["children"] = [1]
    model.extend(model, "KHR_lights_punctual", lights=[{"type": "point", "intensity": 3}])
    model.extend(model["nodes"][1], "KHR_lights_punctual", light=0)
    model.animate(0, "rotation", [0, 2], [[0, 0, 0, 1], [0, 0.6, 0, 0.8]])
    return model.placed(assets)


SHAPES = {
    "sphere": lambda _: {"sphere": {"center": [0.2, 0, 0], "radius": 0.7}},
    "box": lambda _: {"box": {"size": [3, 4, 5]}, "fit": 1.2},
    "points": lambda _: {"points": {"positions": [[0, 0.5, 0], [0, -0.5, 0]], "radius": 0.4}},
    "morphing": morphing,
    "spinning lamp": lambda assets: spinning_lamp(assets) | {"fit": 1.5},
}


def documents(shape, pose, material):
    """The scene with `instances`, and with an object for each."""
    rest = {
        "materials": {"m": material, "wall": lambert(0.8)},
        "environment": {"color": [0.01] * 3},
    }
    wall, pose = {"wall": square("wall", 6, -3, id=9)}, {**pose, "material": "m"}
    copies = {
        f"{i}": {**shape, "matrix": matrix.tolist(), "parent": "it"}
        for i, matrix in enumerate(MATRICES)
    }
    return (
        rest | {"objects": wall | {"it": {**shape, **pose, "instances": MATRICES.tolist()}}},
        rest | {"objects": wall | {"it": pose, **copies}},
    )


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("timing", [{}, {"time": 1, "motion_interval": 0.5}])
def test_copies_are_where_objects_would_be(renderer, assets, name, timing):
    results = []
    for document in documents(SHAPES[name](assets), POSE | SLIDE, lambert(0.5)):
        loaded = renderer.call("scene.load", document=document)
        names = ["position", "object_id"] + ["motion"] * bool(timing)
        found = [renderer.picture(aov=aov, **PICTURE, **timing) for aov in names]
        # Deformed copies count with their boxes, which reach further.
        bounds = [] if name == "morphing" else list(loaded["bounds"].values())
        results.append([loaded["triangles"], bounds, *found])
    assert (results[0][3] == 5).sum() > 50
    for result, expected in zip(*results, strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-3)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("timing", [{}, {"time": 1, "shutter": 1}])
def test_copies_give_the_light_of_objects(renderer, assets, name, timing):
    results = []
    for document in documents(SHAPES[name](assets), POSE | SLIDE, lamp(2, double_sided=True)):
        renderer.call("scene.load", document=document)
        settings = {**PICTURE, "width": 8, "height": 8, "spp": 256, "max_bounces": 1, **timing}
        results.append(renderer.picture(**settings))
    np.testing.assert_allclose(*results, rtol=0.08, atol=0.03)
    assert results[0].mean() == pytest.approx(results[1].mean(), rel=0.01)


def test_many_copies_from_a_file_are_picked_and_edited(renderer, assets):
    side = 100
    matrices = np.tile(np.eye(4, dtype=">f4"), (side * side, 1, 1))
    matrices[:, :2, 3] = np.mgrid[:side, :side].reshape(2, -1).T * 2
    np.save(assets / "grid.npy", np.asfortranarray(matrices))
    document = {"objects": {"it": {"box": {}, "instances": "grid.npy"}}, "environment": "auto"}
    loaded = renderer.call("scene.load", document=document)
    assert loaded["triangles"] == 12 * side * side
    np.testing.assert_allclose(loaded["bounds"]["max"], [198.5, 198.5, 0.5], rtol=1e-5)

    def pick(x):
        camera = {"position": [x, 40, 9], "target": [x, 40, 0]}
        renderer.call("view.set", view="grid", camera=camera, width=1, height=1, spp=1)
        found = renderer.call("pick", view="grid", x=0, y=0)["object"]
        renderer.call("view.delete", view="grid")
        return found

    assert (pick(60), pick(61)) == ("it", None)
    renderer.call("scene.edit", patch={"objects": {"it": {"translation": [1, 0, 0]}}})
    assert (pick(60), pick(61)) == (None, "it")
    assert (
        renderer.call("scene.edit", patch={"objects": {"it": {"instances": []}}})["triangles"] == 0
    )
    assert pick(61) is None


def test_instances_cannot_be_nested(cpu):
    once = {"instances": [np.eye(4).tolist()]}
    objects = {"a": once, "b": {"parent": "a"}, "c": {"parent": "b", "box": {}, **once}}
    with pytest.raises(RemoteError, match=r"objects.c.instances: an ancestor has instances"):
        cpu.call("scene.load", document={"objects": objects})
