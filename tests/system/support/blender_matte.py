"""Saves the matte that Blender's Cryptomatte node gives for a name.

It runs in Blender's Python, with the arguments EXR WIDTH HEIGHT LAYER NAME OUT.npy.
"""

import os
import sys

import bpy
import numpy as np

path, across, down, layer, name, result = sys.argv[1:]
image = bpy.data.images.load(path)
scene = bpy.context.scene
scene.render.resolution_x, scene.render.resolution_y = width, height = int(across), int(down)
scene.use_nodes = True
tree = scene.node_tree
tree.nodes.clear()
node = tree.nodes.new("CompositorNodeCryptomatteV2")
node.source, node.image = "IMAGE", image
node.layer_name = layer
node.matte_id = name
tree.links.new(node.outputs["Matte"], tree.nodes.new("CompositorNodeComposite").inputs["Image"])
scene.render.image_settings.file_format = "OPEN_EXR"
scene.render.image_settings.color_depth = "32"
scene.render.filepath = result + ".exr"
bpy.ops.render.render(write_still=True)
pixels = np.array(bpy.data.images.load(result + ".exr").pixels)
np.save(result, pixels.reshape(height, width, 4)[::-1, :, 0])
os._exit(0)  # bpy may hang or crash when it is unloaded.
