"""How far photond's picture of a scene agrees with Cycles', in figures and by eye."""

import numpy as np
from PIL import Image

from .efficiency import block_means
from .stage import Array


def agreement(ours: Array, theirs: Array, block: int) -> tuple[float, float]:
    """The ratio of their means, and the blocks' mean difference over Cycles' mean."""
    difference = np.abs(block_means(ours - theirs, block)).sum() / block_means(theirs, block).sum()
    return float(ours.sum() / theirs.sum()), float(difference)


def side_by_side(pairs: list[tuple[Array, Array]]) -> Image.Image:
    """A row for each pair: photond, Cycles, and four times their difference."""
    rows = []
    for pair in pairs:
        left, right = (np.clip(picture, 0, 1) ** (1 / 2.2) for picture in pair)
        rows.append(np.hstack([left, right, np.minimum(4 * np.abs(left - right), 1)]))
    return Image.fromarray(np.round(255 * np.vstack(rows)).astype(np.uint8))
