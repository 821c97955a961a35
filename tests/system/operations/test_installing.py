"""What `cmake --install` and the Debian package put in place."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from harness import BINARIES, ROOT

pytestmark = pytest.mark.slow
BUILD = BINARIES.parent


def run(*command, **env):
    if not shutil.which(command[0]):
        pytest.skip(f"there is no {command[0]}")
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(prefix):
    if not (BUILD / "cmake_install.cmake").exists():
        pytest.skip("the binaries are not in a build folder")
    run("cmake", "--install", BUILD, "--prefix", prefix)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(folder)
    return folder


def test_the_installed_programs_render(prefix, tmp_path):
    scene, size = prefix / "share/photond/scenes/demo.json", ["width=8", "height=8", "spp=1"]
    run(prefix / "bin/photonctl", "render", scene, "--device=cpu", "-o", tmp_path / "a.png", *size)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_program_builds_with_pkg_config_and_sees_only_the_interface(prefix, daemon, tmp_path):
    libraries = next(prefix.rglob("pkgconfig")).parent
    search = {"PKG_CONFIG_LIBDIR": f"{libraries}/pkgconfig"}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "photon", **search))
    source = shutil.copy(ROOT / "clients/c/example.c", tmp_path)
    run("cc", "-Werror", source, "-o", tmp_path / "example", *flags)
    run(tmp_path / "example", tmp_path / "a.png", daemon.address, LD_LIBRARY_PATH=str(libraries))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    version = run("pkg-config", "--modversion", "photon", **search)
    assert run(prefix / "bin/photond", "--version") == f"photond {version}"
    exported = run("nm", "-Dj", "--defined-only", libraries / "libphoton.so").split()
    declared = re.findall(r"\b(photon_\w+)\(", (prefix / "include/photon.h").read_text())
    assert set(exported) == set(declared)


def test_installing_again_keeps_the_configuration(tmp_path):
    file = tmp_path / "etc/photond/photond.conf"
    file.parent.mkdir(parents=True)
    file.write_text("max_views = 3\n")
    install(tmp_path)
    assert file.read_text() == "max_views = 3\n"


def manual(prefix, page):
    path = prefix / f"share/man/man{page[-1]}/{page}"
    text = run("man", "--warnings", "--local-file", path, MANWIDTH="200", LC_ALL="C")
    assert "warning:" not in text
    return text


@pytest.mark.parametrize("program", ["photond", "photonctl"])
def test_a_man_page_has_every_flag(prefix, program):
    flags = set(re.findall(r"--[a-z-]+", run(prefix / "bin" / program, "--help")))
    assert len(flags) > 10
    assert flags <= set(re.findall(r"--[a-z-]+", manual(prefix, f"{program}.1")))


def test_the_configurations_man_page_has_the_keys_of_the_example(prefix):
    keys = re.findall(r"^#(\w+) = ", (ROOT / "config/photond.conf").read_text(), re.M)
    assert set(re.findall(r"^ +(\w+) = [A-Z]", manual(prefix, "photond.conf.5"), re.M)) == set(keys)


def test_systemd_accepts_the_units_and_finds_them_hardened(prefix):
    folder = prefix / "lib/systemd/system"
    names = ["photond@0.service", "photond@cpu.service", "photond@0.socket"]
    names += ["photond-tcp@0.socket", "photond-http@9.socket"]
    env = {"SYSTEMD_UNIT_PATH": f"{folder}:", "MANPATH": f"{prefix}/share/man"}
    assert run("systemd-analyze", "verify", "--recursive-errors=no", *names, **env) == ""
    unit = folder / "photond@.service"
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit, **env)
    assert f"ExecStart={prefix}/bin/photond --config {prefix}/etc/photond/" in unit.read_text()
    assert not re.search(
        r"^(PrivateDevices|ProtectClock|Device|ProcSubset)", unit.read_text(), re.M
    )


@pytest.mark.usefixtures("prefix")
def test_the_debian_package_names_its_dependencies_and_its_configuration(tmp_path):
    run("dpkg-shlibdeps", "--version")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("photond_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    for name in ["libwebsockets-evlib-uv", "libembree", "libsystemd0", "libuv1", "sysusers"]:
        assert name in depends
    run("dpkg-deb", "--raw-extract", package, tmp_path / "root")
    conffile = (tmp_path / "root/DEBIAN/conffiles").read_text().strip()
    assert (tmp_path / f"root{conffile}").read_text() == (ROOT / "config/photond.conf").read_text()
    unit = (tmp_path / "root/usr/lib/systemd/system/photond@.service").read_text()
    assert f"ExecStart=/usr/bin/photond --config {conffile} " in unit
