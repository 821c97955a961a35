"""What labels cost, for ten models on a floor and for Sponza. Run it as a module."""

import argparse
import math
import statistics
import time

from harness import SCENES, Client, Daemon, Json

from . import scenes

SIZE: Json = {"width": 640, "height": 480, "encoding": "binary"}
REQUESTS: dict[str, Json] = {
    "matrix": {"labels": ["matrix"], "outputs": []},
    "box and mask": {"labels": ["box", "mask"], "outputs": []},
    "all labels": {"labels": True, "outputs": []},
    "all labels, BOP's margin": {"labels": True, "amodal_margin": 1, "outputs": []},
    "object_id as NPY": {"aov": "object_id", "format": "npy"},
    "colour as NPY, 1 sample": {"spp": 1, "format": "npy"},
}


def ten_cars() -> Json:
    objects: Json = {"floor": {"quad": {"corner": [-9, -1, 9], "u": [18, 0, 0], "v": [0, 0, -18]}}}
    for i in range(10):
        place = [2.5 * math.sin(2.4 * i), 0, 2.5 * math.cos(2.4 * i)]
        objects[f"car{i}"] = {"file": scenes.TOYCAR, "id": i + 1, "translation": place, "scale": 40}
    camera = {"position": [0, 3, 8], "target": [0, 0, 0]}
    return {"objects": objects, "environment": "auto", "camera": camera}


def run(client: Client, repeats: int) -> None:
    """Prints medians: of a frame's own `seconds`, and of the time from request to reply."""
    documents = {"ten cars": ten_cars(), "sponza": scenes.sponza(client)}
    print("| scene | request | device, ms | round trip, ms |\n|---|---|---|---|")
    for scene, document in documents.items():
        client.call("scene.load", document=document)
        for name, params in REQUESTS.items():
            on_device, in_all = [], []
            for _ in range(repeats):
                start = time.perf_counter()
                on_device.append(client.call("render", **SIZE, **params)["seconds"])
                in_all.append(time.perf_counter() - start)
            device_ms, all_ms = (1000 * statistics.median(t) for t in (on_device, in_all))
            print(f"| {scene} | {name} | {device_ms:.2f} | {all_ms:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--repeats", type=int, default=51)
    args = parser.parse_args()
    with Daemon("--device", args.device, "--assets", SCENES) as daemon, daemon.connect() as client:
        run(client, args.repeats)
