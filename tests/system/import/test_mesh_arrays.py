"""A mesh's lists as NPY files."""

import io

import numpy as np
import pytest
from documents import SMALL
from films import film, header_of, upload

MESH = {
    "positions": np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 1], [-1, 1, 0]]),
    "triangles": np.array([[0, 1, 2], [0, 2, 3]]),
    "normals": np.array([[0, 0, 1], [1, 0, 2], [0, 1, 2], [0, 0, 1]]),
    "uvs": np.array([[0, 1], [1, 1], [1, 0], [0, 0]]),
}
PATHS = {key: f"{key}.npy" for key in MESH}


def document(mesh):
    return {
        "objects": {"m": {"mesh": mesh, "material": "m"}},
        "materials": {"m": {"base_color_texture": {"file": "texture.npy"}}},
        "environment": "auto",
    }


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.fixture(autouse=True)
def files(tmp_path):
    np.save(tmp_path / "texture.npy", np.random.default_rng(1).random((4, 4, 3)))
    for key, array in MESH.items():
        np.save(tmp_path / PATHS[key], array)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", "i1", ">i2", "<i8"])
def test_arrays_give_the_picture_of_the_same_lists(client, tmp_path, dtype, order):
    client.call("scene.load", document=document({key: a.tolist() for key, a in MESH.items()}))
    inline = client.picture(**SMALL)
    for key, array in MESH.items():
        np.save(tmp_path / PATHS[key], np.array(array, dtype, order=order))
    assert client.call("scene.load", document=document(PATHS), strict=True)["triangles"] == 2
    assert np.array_equal(client.picture(**SMALL), inline)
    assert client.call("scene.get")["document"]["objects"]["m"]["mesh"] == PATHS


@pytest.mark.parametrize(
    ("key", "array", "words"),
    [
        ("positions", np.zeros((3, 4)), "positions.npy has the shape (3, 4), and (n, 3) is needed"),
        ("positions", np.zeros(12), "(12,)"),
        ("uvs", np.zeros((4, 3)), "(n, 2)"),
        ("normals", np.zeros((5, 3)), "mesh.normals: there are 5, for 4 positions"),
        ("triangles", np.array([[1, 2, 4]]), "there is no vertex 4"),
        ("triangles", np.array([[0, 1, -1]]), "-1"),
        ("triangles", np.array([[0, 1, 1.5]]), "1.5"),
        ("positions", np.array([["a"] * 3] * 4), "positions.npy"),
    ],
)
def test_an_array_that_does_not_fit_is_named_and_changes_nothing(
    client, tmp_path, key, array, words
):
    loaded = client.call("scene.load", document=document(PATHS))
    error = client.error("scene.edit", files={PATHS[key]: upload(client, npy(array))})
    assert words in str(error)
    assert client.call("scene.get")["hash"] == loaded["hash"]
    np.save(tmp_path / PATHS[key], array)
    assert words in str(client.error("scene.load", document=document(PATHS)))


def test_a_vertex_that_is_not_a_number_costs_its_triangles_and_a_warning(client, tmp_path):
    np.save(
        tmp_path / "positions.npy", np.where(np.arange(4)[:, None] == 3, np.nan, MESH["positions"])
    )
    loaded = client.call("scene.load", document=document(PATHS))
    assert loaded["skipped_triangles"] == 1
    assert "not a number" in loaded["warnings"][0]


def test_an_empty_array_is_an_empty_mesh(client, tmp_path):
    np.save(tmp_path / "none.npy", np.zeros((0, 3)))
    mesh = {"positions": "none.npy", "triangles": "none.npy"}
    assert client.call("scene.load", document=document(mesh))["triangles"] == 0


def test_a_patch_that_names_an_array_sees_what_was_written_to_it(client, tmp_path):
    client.call("scene.load", document=document(PATHS))
    patch = {"objects": {"m": {"mesh": {"positions": "positions.npy"}}}}
    for scale in range(2, 8):
        np.save(tmp_path / "positions.npy", scale * MESH["positions"])
        assert client.call("scene.edit", patch={"camera": {}})["bounds"]["max"][0] == scale - 1
        assert client.call("scene.edit", patch=patch)["bounds"]["max"][0] == scale
    (tmp_path / "positions.npy").unlink()
    assert client.call("scene.edit", patch=patch)["bounds"]["max"][0] == 7


def test_a_simulation_keeps_only_the_upload_that_it_uses(start_daemon, tmp_path):
    daemon = start_daemon("--assets", tmp_path, "--upload-quota-bytes", 1 << 20)
    unused = np.zeros((20_000, 3), np.float32)  # A quarter of the quota.
    with daemon.connect() as client:
        client.call(
            "scene.load",
            document=document({"positions": "positions.npy", "triangles": "triangles.npy"}),
        )
        for step in range(1, 12):
            positions = np.concatenate([step * MESH["positions"], unused]).astype(np.float32)
            files = {f"{step}.npy": upload(client, npy(positions))}
            patch = {"objects": {"m": {"mesh": {"positions": f"{step}.npy"}}}}
            client.call("scene.edit", patch=patch, files=files)
        assert header_of(film(client, **SMALL))["uploads"] == files


def test_a_view_of_uploaded_arrays_resumes_after_a_restart(start_daemon, tmp_path):
    flags = ["--assets", tmp_path, "--state", tmp_path / "state"]
    settings = {**SMALL, "spp": 1 << 30}
    first = start_daemon(*flags)
    with first.connect() as client:
        client.call("scene.load", document=document(PATHS))
        files = {"positions.npy": upload(client, npy(2 * MESH["positions"]))}
        edited = client.call("scene.edit", files=files)
        client.call("view.set", **settings)
        client.until(lambda status: status["views"][0]["spp"] > 0)
        expected = client.picture(**SMALL)
        client.call("shutdown")
    assert first.process.wait(60) == 0
    with start_daemon(*flags).connect() as client:
        client.until(lambda status: status["views"])
        assert client.call("scene.get")["hash"] == edited["hash"]
        assert client.call("status")["views"][0]["spp"] > 0
        assert np.array_equal(client.picture(**SMALL), expected)
