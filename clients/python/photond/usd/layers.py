"""Loads layers through the importer, since USD cannot open a scene's files here.

Every layer is anonymous, and each of its asset paths is rewritten as it is loaded. A path to
another layer becomes that layer's identifier, and any other becomes a number in a table. A layer
stays empty until it is needed, so that the variants that are not selected cost nothing.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pxr import Sdf, Tf, UsdUtils

from . import mtlx_files
from .assets import Asset, Assets, Folder, unpack_layer
from .channel import ConversionError, File, Json

_ASSET_PREFIX = "photond-asset-"
_MOST_CLIPS = 100_000
# What a value of the wrong type or shape raises, in USD's bindings or in NumPy.
FAULTS = (ConversionError, Tf.ErrorException, TypeError, ValueError, LookupError, ArithmeticError)


@dataclass
class _Entry:
    asset: Asset
    layer: Any
    variables: Json  # The expression variables of the layers that led to this one.
    is_tried: bool = False
    is_missing: bool = False


def describe_error(error: Exception) -> str:
    """USD's own words, without the names of its functions and source files."""
    comments = [getattr(cause, "commentary", str(cause)) for cause in error.args]
    text = " ".join((comments[0] if comments else str(error)).split())
    return re.sub(r"@?/proc/self/fd/\d+@?", "the file", text)[:400]


def _import_bytes(layer: Any, data: bytes) -> None:
    file = os.memfd_create("layer")
    try:
        with open(file, "wb", closefd=False) as stream:
            stream.write(data.removeprefix(b"\xef\xbb\xbf"))
        if not layer.Import(f"/proc/self/fd/{file}"):
            raise ConversionError("it is not a USD layer")
    except Tf.ErrorException as error:
        raise ConversionError(f"it cannot be read as USD: {describe_error(error)}") from None
    finally:
        os.close(file)


def _prim_specs(layer: Any) -> Iterator[Any]:
    waiting = list(layer.rootPrims)
    while waiting:
        spec = waiting.pop()
        yield spec
        waiting += spec.nameChildren
        if spec.HasInfo("variantSetNames"):
            for variant_set in spec.variantSets.values():
                waiting += [variant.primSpec for variant in variant_set.variantList]


def _expand_template(clips: Json) -> None:
    """Lists a template's clips, since USD would search the disk for them."""
    template = str(clips.pop("templateAssetPath"))
    start, end = clips.get("templateStartTime", 0), clips.get("templateEndTime", -1)
    stride, offset = clips.get("templateStride", 1), clips.get("templateActiveOffset", 0)
    digits = re.search(r"(#+)(?:\.(#+))?", template)
    if "assetPaths" in clips or not digits or not stride > 0:
        return
    if not (end - start) / stride < _MOST_CLIPS:
        raise ConversionError(f"the clips {template} are more than {_MOST_CLIPS}")
    decimals = len(digits[2] or "")
    times = [start + i * stride for i in range(int((end - start) / stride + 1.001))]
    names = [template.replace(digits[0], f"{t:0{len(digits[0])}.{decimals}f}", 1) for t in times]
    pairs = Sdf.ValueTypeNames.Double2Array.type.pythonClass
    clips["assetPaths"] = Sdf.AssetPathArray(names)
    clips["active"] = pairs([(time + offset, i) for i, time in enumerate(times)])
    clips["times"] = pairs([(time, time) for time in times])


def _list_clips(layer: Any) -> set[str]:
    paths: set[str] = set()
    for spec in _prim_specs(layer):
        if not spec.HasInfo("clips"):
            continue
        sets = {name: it for name, it in spec.GetInfo("clips").items() if isinstance(it, dict)}
        for clips in sets.values():
            if "templateAssetPath" in clips:
                _expand_template(clips)
            named = [*clips.get("assetPaths", ()), clips.get("manifestAssetPath")]
            paths |= {asset.path for asset in named if isinstance(asset, Sdf.AssetPath)}
        spec.SetInfo("clips", sets)
    return paths


