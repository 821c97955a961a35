"""Files as people save them give the picture of the clean file."""

import struct

import numpy as np
import pytest
from documents import SMALL, WHITE_SKY, facing_camera, floor_radiance, mitsuba, to_linear
from image_files import encoded, raw_png
from models import SQUARE, TRIANGLE, Gltf, Imported, png, write
from PIL import Image

SQUARE_POINTS = "".join(f"v {x} {y} {z}\n" for x, y, z in SQUARE)
SQUARE_UVS = "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
SUN = {"sun": {"type": "sun", "direction": [0, -1, -2]}}


def look(renderer, name, half=1, strict=True, aov="color", **document):
    document = {"objects": {"m": {"file": name}}, **(document or {"environment": WHITE_SKY})}
    renderer.call("scene.load", document=document, strict=strict)
    return renderer.picture(width=16, height=16, spp=16, aov=aov, camera=facing_camera(half))


def albedo(renderer, name, **more):
    return look(renderer, name, aov="albedo", **more)


@pytest.mark.parametrize("instanced", [False, True])
def test_a_mirrored_node_gives_the_mirror_image_lit_from_the_same_side(renderer, assets, instanced):
    model = Gltf().square()
    bumps = Image.fromarray(np.array([[[200, 160, 228], [90, 200, 225]]], np.uint8))
    glow = Image.fromarray(np.array([[[255, 0, 0], [0, 0, 0], [0, 90, 0]]], np.uint8))
    for key, image in (("normalTexture", bumps), ("emissiveTexture", glow)):
        model["materials"][0][key] = {
            "index": model.add("textures", source=model.image(encoded(image)))
        }
    model["materials"][0].update(
        emissiveFactor=[0.2] * 3, pbrMetallicRoughness={"metallicFactor": 0}
    )
    if instanced:  # What an animation moves is never copied.
        model.animate(0, "translation", [0, 1], [[0, 0, 0], [0, 0, 1]])
    pictures = []
    for x in (1, -1):
        model["nodes"][0]["scale"] = [x, 1, 1]
        pictures.append(look(renderer, model.placed(assets)["file"], lights=SUN))
    plain, mirrored = pictures
    assert np.abs(plain - mirrored).max() > 0.1
    np.testing.assert_allclose(mirrored, plain[:, ::-1], atol=0.01)


def painted_square():
    model = Gltf().square()
    model["materials"][0]["pbrMetallicRoughness"] = {"metallicFactor": 0}
    model.attributes["COLOR_0"] = model.accessor(COLORS)
    return model


COLORS = [[1, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 1]]


def sparse(model, values, places):
    """An accessor with no view of its own."""
    return model.add(
        "accessors",
        componentType=5126,
        type="VEC3",
        count=max(places) + 1,
        sparse={
            "count": len(places),
            "indices": {"bufferView": model.view(bytes(places)), "componentType": 5121},
            "values": {"bufferView": model.view(np.array(values, "<f4").tobytes())},
        },
    )


@pytest.mark.parametrize("form", ["sparse", "interleaved", "among others"])
def test_every_layout_of_vertices_gives_the_mesh_of_plain_arrays(client, tmp_path, form):
    expected = look(client, painted_square().save(tmp_path).name)
    model = painted_square()
    if form == "sparse":
        model.attributes["POSITION"] = sparse(model, SQUARE, [0, 1, 2, 3])
        model.attributes["COLOR_0"] = sparse(model, np.eye(3), [0, 2, 3])
        model.primitive["indices"] = model.accessor([0, 1, 2, 0, 2, 3], "u1")
    elif form == "interleaved":
        view = model.view(np.hstack([COLORS, np.full((4, 1), 9), SQUARE]).astype("<f4").tobytes())
        model["bufferViews"][view]["byteStride"] = 28
        for name, offset in (("COLOR_0", 0), ("POSITION", 16)):
            model["accessors"][model.attributes[name]].update(bufferView=view, byteOffset=offset)
    else:
        points = np.full((200, 3), 7.0)
        points[[3, 50, 51, 199]] = SQUARE
        model.primitive["indices"] = model.accessor([3, 50, 51, 3, 51, 199], "u1")
        model.primitive["attributes"] = {
            "POSITION": model.accessor(points),
            "NORMAL": model.accessor([[0, 0, 1]] * 200),
            "COLOR_0": sparse(model, [[1, 0, 0], [1, 1, 1], [0, 1, 0], [0, 0, 1]], [3, 4, 51, 199]),
        }
    assert Imported(model.save(tmp_path)).part["vertex_count"] == 4
    np.testing.assert_array_equal(look(client, "m.gltf"), expected)


