"""Agreement with Mitsuba 3 and Embree, and between the back ends."""

import json
import subprocess

import numpy as np
import pytest
from bench import scenes as public
from documents import block_means, lambert
from harness import Daemon

MODELS = [
    public.CORNELL,
    "bench/cornell/CornellBox-Mirror.obj",
    "bench/cornell/CornellBox-Sphere.obj",
    "bench/cornell/CornellBox-Water.obj",
    public.SPONZA,
    public.HALL,
    public.VEACH,
    "bench/veach-bidir/veach-bidir.gltf",
    "bench/bunny/bun_zipper.ply",
    "bench/toycar/ToyCar.gltf",
]


@pytest.fixture(scope="module")
def mitsuba_cornell():
    """Mitsuba's own Cornell box: its picture, and the same scene as a document."""
    mi = pytest.importorskip("mitsuba")
    mi.set_variant("scalar_rgb")
    box = mi.cornell_box()
    box["integrator"] |= {"max_depth": 9, "rr_depth": 9}
    box["sensor"]["film"] |= {"width": 32, "height": 32, "rfilter": {"type": "box"}}
    box["sensor"]["sampler"] = {"type": "multijitter"}
    document = {"materials": {}, "objects": {}}
    for name, item in box.items():
        if name == "type" or item["type"] not in ("rectangle", "cube"):
            continue
        color = box[item["bsdf"]["id"]]["reflectance"]["value"]
        emission = item["emitter"]["radiance"]["value"] if "emitter" in item else [0, 0, 0]
        document["materials"][name] = lambert(0, base_color=color, emission=emission)
        cube = mi.load_dict({"type": item["type"], "to_world": item["to_world"]})
        mesh = {
            "positions": np.reshape(cube.vertex_positions_buffer(), (-1, 3)).tolist(),
            "triangles": np.reshape(cube.faces_buffer(), (-1, 3)).tolist(),
        }
        document["objects"][name] = {"mesh": mesh, "material": name}
    for name in ("white", "red", "green"):
        box[name] = {"type": "twosided", "inner": box[name]}
    document["camera"] = {"position": [0, 0, 3.9], "target": [0, 0, 0], "fov": box["sensor"]["fov"]}
    return np.array(mi.render(mi.load_dict(box), spp=16384)), document


@pytest.mark.statistical
def test_the_cornell_box_agrees_with_mitsuba(renderer, mitsuba_cornell):
    expected, document = mitsuba_cornell
    renderer.call("scene.load", document=document)
    result = renderer.picture(width=32, height=32, spp=16384, max_bounces=8, roulette_after=8)
    print(f"worst block: {np.abs(block_means(result, 4) / block_means(expected, 4) - 1).max():.2%}")
    np.testing.assert_allclose(block_means(result, 4), block_means(expected, 4), rtol=0.01)


@pytest.mark.statistical
@pytest.mark.parametrize("name", ["cornell", "sponza", "hall", "veach"])
def test_cuda_agrees_with_the_cpu_within_noise(cuda, cpu, scenes, name):
    def blocks(client, seeds):
        client.call("scene.load", document=public.PUBLIC[name](client))
        pictures = [client.picture(width=64, height=64, spp=128, seed=seed) for seed in seeds]
        means = np.array([block_means(picture, 8) for picture in pictures])
        return means.mean(axis=0), means.var(axis=0, ddof=1) / len(means)

    (a, a_variance), (b, b_variance) = blocks(cuda, range(16)), blocks(cpu, range(16, 32))
    deviations = (a - b) / np.sqrt(a_variance + b_variance + (0.002 * b) ** 2 + 1e-12)
    print(
        f"{name}: mean ratio {a.mean() / b.mean():.4f}, rms z {np.sqrt(np.mean(deviations**2)):.2f}"
    )
    assert np.abs(deviations).max() < 5.5
    assert np.sqrt(np.mean(deviations**2)) < 1.5


@pytest.mark.statistical
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("model", MODELS)
def test_traversal_agrees_with_embree_on_a_million_rays(request, binaries, scenes, device, model):
    if device == "cuda":
        request.getfixturevalue("gpu")
    command = [binaries / "compare_traversal", device, scenes, model, "1000000"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    print(model, device, report)
    assert report["hits"] > 100_000
    # A ray within rounding of a silhouette, or that starts on a surface, may go either way.
    assert report["differences"] <= 5


def test_the_gpus_box_test_finds_the_same_surfaces_as_the_simd_one(cpu, scenes):
    settings = {"width": 48, "height": 48, "spp": 8, "max_bounces": 1}
    with Daemon("--assets", scenes, env={"PHOTOND_NO_SIMD": "1"}) as d, d.connect() as portable:
        assert "portable" in portable.call("hello")["device_name"]
        pictures = []
        for client in (cpu, portable):
            client.call("scene.load", path=public.HALL)
            pictures.append(client.picture(**settings))
    assert np.isclose(*pictures, rtol=0.01, atol=1e-4).mean() > 0.99
