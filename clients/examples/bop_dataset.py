"""Drops objects with MuJoCo, and writes them as a BOP dataset. A rerun goes on where it stopped."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from common import options

import photond
from photond import datasets

args = options(__doc__, "bop", count=100)
VIEWS_OF_A_DROP = 5


def prism(sides: int, bottom: float, top: float, height: float) -> dict[str, Any]:
    """A convex mesh about the Z axis, in metres."""
    angles = 2 * np.pi * np.arange(sides) / sides
    rings = [(bottom, -height / 2), (top, height / 2)]
    positions = [[r * np.cos(a), r * np.sin(a), z] for r, z in rings for a in angles]
    triangles = []
    for i in range(sides):
        j = (i + 1) % sides
        triangles += [[i, j, sides + j], [i, sides + j, sides + i]]
        triangles += [[0, j, i], [sides, sides + i, sides + j]] if 0 < i < j else []
    return {"positions": np.array(positions), "triangles": np.array(triangles)}


meshes = {
    1: prism(4, 0.04, 0.04, 0.1),
    2: prism(6, 0.05, 0.05, 0.03),
    3: prism(16, 0.04, 0.02, 0.08),
}
categories = {f"part{i}": 1 + i % len(meshes) for i in range(9)}

physics = mujoco.MjSpec()
physics.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
for category, mesh in meshes.items():
    physics.add_mesh(name=f"mesh{category}", uservert=mesh["positions"].ravel())
for name, category in categories.items():
    body = physics.worldbody.add_body(name=name)
    body.add_freejoint()
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=f"mesh{category}")
model = physics.compile()


def drop(random: np.random.Generator) -> dict[str, Any]:
    """A patch with the poses in which the objects come to rest, and a colour for each."""
    state = mujoco.MjData(model)
    poses = state.qpos.reshape(-1, 7)  # A position, and a quaternion with w first.
    poses[:, :2] = random.uniform(-0.06, 0.06, (len(poses), 2))
    poses[:, 2] = 0.1 + 0.12 * np.arange(len(poses))
    poses[:, 3:] = random.normal(size=(len(poses), 4))
    mujoco.mj_step(model, state, 1000)
    objects = {
        name: {"translation": pose[:3], "rotation": np.roll(pose[3:], -1)}
        for name, pose in zip(categories, poses, strict=True)
    }
    materials = {name: {"base_color": random.uniform(0.03, 0.8, 3)} for name in categories}
    return {"objects": objects, "materials": materials}


def variants() -> Iterator[dict[str, Any]]:
    random = np.random.default_rng(0)
    for number in range(args.count):
        if number % VIEWS_OF_A_DROP == 0:
            patch = drop(random)
        angle, height = random.uniform([0, 0.3], [2 * np.pi, 0.7])
        position = [0.5 * np.cos(angle), 0.5 * np.sin(angle), height]
        yield {"seed": number, "patch": patch, "camera": {"position": position}}


floor = {"quad": {"corner": [-5, -5, 0], "u": [10, 0, 0], "v": [0, 10, 0]}, "material": "floor"}
parts = {n: {"mesh": meshes[c], "category": c, "material": n} for n, c in categories.items()}
scene = {
    "up_axis": "z",
    "materials": {"floor": {"base_color": [0.3, 0.3, 0.3]}}
    | {n: {"roughness": 0.3} for n in parts},
    "objects": {"floor": floor | {"id": 0}} | parts,
    "environment": "studio",
    "camera": {"target": [0, 0, 0], "focal_length": 40},
}

dataset = datasets.Bop(args.output)
dataset.write_models(meshes)
with photond.start() as daemon:
    daemon.load(scene)
    report = datasets.write(
        daemon, dataset, variants(), width=args.size * 4 // 3, height=args.size, spp=args.spp
    )
print(f"{len(report.rendered)} rendered, {len(report.skipped)} skipped")
