"""Finding the converter, and holding it to the importer's sandbox and limits."""

import re
import socket

import pytest
from harness.usd import converter_environment
from models import TRIANGLE, png, write
from usd_stages import material, prim, shader, square, usda

pytestmark = pytest.mark.usefixtures("converter")


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "root" / "a.usda", usda(square("A")))
    write(tmp_path / "root" / "m.obj", TRIANGLE)
    return tmp_path / "root"


@pytest.fixture
def start(start_daemon, root, tmp_path):
    """Starts a daemon whose converter first runs this Python."""
    return lambda prelude="", *flags: start_daemon(
        "--assets", root, *flags, env=converter_environment(tmp_path / "programs", prelude)
    )


def in_place_of_conversion(code):
    """A prelude that runs this code inside the sandbox, where `real()` gives the stage's model."""
    body = "".join(f"    {line}\n" for line in code.splitlines())
    return (
        "from pxr import Work\nWork.SetConcurrencyLimit(1)\nimport photond.usd.convert as module\n"
        "import os, socket, subprocess, time\nconvert = module.convert\n"
        f"def changed(importer, job):\n    real = lambda: convert(importer, job)\n{body}"
        "module.convert = changed"
    )


def failure(daemon, path="a.usda"):
    """The message of a load that fails, after which the daemon must still load a model."""
    with daemon.connect() as client:
        message = str(client.error("scene.load", path=path))
        assert client.call("scene.load", path="m.obj")["triangles"] == 1
    return message


def test_without_the_converter_or_its_libraries_the_error_says_what_to_install(
    start, start_daemon, root
):
    advice = "pip install 'photond[usd]'"
    assert advice in failure(start_daemon("--assets", root, env={"PATH": str(root)}))
    message = failure(start("sys.modules['pxr'] = None"))
    assert advice in message
    assert "usd-core" in message


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("os.abort()", "photond-usd died"),
        (
            "model = real()\nmodel['meshes'][0][0]['vertex_count'] = 1 << 30\nreturn model",
            "damaged",
        ),
        ("model = real()\nmodel['nodes'][1]['values']['instances'] = 'a'\nreturn model", "damaged"),
        ("bytearray(1 << 31)", "max_import_bytes"),
        ("time.sleep(600)", "max_import_seconds"),
    ],
)
def test_a_converter_that_goes_wrong_fails_only_its_load(start, code, words):
    flags = ["--max-import-bytes", 1 << 30, "--max-import-seconds", 1 if "sleep" in code else 600]
    assert words in failure(start(in_place_of_conversion(code), *flags))


def test_limits_on_triangles_and_objects(start, root):
    write(root / "smooth.usda", usda(square("A").replace('"none"', '"catmullClark"')))
    write(root / "many.usda", usda("".join(prim("Xform", f"X{i}") for i in range(30))))
    daemon = start("", "--max-triangles", 20, "--max-objects", 20)
    assert "max_triangles" in failure(daemon, "smooth.usda")
    assert "max_objects" in failure(daemon, "many.usda")


def test_no_reference_leaves_the_asset_roots(start, root, tmp_path):
    write(tmp_path / "secret.usda", usda(square("S"), 'defaultPrim = "S"'))
    write(tmp_path / "secret.png", png((255, 0, 0)))
    (root / "link.usda").symlink_to(tmp_path / "secret.usda")
    paths = ["../secret.usda", tmp_path / "secret.usda", "link.usda", '`"../secret.usda"`']
    body = "".join(prim("", f"R{i}", metadata=f"references = @{it}@") for i, it in enumerate(paths))
    texture = shader(
        "T", "UsdUVTexture", "asset inputs:file = @../secret.png@ | float3 outputs:rgb"
    )
    body += material(
        "M",
        "UsdPreviewSurface",
        "color3f inputs:diffuseColor.connect = <~T.outputs:rgb>",
        nodes=texture,
    )
    write(
        root / "b.usda", usda(body + square("A", material="/M"), "subLayers = [@../secret.usda@]")
    )
    with start().connect() as client:
        loaded = client.call("scene.load", path="b.usda")
    assert loaded["triangles"] == 2
    refusals = "\n".join(it for it in loaded["warnings"] if "outside the asset roots" in it)
    for name in ("secret.usda", "link.usda", "secret.png"):
        assert name in refusals


def test_the_converter_is_confined(start, root, tmp_path):
    write(tmp_path / "outside", "text")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
        listener.listen()
        attempts = [
            f"open({str(tmp_path / 'outside')!r})",
            f"open({str(root / 'a.usda')!r})",
            f"open({str(root / 'new')!r}, 'w')",
            f"os.unlink({str(root / 'm.obj')!r})",
            f"socket.socket(socket.AF_UNIX).connect({str(tmp_path / 's')!r})",
            "subprocess.run([sys.executable, '-V'])",
            "open(os.__file__)",
        ]
        code = "outcomes = []\n" + "".join(
            f"try: {it}; outcomes += ['allowed']\nexcept PermissionError: outcomes += ['refused']\n"
            for it in attempts
        )
        daemon = start(
            in_place_of_conversion(code + "return real() | {'warnings': [str(outcomes)]}")
        )
        with daemon.connect() as client:
            if not all(client.call("status")["confinement"].values()):
                pytest.skip("this kernel lacks Landlock or seccomp")
            warning = client.call("scene.load", path="a.usda")["warnings"][0]
    assert re.findall("allowed|refused", warning) == ["refused"] * 6 + ["allowed"]
