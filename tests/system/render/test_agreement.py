"""Agreement with Mitsuba 3 and Embree, and between the back ends."""

import json
import subprocess

import numpy as np
import pytest
from bench import generated_stages
from bench import scenes as public
from documents import block_means, glass, lambert, lamp, mitsuba, quad
from documents import box as block
from harness import BINARIES, Daemon

MODELS = [
    public.CORNELL,
    "bench/cornell/CornellBox-Mirror.obj",
    "bench/cornell/CornellBox-Sphere.obj",
    "bench/cornell/CornellBox-Water.obj",
    public.SPONZA,
    public.HALL,
    public.VEACH,
    "bench/veach-bidir/veach-bidir.gltf",
    "bench/bunny/bun_zipper.ply",
    "bench/toycar/ToyCar.gltf",
]


@pytest.fixture(scope="module")
def mitsuba_cornell():
    """Mitsuba's own Cornell box: its picture, and the same scene as a document."""
    mi = mitsuba()
    box = mi.cornell_box()
    box["integrator"] |= {"max_depth": 9, "rr_depth": 9}
    box["sensor"]["film"] |= {"width": 32, "height": 32, "rfilter": {"type": "box"}}
    box["sensor"]["sampler"] = {"type": "multijitter"}
    document = {"materials": {}, "objects": {}}
    for name, item in box.items():
        if name == "type" or item["type"] not in ("rectangle", "cube"):
            continue
        color = box[item["bsdf"]["id"]]["reflectance"]["value"]
        emission = item["emitter"]["radiance"]["value"] if "emitter" in item else [0, 0, 0]
        document["materials"][name] = lambert(0, base_color=color, emission=emission)
        cube = mi.load_dict({"type": item["type"], "to_world": item["to_world"]})
        mesh = {
            "positions": np.reshape(cube.vertex_positions_buffer(), (-1, 3)).tolist(),
            "triangles": np.reshape(cube.faces_buffer(), (-1, 3)).tolist(),
        }
        document["objects"][name] = {"mesh": mesh, "material": name}
    for name in ("white", "red", "green"):
        box[name] = {"type": "twosided", "inner": box[name]}
    document["camera"] = {"position": [0, 0, 3.9], "target": [0, 0, 0], "fov": box["sensor"]["fov"]}
    return np.array(mi.render(mi.load_dict(box), spp=4096)), document


@pytest.mark.slow
def test_the_cornell_box_agrees_with_mitsuba(renderer, mitsuba_cornell):
    expected, document = mitsuba_cornell
    renderer.call("scene.load", document=document)
    result = renderer.picture(width=32, height=32, spp=4096, max_bounces=8, roulette_after=8)
    print(f"worst block: {np.abs(block_means(result, 4) / block_means(expected, 4) - 1).max():.2%}")
    np.testing.assert_allclose(block_means(result, 4), block_means(expected, 4), rtol=0.01)


def rgb(value):
    return {"type": "rgb", "value": value}


class Twins:
    """One scene, as a document and for Mitsuba: a floor and a lamp, for a case to add to."""

    def __init__(self, folder):
        self.mi, self.folder = mitsuba(), folder
        self.materials = {"floor": lambert(0.5), "lamp": lamp(2)}
        self.objects = {
            "floor": quad([-3, -1.2, 3], [6, 0, 0], [0, 0, -6], "floor"),
            "lamp": quad([-2, 3, -2], [4, 0, 0], [0, 0, 4], "lamp"),
        }
        self.ours = {"materials": self.materials, "objects": self.objects}
        floor = self.place([0, -1.2, 0], 3).rotate([1, 0, 0], -90)
        self.theirs = {
            "floor": {"type": "rectangle", "to_world": floor},
            "lamp": {
                "type": "rectangle",
                "to_world": self.place([0, 3, 0], 2).rotate([1, 0, 0], 90),
                "bsdf": {"type": "diffuse", "reflectance": 0.0},
                "emitter": {"type": "area", "radiance": rgb(2.0)},
            },
        }

    def place(self, center, scale):
        return self.mi.ScalarTransform4f().translate(center).scale(scale)

    def ball(self, material, bsdf, **more):
        self.materials["ball"] = material
        self.objects["ball"] = {"sphere": {}, "material": "ball"}
        self.theirs["ball"] = {"type": "sphere", "bsdf": bsdf, **more}

    def reference(self, camera, spp, seeds):
        film = {"type": "hdrfilm", "width": 16, "height": 16, "rfilter": {"type": "box"}}
        pose = self.mi.ScalarTransform4f().look_at(camera["position"], camera["target"], [0, 1, 0])
        sensor = {"type": "perspective", "fov": camera["fov"], "to_world": pose, "film": film}
        sensor["sampler"] = {"type": "multijitter"}
        integrator = {"type": "volpath" if "medium" in self.theirs else "path", "max_depth": 41}
        scene = {"type": "scene", "sensor": sensor, "integrator": integrator, **self.theirs}
        scene = self.mi.load_dict(scene)
        return [np.array(self.mi.render(scene, spp=spp, seed=seed)) for seed in seeds]


