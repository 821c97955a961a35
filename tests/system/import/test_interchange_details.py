"""What FBX and COLLADA files hold that assimp drops or misreads: it is honoured, or it is named."""

import struct
import zlib

import numpy as np
import pytest
from interchange import QUAD, dae, dae_source, fbx, fbx_array, fbx_properties
from models import Imported, png, write


@pytest.fixture
def read(tmp_path):
    def import_model(content, **options):
        path = tmp_path / ("m.dae" if "<COLLADA" in str(content) else "m.fbx")
        write(path, content)
        return Imported(path, **options)

    return import_model


def extended(content, objects="", *links):
    """An FBX with more objects and connections."""
    connections = "".join(f"C: {link}\n" for link in links)
    return content.replace("}\nConnections:  {\n", f"{objects}}}\nConnections:  {{\n{connections}")


def with_template(content, kind, name, values):
    template = f'PropertyTemplate: "{name}" {{\n{fbx_properties(values)}}}\n'
    definitions = f'Definitions:  {{\nObjectType: "{kind}" {{\n{template}}}\n}}\n'
    return content.replace("Objects:", definitions + "Objects:")


def texture(number, file, **values):
    body = f'RelativeFilename: "{file}"\n{fbx_properties(values)}'
    return f'Texture: {number}, "Texture::t", "" {{\n{body}}}\n'


def hidden(model):
    return [i for i, node in enumerate(model["nodes"]) if node["values"].get("visible") is False]


def test_hidden_fbx_nodes_are_told_from_others_of_their_name_and_can_be_shown(client, tmp_path):
    turned = {"RotationPivot": (1, 0, 0), "GeometricTranslation": (0, 0, 1)}
    nodes = [("a", None, turned, "Mesh"), ("a", 0, {"Visibility": 0.0}, "Mesh")]
    nodes += [("b", 1, {}, "Mesh"), ("a", 0, {}, "Mesh"), ("c", None, {"Show": 0}, "Mesh")]
    write(tmp_path / "m.fbx", fbx(nodes=nodes).replace('y", "double"', 'y", "Visibility"'))
    assert hidden(Imported(tmp_path / "m.fbx")) == [2, 5]
    assert client.call("scene.load", path="m.fbx")["triangles"] == 4
    assert (
        client.call("scene.edit", patch={"objects": {"a#2": {"visible": True}}})["triangles"] == 8
    )


def binary_fbx(records, word):
    """A record is a name, a list of values and a list of records."""

    def value(v):
        if isinstance(v, np.ndarray):
            data = zlib.compress(v.tobytes())
            return v.dtype.char.encode() + struct.pack("<3I", v.size, 1, len(data)) + data
        if isinstance(v, str):
            return b"S" + struct.pack("<I", len(v)) + v.encode()
        code, kind = ("D", "d") if isinstance(v, float) else ("L", "q")
        return code.encode() + struct.pack("<" + kind, v)

    def listed(records, start):
        data, head = b"", struct.calcsize(f"<3{word}B")
        for name, values, children in records:
            body = b"".join(map(value, values))
            if name == "FBXVersion":
                body = b"I" + struct.pack("<i", *values)
            end = start + len(data) + head + len(name) + len(body)
            nested = listed(children, end) if children else b""
            data += struct.pack(f"<3{word}B", end + len(nested), len(values), len(body), len(name))
            data += name.encode() + body + nested
        return data + bytes(head)

    version = 7500 if word == "Q" else 7400
    records = [("FBXHeaderExtension", [], [("FBXVersion", [version], [])]), *records]
    return b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", version) + listed(records, 27)


@pytest.mark.parametrize("word", "IQ")
@pytest.mark.parametrize("shift", [0.0, 2.0])
def test_a_binary_fbx_has_its_visibility_and_its_skin_is_named_only_when_posed(read, word, shift):
    def model(number, *values):
        properties = [("Properties70", [], [("P", list(values), [])])]
        return "Model", [number, "n\0\1Model", "Mesh"], properties

    inverse_bind, big = np.eye(4), (1 << 60) + 1
    inverse_bind[3, 0] = -5
    mesh = [("Vertices", [np.eye(3)], []), ("PolygonVertexIndex", [np.array([0, 1, -3], "i")], [])]
    cluster = [("Indexes", [np.array([0], "i")], []), ("Weights", [np.ones(1)], [])]
    cluster += [("Transform", [inverse_bind], []), ("TransformLink", [np.eye(4)], [])]
    objects = [
        ("Geometry", [1, "\0\1Geometry", "Mesh"], mesh),
        model(big, "Visibility", "Visibility", "", "A", 1.0),
        model(big + 1, "Visibility", "Visibility", "", "A", 0.0),
        model(4, "Lcl Translation", "Lcl Translation", "", "A", 5 + shift, 0.0, 0.0),
        ("Deformer", [5, "\0\1Deformer", "Skin"], [("Version", [101], [])]),
        ("Deformer", [6, "\0\1SubDeformer", "Cluster"], cluster),
    ]
    links = [(big, 0), (big + 1, 0), (4, 0), (1, big), (5, 1), (6, 5), (4, 6)]
    links = [("C", ["OO", *link], []) for link in links]
    model = read(binary_fbx([("Objects", [], objects), ("Connections", [], links)], word))
    assert hidden(model) == [2]
    assert ["skin" in text for text in model["warnings"]] == [True] * bool(shift)


