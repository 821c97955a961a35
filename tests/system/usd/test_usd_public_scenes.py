"""The public USD and MaterialX files, against the counts that their SOURCES.md gives."""

import pytest
from harness.usd import public_stages
from usd_stages import prim, square

pytestmark = pytest.mark.heavy


@pytest.fixture
def folder(scenes):
    if not (scenes / "usd" / "SOURCES.md").exists():
        pytest.skip("the public USD files are not here")
    return scenes / "usd"


def shapes_and_holes(file):
    """The paths of the gprims that SOURCES.md does not count, and the triangles of the holes."""
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.Open(str(file))
    shapes, holes = set(), 0
    for each in stage.Traverse(Usd.TraverseInstanceProxies(Usd.PrimIsActive)):
        if mesh := UsdGeom.Mesh(each):
            sizes = mesh.GetFaceVertexCountsAttr().Get(stage.GetStartTimeCode())
            holes += sum(sizes[face] - 2 for face in mesh.GetHoleIndicesAttr().Get(0) or ())
        elif each.IsA(UsdGeom.Gprim):
            shapes.add(str(each.GetPath()))
    return shapes, holes


@pytest.mark.usefixtures("folder")
def test_every_entry_has_its_triangles(usd_client):
    """One document has all the stages, so that one converter reads them."""
    entries = {file.name: (file, triangles) for file, triangles in public_stages().items()}
    objects = {
        name: {"file": str(file), "subdivision": 0, "visible": False}
        for name, (file, _) in entries.items()
    }
    usd_client.call("scene.load", document={"objects": objects})
    keys = usd_client.call("scene.get")["document"]["objects"]
    counted = {}
    for name, (file, _) in entries.items():
        shapes, holes = shapes_and_holes(file)
        hidden = {
            key: {"visible": False}
            for key in keys
            if key.split("#")[0].removeprefix(name) in shapes
        }
        shown = {other: {"visible": other == name} for other in entries}
        edited = usd_client.call("scene.edit", patch={"objects": shown | hidden})
        counted[name] = edited["triangles"] + holes
    assert counted == {name: triangles for name, (_, triangles) in entries.items()}


def test_every_materialx_example_maps(stage, folder):
    from pxr import Tf

    body, count = "", 0
    for i, file in enumerate(
        sorted([*folder.glob("materialx/**/*.mtlx"), *folder.glob("openpbr/**/*.mtlx")])
    ):
        name = file.read_text().partition('<surfacematerial name="')[2].partition('"')[0]
        body += prim("Scope", f"L{i}", metadata=f"references = @{file}@</MaterialX/Materials>")
        body += square(f"S{i}", material=f"/L{i}/{Tf.MakeValidIdentifier(name)}", at=(3 * i, 0, 0))
        count += 1
    stage.load(body)
    assert len(stage.document["materials"]) == count == 108
    unmapped = [line for line in stage.warnings.splitlines() if not line.endswith("is ignored")]
    assert unmapped
    assert all("marble" in line for line in unmapped), unmapped
