"""Turns the signals of a material's keys into its values and its maps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from . import signals
from .channel import Array, Json
from .signals import Field, Normal, Sampling, Signal, UnmappedError, constant
from .surfaces import Keys
from .textures import ALPHA, RGB, MissingImageError, Textures, placement

# For each key that takes a texture: the texture's key, the channels that it reads, and the value
# that stands in for a texture that is left out.
_SLOTS: dict[str, tuple[str, tuple[int, ...], float]] = {
    "alpha": ("alpha_texture", (1,), 1),
    "base_color": ("base_color_texture", RGB, 0.5),
    "emission": ("emissive_texture", RGB, 0),
    "metallic": ("metallic_texture", (2,), 0),
    "roughness": ("roughness_texture", (1,), 0.5),
    "specular": ("specular_texture", (ALPHA,), 1),
    "specular_color": ("specular_color_texture", RGB, 1),
    "transmission": ("transmission_texture", (0,), 0),
    "diffuse_transmission_color": ("diffuse_transmission_color_texture", RGB, 0.5),
    "clearcoat": ("clearcoat_texture", (0,), 0),
    "clearcoat_roughness": ("clearcoat_roughness_texture", (1,), 0),
    "sheen_color": ("sheen_color_texture", RGB, 0),
    "sheen_roughness": ("sheen_roughness_texture", (ALPHA,), 0.5),
    "iridescence": ("iridescence_texture", (0,), 0),
    "iridescence_thickness_maximum": ("iridescence_thickness_texture", (1,), 400),
}
# The ranges of the document's schema, where they are not 0 to 1.
_RANGES: dict[str, tuple[float, float]] = {
    "emission": (0, 1e18),
    "specular_color": (0, 1e18),
    "ior": (1, 1000),
    "iridescence_ior": (1, 1000),
    "iridescence_thickness_maximum": (0, 10_000),
    "dispersion": (0, 100),
    "attenuation_distance": (1e-9, 1e12),
    "subsurface_radius": (0, 1e12),
    "anisotropy_rotation": (-1e6, 1e6),
    "scatter_anisotropy": (-0.99, 0.99),
    "subsurface_anisotropy": (-0.99, 0.99),
}
_UV_SETS = 2


def to_json(key: str, value: Array | float) -> float | list[float]:
    """Within the key's range, and with the digits of a 32-bit float."""
    numbers = np.nan_to_num(constant(value)).clip(*_RANGES.get(key, (0, 1)))
    short = [float(f"{number:.7g}") for number in numbers]
    return short if len(short) > 1 else short[0]


