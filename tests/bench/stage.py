"""A scene in a form that photond and Mitsuba can both be given: PLY meshes and shared materials."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from harness import Json
from numpy.typing import NDArray

Array = NDArray[Any]


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


@dataclass
class Part:
    """Its material is Lambert, white GGX metal, or smooth glass, in a document's keys."""

    positions: Array
    triangles: Array
    material: Json
    normals: Array | None = None
    uvs: Array | None = None  # As in PLY: v counts from the bottom.
    instances: list[Array] = field(default_factory=list)  # 4 x 4 matrices.

    def write_ply(self, path: Path) -> None:
        columns = {"x y z": self.positions, "nx ny nz": self.normals, "u v": self.uvs}
        present = {names: values for names, values in columns.items() if values is not None}
        faces = np.zeros(len(self.triangles), [("count", "u1"), ("corners", "<i4", 3)])
        faces["count"], faces["corners"] = 3, self.triangles
        header = [
            "ply\nformat binary_little_endian 1.0",
            f"element vertex {len(self.positions)}",
            *(f"property float {name}" for name in " ".join(present).split()),
            f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n",
        ]
        with path.open("wb") as file:
            file.write("\n".join(header).encode())
            np.hstack(list(present.values())).astype("<f4").tofile(file)
            faces.tofile(file)


@dataclass
class Stage:
    parts: list[Part]
    camera: Json
    size: tuple[int, int]
    sky: Path | None = None

    def write(self, folder: Path) -> Json:
        """Writes part i to i.ply, and returns photond's document."""
        materials: Json = {}
        objects: Json = {}
        for i, part in enumerate(self.parts):
            part.write_ply(folder / f"{i}.ply")
            materials[str(i)] = part.material
            for j, matrix in enumerate(part.instances or [np.eye(4)]):
                place = {"matrix": matrix.T.ravel().tolist(), "material": str(i)}
                objects[f"{i}.{j}"] = {"file": str(folder / f"{i}.ply"), **place}
        sky = {"environment": {"file": str(self.sky)}} if self.sky else {}
        return {"materials": materials, "objects": objects, "camera": self.camera, **sky}


def lambert(color: Any, **more: Any) -> Json:
    return {"base_color": np.broadcast_to(color, 3).tolist(), "specular": 0, **more}
