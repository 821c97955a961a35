"""Films: parts of a picture that are joined, or go on elsewhere."""

import copy
import itertools
import random
import struct

import numpy as np
import pytest
from documents import BALL, SMALL
from films import STAGE, file_of, film, header_of, sealed, upload, with_header
from harness import ROOT

SIZE = {"width": 23, "height": 17}
TILES = [[0, 0, 10, 17], [10, 0, 13, 6], [10, 6, 13, 11]]
RANGES = [{"first_sample": 0, "spp": 5}, {"first_sample": 5, "spp": 1}]
RANGES += [{"first_sample": 6, "spp": 10}]
PASSES = ["albedo", "normal", "alpha", "variance"]


def with_catcher():
    document = copy.deepcopy(STAGE)
    document["materials"]["clay"]["shadow_catcher"] = True
    return document


def parts_of(renderer, tiles=TILES, ranges=RANGES, **settings):
    parts = [
        film(renderer, **SIZE, region=tile, **samples, **settings)
        for tile, samples in itertools.product(tiles, ranges)
    ]
    random.Random(1).shuffle(parts)
    return parts


def merged(client, parts, **keys):
    return file_of(client, "film.merge", films=[upload(client, part) for part in parts], **keys)


@pytest.mark.parametrize("document", [STAGE, with_catcher()], ids=["plain", "catcher"])
@pytest.mark.parametrize("sampler", ["sobol", "random"])
def test_parts_join_to_the_bytes_of_one_render(renderer, document, sampler):
    renderer.call("scene.load", document=document)
    settings = {"passes": PASSES, "filter": "gaussian", "sampler": sampler, "exposure": -1}
    parts = parts_of(renderer, **settings)
    wanted = [{"format": "film"}, {"format": "png"}, {"format": "exr"}, {"denoise": "builtin"}]
    wanted += [{"format": "npy", "aov": aov} for aov in ["color", "depth", "object_id", *PASSES]]
    for keys in wanted:
        whole = file_of(renderer, **SIZE, spp=16, **settings, **keys)
        assert merged(renderer, parts, **keys) == whole, keys


def test_a_node_with_no_scene_merges_in_any_grouping(renderer, client):
    renderer.call("scene.load", document=with_catcher())
    columns = [merged(client, parts_of(renderer, [tile]), format="film") for tile in TILES]
    assert merged(client, columns, format="film") == film(renderer, **SIZE, spp=16)
    frame = client.call("film.merge", films=[upload(client, column) for column in columns[1:]])
    assert (frame["width"], frame["height"], frame["spp"], frame["exact"]) == (13, 17, 16, True)
    assert frame["hash"] == renderer.call("scene.get")["hash"]
    assert client.call("status")["scenes"] == []
    client.until(lambda status: status["memory"]["device_used_bytes"] == 0)


def test_exposure_may_change_at_the_merge(client):
    client.call("scene.load", document=STAGE)
    look = {"exposure": 2, "tonemap": "agx"}
    assert merged(client, parts_of(client), **look) == file_of(client, **SIZE, spp=16, **look)


def test_regions_with_a_noise_target_join(renderer):
    renderer.call("scene.load", document=STAGE)
    parts = parts_of(renderer, ranges=[{"spp": 96}], noise=0.1)
    for aov in ("color", "sample_count"):
        whole = file_of(renderer, **SIZE, spp=96, noise=0.1, format="npy", aov=aov)
        assert merged(renderer, parts, format="npy", aov=aov) == whole
    counts = renderer.picture(**SIZE, spp=96, noise=0.1, aov="sample_count")
    assert counts.min() < counts.max()


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"first_sample": 3}, "films[1]: it overlaps films[0]"),
        ({"first_sample": 0}, "films[1]: it overlaps films[0]"),
        ({"first_sample": 0, "region": [3, 3, 2, 2]}, "overlaps"),
        ({"first_sample": 5}, "a part is missing"),
        ({"region": [0, 0, 8, 12]}, "a part is missing"),
        ({"seed": 1}, "its seed is not"),
        ({"width": 17, "camera": STAGE["camera"]}, "its width is not"),
        ({"max_bounces": 2}, "its max_bounces is not"),
        ({"passes": ["albedo"]}, "its passes is not"),
        ({"time": 0}, "its time is not"),
        ({"camera": {"fov": 40.00000000000001}}, "its camera is not"),
        ({"patch": {"environment": {"color": [1, 1, 1]}}}, "its scene is not"),
    ],
)
def test_parts_that_do_not_fit_are_refused(client, other, words):
    client.call("scene.load", document=STAGE)
    parts = [film(client, **SMALL), film(client, **{**SMALL, "first_sample": 4, **other})]
    error = client.error("film.merge", films=[upload(client, part) for part in parts])
    assert error.kind == "conflict"
    assert words in error.message


