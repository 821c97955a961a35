"""Finds the material that is bound to a prim, and converts each material once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import UsdShade

from . import primvars, signals, slots
from .channel import Json
from .model import Model
from .network import VARYING, Network
from .signals import Field, Signal, UnmappedError, constant
from .surfaces import SURFACES, Keys, Surface
from .textures import Textures

_RENDER_CONTEXTS = ("mtlx", "")  # The empty one is USD's universal context.
Lookup = Callable[[str], Any]  # As Network.find_primvar.


@dataclass(frozen=True, eq=False)
class Binding:
    """A converted material, and what it needs of a mesh."""

    index: int
    uv_sets: tuple[str, ...] = ()
    vertex_fields: dict[str, Field] = field(default_factory=dict)


def _bound_material(prim: Any) -> Any:
    for purpose in ("full", "preview"):
        if material := UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(purpose)[0]:
            return material
    return None


def _source_shader(material: Any, context: str, terminal: str) -> Any:
    output = material.GetOutput(f"{context}:{terminal}".lstrip(":"))
    for attribute in output.GetValueProducingAttributes(True)[:1] if output else ():
        return UsdShade.Shader(attribute.GetPrim())
    return None


def _display_signal(lookup: Lookup, name: str, default: Signal) -> Signal:
    value, width = lookup(name), signals.width_of(default)
    if value is VARYING:
        return signals.primvar_field(name, width)
    return signals.select(constant(value), range(width)) if isinstance(value, tuple) else default


def _display_keys(lookup: Lookup) -> Keys:
    return {
        "base_color": _display_signal(lookup, "displayColor", constant(0.8, 0.8, 0.8)),
        "alpha": _display_signal(lookup, "displayOpacity", constant(1)),
    }


class Materials:
    def __init__(self, model: Model, textures: Textures) -> None:
        self._model = model
        self._textures = textures
        # By the material's path, then the names of the primvars that it read, then their values.
        self._known: dict[object, dict[tuple[str, ...], dict[tuple[Any, ...], Binding]]] = {}
        self._warned: set[object] = set()

    def for_prim(self, prim: Any, gprim: Any, constants: primvars.Constants) -> Binding:
        """`prim` is the gprim, or one of its subsets."""
        read: dict[str, Any] = {}

        def lookup(name: str) -> Any:
            read[name] = VARYING if primvars.varies(gprim, name) else constants.get(name)
            return read[name]

        material = _bound_material(prim)
        if not material:
            self._warn_of_lost_binding(prim)
        source = material.GetPrim() if material else None
        if source and source.IsInstanceProxy():
            source = source.GetPrimInPrototype()
        known = self._known.setdefault(source and source.GetPath(), {})
        for names, bindings in known.items():
            if binding := bindings.get(tuple(map(lookup, names))):
                return binding
        read.clear()
        binding = self._convert(material, lookup)
        known.setdefault(tuple(read), {})[tuple(read.values())] = binding
        return binding

    def _warn_of_lost_binding(self, prim: Any) -> None:
        binding = prim.GetRelationship("material:binding")
        for target in binding.GetTargets()[:1] if binding else ():
            if target not in self._warned:
                self._warned.add(target)
                self._model.warn(prim, f"its material {target} is missing")

    def _evaluate(self, material: Any, network: Network) -> Keys:
        for context in _RENDER_CONTEXTS:
            if not (shader := _source_shader(material, context, "surface")):
                continue
            node = network.node(shader)
            if node.category not in SURFACES:
                network.warn(f"{node.label} cannot be mapped: the renderer has no such surface")
                continue
            keys = SURFACES[node.category](Surface(node, self._model.unit))
            if context and (shader := _source_shader(material, context, "displacement")):
                keys["displacement"] = self._displacement(network, shader)
            return keys
        network.warn("it has no surface shader that can be mapped, so displayColor is shown")
        return _display_keys(network.find_primvar)

    def _displacement(self, network: Network, shader: Any) -> Signal:
        node, network.wants_color = network.node(shader), False
        try:
            if node.category != "displacement":
                raise UnmappedError(f"{node.label} cannot be mapped")
            height = signals.select(node.signal("displacement"), [0])
            return signals.multiply(height, node.signal("scale"))
        except UnmappedError as error:
            network.warn(f"its displacement is left out: {error}")
            return constant(0)

    def _keyframes(self, material: Any, network: Network, values: Json) -> list[Json]:
        def values_at(time: float) -> Json:
            timed = Network(time, network.find_asset, network.find_primvar, network.warn)
            keys = self._evaluate(material, timed)
            color, alpha = keys.pop("base_color"), keys.pop("alpha", constant(1))
            if isinstance(color, np.ndarray) and isinstance(alpha, np.ndarray):
                keys["base_color"] = np.append(np.resize(color, 3), alpha)
                if alpha[0] < 1:
                    values.setdefault("alpha_mode", "blend")
            return {
                key: slots.to_json(key, value)
                for key, value in keys.items()
                if key in values and isinstance(value, (np.ndarray, int, float))
            }

        timeline = self._model.timeline
        keyframes = timeline.keyframes(timeline.curve_times(network.varying), values_at)
        if network.varying and not keyframes:
            network.warn("its textures do not change over time")
        return keyframes

    def _convert(self, material: Any, lookup: Lookup) -> Binding:
        model = self._model
        if not material:
            filled = slots.Slots(self._textures, lambda _: None, model.unit)
            filled.fill(_display_keys(lookup))
            color = ",".join(f"{it:.3g}" for it in filled.values["base_color"])
            name = "/displayColor" if filled.vertex_fields else f"/displayColor({color})"
            return Binding(model.add_material(name, filled.values), (), filled.vertex_fields)

        def warn(text: str) -> None:
            model.warn(material, text)

        network = Network(model.timeline.rest, model.layers.asset, lookup, warn)
        filled = slots.Slots(self._textures, warn, model.unit)
        filled.fill(self._evaluate(material, network))
        index = model.add_material(str(material.GetPath()), filled.values, maps=filled.maps)
        if keyframes := self._keyframes(material, network, filled.values):
            model.materials[index]["keyframes"] = keyframes
        return Binding(index, tuple(filled.uv_sets), filled.vertex_fields)

    def with_emission(self, binding: Binding, name: str, radiance: Any, tints: bool) -> Binding:
        """A copy for a mesh light, whose radiance multiplies the material's own or replaces it."""
        original = self._model.materials[binding.index]
        maps = {
            key: it for key, it in original["maps"].items() if tints or key != "emissive_texture"
        }
        emission = np.multiply(radiance, original["values"].get("emission", 0) if tints else 1)
        values = original["values"] | {"emission": slots.to_json("emission", emission)}
        index = self._model.add_material(name, values, maps=maps)
        return Binding(index, binding.uv_sets, binding.vertex_fields)
