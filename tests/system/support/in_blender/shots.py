"""Four scenes, built as an artist would build them for Cycles. None knows of photond."""

import math

import bpy
import numpy as np
from kit import (
    add,
    animate,
    box,
    camera,
    fill,
    hair,
    image,
    lamp,
    material,
    modify,
    new_scene,
    node,
    nodes_of,
    output,
    principled,
    ramp,
    scatter,
    shader,
)


def sky(scene, elevation, rotation, strength):
    made = node(scene.world, "TexSky", sun_elevation=math.radians(elevation))
    made.sun_rotation = math.radians(rotation)
    fill(nodes_of(scene.world)["Background"], Color=made, Strength=strength)


def floorboards():
    made = material("Floorboards", Roughness=0.35)
    place = node(made, "TexCoord").outputs["Object"]
    boards = node(
        made,
        "TexBrick",
        Vector=place,
        Color1=(0.35, 0.17, 0.07),
        Color2=(0.5, 0.3, 0.14),
        Mortar=(0.05, 0.03, 0.02),
        Scale=1,
        Mortar_Size=0.006,
        Brick_Width=1.4,
        Row_Height=0.2,
    )
    grain = node(made, "TexNoise", Vector=node(made, "Mapping", Vector=place, Scale=(1, 12, 1)))
    mix = node(made, "Mix", data_type="RGBA", blend_type="MULTIPLY", A=boards, B=grain)
    principled(made, Base_Color=mix)
    return made


def window_glass():
    """Glass for the camera, and nothing for the light that comes in."""
    made = shader("Window", "BsdfGlass", IOR=1.45, Roughness=0)
    ray = node(made, "LightPath").outputs
    is_light = node(
        made,
        "Math",
        operation="MAXIMUM",
        Value=ray["Is Shadow Ray"],
        Value_001=ray["Is Reflection Ray"],
    )
    mix = node(
        made,
        "MixShader",
        Fac=is_light,
        Shader=nodes_of(made)["Glass BSDF"],
        Shader_001=node(made, "BsdfTransparent"),
    )
    return output(made, Surface=mix)


def interior():
    scene = new_scene()
    sky(scene, 28, -70, 0.35)
    plaster = material("Plaster", Base_Color=(0.75, 0.72, 0.66), Roughness=0.9)
    box("Floor", floorboards(), (-2.6, -3, -0.1), (2.6, 3, 0))
    box("Ceiling", plaster, (-2.6, -3, 2.7), (2.6, 3, 2.8))
    box("Back", plaster, (-2.6, 2.9, 0), (2.6, 3, 2.7))
    box("Front", plaster, (-2.6, -3, 0), (2.6, -2.9, 2.7))
    box("Right", material("Teal", Base_Color=(0.1, 0.35, 0.38)), (2.5, -3, 0), (2.6, 3, 2.7))
    opening = box("Opening", None, (-3, -0.3, 0.8), (-2, 2.1, 2.3))
    opening.hide_render = True
    modify(box("Left", plaster, (-2.6, -3, 0), (-2.5, 3, 2.7)), "BOOLEAN", object=opening)
    box("Pane", window_glass(), (-2.555, -0.3, 0.8), (-2.55, 2.1, 2.3))
    paint = material("Paint", Base_Color=(0.85, 0.85, 0.85), Roughness=0.3)
    bar = box("Bars", paint, (-2.58, 0.48, 0.8), (-2.52, 0.52, 2.3))
    modify(bar, "ARRAY", count=2, relative_offset_displace=(0, 20, 0))
    cloth = material("Cloth", Base_Color=(0.45, 0.1, 0.08), Roughness=0.8, Sheen_Weight=0.1)
    for name, low, high in (
        ("Seat", (-0.2, 1.9, 0.1), (2, 2.8, 0.5)),
        ("Backrest", (-0.2, 2.6, 0.5), (2, 2.85, 1)),
    ):
        modify(box(name, cloth, low, high), "BEVEL", width=0.08, segments=3)
    walnut = material("Walnut", Base_Color=(0.12, 0.06, 0.03), Roughness=0.4, Coat_Weight=0.5)
    brass = material("Brass", Base_Color=(0.9, 0.65, 0.3), Metallic=1, Roughness=0.3)
    add("cylinder", "Table", walnut, (0.3, 0.7, 0.45), (0.55, 0.55, 0.02))
    add("cylinder", "Leg", brass, (0.3, 0.7, 0.22), (0.05, 0.05, 0.22))
    add("uv_sphere", "Vase", paint, (0.3, 0.7, 0.63), (0.11, 0.11, 0.16))
    y, x = np.mgrid[:32, :32] / 31
    painting = material("Painting")
    canvas = image("Canvas", np.dstack([x, y, (np.hypot(x - 0.3, y - 0.7) < 0.2) * 0.9]))
    principled(painting, Base_Color=node(painting, "TexImage", image=canvas))
    add("plane", "Painting", painting, (0.9, 2.88, 1.75), (0.6, 0.4, 1), (90, 0, 0))
    bulb = lamp("POINT", "Bulb", (-1.2, 2.4, 1.6), 12, shadow_soft_size=0.05)
    bulb.data.use_temperature, bulb.data.temperature = True, 3000
    camera((1.7, -2.6, 1.3), (-0.5, 2, 1.3), lens=22, shift_y=-0.04)


