"""Memory that a daemon on this machine writes a batch into. Blocks are reused, since the first use
of fresh memory costs more than rendering into it."""

import contextlib
import mmap
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .values import Json

# A loop holds the last batch while it asks for the next, so it alternates between two blocks.
MAX_IDLE = 2


class Block(Protocol):
    size: int
    address: int


B = TypeVar("B", bound=Block)

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


if sys.platform == "linux":
    os.register_at_fork(before=_count_fork)


class Lease(Generic[B]):
    """The use of a block. Each array in the block refers to the lease, and so keeps it."""

    def __init__(self, block: B) -> None:
        self.block = block
        self._ending: Callable[[], object] = lambda: None

    def interface(self, shape: tuple[int, ...], dtype: np.dtype[np.generic], offset: int) -> Json:
        """An array in the block, as NumPy's and CUDA's array interfaces describe it."""
        data = (self.block.address + offset, False)
        return {"version": 3, "shape": shape, "typestr": dtype.str, "data": data}

    def spoil(self) -> None:
        """Keeps the block from being reused: the daemon may still write to it."""
        self._ending()


class BlockPool(Generic[B]):
    def __init__(self, allocate: Callable[[int], B]) -> None:
        self._allocate = allocate
        self._idle: list[B] = []
        self._forks = _forks
        self._leases: weakref.WeakSet[Lease[B]] = weakref.WeakSet()

    def __len__(self) -> int:
        """The number of blocks in use."""
        return len(self._leases)

    def _give_back(self, block: B, forks: int) -> None:
        if forks == _forks:  # Otherwise another process may still read the block.
            self._idle.append(block)
            del self._idle[:-MAX_IDLE]

    def _take(self, size: int) -> B:
        if self._forks != _forks:
            self._forks, self._idle = _forks, []
        with contextlib.suppress(IndexError):
            while not size <= (block := self._idle.pop()).size <= 2 * size:
                pass
            return block
        return self._allocate(size)

    def lease(self, size: int) -> Lease[B]:
        lease = Lease(self._take(size))
        ending = weakref.finalize(lease, self._give_back, lease.block, _forks)
        lease._ending = ending.detach
        self._leases.add(lease)
        return lease


class MemfdBlock:
    """Host memory that is shared by its file descriptor. It needs Linux."""

    def __init__(self, size: int) -> None:
        import fcntl

        self.size = size
        self.descriptor = os.memfd_create("photond-batch", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        weakref.finalize(self, os.close, self.descriptor)
        os.ftruncate(self.descriptor, size)
        fcntl.fcntl(self.descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        self._bytes = np.frombuffer(mmap.mmap(self.descriptor, size), np.uint8)
        self.address: int = self._bytes.ctypes.data


class ArrayInterface:
    """What NumPy makes an array of, without reading its memory. The array keeps `owner`."""

    def __init__(self, interface: Json, owner: object) -> None:
        self.__array_interface__ = interface
        self._owner = owner


def host_array(
    lease: Lease[MemfdBlock], shape: tuple[int, ...], dtype: np.dtype[Any], offset: int
) -> NDArray[Any]:
    return np.asarray(ArrayInterface(lease.interface(shape, dtype, offset), lease))
