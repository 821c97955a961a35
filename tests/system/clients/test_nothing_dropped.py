"""What a client is given is honoured or named in a warning, and no name can take a terminal."""

import json
import re
import socket
import warnings

import numpy as np
import pytest
import shells
from harness import BINARIES
from models import png
from shells import SKY, SMALL, TRIANGLE

import photond
from photond.cluster import command

shell, daemon = shells.shell, shells.daemon

TINY = {"width": 4, "height": 4, "spp": 1}
LENS = {"fx": 4, "fy": 4, "cx": 2, "cy": 2}
POSE = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 5, 1]
EXTRINSICS = [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 5]]
CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
EVIL = "a\x9b2J\x1b[1m\x7f\x85°"


def painted(file):
    paint = {"paint": {"base_color_texture": {"file": file}}}
    return {"materials": paint, "objects": {"ball": {"material": "paint"}}}


@pytest.fixture
def api(daemon):
    with photond.connect(daemon.address) as client:
        client.load(SKY)
        yield client


def warnings_of(action):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", UserWarning)
        action()
    return [str(warning.message) for warning in seen]


def test_a_texture_that_a_patch_lacks_is_named_by_every_client(api, shell):
    patch = painted("gone.webp")
    for action in (
        lambda: api.render(patch=patch, **TINY),
        lambda: list(api.sweep([{}], patch=patch, **TINY)),
        lambda: list(api.sweep([{}, {"patch": patch}], **TINY)),
        lambda: api.edit(patch),
    ):
        (warning,) = warnings_of(action)
        assert "gone.webp" in warning
    word, variants = f"patch={json.dumps(patch)}", json.dumps([{"patch": patch}] * 2)
    for args in (
        ("render", "sky.json", "-o", "a.png", word, *SMALL),
        ("render", "sky.json", "-o", "#.png", "--frames", "1-2", word, *SMALL),
        ("render", word, *SMALL),
        ("sweep", f"variants={variants}", *SMALL),
        ("sweep", "variants=[{}]", "-o", "#.png", word, *SMALL),
        ("scene.edit", word),
    ):
        api.load(SKY)
        (line,) = shell.run(*args).stderr.splitlines()
        assert re.match(r"photonctl: warning: .*gone\.webp", line)


def test_a_parameter_that_cannot_have_its_effect_is_named(api):
    def ignored(method, **params):
        found = api.call(method, **params).get("warnings", [])
        return [warning.partition(" is ignored")[0] for warning in found]

    for params, expected in [
        ({"format": "exr", "exposure": 1, "tonemap": "agx"}, ["exposure", "tonemap"]),
        ({"aov": "normal", "exposure": -1, "denoise": "builtin"}, ["denoise", "exposure"]),
        ({"format": "film", "exposure": 1, "denoise": "builtin"}, ["denoise"]),
        ({"half": True, "quality": 50}, ["half", "quality"]),
        ({"outputs": [{"format": "hdr", "half": True}, {"format": "exr"}]}, ["half"]),
        ({"outputs": [{"aov": "depth"}], "aov": "normal"}, ["aov"]),
        ({"shutter": 0.1, "motion_interval": 1}, ["shutter", "motion_interval"]),
        ({"camera": {"projection": "panoramic", "fov": 9, "aperture": 1}}, ["fov", "aperture"]),
        ({"camera": {"fov": 9, "intrinsics": LENS}}, ["fov"]),
        ({"camera": {"matrix": POSE, "extrinsics": EXTRINSICS}}, ["matrix"]),
        ({"outputs": [{"format": "exr"}, {}], "exposure": 1, "half": True}, []),
        ({"format": "npy", "exposure": 0, "quality": 90, "shutter": 1, "time": 0}, []),
    ]:
        assert ignored("render", **TINY, **params, strict=True) == expected
    panorama = api.render(camera={"projection": "panoramic"}, **TINY).camera
    assert ignored("view.set", camera=panorama, time=0, **TINY) == []
    assert ignored("view.set", shutter=1) == []
    assert ignored("view.set", shutter=1, time=None) == ["shutter"]
    assert ignored("camera.set", aperture=1) == ["aperture"]
    assert ignored("frame.get", quality=10) == ["quality"]
    variants = [{"format": "exr"}, {"half": True}, {"half": True}, {}]
    assert ignored("sweep", variants=variants, exposure=1, **TINY) == ["half"]
    assert ignored("sweep", variants=[{"aov": "color"}], outputs=[{"aov": "depth"}], **TINY) == [
        "aov"
    ]