def textured_obj(folder, statement):
    write(folder / "m.mtl", f"newmtl a\n{statement}\n")
    faces = "usemtl a\nf 1/1 2/2 3/3 4/4\n"
    write(folder / "m.obj", "mtllib m.mtl\n" + SQUARE_POINTS + SQUARE_UVS + faces)
    return "m.obj"


@pytest.mark.parametrize(
    ("options", "tiles"),
    [("-s 2 2 1", 2), ("-blendu on -s 2 2 -mm 0 1", 2), ("-o 1 1 0 -clamp off -bm 1", 1)],
)
def test_the_options_of_an_mtls_map_are_applied(client, tmp_path, options, tiles):
    texels = np.random.default_rng(1).integers(0, 256, (2, 2, 3), np.uint8)
    write(tmp_path / "maps/1 old wall.png", encoded(Image.fromarray(texels)))
    write(tmp_path / "tiled.png", encoded(Image.fromarray(np.tile(texels, (tiles, tiles, 1)))))
    expected = look(client, textured_obj(tmp_path, "map_Kd tiled.png"))
    result = look(client, textured_obj(tmp_path, f"map_Kd {options} 1 Old Wall.PNG"))
    np.testing.assert_allclose(result, expected, atol=1e-4)


@pytest.mark.parametrize("missing", ["m.mtl", "wall.png"])
def test_a_model_renders_without_a_file_that_is_missing(client, tmp_path, missing):
    write(tmp_path / "wall.png", png((255, 0, 0)))
    name = textured_obj(tmp_path, "map_Kd wall.png")
    (tmp_path / missing).unlink()
    assert missing in client.call("scene.load", path=name)["warnings"][0]
    np.testing.assert_allclose(albedo(client, name, strict=False), 0.8, atol=0.05)


def test_lines_that_cannot_be_read_are_named(client, tmp_path):
    write(tmp_path / "m.mtl", "newmtl a\nKd 0 0,5 0,5\n")
    write(tmp_path / "wide.mtl", "newmtl b\n".encode("utf-16"))
    write(tmp_path / "m.obj", "mtllib m.mtl wide.mtl\n" + TRIANGLE + "f\u00a03 2 1\n")
    comma, wide, space, _ = client.call("scene.load", path="m.obj")["warnings"]
    assert "m.mtl: line 2: Kd is ignored" in comma
    assert "wide.mtl: its text is UTF-16" in wide
    assert "m.obj: line 6" in space


def test_negative_indices_count_from_each_block_of_vertices(client, tmp_path):
    blocks = [
        "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nvn 0 0.6 0.8\n",
        "v -1 -1 0\nv 1 1 0\nv -1 1 0\nvn 0 -0.6 0.8\n",
    ]
    write(tmp_path / "a.obj", "".join(blocks) + "f 1//1 2//1 3//1\nf 4//2 5//2 6//2\n")
    write(tmp_path / "b.obj", "".join(block + "f -3//-1 -2//-1 -1//-1\n" for block in blocks))
    expected = look(client, "a.obj", lights=SUN)
    assert expected[-1, -1, 0] > 2 * expected[0, 0, 0]
    np.testing.assert_array_equal(look(client, "b.obj", lights=SUN), expected)


