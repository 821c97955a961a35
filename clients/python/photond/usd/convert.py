"""One stage from start to finish: its layers, its composition, and its model."""

import contextlib
import os
import sysconfig

import MaterialX as mx
import numpy as np
import pxr
from pxr import UsdGeom, UsdUtils, Work

from . import composition
from .assets import Assets
from .channel import ConversionError, Importer, Job, Json, LimitError
from .hierarchy import Hierarchy
from .layers import FAULTS, Layers, describe_error
from .model import Model


def library_folders() -> list[str]:
    """What stays readable in the sandbox: modules that load late, and the libraries' schemas."""
    packages = [os.path.dirname(package.__file__ or "") for package in (np, pxr, mx)]
    return [sysconfig.get_path("stdlib"), *packages]


def _open_all_references(importer: Importer, assets: Assets, layers: Layers) -> None:
    """Those of every variant, so that a client uploads all that a patch may select."""
    while layers.load(lambda _: True):
        pass
    for asset in dict.fromkeys(layers.other_assets):
        with contextlib.suppress(ConversionError):
            if asset.is_plain_file:
                importer.find_image(asset.folder.outside, asset.path)
            else:
                assets.read(asset)


def _convert(importer: Importer, job: Job) -> Json:
    warnings: list[str] = []
    assets = Assets(importer)
    layers = Layers(assets, job.root, warnings.append)
    if job.only_references:
        _open_all_references(importer, assets, layers)
        return {}
    selections = job.options.get("variant", [])
    selections = [selections] if isinstance(selections, str) else selections
    stage = composition.compose(layers, selections, warnings.append)
    unit = UsdGeom.GetStageMetersPerUnit(stage)
    if not 1e-12 <= unit <= 1e12:
        warnings.append(f"its metersPerUnit of {unit:g} is not valid, and is taken as 1")
        unit = 1.0
    model = Model(importer, job, assets, layers, stage, unit)
    Hierarchy(model).convert()
    return model.to_json() | {
        "variants": composition.list_variants(stage),
        "warnings": [*warnings, *model.warnings],
    }


def convert(importer: Importer, job: Job) -> Json:
    """The model, or an error."""
    Work.SetMaximumConcurrencyLimit()
    # USD would print a warning for each layer that is still empty. Its real complaints are
    # collected where they arise.
    silencer = UsdUtils.CoalescingDiagnosticDelegate()
    try:
        with np.errstate(all="ignore"):
            return _convert(importer, job)
    except LimitError as error:
        return {"error": str(error), "is_limit": True}
    except FAULTS as error:
        return {"error": describe_error(error)}
    except RecursionError:
        return {"error": "its prims or instancers are nested too deeply"}
    finally:
        silencer.TakeUncoalescedDiagnostics()
