"""Arrays and tensors go into the Python client's requests, and come out of its frames."""

import io
import json
import multiprocessing
import pickle
import struct
import zlib

import numpy as np
import pytest
from documents import SMALL
from harness import BINARIES
from models import TRIANGLE
from python_client import STUDIO

import photond
from photond.values import encode

POSITIONS = np.array([[-1, 0, 1], [1, 0, 1], [0, 2, 1.5]])
TRIANGLES = np.array([[0, 1, 2]])
ODD = {"width": 15, "height": 7, "spp": 2}  # No file's size is a multiple of 64 then.


class WithArrayMethod:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class WithInterface:
    def __init__(self, array):
        self.array = array

    @property
    def __array_interface__(self):
        return self.array.__array_interface__


class WithDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OnACard:
    def __array__(self, dtype=None, copy=None):
        raise TypeError("it is on a card")


def torch_with_grad(array):
    tensor = pytest.importorskip("torch").tensor(array)
    return tensor.requires_grad_(tensor.is_floating_point())


def jax_array(array):
    return pytest.importorskip("jax.numpy").asarray(array)


KINDS = [np.asfortranarray, WithArrayMethod, WithInterface, WithDLPack, torch_with_grad, jax_array]


@pytest.fixture
def api(daemon):
    with photond.connect(daemon.address) as connected:
        connected.load(STUDIO)
        yield connected


def mesh(**lists):
    return {
        "objects": {"sail": {"mesh": {"positions": POSITIONS, "triangles": TRIANGLES, **lists}}}
    }


@pytest.mark.parametrize("kind", KINDS)
def test_any_kind_of_array_gives_the_picture_of_numpys(api, kind):
    def request(wrap):
        patch = mesh(positions=wrap(POSITIONS), triangles=wrap(TRIANGLES))
        patch["environment"] = {"file": wrap(np.arange(24.0).reshape(2, 4, 3) / 16)}
        return {"patch": patch, "camera": {"position": wrap(np.array([1.0, 2, 6]))}}

    expected = api.render(**request(np.asarray), **SMALL)
    assert not np.array_equal(expected, api.render(camera={"position": [1, 2, 6]}, **SMALL))
    assert np.array_equal(api.render(**request(kind), **SMALL), expected)
    assert np.array_equal(next(api.sweep([request(kind)], **SMALL)), expected)


def test_bulk_arrays_travel_as_bytes(start_daemon):
    """None of them would fit in a request as JSON."""
    random = np.random.default_rng(0)
    with photond.connect(start_daemon("--max-request-bytes", 4096).address) as api:
        api.load(STUDIO, environment={"file": random.random((32, 64, 3))})
        faces = random.random((6, 16, 16, 3))
        whole, listed = (
            api.render(patch={"environment": {"file": None, "faces": given}}, **SMALL)
            for given in (faces, list(faces))
        )
        assert np.array_equal(whole, listed)
        many = mesh(positions=random.random((3000, 3)), triangles=np.arange(3000).reshape(-1, 3))
        assert api.call("scene.edit", patch=many)["triangles"] >= 1000


def test_a_sweep_copies_a_tensor_that_its_generator_reuses(api):
    position = np.array([0.0, 2, 6])

    def variants():
        for position[0] in range(3):
            yield {"camera": {"position": WithArrayMethod(position)}}

    assert [frame.pose[0, 3] for frame in api.sweep(variants(), **SMALL)] == [0, 1, 2]


def test_opencvs_rows_and_columns_are_vectors(api):
    distortion = [0.1, -0.05, 0.001, 0.002, 0.01]
    lens = {"fx": 20, "fy": 20, "cx": 7.5, "cy": 5.5}
    plain = {"position": [1, 2, 6], "intrinsics": {**lens, "distortion": distortion}}
    shaped = {
        "position": np.array([[1], [2], [6]]),
        "intrinsics": {**lens, "distortion": np.array([distortion])},
    }
    expected = api.render(camera=plain, **SMALL)
    assert np.array_equal(api.render(camera=shaped, **SMALL), expected)
    api.set_view(camera=shaped, **SMALL)
    assert np.array_equal(api.frame(wait=True), expected)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"camera": {"position": np.array([0, np.nan, 1])}}, r"camera\.position\[1\].*nan"),
        ({"camera": {"position": np.zeros(4)}}, r"camera\.position"),
        ({"camera": {"position": np.zeros(3, complex)}}, r"camera\.position.*complex"),
        ({"camera": {"position": OnACard()}}, r"camera\.position.*on a card"),
        ({"camera": {"fov": np.float32("inf")}}, r"camera\.fov.*inf"),
        ({"camera": {"fov": "wide"}}, r"camera\.fov"),
        ({"camera": {"matrix": np.eye(3)}}, r"camera\.matrix"),
        ({"seed": {1, 2}}, "seed.*set"),
        ({"patch": mesh(positions=POSITIONS[:, :2])}, "sail.mesh.positions"),
        ({"patch": mesh(positions=POSITIONS.astype(str))}, "sail.mesh.positions"),
        ({"patch": mesh(positions=POSITIONS.astype(complex))}, "sail.mesh.positions"),
        ({"patch": mesh(positions=POSITIONS > 0)}, "sail.mesh.positions"),
        ({"patch": mesh(triangles=TRIANGLES + 1)}, "sail.*mesh.triangles"),
        ({"patch": mesh(triangles=TRIANGLES - 1)}, "sail.mesh.triangles"),
        ({"patch": {"environment": {"file": np.zeros((2, 2, 5))}}}, "environment.file"),
        ({"patch": {"environment": {"file": [np.ones(2), np.ones(3)]}}}, "environment.file"),
    ],
)
def test_a_wrong_value_gets_an_error_that_names_its_key(api, params, message):
    with pytest.raises(photond.Error, match=message):
        api.render(**SMALL | params)
    bad, good = api.sweep([params, {}], **SMALL)
    with pytest.raises(photond.Error, match=message):
        raise bad.error
    assert good.spp == 4


