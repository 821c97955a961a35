"""Bump maps against the normals of closed forms."""

import numpy as np
import pytest
from documents import alone, facing_camera, lambert, picture, square, texture
from interchange import fbx
from models import write

SIDE = 64
X, Y = np.meshgrid((np.arange(SIDE) + 0.5) / SIDE * 2 - 1, 1 - (np.arange(SIDE) + 0.5) / SIDE * 2)
CLAMPED = {"wrap_u": "clamp", "wrap_v": "clamp"}


def centres(count):
    return (np.arange(count) + 0.5) / count


def heights(assets, values, **more):
    np.save(assets / "heights.npy", np.array(values, "f4"))
    return {"file": "heights.npy", **more}


def normals(renderer, document, camera=None, side=SIDE):
    settings = {"width": side, "height": side, "spp": 16, "aov": "normal", "filter": "box"}
    return picture(renderer, document, camera=camera or facing_camera(), **settings)


def slopes(renderer, material, shape=None, **options):
    """dz/dx and dz/dy of a surface that faces +Z."""
    found = normals(renderer, alone(shape or square("m"), lambert(1, **material)), **options)
    return -found[..., :2] / found[..., 2:]


@pytest.mark.parametrize(("repeats", "rotation"), [(1, 0), (2, 0), (1, 90)])
def test_a_sine_has_its_slopes_in_scene_units(renderer, assets, repeats, rotation):
    wave = 0.5 + 0.5 * np.sin(2 * np.pi * centres(64))
    bumps = heights(assets, [wave], scale=[repeats] * 2, rotation=rotation)
    found = slopes(renderer, {"bump_texture": bumps, "bump_height": 0.2})
    u = (1 - Y) / 2 if rotation else (X + 1) / 2
    along = 0.2 * 0.5 * np.pi * repeats * np.cos(2 * np.pi * repeats * u)
    expected = np.dstack([0 * along, -along] if rotation else [along, 0 * along])
    np.testing.assert_allclose(found, expected, atol=0.004 * repeats)


@pytest.mark.parametrize("instanced", [False, True])
def test_the_height_is_the_same_on_a_stretched_and_mirrored_object(renderer, assets, instanced):
    ramp = heights(assets, centres(64)[:, None] / 2 + centres(64) / 2, **CLAMPED)
    shape = square("m", scale=[-2, 4, 9])
    if instanced:
        np.save(assets / "once.npy", np.eye(4)[None])
        shape["instances"] = "once.npy"
    found = slopes(renderer, {"bump_texture": ramp, "bump_height": 1}, shape, side=8)
    np.testing.assert_allclose(found - [-0.5 / 4, -0.5 / 8], 0, atol=0.002)


def test_from_behind_a_bump_is_a_dent(renderer, assets):
    material = {"bump_texture": heights(assets, [centres(64)], **CLAMPED), "bump_height": 1}
    behind = facing_camera(0.5) | {"position": [0, 0, -5]}
    found = normals(renderer, alone(square("m"), lambert(1, **material)), behind, 4)
    np.testing.assert_allclose(found + np.array([-0.5, 0, 1]) / 1.25**0.5, 0, atol=0.003)


def test_a_ramp_in_latitude_tilts_a_sphere_s_normals(renderer, assets):
    ramp = heights(assets, centres(256)[:, None], **CLAMPED)
    document = alone({"sphere": {}}, lambert(1, bump_texture=ramp, bump_height=0.5))
    found = normals(renderer, document, facing_camera(0.5))
    smooth = np.dstack([X / 2, Y / 2, np.sqrt(1 - (X**2 + Y**2) / 4)])
    south = smooth * smooth[..., 1:2] - [0, 1, 0]
    expected = smooth - 0.5 / np.pi * south / np.linalg.norm(south, axis=2, keepdims=True)
    expected /= np.linalg.norm(expected, axis=2, keepdims=True)
    np.testing.assert_allclose(found, expected, atol=0.004)


