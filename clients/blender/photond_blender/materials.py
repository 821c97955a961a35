"""Translates a material, as far as that can be done without its mesh."""

from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from . import blobs, graph, shaders, textures, volume_shaders
from .bakes import Baked, Baker
from .blobs import Json
from .graph import Constant, Link, Node, Value
from .node_trees import Owner, TreeReader
from .shaders import Surface

# For each parameter that may vary: its texture, and the channels that the daemon reads from it.
MAPS = {
    "base_color": ("base_color_texture", "RGB"),
    "emission": ("emissive_texture", "RGB"),
    "specular_color": ("specular_color_texture", "RGB"),
    "sheen_color": ("sheen_color_texture", "RGB"),
    "diffuse_transmission_color": ("diffuse_transmission_color_texture", "RGB"),
    "roughness": ("roughness_texture", "G"),
    "metallic": ("metallic_texture", "B"),
    "alpha": ("alpha_texture", "A"),
    "specular": ("specular_texture", "A"),
    "transmission": ("transmission_texture", "R"),
    "diffuse_transmission": ("diffuse_transmission_texture", "A"),
    "clearcoat": ("clearcoat_texture", "R"),
    "clearcoat_roughness": ("clearcoat_roughness_texture", "G"),
    "sheen_roughness": ("sheen_roughness_texture", "A"),
    "iridescence": ("iridescence_texture", "R"),
    "normal": ("normal_texture", "RGB"),
    "clearcoat_normal": ("clearcoat_normal_texture", "RGB"),
    "bump": ("bump_texture", "R"),
}
ENCODINGS = {"emission": "radiance", "bump": "height", **dict.fromkeys(shaders.NORMALS, "normal")}
# The range of each key that does not run from 0 to 1.
RANGES = {
    "emission": (0, 1e18),
    "specular_color": (0, 1e18),
    "subsurface_radius": (0, 1e12),
    "subsurface_anisotropy": (-0.99, 0.99),
    "ior": (1, 1000),
    "iridescence_ior": (1, 1000),
    "iridescence_thickness_maximum": (0, 1e6),
    "anisotropy": (-1, 1),
    "anisotropy_rotation": (-1e12, 1e12),
    "hair_cuticle_angle": (-90, 90),
}
COLORS = {key for key, (_, channels) in MAPS.items() if channels == "RGB"} | {"subsurface_radius"}
# A Bump node's Strength limits how far the normal tilts, which matters only on steep slopes. Up to
# this Distance the slopes are taken to be gentle, and Strength scales them.
MAX_GENTLE_BUMP = 0.02
DEFAULT_MEDIUM = volume_shaders.Medium(np.full(3, 0.5), np.full(3, 0.5))  # Of a volume object.


@dataclass
class Material:
    values: Json = field(default_factory=dict)  # Parameters, of which `entry` makes the keys.
    unbaked: Surface = field(default_factory=dict)  # What has to be baked on each mesh.
    uv: str | None = None  # The input that its textures follow.
    colors: str | None = None  # The attribute that multiplies its base colour.
    displacement: Value | None = None  # A Displacement node that moves the vertices.
    keeps_normals: bool = False  # Whether a bump map has the slopes of that displacement.
    medium: volume_shaders.Medium | None = None
    has_surface: bool = True
    hidden_from: tuple[str, ...] = ()  # Kinds of ray.
    owner_outputs: frozenset[str] = frozenset()
    lost: list[str] = field(default_factory=list)

    @property
    def needs(self) -> tuple[object, ...]:
        """What decides the lists and keys of a mesh that has this material."""
        emits = any(self.values.get("emission", ()))
        return self.uv, self.colors, "anisotropy" in self.values, emits

    @property
    def is_plain(self) -> bool:
        """Whether its entry is the same on every object, and is all that it adds to the scene."""
        varies = self.unbaked or self.displacement or self.owner_outputs
        return not (varies or self.medium or self.hidden_from or self.values.get("holdout"))


def encoding_of(key: str) -> str:
    return ENCODINGS.get(key, "color" if key in COLORS else "data")


def clamped(key: str, value: Constant) -> Any:
    low, high = RANGES.get(key, (0, 1))
    if key in COLORS:
        return [min(max(each, low), high) for each in graph.triple(value)]
    return min(max(graph.scalar(value), low), high)


def baked_texture(key: str, baked: Baked) -> Json:
    texels = baked[key]
    if MAPS[key][1] == "A":
        texels = np.repeat(texels[..., None], 4, axis=2)
    return {"file": blobs.of_array(texels)}


