"""Composes a stage, with its payloads and with the variants that the document selects."""

import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from pxr import Sdf, Usd

from .channel import ConversionError
from .layers import Layers

_SELECTION = re.compile(r"(/[^{}]+)\{([^{}=]+)=([^{}]*)\}")
_MOST_CHOICES = 10_000
_ERRORS_OF_A_KIND = 3


def _choices(stage: Any) -> Iterator[tuple[str, str, str]]:
    """Each variant as its prim's path, its set's name and its own."""
    for prim in stage.Traverse(Usd.PrimIsActive & ~Usd.PrimIsAbstract):
        if prim.HasVariantSets():
            for name in prim.GetVariantSets().GetNames():
                for variant in prim.GetVariantSet(name).GetVariantNames():
                    yield str(prim.GetPath()), name, variant


def list_variants(stage: Any) -> list[str]:
    choices = itertools.islice(_choices(stage), _MOST_CHOICES)
    return [f"{path}{{{name}={variant}}}" for path, name, variant in choices]


def _select(session: Any, path: str, name: str, variant: str) -> None:
    spec = Sdf.CreatePrimInLayer(session, path)
    spec.variantSelections[name] = variant
    # An opinion about a prim inside an instance would have no effect.
    while (spec := spec.nameParent) is not None:
        spec.instanceable = False


def _is_offered(stage: Any, wanted: str) -> bool:
    if not (parts := _SELECTION.fullmatch(wanted)):
        return any(variant == wanted for _, _, variant in _choices(stage))
    prim = Sdf.Path.IsValidPathString(parts[1]) and stage.GetPrimAtPath(parts[1])
    return bool(prim) and parts[3] in prim.GetVariantSet(parts[2]).GetVariantNames()


def _check_selections(stage: Any, selections: list[str]) -> None:
    for wanted in selections:
        if not _is_offered(stage, wanted):
            nearest = difflib.get_close_matches(wanted[:200], list_variants(stage), 1, 0)
            advice = f'; the nearest is "{nearest[0]}"' if nearest else ", nor any other"
            raise ConversionError(f'variant: the file has no "{wanted:.200}"{advice}')


def _report_errors(stage: Any, layers: Layers, warn: Callable[[str], None]) -> None:
    kinds = defaultdict(set)
    for error in stage.GetCompositionErrors():
        if message := layers.with_names(str(error)):
            kinds[str(error.errorType)].add(message)
    for _, messages in sorted(kinds.items()):
        first = sorted(messages)[:_ERRORS_OF_A_KIND]
        if len(messages) > len(first):
            first[-1] = f"{first[-1]:.800} (and {len(messages) - len(first)} more like it)"
        for message in first:
            warn(message)


def compose(layers: Layers, selections: list[str], warn: Callable[[str], None]) -> Any:
    """A selection is "/Prim{set=variant}", or a variant's name, for every set that has it."""
    session = Sdf.Layer.CreateAnonymous("session.usda")
    selected: set[tuple[str, str]] = set()
    for parts in filter(None, map(_SELECTION.fullmatch, selections)):
        if Sdf.Path.IsValidPathString(parts[1]) and Sdf.Path(parts[1]).IsPrimPath():
            _select(session, *parts.groups())
            selected.add((parts[1], parts[2]))
    names = {wanted for wanted in selections if not _SELECTION.fullmatch(wanted)}
    layers.load(lambda _: False)
    # Each round shows which of the layers that are still empty the stage uses. The stage is closed
    # before they are filled, so that it is not composed again for each of them.
    while True:
        stage = Usd.Stage.Open(layers.root, session, Usd.Stage.LoadAll)
        used = set(stage.GetUsedLayers(includeClipLayers=False))
        found = [it for it in _choices(stage) if it[2] in names] if names else []
        found = [it for it in found if it[:2] not in selected]
        if not found and not layers.has_empty(used):
            break
        del stage
        for path, name, variant in found:
            _select(session, path, name, variant)
            selected.add((path, name))
        if not found:
            layers.load(used.__contains__)
    _check_selections(stage, selections)
    _report_errors(stage, layers, warn)
    return stage
