"""Pieces of scene documents, and small files, that several tests use."""

import numpy as np

WHITE_SKY = {"color": [1, 1, 1]}
BALL = {"objects": {"ball": {"sphere": {}}}, "environment": "auto"}
SMALL = {"width": 16, "height": 12, "spp": 4}
ENDLESS = {"width": 64, "height": 64, "spp": 1 << 30}


def lambert(albedo, **more):
    return {"base_color": [albedo] * 3, "metallic": 0, "specular": 0, **more}


def lamp(radiance, **more):
    return lambert(0, emission=list(np.broadcast_to(radiance, 3).astype(float)), **more)


def quad(corner, u, v, material, **more):
    return {"quad": {"corner": corner, "u": u, "v": v}, "material": material, **more}


def room(material):
    """The cube from -1 to 1, with its fronts inside."""
    walls = {}
    for axis in range(3):
        u, v = (2 * np.roll([1, 0, 0], axis + k) for k in (1, 2))
        walls[f"low{axis}"] = quad([-1, -1, -1], u.tolist(), v.tolist(), material)
        walls[f"high{axis}"] = quad([1, 1, 1], (-v).tolist(), (-u).tolist(), material)
    return walls


def facing_camera(half_height=1.0, distance=5.0):
    """Looks down -Z and shows y from -half_height to half_height."""
    fov = float(np.degrees(2 * np.arctan(half_height / distance)))
    pose = {"position": [0, 0, distance], "target": [0, 0, 0], "up": [0, 1, 0]}
    return {**pose, "fov": fov, "projection": "orthographic"}


def block_means(picture, blocks):
    height, width, _ = picture.shape
    return picture.reshape(blocks, height // blocks, blocks, width // blocks, 3).mean(axis=(1, 3))


def hdr_bytes(radiance):
    """A flat Radiance file. Values with eight significant bits are exact."""
    exponent = np.frexp(radiance.max(axis=2, keepdims=True))[1]
    pixels = np.dstack([np.ldexp(radiance, 8 - exponent), exponent + 128]).astype(np.uint8)
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % radiance.shape[:2]
    return header + pixels.tobytes()
