"""Views of a scene from all around, as nerfstudio and Instant NGP read them. A rerun resumes."""

import numpy as np
from common import STUDIO, options

import photond
from photond import datasets

args = options(__doc__, "nerf", count=100)

# A Fibonacci spiral spreads the cameras evenly over the upper half of a sphere.
heights = (np.arange(args.count) + 0.5) / args.count
angles = np.arange(args.count) * np.pi * (3 - np.sqrt(5))
level = np.sqrt(1 - heights**2)
positions = 5 * np.column_stack([level * np.sin(angles), heights, level * np.cos(angles)])
positions[:, 1] += 0.8  # The height of the scene's own camera's target.
views = [{"seed": i, "camera": {"position": p}} for i, p in enumerate(positions)]

with photond.start() as daemon:
    daemon.load(STUDIO)
    daemon.edit({"objects": {"floor": {"visible": False}}, "camera": {"fov": 50}})
    dataset = datasets.Nerf(args.output, depth=True)
    size = args.size
    datasets.write(
        daemon, dataset, views, width=size, height=size, spp=args.spp, background="transparent"
    )