def product():
    new_scene(world=(0.03, 0.03, 0.035))
    sweep = box("Sweep", material("Paper", Base_Color=(0.5, 0.52, 0.56)), (-3, -3, 0), (3, 1, 3))
    modify(sweep, "BEVEL", width=0.5, segments=8)
    sweep.data.shade_smooth()
    marble = material("Marble", Roughness=0.15)
    veins = node(marble, "TexWave", Scale=1.2, Distortion=9, Detail=3)
    principled(marble, Base_Color=ramp(marble, veins, (0, (0.05, 0.12, 0.1)), (0.5, (0.8,) * 3)))
    plinth = add("cylinder", "Plinth", marble, (0, 0, 0.04), radius=0.42, depth=0.08, vertices=48)
    modify(plinth, "BEVEL", width=0.008, segments=2)
    copper = material("Hammered copper", Base_Color=(0.95, 0.5, 0.35), Metallic=1, Roughness=0.25)
    dents = node(copper, "TexVoronoi", Scale=9, feature="SMOOTH_F1")
    principled(copper, Normal=node(copper, "Bump", Height=dents, Strength=0.6, Distance=0.02))
    add("uv_sphere", "Bowl", copper, (-0.2, 0.05, 0.22), radius=0.14, calc_uvs=False)
    worn = material("Worn paint", Base_Color=(0.6, 0.03, 0.02), Roughness=0.3, Coat_Weight=1)
    mask = ramp(worn, node(worn, "TexNoise", Scale=4), (0.52, (0, 0, 0)), (0.56, (1, 1, 1)))
    steel = node(worn, "BsdfPrincipled", Base_Color=(0.6, 0.6, 0.6), Metallic=1, Roughness=0.45)
    output(
        worn, Surface=node(worn, "MixShader", Fac=mask, Shader=principled(worn), Shader_001=steel)
    )
    head = add("monkey", "Figure", worn, (0.17, 0.1, 0.23), (0.15,) * 3, (0, 0, -20))
    modify(head, "SUBSURF", render_levels=1)
    glass = material("Glass", Base_Color=(0.8, 0.95, 1), Transmission_Weight=1, Roughness=0)
    add("uv_sphere", "Bead", glass, (0.02, -0.22, 0.15), radius=0.07)
    lamp("AREA", "Key", (-1.1, -0.9, 1.3), 18, (0, 0, 0.2), shape="RECTANGLE", size=1.2, size_y=0.6)
    lamp(
        "AREA", "Fill", (1.4, -0.8, 0.6), 5, (0, 0, 0.2), shape="DISK", size=1, color=(0.7, 0.8, 1)
    )
    lamp("AREA", "Rim", (0.3, 0.7, 1.3), 3, (0, 0, 0.2), size=0.4, spread=math.radians(70))
    lens = camera((0.1, -1.9, 0.75), (0, 0, 0.17), lens=65).data
    lens.dof.use_dof, lens.dof.focus_object, lens.dof.aperture_fstop = True, head, 2.8


