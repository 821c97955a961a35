"""Scenes made from a fixed seed: many lights, many triangles and many instances."""

import functools
from dataclasses import replace

import numpy as np
from harness import SCENES

from . import scenes
from .public_stages import WIDE
from .stage import Array, Part, Stage, lambert

QUAD = np.array([[0, 1, 2], [0, 2, 3]])


def grid_triangles(side: int) -> Array:
    first = np.arange((side + 1) ** 2, dtype=np.int32).reshape(side + 1, -1)[:-1, :-1]
    offsets: Array = np.array([0, 1, side + 2, side + 1])[QUAD]
    return np.reshape(first.reshape(-1, 1, 1) + offsets, (-1, 3))


def ripples(points: Array, octaves: int) -> Array:
    rng = np.random.default_rng(1)
    total = np.zeros(len(points), np.float32)
    for octave in range(3 * octaves):
        frequency = 2 ** (octave / 3)
        wave = (frequency * rng.normal(size=3)).astype(np.float32)
        total += np.sin(points @ wave + np.float32(rng.uniform(0, 7))) / np.float32(frequency)
    return total


@functools.cache
def rock(triangles: int) -> Part:
    """A lumpy ball with normals and texture coordinates."""
    side = round((triangles / 2) ** 0.5)
    v, u = np.mgrid[0.001 : 0.999 : (side + 1) * 1j, 0 : 1 : (side + 1) * 1j].astype(np.float32)
    ring = np.sin(np.pi * v)
    unit = np.dstack(
        [ring * np.cos(2 * np.pi * u), np.cos(np.pi * v), ring * np.sin(2 * np.pi * u)]
    )
    points = unit * (1 + 0.08 * ripples(2 * unit.reshape(-1, 3), 6).reshape(side + 1, -1, 1))
    normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)).reshape(-1, 3)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    uvs = np.dstack([u, v]).reshape(-1, 2)
    return Part(points.reshape(-1, 3), grid_triangles(side), lambert([0.6, 0.5, 0.4]), normals, uvs)


def quads(centers: Array, u: Array, v: Array) -> tuple[Array, Array]:
    corners = np.stack([centers - u - v, centers + u - v, centers + u + v, centers - u + v], axis=1)
    return corners.reshape(-1, 3), (4 * np.arange(len(centers))[:, None, None] + QUAD).reshape(
        -1, 3
    )


def ground(half: float, height: float) -> Part:
    sides = np.array([[0, 0, half]]), np.array([[half, 0, 0]])
    return Part(*quads(np.array([[0, height, 0]]), *sides), lambert(0.5))


def scattered(rng: np.random.Generator, count: int, half: float) -> list[Array]:
    matrices = []
    for x, z, turn, size in rng.uniform([-half, -half, 0, 0.4], [half, half, 7, 1], (count, 4)):
        c, s = size * np.cos(turn), size * np.sin(turn)
        matrices.append(
            np.array([[c, 0, s, x], [0, size, 0, size / 2], [-s, 0, c, z], [0, 0, 0, 1]])
        )
    return matrices


def many_lights() -> Stage:
    """10,000 small lamps over a field of rocks. They come in 8 meshes, which suits Mitsuba best."""
    rng = np.random.default_rng(2)
    one = rock(2000)
    places = scattered(rng, 600, 50)
    points = np.vstack([one.positions @ m[:3, :3].T + m[:3, 3] for m in places])
    triangles = np.vstack([one.triangles + i * len(one.positions) for i in range(len(places))])
    parts = [ground(50, 0), Part(points, triangles, one.material)]
    for _ in range(8):
        centers = rng.uniform([-50, 2.2, -50], [50, 3, 50], (1250, 3))
        sides = np.array([[0.05, 0, 0]]), np.array([[0, 0, 0.05]])
        radiance = (rng.uniform(0.2, 1, 3) * 2 ** rng.uniform(5, 8)).tolist()
        parts.append(Part(*quads(centers, *sides), lambert(0, emission=radiance)))
    return Stage(parts, {"position": [0, 12, 40], "target": [0, 0, 18], "fov": 40}, WIDE)


def ten_million() -> Stage:
    camera = {"position": [0, 1, 4], "target": [0, 0, 0], "fov": 35}
    return Stage([ground(20, -1), rock(10_000_000)], camera, WIDE, SCENES / scenes.NOON)


def billion() -> Stage:
    """Few and large, because Mitsuba's compile time grows with the number of instances."""
    rocks = replace(rock(10_000_000), instances=scattered(np.random.default_rng(3), 100, 10))
    camera = {"position": [0, 5, 14], "target": [0, 0, 2], "fov": 40}
    return Stage([ground(100, 0), rocks], camera, WIDE, SCENES / scenes.NOON)
