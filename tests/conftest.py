import contextlib
import os

import pytest
from harness import BINARIES, SCENES, Daemon, has_gpu


@pytest.fixture(scope="session")
def binaries():
    return BINARIES


@pytest.fixture(scope="session")
def scenes():
    if not (SCENES / "SOURCES.md").exists():
        pytest.skip("the public scenes are not here; set PHOTOND_SCENES")
    return SCENES


@pytest.fixture
def start_daemon():
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(Daemon(*flags, **options))


@pytest.fixture
def daemon(start_daemon, tmp_path):
    """A CPU daemon whose asset root is the test's own folder."""
    return start_daemon("--assets", tmp_path)


@pytest.fixture
def client(daemon):
    with daemon.connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def gpu():
    if not has_gpu():
        if os.environ.get("PHOTOND_REQUIRE_GPU"):
            pytest.fail("there is no CUDA device")
        pytest.skip("there is no CUDA device")


@pytest.fixture(scope="session")
def assets(tmp_path_factory):
    """The first asset root of `renderer`."""
    return tmp_path_factory.mktemp("assets")


def serve(device, assets):
    roots = ["--assets", assets, *(["--assets", SCENES] if SCENES.exists() else [])]
    with Daemon("--device", device, *roots) as daemon, daemon.connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def cpu(assets):
    yield from serve("cpu", assets)


@pytest.fixture(scope="session")
def cuda(gpu, assets):
    yield from serve("cuda", assets)


@pytest.fixture(params=["cpu", "cuda"])
def renderer(request):
    """A connection to a long-lived daemon on each back end."""
    return request.getfixturevalue(request.param)
