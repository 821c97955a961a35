"""Meshes, shapes, instancers, curves, volumes, cameras and animation, against closed forms."""

import numpy as np
import pytest
from grids import nanovdb_bytes
from models import write
from usd_stages import material, prim, square

CUBE = (
    "point3f[] points = [(-1, -1, 1), (1, -1, 1), (-1, 1, 1), (1, 1, 1), (-1, 1, -1), (1, 1, -1), "
    "(-1, -1, -1), (1, -1, -1)] | int[] faceVertexCounts = [4, 4, 4, 4, 4, 4] | int[] "
    "faceVertexIndices = [0, 1, 3, 2, 2, 3, 5, 4, 4, 5, 7, 6, 6, 7, 1, 0, 1, 7, 5, 3, 6, 0, 2, 4]"
)
FLAT = 'token subdivisionScheme = "none"'


def matte(name, color):
    return material(
        name, "UsdPreviewSurface", f"color3f inputs:diffuseColor = {color}", "float inputs:ior = 1"
    )


def test_subsets_holes_primvars_and_concave_faces(stage):
    strip = (
        f"point3f[] points = {[(x, y, 0) for x in range(4) for y in (0, 1)]}",
        "int[] faceVertexCounts = [4, 2, 4, 4]",
        "int[] faceVertexIndices = [0, 2, 3, 1, 0, 1, 2, 4, 5, 3, 4, 6, 7, 5]",
        FLAT,
    )
    subset = prim(
        "GeomSubset",
        "Last",
        'token familyName = "materialBind" | int[] indices = [3] | rel material:binding = </Blue>',
        metadata='apiSchemas = ["MaterialBindingAPI"]',
    )
    colors = 'color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0)] (interpolation = "uniform")'
    body = prim("Mesh", "Strip", *strip, "int[] holeIndices = [2]", subset) + matte(
        "Blue", (0, 0, 1)
    )
    body += prim(
        "Mesh",
        "Colors",
        *strip,
        colors,
        "int[] primvars:displayColor:indices = [0, 0, 1, 0]",
        at=(0, 2, 0),
    )
    arrow = "point3f[] points = [(0, 0, 0), (2, 1.5, 0), (4, 0, 0), (2, 2, 0)]"
    faces = "int[] faceVertexCounts = [4] | int[] faceVertexIndices = [0, 1, 2, {}]".format
    body += prim("Mesh", "Arrow", arrow, faces(3), FLAT, at=(0, 4, 0))
    body += prim("Mesh", "Bad", arrow, faces(9))
    assert stage.load(body)["triangles"] == 4 + 6 + 2
    assert "/Bad: it is left out: a face uses a point beyond its 4" in stage.warnings
    assert (stage.height(0.5, 0.5), stage.height(1.5, 0.5)) == (0, None)
    assert np.allclose(stage.look(2.5, 0.5, 0.5), [0, 0, 1], atol=0.01)
    assert [stage.look(x, 2.5, 0.9).argmax() for x in (0.5, 1.5, 2.5)] == [0, 1, 0]
    assert (stage.height(2, 5), stage.height(2, 5.8)) == (None, 0)


def test_subdivision_reaches_the_limit_surface_and_keeps_creases(stage):
    crease = (
        "int[] creaseIndices = [0, 1, 3, 2, 0] | int[] creaseLengths = [5] | "
        "float[] creaseSharpnesses = [10]"
    )
    normals = 'normal3f[] normals = [(0, 0, 1)] (interpolation = "constant")'
    body = prim("Mesh", "Round", CUBE) + prim("Mesh", "Creased", CUBE, crease, at=(3, 0, 0))
    body += prim("Mesh", "Exported", CUBE, normals, at=(6, 0, 0))
    assert stage.load(body)["triangles"] == 2 * 192 + 12
    # Catmull-Clark's limit takes the middle of a cube's face to 68/81 of its distance.
    assert (stage.height(), stage.height(3), stage.height(6.9, 0.9)) == (68 / 81, 1, 1)
    assert np.allclose(stage.look(3.75, 0, 0.01, aov="normal"), [0, 0, 1], atol=1e-3)
    assert stage.load(body, subdivision=0)["triangles"] == 36


