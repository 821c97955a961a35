"""A PLY with no faces is points."""

import numpy as np
import pytest
from documents import WHITE_SKY, facing_camera, to_linear

SIZE = {"width": 32, "height": 32, "spp": 1}
GRID = np.dstack([*np.meshgrid(np.arange(20), np.arange(20)), np.zeros((20, 20))]).reshape(-1, 3)
TYPES = {"f4": "float", "f8": "double", "u1": "uchar"}


def cloud(path, columns, is_text=False, more=""):
    """`columns` has each property's name, with its values."""
    rows = np.rec.fromarrays(list(columns.values()), names=list(columns))
    header = f"ply\nformat {'ascii' if is_text else 'binary_little_endian'} 1.0\n"
    header += f"element vertex {len(rows)}\n"
    header += "".join(f"property {TYPES[c.dtype.str[1:]]} {n}\n" for n, c in columns.items())
    text = "".join(" ".join(map(str, row.tolist())) + "\n" for row in rows).encode()
    path.write_bytes(f"{header}{more}end_header\n".encode() + (text if is_text else rows.tobytes()))
    return path.name


def xyz(points, dtype="f4"):
    return dict(zip("xyz", np.array(points, dtype).T, strict=True))


@pytest.mark.parametrize("is_text", [False, True])
def test_points_have_their_places_radii_and_colours(renderer, assets, is_text):
    centers, radii = np.array([[-0.5, 0.5, 0], [0.5, -0.5, 0]]), np.array([0.25, 0.375], "f4")
    colors = np.array([[255, 128, 0], [0, 64, 255]], "u1")
    columns = xyz(centers) | dict(zip(("red", "green", "blue"), colors.T, strict=True))
    no_faces = "element face 0\nproperty list uchar int vertex_indices\n" * is_text
    name = cloud(assets / f"two{is_text}.ply", columns | {"radius": radii}, is_text, no_faces)
    document = {"objects": {"cloud": {"file": name}}, "environment": WHITE_SKY}
    renderer.call("scene.load", document=document, strict=True)
    points, albedo = (
        renderer.picture(camera=facing_camera(), aov=aov, **SIZE) for aov in ("position", "albedo")
    )
    for pixel, center, radius, color in zip((8, 24), centers, radii, colors, strict=True):
        assert np.linalg.norm(points[pixel, pixel] - center) == pytest.approx(radius, rel=1e-5)
        np.testing.assert_allclose(albedo[pixel, pixel], to_linear(color / 255), atol=0.06)


def test_the_default_radius_closes_a_grid_whatever_strays_and_repeats(client, tmp_path):
    points = [*GRID, *GRID, [500, 0, 0], [np.nan, 0, 0]]
    loaded = client.call("scene.load", path=cloud(tmp_path / "grid.ply", xyz(points)))
    assert any("1 points are left out" in warning for warning in loaded["warnings"])
    assert loaded["bounds"]["max"] == pytest.approx([500.75, 19.75, 0.75], abs=1e-3)
    camera = {"position": [9, 9, 20], "target": [9, 9, 0]}
    assert client.picture(camera=camera, aov="depth", **SIZE).all()
    client.call("scene.edit", patch={"objects": {"node0": {"point_radius": 0.2}}})
    assert 0.05 < (client.picture(camera=camera, aov="depth", **SIZE) > 0).mean() < 0.3


def test_a_survey_far_from_zero_keeps_its_shape_and_is_framed(client, tmp_path):
    pictures = []
    for offset in (0, [500_000, 5_000_000, 0]):
        name = cloud(tmp_path / f"survey{len(pictures)}.ply", xyz(GRID / 100 + offset, "f8"))
        client.call("scene.load", path=name, studio=True)
        pictures.append(client.picture(aov="albedo", **SIZE))
    ids = client.picture(aov="material_id", **SIZE)
    assert ids[16, 16] not in {*ids[0], *ids[-1], *ids[:, 0], *ids[:, -1]}
    assert np.abs(pictures[0] - pictures[1]).mean() < 0.01


def test_points_count_against_max_triangles(start_daemon, tmp_path):
    with start_daemon("--assets", tmp_path, "--max-triangles", "399").connect() as client:
        error = client.error("scene.load", path=cloud(tmp_path / "grid.ply", xyz(GRID)))
    assert "more points than max_triangles (399)" in error.message