def test_only_the_first_level_of_a_lod_group_is_shown(read):
    nodes = [("tree", None, {}, ("LodGroup", {})), *[(f"lod{i}", 0, {}, "Mesh") for i in range(3)]]
    assert hidden(read(fbx(nodes=nodes))) == [3, 4]


def test_a_collada_node_is_hidden_by_its_own_extra(read):
    def extra(value):
        technique = f'<technique profile="FCOLLADA"><visibility>{value}</visibility></technique>'
        return f"<extra>{technique}</extra>"

    inner = f'<node id="b">{QUAD}{extra("1.000000")}</node><node id="c"/><!-- <node> -->'
    nodes = f'<node id="a">{inner}{extra("0.000000")}</node><node id="d">{QUAD}{extra(0.5)}</node>'
    assert hidden(read(dae(nodes=nodes))) == [1]


def standard_surface(type_id=1138001, **values):
    values = {f"Maya|{key}": value for key, value in {"TypeId": type_id, **values}.items()}
    return fbx({"UnitScaleFactor": 1.0}, material=values).replace('"phong"', '"unknown"')


def test_a_standard_surface_becomes_document_keys(client, tmp_path):
    cases = [
        (
            {"base": 0.5, "baseColor": (1, 0.5, 0), "metalness": 1.0, "specularRoughness": 0.25},
            {"base_color": [0.5, 0.25, 0], "metallic": 1, "roughness": 0.25, "emission": [0, 0, 0]},
        ),
        (
            {
                "transmission": 1.0,
                "transmissionColor": (0, 1, 0.5),
                "specularIOR": 1.25,
                "thinWalled": 1,
            },
            {"base_color": [0, 1, 0.5], "transmission": 1, "ior": 1.25, "thickness": 0},
        ),
        (
            {"transmission": 1.0, "transmissionColor": (0, 1, 0), "transmissionDepth": 50.0},
            {"base_color": [1, 1, 1], "attenuation_color": [0, 1, 0], "attenuation_distance": 0.5},
        ),
        (
            {
                "emission": 4.0,
                "emissionColor": (1, 0.5, 0),
                "opacity": (0.5, 0.5, 0.5),
                "coat": 0.5,
            },
            {"emission": [4, 2, 0], "alpha_mode": "blend", "clearcoat": 0.5},
        ),
        (
            {"sheen": 0.5, "sheenColor": (1, 0, 0), "thinFilmThickness": 300.0},
            {"sheen_color": [0.5, 0, 0], "iridescence": 1, "iridescence_thickness_maximum": 300},
        ),
    ]
    for values, expected in cases:
        write(tmp_path / "m.fbx", standard_surface(**values))
        client.call("scene.load", path="m.fbx")
        material = client.call("scene.get")["document"]["materials"]["Paint"]
        assert {key: material.get(key) for key in expected} == expected


def test_a_standard_surface_has_its_textures_and_names_those_left_out(read, tmp_path):
    properties = ["baseColor", "specularRoughness", "opacity", "diffuseRoughness"]
    for i in range(4):
        write(tmp_path / f"{i}.png", png((i, 0, 0)))
    textures = "".join(texture(50 + i, f"{i}.png", WrapModeV=i % 2) for i in range(4))
    links = [f'"OP",{50 + i},2, "Maya|{name}"' for i, name in enumerate(properties)]
    model = read(extended(standard_surface(base=1.0, baseColor=(0, 0, 0)), textures, *links))
    keys = ["base_color_texture", "roughness_texture", "alpha_texture"]
    assert model.colors() == {key: (i, 0, 0) for i, key in enumerate(keys)}
    (material,) = model["materials"]
    assert [material["maps"][key].get("wrap_v") for key in keys] == [None, "clamp", None]
    assert (material["values"]["base_color"], material["values"]["roughness"]) == ([1, 1, 1], 1)
    assert ["Maya|diffuseRoughness" in text for text in model["warnings"]] == [True]


