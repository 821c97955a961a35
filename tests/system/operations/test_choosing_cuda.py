"""Which compiler `./dev` builds with, given stand-ins for nvidia-smi, nvcc and micromamba."""

import shutil
import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.slow
UTILITIES = "bash sh sed grep sort tr awk dirname realpath cp mkdir mktemp rm"
ALL_CARDS = "75 80 86 89 90 100 120"


class Machine:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "bin"
        self.bin.mkdir()
        self.fetched = folder / "cuda/bin/nvcc"
        for name in UTILITIES.split():
            (self.bin / name).symlink_to(shutil.which(name))

    def program(self, name, script):
        path = self.bin / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def cards(self, driver, *capabilities):
        lines = "printf '%s\\n' "
        self.program(
            "nvidia-smi",
            f"case $1 in *driver_version) {lines}{f'{driver} ' * len(capabilities)};; "
            f"*compute_cap) {lines}{' '.join(capabilities)};; esac",
        )

    def nvcc(self, version, known=ALL_CARDS, compiling="true", name="nvcc"):
        return self.program(
            name,
            f'case $1 in --version) echo "Cuda compilation tools, release {version}, V{version}";; '
            f"--list-gpu-code) printf 'sm_%s\\n' {known};; *) {compiling};; esac",
        )

    def micromamba(self):
        nvcc, prefix = self.nvcc("12.9", name="conda-nvcc"), self.folder / "cuda"
        self.program(
            "micromamba",
            f'echo "$@" >>{self.folder}/fetches; mkdir -p {prefix}/bin; cd {prefix}\n'
            f"mkdir -p conda-meta info/licenses; cp {nvcc} bin/nvcc; : >info/licenses/LICENSE\n"
            f"""echo '"extracted_package_dir": "{prefix}",' >conda-meta/cuda-cudart-static-.json""",
        )

    def choose(self):
        command = [ROOT / "tools/choose_cuda.sh", self.folder / "cuda"]
        # CUDACXX keeps the script from finding this machine's real toolkit.
        env = {"PATH": self.bin, "CUDACXX": self.bin / "nvcc"}
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        self.said = done.stderr
        flags = dict(line.removeprefix("-D").split("=", 1) for line in done.stdout.splitlines())
        return flags["PHOTOND_WHY_NO_CUDA"] or (
            flags["CMAKE_CUDA_COMPILER"],
            flags["CMAKE_CUDA_ARCHITECTURES"],
        )


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_without_a_card_nothing_is_fetched(machine):
    machine.micromamba()
    assert "no NVIDIA driver" in machine.choose()
    machine.program("nvidia-smi", "echo 'Driver/library version mismatch'; exit 18")
    assert "version mismatch" in machine.choose()
    nvcc = machine.nvcc("13.0")
    assert machine.choose() == (str(nvcc), "90")
    assert not machine.fetched.exists()


@pytest.mark.parametrize(("driver", "version"), [("525.60.13", "12.0"), ("580.65", "13.0")])
def test_a_toolkit_that_suits_is_used_for_each_supported_card(machine, driver, version):
    machine.cards(driver, "12.0", "6.1", "8.6", "8.6")
    nvcc = machine.nvcc(version)
    assert machine.choose() == (str(nvcc), "86;120")


UNSUITABLE = {
    "no CUDA toolkit": None,
    "is of CUDA 11.8": {"version": "11.8"},
    "needs driver 580, and this machine has 535": {"version": "13.0"},
    "does not know sm_120": {"version": "12.4", "known": "75 90 1200"},
    "unsupported GNU": {"version": "12.4", "compiling": "echo error: unsupported GNU >&2; false"},
}


@pytest.mark.parametrize("fault", UNSUITABLE)
def test_a_card_without_a_suitable_toolkit_gets_one_or_the_cpu(machine, fault):
    machine.cards("535.247.01", "12.0")
    if UNSUITABLE[fault]:
        machine.nvcc(**UNSUITABLE[fault])
    machine.program("micromamba", "exit 1")
    reason = machine.choose()
    assert fault in reason
    assert "could not be fetched" in reason
    machine.micromamba()
    assert machine.choose() == (str(machine.fetched), "120")
    assert fault in machine.said
    assert machine.choose() == (str(machine.fetched), "120")
    (fetch,) = (machine.folder / "fetches").read_text().splitlines()
    assert "--override-channels --channel conda-forge cuda-nvcc-impl=12.9" in fetch


@pytest.mark.parametrize(
    ("driver", "card", "reason"),
    [("470.256.02", "8.6", "version 470, and photond needs 525"), ("535.1", "6.1", "is 6.1")],
)
def test_an_old_card_or_driver_gets_the_cpu_and_the_reason(machine, driver, card, reason):
    machine.cards(driver, card)
    machine.nvcc("12.9")
    machine.micromamba()
    assert reason in machine.choose()
    assert not machine.fetched.exists()


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_cmake_says_why_it_leaves_out_cuda_and_a_release_refuses_to(machine, tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", "-DPHOTOND_TESTS=OFF"]
    command.append(f"-DCMAKE_CUDA_COMPILER={machine.nvcc('11.8')}")
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"on the CPU only, since {machine.bin}/nvcc is of CUDA 11.8" in done.stdout
    done = subprocess.run([*command, "-DPHOTOND_CUDA=REQUIRED"], capture_output=True, text=True)
    assert done.returncode != 0
    assert "the CUDA back end cannot be built" in done.stderr
