"""Blender's render passes, from photond's."""

import json
import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import photond

from . import objects
from .blobs import Array, Json
from .node_trees import Lose

FAR_DEPTH = 1e10  # Cycles' depth where nothing is hit.
CRYPTOMATTE_LAYERS = 3
MASK = 0xFFFFFFFF


@dataclass(frozen=True)
class Pass:
    name: str
    channels: str
    aov: str  # Or "white".

    @property
    def type(self) -> str:
        return {"X": "VECTOR", "U": "VECTOR", "R": "COLOR", "r": "COLOR"}.get(
            self.channels[0] if len(self.channels) > 1 else "", "VALUE"
        )


# The view layer's property, the pass's name in Blender 4 and in 5, its channels, and its source.
# photond's lobes have the surface's colour in them, so the colour passes that multiply them are 1.
TABLE = [
    ("z", "Depth", "Depth", "Z", "depth"),
    ("mist", "Mist", "Mist", "Z", "position"),
    ("position", "Position", "Position", "XYZ", "position"),
    ("normal", "Normal", "Normal", "XYZ", "normal"),
    ("uv", "UV", "UV", "UVA", "uv"),
    ("object_index", "IndexOB", "Object Index", "X", "category_id"),
    ("material_index", "IndexMA", "Material Index", "X", "material_id"),
    ("diffuse_direct", "DiffDir", "Diffuse Direct", "RGB", "diffuse_direct"),
    ("diffuse_indirect", "DiffInd", "Diffuse Indirect", "RGB", "diffuse_indirect"),
    ("diffuse_color", "DiffCol", "Diffuse Color", "RGB", "white"),
    ("glossy_direct", "GlossDir", "Glossy Direct", "RGB", "glossy_direct"),
    ("glossy_indirect", "GlossInd", "Glossy Indirect", "RGB", "glossy_indirect"),
    ("glossy_color", "GlossCol", "Glossy Color", "RGB", "white"),
    ("transmission_direct", "TransDir", "Transmission Direct", "RGB", "transmission_direct"),
    ("transmission_indirect", "TransInd", "Transmission Indirect", "RGB", "transmission_indirect"),
    ("transmission_color", "TransCol", "Transmission Color", "RGB", "white"),
    ("volume_direct", "VolumeDir", "Volume Direct", "RGB", "volume_direct"),
    ("volume_indirect", "VolumeInd", "Volume Indirect", "RGB", "volume_indirect"),
    ("emit", "Emit", "Emission", "RGB", "emission"),
    ("environment", "Env", "Environment", "RGB", "background"),
]
LEFT_OUT = {
    "vector": "Vector",
    "ambient_occlusion": "Ambient Occlusion",
    "shadow_catcher": "Shadow Catcher",
    "cryptomatte_asset": "Cryptomatte Asset",
    "grease_pencil": "Grease Pencil",
}
# A view gives these at any time. It must be told of the others before it starts.
ALWAYS = ("color", "depth", "position", "uv", "category_id", "material_id", "sample_count")


def _is_on(layer: Any, name: str) -> bool:
    return any(getattr(owner, f"use_pass_{name}", False) for owner in (layer, layer.cycles))


def denoises(scene: Any, layer: Any) -> bool:
    return bool(scene.cycles.use_denoising and layer.cycles.use_denoising)


def passes_of(scene: Any, layer: Any) -> Iterator[Pass]:
    """All but Combined."""
    for name, old, new, channels, aov in TABLE:
        if _is_on(layer, name):
            yield Pass(new if bpy.app.version >= (5,) else old, channels, aov)
    for kind in ("object", "material"):
        for index in range(CRYPTOMATTE_LAYERS if _is_on(layer, f"cryptomatte_{kind}") else 0):
            yield Pass(f"Crypto{kind.title()}{index:02}", "rgba", f"cryptomatte_{kind}")
    if denoises(scene, layer):
        yield Pass("Noisy Image", "RGBA", "color")
    if layer.cycles.denoising_store_passes:
        yield Pass("Denoising Normal", "XYZ", "normal")
        yield Pass("Denoising Albedo", "RGB", "albedo")
        yield Pass("Denoising Depth", "Z", "depth")
    if layer.cycles.pass_debug_sample_count:
        yield Pass("Debug Sample Count", "X", "sample_count")
    for group in layer.lightgroups:
        yield Pass(f"Combined_{group.name}", "RGB", f"light:{group.name}")


