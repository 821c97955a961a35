"""photonctl render with --studio, --environment and Open Image Denoise."""

import os

import numpy as np
import pytest
import shells
from shells import SMALL, TRIANGLE

shell, daemon = shells.shell, shells.daemon

RED = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n" + bytes([128, 0, 0, 129] * 2)


@pytest.fixture
def render(shell):
    (shell.folder / "m.obj").write_text(TRIANGLE)
    shell.env.pop("PHOTOND_OIDN", None)
    return lambda *more, **options: shell.run(
        "render", *more, "m.obj", *SMALL, "-o", "o.npy", **options
    )


def picture(shell):
    return np.load(shell.folder / "o.npy")


def test_studio_gives_the_daemons_own_product_shot(shell, daemon, render):
    assert render("--studio", "--strict").stderr == ""
    with daemon.connect() as client:
        client.call("scene.load", path="m.obj", studio=True)
        assert np.array_equal(picture(shell), client.picture(width=16, height=8, spp=2))
    assert "only for render MODEL" in shell.run("render", "--studio", "-o", "a.png", code=2).stderr


def test_tasks_with_other_staging_do_not_share_a_scene(daemon, render):
    for more in [(), ("--studio",), ("--environment", "studio"), ("--studio",)]:
        render("--keep", "60", *more)
    with daemon.connect() as client:
        assert len(shells.scenes_of(client)) == 3


@pytest.mark.parametrize("is_remote", [False, True])
def test_an_environment_may_be_in_any_folder(shell, render, start_daemon, tmp_path, is_remote):
    (tmp_path / "red.hdr").write_bytes(RED)
    remote = ("--connect", start_daemon().address, "--upload") if is_remote else ()
    for more in [(), ("--studio",)]:
        render("--environment", tmp_path / "red.hdr", "--strict", *remote, *more)
        assert picture(shell)[0, 0] == pytest.approx([1, 0, 0], abs=0.2)
    assert "absent.hdr" in render("--environment", "absent.hdr", *remote, code=1).stderr


def test_the_denoiser_that_ran_is_named(render):
    assert "denoised" not in render().stdout
    assert "denoised by the built-in filter" in render("--denoise", "builtin").stdout
    assert "denoised by" in render("--denoise").stdout
    assert "absent.so does not load" in render("--oidn-library", "absent.so", code=1).stderr


def test_a_private_daemon_loads_open_image_denoise(shell, render):
    library = os.environ.get("PHOTOND_OIDN")
    if not library:
        pytest.skip("set PHOTOND_OIDN to libOpenImageDenoise.so.2")
    assert "Open Image Denoise" in render("--denoise", "--oidn-library", library).stdout
    shell.env["PHOTOND_OIDN"] = library
    assert "Open Image Denoise" in render("--denoise").stdout
