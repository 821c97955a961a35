"""UsdPreviewSurface and MaterialX: their values, textures and networks."""

import numpy as np
import pytest
from models import write
from PIL import Image
from usd_stages import material, prim, shader, square

# The quarters of a picture, top row first.
QUARTERS = np.array([[(255, 0, 0, 255), (0, 255, 0, 0)], [(0, 0, 255, 255), (128, 128, 128, 255)]])
RED, GREEN, BLUE, GREY = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0.216,) * 3


@pytest.fixture
def picture(stage):
    pixels = QUARTERS.astype(np.uint8).repeat(16, 0).repeat(16, 1)
    Image.fromarray(pixels).save(stage.folder / "q.png")


def row_of(materials):
    """A square for each material, 3 apart."""
    names = [text.split('"')[1] for text in materials]
    squares = (square(f"On{it}", material=f"/{it}", at=(3 * i, 0, 0)) for i, it in enumerate(names))
    return "".join([*materials, *squares])


def quarters(stage, place, **settings):
    centres = [(-0.5, 0.5), (0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)]
    return np.array([stage.look(3 * place + x, y, 0.1, **settings) for x, y in centres])


def uv_texture(*lines):
    return shader(
        "T",
        "UsdUVTexture",
        "asset inputs:file = @q.png@",
        "float3 outputs:rgb | float outputs:r | float outputs:a",
        *lines,
    )


def preview(name, *lines, nodes=""):
    return material(name, "UsdPreviewSurface", "float inputs:ior = 1", *lines, nodes=nodes)


def test_preview_textures(stage, picture):
    color = "color3f inputs:diffuseColor.connect = <~T.outputs:rgb>"
    turn = shader(
        "X",
        "UsdTransform2d",
        "float inputs:rotation = 90 | float2 inputs:translation = (1, 0)",
        "float2 inputs:in.connect = <~R.outputs:result> | float2 outputs:result",
    )
    turn += shader(
        "R", "UsdPrimvarReader_float2", 'string inputs:varname = "st" | float2 outputs:result'
    )
    inverted = "float4 inputs:scale = (-1, -1, -1, 1) | float4 inputs:bias = (1, 1, 1, 0)"
    black = "color3f inputs:diffuseColor = (0, 0, 0)"
    stage.load(
        row_of(
            [
                preview("Plain", color, nodes=uv_texture()),
                preview(
                    "Turned",
                    color,
                    nodes=uv_texture("float2 inputs:st.connect = <~X.outputs:result>") + turn,
                ),
                preview("Inverted", color, nodes=uv_texture(inverted)),
                preview("Raw", color, nodes=uv_texture('token inputs:sourceColorSpace = "raw"')),
                preview(
                    "Cut",
                    color,
                    "float inputs:opacity.connect = <~T.outputs:a> | "
                    "float inputs:opacityThreshold = 0.5",
                    nodes=uv_texture(),
                ),
                preview(
                    "ByRed",
                    black,
                    "float inputs:opacity.connect = <~T.outputs:r>",
                    nodes=uv_texture(),
                ),
                preview(
                    "Lost",
                    color,
                    nodes=uv_texture("float4 inputs:fallback = (1, 0, 1, 1)").replace(
                        "q.png", "lost.png"
                    ),
                ),
                preview(
                    "Sloped",
                    "normal3f inputs:normal.connect = <~T.outputs:rgb>",
                    nodes=uv_texture(
                        "float4 inputs:scale = (0.6, 0.6, 0, 1) | "
                        "float4 inputs:bias = (0, 0, 0.8, 0)"
                    ),
                ),
            ]
        ),
        environment=1,
    )
    plain = np.array([RED, GREEN, BLUE, GREY])
    assert np.allclose(quarters(stage, 0), plain, atol=0.01)
    assert np.allclose(quarters(stage, 1), plain[[2, 0, 3, 1]], atol=0.01)
    assert np.allclose(quarters(stage, 2), 1 - plain, atol=0.01)
    assert np.allclose(quarters(stage, 3)[3], 0.502, atol=0.01)
    assert (stage.height(11.5, 0.5), stage.height(12.5, 0.5)) == (0, None)
    assert np.allclose(quarters(stage, 5, aov="color", spp=4096)[:, 0], [0, 1, 1, 0.5], atol=0.03)
    assert np.allclose(stage.look(18, 0, 1), [1, 0, 1], atol=0.01)
    assert np.allclose(
        quarters(stage, 7, aov="normal")[:2], [[0.6, 0, 0.8], [0, 0.6, 0.8]], atol=0.02
    )
    assert stage.warnings.count("\n") == 0
    assert "lost.png: no such file" in stage.warnings


