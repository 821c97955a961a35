"""NPY files as NumPy writes them, read as arrays, images and grids."""

import io
import pickle
import struct
import zlib

import numpy as np
import pytest
from documents import facing_camera, lamp, picture, square
from models import TRIANGLE, Imported, write
from PIL import Image

FLOATS = ["f2", "f4", "f8", "g"]
INTEGERS = [f"{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8)]


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


def npz():
    file = io.BytesIO()
    np.savez(file, a=np.ones((2, 3)))
    return file.getvalue()


def png16(rgba):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", *rgba.shape[1::-1], 16, 6, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in rgba))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


@pytest.fixture
def read(tmp_path):
    """Imports an array, or a file's bytes, as the given kind. Gives an array or an error's text."""

    def read(kind, content, **limits):
        (tmp_path / "a.npy").write_bytes(content if isinstance(content, bytes) else npy(content))
        model = Imported(tmp_path / "a.npy", kind, may_fail=True, **limits)
        if "error" in model:
            return model["error"]
        if "array" in model:
            dtype = "<u4" if kind == "indices" else "<f4"
            return model.array(model["array"]["data"], *model["array"]["shape"], dtype=dtype)
        image = model["images"][0]
        sides = [image["height"], image["width"]]
        shape = [image["depth"], *sides] if kind == "grid" else [*sides, 4]
        return model.array(image["texels"], *shape, dtype="<f4" if image["floats"] else "u1")

    return read


def same(actual, expected, dtype):
    np.testing.assert_array_equal(actual, np.asarray(expected, dtype), strict=True)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_any_type_byte_order_and_memory_order_gives_the_same_array(read, dtype):
    values = np.random.default_rng(1).integers(0, 128, (23, 31, 3))
    signed = values if dtype[0] == "u" else values - 64
    for byte_order, order in ["<C", "<F", ">C", ">F"]:
        same(read("indices", values.astype(byte_order + dtype, order)), values, "u4")
        same(read("floats", signed.astype(byte_order + dtype, order)), signed, "f4")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_and_rank_is_read_even_if_empty(read, version):
    for shape in [(5,), (4, 3), (2, 4, 4), (0, 3), (0,), (3, 0, 2)]:
        values = np.arange(np.prod(shape), dtype="f4").reshape(shape, order="F")
        same(read("floats", npy(values, version)), values, "f4")
        same(read("indices", npy(values, version)), values, "u4")


def test_floats_are_cast_and_indices_are_exact(read):
    values = [0.1, np.nan, -np.inf, 1e300]
    same(read("floats", values), [0.1, np.nan, -np.inf, np.inf], "f4")
    same(read("indices", [2**32 - 2, 2**24 + 1]), [2**32 - 2, 2**24 + 1], "u4")


@pytest.mark.parametrize("value", [-1, 1.5, 2**32 - 1, np.nan, np.inf])
def test_a_bad_index_is_given_with_its_place(read, value):
    values = np.zeros((700, 3), order="F")
    values[600, 1] = value
    assert f"a.npy: it has {value} at [600, 1]" in read("indices", values)


UNREADABLE = {
    "pickled Python objects": npy(np.array([[1], [2, 3]], object)),
    "structured": npy(np.zeros(3, [(f"shape{i}", "f4") for i in range(100)])),
    "complex": npy(np.ones((2, 3), complex)),
    "strings": npy(["a", "bc"]),
    "dates": npy(np.zeros(2, "M8[s]")),
    ".npz": npz(),
    "ends early, after 5 items of the shape (2, 3)": npy(np.ones((2, 3)))[:-1],
    "ends early": npy(np.ones((2, 3)))[:40],
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_file_that_holds_no_numbers_is_refused_by_name(read, cause):
    for kind in ["floats", "indices", "picture", "grid"]:
        assert cause in read(kind, UNREADABLE[cause])


def test_what_is_no_array_is_refused_by_name(read):
    assert "() has rank 0" in read("floats", np.float32(1))
    assert "(1, 2, 3, 1) has rank 4" in read("floats", np.ones((1, 2, 3, 1)))
    assert "booleans" in read("indices", [True])
    assert "pickled" in read("floats", pickle.dumps(np.ones(3)))
    assert "not an NPY file" in read("floats", b"1 2 3\n")
    assert "a side of more than" in read("floats", np.ones((0, 2**32)))
    many = np.zeros(2**24 + 1, "u1")
    assert "items of 4 bytes are more than max_import_bytes" in read(
        "floats", many, max_import_bytes=2**26
    )


@pytest.mark.parametrize("shape", [(19, 23), (19, 23, 3), (19, 23, 4)])
def test_bytes_give_the_texels_of_the_same_png(read, shape):
    values = np.random.default_rng(2).integers(0, 256, shape, "u1")
    file = io.BytesIO()
    Image.fromarray(values).save(file, "png")
    expected = read("picture", file.getvalue())
    for array in [values, np.asfortranarray(values), values.astype(int), np.atleast_3d(values)]:
        same(read("picture", array), expected, "u1")


def test_uint16_gives_the_texels_of_a_16_bit_png(read):
    values = np.arange(65536, dtype="u2").reshape(64, 256, 4)
    same(read("picture", values), read("picture", png16(values)), "u1")


def test_floats_are_linear_and_lose_what_is_not_light(read):
    values = [[[1e30, -1, np.nan, 2], [np.inf, 0.1, 7, 0.5]]]
    same(read("picture", values), [[[1e30, 0, 0, 1], [np.finfo("f4").max, 0.1, 7, 0.5]]], "f4")
    same(read("picture", np.full((1, 1), 3, "f2")), [[[3, 3, 3, 1]]], "f4")
    same(read("picture", [[True, False]]), [[[255] * 4, [0, 0, 0, 255]]], "u1")


def test_what_is_no_image_is_refused_by_name(read):
    for shape in [(4,), (2, 2, 2), (3, 8, 8), (1, 2, 2, 3)]:
        assert f"(h, w, 4), not {shape}" in read("picture", np.ones(shape))
    assert "256 at [0, 1], and an NPY picture of int64" in read("picture", [[0, 256]])
    assert "no pixels" in read("picture", np.ones((0, 3)))
    assert "max_texture_pixels (5)" in read("picture", np.ones((2, 3)), max_texture_pixels=5)
    assert "(z, y, x), not (2, 3)" in read("grid", np.ones((2, 3)))


def test_a_grid_may_have_the_shape_of_an_image(read):
    values = np.random.default_rng(3).integers(0, 256, (20, 30, 3), "u1")
    same(read("grid", np.asfortranarray(values)), values / np.float32(255), "f4")


def test_a_model_may_name_an_npy_texture(tmp_path):
    np.save(tmp_path / "t.npy", np.array([[[10, 20, 30]]], "u1"))
    write(tmp_path / "m.mtl", "newmtl a\nmap_Kd t.npy\n")
    write(tmp_path / "m.obj", "mtllib m.mtl\nusemtl a\n" + TRIANGLE)
    assert Imported(tmp_path / "m.obj").colors() == {"base_color_texture": (10, 20, 30)}


def test_a_texture_and_an_environment_render_as_from_png(renderer, assets):
    values = np.random.default_rng(4).integers(0, 256, (4, 8, 3), "u1")
    Image.fromarray(values).save(assets / "noise.png")
    np.save(assets / "noise.npy", values)

    def render(name):
        document = {
            "materials": {"a": lamp(1, emissive_texture={"file": name})},
            "objects": {"a": square("a", 0.5)},
            "environment": {"file": name},
        }
        return picture(renderer, document, camera=facing_camera(), spp=2)

    expected = render("noise.png")
    assert expected.std() > 0.05
    np.testing.assert_array_equal(render("noise.npy"), expected)
    error = renderer.error("scene.load", document={"media": {"m": {"file": "noise.png"}}})
    assert "it is a picture, where a grid is needed" in error.message
