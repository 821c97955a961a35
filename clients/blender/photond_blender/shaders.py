"""Reduces a tree of shaders to the parameters of photond's one material."""

import math

import bpy

from . import graph
from .graph import Link, Node, Value, compute, equals, lerp, times
from .node_trees import Lose

# Parameters by the material's keys. `alpha`, `normal` and `clearcoat_normal` have no key there.
Surface = dict[str, Value]

# How much there is of each lobe. A surface that lacks one of these keys has this much. Any other
# key describes a lobe, so in a mix only the surfaces that have the key have a say in it.
WEIGHTS: Surface = {
    "base_color": 0.0,
    "emission": 0.0,
    "metallic": 0.0,
    "specular": 0.0,
    "transmission": 0.0,
    "diffuse_transmission": 0.0,
    "clearcoat": 0.0,
    "sheen_color": 0.0,
    "subsurface": 0.0,
    "iridescence": 0.0,
}
NORMALS = ("normal", "clearcoat_normal")
VIEW_DEPENDENT = ("Fresnel", "LayerWeight")
DIELECTRIC_F0 = 0.04
MAX_COAT_SHARE = 0.25  # A smaller share of Glossy over Diffuse stands for a dielectric's highlight.
MEAN_FACING = 1 / 3  # Of 1 - cos over the disc of a sphere.
# The subsurface methods whose radius Cycles divides by 4 pi. Where there is a legacy random walk,
# the plain one is a new method that takes the radius as it is.
_METHODS = bpy.types.ShaderNodeBsdfPrincipled.bl_rna.properties["subsurface_method"].enum_items
SHRINKING_METHODS = (
    "BURLEY",
    "RANDOM_WALK_LEGACY" if "RANDOM_WALK_LEGACY" in _METHODS else "RANDOM_WALK",
)


def _normal(node: Node, key: str = "normal", socket: str = "Normal") -> Surface:
    value = node.inputs.get(socket)
    return {key: value} if isinstance(value, Link) and value != graph.source("normal") else {}


def _anisotropy(node: Node, amount: Value, turns: Value, lose: Lose) -> Surface:
    if equals(amount, 0):
        return {}
    tangent = graph.made_by(node.inputs.get("Tangent"), "Tangent")
    if not tangent or tangent.settings["direction_type"] != "UV_MAP":
        lose("its anisotropy follows the UVs")
    return {"anisotropy": amount, "anisotropy_rotation": times(turns, 360.0)}


def _subsurface(node: Node, prefix: str, method: str) -> Surface:
    inputs = node.inputs
    radius = times(inputs[f"{prefix}Radius"], inputs[f"{prefix}Scale"])
    scale = 1 / (4 * math.pi) if method in SHRINKING_METHODS else 1.0
    return {
        "subsurface_radius": times(radius, scale),
        "subsurface_anisotropy": inputs.get(f"{prefix}Anisotropy", 0.0),
    }


def _thin_film(node: Node) -> Surface:
    thickness = node.inputs.get("Thin Film Thickness", 0.0)
    if equals(thickness, 0):
        return {}
    return {
        "iridescence": 1.0,
        "iridescence_ior": node.inputs["Thin Film IOR"],
        "iridescence_thickness_maximum": thickness,
    }


def _thin_wall(node: Node) -> Surface:
    """In a thin wall, glass is a pane, and subsurface light leaves by either side at once."""
    inputs = node.inputs
    surface: Surface = {} if equals(inputs["Transmission Weight"], 0) else {"thickness": 0.0}
    if not equals(inputs["Subsurface Weight"], 0):
        forward = times(compute("ADD", inputs.get("Subsurface Anisotropy", 0.0), 1.0), 0.5)
        surface["diffuse_transmission"] = times(inputs["Subsurface Weight"], forward)
        surface["diffuse_transmission_color"] = inputs["Base Color"]
    return surface


