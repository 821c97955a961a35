"""Circles a scene, and saves the pictures as an animated GIF."""

import numpy as np
from common import STUDIO, options
from PIL import Image

import photond

args = options(__doc__, "turntable.gif", count=36)
angles = np.linspace(0, 2 * np.pi, args.count, endpoint=False)
cameras = [{"camera": {"position": [6 * np.sin(a), 3, 6 * np.cos(a)]}} for a in angles]

with photond.start() as daemon:
    daemon.load(STUDIO)
    settings = {"width": args.size, "height": args.size, "spp": args.spp, "clamp": 4}
    frames = daemon.sweep(cameras, format="png", **settings)
    first, *rest = (Image.fromarray(frame.array) for frame in frames)

first.save(args.output, save_all=True, append_images=rest, duration=80, loop=0)
