"""Both denoisers. Open Image Denoise is tested where PHOTOND_OIDN names its library."""

import io
import os

import numpy as np
import pytest
from documents import BALL, SMALL, lambert, lamp, quad, room
from PIL import Image

SIZE = {"width": 128, "height": 128, "max_bounces": 3}


def furnished(folder):
    squares = np.indices((8, 8)).sum(axis=0) % 2 * 200 + 40
    Image.fromarray(squares.astype(np.uint8)).save(folder / "squares.png")
    board = lambert(1, base_color_texture={"file": "squares.png", "filter": "nearest"})
    objects = room("wall")
    objects["low2"]["material"] = "board"
    objects["panel"] = quad([-0.3, 0.99, -0.8], [0.6, 0, 0], [0, 0, 0.6], "lamp")
    objects["ball"] = {"sphere": {"center": [0.4, -0.7, -0.5], "radius": 0.3}, "material": "wall"}
    return {
        "materials": {"wall": lambert(0.7), "board": board, "lamp": lamp(10)},
        "objects": objects,
        "camera": {"position": [0, 0, 0.95], "target": [0, 0, 0], "fov": 80},
    }


def error_of(picture, reference):
    return np.mean((picture - reference) ** 2 / (reference**2 + 0.01))


def check_cleans(client, folder, denoiser):
    client.call("scene.load", document=furnished(folder))
    reference = client.picture(**SIZE, spp=64, seed=9)
    noisy = client.picture(**SIZE, spp=4)
    clean = client.picture(**SIZE, spp=4, denoise=denoiser)
    below_lamp = np.s_[32:]
    assert (
        error_of(clean[below_lamp], reference[below_lamp])
        < error_of(noisy[below_lamp], reference[below_lamp]) / 3
    )
    assert clean[below_lamp].mean() == pytest.approx(reference[below_lamp].mean(), rel=0.03)


@pytest.mark.slow
def test_the_built_in_filter_cuts_error_and_keeps_brightness(renderer, assets):
    check_cleans(renderer, assets, "builtin")


def check_cleans_a_caught_shadow(client, denoiser):
    """Under a uniform sky, a ball of radius 1 whose centre is h above a floor and d from a point of
    the floor takes h / d³ of that point's light."""
    height = 1.5
    floor = quad([-50, 0, 50], [100, 0, 0], [0, 0, -100], "floor")
    ball = {"sphere": {"center": [0, height, 0]}, "material": "black"}
    camera = {"position": [0, 5, 6], "target": [0, 0.5, 0], "fov": 35}
    document = {
        "materials": {"floor": lambert(0.5, shadow_catcher=True), "black": lambert(0)},
        "objects": {"floor": floor, "ball": ball},
        "environment": {},
        "camera": camera,
    }
    client.call("scene.load", document=document)
    view = {"width": 64, "height": 64, "spp": 8, "background": "transparent", "filter": "box"}
    position = client.picture(**view, aov="position")
    exact = height / np.linalg.norm(position - [0, height, 0], axis=2) ** 3
    ball_alone = client.picture(**view, aov="alpha", patch={"objects": {"floor": None}})
    on_floor = (ball_alone == 0) & (np.abs(position[..., 1]) < 1e-3)
    noisy, clean = (client.picture(**view, aov="alpha", denoise=d) for d in (False, denoiser))
    assert (clean - exact)[on_floor].std() < (noisy - exact)[on_floor].std() / 2.5
    assert clean[on_floor].mean() == pytest.approx(exact[on_floor].mean(), abs=0.015)
    assert np.all(clean[ball_alone == 1] == 1)
    png = client.call("render", **view, denoise=denoiser, encoding="binary")["file"]
    assert np.allclose(np.asarray(Image.open(io.BytesIO(png)))[..., 3] / 255, clean, atol=0.003)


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


def test_without_open_image_denoise_the_built_in_filter_runs(start_daemon, tmp_path):
    with start_daemon("--oidn-library", tmp_path / "absent.so").connect() as client:
        assert client.call("hello")["denoisers"] == ["builtin"]
        client.call("scene.load", document=BALL)
        assert client.call("render", **SMALL, denoise=True)["denoiser"] == "builtin"
        error = client.error("render", **SMALL, denoise="oidn")
        assert error.kind == "not_found"
        assert "absent.so" in str(error)


@pytest.mark.slow
def test_open_image_denoise_cleans_finished_pictures(start_daemon, tmp_path):
    library = os.environ.get("PHOTOND_OIDN")
    if not library:
        pytest.skip("set PHOTOND_OIDN to libOpenImageDenoise.so.2")
    with start_daemon("--assets", tmp_path, "--oidn-library", library).connect() as client:
        assert client.call("hello")["denoisers"] == ["builtin", "oidn"]
        check_cleans_a_caught_shadow(client, "oidn")
        check_cleans(client, tmp_path, "oidn")
        request = {**SIZE, "spp": 4, "region": [8, 16, 40, 32], "denoise": True, "tonemap": "none"}
        frame = client.call("render", **request, encoding="binary")
        assert frame["denoiser"] == "oidn"
        shown = np.asarray(Image.open(io.BytesIO(frame["file"]))) / 255
        linear = np.where(shown < 0.04045, shown / 12.92, ((shown + 0.055) / 1.055) ** 2.4)
        assert np.allclose(linear, client.picture(**request).clip(0, 1), atol=0.01)
        client.call("view.set", width=16, height=16, spp=1 << 30)
        assert client.call("frame.get", denoise=True)["denoiser"] == "builtin"