def _principled(node: Node, lose: Lose) -> Surface:
    inputs = node.inputs
    level = times(inputs["Specular IOR Level"], 2.0)
    transmission = inputs["Transmission Weight"]
    surface: Surface = {
        "base_color": inputs["Base Color"],
        "metallic": inputs["Metallic"],
        "roughness": inputs["Roughness"],
        "ior": inputs["IOR"],
        "alpha": inputs["Alpha"],
        "transmission": transmission,
        "specular": 1.0 if equals(transmission, 1) else compute("MINIMUM", level, 1.0),
        "specular_color": inputs["Specular Tint"],
        "emission": times(inputs["Emission Color"], inputs["Emission Strength"]),
        **_normal(node),
        **_thin_film(node),
        **_anisotropy(node, inputs["Anisotropic"], inputs["Anisotropic Rotation"], lose),
    }
    if not isinstance(level, Link) and not equals(transmission, 1):
        surface["specular_color"] = times(inputs["Specular Tint"], compute("MAXIMUM", level, 1.0))
    if node.settings["distribution"] == "GGX":
        surface["multiple_scattering"] = 0.0
    if not equals(inputs["Coat Weight"], 0):
        surface["clearcoat"] = inputs["Coat Weight"]
        surface["clearcoat_roughness"] = inputs["Coat Roughness"]
        surface |= _normal(node, "clearcoat_normal", "Coat Normal")
        tint = lerp(1.0, inputs["Coat Tint"], inputs["Coat Weight"])
        surface["base_color"] = times(surface["base_color"], tint)
        if not equals(inputs["Coat IOR"], 1.5):
            lose("the coat's IOR is 1.5")
    if not equals(inputs["Sheen Weight"], 0):
        surface["sheen_color"] = times(inputs["Sheen Tint"], inputs["Sheen Weight"])
        surface["sheen_roughness"] = inputs["Sheen Roughness"]
    is_thin = inputs.get("Thin Wall", 0.0)
    if isinstance(is_thin, Link):
        lose("its Thin Wall does not vary")
    if not equals(is_thin, 0):
        surface |= _thin_wall(node)
    elif not equals(inputs["Subsurface Weight"], 0):
        surface["subsurface"] = inputs["Subsurface Weight"]
        surface |= _subsurface(node, "Subsurface ", node.settings["subsurface_method"])
    if not equals(inputs["Diffuse Roughness"], 0):
        lose("Diffuse Roughness is left out")
    return surface


def _hair(node: Node, lose: Lose) -> Surface:
    inputs = node.inputs
    surface: Surface = {
        "hair": 1.0,
        "roughness": inputs["Roughness"],
        "hair_radial_roughness": inputs.get("Radial Roughness", inputs["Roughness"]),
        "ior": inputs["IOR"],
        "hair_cuticle_angle": times(inputs["Offset"], 180 / math.pi),
    }
    if node.settings["model"] != "CHIANG":
        lose("the hair has Chiang's model")
    for name in ("Coat", "Random Color", "Random Roughness"):
        if not equals(inputs.get(name, 0.0), 0):
            lose(f"the hair's {name} is left out")
    if node.settings["parametrization"] == "MELANIN":
        melanin = {"hair_melanin": inputs["Melanin"], "hair_redness": inputs["Melanin Redness"]}
        return surface | melanin | {"base_color": inputs["Tint"]}
    if node.settings["parametrization"] == "COLOR":
        return surface | {"base_color": inputs["Color"]}
    absorption, b = inputs["Absorption Coefficient"], surface["hair_radial_roughness"]
    if isinstance(absorption, Link) or not isinstance(b, float):
        lose("the hair's varying absorption is left out")
        return surface | {"base_color": 0.2}
    # The inverse of equation 9 in Chiang et al. 2016.
    fit = 5.969 - 0.215 * b + 2.532 * b**2 - 10.73 * b**3 + 5.574 * b**4 + 0.245 * b**5
    color = tuple(math.exp(-math.sqrt(max(a, 0)) * fit) for a in graph.triple(absorption))
    return surface | {"base_color": color}


def _conductor(node: Node, lose: Lose) -> Value:
    if node.settings["fresnel_type"] == "F82":
        return node.inputs["Base Color"]
    n, k = node.inputs["IOR"], node.inputs["Extinction"]
    below, above = compute("SUBTRACT", n, 1.0), compute("ADD", n, 1.0)
    return compute(
        "DIVIDE",
        compute("ADD", times(below, below), times(k, k)),
        compute("ADD", times(above, above), times(k, k)),
    )


def _leaf(node: Node, lose: Lose) -> Surface:
    kind, inputs = node.kind, node.inputs
    color, roughness = inputs.get("Color", 0.8), inputs.get("Roughness", 0.5)
    if kind == "BsdfPrincipled":
        return _principled(node, lose)
    if kind == "BsdfHairPrincipled":
        return _hair(node, lose)
    if kind in ("Emission", "Background"):
        return {"emission": times(color, inputs["Strength"])}
    if kind == "BsdfTransparent":
        return {"alpha": 0.0} if equals(color, 1) else _pane(color, 1.0)
    if kind == "Holdout":
        return {"holdout": 1.0}
    surface: Surface = {"base_color": color, **_normal(node), **_thin_film(node)}
    if node.settings.get("distribution") in ("GGX", "BECKMANN", "ASHIKHMIN_SHIRLEY"):
        surface["multiple_scattering"] = 0.0
    if kind in ("BsdfAnisotropic", "BsdfMetallic"):
        surface |= {"metallic": 1.0, "roughness": roughness}
        if kind == "BsdfMetallic":
            surface["base_color"] = _conductor(node, lose)
        return surface | _anisotropy(node, inputs["Anisotropy"], inputs["Rotation"], lose)
    if kind in ("BsdfGlass", "BsdfRefraction"):
        glass: Surface = {"transmission": 1.0, "roughness": roughness, "ior": inputs["IOR"]}
        return surface | glass | {"specular": float(kind == "BsdfGlass")}
    if kind == "BsdfTranslucent":
        return {"diffuse_transmission": 1.0, "diffuse_transmission_color": color}
    if kind == "BsdfSheen":
        return {"sheen_color": color, "sheen_roughness": roughness}
    if kind == "SubsurfaceScattering":
        return surface | {"subsurface": 1.0} | _subsurface(node, "", node.settings["falloff"])
    if kind == "BsdfHair":
        lose("the Hair BSDF has Chiang's model")
        return {"hair": 1.0, "base_color": color, "roughness": 0.3}
    if kind != "BsdfDiffuse":
        lose(f"the shader {kind} is diffuse")
    elif not equals(roughness, 0):
        lose("the Diffuse BSDF's Roughness is left out")
    return surface


