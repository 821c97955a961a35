"""How a batch's arrays reach this process: on the card, in shared memory, or through the socket."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .batch import CAMERA_BYTES, Batch, BatchArray
from .blocks import BlockPool, Lease, MemfdBlock, host_array
from .cuda import CardBlock, CudaArray, find_card
from .errors import InvalidParamsError
from .values import Json

# Sends the batch with further parameters and perhaps a file descriptor. Gives its reply.
Ask = Callable[[Json, int | None], tuple[Json, memoryview]]
MakeArray = Callable[[tuple[int, ...], np.dtype[Any], int], BatchArray]

# Less than this is quicker through the socket.
LEAST_SHARED_BYTES = 1 << 20
# Each shared block holds file descriptors, so batches that are kept must not all have one.
MAX_SHARED_BLOCKS = 8


def _batch(facts: Json, attachment: memoryview, make_array: MakeArray) -> Batch:
    arrays = {
        entry["aov"]: make_array(tuple(entry["shape"]), np.dtype(entry["dtype"]), entry["offset"])
        for entry in facts["arrays"]
    }
    return Batch(facts, arrays, attachment[-facts["count"] * CAMERA_BYTES :])


def _ask_into(lease: Lease[Any], ask: Ask, params: Json) -> tuple[Json, memoryview] | None:
    """None if the daemon cannot reach the memory, as from a container or through a tunnel."""
    try:
        return ask(params, getattr(lease.block, "descriptor", None))
    except BaseException as error:
        lease.spoil()
        if isinstance(error, InvalidParamsError) and error.message.startswith((*params,)):
            return None
        raise


class Transfer:
    """One for each client. It keeps the blocks, and remembers which ways are open."""

    def __init__(self, address: str, hello: Json) -> None:
        self._is_local = sys.platform == "linux" and not address.startswith("tcp:")
        self._uuid = hello.get("device_uuid") if self._is_local else None
        self._memfds = BlockPool(MemfdBlock) if self._is_local else None

    @functools.cached_property
    def _card_blocks(self) -> BlockPool[CardBlock] | None:
        card = find_card(self._uuid) if self._uuid else None
        return BlockPool(functools.partial(CardBlock, card)) if card else None

    @property
    def needs_size(self) -> bool:
        return self._is_local

    def _on_card(self, ask: Ask, size: int) -> Batch | None:
        if self._card_blocks is None:
            return None
        lease = self._card_blocks.lease(size)
        # Kernels that read the block's last batch may still be queued.
        lease.block.card.call("cuCtxSynchronize")
        reply = _ask_into(lease, ask, {"memory": "cuda", "cuda_ipc_handle": lease.block.handle})
        if not reply:
            self._card_blocks = None
        return _batch(*reply, functools.partial(CudaArray, lease)) if reply else None

    def _in_memfd(self, ask: Ask, size: int) -> Batch | None:
        if self._memfds is None or len(self._memfds) >= MAX_SHARED_BLOCKS:
            return None
        lease = self._memfds.lease(size)
        reply = _ask_into(lease, ask, {"memory": "memfd"})
        if not reply:
            self._memfds = None
        return _batch(*reply, functools.partial(host_array, lease)) if reply else None

    def receive(self, ask: Ask, size: int, on_card: bool) -> Batch:
        """`size` is the layout's `array_bytes`, or 0 unless `needs_size`."""
        batch = self._on_card(ask, size) if on_card and size else None
        if batch is None and size >= LEAST_SHARED_BYTES:
            batch = self._in_memfd(ask, size)
        if batch is not None:
            return batch
        facts, data = ask({}, None)
        return _batch(facts, data, lambda shape, dtype, at: np.ndarray(shape, dtype, data, at))
