"""Light groups and lobe passes: the shares of the colour."""

import copy
import itertools
import struct

import numpy as np
import pytest
from documents import alone, facing_camera, glass, lambert, lamp, picture, quad, square
from exr_files import layer, read_exr
from films import file_of, film, header_of, upload

SIZE = {"width": 20, "height": 14}
LOBES = [
    f"{lobe}_{kind}"
    for lobe in ("diffuse", "glossy", "transmission", "volume")
    for kind in ("direct", "indirect")
] + ["emission", "background"]
GROUPS = ["light:default", "light:key", "light:panel", "light:sky", "light:sun"]
STAGE = {
    "materials": {
        "floor": {"base_color": [0.7, 0.3, 0.2], "metallic": 0, "roughness": 0.3},
        "glass": glass(roughness=0.3),
        "lamp": lamp([6, 9, 30], group="panel"),
    },
    "objects": {
        "floor": quad([-4, 0, 4], [8, 0, 0], [0, 0, -8], "floor"),
        "ball": {"sphere": {"center": [0, 1, 0], "radius": 1}, "material": "glass"},
        "panel": quad([-1, 2.8, -1], [2, 0, 0], [0, 0, 2], "lamp"),
    },
    "lights": {
        "key": {"position": [3, 3, 2], "intensity": 20, "group": "key"},
        "fill": {"position": [-3, 2, 2], "intensity": 10},
        "sun": {"type": "sun", "direction": [0.3, -1, 0.5], "angle": 30, "group": "sun"},
    },
    "environment": {"color": [0.1, 0.2, 0.3], "group": "sky"},
    "camera": {"position": [0, 2, 6], "target": [0, 1, 0]},
}
FOG = {"density": 0.2, "bounds": {"min": [-3, 0, -3], "max": [3, 2, 3]}}


def stage(fog=False, catcher=False):
    document = copy.deepcopy(STAGE) | ({"media": {"fog": FOG}} if fog else {})
    document["materials"]["floor"]["shadow_catcher"] = catcher
    return document


def passes_of(renderer, aov, **settings):
    _, channels = read_exr(file_of(renderer, **SIZE | settings, format="exr", aov=aov))
    return {name: layer(channels, name) for name in aov}


def studio():
    """With a soft box that the camera sees, a backdrop, a holdout and a shadow catcher."""
    document = stage(catcher=True)
    soft_box = {"type": "area", "size": [1, 1], "position": [-2, 1, -1], "direction": [1, 0, 1]}
    document["lights"]["key"] |= soft_box | {"visibility": {"camera": True}}
    document["environment"]["backdrop"] = {"color": [0.5, 0.1, 0.1]}
    document["objects"]["card"] = square("floor", 0.5, translation=[2, 1, 0], holdout=True)
    return document


@pytest.mark.parametrize("document", [stage(), stage(fog=True), stage(catcher=True), studio()])
@pytest.mark.parametrize(
    "settings",
    [
        {"light_tracing": "never"},
        {"light_tracing": "always", "clamp": 0.5},
        {"light_tracing": "always", "noise": 0.2},
    ],
)
def test_the_shares_sum_to_a_colour_that_keeps_its_bits(renderer, document, settings):
    renderer.call("scene.load", document=document)
    own = ["color", "variance"] if "noise" in settings else ["color"]
    plain = passes_of(renderer, own, spp=20, **settings)
    split = passes_of(renderer, own + GROUPS + LOBES, spp=20, **settings)
    for name in own:
        np.testing.assert_array_equal(split[name], plain[name])
    for shares in (GROUPS, LOBES):
        total = sum(split[name] for name in shares)
        np.testing.assert_allclose(total, plain["color"], rtol=2e-6, atol=1e-9)
    # A pass does not depend on which others are asked for.
    for name, values in passes_of(renderer, GROUPS[1:3] + LOBES[2:3], spp=20, **settings).items():
        np.testing.assert_array_equal(values, split[name])
    if "media" in document:
        # Light that leaves a solid has been refracted twice.
        assert [name for name in GROUPS + LOBES if not split[name].any()] == ["transmission_direct"]