def test_shapes_points_and_curves(stage):
    shapes = {
        "Sphere": ("double radius = 0.7", 0.7),
        "Cube": ("double size = 3", 1.5),
        "Cylinder": ("double height = 5", 2.5),
        "Cone": ('token axis = "Y" | double radius = 2', 1),
        "Capsule": ("double radius = 0.5 | double height = 3", 2),
        "Plane": ("", 0),
        "Points": ("point3f[] points = [(0, 0, 1)] | float[] widths = [3]", 2.5),
    }
    body = "".join(
        prim(kind, kind, shapes[kind][0], at=(5 * i, 0, 0)) for i, kind in enumerate(shapes)
    )
    arch = "point3f[] points = [(-2, 0, 0), (-1, 0, 4), (1, 0, 4), (2, 0, 0)]"
    arch += " | int[] curveVertexCounts = [4]"
    width = 'float[] widths = [0.2] (interpolation = "constant")'
    # The heights of the middles of these curves, from their bases.
    bases = {"bezier": 3, "bspline": 4 * 46 / 48, "catmullRom": 4 * 18 / 16}
    for i, basis in enumerate(bases):
        body += prim(
            "BasisCurves", basis, arch, width, f'token basis = "{basis}"', at=(5 * i, 5, 0)
        )
    stage.load(body + prim("NurbsPatch", "Patch"))
    assert [stage.height(5 * i) for i in range(len(shapes))] == [it[1] for it in shapes.values()]
    assert [stage.height(5 * i, 5) for i in range(3)] == [it + 0.1 for it in bases.values()]
    assert "/Patch: it is left out: a NurbsPatch is not supported" in stage.warnings


def instancer(name, *lines, prototype, **more):
    return prim(
        "PointInstancer",
        name.rpartition("/")[2],
        f"rel prototypes = <{name}/P>",
        prototype,
        *lines,
        **more,
    )


def test_point_instancers_nest_mask_and_colour_their_instances(stage):
    inner = instancer(
        "/Outer/P",
        "int[] protoIndices = [0, 0, 0] | point3f[] positions = [(0, 0, 0), (3, 0, 1), (6, 0, 2)]",
        "int64[] invisibleIds = [1]",
        prototype=square("P"),
        at=(0, 0, 10),
    )
    outer = instancer(
        "/Outer",
        "int[] protoIndices = [0, 0] | point3f[] positions = [(0, 0, 0), (0, 5, 0)]",
        "float3[] scales = [(1, 1, 1), (1, 1, 2)]",
        'color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0)] (interpolation = "vertex")',
        prototype=inner,
    )
    own = prim(
        "PointInstancer",
        "Own",
        "rel prototypes = </Own> | int[] protoIndices = [0] | point3f[] positions = [(0, 0, 0)]",
    )
    assert stage.load(outer + own)["triangles"] == 8
    assert [stage.height(x, y) for y in (0, 5) for x in (0, 3, 6)] == [10, None, 12, 20, None, 24]
    assert [stage.look(6, y, 1).argmax() for y in (0, 5)] == [0, 1]
    assert "/Own: it is left out: it is among its own prototypes" in stage.warnings


def test_native_instances_have_their_own_keys_and_materials(stage):
    body = prim("Xform", "Source", square("Leaf")).replace("def", "class", 1)
    body += matte("Red", (1, 0, 0)) + matte("Blue", (0, 0, 1))
    metadata = 'instanceable = true | references = </Source> | apiSchemas = ["MaterialBindingAPI"]'
    for i, color in enumerate(["Red", "Red", "Blue"]):
        body += prim(
            "Xform",
            f"I{i}",
            f"rel material:binding = </{color}>",
            metadata=metadata,
            at=(3 * i, 0, 0),
        )
    assert stage.load(body)["triangles"] == 6
    assert [stage.look(x, 0, 1).argmax() for x in (0, 3, 6)] == [0, 0, 2]
    patch = {"objects": {"/I1/Leaf": {"translation": [0, 0, 1]}}}
    assert [stage.height(x, patch=patch) for x in (0, 3)] == [0, 1]


