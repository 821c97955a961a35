"""Curves against their distance function, and the hair material against a furnace and Mitsuba."""

import numpy as np
import pytest
from documents import alone, block_means, facing_camera, lambert, lamp, mitsuba, picture, square
from harness import RemoteError

WHITE_HAIR = {"hair": True, "base_color": [1, 1, 1], "roughness": 0.3}
CAMERA = {"position": [0.5, 1, 4], "target": [0, 0, 0], "fov": 40}


def curves(strands, **more):
    positions = np.concatenate(strands).tolist()
    return {"curves": {"positions": positions, "counts": [len(s) for s in strands], **more}}


def tuft(count, radius, points=3):
    """Bent strands that stand out from a ball of radius 0.3."""
    rng = np.random.default_rng(0)
    out = rng.normal(size=(count, 1, 3))
    out /= np.linalg.norm(out, axis=2, keepdims=True)
    along = np.linspace(0, 1, points)[:, None]
    strands = out * (0.3 + 0.7 * along) + rng.normal(0, 0.1, (count, 1, 3)) * along**2
    return curves(list(strands), radius=radius)


def distance_to_cone(points, ends, radii):
    s = np.linspace(0, 1, 2001)[:, None]
    centers = ends[0] + s * (ends[1] - ends[0])
    gaps = np.linalg.norm(points[..., None, :] - centers, axis=-1)
    return (gaps - (radii[0] + s[:, 0] * (radii[1] - radii[0]))).min(axis=-1)


@pytest.mark.parametrize(
    ("ends", "radii"),
    [
        ([[-1, 0, 0], [1, 0.5, 0]], [0.2, 0.2]),
        ([[-1, -1, 0.5], [0.5, 0.5, -1]], [0.6, 0]),
        ([[0, 0, 1], [0.05, 0, -1]], [0.1, 0.8]),  # Seen within its cone, from the thin end.
        ([[0, 0, 1], [0.05, 0, -1]], [0.8, 0.1]),
        ([[0, 0, 1], [0, 0, -1]], [0.5, 0.5]),
        ([[0, 0, 0], [0.1, 0.1, 0]], [0.9, 0.2]),  # One end holds the other.
        ([[0, 0, 0], [0, 0, 0]], [0.5, 0.5]),
    ],
)
def test_a_segment_is_a_round_cone(renderer, ends, radii):
    ends = np.array(ends, float)
    loaded = renderer.call("scene.load", document=alone(curves([ends], radius=radii), {}))
    assert (loaded["skipped_triangles"], loaded["warnings"]) == (0, [])
    view = {"camera": facing_camera(1.6), "width": 24, "height": 24, "spp": 1}
    positions, ids = (renderer.picture(aov=name, **view) for name in ("position", "object_id"))
    met = ids.reshape(24, 24) > 0
    np.testing.assert_allclose(distance_to_cone(positions[met], ends, radii), 0, atol=1e-4)
    assert (distance_to_cone(positions[met] + [0, 0, 0.01], ends, radii) > 0).all()
    x = (np.arange(24) - 11.5) * 1.6 / 12
    pixels = np.stack([*np.meshgrid(x, -x), np.zeros((24, 24))], axis=-1)
    outline = distance_to_cone(pixels, ends * [1, 1, 0], radii)
    assert (met == (outline < 0))[np.abs(outline) > 1e-3].all()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_long_thin_strand_covers_its_area_at_any_scale(renderer, scale):
    strand = curves([np.array([[-30, -40, -1], [30, 40, 1]]) * scale], radius=1e-3 * scale)
    camera = facing_camera(0.01 * scale, 5 * scale)
    covered = 1 - picture(renderer, alone(strand, lambert(0)), camera=camera, spp=64).mean()
    assert covered == pytest.approx(2e-3 * 0.025 / 0.02**2, 0.02)


