"""The arguments of a batch: its variants, its poses, and the caller's arrays to fill."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .batch import BatchArray, is_tensor
from .cuda import CudaArray
from .errors import InvalidParamsError
from .params import BatchLayoutParams
from .sweep import snapshot
from .values import Json, as_array, refusal

POSE_BYTES = 16 * 8


def sent_variants(variants: object, send_files: Callable[[Mapping[str, Any]], Json]) -> list[Json]:
    """Each variant of a generator is copied as it is read, since the generator may reuse it."""
    if isinstance(variants, Mapping) or not isinstance(variants, Iterable):
        raise InvalidParamsError("variants: it must be a series of dicts")
    is_settled, sent = isinstance(variants, list | tuple), []
    for index, variant in enumerate(variants):
        try:
            if not isinstance(variant, dict | Mapping):
                raise InvalidParamsError(f"it must be a dict, not {type(variant).__name__}")
            sent.append(send_files(variant if is_settled else snapshot(variant)))
        except InvalidParamsError as error:
            raise InvalidParamsError(f"variants[{index}]: {error.message}") from None
    return sent


def layout_params(params: Json) -> Json:
    """The parameters of `batch.layout` for those of a batch."""
    count = params["bytes"] // POSE_BYTES if "bytes" in params else len(params["variants"])
    known = BatchLayoutParams.__annotations__
    return {key: value for key, value in params.items() if key in known} | {"count": count}


def passes_of(params: Json) -> list[str]:
    aov = params.get("aov", "color")
    return [aov] if isinstance(aov, str) else list(aov)


def poses_as_bytes(poses: object) -> memoryview:
    try:
        array = as_array(poses, ("poses",)) if hasattr(poses, "shape") else np.asarray(poses)
    except ValueError:
        raise refusal(("poses",), "the matrices differ in shape") from None
    if array.dtype.kind not in "fiu" or array.shape[1:] != (4, 4) or not len(array):
        raise refusal(("poses",), f"it has {array.shape} of {array.dtype}, not (N, 4, 4) numbers")
    return np.ascontiguousarray(array, "<f8").data.cast("B")


def wants_card(out: object) -> bool:
    arrays = out.values() if isinstance(out, Mapping) else [out]
    return any(getattr(array, "is_cuda", False) for array in arrays)


def _check_target(name: str, target: Any, array: Json) -> None:
    if not is_tensor(target) and not (isinstance(target, np.ndarray) and target.flags.writeable):
        raise InvalidParamsError(f"{name}: it must be a writable NumPy array or a PyTorch tensor")
    shape, dtype = tuple(target.shape), str(target.dtype).removeprefix("torch.")
    if shape != tuple(array["shape"]) or dtype not in (array["dtype"], _signed(array["dtype"])):
        raise InvalidParamsError(
            f"{name}: it has {shape} of {dtype}, "
            f"and {array['aov']} needs {tuple(array['shape'])} of {array['dtype']}"
        )


def _signed(dtype: str) -> str:
    return "int32" if dtype == "uint32" else dtype


def targets_of(out: object, passes: list[str], layout: Json) -> dict[str, BatchArray]:
    """The caller's array for each pass that has one. A single array is for the first pass."""
    targets = dict(out) if isinstance(out, Mapping) else dict(zip(passes, [out], strict=False))
    arrays = {array["aov"]: array for array in layout["arrays"]}
    for aov, target in targets.items():
        name = f"out.{aov}" if isinstance(out, Mapping) else "out"
        if aov not in arrays:
            raise InvalidParamsError(f"{name}: the batch has only {list(arrays)}")
        _check_target(name, target, arrays[aov])
    return targets


def copy_into(target: BatchArray, array: NDArray[Any] | CudaArray) -> BatchArray:
    same_bits = array.view(str(target.dtype).removeprefix("torch."))
    if is_tensor(target):
        target.copy_(sys.modules["torch"].from_dlpack(same_bits))
    else:
        np.copyto(target, np.asarray(same_bits))
    return target
