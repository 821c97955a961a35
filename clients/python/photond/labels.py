"""What a frame says of each labelled object."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray


class RunLengths(TypedDict):
    """A mask in COCO's run-length encoding, which pycocotools reads."""

    size: list[int]
    """[height, width]."""
    counts: str


class _Identity(TypedDict):
    key: str
    id: int | None
    """None if the object's parts have several."""
    ids: list[int]
    """All of its values in the `object_id` pass."""
    category: int


class Label(_Identity, total=False):
    """One object's entry in `frame.labels`. It has those keys that `labels` asked for."""

    matrix: list[list[float]]
    """The 4 rows of the matrix from object to world."""
    box: list[int] | None
    """[x, y, width, height] around the visible pixels, or None if there are none."""
    amodal_box: list[int] | None
    """The same, as if nothing hid the object."""
    pixels: int
    amodal_pixels: int
    visible_share: float
    mask: RunLengths
    amodal_mask: RunLengths


def _run_lengths(text: str) -> list[int]:
    """Reads COCO's compressed counts.

    Each is a signed number in groups of 5 bits, lowest first, and a sixth bit says that more
    follow. From the fourth on, a count is relative to the one that is two places before it.
    """
    counts: list[int] = []
    value = shift = 0
    for code in text.encode():
        group = code - ord("0")
        value |= (group & 0x1F) << shift
        shift += 5
        if not group & 0x20:
            value -= (1 << shift) if group & 0x10 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def decode_mask(mask: Mapping[str, Any]) -> NDArray[np.bool_]:
    """The runs go down each column in turn, and the first run is outside the mask."""
    counts = _run_lengths(mask["counts"])
    height, width = mask["size"]
    columns = np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height)
    return np.ascontiguousarray(columns.T)
