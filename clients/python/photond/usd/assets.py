"""The files that layers name, be they outside or inside a USDZ package."""

import io
import os
import posixpath
import zipfile
import zlib
from dataclasses import dataclass

from .channel import ConversionError, File, Importer

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Folder:
    """Where a layer is, and so what its relative paths start from."""

    outside: bytes
    package: zipfile.ZipFile | None = None
    inside: str = ""  # Within the package.


@dataclass(frozen=True)
class Asset:
    folder: Folder
    path: str  # As the layer has it.

    @property
    def is_plain_file(self) -> bool:
        """Whether the importer can read it by its path."""
        return self.folder.package is None and not self.path.endswith("]")

    def identity(self) -> tuple[object, str]:
        """Equal for the usual spellings of one file's path."""
        start = self.folder.inside if self.folder.package else os.fsdecode(self.folder.outside)
        return self.folder.package, posixpath.normpath(posixpath.join(start, self.path))


def _read_member(folder: Folder, path: str) -> tuple[bytes, Folder]:
    """As in USD, a path is tried from the layer's folder, and then from the package's top."""
    assert folder.package
    for start in (folder.inside, ""):
        name = posixpath.normpath(posixpath.join(start, path.replace("\\", "/")))
        try:
            data = folder.package.read(name)
        except KeyError:
            continue
        except _ZIP_FAULTS as error:
            raise ConversionError(f"{path}: the package is damaged: {error}") from None
        return data, Folder(folder.outside, folder.package, posixpath.dirname(name))
    raise ConversionError(f"{path}: the package has no such file")


def _open_package(data: bytes, folder: Folder) -> Folder:
    try:
        return Folder(folder.outside, zipfile.ZipFile(io.BytesIO(data)))
    except _ZIP_FAULTS as error:
        raise ConversionError(f"it is a damaged USDZ package: {error}") from None


def unpack_layer(data: bytes, folder: Folder) -> tuple[bytes, Folder]:
    """A package stands for its first layer. Any other layer is returned as it is."""
    if not data.startswith(b"PK"):
        return data, folder
    top = _open_package(data, folder)
    assert top.package
    for name in top.package.namelist():
        if name.lower().endswith((".usd", ".usda", ".usdc")):
            return _read_member(top, name)
    raise ConversionError("the package has no USD layer")


class Assets:
    def __init__(self, importer: Importer) -> None:
        self._importer = importer
        self._packages: dict[tuple[object, str], Folder] = {}

    def read(self, asset: Asset, is_leaf: bool = True) -> tuple[bytes, Folder]:
        """The asset's bytes, and its own folder."""
        outer, bracket, inner = asset.path.partition("[")
        if bracket and inner.endswith("]") and outer.lower().endswith(".usdz"):
            package = Asset(asset.folder, outer)
            if package.identity() not in self._packages:
                self._packages[package.identity()] = _open_package(*self.read(package))
            return self.read(Asset(self._packages[package.identity()], inner[:-1]))
        if asset.folder.package:
            return _read_member(asset.folder, asset.path)
        file: File = self._importer.open(asset.folder.outside, asset.path, is_leaf)
        return file.data, Folder(file.folder)
