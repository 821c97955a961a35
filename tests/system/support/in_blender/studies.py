"""Small scenes, each of which shows a few features large enough to be compared with Cycles."""

import math
import tempfile
from pathlib import Path

import bpy
import numpy as np
import openvdb
from kit import (
    add,
    animate,
    box,
    camera,
    fill,
    geometry_nodes,
    image,
    lamp,
    link,
    material,
    modify,
    new_scene,
    node,
    nodes_of,
    output,
    principled,
    ramp,
    shader,
)

FILES = tempfile.TemporaryDirectory()


def stage(world=(0.3, 0.3, 0.3), floor=True):
    scene = new_scene(world)
    camera((0, -6, 2.5), (0, 0, 0.7), lens=38)
    if floor:
        add("plane", "Floor", material("Floor", Base_Color=(0.5, 0.5, 0.5)), size=20)
    return scene


def sunny():
    scene = stage()
    lamp("SUN", "Sun", (2, -3, 4), 2, angle=0.2)
    return scene


def row(kind, looks, **options):
    step = 5 / len(looks)
    places = [(-2.5 + step * (index + 0.5), 0, 0.8) for index in range(len(looks))]
    return [
        add(kind, look.name, look, place, (step * 0.45,) * 3, **options)
        for look, place in zip(looks, places, strict=True)
    ]


def cards(*looks):
    return row("plane", looks, turn=(70, 0, 0))


def picture(channels=3):
    """It looks different however it is turned or mirrored."""
    y, x = np.mgrid[:16, :16] / 15
    return image(
        "Picture",
        np.dstack([x, y, (x < 0.3) * (y < 0.6) * 1.0, 1.0 * (x + y < 1.4)])[..., :channels],
    )


def saved(made, name):
    made.save(filepath=(path := str(Path(FILES.name, name))))
    return bpy.data.images.load(path)


def glowing(name, build):
    made = material(name)
    return output(made, Surface=node(made, "Emission", Color=build(made)))


def mapped(made, texture, coordinates="UV", **keys):
    vector = node(made, "Mapping", Vector=node(made, "TexCoord").outputs[coordinates], **keys)
    return node(made, "TexImage", image=texture, Vector=vector)


def lamps():
    stage(world=(0, 0, 0))
    row("uv_sphere", [material(name, Roughness=0.4) for name in "ABC"])
    lamp("POINT", "Point", (-2, -1.5, 1), 40, shadow_soft_size=0.1, color=(1, 0.2, 0.2))
    lamp("SPOT", "Spot", (2, -2, 4), 150, (1.5, -1, 0), spot_blend=0.5, color=(0.2, 1, 0.2))
    strip = lamp(
        "AREA", "Area", (0, -1, 3), 15, shape="ELLIPSE", size_y=0.3, exposure=1, spread=1.5
    )
    strip.scale = (2, 1, 1)
    sun = lamp("SUN", "Sun", (-2, 3, 2), 0.5)
    sun.data.use_nodes = True
    fill(
        nodes_of(sun.data)["Emission"],
        Color=node(sun.data, "Blackbody", Temperature=12000),
        Strength=2,
    )


def shaders():
    sunny()
    coated = shader("Coated", "BsdfDiffuse", Color=(0.6, 0.1, 0.1))
    layers = {"Shader": nodes_of(coated)["Diffuse BSDF"]}
    layers["Shader_001"] = node(coated, "BsdfAnisotropic", Color=(1, 1, 1), Roughness=0.2)
    output(coated, Surface=node(coated, "MixShader", Fac=node(coated, "Fresnel"), **layers))
    lit = shader("Lit", "BsdfDiffuse", Color=(0.1, 0.4, 0.1))
    glow = node(lit, "Emission", Color=(0, 0, 1), Strength=0.5)
    output(
        lit, Surface=node(lit, "AddShader", Shader=nodes_of(lit)["Diffuse BSDF"], Shader_001=glow)
    )
    row(
        "uv_sphere",
        [
            coated,
            lit,
            shader(
                "Glossy", "BsdfAnisotropic", Color=(0.9, 0.6, 0.2), Roughness=0.4, Anisotropy=0.0
            ),
            shader("Glass", "BsdfGlass", Roughness=0.1),
            material("Ghost", Alpha=0.4, Base_Color=(0.1, 0.1, 0.8)),
        ],
    )