def test_strands_are_not_joined_and_have_their_own_colours_and_radii(renderer, assets):
    arrays = {
        "positions": np.array(
            [[-2, 0.5, 0], [2, 0.5, 0], [-2, -0.5, 0], [0, -0.5, 0], [2, -0.5, 0]]
        ),
        "counts": np.array([2, 3], np.int64),
        "radius": np.array([0.125, 0.25]),
        "colors": np.array([[1.0, 0, 0], [0, 0, 1]]),
    }
    for key, array in arrays.items():
        np.save(assets / f"strands-{key}.npy", array)
    document = alone({"curves": {key: f"strands-{key}.npy" for key in arrays}}, lambert(1))
    albedo = picture(renderer, document, camera=facing_camera(), aov="albedo", spp=16)
    expected = np.zeros((16, 16, 3))
    expected[3:5, :, 0] = expected[10:14, :, 2] = 1
    np.testing.assert_allclose(albedo, expected, atol=0.07)


def test_a_spline_passes_through_its_points_and_u_runs_along_it(renderer):
    angles = np.linspace(-np.pi / 3, 4 * np.pi / 3, 11)
    arc = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    view = {"camera": facing_camera(1.2), "width": 96, "height": 96, "spp": 1}
    errors = {}
    for basis in ("linear", "catmull_rom"):
        renderer.call("scene.load", document=alone(curves([arc], radius=0.05, basis=basis), {}))
        p, uv = (renderer.picture(aov=name, **view) for name in ("position", "uv"))
        upper = p[..., 1] > 0.1
        p = p[upper]
        errors[basis] = np.abs(np.hypot(np.hypot(p[:, 0], p[:, 1]) - 1, p[:, 2]) - 0.05).max()
    assert errors["catmull_rom"] < 0.006 < 0.025 < errors["linear"]
    along = np.interp(np.arctan2(p[:, 1], p[:, 0]), angles, np.linspace(0, 1, 11))
    np.testing.assert_allclose(uv[upper][:, 0], along, atol=0.005)


@pytest.mark.parametrize("pose", [{"rotation": [20, 50, 0], "scale": 0.8}, {"scale": [-1, 1, 1]}])
def test_placed_hair_looks_the_same_flattened_and_instanced(renderer, pose):
    hair = WHITE_HAIR | {"base_color": [0.8, 0.5, 0.2], "hair_cuticle_angle": 10}
    light = {"lights": {"sun": {"type": "sun", "direction": [1, -1, -1], "angle": 20}}}
    results = [
        picture(
            renderer, alone(tuft(200, 0.02) | pose | more, hair, **light), camera=CAMERA, spp=64
        )
        for more in ({}, {"instances": [np.eye(4).tolist()]})
    ]
    np.testing.assert_allclose(*(block_means(each, 4) for each in results), rtol=0.02)


def test_the_devices_builder_gives_curves_the_same_bits(start_daemon):
    results = []
    for builder in "01":
        with start_daemon(env={"PHOTOND_DEVICE_BVH": builder}).connect() as client:
            results.append(picture(client, alone(tuft(500, 0.01), WHITE_HAIR), spp=2))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("roughness", [0.1, 0.7])
def test_white_hair_vanishes_in_a_furnace(renderer, roughness):
    hair = WHITE_HAIR | {"roughness": roughness, "hair_radial_roughness": roughness}
    result = picture(renderer, alone(tuft(20000, 0.003), hair), camera=facing_camera(0.6), spp=16)
    print(f"white hair reads {result.mean():.4f}")
    assert result.mean() == pytest.approx(1, 0.005)


def test_light_paths_leave_hair_to_camera_paths(renderer):
    document = alone(tuft(100, 0.03), WHITE_HAIR | {"base_color": [0.7] * 3})
    del document["environment"]
    document["materials"] |= {"floor": lambert(0.8), "lamp": lamp(3, double_sided=True)}
    document["objects"] |= {"floor": square("floor", 3, -1), "lamp": square("lamp", 1, 6)}
    results = [
        picture(renderer, document, camera=CAMERA, light_tracing=choice).mean()
        for choice in ("never", "always")
    ]
    assert results[0] == pytest.approx(results[1], 0.01)


