"""Random scenes, and random patches of every kind that are valid for them."""

import io
import random
import shutil

import numpy as np
from documents import glass, hdr_bytes, lambert, lamp, quad
from harness import ROOT
from models import sphere_ply, write

PUPPET = "chain/puppet.gltf"  # Skinned, morphed and animated, with variants, lights and cameras.
SMALL_MODELS = ["chain/ball.ply", "chain/hut/hut.obj", "chain/fin.stl", "chain/200.ply", PUPPET]
LARGE_MODELS = ["chain/1250.ply", "chain/1250.ply", "chain/3200.ply", "chain/9800.ply"]
TILES, BUMPS = {"file": "chain/tiles.png"}, {"file": "chain/bumps.png"}
MATERIALS = [
    lambert(0.6),
    lamp([4, 3, 2]),
    lamp(2, double_sided=True, emissive_texture=TILES),
    glass(),
    glass(thickness=0),
    glass(roughness=0.3, attenuation_distance=0.5, scatter_albedo=[0.8, 0.5, 0.2]),
    {"base_color_texture": TILES, "alpha_mode": "mask", "alpha_cutoff": 0.6},
    {"base_color": [1, 0.5, 0.2, 0.5], "alpha_mode": "blend"},
    {"base_color_texture": {**TILES, "scale": [3, 2]}, "roughness": 0.2},
    {"normal_texture": BUMPS, "clearcoat": 1},
    {"metallic": 1, "roughness": 0.4, "anisotropy_strength": 0.8, "anisotropy_rotation": 30},
    lambert(0.5, shadow_catcher=True),
    {"unlit": True, "id": 77},
    {"hair": True, "hair_melanin": 0.3},
    {"subsurface": 0.8, "subsurface_radius": [0.3, 0.1, 0.05]},
]
ENVIRONMENTS = [
    "auto",
    {"color": [0.5, 0.6, 0.9]},
    {"file": "chain/sky.hdr"},
    {"color": [1, 1, 1], "backdrop": {"file": "chain/dawn.hdr"}, "group": "fill"},
    {"file": "chain/dawn.hdr", "intensity": 0.5},
    {"faces": [f"chain/faces/{i}.png" for i in range(6)]},
]
TRANSFORM_KEYS = ("translation", "rotation", "scale", "matrix")
SHAPE_KEYS = (
    "sphere",
    "quad",
    "box",
    "cylinder",
    "cone",
    "capsule",
    "mesh",
    "points",
    "curves",
    "file",
)


def write_files(assets):
    folder = assets / "chain"
    shutil.copytree(ROOT / "tests/stored/0.1.0/assets", folder, dirs_exist_ok=True)
    for side in (10, 25, 40, 70):
        write(folder / f"{2 * side * side}.ply", sphere_ply(side))
    write(folder / "dawn.hdr", hdr_bytes(np.random.default_rng(1).uniform(0.1, 3, (8, 16, 3))))
    write(folder / "cool.cube", "LUT_1D_SIZE 2\n0 0 0.1\n0.8 0.9 1\n")


def difference(old, new):
    """The merge patch that turns one value into the other."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: difference(old.get(key), new[key]) for key in new if old.get(key) != new[key]}
    return {key: None for key in old if key not in new} | changed


def grid_triangles(side, flipped=False):
    first = np.arange((side + 1) ** 2).reshape(side + 1, -1)[:-1, :-1].reshape(-1, 1)
    a, b, c, d = 0, 1, side + 2, side + 1
    return (first + np.array([a, b, d, b, c, d] if flipped else [a, b, c, a, c, d])).reshape(-1, 3)


class Editor:
    """The caller keeps `document` as `scene.get` gives it. Each method in `RUNS` gives a patch for
    that document, and leaves the files that the patch brings in `new_files`."""

    def __init__(self, seed, bodies, large):
        self.rng = random.Random(seed)
        self.limits_rng = random.Random(seed)  # For clipping planes and lights' ranges.
        self.large = large
        self.models = SMALL_MODELS + LARGE_MODELS * large
        self.offset = [0, 0, 0]  # Of the whole scene, from the origin.
        self.serial = 0
        self.chosen = []
        self.history = []  # Earlier documents, each with its offset.
        self.new_files = {}
        self.grid_sides = {}  # Of the meshes whose positions are arrays, by path.
        self.document = {
            "materials": {f"m{i}": self.rng.choice(MATERIALS[: 1 + 2 * i]) for i in range(6)},
            "objects": {"floor": quad([-6, 0, 6], [12, 0, 0], [0, 0, -12], "m0"), "group": {}},
            "environment": "auto",
            "camera": {"position": [0, 5, 8], "target": [0, 0.5, 0]},
        }
        shapes = [{"file": PUPPET}, {"mesh": self.cloth(30 if large else 6)}]
        shapes += [{"file": LARGE_MODELS[0]}, {"file": LARGE_MODELS[-2]}] * large
        shapes += [self.shape(SMALL_MODELS[:4] + LARGE_MODELS[:1] * large) for _ in range(bodies)]
        for shape in shapes:
            self.document["objects"][self.new_key()] = self.body(shape)

    # Choosing among what the document has.

    @property
    def objects(self):
        return self.document["objects"]

    def own(self, section="objects"):
        """The keys that are not a file's."""
        return [key for key in self.document.get(section, {}) if "/" not in key]

    def having(self, name):
        return [key for key, entry in self.objects.items() if name in entry]

    def some(self, keys, most=3):
        """Often the same as last time, since a daemon may treat what keeps changing apart."""
        again = [key for key in self.chosen if key in keys]
        if not again or self.rng.random() < 0.5:
            self.chosen = again = self.rng.sample(keys, min(len(keys), self.rng.randint(1, most)))
        return again

    def new_key(self):
        """Sorts anywhere among the others."""
        self.serial += 1
        return f"{self.rng.choice('Aaknz')}{self.serial}"

    def lineage(self, key):
        while key:
            yield key
            key = self.objects[key].get("parent")

    def is_copied(self, key):
        return any("instances" in self.objects[other] for other in self.lineage(key))

    def unhooked(self, keys):
        """A patch that frees whatever hangs from these objects, or from their files' nodes."""
        patch = {
            section: {
                key: {"parent": None}
                for key in self.own(section)
                if self.document[section][key].get("parent", "").partition("/")[0] in keys
            }
            for section in ("objects", "lights", "media")
        }
        for section in ("objects", "lights"):
            for key, entry in self.document.get(section, {}).items():
                for name in ("include", "exclude"):
                    if set(entry.get(name, [])) & set(keys):
                        patch[section].setdefault(key, {})[name] = None
        return patch

    # Random values.

    def numbers(self, count, low, high):
        return [self.rng.uniform(low, high) for _ in range(count)]

    def place(self, parent=None, height=1):
        if parent:
            return self.numbers(3, -0.7, 0.7)
        x, y, z = self.numbers(3, -3, 3)
        return np.add(self.offset, [x, height + y / 4, z]).tolist()

    def pose(self, key):
        parent = self.objects[key].get("parent")
        shear = np.eye(4)
        shear[:3, :3] += np.reshape(self.numbers(9, -0.3, 0.3), (3, 3))
        choices = [
            {},
            {"rotation": self.numbers(3, -180, 180)},
            {"rotation": self.numbers(4, -1, 1)},
            {"scale": self.rng.uniform(0.3, 1.2), "matrix": None},
            {"scale": self.numbers(3, 0.3, 1.2), "rotation": None},
            {"matrix": shear.ravel().tolist()},
            {"matrix": shear.tolist()},
        ]
        return {"translation": self.place(parent), **self.rng.choice(choices)}

    def cloth_positions(self, side):
        v, u = np.mgrid[-1 : 1 : (side + 1) * 1j, -1 : 1 : (side + 1) * 1j].reshape(2, -1)
        height, across, along = self.numbers(3, 0, 1)
        positions = np.column_stack([u, height * np.sin(6 * across * u + 6 * along * v) / 2, -v])
        if self.rng.random() < 0.3:  # Some triangles lose their area, and get it back later.
            positions[: side + 3] = positions[0]
        return positions.round(4)

    def cloth(self, side):
        positions = self.cloth_positions(side)
        mesh = {"positions": positions.tolist(), "triangles": grid_triangles(side).tolist()}
        if self.rng.random() < 0.6:
            mesh["uvs"] = positions[:, ::2].tolist()
        if self.rng.random() < 0.4:
            mesh["normals"] = (positions * [0.5, 0, 0.5] + [0, 1, 0]).round(3).tolist()
        if self.rng.random() < 0.3:
            mesh["colors"] = (positions % 1).tolist()
        return mesh

    def cloud(self, count):
        points = {"positions": np.reshape(self.numbers(3 * count, -1, 1), (-1, 3)).tolist()}
        points["radius"] = self.rng.choice([0.2, self.numbers(count, 0, 0.3)])
        if self.rng.random() < 0.5:
            points["colors"] = np.reshape(self.numbers(3 * count, 0, 1), (-1, 3)).tolist()
        return points

    def strands(self, count):
        basis = self.rng.choice(["linear", "catmull_rom"])
        return self.cloud(count) | {"counts": [2, 3] * (count // 5), "basis": basis}

    def solid(self):
        """Often of one size, since equal solids share a mesh."""
        kind = self.rng.choice(["box", "cylinder", "cone"] + ["capsule"] * self.large)
        size = self.rng.choice([0.5, self.rng.uniform(0.3, 1)])
        return {kind: {"size": [size, 1, 1.5]} if kind == "box" else {"radius": size, "height": 1}}

    def shape(self, models=None):
        return self.rng.choice(
            [
                {"sphere": {"center": self.numbers(3, -0.2, 0.2), "radius": 0.8}},
                {"quad": {"corner": [-1, -1, 0], "u": [2, 0, 0], "v": [0, 2, self.rng.random()]}},
                {"mesh": self.cloth(self.rng.choice([2, 3, 5]))},
                {"points": self.cloud(self.rng.choice([5, 300]))},
                {"curves": self.strands(self.rng.choice([5, 30]))},
                self.solid(),
                *({"file": self.rng.choice(models or self.models)} for _ in range(3)),
            ]
        )

    def body(self, shape):
        body = {**shape, "translation": self.place(), "scale": self.rng.uniform(0.4, 1)}
        if self.rng.random() < 0.7 and shape.get("file") != PUPPET:
            body["material"] = self.rng.choice(self.own("materials"))
        return body

    def each(self, keys, change):
        return {"objects": {key: change(key) for key in keys}}

    # Transforms and the hierarchy.

    def move_one(self):
        return self.each(self.some(list(self.objects), 1), self.pose)

    def move_many(self):
        return self.each(self.some(list(self.objects), len(self.objects)), self.pose)

    def move_all(self):
        return self.each(self.own(), self.pose)

    def mirror_or_squash(self):
        scales = [-0.7, [-1, 1, 1], [1, -0.5, -1], [1, 1e-4, 1], [1, 0, 1], 0, 1e-6, None, 0.8]
        return self.each(self.some(self.own()), lambda _: {"scale": self.rng.choice(scales)})

    def reset_transform(self):
        return self.each(self.some(list(self.objects)), lambda _: dict.fromkeys(TRANSFORM_KEYS))

    def move_far_away(self):
        """Everything, with the camera; or back again."""
        old = self.offset
        self.offset = [0, 0, 0] if any(old) else self.numbers(3, -3e6, 3e6)
        shift = np.subtract(self.offset, old)
        roots = [key for key in self.own() if "parent" not in self.objects[key]]
        moved = {k: (shift + self.objects[k].get("translation", [0, 0, 0])).tolist() for k in roots}
        return self.each(roots, lambda key: {"translation": moved[key]}) | self.edit_camera()

    def send_one_far_away(self):
        return self.each(self.some(self.own(), 1), lambda _: {"translation": [3e4, 1, -1e5]})

    def group(self):
        key, members = self.new_key(), self.some(self.own(), 5)
        patch = self.each(members, lambda _: {"parent": key, "translation": self.place(key)})
        patch["objects"][key] = {"translation": self.place()}
        return patch

    def reparent(self):
        key = self.rng.choice(self.own())
        parents = [other for other in self.objects if key not in self.lineage(other)]
        if any(key in self.lineage(other) for other in self.having("instances")):
            parents = [other for other in parents if not self.is_copied(other)]
        parent = self.rng.choice([None, *self.rng.sample(parents, min(3, len(parents)))])
        return {"objects": {key: {"parent": parent, "translation": self.place(parent)}}}

    # What is there.

    def hide(self):
        return self.each(self.some(list(self.objects)), lambda _: {"visible": False})

    def show(self):
        return self.each(
            self.having("visible"), lambda _: {"visible": self.rng.choice([True, None])}
        )

    def add(self):
        keys = [self.new_key() for _ in range(self.rng.randint(1, 3))]
        return self.each(keys, lambda _: self.body(self.shape()))

    def remove(self):
        keys = self.some(self.own()[2:])
        patch = self.unhooked(keys)
        patch["objects"] |= dict.fromkeys(keys)
        return patch

    def duplicate_in_place(self):
        """Rays then hit two surfaces at one distance, and the winner must not depend on history."""
        key = self.rng.choice(
            [k for k in self.own() if self.objects[k].keys() & SHAPE_KEYS] or ["floor"]
        )
        twin = {**self.objects[key], "material": self.rng.choice(self.own("materials"))}
        self.chosen = [self.rng.choice([key, new := self.new_key()])]
        return {"objects": {new: twin}}

    def move_by_nothing(self):
        """An identity matrix: the object counts as moved, and coincident surfaces stay so."""
        keys = [k for k in self.some(self.own()) if "matrix" not in self.objects[k]]
        return self.each(keys, lambda _: {"matrix": np.eye(4).ravel().tolist()})

    def change_shape(self):
        key = self.rng.choice(self.own()[1:])
        gone = (*SHAPE_KEYS, "variant", "animation", "loop", "light_scale")
        old = {name: value for name, value in self.objects[key].items() if name in gone}
        patch = self.unhooked([key])
        patch["objects"][key] = difference(old, self.shape())
        return patch

    def set_id(self):
        return self.each(
            self.some(list(self.objects)), lambda _: {"id": self.rng.choice([5, 6, None])}
        )

    def set_category(self):
        categories = [0, 1, 2, None]
        return self.each(
            self.some(list(self.objects)), lambda _: {"category": self.rng.choice(categories)}
        )

    def fit(self):
        fits = [None, 1.5, {"size": [1, 2, 3], "anchor": "base"}, {"size": 2, "anchor": "center"}]
        return self.each(
            self.some(self.own()[1:]),
            lambda _: {"fit": self.rng.choice(fits), "up_axis": self.rng.choice([None, "y", "z"])},
        )

    def set_up_axis(self):
        return {
            "up_axis": self.rng.choice([None, "y"]) if self.document.get("up_axis") == "z" else "z"
        }

    def set_instances(self):
        """On an object that has none above or below it, since they cannot be nested."""
        above = {k for key in self.having("instances") for k in list(self.lineage(key))[1:]}
        keys = [
            k
            for k in self.own()[1:]
            if k not in above and not self.is_copied(self.objects[k].get("parent"))
        ]
        matrices = np.tile(np.eye(4), (self.rng.choice([0, 1, 4]), 1, 1))
        matrices[:, :3] += np.reshape(self.numbers(12 * len(matrices), -0.3, 0.3), (-1, 3, 4)) * [
            1,
            1,
            1,
            8,
        ]
        choices = [None, matrices.tolist(), matrices]
        chosen = choices[self.rng.randrange(3)]
        value = self.array(matrices, ["<f4", ">f8"]) if chosen is matrices else chosen
        return self.each(self.some(keys, 1), lambda _: {"instances": value})

    def move_points(self):
        keys = self.some(self.having("points"), 1)
        if not keys:
            return {"objects": {self.new_key(): self.body({"points": self.cloud(300)})}}
        old = self.objects[keys[0]]["points"]
        return self.each(
            keys, lambda _: {"points": difference(old, self.cloud(len(old["positions"])))}
        )

    def move_strands(self):
        keys = self.some(self.having("curves"), 1)
        if not keys:
            return {"objects": {self.new_key(): self.body({"curves": self.strands(30)})}}
        old = self.objects[keys[0]]["curves"]
        return self.each(
            keys, lambda _: {"curves": difference(old, self.strands(len(old["positions"])))}
        )

    def undo(self):
        """Back to one of the last few documents, whose parts a cache may still have."""
        if not self.history:
            return self.add()
        document, self.offset = self.rng.choice(self.history[-3:])
        return difference(self.document, document)

    # Materials.

    def assign_material(self):
        """Nodes of files too, but only this document's materials, which outlive any file."""
        materials = [None, *self.own("materials")]
        keys = self.some(list(self.objects))
        return self.each(keys, lambda _: {"material": self.rng.choice(materials)})

    def replace_material(self):
        key = self.rng.choice(self.own("materials"))
        return {
            "materials": {
                key: difference(self.document["materials"][key], self.rng.choice(MATERIALS))
            }
        }

    def adjust_material(self):
        key = self.rng.choice(list(self.document["materials"]))
        choices = [
            {"roughness": self.rng.random(), "base_color": self.numbers(3, 0, 1)},
            {"emission": self.rng.choice([None, [0, 0, 0], self.numbers(3, 0, 5)])},
            {"base_color_texture": self.rng.choice([None, False, TILES, BUMPS])},
            {"normal_texture": self.rng.choice([None, BUMPS])},
            {
                "bump_texture": self.rng.choice([None, BUMPS]),
                "bump_height": self.rng.choice([None, 0.05]),
            },
            {"base_color_texture": {**TILES, "color_space": "acescg"}},
            {"group": self.rng.choice([None, "key", "glow"])},
            {"alpha_mode": self.rng.choice(["opaque", "mask", "blend"])},
            {"transmission": self.rng.choice([0, 1]), "id": self.rng.choice([3, None])},
        ]
        return {"materials": {key: self.rng.choice(choices)}}

    def add_material(self):
        key = self.new_key()
        patch = self.each(self.some(self.own()), lambda _: {"material": key})
        return patch | {"materials": {key: self.rng.choice(MATERIALS)}}

    def remove_material(self):
        if len(self.own("materials")) < 3:
            return self.add_material()
        key = self.rng.choice(self.own("materials"))
        users = [user for user, entry in self.objects.items() if entry.get("material") == key]
        return self.each(users, lambda _: {"material": None}) | {"materials": {key: None}}

    def reset_file_entries(self):
        """Null brings back the file's values."""
        patch = {}
        for section in ("objects", "materials", "lights"):
            keys = [key for key in self.document.get(section, {}) if "/" in key]
            patch[section] = dict.fromkeys(self.rng.sample(keys, min(2, len(keys))))
        return patch

    # Lights, media and the rest.

    def edit_light(self):
        parent = self.rng.choice([None, self.rng.choice(list(self.objects))])
        light = {
            "type": self.rng.choice(["point", "spot", "sun"]),
            "position": self.place(parent, height=3),
            "intensity": self.rng.uniform(0, 9),
            "radius": self.rng.choice([0, 0.2]),
            "range": self.limits_rng.choice([None, 0, self.limits_rng.uniform(1, 6)]),
            "parent": parent,
            "visible": self.rng.random() < 0.8,
        }
        return {"lights": {self.rng.choice("abc"): self.rng.choice([light, light, None])}}

    def edit_area_light(self):
        light = {
            "type": "area",
            "shape": self.rng.choice(["rectangle", "disc"]),
            "size": self.numbers(2, 0.2, 3),
            "spread": self.rng.choice([None, 40]),
            "position": self.place(height=3),
            "direction": self.numbers(3, -1, 0.2),
            "intensity": self.rng.uniform(1, 9),
            "visibility": self.visibility(),
            "group": self.rng.choice([None, "key", "rim"]),
        }
        return {"lights": {self.rng.choice("abd"): light}}

    def visibility(self):
        kinds = ("camera", "shadow", "diffuse", "glossy", "transmission")
        flags = {kind: self.rng.choice([None, True, False]) for kind in kinds}
        return self.rng.choice([None, flags, dict.fromkeys(kinds) | {"camera": self.flag()}])

    def set_visibility(self):
        def change(_):
            return {
                "visibility": self.visibility(),
                "holdout": self.rng.choice([None, self.flag()]),
            }

        return self.each(self.some(list(self.objects)), change)

    def link_lights(self):
        def link():
            keys = self.rng.sample(self.own(), 2)
            return {self.rng.choice(["include", "exclude"]): self.rng.choice([keys, keys, None])}

        lights = {key: link() for key in list(self.document.get("lights", {}))[-2:]}
        return {"lights": lights} | self.each(self.some(self.own(), 1), lambda _: link())

    def dim_light(self):
        keys = list(self.document.get("lights", {}))[-2:]
        return {"lights": {key: {"intensity": self.rng.uniform(0, 5)} for key in keys}}

    def replace_environment(self):
        new = self.rng.choice([None, *ENVIRONMENTS])
        return {"environment": difference(self.document.get("environment"), new)}

    def use_sky(self):
        new = {"sky": {"sun_elevation": self.rng.uniform(10, 80)}}
        return {"environment": difference(self.document.get("environment"), new)}

    def turn_environment(self):
        return {"environment": {"rotation": self.rng.uniform(0, 360), "intensity": 0.8}}

    def edit_medium(self):
        low = np.array(self.place(height=0))
        bounds = {"min": low.tolist(), "max": (low + 2).tolist()}
        choices = [
            None,
            {"density": 0.03, "file": None, "bounds": None, "parent": None},  # Fills the scene.
            {"density": 2, "file": "chain/smoke.npy", "bounds": bounds, "parent": None},
            {"density": 1, "file": "chain/smoke.npy", "bounds": None, "parent": self.own()[-1]},
        ]
        return {"media": {self.rng.choice("ab"): self.rng.choice(choices)}}

    def edit_look(self):
        looks = [None, {"file": "chain/warm.cube"}, {"file": "chain/cool.cube"}]
        return {"looks": {"grade": self.rng.choice(looks)}}

    def edit_camera(self):
        position = np.add(self.offset, [self.rng.uniform(-4, 4), self.rng.uniform(2, 6), 8])
        lens = {"fov": self.rng.uniform(35, 55), "aperture": self.rng.choice([None, 0.05])}
        lens["near"] = self.limits_rng.choice([None, self.limits_rng.uniform(0, 8)])
        lens["far"] = self.limits_rng.choice([None, self.limits_rng.uniform(10, 14)])
        return {"camera": {"position": position.tolist(), "target": self.offset, **lens}}

    # Keyframes.

    def keyed(self, entry, choices):
        """A patch for the entry. Each choice makes the value of one keyframe."""
        times = sorted(self.numbers(self.rng.randint(1, 3), 0, 3))
        new = {"time": times, "interpolation": self.rng.choice(["linear", "step"])}
        for key in self.rng.sample(list(choices), 2):
            new[key] = [choices[key]() for _ in times]
        return {"keyframes": difference(entry.get("keyframes"), self.rng.choice([new, new, None]))}

    def flag(self):
        return self.rng.random() < 0.6

    def color(self):
        return self.numbers(3, 0, 1)

    def key_objects(self):
        def change(key):
            choices = {
                "translation": lambda: self.place(self.objects[key].get("parent")),
                "rotation": lambda: self.numbers(self.rng.choice([3, 4]), -90, 90),
                "scale": lambda: self.rng.uniform(0.3, 1.2),
                "visible": self.flag,
            }
            return self.keyed(self.objects[key], choices)

        return self.each(self.some(list(self.objects)), change)

    def key_the_rest(self):
        number = self.rng.random
        choices = {
            "materials": {"base_color": self.color, "emission": self.color, "transmission": number},
            "lights": {"position": self.place, "intensity": number, "visible": self.flag},
            "media": {
                "albedo": self.color,
                "anisotropy": lambda: number() / 2,
                "visible": self.flag,
            },
        }
        patch = {}
        for section, entries in ((name, self.document.get(name, {})) for name in choices):
            keys = self.rng.sample(list(entries), min(2, len(entries)))
            patch[section] = {key: self.keyed(entries[key], choices[section]) for key in keys}
        if isinstance(environment := self.document.get("environment"), dict):
            patch["environment"] = self.keyed(
                environment, {"rotation": number, "color": self.color}
            )
        return patch

    # Animated files.

    def edit_puppet(self, suffix, change):
        keys = [key for key in self.having("file") if self.objects[key]["file"] == PUPPET]
        if not keys:
            return {"objects": {self.new_key(): self.body({"file": PUPPET})}}
        return {"objects": {self.rng.choice(keys) + suffix: change}}

    def choose_variant(self):
        return self.edit_puppet("", {"variant": self.rng.choice(["red", "blue", None])})

    def choose_animation(self):
        animation = self.rng.choice(["Lean", "Wave", 0, False, None])
        return self.edit_puppet("", {"animation": animation, "loop": self.rng.random() < 0.5})

    def set_morph_weights(self):
        return self.edit_puppet("/Flag", {"weights": self.numbers(1, -1, 1)})

    def bend_bone(self):
        return self.edit_puppet("/Bone#2", {"rotation": self.numbers(3, -40, 40)})

    # Meshes.

    def edit_mesh(self, change):
        """`change` takes the side of the mesh's grid."""
        keys = [
            k for k in self.having("mesh") if isinstance(self.objects[k]["mesh"]["triangles"], list)
        ]
        if not keys:
            return {"objects": {self.new_key(): self.body({"mesh": self.cloth(6)})}}
        keys.sort(key=lambda key: -self.grid_side(key))
        return self.each(self.some(keys[:3], 1), lambda key: {"mesh": change(self.grid_side(key))})

    def grid_side(self, key):
        positions = self.objects[key]["mesh"]["positions"]
        return (
            self.grid_sides[positions]
            if isinstance(positions, str)
            else round(len(positions) ** 0.5) - 1
        )

    def new_positions(self):
        return self.edit_mesh(lambda side: {"positions": self.cloth_positions(side).tolist()})

    def new_triangles(self):
        def change(side):
            triangles = grid_triangles(side, flipped=self.rng.random() < 0.5)
            return {"triangles": triangles[:: self.rng.choice([1, -1, 2])].tolist()}

        return self.edit_mesh(change)

    def new_mesh(self):
        side = self.rng.choice([4, 30, 48] if self.large else [2, 4, 9])
        return self.edit_mesh(
            lambda _: dict.fromkeys(["uvs", "normals", "colors"]) | self.cloth(side)
        )

    # Arrays, which come as uploads.

    def array(self, values, types, path=None):
        path = path or f"arrays/{self.new_key()}.npy"
        values = np.asarray(values, self.rng.choice(types), order=self.rng.choice("CF"))
        np.save(file := io.BytesIO(), values)
        self.new_files[path] = file.getvalue()
        return path

    def positions_array(self, side, path=None):
        path = self.array(self.cloth_positions(side), ["<f4", "<f8", ">f4"], path)
        self.grid_sides[path] = side
        return path

    def add_mesh_of_arrays(self):
        side = self.rng.choice([3, 70] if self.large else [3, 9])
        mesh = {
            "positions": self.positions_array(side),
            "triangles": self.array(grid_triangles(side), ["<u4", "<i8", ">u2"]),
            "uvs": self.array(self.cloth_positions(side)[:, ::2], ["<f4", "<f2"]),
        }
        return {"objects": {self.new_key(): self.body({"mesh": mesh})}}

    def new_positions_from_an_array(self):
        keys = self.some(self.having("mesh"), 2)
        return self.each(
            keys, lambda k: {"mesh": {"positions": self.positions_array(self.grid_side(k))}}
        )

    def new_positions_under_the_same_path(self):
        paths = {key: self.objects[key]["mesh"]["positions"] for key in self.having("mesh")}
        keys = self.some([key for key, path in paths.items() if isinstance(path, str)], 1)
        if not keys:
            return self.add_mesh_of_arrays()
        path = self.positions_array(self.grid_side(keys[0]), paths[keys[0]])
        return {"objects": {keys[0]: {"mesh": {"positions": path}}}}

    def image_array(self):
        shape = self.rng.choice([(4, 6), (4, 6, 3), (4, 6, 4)])
        values = np.reshape(self.numbers(np.prod(shape), 0, 1), shape)
        return self.array(*self.rng.choice([(values, ["<f4", "<f8"]), (values * 255, ["u1"])]))

    def texture_from_an_array(self):
        key = self.rng.choice(self.own("materials"))
        return {"materials": {key: {"base_color_texture": {"file": self.image_array()}}}}

    def environment_from_an_array(self):
        new = {"file": self.image_array()}
        return {"environment": difference(self.document.get("environment"), new)}

    def add_uploaded_model(self):
        path = f"sent/{self.new_key()}.ply"
        self.new_files[path] = sphere_ply(self.rng.choice([4, 12]))
        return {"objects": {self.new_key(): self.body({"file": path})}}

    def invalid(self):
        """A fault beside a change that is valid. Some faults show only late in an edit."""
        key, other = self.rng.sample(self.own(), 2)
        faults = [
            {"objects": {key: {"translation": [1, 2]}}},
            {"objects": {key: {"rotation": [0, 0, 0, 0]}}},
            {"objects": {key: {"colour": 1}}},
            {"objects": {key: {"material": "none"}}},
            {"objects": {key: {"parent": key}}},
            {"objects": {key: {"parent": "none"}}},
            {"objects": {"bad": {"file": "chain/none.obj"}}},
            {"objects": {"bad": {"file": PUPPET, "variant": "none"}}},
            {"objects": {"bad": {"sphere": {}, "quad": self.rng.choice([{}, 1])}}},
            {"objects": {"bad": {"mesh": {"positions": [[0, 0, 0]], "triangles": [[0, 0, 1]]}}}},
            {"media": {"bad": {"file": "chain/hut/hut.obj"}}},
            {"lights": {"bad": {"parent": "none"}}},
            {"lights": {"bad": {"exclude": ["none"]}}},
            {"lights": {"bad": {"keyframes": {"time": [0, 1], "intensity": [1]}}}},
            {"objects": {"bad": {"box": {}, "instances": [np.ones((4, 4)).tolist()]}}},
            {"objects": {"bad": {"points": {"positions": [[0, 0, 0]], "radius": [1, 2]}}}},
            {"version": 1000},
        ]
        cameras = [{"near": 3, "far": 2}, {"extrinsics": np.diag([1, 1, -1, 1]).tolist()}]
        patch = self.rng.choice(faults)
        if self.limits_rng.random() < 0.2:
            patch = {"camera": self.limits_rng.choice(cameras)}
        patch.setdefault("objects", {})[other] = self.pose(other)
        return patch | self.adjust_material()


# A chain is these runs of edits in a random order. Edits are in one run where their order makes a
# case of its own, or where the later one keeps the scene quick to load and in sight.
RUNS = """
    move_one, move_one move_one, move_many, move_all, reset_transform, set_id, group, reparent,
    mirror_or_squash, mirror_or_squash move_one, send_one_far_away move_one undo,
    move_far_away move_many new_positions, move_far_away, hide, show, hide move_many show,
    add, add undo, remove, remove undo, change_shape, undo, reset_file_entries,
    duplicate_in_place move_by_nothing, duplicate_in_place assign_material,
    assign_material, replace_material, move_one replace_material, adjust_material,
    add_material, remove_material, edit_light, dim_light, edit_medium, edit_look, edit_camera,
    edit_area_light, edit_area_light link_lights, set_visibility, set_visibility move_one,
    replace_environment, turn_environment, use_sky replace_environment,
    choose_variant, choose_animation, set_morph_weights, bend_bone,
    new_positions, new_positions new_triangles, new_mesh,
    add_mesh_of_arrays new_positions_under_the_same_path, new_positions_under_the_same_path,
    new_positions_from_an_array, new_positions_from_an_array move_one, add_uploaded_model,
    texture_from_an_array, environment_from_an_array, set_category, fit, fit move_one, set_up_axis,
    set_instances, set_instances move_one assign_material, move_points move_points,
    move_strands move_strands move_strands,
    key_objects, key_objects move_one, key_the_rest
"""


def shuffled_edits(rng):
    """Each kind at least once, as methods of Editor."""
    runs = RUNS.split(",")
    rng.shuffle(runs)
    return [getattr(Editor, name) for run in runs for name in run.split()]