def test_a_part_of_another_build_works_and_is_not_exact(client):
    client.call("scene.load", document=STAGE)
    foreign = upload(client, with_header(film(client, **SMALL), maker="another"))
    ours = upload(client, film(client, **SMALL, first_sample=4))
    frame = client.call("film.merge", films=[foreign, ours], format="film", encoding="binary")
    assert (frame["spp"], frame["exact"], header_of(frame["file"])["exact"]) == (8, False, False)
    assert client.call("checkpoint.load", upload=foreign)["exact"] is False
    assert client.call("frame.get")["exact"] is False
    client.call("view.set", seed=1)
    assert client.call("frame.get")["exact"] is True


def test_a_part_of_the_card_goes_on_on_the_cpu(cuda, client):
    cuda.call("scene.load", document=STAGE)
    part = upload(client, film(cuda, **SIZE, spp=256))
    assert client.call("checkpoint.load", upload=part)["exact"] is False
    client.call("view.set", spp=512)
    both = client.picture("frame.get", wait=True)
    assert both.mean() == pytest.approx(cuda.picture(**SIZE, spp=512).mean(), rel=0.02)


@pytest.mark.parametrize(
    "settings",
    [{"first_sample": 7, "region": [2, 3, 9, 8], "passes": PASSES}, {"noise": 0.1}],
    ids=["a box", "noise"],
)
@pytest.mark.parametrize(
    "camera", [{"fov": 30}, {"matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0.1, 1, 7, 1]}]
)
def test_a_part_goes_on_on_a_node_with_nothing(renderer, start_daemon, tmp_path, settings, camera):
    renderer.call("scene.load", scene="shot", document=STAGE)
    request = {**SIZE, "scene": "shot", "camera": camera, **settings}
    node = start_daemon("--state", tmp_path, "--device", renderer.call("hello")["device"])
    with node.connect() as client:
        loaded = client.call(
            "checkpoint.load", upload=upload(client, film(renderer, **request, spp=21))
        )
        assert (loaded["scene"], loaded["spp"], loaded["exact"]) == ("shot", 21, True)
        assert client.call("view.set", spp=70)["epoch"] == loaded["epoch"]
        assert film(client, "frame.get", wait=True) == film(renderer, **request, spp=70)
    renderer.call("scene.unload", scene="shot")


def test_damage_is_refused_and_changes_nothing(client):
    client.call("scene.load", document=STAGE)
    good = film(client, **SMALL)
    settings = header_of(good)["settings"]
    client.call("scene.load", document=BALL)
    before = client.call("view.get")
    rng = random.Random(0)
    damaged = [good[:size] for size in (0, 7, 15, 16, 200, len(good) - 33, len(good) - 1)]
    for at in [*range(16), *rng.sample(range(len(good)), 30), len(good) - 1]:
        damaged.append(good[:at] + bytes([good[at] ^ 1 << rng.randrange(8)]) + good[at + 1 :])
    damaged += [good + b"\0", sealed(good[:-90]), with_header(good, spp=5)]
    damaged += [with_header(good, document_bytes=2), with_header(good, catches_shadows=True)]
    for changes in ({"width": 17}, {"height": 11}, {"region": [9, 9, 9, 9]}, {"width": -1}):
        damaged.append(with_header(good, settings={**settings, **changes}))
    for data in damaged:
        name = upload(client, data)
        error = client.error("checkpoint.load", upload=name)
        assert (error.kind, name in error.message) == ("bad_file", True)
        assert "films[1]" in client.error("film.merge", films=[upload(client, good), name]).message
    newer = upload(client, sealed(good[:8] + struct.pack("<I", 3) + good[12:-32]))
    assert "version 3" in client.error("checkpoint.load", upload=newer).message
    vast = with_header(good, settings={**settings, "width": 65500, "height": 65500})
    assert "max_pixels" in client.error("checkpoint.load", upload=upload(client, vast)).message
    assert client.call("view.get") == before


def test_a_film_is_one_of_several_outputs(client):
    client.call("scene.load", document=STAGE)
    frame = client.call("render", **SMALL, outputs=[{"format": "film"}, {}], encoding="binary")
    size = frame["outputs"][0]["bytes"]
    assert merged(client, [frame["file"][:size]]) == frame["file"][size:]
    assert (
        "passes"
        in client.error(
            "film.merge", films=[upload(client, frame["file"][:size])], aov="albedo"
        ).message
    )
    assert client.error("frame.subscribe", format="film").kind == "invalid_params"
    assert client.error("film.merge", films=["sha256:" + "0" * 64]).kind == "not_found"


def test_a_film_of_version_1_opens(client):
    """Three samples of an empty sky, with every layer, and a noise target."""
    name = upload(client, (ROOT / "tests" / "stored" / "sky-v1.film").read_bytes())
    sky = np.broadcast_to([0.25, 0.5, 1000], (2, 3, 3))
    np.testing.assert_array_equal(client.picture("film.merge", films=[name]), sky)
    assert client.call("checkpoint.load", upload=name)["spp"] == 3
    assert client.call("view.set", spp=8)["camera"]["fov"] == 25
    np.testing.assert_array_equal(client.picture("frame.get", wait=True), sky)