def images():
    stage(world=(0, 0, 0), floor=False)
    file = saved(picture(), "picture.png")
    placed = {"Location": (0.2, 0.1, 0), "Rotation": (0, 0, 0.5), "Scale": (1.5, -0.8, 1)}
    cutout = material("Cutout", Base_Color=(0, 0, 0), Emission_Color=(1, 1, 0), Emission_Strength=1)
    principled(cutout, Alpha=node(cutout, "TexImage", image=picture(4)).outputs["Alpha"])
    cards(
        glowing("Mapped", lambda made: mapped(made, file, **placed)),
        glowing("Inverted", lambda made: node(made, "Invert", Color=mapped(made, file, **placed))),
        glowing("Generated", lambda made: mapped(made, picture(), "Generated")),
        cutout,
    )


def tinted_group():
    tree = bpy.data.node_groups.new("Tint", "ShaderNodeTree")
    tree.interface.new_socket("In", in_out="INPUT", socket_type="NodeSocketFloat")
    tree.interface.new_socket("Out", in_out="OUTPUT", socket_type="NodeSocketColor")
    reroute = tree.nodes.new("NodeReroute")
    tree.links.new(tree.nodes.new("NodeGroupInput").outputs[0], reroute.inputs[0])
    curves = fill(tree.nodes.new("ShaderNodeRGBCurve"), Color=reroute)
    curves.mapping.curves[0].points.new(0.3, 0.8)
    curves.mapping.update()
    muted = fill(tree.nodes.new("ShaderNodeInvert"), Color=curves)
    muted.mute = True
    fill(tree.nodes.new("NodeGroupOutput"), Out=muted)
    return tree


def nodes():
    stage(world=(1, 1, 1), floor=False)
    painted = material("Painted")
    principled(painted, Base_Color=node(painted, "VertexColor"))
    items = row(
        "cube",
        [
            painted,
            glowing(
                "Grouped",
                lambda m: node(
                    m, "Group", node_tree=tinted_group(), In=node(m, "TexMagic", Scale=2)
                ),
            ),
            glowing(
                "Placed",
                lambda m: node(
                    m, "TexChecker", Scale=1.3, Vector=node(m, "NewGeometry"), Color2=(0, 0, 1)
                ),
            ),
            glowing("Tinted", lambda m: node(m, "ObjectInfo").outputs["Color"]),
        ],
        calc_uvs=False,
    )
    colors = items[0].data.color_attributes.new("Paint", "BYTE_COLOR", "POINT")
    for vertex, each in zip(items[0].data.vertices, colors.data, strict=True):
        each.color = (*((c + 1) / 2 for c in vertex.co), 1)
    items[0].data.attributes.default_color_name = "Paint"
    items[3].color = (0.1, 0.6, 0.2, 1)


def relief():
    stage(world=(0.02, 0.02, 0.02), floor=False)
    lamp("SUN", "Sun", (4, -2, 4), 4)
    y, x = np.mgrid[:64, :64] / 64
    height = (np.sin(x * 4 * math.pi) + np.sin(y * 2 * math.pi) + 2)[..., None].repeat(3, 2) / 4
    heights = image("Heights", height, "Non-Color")
    slopes = image("Slopes", np.dstack([0.2 + 0.6 * x, 0.2 + 0.6 * y, 0.9 + 0 * x]), "Non-Color")
    normal, bump, moved = (material(name) for name in ("Normal", "Bump", "Moved"))
    principled(
        normal, Normal=node(normal, "NormalMap", Color=node(normal, "TexImage", image=slopes))
    )
    principled(
        bump, Normal=node(bump, "Bump", Height=node(bump, "TexImage", image=heights), Distance=0.15)
    )
    output(
        moved,
        Displacement=node(
            moved, "Displacement", Height=node(moved, "TexImage", image=heights), Scale=0.6
        ),
    )
    moved.displacement_method = "DISPLACEMENT"
    for item in row(
        "grid", [normal, bump, moved], turn=(70, 0, 0), x_subdivisions=24, y_subdivisions=24
    ):
        item.data.shade_smooth()