def entry(values: Json) -> Json:
    """The material in a document's keys."""
    keys = {key: value for key, value in values.items() if key not in ("alpha", "holdout")}
    if values.get("alpha", 1) < 1 or "alpha_texture" in values:
        keys |= {"base_color": [*values["base_color"], values["alpha"]], "alpha_mode": "blend"}
    if any(values.get("emission", ())):
        keys["double_sided"] = True
    if amount := keys.pop("anisotropy", 0):
        keys |= _anisotropy(amount, keys.get("roughness", 0.5), keys["anisotropy_rotation"])
    for key in ("hair", "multiple_scattering"):
        if key in keys:
            keys[key] = bool(keys[key])
    if keys.get("hair"):
        return {key: value for key, value in keys.items() if key not in ("specular", "metallic")}
    return keys


def _anisotropy(amount: float, roughness: float, degrees: float) -> Json:
    """Cycles divides one alpha and multiplies the other. glTF keeps one and widens the other."""
    aspect = (1 - 0.9 * abs(amount)) ** 0.5
    narrow, wide = roughness**2 * aspect, min(roughness**2 / aspect, 1)
    return {
        "roughness": narrow**0.5,
        "anisotropy_strength": ((wide - narrow) / (1 - narrow)) ** 0.5,
        "anisotropy_rotation": degrees + (90 if amount < 0 else 0),
    }


def _as_seen(material: Any, owner: Owner, made: Material) -> tuple[Surface, dict[str, Value]]:
    """The surface and the outputs. It turns the usual uses of Light Path into visibility."""
    reader = TreeReader(made.lost.append, owner)
    outputs = reader.outputs(material)
    surface = shaders.surface_of(outputs.get("Surface"), made.lost.append)
    made.owner_outputs = frozenset(reader.owner_outputs)
    if not reader.uses_ray:
        return surface, outputs
    shadow, diffuse = (
        shaders.surface_of(
            TreeReader(_ignore, owner, ray).outputs(material).get("Surface"), _ignore
        )
        for ray in ("shadow", "diffuse")
    )
    if shaders.is_clear(surface) and not shaders.is_clear(diffuse):
        surface, made.hidden_from = diffuse, ("camera",)
    if shaders.is_clear(shadow) and not graph.equals(surface.get("transmission", 0.0), 0):
        surface = surface | {"thickness": 0.0}
    for ray, seen in (("shadow", shadow), ("diffuse", diffuse)):
        if graph.equals(seen.get("alpha", 1.0), 0):
            made.hidden_from += (ray,)
    thin: Surface = {"thickness": 0.0}
    if not shaders.is_clear(diffuse) and (surface | thin) != (diffuse | thin):
        made.lost.append("every ray sees what the Light Path node shows to the camera")
    return surface, outputs


def _ignore(_: str) -> None:
    pass


def _displace(material: Any, value: Value, surface: Surface, made: Material) -> None:
    node = graph.made_by(value, "Displacement")
    if not node:
        made.lost.append("displacement other than by a Displacement node is left out")
        return
    if material.displacement_method != "BUMP":
        made.displacement, made.keeps_normals = value, material.displacement_method == "BOTH"
        normals = graph.nodes_of(*(surface[key] for key in shaders.NORMALS if key in surface))
        if any(each.settings.get("base") == "ORIGINAL" for each in normals):
            made.lost.append("its normal map is relative to the displaced surface")
    if material.displacement_method != "DISPLACEMENT" and isinstance(node.inputs["Height"], Link):
        inputs = {"Height": node.inputs["Height"], "Distance": node.inputs["Scale"]}
        inputs |= {"Strength": 1.0} | ({"Normal": surface["normal"]} if "normal" in surface else {})
        surface["normal"] = Link(Node("Bump", {"invert": False}, inputs), "Normal", "VECTOR")


