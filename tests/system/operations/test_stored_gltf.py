"""Films that release 0.1.0 made of glTF files, of which it read less than is read now."""

import shutil

import numpy as np
import pytest
from films import film, header_of, upload
from harness import ROOT

FILM = {"width": 12, "height": 8, "max_bounces": 4}


@pytest.fixture
def stored(client, tmp_path):
    """Uploads a film, and gives its hash and header."""
    shutil.copytree(ROOT / "tests/stored/0.1.0/gltf", tmp_path, dirs_exist_ok=True)

    def open_film(name):
        data = (tmp_path / f"{name}.film").read_bytes()
        return upload(client, data), header_of(data)

    return open_film


def difference(picture, reference):
    return np.abs(picture - reference).mean() / reference.mean()


def test_a_film_goes_on_as_the_picture_that_it_began_as(client, stored):
    name, header = stored("yard")
    before = client.picture("film.merge", films=[name])
    for spp in (64, 96):  # The second time from what this build has saved.
        assert client.call("checkpoint.load", upload=name)["hash"] == header["hash"]
        client.call("view.set", spp=spp)
        assert difference(client.picture("frame.get", wait=True), before) < 0.03
        name = upload(client, film(client, "frame.get"))
    client.call("scene.load", path="yard.gltf")
    assert difference(client.picture(**FILM, spp=32), before) > 0.3


def test_an_old_part_merges_with_a_new_one_of_a_camera_with_a_znear(client, stored):
    name, header = stored("clipped")
    assert client.call("scene.load", path="clipped.gltf")["hash"] == header["hash"]
    rest = {**FILM, "first_sample": 32, "spp": 8}
    films = [name, upload(client, film(client, **rest))]
    client.call("checkpoint.load", upload=name)
    client.call("view.set", spp=40)
    resumed = client.picture("frame.get", wait=True)
    for order in (films, films[::-1]):
        np.testing.assert_array_equal(client.picture("film.merge", films=order), resumed)
    other = upload(client, film(client, **rest, camera={"near": 5}))
    assert "camera" in client.error("film.merge", films=[name, other]).message


def test_a_film_resumes_though_more_side_files_are_read_now(client, stored, tmp_path):
    name, _ = stored("pointed")
    assert client.call("checkpoint.load", upload=name)["spp"] == 32
    first = client.call("scene.load", path="pointed.gltf")
    (tmp_path / "keys.bin").write_bytes(bytes(24))
    assert client.call("scene.load", path="pointed.gltf")["hash"] != first["hash"]
    (tmp_path / "corners.bin").write_bytes(bytes(48))
    assert client.error("checkpoint.load", upload=name).kind == "conflict"
