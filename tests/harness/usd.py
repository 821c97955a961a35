"""The USD converter and the public USD stages, for tests and benchmarks."""

import os
import sys
from pathlib import Path

from .daemon import ROOT, SCENES

# The triangles of Mesh prims before subdivision, with their holes, as usd-core counts them.
_TRIANGLES = {
    "standard_shader_ball_scene.usda": 15_980,
    "Knight.usd": 11_184,
    "vehicleVariants.usda": 1_988,
    "Creases_SpinningPyramids.usda": 144,
    "simpleAssetScene.usd": 0,
    "TextureTransformTest.usd": 24,
    "TextureCoordinateTest*.usda": 10,
    "RoughnessTest.usdz": 504,
    "RiggedFigure.usdz": 256,
    "InterpolationTest.usdz": 110,
    "primvar_interpolation.usda": 28,
    "all_primitives.usda": 0,
    "complex_transform.usda": 12,
    "5_face.usda": 13,
    "normalsTypes.usda": 204,
    "empty.usda": 0,
    "upAxis_*.usda": 0,
    "metersPerUnit_*.usda": 0,
    "reference_*.usda": 0,
    "pi_pi.usda": 0,
    "pi_masking.usda": 0,
    "pi_bad_schema_input.usda": 24,
    "velocityMotion.usda": 60,
    "*Curves.usda": 0,
    "points.usda": 0,
    "holeFaces.usda": 16,
    "lefthandedMesh.usda": 868,
    "blendshapes.usda": 400,
    "bindingStrength.usda": 0,
    "InheritedPurposes_Instanced.usd": 0,
    "vdbVolumeTwoFields.usda": 0,
    "nodes-and-lights.usda": 288,
    "instancer.usda": 1_452,
}


def public_stages() -> dict[Path, int]:
    """Each entry file that usd/SOURCES.md lists, and its triangles."""
    stages: dict[Path, int] = {}
    for pattern, triangles in _TRIANGLES.items():
        files = sorted((SCENES / "usd").rglob(pattern))
        assert files, f"{SCENES}/usd lacks {pattern}"
        stages |= dict.fromkeys(files, triangles)
    return stages


def converter_environment(folder: Path, prelude: str = "") -> dict[str, str]:
    """Writes the script that pip would, after `prelude`, and gives a PATH that starts with it."""
    folder.mkdir(exist_ok=True)
    script = folder / "photond-usd"
    script.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(ROOT / 'clients/python')!r})\n"
        f"{prelude}\nfrom photond.usd.command import main\nmain()\n"
    )
    script.chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