def test_the_clients_show_what_is_ignored(api, shell):
    for action in (
        lambda: api.render(tonemap="aces", **TINY),
        lambda: list(api.sweep([{"tonemap": "aces"}], **TINY)),
        lambda: api.set_view(shutter=1, **TINY),
        lambda: api.load(SKY, assets="textures"),
        lambda: api.edit({}, assets=["textures"]),
    ):
        (warning,) = warnings_of(action)
        assert " is ignored" in warning
    assert shell.run("render", "sky.json", "-o", "a.film", *SMALL).stderr == ""
    for args, name in [
        (("sky.json", *SMALL, "--strict", "exposure=2"), "exposure"),
        (("a.film", "tonemap=agx"), "tonemap"),
        (("sky.json", *SMALL, "--assets", "."), "--assets"),
    ]:
        assert f"warning: {name} is ignored" in shell.run("render", *args, "-o", "a.exr").stderr


@pytest.mark.parametrize("strict", [False, True])
def test_a_private_daemon_finds_a_models_files_in_assets(tmp_path, strict):
    for folder in ("model", "maps"):
        (tmp_path / folder).mkdir()
    (tmp_path / "model/t.obj").write_text("mtllib t.mtl\nusemtl m\n" + TRIANGLE)
    (tmp_path / "model/t.mtl").write_text("newmtl m\nKe 1 1 1\nmap_Kd oak.png\n")
    (tmp_path / "maps/oak.png").write_bytes(png((9, 9, 9)))
    with photond.start(tmp_path / "model", program=BINARIES / "photond", device="cpu") as private:
        loaded = private.load(
            tmp_path / "model/t.obj", assets=str(tmp_path / "maps"), strict=strict
        )
    assert loaded["unresolved"] == []


@pytest.mark.parametrize("passes", [["color", "normal"], "albedo"])
def test_a_variants_aov_replaces_the_sweeps(api, passes):
    variants = [{}, {"aov": "depth"}, {"aov": ("alpha", "position")}]
    variants.append({"aov": ["alpha", "depth"], "format": "exr"})
    frames = list(api.sweep(variants, aov=passes, **TINY))
    assert [[output.aov for output in frame.outputs] for frame in frames[:3]] == [
        passes if isinstance(passes, list) else [passes],
        ["depth"],
        ["alpha", "position"],
    ]
    assert [sorted(output.aov) for output in frames[3].outputs] == [["alpha", "depth"]]
    assert [frame.variant for frame in frames] == variants