@pytest.mark.parametrize("place", range(3))
def test_a_group_with_no_whole_face_leaves_the_others_their_meshes(client, tmp_path, place):
    corners = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\n"
    groups = ["g low\nf 1 2 3\n", "g high\nf 1 3 4\n"]
    write(tmp_path / "a.obj", corners + "".join(groups))
    groups.insert(place, "g edge\nf 1 2\n")
    write(tmp_path / "b.obj", corners + "".join(groups))
    expected = look(client, "a.obj", aov="object_id")
    assert expected[0, 0] != expected[-1, -1]
    np.testing.assert_array_equal(look(client, "b.obj", strict=False, aov="object_id"), expected)
    warning = client.call("scene.load", path="b.obj")["warnings"][0]
    assert "fewer than three corners" in warning


def spiral(corners):
    turn = np.linspace(0, corners / 16, corners // 2)
    arms = [(turn + gap)[:, None] * np.c_[np.cos(turn), np.sin(turn)] for gap in (4, 1)]
    return np.r_[arms[0], arms[1][::-1]]


def star(corners):
    turn = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radius = np.random.default_rng(2).uniform(1, 9, (corners, 1))
    return radius * np.c_[np.cos(turn), np.sin(turn)]


OUTLINES = {
    "dart": [(0, 0), (2, 1), (4, 0), (2, 3)],
    "u": [(0, 0), (1, 0), (2, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)],
    "hole": [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)],
    "repeats": [(0, 0), (3, 0), (3, 0), (3, 3), (2, 1), (2, 1), (0, 3), (0, 0)],
    "spiral": spiral(600),
    "star": star(600),
}


@pytest.mark.parametrize("name", OUTLINES)
def test_a_concave_polygon_is_covered_once_from_any_corner(tmp_path, name):
    outline = np.array(OUTLINES[name], "f4").astype(float)
    count, (x, y) = len(outline), outline.T
    orders = [np.roll(np.arange(count), i)[::way] + 1 for i in range(10) for way in (1, -1)]
    points = "".join(f"v 5 {a} {b}\n" for a, b in outline)
    write(tmp_path / "m.obj", points + "".join(f"f {' '.join(map(str, o))}\n" for o in orders))
    model = Imported(tmp_path / "m.obj")
    indices = model.array(model.part["indices"], len(orders), count - 2, 3, dtype="<u4")
    a, b, c = model.vertices("positions", 3).astype(float)[indices.transpose(2, 0, 1)]
    areas = np.cross(b - a, c - a)[..., 0] * np.tile([[1], [-1]], (10, 1))
    assert areas.min() >= 0
    np.testing.assert_allclose(areas.sum(axis=1), x @ np.roll(y, -1) - y @ np.roll(x, -1))


def test_a_polygon_that_crosses_itself_still_loads(client, tmp_path):
    points = np.random.default_rng(3).random((300, 2))
    face = " ".join(str(i + 1) for i in range(300))
    write(tmp_path / "m.obj", "".join(f"v {x} {y} 0\n" for x, y in points) + f"f {face}")
    assert client.call("scene.load", path="m.obj")["triangles"] == 298


@pytest.mark.parametrize("nan", ["nan", "-nan(ind)", "1.#QNAN", "-1.#IND00", "inf"])
def test_bad_normals_and_faces_leave_the_picture_of_the_rest(renderer, assets, nan):
    write(assets / "clean.obj", SQUARE_POINTS + "f 1 2 3\nf 1 3 4\n")
    faults = f"v 0 0 {nan}\nv {nan} 0 1\nv 0 0 0\nvn 0 0 0\nvn {nan} 0 1\nvt {nan} 0\n"
    faces = "f 1//1 2//1 3//1\nf 1/1/2 3/1/1 4/1/2\nf 1 2 5\nf 6 1 2\nf 1 1 2\ns 1\nf 1 7 3\n"
    write(assets / "faulty.obj", SQUARE_POINTS + faults + faces)
    loaded = renderer.call("scene.load", path="faulty.obj")
    assert (loaded["triangles"], loaded["skipped_triangles"]) == (6, 4)
    assert loaded["bounds"] == {"min": [-1, -1, 0], "max": [1, 1, 0]}
    expected = look(renderer, "clean.obj", lights=SUN)
    assert expected.min() > 0.1
    np.testing.assert_allclose(
        look(renderer, "faulty.obj", strict=False, lights=SUN), expected, rtol=1e-5
    )


