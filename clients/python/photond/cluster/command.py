"""Renders an animation, or one large frame in parts, on a Dask cluster."""

import argparse
import asyncio
import contextlib
import fractions
import json
import logging
import re
import sys
import warnings
from typing import TYPE_CHECKING, Any

from .. import __version__
from ..errors import Error, InvalidParamsError, UnreachableError
from ..files import format_of
from ..wire import Json

if TYPE_CHECKING:
    from .farm import Report

EXIT_FAILED, EXIT_USAGE, EXIT_UNREACHABLE, EXIT_INTERRUPTED = 1, 2, 3, 130
MAX_FRAMES = 1_000_000
CAMERA_KEYS = (
    *("position", "target", "up", "fov", "aperture", "focus_distance"),
    *("projection", "matrix", "extrinsics", "intrinsics", "name"),
)
# Keys whose values are always strings, even if they look like numbers.
TEXT_KEYS = ("name", "look")
OWN_KEYS = ("scene", "output", "frames", "fps", "fixed_seed", "batch", "parts", "by", "progress")


def frame_list(text: str) -> list[int]:
    numbers: list[int] = []
    for item in re.sub(r"\s", "", text).split(","):
        found = re.fullmatch(r"(-?\d{1,9})(?:(?:-|\.\.)(-?\d{1,9})(?:[:x](-?\d+))?)?", item)
        if not found:
            raise argparse.ArgumentTypeError(f'"{item}" is not N, FIRST-LAST or FIRST-LAST:STEP')
        first, last, step = int(found[1]), int(found[2] or found[1]), int(found[3] or 1)
        if step == 0 or (step < 0 and last > first):
            raise argparse.ArgumentTypeError(f'"{item}": the step does not lead to the last')
        more = range(first, last + 1, abs(step)) or range(first, last - 1, -abs(step))
        if len(numbers) + len(more) > MAX_FRAMES:
            raise argparse.ArgumentTypeError(f"one command takes at most {MAX_FRAMES}")
        numbers += more
    return numbers


def rate(text: str) -> float:
    with contextlib.suppress(ValueError, ZeroDivisionError, OverflowError):
        if (fps := float(fractions.Fraction(text))) > 0:
            return fps
    raise argparse.ArgumentTypeError(f'"{text}" is not a positive number or a fraction')


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(text)
    if text.startswith(("{", "[")):
        raise InvalidParamsError(f"{text}: it is not JSON")
    if "," in text:
        return [_value(item) for item in text.split(",")]
    with contextlib.suppress(ValueError):
        return float(text)
    return text


def parameters(words: list[str]) -> Json:
    params: Json = {}
    for word in words:
        key, equals, text = word.partition("=")
        *outer, last = path = key.replace("-", "_").split(".")
        if not equals or not key:
            raise InvalidParamsError(f'"{word}" is not KEY=VALUE')
        if path[0] in OWN_KEYS:
            raise InvalidParamsError(f"{key}: it is no parameter of the picture; see --help")
        parent = params
        for name in ["camera", *outer] if path[0] in CAMERA_KEYS else outer:
            if not isinstance(parent := parent.setdefault(name, {}), dict):
                raise InvalidParamsError(f"{key}: {name} is not an object")
        parent[last] = text if last in TEXT_KEYS else _value(text)
    if isinstance(params.get("passes"), str):
        params["passes"] = [params["passes"]]
    return params


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="photond-cluster", description=__doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model or a scene document")
    add("words", metavar="KEY=VALUE", nargs="*", help="parameters of render, such as spp=64")
    add("-o", "--output", metavar="FILE", required=True, help="with #### for a frame's number")
    add("--frames", type=frame_list, help="such as 1-240, 1-240:10 or 3,8-12; without it, a still")
    add("--fps", type=rate, help="frame N is at time + N / fps (24)")
    add("--fixed-seed", action="store_true", default=None, help="not seed + N for frame N")
    add("--batch", type=int, help="frames in each task (1)")
    add("--parts", type=int, help="of a still (4 for each worker)")
    add("--by", choices=["regions", "samples"], help="how a still is split (regions)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler's; without it, a local cluster")
    add("--workers", type=int, help="in a local cluster (one for each GPU)")
    add(
        "--shared-disk",
        action=argparse.BooleanOptionalAction,
        help="workers read and write this machine's paths (only in a local cluster)",
    )
    add("--assets", metavar="DIR", action="append", default=[], help="a folder of more files")
    add("--device", choices=["auto", "cpu", "cuda"], help="the daemons' (auto)")
    add("--daemon", metavar="KEY=VALUE", action="append", default=[], help="a daemon's setting")
    add("--strict", action="store_true", help="the model's warnings are errors")
    add("-q", "--quiet", action="store_true", help="no progress bar or summary")
    add("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _given(args: argparse.Namespace, *names: str) -> Json:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _render(args: argparse.Namespace) -> "Report":
    of_frames, of_still = _given(args, "fps", "fixed_seed", "batch"), _given(args, "parts", "by")
    if wrong := of_still if args.frames else of_frames:
        name = next(iter(wrong)).replace("_", "-")
        raise InvalidParamsError(f"--{name} is only for {'a still' if args.frames else '--frames'}")
    format_of(args.output)
    params: Json = parameters(args.words) | {"progress": False if args.quiet else None}
    daemon = _given(args, "device") | dict(word.partition("=")[::2] for word in args.daemon)
    from .farm import Farm

    with Farm(
        args.scheduler, workers=args.workers, shared_disk=args.shared_disk, daemon=daemon
    ) as farm:
        if not farm.dask.nthreads():
            _say("waiting for a worker")
        scene = farm.load(args.model, assets=args.assets, strict=args.strict)
        if args.frames:
            return farm.animate(scene, args.frames, args.output, **of_frames, **params)
        return farm.split(scene, args.output, **of_still, **params)


def _say(text: object) -> None:
    print("photond-cluster:", re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text)), file=sys.stderr)


def is_news(record: logging.LogRecord) -> bool:
    """Dask leaves a timer on a closed connection, and asyncio reports it if the loop stops then."""
    timed_out = record.exc_info and isinstance(record.exc_info[1], asyncio.TimeoutError)
    return not (timed_out and "never retrieved" in record.getMessage())


def main() -> int:
    args = _parser().parse_intermixed_args()
    logging.getLogger("asyncio").addFilter(is_news)
    warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
    try:
        report = _render(args)
    except ModuleNotFoundError as error:
        _say(f"{error}; install photond[cluster]")
        return EXIT_FAILED
    except Error as error:
        _say(f"{error} [{error.kind}]")
        if isinstance(error, UnreachableError):
            return EXIT_UNREACHABLE
        return EXIT_USAGE if isinstance(error, InvalidParamsError) else EXIT_FAILED
    except OSError as error:
        _say(error)
        return EXIT_FAILED
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    for number, failure in sorted(report.failed.items()):
        _say(f"frame {number}: {failure} [{failure.kind}]")
    if not args.quiet:
        counts = map(len, (report.rendered, report.skipped, report.failed))
        print("{} rendered, {} skipped, {} failed".format(*counts))
    return EXIT_FAILED if report.failed else 0
