"""Translates one of Blender's objects, with all that it instances, into a part of a document.

The object is a group that holds its matrix. Its shapes and lights are the group's children, so
moving it changes one entry.
"""

import functools
import json
import tempfile
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from . import blobs, cameras, graph, lights, materials, meshes, strands
from .bakes import Baker
from .blobs import Array, Json
from .materials import Material
from .node_trees import Lose, Owner

RAYS = ("camera", "shadow", "diffuse", "glossy", "transmission")
# Instances whose material uses Object Info's Random are divided among this many values of it.
RANDOM_VALUES = 8
NO_MATERIAL = "(none)"
TRAITS = ("is_holdout", "is_shadow_catcher", "lightgroup", "pass_index")


def key_of(block: Any) -> str:
    """A slash divides the parts of a key, so a name's own slashes are escaped."""
    return str(block.name_full).replace("%", "%25").replace("/", "%2F")


def name_of(key: str) -> str:
    return urllib.parse.unquote(key.partition("/")[0])


def traits_of(item: Any) -> tuple[object, ...]:
    """What a part takes from its object, besides the matrix and the geometry."""
    return (
        *(getattr(item, f"visible_{ray}") for ray in RAYS),
        *(getattr(item, name) for name in TRAITS),
        *(slot.material and slot.material.name_full for slot in item.material_slots),
        item.color[:],
        item.photond.bake_size,
    )


def identity_of(material: Any) -> Json:
    return {"id": material.pass_index} if material and material.pass_index else {}


@dataclass
class Source:
    """What is kept of an object during Blender's iteration, after which an instance is gone."""

    type: str
    data: Any
    original: Any
    slots: list[Any]
    hair: list[tuple[strands.Strands, int]]
    indices: list[int] = field(default_factory=list)  # Of its copies, among all instances.
    shows_self: bool = True
    is_instance: bool = False

    @staticmethod
    def of(instance: Any, data: Any, is_viewport: bool) -> "Source":
        item = instance.object
        hair = []
        for modifier in item.modifiers if instance.show_particles and item.type == "MESH" else ():
            is_shown = modifier.show_viewport if is_viewport else modifier.show_render
            if modifier.type == "PARTICLE_SYSTEM" and is_shown:
                settings = modifier.particle_system.settings
                if settings.type == "HAIR" and settings.render_type == "PATH":
                    found = strands.of_particles(item, modifier, is_viewport)
                    hair.append((found, settings.material - 1))
        slots = [slot.material for slot in item.material_slots] or [None]
        flags = {"shows_self": instance.show_self, "is_instance": instance.is_instance}
        return Source(item.type, data, item.original, slots, hair, **flags)


@dataclass
class Part:
    """A part of a document, and what the viewport must know to keep it up to date."""

    entries: dict[str, Json]
    lost: list[str] = field(default_factory=list)
    materials: dict[str, Material] = field(default_factory=dict)  # By the key of Blender's.
    instanced: set[str] = field(default_factory=set)  # The objects that it has instances of.
    linked: list[tuple[str, str]] = field(default_factory=list)  # Its entries with light links.
    follows_matrix: bool = False  # Whether more than its group's entry depends on its matrix.
    is_waiting: bool = False  # For a bake.
    traits: tuple[object, ...] = ()


