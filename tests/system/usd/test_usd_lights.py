"""UsdLux, against the closed forms of its specification."""

import numpy as np
import pytest
from usd_stages import material, prim, square

WHITE = material(
    "White", "UsdPreviewSurface", "color3f inputs:diffuseColor = (1, 1, 1) | float inputs:ior = 1"
)
SHAPED = 'apiSchemas = ["ShapingAPI"]'
HEIGHT = 4


def inputs(**values):
    kinds = {bool: "bool", tuple: "color3f"}
    return " | ".join(
        f"{kinds.get(type(value), 'float')} inputs:{name.replace('_', ':')} = "
        f"{int(value) if value is True else value}"
        for name, value in values.items()
    )


def test_each_light_gives_the_irradiance_of_the_specification(stage):
    from pxr import UsdLux

    cone = inputs(intensity=64, normalize=True, shaping_cone_angle=5, radius=0.01)
    # Each light's inputs, and the irradiance right below it.
    lights = {
        "SphereLight": (
            inputs(radius=0.2, intensity=3, exposure=2),
            12 * np.pi * 0.2**2 / HEIGHT**2,
        ),
        "SphereLight_1": (inputs(radius=0.2, intensity=8, normalize=True), 8 / 4 / HEIGHT**2),
        "SphereLight_2": (cone, 1),
        "DiskLight": (inputs(radius=3), np.pi * 9 / (9 + HEIGHT**2)),
        "RectLight": (inputs(width=0.1, height=0.3, intensity=32, normalize=True), 32 / HEIGHT**2),
        "CylinderLight": (inputs(radius=0.05, length=0.2, intensity=800), 800 * 0.02 / HEIGHT**2),
        "DistantLight": (inputs(angle=20, intensity=10), 10 * np.pi * np.sin(np.radians(10)) ** 2),
        "DistantLight_1": (inputs(intensity=2, normalize=True), 2),
        "DomeLight": (inputs(intensity=0.5, exposure=1), np.pi),
    }
    warm = inputs(intensity=1, normalize=True, enableColorTemperature=True, colorTemperature=3000)
    body = square("Floor", material="/White") + WHITE
    for name, text in [*((name, it[0]) for name, it in lights.items()), ("DistantLight_2", warm)]:
        hidden = 'token visibility = "invisible"'
        body += prim(name.split("_")[0], name, text, hidden, metadata=SHAPED, at=(0, 0, HEIGHT))
    # In half-metres, which must change nothing, and with an environment of its own for none.
    stage.load(body, "metersPerUnit = 0.5")
    stage.client.call("scene.edit", patch={"environment": None})

    def irradiance(name, x=0):
        patch = {"objects": {f"/{name}": {"visible": True}}}
        return np.pi * stage.look(x, 0, 0.01, aov="color", spp=512, patch=patch)

    for name, (_, expected) in lights.items():
        assert irradiance(name) == pytest.approx([expected] * 3, rel=0.03), name
    assert not irradiance("SphereLight_2", x=0.3).any()
    expected = list(UsdLux.BlackbodyTemperatureAsRgb(3000))
    assert irradiance("DistantLight_2") == pytest.approx(expected, rel=0.01)


def test_linking_and_shadows(stage):
    floors = "".join(
        square(name, material="/White", at=(3 * i, 0, 0)) for i, name in enumerate("ABC")
    )
    sun = inputs(intensity=np.pi, normalize=True)
    only = "bool collection:lightLink:includeRoot = 0 | rel collection:lightLink:includes = </G/A>"
    body = (
        prim("Xform", "G", floors)
        + WHITE
        + prim("DistantLight", "Red", sun, inputs(color=(1, 0, 0)), only)
    )
    but = "rel collection:lightLink:excludes = </G/B>"
    body += prim("DistantLight", "Green", sun, inputs(color=(0, 1, 0)), but)
    unshadowed = inputs(color=(0, 0, 1), shadow_enable=0), inputs(shaping_focus=2)
    body += prim(
        "DistantLight", "Blue", sun, *unshadowed, metadata='apiSchemas = ["ShadowAPI"]'
    ).replace("float inputs:shadow", "bool inputs:shadow")
    stage.load(body + square("Roof", material="/White", at=(6, 0, 60)))
    colors = [stage.look(x, 0, 0.5, aov="color", spp=256) for x in (0, 3, 6)]
    assert np.allclose(colors, [[1, 1, 1], [0, 0, 1], [0, 0, 1]], atol=0.05)
    assert "/Blue: these are ignored: shaping:focus" in stage.warnings


@pytest.mark.parametrize(
    ("kind", "turn", "up_axis", "middle", "top"),
    [
        ("DomeLight", (0, 90, 0), "Y", (1, 0, 0), (0, 1, 0)),
        ("DomeLight", (90, 0, 0), "Y", (0, -1, 0), (0, 0, 1)),
        ("DomeLight_1", (0, 0, 0), "Z", (0, 0, 1), (0, 1, 0)),
    ],
)
def test_a_dome_is_the_environment_in_any_orientation(stage, kind, turn, up_axis, middle, top):
    sky = np.zeros((16, 32, 3), np.float32)
    sky[6:10, 14:18, 0] = sky[:3, :, 1] = 1
    np.save(stage.folder / "sky.npy", sky)
    rotation = f'float3 xformOp:rotateXYZ = {turn} | token[] xformOpOrder = ["xformOp:rotateXYZ"]'
    dome = prim(
        kind, "Dome", "asset inputs:texture:file = @sky.npy@", inputs(intensity=2), rotation
    )
    stage.load(dome + square("Far", at=(500, 500, 500)), f'upAxis = "{up_axis}"')

    def towards(target, **more):
        camera = {"position": [0, 0, 0], "target": target, "up": [1, 2, 3], "fov": 1}
        return stage.client.picture(camera=camera, width=1, height=1, spp=1, **more)[0, 0]

    assert np.allclose([towards(middle), towards(top)], [[2, 0, 0], [0, 2, 0]], atol=0.01)
    assert towards(middle, patch={"lights": {"/Dome": {"intensity": 5}}})[0] == pytest.approx(
        5, 0.01
    )
    assert np.allclose(towards(middle, patch={"environment": {"color": [0, 0, 3]}}), [0, 0, 3])


def test_a_mesh_light_emits_from_the_side_that_its_orientation_gives(stage):
    glow = inputs(intensity=8, normalize=True), 'token light:materialSyncMode = "independent"'
    black = "color3f[] primvars:displayColor = [(0, 0, 0)]"
    lamp = {"metadata": 'apiSchemas = ["MeshLightAPI"]'}
    body = square("Front", *glow, black, **lamp)
    body += square("Back", *glow, black, 'token orientation = "leftHanded"', **lamp, at=(3, 0, 0))
    stage.load(body)
    assert np.allclose([stage.look(x, 0, 1, aov="color")[0] for x in (0, 3)], [2, 0], atol=0.01)
