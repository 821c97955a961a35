"""Materials against the furnace, closed forms and the glTF specification."""

import numpy as np
import pytest
from documents import (
    WHITE_SKY,
    alone,
    box,
    facing_camera,
    floor_color,
    fresnel,
    glass,
    lambert,
    lamp,
    picture,
    quad,
    square,
    texture,
    to_linear,
)
from models import Gltf

BUMPS = {"file": "bumps.png", "scale": [3, 3]}
WHITE = {
    "metal": {"metallic": 1},
    "plastic": {},
    "half metal": {"metallic": 0.5},
    "glass": {"transmission": 1},
    "thin glass": {"transmission": 1, "thickness": 0},
    "clearcoat": {"clearcoat": 1},
    "sheen": {"sheen_color": [1, 1, 1]},
    "brushed": {"metallic": 1, "anisotropy_strength": 0.8, "anisotropy_rotation": 30},
    "paper": {"diffuse_transmission": 0.5, "thickness": 0},
    "bumpy metal": {"metallic": 1, "normal_texture": BUMPS},
    "bumpy plastic": {"normal_texture": BUMPS},
}


def furnace(renderer, assets, name, roughness, spp):
    """The middle of a ball, and its rim."""
    slopes = np.random.default_rng(0).uniform(-0.6, 0.6, (8, 8, 2))
    normals = np.dstack([slopes, np.sqrt(1 - (slopes**2).sum(2))])
    texture(assets, "bumps", np.round(127.5 * (normals + 1)))
    layers = dict.fromkeys(["roughness", "clearcoat_roughness", "sheen_roughness"], roughness)
    document = alone({"sphere": {}}, {"base_color": [1, 1, 1], **layers, **WHITE[name]})
    result = picture(renderer, document, camera=facing_camera(), max_bounces=200, spp=spp)
    radius = np.hypot(*np.mgrid[-7.5:8, -7.5:8]) / 8
    return np.array([result[radius < 0.7].mean(), result[(radius > 0.7) & (radius < 0.95)].mean()])


@pytest.mark.slow
@pytest.mark.parametrize("name", WHITE)
def test_white_materials_vanish_in_a_furnace_at_any_roughness(renderer, assets, name):
    spp = 512 if name == "glass" else 128
    results = np.array(
        [furnace(renderer, assets, name, r, spp) for r in (0, 0.1, 0.25, 0.5, 0.75, 1)]
    )
    print(f"{name}: {results.min():.4f} to {results.max():.4f}")
    np.testing.assert_allclose(results, 1, atol=0.02)


def test_frosted_glass_has_no_fireflies(renderer):
    document = alone({"sphere": {}}, glass(roughness=0.5), camera=facing_camera(0.7))
    variance = picture(renderer, document, aov="variance", max_bounces=200, spp=64)
    assert np.sqrt(64 * variance.mean()) < 0.6


@pytest.mark.parametrize("name", WHITE)
def test_white_materials_are_near_white_after_a_few_samples(renderer, assets, name):
    np.testing.assert_allclose(furnace(renderer, assets, name, 0.5, 32), 1, atol=0.08)


def test_a_soap_film_has_colours_and_gains_no_energy(renderer):
    def seen(thickness):
        film = {"iridescence": 1, "iridescence_thickness_maximum": thickness, "ior": 1}
        material = {"base_color": [0, 0, 0], "roughness": 0, **film}
        return picture(renderer, alone(square("m"), material), camera=facing_camera(), spp=4)[8, 8]

    # A quarter of a wave of green reflects it best, and half a wave not at all.
    assert seen(550 / 4 / 1.3)[1] == pytest.approx(((1.3**2 - 1) / (1.3**2 + 1)) ** 2, rel=0.15)
    assert seen(550 / 2 / 1.3)[1] < 0.005 < seen(550 / 2 / 1.3).max()