@dataclass
class Slots:
    textures: Textures
    warn: Callable[[str], None]
    unit: float
    values: Json = field(default_factory=dict)
    maps: Json = field(default_factory=dict)
    uv_sets: list[str] = field(default_factory=list)  # The primvars that the maps use.
    vertex_fields: dict[str, Field] = field(default_factory=dict)  # For base_color and alpha.

    def _add_map(
        self,
        key: str,
        source: Field,
        channels: tuple[int, ...],
        may_be_file: bool = True,
        is_color: bool = False,
    ) -> Array:
        """Returns the factor by which the picture must be multiplied."""
        sampling = source.sampling
        if not isinstance(sampling, Sampling) or source.tint:
            raise UnmappedError("only the base colour and the opacity can follow a primvar")
        primvar = sampling.coordinates.primvar
        if primvar not in self.uv_sets and len(self.uv_sets) == _UV_SETS:
            raise UnmappedError("a material can use only two sets of texture coordinates")
        texture = self.textures.texture(source, channels, is_color, may_be_file)
        if primvar not in self.uv_sets:
            self.uv_sets.append(primvar)
        keys, is_exact = placement(sampling)
        if not is_exact:
            self.warn(f"the shear of its {key} is ignored")
        keys |= {"picture": texture.picture, "tex_coord": self.uv_sets.index(primvar)}
        self.maps[key] = keys | (
            {"color_space": texture.color_space} if texture.color_space else {}
        )
        return texture.factor

    def _stand_in(self, key: str, source: Field) -> Array:
        if source.images and all(image.fallback for image in source.images):
            return source.evaluate(lambda image: constant(image.fallback)[None, None]).ravel()
        return np.full(source.width, _SLOTS[key][2])

    def _fill(self, key: str, source: Signal, may_be_file: bool = True) -> Array:
        """Returns the key's value."""
        if not isinstance(source, Field):
            return constant(source)
        if key in ("base_color", "alpha") and (source.tint or not source.images):
            self.vertex_fields[key] = source.tint or source
            if not source.images:
                return np.ones(source.width)
            source = replace(source, tint=None)
        texture_key, channels, _ = _SLOTS[key]
        try:
            return self._add_map(texture_key, source, channels, may_be_file, channels == RGB)
        except MissingImageError:
            return self._stand_in(key, source)
        except UnmappedError as error:
            self.warn(f"its {texture_key} is left out: {error}")
            return np.full(source.width, _SLOTS[key][2])

    def _fill_color_and_alpha(self, color: Signal, alpha: Signal) -> None:
        """The alpha of the base colour's picture always counts, so it must be the one meant."""
        is_opaque = isinstance(alpha, np.ndarray) and alpha[0] >= 1
        a, b = (it.scaled if isinstance(it, Field) else None for it in (color, alpha))
        is_shared = False
        if a and b and isinstance(color, Field) and isinstance(alpha, Field):
            is_shared = a.image.asset.identity() == b.image.asset.identity()
            is_shared &= color.sampling == alpha.sampling and not alpha.tint
            is_shared &= b.channels == (ALPHA,) and not b.bias.any()
            is_shared &= a.channels == RGB and not a.bias.any()
        is_tiled = bool(a and "<UDIM>" in a.image.asset.path)
        rgb = self._fill("base_color", color, is_opaque or is_shared or is_tiled)
        if is_shared and b and "base_color_texture" in self.maps:
            opacity = b.scale
        else:
            is_tiled = bool(b and "<UDIM>" in b.image.asset.path)
            opacity = self._fill("alpha", alpha, is_tiled)
        rgb = np.resize(rgb, 3)
        self.values["base_color"] = to_json(
            "base_color", rgb if is_opaque else np.append(rgb, opacity)
        )
        if is_opaque:
            self.values.pop("alpha_mode", None)
            self.values.pop("alpha_cutoff", None)
        else:
            self.values.setdefault("alpha_mode", "blend")

    def _fill_bump(self, height: Signal | None, scale: float) -> None:
        if isinstance(height, Field):
            if height.scaled:  # A bias moves the whole surface, and changes no slope.
                height = signals.add(height, -height.scaled.bias)
            assert isinstance(height, Field)
            factor = self._add_map("bump_texture", height, (0,))
            self.values["bump_height"] = min(abs(float(factor[0]) * scale), 1e12)

    def _fill_normal(self, key: str, normal: Signal) -> None:
        try:
            if isinstance(normal, Field):
                raise UnmappedError("it has not passed through a normalmap node")
            if not isinstance(normal, Normal):
                return
            if isinstance(encoded := normal.encoded, Field):
                is_plain = bool(encoded.scaled and np.allclose(encoded.scaled.scale, 1))
                clipped = (
                    encoded
                    if is_plain
                    else signals.compute(lambda x: x.clip(0, 1), encoded, name="clip")
                )
                assert isinstance(clipped, Field)
                self._add_map(f"{key}_texture", clipped, RGB)
                self.maps[f"{key}_texture"].pop("color_space", None)
                self.values[f"{key}_scale"] = min(max(normal.scale, -1e6), 1e6)
            if key == "normal":
                self._fill_bump(normal.height, normal.scale * self.unit)
        except MissingImageError:
            pass
        except UnmappedError as error:
            self.warn(f"its {key} is left out: {error}")

    def fill(self, keys: Keys) -> None:
        special = ("base_color", "alpha", "normal", "clearcoat_normal", "displacement")
        for key, value in keys.items():
            if isinstance(value, str):
                self.values[key] = value
            elif key not in special:
                self.values[key] = to_json(key, self._fill(key, value))
        self._fill_color_and_alpha(keys["base_color"], keys.get("alpha", constant(1)))
        for key in ("normal", "clearcoat_normal"):
            self._fill_normal(key, keys.get(key, Normal()))
        displacement = keys.get("displacement", constant(0))
        if not signals.is_constant(displacement, 0):
            self.warn("its displacement moves no vertices, and shows at most as a bump")
            self._fill_normal("normal", Normal(height=displacement))
        if "iridescence_thickness_texture" in self.maps:
            self.values["iridescence_thickness_minimum"] = 0
        if np.any(self.values.get("emission", 0)):
            self.values["double_sided"] = True
