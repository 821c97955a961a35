"""Reads an evaluated scene into a document, and keeps that up to date."""

from typing import Any

import bpy

from . import blobs, cameras, materials, objects, world
from .bakes import Baker
from .blobs import Json
from .node_trees import Owner
from .objects import Part, Source, key_of

SECTIONS = ("materials", "objects", "lights", "media")


class SceneReader:
    """An entry is never changed in place, so documents may share entries, and other threads may
    read them."""

    def __init__(self, baker: Baker, space: Any = None) -> None:
        """`space` is the viewport, if the scene is read for one."""
        self._baker, self.space = baker, space
        self._parts: dict[str, Part] = {}
        self._census: dict[str, object] = {}
        self._world = Part({})
        self._camera: Json | None = None
        self._camera_lost: list[str] = []

    def read(self, depsgraph: Any) -> None:
        self._read_objects(objects.Translator(depsgraph, self._baker), None)
        self._read_world(depsgraph)
        if self.space is not None:
            self._census = self._census_of(depsgraph)

    def read_camera(self, item: Any, depsgraph: Any) -> None:
        def lose(what: str) -> None:
            self._camera_lost.append(f'Camera "{item.name}": {what}')

        self._camera = cameras.of_object(item, depsgraph, lose)

    def _read_world(self, depsgraph: Any) -> None:
        block = depsgraph.view_layer_eval.world_override or depsgraph.scene_eval.world
        lost: list[str] = []
        waiting = len(self._baker.pending)
        self._world = Part(world.translate(block, self._baker, lost.append))
        self._world.lost = [f'World "{block.name}": {what}' for what in lost]
        self._world.is_waiting = len(self._baker.pending) > waiting

    def _read_objects(self, translator: objects.Translator, stale: set[str] | None) -> None:
        """Reads the objects that are stale or new, and forgets those that have gone."""
        kept = {} if stale is None else {k: p for k, p in self._parts.items() if k not in stale}
        found: dict[Any, tuple[str, Any, dict[Any, Source]] | None] = {}
        is_viewport = self.space is not None
        # Blender gives instances only one at a time, so this loop does the least that it can.
        for index, instance in enumerate(translator.depsgraph.object_instances):
            item, parent = instance.object, instance.parent
            top = parent or item
            if (owner := found.get(top, ())) == ():
                is_shown = not is_viewport or top.visible_in_viewport_get(self.space)
                owner = found[top] = (key_of(top), top, {}) if is_shown else None
            if not owner or owner[0] in kept:
                continue
            which = (parent is None, item.name_full, item.data)
            if (source := owner[2].get(which)) is None:
                source = owner[2][which] = Source.of(
                    instance, translator.data_of(item), is_viewport
                )
            source.indices.append(index)
        self._parts = {
            key: kept.get(key) or objects.translate(translator, top, list(sources.values()))
            for key, top, sources in filter(None, found.values())
        }

    def _restyle(self, translator: objects.Translator, block: Any) -> set[str]:
        """Replaces a material's entry, and gives the objects for which that is not enough."""
        key, stale, probe = key_of(block), set(), Part({})
        users = {name: part for name, part in self._parts.items() if key in part.materials}
        if not users:  # It may have been renamed.
            known = {objects.NO_MATERIAL, *map(key_of, bpy.data.materials)}
            return {name for name, part in self._parts.items() if part.materials.keys() - known}
        new = translator.material(block, Owner(), True, probe)
        entry = materials.entry(new.values) | objects.identity_of(block)
        for name, part in users.items():
            old = part.materials[key]
            keys = [each for each in part.entries["materials"] if each.partition("/")[0] == key]
            if keys == [key] and new.is_plain and old.needs == new.needs and not probe.is_waiting:
                part.entries["materials"][key], part.materials[key] = entry, new
            else:
                stale.add(name)
        return stale

    def _move(self, item: Any, has_new_geometry: bool) -> bool:
        """Gives an object its new matrix, and says whether that is all that it needs."""
        part = self._parts.get(key := key_of(item))
        if not part or has_new_geometry or part.follows_matrix:
            return False
        group = part.entries["objects"]
        group[key] = group[key] | {"matrix": blobs.rows(item.matrix_world)}
        return part.traits == objects.traits_of(item)

    def _census_of(self, depsgraph: Any) -> dict[str, object]:
        """What the view layer and the viewport say of each object that they show."""
        layer, override = depsgraph.view_layer, depsgraph.view_layer.material_override
        return {
            key_of(item): (
                item.original.holdout_get(view_layer=layer),
                item.original.indirect_only_get(view_layer=layer),
                override and override.name_full,
            )
            for item in depsgraph.objects
            if item.visible_in_viewport_get(self.space)
        }

    def update(self, depsgraph: Any) -> None:
        """Reads only what the depsgraph has changed, and what has waited for a bake."""
        translator = objects.Translator(depsgraph, self._baker)
        stale = {key for key, part in self._parts.items() if part.is_waiting}
        changed, kinds = set(), set()
        for update in depsgraph.updates:
            block = update.id
            kinds.add(block.id_type)
            if block.id_type == "OBJECT":
                changed.add(key_of(block))
                if not self._move(block, update.is_updated_geometry):
                    stale.add(key_of(block))
            elif block.id_type == "MATERIAL":
                stale |= self._restyle(translator, block)
        stale |= {key for key, part in self._parts.items() if part.instanced & changed}
        if "IMAGE" in kinds:
            stale |= {key for key, part in self._parts.items() if part.materials}
        if stale or kinds - {"OBJECT"} or not kinds:
            old, self._census = self._census, self._census_of(depsgraph)
            stale |= {key for key in old | self._census if old.get(key) != self._census.get(key)}
        if stale:
            self._read_objects(translator, stale)
        if self._world.is_waiting or kinds & {"WORLD", "SCENE", "IMAGE"}:
            self._read_world(depsgraph)

    def document(self) -> Json:
        document: Json = {"up_axis": "z", "environment": self._world.entries["environment"]}
        parts = [self._world, *self._parts.values()]
        for section in SECTIONS:
            merged = document[section] = {}
            for part in parts:
                if entries := part.entries.get(section):
                    merged.update(entries)
        for part in parts:
            for section, key in part.linked:
                document[section][key] = _with_known_links(document[section][key], document)
        return document | ({"camera": self._camera} if self._camera else {})

    def lost(self) -> list[str]:
        """What the picture lacks, by name."""
        lines = [*self._camera_lost, *self._world.lost]
        for part in self._parts.values():
            lines += part.lost
            for key, material in part.materials.items():
                lines += (f'Material "{objects.name_of(key)}": {what}' for what in material.lost)
        return list(dict.fromkeys(lines))


def _with_known_links(entry: Json, document: Json) -> Json:
    """A light may be linked to objects that are hidden, which the document does not have."""
    key = "include" if "include" in entry else "exclude"
    return entry | {key: [name for name in entry[key] if name in document["objects"]]}
