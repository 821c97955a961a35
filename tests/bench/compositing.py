"""What eight light groups, Cryptomatte and the lobe passes cost. Run it as a module."""

import argparse
import time

from harness import SCENES, Client, Daemon, Json

from . import scenes

GROUPS = [f"light:{i}" for i in range(8)]
CRYPTOMATTE = ["cryptomatte_object", "cryptomatte_material"]
LOBES = [
    f"{lobe}_{kind}"
    for lobe in ("diffuse", "glossy", "transmission", "volume")
    for kind in ("direct", "indirect")
] + ["emission", "background"]
REQUESTS = {
    "colour": [],
    "8 light groups": GROUPS,
    "Cryptomatte": CRYPTOMATTE,
    "8 light groups and Cryptomatte": GROUPS + CRYPTOMATTE,
    "10 lobe passes": LOBES,
}


def with_eight_lamps(document: Json, first: list[float], step: list[float], size: float) -> Json:
    """Adds a row of square lamps that shine down, each in a group of its own."""
    for i in range(8):
        corner = [start + i * offset for start, offset in zip(first, step, strict=True)]
        quad = {"corner": corner, "u": [size, 0, 0], "v": [0, 0, size]}
        document["materials"][f"lamp{i}"] = {"emission": [20, 20, 20], "group": str(i)}
        document["objects"][f"lamp{i}"] = {"quad": quad, "material": f"lamp{i}"}
    return document


def timed(client: Client, passes: list[str], settings: Json) -> tuple[float, float]:
    """The least of three: the seconds for the samples, and those until the EXR has arrived."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        frame = client.call(
            "render", **settings, aov=["color", *passes], format="exr", half=True, encoding="binary"
        )
        runs.append((frame["seconds"], time.perf_counter() - start))
    return min(run[0] for run in runs), min(run[1] for run in runs)


def run(client: Client, spp: int, shrink: int) -> None:
    """Cryptomatte is traced when the frame is read, so only the round trip includes it."""
    documents = {
        "cornell": with_eight_lamps(scenes.cornell(client), [-0.9, 1.9, 0.5], [0.24, 0, 0], 0.1),
        "sponza": with_eight_lamps(scenes.sponza(client), [-9, 4, -0.5], [2.4, 0, 0], 0.4),
    }
    settings = {"width": 1920 // shrink, "height": 1080 // shrink, "spp": spp}
    print(f"{settings['width']} x {settings['height']}, {spp} samples, as one EXR of halves\n")
    print("| scene | passes | samples, s | more | round trip, s | more |")
    print("|---|---|---|---|---|---|")
    for scene, document in documents.items():
        client.call("scene.load", document=document)
        times = {name: timed(client, passes, settings) for name, passes in REQUESTS.items()}
        for name, own in times.items():
            cells = (
                f"{seconds:.3f} | {seconds / plain - 1:+.1%}"
                for seconds, plain in zip(own, times["colour"], strict=True)
            )
            print(f"| {scene} | {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--spp", type=int, default=1024)
    parser.add_argument("--shrink", type=int, default=1, help="divides the picture's sides")
    args = parser.parse_args()
    with Daemon("--device", args.device, "--assets", SCENES) as daemon, daemon.connect() as client:
        run(client, args.spp, args.shrink)
