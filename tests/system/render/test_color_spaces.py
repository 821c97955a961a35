"""The colour spaces of textures and environments, against OpenColorIO's configuration for ACES."""

import json
from pathlib import Path

import numpy as np
import pytest
from documents import alone, facing_camera, lambert, lamp, picture, square, texture
from image_files import exr
from models import write

ocio = pytest.importorskip("PyOpenColorIO")
CONFIG = ocio.Config.CreateFromBuiltinConfig("studio-config-latest")
SCHEMA = json.loads((Path(__file__).parents[3] / "protocol/document.json").read_text())
NAMES = SCHEMA["definitions"]["texture_color_space"]["enum"]
# The names that mean something else in that configuration, or nothing.
ALIASES = {"srgb": "srgb_texture", "linear": "lin_rec709", "display_p3": "srgb_displayp3"}
CODES = np.array([[[200, 120, 90], [3, 9, 6]], [[0, 255, 0], [128, 128, 128]]])
AP0 = [0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767]
AP1 = [0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767]
REC2020 = [0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329]


def in_rec709(values, name):
    converted = np.array(values, "f4")
    processor = CONFIG.getProcessor(ALIASES.get(name.lower(), name), "lin_rec709")
    processor.getDefaultCPUProcessor().applyRGB(converted)
    return np.maximum(converted, 0)


def emitted(renderer, given):
    material = lamp(1, emissive_texture={**given, "filter": "nearest"})
    document = alone(square("m"), material, camera=facing_camera(), environment={"intensity": 0})
    return picture(renderer, document, width=2, height=2, spp=1, filter="box")


def opaque_exr(path, colors, chromaticities):
    samples = np.dstack([colors, np.ones(np.shape(colors)[:2])])
    write(path, exr(samples, chromaticities=chromaticities))
    return {"file": path.name}


def test_each_name_means_what_it_does_in_opencolorio(renderer, assets):
    np.save(assets / "floats.npy", (CODES / 255).astype("f4"))
    for given in (texture(assets, "codes", CODES), {"file": "floats.npy"}):
        for name in NAMES:
            found = emitted(renderer, {**given, "color_space": name})
            expected = in_rec709(CODES / 255, name)
            np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-4, err_msg=name)


@pytest.mark.parametrize(
    ("xy", "name"), [(AP0, "lin_ap0"), (AP1, "acescg"), (REC2020, "lin_rec2020")]
)
def test_an_exr_s_chromaticities_count_unless_a_space_is_stated(renderer, assets, xy, name):
    given = opaque_exr(assets / "wide.exr", CODES / 100, xy)
    np.testing.assert_allclose(emitted(renderer, given), in_rec709(CODES / 100, name), atol=2e-4)
    raw = emitted(renderer, {**given, "color_space": "raw"})
    np.testing.assert_allclose(raw, CODES / 100, rtol=1e-5)


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("layout", ["latlong", "cube", "faces"])
def test_an_environment_has_a_colour_space(renderer, assets, layout, stated):
    color = [0.9, 0.5, 0.2]
    texels = np.tile(color, (2, 2 if layout == "faces" else 12, 1))
    given = opaque_exr(assets / "sky.exr", texels, None if stated else AP1)
    sky = {"faces": ["sky.exr"] * 6} if layout == "faces" else {**given, "projection": layout}
    sky |= {"color_space": "acescg"} if stated else {}
    found = picture(renderer, {"environment": sky}, camera=facing_camera(), spp=1)
    np.testing.assert_allclose(found[0, 0], in_rec709(color, "acescg"), atol=2e-4)


def test_a_map_of_data_is_converted_only_if_it_states_a_space(renderer, assets):
    def normal(given):
        document = alone(square("m"), lambert(1, normal_texture=given), camera=facing_camera(0.5))
        return picture(renderer, document, aov="normal", width=2, height=2, spp=1)

    tilt = [[[0.7, 0.6, 0.9]]]
    plain = normal(opaque_exr(assets / "plain.exr", tilt, None))
    tagged = opaque_exr(assets / "tagged.exr", tilt, AP1)
    np.testing.assert_array_equal(normal(tagged), plain)
    converted = opaque_exr(assets / "converted.exr", in_rec709(tilt, "acescg"), None)
    stated = normal({**tagged, "color_space": "acescg"})
    np.testing.assert_allclose(stated, normal(converted), atol=1e-3)
    assert np.abs(stated - plain).max() > 0.02
