"""The method `batch` on the wire: its pictures against `render`'s, and the memory that it fills."""

import fcntl
import io
import json
import os
import socket

import numpy as np
import pytest
from documents import box, glass, lambert, square
from harness import RemoteError
from PIL import Image

SMALL = {"width": 10, "height": 6, "spp": 3}
PASSES = ["color", "albedo", "normal", "alpha", "depth", "position", "object_id", "uv"]
SCENE = {
    "materials": {"floor": lambert(0.5), "metal": {"metallic": 1}, "water": glass(thickness=1)},
    "objects": {
        "floor": square("floor", 4),
        "ball": {"sphere": {"center": [0, 0, 1], "radius": 0.7}, "material": "metal"},
        "tank": box([1, -1, 0.1], [3, 1, 4], "water"),
    },
    "environment": "auto",
    "camera": {"position": [0, -1, 6], "target": [0, 0, 0]},
}
IN_THE_TANK = {"position": [2, 0, 3], "target": [0, 0, 0]}
LENS = {"fx": 9, "fy": 8, "cx": 4, "cy": 3, "distortion": [-0.1, 0.01, 0, 0]}
VARIANTS = [
    {},
    {"seed": 1},
    {"camera": {"position": [-1, 2, 5], "fov": 25}, "seed": 2},
    {"camera": IN_THE_TANK},
    {"camera": {"aperture": 0.2}},
    {"camera": {"projection": "panoramic"}},
    {"camera": {"intrinsics": LENS}},
    {"camera": {"near": 4.9}},
    {"camera": {"near": 4.5, "far": 5.8, "position": [0.5, 0, 6]}},
    {"patch": {"objects": {"ball": {"translation": [0.5, 0, 0]}}}},
    {"spp": 5, "filter": "tent"},
    {"spp": 5, "filter": "tent", "seed": 7},
    {"width": 20, "region": [3, 0, 10, 6]},
    {},
]


def arrays_in(layout, memory):
    return {
        entry["aov"]: np.ndarray(entry["shape"], entry["dtype"], memory, entry["offset"])
        for entry in layout["arrays"]
    }


def cameras_in(result):
    count = result["count"]
    k, extrinsics = np.split(np.frombuffer(result["file"][-168 * count :]), [9 * count])
    return k.reshape(count, 3, 3), extrinsics.reshape(count, 3, 4)


def send(client, params, poses=None, descriptors=()):
    payload = b"" if poses is None else np.asarray(poses, "<f8").tobytes()
    params = params if poses is None else {**params, "bytes": len(payload)}
    line = json.dumps({"method": "batch", "params": params}).encode() + b"\n"
    if descriptors:
        socket.send_fds(client.socket, [line], descriptors)
    client.socket.sendall(payload if descriptors else line + payload)
    return client.result()


def assert_like_renders(client, variants, **params):
    result = client.call("batch", **params, variants=variants)
    arrays, (k, extrinsics) = arrays_in(result, result["file"]), cameras_in(result)
    shared = {key: value for key, value in params.items() if key != "aov"}
    for index, variant in enumerate(variants):
        outputs = [{"aov": aov} for aov in arrays]
        frame = client.call(
            "render", **shared | variant, outputs=outputs, format="npy", encoding="binary"
        )
        file = io.BytesIO(frame["file"])
        for aov, array in arrays.items():
            expected = np.load(file)
            assert array.dtype == expected.dtype
            assert np.array_equal(array[index], expected), (index, aov)
        assert np.allclose(k[index], frame["K"]) if frame["K"] else np.isnan(k[index]).all()
        assert np.allclose(extrinsics[index], frame["extrinsics"])
    return arrays


@pytest.mark.parametrize(
    "params",
    [
        {"aov": PASSES},
        {},
        {"aov": ["depth", "object_id"]},
        {"aov": ["color", "variance", "sample_count"]},
        {"sampler": "random", "first_sample": 5},
        {"denoise": "builtin"},
        {"light_tracing": "always"},
        {"noise": 0.5, "spp": 20},
    ],
    ids=["passes", "color", "traced", "variance", "random", "denoised", "light paths", "adaptive"],
)
def test_a_picture_has_the_bits_of_its_render(renderer, params):
    renderer.call("scene.load", document=SCENE | {"lights": {"bulb": {"position": [0, 2, 3]}}})
    settings = SMALL | {"light_tracing": "never"} | params
    first = next(iter(assert_like_renders(renderer, VARIANTS, **settings).values()))
    assert len({picture.tobytes() for picture in first}) >= 9


def test_so_it_has_with_a_moving_camera_a_shadow_catcher_and_fog(renderer):
    fog = {"fog": {"density": 0.2, "bounds": {"min": [-3, -3, 0], "max": [0, 3, 3]}}}
    renderer.call("scene.load", document=SCENE | {"media": fog})
    renderer.call("scene.edit", patch={"materials": {"floor": {"shadow_catcher": True}}})
    path = {"keyframes": {"time": [0, 1], "position": [[0, -1, 6], [3, 0, 6]]}}
    variants = [{"camera": path}, {"camera": path, "seed": 1}, {}, {"camera": IN_THE_TANK}]
    timing = {"time": 0.5, "shutter": 0.2, "background": "transparent"}
    arrays = assert_like_renders(renderer, variants, **SMALL, **timing, aov=[*PASSES, "motion"])
    assert arrays["motion"][0].any()
    assert not arrays["motion"][2].any()


def test_hundreds_of_poses_are_the_matrices_of_renders(renderer):
    renderer.call("scene.load", document=SCENE)
    poses = np.tile(np.eye(4), (700, 1, 1))
    poses[:, :3, 3] = np.random.default_rng(0).uniform([-2, -2, 2], [3, 2, 7], (700, 3))
    variants = [{"seed": index} for index in range(700)]
    result = send(renderer, SMALL | {"variants": variants}, poses)
    color = arrays_in(result, result["file"])["color"]
    for index in (0, 1, 120, 121, 255, 256, 699):
        camera = {"matrix": poses[index].tolist()}
        assert np.array_equal(color[index], renderer.picture(**SMALL, camera=camera, seed=index))


def test_its_rays_are_those_of_the_renders(client):
    client.call("scene.load", document=SCENE)
    result = client.call("batch", **SMALL, variants=[{"seed": seed} for seed in range(8)])
    rays = sum(client.call("render", **SMALL, seed=seed)["rays"] for seed in range(8))
    assert result["rays"] == rays


@pytest.mark.parametrize("background", ["environment", "transparent"])
def test_bytes_are_those_of_a_png(renderer, background):
    renderer.call("scene.load", document=SCENE)
    settings = SMALL | {"background": background, "exposure": 1, "tonemap": "agx"}
    result = renderer.call("batch", **settings, color_dtype="uint8", variants=VARIANTS[:3])
    assert "warnings" not in result
    for picture, variant in zip(arrays_in(result, result["file"])["color"], VARIANTS, strict=False):
        png = renderer.call("render", **settings | variant, encoding="binary")["file"]
        assert np.array_equal(picture, Image.open(io.BytesIO(png)))


def test_labels_user_data_and_warnings_come_back(client):
    client.call("scene.load", document=SCENE)
    missing = {"materials": {"floor": {"base_color_texture": {"file": "none.png"}}}}
    variants = [{"user_data": {"n": 1}}, {"patch": missing}, {"patch": missing, "user_data": "x"}]
    result = client.call("batch", **SMALL, aov=[], labels=True, exposure=1, variants=variants)
    assert result["user_data"] == [{"n": 1}, None, "x"]
    assert result["labels"] == 3 * [client.call("render", **SMALL, labels=True)["labels"]]
    assert [("none.png" in text, "exposure" in text) for text in result["warnings"]] == [
        (True, False),
        (False, True),
    ]
    error = client.error("batch", **SMALL, strict=True, variants=variants)
    assert error.kind == "bad_file"
    assert "variants[1]" in error.message


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({}, "give `variants`"),
        ({"variants": []}, "from 1 to 65536"),
        ({"variants": [{}, {}, 3]}, "variants[2]"),
        ({"variants": [{}, {"format": "png"}]}, "format"),
        ({"variants": [{}, {"width": 11}]}, "variants[1]: width"),
        ({"variants": [{}, {"camera": {"name": "nope"}}]}, "variants[1]"),
        ({"variants": [{"background": "transparent"}], "color_dtype": "uint8"}, "background"),
        ({"variants": [{}], "aov": []}, "aov"),
        ({"variants": [{}, {}], "width": 16384, "height": 16384}, "max_pixels"),
        ({"variants": [{}], "memory": "memfd"}, "no descriptor"),
        ({"variants": [{}], "memory": "cuda", "cuda_ipc_handle": "ab"}, "128 hex digits"),
        ({"variants": [{}], "memory": "cuda", "cuda_ipc_handle": "00" * 64}, "cuda_ipc_handle"),
        ({"variants": [{}], "cuda_ipc_handle": "00" * 64}, "needs the `memory`"),
    ],
)
def test_a_bad_batch_names_its_fault(renderer, params, words):
    renderer.call("scene.load", document=SCENE)
    assert words in renderer.error("batch", **SMALL | params).message
    assert renderer.call("batch", **SMALL, variants=[{}])["count"] == 1