ORANGE = np.array([255, 99, 33])
TYPES = {"uchar": "B", "ushort": "H", "int": "i", "float": "f", "double": "d"}


def make_ply(form, comment="", **elements):
    """Each element is its properties, as in the header, and its rows."""
    header, data = f"ply\nformat {form} 1.0\ncomment {comment}\n", b""
    for name, (properties, rows) in elements.items():
        header += f"element {name} {len(rows)}\n" + "".join(f"property {p}\n" for p in properties)
        for row in rows:
            for words, value in zip(map(str.split, properties), row, strict=True):
                numbers = [len(value), *value] if words[0] == "list" else [value]
                code = "B" + TYPES[words[2]] * len(value) if words[0] == "list" else TYPES[words[0]]
                data += (
                    "".join(f"{number} " for number in numbers).encode()
                    if form == "ascii"
                    else struct.pack((">" if "big" in form else "<") + code, *numbers)
                )
            data += b"\n" * (form == "ascii")
    return f"{header}end_header\n".encode() + data


XYZ, CORNER_LIST = ["double x", "double y", "double z"], "list uchar int vertex_indices"


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_a_ply_of_quads_has_its_colours_however_they_are_stored(client, tmp_path, form):
    for kind, color in [
        ("uchar", ORANGE),
        ("uchar", [*ORANGE, 0]),
        ("ushort", ORANGE * 257),
        ("float", [*ORANGE / 255, 1]),
        ("double", ORANGE),
    ]:
        channels = [f"{kind} {name}" for name in ("red", "green", "blue", "alpha")[: len(color)]]
        by_vertex = {
            "vertex": (XYZ + channels, [[*point, *color] for point in SQUARE]),
            "face": ([CORNER_LIST], [[[0, 1, 2, 3]]]),
        }
        by_face = {
            "face": ([*channels, CORNER_LIST], [[*color, [0, 1]], [*color, [0, 1, 2, 3]]]),
            "vertex": (XYZ, SQUARE),
        }
        for elements in (by_vertex, by_face):
            write(tmp_path / "m.ply", make_ply(form, **elements))
            result = albedo(client, "m.ply") - to_linear(ORANGE / 255)
            np.testing.assert_allclose(result, 0, atol=0.045, err_msg=kind)


def test_a_scanners_ply_has_its_texture(client, tmp_path):
    texels = np.random.default_rng(4).integers(0, 256, (3, 3, 3), np.uint8)
    write(tmp_path / "a scan.png", encoded(Image.fromarray(texels)))
    faces = [[[0, 1, 2], [0, 0, 1, 0, 1, 1]], [[0, 1], []], [[0, 2, 3], [0, 0, 1, 1, 0, 1]]]
    face = ([CORNER_LIST, "list uchar float texcoord"], faces)
    model = make_ply("ascii", "TextureFile a scan.png", vertex=(XYZ, SQUARE), face=face)
    write(tmp_path / "m.ply", model)
    assert Imported(tmp_path / "m.ply").part["vertex_count"] == 4
    expected = albedo(client, textured_obj(tmp_path, "map_Kd a scan.png\nKs 0.5\nPr 0.5"))
    np.testing.assert_allclose(albedo(client, "m.ply"), expected, atol=1e-5)


