"""photond.datasets against pycocotools and OpenCV, and its runs against kills and changes."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from documents import box, square
from harness import BINARIES, ROOT
from PIL import Image
from python_client import ENV

import photond
from photond import datasets
from photond.cluster import Farm

SIZE = {"width": 48, "height": 36, "spp": 1}
BRICK = box([-0.3, -0.2, -0.1], [0.3, 0.2, 0.1], "m")
SCENE = {
    "materials": {"m": {}},
    "objects": {
        "ball": {"sphere": {"radius": 0.25}, "translation": [0.2, 0, 0.4], "category": 2},
        "brick": {**BRICK, "rotation": [20, 30, 40], "scale": 1.5, "category": 7},
        "edge": {**BRICK, "translation": [1, 0.3, 0], "category": 7},
        "hidden": {"sphere": {"radius": 0.1}, "translation": [0, 0, -2], "category": 2},
        "unseen": {"sphere": {}, "translation": [0, 0, 9], "category": 2},
        "wall": square("m", 9, z=-1),
    },
    "environment": "auto",
    "camera": {"position": [0, 0, 2], "target": [0, 0, 0], "shift": [0.05, -0.02]},
}
VIEWS = [{"camera": {"position": [0.1 * i, 0.05 * i, 2]}, "user_data": [i]} for i in range(5)]
FORMATS = {
    "coco": lambda folder: datasets.Coco(folder, {2: "ball"}),
    "bop": lambda folder: datasets.Bop(folder, frames_per_scene=2),
    "nerf": lambda folder: datasets.Nerf(folder, depth=True),
    "files": lambda folder: datasets.Files(folder, {"z": {"aov": "depth"}}, labels=["box"]),
}


@pytest.fixture
def api(daemon):
    with photond.connect(daemon.address) as made:
        made.load(SCENE)
        yield made


def read(path):
    return json.loads(path.read_text())


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_pycocotools_reads_coco_and_its_boxes_fit_its_masks(api, tmp_path):
    pytest.importorskip("pycocotools")
    from pycocotools import coco, cocoeval, mask

    outputs = {"category": {"aov": "category_id"}}
    dataset = datasets.Coco(tmp_path, {2: "ball", 9: "unused"}, amodal=True, outputs=outputs)
    assert datasets.write(api, dataset, VIEWS, **SIZE).rendered == [0, 1, 2, 3, 4]
    found = coco.COCO(tmp_path / "annotations.json")
    assert {n: c["name"] for n, c in found.cats.items()} == {2: "ball", 7: "7", 9: "unused"}
    for number, image in found.imgs.items():
        assert Image.open(tmp_path / image["file_name"]).size == (48, 36)
        assert image["user_data"] == [number]
        annotations, painted = found.imgToAnns[number], np.zeros((36, 48))
        assert [a["key"] for a in annotations] == ["ball", "brick", "edge"]
        for a in annotations:
            assert mask.toBbox(a["segmentation"]).tolist() == a["bbox"]
            assert mask.toBbox(a["amodal_segmentation"]).tolist() == a["amodal_bbox"]
            assert found.annToMask(a).sum() == a["area"]
            painted += found.annToMask(a) * a["category_id"]
        assert (painted == np.load(tmp_path / f"category/{number:06}.npy")).all()
    perfect = [{**a, "score": 1} for a in found.anns.values()]
    evaluation = cocoeval.COCOeval(found, found.loadRes(perfect), "segm")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


def test_bop_poses_reproject_in_opencv_and_agree_with_depth_and_masks(api, tmp_path):
    cv2 = pytest.importorskip("cv2")
    outputs = {"xyz": {"aov": "object_position"}}
    dataset = datasets.Bop(tmp_path, depth_scale=0.1, frames_per_scene=1, outputs=outputs)
    views = [SIZE, VIEWS[3]]
    datasets.write(api, dataset, views, width=640, height=480, spp=1, max_bounces=0)
    scene = tmp_path / "train_pbr/000001"
    camera, poses, facts = (
        read(scene / f"scene_{n}.json")["0"] for n in ("camera", "gt", "gt_info")
    )
    assert [pose["obj_id"] for pose in poses] == [2, 7, 7, 2]
    assert Image.open(scene / "rgb/000000.jpg").size == (640, 480)
    depth = cv2.imread(str(scene / "depth/000000.png"), -1) * camera["depth_scale"]
    for place, scale in enumerate([1, 1.5, 1]):
        pose, fact = poses[place], facts[place]
        visible, whole = (
            cv2.imread(str(scene / f"{name}/000000_{place:06}.png"), -1) == 255
            for name in ("mask_visib", "mask")
        )
        rows, columns = np.nonzero(visible)
        model = np.load(scene / "xyz/000000.npy")[visible].astype(float) * 1000 * scale
        rotation, move = np.reshape(pose["cam_R_m2c"], (3, 3)), np.array(pose["cam_t_m2c"])
        matrix = np.reshape(camera["cam_K"], (3, 3))
        pixels, _ = cv2.projectPoints(model, cv2.Rodrigues(rotation)[0], move, matrix, None)
        np.testing.assert_allclose(pixels[:, 0], np.transpose([columns, rows]), atol=0.01, rtol=0)
        np.testing.assert_allclose(depth[visible], model @ rotation[2] + move[2], atol=0.06, rtol=0)
        assert fact["bbox_visib"] == [columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)]
        assert (fact["px_count_visib"], fact["px_count_valid"]) == (len(rows), whole.sum())
        assert fact["visib_fract"] == pytest.approx(len(rows) / fact["px_count_all"])
    assert facts[1]["px_count_all"] == facts[1]["px_count_valid"] > facts[1]["px_count_visib"]
    assert facts[2]["bbox_obj"][0] + facts[2]["bbox_obj"][2] > 640
    assert (facts[3]["visib_fract"], facts[3]["bbox_obj"]) == (0, [-1] * 4)
    eye = -np.reshape(camera["cam_R_w2c"], (3, 3)).T @ camera["cam_t_w2c"]
    np.testing.assert_allclose(eye, [300, 150, 2000])
    assert read(tmp_path / "camera.json")["fx"] == pytest.approx(18 / np.tan(np.radians(20)))
    assert len(read(scene / "scene_gt_coco.json")["annotations"]) == 3


def test_bop_models_are_in_millimetres_with_their_diameters(api, tmp_path):
    cloud = np.random.default_rng(0).normal(size=(3000, 3))
    meshes = {7: BRICK["mesh"], 2: {"positions": cloud, "triangles": [[0, 1, 2]]}}
    datasets.Bop(tmp_path).write_models(meshes)
    facts = read(tmp_path / "models/models_info.json")
    sides = {
        "min_x": -300,
        "min_y": -200,
        "min_z": -100,
        "size_x": 600,
        "size_y": 400,
        "size_z": 200,
    }
    assert facts["7"] == pytest.approx({"diameter": np.linalg.norm([600, 400, 200]), **sides})
    longest = max(np.linalg.norm(cloud - point, axis=1).max() for point in cloud)
    assert facts["2"]["diameter"] == pytest.approx(1000 * longest)
    loaded = api.load(tmp_path / "models/obj_000007.ply", upload=True, environment="auto")
    assert (loaded["triangles"], loaded["bounds"]["max"]) == (12, [300, 200, 100])


def test_nerfs_rays_through_pixel_centres_meet_the_scene_at_its_depths(api, tmp_path):
    dataset = datasets.Nerf(tmp_path, depth=True, outputs={"xyz": {"aov": "position"}})
    datasets.write(api, dataset, VIEWS, **SIZE)
    meta = read(tmp_path / "transforms.json")
    assert (meta["w"], meta["h"], meta["camera_model"], len(meta["frames"])) == (
        48,
        36,
        "OPENCV",
        5,
    )
    frame = meta["frames"][3]
    assert (tmp_path / frame["file_path"]).exists()
    x, y = np.meshgrid(np.arange(48) + 0.5, np.arange(36) + 0.5)
    rays = [(x - meta["cx"]) / meta["fl_x"], (meta["cy"] - y) / meta["fl_y"], -np.ones_like(x)]
    depth = np.array(Image.open(tmp_path / frame["depth_file_path"])) / 1000
    points = np.dstack([*(rays * depth), np.ones_like(x)]) @ np.transpose(frame["transform_matrix"])
    np.testing.assert_allclose(points[..., :3], np.load(tmp_path / "xyz/000003.npy"), atol=1e-3)


def test_nerfs_splits_share_a_folder_and_lenses_may_differ(api, tmp_path):
    zooms = [{"camera": {"fov": fov}} for fov in (30, 50)]
    datasets.write(api, datasets.Nerf(tmp_path, split="train"), VIEWS, **SIZE)
    datasets.write(api, datasets.Nerf(tmp_path, split="val"), zooms, **SIZE)
    train, val = (read(tmp_path / f"transforms_{split}.json") for split in ("train", "val"))
    assert np.tan(train["camera_angle_x"] / 2) == pytest.approx(np.tan(np.radians(20)) * 48 / 36)
    assert (tmp_path / (train["frames"][4]["file_path"] + ".png")).exists()
    assert "fl_y" not in val
    assert [f["fl_y"] for f in val["frames"]] == pytest.approx(18 / np.tan(np.radians([15, 25])))


KILLED = """
import json, os, pathlib, signal, sys
import photond
from photond import datasets

