"""Model files: good ones, bad ones, and the asset roots."""

import re
import struct

import numpy as np
import pytest
from documents import SMALL, WHITE_SKY, facing_camera, lamp
from models import CORNERS, TRIANGLE, Imported, glb, gltf, ply, png, write
from PIL import Image

POINTS = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
BINARY_STL = b"solid".ljust(80) + struct.pack("<I12x", 1) + CORNERS + b"\0\0"
SPARSE = {
    "count": 1,
    "indices": {"bufferView": 0, "componentType": 5121},
    "values": {"bufferView": 0},
}
ACCESSOR = {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}
GOOD = {
    "plain.obj": TRIANGLE,
    "windows.OBJ": "\ufeffv 0 0 0 # a\r\n\tv 1 0 0\r\nv 0 \\\r\n1 0\r\nf -3 -2 -1 # b",
    "joined.obj": "v 0 0 0\r\ufeffv 1 0 0\r  # C:\\\rv 0 \\ \t\r1 0\rf 1/0/0 2/0/0 3/0/0\r\x1a",
    "normals.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nvn 0 0 0\ns 1\nf 1//1 2//1 3\n",
    "embedded.gltf": gltf(),
    "sparse.gltf": gltf(accessors=[{**ACCESSOR, "sparse": SPARSE}]),
    "binary.glb": glb(),
    "little.ply": ply(POINTS, [[0, 1, 2]]),
    "big.ply": ply(POINTS, [[0, 1, 2]], ">"),
    "text.ply": "ply\r\nformat ascii 1.0\r\nelement vertex 3\r\n"
    "property float x\r\nproperty float y\r\nproperty float z\r\n"
    "element face 1\r\nproperty list uchar int vertex_index\r\nend_header\r\n"
    "0 0 0\r\n1 0 0\r\n0 1 0\r\n3 0 1 2\r\n",
    "solid.stl": BINARY_STL,
    "padded.stl": BINARY_STL + b"\0\0",
    "streamed.stl": BINARY_STL[:80] + bytes(4) + BINARY_STL[84:],
    "text.stl": "SOLID a\nFACET NORMAL 0 0 1\nOUTER LOOP\nVERTEX 0 0 0\nVERTEX 1 0 0\n"
    "VERTEX 0 1 0\nENDLOOP\nENDFACET\nENDSOLID\n",
}
BAD = {
    "empty.obj": ("", "empty"),
    "index.obj": (TRIANGLE + "f 1 2 9\n", "line 5: there is no vertex 9"),
    "comma.obj": ("v 0,5 0 0\n", "line 1"),
    "wide.obj": (TRIANGLE.encode("utf-16"), "UTF-16"),
    "comma_uv.obj": ("vt 0 0,5\n", "line 1: vt needs numbers, with points"),
    "zero.obj": (TRIANGLE + "f 0 1 2\n", 'line 5: "0" names no vertex'),
    "wide.gltf": (gltf().encode("utf-16"), "UTF-16"),
    "empty.json": ("", "the file is empty"),
    "wide.json": ("{}".encode("utf-16"), "UTF-16"),
    "wide.ply": (GOOD["text.ply"].encode("utf-16"), "UTF-16"),
    "wide.stl": (GOOD["text.stl"].encode("utf-16"), "UTF-16"),
    "nameless.ply": (GOOD["text.ply"].replace("vertex_index", "corners"), "vertex_indices"),
    "cut.gltf": (gltf()[:50], "invalid JSON"),
    "cut.glb": (glb()[:-8], "cut short"),
    "required.gltf": (gltf(extensionsRequired=["EXT_unknown"]), "EXT_unknown"),
    "range.gltf": (gltf(accessors=[{**ACCESSOR, "count": 4}]), "accessors[0]"),
    "loop.gltf": (gltf(nodes=[{"children": [1]}, {"children": [0]}]), "own ancestor"),
    "cut.ply": (ply(POINTS, [[0, 1, 2]])[:-3], "face 0"),
    "index.ply": (ply(POINTS, [[0, 1, 7]]), "vertex 7"),
    "cut.stl": (BINARY_STL[:-10], "0 of its 1"),
    "model.xyz": ("?", ".gltf, .glb"),
}


def coverage(client, name):
    """The area in z = 0 that the model's fronts cover."""
    document = {"objects": {"m": {"file": name, "material": "m"}}, "materials": {"m": lamp(1)}}
    client.call("scene.load", document=document, strict=True)
    return 64 * client.picture(width=32, height=32, spp=64, camera=facing_camera(4)).mean()


