"""Subsurface scattering against a furnace, Chandrasekhar's half-space and Beer's law."""

import numpy as np
import pytest
from documents import alone, box, facing_camera, lambert, lamp, picture, square

DARK = {"color": [0, 0, 0]}


def skin(color, radius, **more):
    radii = np.broadcast_to(radius, 3).tolist()
    return lambert(0, base_color=color, subsurface=1, subsurface_radius=radii) | more


@pytest.mark.parametrize(
    "material",
    [
        skin([1, 1, 1], 1e-4),
        skin([1, 1, 1], [0.1, 0.03, 0.01], specular=1, roughness=0.4),
        skin([1, 1, 1], [3, 0.3, 0], subsurface_anisotropy=0.8),
        skin([1, 1, 1], 0.05, subsurface=0.5, specular=1, clearcoat=1, sheen_color=[1, 1, 1]),
    ],
)
@pytest.mark.parametrize("shape", [{"sphere": {}}, {"box": {"size": 1.6}, "rotation": [30, 40, 0]}])
def test_white_skin_vanishes_in_a_furnace(renderer, shape, material):
    result = picture(renderer, alone(shape, material), camera=facing_camera(0.6), spp=32)
    print(f"white skin reads {result.mean(axis=(0, 1))}")
    np.testing.assert_allclose(result.mean(axis=(0, 1)), 1, atol=0.025)


@pytest.mark.parametrize("anisotropy", [0, 0.6])
def test_a_half_space_reflects_its_base_color(renderer, anisotropy):
    color = [0.9, 0.5, 0.1]
    material = skin(color, [0.02, 0.01, 0.005], subsurface_anisotropy=anisotropy)
    document = alone(square("m", 100), material)
    result = picture(renderer, document, camera=facing_camera(), spp=64, max_bounces=1)
    np.testing.assert_allclose(result.mean(axis=(0, 1)), color, atol=0.025)


def test_a_thin_dark_slab_lets_through_what_is_not_scattered(renderer):
    """Of diffuse light, that is 2 E3 of the optical thickness."""
    radius = np.array([0.4, 0.1, 0.05])
    document = alone(box([-50, -50, 0], [50, 50, 0.1], "m"), skin([1e-4] * 3, radius))
    document["environment"] = DARK
    document["lights"] = {"sun": {"type": "sun", "direction": [0, 0, 1], "intensity": np.pi}}
    result = picture(renderer, document, camera=facing_camera(), spp=64)
    cosines = (np.arange(1000)[:, None] + 0.5) / 1000
    expected = np.mean(2 * cosines * np.exp(-0.1 / radius / cosines), axis=0)
    np.testing.assert_allclose(result.mean(axis=(0, 1)), expected, rtol=0.03)


def test_skin_under_a_sun_is_clean_and_keeps_its_highlight(renderer):
    """A sun of no size can be found only by next-event estimation, at the entry and the exit."""
    sun = {"sun": {"type": "sun", "direction": [0, 0, -1], "intensity": 1, "angle": 0}}
    results = []
    for subsurface in (0, 1):
        material = skin([0.8] * 3, 0.001, subsurface=subsurface, specular=1, roughness=0.2)
        document = alone(square("m", 100), material, environment=DARK, lights=sun)
        results.append(picture(renderer, document, camera=facing_camera(), spp=16))
    assert results[1].mean() == pytest.approx(results[0].mean(), 0.005)
    assert results[1].std() < 0.03 * results[1].mean()


def test_a_walk_ignores_other_objects_and_other_instances(renderer):
    material = skin([0.9, 0.6, 0.3], 0.3)
    plain = picture(renderer, alone({"sphere": {}}, material), camera=facing_camera(0.6), spp=32)
    nested = [np.eye(4).tolist(), np.diag([0.9, 0.9, 0.9, 1]).tolist()]
    document = alone({"sphere": {}, "instances": nested}, material)
    document["materials"]["lamp"] = lamp(5)
    document["objects"]["core"] = {"sphere": {"radius": 0.95}, "material": "lamp"}
    filled = picture(renderer, document, camera=facing_camera(0.6), spp=32)
    np.testing.assert_allclose(filled.mean(axis=(0, 1)), plain.mean(axis=(0, 1)), rtol=0.04)


def test_the_lobe_passes_count_subsurface_as_diffuse(renderer):
    view = {"camera": facing_camera(0.6), "spp": 4, "width": 8, "height": 8}
    color = picture(renderer, alone({"sphere": {}}, skin([0.8] * 3, 0.1, specular=1)), **view)
    diffuse, glossy = (
        renderer.picture(aov=f"{lobe}_direct", **view) for lobe in ("diffuse", "glossy")
    )
    np.testing.assert_allclose(diffuse + glossy, color, atol=1e-4)
    assert diffuse.mean() > 10 * glossy.mean() > 0
