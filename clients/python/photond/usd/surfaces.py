"""Maps the inputs of each kind of surface shader to the keys of the renderer's material.

Beside those keys, a result has `alpha`, `normal`, `clearcoat_normal` and `displacement`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import signals
from .channel import Array
from .network import Node
from .signals import Field, Normal, Signal, UnmappedError, constant, is_constant, mix, multiply

Keys = dict[str, Any]
_WHITE = constant(1, 1, 1)
_MOST_OPACITY_OF_GLASS = 0.1


class Surface:
    """A surface shader's inputs. One that cannot be mapped has its default, with a warning."""

    def __init__(self, node: Node, unit: float) -> None:
        self._node = node
        self.unit = unit  # The stage's unit of length, in metres.

    def warn(self, text: str) -> None:
        self._node.network.warn(text)

    def get(self, name: str) -> Signal:
        node, default = self._node, self._node.default(name)
        port = node.definition.getActiveInput(name)
        node.network.wants_color = port.getType() == "color3" and name != "opacity"
        try:
            value = node.value(name)
            if value is None:
                return constant(0)
            signal = node.signal(name)
            if isinstance(signal, signals.Coordinates) or (
                isinstance(signal, Normal) and port.getType() != "vector3"
            ):
                raise UnmappedError("it shows texture coordinates or normals")
        except UnmappedError as error:
            self.warn(f"{name} has its default, since {error}")
            signal = constant(0) if default is None else default
        return signals.select(signal, range(3 if port.getType()[-1] == "3" else 1))

    def numbers(self, name: str) -> Array:
        """For an input whose key takes no texture."""
        value = self.get(name)
        if isinstance(value, np.ndarray):
            return value
        self.warn(f"{name} has its default, since it cannot vary over a surface")
        default = self._node.default(name)
        return default if isinstance(default, np.ndarray) else constant(0)

    def number(self, name: str) -> float:
        return float(self.numbers(name)[0])

    def has_text(self, name: str, text: str) -> bool:
        return self._node.text(name) == text

    def is_animated(self, name: str) -> bool:
        varying = self._node.network.varying
        before = len(varying)
        self.get(name)
        return len(varying) > before

    def ignore(self, *names: str, near: float | None = None) -> None:
        """Warns of the inputs that differ from their defaults, and from `near`."""
        for name in names:
            value, default = self.get(name), self._node.default(name)
            if isinstance(default, Normal):
                is_usual = isinstance(value, Normal)
            else:
                usual = (default, default if near is None else near)
                is_usual = isinstance(value, np.ndarray) and any(
                    np.allclose(value, it, atol=0.02) for it in usual
                )
            if not is_usual:
                self.warn(f"{name} is ignored")

    def blend(self, color: Signal, name: str, share: Signal) -> Signal:
        """Mixes an input into the base colour, which the renderer uses for all of its layers."""
        if is_constant(share, 0):
            return color
        try:
            return mix(color, self.get(name), share)
        except UnmappedError as error:
            self.warn(f"{name} is ignored, since {error}")
            return color

    def times(self, a: Signal, b: Signal, what: str) -> Signal:
        try:
            return multiply(a, b)
        except UnmappedError as error:
            self.warn(f"{what} is ignored, since {error}")
            return a

    def product(self, weight: str, color: str) -> Signal:
        factor = self.get(weight)
        return (
            constant(0, 0, 0)
            if is_constant(factor, 0)
            else self.times(self.get(color), factor, weight)
        )


def _preview_normal(s: Surface) -> Signal:
    vector = s.get("normal")
    if not isinstance(vector, Field):
        return vector if isinstance(vector, Normal) else Normal()
    # Many files leave out the scale and the bias that take a normal map to the range -1 to 1.
    if (it := vector.scaled) and (it.scale == 1).all() and not it.bias.any():
        return Normal(encoded=vector)
    return Normal(encoded=signals.affine(vector, constant(0.5), constant(0.5)))


def _is_preview_glass(s: Surface, opacity: Signal) -> bool:
    """A surface keeps its reflections however low its opacity is, which alpha would not do."""
    is_clear = isinstance(opacity, np.ndarray) and opacity[0] <= _MOST_OPACITY_OF_GLASS
    return is_clear and not s.has_text("opacityMode", "presence") and not s.is_animated("opacity")