class Translator:
    """Translates the objects of one evaluation of a scene, and each material and mesh only once."""

    def __init__(self, depsgraph: Any, baker: Baker) -> None:
        self.depsgraph, self.baker = depsgraph, baker
        self._materials: dict[tuple[Any, ...], tuple[Material, bool]] = {}
        self._varying: set[str] = set()
        self._edited: dict[str, Any] = {}
        self._shapes: dict[tuple[Any, ...], tuple[Json, Json]] = {}
        self._meshes: dict[int, meshes.Mesh] = {}

    @functools.cached_property
    def matrices(self) -> Array:
        columns = blobs.read(self.depsgraph.object_instances, "matrix_world", 16)
        return columns.reshape(-1, 4, 4).transpose(0, 2, 1)

    @functools.cached_property
    def randoms(self) -> Array:
        return blobs.read(self.depsgraph.object_instances, "random_id", 1, np.int32)

    def data_of(self, item: Any) -> Any:
        """A mesh in Edit Mode has no arrays until Blender converts it."""
        if item.type != "MESH" or not item.data.is_editmode:
            return item.data
        if (key := item.name_full) not in self._edited:
            self._edited[key] = item.original.evaluated_get(self.depsgraph).to_mesh()
        return self._edited[key]

    def material(self, block: Any, owner: Owner, has_uvs: bool, part: Part) -> Material:
        name = key_of(block) if block else NO_MATERIAL
        key = (name, has_uvs, owner if name in self._varying else None)
        if key not in self._materials:
            waiting = len(self.baker.pending)
            made = materials.translate(block, owner, self.baker, has_uvs)
            if made.owner_outputs:
                self._varying.add(name)
                key = (name, has_uvs, owner)
            self._materials[key] = made, len(self.baker.pending) > waiting
        made, is_waiting = self._materials[key]
        part.materials[name] = made
        part.is_waiting |= is_waiting
        return made

    def triangles(
        self, source: Source, slot: int, material: Material, place: meshes.Place, lose: Lose
    ) -> tuple[Json, Json]:
        key = (source.data.as_pointer(), slot, len(source.slots), id(material))
        if key in self._shapes:
            return self._shapes[key]
        mesh = self.mesh(source)
        triangles = mesh.triangles[mesh.slot_of_triangle.clip(0, len(source.slots) - 1) == slot]
        made = meshes.shape(mesh, triangles, material, place, self.baker, lose)
        if not material.unbaked and not material.displacement:
            self._shapes[key] = made
        return made

    def mesh(self, source: Source) -> meshes.Mesh:
        key = source.data.as_pointer()
        if key not in self._meshes:
            self._meshes[key] = meshes.Mesh(source.data, self.depsgraph.view_layer.use_pass_uv)
        return self._meshes[key]

    def place(self, source: Source, matrices: Array) -> meshes.Place:
        """The copy that is nearest to the scene's camera decides how fine the bakes are."""
        scene = self.depsgraph.scene_eval
        sizes = scene.photond.max_bake_size, source.original.photond.bake_size
        if scene.camera is None or scene.camera.type != "CAMERA":
            return meshes.Place(matrices[0], 1e-9, *sizes)
        eye, camera = np.array(scene.camera.matrix_world.translation), scene.camera.data
        matrix = matrices[np.linalg.norm(matrices[:, :3, 3] - eye, axis=1).argmin()]
        points = meshes.transformed(matrix, self.mesh(source).positions)
        distance = np.linalg.norm(eye - eye.clip(points.min(axis=0), points.max(axis=0)))
        width = camera.ortho_scale if camera.type == "ORTHO" else distance * camera.angle
        texel = max(float(width) / max(cameras.size_of(scene)), 1e-9)
        return meshes.Place(matrix, texel, *sizes)


def _linked(collection: Any) -> Iterator[tuple[str, str]]:
    for item, link in zip(collection.objects, collection.collection_objects, strict=True):
        yield key_of(item), link.light_linking.link_state
    for child, link in zip(collection.children, collection.collection_children, strict=True):
        yield from ((key_of(item), link.light_linking.link_state) for item in child.all_objects)


def _linking(item: Any, lose: Lose) -> Json:
    if item.light_linking.blocker_collection:
        lose("shadow linking is left out")
    if not (receivers := item.light_linking.receiver_collection):
        return {}
    states = dict(_linked(receivers))
    included = [key for key, state in states.items() if state == "INCLUDE"]
    return {"include": included} if included else {"exclude": list(states)} if states else {}


