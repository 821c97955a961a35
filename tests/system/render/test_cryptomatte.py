"""Cryptomatte, against its specification, the colour's own coverage, and Blender's node."""

import os
import subprocess

import numpy as np
import pytest
from documents import facing_camera, lambert, lamp, quad, square
from exr_files import layer, manifest_of, matte, ranks_of, read_exr
from films import file_of
from harness import ROOT

BOTH = ["color", "cryptomatte_object", "cryptomatte_material"]
# Each object shines in one channel and reflects nothing, so that channel is its coverage.
SCENE = {
    "materials": {"red": lamp([1, 0, 0]), "green": lamp([0, 1, 0]), "blue": lamp([0, 0, 1])},
    "objects": {
        "hello": {
            "sphere": {"radius": 0.5},
            "material": "red",
            "keyframes": {"time": [0, 1], "translation": [[-0.5, 0, 1.5], [0.3, 0.2, 1.5]]},
        },
        "mädchen": square("green", 0.7, translation=[0.6, 0, 0]),
        "cube": square("blue", 1.5, z=-2),
    },
    "camera": {"position": [0, 0, 5], "target": [0, 0, 0], "aperture": 0.2},
}
BLURRED = {"width": 48, "height": 32, "spp": 64, "time": 0.5, "shutter": 0.6, "filter": "gaussian"}


def exr(renderer, **settings):
    return read_exr(file_of(renderer, **BLURRED | settings, format="exr", aov=BOTH))


def test_the_metadata_is_as_specified(cpu):
    cpu.call("scene.load", document=SCENE)
    header, channels = exr(cpu, spp=1, half=True)
    # The keys are those of files from Arnold and Blender.
    for key, name in [("3ae39a5", "CryptoObject"), ("be359d6", "CryptoMaterial")]:
        assert header[f"cryptomatte/{key}/name"] == name
        assert header[f"cryptomatte/{key}/hash"] == "MurmurHash3_32"
        assert header[f"cryptomatte/{key}/conversion"] == "uint32_to_float32"
        assert channels[f"{name}02.A"].dtype == np.float32
    # The values are those in the tests of the specification's reference implementation.
    expected = {"hello": 6.0705627102400005616e-17, "cube": -4.08461912519e15}
    expected["mädchen"] = 6.2361298211599995797e25
    assert manifest_of(header, "CryptoObject") == {
        name: f"{np.float32(value).view(np.uint32):08x}" for name, value in expected.items()
    }
    assert {"red", "green", "blue"} <= manifest_of(header, "CryptoMaterial").keys()


@pytest.mark.parametrize(
    "settings",
    [{}, {"spp": 3}, {"noise": 0.1, "sampler": "random"}, {"camera": {"near": 3.4}, "seed": 1}],
)
def test_a_matte_is_the_coverage_of_the_colours_own_rays(renderer, settings):
    renderer.call("scene.load", document=SCENE)
    header, channels = exr(renderer, **settings)
    color = layer(channels)
    things = [("hello", "red"), ("mädchen", "green"), ("cube", "blue")]
    # The inside of a sphere that the near plane has opened is dark.
    for channel, (key, material) in list(enumerate(things))["camera" in settings :]:
        coverage = matte(header, channels, "CryptoObject", key)
        np.testing.assert_array_equal(coverage, matte(header, channels, "CryptoMaterial", material))
        errors = abs(coverage - color[..., channel])
        # The first rays of a pixel and its neighbours may all miss the faintest fringe.
        assert np.mean(errors > 1e-6) < 0.01
        assert errors.max() <= 2 / 64
    _, coverages = ranks_of(channels, "CryptoObject")
    assert (np.diff(coverages, axis=0) <= 0).all()
    assert coverages[1].any()


def test_holdouts_and_objects_that_the_camera_does_not_see_have_no_matte(renderer):
    renderer.call("scene.load", document=SCENE)
    changes = {"hello": {"holdout": True}, "mädchen": {"visibility": {"camera": False}}}
    header, channels = exr(renderer, patch={"objects": changes})
    assert not any(matte(header, channels, "CryptoObject", key).any() for key in changes)
    cube = matte(header, channels, "CryptoObject", "cube")
    np.testing.assert_allclose(cube, channels["B"], atol=2 / 64)


def test_a_region_has_the_bits_of_the_whole(renderer):
    renderer.call("scene.load", document=SCENE)
    _, whole = exr(renderer, noise=0.1)
    _, part = exr(renderer, noise=0.1, region=[13, 9, 20, 11])
    for name, values in part.items():
        np.testing.assert_array_equal(values, whole[name][9:20, 13:33], err_msg=name)


def test_the_six_widest_of_many_objects_in_a_pixel_are_ranked(renderer):
    widths = np.array([1, 9, 2, 8, 3, 7, 4, 6, 5, 19]) / 32
    strips = {
        f"strip{i}": quad([left - 1, -2, 0], [width, 0, 0], [0, 4, 0], "m")
        for i, (left, width) in enumerate(zip(np.cumsum(widths) - widths, widths, strict=True))
    }
    document = {"materials": {"m": lambert(0.5)}, "objects": strips, "camera": facing_camera()}
    renderer.call("scene.load", document=document)
    header, channels = read_exr(file_of(renderer, width=1, height=1, format="exr", aov=BOTH))
    ids, coverages = ranks_of(channels, "CryptoObject")
    names = {int(bits, 16): name for name, bits in manifest_of(header, "CryptoObject").items()}
    assert [names[bits] for bits in ids.flat] == [f"strip{i}" for i in (9, 1, 3, 5, 7, 8)]
    np.testing.assert_allclose(coverages.ravel(), np.array([19, 9, 8, 7, 6, 5]) / 64, atol=1e-6)
    assert matte(header, channels, "CryptoMaterial", "m") == 1


@pytest.mark.heavy
def test_blenders_node_picks_an_object_by_name(cpu, tmp_path):
    python = os.environ.get("PHOTOND_BPY_PYTHON") or pytest.skip("PHOTOND_BPY_PYTHON is not set")
    cpu.call("scene.load", document=SCENE)
    data = file_of(cpu, **BLURRED, format="exr", aov=BOTH)
    (tmp_path / "in.exr").write_bytes(data)
    script = ROOT / "tests/system/support/blender_matte.py"
    arguments = [tmp_path / "in.exr", "48", "32", "CryptoObject", "hello", tmp_path / "matte.npy"]
    subprocess.run([python, script, *arguments], check=True, timeout=300)
    coverage = layer(read_exr(data)[1])[..., 0]
    assert np.count_nonzero((coverage > 0.05) & (coverage < 0.95)) > 100
    np.testing.assert_allclose(np.load(tmp_path / "matte.npy"), coverage, atol=2 / 64)
