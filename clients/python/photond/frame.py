"""A frame as the daemon sends it, and its files as NumPy arrays."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import pictures, preview
from .buffers import buffer_for_each_output, output_facts
from .errors import Error, InvalidParamsError
from .files import AnyPath, Bytes, format_of, write_whole
from .labels import Label, decode_mask
from .passes import holds_ids
from .values import LISTS
from .wire import NOTHING, Json


class Output:
    """One file of a frame."""

    def __init__(self, facts: Json, data: Bytes) -> None:
        self.format: str = facts["format"]
        self.aov: str | list[str] = facts.get("aov", "color")
        self.facts = facts
        self.data = memoryview(data)

    @property
    def names(self) -> dict[int, str]:
        """For an id pass, the key of each id that it shows."""
        names = self.facts.get("names", {}) if isinstance(self.aov, str) else {}
        return {int(number): key for number, key in names.items()}

    @property
    def array(self) -> NDArray[Any]:
        """An NPY's array, which shares `data`; or, with Pillow, a PNG's or JPEG's values."""
        if self.format == "npy":
            return pictures.npy_array(self.data)
        if self.format not in ("png", "jpeg"):
            raise InvalidParamsError(f'"{self.format}" gives no array; ask for format="npy"')
        return pictures.decoded_array(self.data)

    @property
    def ids(self) -> NDArray[np.int32]:
        """An id pass as int32, which PyTorch can index with. An NPY's ids share `data`."""
        if not holds_ids(str(self.aov)) or self.format == "jpeg":
            raise InvalidParamsError(f'{self.aov} as "{self.format}" holds no ids')
        array = self.array
        if array.ndim == 3:  # A PNG of 8 bits holds an id as 0xRRGGBB.
            return np.asarray(array[..., :3] @ [1 << 16, 1 << 8, 1], np.int32)
        return array.view(np.int32) if self.format == "npy" else array.astype(np.int32)

    def save(self, path: AnyPath) -> None:
        """Writes the file, whole or not at all, and makes its folder."""
        if (wanted := format_of(path)) != self.format:
            raise InvalidParamsError(
                f'{path}: the picture is "{self.format}"; ask for format="{wanted}"'
            )
        write_whole(Path(path), self.data)

    def _repr_png_(self) -> bytes | None:
        if self.format == "npy":
            return preview.png(self.array, str(self.aov))
        return bytes(self.data) if self.format == "png" else None

    def _repr_jpeg_(self) -> bytes | None:
        return bytes(self.data) if self.format == "jpeg" else None


