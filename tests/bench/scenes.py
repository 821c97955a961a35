"""The public benchmark scenes, as documents. Paths start from the public scenes' folder."""

from collections.abc import Callable

from harness import Client, Json

CORNELL = "bench/cornell/CornellBox-Original.obj"
SPONZA = "bench/sponza/sponza.gltf"
HALL = "bench/modern-hall/modern-hall.gltf"
VEACH = "bench/veach-mis/veach-mis.gltf"
TOYCAR = "bench/toycar/ToyCar.gltf"
NOON = "bench/env/noon_grass_1k.hdr"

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
