"""The memory that a reply's bytes are read into, and which its arrays then use."""

from collections.abc import Callable

import numpy as np

from .values import Json

# Given a reply that has `bytes`, this gives the memory for those bytes, in their order.
Buffers = Callable[[Json], list[memoryview]]

# JAX and TensorFlow copy an array that is less aligned. An NPY's header keeps the alignment.
ALIGNMENT = 64


def aligned(size: int) -> memoryview:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory.data[start : start + size]


def output_facts(frame: Json) -> list[Json]:
    """A frame without `outputs` describes its one file itself."""
    return list(frame.get("outputs", [frame]))


def one_buffer(reply: Json) -> list[memoryview]:
    return [aligned(reply["bytes"])]


def buffer_for_each_output(frame: Json) -> list[memoryview]:
    """Each file is then aligned, and an array that is kept holds no other file's memory."""
    return [aligned(facts["bytes"]) for facts in output_facts(frame)]
