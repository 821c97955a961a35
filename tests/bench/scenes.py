"""The public benchmark scenes, as documents. Paths start from the public scenes' folder."""

from collections.abc import Callable
from pathlib import Path

from harness import Client, Json

from . import generated_characters, generated_foliage

CORNELL = "bench/cornell/CornellBox-Original.obj"
SPONZA = "bench/sponza/sponza.gltf"
HALL = "bench/modern-hall/modern-hall.gltf"
VEACH = "bench/veach-mis/veach-mis.gltf"
VEACH_BIDIR = "bench/veach-bidir/veach-bidir.gltf"
TOYCAR = "bench/toycar/ToyCar.gltf"
GLASS = "formats/gltf/TransmissionTest/TransmissionTest.glb"
NOON = "bench/env/noon_grass_1k.hdr"
STUDIO = "bench/env/studio_small_05_1k.hdr"

CORNELL_CAMERA: Json = {"position": [0, 1, 3.9], "target": [0, 1, 0], "fov": 39.3}
SPONZA_CAMERA: Json = {"position": [-11, 2, -0.35], "target": [-3, 3, -0.35], "fov": 60}
CLAY: Json = {"base_color": [0.6] * 3, "metallic": 0, "specular": 0, "transmission": 0}


def expanded(client: Client, path: str) -> Json:
    """A model's document, which lists its materials."""
    client.call("scene.load", scene="expanded", path=path)
    document: Json = client.call("scene.get", scene="expanded")["document"]
    client.call("scene.unload", scene="expanded")
    return document


def as_clay(document: Json) -> Json:
    """Opaque Lambert everywhere. Emitters keep their light."""
    for key, material in document["materials"].items():
        plain = {"alpha_mode": "opaque", "base_color_texture": False}
        document["materials"][key] = {**material, **CLAY, **plain}
    return document


def cornell(client: Client) -> Json:
    return {**expanded(client, CORNELL), "camera": CORNELL_CAMERA}


def sponza(client: Client) -> Json:
    return {**expanded(client, SPONZA), "camera": SPONZA_CAMERA, "environment": {"file": NOON}}


PUBLIC: dict[str, Callable[[Client], Json]] = {
    "cornell": cornell,
    "sponza": sponza,
    "sponza-clay": lambda client: {**as_clay(sponza(client)), "environment": {"color": [1, 1, 1]}},
    "hall": lambda client: expanded(client, HALL),
    "hall-clay": lambda client: as_clay(expanded(client, HALL)),
    "veach": lambda client: expanded(client, VEACH),
    "toycar": lambda client: {**expanded(client, TOYCAR), "environment": {"file": NOON}},
}


def look_at(position: list[float], target: list[float], fov: float) -> Json:
    return {"position": position, "target": target, "fov": fov}


def model_document(file: str, camera: Json, environment: str | None = None) -> Json:
    """One model with its own materials. Cycles can be given the same three things."""
    return {
        "objects": {"model": {"file": file, "light_scale": 1}},
        "camera": camera,
        "environment": {"file": environment} if environment else {"color": [0, 0, 0]},
    }


def public_model(
    file: str, camera: Json, environment: str | None = None
) -> Callable[[Client, Path], Json]:
    return lambda _client, _folder: model_document(file, camera, environment)


def foliage(folder: Path, masked: bool = True) -> Json:
    """Writes the model to the folder, which must be among the daemon's assets."""
    file = generated_foliage.write(folder, masked)
    return model_document(str(file), look_at([0, 4, 100], [0, 0, 90], 40), NOON)


# The scenes of the comparison with Cycles. Their cameras are for pictures of 16:9.
COMPARED: dict[str, Callable[[Client, Path], Json]] = {
    "cornell": public_model(CORNELL, look_at([0, 1, 2.9], [0, 1, 0], 39.3)),
    "sponza": public_model(SPONZA, SPONZA_CAMERA, NOON),
    "hall": public_model(HALL, look_at([6.912, 1.652, 2.554], [6.012, 1.652, 2.119], 55)),
    "veach-bidir": public_model(
        VEACH_BIDIR, look_at([16.2155, 4.0517, 0.0115], [15.2155, 4.047, 0.0065], 24)
    ),
    "toycar": public_model(
        TOYCAR, look_at([-0.0169, 0.0254, 0.0302], [0.0001, -0.0006, 0.005], 51.57), NOON
    ),
    "foliage": lambda _, folder: foliage(folder),
    "glass": public_model(
        GLASS, look_at([-0.0768, 0.3394, 1.8028], [-0.1461, 0.0867, 0.022], 34.52), STUDIO
    ),
    "hair": lambda _, folder: generated_characters.hair(folder),
    "skin": lambda _client, _folder: generated_characters.skin(),
}
HEADLINE = ("cornell", "sponza", "hall", "veach-bidir", "toycar")  # These give the geometric mean.