def _preview_surface(s: Surface) -> Keys:
    ior, threshold = s.number("ior"), s.number("opacityThreshold")
    keys: Keys = {
        "base_color": s.get("diffuseColor"),
        "emission": s.get("emissiveColor"),
        "roughness": s.get("roughness"),
        "ior": ior,
        "clearcoat": s.get("clearcoat"),
        "clearcoat_roughness": s.get("clearcoatRoughness"),
        "alpha": s.get("opacity"),
        "normal": _preview_normal(s),
        "displacement": s.get("displacement"),
    }
    if threshold > 0:
        keys |= {"alpha_mode": "mask", "alpha_cutoff": threshold}
    elif _is_preview_glass(s, keys["alpha"]):
        clear = 1 - keys.pop("alpha")
        keys |= {"transmission": clear, "thickness": 0}
        keys["base_color"] = mix(keys["base_color"], _WHITE, clear)
    if not s.number("useSpecularWorkflow"):
        return keys | {"metallic": s.get("metallic")}
    # specularColor is the reflectance head on, and specular_color multiplies that of the index.
    ior = max(ior, 1.1)
    gain = constant(((ior + 1) / (ior - 1)) ** 2)
    return keys | {"ior": ior, "specular_color": multiply(s.get("specularColor"), gain)}


def _anisotropy(roughness: Signal, along: float, across: float) -> Keys:
    """`along` and `across` multiply GGX's alpha. glTF's model only widens it, along the tangent."""
    alpha = float(roughness[0]) ** 2 if isinstance(roughness, np.ndarray) else 0.16
    wide, narrow = min(alpha * along, 1), min(alpha * across, 0.999)
    return {
        "roughness": multiply(roughness, constant(math.sqrt(across))),
        "anisotropy_strength": math.sqrt(max(wide - narrow, 0) / (1 - narrow)),
    }


def _transmission(s: Surface, keys: Keys, weight: str, is_thin: bool) -> None:
    """For OpenPBR and standard_surface, which name these inputs alike."""
    share = keys["transmission"] = s.get(weight)
    if is_constant(share, 0):
        return
    keys["thickness"] = 0 if is_thin else 1
    depth = 0 if is_thin else s.number("transmission_depth") * s.unit
    if depth <= 0:
        keys["base_color"] = s.blend(
            keys["base_color"], "transmission_color", _of_dielectric(keys, share)
        )
        return
    keys["base_color"] = mix(keys["base_color"], _WHITE, _of_dielectric(keys, share))
    color, scatter = s.numbers("transmission_color"), s.numbers("transmission_scatter")
    extinction = np.maximum(-np.log(color.clip(1e-6, 1)), scatter)
    keys |= {"attenuation_color": np.exp(-extinction), "attenuation_distance": depth}
    if scatter.any():
        keys["scatter_albedo"] = scatter / np.maximum(extinction, 1e-9)
        keys["scatter_anisotropy"] = s.number("transmission_scatter_anisotropy")


def _of_dielectric(keys: Keys, share: Signal) -> Signal:
    """A metal has neither transmission nor subsurface, so its colour stays the base colour."""
    metallic = keys["metallic"]
    return multiply(share, 1 - metallic.clip(0, 1)) if isinstance(metallic, np.ndarray) else share


def _subsurface(s: Surface, keys: Keys, weight: str, is_thin: bool) -> bool:
    """Says whether the material needs the keys of a medium below its surface."""
    share = s.number(weight)
    if share <= 0:
        return False
    keys["base_color"] = s.blend(
        keys["base_color"], "subsurface_color", _of_dielectric(keys, constant(share))
    )
    if is_thin:
        keys["diffuse_transmission"] = share / 2
        keys["diffuse_transmission_color"] = s.get("subsurface_color")
    else:
        keys["subsurface"] = share
    return not is_thin


def _coat(s: Surface, keys: Keys, weight: str, normal: str) -> bool:
    share = keys["clearcoat"] = s.get(weight)
    if is_constant(share, 0):
        return False
    keys |= {"clearcoat_roughness": s.get("coat_roughness"), "clearcoat_normal": s.get(normal)}
    tint = s.blend(_WHITE, "coat_color", share)
    for key in ("base_color", "emission"):
        keys[key] = s.times(keys[key], tint, "coat_color")
    return True


