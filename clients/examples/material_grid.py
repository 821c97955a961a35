"""A contact sheet of one material: rougher to the right, and more metallic downwards."""

import numpy as np
from common import STUDIO, options
from PIL import Image

import photond

args = options(__doc__, "materials.png", count=5)
steps = np.linspace(0, 1, args.count)
variants = [
    {"patch": {"materials": {"paint": {"metallic": metallic, "roughness": roughness}}}}
    for metallic in steps
    for roughness in steps
]
sheet = Image.new("RGB", (args.count * args.size, args.count * args.size))

with photond.start() as daemon:
    daemon.load(STUDIO)
    settings = {"width": args.size, "height": args.size, "spp": args.spp, "camera": {"fov": 22}}
    for frame in daemon.sweep(variants, format="png", clamp=4, **settings):
        row, column = divmod(frame.index, args.count)
        sheet.paste(Image.fromarray(frame.array), (column * args.size, row * args.size))

sheet.save(args.output)
