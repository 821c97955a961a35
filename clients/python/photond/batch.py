"""A batch: many pictures of one size, as an array for each pass."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .errors import InvalidParamsError
from .labels import Label
from .passes import holds_ids
from .values import Json

# A NumPy array; a CudaArray; or the caller's own array or tensor.
BatchArray = Any

K_SHAPE, EXTRINSICS_SHAPE = (3, 3), (3, 4)
CAMERA_BYTES = 8 * (9 + 12)


def is_tensor(array: object) -> bool:
    """Whether the array is PyTorch's."""
    return hasattr(array, "copy_")


class Batch:
    """`batch["color"]` is an array of shape (N, H, W, 3), and `batch["depth"]` one of (N, H, W).

    NumPy and DLPack take the batch itself as the array of its first pass.
    """

    def __init__(self, facts: Json, arrays: dict[str, BatchArray], cameras: memoryview) -> None:
        self.facts = facts
        self.arrays = arrays
        k, extrinsics = np.split(np.frombuffer(cameras, "<f8").copy(), [9 * len(self)])
        self.K: NDArray[np.float64] = k.reshape(-1, *K_SHAPE)
        """OpenCV's camera matrix of each picture; NaN without a perspective."""
        self.extrinsics: NDArray[np.float64] = extrinsics.reshape(-1, *EXTRINSICS_SHAPE)
        """OpenCV's [R t] of each picture."""

    def __len__(self) -> int:
        return int(self.facts["count"])

    def __getitem__(self, aov: str) -> BatchArray:
        if aov not in self.arrays:
            raise KeyError(f"{aov}: the batch has {list(self.arrays)}")
        return self.arrays[aov]

    def ids(self, aov: str = "object_id") -> BatchArray:
        """An id pass as int32, which PyTorch can index with. It shares the pass's memory."""
        if not holds_ids(aov):
            raise InvalidParamsError(f"{aov} holds no ids")
        array = self[aov]
        return array.view(sys.modules["torch"].int32 if is_tensor(array) else np.int32)

    @property
    def array(self) -> BatchArray:
        """The array of the first pass."""
        if not self.arrays:
            raise InvalidParamsError("the batch has no pictures, since `aov` was empty")
        return next(iter(self.arrays.values()))

    @property
    def labels(self) -> list[list[Label]]:
        """For each picture, an entry for each labelled object."""
        if "labels" not in self.facts:
            raise InvalidParamsError("the batch has no labels; ask for labels=True")
        return list(self.facts["labels"])

    @property
    def user_data(self) -> list[Any]:
        """That of each picture, or None."""
        return list(self.facts.get("user_data", [None] * len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = np.asarray(self.array, dtype)
        return array.copy() if copy else array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    def __repr__(self) -> str:
        size = f"{self.facts['width']} x {self.facts['height']}"
        return f"<Batch of {len(self)}, {size}: {', '.join(self.arrays) or 'no pictures'}>"