@pytest.mark.parametrize("name", GOOD)
def test_one_triangle_reads_the_same_in_every_form(client, tmp_path, name):
    write(tmp_path / name, GOOD[name])
    loaded = client.call("scene.load", path=name)
    assert (loaded["triangles"], loaded["bounds"]) == (1, {"min": [0, 0, 0], "max": [1, 1, 0]})
    assert coverage(client, name) == pytest.approx(0.5, abs=0.01)


def test_a_bad_file_names_itself_and_the_cause_and_the_old_scene_stays(client, tmp_path):
    before = client.call("scene.load", document={})["hash"]
    for name, (content, words) in BAD.items():
        write(tmp_path / name, content)
        error = client.error("scene.load", path=name)
        assert (error.kind, error.message.partition(":")[0]) == ("bad_file", name)
        assert words in error.message
    assert client.error("scene.load", path="none.obj").kind == "not_found"
    assert client.call("scene.get")["hash"] == before


def test_an_mtl_gives_albedo_radiance_and_a_texture_from_another_system(client, tmp_path):
    (tmp_path / "maps").mkdir()
    Image.new("RGB", (3, 3), (255, 0, 255)).save(tmp_path / "maps" / "old wall.png")
    mtl = "newmtl a b\nKd 0.5 0.5 0.25 # c\nKs 0 0 0\nKe 1 2 3\n"
    mtl += "map_Kd -s 2 2 1 C:\\x\\Maps\\Old Wall.PNG"
    write(tmp_path / "m.mtl", mtl)
    write(tmp_path / "m.obj", "mtllib m.mtl\nusemtl a b\nv -9 -9 0\nv 9 -9 0\nv 0 9 0\nf 1 2 3")
    document = {"objects": {"m": {"file": "m.obj"}}, "environment": WHITE_SKY}
    client.call("scene.load", document=document, strict=True)
    np.testing.assert_allclose(
        client.picture(**SMALL, camera=facing_camera())[5, 5], [1.5, 2, 3.25]
    )


def mtl_model(folder, statements, head=""):
    write(folder / "m.mtl", f"{head}\nnewmtl a\n{statements}\n".lstrip().replace("; ", "\n"))
    write(folder / "m.obj", "mtllib m.mtl\nusemtl a\n" + TRIANGLE)
    return folder / "m.obj"


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("Kd 0; Ks .9 .8 .7; illum 5", {"base_color": [0.9, 0.8, 0.7], "metallic": 1}),
        ("Kd .2; Ks .5; Pm 1; illum 3", {"base_color": [0.2] * 3, "metallic": 1}),
        ("Ks .3; Tf .1; Ni 2.5; illum 7", {"base_color": [1] * 3, "transmission": 1, "ior": 2.5}),
        ("Ks .3; Tf .9 .2 .1; illum 6", {"base_color": [0.9, 0.2, 0.1], "transmission": 1}),
        ("Ks .3; Tf 1 1 1; illum 4", {"transmission": None}),
        ("Pr .25; Pm .5", {"roughness": 0.25, "metallic": 0.5, "specular": 1}),
        ("Pr .25; Ks 0", {"specular": 0}),
        ("Kd .5", {"specular": 0, "clearcoat": None, "sheen_color": None, "normal_scale": None}),
        ("Ps .3", {"sheen_color": [0.3] * 3, "sheen_roughness": 0.5}),
        ("Pc .4; Pcr .2", {"clearcoat": 0.4, "clearcoat_roughness": 0.2}),
        ("aniso .6; anisor .25", {"anisotropy_strength": 0.6, "anisotropy_rotation": 90}),
    ],
)
def test_mtl_statements_become_document_keys(client, tmp_path, statements, expected):
    client.call("scene.load", path=mtl_model(tmp_path, statements).name)
    material = client.call("scene.get")["document"]["materials"]["a"]
    assert {key: material.get(key) for key in expected} == expected