def flipped_normals():
    """Normal maps whose green points down."""
    stage(world=(0.02, 0.02, 0.02), floor=False)
    lamp("SUN", "Sun", (1, -1, 4), 4)
    y, x = np.mgrid[:16, :16] / 16
    slopes = image("Slopes", np.dstack([0.3 + 0.4 * x, 0.1 + 0.4 * y, 0.9 + 0 * x]), "Non-Color")
    by_nodes, by_option = material("By nodes"), material("By option")
    parts = node(by_nodes, "SeparateColor", Color=mapped(by_nodes, slopes, Scale=(2, 2, 1))).outputs
    green = node(by_nodes, "Invert", Color=parts[1])
    color = node(by_nodes, "CombineColor", Red=parts[0], Green=green, Blue=parts[2])
    principled(by_nodes, Normal=node(by_nodes, "NormalMap", Color=color))
    normal = node(by_option, "NormalMap", Color=mapped(by_option, slopes))
    if hasattr(normal, "convention"):
        normal.convention = "DIRECTX"
    principled(by_option, Normal=normal)
    for look in (by_nodes, by_option):
        look.cycles.use_bump_map_correction = False
    cards(by_nodes, by_option)


def blender_5():
    """Those of Blender 5's additions that this Blender has: thin walls, thin films and zones."""
    stage(world=(0.1, 0.1, 0.1))
    lamp("SUN", "Sun", (3, 1, 3), 3, angle=0.8)
    pane = material("Pane", Transmission_Weight=1, Roughness=0, Base_Color=(0.6, 0.9, 0.6))
    leaf = material("Leaf", Subsurface_Weight=1, Base_Color=(0.2, 0.7, 0.1))
    metal = shader("Metal", "BsdfMetallic", Base_Color=(0.5, 0.5, 0.5))
    if "Thin Wall" in principled(pane).inputs:
        principled(pane, Thin_Wall=True)
        principled(leaf, Thin_Wall=True, Subsurface_Anisotropy=0.5)
    looped = material("Looped")
    if bpy.app.version >= (5,):
        fill(nodes_of(metal)["Metallic BSDF"], Thin_Film_Thickness=300, Thin_Film_IOR=1.8)
        first, last = (nodes_of(looped).new(f"GeometryNodeRepeat{e}") for e in ("Input", "Output"))
        first.pair_with_output(last)
        last.repeat_items.clear()
        last.repeat_items.new("FLOAT", "Level")
        half = node(looped, "Math", operation="MULTIPLY", Value=first.outputs["Level"])
        fill(first, Iterations=3, Level=4)
        principled(looped, Emission_Strength=fill(last, Level=half), Emission_Color=(1, 0, 0))
    row("uv_sphere", [pane, leaf, metal, looped])


def environment():
    scene = stage(floor=False)
    y, x = np.mgrid[:16, :32] / 16
    panorama = image("Panorama", np.dstack([x, y, np.sin(3 * x * math.pi) + 1]), "Linear Rec.709")
    turned = node(
        scene.world, "Mapping", Vector=node(scene.world, "TexCoord"), Rotation=(0, 0, 0.7)
    )
    texture = node(scene.world, "TexEnvironment", image=panorama, Vector=turned)
    fill(nodes_of(scene.world)["Background"], Color=texture, Strength=0.5)
    row("uv_sphere", [material("Chrome", Metallic=1, Roughness=0), material("Clay")])


def backdrop():
    scene = stage(floor=False)
    world = scene.world
    seen = node(
        world,
        "Background",
        Color=ramp(world, node(world, "TexGradient"), (0, (0, 0, 1)), (0.5, (1, 0, 0))),
    )
    is_seen = node(world, "LightPath").outputs["Is Camera Ray"]
    output(
        world,
        Surface=node(
            world, "MixShader", Fac=is_seen, Shader=nodes_of(world)["Background"], Shader_001=seen
        ),
    )
    row("uv_sphere", [material("Chrome", Metallic=1, Roughness=0), material("Clay")])


