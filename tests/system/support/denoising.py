"""Scenes and checks that both denoisers are held to."""

import io

import numpy as np
import pytest
from documents import lambert, lamp, quad, room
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
