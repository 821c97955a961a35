"""The picture and the orientation of a dome light.

USD lays a picture out as a document's environment does, with the pole along Y and its centre
towards +Z. An environment turns only about its pole, so a dome that is tilted is resampled.
"""

import math
from typing import Any

import numpy as np
from pxr import UsdGeom

from . import transforms
from .channel import Array
from .model import Model
from .signals import Image
from .textures import Textures


def _resample(texels: Array, to_scene: Array) -> Array:
    height, width = texels.shape[:2]
    result = np.empty((height, width, 3), np.float32)
    longitude = (0.5 - (np.arange(width) + 0.5) / width) * 2 * np.pi
    for row in range(height):
        polar = (row + 0.5) / height * np.pi
        ring = np.sin(polar) * np.sin(longitude), np.cos(polar), np.sin(polar) * np.cos(longitude)
        x, y, z = to_scene @ np.stack(np.broadcast_arrays(*ring))
        u = (0.5 - np.arctan2(x, z) / (2 * np.pi)) * width - 0.5
        v = (np.arccos(y.clip(-1, 1)) / np.pi * height - 0.5).clip(0, height - 1)
        left, top = np.floor(u).astype(int), v.astype(int)
        across, down = (u - left)[:, None], (v - top)[:, None]
        upper, lower = (
            texels[line, left % width, :3] * (1 - across)
            + texels[line, (left + 1) % width, :3] * across
            for line in (top, np.minimum(top + 1, height - 1))
        )
        result[row] = upper * (1 - down) + lower * down
    return result


class Dome:
    def __init__(self, model: Model, prim: Any) -> None:
        self._model, self._prim = model, prim
        rest = self._to_scene(model.timeline.rest)
        self._is_upright = rest[1, 1] > 1 - 1e-6 and np.linalg.det(rest) > 0
        self._last_rotation = 0.0

    def _to_scene(self, time: float) -> Array:
        """Its rows are the picture's axes in the scene."""
        model, pole = self._model, self._prim.GetAttribute("poleAxis")
        axis = pole.Get() if pole else "Y"
        matrix = transforms.to_stage(self._prim, time) @ transforms.stage_to_scene(model)[:3, :3]
        if (UsdGeom.GetStageUpAxis(model.stage) if axis == "scene" else axis) == "Z":
            matrix = transforms.Z_UP_TO_Y_UP[:3, :3].T @ matrix
        left, _, right = np.linalg.svd(np.nan_to_num(matrix))
        rotation: Array = left @ right
        return rotation

    def rotation(self, time: float) -> float:
        """In degrees. Each result is within half a turn of the last, as keyframes need."""
        if not self._is_upright:
            return 0
        x, _, z = self._to_scene(time)[2]
        turn = math.degrees(math.atan2(x, z)) - self._last_rotation
        self._last_rotation += (turn + 180) % 360 - 180
        return round(self._last_rotation, 6)

    def picture(self, textures: Textures, image: Image) -> int:
        if self._is_upright and image.color_space == "auto":
            return textures.file(image)
        texels = textures.texels(image)
        if not self._is_upright:
            texels = _resample(texels, self._to_scene(self._model.timeline.rest))
        return textures.add_array(image.asset.path, texels[..., :3].clip(0))
