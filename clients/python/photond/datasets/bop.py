"""The BOP benchmark's format for 6D object poses, in its scenewise layout."""

import io
import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidParamsError
from ..files import AnyPath, write_whole
from ..frame import Frame
from ..labels import Label
from ..values import Json, encode
from . import bop_models, coco
from .dataset import Dataset, Entry, Folders, color_output, folder_name

MASK_FOLDERS = ("mask", "mask_visib")
# The toolkit's evaluation ignores an object of which less than this is visible.
LEAST_VISIBLE_SHARE = 0.1
# How far a pose's axes may be from equal lengths and right angles: poses are often float32.
ROUNDING = 1e-4


def _positive(key: str, value: object) -> float:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise InvalidParamsError(f"{key}: it must be a number above 0, not {value!r}")
    return value


def _png(mask: NDArray[np.bool_]) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(mask * np.uint8(255)).save(file, "png", compress_level=1)
    return file.getvalue()


def _box(box: list[int] | None) -> list[int]:
    """The toolkit measures a box between the centres of its outermost pixels."""
    return [box[0], box[1], box[2] - 1, box[3] - 1] if box else [-1] * 4


def _rotation(label: Label) -> NDArray[np.float64]:
    """Of the object in the world, without the object's scale."""
    axes = np.array(label["matrix"], np.float64)[:3, :3]
    left, scales, right = np.linalg.svd(axes)
    if not np.linalg.det(axes) > 0 or scales[-1] < (1 - ROUNDING) * scales[0]:
        raise InvalidParamsError(
            f'the object "{label["key"]}" is mirrored, or is not scaled alike on all axes, so it '
            "has no pose in BOP; change its mesh instead, or give it no category"
        )
    return np.asarray(left @ right, np.float64)


