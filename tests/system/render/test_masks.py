"""Opacity micromaps spare most alpha tests their texture, and must change no bit."""

import numpy as np
import pytest
from documents import WHITE_SKY, facing_camera, lambert, picture, square, texture


def blobs(size, seed):
    """Smooth alpha with wide clear and opaque areas, which differ at the picture's edges."""
    y, x = np.mgrid[0 : 1 : size[1] * 1j, 0 : 1 : size[0] * 1j]
    a, b, c = np.random.default_rng(seed).uniform(3, 9, 3)
    alpha = np.clip(0.5 + 3 * (np.sin(a * x + c * y) + np.cos(b * y)), 0, 1)
    return np.dstack([np.full((*alpha.shape, 3), 255), np.round(255 * alpha)])


@pytest.mark.parametrize("wrap", ["repeat", "clamp", "mirror"])
@pytest.mark.parametrize(
    ("size", "mapping", "material", "place"),
    [
        ((64, 48), {}, {"alpha_mode": "mask"}, {}),
        (
            (7, 5),
            {"filter": "nearest", "scale": [2.5, -1.5], "offset": [-0.7, 1.2]},
            {"alpha_mode": "mask"},
            {},
        ),
        ((1100, 9), {"rotation": 30, "offset": [-7.3, 0.4]}, {"alpha_mode": "blend"}, {}),
        (
            (33, 600),
            {"scale": [3, 2]},
            {"alpha_mode": "mask", "alpha_cutoff": 0.2},
            {"scale": [-1, 1, 1]},
        ),
        ((40, 40), {}, {"alpha_mode": "mask", "base_color": [0, 0, 0, 0.6]}, {}),
    ],
)
def test_a_mask_cuts_the_same_holes_with_a_micromap_and_without(
    renderer, assets, wrap, size, mapping, material, place
):
    name = f"blobs-{size[0]}"
    mask = texture(assets, name, blobs(size, size[0]), wrap_u=wrap, wrap_v=wrap, **mapping)
    # A material whose alpha is the product of two varying maps has no micromap. This second map
    # varies, but only its opaque texel is ever read.
    second = [[[255] * 4, [255, 255, 255, 0]]]
    idle = texture(assets, "idle", second, scale=[0, 0], offset=[0.25, 0.5], filter="nearest")

    def render(**maps):
        document = {
            "materials": {"m": {**lambert(0), **material, **maps}},
            "objects": {"card": square("m", **place)},
            "environment": WHITE_SKY,
        }
        return picture(renderer, document, camera=facing_camera(), width=96, height=96, spp=4)

    expected = render(alpha_texture=mask, base_color_texture=idle)
    assert 0.1 < expected.mean() < 0.9
    assert (render(alpha_texture=mask) == expected).all()
    assert (render(base_color_texture=mask) == expected).all()
