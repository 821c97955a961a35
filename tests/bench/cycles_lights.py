"""Sets photond's area lights and ray visibility beside Cycles'."""

from pathlib import Path

from harness import Client, Json

from .cycles_side import MAX_BOUNCES, CyclesScene, find_python
from .picture_pairs import agreement, side_by_side

BLOCK = 8


def still_life(light: Json, ball: Json | None = None) -> Json:
    """A matte ball and a metal one, before a mirror."""
    floor = {"corner": [-4, 0, 4], "u": [8, 0, 0], "v": [0, 0, -8]}
    mirror = {"corner": [-2, 0, -1.5], "u": [4, 0, 0], "v": [0, 2, 0]}
    key = {"position": [-1.5, 2.5, 1], "direction": [1.5, -2.5, -1], "size": [1.6, 0.8]}
    return {
        "materials": {
            "floor": {"base_color": [0.6, 0.6, 0.6], "specular": 0},
            "red": {"base_color": [0.8, 0.15, 0.1], "specular": 0},
            "metal": {"base_color": [1, 1, 1], "metallic": 1, "roughness": 0.3},
            "mirror": {"base_color": [1, 1, 1], "metallic": 1, "roughness": 0},
        },
        "objects": {
            "floor": {"quad": floor, "material": "floor"},
            "mirror": {"quad": mirror, "material": "mirror"},
            "metal": {"sphere": {"center": [0.8, 0.5, 0], "radius": 0.5}, "material": "metal"},
            "ball": {"sphere": {"center": [-0.6, 0.6, 0], "radius": 0.6}, "material": "red"}
            | (ball or {}),
        },
        "lights": {"key": {"type": "area", **key, "intensity": 15, **light}},
        "camera": {"position": [0.8, 2, 5], "target": [0, 0.5, 0], "fov": 35},
    }


CASES = {
    "rectangle": still_life({}),
    "disc": still_life({"shape": "disc", "size": [1.4, 1.4]}),
    "rectangle, spread 90": still_life({"spread": 90, "intensity": 4}),
    "ellipse, spread 25": still_life({"shape": "disc", "spread": 25, "intensity": 3}),
    "light not glossy": still_life({"visibility": {"glossy": False}}),
    "ball without shadow": still_life({}, {"visibility": {"shadow": False}}),
    "ball not diffuse": still_life({}, {"visibility": {"diffuse": False}}),
    "ball not camera": still_life({}, {"visibility": {"camera": False}}),
    "ball not glossy": still_life({}, {"visibility": {"glossy": False}}),
    "ball held out": still_life({}, {"holdout": True}),
}


def run(client: Client, shrink: int, pictures: Path) -> None:
    settings = {"width": 256 // shrink, "height": 192 // shrink, "spp": 64}
    settings["max_bounces"] = MAX_BOUNCES
    size, python, theirs = (settings["width"], settings["height"]), find_python(), {}
    for name, document in CASES.items():
        with CyclesScene(python, document) as scene:
            scene.wait_for_import()
            _, theirs[name] = scene.render(size, settings["spp"], 0)
    print("| scene | ratio of means | block error |\n|---|---|---|")
    pairs = []
    for name, document in CASES.items():
        client.call("scene.load", document=document)
        pairs.append((client.picture(**settings), theirs[name]))
        ratio, error = agreement(*pairs[-1], BLOCK)
        print(f"| {name} | {ratio:.3f} | {error:.1%} |")
    side_by_side(pairs).save(pictures)