@pytest.mark.parametrize("toward_light", [[0.5, 0.3, 1], [-0.5, 0.3, 1], [0.1, 0.3, -1]])
def test_one_fibre_agrees_with_mitsubas_hair(renderer, toward_light):
    """Under a sun, the radiance across a fibre is its BSDF."""
    mi = mitsuba()
    color, radial, tilt = np.array([0.9, 0.6, 0.3]), 0.5, 4
    exponent = np.polyval([0.245, 5.574, -10.73, 2.532, -0.215, 5.969], radial)
    theirs = mi.load_dict(
        {
            "type": "hair",
            "sigma_a": {"type": "rgb", "value": ((np.log(color) / exponent) ** 2).tolist()},
            "longitudinal_roughness": 0.4,
            "azimuthal_roughness": radial,
            "scale_tilt": -tilt,  # Mitsuba counts it the other way.
            "int_ior": 1.55,
            "ext_ior": 1.0,
        }
    )
    light = np.array(toward_light) / np.linalg.norm(toward_light)
    expected = []
    for offset in (np.arange(64) + 0.5) / 32 - 1:
        normal, tangent = np.array([0, offset, np.sqrt(1 - offset**2)]), np.array([1.0, 0, 0])
        frame = np.array([np.cross(tangent, normal), tangent, normal])
        hit = mi.SurfaceInteraction3f()
        hit.wi = frame @ [0, 0, 1]
        expected.append(theirs.eval(mi.BSDFContext(), hit, mi.Vector3f(frame @ light)))
    hair = {"hair": True, "base_color": color.tolist(), "roughness": 0.4, "ior": 1.55}
    hair |= {"hair_radial_roughness": radial, "hair_cuticle_angle": tilt}
    sun = {"type": "sun", "direction": (-light).tolist(), "intensity": 1, "angle": 0}
    fibre = curves([np.array([[-500, 0, 0], [500, 0, 0]])], radius=1)
    document = alone(fibre, hair, environment={"color": [0, 0, 0]}, lights={"sun": sun})
    result = picture(renderer, document, camera=facing_camera(), width=8, height=8, spp=64)
    expected = np.reshape(expected, (8, 8, 3)).mean(axis=1)[::-1]
    np.testing.assert_allclose(result.mean(axis=1), expected, atol=0.02 * expected.max())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": [2, 1, 2]}, r"counts\[1\]: a strand needs at least 2 points, and has 1"),
        ({"counts": [2, 2]}, "counts: they add up to 4, and there are 5 positions"),
        ({"counts": [4294967295, 6]}, "counts: they add up to 4294967301"),
        ({"radius": [1, 1, 1]}, "radius: there are 3, for 2 strands with 5 positions"),
        ({"uvs": [[0, 0]]}, "uvs: there are 1, for 2 strands"),
        ({"positions": "nan-strands.npy"}, r"positions\[0\]: it has a value that is not a number"),
        ({"basis": "bezier"}, "basis"),
    ],
)
def test_bad_curves_are_refused_by_their_key(cpu, assets, change, message):
    np.save(assets / "nan-strands.npy", np.full((5, 3), np.nan))
    shape = {"curves": {"positions": np.eye(5, 3).tolist(), "counts": [2, 3], **change}}
    with pytest.raises(RemoteError, match=f"objects.it.*curves.{message}"):
        cpu.call("scene.load", document=alone(shape, {}))


@pytest.mark.parametrize(
    ("shape", "material", "warning"),
    [
        ({"sphere": {}}, WHITE_HAIR, "hair has no effect on objects.it, which is not curves"),
        (
            tuft(2, 0.1),
            {"subsurface": 1},
            "subsurface has no effect on objects.it, which is curves",
        ),
        (tuft(2, 0.1), {"transmission": 1}, "thickness has no effect on objects.it"),
        (tuft(2, 0.1), WHITE_HAIR | {"metallic": 1}, "metallic has no effect on hair"),
        (tuft(2, 0.1), {"hair_melanin": 1}, "hair_melanin has no effect unless hair is true"),
    ],
)
def test_what_a_primitive_cannot_show_is_a_warning(cpu, shape, material, warning):
    cpu.call("scene.load", document=alone(shape, {}))
    patched = cpu.call("scene.edit", patch={"materials": {"m": material}})
    assert [each for each in patched["warnings"] if warning in each]