class _Textures:
    """Gives a material's varying parameters the textures that hold for any mesh."""

    def __init__(self, made: Material, baker: Baker) -> None:
        self._made, self._baker = made, baker
        self.values: Json = {}
        self.uvs: set[str] = set()
        self.colors: str | None = None
        self._squares: list[tuple[str, Value, textures.Placement]] = []

    def _texture(self, key: str, value: Value) -> bool:
        if where := textures.direct(value, MAPS[key][1]):
            self.values[MAPS[key][0]] = where.keys
        elif found := textures.per_texel(value):
            self._squares.append((key, *found))
            where = found[1]
        else:
            return False
        self.uvs.add(where.uv)
        return True

    def _normal(self, key: str, value: Value) -> bool:
        node = graph.made_by(value, "NormalMap", "Bump")
        strength = node.inputs["Strength"] if node else None
        if not node or not isinstance(strength, float):
            return False
        if node.kind == "NormalMap":
            color = node.inputs["Color"]
            if node.settings.get("convention") == "DIRECTX":  # Its green points down.
                color = graph.compute("ADD", graph.times(color, (1.0, -1.0, 1.0)), (0.0, 1.0, 0.0))
            self.values[f"{key}_scale"] = strength
            return node.settings["space"] == "TANGENT" and self._texture(key, color)
        distance, below = node.inputs["Distance"], node.inputs.get("Normal")
        if key != "normal" or not isinstance(distance, float) or graph.made_by(below, "Bump"):
            return False
        if strength < 1 and abs(distance) > MAX_GENTLE_BUMP:
            return False
        self.values["bump_height"] = distance * strength * (-1 if node.settings["invert"] else 1)
        height = node.inputs.get("Height", 0.0)
        return (below is None or self._normal(key, below)) and (
            not isinstance(height, Link) or self._texture("bump", height)
        )

    def add(self, key: str, value: Link) -> bool:
        if key in shaders.NORMALS:
            return self._normal(key, value)
        factor, varying = textures.factors(value)
        for each in varying if key == "base_color" else ():
            name = each.node.settings["name"] if each.node.kind == graph.INPUT else ""
            if name.startswith("attribute:") and each.output == "Color":
                self.colors = name
                varying.remove(each)
                break
        if len(varying) > 1 or clamped(key, factor) not in (factor, list(graph.triple(factor))):
            factor, varying, self.colors = (
                1.0,
                [value],
                None if key == "base_color" else self.colors,
            )
        self.values[key] = clamped(key, factor)
        return not varying or self._texture(key, varying[0])

    def bake(self) -> None:
        for key, value, where in self._squares:
            if key in shaders.NORMALS:
                node = Node("NormalMap", {"uv_map": "square"}, {"Color": value})
                value = Link(node, "Normal", "VECTOR")
            job = {"kind": "square", "encodings": {key: encoding_of(key)}}
            if baked := self._baker.bake(job, {key: value}, {}, self._made.lost.append):
                self.values[MAPS[key][0]] = where.keys | baked_texture(key, baked)
                if key == "bump":
                    self.values["bump_height"] *= float(baked["bump factor"])
            elif key not in ("bump", *shaders.NORMALS):
                self.values[key] = stand_in(key)


def stand_in(key: str) -> Any:
    """What a parameter is while its bake is not there."""
    return clamped(key, {"alpha": 1.0, "base_color": 0.5, "roughness": 0.5}.get(key, 0.0))


def _resolve(surface: Surface, made: Material, baker: Baker, has_uvs: bool) -> None:
    lose = made.lost.append
    varying: dict[str, Link] = {}
    for key, given in ({"base_color": 0.0, "specular": 0.0} | surface).items():
        value = shaders.without_view(given, lose)
        is_uniform = not graph.inputs_of(value) and key not in shaders.NORMALS
        is_mapped = key in MAPS and (has_uvs or key == "base_color")
        if isinstance(value, Link) and is_mapped and not is_uniform:
            varying[key] = value
            continue
        if isinstance(value, Link) and not is_uniform:
            lose(f"its {key.replace('_', ' ')} does not vary")
        if key not in shaders.NORMALS:
            made.values[key] = clamped(key, baker.constant(value, lose))
    found = _Textures(made, baker)
    # A mesh has one set of UVs. So if one parameter needs an atlas, all of them are baked into it.
    if has_uvs and all(found.add(*each) for each in varying.items()) and len(found.uvs) < 2:
        found.bake()
        made.values |= found.values
        made.uv, made.colors = min(found.uvs, default=None), found.colors
    else:
        made.unbaked = dict(varying)
        made.values |= {key: stand_in(key) for key in varying if key not in shaders.NORMALS}


def translate(material: Any, owner: Owner, baker: Baker, has_uvs: bool = True) -> Material:
    """Without `has_uvs`, as for strands and points, only the base colour may vary."""
    made = Material()
    if material is None:
        made.values = {"base_color": [0.8] * 3, "specular": 0.0}
        return made
    if not uses_nodes(material):
        made.values = {
            "base_color": clamped("base_color", tuple(material.diffuse_color)),
            "metallic": material.metallic,
            "roughness": material.roughness,
        }
        return made
    surface, outputs = _as_seen(material, owner, made)
    if "Displacement" in outputs and has_uvs:
        _displace(material, outputs["Displacement"], surface, made)
    _resolve(surface, made, baker, has_uvs)
    if "Volume" in outputs:
        made.medium = volume_shaders.medium_of(outputs["Volume"], baker, made.lost.append)
        made.has_surface = "Surface" in outputs and made.values.get("alpha") != 0
        if not made.has_surface:
            made.values = {"base_color": [1.0] * 3, "transmission": 1.0, "ior": 1.0, "roughness": 0}
        if made.values.get("transmission"):
            made.values |= made.medium.in_solid()
    return made


def uses_nodes(block: Any) -> bool:
    """Blender 5 gives every material and world nodes, and warns of the use of `use_nodes`."""
    return block.node_tree is not None and (bpy.app.version >= (5,) or block.use_nodes)