def test_a_nan_in_a_text_ply_costs_only_its_faces(client, tmp_path):
    face = ([CORNER_LIST], [[[0, 1, 2]], [[0, 1, 2, 4]]])
    write(
        tmp_path / "m.ply", make_ply("ascii", vertex=(XYZ, [*SQUARE, ["1.#QNAN", 0, 0]]), face=face)
    )
    assert client.call("scene.load", path="m.ply")["skipped_triangles"] == 1


def test_the_dark_vertices_of_an_obj_with_colours_to_255_stay_dark(tmp_path):
    write(tmp_path / "m.obj", "v 0 0 0 1 1 1\nv 1 0 0\nv 0 1 0 255 0 0\nf 1 2 3\n")
    colors = Imported(tmp_path / "m.obj").vertices("colors", 4, "u1")
    assert colors[:, :3].tolist() == [[4, 4, 4], [255, 255, 255], [255, 0, 0]]


@pytest.mark.parametrize(
    ("header", "bits", "color"),
    [
        (b"solid plain", 0x2020, [231] * 3),
        (b"solid VisCAM", 0x8000 | 31 << 10 | 12 << 5 | 4, ORANGE),
        (b"solid COLOR=\0\0\xff\xff", 4 << 10 | 12 << 5 | 31, ORANGE),
        (b"solid COLOR=\xff\x63\x21\xff", 0xFFFF, ORANGE),
        (b"solid COLOR=\xff\x63\x21\xff", 0, ORANGE),
    ],
)
def test_a_binary_stl_that_begins_with_solid_has_its_colours(client, tmp_path, header, bits, color):
    facets = [struct.pack("<12x9fH", *SQUARE[f].flat, bits) for f in ([0, 1, 2], [0, 2, 3])]
    write(tmp_path / "m.stl", header.ljust(80) + struct.pack("<I", 2) + b"".join(facets))
    result = albedo(client, "m.stl") - to_linear(np.array(color) / 255)
    np.testing.assert_allclose(result, 0, atol=0.045)


def test_every_kind_of_picture_gives_the_same_colours_under_any_name(client, tmp_path):
    blocks = np.array([[[200, 90, 30], [0, 255, 128]], [[17, 34, 170], [255, 255, 255]]])
    rgb = blocks.repeat(8, 0).repeat(8, 1)
    grey, opaque = rgb[..., 2:], np.full((16, 16, 1), 255)
    colored, greyed = (Image.fromarray(a.astype("u1")) for a in (rgb, grey[..., 0]))
    fine = {"quality": 100, "subsampling": 0}
    exact = {
        colored.tobytes(): [
            raw_png(rgb * 257, 16, 2),
            raw_png(np.dstack([rgb, opaque]) * 257, 16, 6),
            raw_png(rgb, 8, 2, interlaced=True),
            encoded(colored.quantize(4), bits=2),
            encoded(colored, "webp", lossless=True),
            encoded(colored, "jpeg", progressive=True, **fine),
            encoded(colored.convert("CMYK"), "jpeg", **fine),
        ],
        greyed.convert("RGB").tobytes(): [
            encoded(greyed),
            encoded(greyed.convert("LA")),
            raw_png(grey * 257, 16, 0),
            encoded(greyed, "jpeg", progressive=True, quality=100),
        ],
    }

    def shown(data, name):
        write(tmp_path / name, data)
        return look(client, textured_obj(tmp_path, f"map_Kd {name}"))

    for texels, files in exact.items():
        expected = shown(encoded(Image.frombytes("RGB", (16, 16), texels)), "clean.png")
        assert expected.std() > 0.2
        for i, data in enumerate(files):
            lossy = data.startswith(b"\xff\xd8")
            result = shown(data, "wrong.png" if lossy else "wrong.jpg")
            np.testing.assert_allclose(result, expected, atol=0.02 * lossy, err_msg=f"file {i}")


