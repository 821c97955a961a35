"""Short ways to do in a script what an artist does with the mouse."""

import math

import bpy
import mathutils
import numpy as np


def new_scene(world=(0, 0, 0)):
    """An empty scene, whose render settings are Blender's defaults."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("World")
    fill(nodes_of(scene.world)["Background"], Color=world)
    return scene


def nodes_of(block):
    if not block.node_tree:
        block.use_nodes = True
    return block.node_tree.nodes


def fill(node, **inputs):
    """Each input is a value, an output, or a node for its first output. `_` stands for a space."""
    for key, value in inputs.items():
        names = (key, key.replace("_", " "))
        socket = next(s for s in node.inputs if s.enabled and {s.identifier, s.name} & set(names))
        if isinstance(value, bpy.types.Node):
            value = next(each for each in value.outputs if each.enabled)
        if isinstance(value, bpy.types.NodeSocket):
            node.id_data.links.new(value, socket)
        else:
            socket.default_value = (*value, 1)[:4] if socket.type == "RGBA" else value
    return node


def node(block, kind, **keys):
    """Keys in lower case are the node's properties, and the others its inputs."""
    made = nodes_of(block).new("ShaderNode" + kind)
    for key in [each for each in keys if each.islower()]:
        setattr(made, key, keys.pop(key))
    return fill(made, **keys)


def ramp(block, factor, *stops):
    made = node(block, "ValToRGB", Fac=factor)
    for element, (position, color) in zip(made.color_ramp.elements, stops, strict=True):
        element.position, element.color = position, (*color, 1)
    return made


def material(name, **inputs):
    made = bpy.data.materials.new(name)
    principled(made, **inputs)
    return made


def principled(block, **inputs):
    return fill(nodes_of(block)["Principled BSDF"], **inputs)


def output(block, **inputs):
    fill(block.node_tree.get_output_node("ALL"), **inputs)
    return block


def shader(name, kind, socket="Surface", **keys):
    """A material of one shader."""
    made = material(name)
    nodes_of(made).remove(principled(made))
    return output(made, **{socket: node(made, kind, **keys)})


def image(name, pixels, color_space="sRGB"):
    height, width = pixels.shape[:2]
    made = bpy.data.images.new(name, width, height, alpha=True, float_buffer=bool(pixels.max() > 1))
    made.colorspace_settings.name = color_space
    rgba = np.ones((height, width, 4), np.float32)
    rgba[..., : pixels.shape[2]] = pixels
    made.pixels.foreach_set(rgba.ravel())
    made.pack()
    return made


def link(name, data, location=(0, 0, 0)):
    item = bpy.data.objects.new(name, data)
    item.location = location
    bpy.context.scene.collection.objects.link(item)
    return item


def add(kind, name, look=None, location=(0, 0, 0), scale=(1, 1, 1), turn=(0, 0, 0), **options):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(location=location, **options)
    item = bpy.context.object
    item.name, item.scale, item.rotation_euler = name, scale, [math.radians(a) for a in turn]
    if kind in ("uv_sphere", "ico_sphere", "torus", "monkey"):
        item.data.shade_smooth()
    if look:
        item.data.materials.append(look)
    return item


def box(name, look, low, high):
    low, high = np.array(low), np.array(high)
    item = add("cube", name, look, (low + high) / 2)
    item.data.transform(mathutils.Matrix.Diagonal([*(high - low) / 2, 1]))
    return item


def modify(item, kind, **settings):
    modifier = item.modifiers.new(kind.title(), kind)
    for key, value in settings.items():
        setattr(modifier, key, value)
    return modifier


def aim(item, target):
    toward = mathutils.Vector(target) - item.location
    item.rotation_euler = toward.to_track_quat("-Z", "Y").to_euler()
    return item


def lamp(kind, name, location, energy, target=(0, 0, 0), **settings):
    light = bpy.data.lights.new(name, kind)
    for key, value in (settings | {"energy": energy}).items():
        setattr(light, key, value)
    return aim(link(name, light, location), target)


def camera(location, target, **settings):
    data = bpy.data.cameras.new("Camera")
    for key, value in settings.items():
        setattr(data, key, value)
    bpy.context.scene.camera = aim(link("Camera", data, location), target)
    return bpy.context.scene.camera


def animate(owner, key, values):
    for frame, value in values.items():
        setattr(owner, key, value)
        owner.keyframe_insert(key, frame=frame)


def geometry_nodes(item, build):
    """`build` takes a maker of nodes and the input geometry, and gives the output's node."""
    tree = bpy.data.node_groups.new(item.name, "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")

    def make(kind, **keys):
        made = tree.nodes.new(kind if "Node" in kind else "GeometryNode" + kind)
        for key in [each for each in keys if each.islower()]:
            setattr(made, key, keys.pop(key))
        return fill(made, **keys)

    make("NodeGroupOutput", Geometry=build(make, make("NodeGroupInput")))
    modify(item, "NODES", node_group=tree)


def scatter(ground, source, density, low=0.6, high=1.4):
    def build(make, geometry):
        points = make("DistributePointsOnFaces", Mesh=geometry, Density=density)
        copies = make(
            "InstanceOnPoints",
            Points=points,
            Instance=make("ObjectInfo", Object=source, As_Instance=True).outputs["Geometry"],
            Scale=make("FunctionNodeRandomValue", Min=low, Max=high),
            Rotation=make("FunctionNodeRandomValue", data_type="FLOAT_VECTOR", Max=(0.3, 0.3, 6)),
        )
        return fill(make("JoinGeometry", Geometry=copies), Geometry=geometry)

    source.hide_render = True
    geometry_nodes(ground, build)


def hair(name, look, strands, radius):
    """`strands` has the shape (strands, points, 3)."""
    curves = bpy.data.hair_curves.new(name)
    curves.add_curves([strands.shape[1]] * len(strands))
    curves.attributes["position"].data.foreach_set("vector", strands.astype(np.float32).ravel())
    radii = np.tile(np.linspace(radius, radius / 3, strands.shape[1]), len(strands))
    curves.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", radii)
    curves.materials.append(look)
    return link(name, curves)