@pytest.mark.parametrize(("rotation", "wide"), [(0, (0, 1)), (90, (1, 0)), (45, (-1, 1))])
def test_brushing_stretches_a_highlight_along_its_direction(renderer, rotation, wide):
    metal = {"metallic": 1, "roughness": 0.2, "anisotropy_strength": 0.7}
    document = alone(
        square("m"), {**metal, "anisotropy_rotation": rotation}, environment={"intensity": 0}
    )
    document["lights"] = {"bulb": {"position": [0, 0, 1]}}
    result = picture(renderer, document, camera=facing_camera(), width=15, height=15, spp=4)[..., 0]
    down, right = 3 * np.array(wide)
    assert result[7 + down, 7 + right] > 10 * result[7 + right, 7 - down]


@pytest.mark.parametrize(
    "light",
    [{"position": [3, 0, 4], "intensity": 25}, {"type": "sun", "direction": [-3, 0, -4]}],
    ids=["point", "sun"],
)
def test_a_window_lets_a_light_through_with_its_tint(renderer, light):
    tint = np.array([0.9, 0.5, 0.2])
    panes = {"a": square("pane", 9, 1), "b": square("pane", 9, 2)}
    materials = {"pane": glass(thickness=0, base_color=tint.tolist())}
    result = floor_color(renderer, panes, materials, lights={"light": light}, spp=4)
    expected = 0.5 / np.pi * 0.8 * (tint * (1 - fresnel(0.8, 1.5))) ** 2
    np.testing.assert_allclose(result, expected, rtol=0.005)


@pytest.mark.parametrize("half", [0.1, 3])
def test_a_lamp_behind_a_window_is_counted_once(renderer, half):
    objects = {
        "pane": square("pane", 40, 0.5),
        "lamp": quad([-half, -half, 1], [0, 2 * half, 0], [2 * half, 0, 0], "lamp"),
    }
    result = floor_color(renderer, objects, {"pane": glass(thickness=0), "lamp": lamp(1)})
    x = (np.arange(400) + 0.5) / 400 * half
    cosine = 1 / np.sqrt(1 + x**2 + x[:, None] ** 2)
    expected = 0.5 / np.pi * 4 * half**2 * np.mean(cosine**4 * (1 - fresnel(cosine, 1.5)))
    np.testing.assert_allclose(result, expected, rtol=0.01)


def test_dispersion_keeps_white_white(renderer):
    document = alone({"sphere": {}}, glass(dispersion=5))
    result = picture(renderer, document, camera=facing_camera(0.7), max_bounces=50)
    np.testing.assert_allclose(result.mean(axis=(0, 1)), 1, rtol=0.01)


def test_dispersion_bends_blue_more_by_the_abbe_number(renderer):
    """A ray enters glass at 60 degrees, and meets a lamp's edge 1 below the surface."""
    materials = {"glass": glass(dispersion=4), "lamp": lamp(1)}
    camera = {**facing_camera(0.1, 2), "position": [-(3**0.5) - 0.2, 0, 1], "target": [-0.2, 0, 0]}

    def seen(edge):
        objects = {
            "glass": box([-9, -9, -2], [9, 9, 0], "glass"),
            "lamp": quad([edge, -5, -1], [9, 0, 0], [0, 10, 0], "lamp"),
        }
        document = {"materials": materials, "objects": objects, "camera": camera}
        return picture(renderer, document, width=32, height=8, max_bounces=1).mean(axis=(0, 1))

    lit = seen(0.5) / seen(-4)
    # The picture covers 1.6 of the surface. These are the sRGB primaries' dominant wavelengths.
    ior = 1.5 + 0.5 / (20 / 4) * (523655 / np.array([611, 549, 464]) ** 2 - 1.5168)
    shift = np.tan(np.arcsin(np.sin(np.pi / 3) / ior))
    np.testing.assert_allclose(lit, 0.5 + (shift - 0.7) / 1.6, atol=0.012)
    assert lit[0] > lit[1] > lit[2]


TILT = np.array([176, 204, 217]) / 127.5 - 1


def mapped_square(uvs=((0, 1), (1, 1), (1, 0), (0, 0)), tangent=None):
    model = Gltf().square(uvs)
    model["materials"][0]["normalTexture"] = model.texture((176, 204, 217))
    if tangent:
        model.attributes["TANGENT"] = model.accessor([tangent] * 4)
    return model


