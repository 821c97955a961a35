"""Renders an animation, or one large frame in parts, on a Dask cluster."""

import argparse
import asyncio
import contextlib
import fractions
import logging
import os
import re
import sys
import warnings
from typing import TYPE_CHECKING, Any, NoReturn

from .. import __version__
from ..errors import Error, InvalidParamsError, UnreachableError, printable
from ..files import format_of
from ..wire import Json
from .words import is_assignment, parameters, with_values

if TYPE_CHECKING:
    from .farm import Report

EXIT_FAILED, EXIT_USAGE, EXIT_UNREACHABLE, EXIT_INTERRUPTED = 1, 2, 3, 130
MAX_FRAMES = 1_000_000
# Options that photonctl has as parameters, so that KEY=VALUE must work for them too.
ALSO_PARAMETERS = ("frames", "fps", "fixed_seed", "strict", "studio")
LIST_SETTINGS = ("assets", "listen", "allowed_hosts", "allowed_origins")
PARAMETERS_HELP = (
    "A PARAMETER is one of render's, or a key of the camera, written as for photonctl: spp=64, "
    "--spp 64, --denoise, aov=color,depth, camera.fov=40, patch=@patch.json or '{\"spp\":64}'."
)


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


class _Parser(argparse.ArgumentParser):
    """Knows the command's own options. Every other word is the MODEL or a parameter."""

    def __init__(self) -> None:
        self._options: dict[str, argparse.Action] = {}
        usage = "%(prog)s MODEL -o FILE [OPTION]... [PARAMETER]..."
        super().__init__("photond-cluster", usage, __doc__, PARAMETERS_HELP)

    def add_argument(self, *names: str, **keys: Any) -> argparse.Action:
        action = super().add_argument(*names, **keys)
        self._options |= dict.fromkeys(action.option_strings, action)
        return action

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))

    def _option(self, name: str) -> argparse.Action | None:
        """As in argparse, the start of a long option's name stands for the option."""
        begun = (a for o, a in self._options.items() if name[:2] == "--" and o.startswith(name))
        return self._options.get(name) or next(begun, None)

    def parse_words(self, words: list[str]) -> argparse.Namespace:
        """Gives the options, with the `model` and the `words` of the parameters."""
        options: list[str] = []
        others: list[str] = []
        rest = words[::-1]
        while rest and (word := rest.pop()) != "--":
            if re.match(r"-q[a-z]", word):  # Short options in one word, as in -qo.
                rest += ["-" + word[2:], "-q"]
                continue
            name, equals, value = word.partition("=")
            if name.replace("-", "_") in ALSO_PARAMETERS and equals:
                name = "--" + name
            name = name.replace("_", "-")
            if not (action := self._option(name)):
                is_short = re.match(r"-[a-zA-Z]", word)
                (options if is_short else others).append(word)
            elif (
                action.nargs == 0 and action.dest in ALSO_PARAMETERS and value in ("true", "false")
            ):
                options = [option for option in options if self._option(option) is not action]
                options += [name] if value == "true" else []
            elif action.nargs == 0 or equals or not rest or rest[-1].startswith("--"):
                options.append(name + equals + value)
            else:
                options.append(f"{name}={rest.pop()}")
        args = self.parse_args(options)
        try:
            args.words = [*with_values(others), *rest[::-1]]
        except InvalidParamsError as error:
            self.error(error.message)
        paths = [w for w in args.words if not is_assignment(w) and not w.startswith(("{", "@"))]
        if not paths and not (args.words and os.path.isfile(args.words[0])):
            self.error("name the MODEL: a model or a scene document")
        args.model = (paths or args.words)[0]
        args.words.remove(args.model)
        return args


def _parser() -> _Parser:
    parser = _Parser()
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="FILE",
        action="append",
        required=True,
        help="with #### for a frame's number; repeat it for several files from the same samples",
    )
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
    add("--studio", action="store_true", help="a product shot: soft boxes, a floor, a close camera")
    add("--device", choices=["auto", "cpu", "cuda"], help="the daemons' (auto)")
    add("--daemon", metavar="KEY=VALUE", action="append", default=[], help="a daemon's setting")
    add(
        "--strict", action="store_true", help="warnings of the model, a patch or a frame are errors"
    )
    add("-q", "--quiet", action="store_true", help="no progress bar or summary")
    add("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _given(args: argparse.Namespace, *names: str) -> Json:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _outputs(paths: list[str], params: Json) -> dict[str, Json]:
    """Each file with its own keys, as photonctl has them. Takes `outputs` out of `params`."""
    formats = [format_of(path) for path in paths]
    if len(set(map(os.path.abspath, paths))) < len(paths):
        raise InvalidParamsError("-o: a file is given twice")
    empty: list[Json] = [{} for _ in paths]
    keys = params.pop("outputs", empty) if len(paths) > 1 else empty
    if not isinstance(keys, list) or [type(each) for each in keys] != [dict] * len(paths):
        raise InvalidParamsError("outputs: it must list one object for each -o")
    # A list of passes is meant for the EXR, so a picture beside that shows the colour.
    if isinstance(params.get("aov"), list) and "exr" in formats:
        for own, kind in zip(keys, formats, strict=True):
            if kind not in ("exr", "film"):
                own.setdefault("aov", "color")
    return dict(zip(paths, keys, strict=True))


def _render(args: argparse.Namespace) -> "Report":
    of_frames, of_still = _given(args, "fps", "fixed_seed", "batch"), _given(args, "parts", "by")
    if wrong := of_still if args.frames else of_frames:
        name = next(iter(wrong)).replace("_", "-")
        raise InvalidParamsError(f"--{name} is only for {'a still' if args.frames else '--frames'}")
    params: Json = parameters(args.words) | {"progress": False if args.quiet else None}
    outputs = _outputs(args.output, params)
    settings: Json = {}
    for key, _, value in (word.partition("=") for word in args.daemon):
        key = key.replace("-", "_")
        settings[key] = [*settings.get(key, []), value] if key in LIST_SETTINGS else value
    daemon = _given(args, "device") | settings
    from .farm import Farm

    with Farm(
        args.scheduler, workers=args.workers, shared_disk=args.shared_disk, daemon=daemon
    ) as farm:
        if not farm.dask.nthreads():
            _say("waiting for a worker")
        scene = farm.load(args.model, assets=args.assets, strict=args.strict, studio=args.studio)
        if args.frames:
            return farm.animate(scene, args.frames, outputs, **of_frames, **params)
        return farm.split(scene, outputs, **of_still, **params)


def _say(text: object) -> None:
    print("photond-cluster:", printable(str(text)), file=sys.stderr)


def is_news(record: logging.LogRecord) -> bool:
    """Dask leaves a timer on a closed connection, and asyncio reports it if the loop stops then."""
    timed_out = record.exc_info and isinstance(record.exc_info[1], asyncio.TimeoutError)
    return not (timed_out and "never retrieved" in record.getMessage())


def main() -> int:
    args = _parser().parse_words(sys.argv[1:])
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
