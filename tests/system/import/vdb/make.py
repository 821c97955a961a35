"""Writes grids.vdb, which test_openvdb.py reads gzipped. Run this with a Python that has OpenVDB's
module. The file in this folder is from Blender 4.5's, which is OpenVDB 12."""

from pathlib import Path

import numpy as np
import openvdb

VALUES = (np.arange(13 * 5 * 9).reshape(13, 5, 9) * 7 % 31 + 1) / 31  # By x, y and z.
CORNER = (-7, -2, -4)


def cloud(name, kind=openvdb.FloatGrid, factor=1):
    grid = kind()
    grid.copyFromArray(VALUES * factor, CORNER)
    grid.name, grid.transform = name, openvdb.createLinearTransform(0.125)
    return grid


half, turned, frustum = cloud("half"), cloud("turned"), cloud("frustum")
half.saveFloatAsHalf = True
turned.transform = openvdb.createLinearTransform(
    [[0, 0.25, 0, 0], [-0.125, 0, 0, 0], [0, 0, 0.5, 0], [1, 2, 3, 1]]
)
frustum.transform = openvdb.createFrustumTransform((0, 0, 0), (9, 9, 9), 0.5, 1)
tiles = openvdb.FloatGrid()
tiles.fill((-8, 0, 0), (127, 127, 127), 0.5)
tiles.fill((0, -8, 0), (7, -1, 7), 3, active=False)
ball = openvdb.createLevelSetSphere(1, voxelSize=0.125, halfWidth=1.5)
velocity = openvdb.Vec3SGrid()
tiles.name, ball.name, velocity.name = "tiles", "ball", "velocity"
grids = [velocity, cloud("double", openvdb.DoubleGrid, 2), cloud("density")]
openvdb.write(
    str(Path(__file__).with_name("grids.vdb")), [*grids, half, turned, frustum, tiles, ball]
)
