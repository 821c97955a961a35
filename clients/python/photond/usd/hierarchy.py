"""Walks a stage's prims, gives each a node, and hands it to the module for its type."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdLux, UsdShade

from . import cameras, instancers, primvars, transforms
from .channel import Array, ConversionError, Json
from .gprims import Gprims
from .layers import FAULTS, describe_error
from .lights import Lights
from .materials import Materials
from .model import Model, matrix_list
from .skeletons import Skeletons
from .textures import Textures
from .volumes import Volumes

# A prototype may lie under an `over` or a class, where USD's default predicate would hide it.
_CHILDREN = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
_WITHOUT_NODES = frozenset(
    [
        "Material",
        "Shader",
        "NodeGraph",
        "GeomSubset",
        "SkelAnimation",
        "BlendShape",
        "RenderSettings",
        "RenderProduct",
        "RenderVar",
        "RenderPass",
        "OpenVDBAsset",
        "Field3DAsset",
    ]
)
_LEFT_OUT = frozenset(["GenerativeProcedural", "LightFilter", "PluginLightFilter"])


@dataclass(frozen=True)
class Inherited:
    """What a prim takes from its ancestors."""

    purpose: str = "default"
    constants: primvars.Constants = field(default_factory=dict)
    binds_collections: bool = False
    # Inside a prototype: the outermost point instancer's node, the prim to which the instances'
    # matrices apply, and those matrices.
    instancing: tuple[int, Any, Array] | None = None


class Hierarchy:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._purposes = {"default", *model.job.options.get("purposes", ["render"])}
        textures = Textures(model)
        materials = Materials(model, textures)
        self._skeletons = Skeletons(model)
        self._gprims = Gprims(model, materials, self._skeletons)
        self._lights = Lights(model, textures)
        self._volumes = Volumes(model)
        self._open_instancers: list[Any] = []
        # The nodes below the first instance of a prototype, which later instances copy.
        self._instance_nodes: dict[object, tuple[int, int]] = {}

    def convert(self) -> None:
        model = self._model
        if (axis := UsdGeom.GetStageUpAxis(model.stage)) not in ("Y", "Z"):
            model.warnings[f'its upAxis "{axis:.40}" is neither Y nor Z, and is taken as Y'] = None
        root = model.add_node("/", None, matrix=matrix_list(transforms.stage_to_scene(model)))
        self._visit_children(model.stage.GetPseudoRoot(), root, Inherited())
        self._gprims.build_meshes()
        self._lights.link()
        cameras.put_render_camera_first(model)

    def _visit_children(self, prim: Any, node: int, inherited: Inherited) -> None:
        for child in prim.GetFilteredChildren(_CHILDREN):
            if child.GetSpecifier().displayName == "Def":
                self._visit(child, node, inherited)

    def _inherit(self, prim: Any, inherited: Inherited) -> Inherited:
        purpose = prim.GetAttribute("purpose")
        if purpose and purpose.HasAuthoredValue():
            inherited = replace(inherited, purpose=purpose.Get())
        if prim.GetAuthoredPropertiesInNamespace("material:binding:collection"):
            inherited = replace(inherited, binds_collections=True)
        if constants := primvars.constants(prim, self._model.timeline.rest):
            inherited = replace(inherited, constants={**inherited.constants, **constants})
        return inherited

    def _visit(self, prim: Any, parent: int, inherited: Inherited) -> None:
        model, kind = self._model, prim.GetTypeName()
        if kind in _WITHOUT_NODES:
            return
        node = model.add_node(str(prim.GetPath()), parent)
        is_placed = False
        try:
            inherited = self._inherit(prim, inherited)
            transforms.place_node(model, prim, node)
            is_placed = True
            if kind != "Xform" or prim.HasAPI(UsdLux.LightAPI):
                self._convert_prim(prim, node, inherited)
        except FAULTS as error:
            model.warn(prim, f"it is left out: {describe_error(error)}")
        if not is_placed or kind == "PointInstancer":
            return
        if prim.IsInstance():
            self._visit_instance(prim, node, inherited)
        else:
            self._visit_children(prim, node, inherited)
        if kind == "SkelRoot":
            self._skeletons.bind_skins()

    def _convert_prim(self, prim: Any, node: int, inherited: Inherited) -> None:
        kind = prim.GetTypeName()
        if kind == "SkelRoot":
            self._skeletons.enter_root(prim)
        elif kind == "Skeleton":
            self._skeletons.add_joints(prim, node)
        elif kind == "Camera":
            if not inherited.instancing:
                cameras.add_camera(self._model, prim, node)
        elif kind == "PointInstancer":
            self._visit_instancer(prim, node, inherited)
        elif inherited.purpose not in self._purposes:
            return
        elif kind == "Volume":
            self._volumes.add(prim, node, inherited.constants)
        elif prim.IsA(UsdGeom.Gprim):
            self._gprims.add(prim, node, inherited.constants)
        elif prim.HasAPI(UsdLux.LightAPI):
            self._lights.add(prim, node)
        elif kind in _LEFT_OUT:
            raise ConversionError(f"a {kind} is not supported")

    # ---- Native instances ----

    def _instance_key(self, prim: Any, inherited: Inherited) -> object:
        """Equal for instances whose descendants get the same meshes and materials."""
        material, binding = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("full")
        bound = None
        if material:
            source = material.GetPrim()
            source = source.GetPrimInPrototype() if source.IsInstanceProxy() else source
            bound = source.GetPath(), binding.GetMetadata("bindMaterialAs")
        constants = tuple(inherited.constants.items())
        return prim.GetPrototype().GetPath(), inherited.purpose, constants, bound

    def _copy_nodes(self, first: int, end: int, root: int) -> None:
        nodes = self._model.nodes
        old_root, shift = nodes[first]["parent"], len(nodes) - first
        old_name, new_name = nodes[old_root]["name"], nodes[root]["name"]
        for original in nodes[first:end]:
            parent = root if original["parent"] == old_root else original["parent"] + shift
            copy = self._model.add_node(new_name + original["name"][len(old_name) :], parent)
            nodes[copy] = original | {"name": nodes[copy]["name"], "parent": parent}

    def _side_effects(self) -> tuple[int, ...]:
        """Changes when a prim adds anything that refers to its node, beside the node itself."""
        model = self._model
        lists: list[list[Json]] = [model.lights, model.cameras, model.channels, model.media]
        return *map(len, lists), self._skeletons.count, self._gprims.deforming_count

    def _visit_instance(self, prim: Any, node: int, inherited: Inherited) -> None:
        nodes = self._model.nodes
        may_copy = not inherited.binds_collections and not inherited.instancing
        key = self._instance_key(prim, inherited) if may_copy else None
        if key in self._instance_nodes:
            self._copy_nodes(*self._instance_nodes[key], node)
            return
        first, before = len(nodes), self._side_effects()
        self._visit_children(prim, node, inherited)
        is_closed = all(it["parent"] >= node for it in nodes[first:])
        if (
            may_copy
            and first == node + 1 < len(nodes)
            and is_closed
            and before == self._side_effects()
        ):
            self._instance_nodes[key] = first, len(nodes)

    # ---- Point instancers ----

    def _visit_instancer(self, prim: Any, node: int, inherited: Inherited) -> None:
        if prim.GetPath() in self._open_instancers:
            raise ConversionError("it is among its own prototypes")
        self._open_instancers.append(prim.GetPath())
        try:
            outer = inherited.instancing
            for group in instancers.add_groups(self._model, prim, node, outer):
                matrices = np.eye(4)[None] if group.matrices is None else group.matrices
                inner = replace(
                    inherited,
                    constants={**inherited.constants, **group.constants},
                    instancing=(group.anchor, group.prototype, matrices),
                )
                first = len(self._model.nodes)
                self._visit(group.prototype, group.node, inner)
                self._lights.note_instancer(prim, range(first, len(self._model.nodes)))
        finally:
            self._open_instancers.pop()
