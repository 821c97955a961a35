"""photonctl with several -o."""

import json

import pytest
import shells
from exr_files import read_exr
from films import file_of
from shells import SMALL

shell, daemon = shells.shell, shells.daemon
SIZE = {"width": 16, "height": 8, "spp": 2}


def test_one_render_gives_each_file(shell, daemon, client):
    shells.write_shot(shell.folder)
    client.call("scene.load", path="shot.json")
    aov = ["color", "light:default", "cryptomatte_object"]
    words = ["render", "shot.json", *SMALL, f"aov={','.join(aov)}", "--half", "--quality", "50"]
    words += ["--frames", "3-4", "--fps", "25", "-o", "f#.exr", "-o", "f#.jpg", "--skip-existing"]
    done = shell.run(*words)
    names = [line.partition(":")[0] for line in done.stdout.splitlines()]
    assert (names, done.stderr) == (["f3.exr", "f3.jpg", "f4.exr", "f4.jpg"], "")
    keys = SIZE | {"time": 4 / 25, "seed": 4}
    jpeg = file_of(client, **keys, format="jpeg", quality=50)
    assert (shell.folder / "f4.jpg").read_bytes() == jpeg
    header, channels = read_exr((shell.folder / "f4.exr").read_bytes())
    assert (header["imageCounter"], header["framesPerSecond"]) == (4, 25)
    assert {"R", "light:default.R", "CryptoObject00.R"} <= channels.keys()
    # A frame is finished only if all of its files are there.
    (shell.folder / "f4.jpg").unlink()
    assert shell.run(*words).stdout.count("skipped") == 2
    assert (shell.folder / "f4.jpg").read_bytes() == jpeg


def test_each_file_may_have_its_own_keys_in_any_command(shell, daemon, client):
    client.call("scene.load", path="sky.json")
    own = "outputs=" + json.dumps([{}, {"aov": "depth"}])
    shell.run("render", "sky.json", *SMALL, own, "-o", "a.film", "-o", "a.npy")
    shell.run("merge", "a.film", "-o", "b.png", "-o", "b.npy")
    shell.run("render", "a.film", "spp=3", "-o", "c.png", "-o", "c.npy")
    shell.run("sweep", 'variants=[{"spp":3}]', *SMALL, "-o", "d#.png", "-o", "d#.npy")
    expected = {"a": {"aov": "depth"}, "b": {}, "c": {"spp": 3}, "d0": {"spp": 3}}
    for name, keys in expected.items():
        data = file_of(client, **SIZE | keys, format="npy")
        assert (shell.folder / f"{name}.npy").read_bytes() == data, name
    for name in ("b", "c", "d0"):
        assert shells.png_size((shell.folder / f"{name}.png").read_bytes()) == (16, 8)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "a.png"], "given twice"),
        (["-o", "-"], "cannot go with another -o"),
        (["-o", "sky.json"], "would replace the scene"),
        (["-o", "b.tiff"], "the extension"),
        (["-o", "b.png", "format=png"], "each file's extension"),
        (["-o", "b.png", "outputs=[{}]"], "one object for each -o"),
        (["-o", "b.png", "outputs=[{},{},{}]"], "one object for each -o"),
        (["-o", "b#.exr", "--frames", "1-2"], "a.png: for 2 frames"),
        (["--frames", "1", "--frame", "2"], "--frames gives each frame its number"),
    ],
)
def test_wrong_outputs_are_refused_before_any_work(shell, words, message):
    assert message in shell.run("render", "sky.json", "-o", "a.png", *words, code=2).stderr
    assert not (shell.folder / "a.png").exists()
