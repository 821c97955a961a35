"""The cheap paths of edits, pinned by the counters of `status`, so that a fall-back fails."""

import io

import numpy as np
import pytest
from bench import generated_stages
from documents import SMALL, hdr_bytes, lambert, lamp, quad
from films import upload
from models import png, sphere_ply

BODIES = 12


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def cost(client, method="scene.edit", **params):
    """The counters that the request raised, and by how much."""
    before = client.call("status")["work"]
    client.call(method, **params)
    after = client.call("status")["work"]
    return {name: after[name] - before[name] for name in after if after[name] != before[name]}


def move(numbers, step):
    changes = {"translation": [step, 1, 0], "rotation": [0, 10 * step, 0]}
    return {"objects": {f"b{i}": changes for i in numbers}}


def show(numbers, visible):
    return {"objects": {f"b{i}": {"visible": visible} for i in numbers}}


def cloth(phase, side=30):
    z, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].reshape(2, -1)
    first = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    triangles = np.stack(
        [first, first + side, first + 1, first + 1, first + side, first + side + 1]
    )
    return np.column_stack([x, 0.2 * np.sin(3 * x + phase), z]), triangles.T.reshape(-1, 3)


@pytest.fixture(params=["cpu", "cuda"])
def client(request, start_daemon, tmp_path):
    """Its own daemon, whose cache is empty, with twelve bodies that each have their own mesh."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    for i in range(BODIES):
        (tmp_path / f"{i}.ply").write_bytes(sphere_ply(14 + i))
    (tmp_path / "red.png").write_bytes(png((255, 0, 0)))
    objects = {
        f"b{i}": {"file": f"{i}.ply", "translation": [3 * i, 1, 0], "material": "clay"}
        for i in range(BODIES)
    }
    positions, triangles = cloth(0)
    objects["cloth"] = {"mesh": {"positions": positions.tolist(), "triangles": triangles.tolist()}}
    objects["floor"] = quad([-50, 0, 50], [100, 0, 0], [0, 0, -100], "clay")
    document = {
        "objects": objects,
        "materials": {
            "clay": lambert(0.5),
            "bumpy": {"normal_texture": {"file": "red.png"}},
            "veil": {"base_color": [1, 1, 1, 0.5], "alpha_mode": "blend"},
            "lamp": lamp(5),
        },
        "lights": {"bulb": {"position": [0, 9, 0]}},
    }
    daemon = start_daemon("--device", request.param, "--assets", tmp_path)
    with daemon.connect() as connection:
        loaded = cost(connection, "scene.load", document=document)
        assert loaded == {"file_reads": BODIES + 1, "bvh_builds": 1}
        yield connection


def test_an_object_gets_a_subtree_when_it_first_moves_and_is_only_refitted_after(client):
    assert cost(client, patch=move([3], 1)) == {"bvh_builds": 1, "bvh_refits": 1}
    first = cost(client, patch=move(range(BODIES), 2))
    # What is left of the static BVH is built again too, as most of it has gone.
    assert first == {"bvh_builds": BODIES - 1 + 1, "bvh_refits": BODIES}
    for step in range(3, 12):
        assert cost(client, patch=move(range(BODIES), step)) == {"bvh_refits": BODIES}


def test_moving_one_of_many_that_have_moved_refits_that_one(client):
    for step in (1, 2):
        client.call("scene.edit", patch=move(range(BODIES), step))
    for step in range(3, 30):
        assert cost(client, patch=move([step % BODIES], step)) == {"bvh_refits": 1}


def test_hiding_showing_and_removing_build_nothing(client):
    assert cost(client, patch=show([1, 2, 3], False)) == {}
    assert cost(client, patch=show([2], True)) == {}
    assert cost(client, patch=show([1, 3], True)) == {}
    assert cost(client, patch={"objects": {"b5": None}}) == {}
    client.call("scene.edit", patch=move([7], 1))
    assert cost(client, patch=show([7], False)) == {}
    assert cost(client, patch=show([7], True)) == {"bvh_refits": 1}


def test_adding_an_object_again_finds_its_file_and_its_topology(client, tmp_path):
    body = {"file": "guest.ply", "translation": [0, 5, 0]}
    files = {"guest.ply": upload(client, sphere_ply(50))}
    first = cost(client, patch={"objects": {"guest": body}}, files=files)
    assert first == {"file_reads": 1, "bvh_builds": 1, "bvh_refits": 1}
    assert cost(client, patch={"objects": {"guest": None}}) == {}
    assert cost(client, patch={"objects": {"guest": body}}) == {"bvh_refits": 1}


@pytest.mark.parametrize("material", ["veil", "lamp", None])
def test_another_material_builds_nothing(client, material):
    assert cost(client, patch={"objects": {"b4": {"material": material}}}) == {}


def test_a_material_s_first_use_uploads_its_texture_once(client):
    assert cost(client, patch={"objects": {"floor": {"material": "bumpy"}}}) == {
        "texture_uploads": 1
    }
    assert cost(client, patch={"objects": {"floor": {"material": "clay"}}}) == {}
    assert cost(client, patch={"objects": {"floor": {"material": "bumpy"}}}) == {}


@pytest.mark.parametrize(
    "patch",
    [
        {"lights": {"bulb": {"intensity": 3}, "sun": {"type": "sun"}}},
        {"materials": {"clay": {"roughness": 0.1, "specular": 1}, "new": {}}},
        {"environment": {"color": [1, 0, 0]}, "camera": {"fov": 20}},
        {"media": {"fog": {"density": 0.01}}},
        {"objects": {"b1": {"id": 5}, "group": {}, "b2": {"parent": "group"}}},
    ],
)
def test_an_edit_of_no_geometry_reads_and_builds_nothing(client, patch):
    assert cost(client, patch=patch) == {}


def test_new_positions_for_the_same_triangles_are_a_refit(client):
    patch = {"objects": {"cloth": {"mesh": {"positions": "v.npy"}}}}
    first = cost(client, patch=patch, files={"v.npy": upload(client, npy(cloth(0.1)[0]))})
    assert first == {"file_reads": 1, "bvh_builds": 1, "bvh_refits": 1}
    for phase in (0.2, 0.3, 0.4):
        files = {"v.npy": upload(client, npy(cloth(phase)[0]))}
        assert cost(client, files=files) == {"file_reads": 1, "bvh_refits": 1}
    inline = {"objects": {"cloth": {"mesh": {"positions": cloth(0.5)[0].tolist()}}}}
    assert cost(client, patch=inline) == {"bvh_refits": 1}


def test_positions_that_no_longer_suit_the_topology_get_a_new_one(client):
    """Shuffled vertices would make every node of a refitted tree as large as the mesh."""
    soup = np.random.default_rng(1).uniform(-1, 1, (900, 1, 3)) + 0.01 * np.eye(3)

    def edit(corners):
        mesh = {"positions": corners.reshape(-1, 3).tolist()}
        mesh["triangles"] = np.arange(2700).reshape(-1, 3).tolist()
        return cost(client, patch={"objects": {"cloth": {"mesh": mesh}}})

    assert edit(soup)["bvh_builds"] == 1
    assert edit(soup[::-1])["bvh_builds"] == 1
    assert "bvh_builds" not in edit(soup[::-1] + 0.001)


def test_two_environments_in_turn_are_each_read_and_tabulated_once(client):
    skies = np.random.default_rng(1).uniform(0, 4, (2, 16, 32, 3))
    files = {f"{i}.hdr": upload(client, hdr_bytes(sky)) for i, sky in enumerate(skies)}
    once = {"file_reads": 1, "texture_uploads": 1, "environment_builds": 1}
    for turn in range(6):
        patch = {"environment": {"file": f"{turn % 2}.hdr"}}
        spent = cost(client, "render", **SMALL, patch=patch, files=files)
        assert spent == (once if turn < 2 else {})
        client.until(lambda status: status["cache"]["device_bytes"] > 0)


def test_the_variants_of_a_material_sweep_share_the_geometry(client):
    used = client.call("status")["memory"]["device_used_bytes"]
    for i in range(8):
        document = client.call("scene.get")["document"]
        document["materials"]["clay"]["roughness"] = i / 10
        assert "bvh_builds" not in cost(client, "scene.load", scene=f"s{i}", document=document)
    assert client.call("status")["memory"]["device_used_bytes"] < 1.5 * used
    variants = [{"patch": {"objects": {f"b{i}": {"material": "veil"}}}} for i in range(BODIES)]
    assert cost(client, "sweep", **SMALL, variants=variants) == {}


def test_bodies_that_come_to_rest_one_by_one_do_not_pile_up_memory(client, tmp_path):
    generated_stages.rock(4000).write_ply(tmp_path / "body.ply")
    bodies = {f"b{i}": {"file": "body.ply", "translation": [3 * i, 1, 0]} for i in range(60)}
    client.call("scene.load", document={"objects": bodies, "environment": "auto"})
    sizes = [
        client.call("scene.edit", patch=move(range(step, 60), step))["memory_bytes"]
        for step in range(60)
    ]
    assert max(sizes) < 2 * sizes[2]


@pytest.mark.parametrize("method", ["render", "scene.edit"])
def test_models_that_come_and_go_are_built_once_each(client, method):
    """As in a dataset, whose every frame has a few of many models in new places."""
    client.call("scene.load", document={"objects": {"floor": {"box": {}}}, "environment": "auto"})

    def frame(step):
        chosen = {(step * 3 + i) % 6 for i in range(3)}
        objects = {
            f"b{i}": {"file": f"{i}.ply", "fit": 1, "translation": [i, step, 0]}
            if i in chosen
            else None
            for i in range(6)
        }
        return cost(
            client, method, patch={"objects": objects}, **SMALL if method == "render" else {}
        )

    for step in range(3):
        frame(step)
    for step in range(3, 6):
        assert frame(step) == {"bvh_refits": 3}


def test_a_new_time_builds_and_reads_nothing(client):
    def keys(**lists):
        return {"keyframes": {"time": [0, 1], **lists}}

    patch = {
        "objects": {
            "b1": keys(translation=[[0, 0, 0], [0, 1, 0]]),
            "b2": keys(visible=[False, True]),
        },
        "materials": {"clay": keys(roughness=[0, 1])},
        "lights": {"bulb": keys(intensity=[0, 1])},
    }
    client.call("scene.edit", patch=patch)
    for time in (0.25, 0.5, 1):
        assert cost(client, "render", time=time, shutter=0.1, **SMALL) == {}


def test_lighting_an_object_differently_builds_nothing(client):
    patches = [
        {"objects": {"b1": {"visibility": {"camera": False, "shadow": False}}}},
        {"objects": {"b2": {"holdout": True}}},
        {"lights": {"bulb": {"type": "area", "exclude": ["b3"], "group": "key"}}},
        {"lights": {"bulb": {"position": [1, 8, 0], "size": 3, "exclude": ["b4"]}}},
        {"environment": {"backdrop": {"color": [1, 0, 0]}}},
    ]
    assert [cost(client, patch=patch) for patch in patches] == [{}] * len(patches)
