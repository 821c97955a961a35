"""What try_wheel.sh checks of an installed package, in an empty folder.

The argument says what pip installed: `bundled` for the manylinux wheel, `built` for a daemon that
pip built, or `alone` for the client alone.
"""

import importlib.metadata
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np

import photond

ROOT = Path(__file__).parents[1]
sys.path += [str(ROOT / "tests"), str(ROOT / "tests/system/support")]
SMALL = ["width=64", "height=48", "spp=4"]
# The libraries that manylinux lets a wheel expect of any system.
OF_THE_SYSTEM = r"(ld-linux.*|lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+))\.so"


def check_picture(name):
    from PIL import Image

    pixels = np.asarray(Image.open(name).convert("L"))
    assert pixels.std() > 5, f"{name} is blank"
    print(f"{name}: {pixels.shape[1]} x {pixels.shape[0]}")


def render_models():
    from interchange import fbx
    from models import glb

    for name, content in (("model.glb", glb()), ("model.fbx", fbx().encode())):
        Path(name).write_bytes(content)
        subprocess.run(["photonctl", "render", name, "-q", "-o", f"{name}.png", *SMALL], check=True)
        check_picture(f"{name}.png")
    with photond.start() as daemon:
        assert daemon.load("model.fbx")["triangles"] == 2
        daemon.render(width=64, height=48, spp=4, format="png").save("python.png")
    check_picture("python.png")
    cluster = ["photond-cluster", "model.glb", "-q", "--workers=2", "-o", "cluster.png", *SMALL]
    subprocess.run(cluster, check=True)
    check_picture("cluster.png")


def render_stage():
    """The cube's cage has 12 triangles, so more show that OpenSubdiv came along."""
    Path("cube.usda").write_text(
        """#usda 1.0
def Mesh "Cube" {
    int[] faceVertexCounts = [4, 4, 4, 4, 4, 4]
    int[] faceVertexIndices = [0,2,3,1, 4,5,7,6, 0,1,5,4, 2,6,7,3, 0,4,6,2, 1,3,7,5]
    point3f[] points = [(0,0,0), (1,0,0), (0,1,0), (1,1,0), (0,0,1), (1,0,1), (0,1,1), (1,1,1)]
}"""
    )
    subprocess.run(["photonctl", "render", "cube.usda", "-q", "-o", "usd.png", *SMALL], check=True)
    check_picture("usd.png")
    with photond.start() as daemon:
        assert daemon.load("cube.usda")["triangles"] == 12 * 16


def run_netcat_job():
    job = re.search(r"with netcat.*?```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    shutil.copytree(Path(sys.prefix, "share/photond/scenes"), "scenes")
    script = job.replace("build/bin/", "") + "kill $!; wait $!"
    subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.DEVNULL)
    check_picture("now.png")


def fetch_viewer():
    """Returns the libraries that the daemon had loaded."""
    log = Path("daemon.log")
    with log.open("w") as file:
        daemon = subprocess.Popen(["photond", "--listen", "http:127.0.0.1:0"], stderr=file)
    while not (port := re.search(r"127\.0\.0\.1:(\d+)", log.read_text())):
        assert daemon.poll() is None, log.read_text()
        time.sleep(0.05)
    for path, expected in (("", "<title>"), ("main.js", "import ")):
        with urllib.request.urlopen(f"http://127.0.0.1:{port[1]}/{path}") as reply:
            assert expected in reply.read().decode()
    print("the viewer is served")
    assert Path(f"/proc/{daemon.pid}/exe").resolve().match("photond/bin/photond")
    libraries = set(re.findall(r"/\S+\.so\S*", Path(f"/proc/{daemon.pid}/maps").read_text()))
    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait() == 0
    return libraries


def check_bundle(libraries):
    """Even a bare Debian has libraries, such as OpenSSL, that another system may lack."""
    outside = [Path(path).name for path in libraries if "/photond.libs/" not in path]
    assert all(re.match(OF_THE_SYSTEM, name) for name in outside), outside
    notices = {file.name for file in importlib.metadata.files("photond") if "bundled" in file.parts}
    assert {"cuda-runtime.txt", "libassimp5.txt", "libssl3.txt", "Apache-2.0"} <= notices


def check_client_alone():
    assert not shutil.which("photond")
    try:
        photond.start()
    except photond.UnreachableError as error:
        print(error)
        advice = str(error)
    assert "./dev libraries" in advice


def main(kind):
    if kind == "alone":
        check_client_alone()
    else:
        render_models()
        run_netcat_job()
        libraries = fetch_viewer()
        if kind == "bundled":
            check_bundle(libraries)
            render_stage()
    print(f"-- {kind}: works, with Python {sys.version.split()[0]}")


if __name__ == "__main__":
    main(sys.argv[1])
