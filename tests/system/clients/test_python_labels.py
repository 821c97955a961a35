"""What the Python client's frames say of their camera and their objects."""

import json
import pickle

import numpy as np
import pytest
from harness import ROOT

import photond

SIZE = {"width": 96, "height": 64, "spp": 1}
BALLS = {
    "objects": {
        "far": {"sphere": {}, "translation": [0.6, 0, -2], "id": 700, "category": 3},
        "near": {"sphere": {"radius": 0.5}, "id": 2},
    },
    "environment": "auto",
    "camera": {"position": [0.3, 0.4, 4], "target": [0, 0, 0]},
}


@pytest.fixture
def api(daemon):
    with photond.connect(daemon.address) as connected:
        connected.load(BALLS)
        yield connected


def test_masks_are_those_of_the_id_pass(api):
    frame = api.render(aov="object_id", labels=True, **SIZE)
    alone = api.render(aov="object_id", patch={"objects": {"near": None}}, **SIZE)
    assert frame.mask("far").dtype == bool
    assert np.array_equal(frame.mask("far"), frame.ids() == 700)
    assert np.array_equal(frame.amodal_mask(frame.labels[0]), alone.ids() == 700)
    assert 0 < frame.mask("far").sum() < frame.amodal_mask("far").sum()
    with pytest.raises(KeyError, match="gone"):
        frame.label("gone")
    with pytest.raises(photond.InvalidParamsError, match="labels=True"):
        _ = alone.labels


def test_a_labels_type_has_the_protocols_keys():
    described = json.loads((ROOT / "protocol/commands.json").read_text())["definitions"]["label"]
    assert photond.Label.__annotations__.keys() == described["properties"].keys()
    assert photond.Label.__required_keys__ == set(described["required"])


def test_a_frame_may_have_labels_and_no_picture(api):
    params = {"outputs": [], "labels": ["box"], **SIZE}
    rendered, swept = api.render(**params), next(api.sweep([{}], **params))
    for frame in (rendered, swept, pickle.loads(pickle.dumps(swept))):
        assert frame.outputs == []
        assert frame.label("far")["category"] == 3
        assert "no picture" in repr(frame)
        assert frame._repr_png_() is None
        with pytest.raises(photond.InvalidParamsError, match="no picture"):
            _ = frame.array
        with pytest.raises(photond.InvalidParamsError, match="amodal_mask"):
            frame.amodal_mask("far")


def test_user_data_comes_back_even_from_a_variant_that_fails(api):
    variants = [{"user_data": {"q": np.arange(2)}}, {}, {"user_data": 3, "spp": 0}]
    variants.append({"user_data": 4, "exposure": np.nan})
    frames = api.sweep(variants, user_data="all", **SIZE)
    assert [frame.user_data for frame in frames] == [{"q": [0, 1]}, "all", 3, 4]
    assert api.render(**SIZE).user_data is None


def test_pngs_of_16_bits_give_depth_ids_and_colour(api):
    passes = ["depth", "object_id", "color"]
    exact = api.render(aov=passes, **SIZE)
    deep = api.render(aov=passes, format="png", bit_depth=16, **SIZE)
    assert abs(deep["depth"] - 1000 * exact["depth"]).max() <= 0.51
    assert np.array_equal(deep.ids(), exact.ids())
    assert abs(deep["color"] / 257 - api.render(format="png", **SIZE).array).max() <= 1
    assert (deep["color"] % 257).any()


def test_a_frames_matrices_go_straight_back_in(api):
    frame = api.render(aov="depth", **SIZE)
    assert (frame.K.shape, frame.extrinsics.shape) == ((3, 3), (3, 4))
    for camera in (
        {"matrix": frame.pose, "intrinsics": frame.K},
        {"extrinsics": frame.extrinsics, "intrinsics": frame.K},
    ):
        again = api.render(aov="depth", camera={"name": None, **camera}, **SIZE)
        assert np.allclose(again, frame, atol=1e-3)
    placed = api.render(patch={"objects": {"near": {"matrix": frame.pose}}}, labels=True, **SIZE)
    assert np.allclose(placed.label("near")["matrix"], frame.pose, atol=1e-6)
    assert api.render(camera={"projection": "orthographic"}, **SIZE).K is None


def test_keyframes_take_arrays_and_a_single_one_stays_a_row(api):
    for count in (1, 2):
        places = np.array([[1, 0, 0], [3, 0, 0]], np.float32)[:count]
        keyframes = {"time": np.arange(count), "translation": places}
        patch = {"objects": {"near": {"keyframes": keyframes}}}
        frame = api.render(patch=patch, time=0.5, labels=["matrix"], **SIZE)
        assert frame.label("near")["matrix"][0][3] == count
