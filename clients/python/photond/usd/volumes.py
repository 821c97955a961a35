"""Volumes. The density field of each becomes a medium."""

from typing import Any

from pxr import UsdShade, UsdVol

from . import primvars, transforms
from .assets import Asset
from .channel import ConversionError
from .model import Model
from .timeline import sample_times

_DEFAULT_ALBEDO = (0.8, 0.8, 0.8)


class Volumes:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._grids: dict[object, int] = {}

    def add(self, prim: Any, node: int, constants: primvars.Constants) -> None:
        model = self._model
        fields = UsdVol.Volume(prim).GetFieldPaths()
        name = "density" if "density" in fields else min(fields, default="")
        field = UsdVol.OpenVDBAsset(model.stage.GetPrimAtPath(fields[name])) if name else None
        if not field:
            raise ConversionError("it has no field that is an OpenVDBAsset")
        if others := sorted(set(fields) - {name}):
            model.warn(prim, f"only its field {name} is used, and not {', '.join(others)}")
        binding = UsdShade.MaterialBindingAPI(prim)
        if any(binding.ComputeBoundMaterial(purpose)[0] for purpose in ("full", "preview")):
            model.warn(prim, "a volume's material is ignored; set the keys of its medium")
        holder = model.add_node(str(field.GetPath()), node)
        transforms.place_node(model, field.GetPrim(), holder)
        color = constants.get("displayColor", ())
        albedo = [min(max(0.0, it), 1.0) for it in (color if len(color) == 3 else _DEFAULT_ALBEDO)]
        times = sample_times([field.GetFilePathAttr()]) or [model.timeline.rest]
        for time, snapshot in zip(times, model.add_snapshots(holder, times), strict=True):
            if asset := model.layers.asset(field.GetFilePathAttr().Get(time)):
                key = str(prim.GetPath()) + (f"@{time:.10g}" if len(times) > 1 else "")
                values = {"density": 1 / model.unit, "albedo": albedo}
                picture = self._grid(asset, field.GetFieldNameAttr().Get(time) or name)
                model.media.append(
                    {"name": key, "node": snapshot, "picture": picture, "values": values}
                )

    def _grid(self, asset: Asset, name: str) -> int:
        key = asset.identity(), name
        if key not in self._grids:
            data, _ = self._model.assets.read(asset)
            self._grids[key] = self._model.importer.add_image(asset.path, data, grid=name)
        return self._grids[key]
