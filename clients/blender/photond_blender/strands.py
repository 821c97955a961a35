"""Hair curves, particle hair and point clouds. Their varying colours are baked at their points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import blobs, graph
from .bakes import Baker
from .blobs import Array, Json, read
from .materials import Material
from .meshes import attribute_values, transformed
from .node_trees import Lose

DEFAULT_CURVE_RADIUS, DEFAULT_POINT_RADIUS = 0.005, 0.01  # Cycles' own, without an attribute.
POLY = 1  # In the attribute `curve_type`.


@dataclass
class Strands:
    """Points, which `counts` joins into strands unless it is None."""

    positions: Array
    radius: Array
    counts: Array | None
    attribute: Callable[[str], Array | None]  # With a row for each point.
    is_smooth: bool = False
    slots: Array | None = None  # For each strand, or each point of a cloud.

    def _for_points(self, values: Array) -> Array:
        return values if self.counts is None else values.repeat(self.counts, axis=0)

    def _lengths(self) -> tuple[Array, Array]:
        """For each point, the length from its root, and that of its strand."""
        assert self.counts is not None
        steps = np.linalg.norm(np.diff(self.positions, axis=0, prepend=0), axis=1)
        along, ends = np.cumsum(steps, dtype=float), np.cumsum(self.counts)
        along -= self._for_points(along[ends - self.counts])
        return along, self._for_points(along[ends - 1])

    def input(self, name: str, matrix: Array, lose: Lose) -> Array:
        values: Array | None
        if name in ("object", "position"):
            values = transformed(matrix, self.positions) if name == "position" else self.positions
        elif name == "generated":
            values = self.positions - self.positions.min(axis=0)
            values = values / np.maximum(values.max(axis=0), 1e-9)
        elif name == "random":
            count = len(self.positions if self.counts is None else self.counts)
            values = self._for_points(np.random.default_rng(0).random(count))
        elif name == "radius":
            values = self.radius
        elif name in ("intercept", "length") and self.counts is not None:
            along, whole = self._lengths()
            values = whole if name == "length" else along / np.maximum(whole, 1e-30)
        else:
            values = self.attribute(name)
        if values is None:
            lose(f'it has no attribute "{name.rpartition(":")[2] or "UV"}"')
            values = np.zeros(len(self.positions))
        return np.asarray(values.reshape(len(values), -1), np.float32)

    def shape(
        self, chosen: Array, material: Material, matrix: Array, baker: Baker, lose: Lose
    ) -> tuple[Json, Json] | None:
        """The shape of the chosen strands or points, and the material's values on it."""
        if self.counts is not None:
            chosen = chosen & (self.counts > 1)
        points = self._for_points(chosen)
        if not points.any():
            return None
        arrays = {"positions": self.positions[points], "radius": self.radius[points].clip(0)}
        values = dict(material.values)
        if color := material.unbaked.get("base_color"):
            inputs = {
                n: self.input(n, matrix, lose)[points] for n in sorted(graph.inputs_of(color))
            }
            is_attribute = graph.made_by(color, graph.INPUT)
            colors = (
                next(iter(inputs.values())) if is_attribute else baker.samples(color, inputs, lose)
            )
            if colors is not None:
                rgb = np.broadcast_to(colors[:, :3], (len(colors), 3))
                arrays["colors"], values["base_color"] = rgb.clip(0, 1), [1.0] * 3
        keys: Json = {key: blobs.of_array(each) for key, each in arrays.items()}
        if self.counts is None:
            return {"points": keys}, values
        keys["counts"] = blobs.of_array(self.counts[chosen])
        return {"curves": keys | {"basis": "catmull_rom" if self.is_smooth else "linear"}}, values


def of_data(data: Any, is_curves: bool) -> Strands:
    """Of hair curves or a point cloud."""
    counts = np.diff(read(data.curve_offset_data, "value", 1, np.int32)) if is_curves else None

    def attribute(name: str) -> Array | None:
        kind, _, name = name.partition(":")
        found = data.attributes.get(name or ("surface_uv_coordinate" if kind == "uv" else ""))
        values = attribute_values(found)
        if values is None or counts is None or found.domain != "CURVE":
            return values
        return values.repeat(counts, axis=0)

    def numbers(name: str) -> Array | None:
        found = data.attributes.get(name)
        return None if found is None else read(found.data, "value", 1, np.int32)

    positions = read(data.attributes["position"].data, "vector", 3)
    radius = attribute("attribute:radius")
    default = DEFAULT_CURVE_RADIUS if is_curves else DEFAULT_POINT_RADIUS
    radii = np.full(len(positions), default, np.float32) if radius is None else radius[:, 0]
    types = numbers("curve_type")
    is_smooth = types is None or bool((types != POLY).any())
    return Strands(positions, radii, counts, attribute, is_smooth, numbers("material_index"))


def of_particles(item: Any, modifier: Any, is_viewport: bool) -> Strands:
    """Blender gives particle hair only a point at a time, and in the world's space."""
    system = modifier.particle_system
    settings = system.settings
    steps = (1 << (settings.display_step if is_viewport else settings.render_step)) + 1
    if settings.kink == "SPIRAL":
        steps += settings.kink_extra_steps
    parents, children = len(system.particles), len(system.child_particles)
    numbers = range(parents if children else 0, parents + children)
    point = system.co_hair
    world = np.array(
        [point(item, particle_no=n, step=step)[:] for n in numbers for step in range(steps)]
    ).reshape(-1, steps, 3)
    is_there = world.any(axis=2)  # A strand that is cut short or left out has zeros.
    counts = is_there.sum(axis=1, dtype=np.int32)
    along = np.linspace(1, 0, steps)
    shape = settings.shape
    taper = along ** (1 + shape if shape < 0 else 1 / max(1 - shape, 1e-3))
    diameters = settings.tip_radius + (settings.root_radius - settings.tip_radius) * taper
    if settings.use_close_tip:
        diameters[-1] = 0
    radius = np.broadcast_to(diameters * settings.radius_scale / 2, is_there.shape)[is_there]

    def attribute(name: str) -> Array | None:
        layers = item.data.uv_layers
        index = layers.find(name[3:]) if name[3:] else layers.active_index
        if not name.startswith("uv:") or not layers or index < 0:
            return None
        uvs = [
            system.uv_on_emitter(
                modifier, particle=system.particles[min(n, parents - 1)], particle_no=n, uv_no=index
            )[:]
            for n in numbers
        ]
        return np.pad(np.array(uvs), ((0, 0), (0, 1))).repeat(counts, axis=0)

    positions = transformed(np.array(item.matrix_world.inverted_safe()), world[is_there])
    return Strands(positions, radius.astype(np.float32), counts, attribute)