def copies():
    sunny()
    group = bpy.data.collections.new("Pair")
    two = add(
        "cube", "Two colours", material("Red", Base_Color=(0.8, 0.1, 0.1)), (0, 0, 0.3), (0.3,) * 3
    )
    two.data.materials.append(material("Blue", Base_Color=(0.1, 0.1, 0.8)))
    two.data.polygons[5].material_index = 1
    for item in (two, lamp("POINT", "Glow", (0, -0.5, 0.9), 8)):
        bpy.context.scene.collection.objects.unlink(item)
        group.objects.link(item)
    for x, scale in ((-2, 1.5), (-0.8, -1)):
        empty = link("Copy", None, (x, 0, 0))
        empty.instance_type, empty.instance_collection, empty.scale.x = "COLLECTION", group, scale
    text = link("Text", bpy.data.curves.new("Text", "FONT"), (0, -1.5, 0.1))
    text.data.body, text.data.extrude, text.rotation_euler.x = "Hi/%", 0.1, 1.2
    text.data.materials.append(material("Green", Base_Color=(0.1, 0.6, 0.1)))
    speckled = material("Speckled")
    height = node(speckled, "SeparateXYZ", Vector=node(speckled, "PointInfo")).outputs["Z"]
    principled(
        speckled, Base_Color=ramp(speckled, height, (0.3, (0.8, 0.1, 0.6)), (1, (0.1, 0.6, 0.8)))
    )
    cloud = add("ico_sphere", "Cloud", None, (1.5, 0.3, 1), radius=0.8)
    geometry_nodes(
        cloud,
        lambda make, mesh: make(
            "SetMaterial", Geometry=make("MeshToPoints", Mesh=mesh, Radius=0.15), Material=speckled
        ),
    )


def volumes():
    scene = sunny()
    scene.cycles.volume_bounces = 4
    fog = shader("Fog", "VolumeScatter", "Volume", Color=(1, 1, 1), Density=1.5)
    box("Fog", fog, (-2.4, -0.6, 0.1), (-1.2, 0.6, 1.5))
    tea = shader("Tea", "VolumeAbsorption", "Volume", Color=(0.9, 0.4, 0.1), Density=2)
    add("uv_sphere", "Tea", tea, (-0.2, 0, 0.8), radius=0.7)
    grid = openvdb.FloatGrid()
    x, y, z = np.mgrid[-1:1:16j, -1:1:16j, -1:1:16j]
    grid.copyFromArray(((1 - np.hypot(np.hypot(x, y), z)).clip(0) * (1.2 + x)).astype(np.float32))
    grid.name, grid.transform = "density", openvdb.createLinearTransform(voxelSize=0.05)
    smoke = link("Smoke", bpy.data.volumes.new("Smoke"), (0.8, -1, 0.1))
    openvdb.write(path := str(Path(FILES.name, "smoke.vdb")), grids=[grid])
    smoke.data.filepath, smoke.scale = path, (2.4, 2.4, 2.4)
    smoke.data.materials.append(
        shader("Smoke", "VolumePrincipled", "Volume", Color=(0.1, 0.1, 0.4), Density=15)
    )


def visibility():
    scene = stage()
    scene.render.film_transparent = True
    lamp("SUN", "Sun", (1, 3, 3), 3)
    unseen, shadowless, hole, unlit = row("uv_sphere", [material(name) for name in "ABCD"])
    unseen.visible_camera, shadowless.visible_shadow, hole.is_holdout = False, False, True
    red = lamp("SUN", "Red", (1, -3, 1), 3, color=(1, 0, 0))
    hidden = add("cube", "Hidden")
    hidden.hide_render = True
    red.light_linking.receiver_collection = receivers = bpy.data.collections.new("Receivers")
    receivers.objects.link(unlit)
    receivers.objects.link(hidden)


def shadow_catcher():
    scene = sunny()
    scene.render.film_transparent = bpy.data.objects["Floor"].is_shadow_catcher = True
    row("monkey", [material("A"), material("B")])


def orthographic():
    copies()
    lens = bpy.context.scene.camera.data
    lens.type, lens.ortho_scale, lens.shift_x, lens.shift_y = "ORTHO", 6, 0.1, -0.05


def panorama():
    environment()
    lens = bpy.context.scene.camera.data
    lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
    bpy.context.scene.camera.location = (0, -1, 1)


def swarm():
    """Instances that move within their object, with the shutter opening on the frame."""
    scene = stage(world=(0, 0, 0), floor=False)
    scene.render.use_motion_blur, scene.render.motion_blur_position = True, "START"
    carrier = add("circle", "Carrier", None, (0, 0, 0.7), turn=(70, 0, 0), vertices=5)
    carrier.instance_type = "VERTS"
    add("cube", "Bee", glowing("Yellow", lambda _: (1, 1, 0)), size=0.4).parent = carrier
    animate(modify(carrier, "DISPLACE", direction="X", mid_level=0), "strength", {1: -1, 2: 2})
    scene.frame_set(1)