def dielectric(inside, outside=1.0, **more):
    return {"type": "dielectric", "int_ior": inside, "ext_ior": outside, **more}


INTERIOR = {"interior": {"type": "ref", "id": "medium"}}


def smooth_glass(twins):
    twins.ball(glass(), dielectric(1.5))


def rough_glass(twins):
    bsdf = dielectric(1.5, type="roughdielectric", distribution="ggx", alpha=0.09)
    twins.ball(glass(roughness=0.3, multiple_scattering=False), bsdf)


def rough_conductor(twins):
    """The two masking terms differ little at this roughness."""
    metal = {"base_color": [1, 1, 1], "metallic": 1, "roughness": 0.5, "multiple_scattering": False}
    twins.ball(metal, {"type": "roughconductor", "distribution": "ggx", "alpha": 0.25})


def environment_map(twins):
    """Mitsuba's first and last rows lie on the poles, so its picture has a row more than ours."""

    def sky(rows):
        v, u = np.meshgrid(rows, (np.arange(256) + 0.5) / 256, indexing="ij")
        glow = 20 * np.exp(-((u - 0.3) ** 2 + (v - 0.3) ** 2) / 0.003)
        return np.dstack([0.2 + glow, 1.2 - v + glow / 2, 0.6 + 0.5 * np.sin(2 * np.pi * u)])

    path = twins.folder / "twin.exr"
    twins.mi.Bitmap(sky((np.arange(128) + 0.5) / 128).astype("f4")).write(str(path))
    twins.ours["environment"] = {"file": path.name, "rotation": 40}
    twins.theirs["sky"] = {
        "type": "envmap",
        "bitmap": twins.mi.Bitmap(sky(np.linspace(0, 1, 129)).astype("f4")),
        "to_world": twins.mi.ScalarTransform4f().rotate([0, 1, 0], 40),
    }
    del twins.objects["lamp"], twins.theirs["lamp"]
    twins.ball({"base_color": [1, 1, 1], "metallic": 1, "roughness": 0}, {"type": "conductor"})


def scattering_grid(twins):
    grid = np.random.default_rng(3).random((11, 7, 19), "f4") ** 3
    grid *= np.linspace(0, 2, 19, dtype="f4")
    np.save(twins.folder / "twin.npy", grid)
    medium = {"file": "twin.npy", "density": 3, "albedo": [0.9, 0.7, 0.4], "anisotropy": 0.4}
    twins.ours["media"] = {"smoke": {**medium, "bounds": {"min": [-1] * 3, "max": [1] * 3}}}
    volume = {"type": "gridvolume", "grid": twins.mi.VolumeGrid(grid[..., None])}
    twins.theirs["medium"] = {
        "type": "heterogeneous",
        "sigma_t": {**volume, "to_world": twins.place([-1] * 3, 2)},
        "scale": 3.0,
        "albedo": rgb(medium["albedo"]),
        "phase": {"type": "hg", "g": 0.4},
    }
    twins.theirs["smoke"] = {"type": "cube", "bsdf": {"type": "null"}, **INTERIOR}


