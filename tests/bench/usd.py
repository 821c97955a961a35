"""USD: the time that large stages take to load, a contact sheet of the public stages, and six of
them beside Blender's import of them."""

import io
import time
from pathlib import Path

import numpy as np
from harness import SCENES, Client, Daemon
from harness.usd import converter_environment, public_stages
from PIL import Image, ImageDraw

from . import scenes
from .cycles_pictures import BLOCK, Case, framing_camera
from .cycles_side import MAX_BOUNCES, CyclesScene, find_python
from .picture_pairs import agreement, side_by_side

COLUMNS = 8
CAPTION_HEIGHT = 14
BESIDE_BLENDER = [
    Case("usd/chess-knight/Knight.usd", side=(0.3, 0.2, 1)),
    Case("usd/car-kit/assets/vehicles/vehicleVariants.usda", side=(1, 0.5, 0.8), distance=1.2),
    Case("usd/creases/Creases_SpinningPyramids.usda", side=(0, 0.3, 1), time=1),
    Case("usd/texture-transform/TextureTransformTest.usd"),
    Case("usd/usdz/RiggedFigure.usdz", side=(0.4, 0.1, 1), time=0.5),
    Case("usd/usdz/RoughnessTest.usdz"),
]


def write_large_stages(folder: Path) -> dict[str, str]:
    """Returns each file's name, by its description."""
    from pxr import Sdf, Usd, UsdGeom, Vt

    random, count = np.random.default_rng(0), 1_000_000
    stage = Usd.Stage.CreateNew(str(folder / "instancer.usdc"))
    instancer = UsdGeom.PointInstancer.Define(stage, "/Field")
    prototypes = UsdGeom.Cube.Define(stage, "/Field/A"), UsdGeom.Cone.Define(stage, "/Field/B")
    instancer.CreatePrototypesRel().SetTargets([it.GetPath() for it in prototypes])
    instancer.CreateProtoIndicesAttr(Vt.IntArray.FromNumpy(random.integers(0, 2, count, "i4")))
    instancer.CreatePositionsAttr(Vt.Vec3fArray.FromNumpy(1000 * random.random((count, 3), "f4")))
    turns = random.normal(size=(count, 4))
    turns /= np.linalg.norm(turns, axis=1, keepdims=True)
    instancer.CreateOrientationsAttr(Vt.QuathArray.FromNumpy(turns.astype("f2")))
    stage.Save()

    stage = Usd.Stage.CreateNew(str(folder / "instances.usdc"))
    UsdGeom.Cube.Define(stage, stage.CreateClassPrim("/Source").GetPath().AppendChild("Cube"))
    for i in range(10_000):
        instance = UsdGeom.Xform.Define(stage, f"/Row{i // 100}/Box{i % 100}")
        instance.AddTranslateOp().Set((3 * (i % 100), 0, 3 * (i // 100)))
        instance.GetPrim().GetReferences().AddInternalReference("/Source")
        instance.GetPrim().SetInstanceable(True)
    stage.Save()

    stage, side = Usd.Stage.CreateNew(str(folder / "mesh.usdc")), 708
    mesh = UsdGeom.Mesh.Define(stage, "/Ground")
    points = np.mgrid[:side, :1, :side].reshape(3, -1).T.astype("f4")
    firsts = np.arange(side * side, dtype="i4").reshape(side, side)[:-1, :-1].reshape(-1, 1)
    corners = (firsts + np.array([0, 1, side + 1, side], "i4")).ravel()
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(firsts), 4, "i4")))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(corners))
    mesh.CreateSubdivisionSchemeAttr("none")
    uvs = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar(
        "st", Sdf.ValueTypeNames.TexCoord2fArray, "faceVarying"
    )
    uvs.Set(Vt.Vec2fArray.FromNumpy(points[corners, ::2].copy()))
    stage.Save()

    (folder / "cube.usda").write_text('#usda 1.0\ndef Cube "Cube" {}\n')
    return {
        "one cube": "cube.usda",
        "a point instancer of a million": "instancer.usdc",
        "10,000 native instances": "instances.usdc",
        "a million triangles with face-varying UVs": "mesh.usdc",
    }


def time_loads(daemon: Daemon, client: Client, folder: Path) -> None:
    print("| stage | seconds to load | processor seconds |\n|---|---|---|")
    for description, file in write_large_stages(folder).items():
        start, before = time.perf_counter(), daemon.cpu_seconds()
        client.call("scene.load", path=file)
        seconds = time.perf_counter() - start
        print(f"| {description} | {seconds:.1f} | {daemon.cpu_seconds() - before:.1f} |")


def make_sheet(client: Client, width: int, file: Path) -> None:
    paths, height = list(public_stages()), width * 3 // 4
    rows = -(-len(paths) // COLUMNS)
    sheet = Image.new("RGB", (COLUMNS * (width + 2), rows * (height + CAPTION_HEIGHT)), "white")
    for number, path in enumerate(paths):
        client.call("scene.load", path=str(path))
        frame = client.call(
            "render", width=width, height=height, spp=8, denoise="builtin", encoding="binary"
        )
        left, top = number % COLUMNS * (width + 2), number // COLUMNS * (height + CAPTION_HEIGHT)
        sheet.paste(Image.open(io.BytesIO(frame["file"])), (left, top))
        ImageDraw.Draw(sheet).text((left, top + height), path.name[: width // 6], "black")
    sheet.save(file)
    print(f"\n{file} shows {len(paths)} stages.")


def compare_with_blender(client: Client, size: tuple[int, int], file: Path) -> None:
    python, pairs, spp = find_python(), [], 16
    print("\n| stage | ratio | error |\n|---|---|---|")
    for case in BESIDE_BLENDER:
        document = scenes.model_document(case.file, {}, case.environment)
        bounds = client.call("scene.load", document=document)["bounds"]
        camera = {**framing_camera(case, bounds, size[0] / size[1]), "name": None}
        settings = {"camera": camera, "width": size[0], "height": size[1], "time": case.time}
        ours = client.picture(**settings, spp=spp, max_bounces=MAX_BOUNCES)
        on_model = client.picture(**settings, spp=1, aov="depth")[..., None] > 0
        with CyclesScene(python, {**document, "camera": camera}, time=case.time) as cycles:
            cycles.wait_for_import()
            _, theirs = cycles.render(size, spp, 0)
        ratio, error = agreement(ours * on_model, theirs * on_model, BLOCK)
        print(f"| {Path(case.file).name} | {ratio:.3f} | {error:.1%} |", flush=True)
        pairs.append((ours, theirs))
    side_by_side(pairs).save(file)


def run(device: str, folder: Path, shrink: int, pictures: Path) -> None:
    pictures.mkdir(parents=True, exist_ok=True)
    flags = "--device", device, "--assets", SCENES, "--assets", folder
    env = converter_environment(folder / "programs")
    with Daemon(*flags, env=env) as daemon, daemon.connect() as client:
        time_loads(daemon, client, folder)
        make_sheet(client, 200 // shrink, pictures / "usd-stages.png")
        compare_with_blender(
            client, (320 // shrink, 240 // shrink), pictures / "usd-beside-blender.png"
        )
