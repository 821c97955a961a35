import numpy as np
import pytest
from harness import SCENES, Daemon
from harness.usd import converter_environment
from models import write
from usd_stages import usda


@pytest.fixture(scope="session")
def converter(tmp_path_factory):
    """The environment of a daemon that finds photond-usd."""
    for module in ("pxr", "MaterialX"):
        pytest.importorskip(module)
    return converter_environment(tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session")
def usd_root(tmp_path_factory):
    return tmp_path_factory.mktemp("stages")


@pytest.fixture(scope="session")
def usd_client(converter, usd_root):
    roots = ["--assets", usd_root, *(["--assets", SCENES] if SCENES.exists() else [])]
    with Daemon(*roots, env=converter) as daemon, daemon.connect() as client:
        yield client


class Stage:
    """A test's own folder in the asset root, and the scene that it loads from there."""

    def __init__(self, client, folder):
        self.client, self.folder = client, folder

    def write(self, name, body, metadata="metersPerUnit = 1"):
        write(self.folder / name, usda(body, metadata))
        return f"{self.folder.name}/{name}"

    def load(self, body, metadata="metersPerUnit = 1", environment=None, **keys):
        """In a document, so that no light or camera is added."""
        file = self.write("stage.usda", body, metadata)
        document = {"objects": {"stage": {"file": file, "prefix": "", **keys}}}
        if environment is not None:
            document["environment"] = {"color": [environment] * 3}
        result = self.client.call("scene.load", document=document)
        self.warnings = "\n".join(it for it in result["warnings"] if "has no light" not in it)
        return result

    @property
    def document(self):
        return self.client.call("scene.get")["document"]

    def look(self, x=0, y=0, side=2, pixels=1, aov="albedo", spp=4, **settings):
        """Straight down -Z at a square around (x, y). One pixel comes back without its axes."""
        camera = {"position": [x, y, 50], "target": [x, y, 0], "projection": "orthographic"}
        camera |= {"fov": np.degrees(2 * np.arctan(side / 100)), "name": None}
        picture = self.client.picture(
            camera=camera, width=pixels, height=pixels, aov=aov, spp=spp, **settings
        )
        return picture[0, 0] if pixels == 1 else picture

    def height(self, x=0, y=0, **settings):
        """The Z of the first surface at (x, y), or None."""
        depth = float(self.look(x, y, 0.001, aov="depth", spp=1, **settings))
        return pytest.approx(50 - depth, abs=2e-3) if 0 < depth < np.inf else None


@pytest.fixture
def stage(usd_client, usd_root, tmp_path):
    (usd_root / tmp_path.name).mkdir()
    return Stage(usd_client, usd_root / tmp_path.name)
