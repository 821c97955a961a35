"""Layers, variants, packages, keys and uploads."""

import zipfile

import numpy as np
import pytest
from models import png, write
from usd_stages import material, prim, shader, square, usda

import photond

TEXTURED = square("Wall", material="/M") + material(
    "M",
    "UsdPreviewSurface",
    "color3f inputs:diffuseColor.connect = <~T.outputs:rgb>",
    nodes=shader("T", "UsdUVTexture", "asset inputs:file = @maps/a.png@ | float3 outputs:rgb"),
)


def with_variants(name, sets):
    lines = [
        f'variantSet "{key}" = {{ | '
        + "".join(f'"{it}" {text} | ' for it, text in variants.items())
        + "}"
        for key, variants in sets.items()
    ]
    chosen = " | ".join(f'string {key} = "{next(iter(it))}"' for key, it in sets.items())
    names = ", ".join(f'"{key}"' for key in sets)
    return prim(
        "Xform", name, *lines, metadata=f"variants = {{ {chosen} }} | variantSets = [{names}]"
    )


def test_variants_are_listed_and_selected_and_an_edit_equals_a_load(stage):
    stage.write("cube.usda", prim("Cube", "C"), 'defaultPrim = "C"')
    color = "{{ | color3f[] primvars:displayColor = [{}] | }}".format
    shapes = {
        "flat": "{ | " + square("Body") + "}",
        "cube": "{ | " + prim("", "Body", metadata="payload = @cube.usda@") + "}",
        "lost": "{ | " + prim("", "Body", metadata="payload = @lost.usda@") + "}",
    }
    body = with_variants(
        "Car", {"shape": shapes, "paint": {"red": color((1, 0, 0)), "blue": color((0, 0, 1))}}
    )
    loaded = stage.load(body, environment=1)
    assert (loaded["triangles"], stage.warnings) == (2, "")
    assert {"/Car{shape=cube}", "/Car{paint=blue}"} < set(loaded["choices"]["stage"]["variants"])
    assert stage.look(side=1)[0] > 0.9

    def choose(variant):
        return {"objects": {"stage": {"variant": variant}}}

    both = ["/Car{shape=cube}", "blue"]
    edited = stage.client.call("scene.edit", patch=choose(both))
    assert stage.height() == 1
    assert stage.look(side=1)[2] > 0.9
    assert stage.document["objects"]["stage"]["file"].endswith("stage.usda")
    assert stage.load(body, environment=1, variant=both)["hash"] == edited["hash"]
    error = stage.client.error("scene.edit", patch=choose("/Car{paint=blu}"))
    assert 'the nearest is "/Car{paint=blue}"' in str(error)
    assert stage.client.call("scene.edit", patch=choose(None))["hash"] == loaded["hash"]


def test_units_up_axis_and_purposes(stage):
    body = prim("Cube", "Post", "double size = 100", at=(0, 0, 200)) + prim(
        "Xform", "Helper", 'token purpose = "guide"', square("Mark", at=(900, 0, 0))
    )
    bounds = stage.load(body, 'upAxis = "Z"')["bounds"]
    assert np.allclose([bounds["min"], bounds["max"]], [[-0.5, 1.5, -0.5], [0.5, 2.5, 0.5]])
    assert stage.load(body, 'upAxis = "Z"', purposes=["guide"])["triangles"] == 14


def test_prim_paths_are_the_keys(stage):
    write(stage.folder / "maps" / "a.png", png((255, 255, 255)))
    file = stage.write(
        "a.usda", TEXTURED + square("Hidden", 'token visibility = "invisible"', at=(0, 0, 1))
    )
    stage.client.call("scene.load", document={"objects": {"room": {"file": file}}})
    assert stage.height() == 0
    patch = {"objects": {"room/Hidden": {"visible": True}}}
    assert stage.height(patch=patch, strict=True) == 1
    patch = {"materials": {"room/M": {"base_color": [0, 1, 0], "specular": 0}}}
    assert np.allclose(stage.look(side=1, patch=patch, strict=True), [0, 1, 0], atol=0.01)
    stage.client.call("scene.load", path=file)
    assert {"/Wall", "/Hidden"} < set(stage.document["objects"])


def test_a_missing_or_damaged_layer_and_a_cycle_are_warnings(stage):
    write(stage.folder / "broken.usda", "#usda 1.0\ndef {")
    stage.write("loop.usda", prim("", "L", metadata="references = @./stage.usda@</Loop>"))
    references = {"Lost": "@lost.usd@", "Broken": "@broken.usda@", "Loop": "@loop.usda@</L>"}
    body = "".join(prim("", name, metadata=f"references = {it}") for name, it in references.items())
    loaded = stage.load(body + square("Kept"))
    assert loaded["triangles"] == 2
    assert [it["reference"] for it in loaded["unresolved"]] == ["lost.usd"]
    for words in ("lost.usd: no such file", "broken.usda: it cannot be read as USD", "Cycle"):
        assert words in stage.warnings
    assert "anon:" not in stage.warnings
    error = stage.client.error("scene.load", path=f"{stage.folder.name}/broken.usda")
    assert "it cannot be read as USD" in str(error)