class Bop(Dataset):
    """A split of a BOP dataset. An object's `category` is its `obj_id`. This needs Pillow.

    `millimetres` is the length of a scene unit, and `depth_scale` that of a step of depth in
    millimetres. Each of BOP's scenes is a folder with `frames_per_scene` frames.
    """

    def __init__(
        self,
        folder: AnyPath,
        *,
        split: str = "train_pbr",
        millimetres: float = 1000,
        depth_scale: float = 1,
        frames_per_scene: int = 1000,
        image_format: str = "jpeg",
        outputs: Folders | None = None,
    ) -> None:
        self.split = folder_name("split", split)
        self.millimetres = _positive("millimetres", millimetres)
        self.depth_scale = _positive("depth_scale", depth_scale)
        if not isinstance(frames_per_scene, int) or frames_per_scene < 1:
            raise InvalidParamsError("frames_per_scene: it must be a whole number above 0")
        self.frames_per_scene = frames_per_scene
        steps = millimetres / depth_scale
        depth = {"aov": "depth", "format": "png", "bit_depth": 16, "depth_scale": steps}
        super().__init__(folder, {"rgb": color_output(image_format), "depth": depth}, outputs)
        for name in self.outputs.keys() & MASK_FOLDERS:
            raise InvalidParamsError(f'outputs: the format has its own folder "{name}"')

    @property
    def receipts(self) -> Path:
        """Splits share the dataset's folder."""
        return self.folder / ".photond" / self.split

    def settings(self) -> Json:
        return {"amodal_margin": 1}

    def labels(self) -> Sequence[str]:
        return ["matrix", "box", "mask", "amodal_box", "amodal_mask", "visible_share"]

    def identity(self) -> object:
        return [super().identity(), self.millimetres, self.depth_scale, self.frames_per_scene]

    def _scene_folder(self, number: int) -> str:
        return f"{self.split}/{number // self.frames_per_scene:06}"

    def _in_scene(self, name: str, number: int) -> str:
        return super().path(name, number % self.frames_per_scene)

    def path(self, name: str, number: int) -> str:
        return f"{self._scene_folder(number)}/{self._in_scene(name, number)}"

    def _camera(self, frame: Frame) -> Json:
        intrinsics = frame.camera["intrinsics"] or {}
        if frame.K is None or "model" in intrinsics or any(intrinsics.get("distortion", ())):
            raise InvalidParamsError("camera: BOP needs a perspective without distortion")
        return {
            "cam_K": frame.K.ravel().tolist(),
            "cam_R_w2c": frame.extrinsics[:, :3].ravel().tolist(),
            "cam_t_w2c": (frame.extrinsics[:, 3] * self.millimetres).tolist(),
            "depth_scale": self.depth_scale,
        }

    def _pose(self, frame: Frame, label: Label) -> Json:
        origin = frame.extrinsics @ np.array(label["matrix"])[:, 3]
        return {
            "obj_id": label["category"],
            "cam_R_m2c": (frame.extrinsics[:, :3] @ _rotation(label)).ravel().tolist(),
            "cam_t_m2c": (origin * self.millimetres).tolist(),
        }

    def convert(self, number: int, frame: Frame) -> Entry:
        files, image_id = self.pictures(number, frame), number % self.frames_per_scene
        record: Json = {"scene_camera": self._camera(frame), "scene_gt": [], "scene_gt_info": []}
        size = {"width": frame.width, "height": frame.height}
        record["image"] = {"id": image_id, "file_name": self._in_scene("rgb", number), **size}
        record["annotations"] = []
        has_depth = frame.outputs[1].array > 0
        for label in frame.labels:
            if not label["category"] or not (whole := frame.amodal_mask(label)).any():
                continue
            name = f"{image_id:06}_{len(record['scene_gt']):06}.png"
            for folder, mask in zip(MASK_FOLDERS, (whole, frame.mask(label)), strict=True):
                files[f"{self._scene_folder(number)}/{folder}/{name}"] = _png(mask)
            record["scene_gt"].append(self._pose(frame, label))
            record["scene_gt_info"].append(
                {
                    "bbox_obj": _box(label["amodal_box"] if label["pixels"] else None),
                    "bbox_visib": _box(label["box"]),
                    "px_count_all": label["amodal_pixels"],
                    "px_count_valid": int(np.count_nonzero(has_depth & whole)),
                    "px_count_visib": label["pixels"],
                    "visib_fract": label["visible_share"],
                }
            )
            if label["pixels"]:
                own = coco.annotation(label) | size | {"bbox": _box_in_picture(whole)}
                own["ignore"] = label["visible_share"] < LEAST_VISIBLE_SHARE
                record["annotations"].append(own)
        return Entry(files, record)

    def index(self, records: Iterable[tuple[int, Json]]) -> Iterator[tuple[str, bytes]]:
        checked = coco.warn_if_unlabelled(records, "scene_gt")
        scenes = itertools.groupby(checked, lambda item: self._scene_folder(item[0]))
        for place, (folder, items) in enumerate(scenes):
            found = [record for _, record in items]
            if place == 0:
                yield "camera.json", encode(_sensor(found[0]))
            for name in ("scene_camera", "scene_gt", "scene_gt_info"):
                by_image = {str(record["image"]["id"]): record[name] for record in found}
                yield f"{folder}/{name}.json", encode(by_image)
            images = ((record["image"], record["annotations"]) for record in found)
            yield f"{folder}/scene_gt_coco.json", coco.index_file(images, {})

    def write_models(self, meshes: Mapping[int, Mapping[str, Any]]) -> None:
        """Writes `models` from each category's `positions`, in scene units, and `triangles`."""
        facts = {}
        for category, mesh in sorted(meshes.items()):
            number = operator.index(category)
            positions, triangles = bop_models.arrays(mesh, number)
            positions = positions * self.millimetres
            path = self.folder / f"models/obj_{number:06}.ply"
            write_whole(path, bop_models.ply(positions, triangles))
            facts[str(number)] = bop_models.facts(positions)
        write_whole(self.folder / "models/models_info.json", encode(facts))


def _box_in_picture(mask: NDArray[np.bool_]) -> list[int]:
    """As COCO measures it."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    left, top = int(columns[0]), int(rows[0])
    return [left, top, int(columns[-1]) + 1 - left, int(rows[-1]) + 1 - top]


def _sensor(record: Json) -> Json:
    fx, _, cx, _, fy, cy, *_ = record["scene_camera"]["cam_K"]
    size = {key: record["image"][key] for key in ("width", "height")}
    depth_scale = record["scene_camera"]["depth_scale"]
    return {"cx": cx, "cy": cy, "fx": fx, "fy": fy, "depth_scale": depth_scale, **size}
