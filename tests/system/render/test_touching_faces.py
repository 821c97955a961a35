"""See-through faces that lie back to back are one layer."""

import numpy as np
import pytest
from documents import WHITE_SKY, facing_camera, glass, lambert, quad, square

VEIL = lambert(0, base_color=[0, 0, 0, 0.4], alpha_mode="blend")
VIEW = {"width": 16, "height": 16, "spp": 64}


def sheet(gap=0.0, **placement):
    """Two quads that face away from each other, and are cut along different diagonals."""
    return {
        "sheet": placement,
        "front": square("m", 9, parent="sheet"),
        "back": quad([9, -9, -gap], [-18, 0, 0], [0, 18, 0], "m", parent="sheet"),
    }


@pytest.mark.parametrize("tilt", [[0, 0, 0], [25, 40, 10], [170, 20, 0]])
@pytest.mark.parametrize(("gap", "passed"), [(0, 0.6), (0.002, 0.36)])
def test_a_camera_sees_through_one_layer_or_two(renderer, tilt, gap, passed):
    document = {"materials": {"m": VEIL}, "objects": sheet(gap, rotation=tilt)}
    renderer.call("scene.load", document={**document, "environment": WHITE_SKY})
    view = {**VIEW, "camera": facing_camera()}
    assert renderer.picture(**view).mean() == pytest.approx(passed, abs=0.015)
    assert renderer.picture(**view, aov="alpha").mean() == pytest.approx(1 - passed, abs=0.015)


@pytest.mark.parametrize(
    ("material", "passed"),
    [(VEIL, 0.6), (glass(thickness=0, ior=1, base_color=[0.5] * 3), 0.5)],
    ids=["blended", "thin glass"],
)
def test_a_sheet_casts_the_shadow_of_one_layer(renderer, material, passed):
    document = {
        "materials": {"m": material, "card": lambert(1)},
        "objects": {"card": square("card"), **sheet(translation=[0, 0, 3], rotation=[9, 7, 0])},
        "lights": {"sun": {"type": "sun", "direction": [0, 0, -1], "intensity": np.pi}},
        "camera": facing_camera(0.5, distance=1),
    }
    renderer.call("scene.load", document=document)
    assert renderer.picture(**VIEW, max_bounces=1).mean() == pytest.approx(passed, abs=0.015)


@pytest.mark.parametrize("pane", ["a pane", "z pane"])  # Ties between hits go by the key.
@pytest.mark.parametrize("gap", [0, 1e-6, -1e-6])
def test_a_pane_that_touches_a_roof_lets_no_light_through(renderer, pane, gap):
    document = {
        "materials": {"glass": glass(thickness=0), "card": lambert(1)},
        "objects": {
            "card": square("card"),
            "roof": square("card", 9, z=3),
            pane: square("glass", 9, z=3 - gap),
        },
        "lights": {"sun": {"type": "sun", "direction": [0.1, 0.2, -1], "intensity": np.pi}},
        "camera": facing_camera(0.5, distance=1),
    }
    renderer.call("scene.load", document=document)
    assert renderer.picture(**VIEW, max_bounces=1).max() == 0
