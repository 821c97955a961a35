"""The scene and the options that the examples share."""

import argparse
from pathlib import Path

STUDIO = Path(__file__).with_name("studio.json")


def options(description: str | None, output: str, count: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("-o", "--output", type=Path, default=Path(output))
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--size", type=int, default=256, help="of one picture, in pixels")
    parser.add_argument("--spp", type=int, default=64)
    return parser.parse_args()