def test_the_surfaces_become_the_materials_keys(stage):
    open_pbr = (
        "float inputs:base_weight = 0.5 | color3f inputs:base_color = (1, 0.5, 0) | "
        "float inputs:thin_film_weight = 1 | float inputs:thin_film_thickness = 0.3 | "
        "float inputs:fuzz_weight = 0.5 | float inputs:emission_luminance = 3"
    )
    glass = (
        "float inputs:transmission = 1 | float inputs:transmission_depth = 4 | "
        "color3f inputs:transmission_color = (0.5, 1, 1) | "
        "float inputs:transmission_dispersion = 40"
    )
    specular = "int inputs:useSpecularWorkflow = 1 | color3f inputs:specularColor = (0.08, 0.04, 0)"
    fading = "float inputs:opacity.timeSamples = { 0: 1, 24: 0 }"
    expected = {
        material("Open", "ND_open_pbr_surface_surfaceshader", open_pbr): {
            "base_color": [0.5, 0.25, 0],
            "roughness": 0.3,
            "iridescence_thickness_maximum": 300,
            "sheen_color": [0.5] * 3,
            "emission": [3] * 3,
        },
        material("Standard", "ND_standard_surface_surfaceshader", glass): {
            "transmission": 1,
            "base_color": [1, 1, 1],
            "attenuation_color": [0.5, 1, 1],
            "attenuation_distance": 2,
            "dispersion": 0.5,
        },
        material(
            "Skin", "ND_open_pbr_surface_surfaceshader", "float inputs:subsurface_weight = 1"
        ): {
            "subsurface": 1,
            "subsurface_radius": [0.5, 0.25, 0.125],
        },
        material("Gltf", "ND_gltf_pbr_surfaceshader", "float inputs:roughness = 7"): {
            "metallic": 1,
            "roughness": 1,
        },
        material("Specular", "UsdPreviewSurface", specular): {"specular_color": [2, 1, 0]},
        material("Pane", "UsdPreviewSurface", "float inputs:opacity = 0"): {
            "transmission": 1,
            "thickness": 0,
        },
        material("Fading", "UsdPreviewSurface", fading): {"base_color": [0.18] * 3},
    }
    stage.load(row_of(list(expected)), "metersPerUnit = 0.5")
    materials = stage.document["materials"]
    for text, values in expected.items():
        name = text.split('"')[1]
        for key, value in values.items():
            assert materials[f"/{name}"][key] == pytest.approx(value, abs=1e-5), (name, key)
    assert (stage.height(9, time=0), stage.height(9, time=1)) == (0, None)


MTLX = """<?xml version="1.0"?>
<materialx version="1.38" colorspace="lin_rec709" xmlns:xi="http://www.w3.org/2001/XInclude">
  <xi:include href="parts.mtlx"/>
  <nodegraph name="G">
    <input name="share" type="float" value="0.5"/>
    <tiledimage name="a" type="color3">
      <input name="file" type="filename" value="../q.png" colorspace="srgb_texture"/>
      <input name="uvoffset" type="vector2" value="0.5, 0"/>
    </tiledimage>
    <power name="p" type="color3">
      <input name="in1" type="color3" nodename="a"/><input name="in2" type="float" value="2"/>
    </power>
    <mix name="m" type="color3">
      <input name="fg" type="color3" nodename="p"/><input name="bg" type="color3" value="0, 0, 1"/>
      <input name="mix" type="float" interfacename="share"/>
    </mix>
    <output name="out" type="color3" nodename="m"/>
  </nodegraph>
  <noise3d name="cloud" type="color3"/>
  {}
</materialx>"""


