"""FBX and COLLADA files, which assimp parses."""

import io

import numpy as np
import pytest
from documents import SMALL, WHITE_SKY, facing_camera, lambert, square, to_linear
from interchange import QUAD, dae, fbx, fbx_layer
from models import TRIANGLE, Imported, glb, ply, png, write
from PIL import Image

Z_UP = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1}
X_UP = {"UpAxis": 0, "CoordAxis": 1, "CoordAxisSign": -1}


def load(client, folder, content, **more):
    name = "m.dae" if "<COLLADA" in content else "m.FBX"
    write(folder / name, content)
    document = {"objects": {"m": {"file": name, "prefix": ""}}, **more}
    return client.call("scene.load", document=document)


def look(client, **settings):
    return client.picture(**{"width": 8, "height": 8, "camera": facing_camera(), **settings}, spp=8)


def table(client, name):
    return client.call("scene.get")["document"][name]


@pytest.mark.parametrize("metres", [1, 0.01, 0.0254])
@pytest.mark.parametrize(
    ("up", "axes", "low", "high"),
    [
        ("Y_UP", {}, [1, 2, 4], [3, 4, 4]),
        ("Z_UP", Z_UP, [1, 4, -4], [3, 4, -2]),
        ("X_UP", X_UP, [-4, 1, 4], [-2, 3, 4]),
    ],
)
def test_units_become_metres_and_up_becomes_y(client, tmp_path, metres, up, axes, low, high):
    asset = f'<unit meter="{metres}"/><up_axis>\n {up}\n</up_axis>'
    for content in (
        dae(asset, f"<node><translate> 2 3 4 </translate>{QUAD}</node>"),
        fbx(
            {"UnitScaleFactor": 100.0 * metres, **axes},
            [("Quad", None, {"Lcl_Translation": (2, 3, 4)}, "Mesh")],
        ),
    ):
        loaded = load(client, tmp_path, content)
        assert loaded["triangles"] == 2
        assert loaded["bounds"]["min"] == pytest.approx(np.multiply(low, metres))
        assert loaded["bounds"]["max"] == pytest.approx(np.multiply(high, metres))


HAND = {"Lcl_Translation": (3, 0, 0), "Lcl_Scaling": (2, 1, 1)}
FAMILIES = {
    "dae": dae(
        nodes=f'<node id="Arm"><rotate>0 0 1 90</rotate>{QUAD}<instance_node url="#h"/></node>',
        libraries='<library_nodes><node id="h" name="Left Hand"><translate>3 0 0</translate>'
        f"<scale>2 1 1</scale>{QUAD}</node></library_nodes>",
    ),
    "fbx": fbx(
        nodes=[("Arm", None, {"PreRotation": (0, 0, 90)}, "Mesh"), ("Left Hand", 0, HAND, "Mesh")]
    ),
}


@pytest.mark.parametrize("kind", FAMILIES)
def test_nodes_keep_their_names_and_parents_and_share_a_mesh(client, tmp_path, kind):
    bounds = load(client, tmp_path, FAMILIES[kind])["bounds"]
    assert bounds["min"] + bounds["max"] == pytest.approx([-1, -1, 0, 1, 5, 0], abs=1e-5)
    objects = table(client, "objects")
    assert list(objects)[2:] == ["Arm", "Left Hand"]
    assert objects["Left Hand"]["parent"] == "Arm"
    (mesh,) = Imported(next(tmp_path.glob("m.*")))["meshes"]
    assert mesh[0]["vertex_count"] == 4


def test_an_fbxs_geometric_transform_moves_the_mesh_and_not_the_children(client, tmp_path):
    nodes = [("a", None, {"GeometricTranslation": (0, 0, 7)}, "Mesh"), ("b", 0, HAND, "Mesh")]
    bounds = load(client, tmp_path, fbx(nodes=nodes))["bounds"]
    assert bounds == {"min": [-1, -1, 0], "max": [5, 1, 7]}
    assert list(table(client, "objects")) == ["m", "RootNode", "a", "b"]


@pytest.mark.parametrize("make", [dae, fbx])
@pytest.mark.parametrize("embedded", [False, True])
def test_a_texture_is_upright_and_takes_the_place_of_the_colour(client, tmp_path, make, embedded):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (3, 3, 3), "u1")).save(file, "png")
    write(tmp_path / "t.png", file.getvalue())
    materials = {"a": lambert(1, base_color_texture={"file": "t.png"})}
    document = {"objects": {"a": square("a")}, "materials": materials, "environment": WHITE_SKY}
    client.call("scene.load", document=document)
    expected = look(client)
    content = make(texture=file.getvalue() if embedded else "t.png")
    assert not load(client, tmp_path, content, environment=WHITE_SKY)["warnings"]
    np.testing.assert_allclose(look(client), expected, atol=1e-5)


