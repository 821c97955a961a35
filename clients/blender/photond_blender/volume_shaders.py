"""Reduces volume shaders to coefficients."""

from dataclasses import dataclass

import numpy as np

from . import graph
from .bakes import Baker
from .blobs import Array, Json
from .graph import Link, Value
from .node_trees import Lose

MAX_ANISOTROPY = 0.99


@dataclass
class Medium:
    """The coefficients are for each scene unit, where the grid, if there is one, is 1."""

    scattering: Array
    absorption: Array
    anisotropy: float = 0.0

    def _keys(self) -> tuple[Array, float, float]:
        extinction = self.scattering + self.absorption
        anisotropy = min(max(self.anisotropy, -MAX_ANISOTROPY), MAX_ANISOTROPY)
        return extinction, float(extinction.max()), anisotropy

    def in_solid(self) -> Json:
        extinction, largest, anisotropy = self._keys()
        if largest < 1e-9:
            return {}
        keys = {
            "attenuation_distance": 1 / largest,
            "attenuation_color": np.exp(-extinction / largest).tolist(),
        }
        if self.scattering.any():
            albedo = self.scattering / np.maximum(extinction, 1e-30)
            keys |= {"scatter_albedo": albedo.tolist(), "scatter_anisotropy": anisotropy}
        return keys

    @property
    def is_gray(self) -> bool:
        extinction, largest, _ = self._keys()
        return bool(np.ptp(extinction) <= 0.05 * largest)

    def entry(self, lose: Lose, scale: float = 1.0) -> Json:
        """An entry of `media`, whose extinction is the same for all colours."""
        _, largest, anisotropy = self._keys()
        if not self.is_gray:
            lose("its volume dims all colours alike")
        albedo = self.scattering / (largest or 1)
        return {"density": largest * scale, "albedo": albedo.tolist(), "anisotropy": anisotropy}


def _uniform(value: Value, baker: Baker, lose: Lose) -> Array:
    """Attributes count as 1, since the grid of a volume multiplies the result."""
    if not isinstance(value, Link):
        return np.array(graph.triple(value))
    names = sorted(graph.inputs_of(value))
    if set(names) - {"attribute:density"}:
        lose("the textures of its volume are replaced by their mean")
    points = np.random.default_rng(0).random((256, 3), np.float32)
    inputs = {name: np.ones_like(points) if "attribute:" in name else points for name in names}
    samples = baker.samples(value, inputs, lose)
    return np.zeros(3) if samples is None else samples.mean(axis=0, dtype=float)


def medium_of(shader: Value | None, baker: Baker, lose: Lose) -> Medium:
    none = np.zeros(3)
    if not isinstance(shader, Link):
        return Medium(none, none)
    kind, inputs = shader.node.kind, shader.node.inputs

    def read(name: str) -> Array:
        return _uniform(inputs.get(name, 0.0), baker, lose)

    if kind in ("AddShader", "MixShader"):
        a, b = (medium_of(inputs.get(name), baker, lose) for name in ("Shader", "Shader_001"))
        share = read("Fac").clip(0, 1)
        u, v = (1 - share, share) if kind == "MixShader" else (none + 1, none + 1)
        anisotropy = max(a, b, key=lambda each: each.scattering.sum()).anisotropy
        return Medium(
            u * a.scattering + v * b.scattering, u * a.absorption + v * b.absorption, anisotropy
        )
    color, density, anisotropy = (
        read("Color").clip(0),
        read("Density").clip(0),
        read("Anisotropy")[0],
    )
    if kind == "VolumeScatter":
        return Medium(color * density, none, anisotropy)
    if kind == "VolumeAbsorption":
        return Medium(none, (1 - color).clip(0) * density)
    glows = ("Emission Strength", "Blackbody Intensity", "Emission Coefficients", "Strength")
    if any(not graph.equals(inputs.get(name, 0.0), 0) for name in glows):
        lose("its volume does not emit")
    if kind == "VolumeCoefficients":
        coefficients = read("Scatter Coefficients").clip(0), read("Absorption Coefficients").clip(0)
        return Medium(*coefficients, anisotropy)
    kept = (1 - np.sqrt(read("Absorption Color").clip(0))).clip(0)
    return Medium(color * density, (1 - color).clip(0) * kept * density, anisotropy)