def test_the_transparent_entry_of_a_palette_is_alpha(tmp_path):
    image = Image.new("P", (2, 1))
    image.putpalette([9, 8, 7, 1, 2, 3])
    image.putpixel((1, 0), 1)
    write(tmp_path / "t.png", encoded(image, transparency=1))
    model = Imported(tmp_path / textured_obj(tmp_path, "map_Kd t.png"))
    texels = model.array(model["images"][0]["texels"], 2, 4, dtype="u1")
    assert texels.tolist() == [[9, 8, 7, 255], [1, 2, 3, 0]]


@pytest.mark.parametrize("back", ["4 3 2 1", "3 2 1 4"], ids=["other diagonal", "same diagonal"])
@pytest.mark.parametrize("turn", [20, 200])
def test_faces_back_to_back_show_the_near_one_and_cast_no_patches(renderer, assets, back, turn):
    write(assets / "two.mtl", "newmtl red\nKd 0.5 0 0\nnewmtl blue\nKd 0 0 0.5\n")
    tilted = "".join(f"v {x} {y} {0.25 * x + 0.125 * y}\n" for x, y, _ in SQUARE)
    sides = [f"usemtl blue\nf {back}\n", "usemtl red\nf 1 2 3 4\n"]
    pictures = []
    for faces in (sides[turn < 90], sides[0] + sides[1]):
        write(assets / "two.obj", "mtllib two.mtl\n" + tilted + faces)
        objects = {"m": {"file": "two.obj", "rotation": [10, turn, 0]}}
        pictures.append(look(renderer, "", 0.5, objects=objects, lights=SUN, environment=WHITE_SKY))
    assert pictures[0].sum(axis=2).min() > 0.5
    np.testing.assert_allclose(pictures[1], pictures[0], atol=1e-4)


def test_a_sun_beyond_half_floats_in_an_exr_gives_its_full_power(renderer, assets):
    sky = np.zeros((64, 128, 3), np.float32)
    sky[31:33, 63:65] = 3e6
    mitsuba().Bitmap(sky).write(str(assets / "bright.exr"))
    result = floor_radiance(renderer, environment={"file": "bright.exr"})
    assert result == pytest.approx(0.5 * 3e6 * 4 * (np.pi / 64) ** 2 / np.pi, rel=0.005)


@pytest.mark.parametrize("source", ["request", "document", "gltf"])
def test_a_camera_that_looks_straight_down_has_minus_z_at_the_top(client, tmp_path, source):
    model, down = painted_square(), [-(0.5**0.5), 0, 0, 0.5**0.5]
    client.call("scene.load", path=model.save(tmp_path).name)
    settings = {**SMALL, "aov": "albedo"}
    expected = client.picture(**settings, camera={"position": [0, 0, 3], "target": [0, 0, 0]})
    model["nodes"][0]["rotation"] = down
    camera = {"position": [0, 3, 0], "target": [0, 0, 0]}
    if source == "gltf":
        model.add("cameras", type="perspective", perspective={"yfov": np.radians(40)})
        model.add("nodes", camera=0, rotation=down, translation=[0, 3, 0])
    document = {"objects": {"m": model.placed(tmp_path)}}
    client.call(
        "scene.load", document=document | {"camera": camera if source == "document" else {}}
    )
    result = client.picture(**settings, camera=camera if source == "request" else {})
    np.testing.assert_allclose(result, expected, atol=1e-4)
    error = client.error("render", camera={"position": [0, 3, 0], "target": [0, 3, 0]})
    assert (error.kind, "same point" in error.message) == ("invalid_params", True)


@pytest.mark.parametrize("aov", ["depth", "object_id", "material_id"])
def test_an_opacity_of_0_498_is_in_the_passes_only_under_a_lower_threshold(client, tmp_path, aov):
    client.call("scene.load", path=textured_obj(tmp_path, "d 0.498"))
    settings = {**SMALL, "aov": aov, "camera": facing_camera(0.5)}
    assert not client.picture(**settings).any()
    assert client.picture(**settings, alpha_threshold=0.49).all()
