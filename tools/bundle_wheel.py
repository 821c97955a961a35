"""Makes a manylinux wheel of one built on Debian: adds its libraries, and the notices of each.

Usage: bundle_wheel.py WHEEL CUDA_FOLDER OUTPUT_FOLDER
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MAX_BYTES = 100_000_000  # PyPI's limit.
# These are compiled into the programs: two header libraries, and photonctl's part of libstdc++.
COMPILED_IN = ["libstb-dev", "libnanovdb-dev", "libstdc++6"]
INDEX = """The wheel of photond holds the works of others below. Each has its notice in this folder,
and the licences that those notices cite are in common-licenses. The shared libraries are Debian's,
changed only in their names and search paths, and can be replaced in the folder photond.libs. For
the source of a library, run `apt-get source NAME=VERSION` on Debian with the last column.

"""


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, text=True, stdout=subprocess.PIPE).stdout


def debian_package(library: Path) -> str:
    """The package that a bundled library came from. auditwheel has put a hash in its name."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    return run("dpkg-query", "--search", f"*/lib/*-linux-gnu/{name}").partition(":")[0]


def write_notices(folder: Path, libraries: list[Path], cuda: Path) -> None:
    (folder / "common-licenses").mkdir(parents=True)
    shutil.copyfile(cuda / "LICENSE", folder / "cuda-runtime.txt")
    index = INDEX + f"{'cuda-runtime':28}NVIDIA's CUDA runtime, linked into photond\n"
    for package in sorted({*map(debian_package, libraries), *COMPILED_IN}):
        notice = Path("/usr/share/doc", package, "copyright").read_bytes()
        (folder / f"{package}.txt").write_bytes(notice)
        for cited in Path("/usr/share/common-licenses").iterdir():
            if bytes(cited) in notice:
                shutil.copyfile(cited, folder / "common-licenses" / cited.name)
        source = run("dpkg-query", "-Wf", "${source:Package}=${source:Version}\n", package)
        index += f"{package:28}{source.split()[0]}\n"
    (folder / "README.txt").write_text(index)


def main(built: Path, cuda: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        run("auditwheel", "repair", "--zip-compression-level=0", "--wheel-dir", work, built)
        (repaired,) = work.glob("*.whl")
        run("wheel", "unpack", "--dest", work / "unpacked", repaired)
        (tree,) = (work / "unpacked").iterdir()
        (metadata,) = tree.glob("*.dist-info")
        write_notices(metadata / "licenses/bundled", list(tree.glob("photond.libs/*")), cuda)
        output.mkdir(parents=True, exist_ok=True)
        run("wheel", "pack", "--dest-dir", output, tree)
    wheel = output / repaired.name
    size = wheel.stat().st_size
    print(f"{wheel}: {size / 1e6:.1f} MB")
    if size >= MAX_BYTES:
        sys.exit(f"the wheel must be under {MAX_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
