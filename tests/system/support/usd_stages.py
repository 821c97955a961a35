"""Writes USD stages, and puts the converter where a daemon finds it."""

import os
import sys
from pathlib import Path

from harness.daemon import ROOT


def converter_environment(folder: Path, prelude: str = "") -> dict[str, str]:
    """Writes the script that pip would, after `prelude`, and gives a PATH that starts with it."""
    folder.mkdir(exist_ok=True)
    script = folder / "photond-usd"
    script.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(ROOT / 'clients/python')!r})\n"
        f"{prelude}\nfrom photond.usd.command import main\nmain()\n"
    )
    script.chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