class _Builder:
    def __init__(self, translator: Translator, item: Any) -> None:
        self._translator, self._item, self._key = translator, item, key_of(item)
        self._baker = translator.baker
        self._matrix = np.array(item.matrix_world)
        group = {"matrix": self._matrix.tolist()}
        if item.pass_index:
            group["category"] = item.pass_index
        entries: dict[str, Json] = {"objects": {self._key: group}}
        self.part = Part(entries | {"materials": {}, "lights": {}, "media": {}})
        self.part.traits = traits_of(item)
        self.part.follows_matrix = bool(item.particle_systems)

    def lose(self, what: str) -> None:
        self.part.lost.append(f'Object "{self._item.name}": {what}')

    def _add(self, section: str, name: str, entry: Json) -> str:
        entries = self.part.entries[section]
        key = f"{self._key}/{name}"
        if key in entries:
            key = f"{key}#{len(entries)}"
        entries[key] = {"parent": self._key} | entry
        if "include" in entry or "exclude" in entry:
            self.part.linked.append((section, key))
        return key

    def _placed(self, source: Source, matrices: Array) -> Json:
        if not source.is_instance:
            return {}
        local = (np.linalg.pinv(self._matrix) @ matrices).astype(np.float32)
        local[:, 3] = 0, 0, 0, 1
        return (
            {"matrix": local[0].tolist()}
            if len(local) == 1
            else {"instances": blobs.of_array(local)}
        )

    def _parents(self, source: Source, matrices: Array) -> Iterator[tuple[str, Array]]:
        """An object for each copy, for what cannot have `instances`."""
        for matrix in matrices:
            placed = self._placed(source, matrix[None])
            yield self._add("objects", "instance", placed) if placed else self._key, matrix

    def _visibility(self, source: Source, hidden_from: tuple[str, ...] = ()) -> Json:
        items = source.original, self._item
        hidden = [ray for ray in RAYS if not all(getattr(i, f"visible_{ray}") for i in items)]
        if self._item.original.indirect_only_get(view_layer=self._translator.depsgraph.view_layer):
            hidden.append("camera")
        return dict.fromkeys([*hidden, *hidden_from], False)

    def _light(self, source: Source, matrices: Array) -> None:
        self.part.follows_matrix = True
        light = source.data
        visibility = self._visibility(source)
        visibility.pop("camera", None)
        visibility.pop("shadow", None)
        if light.type == "AREA" and source.original.visible_camera:
            visibility["camera"] = True
        elif source.original.visible_camera:
            self.lose("the camera does not see it")
        if not light.use_shadow:
            visibility["shadow"] = False
        common = _linking(source.original, self.lose)
        common |= {"visibility": visibility} if visibility else {}
        if group := source.original.lightgroup or self._item.lightgroup:
            common["group"] = group
        for parent, matrix in self._parents(source, matrices):
            if entry := lights.entry(light, matrix, self._baker, self.lose):
                self._add("lights", "light", entry | common | {"parent": parent})

    def _shape(
        self, source: Source, block: Any, material: Material, made: tuple[Json, Json], placed: Json
    ) -> None:
        shape, values = made
        name = key_of(block) if block else NO_MATERIAL
        entry = materials.entry(values) | identity_of(block)
        extra: Json = {}
        if source.original.is_shadow_catcher or self._item.is_shadow_catcher:
            extra["shadow_catcher"] = True
        keys = shape | placed
        if any(entry.get("emission", ())):
            keys |= _linking(source.original, self.lose)
            self.part.follows_matrix |= (
                source.original.light_linking.receiver_collection is not None
            )
            if group := source.original.lightgroup or self._item.lightgroup:
                extra["group"] = group
        entry |= extra
        key = name
        if extra or not material.is_plain or "mesh" not in shape:
            key += "/" + blobs.digest(json.dumps(entry).encode())[:12]
        self.part.entries["materials"][key] = entry
        if visibility := self._visibility(source, material.hidden_from):
            keys["visibility"] = visibility
        layer = self._translator.depsgraph.view_layer
        is_holdout = source.original.is_holdout or self._item.is_holdout or values.get("holdout")
        if is_holdout or self._item.original.holdout_get(view_layer=layer):
            keys["holdout"] = True
        self._add("objects", name, keys | {"material": key})

    def _variants(
        self, source: Source, block: Any, matrices: Array, has_uvs: bool
    ) -> Iterator[tuple[Material, Array]]:
        """The material as it is on the object's copies, each with the matrices of those copies."""
        owner = Owner.of(source.original if source.is_instance else self._item)
        material = self._translator.material(block, owner, has_uvs, self.part)
        inputs = graph.inputs_of(*material.unbaked.values(), material.displacement or 0.0)
        if inputs & meshes.WORLD_INPUTS or "Location" in material.owner_outputs:
            self.part.follows_matrix = True
            if len(matrices) > 1:
                self.lose("its instances share the textures that depend on their place")
        if len(matrices) == 1 or "Random" not in material.owner_outputs:
            yield material, matrices
            return
        chosen = (
            self._translator.randoms[source.indices].astype(np.int64)
            % 2**32
            * RANDOM_VALUES
            // 2**32
        )
        for index in np.unique(chosen).tolist():
            owner = Owner.of(source.original, (index + 0.5) / RANDOM_VALUES)
            material = self._translator.material(block, owner, has_uvs, self.part)
            yield material, matrices[chosen == index]

    def _medium(self, source: Source, material: Material, matrices: Array, keys: Json) -> None:
        if material.medium is None:
            return
        self.part.follows_matrix = True
        for parent, matrix in self._parents(source, matrices):
            is_local = source.type == "VOLUME" and source.data.render.space == "OBJECT"
            scale = float(np.linalg.norm(matrix[:3, :3])) / 3**0.5 if is_local else 1
            entry = material.medium.entry(self.lose, 1 / (scale or 1))
            self._add("media", "volume", entry | keys | {"parent": parent})

    def _mesh(self, source: Source, matrices: Array) -> None:
        if not len(source.data.polygons):
            return
        mesh = self._translator.mesh(source)
        for slot in np.unique(mesh.slot_of_triangle.clip(0, len(source.slots) - 1)).tolist():
            block = source.slots[slot]
            for material, copies in self._variants(source, block, matrices, True):
                if material.medium and (grid := self._grid(source, mesh, material)):
                    self._medium(source, material, copies, grid)
                    continue
                place = meshes.Place(copies[0], 0, 0)
                if material.unbaked:
                    place = self._translator.place(source, copies)
                made = self._translator.triangles(source, slot, material, place, self.lose)
                self._shape(source, block, material, made, self._placed(source, copies))

    def _grid(self, source: Source, mesh: meshes.Mesh, material: Material) -> Json | None:
        """The keys of a medium for a smoke domain or a box of fog. Other meshes are solids."""
        assert material.medium
        low, high = mesh.positions.min(axis=0), mesh.positions.max(axis=0)
        bounds = {"bounds": {"min": low.tolist(), "max": high.tolist()}}
        for modifier in () if source.is_instance else self._item.modifiers:
            domain = modifier.domain_settings if modifier.type == "FLUID" else None
            if domain and domain.domain_type == "GAS":
                density = np.array(domain.density_grid[:], np.float32)
                scale = domain.noise_scale if domain.use_noise else 1
                shape = [side * scale for side in domain.domain_resolution][::-1]
                if not density.size or density.size != np.prod(shape):
                    self.lose("its smoke is not baked")
                    return bounds | {"visible": False}
                return bounds | {"file": blobs.of_array(density.reshape(shape))}
        is_box = (np.isclose(mesh.positions, low) | np.isclose(mesh.positions, high)).all()
        is_fog = not material.has_surface and material.medium.is_gray and (low < high).all()
        return bounds if is_box and len(mesh.positions) == 8 and is_fog else None

    def _strands(
        self, source: Source, found: strands.Strands, slots: Array, matrices: Array
    ) -> None:
        slots = slots.clip(0, len(source.slots) - 1)
        for slot in np.unique(slots).tolist():
            block = source.slots[slot]
            for material, copies in self._variants(source, block, matrices, False):
                if made := found.shape(slots == slot, material, copies[0], self._baker, self.lose):
                    self._shape(source, block, material, made, self._placed(source, copies))

    def _volume(self, source: Source, matrices: Array) -> None:
        grids = source.data.grids
        if not grids.load() or not len(grids):
            if grids.error_message:
                self.lose(f"its grids are left out: {grids.error_message}")
            return
        if source.data.filepath and not source.original.modifiers:
            file = blobs.of_file(Path(bpy.path.abspath(grids.frame_filepath)))
        else:
            with tempfile.TemporaryDirectory() as folder:
                grids.save(str(path := Path(folder, "grids.vdb")))
                content = path.read_bytes()
            # OpenVDB writes a random UUID here, with which every frame would be a new file.
            file = blobs.of_bytes(
                content[:21] + b"00000000-0000-0000-0000-000000000000" + content[57:], ".vdb"
            )
        for material, copies in self._variants(source, source.slots[0], matrices, False):
            if source.slots[0] is None:
                material = Material(medium=materials.DEFAULT_MEDIUM)
            self._medium(source, material, copies, {"file": file})

    def add(self, source: Source) -> None:
        matrices = self._translator.matrices[source.indices].astype(float)
        if override := self._translator.depsgraph.view_layer_eval.material_override:
            source.slots = [override]
        if source.is_instance and source.original != self._item.original:
            self.part.instanced.add(key_of(source.original))
        for found, slot in source.hair:
            assert found.counts is not None
            self._strands(source, found, np.full(len(found.counts), slot), matrices)
        if not source.shows_self:
            return
        if source.type == "LIGHT":
            self._light(source, matrices)
        elif source.type == "MESH":
            self._mesh(source, matrices)
        elif source.type == "VOLUME":
            self._volume(source, matrices)
        elif source.type in ("CURVES", "POINTCLOUD") and len(source.data.points):
            found = strands.of_data(source.data, source.type == "CURVES")
            count = len(found.positions if found.counts is None else found.counts)
            slots = np.zeros(count, int) if found.slots is None else found.slots
            self._strands(source, found, slots, matrices)
        elif source.type == "GREASEPENCIL":
            self.lose("Grease Pencil is left out")


def translate(translator: Translator, item: Any, sources: list[Source]) -> Part:
    builder, waiting = _Builder(translator, item), len(translator.baker.pending)
    for source in sources:
        builder.add(source)
    builder.part.is_waiting |= len(translator.baker.pending) > waiting
    return builder.part