class Frame:
    """A picture and its facts. `frame["depth"]` is the array of one pass.

    A sweep's variant that failed has an `error`, which any use of its picture raises.
    """

    def __init__(
        self,
        facts: Json,
        attachment: Bytes | list[memoryview] = NOTHING,
        index: int = 0,
        variant: Mapping[str, Any] | None = None,
        error: Error | None = None,
    ) -> None:
        """`attachment` has the bytes of all files, either joined or in a buffer for each."""
        self._facts = facts
        self._attachment = attachment
        self.index = index
        self._variant = self._original = variant or {}
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        files = self._attachment
        joined = b"".join(files if isinstance(files, list) else [files])
        return Frame, (self._facts, joined, self.index, self.variant, self.error)

    @property
    def variant(self) -> Mapping[str, Any]:
        """As it was rendered: the caller's own object while that is unchanged, or else a copy."""
        with contextlib.suppress(ValueError, RuntimeError):  # The original now holds an array.
            if self._original is self._variant or self._original == self._variant:
                return self._original
        return self._variant

    @variant.setter
    def variant(self, variant: Mapping[str, Any]) -> None:
        self._variant = self._original = variant

    @property
    def facts(self) -> Json:
        """The daemon's whole description of the frame."""
        if self.error:
            raise self.error
        return self._facts

    @property
    def width(self) -> int:
        return int(self.facts["width"])

    @property
    def height(self) -> int:
        return int(self.facts["height"])

    @property
    def spp(self) -> int:
        return int(self.facts["spp"])

    @property
    def camera(self) -> Json:
        return dict(self.facts["camera"])

    @property
    def pose(self) -> NDArray[np.float64]:
        """The 4 x 4 matrix from camera to world. The camera looks down -Z, with +Y up."""
        return np.array(self.camera["matrix"], np.float64).reshape(4, 4).T

    @property
    def K(self) -> NDArray[np.float64] | None:
        """OpenCV's 3 x 3 camera matrix, or None unless the projection is a perspective."""
        return None if self.facts["K"] is None else np.array(self.facts["K"], np.float64)

    @property
    def extrinsics(self) -> NDArray[np.float64]:
        """OpenCV's 3 x 4 matrix [R t] from world to camera, which looks down +Z with +Y down."""
        return np.array(self.facts["extrinsics"], np.float64)

    @property
    def user_data(self) -> Any:
        """That of the request or the variant, or None. A variant that failed has it too."""
        own = self._variant if isinstance(self._variant, Mapping) else {}
        return self._facts.get("user_data", own.get("user_data"))

    @property
    def labels(self) -> list[Label]:
        """An entry for each labelled object."""
        if "labels" not in self.facts:
            raise InvalidParamsError("the frame has no labels; ask for labels=True")
        return list(self.facts["labels"])

    def label(self, key: str) -> Label:
        """The entry of the object that has this key."""
        for label in self.labels:
            if label["key"] == key:
                return label
        raise KeyError(f"{key}: no label of the frame has this key")

    def _mask(self, label: str | Label, kind: str) -> NDArray[np.bool_]:
        entry: Mapping[str, Any] = self.label(label) if isinstance(label, str) else label
        if kind not in entry:
            raise InvalidParamsError(f'the label has no such mask; add "{kind}" to `labels`')
        return decode_mask(entry[kind])

    def mask(self, label: str | Label) -> NDArray[np.bool_]:
        """The pixels where an object is visible. `label` is its entry, or its key."""
        return self._mask(label, "mask")

    def amodal_mask(self, label: str | Label) -> NDArray[np.bool_]:
        """The pixels that an object would cover if nothing hid it."""
        return self._mask(label, "amodal_mask")

    def _files(self) -> list[memoryview]:
        if not isinstance(self._attachment, list):
            rest, files = memoryview(self._attachment), buffer_for_each_output(self.facts)
            for file in files:
                file[:], rest = rest[: len(file)], rest[len(file) :]
            self._attachment = files
        return self._attachment

    @functools.cached_property
    def outputs(self) -> list[Output]:
        return [Output(*each) for each in zip(output_facts(self.facts), self._files(), strict=True)]

    @property
    def _first(self) -> Output:
        if not self.outputs:
            raise InvalidParamsError("the frame has no picture, since `outputs` was empty")
        return self.outputs[0]

    def output(self, aov: str) -> Output:
        """The first output that is this pass."""
        for output in self.outputs:
            if output.aov == aov:
                return output
        raise KeyError(f"{aov}: the frame has {[output.aov for output in self.outputs]}")

    def __getitem__(self, aov: str) -> NDArray[Any]:
        return self.output(aov).array

    def ids(self, aov: str = "object_id") -> NDArray[np.int32]:
        """An id pass as int32, which PyTorch can index with."""
        return self.output(aov).ids

    @property
    def array(self) -> NDArray[Any]:
        """The first output's array. `data` and `save` use the first output too."""
        return self._first.array

    @property
    def data(self) -> memoryview:
        return self._first.data

    def save(self, path: AnyPath) -> None:
        self._first.save(path)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = np.asarray(self.array, dtype)
        return array.copy() if copy else array

    def __repr__(self) -> str:
        if self.error:
            return f"<Frame {self.index} failed: {self.error}>"
        files = ", ".join(f"{output.aov} as {output.format}" for output in self.outputs)
        return f"<Frame {self.width} x {self.height}, {self.spp} spp: {files or 'no picture'}>"

    def _repr_png_(self) -> bytes | None:
        return None if self.error or not self.outputs else self._first._repr_png_()

    def _repr_jpeg_(self) -> bytes | None:
        return None if self.error or not self.outputs else self._first._repr_jpeg_()


def _needs_outputs(params: Mapping[str, Any]) -> bool:
    """Whether `aov` lists passes that must each get a file, since only an EXR holds several."""
    is_list = isinstance(params.get("aov"), LISTS)
    return is_list and params.get("format") != "exr" and "outputs" not in params


def _output_for_each(passes: Sequence[str]) -> list[Json]:
    """Beside `denoised` the colour stays raw, as it does in an EXR."""
    raw = ("color", "alpha") if "denoised" in passes else ()
    return [{"aov": aov, "denoise": False} if aov in raw else {"aov": aov} for aov in passes]


def picture_params(params: Mapping[str, Any]) -> Json:
    """With this package's defaults: binary NPY, and an output for each of several passes."""
    full = {"format": "npy", **params, "encoding": "binary"}
    if _needs_outputs(full):
        full["outputs"] = _output_for_each(full.pop("aov"))
    return full


def variant_params(variant: Mapping[str, Any], sweep: Mapping[str, Any]) -> Json:
    """A variant whose own `aov` replaces the outputs that `picture_params` makes of `sweep`."""
    own = dict(variant)
    if "aov" not in own or "outputs" in own:
        return own
    if _needs_outputs({**sweep, **own}):
        own["outputs"] = _output_for_each(own.pop("aov"))
    elif _needs_outputs(sweep):
        own["outputs"] = [{"aov": own.pop("aov")}]
    return own
