"""An environment in which a daemon finds an NVIDIA driver that it cannot use, on any machine."""

import os

from harness import BINARIES

_FOLDERS = [str(BINARIES / "mock_driver"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
OLD_DRIVER = {"LD_LIBRARY_PATH": os.pathsep.join(_FOLDERS), "PHOTOND_DEVICE": "auto"}
