"""Python's `batch`: the ways by which its arrays arrive, and how long they stay good."""

import asyncio
import os
import pickle

import numpy as np
import pytest
from harness import BINARIES

import photond

SCENE = {"objects": {"ball": {"sphere": {}, "category": 3}}, "environment": "auto"}
# Enough bytes for shared memory, with few samples.
LARGE = {"width": 64, "height": 48, "spp": 1, "max_bounces": 1}
TINY = {"width": 8, "height": 6, "spp": 2}


def poses(count=32, distance=4.0):
    matrices = np.tile(np.eye(4, dtype=np.float32), (count, 1, 1))
    matrices[:, :3, 3] = np.linspace([-1, 0, distance], [1, 0.5, distance], count)
    return matrices


def serve(device, **settings):
    with photond.start(program=BINARIES / "photond", device=device, **settings) as client:
        client.load(SCENE)
        yield client


@pytest.fixture(scope="module")
def on_cpu():
    yield from serve("cpu")


@pytest.fixture(scope="module")
def on_card(gpu):
    yield from serve("cuda")


@pytest.fixture(params=["cpu", "cuda"])
def local(request):
    return request.getfixturevalue("on_cpu" if request.param == "cpu" else "on_card")


def is_shared(array):
    return not isinstance(array.base, memoryview | np.ndarray)


def test_poses_and_variants_give_the_arrays_of_renders(local):
    passes = ["depth", "color", "category_id"]
    variants = ({"seed": i, "user_data": i} for i in range(32))
    batch = local.batch(variants, poses=poses(), aov=passes, **LARGE)
    assert (len(batch), batch["color"].shape, list(batch.arrays)) == (32, (32, 48, 64, 3), passes)
    assert is_shared(batch["color"])
    assert batch["color"].ctypes.data % 64 == 0
    frame = local.render(camera={"matrix": poses()[9]}, seed=9, aov=passes, **LARGE)
    assert all(np.array_equal(batch[aov][9], frame[aov]) for aov in passes)
    assert np.allclose(batch.K[9], frame.K)
    assert np.allclose(batch.extrinsics[9], frame.extrinsics)
    assert batch.user_data == list(range(32))
    assert (batch.ids("category_id").dtype, batch.ids("category_id").max()) == (np.int32, 3)
    assert np.array_equal(np.from_dlpack(batch), batch["depth"])
    assert np.array_equal(pickle.loads(pickle.dumps(batch))["color"], batch["color"])


def test_over_tcp_they_are_the_same(start_daemon, on_cpu):
    with photond.connect(start_daemon("--listen", "tcp:127.0.0.1:0").address) as remote:
        remote.load(SCENE)
        batch = remote.batch(poses(), device="cuda", **LARGE)
    assert not is_shared(batch.array)
    assert batch.array.flags.writeable
    assert np.array_equal(batch, on_cpu.batch(poses(), **LARGE))


def test_memory_is_reused_only_when_no_array_is_left_in_it(on_cpu):
    settings = LARGE | {"aov": "position"}
    kept = [on_cpu.batch(poses(distance=3 + i), **settings).array[5] for i in range(12)]
    for i, picture in enumerate(kept):
        expected = on_cpu.render(camera={"matrix": poses(distance=3 + i)[5]}, **settings)
        assert np.array_equal(picture, expected)
    del kept, picture
    addresses = {on_cpu.batch(poses(), **settings).array.ctypes.data for _ in range(4)}
    assert len(addresses) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_nor_when_a_fork_may_have_one(on_cpu):
    batch = on_cpu.batch(poses(), aov="position", **LARGE)
    expected, (wait, go) = batch.array.copy(), os.pipe()
    if not (child := os.fork()):
        os.read(wait, 1)
        os._exit(not np.array_equal(batch.array, expected))
    del batch
    on_cpu.batch(poses(distance=9), aov="position", **LARGE)
    os.write(go, b"!")
    assert os.waitpid(child, 0)[1] == 0


