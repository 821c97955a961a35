"""How long a daemon takes to save many unfinished views at SIGTERM, and to resume them.

From the folder tests: python -m bench.saving [--views N] [--size PIXELS] [--device D]

The state folder is made in TMPDIR, so set that to choose the disk.
"""

import argparse
import tempfile
import time
from pathlib import Path

from harness import Daemon

SCENE = {"objects": {"ball": {"sphere": {}}}, "environment": "auto"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=1000)
    parser.add_argument("--size", type=int, default=64, help="of each picture's sides")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as state:
        flags = ["--device", args.device, "--state", state, "--max-views", args.views]
        flags += ["--checkpoint-seconds", 0]
        with Daemon(*flags) as daemon, daemon.connect() as client:
            client.call("scene.load", document=SCENE)
            for number in range(args.views):
                size = {"width": args.size, "height": args.size}
                client.call("view.set", view=f"v{number}", **size, spp=1 << 30, seed=number)
            while not all(view["spp"] for view in client.call("status")["views"]):
                time.sleep(0.5)
            start = time.perf_counter()
        saving = time.perf_counter() - start
        sizes = [path.stat().st_size for path in Path(state).rglob("*.film")]
        start = time.perf_counter()
        with Daemon(*flags) as daemon, daemon.connect() as client:
            resumed = len(client.call("status")["views"])
            resuming = time.perf_counter() - start
    print(f"| SIGTERM to exit, {len(sizes)} views of {sum(sizes) / 1e6:.0f} MB | {saving:.2f} s |")
    print(f"| start to the first answer, {resumed} views resumed | {resuming:.2f} s |")


if __name__ == "__main__":
    main()