def test_a_dict_that_contains_itself_is_refused(api):
    camera = {}
    camera["position"] = camera
    with pytest.raises(photond.InvalidParamsError, match="contains itself"):
        api.render(camera=camera)


def test_every_array_is_aligned_writable_and_no_copy(api):
    outputs = [{"format": "png"}, {"aov": "color"}, {"aov": "depth"}, {"aov": "object_id"}]
    rendered = api.render(outputs=outputs, **ODD)
    swept = next(api.sweep([{}], outputs=outputs, **ODD))
    for frame in (rendered, swept, pickle.loads(pickle.dumps(swept))):
        for output, expected in zip(frame.outputs[1:], rendered.outputs[1:], strict=True):
            assert output.array.ctypes.data % 64 == 0
            assert output.array.flags.writeable
            assert np.shares_memory(output.array, np.asarray(output.data))
            assert np.array_equal(output.array, np.load(io.BytesIO(expected.data)))


def test_ids_can_be_had_as_int32(api):
    outputs = [{"aov": "object_id"}, {"aov": "object_id", "format": "png"}, {"aov": "depth"}]
    frame = api.render(outputs=outputs, **ODD)
    assert np.shares_memory(frame.ids(), frame["object_id"])
    for output in frame.outputs[:2]:
        assert output.ids.dtype == np.int32
        assert np.array_equal(output.ids, frame["object_id"])
    with pytest.raises(photond.InvalidParamsError, match="depth"):
        frame.ids("depth")


@pytest.mark.parametrize(("color_type", "channels"), [(0, ()), (2, (3,)), (6, (4,))])
def test_a_png_of_16_bits_keeps_them_all(color_type, channels):
    values = np.random.default_rng(0).integers(0, 1 << 16, (5, 7, *channels), np.uint16)
    stream = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    header = struct.pack(">IIBBBBB", 7, 5, 16, color_type, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + stream[:9], b"IDAT" + stream[9:], b"IEND"]
    file = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )
    array = photond.Output({"format": "png"}, file).array
    assert array.dtype == np.uint16
    assert np.array_equal(array, values)


def test_a_spawned_process_uses_a_private_daemon_and_leaves_it_running(tmp_path):
    with photond.start([], program=BINARIES / "photond", device="cpu") as api:
        api.load(STUDIO)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            frame = pool.apply(photond.Client.render, (api,), SMALL)
            pool.apply(photond.Client.close, (api,))
        assert np.array_equal(frame, api.render(**SMALL))
        (tmp_path / "a.obj").write_text(TRIANGLE)
        with pickle.loads(pickle.dumps(api)) as copy:
            assert copy.load(tmp_path / "a.obj", environment="auto")["triangles"] == 1
        assert api.status()["scenes"][0]["triangles"] == 1


def test_a_pickled_client_keeps_its_token(start_daemon, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    daemon = start_daemon("--listen", "tcp:127.0.0.1:0", "--token-file", tmp_path / "token")
    with photond.connect(daemon.address, "sesame") as api, pickle.loads(pickle.dumps(api)) as copy:
        assert copy.status()["scenes"] == []


def test_points_instances_and_colours_travel_as_bytes(start_daemon):
    """A daemon that takes only small requests shows what one that gets them as JSON does."""
    random = np.random.default_rng(0)
    matrices = np.tile(np.eye(4), (200, 1, 1))
    matrices[:, :3, 3] = random.integers(-16, 16, (200, 3)) / 8
    rows = random.integers(0, 64, (600, 3)) / 64
    cloud = {"positions": 2 * rows, "radius": (1 + rows[:, 0]) / 16, "colors": rows}
    sail = {"positions": rows - 1, "triangles": np.arange(600).reshape(-1, 3), "colors": rows}
    objects = {"cloud": {"points": cloud}, "sail": {"mesh": sail}}
    objects["crowd"] = {"sphere": {"radius": 0.1}, "instances": list(matrices)}
    pictures = []
    for limit, given in ((4096, objects), (1 << 20, json.loads(encode(objects)))):
        with photond.connect(start_daemon("--max-request-bytes", limit).address) as api:
            api.load({"objects": given, "environment": "auto"})
            pictures.append(api.render(**SMALL).array)
    assert np.allclose(*pictures, atol=1e-5)
