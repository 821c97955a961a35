"""The Python client and the passes for compositing."""

import io

import numpy as np
import pytest
from documents import SMALL, alone, lamp
from PIL import Image

import photond


def test_the_passes_are_arrays_with_previews(daemon):
    with photond.connect(daemon.address) as api:
        api.load(alone({"sphere": {}}, lamp(0.5, group="ball_id")))
        ball = photond.light("ball_id")
        frame = api.render(**SMALL, aov=["color", "denoised", ball], denoise="builtin")
        np.testing.assert_array_equal(frame["color"], api.render(**SMALL).array)
        np.testing.assert_array_equal(frame["denoised"], api.render(**SMALL, denoise="builtin"))
        shown = Image.open(io.BytesIO(frame.output(ball)._repr_png_()))
        expected = api.render(**SMALL, aov=ball, format="png").array
        np.testing.assert_allclose(np.asarray(shown), expected, atol=1)
        with pytest.raises(photond.InvalidParamsError, match="holds no ids"):
            frame.ids(ball)
