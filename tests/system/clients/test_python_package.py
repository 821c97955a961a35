"""The package as a user installs it: outside the checkout, with NumPy alone, and no network."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from harness import BINARIES, ROOT

pytestmark = pytest.mark.slow

JOB = """if True:
    import photond
    with photond.start(device="cpu") as daemon:
        daemon.load({"objects": {"ball": {"sphere": {}}}, "environment": "auto"})
        frames = daemon.sweep([{"width": 8}, {"width": 9}], height=4, spp=2)
        print([frame.array.shape for frame in frames if frame.array.max() > 0])
        print(photond.__version__ == daemon.hello["version"], photond.__file__)
"""


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, site, **env):
    flags = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-compile"]
    pip = [sys.executable, "-m", "pip", "install", *flags]
    run(*pip, "--target", site, requirement, env=os.environ | env)
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (site / path.name).symlink_to(path)


def render(site, path):
    env = {"PYTHONPATH": str(site), "PATH": path}
    printed = run(sys.executable, "-S", "-c", JOB, cwd=site.parent, env=env)
    assert printed == f"[(4, 8, 3), (4, 9, 3)]\nTrue {site}/photond/__init__.py\n"


def install_client_and_render(requirement, folder, **env):
    site = folder / "site"
    install(requirement, site, **env)
    render(site, f"{BINARIES}:{os.defpath}")
    # A command `photond` would hide the system's.
    assert sorted(os.listdir(site / "bin")) == ["photond-cluster", "photond-usd"]
    options = {"capture_output": True, "text": True, "cwd": folder}
    options["env"] = {"PYTHONPATH": str(site), "PATH": str(folder)}
    command = [sys.executable, "-S", site / "bin/photond-cluster", "a.obj", "-o", "a.png"]
    assert "install photond[cluster]" in subprocess.run(command, **options).stderr
    without_daemon = subprocess.run([sys.executable, "-S", "-c", JOB], **options)
    assert "client alone" in without_daemon.stderr
    assert "./dev libraries" in without_daemon.stderr


def copy_sources(folder, *more):
    for name in ("clients/python", "clients/farm", "cmake", "config", "protocol", "scenes"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True)
    for name in ("pyproject.toml", "LICENSE", ".gitignore", *more):
        shutil.copy(ROOT / name, folder)


def test_it_renders_from_the_clients_wheel(tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT / "clients/python")
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "photond/py.typed" in archive.namelist()
    install_client_and_render(wheel, tmp_path)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("fragment", ["", "#subdirectory=clients/python"])
def test_a_git_url_gives_the_client_where_the_libraries_are_missing(tmp_path, fragment):
    """A repository of its own, so that it holds the files as they are now."""
    repository = tmp_path / "repository"
    copy_sources(repository, "CMakeLists.txt")
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *words, env=env)
    url = f"git+file://{repository}{fragment}"
    install_client_and_render(url, tmp_path, PKG_CONFIG_LIBDIR=str(tmp_path))


# Stands in for the two programs, which take minutes to compile.
STAND_IN = """#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char **words) {
    printf("%d %d %s", getpid(), signal(SIGPIPE, SIG_DFL) == SIG_DFL, words[count - 1]);
    return 7;
}
"""
STAND_IN_PROJECT = """cmake_minimum_required(VERSION 3.25)
project(photond C)
add_executable(photond main.c)
add_executable(photonctl main.c)
include(cmake/wheel.cmake)
"""


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_the_package_runs_the_programs_that_were_built_into_it(tmp_path):
    source, site = tmp_path / "source", tmp_path / "with space"
    copy_sources(source)
    (source / "main.c").write_text(STAND_IN)
    (source / "CMakeLists.txt").write_text(STAND_IN_PROJECT)
    install(source, site)
    for name in ("photond", "photonctl"):
        command, env = [site / "bin" / name, "a b"], {"PYTHONPATH": str(site)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
            assert process.stdout.read() == f"{process.pid} 1 a b"
        assert process.returncode == 7
    (site / "photond/bin/photond").unlink()
    (site / "photond/bin/photond").symlink_to(BINARIES / "photond")
    render(site, os.defpath)


def test_the_two_wheels_ask_for_the_same_packages():
    whole, client = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "clients/python")
    )
    for key in ("name", "license", "requires-python", "dependencies", "optional-dependencies"):
        assert whole[key] == client[key]
    assert client["scripts"].items() <= whole["scripts"].items()
