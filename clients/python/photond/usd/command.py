"""The program photond-usd: loads its libraries, enters the sandbox, and converts stages."""

import argparse
import contextlib
import os
import resource
import sys

from . import sandbox
from .channel import Importer

PROTOCOL = 1
_MOST_NESTED_CALLS = 4000  # Enough for prims that are nested a thousand deep.
# daemon/import/worker/usd/converter.c turns these statuses into messages.
EXIT_UNCONFINED, EXIT_NO_LIBRARIES, EXIT_OTHER_PROTOCOL, EXIT_OUT_OF_MEMORY = 77, 78, 79, 80


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="photond-usd",
        description="Reads USD files for photond, which runs this program itself. "
        "To render a stage, use: photonctl render FILE.usd",
    )
    for name in ("--protocol", "--ruleset", "--filter"):
        parser.add_argument(name, type=int, help=argparse.SUPPRESS)
    arguments, _ = parser.parse_known_args()
    if arguments.protocol is None:
        parser.error(str(parser.description))
    return arguments


def _limit_memory(most: int) -> None:
    inherited = resource.getrlimit(resource.RLIMIT_DATA)[0]
    most = most if inherited == resource.RLIM_INFINITY else min(most, inherited)
    for limit in (resource.RLIMIT_DATA, resource.RLIMIT_FSIZE):
        with contextlib.suppress(ValueError):  # The inherited limit is lower.
            resource.setrlimit(limit, (most, most))


def _run(arguments: argparse.Namespace) -> int:
    if arguments.protocol != PROTOCOL:
        return EXIT_OTHER_PROTOCOL
    try:
        from pxr import Work

        Work.SetConcurrencyLimit(1)  # A thread that started now would stay outside the sandbox.
        from . import convert
    except ImportError as error:
        print(error, file=sys.stderr)
        return EXIT_NO_LIBRARIES
    try:
        sandbox.enter(arguments.ruleset, arguments.filter, convert.library_folders())
    except OSError as error:
        print(f"photond-usd cannot enter its sandbox: {error}", file=sys.stderr)
        return EXIT_UNCONFINED
    sys.setrecursionlimit(_MOST_NESTED_CALLS)
    importer = Importer()
    try:
        while job := importer.next_job():
            _limit_memory(job.max_import_bytes)
            importer.finish(convert.convert(importer, job))
    except MemoryError:
        return EXIT_OUT_OF_MEMORY
    return 0


def main() -> None:
    status = _run(_parse_arguments())
    sys.stderr.flush()
    os._exit(status)  # Freeing a large stage takes long, and the importer waits for the exit.