def rgba(color: Array, alpha: Array | None, exposure: float) -> Array:
    """With the bottom row first, as Blender has it."""
    pixels = np.ones((*color.shape[:2], 4), np.float32)
    pixels[..., :3] = color[::-1, :, :3] * np.float32(exposure)
    if alpha is not None:
        pixels[..., 3] = alpha[::-1]
    return pixels


def cryptomatte_id(name: str) -> int:
    """MurmurHash3 of a name, as the bits of a normal float (Cryptomatte's specification)."""

    def scrambled(word: int) -> int:
        word = word * 0xCC9E2D51 & MASK
        return (word << 15 | word >> 17) * 0x1B873593 & MASK

    data, state = name.encode(), 0
    whole = len(data) // 4 * 4
    for (word,) in struct.iter_unpack("<I", data[:whole]):
        state ^= scrambled(word)
        state = ((state << 13 | state >> 19) * 5 + 0xE6546B64) & MASK
    state ^= scrambled(int.from_bytes(data[whole:], "little")) ^ len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & MASK
    state ^= state >> 16
    return state ^ 1 << 23 if state >> 23 & 255 in (0, 255) else state


def _cryptomatte(exr: memoryview) -> tuple[dict[str, Array], dict[str, str]]:
    """The layers and their manifest, with Blender's names in place of the document's keys."""
    bpy.utils.expose_bundled_modules()  # The bpy module hides its libraries at first.
    import OpenImageIO

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cryptomatte.exr")
        path.write_bytes(exr)
        file = OpenImageIO.ImageInput.open(str(path))
        spec = file.spec()
        channels = list(spec.channelnames)
        text = next(each.value for each in spec.extra_attribs if each.name.endswith("/manifest"))
        pixels = file.read_image("float")
        file.close()
    names = {int(bits, 16): objects.name_of(key) for key, bits in json.loads(text).items()}
    ids = {0: 0} | {bits: cryptomatte_id(name) for bits, name in names.items()}
    layers = {}
    for name in {each.rpartition(".")[0] for each in channels}:
        layer = np.stack([pixels[..., channels.index(f"{name}.{c}")] for c in "RGBA"], axis=2)
        bits = layer.view(np.uint32)[..., ::2]
        old, places = np.unique(bits, return_inverse=True)
        bits[...] = np.array([ids[each] for each in old.tolist()])[places].reshape(bits.shape)
        layers[name] = layer
    return layers, {name: f"{ids[bits]:08x}" for bits, name in names.items()}