def layers():
    sunny()
    brushed = material("Brushed", Metallic=1, Roughness=0.35, Anisotropic=0.8)
    principled(brushed, Tangent=node(brushed, "Tangent", direction_type="UV_MAP"))
    skin = material("Skin", Subsurface_Weight=1, Subsurface_Scale=0.3)
    principled(skin).subsurface_method = "RANDOM_WALK_SKIN"
    row(
        "uv_sphere",
        [
            brushed,
            skin,
            material("Velvet", Base_Color=(0.1, 0, 0), Sheen_Weight=1, Specular_IOR_Level=0),
            material("Lacquer", Coat_Weight=1, Coat_Tint=(1, 0.5, 0.2), Specular_IOR_Level=1),
            shader("Gold", "BsdfMetallic", fresnel_type="PHYSICAL_CONDUCTOR", Roughness=0.3),
        ],
    )


def tiles():
    """UDIM tiles, an image sequence, a packed file, and an image that is clipped."""
    scene = stage(world=(0, 0, 0), floor=False)
    for number, scale in ((1001, 1), (1002, 0.3)):
        y, x = np.mgrid[:64, :64] / 63
        first = saved(image("Tile", np.dstack([x, y * scale, 1 - x])), f"tile.{number}.png")
    tiled, sequence = (bpy.data.images.load(f"{FILES.name}/tile.1001.png") for _ in range(2))
    tiled.source, sequence.source = "TILED", "SEQUENCE"
    tiled.reload()
    first.pack()
    looks = [
        glowing("Tiled", lambda made: node(made, "TexImage", image=tiled)),
        glowing("Sequence", lambda made: node(made, "TexImage", image=sequence)),
        glowing(
            "Packed", lambda made: node(made, "TexImage", image=first, interpolation="Closest")
        ),
        glowing("Clipped", lambda made: mapped(made, first, Scale=(2, 2, 1))),
    ]
    user = nodes_of(looks[1])["Image Texture"].image_user
    user.frame_duration, user.frame_offset = 2, 1000
    nodes_of(looks[3])["Image Texture"].extension = "CLIP"
    for corner in cards(*looks)[0].data.uv_layers[0].uv:
        corner.vector.x *= 2
    scene.frame_set(2)


def simulations():
    """Particles that are objects, and a volume from geometry nodes."""
    scene = sunny()
    pebble = add("cube", "Pebble", material("Red", Base_Color=(0.8, 0.1, 0.1)), (0, 0, -5))
    emitter = add("plane", "Emitter", None, (-1.3, 0, 1.5))
    emitter.show_instancer_for_render = False
    settings = modify(emitter, "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_end, settings.particle_size = 30, 5, 0.12
    settings.render_type, settings.instance_object = "OBJECT", pebble
    soot = shader("Soot", "VolumePrincipled", "Volume", Color=(0.1, 0.1, 0.1), Density=2)
    geometry_nodes(
        add("plane", "Puff", None, (1.4, 0, 1.1)),
        lambda make, _: make("SetMaterial", Geometry=make("VolumeCube"), Material=soot),
    )
    for frame in range(1, 9):
        scene.frame_set(frame)


def fisheye():
    panorama()
    lens = bpy.context.scene.camera.data
    lens.panorama_type, lens.fisheye_lens, lens.fisheye_fov = "FISHEYE_EQUISOLID", 14, 2 * math.pi


def leftovers():
    """What collects in a working file."""
    scene = sunny()
    scene.world = None
    add("cube", "Vanished", None, scale=(0, 0, 0))
    add("circle", "Only edges")
    for kind in ("meshes", "hair_curves", "volumes", "armatures", "lattices"):
        link(kind, getattr(bpy.data, kind).new("Empty"))
    unlinked = material("Unlinked")
    nodes_of(unlinked).clear()
    add("cube", "Black", unlinked, (-0.7, 0, 0.5), size=1)
    add("cube", "Empty slot", None, (0.7, 0, 0.5), size=1).data.materials.append(None)
    add(
        "cube",
        'A "name"/with%20 all\\of é',
        bpy.data.materials.new("Plain"),
        (2, 0, 0.5),
        (-1, 1, 1),
        size=1,
    )
    lamp("AREA", "No size", (0, 0, 3), 0, size=0)
    lamp("SPOT", "Wide", (0, -2, 3), 50, spot_size=math.pi, spot_blend=0)
    scene.camera.scale = (2, 2, 2)
