"""The build back end of the repository's root, so that pip needs no `#subdirectory=`."""

import os

from flit_core.buildapi import *  # noqa: F403

os.chdir(os.path.dirname(os.path.abspath(__file__)))
