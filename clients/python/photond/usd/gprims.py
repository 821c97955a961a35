"""Gives the node of each gprim its mesh. Prims that show the same geometry share one."""

from collections.abc import Callable
from typing import Any

from pxr import UsdLux, UsdShade

from . import curves, deformation, lights, meshes, polygons, primvars, shapes
from .channel import ConversionError, Json
from .deformation import Deformation
from .layers import FAULTS, describe_error
from .materials import Binding, Materials
from .meshes import MeshSource
from .model import Model
from .skeletons import Skeletons
from .timeline import sample_times

_DEFAULT_LEVELS = 2
_MOST_DEFAULT_TRIANGLES = 8_000_000  # That subdivision makes unless the document asks for more.


def _source_path(prim: Any) -> Any:
    """The same for a prim in all instances of a prototype."""
    return (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()


class Gprims:
    def __init__(self, model: Model, materials: Materials, skeletons: Skeletons) -> None:
        self._model = model
        self._materials = materials
        self._skeletons = skeletons
        self._known: dict[object, int] = {}
        self._waiting: dict[int, MeshSource] = {}
        self.deforming_count = 0

    def add(self, prim: Any, node: int, constants: primvars.Constants) -> None:
        kind = prim.GetTypeName()
        if kind not in ("Mesh", "Points", "BasisCurves") and kind not in shapes.KINDS:
            raise ConversionError(f"a {kind} is not supported")
        binding = self._binding(prim, prim, constants)
        if kind not in ("Points", "BasisCurves"):
            self._warn_of_animated_primvars(prim)
        if kind == "Mesh":
            subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
            others = [
                (it.GetPrim(), self._binding(it.GetPrim(), prim, constants)) for it in subsets
            ]
            self._add_mesh(prim, node, [(None, binding), *others])
            return
        if self._skeletons.is_bound(prim):
            self._model.warn(prim, "only meshes follow a skeleton")
        if kind in shapes.KINDS:
            self._add_shape(prim, node, binding)
        else:
            self._add_points_or_curves(prim, node, binding)

    def _warn_of_animated_primvars(self, prim: Any) -> None:
        read = [primvars.find(prim, "displayColor"), primvars.find_uvs(prim, "")]
        names = [str(it.GetName()) for it in read if it and it.ValueMightBeTimeVarying()]
        if names and not (prim.GetTypeName() == "Mesh" and deformation.snapshot_times(prim)):
            self._model.warn(prim, f"{' and '.join(names)} cannot change over time")

    def _binding(self, prim: Any, gprim: Any, constants: primvars.Constants) -> Binding:
        binding = self._materials.for_prim(prim, gprim, constants)
        if not gprim.HasAPI(UsdLux.LightAPI):
            return binding
        radiance, tints = lights.mesh_radiance(self._model, gprim)
        return self._materials.with_emission(binding, str(prim.GetPath()), radiance, tints)

    def _attach(self, node: int, key: object, convert: Callable[[], list[Json]]) -> None:
        if key not in self._known:
            self._model.meshes.append(convert())
            self._known[key] = len(self._model.meshes) - 1
        self._model.nodes[node]["mesh"] = self._known[key]

    def _snapshots(self, node: int, times: list[float]) -> list[tuple[float, int]]:
        times = times if len(times) > 1 else [self._model.timeline.rest]
        return list(zip(times, self._model.add_snapshots(node, times), strict=True))

    def _add_shape(self, prim: Any, node: int, binding: Binding) -> None:
        model, kind = self._model, prim.GetTypeName()
        sizes = shapes.size_attributes(prim)
        if binding.vertex_fields:
            model.warn(prim, "a shape's primvars cannot vary over its surface")
        # An exact sphere has no texture coordinates.
        is_exact = kind == "Sphere" and not binding.uv_sets
        for time, holder in self._snapshots(node, model.timeline.with_frames(sample_times(sizes))):

            def convert(time: float = time) -> list[Json]:
                if is_exact:
                    return curves.sphere(model, prim.GetAttribute("radius").Get(time), binding)
                shape = shapes.read(prim, time, binding.index)
                return polygons.to_submeshes(model.importer, shape) if len(shape.sizes) else []

            values = [it.Get(time) for it in (*sizes, prim.GetAttribute("axis")) if it]
            self._attach(holder, (kind, *values, binding, is_exact), convert)

    def _add_points_or_curves(self, prim: Any, node: int, binding: Binding) -> None:
        model = self._model
        read = curves.convert_points if prim.GetTypeName() == "Points" else curves.convert_curves
        names = (
            "points",
            "widths",
            "curveVertexCounts",
            "primvars:widths",
            "primvars:displayColor",
        )
        if prim.GetAttribute("velocities").HasAuthoredValue():
            model.warn(prim, "the velocities of points and curves are ignored")
        for time, holder in self._snapshots(node, sample_times(map(prim.GetAttribute, names))):

            def convert(time: float = time) -> list[Json]:
                return read(model, prim, time, binding)

            self._attach(holder, (_source_path(prim), time, binding), convert)

    def _add_mesh(self, prim: Any, node: int, bindings: list[tuple[Any, Binding]]) -> None:
        model = self._model
        snapshots = self._snapshots(node, deformation.snapshot_times(prim))
        for time, holder in snapshots:
            if len(snapshots) > 1:
                moves = deformation.from_velocities(model, prim, time)
            else:
                moves = self._skeletons.deform(prim, deformation.from_time_samples(model, prim))
            # Instances may differ in their skeletons, which decide whether a mesh has weights.
            key = (_source_path(prim), time, moves.joints is None, len(moves.offsets))
            self._attach(holder, (key, *(binding for _, binding in bindings)), list)
            self._waiting.setdefault(
                model.nodes[holder]["mesh"], MeshSource(prim, time, bindings, moves)
            )
            self._animate(prim, holder, moves)

    def _animate(self, prim: Any, node: int, moves: Deformation) -> None:
        self.deforming_count += bool(moves.offsets) or moves.joints is not None
        self._model.channels += [channel | {"node": node} for channel in moves.channels]
        if any(moves.weights):
            self._model.nodes[node]["values"]["weights"] = moves.weights
        if moves.joints is not None:
            self._skeletons.want_skin(prim, node)

    def _subdivision_levels(self) -> int:
        if "subdivision" in self._model.job.options:
            return int(self._model.job.options["subdivision"])
        cages = [it for it in self._waiting.values() if meshes.is_subdivided(it.prim)]
        # A morph target takes about as much memory as the mesh itself.
        corners = sum(meshes.count_corners(it) * (1 + len(it.deformation.offsets)) for it in cages)
        levels = _DEFAULT_LEVELS
        while levels and corners * 4**levels // 2 > _MOST_DEFAULT_TRIANGLES:
            levels -= 1
        return levels

    def build_meshes(self) -> None:
        """Meshes wait for the end of the walk, since their total size decides their subdivision."""
        levels = self._subdivision_levels()
        for index, source in self._waiting.items():
            try:
                self._model.meshes[index] = meshes.convert(self._model, source, levels)
            except FAULTS as error:
                self._model.warn(source.prim, f"it is left out: {describe_error(error)}")
        for node in self._model.nodes:
            if "mesh" in node and not self._model.meshes[node["mesh"]]:
                del node["mesh"]
                node.pop("skin", None)
