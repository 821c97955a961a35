"""The model that the converter builds: the lists of pt_model in daemon/import/model.h."""

from typing import Any

import numpy as np

from .assets import Assets
from .channel import Array, ConversionError, Importer, Job, Json, LimitError
from .layers import Layers
from .timeline import Timeline

PROPERTIES = ("translation", "rotation", "scale", "weights")  # As pt_property numbers them.
_LONGEST_NAME = 1000


def pack_colors(rgba: Array) -> Array:
    """As pt_pack_color does."""
    values = np.nan_to_num(rgba).clip(0, 1)
    values[:, :3] = np.sqrt(values[:, :3])
    packed: Array = np.rint(values * 255).astype(np.uint8)
    return packed


def matrix_list(matrix: Any) -> list[float]:
    """USD's rows are the columns of a document's matrix."""
    numbers: list[float] = np.asarray(matrix, float).ravel().tolist()
    numbers[3::4] = 0, 0, 0, 1
    if not sum(map(abs, numbers)) <= 1e12:
        raise ConversionError("its transform is not a number, or is beyond 1e12")
    return numbers


class Model:
    """Also holds what every part of the conversion needs to know of the stage."""

    def __init__(
        self, importer: Importer, job: Job, assets: Assets, layers: Layers, stage: Any, unit: float
    ) -> None:
        self.importer = importer
        self.job = job
        self.assets = assets
        self.layers = layers
        self.stage = stage
        self.unit = unit  # The stage's unit of length, in metres.
        self.timeline = Timeline(stage)
        self.warnings: dict[str, None] = {}
        self.nodes: list[Json] = []
        self.meshes: list[list[Json]] = []
        self.materials: list[Json] = []
        self.cameras: list[Json] = []
        self.lights: list[Json] = []
        self.media: list[Json] = []
        self.skins: list[Json] = []
        self.arrays: list[Json] = []
        self.channels: list[Json] = []

    def warn(self, prim: Any, text: str) -> None:
        self.warnings[f"{prim.GetPath()}: {text}"] = None

    def add_node(self, name: str, parent: int | None, **values: Any) -> int:
        if len(self.nodes) >= self.job.max_objects:
            raise LimitError(f"it has more prims than max_objects ({self.job.max_objects})")
        node: Json = {"name": name[:_LONGEST_NAME], "values": values}
        if parent is not None:
            node["parent"] = parent
        self.nodes.append(node)
        return len(self.nodes) - 1

    def add_snapshots(self, parent: int, times: list[float]) -> list[int]:
        """A child for each time, which shows from then until the next; or else the node itself."""
        if len(times) < 2:
            return [parent]
        nodes = []
        shown = max(0, int(np.searchsorted(times, self.timeline.rest, "right")) - 1)
        for i, time in enumerate(times):
            name = f"{self.nodes[parent]['name']}@{time:.10g}"
            nodes.append(self.add_node(name, parent, visible=i == shown))
            near = times[max(0, i - 1) : i + 2]
            keyframes = self.timeline.visibility(near, [other == time for other in near])
            self.nodes[-1]["keyframes"] = [keyframes]
        return nodes

    def add_material(self, name: str, values: Json, **more: Any) -> int:
        self.materials.append({"name": name[:_LONGEST_NAME], "values": values, "maps": {}, **more})
        return len(self.materials) - 1

    def set_instances(self, node: int, matrices: Array) -> None:
        """The matrices are USD's, with the translation in the last row."""
        columns = np.ascontiguousarray(matrices.transpose(0, 2, 1), np.float32)
        self.nodes[node]["instances"] = len(self.arrays)
        self.arrays.append({"shape": columns.shape, **self.importer.store({"data": columns})})

    def channel(self, name: str, times: list[float], values: Any, **more: Any) -> Json:
        """An animation channel with a row of values for each time code. It lacks its `node`."""
        rows = np.nan_to_num(np.asarray(values, np.float32)).reshape(len(times), -1)
        seconds = np.array(self.timeline.seconds(times), np.float32)
        return {
            "property": PROPERTIES.index(name),
            "interpolation": 0,
            "key_count": len(times),
            "width": rows.shape[1],
            **self.importer.store({"times": seconds, "values": rows}),
            **more,
        }

    def to_json(self) -> Json:
        names = ("nodes", "meshes", "materials", "cameras", "lights", "media", "skins", "arrays")
        animations = [{"name": "", "channels": self.channels}] if self.timeline.is_used else []
        return {name: getattr(self, name) for name in names} | {"animations": animations}