address, folder, views, size, writes = sys.argv[1:3] + list(map(json.loads, sys.argv[3:]))
replace, countdown = pathlib.Path.replace, iter(range(writes, -10**6, -1))

def replace_or_die(*paths):
    if next(countdown) == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(*paths)

pathlib.Path.replace = replace_or_die
datasets.write(photond.connect(address), datasets.Bop(folder, frames_per_scene=2), views, **size)
"""


def test_runs_that_are_killed_at_any_stage_end_as_an_unbroken_one(api, daemon, tmp_path):
    datasets.write(api, FORMATS["bop"](tmp_path / "unbroken"), VIEWS, **SIZE)
    # A frame takes 12 writes. The last kill comes while the index is written.
    for writes in (0, 25, None, 3):
        if writes is None:
            assert datasets.write(api, FORMATS["bop"](tmp_path / "broken"), VIEWS, **SIZE).rendered
            continue
        words = [daemon.address, tmp_path / "broken", *map(json.dumps, (VIEWS, SIZE, writes))]
        killed = subprocess.run([sys.executable, "-c", KILLED, *words], env=ENV)
        assert killed.returncode == -signal.SIGKILL
        assert list((tmp_path / "broken").rglob("*.part"))
    assert not datasets.write(api, FORMATS["bop"](tmp_path / "broken"), VIEWS, **SIZE).rendered
    assert contents(tmp_path / "broken") == contents(tmp_path / "unbroken")


def test_a_rerun_redoes_what_has_changed_or_is_damaged_and_no_more(api, tmp_path):
    dataset = FORMATS["bop"](tmp_path / "old")
    datasets.write(api, dataset, VIEWS[:4], **SIZE)
    (tmp_path / "old/train_pbr/000000/rgb/000001.jpg").write_bytes(b"")
    views = [*VIEWS[:2], {"patch": {"objects": {"ball": {"visible": np.False_}}}}, *VIEWS[3:]]
    report = datasets.write(api, dataset, iter(views), **SIZE)
    assert (report.rendered, report.skipped) == ([1, 2, 4], [0, 3])
    datasets.write(api, FORMATS["bop"](tmp_path / "new"), views, **SIZE)
    assert contents(tmp_path / "old") == contents(tmp_path / "new")
    assert not datasets.write(api, dataset, views, **SIZE, seed=1).skipped
    api.edit({"materials": {"m": {"roughness": 1}}})
    assert not datasets.write(api, dataset, views, **SIZE, seed=1).skipped


def test_a_bad_variant_is_reported_and_left_out(api, tmp_path):
    views = [VIEWS[0], {"camera": {"fov": 200}}, {"aov": "depth"}, {"time": np.nan}, 3, VIEWS[1]]
    with pytest.warns(UserWarning, match="4 variants failed .* number 1: camera.fov"):
        report = datasets.write(api, datasets.Coco(tmp_path), views, **SIZE)
    assert "aov: the dataset chooses it" in str(report.failed[2])
    assert "time" in str(report.failed[3])
    assert [image["id"] for image in read(tmp_path / "annotations.json")["images"]] == [0, 5]


def test_a_dataset_without_categories_is_a_warning(api, tmp_path):
    api.load({"objects": {"ball": {"sphere": {}}}, "environment": "auto"})
    with pytest.warns(UserWarning, match="no frame shows an object with a `category`"):
        datasets.write(api, datasets.Coco(tmp_path), [{}], **SIZE)


def lens(*distortion):
    return {
        "camera": {"intrinsics": {"fx": 9, "fy": 9, "cx": 5, "cy": 5, "distortion": distortion}}
    }


@pytest.mark.parametrize(
    ("kind", "variant", "words"),
    [
        ("bop", {"patch": {"objects": {"brick": {"scale": [1, 2, 1]}}}}, '"brick" is mirrored, or'),
        ("bop", lens(0.1, 0, 0, 0), "BOP needs a perspective without distortion"),
        ("nerf", lens(0, 0, 0, 0, 0, 0.1, 0, 0), "no place for k4, k5 and k6"),
        ("nerf", {"camera": {"projection": "orthographic"}}, 'needs "perspective"'),
    ],
)
def test_what_a_format_cannot_hold_is_an_error(api, tmp_path, kind, variant, words):
    with pytest.raises(photond.InvalidParamsError, match=words):
        datasets.write(api, FORMATS[kind](tmp_path), [variant], **SIZE)


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (lambda: datasets.Coco("a", ["ball"]), "categories"),
        (lambda: datasets.Coco("a", image_format="exr"), "image_format"),
        (lambda: datasets.Coco("a", outputs={"images": {}}), "outputs"),
        (lambda: datasets.Bop("a", outputs={"mask": {}}), "outputs"),
        (lambda: datasets.Bop("a", split="../b"), "split"),
        (lambda: datasets.Bop("a", millimetres=0), "millimetres"),
        (lambda: datasets.Files("a", {"z": {"format": "tiff"}}), "outputs.z"),
        (lambda: datasets.Bop("a").write_models({1: {"positions": [[0, 0]]}}), r"\[1\].positions"),
    ],
)
def test_a_wrong_argument_is_named(make, key):
    with pytest.raises(photond.InvalidParamsError, match=key):
        make()


@pytest.mark.slow
def test_the_manuals_first_dataset_has_both_categories(tmp_path):
    code = (ROOT / "docs/datasets.md").read_text().split("```python")[1].split("```")[0]
    code = code.replace("variants(100), width=640, height=480", "variants(2), width=32, height=24")
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=ENV, check=True)
    annotations = read(tmp_path / "out/annotations.json")["annotations"]
    assert [a["category_id"] for a in annotations] == [1, 2, 1, 2]


@pytest.mark.slow
def test_a_cluster_writes_the_same_files_and_resumes_a_local_run(api, tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTOND_BIN", str(BINARIES))
    settings = {"device": "cpu", "threads": 1}
    views = [*VIEWS[:4], {"patch": {"objects": {"ball": {"translation": np.array([0, 0.1, 0.5])}}}}]
    with Farm(workers=2, daemon=settings) as shared:
        apart = Farm(shared.dask, shared_disk=False, daemon=settings)
        for farm, names in [(shared, ["coco", "bop"]), (apart, ["nerf", "files"])]:
            scene = farm.load(SCENE)
            for name in names:
                alone, spread = tmp_path / name, tmp_path / f"{name} spread"
                datasets.write(api, FORMATS[name](alone), views, **SIZE)
                datasets.write(api, FORMATS[name](spread), views[:1], **SIZE)
                report = farm.write(scene, FORMATS[name](spread), views, batch=2, **SIZE)
                assert (report.skipped, report.rendered) == ([0], [1, 2, 3, 4])
                assert contents(spread) == contents(alone)