def test_a_material_property_that_is_left_out_has_its_default(read):
    """The defaults are the FBX SDK's: a diffuse 0.8, a specular 0.2 of exponent 20, and opaque."""
    lambert = {"DiffuseColor": (0, 0, 0)}
    phong = fbx(material={"DiffuseFactor": 0.5, "TransparentColor": (0.5, 0.5, 0.5)})
    values = read(with_template(phong, "Material", "FbxSurfaceLambert", lambert))["materials"][0][
        "values"
    ]
    assert values["base_color"] == pytest.approx([0.4] * 3)
    assert (values["specular"], values["roughness"]) == pytest.approx((0.4, (2 / 22) ** 0.25))
    (material,) = read(dae(shading="<blinn><shininess><float>9</float></shininess></blinn>"))[
        "materials"
    ]
    assert material["values"]["specular"] == 0


def test_an_fbx_light_without_a_decay_type_has_no_falloff(read):
    def light(template, **values):
        nodes = [
            ("Quad", None, {}, "Mesh"),
            ("Lamp", None, {"Lcl_Translation": (0, 0, 9)}, ("Light", values)),
        ]
        content = with_template(fbx(nodes=nodes), "NodeAttribute", "FbxLight", template)
        return read(content)["lights"][0]["values"]

    assert light({})["intensity"] == pytest.approx(np.pi * 81)
    assert light({"DecayType": 1})["intensity"] == pytest.approx(np.pi * 9)
    assert light({"DecayType": 1}, DecayType=2)["intensity"] == pytest.approx(np.pi)
    assert light({}, CastLight=0)["visible"] is False


def test_a_cameras_angle_is_read_in_each_way_that_it_can_be_given(read):
    wide = {"AspectWidth": 2.0, "AspectHeight": 1.0}
    lenses = [
        {"ApertureMode": 2, "FieldOfView": 90.0},
        {"ApertureMode": 0, "FieldOfView": 5.0, "FieldOfViewY": 90.0},
        {"ApertureMode": 3, "FieldOfView": 5.0, "FocalLength": 25.4, "FilmWidth": 4.0},
    ]
    files = [fbx(nodes=[("Eye", None, {}, ("Camera", wide | lens))]) for lens in lenses]
    for angles in ("<yfov>90</yfov>", "<xfov>120</xfov><yfov> 90 </yfov>"):
        optics = f"<technique_common><perspective>{angles}</perspective></technique_common>"
        library = f'<library_cameras><camera id="c"><optics>{optics}</optics></camera>'
        library += "</library_cameras>"
        files.append(
            dae(nodes=f'<node>{QUAD}<instance_camera url="#c"/></node>', libraries=library)
        )
    assert [read(content)["cameras"][0]["fov"] for content in files] == pytest.approx([90] * 5)


@pytest.mark.parametrize("version", ["1.4.1", "1.5.0"])
def test_a_collada_image_without_a_file_is_a_missing_texture(read, version):
    content = dae(texture="t.png").replace("1.4.1", version)
    whole = '<image id="image"><init_from>t.png</init_from></image>'
    for inside in (None, "<init_from/>", "<init_from><ref> </ref></init_from>"):
        image = f'<image id="image">{inside}</image>' if inside else '<image id="image"/>'
        warnings = read(content.replace(whole, image))["warnings"]
        assert warnings == ['material "Paint": a texture without a file name is left out']


def blend_shape(percent):
    arrays = (
        fbx_array("Indexes", "0") + fbx_array("Vertices", "1 0 0") + fbx_array("Normals", "0 0 0")
    )
    objects = f'Geometry: 50, "Geometry::s", "Shape" {{\n{arrays}}}\n'
    objects += 'Deformer: 51, "Deformer::s", "BlendShape" {\n}\n'
    objects += (
        f'Deformer: 52, "SubDeformer::s", "BlendShapeChannel" {{\nDeformPercent: {percent}\n}}\n'
    )
    return extended(fbx(), objects, '"OO",51,1', '"OO",52,51', '"OO",50,52')


def dae_controller(body, nodes=None):
    library = f'<library_controllers><controller id="c">{body}</controller></library_controllers>'
    return dae(nodes=nodes, libraries=library)


