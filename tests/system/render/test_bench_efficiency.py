"""The benchmark's estimates of time and error, on a renderer whose figures are known."""

import numpy as np
import pytest
from bench import efficiency

SIZE, SPP = (160, 90), 16
MEAN, SAMPLE_VARIANCE = 1, 0.16
EXPECTED_ERROR = SAMPLE_VARIANCE / SPP / (MEAN**2 + 0.01)


def render(size, spp, seed):
    """Takes three seconds, and a tenth of a second more for each sample."""
    shape = (size[1], size[0], 3)
    noise = np.random.default_rng([seed, spp]).normal(0, (SAMPLE_VARIANCE / spp) ** 0.5, shape)
    return 3 + spp / 10, MEAN + noise


def test_fixed_costs_and_the_noise_of_the_reference_are_left_out():
    measured = efficiency.measure(render, SIZE, SPP)
    assert measured.seconds.value == pytest.approx(SPP / 10)
    assert measured.trimmed_error.value == pytest.approx(EXPECTED_ERROR, rel=0.02)
    assert measured.full_error.value == pytest.approx(EXPECTED_ERROR, rel=0.02)


def test_fireflies_count_in_the_full_error_alone():
    def render_with_firefly(size, spp, seed):
        seconds, picture = render(size, spp, seed)
        picture[2 * seed, 2 * seed] += 100
        return seconds, picture

    measured = efficiency.measure(render_with_firefly, SIZE, SPP)
    firefly_error = 100**2 / (MEAN**2 + 0.01) / (SIZE[0] * SIZE[1] / 4)
    assert measured.trimmed_error.value == pytest.approx(EXPECTED_ERROR, rel=0.02)
    assert measured.full_error.value == pytest.approx(EXPECTED_ERROR + firefly_error, rel=0.05)