def test_time_samples(stage):
    def triangle(z):
        return [(-1, -1, z), (1, -1, z), (0, 1, z)]

    one = f"int[] faceVertexCounts = [3] | int[] faceVertexIndices = [0, 1, 2] | {FLAT}"
    arm = square("Hand", at=(0, 0, 2))
    spin = "float xformOp:rotateY.timeSamples = { 0: 0, 10: 720 }"
    spin += ' | token[] xformOpOrder = ["xformOp:rotateY"]'
    body = prim("Xform", "Spin", spin, arm)
    body += prim(
        "Mesh",
        "Bends",
        one,
        "point3f[] points.timeSamples = "
        f"{{ 0: {triangle(0)}, 4: {triangle(2)}, 10: {triangle(-1)} }}",
        at=(0, 3, 0),
    )
    body += prim(
        "Mesh",
        "Grows",
        one,
        f"point3f[] points.timeSamples = {{ 0: {triangle(0)}, 5: {[*triangle(3), (0, 0, 0)]} }}",
        at=(0, 6, 0),
    )
    body += square("Flies", f"vector3f[] velocities = {[(0, 0, 4)] * 4}", at=(0, 9, 0))
    body += square(
        "Blinks", 'token visibility.timeSamples = { 0: "inherited", 5: "invisible" }', at=(0, 12, 0)
    )
    for name, later in (("Moves", "[0]"), ("Spawns", "[0, 0]")):
        ends = [(0, 0, 5), (3, 0, 5)][: later.count("0")]
        body += instancer(
            f"/{name}",
            f"int[] protoIndices.timeSamples = {{ 0: [0], 10: {later} }}",
            f"point3f[] positions.timeSamples = {{ 0: [(0, 0, 0)], 10: {ends} }}",
            prototype=square("P"),
            at=(0, 15 if name == "Moves" else 18, 0),
        )
    stage.load(
        body,
        "metersPerUnit = 1 | timeCodesPerSecond = 10 | framesPerSecond = 10 | "
        "startTimeCode = 0 | endTimeCode = 10",
    )
    assert stage.warnings == ""
    rows = range(0, 19, 3)
    assert [stage.height(0, y) for y in rows] == [2, 0, 0, 0, 0, 0, 0]
    assert [stage.height(0, y, time=0.25) for y in rows] == [-2, 1.25, 0, 1, 0, 1.25, 0]
    assert [stage.height(0, y, time=0.5) for y in rows] == [2, 1.5, 3, 2, None, 2.5, 0]
    assert stage.height(3, 18, time=1) == 5