@pytest.mark.parametrize("supplied", [False, True])
@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize(
    ("mirrored_uvs", "node", "expected"),
    [
        (False, {}, TILT),
        (True, {}, TILT * [-1, 1, 1]),
        (False, {"scale": [-1, 1, 1]}, TILT * [-1, 1, 1]),
        (True, {"scale": [1, -3, 1]}, TILT * [-1, -1, 1]),
        (False, {"rotation": [0, 0, 0.5**0.5, 0.5**0.5]}, TILT[[1, 0, 2]] * [-1, 1, 1]),
    ],
)
def test_a_normal_map_has_red_right_and_green_up(
    renderer, assets, supplied, copies, mirrored_uvs, node, expected
):
    sign = -1 if mirrored_uvs else 1
    uvs = [[0, 1], [sign, 1], [sign, 0], [0, 0]]
    model = mapped_square(uvs, [sign, 0, 0, sign] if supplied else None)
    model["nodes"] = [{"mesh": 0, "translation": [5 * i, 0, 0], **node} for i in range(copies)]
    document = {"objects": {"m": model.placed(assets)}, "environment": WHITE_SKY}
    result = picture(renderer, document, camera=facing_camera(0.5), aov="normal", spp=1)
    np.testing.assert_allclose(result - expected / np.linalg.norm(expected), 0, atol=0.005)


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_normal_map_steers_the_shading(renderer, assets, scale):
    bumps = texture(assets, "tilt", [[[176, 204, 217]]])
    materials = {"floor": lambert(0.5, normal_texture=bumps, normal_scale=scale)}
    sun = {"type": "sun", "direction": [0, -1, -4]}
    normal, way = TILT * [scale, scale, 1], np.array([0, 1, 4]) / 17**0.5
    result = floor_color(renderer, None, materials, lights={"sun": sun}, spp=1)
    np.testing.assert_allclose(
        result, 0.5 / np.pi * normal @ way / np.linalg.norm(normal), rtol=0.01
    )


def test_a_texture_may_use_the_second_coordinates(renderer, assets):
    texture(assets, "halves", [[[255, 0, 0], [0, 0, 255]]])
    model = Gltf(images=[{"uri": "halves.png"}], textures=[{"source": 0}]).square([[0.25, 0.5]] * 4)
    model.attributes["TEXCOORD_1"] = model.accessor([[0.75, 0.5]] * 4)
    model["materials"][0] = {
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}},
        "emissiveTexture": {"index": 0, "texCoord": 1},
        "emissiveFactor": [1, 1, 1],
    }
    document = {"objects": {"m": model.placed(assets)}, "camera": facing_camera(0.5)}
    for aov, expected in [("albedo", [1, 0, 0]), ("color", [0, 0, 1])]:
        np.testing.assert_allclose(
            picture(renderer, document, aov=aov, spp=1)[8, 8], expected, atol=0.01
        )


@pytest.mark.parametrize("texel", [[255, 255, 255, 51], [0, 51, 0]])
def test_an_alpha_texture_thins_a_surface_and_its_shadow(renderer, assets, texel):
    veil = lambert(0, alpha_mode="blend", alpha_texture=texture(assets, "veil", [[texel]]))
    seen = picture(renderer, alone(square("m"), veil), camera=facing_camera())
    assert seen.mean() == pytest.approx(0.8, abs=0.01)
    sun = {"sun": {"type": "sun", "direction": [0, 0, -1], "intensity": 2 * np.pi}}
    lit = floor_color(renderer, {"veil": square("veil", z=1)}, {"veil": veil}, lights=sun)
    np.testing.assert_allclose(lit, 0.8, atol=0.01)


def test_an_unlit_surface_shows_its_colour_in_any_light(renderer):
    for intensity in (0, 9):
        material = {"base_color": [0.2, 0.4, 0.6], "unlit": True}
        document = alone(square("m"), material, environment={"intensity": intensity})
        result = picture(renderer, document, camera=facing_camera(0.5), spp=1)
        np.testing.assert_allclose(result - [0.2, 0.4, 0.6], 0, atol=1e-6)


