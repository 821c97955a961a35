"""What an EXR has for a compositor: attributes, overscan, compression and colour spaces."""

import base64
from fractions import Fraction

import numpy as np
import pytest
from exr_files import layer, read_exr
from films import STAGE, file_of

SIZE = {"width": 24, "height": 18, "spp": 4}


@pytest.fixture
def exr(cpu):
    cpu.call("scene.load", document=STAGE)
    return lambda **keys: read_exr(file_of(cpu, **SIZE | keys, format="exr"))


@pytest.mark.parametrize(
    "camera",
    [
        {"position": [2, 3, 6], "shift": [0.1, -0.2], "near": 1, "far": 20},
        {"projection": "orthographic", "near": 1, "far": 20},
        {"intrinsics": {"fx": 30, "fy": 24, "cx": 9, "cy": 7}},
    ],
)
def test_the_matrices_take_each_position_to_its_pixel(exr, camera):
    header, channels = exr(aov=["position", "depth"], camera=camera, overscan=3)
    assert np.array(header["dataWindow"]).tolist() == [[-3, -3], [26, 20]]
    assert np.array(header["displayWindow"]).tolist() == [[0, 0], [23, 17]]
    rows, columns = np.nonzero(channels["depth.Z"])
    points = [channels[f"position.{axis}"][rows, columns] for axis in "XYZ"]
    points = np.column_stack([*points, np.ones(len(rows))])
    ndc = points @ header["worldToNDC"]
    ndc = ndc[:, :3] / ndc[:, 3:]
    np.testing.assert_allclose(ndc[:, 0] * 24, columns - 3 + 0.5, atol=1e-3)
    np.testing.assert_allclose(ndc[:, 1] * 18, rows - 3 + 0.5, atol=1e-3)
    assert (ndc[:, 2] > 0).all()
    assert (ndc[:, 2] < 1).all()
    in_camera = points @ header["worldToCamera"]
    np.testing.assert_allclose(in_camera[:, 2], channels["depth.Z"][rows, columns], rtol=1e-5)
    assert np.linalg.det(header["worldToCamera"]) == pytest.approx(-1)  # It is left-handed.


def test_the_lens_and_the_frame_are_described(exr):
    camera = {"focal_length": 35, "sensor_width": 24, "f_stop": 2.8, "focus_distance": 5}
    header, _ = exr(camera=camera, time=1, shutter=0.02, frame=90061, frame_rate=23.976)
    names = ["nominalFocalLength", "aperture", "focus", "expTime", "imageCounter"]
    assert [header[name] for name in names] == pytest.approx([35, 2.8, 5, 0.02, 90061])
    assert list(header["sensorOverallDimensions"]) == pytest.approx([24, 18])
    assert header["framesPerSecond"] == Fraction(24000, 1001)
    code = header["timeCode"]
    assert (code.hours, code.minutes, code.seconds, code.frame) == (1, 2, 32, 13)
    header, _ = exr(camera={"projection": "panoramic"})
    assert not {*names, "worldToNDC", "timeCode", "framesPerSecond"} & header.keys()


def test_overscan_leaves_the_inner_pixels_what_they_see(renderer):
    renderer.call("scene.load", document=STAGE)
    zoom = {"keyframes": {"time": [0, 1], "fov": [30, 60], "position": [[0, 2, 6], [1, 2, 6]]}}
    for aov, spp, tolerance in [("position", 1, 1e-3), ("motion", 1, 1e-3), ("alpha", 1024, 0.04)]:
        keys = SIZE | {"aov": aov, "spp": spp, "camera": zoom, "time": 0.5, "shutter": 0.3}
        wide = renderer.picture(**keys, overscan=4, max_bounces=0)
        plain = renderer.picture(**keys, max_bounces=0)
        np.testing.assert_allclose(wide[4:-4, 4:-4], plain, atol=tolerance, err_msg=aov)
    plain, wide = (renderer.call("render", **SIZE, overscan=n) for n in (0, 4))
    assert (wide["width"], wide["height"]) == (32, 26)
    np.testing.assert_allclose(np.subtract(wide["K"], plain["K"]), [[0, 0, 4], [0, 0, 4], [0] * 3])
    for keys in ({"camera": {"projection": "panoramic"}}, {"width": 65500, "height": 1}):
        assert "overscan" in renderer.error("render", overscan=1, **keys).message


