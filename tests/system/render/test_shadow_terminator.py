"""A coarse mesh with smooth normals is shaded as the round surface that it stands for."""

import numpy as np
import pytest
from documents import facing_camera, lambert, lamp, quad

VIEW = {"width": 48, "height": 48, "max_bounces": 1}
FAR = 50


def coarse_ball(**more):
    polar, turn = np.mgrid[0.01 : np.pi - 0.01 : 8j, 0.2 : 2 * np.pi + 0.2 : 15j].reshape(2, -1)
    points = np.column_stack(
        [np.sin(polar) * np.sin(turn), np.cos(polar), np.sin(polar) * np.cos(turn)]
    )
    first = np.arange(8 * 15).reshape(8, 15)[:-1, :-1].reshape(-1, 1, 1)
    triangles = (first + np.array([[0, 15, 16], [0, 16, 1]])).reshape(-1, 3).tolist()
    mesh = {"positions": points.tolist(), "normals": points.tolist(), "triangles": triangles}
    return {"mesh": mesh, "material": "clay", **more}


def lighting(name, folder):
    """Each gives an irradiance of pi from +X."""
    if name == "sun of an environment":
        texels = np.zeros((64, 128), np.float32)
        texels[31:33, 31:33] = np.pi / 4 / (np.pi / 64) ** 2
        np.save(folder / "small_sun.npy", texels)
        return {"environment": {"file": "small_sun.npy"}}, {}, 1
    if name == "sphere":
        return {}, {"l": {"sphere": {"center": [FAR, 0, 0]}, "material": "lamp"}}, FAR**2
    if name == "three points":  # These need a light tree, as do the strips.
        point = {"position": [FAR, 0, 0], "intensity": np.pi * FAR**2 / 3}
        return {"lights": dict.fromkeys("abc", point)}, {}, 1
    strips = {f"l{i}": quad([FAR, i / 2 - 1, -1], [0, 0, 2], [0, 0.5, 0], "lamp") for i in range(4)}
    return {}, strips, np.pi * FAR**2 / 4


@pytest.mark.parametrize("name", ["sun of an environment", "sphere", "strips", "three points"])
def test_a_small_light_gives_lamberts_cosine(renderer, assets, name):
    keys, objects, radiance = lighting(name, assets)
    document = {
        "materials": {"clay": lambert(1), "lamp": lamp(radiance)},
        "objects": {"ball": coarse_ball(), **objects},
        "camera": facing_camera(0.6),
    }
    renderer.call("scene.load", document=document | keys)
    cosine = renderer.picture(**VIEW, spp=16, aov="normal")[..., 0]
    spp = 256 if "environment" in keys else 16
    np.testing.assert_allclose(renderer.picture(**VIEW, spp=spp)[..., 0], cosine.clip(0), atol=0.05)


def test_a_broad_light_is_not_offset(renderer, assets):
    """A mapped environment, which is sampled as a light, agrees with a plain one, which is not."""
    texels = np.ones((16, 32), np.float32)
    texels[:, :16] = 1.01
    np.save(assets / "nearly_plain.npy", texels)
    document = {"materials": {"clay": lambert(1)}, "objects": {"ball": coarse_ball()}}
    means = []
    for environment in [{"file": "nearly_plain.npy"}, {"intensity": 1.005}]:
        renderer.call("scene.load", document={**document, "environment": environment})
        means.append(renderer.picture(**VIEW, spp=64, camera=facing_camera(0.6)).mean())
    assert means[0] == pytest.approx(means[1], rel=0.002)