def _pane(color: Value, ior: Value) -> Surface:
    glass: Surface = {"transmission": 1.0, "thickness": 0.0, "roughness": 0.0, "specular": 1.0}
    return glass | {"base_color": color, "ior": ior}


def is_clear(surface: Surface) -> bool:
    """Whether the surface is a Transparent BSDF, which may have a colour."""
    return equals(surface.get("alpha", 1.0), 0) or equals(surface.get("thickness", 1.0), 0)


def _coated(base: Surface, glossy: Surface, factor: Value) -> Surface | None:
    """The material that Glossy over another shader stands for, where it is the usual recipe."""
    if not equals(glossy.get("metallic", 0.0), 1) or not equals(base.get("metallic", 0.0), 0):
        return None
    fresnel = graph.made_by(factor, *VIEW_DEPENDENT)
    coat: Surface = {"specular": 1.0, "roughness": glossy["roughness"]}
    if fresnel:
        coat["ior"] = base.get("ior", fresnel.inputs.get("IOR", 1.5))
    elif not isinstance(factor, float) or factor > MAX_COAT_SHARE:
        return None
    if is_clear(base):
        return _pane(
            base.get("base_color", 1.0), fresnel.inputs.get("IOR", 1.5) if fresnel else 1.5
        )
    if not equals(base.get("specular", 0.0), 0):
        return None
    if not fresnel:
        coat["specular_color"] = times(glossy["base_color"], times(factor, 1 / DIELECTRIC_F0))
    return {key: glossy[key] for key in NORMALS if key in glossy} | base | coat


def _blend(a: Surface, b: Surface, factor: Value) -> Surface:
    alphas = a.get("alpha", 1.0), b.get("alpha", 1.0)
    alpha = lerp(*alphas, factor)
    if equals(alphas[0], 0) or equals(alphas[1], 0):
        return (b if equals(alphas[0], 0) else a) | {"alpha": alpha}
    if alphas[0] != alphas[1]:
        factor = compute("DIVIDE", times(factor, alphas[1]), alpha)
    mixed: Surface = {}
    for key in a | b:
        if key in NORMALS:
            neutral: Value | None = graph.source("normal")
        elif key == "base_color" and any("diffuse_transmission_color" in s for s in (a, b)):
            neutral = None  # The weight of the transmission takes its share from the base already.
        else:
            neutral = WEIGHTS.get(key)
        first, second = a.get(key, neutral), b.get(key, neutral)
        if first is None or second is None:
            mixed[key] = a[key] if key in a else b[key]
        else:
            mixed[key] = lerp(first, second, factor)
    return mixed | {"alpha": alpha}


def _add(a: Surface, b: Surface) -> Surface:
    emission = compute("ADD", a.get("emission", 0.0), b.get("emission", 0.0))
    for one, other in ((a, b), (b, a)):
        if set(one) <= {"emission", "sheen_color", "sheen_roughness"}:
            return other | one | {"emission": emission}
    total = _blend(a, b, 0.5) | {"emission": emission}
    for key in ("base_color", "diffuse_transmission_color"):
        if key in total:
            total[key] = times(total[key], 2.0)
    return total


def without_view(value: Value, lose: Lose) -> Value:
    """Puts the mean in place of each node that depends on the direction of view."""

    def change(node: Node) -> Node:
        if node.kind not in VIEW_DEPENDENT:
            return node
        lose(f"the node {node.kind} is a constant")
        return Node("Constant", {"Facing": MEAN_FACING, "other": 2 * DIELECTRIC_F0}, {})

    is_affected = any(node.kind in VIEW_DEPENDENT for node in graph.nodes_of(value))
    return graph.replaced(value, change) if is_affected else value


def surface_of(shader: Value | None, lose: Lose) -> Surface:
    if shader is None:
        return {}
    if not isinstance(shader, Link) or shader.type != "SHADER":
        return {"emission": shader}
    node = shader.node
    if node.kind not in ("MixShader", "AddShader"):
        return _leaf(node, lose)
    first, second = node.inputs.get("Shader"), node.inputs.get("Shader_001")
    if node.kind == "AddShader":
        return _add(surface_of(first, lose), surface_of(second, lose))
    factor = node.inputs["Fac"]
    clamped = graph.saturate(factor) if not graph.made_by(factor, "TexImage", "RGBToBW") else factor
    if equals(clamped, 0) or equals(clamped, 1):
        return surface_of(first if equals(clamped, 0) else second, lose)
    a, b = surface_of(first, lose), surface_of(second, lose)
    return _coated(a, b, factor) or _blend(a, b, clamped)