def test_every_compression_keeps_the_file(exr):
    keys = {"aov": ["color", "depth", "object_id"], "half": True, "overscan": 9, "frame": 3}
    header, expected = exr(**keys)
    for name in ("none", "rle", "zips", "piz", "dwaa", "dwab"):
        other, channels = exr(**keys, compression=name)
        assert (
            other["compression"].name == f"{'NO' if name == 'none' else name.upper()}_COMPRESSION"
        )
        assert (other.keys(), other["photond"]) == (header.keys(), header["photond"])
        for channel, values in expected.items():
            if "dwa" in name and channel in "RGB":
                assert 0 < np.median(abs(channels[channel] / values - 1)) < 0.02
            else:
                np.testing.assert_array_equal(channels[channel], values)


def test_acescg_agrees_with_opencolorio(renderer):
    ocio = pytest.importorskip("PyOpenColorIO")
    config = ocio.Config.CreateFromBuiltinConfig("cg-config-v2.1.0_aces-v1.3_ocio-v2.3")
    convert = config.getProcessor("lin_rec709", "ACEScg").getDefaultCPUProcessor()
    renderer.call("scene.load", document=STAGE)
    colors = ["color", "albedo", "background", "light:default", "denoised"]
    keys = SIZE | {"format": "exr", "aov": [*colors, "normal"], "denoise": "builtin"}
    _, linear = read_exr(file_of(renderer, **keys))
    header, acescg = read_exr(file_of(renderer, **keys, color_space="acescg"))
    for name in colors:
        expected = np.ascontiguousarray(layer(linear, name))
        convert.applyRGB(expected)
        np.testing.assert_allclose(layer(acescg, name), expected, rtol=1e-5, err_msg=name)
    np.testing.assert_array_equal(acescg["normal.X"], linear["normal.X"])
    ap1 = [0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767]
    assert list(header["chromaticities"]) == pytest.approx(ap1)


def test_one_file_has_the_raw_and_the_denoised_colour(cpu, exr):
    _, both = exr(aov=["color", "denoised"], denoise="builtin", background="transparent")
    for name, denoise in [("color", False), ("denoised", "builtin")]:
        _, alone = exr(denoise=denoise, background="transparent")
        np.testing.assert_array_equal(layer(both, name), layer(alone))
    np.testing.assert_array_equal(both["denoised.A"], both["A"])
    assert cpu.call("render", **SIZE, aov="denoised")["denoiser"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"compression": "dwaa", "aov": ["color", "cryptomatte_object"]}, "spoil cryptomatte"),
        ({"compression": "dwab", "passes": ["position"]}, "spoil position"),
        ({"color_space": "acescg", "aov": "variance"}, "color_space"),
        ({"format": "npy", "aov": "cryptomatte_material"}, "only an EXR"),
    ],
)
def test_what_a_file_cannot_hold_is_refused(cpu, exr, keys, words):
    assert words in cpu.error("render", **SIZE | {"format": "exr"} | keys).message


def test_keys_for_an_exr_warn_beside_a_png(cpu, exr):
    keys = {"compression": "piz", "color_space": "acescg", "frame": 0, "frame_rate": 24}
    assert [text.split()[0] for text in cpu.call("render", **SIZE, **keys)["warnings"]] == [*keys]


def test_a_frames_number_without_a_time_warns_in_an_animated_scene(cpu, exr):
    assert "warnings" not in cpu.call("render", **SIZE, format="exr", frame=3)
    moving = {"objects": {"ball": {"keyframes": {"time": [0, 1], "scale": [1, 2]}}}}
    (warning,) = cpu.call("render", **SIZE, format="exr", frame=3, patch=moving)["warnings"]
    assert "rest pose" in warning


def test_a_subscription_scales_the_new_passes(client):
    client.call("scene.load", document=STAGE)
    client.call("view.set", **SIZE, passes=["light:default"], overscan=4)
    aov = ["denoised", "cryptomatte_material", "light:default"]
    client.send("frame.subscribe", aov=aov, format="exr", max_width=16)
    event = next(m["params"] for m in iter(client.read, None) if m.get("method") == "frame")
    assert (event["aov"], event["denoiser"]) == (aov, "builtin")
    _, channels = read_exr(base64.b64decode(event["data"]))
    assert {values.shape for values in channels.values()} == {(13, 16)}


@pytest.mark.parametrize("compression", ["zip", "piz"])
def test_a_group_may_have_the_longest_name_in_any_letters(exr, compression):
    name = "é. " * 15 + "key"
    keys = {"patch": {"environment": {"group": name}}, "compression": compression}
    _, channels = exr(**keys, aov=["color", f"light:{name}"])
    np.testing.assert_array_equal(layer(channels, f"light:{name}")[0, 0], layer(channels)[0, 0])
