"""Contact sheets of every public model, as loaded by its path alone and in the studio."""

import io
from pathlib import Path

import numpy as np
from harness import SCENES, Client
from PIL import Image, ImageDraw

SUFFIXES = {".gltf", ".glb", ".obj", ".ply", ".stl", ".fbx", ".dae"}
COLUMNS = 9
CAPTION_HEIGHT = 14


def models() -> list[Path]:
    files = [path for folder in ("formats", "bench") for path in (SCENES / folder).rglob("*")]
    return sorted(path for path in files if path.suffix.lower() in SUFFIXES)


def make_sheet(client: Client, studio: bool, width: int, file: Path) -> str:
    """Writes the sheet, and returns a table row with its darkest and its smallest model."""
    paths, height = models(), width * 9 // 16
    rows = -(-len(paths) // COLUMNS)
    sheet = Image.new("RGB", (COLUMNS * (width + 2), rows * (height + CAPTION_HEIGHT)), "white")
    levels, extents = [], []
    for number, path in enumerate(paths):
        client.call("scene.load", path=str(path), **({"studio": True} if studio else {}))
        size = {"width": width, "height": height}
        frame = client.call("render", **size, spp=16, denoise="builtin", encoding="binary")
        picture = Image.open(io.BytesIO(frame["file"]))
        no_floor = {"patch": {"objects": {"studio_floor": None}}} if studio else {}
        model = client.picture(**size, **no_floor, spp=1, aov="depth") > 0
        name = str(path.relative_to(SCENES))
        shown = np.nonzero(model)
        levels.append((np.asarray(picture)[model].max(axis=1).mean() if model.any() else 0, name))
        extents.append((max(np.ptp(shown, axis=1) / model.shape) if model.any() else 0, name))
        left, top = number % COLUMNS * (width + 2), number // COLUMNS * (height + CAPTION_HEIGHT)
        sheet.paste(picture, (left, top))
        ImageDraw.Draw(sheet).text((left, top + height), path.name[: width // 6], "black")
    sheet.save(file)
    (level, darkest), (extent, smallest) = min(levels), min(extents)
    return f"| {file} | {len(paths)} | {darkest}: {level:.0f} | {smallest}: {extent:.0%} |"


def run(client: Client, shrink: int, folder: Path) -> None:
    print(
        "| sheet | models | darkest: mean level of 255 | smallest: share of the width or height |"
    )
    print("|---|---|---|---|")
    folder.mkdir(parents=True, exist_ok=True)
    for studio, name in [(False, "contact-sheet.png"), (True, "contact-sheet-studio.png")]:
        print(make_sheet(client, studio, 384 // shrink, folder / name), flush=True)
