"""A stage in Mitsuba 3."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np
from harness import Json
from PIL import Image

from .stage import Array, Part, Stage


@dataclass(frozen=True)
class Options:
    """Mitsuba's defaults, unless changed."""

    sampler: str = "independent"
    rr_depth: int = 5


def bsdf(material: Json) -> Json:
    if material.get("transmission"):
        return {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0}
    inner: Json
    if material.get("metallic"):
        alpha = material["roughness"] ** 2
        inner = {"type": "roughconductor", "distribution": "ggx", "alpha": alpha}
        inner = inner if alpha > 0 else {"type": "conductor"}
    elif texture := material.get("base_color_texture"):
        texels = np.ascontiguousarray(np.asarray(Image.open(texture["file"]).convert("RGB"))[::-1])
        linear = mi.Bitmap(texels).convert(mi.Bitmap.PixelFormat.RGB, mi.Struct.Type.Float32, False)
        inner = {"type": "diffuse", "reflectance": {"type": "bitmap", "bitmap": linear}}
    else:
        inner = {"type": "diffuse", "reflectance": {"type": "rgb", "value": material["base_color"]}}
    return {"type": "twosided", "inner": inner}


def power(part: Part) -> float:
    a, b, c = part.positions[part.triangles].transpose(1, 0, 2)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    return float(area * np.mean(part.material["emission"]))


def sky(path: Path, tuned: bool) -> Json:
    """Mitsuba puts its first and last rows on the poles. With a row added between each two, and at
    each end, its lookup is the same function as photond's."""
    rows = np.array(mi.Bitmap(str(path)))[..., :3]
    padded = np.concatenate([rows[:1], rows, rows[-1:]])
    doubled = np.empty((2 * len(rows) + 1, *rows.shape[1:]), np.float32)
    doubled[0::2], doubled[1::2] = (padded[:-1] + padded[1:]) / 2, rows
    return {"type": "envmap", "bitmap": mi.Bitmap(doubled), "mis_compensation": tuned}


class MitsubaScene:
    """With `tuned`, lights are picked by power and the environment has MIS compensation."""

    def __init__(self, stage: Stage, folder: Path, max_bounces: int, tuned: bool) -> None:
        self.stage, self.max_bounces = stage, max_bounces
        items: Json = {"type": "scene"}
        for i, part in enumerate(stage.parts):
            mesh: Json = {
                "type": "ply",
                "filename": str(folder / f"{i}.ply"),
                "bsdf": bsdf(part.material),
            }
            mesh["face_normals"] = part.normals is None
            if "emission" in part.material:
                radiance = {"type": "rgb", "value": part.material["emission"]}
                weight = power(part) if tuned else 1.0
                mesh["emitter"] = {"type": "area", "radiance": radiance, "sampling_weight": weight}
            items[f"part{i}"] = {"type": "shapegroup", "mesh": mesh} if part.instances else mesh
            for j, matrix in enumerate(part.instances):
                place = {"type": "instance", "to_world": mi.ScalarTransform4f(matrix.tolist())}
                items[f"part{i}_{j}"] = {**place, "group": {"type": "ref", "id": f"part{i}"}}
        if stage.sky:
            items["sky"] = sky(stage.sky, tuned)
        self.scene = mi.load_dict(items)

    def sensor(self, sampler: str, spp: int) -> Any:
        camera, (width, height) = self.stage.camera, self.stage.size
        pose = mi.ScalarTransform4f().look_at(camera["position"], camera["target"], [0, 1, 0])
        film = {"type": "hdrfilm", "width": width, "height": height, "rfilter": {"type": "box"}}
        lens = {"type": "perspective", "fov": camera["fov"], "fov_axis": "y", "to_world": pose}
        return mi.load_dict(
            {**lens, "film": film, "sampler": {"type": sampler, "sample_count": spp}}
        )

    def render(self, options: Options, spp: int, seeds: int) -> tuple[float, float, list[Array]]:
        """The median time in kernels and of the whole call, after a first call that compiles."""
        depths = {"max_depth": self.max_bounces + 1, "rr_depth": options.rr_depth}
        integrator = mi.load_dict({"type": "path", **depths})
        sensor = self.sensor(options.sampler, spp)
        kernel_times, times, pictures = [], [], []
        dr.set_flag(dr.JitFlag.KernelHistory, True)
        for seed in range(seeds + 1):
            dr.kernel_history_clear()
            start = time.perf_counter()
            picture = mi.render(self.scene, sensor=sensor, integrator=integrator, seed=seed)
            dr.eval(picture)
            dr.sync_thread()
            times.append(time.perf_counter() - start)
            kernel_times.append(sum(k["execution_time"] for k in dr.kernel_history()) / 1e3)
            pictures.append(np.array(picture))
        return float(np.median(kernel_times[1:])), float(np.median(times[1:])), pictures
