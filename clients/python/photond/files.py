"""Local files: their formats, and writing them whole or not at all."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from .errors import InvalidParamsError

AnyPath = str | os.PathLike[str]
Bytes = bytes | bytearray | memoryview

FORMATS = {".jpg": "jpeg"} | {f".{f}": f for f in ("png", "jpeg", "exr", "hdr", "npy", "film")}


def format_of(path: AnyPath) -> str:
    try:
        return FORMATS[Path(path).suffix.lower()]
    except KeyError:
        raise InvalidParamsError(f"{path}: the name must end in {', '.join(FORMATS)}") from None


def as_folders(assets: AnyPath | Iterable[AnyPath]) -> list[AnyPath]:
    """A string is one folder, and not a series of folders with one letter each."""
    return [assets] if isinstance(assets, str | os.PathLike) else list(assets)


def write_whole(path: Path, content: Bytes) -> None:
    path = path.resolve()  # Replace a link's target, and not the link.
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".photond-{secrets.token_hex(8)}.part")
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)