def test_mtl_maps_take_the_place_of_their_factors(tmp_path):
    keys = {
        "map_Pr": "roughness_texture",
        "map_Pm": "metallic_texture",
        "map_Ps": "sheen_color_texture",
        "map_Ks": "specular_color_texture",
        "map_d": "alpha_texture",
        "norm": "normal_texture",
    }
    for i, keyword in enumerate(keys):
        write(tmp_path / f"{keyword}.png", png((i, 0, 0)))
    model = Imported(mtl_model(tmp_path, "; ".join(f"{word} {word}.png" for word in keys)))
    assert model.colors() == {key: (i, 0, 0) for i, key in enumerate(keys.values())}
    values = model["materials"][0]["values"]
    assert [values[key] for key in ("roughness", "metallic", "specular")] == [1, 1, 1]
    assert (values["sheen_color"], values["alpha_mode"]) == ([1, 1, 1], "blend")


def test_the_alpha_of_an_mtls_colour_texture_counts_once(tmp_path):
    write(tmp_path / "leaf.png", png((0, 99, 0)))
    model = Imported(mtl_model(tmp_path, "map_Kd leaf.png; map_d leaf.png"))
    assert list(model.colors()) == ["base_color_texture"]
    assert model["materials"][0]["values"]["alpha_mode"] == "blend"


def test_blenders_mtl_has_meanings_of_its_own(tmp_path):
    write(tmp_path / "t.png", png((9, 9, 9)))
    statements = "Pc 1.6; Tf .7 .7 .7; map_Ns t.png; map_refl t.png"
    model = Imported(mtl_model(tmp_path, statements, "# Blender 4.5.0 MTL File: 'None'"))
    values = model["materials"][0]["values"]
    assert (values["clearcoat"], values["transmission"]) == (0.4, 0.7)
    assert list(model.colors()) == ["roughness_texture", "metallic_texture"]
    assert not Imported(mtl_model(tmp_path, statements)).colors()


@pytest.mark.parametrize(
    ("color", "normals"),
    [((128, 128, 255), True), ((190, 110, 238), True), ((201,) * 3, False), ((150, 90, 40), False)],
)
def test_a_bump_map_holds_normals_or_heights(client, tmp_path, color, normals):
    write(tmp_path / "b.png", png(color))
    model = Imported(mtl_model(tmp_path, "map_Bump -bm 0.5 b.png"))
    assert model.colors() == {"normal_texture" if normals else "bump_texture": color}
    assert model["materials"][0]["values"].get("normal_scale") == (0.5 if normals else None)
    assert "bump" not in str(client.call("scene.load", path="m.obj")["warnings"])


def test_a_missing_or_damaged_texture_is_a_warning(client, tmp_path):
    write(tmp_path / "bad.png", b"\x89PNG damaged")
    write(tmp_path / "m.mtl", "newmtl a\nmap_Kd gone.png\nmap_Ke bad.png\n")
    write(tmp_path / "m.obj", "mtllib m.mtl\nmtllib lost.mtl\nusemtl a\n" + TRIANGLE)
    warnings = " ".join(client.call("scene.load", path="m.obj")["warnings"])
    assert all(name in warnings for name in ("gone.png", "bad.png", "lost.mtl"))
    assert "gone.png" in client.error("scene.load", path="m.obj", strict=True).message


def test_a_cut_hdr_is_an_error(client, tmp_path):
    write(tmp_path / "s.hdr", b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 4 +X 16\n\2\2\0\x10\x88\1")
    assert (
        client.error("scene.load", document={"environment": {"file": "s.hdr"}}).kind == "bad_file"
    )


@pytest.mark.slow
def test_public_models_have_their_triangle_counts_and_are_framed_and_lit(cpu, scenes):
    rows = re.findall(
        r"^\| `((?:gltf|obj|ply|stl)/.*?)` .*\| ([\d,]+) \|",
        (scenes / "SOURCES.md").read_text(),
        re.M,
    )
    assert len(rows) > 50
    size, glowing = {"width": 64, "height": 36, "spp": 2}, set()
    for path, count in rows:
        loaded = cpu.call("scene.load", path=f"formats/{path}")
        assert (path, loaded["triangles"]) == (path, int(count.replace(",", "")))
        if "leaves it dark" in str(loaded["warnings"]):
            glowing.add(path.split("/")[1])
        shown = cpu.picture(**size, aov="depth") > 0
        cropped = shown[:, [0, -1]].any() or shown[[0, -1]].any()
        assert not cropped or Imported(scenes / "formats" / path)["cameras"], path
        assert max(np.ptp(np.nonzero(shown), axis=1) / shown.shape) > 0.25, path
        assert cpu.picture(**size)[shown].max(axis=1).mean() > 0.01, path
    assert glowing == {"ClearCoatTest", "IridescenceSuzanne", "SphereLights", "TransmissionTest"}
