"""Builds the add-on's extension zip, with the Python client in it as a wheel."""

import argparse
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent

# Blender lists only extensions under the GPL, which the MIT licence of the sources allows.
MANIFEST = """\
schema_version = "1.0.0"
id = "photond"
version = "{version}"
name = "photond"
tagline = "Render with the photond path tracer, here or on another machine"
maintainer = "The photond authors"
type = "add-on"
tags = ["Render"]
blender_version_min = "4.5.0"
license = ["SPDX:GPL-3.0-or-later"]
wheels = ["./wheels/{wheel}"]

[permissions]
network = "Send scenes to a daemon on another machine"
files = "Keep baked textures, and export scenes"
"""


def build(folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as wheels:
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--wheel-dir", wheels, HERE.parent / "python"], check=True)
        (wheel,) = Path(wheels).iterdir()
        version = wheel.name.split("-")[1]
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"photond-blender-{version}.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(
                "blender_manifest.toml", MANIFEST.format(version=version, wheel=wheel.name)
            )
            archive.write(wheel, f"wheels/{wheel.name}")
            archive.write(HERE.parents[1] / "LICENSE", "LICENSE")
            for source in sorted(HERE.glob("photond_blender/*.py")):
                archive.write(source, source.name)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("dist"), help="by default dist"
    )
    print(build(parser.parse_args().folder))
