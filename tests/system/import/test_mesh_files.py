"""OBJ, MTL, PLY and STL as surveyors, scanners and CAD programs write them."""

import itertools
import struct

import numpy as np
import pytest
from documents import WHITE_SKY, facing_camera, lambert, to_linear
from models import SQUARE, Imported, ply, png, write

UVS = "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"


def rows(prefix, values):
    return "".join(f"{prefix}{' '.join(map(str, row))}\n" for row in np.asarray(values).tolist())


def text_ply(body, faces=2, vertices=4, comments="", face="", elements=""):
    return (
        f"ply\nformat ascii 1.0\n{comments}element vertex {vertices}\n"
        + "".join(f"property float {axis}\n" for axis in "xyz")
        + f"element face {faces}\nproperty list uchar int vertex_indices\n{face}{elements}"
        + f"end_header\n{body}"
    )


def card(mtl, more=""):
    obj = "mtllib m.mtl\n" + rows("v ", SQUARE) + UVS + "usemtl a\nf 1/1 2/2 3/3 4/4\n" + more
    return {"m.obj": obj, "m.mtl": f"newmtl a\n{mtl}\n"}


def imported(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return Imported(folder / next(iter(files)))


SITE = np.array([-4052052.731, 4212835.993, -2545104.585])
SLOPE = SQUARE * 0.1 + SQUARE[:, :1] * [0, 0, 0.07] + SITE
FAR = {
    "m.obj": "v 0 0 0\n" + rows("v ", SLOPE) + "f 2 3 4 5\n",
    "m.ply": ply(SLOPE, [[0, 1, 2, 3]], ">"),
    "text.ply": text_ply(rows("", SLOPE) + "4 0 1 2 3\n", faces=1),
    "m.stl": "solid\n"
    + "".join(f"outer loop\n{rows('vertex ', SLOPE[i])}endloop\n" for i in ([0, 1, 2], [0, 2, 3])),
}


def above(point):
    return {
        "position": (point + np.array([0, 0, 2])).tolist(),
        "target": point.tolist(),
        "fov": 0.01,
    }


@pytest.mark.parametrize("name", FAR)
def test_vertices_at_map_coordinates_keep_their_millimetres(client, tmp_path, name):
    write(tmp_path / name, FAR[name])
    client.call("scene.load", path=name)
    for x in (-0.05, 0.09):
        camera = above(SITE + np.array([x, 0.02, 0]))
        depth = client.picture(width=1, height=1, spp=1, aov="depth", camera=camera)
        assert depth.item() == pytest.approx(2 - 0.7 * x, abs=1e-3)


def test_a_far_node_keeps_the_files_coordinates_for_its_transform_and_its_children(
    client, tmp_path
):
    write(tmp_path / "m.obj", FAR["m.obj"])
    matrix = np.eye(4)
    matrix[3, :3] = -SITE
    ball = {"center": (SITE + np.array([1, 0, 0])).tolist(), "radius": 0.25}
    document = {
        "objects": {
            "m": {"file": "m.obj"},
            "m/node0": {"matrix": matrix.ravel().tolist(), "material": "white"},
            "ball": {"sphere": ball, "parent": "m/node0"},
        },
        "materials": {"white": lambert(1)},
        "lights": {
            "lamp": {"parent": "m/node0", "position": above(SITE)["position"], "intensity": 4}
        },
    }
    client.call("scene.load", document=document, strict=True)
    view = {"width": 1, "height": 1, "spp": 1, "max_bounces": 1}
    depth = client.picture(**view, aov="depth", camera=above(np.array([1, 0, 0])))
    assert depth.item() == pytest.approx(1.75, abs=1e-3)
    lit = client.picture(**view, camera=above(np.zeros(3)))
    np.testing.assert_allclose(lit, 1 / np.hypot(1, 0.7) / np.pi, rtol=0.01)


def binary_ply(order, vertices, faces, face_count):
    """`faces` is bytes. Each face has a flag before its corners and a quality after them."""
    names = {"f8": "double", "f4": "float", "i2": "short", "u1": "uchar"}
    header = (
        f"ply\nformat binary_{'little' if order == '<' else 'big'}_endian 1.0\n"
        f"element vertex {len(vertices)}\n"
        + "".join(
            f"property {names[vertices.dtype[n].str[1:]]} {n}\n" for n in vertices.dtype.names
        )
        + f"element face {face_count}\nproperty uchar flags\n"
        "property list ushort uint vertex_indices\nproperty float quality\nend_header\n"
    )
    return header.encode() + vertices.tobytes() + faces


def random_mesh(order, vertex_count, face_count):
    rng = np.random.default_rng(1)
    kinds = {"u": "f4", "x": "f8", "y": "f4", "extra": "u1", "z": "i2", "v": "f4"}
    vertices = np.zeros(vertex_count, [(name, order + kind) for name, kind in kinds.items()])
    for name in kinds:
        vertices[name] = rng.uniform(0, 200, vertex_count)
    layout = [("flags", "u1"), ("n", order + "u2"), ("of", order + "u4", 3), ("q", order + "f4")]
    faces = np.zeros(face_count, layout)
    faces["flags"], faces["n"], faces["of"] = 9, 3, rng.integers(0, vertex_count, (face_count, 3))
    return vertices, faces


@pytest.mark.parametrize(("order", "count"), [("<", 1_500_001), (">", 300_001)])
def test_the_cores_share_a_large_binary_ply(tmp_path, order, count):
    vertices, faces = random_mesh(order, 300_001, count)
    model = imported(tmp_path, {"m.ply": binary_ply(order, vertices, faces.tobytes(), count)})
    positions = np.stack([vertices[axis].astype("f4") for axis in "xyz"], axis=1)
    assert np.array_equal(model.vertices("positions", 3), positions)
    assert np.array_equal(model.vertices("uvs", 2).T, [vertices["u"], 1 - vertices["v"]])
    assert np.array_equal(model.array(model.part["indices"], count, 3, dtype="<u4"), faces["of"])
    assert not model["warnings"]


def test_one_odd_face_at_the_end_of_a_binary_ply_is_noticed(tmp_path):
    count = 400_000
    vertices, faces = random_mesh("<", 100, count)

    def ending_in(last):
        write(tmp_path / "m.ply", binary_ply("<", vertices, faces.tobytes() + last, count + 1))
        return Imported(tmp_path / "m.ply", may_fail=True)

    model = ending_in(struct.pack("<BH4If", 0, 4, 0, 1, 2, 3, 0))
    assert model.part["triangle_count"] == count + 2
    assert np.array_equal(model.array(model.part["indices"], count, 3, dtype="<u4"), faces["of"])
    beyond = struct.pack("<BH3If", 0, 3, 0, 100, 2, 0)
    assert f"triangle {count} uses vertex 100" in ending_in(beyond)["error"]
    assert f"at face {count} of {count + 1}" in ending_in(beyond[:-1])["error"]


def test_each_face_of_a_ply_has_the_atlas_that_it_names(client, tmp_path):
    colors = [(250, 0, 0), (0, 200, 0), (0, 0, 150)]
    for i, color in enumerate(colors):
        write(tmp_path / f"atlas {i}.png", png(color))
    numbers = [2, 0, -1, 2, 1]
    points = [[x, y, 0] for x in np.linspace(-1, 1, 6) for y in (-1, 1)]
    faces = [
        [4, 2 * i, 2 * i + 2, 2 * i + 3, 2 * i + 1, 8, *[0] * 8, n] for i, n in enumerate(numbers)
    ]
    content = text_ply(
        rows("", points) + rows("", faces),
        faces=5,
        vertices=12,
        comments="".join(f"comment TextureFile atlas {i}.png\n" for i in range(3)),
        face="property list uchar float texcoord\nproperty int texnumber\n",
    )
    write(tmp_path / "m.ply", content)
    document = {"objects": {"m": {"file": "m.ply"}}, "environment": WHITE_SKY}
    client.call("scene.load", document=document, strict=True)
    result = client.picture(width=5, height=5, spp=1, aov="albedo", camera=facing_camera())[2]
    expected = np.vstack([to_linear(np.divide(colors, 255)), [0.8] * 3])[numbers]
    np.testing.assert_allclose(result, expected, atol=0.05)


@pytest.mark.parametrize(
    ("statement", "name", "scale"),
    [
        ("a b.png -s 2 3 1 -clamp on", "a b.png", [2, 3]),
        ('-clamp on "a b.png"\t-s 2 3', "a b.png", [2, 3]),
        ("-clamp on a.1 -s 2.png", "a.1 -s 2.png", [1, 1]),
    ],
)
def test_a_maps_options_may_follow_the_files_name(tmp_path, statement, name, scale):
    model = imported(tmp_path, {**card(f"map_Kd {statement}"), name: png((1, 2, 3))})
    texture = model["materials"][0]["maps"]["base_color_texture"]
    assert (model["warnings"], texture["scale"], texture["wrap_u"]) == ([], scale, "clamp")
    assert model.colors() == {"base_color_texture": (1, 2, 3)}


def test_a_texture_is_found_in_gazebos_folder_under_any_folder_of_its_own(client, tmp_path):
    for name, content in card("map_Kd C:\\art\\Skin.png").items():
        write(tmp_path / "robot/meshes" / name, content)
    write(tmp_path / "robot/materials/textures/skin.png", png((9, 9, 9)))
    document = {"objects": {"m": {"file": "robot/meshes/m.obj"}}, "environment": WHITE_SKY}
    assert client.call("scene.load", document=document)["warnings"] == []


CUBE = list(itertools.product((-1, 1), repeat=3))
SIDES = np.array(
    [[1, 2, 4, 3], [5, 7, 8, 6], [1, 5, 6, 2], [3, 4, 8, 7], [1, 3, 7, 5], [2, 6, 8, 4]]
)
GLASS = "Ks 1 1 1\nillum 7\n"


@pytest.mark.parametrize(
    ("faces", "mtl", "is_pane"),
    [
        (SIDES, GLASS, False),
        (SIDES[:1], GLASS, True),
        (SIDES[:4], GLASS, True),
        ([SIDES[0], SIDES[0][::-1]], GLASS, True),
        (SIDES[:1], GLASS + "Ni 1.33", False),
    ],
    ids=["closed", "sheet", "tube", "back to back", "water"],
)
def test_glass_is_a_pane_where_it_encloses_nothing(tmp_path, faces, mtl, is_pane):
    """Each face has vertices of its own, as in a file made from an STL."""
    obj = "".join(rows("v ", np.array(CUBE)[face - 1]) + "f -4 -3 -2 -1\n" for face in faces)
    model = imported(
        tmp_path, {"m.obj": "mtllib m.mtl\nusemtl a\n" + obj, "m.mtl": "newmtl a\n" + mtl}
    )
    assert (model["materials"][0]["values"].get("thickness") == 0) == is_pane
    assert model["warnings"] == []


def test_a_pane_passes_what_fresnel_leaves_and_bends_no_ray(client, tmp_path):
    imported(tmp_path, card(GLASS + "Ni 1.6"))
    lamp = {"base_color": [0, 0, 0], "specular": 0, "emission": [1, 1, 1]}
    ball = {"sphere": {"center": [-3, 0, -10], "radius": 0.3}, "material": "lamp"}
    objects = {"m": {"file": "m.obj"}, "ball": ball}
    client.call("scene.load", document={"objects": objects, "materials": {"lamp": lamp}})
    camera = {"position": [0.3, 0, 1], "target": [0, 0, 0], "fov": 0.1}
    reflectance = (0.6 / 2.6) ** 2
    result = client.picture(width=2, height=2, spp=1024, camera=camera).mean()
    assert (1 - reflectance) / (1 + reflectance) - 0.01 < result < 1 - reflectance + 0.01


def test_a_coloured_ks_tints_the_highlight_and_illum_1_has_none(tmp_path):
    values = imported(tmp_path, card("Ks 0.5 0.25 0"))["materials"][0]["values"]
    assert (values["specular"], values["specular_color"]) == (1, [1, 0.5, 0])
    assert imported(tmp_path, card("Ks 1 1 1\nillum 1"))["materials"][0]["values"]["specular"] == 0


POINTS, FACES = rows("", SQUARE), "3 0 1 2\n3 0 2 3\n"


@pytest.mark.parametrize(
    ("body", "word"),
    [
        (POINTS.replace("\n", " 0.5 255\r\n") + FACES, '"vertex" has more'),
        (POINTS + FACES.replace("\n", " { a face }\n"), '"face" has more'),
        (POINTS + FACES + "3 1 2 3\n", "more data"),
        (POINTS.replace("\n", " ") + FACES.replace("\n", "  "), None),
        (POINTS.replace(" ", "\n") + FACES + "\n\x1a", None),
    ],
)
def test_the_lines_of_a_text_ply_may_be_longer_or_shorter_than_its_items(tmp_path, body, word):
    model = imported(tmp_path, {"m.ply": text_ply(body)})
    np.testing.assert_array_equal(model.vertices("positions", 3), SQUARE)
    assert model.array(model.part["indices"], 6, dtype="<u4").tolist() == [0, 1, 2, 0, 2, 3]
    assert [word in text for text in model["warnings"]] == [True] * bool(word)


def test_what_would_change_the_picture_is_named_and_the_rest_is_not(tmp_path):
    write(tmp_path / "t.png", png((1, 2, 3)))
    facet = struct.pack("<12fH", 0, 0, 0, *SQUARE[:3].ravel(), 0)
    solid = rows("v ", np.add(CUBE, 5)) + rows("f ", SIDES + 4)
    edges = "element edge 1\nproperty int vertex1\nproperty int vertex2\n"
    cases = [
        (
            card("Ka 1 1 1\nmap_Ka t.png\nKm 0\n#x y\nmap_Kd -mm 0 1 -imfchan l -blendu off t.png"),
            None,
        ),
        (card("", "mg off\nvp 1\nv 0 0 0 1\nlod 3\n"), None),
        (card("disp t.png"), "disp"),
        (card("map_Ns t.png"), "map_Ns"),
        (card("map_Kd -mm 0.2 1 t.png"), "-mm"),
        (card("map_d -imfchan r t.png"), "-imfchan"),
        (card("d 0"), "invisible"),
        (card("d 0\nnewmtl b", "usemtl b\nf 1 2 3\n"), None),
        (card(GLASS, solid), "both open sheets and closed solids"),
        (card("", "v 0 0 0 v 1 1 1\nv 1 2 3 4 5\n"), "line 12: v has more"),
        (card("", "vn 0,5 0,5 0\n"), "vn needs"),
        (card("", "v 0 0 0 1 1 1 0.5\n"), "alpha"),
        (card("", "#MRGB ff808080\n"), "polypaint"),
        (card("", "call other.obj\n"), "call"),
        (card("", "vertex 1 2 3\n"), "no statement"),
        ({"m.ply": text_ply(POINTS + FACES + "0 1\n", elements=edges)}, '"edge"'),
        (
            {"m.ply": text_ply(POINTS + FACES, comments="comment TextureFile t.png\n")},
            "coordinates",
        ),
        ({"m.stl": bytes(80) + b"\1\0\0\0" + facet * 2}, "counts 1"),
        ({"m.stl": bytes(80) + b"\1\0\0\0" + facet + bytes(120)}, None),
    ]
    for i, (files, word) in enumerate(cases):
        warnings = imported(tmp_path, files)["warnings"]
        assert [str(word) in text for text in warnings] == [True] * bool(word), (i, warnings)