def outdoor():
    scene = new_scene()
    sky(scene, 35, 130, 0.06)
    soil = material("Soil", Roughness=0.9)
    patches = node(soil, "TexNoise", Scale=14)
    principled(
        soil, Base_Color=ramp(soil, patches, (0.4, (0.1, 0.06, 0.03)), (0.6, (0.12, 0.2, 0.04)))
    )
    ground = add("grid", "Ground", soil, size=12, x_subdivisions=24, y_subdivisions=24)
    hills = bpy.data.textures.new("Hills", "CLOUDS")
    hills.noise_scale = 2.5
    modify(ground, "DISPLACE", texture=hills, strength=0.6)
    ground.data.shade_smooth()
    leaf = material("Leaf", Roughness=0.5)
    chance = node(leaf, "ObjectInfo").outputs["Random"]
    green = ramp(leaf, chance, (0, (0.05, 0.25, 0.03)), (1, (0.35, 0.4, 0.05)))
    both = {"Shader": principled(leaf, Base_Color=green)}
    both["Shader_001"] = node(leaf, "BsdfTranslucent", Color=green)
    output(leaf, Surface=node(leaf, "MixShader", Fac=0.3, **both))
    blade = add("cone", "Blade", leaf, vertices=3, radius1=0.03, depth=0.5, end_fill_type="NOTHING")
    scatter(ground, blade, 40)
    skin = material(
        "Skin",
        Base_Color=(0.75, 0.45, 0.33),
        Roughness=0.45,
        Subsurface_Weight=1,
        Subsurface_Radius=(1, 0.35, 0.2),
        Subsurface_Scale=0.12,
    )
    head = add("monkey", "Head", skin, (-0.45, -2, 0.85), (0.45,) * 3, (0, 0, 15))
    modify(head, "SUBSURF", render_levels=1)
    head.data.materials.append(
        shader("Brown hair", "BsdfHairPrincipled", parametrization="MELANIN", Melanin=0.6)
    )
    crown = head.vertex_groups.new(name="Crown")
    crown.add([v.index for v in head.data.vertices if v.co.z > 0.7], 1, "REPLACE")
    system = modify(head, "PARTICLE_SYSTEM").particle_system
    system.vertex_group_density = "Crown"
    settings = system.settings
    settings.type, settings.count, settings.hair_length, settings.material = "HAIR", 150, 0.25, 2
    settings.child_type, settings.rendered_child_count, settings.radius_scale = (
        "INTERPOLATED",
        8,
        0.012,
    )
    normals = np.random.default_rng(1).normal(size=(2500, 1, 3))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    along = np.linspace(0, 1, 4)[:, None]
    fur = material("Fur")
    tips = ramp(
        fur, node(fur, "HairInfo").outputs["Intercept"], (0, (0.3, 0.1, 0.03)), (1, (0.8, 0.6, 0.3))
    )
    output(fur, Surface=node(fur, "BsdfHairPrincipled", Color=tips))
    ball = add(
        "uv_sphere",
        "Ball",
        material("Hide", Base_Color=(0.2, 0.1, 0.05)),
        (0.8, -1.8, 0.6),
        radius=0.22,
    )
    hair("Fur", fur, normals * (0.22 + 0.2 * along) - along**2 * (0, 0, 0.08), 0.004).parent = ball
    camera((0, -5.2, 1.1), (0, -2, 0.8), lens=40)


def animation():
    """Frames 1 to 4. A ball flies, a flag waves, a lamp changes colour, and a cone appears."""
    scene = new_scene(world=(0.15, 0.18, 0.25))
    scene.frame_start, scene.frame_end, scene.render.use_motion_blur = 1, 4, True
    tiles = material("Tiles")
    principled(tiles, Base_Color=node(tiles, "TexChecker", Scale=8, Color2=(0.3, 0.3, 0.3)))
    add("plane", "Floor", tiles, size=8)
    modify(add("monkey", "Statue", material("Stone"), (1.6, 1, 0.8), (0.8,) * 3), "SUBSURF")
    ball = add("uv_sphere", "Ball", material("Red", Base_Color=(0.8, 0.05, 0.05)), radius=0.4)
    animate(ball, "location", {0: (-3, -1, 0.4), 5: (2, -1, 1.2)})
    cloth = material("Blue", Base_Color=(0.05, 0.2, 0.8))
    flag = add("grid", "Flag", cloth, (-1.4, 1, 1.2), (0.8, 0.6, 1), (90, 0, 0))
    flag.data.shade_smooth()
    animate(
        modify(flag, "SIMPLE_DEFORM", deform_method="BEND", deform_axis="Z"), "angle", {0: -3, 5: 3}
    )
    cone = add(
        "cone", "Cone", material("Gold", Base_Color=(0.9, 0.6, 0.1)), (0, 0.5, 0.5), (0.5,) * 3
    )
    animate(cone, "hide_render", {1: True, 3: False})
    spot = lamp(
        "SPOT", "Spot", (2, -3, 5), 900, spot_size=1.1, spot_blend=0.4, shadow_soft_size=0.2
    )
    animate(spot.data, "color", {1: (1, 0.8, 0.6), 4: (0.6, 0.8, 1)})
    animate(
        camera((0, -7, 2.8), (0, 0, 0.7), lens=45),
        "location",
        {0: (-0.2, -7, 2.8), 5: (0.2, -7, 2.8)},
    )
    scene.frame_set(3)
