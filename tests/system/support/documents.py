"""Pieces of scene documents, and small files, that several tests use."""

import numpy as np
import pytest
from PIL import Image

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


def glass(**more):
    return {"base_color": [1, 1, 1], "roughness": 0, "transmission": 1, **more}


def square(material, half=1, z=0, **more):
    """About the Z axis, facing +Z."""
    return quad([-half, -half, z], [2 * half, 0, 0], [0, 2 * half, 0], material, **more)


def box(low, high, material, **more):
    corners = [
        [x, y, z] for z in (low[2], high[2]) for y in (low[1], high[1]) for x in (low[0], high[0])
    ]
    sides = [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]
    triangles = [t for a, b, c, d in sides for t in ([a, b, c], [a, c, d])]
    return {"mesh": {"positions": corners, "triangles": triangles}, "material": material, **more}


def alone(shape, material, **more):
    """One shape, whose material is "m", under a white sky."""
    objects = {"it": {**shape, "material": "m"}}
    return {"materials": {"m": material}, "objects": objects, "environment": WHITE_SKY, **more}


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


def picture(renderer, document, **settings):
    renderer.call("scene.load", document=document)
    return renderer.picture(**{"width": 16, "height": 16, "spp": 256, **settings})


def floor_color(renderer, objects=None, materials=None, spp=256, **rest):
    """At the origin of a floor with albedo 0.5 that faces +Z, from direct light."""
    document = {
        "materials": {"floor": lambert(0.5), **(materials or {})},
        "objects": {"floor": square("floor", 50), **(objects or {})},
        **rest,
    }
    camera = facing_camera(1e-3, 0.01)
    result = picture(renderer, document, camera=camera, max_bounces=1, spp=spp)
    return result.mean(axis=(0, 1), dtype=float)


def floor_radiance(*arguments, **rest):
    return floor_color(*arguments, **rest).mean()


def texture(folder, name, texels, **more):
    Image.fromarray(np.array(texels, np.uint8)).save(folder / f"{name}.png")
    return {"file": f"{name}.png", **more}


def to_linear(srgb):
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def fresnel(cosine, eta):
    """The share of unpolarised light that a dielectric reflects."""
    beyond = np.sqrt(1 - (1 - cosine**2) / eta**2)
    across, along = (
        (cosine - eta * beyond) / (cosine + eta * beyond),
        (eta * cosine - beyond) / (eta * cosine + beyond),
    )
    return (across**2 + along**2) / 2


def block_means(picture, blocks):
    height, width, _ = picture.shape
    return picture.reshape(blocks, height // blocks, blocks, width // blocks, 3).mean(axis=(1, 3))


def hdr_bytes(radiance):
    """A flat Radiance file. Values with eight significant bits are exact."""
    exponent = np.frexp(radiance.max(axis=2, keepdims=True))[1]
    pixels = np.dstack([np.ldexp(radiance, 8 - exponent), exponent + 128]).astype(np.uint8)
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % radiance.shape[:2]
    return header + pixels.tobytes()


def mitsuba():
    """Skips the test where there is none."""
    mi = pytest.importorskip("mitsuba")
    mi.set_variant("scalar_rgb")
    return mi
