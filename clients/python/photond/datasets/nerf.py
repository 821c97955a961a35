"""The transforms.json of nerfstudio and Instant NGP, and the original NeRF's variant of it."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InvalidParamsError
from ..files import AnyPath
from ..frame import Frame
from ..values import Json, encode
from .dataset import Dataset, Entry, Folders, color_output, folder_name


def _lens(frame: Frame) -> Json:
    if frame.K is None:
        raise InvalidParamsError('camera.projection: transforms.json needs "perspective"')
    (fx, _, cx), (_, fy, cy), _ = frame.K.tolist()
    intrinsics = frame.camera["intrinsics"] or {}
    distortion = intrinsics.get("distortion", [0] * 4)
    if len(distortion) > 5:
        raise InvalidParamsError(
            "camera.intrinsics: transforms.json has no place for k4, k5 and k6"
        )
    # Here a pixel's centre is half a pixel from its corner, where OpenCV has it on a whole number.
    lens = {"fl_x": fx, "fl_y": fy, "cx": cx + 0.5, "cy": cy + 0.5}
    lens |= {"w": frame.width, "h": frame.height}
    if intrinsics.get("model") == "fisheye":
        lens |= {"camera_model": "OPENCV_FISHEYE", "is_fisheye": True}
        return lens | dict(zip(("k1", "k2", "k3", "k4"), distortion, strict=True))
    lens |= {"camera_model": "OPENCV", "camera_angle_x": 2 * math.atan(frame.width / 2 / fx)}
    return lens | dict(zip(("k1", "k2", "p1", "p2", "k3"), distortion, strict=False))


class Nerf(Dataset):
    """`images` and `transforms.json`. `depth` adds 16-bit depths, in thousandths of a scene unit.

    With a `split` such as "train", the files are `train` and `transforms_train.json`, and the paths
    there have no suffix, as in the original NeRF's synthetic scenes.
    """

    def __init__(
        self,
        folder: AnyPath,
        *,
        split: str | None = None,
        depth: bool = False,
        outputs: Folders | None = None,
    ) -> None:
        self.split = split if split is None else folder_name("split", split)
        self._images = self.split or "images"
        own = {self._images: color_output("png")}
        if depth:
            own["depths"] = {"aov": "depth", "format": "png", "bit_depth": 16, "depth_scale": 1000}
        self.depth = depth
        super().__init__(folder, own, outputs)

    @property
    def receipts(self) -> Path:
        return self.folder / ".photond" / self._images

    def path(self, name: str, number: int) -> str:
        """Splits share the dataset's folder, so their other outputs have the split in the name."""
        prefix = f"{self.split}_" if self.split and name != self.split else ""
        return prefix + super().path(name, number)

    def convert(self, number: int, frame: Frame) -> Entry:
        path = self.path(self._images, number)
        own = {
            "file_path": f"./{path.removesuffix('.png')}" if self.split else path,
            "transform_matrix": frame.pose.tolist(),
        }
        if self.depth:
            own["depth_file_path"] = self.path("depths", number)
        if frame.user_data is not None:
            own["user_data"] = frame.user_data
        return Entry(self.pictures(number, frame), {"frame": own, "lens": _lens(frame)})

    def index(self, records: Iterable[tuple[int, Json]]) -> Iterator[tuple[str, bytes]]:
        found = [record for _, record in records]
        first = found[0]["lens"]
        if all(record["lens"] == first for record in found):
            content = first | {"frames": [record["frame"] for record in found]}
        elif any(record["lens"]["camera_model"] != first["camera_model"] for record in found):
            raise InvalidParamsError(
                "camera: transforms.json cannot mix fisheyes with other lenses"
            )
        else:
            frames = [record["frame"] | record["lens"] for record in found]
            content = {"camera_model": first["camera_model"], "frames": frames}
        yield f"transforms_{self.split}.json" if self.split else "transforms.json", encode(content)
