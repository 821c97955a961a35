"""The build back end of the repository's root.

scikit-build-core builds a wheel with the daemon, as the root's pyproject.toml describes it. Where
that fails, flit builds the client alone from this folder, as it does every editable install.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

from flit_core import buildapi as client_alone
from scikit_build_core import build as with_daemon

build_sdist = with_daemon.build_sdist


def _in_this_folder(hook: Callable[..., str], output: str) -> str:
    output = os.path.abspath(output)
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    return hook(output)


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    if sys.platform != "linux":
        return []
    return with_daemon.get_requires_for_build_wheel(config_settings)


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    if sys.platform == "linux":
        try:
            return with_daemon.build_wheel(wheel_directory, config_settings)
        except (Exception, SystemExit) as error:  # scikit-build-core exits if CMake fails.
            if os.environ.get("PHOTOND_REQUIRE_DAEMON"):
                raise
            print(f"photond: the daemon was not built ({error!r}), so this is the client alone")
    return _in_this_folder(client_alone.build_wheel, wheel_directory)


def build_editable(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    return _in_this_folder(client_alone.build_editable, wheel_directory)
