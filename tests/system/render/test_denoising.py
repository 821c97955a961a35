"""The built-in denoiser."""

import io

import numpy as np
import pytest
from denoising import SIZE, check_cleans, check_cleans_a_caught_shadow, furnished
from documents import BALL, SMALL, lambert, lamp, quad
from PIL import Image

DENOISE = (False, "builtin")


@pytest.mark.slow
def test_the_built_in_filter_cuts_error_and_keeps_brightness(renderer, assets):
    check_cleans(renderer, assets, "builtin")


def test_the_built_in_filter_cleans_a_caught_shadow_in_alpha(renderer):
    check_cleans_a_caught_shadow(renderer, "builtin")
    renderer.call("scene.load", document=BALL)
    assert "denoiser" not in renderer.call("render", **SMALL, aov="alpha", denoise=True)


def test_denoising_leaves_the_samples_alone(renderer, assets):
    renderer.call("scene.load", document=furnished(assets))
    size = {**SIZE, "width": 37, "height": 23}
    renderer.call("view.set", view="clean", **size, spp=2)
    outputs = [{"denoise": "builtin"}, {}, {"aov": "depth", "denoise": "builtin"}]
    frame = renderer.call("frame.get", view="clean", wait=True, outputs=outputs)
    assert [output.get("denoiser") for output in frame["outputs"]] == ["builtin", None, None]
    renderer.call("view.set", view="clean", spp=5)
    continued = renderer.picture("frame.get", view="clean", wait=True)
    assert np.array_equal(continued, renderer.picture(**size, spp=5))
    renderer.call("view.delete", view="clean")


def psnr(client, reference, **request):
    """Of the tone-mapped picture."""
    return -10 * np.log10(np.mean((shown(client, **request) - reference) ** 2))


def shown(client, **request):
    png = client.call("render", **request, encoding="binary")["file"]
    return np.asarray(Image.open(io.BytesIO(png))) / 255


def product_shot(folder):
    """A glossy ball and a mirror ball on a finely patterned cloth, under a sky and a lamp. The
    guides show neither the highlight, the shadows nor the reflected pattern."""
    weave = np.random.default_rng(1).integers(60, 250, (48, 48, 3), dtype=np.uint8)
    Image.fromarray(weave).save(folder / "weave.png")
    materials = {
        "cloth": lambert(1, base_color_texture={"file": "weave.png"}),
        "paint": {"base_color": [0.02, 0.3, 0.05], "metallic": 0, "roughness": 0.2},
        "chrome": {"base_color": [0.9] * 3, "metallic": 1, "roughness": 0},
        "lamp": lamp(20),
    }
    objects = {
        "cloth": quad([-3, 0, 3], [6, 0, 0], [0, 0, -6], "cloth"),
        "paint": {"sphere": {"center": [-0.8, 0.7, 0], "radius": 0.7}, "material": "paint"},
        "chrome": {"sphere": {"center": [0.8, 0.7, 0], "radius": 0.7}, "material": "chrome"},
        "lamp": quad([-2, 4, 1], [1, 0, 0], [0, 0, 1], "lamp"),
    }
    return {
        "materials": materials,
        "objects": objects,
        "environment": {"color": [0.4, 0.4, 0.5]},
        "camera": {"position": [0, 2.5, 3], "target": [0, 0.5, 0], "fov": 35},
    }


@pytest.mark.slow
@pytest.mark.parametrize("scene", [product_shot, furnished])
def test_the_built_in_filter_does_no_harm(renderer, assets, scene):
    renderer.call("scene.load", document=scene(assets))
    view = {"width": 160, "height": 120, "region": [44, 44, 72, 32], "max_bounces": 2}
    reference = shown(renderer, **view, spp=768, seed=9)
    for spp, least_gain in [(4, 1), (16, 0.3), (64, 0), (256, -0.2)]:
        raw, clean = (psnr(renderer, reference, **view, spp=spp, denoise=d) for d in DENOISE)
        assert clean - raw >= least_gain, spp


def test_a_highlight_does_not_spread(renderer):
    """The highlight of a point light is hundreds of times as bright as the paint around it."""
    document = {
        "materials": {"paint": {"base_color": [0.02] * 3, "metallic": 0, "roughness": 0.08}},
        "objects": {"panel": quad([-2, -2, 0], [4, 0, 0], [0, 4, 0], "paint")},
        "lights": {"bulb": {"type": "point", "position": [0, 0, 2], "intensity": 20}},
        "environment": {"color": [1, 1, 1]},
        "camera": {"position": [0, 0, 2], "target": [0, 0, 0], "fov": 50},
    }
    renderer.call("scene.load", document=document)
    raw, clean = (renderer.picture(width=64, height=64, spp=16, denoise=d) for d in DENOISE)
    assert raw.max() > 300 * np.median(raw)
    assert clean.max() > 0.9 * raw.max()
    for radius in range(3, 30, 3):
        ring = np.hypot(*(np.indices((64, 64)) - 31.5)) // 3 == radius // 3
        assert clean[ring].mean() == pytest.approx(raw[ring].mean(), rel=0.05)
        assert clean[ring].max() < 1.2 * raw[ring].max()


def test_the_built_in_filter_fades_as_the_picture_converges(renderer, assets):
    renderer.call("scene.load", document=furnished(assets))
    view = {"width": 12, "height": 9, "max_bounces": 2}
    changes = []
    for spp in (4, 4096):
        raw, clean = (renderer.picture(**view, spp=spp, denoise=d) for d in DENOISE)
        changes.append(np.abs(clean - raw).mean() / raw.mean())
    assert changes[1] < 0.002 < 0.02 < changes[0]


@pytest.mark.parametrize("scale", [2.0**-12, 2.0**30])
def test_the_built_in_filter_treats_every_brightness_alike(renderer, assets, scale):
    pictures = []
    for factor in (1, scale):
        document = furnished(assets)
        document["materials"]["lamp"] = lamp(10 * factor)
        renderer.call("scene.load", document=document)
        pictures.append(renderer.picture(width=24, height=24, spp=4, denoise="builtin") / factor)
    assert np.allclose(*pictures, rtol=0.01, atol=1e-4)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (2, 2), (9, 1), (1, 9)])
def test_a_picture_too_small_to_show_its_noise_is_kept(renderer, assets, width, height):
    renderer.call("scene.load", document=furnished(assets))
    view = {"width": 64, "height": 64, "region": [20, 30, width, height], "spp": 4}
    raw, clean = (renderer.picture(**view, denoise=d) for d in DENOISE)
    assert np.all((clean >= 0.9 * raw.min()) & (clean <= 1.1 * raw.max()))
    if max(width, height) < 3:
        assert np.allclose(clean, raw)