class Passes:
    """The passes of one render of a view layer."""

    def __init__(self, scene: Any, layer: Any, document: Json, lose: Lose) -> None:
        self._scene, self._layer, self._document = scene, layer, document
        self.wanted = list(passes_of(scene, layer))
        emitters = [*document["lights"].values(), *document["materials"].values()]
        groups = {f"light:{each.get('group')}" for each in [*emitters, document["environment"]]}
        aovs = {each.aov for each in self.wanted if each.aov in groups or ":" not in each.aov}
        if aovs & {"position", "uv"}:
            aovs.add("depth")
        if scene.render.film_transparent or any(
            each.get("holdout") for each in document["objects"].values()
        ):
            aovs.add("alpha")
        self.aovs = sorted(aovs - {"white"})
        names = [name for key, name in LEFT_OUT.items() if _is_on(layer, key)]
        for name in names + [each.name for each in layer.aovs]:
            lose(f'View layer "{layer.name}": the pass "{name}" is left out')

    @property
    def kept(self) -> list[str]:
        """The view's `passes`."""
        return [aov for aov in self.aovs if aov not in ALWAYS and "cryptomatte" not in aov]

    @property
    def outputs(self) -> list[Json]:
        denoise = denoises(self._scene, self._layer)
        outputs: list[Json] = [{"aov": "color", "denoise": denoise}]
        for aov in self.aovs:
            if "cryptomatte" in aov:
                outputs.append({"aov": aov, "format": "exr"})
            else:
                outputs.append({"aov": aov, "denoise": denoise and aov == "alpha"})
        return outputs

    def _mist(self, position: Array, is_hit: Array) -> Array:
        world = self._scene.world
        start, depth, falloff = 5.0, 25.0, "QUADRATIC"
        if world:
            mist = world.mist_settings
            start, depth, falloff = mist.start, mist.depth, mist.falloff
        distance = np.linalg.norm(position - self._document["camera"]["position"], axis=2)
        share = ((distance - start) / max(depth, 1e-9)).clip(0, 1)
        return np.where(is_hit, share ** {"QUADRATIC": 2, "LINEAR": 1}.get(falloff, 0.5), 1)

    def _values(self, wanted: Pass, arrays: dict[str, Array]) -> Array | float:
        if wanted.aov not in arrays:
            return float(wanted.aov == "white")
        values = arrays[wanted.aov]
        if wanted.name == "Mist":
            return self._mist(values, arrays["depth"] > 0)
        if wanted.name == "Depth":
            return np.where(values > 0, values, FAR_DEPTH)
        if wanted.aov == "uv":
            is_hit = arrays["depth"] > 0
            return np.dstack([values[..., 0], (1 - values[..., 1]) * is_hit, is_hit])
        if wanted.aov == "material_id":  # A material with no Pass Index has a hash for its id.
            given = [each["id"] for each in self._document["materials"].values() if "id" in each]
            return np.where(np.isin(values, given), values, 0)
        if wanted.aov == "sample_count":
            return np.asarray(values / max(values.max(), 1))
        if wanted.channels == "RGB" and wanted.aov != "albedo":
            return np.asarray(values * self._scene.cycles.film_exposure)
        return values

    def fill(self, result: Any, frame: photond.Frame) -> Json:
        """Fills Blender's render result, and gives the metadata that goes with it."""
        targets, exposure = result.layers[0].passes, self._scene.cycles.film_exposure
        arrays = {str(o.aov): o.array for o in frame.outputs[1:] if o.format == "npy"}
        pictures = {"Combined": rgba(frame.array, arrays.get("alpha"), exposure)}
        metadata = {}
        for output in (each for each in frame.outputs if each.format == "exr"):
            layers, manifest = _cryptomatte(output.data)
            pictures |= {name: layer[::-1] for name, layer in layers.items()}
            name = f"{self._layer.name}.{min(layers)[:-2]}"
            keys = {"name": name, "hash": "MurmurHash3_32", "conversion": "uint32_to_float32"}
            for key, value in (keys | {"manifest": json.dumps(manifest)}).items():
                metadata[f"cryptomatte/{f'{cryptomatte_id(name):08x}'[:7]}/{key}"] = value
        for each in self.wanted:
            if each.aov == "color":
                pictures[each.name] = rgba(arrays["color"], arrays.get("alpha"), exposure)
            elif each.name not in pictures:
                values = np.atleast_3d(self._values(each, arrays))[::-1]
                shape = frame.height, frame.width, len(each.channels)
                pictures[each.name] = np.broadcast_to(values, shape)
        for name, pixels in pictures.items():
            put(targets[name], pixels)
        return metadata


def put(target: Any, pixels: Array) -> None:
    target.rect.foreach_set(np.ascontiguousarray(pixels, np.float32).ravel())