@pytest.mark.parametrize("light_tracing", ["never", "always"])
def test_a_group_is_the_picture_of_its_lights_alone(renderer, light_tracing):
    renderer.call("scene.load", document=STAGE)
    settings = SIZE | {"spp": 128, "light_tracing": light_tracing}
    groups = passes_of(renderer, GROUPS, **settings)
    switches = {
        "light:default": ("lights", {"fill": {"visible": False}}),
        "light:key": ("lights", {"key": {"visible": False}}),
        "light:sun": ("lights", {"sun": {"visible": False}}),
        "light:panel": ("materials", {"lamp": {"emission": [0, 0, 0]}}),
        "light:sky": ("environment", {"color": [0, 0, 0]}),
    }
    for name, values in groups.items():
        patch = {}
        for table, change in (switches[other] for other in GROUPS if other != name):
            patch.setdefault(table, {}).update(change)
        expected = renderer.picture(**settings, patch=patch).mean(axis=(0, 1))
        np.testing.assert_allclose(values.mean(axis=(0, 1)), expected, rtol=0.08, err_msg=name)


def test_the_glossy_pass_of_plastic_is_the_picture_of_black_plastic(renderer):
    plastic = {"base_color": [0.8, 0.4, 0], "metallic": 0, "roughness": 0.4}
    document = alone(square("m", 5), plastic, camera=facing_camera())
    document["lights"] = {"sun": {"type": "sun", "direction": [0.3, 0, -1], "angle": 20}}
    renderer.call("scene.load", document=document)
    lobes = passes_of(renderer, LOBES, spp=128)
    black = renderer.picture(**SIZE, patch={"materials": {"m": {"base_color": [0, 0, 0]}}})
    np.testing.assert_allclose(lobes["glossy_direct"].mean((0, 1)), black.mean((0, 1)), rtol=0.01)
    assert not lobes["diffuse_direct"][..., 2].any()
    assert [name for name in LOBES if lobes[name].any()] == ["diffuse_direct", "glossy_direct"]


@pytest.mark.parametrize(
    ("material", "expected"),
    [
        (lambert(0.5), ["diffuse_direct"]),
        (lambert(0.5, diffuse_transmission=1), ["diffuse_direct"]),
        ({"metallic": 1, "roughness": 0}, ["glossy_direct"]),
        (glass(), ["glossy_direct", "transmission_direct"]),
        (lamp(2), ["emission"]),
        (lambert(0.5, unlit=True), ["emission"]),
    ],
)
def test_each_material_has_its_lobes(renderer, material, expected):
    renderer.call("scene.load", document=alone(square("m", 5), material, camera=facing_camera()))
    lobes = passes_of(renderer, LOBES, spp=8)
    assert [name for name in LOBES if lobes[name].any()] == expected


@pytest.mark.parametrize("light_tracing", ["never", "always"])
def test_direct_light_is_that_of_one_bounce(renderer, light_tracing):
    settings = SIZE | {"spp": 128, "light_tracing": light_tracing}
    once = picture(renderer, stage(fog=True), **settings, max_bounces=1)
    direct = [name for name in LOBES if "indirect" not in name]
    total = sum(passes_of(renderer, direct, **settings).values())
    np.testing.assert_allclose(total.mean(axis=(0, 1)), once.mean(axis=(0, 1)), rtol=0.01)