def test_skinning_and_blend_shapes_agree_with_usd(stage):
    from pxr import Gf, Usd, UsdGeom, UsdSkel

    def moved(x):
        return Gf.Matrix4d().SetTranslate((x, 0, 0))

    skeleton = prim(
        "Skeleton",
        "Bones",
        'token[] joints = ["A", "A/B"] | rel skel:animationSource = </Root/Walk>',
        f"matrix4d[] bindTransforms = [{moved(0)}, {moved(1)}]",
        f"matrix4d[] restTransforms = [{moved(0)}, {moved(1)}]",
        metadata='apiSchemas = ["SkelBindingAPI"]',
        at=(0, 0, 1),
    )
    walk = prim(
        "SkelAnimation",
        "Walk",
        'token[] joints = ["A/B"] | float3[] translations = [(1, 0, 0)] | '
        "half3[] scales = [(1, 1, 1)]",
        "quatf[] rotations.timeSamples = { 0: [(1, 0, 0, 0)], 24: [(0.8, 0, 0.6, 0)] }",
        'token[] blendShapes = ["lift"] | '
        "float[] blendShapeWeights.timeSamples = { 0: [0], 24: [1] }",
    )
    lift = prim("BlendShape", "Lift", "vector3f[] offsets = [(0, 2, 0)] | int[] pointIndices = [2]")
    skin = square(
        "Skin",
        'rel skel:skeleton = </Root/Bones> | token[] skel:joints = ["A/B", "A"]',
        'int[] primvars:skel:jointIndices = [1, 0, 0, 1] (interpolation = "vertex")',
        'float[] primvars:skel:jointWeights = [1, 1, 1, 1] (interpolation = "vertex")',
        f"matrix4d primvars:skel:geomBindTransform = {moved(1)}",
        'token[] skel:blendShapes = ["lift"] | rel skel:blendShapeTargets = </Root/Skin/Lift>',
        lift,
        metadata='apiSchemas = ["SkelBindingAPI"]',
    )
    stage.load(
        prim("SkelRoot", "Root", skin, skeleton, walk),
        "metersPerUnit = 1 | startTimeCode = 0 | endTimeCode = 24",
    )
    baked = Usd.Stage.Open(str(stage.folder / "stage.usda"))
    UsdSkel.BakeSkinning(UsdSkel.Root.Get(baked, "/Root"))
    points = np.array(UsdGeom.Mesh.Get(baked, "/Root/Skin").GetPointsAttr().Get(24))
    assert points[2, 1] == 3
    for x, y, z in (
        points[[0, 1, 2, 3]].T @ weights
        for weights in ([0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5], [0, 0.5, 0.5, 0])
    ):
        inside = np.array([x, y, z]) * 0.9995 + points.mean(axis=0) * 0.0005
        assert stage.height(*inside[:2].tolist(), time=1) == inside[2]


def test_a_camera_agrees_with_usd(stage):
    from pxr import Usd, UsdGeom

    lens = (
        "float focalLength = 35 | float horizontalAperture = 36 | float verticalAperture = 24 | "
        "float horizontalApertureOffset = 3 | float fStop = 2 | float focusDistance = 500"
    )
    settings = prim("RenderSettings", "Settings", "rel camera = </Main>")
    body = (
        prim("Camera", "Other")
        + prim("Camera", "Main", lens, at=(0, 0, 500))
        + settings
        + square("S")
    )
    loaded = stage.load(body, 'renderSettingsPrimPath = "/Settings"')
    assert loaded["cameras"] == ["/Main", "/Other"]
    opened = Usd.Stage.Open(str(stage.folder / "stage.usda"))
    projection = UsdGeom.Camera.Get(opened, "/Main").GetCamera().frustum.ComputeProjectionMatrix()
    for height in (
        20,
        60,
    ):  # The film's own shape, and a narrower one, which shows all of its width.
        frame = stage.client.call("render", width=30, height=height, spp=1)
        assert frame["K"][0][0] == pytest.approx(15 * projection[0][0])
        assert frame["K"][0][2] == pytest.approx(14.5 - 15 * projection[2][0])
    camera = frame["camera"]
    assert (camera["aperture"], camera["focus_distance"]) == pytest.approx((0.035 / 4, 5))


def test_a_volume_is_a_medium_and_one_without_its_grid_is_left_out(stage):
    write(stage.folder / "smoke.nvdb", nanovdb_bytes(np.full((8, 8, 8), 0.1, np.float32)))
    write(stage.folder / "broken.vdb", "not a grid")

    def volume(name, file):
        field = prim("OpenVDBAsset", "F", f"asset filePath = @{file}@")
        return prim(
            "Volume",
            name,
            f"rel field:density = </{name}/F>",
            "color3f[] primvars:displayColor = [(0, 0, 0)]",
            field,
        )

    stage.load(
        volume("Smoke", "smoke.nvdb") + volume("Broken", "broken.vdb"),
        "metersPerUnit = 0.5",
        environment=1,
    )
    assert list(stage.document["media"]) == ["/Smoke"]
    assert "broken.vdb" in stage.warnings
    assert stage.look(2, 2, 0.5, aov="color", spp=4096)[0] == pytest.approx(np.exp(-0.75), rel=0.08)