def surface(name, base_color):
    return f"""<standard_surface name="S{name}" type="surfaceshader">
      <input name="specular" type="float" value="0"/>
      <input name="base_color" type="color3" {base_color}/></standard_surface>
    <surfacematerial name="{name}" type="material">
      <input name="surfaceshader" type="surfaceshader" nodename="S{name}"/></surfacematerial>"""


def test_a_referenced_mtlx_file(stage, picture):
    colors = {
        "Graph": 'nodegraph="G" output="out"',
        "Aces": 'value="0.6131, 0.0702, 0.0206" colorspace="acescg"',
        "Noise": 'nodename="cloud"',
    }
    write(
        stage.folder / "looks" / "a.mtlx",
        MTLX.format("".join(map(surface, colors, colors.values()))),
    )
    included = surface("Included", 'value="1, 1, 1"')
    write(
        stage.folder / "looks" / "parts.mtlx", f'<materialx version="1.38">{included}</materialx>'
    )
    override = 'over "Included" { | color3f inputs:base_color = (0, 1, 0) | }'
    body = prim(
        "Scope", "L", override, metadata="references = @looks/a.mtlx@</MaterialX/Materials>"
    )
    for i, name in enumerate([*colors, "Included"]):
        body += square(name, material=f"/L/{name}", at=(3 * i, 0, 0))
    stage.load(body)
    expected = (np.array([GREEN, RED, GREY, BLUE]) ** 2 + BLUE) / 2
    assert np.allclose(quarters(stage, 0), expected, atol=0.01)
    assert np.allclose([stage.look(x, 0, 1) for x in (3, 9)], [RED, GREEN], atol=0.01)
    assert stage.warnings.count("\n") == 0
    assert "/L/Noise/cloud (ND_noise3d_color3) cannot be mapped" in stage.warnings


def test_primvars_feed_a_network_and_a_cycle_is_a_warning(stage):
    color = "color3f inputs:diffuseColor.connect = <~R.outputs:result>"
    reader = shader(
        "R", "UsdPrimvarReader_float3", 'string inputs:varname = "tint" | float3 outputs:result'
    )
    loop = shader(
        "R",
        "ND_add_color3",
        "color3f inputs:in1.connect = <~R.outputs:result> | color3f outputs:result",
    )
    body = preview("M", color, nodes=reader) + preview("Loop", color, nodes=loop)
    varying = f'color3f[] primvars:tint = {[RED, RED, BLUE, BLUE]} (interpolation = "faceVarying")'
    body += square("Varying", varying, material="/M")
    body += prim(
        "Xform", "G", f"color3f primvars:tint = {GREEN}", square("A", material="/M"), at=(3, 0, 0)
    )
    stage.load(body + square("B", material="/Loop", at=(6, 0, 0)) + square("C", material="/Gone"))
    patch = {"objects": {"/C": {"visible": False}}}
    assert np.allclose(stage.look(0, -0.5, 0.01, patch=patch), [0.75, 0, 0.25], atol=0.01)
    assert np.allclose(stage.look(3, 0, 1), GREEN, atol=0.01)
    assert "/Loop/R (ND_add_color3) cannot be mapped: it is in a cycle" in stage.warnings
    assert "/C: its material /Gone is missing" in stage.warnings


def test_tiles_a_second_set_of_coordinates_and_a_binding_without_its_schema(stage):
    for tile, color in ((1001, (255, 0, 0)), (1012, (0, 0, 255))):
        Image.new("RGB", (2, 2), color).save(stage.folder / f"t.{tile}.png")
    reader = 'string inputs:varname = "wide" | float2 outputs:result'
    nodes = uv_texture("float2 inputs:st.connect = <~R.outputs:result>").replace("q.", "t.<UDIM>.")
    nodes += shader("R", "UsdPrimvarReader_float2", reader)
    body = preview("M", "color3f inputs:diffuseColor.connect = <~T.outputs:rgb>", nodes=nodes)
    wide = 'float2[] primvars:wide = [(0, 0), (2, 0), (2, 2), (0, 2)] (interpolation = "vertex")'
    stage.load(body + square("A", wide, "rel material:binding = </M>"))
    assert stage.warnings == ""
    assert np.allclose(quarters(stage, 0)[[2, 1]], [RED, BLUE], atol=0.01)