def _open_pbr(s: Surface) -> Keys:
    is_thin = bool(s.number("geometry_thin_walled"))
    keys: Keys = {
        "base_color": s.product("base_weight", "base_color"),
        "metallic": s.get("base_metalness"),
        "roughness": s.get("specular_roughness"),
        "specular": s.get("specular_weight"),
        "specular_color": s.get("specular_color"),
        "ior": s.number("specular_ior"),
        "sheen_color": s.product("fuzz_weight", "fuzz_color"),
        "sheen_roughness": s.get("fuzz_roughness"),
        "emission": s.product("emission_luminance", "emission_color"),
        "alpha": s.get("geometry_opacity"),
        "normal": s.get("geometry_normal"),
    }
    s.ignore("base_diffuse_roughness")
    if (stretch := min(s.number("specular_roughness_anisotropy"), 1)) > 0:
        along = math.sqrt(2 / (1 + (1 - stretch) ** 2))
        keys |= _anisotropy(keys["roughness"], along, (1 - stretch) * along)
        s.ignore("geometry_tangent")
    if _subsurface(s, keys, "subsurface_weight", is_thin):
        radius = s.number("subsurface_radius") * s.numbers("subsurface_radius_scale")
        keys["subsurface_radius"] = radius * s.unit
        keys["subsurface_anisotropy"] = s.number("subsurface_scatter_anisotropy")
    _transmission(s, keys, "transmission_weight", is_thin)
    if "thickness" in keys and (abbe := s.number("transmission_dispersion_abbe_number")) > 0:
        keys["dispersion"] = 20 / abbe * s.number("transmission_dispersion_scale")
    if _coat(s, keys, "coat_weight", "geometry_coat_normal"):
        s.ignore("coat_ior", near=1.5)
        s.ignore("coat_roughness_anisotropy")
    if not is_constant(film := s.get("thin_film_weight"), 0):
        keys |= {"iridescence": film, "iridescence_ior": s.number("thin_film_ior")}
        keys["iridescence_thickness_maximum"] = multiply(
            s.get("thin_film_thickness"), constant(1000)
        )
    return keys


def _standard_surface(s: Surface) -> Keys:
    is_thin = bool(s.number("thin_walled"))
    opacity = s.get("opacity")
    keys: Keys = {
        "base_color": s.product("base", "base_color"),
        "metallic": s.get("metalness"),
        "roughness": s.get("specular_roughness"),
        "specular": s.get("specular"),
        "specular_color": s.get("specular_color"),
        "ior": s.number("specular_IOR"),
        "sheen_color": s.product("sheen", "sheen_color"),
        "sheen_roughness": s.get("sheen_roughness"),
        "emission": s.product("emission", "emission_color"),
        "alpha": signals.select(opacity, [1]),
        "normal": s.get("normal"),
    }
    s.ignore("diffuse_roughness")
    if (stretch := min(s.number("specular_anisotropy"), 0.98)) > 0:
        keys |= _anisotropy(keys["roughness"], (1 - stretch) ** -0.5, (1 - stretch) ** 0.5)
        keys["anisotropy_rotation"] = -360 * s.number("specular_rotation")
        s.ignore("tangent")
    if _subsurface(s, keys, "subsurface", is_thin):
        radius = s.number("subsurface_scale") * s.numbers("subsurface_radius")
        keys["subsurface_radius"] = radius * s.unit
        keys["subsurface_anisotropy"] = s.number("subsurface_anisotropy")
    _transmission(s, keys, "transmission", is_thin)
    if "thickness" in keys:
        s.ignore("transmission_extra_roughness")
        if (abbe := s.number("transmission_dispersion")) > 0:
            keys["dispersion"] = 20 / abbe
    if _coat(s, keys, "coat", "coat_normal"):
        s.ignore("coat_IOR", near=1.6)
        s.ignore("coat_anisotropy", "coat_affect_color", "coat_affect_roughness")
    if not is_constant(thickness := s.get("thin_film_thickness"), 0):
        keys |= {"iridescence": 1, "iridescence_ior": s.number("thin_film_IOR")}
        keys["iridescence_thickness_maximum"] = thickness
    return keys


def _gltf_pbr(s: Surface) -> Keys:
    same = (
        "base_color metallic roughness normal transmission specular specular_color iridescence "
        "sheen_color sheen_roughness clearcoat clearcoat_roughness clearcoat_normal"
    )
    constants = "ior iridescence_ior thickness dispersion anisotropy_strength"
    keys: Keys = {name: s.get(name) for name in same.split()}
    keys |= {name: s.number(name) for name in constants.split()}
    keys["emission"] = s.product("emissive_strength", "emissive")
    keys["iridescence_thickness_maximum"] = s.get("iridescence_thickness")
    keys["anisotropy_rotation"] = math.degrees(s.number("anisotropy_rotation"))
    if (distance := s.number("attenuation_distance")) > 0:
        keys["attenuation_distance"] = distance * s.unit
        keys["attenuation_color"] = s.numbers("attenuation_color")
    if mode := s.number("alpha_mode"):
        keys["alpha"] = s.get("alpha")
    if mode == 1:
        keys |= {"alpha_mode": "mask", "alpha_cutoff": s.number("alpha_cutoff")}
    return keys


# By the category of the shader's node.
SURFACES: dict[str, Callable[[Surface], Keys]] = {
    "UsdPreviewSurface": _preview_surface,
    "open_pbr_surface": _open_pbr,
    "standard_surface": _standard_surface,
    "gltf_pbr": _gltf_pbr,
}
