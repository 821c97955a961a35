"""Runs the benchmarks and prints their tables. docs/performance.md explains them."""

import argparse
import tempfile
from pathlib import Path

from harness import SCENES, Daemon

from . import (
    batches,
    blender_addon,
    compositing,
    contact_sheet,
    cycles_lights,
    cycles_speed,
    denoising,
    editing,
    labelling,
    preview,
    randomization,
    randomization_memory,
    scenes,
    service,
    throughput,
    traversal,
    usd,
)

PARTS = [
    "throughput",
    "service",
    "preview",
    "editing",
    "denoising",
    "sheets",
    "sweeps",
    "batches",
    "labels",
    "compositing",
    "randomization",
    "randomization-cycles",
    "memory",
    "traversal",
    "error",
    "blender",
    "lights",
    "usd",
    "cycles",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--only", nargs="+", default=[], metavar="PART", help="the same")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seconds", type=float, default=1, help="about how long a timed render is")
    parser.add_argument("--scenes", nargs="+", help="for error and cycles; the first for preview")
    parser.add_argument("--shrink", type=int, default=1, help="divides their pictures' sides")
    parser.add_argument("--plot", type=Path, default=Path("build/error-against-time.png"))
    backends = ["CUDA", "OPTIX"]
    parser.add_argument(
        "--cycles-backends", nargs="+", choices=backends, default=backends, help="to try on a card"
    )
    saved = parser.add_mutually_exclusive_group()
    saved.add_argument("--save-cycles", type=Path, metavar="NPZ", help="keeps Cycles' measurements")
    saved.add_argument(
        "--load-cycles", type=Path, metavar="NPZ", help="uses those, in place of timing Cycles"
    )
    args = parser.parse_args()
    parts = args.parts + args.only or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; there are {', '.join(PARTS)}")
    if not (SCENES / "SOURCES.md").exists():
        parser.error(f"the public scenes are not in {SCENES}; set PHOTOND_SCENES")
    if args.load_cycles and not args.load_cycles.is_file():
        parser.error(f"there is no file {args.load_cycles}")
    # First, while no other process keeps the card awake.
    starts = [service.first_png(args.device) for _ in range(3 if "service" in parts else 0)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon("--device", args.device, "--assets", SCENES, "--assets", folder) as daemon,
        daemon.connect() as client,
    ):
        print(client.call("hello")["device_name"])
        for part in parts:
            print(f"\n## {part}\n")
            if part == "throughput":
                throughput.run(client, Path(folder), args.seconds, args.shrink)
            elif part == "service":
                service.run(client, args.device, Path(folder), starts)
            elif part == "preview":
                preview.run(args.device, (args.scenes or ["sponza"])[0], args.seconds, args.shrink)
            elif part == "editing":
                editing.run(editing.Bench(args.device, Path(folder), args.seconds, args.shrink))
            elif part == "denoising":
                denoising.run(client, Path(folder), args.seconds, args.shrink, args.plot.parent)
            elif part == "sheets":
                contact_sheet.run(client, args.shrink, args.plot.parent)
            elif part == "sweeps":
                from . import sweeps  # It needs Mitsuba, as does the last.

                sweeps.run(daemon.address, Path(folder), args.seconds)
            elif part == "batches":
                batches.run(client, daemon.address, args.seconds, args.shrink)
            elif part == "labels":
                labelling.run(client, 51)
            elif part == "compositing":
                compositing.run(client, max(round(1024 * args.seconds), 1), args.shrink)
            elif part == "randomization":
                randomization.run(args.device, Path(folder), args.seconds, args.shrink)
            elif part == "randomization-cycles":
                pictures = args.plot.with_name("randomization-beside-cycles.png")
                randomization.run_beside_cycles(Path(folder), args.shrink, pictures)
            elif part == "memory":
                randomization_memory.run(args.device, args.shrink)
            elif part == "traversal":
                traversal.run()
            elif part == "blender":
                blender_addon.run(client.call("hello")["device"], args.shrink, ["interior"])
            elif part == "lights":
                pictures = args.plot.with_name("lights-beside-cycles.png")
                cycles_lights.run(client, args.shrink, pictures)
            elif part == "usd":
                usd.run(args.device, Path(folder), args.shrink, args.plot.parent)
            elif part == "cycles":
                options = cycles_speed.Options(
                    names=args.scenes or list(scenes.COMPARED),
                    shrink=args.shrink,
                    card_backends=args.cycles_backends,
                    pictures=args.plot.with_name("beside-cycles.png"),
                    save_to=args.save_cycles,
                    load_from=args.load_cycles,
                )
                cycles_speed.run(client, Path(folder), options)
            else:
                from . import equal_error

                names = args.scenes or list(equal_error.STAGES)
                equal_error.run(client, names, Path(folder), args.seconds, args.shrink, args.plot)


main()