@pytest.mark.parametrize("thickness", [0, 1])
@pytest.mark.parametrize(("side", "expected"), [(1, [0.35] * 3), (-1, [0.3, 0.15, 0.06])])
def test_paper_shares_light_between_its_sides(renderer, side, expected, thickness):
    paper = lambert(
        0.5, diffuse_transmission=0.3, diffuse_transmission_color=[1, 0.5, 0.2], thickness=thickness
    )
    sun = {"type": "sun", "direction": [0, 0, -side], "intensity": np.pi}
    result = floor_color(renderer, None, {"floor": paper}, lights={"sun": sun}, spp=1)
    np.testing.assert_allclose(result, expected, rtol=0.005)


def test_a_variant_swaps_materials(renderer, assets):
    model = Gltf(materials=[{"emissiveFactor": color} for color in np.eye(3).tolist()]).square()
    model.extend(model, "KHR_materials_variants", variants=[{"name": n} for n in "abc"])
    mappings = [{"material": 2, "variants": [0]}, {"material": 1, "variants": [1]}]
    model.extend(model.primitive, "KHR_materials_variants", mappings=mappings)
    for choice, channel in [
        ({}, 0),
        ({"variant": "a"}, 2),
        ({"variant": "b"}, 1),
        ({"variant": "c"}, 0),
    ]:
        document = {"objects": {"m": model.placed(assets, **choice)}}
        result = picture(renderer, document, camera=facing_camera(0.5), spp=1)
        np.testing.assert_allclose(result[8, 8], np.eye(3)[channel])
    document = {"objects": {"m": model.placed(assets, variant="plaid")}}
    assert "plaid" in renderer.error("scene.load", document=document).message


def test_specular_glossiness_reflects_its_specular_colour(renderer, assets):
    def seen(**keys):
        model = Gltf().square()
        if keys.pop("textured", False):
            keys["specularGlossinessTexture"] = model.texture((255, 188, 100))
        model.extend(model["materials"][0], "KHR_materials_pbrSpecularGlossiness", **keys)
        document = {"objects": {"m": model.placed(assets)}, "environment": WHITE_SKY}
        return picture(renderer, document, camera=facing_camera(0.5), spp=64).mean(axis=(0, 1))

    diffuse, specular = np.array([0.2, 0.4, 0.8]), np.array([0.5, 0.3, 0.1])
    result = seen(diffuseFactor=[*diffuse, 1], specularFactor=[*specular])
    np.testing.assert_allclose(result, specular + diffuse * (1 - specular.max()), rtol=0.01)
    result = seen(diffuseFactor=[0, 0, 0, 1], textured=True)
    np.testing.assert_allclose(result, to_linear(np.array([255, 188, 100]) / 255), rtol=0.01)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("clearcoat", 2),
        ("ior", 0.5),
        ("sheen_color", [1, 1]),
        ("scatter_anisotropy", 1),
        ("unlit", 1),
        ("id", -1),
    ],
)
def test_a_bad_material_value_is_refused_by_name(renderer, key, value):
    error = renderer.error("scene.load", document=alone(square("m"), {key: value}))
    assert (error.kind, key in error.message) == ("invalid_params", True)
    assert picture(renderer, {"environment": WHITE_SKY}, spp=1).mean() == 1


LAYERED = {
    "metallic": 0.5,
    "roughness": 0.6,
    "specular": 1,
    "transmission": 0.5,
    "thickness": 0,
    "diffuse_transmission": 0.5,
    "clearcoat": 1,
    "clearcoat_roughness": 0.5,
    "sheen_color": [0.5, 0.5, 0.5],
    "sheen_roughness": 0.8,
    "iridescence": 1,
    "specular_color": [1, 1, 1],
    "diffuse_transmission_color": [1, 1, 1],
}
TEXEL = np.array([51, 102, 153, 204]) / 255