@pytest.mark.parametrize("make", [dae, fbx])
def test_the_hash_covers_a_texture(client, tmp_path, make):
    hashes = {load(client, tmp_path, make(texture="t.png"))["hash"]}
    for red in (1, 2, 2):
        write(tmp_path / "t.png", png((red, 0, 0)))
        hashes.add(load(client, tmp_path, make(texture="t.png"))["hash"])
    assert len(hashes) == 3


def test_vertex_colours_are_srgb_and_multiply_the_material(client, tmp_path):
    expected = to_linear(np.array([1, 0.8, 0.6])) * [0.5, 0.25, 0.125]
    layer = fbx_layer("Color", "Colors", " ".join(["1 0.8 0.6 1"] * 4))
    for content in (dae(colors="1 0.8 0.6 " * 4), fbx(layers=layer)):
        load(client, tmp_path, content, environment=WHITE_SKY)
        np.testing.assert_allclose(look(client) / expected, 1, rtol=0.01)


BLENDER = "Blender (stable FBX IO) - 4.5.0 - 5.13.0"


def test_blenders_smooth_normals_are_kept_and_a_loss_is_a_warning(client, tmp_path):
    layer = fbx_layer("Normal", "Normals", " ".join(["0 0.6 0.8"] * 4), "ByVertice", "0 1 2 3")
    triangles = fbx(layers=layer).replace("*4 {\na: 0,1,2,-4", "*6 {\na: 0,1,-3,0,2,-4")
    content = triangles.replace('Type: "LayerElementUV"', 'Type: "None"')
    loaded = load(client, tmp_path, content.replace("a test", BLENDER), environment=WHITE_SKY)
    assert not loaded["warnings"]
    np.testing.assert_allclose(look(client, aov="normal") - [0, 0.6, 0.8], 0, atol=1e-3)
    loaded = load(client, tmp_path, content, environment=WHITE_SKY)
    assert loaded["warnings"] or look(client, aov="normal")[0, 0, 1] > 0.5


def color(name, value):
    return f"<{name}><color> {value} 1 </color></{name}>"


def number(name, value):
    return f"<{name}><float>{value}</float></{name}>"


PHONG = color("specular", ".25 .25 .25") + number("shininess", 30) + number("transparency", 0.25)
SHINY = {"SpecularColor": (0.5, 0.5, 0.5), "SpecularFactor": 0.5, "ShininessExponent": 30.0}
METAL = {"ReflectionFactor": 1.0, "SpecularFactor": 0.25, "ShininessExponent": 25.0}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (dae(), {"base_color": [0.5, 0.25, 0.125], "specular": 0}),
        (
            dae(shading=f"<phong>{PHONG}</phong>"),
            {"specular": 0.5, "roughness": 0.5, "base_color": [0.6, 0.6, 0.6, 0.25]},
        ),
        (dae(shading=f"<lambert>{number('transparency', 0)}</lambert>"), {"alpha_mode": None}),
        (
            dae(shading=f"<constant>{color('emission', '1 2 3')}</constant>"),
            {"emission": [1, 2, 3], "base_color": [0, 0, 0]},
        ),
        (
            fbx(material={**SHINY, "Opacity": 0.25}),
            {"specular": 0.5, "roughness": 0.5, "alpha_mode": "blend", "metallic": 0},
        ),
        (
            fbx(material={"EmissiveColor": (1, 0.5, 0), "EmissiveFactor": 4.0}),
            {"emission": [4, 2, 0]},
        ),
        (fbx(material=METAL, creator=BLENDER), {"metallic": 1, "roughness": 0.5, "specular": 1}),
    ],
    ids=range(7),
)
def test_materials_become_document_keys(client, tmp_path, content, expected):
    load(client, tmp_path, content)
    material = table(client, "materials")["Paint"]
    assert {key: material.get(key) for key in expected} == expected


def test_a_camera_keeps_its_place_and_its_field_of_view(client, tmp_path):
    optics = "<perspective><xfov>90</xfov><aspect_ratio>2</aspect_ratio></perspective>"
    lens = ("Camera", {"FieldOfView": 90.0, "AspectWidth": 2.0, "AspectHeight": 1.0})
    place = {"Lcl_Translation": (0, 0, 500), "Lcl_Rotation": (0, 90, 0)}
    for content in (
        dae(
            '<unit meter="0.01"/>',
            f'<node name="Eye">{QUAD}</node><node name="Eye"><translate>0 0 500</translate>'
            '<instance_camera url="#c"/></node>',
            libraries='<library_cameras><camera id="c" name="Lens"><optics><technique_common>'
            f"{optics}</technique_common></optics></camera></library_cameras>",
        ),
        fbx({"UnitScaleFactor": 1.0}, [("Quad", None, {}, "Mesh"), ("Eye", None, place, lens)]),
    ):
        load(client, tmp_path, content)
        camera = client.call("render", **SMALL, camera={"name": "Eye"})["camera"]
        pose = camera["position"] + camera["target"] + camera["up"]
        assert pose == pytest.approx([0, 0, 5, 0, 0, 0, 0, 1, 0], abs=1e-5)
        assert camera["fov"] == pytest.approx(2 * np.degrees(np.arctan(0.5)))