def dae_morph(weight):
    targets = '<source id="t"><IDREF_array id="t-a" count="1">quad</IDREF_array></source>'
    inputs = '<input semantic="MORPH_TARGET" source="#t"/>'
    inputs += '<input semantic="MORPH_WEIGHT" source="#w"/>'
    body = f"{targets}{dae_source('w', weight, 'W')}<targets>{inputs}</targets>"
    return dae_controller(
        f'<morph source="#quad">{body}</morph>', '<node><instance_controller url="#c"/></node>'
    )


def dae_skin(height):
    def source(name, kind, values, count, stride, value_type):
        array = f'<{kind}_array id="{name}-a" count="{count * stride}">{values}</{kind}_array>'
        accessor = f'<accessor source="#{name}-a" count="{count}" stride="{stride}">'
        accessor += f'<param name="P" type="{value_type}"/></accessor>'
        return (
            f'<source id="{name}">{array}<technique_common>{accessor}</technique_common></source>'
        )

    joints = '<input semantic="JOINT" source="#j" offset="0"/>'
    skin = f"""<skin source="#quad">{source("j", "Name", "bone", 1, 1, "name")}
{source("b", "float", "1 0 0 0 0 1 0 -3 0 0 1 0 0 0 0 1", 1, 16, "float4x4")}
{source("w", "float", "1", 1, 1, "float")}
<joints>{joints}<input semantic="INV_BIND_MATRIX" source="#b"/></joints>
<vertex_weights count="4">{joints}<input semantic="WEIGHT" source="#w" offset="1"/>
<vcount>1 1 1 1</vcount><v>0 0 0 0 0 0 0 0</v></vertex_weights></skin>"""
    bone = f'<node id="bone" sid="bone" name="Bone"><translate>0 {height} 0</translate></node>'
    return dae_controller(skin, bone + '<node id="n"><instance_controller url="#c"/></node>')


def test_what_would_change_the_picture_is_named_and_the_rest_is_not(read, tmp_path):
    write(tmp_path / "t.png", png((1, 2, 3)))
    two = fbx(nodes=[("a", None, {}, "Mesh"), ("b", None, {}, "Mesh")])
    other = 'Material: 50, "Material::Other", "" {\nShadingModel: "phong"\n}\n'
    layers = (
        'LayeredTexture: 52, "LayeredTexture::l", "" {\n}\n'
        + texture(50, "t.png")
        + texture(51, "t.png")
    )
    scaled = [("a", None, {"Lcl_Scaling": (2, 2, 2)}, None), ("b", 0, {"InheritType": 2}, "Mesh")]
    flat = [("a", None, {}, "Mesh"), ("Eye", None, {}, ("Camera", {"CameraProjectionType": 1}))]
    cases = [
        (blend_shape(0), None),
        (blend_shape(30), "blend shapes"),
        (dae_morph("0.0"), None),
        (dae_morph("0.01"), "morph targets"),
        (dae_skin(3), None),
        (dae_skin(4), "skin"),
        (two, None),
        (extended(two.replace('"OO",2,12', '"OO",50,12'), other), "gets the materials of"),
        (extended(fbx(), texture(50, "t.png"), '"OP",50,2, "DisplacementColor"'), "Displacement"),
        (extended(fbx(), texture(50, "t.png"), '"OP",50,2, "AmbientColor"'), None),
        (extended(fbx(), layers, '"OO",50,52', '"OO",51,52', '"OP",52,2, "DiffuseColor"'), "layer"),
        (fbx(material={"3dsMax|ClassIDa": 1}), "shader"),
        (fbx(material={"ReflectionColor": (1, 1, 1), "ReflectionFactor": 0.5}), "mirror"),
        (standard_surface(subsurface=0.5), "subsurface"),
        (standard_surface(coat=0.0, coatIOR=2.0), None),
        (fbx(nodes=scaled), "InheritType"),
        (fbx(nodes=flat), "orthographic"),
        (
            fbx().replace("-1,-1,0,1,-1,0,1,1,0,-1,1,0", "0,0,5e6,1,0,5e6,1,1,5e6,0,1,5e6"),
            "precision",
        ),
    ]
    for i, (content, word) in enumerate(cases):
        warnings = read(content)["warnings"]
        assert [str(word) in text for text in warnings] == [True] * bool(word), (i, warnings)


def test_a_refusal_says_what_to_export(read):
    old = b"Kaydara FBX Binary  \0\x1a\0\xd4\x17\0\0"
    old = old + binary_fbx([], "I")[len(old) :].replace(b"I\xe8\x1c", b"I\xd4\x17")
    assert "version 6.1; export it as FBX 7.1" in read(old, may_fail=True)["error"]
    for content in (fbx()[:400], dae()[:900]):
        assert "export glTF" in read(content, may_fail=True)["error"]
