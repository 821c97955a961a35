"""The scene's camera and the viewport's."""

import math
from typing import Any

import numpy as np

from .blobs import Json
from .node_trees import Lose


def size_of(scene: Any) -> tuple[int, int]:
    render = scene.render
    width, height = render.resolution_x, render.resolution_y
    share = render.resolution_percentage
    return max(width * share // 100, 1), max(height * share // 100, 1)


def of_matrices(pose: Any, projection: Any) -> Json:
    """A camera from its matrix in the world and OpenGL's projection matrix."""
    m, p = np.array(pose), np.array(projection)
    position, up = m[:3, 3], m[:3, 1]
    forward = -m[:3, 2] / (np.linalg.norm(m[:3, 2]) or 1)
    aspect = p[1, 1] / p[0, 0]
    if p[3, 3] == 0:
        near = p[2, 3] / (p[2, 2] - 1)
        far = p[2, 3] / (p[2, 2] + 1) if p[2, 2] < -1 else None
        keys = {"projection": "perspective", "fov": math.degrees(2 * math.atan(1 / p[1, 1]))}
        shift, reach = p[:2, 2], max(1, np.abs(position).max())
    else:
        # The viewport's near plane is behind its camera, so the camera moves to that plane.
        position = position + forward * (p[2, 3] + 1) / p[2, 2]
        keys, near, far = {"projection": "orthographic", "fov": 90}, 0, -2 / p[2, 2]
        shift, reach = -p[:2, 3], 1 / p[1, 1]
    return keys | {
        "position": position.tolist(),
        "target": (position + forward * reach).tolist(),
        "up": up.tolist(),
        "shift": [float(shift[0] * aspect / 2), float(shift[1] / 2)],
        "near": float(near),
        "far": far and float(far),
        "aperture": 0.0,
        "focus_distance": 1.0,
    }


def depth_of_field(item: Any, lose: Lose) -> Json:
    camera, dof = item.data, item.data.dof
    if not dof.use_dof or camera.type == "PANO":
        return {}
    distance = dof.focus_distance
    if target := dof.focus_object:
        bone = target.pose and target.pose.bones.get(dof.focus_subtarget)
        point = target.matrix_world @ bone.head if bone else target.matrix_world.translation
        axis = item.matrix_world.col[2].xyz.normalized()
        distance = abs(axis.dot(point - item.matrix_world.translation))
    if dof.aperture_blades >= 3 or dof.aperture_ratio != 1:
        lose("its aperture is round")
    focal_length = 1 if camera.type == "ORTHO" else camera.lens / 1000
    aperture = focal_length / (2 * max(dof.aperture_fstop, 1e-5))
    return {"aperture": aperture, "focus_distance": max(distance, 1e-5)}


def _panorama(camera: Any, width: int, height: int, lose: Lose) -> Json:
    kind = camera.panorama_type
    if kind == "FISHEYE_EQUIDISTANT":
        fx, fy, distortion = width / camera.fisheye_fov, height / camera.fisheye_fov, [0.0] * 4
    elif kind == "FISHEYE_EQUISOLID":
        fx = fy = camera.fisheye_lens * max(width, height) / camera.sensor_width
        distortion = [-1 / 24, 1 / 1920, -1 / 322560, 0]  # The series of 2 sin(θ / 2).
    else:
        spans = (
            camera.longitude_max - camera.longitude_min,
            camera.latitude_max - camera.latitude_min,
        )
        if kind != "EQUIRECTANGULAR" or not np.allclose(spans, (2 * math.pi, math.pi), atol=1e-3):
            lose("it shows a whole equirectangular panorama")
        return {"projection": "panoramic"}
    lose("it shows what lies beyond its field of view too")
    center = {"cx": (width - 1) / 2, "cy": (height - 1) / 2}
    return {
        "intrinsics": {"model": "fisheye", "fx": fx, "fy": fy, **center, "distortion": distortion}
    }


def of_object(item: Any, depsgraph: Any, lose: Lose) -> Json:
    width, height = size_of(depsgraph.scene)
    render = depsgraph.scene.render
    if render.pixel_aspect_x != render.pixel_aspect_y:
        lose("its pixels are square")
    if item.matrix_world.is_negative:
        lose("its negative scale does not mirror the picture")
    keys = of_matrices(item.matrix_world, item.calc_matrix_camera(depsgraph, x=width, y=height))
    if item.type != "CAMERA":
        return keys
    if item.data.type == "PANO":
        pose = {key: keys[key] for key in ("position", "target", "up", "near", "far")}
        return pose | _panorama(item.data, width, height, lose)
    if item.data.type == "CUSTOM":
        lose("it has a plain perspective")
    return keys | depth_of_field(item, lose)
