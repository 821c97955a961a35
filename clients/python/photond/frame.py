"""A frame as the daemon sends it, and its files as NumPy arrays."""

import contextlib
import functools
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import preview
from .errors import Error, InvalidParamsError
from .files import AnyPath, Bytes, format_of, write_whole
from .wire import NOTHING, Json


@functools.lru_cache(maxsize=256)
def _npy_layout(header: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Cached: a sweep's headers are alike, and parsing one costs more than a small picture."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    return shape, dtype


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
        """An NPY's array, which shares `data`; or, with Pillow, a PNG's or JPEG's bytes."""
        if self.format == "npy":
            start = 10 + int.from_bytes(self.data[8:10], "little")
            shape, dtype = _npy_layout(bytes(self.data[:start]))
            return np.ndarray(shape, dtype, self.data, start)
        if self.format not in ("png", "jpeg"):
            raise InvalidParamsError(f'"{self.format}" gives no array; ask for format="npy"')
        from PIL import Image

        return np.array(Image.open(io.BytesIO(self.data)))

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
        attachment: Bytes = NOTHING,
        index: int = 0,
        variant: Mapping[str, Any] | None = None,
        error: Error | None = None,
    ) -> None:
        self._facts = facts
        self._attachment = attachment
        self.index = index
        self._variant = self._original = variant or {}
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        attachment = bytearray(self._attachment)
        return Frame, (self._facts, attachment, self.index, self.variant, self.error)

    @property
    def variant(self) -> Mapping[str, Any]:
        """As it was rendered: the caller's own object while that is unchanged, or else a copy."""
        with contextlib.suppress(ValueError):  # The caller has put an array in the original.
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

    @functools.cached_property
    def outputs(self) -> list[Output]:
        rest, outputs = memoryview(self._attachment), []
        for facts in self.facts.get("outputs", [self.facts]):
            outputs.append(Output(facts, rest[: facts["bytes"]]))
            rest = rest[facts["bytes"] :]
        return outputs

    def output(self, aov: str) -> Output:
        """The first output that is this pass."""
        for output in self.outputs:
            if output.aov == aov:
                return output
        raise KeyError(f"{aov}: the frame has {[output.aov for output in self.outputs]}")

    def __getitem__(self, aov: str) -> NDArray[Any]:
        return self.output(aov).array

    @property
    def array(self) -> NDArray[Any]:
        """The first output's array. `data` and `save` use the first output too."""
        return self.outputs[0].array

    @property
    def data(self) -> memoryview:
        return self.outputs[0].data

    def save(self, path: AnyPath) -> None:
        self.outputs[0].save(path)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = np.asarray(self.array, dtype)
        return array.copy() if copy else array

    def __repr__(self) -> str:
        if self.error:
            return f"<Frame {self.index} failed: {self.error}>"
        files = ", ".join(f"{output.aov} as {output.format}" for output in self.outputs)
        return f"<Frame {self.width} x {self.height}, {self.spp} spp: {files}>"

    def _repr_png_(self) -> bytes | None:
        return None if self.error else self.outputs[0]._repr_png_()

    def _repr_jpeg_(self) -> bytes | None:
        return None if self.error else self.outputs[0]._repr_jpeg_()


def _needs_outputs(params: Mapping[str, Any]) -> bool:
    """Whether `aov` lists passes that must each get a file, since only an EXR holds several."""
    is_list = isinstance(params.get("aov"), list | tuple)
    return is_list and params.get("format") != "exr" and "outputs" not in params


def picture_params(params: Mapping[str, Any]) -> Json:
    """With this package's defaults: binary NPY, and an output for each of several passes."""
    full = {"format": "npy", **params, "encoding": "binary"}
    if _needs_outputs(full):
        full["outputs"] = [{"aov": aov} for aov in full.pop("aov")]
    return full


def variant_params(variant: Mapping[str, Any], sweep: Mapping[str, Any]) -> Json:
    """A variant whose own `aov` replaces the outputs that `picture_params` makes of `sweep`."""
    own = dict(variant)
    if "aov" not in own or "outputs" in own:
        return own
    if _needs_outputs({**sweep, **own}):
        own["outputs"] = [{"aov": aov} for aov in own.pop("aov")]
    elif _needs_outputs(sweep):
        own["outputs"] = [{"aov": own.pop("aov")}]
    return own
