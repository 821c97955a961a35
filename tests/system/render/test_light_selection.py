"""What the pilot learns of the lights lowers the noise, and changes neither the mean nor the bits
of a picture's parts."""

import numpy as np
import pytest
from documents import facing_camera, lambert, lamp, quad, square

# Far beyond the sample at which a picture of this size gets its pilot and its light grid.
PLANNED = {"first_sample": 1 << 20}
SETTINGS = {"width": 16, "height": 16, "camera": facing_camera(0.05, 0.5), "max_bounces": 1}


def under_a_roof(hidden):
    """A floor with one point light in the open, and brighter ones above a roof."""
    lights = {f"hidden{i}": {"position": [i - 3, 1, 3], "intensity": 30} for i in range(hidden)}
    return {
        "materials": {"clay": lambert(0.5)},
        "objects": {"floor": square("clay", 50), "roof": square("clay", 50, 2)},
        "lights": {"open": {"position": [0, 0, 1], "intensity": 2 * np.pi}, **lights},
    }


@pytest.mark.parametrize("hidden", [1, 6, 40])
def test_the_light_grid_spends_the_samples_on_the_light_that_is_seen(renderer, hidden):
    renderer.call("scene.load", document=under_a_roof(hidden))
    early = renderer.picture(**SETTINGS, spp=64, sampler="random")
    late = renderer.picture(**SETTINGS, **PLANNED, spp=64, sampler="random")
    assert late.mean() == pytest.approx(1, rel=0.015)
    assert late.std() < 0.6 * early.std()


def test_it_casts_few_shadow_rays_where_none_arrives(renderer):
    document = under_a_roof(0) | {"lights": {"sun": {"type": "sun", "direction": [0, 0, -1]}}}
    document["objects"]["roof"] = quad([-0.04, -9, 2], [9, 0, 0], [0, 18, 0], "clay")
    renderer.call("scene.load", document=document)
    settings = {**SETTINGS, "camera": facing_camera(0.5, 0.5), "spp": 64, "sampler": "random"}
    early, late = (renderer.call("render", **settings, **more)["rays"] for more in ({}, PLANNED))
    assert early - late > 0.2 * 16 * 16 * 64
    assert renderer.picture(**settings, **PLANNED)[:, :7].mean() == pytest.approx(
        0.5 / np.pi, rel=0.01
    )


def test_emitters_and_a_sky_keep_their_sum_under_mis(renderer):
    document = under_a_roof(0) | {"environment": "studio"}
    document["materials"]["lamp"] = lamp(3)
    document["objects"]["roof"] = square("clay", 3, 2)
    for i, height in enumerate([1, 1.5, 3, 3, 3]):
        document["objects"][f"lamp{i}"] = quad([i - 2, 1, height], [1, 0, 0], [0, -1, 0], "lamp")
    renderer.call("scene.load", document=document)
    settings = {**SETTINGS, "max_bounces": 3}
    early = np.mean([renderer.picture(**settings, spp=128, seed=seed) for seed in range(4)])
    assert renderer.picture(**settings, **PLANNED, spp=512).mean() == pytest.approx(early, rel=0.01)


def test_a_dim_lamp_leaves_the_samples_to_the_sun(renderer):
    document = under_a_roof(0)
    del document["objects"]["roof"]
    document["lights"]["sun"] = {"type": "sun", "direction": [0, 0, -1], "intensity": 2000 * np.pi}
    renderer.call("scene.load", document=document)
    early = renderer.picture(**SETTINGS, spp=64, sampler="random")
    late = renderer.picture(**SETTINGS, **PLANNED, spp=64, sampler="random")
    assert late.mean() == pytest.approx(1001, rel=0.005)
    assert late.std() < 0.3 * early.std()


def test_a_region_has_the_bits_of_the_whole_across_the_start_of_each_plan(renderer):
    renderer.call("scene.load", document=under_a_roof(6))
    on_card = renderer.call("hello")["device"] == "cuda"
    settings = {**SETTINGS, "first_sample": (65536 if on_card else 8192) - 5, "spp": 12}
    whole = renderer.picture(**settings)
    assert (renderer.picture(**settings, region=[2, 3, 5, 4]) == whole[3:7, 2:7]).all()


def test_the_pilot_needs_no_room_in_the_memory_budget(start_daemon):
    with start_daemon("--max-device-bytes", 1 << 16).connect() as client:
        client.call("scene.load", document=under_a_roof(6))
        result = client.picture(**SETTINGS, **PLANNED, spp=64)
    assert result.mean() == pytest.approx(1, rel=0.015)