def scattering_interior(twins, ior=1.0):
    extinction, albedo = np.array([1.0, 1.5, 2.5]), [0.9, 0.8, 0.6]
    keys = {"attenuation_color": np.exp(-extinction).tolist(), "attenuation_distance": 1}
    twins.theirs["medium"] = {
        "type": "homogeneous",
        "sigma_t": rgb((extinction / 4).tolist()),
        "scale": 4.0,
        "albedo": rgb(albedo),
        "phase": {"type": "hg", "g": -0.3},
    }
    material = glass(ior=ior, scatter_albedo=albedo, scatter_anisotropy=-0.3, **keys)
    twins.ball(material, {"type": "null"} if ior == 1 else dielectric(ior), **INTERIOR)


def scattering_interior_by_a_point_light(twins):
    scattering_interior(twins)
    del twins.objects["lamp"], twins.theirs["lamp"]
    twins.ours["lights"] = {"bulb": {"position": [1, 2, 2], "intensity": 20}}
    twins.theirs["bulb"] = {"type": "point", "position": [1, 2, 2], "intensity": rgb(20.0)}


def scattering_interior_of_glass(twins):
    scattering_interior(twins, 1.4)


def liquid_inside_glass(twins, ior=1.2):
    smooth_glass(twins)
    twins.materials["water"] = glass(ior=ior)
    twins.objects["water"] = block([-0.5] * 3, [0.5] * 3, "water")
    cube = {"type": "cube", "to_world": twins.place([0, 0, 0], 0.5)}
    twins.theirs["water"] = {**cube, "bsdf": dielectric(ior, 1.5)}


def air_inside_glass(twins):
    liquid_inside_glass(twins, 1.0)


def liquid_on_glass(twins, overlap=0.0):
    """Two halves of a cube. Mitsuba has one face between them, with both indices."""
    twins.materials |= {"glass": glass(ior=1.7), "water": glass(ior=1.2)}
    twins.objects["glass"] = block([-1, -1, -1], [1, 0, 1], "glass")
    twins.objects["water"] = block([-1, -overlap, -1], [1, 1, 1], "water")
    turns = [([0, 1, 0], angle) for angle in (0, 90, 180, 270)]
    up, down = ([1, 0, 0], -90), ([1, 0, 0], 90)
    faces = [(-0.5, up, dielectric(1.7, 1.2))]
    faces += [(-0.5, turn, dielectric(1.7)) for turn in (*turns, down)]
    faces += [(0.5, turn, dielectric(1.2)) for turn in (*turns, up)]
    for number, (height, turn, bsdf) in enumerate(faces):
        place = twins.place([0, height, 0], [1, 0.5, 1]).rotate(*turn).translate([0, 0, 1])
        twins.theirs[f"face{number}"] = {"type": "rectangle", "to_world": place, "bsdf": bsdf}


