"""Pictures from random cameras, with depth, masks and poses. A rerun goes on where it stopped."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from common import STUDIO, options

import photond

args = options(__doc__, "dataset", count=100)
focal, centre = 1.5 * args.size, (args.size - 1) / 2
camera = {"intrinsics": {"fx": focal, "fy": focal, "cx": centre, "cy": centre}}
outputs = [{"format": "png"}, {"aov": "depth"}, {"aov": "object_id"}]


def variants() -> Iterator[dict[str, Any]]:
    random = np.random.default_rng(0)
    for seed in range(args.count):
        angle, height = random.uniform([0, 1], [2 * np.pi, 4])
        position = [6 * np.sin(angle), height, 6 * np.cos(angle)]
        patch = {"materials": {"paint": {"base_color": random.uniform(0.05, 0.9, 3)}}}
        yield {"seed": seed, "camera": {"position": position}, "patch": patch}


start = next(i for i in itertools.count() if not (args.output / f"{i:05}.json").exists())
with photond.start() as daemon:
    daemon.load(STUDIO)
    settings = {"width": args.size, "height": args.size, "spp": args.spp, "camera": camera}
    for frame in daemon.sweep(variants(), start=start, outputs=outputs, **settings):
        stem = args.output / f"{frame.index:05}"
        frame.save(f"{stem}.png")
        frame.output("depth").save(f"{stem}.depth.npy")
        frame.output("object_id").save(f"{stem}.mask.npy")
        labels = {
            "camera_to_world": frame.pose.tolist(),
            "intrinsics": frame.camera["intrinsics"],
            "objects": frame.output("object_id").names,
        }
        # Last and whole, since it marks the sample as finished.
        stem.with_suffix(".part").write_text(json.dumps(labels))
        stem.with_suffix(".part").replace(f"{stem}.json")
