"""A BVH that the device's kernels build gives the pictures of Embree's, to the bit.

PHOTOND_DEVICE_BVH chooses the builder, so that small scenes and the CPU run those kernels too.
"""

import numpy as np
import pytest
from models import sphere_ply

SETTINGS = {"width": 48, "height": 32, "spp": 4, "max_bounces": 3}


def ball(x, **more):
    return {"file": "ball.ply", "translation": [x, 0, 0], **more}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_loads_and_edits_keep_their_bits(request, start_daemon, tmp_path, device):
    if device == "cuda":
        request.getfixturevalue("gpu")
    (tmp_path / "ball.ply").write_bytes(sphere_ply(40))
    floor = {"quad": {"corner": [-9, -1, 9], "u": [18, 0, 0], "v": [0, 0, -18]}}
    objects = {"a": ball(0), "twin": ball(0, material="red"), "b": ball(2, scale=[-1, 1, 1])}
    document = {
        "materials": {"red": {"base_color": [1, 0, 0]}},
        "objects": objects | {"floor": floor, "bead": {"sphere": {"center": [1, 1, 0]}}},
        "camera": {"position": [1, 2, 6], "target": [1, 0, 0]},
        "environment": "auto",
    }
    # Enough copies become instances, whose BLAS is built apart.
    crowd = {f"c{i}": ball(i % 30 - 15, scale=[0.3, 0.3, 0.3 + i / 300]) for i in range(700)}
    edits = [{"b": {"translation": [2, 1, 0]}}, {"a": {"visible": False}}, crowd]
    pictures, facts = [], []
    for on_device in "01":
        environment = {"PHOTOND_DEVICE_BVH": on_device}
        daemon = start_daemon("--device", device, "--assets", tmp_path, env=environment)
        with daemon.connect() as client:
            facts.append(client.call("scene.load", document=document))
            pictures.append([client.picture(**SETTINGS)])
            for edit in edits:
                client.call("scene.edit", patch={"objects": edit})
                pictures[-1].append(client.picture(**SETTINGS))
    np.testing.assert_array_equal(*pictures)
    assert len({picture.tobytes() for picture in pictures[0]}) == 1 + len(edits)
    for key in ("bounds", "triangles", "skipped_triangles"):
        assert facts[0][key] == facts[1][key]
    assert facts[0]["memory_bytes"] != facts[1]["memory_bytes"], "both trees came from one builder"
