"""Documents, checkpoints, parts and a state folder that release 0.1.0 wrote."""

import json
import shutil

import numpy as np
import pytest
from films import film, header_of, upload
from harness import ROOT, Daemon
from stored import document_text, passes

STORED = ROOT / "tests" / "stored" / "0.1.0"
SCENES = json.loads((STORED / "scenes.json").read_text())
CHECKPOINTS = json.loads((STORED / "checkpoints.json").read_text())
PICTURES = dict(np.load(STORED / "pictures.npz"))
FILM = {"width": 12, "height": 8, "spp": 32, "max_bounces": 4}


@pytest.fixture
def client(start_daemon):
    with start_daemon("--assets", STORED / "assets").connect() as connection:
        yield connection


@pytest.fixture
def state(tmp_path):
    return shutil.copytree(STORED / "state", tmp_path / "state")


@pytest.fixture
def node(start_daemon, state):
    """A daemon on a copy of the state folder, less the view that would keep it busy."""
    shutil.rmtree(state / "views")
    with start_daemon("--assets", STORED / "assets", "--state", state).connect() as connection:
        yield connection


def stored_text(name):
    return (STORED / "documents" / f"{name}.json").read_text(encoding="utf-8")


def assert_same_scene(result, stored):
    for key in stored.keys() - {"memory_bytes", "warnings", "bounds"}:
        assert result[key] == stored[key], key
    for end, corner in stored["bounds"].items():
        assert result["bounds"][end] == pytest.approx(corner, rel=1e-6, abs=1e-6)


