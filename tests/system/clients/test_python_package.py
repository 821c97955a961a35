"""The package as a user installs it: outside the checkout, with NumPy alone, and no network."""

import os
import shutil
import subprocess
import sys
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


def install_and_render(requirement, folder):
    site = folder / "site"
    flags = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *flags, "--target", site, requirement)
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (site / path.name).symlink_to(path)
    env = {"PYTHONPATH": str(site), "PATH": f"{BINARIES}:{os.defpath}"}
    printed = run(sys.executable, "-S", "-c", JOB, cwd=folder, env=env)
    assert printed == f"[(4, 8, 3), (4, 9, 3)]\nTrue {site}/photond/__init__.py\n"
    command = [sys.executable, "-S", site / "bin/photond-cluster", "a.obj", "-o", "a.png"]
    without_dask = subprocess.run(command, capture_output=True, text=True, cwd=folder, env=env)
    assert "install photond[cluster]" in without_dask.stderr


def test_it_renders_from_the_wheel(tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT / "clients/python")
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "photond/py.typed" in archive.namelist()
    install_and_render(wheel, tmp_path)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("fragment", ["", "#subdirectory=clients/python"])
def test_it_renders_from_a_git_url(tmp_path, fragment):
    """A repository of its own, so that it holds the files as they are now."""
    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "clients/python", repository / "clients/python", symlinks=True)
    for name in ("pyproject.toml", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *words, env=env)
    install_and_render(f"git+file://{repository}{fragment}", tmp_path)