def test_sublayer_offsets_expressions_and_clips(stage):
    moves = "double3 xformOp:translate.timeSamples = {{ {} }}".format
    order = 'token[] xformOpOrder = ["xformOp:translate"]'
    stage.write("late.usda", square("Late", moves("0: (0, 0, 0), 24: (0, 0, 1)"), order))
    stage.write("part_b.usda", square("Part", at=(3, 0, 2)), 'defaultPrim = "Part"')
    for frame in (1, 2):
        stage.write(f"clip.{frame:02}.usda", prim("", "C", moves(f"{frame}: (6, 0, {frame})")))
    clips = (
        'clips = { dictionary default = { string templateAssetPath = "clip.##.usda" | '
        "double templateStartTime = 1 | double templateEndTime = 2 | double templateStride = 1 | "
        'string primPath = "/C" } }'
    )
    body = prim("", "Named", metadata='references = @`"part_${WHICH}.usda"`@')
    body += square("Clipped", "double3 xformOp:translate", order, metadata=clips)
    metadata = (
        'subLayers = [@late.usda@ (offset = 24)] | expressionVariables = { string WHICH = "b" }'
    )
    assert stage.load(body, f"metersPerUnit = 1 | {metadata}")["duration"] == 2
    assert stage.warnings == ""
    assert (stage.height(time=1.5), stage.height(3)) == (0.5, 2)
    assert stage.height(6, time=1.5 / 24) == 1.5


def test_a_package_holds_binary_layers_and_textures(stage):
    from pxr import Sdf

    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(usda(TEXTURED))
    layer.Export(str(stage.folder / "inner.usdc"))
    with zipfile.ZipFile(stage.folder / "a.usdz", "w") as package:
        package.writestr("root.usda", usda("", "metersPerUnit = 1 | subLayers = [@in/inner.usdc@]"))
        package.write(stage.folder / "inner.usdc", "in/inner.usdc")
        package.writestr("in/maps/a.png", png((0, 255, 0)))
    stage.client.call("scene.load", path=f"{stage.folder.name}/a.usdz")
    assert np.allclose(stage.look(side=1), [0, 1, 0], atol=0.06)
    write(stage.folder / "cut.usdz", (stage.folder / "a.usdz").read_bytes()[:200])
    assert "damaged" in str(stage.client.error("scene.load", path=f"{stage.folder.name}/cut.usdz"))


def test_a_side_file_counts_for_the_hash(stage):
    hashes = set()
    for color in ((255, 0, 0), (0, 0, 255)):
        write(stage.folder / "maps" / "a.png", png(color))
        hashes.add(stage.load(TEXTURED)["hash"])
    assert len(hashes) == 2


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore::photond.SceneWarning")
def test_a_client_uploads_all_that_any_variant_refers_to(start_daemon, converter, tmp_path):
    own = tmp_path / "own"
    write(own / "look" / "maps" / "a.png", png((0, 0, 255)))
    write(own / "look" / "wall.usda", usda(prim("Xform", "W", TEXTURED.replace("</M", "</W/M"))))
    variants = {"bare": "{ | }", "full": "(references = @look/wall.usda@</W>) { | }"}
    write(own / "room.usda", usda(with_variants("Room", {"walls": variants})))
    (tmp_path / "empty").mkdir()
    daemon = start_daemon("--assets", tmp_path / "empty", env=converter)
    with photond.connect(daemon.address) as client:
        client.load(own / "room.usda", upload=True)
        patch = {"objects": {"model": {"variant": "full"}}}
        camera = {"position": [0, 0, 2], "target": [0, 0, 0]}
        frame = client.render(patch=patch, camera=camera, width=1, height=1, spp=1, aov="albedo")
    assert np.allclose(frame.array[0, 0], [0, 0, 1], atol=0.06)


@pytest.mark.heavy
def test_a_view_of_a_variant_survives_a_restart(start_daemon, converter, tmp_path):
    variants = {"one": "{ | " + square("A") + "}", "two": "{ | " + prim("Cube", "A") + "}"}
    write(tmp_path / "root" / "a.usda", usda(with_variants("V", {"kind": variants})))
    flags = "--assets", tmp_path / "root", "--state", tmp_path / "state"
    with start_daemon(*flags, env=converter) as daemon, daemon.connect() as client:
        client.call("scene.load", document={"objects": {"a": {"file": "a.usda", "variant": "two"}}})
        client.call("view.set", width=8, height=8, spp=4)
        before = client.picture("frame.get", wait=True)
        client.call("checkpoint.save")
    with start_daemon(*flags, env=converter).connect() as client:
        client.call("checkpoint.load")
        assert np.array_equal(client.picture("frame.get", wait=True), before)