def test_an_fbx_camera_without_an_angle_gets_the_default_one(client, tmp_path):
    place = {"Lcl_Translation": (0, 0, 5), "Lcl_Rotation": (0, 90, 0)}
    nodes = [("Quad", None, {}, "Mesh"), ("Eye", None, place, ("Camera", {"NearPlane": 0.1}))]
    load(client, tmp_path, fbx(nodes=nodes))
    angle = client.call("render", **SMALL, camera={"name": "Eye"})["camera"]["fov"]
    load(client, tmp_path, fbx())
    assert angle == client.call("render", **SMALL)["camera"]["fov"]


@pytest.mark.parametrize(("kind", "code"), [("point", 0), ("directional", 1), ("spot", 2)])
def test_a_light_of_1_gives_a_surface_its_own_colour(client, tmp_path, kind, code):
    light = f"<{kind}><color>1 1 1</color><falloff_angle>40</falloff_angle></{kind}>"
    lamp = ("Light", {"LightType": code, "DecayType": 0, "InnerAngle": 40.0, "OuterAngle": 50.0})
    place = {"Lcl_Translation": (0, 0, 30), "Lcl_Rotation": (90, 0, 0)}
    nodes = [("Quad", None, {}, "Mesh"), ("Lamp", None, place, lamp)]
    watts = 1 / np.pi if kind == "directional" else 1 / (4 * np.pi**2 * 30**2)
    matte = {"DiffuseColor": (0.5, 0.5, 0.5), "SpecularFactor": 0.0}
    collada = dae(
        '<unit meter="0.5"/>',
        f'<node>{QUAD}</node><node name="Lamp"><translate>0 0 30</translate>'
        '<instance_light url="#l"/></node>',
        libraries=f'<library_lights><light id="l"><technique_common>{light}'
        "</technique_common></light></library_lights>",
    )
    for content, factor in (
        (collada, 1),
        (fbx(nodes=nodes), 1),
        (fbx(nodes=nodes, creator=BLENDER.replace("4.5.0", "2.79"), material=matte), 1),
        (fbx(nodes=nodes, creator=BLENDER, material=matte), watts),
    ):
        assert not load(client, tmp_path, content)["warnings"]
        assert list(table(client, "lights")) == ["Lamp"]
        result = look(client, camera=facing_camera(0.1))[..., 0]
        np.testing.assert_allclose(result, 0.5 * factor, rtol=0.001)


def test_what_assimp_skips_is_a_warning(client, tmp_path):
    content = dae(nodes=f'<node>{QUAD}<instance_geometry url="#lost"/></node>')
    assert '"lost"' in load(client, tmp_path, content)["warnings"][0]


def test_a_bad_file_names_the_cause_and_no_other_importer_sees_it(client, tmp_path):
    others = [TRIANGLE, glb(), ply([[0, 0, 0]] * 3, [[0, 1, 2]]), "<X3D><Scene/></X3D>", "PK\3\4"]
    cases = [("m.dae", content, "as COLLADA") for content in [*others, fbx(), dae()[:900]]]
    cases += [("m.fbx", content, "as FBX") for content in [*others, dae(), fbx()[:400]]]
    cases += [
        ("m.dae", dae().encode("utf-16"), "UTF-16"),
        ("m.dae", dae().encode("utf-16-le"), "UTF-16"),
        ("m.fbx", fbx().replace("7400", "6100"), "old format version"),
        ("m.fbx", fbx({"UpAxis": 0}), "not three axes"),
        ("m.fbx", fbx(nodes=[("a", None, {"Lcl_Scaling": (1e30, 1, 1)}, "Mesh")]), 'node "a"'),
    ]
    for name, content, words in cases:
        write(tmp_path / name, content)
        error = client.error("scene.load", path=name)
        assert (error.kind, error.message[:5], words in error.message) == ("bad_file", name, True)


def test_without_assimp_only_its_formats_are_refused(start_daemon, tmp_path):
    for major in range(5, 9):
        write(tmp_path / f"libassimp.so.{major}", "")
    write(tmp_path / "m.dae", dae())
    write(tmp_path / "m.obj", TRIANGLE)
    daemon = start_daemon("--assets", tmp_path, env={"LD_LIBRARY_PATH": str(tmp_path)})
    with daemon.connect() as client:
        assert "need assimp" in client.error("scene.load", path="m.dae").message
        assert client.call("scene.load", path="m.obj")["triangles"] == 1