def assert_alike(picture, stored):
    """The same but for noise: in the mean of each quarter."""
    height, width, _ = stored.shape
    now, then = (
        p[: height // 2 * 2, : width // 2 * 2]
        .reshape(2, height // 2, 2, width // 2, -1)
        .mean((1, 3))
        for p in (picture, stored)
    )
    np.testing.assert_allclose(now, then, rtol=0.1, atol=0.01)


@pytest.mark.parametrize("name", SCENES)
def test_the_same_requests_give_the_same_document_and_hash(client, name):
    scene = SCENES[name]
    results = [client.call("scene.load", **scene["load"])]
    results += [client.call("scene.edit", patch=patch) for patch in scene.get("edits", [])]
    for result, stored in zip(results, scene["results"], strict=True):
        assert_same_scene(result, stored)
        # The release advised on faint emitters. A model that is truly dark is now lit instead.
        lasting = [warning for warning in stored["warnings"] if "faint" not in warning]
        assert len(result["warnings"]) == len(lasting)
    assert document_text(client) == stored_text(name)


@pytest.mark.parametrize("name", SCENES)
def test_a_stored_document_has_its_hash_and_its_picture(client, name):
    result = client.call("scene.load", document=json.loads(stored_text(name)))
    assert_same_scene(result, SCENES[name]["results"][-1])
    assert document_text(client) == stored_text(name)
    now, then = passes(client, SCENES[name].get("settings", {})), PICTURES[f"scene {name}"]
    assert_alike(now[..., :3], then[..., :3])
    agree = np.isclose(now[..., 3], then[..., 3], rtol=1e-4) & (now == then)[..., 4:].all(axis=2)
    assert agree.mean() >= 0.99  # A ray may graze an edge.


def test_the_state_folder_lists_its_checkpoints(node):
    listed = {item["name"]: item["spp"] for item in node.call("checkpoint.list")["checkpoints"]}
    assert listed == {name: saved["request"]["spp"] for name, saved in CHECKPOINTS.items()}


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_checkpoint_opens_with_its_view_and_every_bit_of_its_samples(node, name):
    saved = CHECKPOINTS[name]
    loaded = node.call("checkpoint.load", view=name)
    assert (loaded["hash"], loaded["spp"]) == (saved["hash"], saved["request"]["spp"])
    view = node.call("view.get", view=name)
    for key in saved["view"].keys() - {"epoch", "revision", "camera"}:
        assert view[key] == saved["view"][key], key
    for key in ("matrix", "fov"):
        assert view["camera"][key] == pytest.approx(saved["view"]["camera"][key], abs=1e-9)
    for aov in ["color", "sample_count", *view["passes"]]:
        picture = node.picture("frame.get", view=name, aov=aov)
        np.testing.assert_array_equal(picture, PICTURES[f"checkpoint {name} {aov}"])


@pytest.mark.parametrize("name", sorted(CHECKPOINTS.keys() - {"adaptive"}))
def test_a_checkpoint_goes_on_as_if_merged_with_a_new_part(node, state, name):
    request = {**CHECKPOINTS[name]["request"], "scene": name}
    (path,) = (p for p in state.glob("checkpoints/*") if header_of(p.read_bytes())["scene"] == name)
    node.call("checkpoint.load", view=name)
    node.call("view.set", view=name, spp=96)
    rest = {"first_sample": request.get("first_sample", 0) + 32, "spp": 64}
    films = [upload(node, path.read_bytes()), upload(node, film(node, **request | rest))]
    for aov in ["color", *request.get("passes", [])]:
        resumed = node.picture("frame.get", view=name, wait=True, aov=aov)
        np.testing.assert_array_equal(resumed, node.picture("film.merge", films=films, aov=aov))
    resumed, whole = node.picture("frame.get", view=name), node.picture(**request | {"spp": 96})
    assert_alike(resumed, whole)
    if np.array_equal(node.picture(**request), PICTURES[f"checkpoint {name} color"]):
        np.testing.assert_array_equal(resumed, whole)


def test_an_adaptive_checkpoint_goes_on_only_where_noise_was_left(node):
    node.call("checkpoint.load", view="adaptive")
    node.call("view.set", view="adaptive", spp=128)
    resumed = node.picture("frame.get", view="adaptive", wait=True)
    counts = node.picture("frame.get", view="adaptive", aov="sample_count")
    before = PICTURES["checkpoint adaptive sample_count"]
    converged = before < 48
    assert converged.any()
    assert counts.max() > 48
    np.testing.assert_array_equal(counts[converged], before[converged])
    np.testing.assert_array_equal(
        resumed[converged], PICTURES["checkpoint adaptive color"][converged]
    )
    request = {**CHECKPOINTS["adaptive"]["request"], "spp": 128}
    assert_alike(resumed, node.picture(scene="adaptive", **request))


def stored_part(client, name):
    return upload(client, (STORED / "parts" / f"{name}.film").read_bytes())


@pytest.mark.parametrize("names", [("samples-12", "samples-0"), ("left", "right")])
def test_stored_parts_merge_to_the_bits_that_they_had(client, names):
    films = [stored_part(client, name) for name in names]
    assert client.call("film.merge", films=films)["exact"]
    np.testing.assert_array_equal(
        client.picture("film.merge", films=films), PICTURES["parts whole"]
    )


@pytest.fixture(params=["loaded", "edited"])
def edited_scene(request, client):
    """The scene of the parts, reached in either way."""
    if request.param == "loaded":
        client.call("scene.load", document=json.loads(stored_text("edited")))
        return
    client.call("scene.load", **SCENES["edited"]["load"])
    for patch in SCENES["edited"]["edits"]:
        client.call("scene.edit", patch=patch)


@pytest.mark.usefixtures("edited_scene")
def test_a_stored_range_of_samples_merges_with_a_new_one(client):
    rest = {**FILM, "first_sample": 12, "spp": 20}
    films = [stored_part(client, "samples-0"), upload(client, film(client, **rest))]
    frame = client.call("film.merge", films=films)
    assert (frame["spp"], frame["exact"]) == (32, False)
    merged, old = (
        client.picture("film.merge", films=films),
        client.picture("film.merge", films=films[:1]),
    )
    np.testing.assert_allclose(merged, (12 * old + 20 * client.picture(**rest)) / 32, rtol=1e-5)
    assert_alike(merged, PICTURES["parts whole"])
    if np.array_equal(client.picture(**FILM | {"spp": 12}), old):
        np.testing.assert_array_equal(merged, client.picture(**FILM))


@pytest.mark.usefixtures("edited_scene")
@pytest.mark.parametrize(
    ("name", "picture", "settings"),
    [("left", "whole", {}), ("adaptive-left", "adaptive-left", {"noise": 0.1})],
)
def test_a_stored_region_merges_with_a_new_one(client, name, picture, settings):
    right = film(client, **FILM, **settings, region=[5, 0, 7, 8])
    merged = client.picture("film.merge", films=[upload(client, right), stored_part(client, name)])
    np.testing.assert_array_equal(merged[:, :5], PICTURES[f"parts {picture}"][:, :5])
    np.testing.assert_array_equal(merged[:, 5:], client.picture(**FILM, **settings)[:, 5:])


def test_the_state_folder_resumes_its_view_and_its_uploads(state):
    (path,) = state.glob("views/*/*.film")
    saved = header_of(path.read_bytes())
    samples = saved["spp"]
    for _ in range(2):  # The second time from what this build has saved.
        with Daemon("--state", state) as daemon, daemon.connect() as client:
            view = client.call("view.get", view="hero")
            assert (view["scene"], view["ttl"], view["spp"]) == ("uploads", 1e6, 1 << 30)
            assert client.call("status")["views"][0]["spp"] >= samples
            client.until(lambda status, least=samples: status["views"][0]["spp"] > least)
            frame = client.call("frame.get", view="hero")
            assert frame["hash"] == saved["hash"]
            samples = frame["spp"]
            assert all(
                client.call("asset.has", hash=h)["complete"] for h in saved["uploads"].values()
            )
        assert "not resumed" not in daemon.log


def test_half_an_upload_in_the_state_folder_can_be_finished(node):
    hello = "sha256:2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"
    assert node.call("asset.has", hash=hello)["offset"] == 3
    assert node.call("asset.put", hash=hello, offset=3, size=5, data="bG8=")["complete"]
