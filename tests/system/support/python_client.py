"""What the tests of the Python package share."""

import json
import os

from harness import BINARIES, ROOT

STUDIO = json.loads((ROOT / "clients/examples/studio.json").read_text())
ENV = {**os.environ, "PYTHONPATH": str(ROOT / "clients/python"), "PHOTOND_BIN": str(BINARIES)}
