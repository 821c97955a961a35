"""Arrays on the card, which a daemon on this machine fills. Only NVIDIA's driver is needed."""

import contextlib
import ctypes
import functools
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .blocks import ArrayInterface, Lease
from .errors import DeviceError, OutOfMemoryError
from .values import Json

DLPACK_CPU, DLPACK_CUDA = 1, 2
CUDA_ERROR_OUT_OF_MEMORY = 2
# The driver packs smaller allocations together, and then shares the whole pack.
ALLOCATION_GRANULARITY = 2 << 20


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        error = OutOfMemoryError if status == CUDA_ERROR_OUT_OF_MEMORY else DeviceError
        raise error(f"CUDA's {function} failed in this process, with error {status}")


class Card:
    """A card's primary context, which PyTorch, JAX and CuPy use too."""

    def __init__(self, ordinal: int, device: ctypes.c_int) -> None:
        self.ordinal = ordinal
        self._context = ctypes.c_void_p()
        _call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), device)

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            _call("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))

    def call(self, function: str, *arguments: object) -> None:
        with self._current():
            _call(function, *arguments)


def find_card(uuid: str) -> Card | None:
    """None if this process cannot use that card."""
    count, device = ctypes.c_int(), ctypes.c_int()
    with contextlib.suppress(OSError, DeviceError, OutOfMemoryError):
        _call("cuInit", 0)
        _call("cuDeviceGetCount", ctypes.byref(count))
        for ordinal in range(count.value):
            _call("cuDeviceGet", ctypes.byref(device), ordinal)
            _call("cuDeviceGetUuid_v2", found := ctypes.create_string_buffer(16), device)
            if found.raw.hex() == uuid:
                return Card(ordinal, device)
    return None


def _free(card: Card, pointer: ctypes.c_uint64) -> None:
    with contextlib.suppress(DeviceError):  # A fork has no use of its parent's context.
        card.call("cuMemFree_v2", pointer)


class CardBlock:
    def __init__(self, card: Card, size: int) -> None:
        self.card, self.size = card, size
        pointer, handle = ctypes.c_uint64(), ctypes.create_string_buffer(64)
        whole = ctypes.c_size_t(size + -size % ALLOCATION_GRANULARITY)
        card.call("cuMemAlloc_v2", ctypes.byref(pointer), whole)
        weakref.finalize(self, _free, card, pointer).atexit = False
        card.call("cuIpcGetMemHandle", handle, pointer)
        self.address = pointer.value
        self.handle = handle.raw.hex()


class _DLTensorHead(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
    )


def _tensor_in(capsule: object) -> _DLTensorHead:
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    get_pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    return _DLTensorHead.from_address(get_pointer(capsule, b"dltensor"))


class CudaArray:
    """An array on the card, for `torch.from_dlpack`, `jax.dlpack.from_dlpack` or CuPy.

    `numpy.asarray` copies it to the host.
    """

    def __init__(
        self, lease: Lease[CardBlock], shape: tuple[int, ...], dtype: DTypeLike, offset: int
    ) -> None:
        self._lease, self._offset = lease, offset
        self.shape = shape
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<CudaArray {self.shape} of {self.dtype} on cuda:{self._lease.block.card.ordinal}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)

    def view(self, dtype: DTypeLike) -> "CudaArray":
        """The same memory as another type of the same size."""
        if np.dtype(dtype).itemsize != self.dtype.itemsize:
            raise ValueError(f"{np.dtype(dtype)} has another size than {self.dtype}")
        return CudaArray(self._lease, self.shape, dtype, self._offset)

    @property
    def __cuda_array_interface__(self) -> Json:
        return self._lease.interface(self.shape, self.dtype, self._offset)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("the array is on the card, so NumPy needs a copy")
        block, array = self._lease.block, np.empty(self.shape, self.dtype)
        source = ctypes.c_uint64(block.address + self._offset)
        target = ctypes.c_void_p(array.ctypes.data)
        block.card.call("cuMemcpyDtoH_v2", target, source, ctypes.c_size_t(array.nbytes))
        return np.asarray(array, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._lease.block.card.ordinal

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The daemon has finished writing, so no stream needs to wait."""
        if dl_device and dl_device[0] == DLPACK_CPU and copy is not False:
            return np.asarray(self).__dlpack__()
        if copy or (dl_device and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("the array can only be shared on its card, or copied to the host")
        # NumPy describes the memory without reading it, and its deleter is safe on any thread.
        capsule = np.asarray(ArrayInterface(self.__cuda_array_interface__, self)).__dlpack__()
        tensor = _tensor_in(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule
