"""After any chain of edits, a scene has the bits of a fresh load of its document.

PHOTOND_CHAINS=N runs N seeds for each size of scene, in place of one.
"""

import io
import os
import random
import subprocess

import numpy as np
import pytest
from films import upload
from harness import BINARIES, Daemon, RemoteError
from random_edits import Editor, shuffled_edits, write_files

SEEDS = range(int(os.environ.get("PHOTOND_CHAINS", 1)))
PICTURE = {"width": 32, "height": 24, "spp": 2, "max_bounces": 4}
PASSES = ["color", "object_id", "material_id", "normal", "depth"]
LOAD_RESULT = ["hash", "triangles", "skipped_triangles", "bounds", "cameras", "duration", "choices"]
SCENE = {"scene": "chain"}


@pytest.fixture(scope="module")
def fresh_daemons(assets):
    """By device: daemons that see no edit, and keep nothing of one load for the next."""
    write_files(assets)
    usage = subprocess.run([BINARIES / "photond", "--help"], capture_output=True, text=True).stdout
    flags = ("--assets", assets, *(("--cache-bytes", 0) if "--cache-bytes" in usage else ()))
    daemons = {}
    yield (
        lambda device: (
            daemons.get(device) or daemons.setdefault(device, Daemon("--device", device, *flags))
        )
    )
    for daemon in daemons.values():
        daemon.stop()


def pictures(client, method="render", **request):
    """By pass. The PNG shows the look."""
    outputs = [{"format": "npy", "aov": aov} for aov in PASSES] + [{"format": "png"}]
    frame = client.call(method, outputs=outputs, encoding="binary", **request)
    files = io.BytesIO(frame["file"])
    found = {aov: np.load(files) for aov in PASSES}
    names = [output.get("names") for output in frame["outputs"]]
    return found | {
        "png": files.read(),
        "names": names,
        "camera": frame["camera"],
        "hash": frame["hash"],
    }


def assert_same_pictures(first, second):
    for key, value in first.items():
        if key in PASSES:
            np.testing.assert_array_equal(value, second[key], err_msg=key)
        else:
            assert value == second[key], key


def assert_applied(patch, document):
    """Or a daemon that ignored an edit would agree with itself."""
    for key, value in patch.items():
        if isinstance(value, dict):
            assert_applied(value, document.get(key, {}))
        elif value is not None:
            assert document[key] == value, key


def ignored_keys(result):
    """These warnings follow from the document alone, whatever edits led to it."""
    return [text for text in result["warnings"] if " has no " in text]


class Chain:
    def __init__(self, edited, fresh, editor, seed):
        self.edited, self.fresh, self.editor = edited, fresh, editor
        self.rng = random.Random(seed)
        self.files = {}
        self.depths = set()
        self.checks = 0
        self.accept(edited.call("scene.load", **SCENE, document=editor.document))

    def accept(self, state):
        self.state = state
        self.editor.document = self.edited.call("scene.get", **SCENE)["document"]

    def settings(self):
        settings = {**PICTURE, "seed": self.rng.randrange(100)}
        if self.rng.random() < 0.35:
            settings |= {"time": self.rng.uniform(0, 3), "shutter": self.rng.choice([0, 0.4])}
        return settings

    def load_into(self, client, scene):
        files = {"files": self.files} if self.files else {}
        return client.call("scene.load", scene=scene, document=self.editor.document, **files)

    def files_for(self, patch):
        """The new ones, and those that an undo brings back after the scene has let go of them."""
        names = {path: name for path, name in self.files.items() if path in str(patch)}
        for path, data in self.editor.new_files.items():
            upload(self.fresh, data)
            names[path] = upload(self.edited, data)
        self.editor.new_files = {}
        self.files |= names
        return {"files": names} if names else {}

    def edit(self, kind):
        before = (self.editor.document, self.editor.offset)
        patch = kind(self.editor)
        request = {**SCENE, "patch": patch, **self.files_for(patch)}
        self.editor.history = [*self.editor.history[-3:], before]
        if self.rng.random() < 0.85:
            self.accept(self.edited.call("scene.edit", **request))
        else:
            self.edit_after_a_patched_render(request)
        assert_applied(request["patch"], self.editor.document)

    def edit_after_a_patched_render(self, request):
        settings = self.settings()
        plain = pictures(self.edited, **SCENE, **settings)
        patched = pictures(self.edited, **request, **settings)
        assert_same_pictures(pictures(self.edited, **SCENE, **settings), plain)
        self.accept(self.edited.call("scene.edit", **request))
        assert_same_pictures(pictures(self.edited, **SCENE, **settings), patched)

    def refuse(self):
        patch = self.editor.invalid()
        method, settings = self.rng.choice([("scene.edit", {}), ("render", PICTURE)])
        error = self.edited.error(method, **SCENE, patch=patch, **settings)
        assert error.kind in ("invalid_params", "not_found", "bad_file"), error
        now = self.edited.call("scene.get", **SCENE)
        assert (now["hash"], now["document"]) == (self.state["hash"], self.editor.document)

    def compare(self):
        loaded = self.load_into(self.fresh, "chain")
        for key in LOAD_RESULT:
            assert self.state[key] == loaded[key], key
        assert ignored_keys(self.state) == ignored_keys(loaded)
        assert self.fresh.call("scene.get", **SCENE)["document"] == self.editor.document
        settings = self.settings()
        if self.editor.document.get("looks"):
            settings["look"] = "grade"
        if loaded["cameras"] and self.rng.random() < 0.1:
            settings["camera"] = {"name": self.rng.choice(loaded["cameras"])}
        shown = pictures(self.edited, **SCENE, **settings)
        assert_same_pictures(shown, pictures(self.fresh, **SCENE, **settings))
        if self.rng.random() < 0.25:
            self.compare_views()
        self.fresh.call("scene.unload", **SCENE)
        self.checks += 1
        self.depths.add(shown["depth"].tobytes())

    def compare_views(self):
        """The edited scene's view stays, so later edits restart it."""
        view = {"view": "chain", **SCENE}
        settings = {"time": None, "shutter": 0, **self.settings(), "passes": ["normal"]}
        pixel = {"x": self.rng.uniform(6, 26), "y": self.rng.uniform(6, 18)}
        seen = []
        for client in (self.edited, self.fresh):
            client.call("view.set", **view, **settings)
            pick = client.call("pick", **view, **pixel)
            del pick["epoch"], pick["revision"]
            seen.append(pictures(client, "frame.get", **view, wait=True) | {"pick": pick})
        assert_same_pictures(*seen)

    def run(self, rounds):
        kinds = [kind for _ in range(rounds) for kind in shuffled_edits(self.rng)]
        done = []
        for step, kind in enumerate(kinds):
            repeats = self.rng.choice([1] * 9 + [3])
            done.append(f"{kind.__name__} x {repeats}")
            try:
                for _ in range(repeats):
                    self.edit(kind)
                if self.rng.random() < 0.15:
                    self.refuse()
                if self.rng.random() < 0.55 or step == len(kinds) - 1:
                    self.compare()
                if step % 16 == 0:
                    self.check_and_renew_snapshot(step)
            except (AssertionError, RemoteError) as error:
                error.add_note(f"at step {step}; the last edits were {done[-5:]}")
                raise

    def check_and_renew_snapshot(self, step):
        """A second scene shares what it can with the edited one, and must not change with it."""
        if step:
            assert_same_pictures(pictures(self.edited, scene="snapshot", **PICTURE), self.snapshot)
        self.load_into(self.edited, "snapshot")
        self.snapshot = pictures(self.edited, scene="snapshot", **PICTURE)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("bodies", "large", "rounds"),
    [
        pytest.param(5, False, 2, id="few triangles"),
        pytest.param(8, True, 1, id="many triangles", marks=pytest.mark.heavy),
        pytest.param(70, False, 1, id="many objects", marks=pytest.mark.heavy),
    ],
)
def test_an_edited_scene_has_the_bits_of_a_fresh_load(
    renderer, fresh_daemons, bodies, large, rounds, seed
):
    seed = f"{bodies} {seed}"
    with fresh_daemons(renderer.call("hello")["device"]).connect() as fresh:
        chain = Chain(renderer, fresh, Editor(seed, bodies, large), seed)
        try:
            chain.run(rounds)
        finally:
            for client in (renderer, fresh):
                for scene in client.call("status")["scenes"]:
                    if scene["scene"] in ("chain", "snapshot"):
                        client.call("scene.unload", scene=scene["scene"])
    assert len(chain.depths) > chain.checks / 4, "the camera saw too few of the edits"