@pytest.mark.parametrize(
    ("name", "factors"),
    [
        *(
            (key, {key: LAYERED[key] * TEXEL["rgba".index(channel)]})
            for key, channel in [
                ("metallic", "b"),
                ("roughness", "g"),
                ("specular", "a"),
                ("transmission", "r"),
                ("diffuse_transmission", "a"),
                ("clearcoat", "r"),
                ("clearcoat_roughness", "g"),
                ("sheen_roughness", "a"),
                ("iridescence", "r"),
            ]
        ),
        *(
            (key, {key: list(LAYERED[key] * to_linear(TEXEL[:3]))})
            for key in ("sheen_color", "specular_color", "diffuse_transmission_color")
        ),
        ("metallic_roughness", {"metallic": 0.5 * 0.6, "roughness": 0.6 * 0.4}),
        ("glossiness", {"roughness": 1 - 0.4 * 0.8}),
        ("iridescence_thickness", {"iridescence_thickness_maximum": 100 + 300 * 0.4}),
    ],
)
def test_a_map_equals_the_factor_in_its_channel(renderer, assets, name, factors):
    maps = {f"{name}_texture": texture(assets, "channels", [[np.round(TEXEL * 255)]])}
    lights = {"front": {"position": [1, 0, 1]}, "back": {"position": [0, 1, -1]}}
    plain, mapped, expected = (
        picture(
            renderer,
            alone(square("m"), LAYERED | keys, lights=lights, environment={"intensity": 0}),
            camera=facing_camera(),
            spp=2,
        )
        for keys in ({}, maps, factors)
    )
    assert np.abs(mapped - expected).max() < 0.02 * np.abs(plain - expected).max()


@pytest.mark.parametrize("roughness", [0.3, 0.8])
@pytest.mark.parametrize("layer", ["metal", "clearcoat"])
def test_a_highlight_has_the_value_in_the_gltf_specification(renderer, layer, roughness):
    material = {
        "base_color": [0.9] * 3,
        "metallic": 1,
        "roughness": roughness,
        "multiple_scattering": False,
    }
    if layer == "clearcoat":
        material = lambert(0, clearcoat=1, clearcoat_roughness=roughness)
    sun = {"type": "sun", "direction": [-0.6, 0, -0.8]}
    result = floor_color(renderer, None, {"floor": material}, lights={"sun": sun}, spp=1)
    a2, half, f0 = roughness**4, 0.9**0.5, 0.9 if layer == "metal" else 0.04
    density = a2 / (np.pi * (half**2 * (a2 - 1) + 1) ** 2)
    visibility = 0.5 / (np.sqrt(a2 + (1 - a2) * 0.64) + 0.8)
    # A varnish always keeps the light that bounces again, which is little at its reflectance.
    np.testing.assert_allclose(
        result, f0 * density * visibility * 0.8, rtol=0.005 if layer == "metal" else 0.07
    )


@pytest.mark.parametrize("name", ["metal", "plastic", "glass"])
@pytest.mark.parametrize("roughness", [0, 0.5])
def test_a_coarse_mesh_with_smooth_normals_vanishes_in_a_furnace(renderer, name, roughness):
    polar, turn = np.mgrid[0 : np.pi : 9j, 0 : 2 * np.pi : 17j]
    points = np.dstack([np.sin(polar) * np.cos(turn), np.cos(polar), np.sin(polar) * np.sin(turn)])
    first = np.arange(9 * 17).reshape(9, 17)[:-1, :-1].reshape(-1, 1)
    triangles = (first + np.array([0, 1, 18, 0, 18, 17])).reshape(-1, 3).tolist()
    points = points.reshape(-1, 3).round(6).tolist()
    mesh = {"positions": points, "normals": points, "triangles": triangles}
    document = alone(
        {"mesh": mesh}, {"base_color": [1, 1, 1], "roughness": roughness, **WHITE[name]}
    )
    result = picture(renderer, document, camera=facing_camera(0.65), max_bounces=200, spp=64)
    assert result.mean() == pytest.approx(1, abs=0.02)