def test_its_slopes_add_to_a_normal_map_s(renderer, assets):
    tilt = {"normal_texture": texture(assets, "tilt", [[[176, 204, 217]]])}
    bump = {"bump_texture": heights(assets, [centres(64)], **CLAMPED), "bump_height": -0.4}
    tilted, both = (
        slopes(renderer, maps, camera=facing_camera(0.5), side=4) for maps in (tilt, tilt | bump)
    )
    np.testing.assert_allclose(both - tilted - [-0.2, 0], 0, atol=0.003)


@pytest.mark.parametrize("codes", [16, 100])
def test_a_shallow_ramp_of_8_bits_has_no_steps(renderer, assets, codes):
    """With 16 codes, each terrace is several pixels wide."""
    ramp = np.round(codes * (0.8 * centres(256) + 0.6 * centres(256)[:, None]) + 20)
    bump = {"bump_texture": texture(assets, "ramp", ramp, **CLAMPED), "bump_height": 100 / codes}
    expected = np.array([0.8, -0.6]) * 100 / 255 / 2
    found = slopes(renderer, bump)[8:-8, 8:-8]
    assert np.abs(found - expected).max() < 0.05 * np.linalg.norm(expected)


def test_an_edge_of_8_bits_stays_sharp_and_its_surroundings_flat(renderer, assets):
    edge = texture(assets, "edge", np.tile(255 * (np.arange(64) >= 32), (64, 1)), **CLAMPED)
    found = slopes(renderer, {"bump_texture": edge, "bump_height": 0.002})[5, :, 0]
    assert found[31:33].sum() * 2 / SIDE == pytest.approx(0.002, rel=0.01)
    assert np.abs(np.delete(found, [31, 32])).max() < 1e-5


def test_large_texels_show_no_facets(renderer, assets):
    """The slope of a bilinear lookup would jump by 0.8 at each texel."""
    bumps = heights(assets, [[0, 1, 0, 1]])
    found = slopes(renderer, {"bump_texture": bumps, "bump_height": 0.2})[5, :, 0]
    assert np.ptp(found) > 0.7
    assert np.abs(np.diff(found)).max() < 0.06


@pytest.mark.parametrize("scale", [1, 3])
def test_an_obj_s_height_map_is_as_steep_at_any_scale(renderer, assets, scale):
    texture(assets, "grey_ramp", [np.arange(256)])
    write(assets / "bump.mtl", "newmtl a\nbump -bm 20 grey_ramp.png\n")
    corners = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
    write(assets / "bump.obj", f"mtllib bump.mtl\nusemtl a\n{corners}f 1/1 2/2 3/3 4/4\n")
    document = {"objects": {"a": {"file": "bump.obj", "scale": scale}}}
    found = normals(renderer, document, facing_camera(0.5), 4)
    np.testing.assert_allclose(-found[..., 0] / found[..., 2], 0.2, rtol=0.02)


def test_an_fbx_s_height_map_is_scaled_by_its_bump_factor(renderer, assets):
    texture(assets, "grey_ramp", [np.arange(256)])
    text = fbx(texture="grey_ramp.png", material={"BumpFactor": 20.0})
    write(assets / "bump.fbx", text.replace('3,2, "DiffuseColor"', '3,2, "Bump"'))
    renderer.call("scene.load", path="bump.fbx")
    found = renderer.picture(width=9, height=9, spp=1, aov="normal")[4, 4]
    assert np.hypot(*found[:2]) / found[2] == pytest.approx(0.2, rel=0.02)


def test_a_bumpy_white_ball_vanishes_in_a_furnace(renderer, assets):
    bumps = heights(assets, np.random.default_rng(0).random((16, 32)))
    document = alone({"sphere": {}}, lambert(1, bump_texture=bumps, bump_height=0.15))
    seen = picture(renderer, document, camera=facing_camera(0.6), spp=32)
    assert seen.mean() == pytest.approx(1, abs=0.01)
