"""NanoVDB files, made in memory, in the layout of version 32."""

import itertools
import struct

import numpy as np

MAGIC = b"NanoVDB0"
VERSION = 32 << 21 | 4 << 10
FLOAT, FOG_VOLUME = 1, 2
HAS_BOX_AND_EXTREMES, BREADTH_FIRST = 2 | 4, 32
GRID_SIZE, TREE_SIZE, ROOT_SIZE, TILE_SIZE = 672, 64, 64, 32
# For leaves, lower nodes and upper nodes: the side in voxels, and the size in bytes.
SIDES = (8, 128, 4096)
SIZES = (2144, 33856, 270400)


class Node:
    """The voxels that are not 0 in one cube, with the nodes of the level below."""

    def __init__(self, level, corner, indices, values):
        self.level, self.corner, self.indices, self.values = level, corner, indices, values
        self.children = split(level - 1, indices, values) if level else []
        self.offset = 0

    def __bytes__(self):
        return inner_bytes(self) if self.level else leaf_bytes(self)


def split(level, indices, values):
    if not len(values):
        return []
    corners = indices // SIDES[level] * SIDES[level]
    order = np.lexsort(corners.T[::-1])
    starts = np.flatnonzero(np.diff(corners[order], axis=0).any(axis=1)) + 1
    return [Node(level, corners[g[0]], indices[g], values[g]) for g in np.split(order, starts)]


def box_of(indices):
    return [*indices.min(axis=0), *indices.max(axis=0)] if len(indices) else [0] * 3 + [-1] * 3


def statistics(values):
    return struct.pack("<2f8x", values.min(), values.max()) if len(values) else bytes(16)


def mask_bytes(flags):
    return np.packbits(flags, axis=None, bitorder="little").tobytes()


def leaf_bytes(leaf):
    table = np.zeros((8, 8, 8), "<f4")
    table[tuple((leaf.indices - leaf.corner).T)] = leaf.values
    head = struct.pack("<3i3BB", *leaf.indices.min(axis=0), *np.ptp(leaf.indices, axis=0), 2)
    return head + mask_bytes(table != 0) + statistics(leaf.values) + table.tobytes()


def inner_bytes(node):
    step = SIDES[node.level - 1]
    table = np.zeros((SIDES[node.level] // step,) * 3, "<i8")
    for child in node.children:
        table[tuple((child.corner - node.corner) // step)] = child.offset - node.offset
    head = struct.pack("<6i8x", *box_of(node.indices)) + bytes(table.size // 8)
    return head + mask_bytes(table != 0) + statistics(node.values) + bytes(16) + table.tobytes()


def tile_bytes(upper):
    x, y, z = (int(index) % 2**32 >> 12 for index in upper.corner)
    return struct.pack("<Qq16x", x << 42 | y << 21 | z, upper.offset)


def tree_bytes(indices, values):
    """Returns it, and the numbers of leaves, lower nodes and upper nodes."""
    uppers = split(2, indices, values)
    lowers = [lower for upper in uppers for lower in upper.children]
    leaves = [leaf for lower in lowers for leaf in lower.children]
    offset = ROOT_SIZE + TILE_SIZE * len(uppers)
    for node in itertools.chain(uppers, lowers, leaves):
        node.offset = offset
        offset += SIZES[node.level]
    counts = [len(leaves), len(lowers), len(uppers)]
    firsts = [TREE_SIZE + nodes[0].offset if nodes else 0 for nodes in (leaves, lowers, uppers)]
    parts = [
        struct.pack("<4Q3I12xQ", *firsts, TREE_SIZE, *counts, len(values)),
        struct.pack("<6iI4x", *box_of(indices), len(uppers)) + statistics(values) + bytes(16),
        *map(tile_bytes, uppers),
        *map(bytes, itertools.chain(uppers, lowers, leaves)),
    ]
    return b"".join(parts), counts


def map_bytes(sizes):
    numbers = np.concatenate([np.diag(sizes).flat, np.diag(1 / sizes).flat, [0, 0, 0, 1]])
    return numbers.astype("<f4").tobytes() + numbers.astype("<f8").tobytes()


def name_hash(name):
    key = 0
    for letter in name:
        key = (key * 67 + letter + (key >> 56)) % 2**64
    return key


def nanovdb_bytes(array_zyx, voxel_size=1.0, origin_index=(0, 0, 0), name="density"):
    """An uncompressed file of one float grid, in which the voxels that are not 0 are active.

    The centre of array_zyx[z, y, x] is at (origin_index + (x, y, z)) * voxel_size.
    """
    array = np.asarray(array_zyx, "<f4").T
    indices = np.argwhere(array) + np.asarray(origin_index, int)
    tree, counts = tree_bytes(indices, array[array != 0])
    sizes = np.full(3, voxel_size, float)
    box = box_of(indices)
    world_box = (np.reshape(box, (2, 3)) + np.array([[0], [1]])).flatten() * np.tile(sizes, 2)
    size, label, no_checksum = GRID_SIZE + len(tree), name.encode(), 2**64 - 1
    flags = HAS_BOX_AND_EXTREMES | BREADTH_FIRST
    parts = [
        struct.pack("<8sIHH", MAGIC, VERSION, 1, 0),
        struct.pack("<4Q2I", size, size, name_hash(label), len(indices), FLOAT, FOG_VOLUME),
        struct.pack("<6d6i3d", *world_box, *box, *sizes),
        struct.pack("<5I16xI", len(label) + 1, *counts, 1, VERSION),
        label + b"\0",
        struct.pack("<8sQ4IQ256s", MAGIC, no_checksum, VERSION, flags, 0, 1, size, label),
        map_bytes(sizes),
        struct.pack("<9d2I32x", *world_box, *sizes, FOG_VOLUME, FLOAT),
        tree,
    ]
    return b"".join(parts)
