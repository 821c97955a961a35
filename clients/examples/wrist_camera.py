"""A fisheye on a robot's wrist: blurred pictures, optical flow, positions and ids."""

import numpy as np
from common import options

import photond
from photond import datasets

args = options(__doc__, "wrist", count=30)
FPS = 30

# A simulator's or a real robot's log would go here: each joint's angles in degrees, over time.
times = np.linspace(0, 2, 61)
waist, shoulder, elbow = 40 * np.sin(2 * times), 25 + 10 * times, 75 - 10 * times


def joint(parent: str, offset: float, axis: int, angles: np.ndarray) -> dict[str, object]:
    keyframes = {"time": times, "rotation": np.outer(angles, np.eye(3)[axis])}
    return {"parent": parent, "translation": [0, 0, offset], "keyframes": keyframes}


def block(parent: str, size: list[float], center: list[float], paint: str) -> dict[str, object]:
    return {"box": {"size": size}, "parent": parent, "translation": center, "material": paint}


objects = {
    "table": {"box": {"size": [2, 2, 0.04]}, "material": "wood"},
    "waist": joint("table", 0.1, 2, waist),
    "shoulder": joint("waist", 0, 1, shoulder),
    "elbow": joint("shoulder", 0.4, 1, elbow),
    "wrist": joint("elbow", 0.3, 1, 160 - shoulder - elbow),
    "upper arm": block("shoulder", [0.06, 0.06, 0.4], [0, 0, 0.2], "steel"),
    "forearm": block("elbow", [0.05, 0.05, 0.3], [0, 0, 0.15], "steel"),
    "left finger": block("wrist", [0.02, 0.01, 0.12], [0, 0.04, 0.06], "steel"),
    "right finger": block("wrist", [0.02, 0.01, 0.12], [0, -0.04, 0.06], "steel"),
    "cube": block("table", [0.08, 0.08, 0.08], [0.6, 0.2, 0.06], "red"),
    "ball": {
        "sphere": {"center": [0.65, 0, 0.07], "radius": 0.05},
        "material": "blue",
        "keyframes": {"time": [0, 2], "translation": [[0, -0.2, 0], [0, 0.4, 0]]},
    },
}
materials = {
    "wood": {"base_color": [0.5, 0.33, 0.18]},
    "steel": {"base_color": [0.6, 0.6, 0.62], "metallic": 1, "roughness": 0.4},
    "red": {"base_color": [0.7, 0.05, 0.03]},
    "blue": {"base_color": [0.03, 0.15, 0.7], "roughness": 0.2},
}
focal, centre = 0.45 * args.size, (args.size - 1) / 2
lens = {"fx": focal, "fy": focal, "cx": centre, "cy": centre}
camera = {
    "parent": "wrist",
    "position": [-0.05, 0, 0],
    "target": [-0.05, 0, 1],
    "up": [-1, 0, 0],
    "intrinsics": {**lens, "model": "fisheye", "distortion": [0.02, -0.005, 0, 0]},
}

outputs = {
    "rgb": {"format": "png"},
    "flow": {"aov": "motion"},
    "position": {"aov": "position"},
    "object_id": {"aov": "object_id"},
}
with photond.start() as daemon:
    scene = {"up_axis": "z", "objects": objects, "materials": materials, "camera": camera}
    daemon.load(scene | {"environment": "studio"})
    datasets.write(
        daemon,
        datasets.Files(args.output, outputs, labels=["matrix"]),
        [{"time": frame / FPS, "seed": frame} for frame in range(args.count)],
        width=args.size,
        height=args.size,
        spp=args.spp,
        shutter=0.5 / FPS,
        motion_interval=1 / FPS,
        background_motion=True,
    )