@pytest.mark.parametrize(
    ("poses", "params", "words"),
    [
        (np.ones(15), {}, "bytes: each pose has 128"),
        ([np.eye(4), np.full((4, 4), np.nan)], {}, "poses[1]: its pose: nan"),
        ([np.eye(4), np.eye(4), np.diag([1, 1, -1, 1])], {}, "poses[2]"),
        ([np.eye(4)], {"variants": [{}, {}]}, "variants: there are 2, for 1"),
    ],
)
def test_so_does_a_bad_pose(client, poses, params, words):
    client.call("scene.load", document=SCENE)
    with pytest.raises(RemoteError) as raised:
        send(client, SMALL | params, poses)
    assert words in raised.value.message


def memfd(size, seals=fcntl.F_SEAL_SHRINK):
    file = open(os.memfd_create("test", os.MFD_ALLOW_SEALING), "r+b", buffering=0)  # noqa: SIM115
    file.truncate(size)
    fcntl.fcntl(file, fcntl.F_ADD_SEALS, seals)
    return file


def test_the_arrays_go_into_a_memfd(renderer):
    renderer.call("scene.load", document=SCENE)
    params = SMALL | {"aov": ["color", "depth"]}
    layout = renderer.call("batch.layout", **params, count=4)
    expected = renderer.call("batch", **params, variants=VARIANTS[:4])
    with memfd(layout["array_bytes"]) as file:
        request = params | {"variants": VARIANTS[:4], "memory": "memfd"}
        result = send(renderer, request, descriptors=[file.fileno()])
        assert file.read() + result["file"] == expected["file"]


def test_a_file_that_could_not_hold_them_is_refused(daemon, client, tmp_path):
    client.call("scene.load", document=SCENE)
    request = SMALL | {"variants": [{}], "memory": "memfd"}
    (tmp_path / "plain").write_bytes(bytes(4096))
    before = len(os.listdir(f"/proc/{daemon.process.pid}/fd"))
    for file, words in [
        (memfd(100), "has 100 bytes"),
        (memfd(4096, 0), "F_SEAL_SHRINK"),
        (memfd(4096, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE), "for writing"),
        ((tmp_path / "plain").open("r+b"), "must be a memfd"),
    ]:
        with file, pytest.raises(RemoteError, match=words):
            send(client, request, descriptors=[file.fileno()] * 20)
    assert len(os.listdir(f"/proc/{daemon.process.pid}/fd")) == before


def test_only_a_unix_socket_shares_memory_and_replies_have_a_quota(start_daemon):
    daemon = start_daemon("--listen", "tcp:127.0.0.1:0", "--reply-quota-bytes", "2000000")
    with daemon.connect() as client:
        client.call("scene.load", document=SCENE)
        assert client.error("batch", **SMALL, variants=[{}], memory="cuda").kind == "forbidden"
        assert "reply_quota_bytes" in client.error("batch", variants=[{}]).message
        for _ in range(3):
            client.call("batch", width=300, height=300, aov="position", variants=[{}])


def test_a_batch_can_time_out_in_the_middle_of_a_picture(renderer):
    renderer.call("scene.load", document=SCENE)
    params = {"width": 64, "height": 64, "spp": 1 << 20, "variants": [{}] * 9, "timeout": 0.05}
    assert renderer.error("batch", **params).kind == "timeout"
    assert renderer.call("status")["jobs"] == []
    assert_like_renders(renderer, VARIANTS[:2], **SMALL)