def test_a_frame_keeps_its_variant_when_the_caller_reuses_it(api):
    def variants():
        position = np.array([0.0, 0, 5])
        variant = {"camera": {"position": position, "up": [0, 1, 0]}}
        for i in range(3):
            position[0] = variant["camera"]["up"][0] = variant["seed"] = i
            yield variant

    target = np.array([0.0, 0, -1])
    frames = api.sweep(variants(), camera={"target": target}, **TINY)
    target[0] = 7
    for i, frame in enumerate(list(frames)):
        kept = frame.variant
        assert (kept["seed"], kept["camera"]["up"][0]) == (i, i)
        assert list(kept["camera"]["position"]) == frame.camera["position"] == [i, 0, 5]
        assert frame.camera["target"] == [0, 0, -1]
    plain = {"seed": 1}
    (frame,) = api.sweep([plain], **TINY)
    assert frame.variant is plain
    plain["seed"] = np.arange(2)
    assert frame.variant == {"seed": 1}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--spp 8 --max-bounces=2 --exposure -.5", {"spp": 8, "max_bounces": 2, "exposure": -0.5}),
        ("aov=normal,depth passes=alpha", {"aov": ["normal", "depth"], "passes": ["alpha"]}),
        ("--aov depth --passes alpha,motion", {"aov": "depth", "passes": ["alpha", "motion"]}),
        ("--denoise --half look=007", {"denoise": True, "half": True, "look": "007"}),
        ("--denoise seed=3 look=null", {"denoise": True, "seed": 3, "look": None}),
        ("--denoise builtin --region 0,1,2,3", {"denoise": "builtin", "region": [0, 1, 2, 3]}),
        ("--fov 9 camera.focus-distance=2", {"camera": {"fov": 9, "focus_distance": 2}}),
        ('@p.json {"spp":2} camera=@c.json', {"seed": 4, "spp": 2, "camera": {"fov": 5}}),
        (
            "patch.materials.old-oak.base-color=1,0,0 patch.objects.a.material=12",
            {
                "patch": {
                    "materials": {"old-oak": {"base_color": [1, 0, 0]}},
                    "objects": {"a": {"material": "12"}},
                }
            },
        ),
        (
            "patch.environment.file=a,b.hdr patch.objects.a.parent=null",
            {"patch": {"environment": {"file": "a,b.hdr"}, "objects": {"a": {"parent": None}}}},
        ),
    ],
)
def test_both_commands_read_parameters_alike(shell, monkeypatch, line, expected):
    (shell.folder / "p.json").write_text('{"seed": 4, "spp": 1}')
    (shell.folder / "c.json").write_text('{"fov": 5}')
    monkeypatch.chdir(shell.folder)
    args = command._parser().parse_words(["-qo", "a.png", *line.split(), "m.glb"])
    assert (args.model, args.output, args.quiet) == ("m.glb", ["a.png"], True)
    assert command.parameters(args.words) == expected
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(shell.runtime / "photond.sock"))
        server.listen()
        server.settimeout(shells.PATIENCE)
        shell.start("render", *line.split())
        with server.accept()[0] as peer, peer.makefile() as requests:
            assert json.loads(requests.readline())["params"] == expected | {"progress": True}


def test_the_cluster_takes_photonctls_forms_of_its_own_options():
    words = [
        "m.glb",
        "frames=-2-0",
        "--fixed_seed",
        "strict=true",
        "--strict=false",
        "--out",
        "#.png",
    ]
    args = command._parser().parse_words(words)
    assert (args.frames, args.fixed_seed, args.strict, args.words) == ([-2, -1, 0], True, False, [])


def test_control_characters_are_escaped_wherever_a_name_is_shown(api, shell, daemon, capsys):
    (warning,) = warnings_of(lambda: api.load(SKY | painted(EVIL), scene=EVIL))
    with pytest.raises(photond.NotFoundError) as missing:
        api.unload(EVIL + "x")
    assert EVIL in missing.value.message
    command._say(EVIL)
    with pytest.raises(SystemExit):
        command._parser().parse_words(["m.glb", "-o", "a.png", "--frames", EVIL])
    shown = [warning, str(missing.value), *capsys.readouterr().err.split("usage")]
    assert json.loads(shell.run("scene.get", f"scene={EVIL}").stdout)["scene"] == EVIL
    for args in (
        ["status"],
        ["status", "--json"],
        ["render", f"scene={EVIL}", "--frames=1", "--json", "-o", f"{EVIL}.png", *SMALL],
        ["render", f"scene={EVIL}", "--report=plain", "-o", f"{EVIL}.png", *SMALL],
    ):
        shown.append(shell.run(*args).stdout)
    shown.append(shell.run("scene.get", f"scene={EVIL}x", code=1).stderr)
    with socket.socket(socket.AF_UNIX) as netcat, netcat.makefile(encoding="utf-8") as replies:
        netcat.connect(daemon.address.removeprefix("unix:"))
        for name in (EVIL, EVIL + "x"):
            request = {"id": EVIL, "method": "scene.get", "params": {"scene": name}}
            netcat.sendall(json.dumps(request).encode() + b"\n")
            shown.append(replies.readline())
            assert json.loads(shown[-1])["id"] == EVIL
    daemon.stop()
    for text in (*shown, daemon.log):
        assert "2J" in text
        assert "°" in text
        assert not CONTROLS.search(text)
