"""Small COLLADA and text FBX files. Each has one quad, facing +Z, with a texture upright on it."""

import base64

POINTS = "-1 -1 0 1 -1 0 1 1 0 -1 1 0"
UVS = "0 0 1 0 1 1 0 1"
QUAD = """<instance_geometry url="#quad"><bind_material><technique_common>
<instance_material symbol="m" target="#paint"/></technique_common></bind_material>
</instance_geometry>"""


def dae_source(name, values, keys):
    count = len(values.split())
    params = "".join(f'<param name="{key}" type="float"/>' for key in keys)
    return f"""<source id="{name}">
<float_array id="{name}-a" count="{count}">{values}</float_array><technique_common>
<accessor source="#{name}-a" count="{count // len(keys)}" stride="{len(keys)}">{params}</accessor>
</technique_common></source>"""


def dae(asset="", nodes=None, texture=None, shading=None, colors=None, libraries=""):
    """`texture` is a path, or the bytes of a picture."""
    diffuse = '<texture texture="image" texcoord="CHANNEL1"/>'
    diffuse = diffuse if texture else "<color>0.5 0.25 0.125 1</color>"
    embedded = isinstance(texture, bytes)
    source = f'<hex format="png">{texture.hex()}</hex>' if embedded else texture
    inputs = [("VERTEX", "corners"), ("TEXCOORD", "uvs"), *[("COLOR", "colors")] * bool(colors)]
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA version="{"1.5.0" if embedded else "1.4.1"}">
<asset>{asset}</asset>
<library_images><image id="image"><init_from>{source}</init_from></image></library_images>
<library_effects><effect id="effect"><profile_COMMON><technique sid="common">
{shading or f"<lambert><diffuse>{diffuse}</diffuse></lambert>"}
</technique></profile_COMMON></effect></library_effects>
<library_materials><material id="paint" name="Paint"><instance_effect url="#effect"/></material>
</library_materials>
<library_geometries><geometry id="quad"><mesh>
{dae_source("points", POINTS, "XYZ")}{dae_source("uvs", UVS, "ST")}
{dae_source("colors", colors, "RGB") if colors else ""}
<vertices id="corners"><input semantic="POSITION" source="#points"/></vertices>
<polylist material="m" count="1">
{"".join(f'<input semantic="{kind}" source="#{name}" offset="0"/>' for kind, name in inputs)}
<vcount>4</vcount><p>0 1 2 3</p></polylist></mesh></geometry></library_geometries>
{libraries}
<library_visual_scenes><visual_scene id="scene" name="Scene">
{nodes or f'<node id="n" name="Quad">{QUAD}</node>'}
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>
"""


def fbx_properties(values):
    lines = []
    for key, value in values.items():
        kind = {int: "int", float: "double", tuple: "Vector3D"}[type(value)]
        numbers = ",".join(map(str, value)) if kind == "Vector3D" else value
        lines.append(f'P: "{key.replace("_", " ")}", "{kind}", "", "A",{numbers}\n')
    return f"Properties70:  {{\n{''.join(lines)}}}\n"


def fbx_array(name, values):
    return f"{name}: *{len(values.split())} {{\na: {values.replace(' ', ',')}\n}}\n"


def fbx_layer(kind, name, values, mapping="ByPolygonVertex", indices=None):
    return f"""LayerElement{kind}: 0 {{
MappingInformationType: "{mapping}"
ReferenceInformationType: "{"IndexToDirect" if indices else "Direct"}"
{fbx_array(name, values)}{fbx_array(f"{name}Index", indices) if indices else ""}}}
Layer: 0 {{
LayerElement:  {{
Type: "LayerElement{kind}"
TypedIndex: 0
}}
}}
"""


def fbx(settings=None, nodes=None, texture=None, material=None, layers="", creator="a test"):
    """A node is its name, its parent's place in the list or None, its properties, and what it
    holds: nothing, "Mesh", or the kind and properties of a camera or light."""
    objects, links = "", []
    for i, (name, parent, values, held) in enumerate(nodes or [("Quad", None, {}, "Mesh")]):
        number = 10 + 2 * i
        objects += f'Model: {number}, "Model::{name}", "Null" {{\n{fbx_properties(values)}}}\n'
        links.append(f'"OO",{number},{0 if parent is None else 10 + 2 * parent}')
        if held == "Mesh":
            links += [f'"OO",1,{number}', f'"OO",2,{number}']
        elif held:
            objects += f'NodeAttribute: {number + 1}, "NodeAttribute::", "{held[0]}" {{\n'
            objects += f"{fbx_properties(held[1])}}}\n"
            links.append(f'"OO",{number + 1},{number}')
    embedded = isinstance(texture, bytes)
    if texture:
        name = "inside.png" if embedded else texture
        objects += f'Texture: 3, "Texture::t", "" {{\nRelativeFilename: "{name}"\n}}\n'
        links.append('"OP",3,2, "DiffuseColor"')
    if embedded:
        objects += 'Video: 4, "Video::t", "Clip" {\nRelativeFilename: "inside.png"\n'
        objects += f'Content: ,\n"{base64.b64encode(texture).decode()}"\n}}\n'
        links.append('"OO",4,3')
    connections = "".join(f"C: {link}\n" for link in links)
    return f"""; FBX 7.4.0 project file
FBXHeaderExtension:  {{
FBXVersion: 7400
Creator: "{creator}"
}}
GlobalSettings:  {{
{fbx_properties({"UnitScaleFactor": 100.0, **(settings or {})})}}}
Objects:  {{
Geometry: 1, "Geometry::", "Mesh" {{
{fbx_array("Vertices", POINTS)}{fbx_array("PolygonVertexIndex", "0 1 2 -4")}
{fbx_layer("UV", "UV", UVS)}{fbx_layer("Material", "Materials", "0", "AllSame", "0")}{layers}}}
Material: 2, "Material::Paint", "" {{
ShadingModel: "phong"
{fbx_properties(material or {"DiffuseColor": (0.5, 0.25, 0.125)})}}}
{objects}}}
Connections:  {{
{connections}}}
"""