def test_out_takes_the_callers_arrays(on_cpu):
    expected = on_cpu.batch(poses(3), aov=["color", "object_id"], **TINY)
    replay, ids = np.zeros((6, 6, 8, 3), np.float32), np.zeros((3, 6, 8), np.int32)
    assert on_cpu.batch(poses(3), out=replay[::2], **TINY).array.base is replay
    assert np.array_equal(replay[::2], expected["color"])
    assert not replay[1::2].any()
    batch = on_cpu.batch(poses(3), aov=["color", "object_id"], out={"object_id": ids}, **TINY)
    assert batch["object_id"] is ids
    assert np.array_equal(ids, expected["object_id"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "give `variants`"),
        ({"poses": np.eye(4)}, r"poses cannot be sent: it has \(4, 4\)"),
        ({"poses": [np.eye(4), np.eye(3)]}, "poses cannot be sent"),
        ({"poses": poses(2).astype(complex)}, "complex"),
        ({"poses": poses(2) * np.nan}, r"poses\[0\]"),
        ({"variants": {"seed": 1}}, "series of dicts"),
        ({"variants": [{}, 5]}, r"variants\[1\]"),
        ({"variants": [{}, {"camera": {"fov": np.nan}}]}, r"variants\[1\].camera.fov"),
        ({"poses": poses(2), "device": "gpu"}, "device"),
        ({"poses": poses(2), "out": np.zeros((2, 6, 8, 3))}, "out: it has .* of float64"),
        ({"poses": poses(2), "out": np.zeros((3, 6, 8, 3), "f4")}, r"needs \(2, 6, 8, 3\)"),
        ({"poses": poses(2), "out": {"depth": np.zeros(1)}}, "out.depth"),
        ({"poses": poses(2), "out": [0]}, "writable"),
    ],
)
def test_a_wrong_argument_is_named(on_cpu, arguments, words):
    with pytest.raises(photond.InvalidParamsError, match=words):
        on_cpu.batch(**arguments, **TINY)


def test_a_patch_may_hold_arrays_and_asyncio_may_wait_for_it(on_cpu):
    skies = [np.full((2, 4, 3), value, np.float32) for value in (0.25, 0.5)]
    variants = [{"patch": {"environment": {"file": sky}}} for sky in skies]
    batch = asyncio.run(photond.AsyncClient(on_cpu).batch(variants, **TINY))
    assert batch.array[:, 0, 0, 0] == pytest.approx([0.25, 0.5])


def test_without_a_card_the_arrays_are_numpys(on_cpu):
    assert isinstance(on_cpu.batch(poses(2), device="cuda", **TINY).array, np.ndarray)


def test_cuda_arrays_reach_pytorch_on_the_card(on_card):
    torch = pytest.importorskip("torch", reason="there is no PyTorch")
    settings = LARGE | {"aov": ["color", "object_id"]}
    expected = on_card.batch(poses(), **settings)
    batch = on_card.batch(poses(), device="cuda", **settings)
    assert isinstance(batch.array, photond.CudaArray)
    color, ids = torch.from_dlpack(batch), torch.from_dlpack(batch.ids())
    assert color.is_cuda
    assert color.data_ptr() == batch.array.__cuda_array_interface__["data"][0]
    assert np.array_equal(pickle.loads(pickle.dumps(batch.array)), expected["color"])
    del batch
    for distance in (5, 6, 7):
        on_card.batch(poses(distance=distance), device="cuda", **settings)
    assert np.array_equal(color.cpu(), expected["color"])
    assert np.array_equal(ids.cpu(), expected.ids())

    channels_first = torch.zeros(32, 3, 48, 64, device="cuda")
    on_card.batch(torch.tensor(poses()).cuda(), out=channels_first.permute(0, 2, 3, 1), **LARGE)
    assert torch.equal(channels_first.permute(0, 2, 3, 1), color)


def test_cuda_arrays_reach_jax(on_card, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax", reason="there is no JAX")
    array = jax.dlpack.from_dlpack(on_card.batch(poses(), device="cuda", **LARGE))
    assert next(iter(array.devices())).platform == "gpu"
    assert np.array_equal(array, on_card.batch(poses(), **LARGE))


def test_cuda_memory_that_is_too_small_is_refused(on_card):
    block = on_card.batch(poses(1), device="cuda", **TINY).array._lease.block
    memory = {"memory": "cuda", "cuda_ipc_handle": block.handle}
    with pytest.raises(photond.InvalidParamsError, match="the pictures need"):
        on_card.call("batch", variants=[{}], **memory)