class Layers:
    def __init__(self, assets: Assets, root: File, warn: Callable[[str], None]) -> None:
        self._assets = assets
        self._warn = warn
        self._entries: dict[tuple[object, str], _Entry] = {}
        self._always_needed: list[_Entry] = []
        self.other_assets: list[Asset] = []
        entry = self._entry(Asset(Folder(root.folder), posixpath.basename(root.path)), {})
        entry.is_tried = True
        self._fill(entry, root.data, entry.asset.folder)
        self.root = entry.layer

    def _entry(self, asset: Asset, variables: Json) -> _Entry:
        if asset.identity() not in self._entries:
            layer = Sdf.Layer.CreateAnonymous(f"layer{len(self._entries)}.usd")
            self._entries[asset.identity()] = _Entry(asset, layer, variables)
        return self._entries[asset.identity()]

    def _fill(self, entry: _Entry, data: bytes, folder: Folder) -> None:
        layer = entry.layer
        if entry.asset.path.lower().endswith(".mtlx"):
            mtlx_files.fill_layer(layer, data, lambda name: self._include(Asset(folder, name)))
        else:
            data, folder = unpack_layer(data, folder)
            _import_bytes(layer, data)
        # ModifyAssetPaths evaluates expressions too, by the layer's own variables.
        variables = layer.expressionVariables = {**layer.expressionVariables, **entry.variables}

        def evaluate(path: str) -> str:
            if not Sdf.VariableExpression.IsExpression(path):
                return path
            return str(Sdf.VariableExpression(path).Evaluate(variables).value or "")

        needed = set(map(evaluate, [*_list_clips(layer), *layer.subLayerPaths]))
        layer_paths = needed | set(map(evaluate, layer.GetCompositionAssetDependencies()))

        def rewrite(written: str) -> str:
            if not (path := evaluate(written)):
                return ""
            if path not in layer_paths:
                self.other_assets.append(Asset(folder, path))
                return f"{_ASSET_PREFIX}{len(self.other_assets) - 1}"
            other = self._entry(Asset(folder, path.partition(":SDF_FORMAT_ARGS:")[0]), variables)
            if path in needed:
                self._always_needed.append(other)
            return str(other.layer.identifier)

        offsets = dict(zip(map(rewrite, layer.subLayerPaths), layer.subLayerOffsets, strict=True))
        offsets = {path: Sdf.LayerOffset(it.offset, it.scale) for path, it in offsets.items()}
        # ModifyAssetPaths would drop the sublayers' time offsets.
        layer.subLayerPaths.clear()
        UsdUtils.ModifyAssetPaths(layer, rewrite, keepEmptyPathsInArrays=True)
        for path in filter(None, offsets):
            layer.subLayerPaths.append(path)
            layer.subLayerOffsets[len(layer.subLayerPaths) - 1] = offsets[path]

    def _include(self, asset: Asset) -> bytes:
        try:
            return self._assets.read(asset, is_leaf=False)[0]
        except ConversionError as error:
            self._warn(f"a MaterialX include is left out: {error}")
            return b""

    def _load(self, entry: _Entry) -> None:
        entry.is_tried = True
        prefix = ""
        try:
            data, folder = self._assets.read(entry.asset, is_leaf=False)
            prefix = f"{entry.asset.path}: "
            self._fill(entry, data, folder)
        except FAULTS as error:
            entry.is_missing = True
            entry.layer.Clear()
            self._warn(f"a layer is left out: {prefix}{describe_error(error)}")

    def has_empty(self, layers: set[Any]) -> bool:
        """Whether any of these layers has yet to be loaded."""
        return any(not it.is_tried and it.layer in layers for it in self._entries.values())

    def load(self, wanted: Callable[[Any], bool]) -> bool:
        """Loads the wanted layers, with their sublayers and clips. Says whether any were new."""
        entries = [it for it in self._entries.values() if not it.is_tried and wanted(it.layer)]
        loaded = False
        while entries := entries + self._always_needed:
            self._always_needed = []
            # The scene's hash follows the order in which files are read.
            for entry in sorted(entries, key=lambda it: it.asset.identity()[1]):
                if not entry.is_tried:
                    self._load(entry)
                    loaded = True
            entries = []
        return loaded

    def asset(self, value: Any) -> Asset | None:
        """What the value of an attribute of the type `asset` names."""
        number = re.fullmatch(_ASSET_PREFIX + r"(\d+)", getattr(value, "path", ""))
        return self.other_assets[int(number[1])] if number else None

    def with_names(self, message: str) -> str | None:
        """USD's message with the layers' own paths; None if a missing layer explains it."""
        entries = list(self._entries.values())
        pattern = re.compile(r"anon:\w+:layer(\d+)\.usd")
        if any(entries[int(n)].is_missing for n in pattern.findall(message)):
            return None
        message = re.sub(r",@anon:\w+:session\.usda@", "", message)
        return " ".join(pattern.sub(lambda it: entries[int(it[1])].asset.path, message).split())