def liquid_a_little_into_glass(twins):
    liquid_on_glass(twins, 0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        smooth_glass,
        rough_glass,
        rough_conductor,
        environment_map,
        scattering_grid,
        scattering_interior_by_a_point_light,
        scattering_interior_of_glass,
        liquid_inside_glass,
        air_inside_glass,
        liquid_on_glass,
        liquid_a_little_into_glass,
    ],
)
def test_materials_and_media_agree_with_mitsuba_within_noise(renderer, assets, case):
    def blocks(pictures):
        means = np.array([block_means(picture, 4) for picture in pictures])
        return means.mean(axis=0), means.var(axis=0, ddof=1) / len(means)

    twins, camera = Twins(assets), {"position": [1.5, 2, 4], "target": [0, -0.1, 0], "fov": 28}
    case(twins)
    renderer.call("scene.load", document=twins.ours)
    settings = {"width": 16, "height": 16, "spp": 256, "max_bounces": 40, "camera": camera}
    a, a_variance = blocks(renderer.picture(**settings, seed=seed) for seed in range(16))
    b, b_variance = blocks(twins.reference(camera, 256, range(16)))
    deviations = (a - b) / np.sqrt(a_variance + b_variance + (0.002 * b) ** 2 + 1e-8)
    spread, worst = np.sqrt(np.mean(deviations**2)), np.abs(a - b).max() / b.mean()
    print(
        f"mean ratio {a.mean() / b.mean():.4f}, worst block {worst:.2%} of it, rms z {spread:.2f}"
    )
    assert a.mean() == pytest.approx(b.mean(), rel=0.01)
    assert np.abs(deviations).max() < 5
    assert spread < 1.8


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cornell", "sponza", "hall", "veach"])
def test_cuda_agrees_with_the_cpu_within_noise(cuda, cpu, scenes, name):
    def blocks(client, seeds):
        client.call("scene.load", document=public.PUBLIC[name](client))
        pictures = [client.picture(width=64, height=64, spp=128, seed=seed) for seed in seeds]
        means = np.array([block_means(picture, 8) for picture in pictures])
        return means.mean(axis=0), means.var(axis=0, ddof=1) / len(means)

    (a, a_variance), (b, b_variance) = blocks(cuda, range(16)), blocks(cpu, range(16, 32))
    deviations = (a - b) / np.sqrt(a_variance + b_variance + (0.002 * b) ** 2 + 1e-12)
    print(
        f"{name}: mean ratio {a.mean() / b.mean():.4f}, rms z {np.sqrt(np.mean(deviations**2)):.2f}"
    )
    assert np.abs(deviations).max() < 5.5
    assert np.sqrt(np.mean(deviations**2)) < 1.5


@pytest.fixture(scope="module")
def quarry(assets):
    """Rocks of very different sizes that cut through each other, and long thin beams across them,
    for which the builder makes spatial splits."""
    generated_stages.rock(2000).write_ply(assets / "quarry rock.ply")
    rng = np.random.default_rng(7)
    objects = {
        f"rock{i}": {
            "file": "quarry rock.ply",
            "translation": rng.uniform(-4, 4, 3).tolist(),
            "rotation": rng.uniform(0, 360, 3).tolist(),
            "scale": (rng.uniform(0.5, 1.5, 3) * 10 ** rng.uniform(-1.5, 0.3)).tolist(),
        }
        for i in range(40)
    }
    for i in range(200):
        corner, end = rng.uniform(-5, 5, (2, 3))
        width = rng.normal(0, 0.05, 3)
        objects[f"beam{i}"] = {
            "quad": {"corner": corner.tolist(), "u": (end - corner).tolist(), "v": width.tolist()}
        }
    (assets / "quarry.json").write_text(json.dumps({"objects": objects, "environment": "auto"}))
    return "quarry.json"


def compare_with_embree(request, device, root, model, rays):
    if device == "cuda":
        request.getfixturevalue("gpu")
    command = [BINARIES / "compare_traversal", device, root, model, str(rays)]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    print(model, device, report)
    assert report["hits"] > rays / 10
    # A ray within rounding of a silhouette, or that starts on a surface, may go either way.
    assert report["differences"] <= 5


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_traversal_agrees_with_embree_on_a_generated_scene(request, assets, quarry, device):
    compare_with_embree(request, device, assets, quarry, 500_000)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("model", MODELS)
def test_traversal_agrees_with_embree_on_the_public_scenes(request, scenes, device, model):
    compare_with_embree(request, device, scenes, model, 1_000_000)


def test_the_gpus_box_test_finds_the_same_surfaces_as_the_simd_one(cpu, assets, quarry):
    """Also in the nodes that an edit has refitted or pruned."""
    settings = {"width": 64, "height": 64, "spp": 4, "max_bounces": 1}
    patch = {"objects": {"rock1": {"rotation": [0, 0, 0]}, "rock2": None, "beam3": None}}
    with Daemon("--assets", assets, env={"PHOTOND_NO_SIMD": "1"}) as d, d.connect() as portable:
        assert "portable" in portable.call("hello")["device_name"]
        pictures = []
        for client in (cpu, portable):
            client.call("scene.load", path=quarry)
            pictures.append([client.picture(**settings), client.picture(**settings, patch=patch)])
    assert np.isclose(*pictures, rtol=0.01, atol=1e-4).mean() > 0.99