@pytest.mark.parametrize("document", [stage(), stage(catcher=True)])
def test_all_passes_merge_and_resume_to_the_same_bytes(renderer, document):
    renderer.call("scene.load", document=document)
    passes = [*GROUPS, *LOBES, "cryptomatte_object", "cryptomatte_material", "variance"]
    camera = {"aperture": 0.2, "focal_length": 30, "sensor_width": 24}
    settings = SIZE | {"passes": passes, "overscan": 2, "frame": 7, "frame_rate": 25}
    settings |= {"camera": camera, "light_tracing": "always"}
    parts = [
        upload(renderer, film(renderer, **settings, region=region, first_sample=first, spp=spp))
        for region, (first, spp) in itertools.product(
            [[0, 0, 11, 18], [11, 0, 13, 18]], [(0, 5), (5, 19)]
        )
    ]
    for keys in ({"format": "exr"}, {"format": "exr", "aov": GROUPS}):
        whole = file_of(renderer, **settings, spp=24, **keys)
        assert file_of(renderer, "film.merge", films=parts, **keys) == whole, keys
    joined = upload(renderer, film(renderer, "film.merge", films=parts))
    assert file_of(renderer, "film.merge", films=[joined], **keys) == whole
    begun = upload(renderer, film(renderer, **settings, spp=5))
    renderer.call("checkpoint.load", upload=begun, view="resumed")
    renderer.call("view.set", view="resumed", spp=24)
    resumed = file_of(renderer, "frame.get", view="resumed", wait=True, format="exr")
    renderer.call("view.delete", view="resumed")
    assert resumed == file_of(renderer, **settings, spp=24, format="exr")


def test_a_film_has_the_lowest_version_that_holds_it(cpu):
    cpu.call("scene.load", document=STAGE)
    news = [{"passes": ["light:key"]}, {"passes": ["emission"]}, {"overscan": 1}, {"frame": 0}]
    for keys, version in [({"passes": ["albedo"]}, 1), *((keys, 2) for keys in news)]:
        data = film(cpu, **SIZE, spp=1, **keys)
        assert struct.unpack_from("<I", data, 8) == (version,), keys
    assert not {"overscan", "frame"} & header_of(film(cpu, **SIZE, spp=1))["settings"].keys()
    parts = [
        upload(cpu, film(cpu, **SIZE, spp=1, first_sample=i, passes=[name]))
        for i, name in enumerate(GROUPS[:2])
    ]
    assert "its passes is not" in cpu.error("film.merge", films=parts).message
    assert '"light:sky"' in cpu.error("film.merge", films=parts[:1], aov="light:sky").message


def test_a_batch_has_the_arrays_of_renders(renderer):
    renderer.call("scene.load", document=alone({"sphere": {}}, lamp(2, group="ball")))
    settings = SIZE | {"spp": 2, "denoise": False}
    aov, variants = ["light:ball", "light:default", "emission"], [{"seed": 1}, {"seed": 2}]
    batch = renderer.call("batch", **settings, aov=aov, variants=variants)
    assert sorted(array["aov"] for array in batch["arrays"]) == sorted(aov)
    for array in batch["arrays"]:
        values = np.ndarray(array["shape"], "f4", batch["file"], array["offset"])
        np.testing.assert_array_equal(
            values[1], renderer.picture(**settings, seed=2, aov=array["aov"])
        )
    assert "EXR" in renderer.error("batch", aov="cryptomatte_object", variants=variants).message


def test_wrong_groups_are_refused(client):
    client.call("scene.load", document=STAGE)
    for method, keys in [("render", {"aov": "light:kye"}), ("view.set", {"passes": ["light:kye"]})]:
        assert 'the nearest is "key"' in client.error(method, **keys).message
    for name in ("light", "light:", "light:" + "x" * 64, "lights:key"):
        assert 'starts with "light:"' in client.error("render", aov=name).message
    many = [f"light:{i}" for i in range(34)]
    for keys in ({"aov": many, "format": "exr"}, {"passes": many}):
        assert "at most 33 light groups" in client.error("render", **keys).message
    client.call("view.set", **SIZE, spp=1, passes=["light:key"])
    assert '"light:sky"' in client.error("frame.get", aov="light:sky").message
    client.call("scene.edit", patch={"lights": {"key": None}})
    assert not client.picture("frame.get", aov="light:key", wait=True).any()
