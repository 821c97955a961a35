"""OpenVDB files, which vdb/make.py wrote with Blender's library, against the same grids as NPY."""

import contextlib
import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
from documents import WHITE_SKY, facing_camera, picture
from grids import nanovdb_bytes
from harness.client import RemoteError
from models import BINARIES, Imported, write

import photond

pytestmark = pytest.mark.skipif(
    not (BINARIES / "../lib/photond/openvdb.so").exists(), reason="this build has no OpenVDB"
)
GRIDS = gzip.decompress((Path(__file__).parent / "vdb/grids.vdb.gz").read_bytes())
VALUES = ((np.arange(13 * 5 * 9).reshape(13, 5, 9) * 7 % 31 + 1) / 31).T.astype("f4")
CORNER = np.array([-7, -2, -4])


def imported(folder, name, **options):
    write(folder / "grids.vdb", GRIDS)
    return Imported(folder / f"grids.vdb#{name}", "grid", **options)


def voxels(model):
    (image,) = model["images"]
    return model.array(image["texels"], image["depth"], image["height"], image["width"])


def test_a_vdb_renders_as_the_same_grid_in_nanovdb_does(renderer, assets):
    write(assets / "grids.vdb", GRIDS)
    write(assets / "same.nvdb", nanovdb_bytes(VALUES, 0.125, CORNER))
    a, b, c = (
        picture(
            renderer,
            {"media": {"cloud": {"file": file, "albedo": [0.5] * 3}}, "environment": WHITE_SKY},
            camera=facing_camera(),
            spp=4,
        )
        for file in ("grids.vdb", "same.nvdb", "same.nvdb#density")
    )
    assert a.min() < 0.9
    np.testing.assert_array_equal(a, b)
    np.testing.assert_array_equal(a, c)


@pytest.mark.parametrize(
    ("name", "expected"), [("half", VALUES.astype("f2")), ("double", 2 * VALUES)]
)
def test_a_grid_is_chosen_by_name_and_may_hold_halves_or_doubles(tmp_path, name, expected):
    np.testing.assert_array_equal(voxels(imported(tmp_path, name)), np.pad(expected, 1))


def test_the_transform_places_the_centres_of_the_voxels(tmp_path):
    *axes, origin = np.reshape(imported(tmp_path, "turned")["images"][0]["placement"], (4, 3))
    steps = np.array([[0, 0.25, 0], [-0.125, 0, 0], [0, 0, 0.5]])
    np.testing.assert_allclose(axes, steps * [[15], [7], [11]], atol=1e-12)
    np.testing.assert_allclose(origin, (CORNER - 1.5) @ steps + [1, 2, 3])


def test_active_tiles_are_filled_and_inactive_ones_are_empty(tmp_path):
    expected = np.pad(np.full((128, 128, 136), 0.5), 1)
    np.testing.assert_array_equal(voxels(imported(tmp_path, "tiles")), expected)
    refused = imported(tmp_path, "tiles", may_fail=True, max_texture_pixels=1 << 20)
    assert "138 x 130 x 130 is more than max_texture_pixels" in refused["error"]


def test_a_level_set_becomes_a_density_of_1_inside(tmp_path):
    ball = voxels(imported(tmp_path, "ball"))
    assert (ball.max(), ball[9, 9, 9]) == (1, 1)
    assert ball.sum() * 0.125**3 == pytest.approx(4 / 3 * np.pi, rel=0.01)


@pytest.mark.parametrize(
    ("name", "words"),
    [("frustum", "frustum"), ("velocity", 'named "velocity", only "double", "density", "half"')],
)
def test_a_grid_that_cannot_be_a_medium_is_refused(tmp_path, name, words):
    assert words in imported(tmp_path, name, may_fail=True)["error"]


def test_a_named_grid_is_uploaded_and_is_part_of_the_hash(client, start_daemon, tmp_path):
    write(tmp_path / "in/grids.vdb", GRIDS)
    hashes = []
    (tmp_path / "empty").mkdir()
    with photond.connect(start_daemon("--assets", tmp_path / "empty").address) as far:
        for name in ("half", "double"):
            text = f'{{"media": {{"a": {{"file": "grids.vdb#{name}"}}}}, "environment": {{}}}}'
            write(tmp_path / "in/a.json", text)
            hashes.append(far.load(tmp_path / "in/a.json", upload=True)["hash"])
            client.call("scene.load", path="in/a.json")
            document = client.call("scene.get")["document"]
            assert document["media"]["a"]["file"] == f"in/grids.vdb#{name}"
    assert hashes[0] != hashes[1]


@pytest.mark.slow
def test_a_damaged_file_never_harms_the_daemon(client, tmp_path):
    """OpenVDB trusts a file, so it is fuzzed here, in the importer's own process."""
    document = {"media": {"a": {"file": "bad.vdb"}}}
    write(tmp_path / "bad.vdb", GRIDS[: len(GRIDS) // 2])
    assert "it ends early" in client.error("scene.load", document=document).message
    rng = np.random.default_rng(0)
    for _ in range(16):
        data = np.frombuffer(GRIDS, np.uint8).copy()
        data[rng.choice(np.flatnonzero(data), 3)] = rng.integers(256, size=3)
        write(tmp_path / "bad.vdb", data.tobytes())
        with contextlib.suppress(RemoteError):
            client.call("scene.load", document=document)
            assert np.isfinite(client.picture(width=2, height=2, spp=1)).all()
    write(tmp_path / "bad.vdb", GRIDS)
    client.call("scene.load", document=document)


def test_without_the_module_the_error_says_what_to_do(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    shutil.copy(BINARIES / "photond", tmp_path / "bin")
    monkeypatch.setattr("models.BINARIES", tmp_path / "bin")
    assert "nanovdb_convert" in imported(tmp_path, "density", may_fail=True)["error"]
