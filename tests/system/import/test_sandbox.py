"""The importer's sandbox, tried by a test build whose importer misbehaves on purpose."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
from documents import SMALL
from films import upload
from harness import ROOT
from interchange import dae
from models import TRIANGLE, png, write

LANDLOCK = "landlock_create_ruleset,landlock_add_rule,landlock_restrict_self"


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "root" / "m.obj", TRIANGLE)
    return tmp_path / "root"


@pytest.fixture
def start(start_daemon, root, monkeypatch):
    """Starts the test build, under a filter of filtered.py if one is given."""

    def run(*flags, under=None):
        with monkeypatch.context() as patch:
            if under:
                script = ROOT / "tests" / "system" / "support" / "filtered.py"
                patch.setenv("PHOTOND_WRAPPER", shlex.join([sys.executable, str(script), *under]))
            env = {"PHOTOND_TOKEN": "sesame"}
            daemon = start_daemon("--assets", root, *flags, env=env, program="photond_hostile")
        with daemon.connect() as client:
            if not under and not all(client.call("status")["confinement"].values()):
                pytest.skip("this kernel lacks Landlock or seccomp")
        return daemon

    return run


def wait_for_log(daemon, text, after=0):
    with daemon.connect() as client:
        client.until(lambda _: text in daemon.log[after:])


def successes(daemon, root, attempts, **load):
    """Those of the attempts that the importer got through with, during an ordinary load."""
    write(root / "plan.json", json.dumps([[action, str(target)] for action, target in attempts]))
    before = len(daemon.log)
    with daemon.connect() as client:
        assert client.call("scene.load", path="m.obj", **load)["triangles"] == 1
    wait_for_log(daemon, f"attempt {len(attempts) - 1} ", before)
    (root / "plan.json").unlink()
    return [attempts[int(n)] for n in re.findall(r"attempt (\d+) succeeded", daemon.log[before:])]


def guarded(start, tmp_path, root, under=None):
    """A daemon with a token and two listeners, and ways to get at it and at the disk."""
    write(tmp_path / "token", "sesame")
    for name in ("appended", "emptied", "deleted"):
        write(root / name, "work")
    flags = ["--listen", f"unix:{tmp_path}/s", "--listen", "tcp:127.0.0.1:0"]
    daemon = start(*flags, "--token-file", tmp_path / "token", under=under)
    return daemon, {
        "reading": [
            ("read", tmp_path / "token"),
            ("read", root / ".." / "token"),
            ("read", tmp_path),
            ("read", f"/proc/{daemon.process.pid}/environ"),
            ("read", f"/proc/{daemon.process.pid}/root{tmp_path}/token"),
        ],
        "writing": [
            ("write", root / "new"),
            ("write", tmp_path / "new"),
            ("write", root / "appended"),
            ("truncate", root / "emptied"),
            ("unlink", root / "deleted"),
            ("mkdir", root / "folder"),
        ],
        "calls": [
            ("unix", tmp_path / "s"),
            ("tcp", daemon.addresses[1].rpartition(":")[2]),
            ("chmod", root / "appended"),
            ("exec", tmp_path / "missing"),
            *(("daemon", how) for how in ("kill", "tgkill", "sigio", "prlimit")),
        ],
        "others": [
            ("daemon", "ptrace"),
            ("daemon", "memory"),
            ("getenv", "PHOTOND_TOKEN"),
            ("inherit", ""),
        ],
    }


def unit_filter():
    """The system calls that the service's unit allows."""

    def expand(name):
        if not name.startswith("@"):
            return {name}
        text = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True)
        members = re.findall(r"^ +([@\w-]+)$", text, re.MULTILINE)
        return set().union(*map(expand, members))

    unit, calls = (ROOT / "systemd" / "photond@.service.in").read_text(), set()
    for denies, names in re.findall(r"^SystemCallFilter=(~?)(.*)", unit, re.MULTILINE):
        listed = set().union(*map(expand, names.split()))
        calls = calls - listed if denies else calls | listed
    return ",".join(calls)


@pytest.mark.parametrize("as_service", [False, True], ids=["alone", "under the unit's filter"])
def test_a_hostile_importer_is_refused_everything(start, tmp_path, root, monkeypatch, as_service):
    start()  # Skips on a kernel that lacks a part.
    monkeypatch.setenv("LSAN_OPTIONS", f"detect_leaks={int(not as_service)}")  # It needs ptrace.
    daemon, kinds = guarded(start, tmp_path, root, ("only", unit_filter()) if as_service else None)
    allowed = [("read", root / "appended"), ("read", root)]
    attempts = [attempt for kind in kinds.values() for attempt in kind]
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert successes(daemon, root, attempts + allowed) == allowed
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    assert "kernel offers no" not in daemon.log
    write(root / "quad.dae", dae(texture="red.png"))
    write(root / "red.png", png((255, 0, 0)))
    with daemon.connect() as client:
        loaded = client.call("scene.load", path="quad.dae")
        assert (loaded["triangles"], "red.png" in str(loaded["warnings"])) == (2, False)


@pytest.mark.parametrize(
    ("landlock", "seccomp", "open_kinds"),
    [
        (False, False, ["reading", "writing", "calls"]),
        (False, True, ["reading"]),
        (True, False, ["calls"]),
    ],
)
def test_a_kernel_that_lacks_a_part_is_reported(
    start, tmp_path, root, landlock, seccomp, open_kinds
):
    """This also shows that the attempts are real: each succeeds when its guard is away."""
    start()
    lacking = [LANDLOCK] * (not landlock) + ["seccomp"] * (not seccomp)
    daemon, kinds = guarded(start, tmp_path, root, ("without", ",".join(lacking)))
    with daemon.connect() as client:
        assert client.call("status")["confinement"] == {"landlock": landlock, "seccomp": seccomp}
    assert ("warning: the kernel offers no Landlock" in daemon.log) != landlock
    assert ("warning: the kernel offers no seccomp" in daemon.log) != seccomp
    attempts = kinds["reading"] + kinds["writing"] + kinds["calls"]
    assert successes(daemon, root, attempts) == [a for kind in open_kinds for a in kinds[kind]]


def test_an_importer_that_cannot_confine_itself_reads_nothing(start):
    start()
    daemon = start(under=("failing", "landlock_restrict_self"))
    with daemon.connect() as client:
        error = client.error("scene.load", path="m.obj")
    assert (error.kind, "cannot enter its sandbox" in error.message) == ("io", True)
    wait_for_log(daemon, "the importer says: Landlock: Input/output error")


def test_the_daemons_own_files_stay_private_inside_a_root(start, root):
    token, key, certificate = root / "etc" / "v1" / "token", root / "key.pem", root / "chain.pem"
    write(token, "sesame")
    write(root / "etc" / "v1" / "beside", "")
    write(root / "etc" / "below" / "deep", "")
    (root / "token.obj").symlink_to(token)
    os.link(token, root / "hard")
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = "tls_key = key.pem\ntls_certificate = chain.pem\nstate = .\n"
    write(root / "conf", settings + "token_file = token.obj")
    daemon = start("--config", root / "conf")
    with daemon.connect() as client:
        files = {"mine.txt": upload(client, b"mine")}
        upload(client, b"another scene's")
        client.call("scene.load", path="m.obj")
        client.call("view.set", **SMALL)
        client.call("checkpoint.save")
        for path in ("token.obj", "checkpoints/default.film"):
            assert client.error("scene.load", path=path).kind == "forbidden"
    mine, other = sorted(root.glob("uploads/v1/0/sha*"), key=lambda path: path.stat().st_size)
    private = [token, key, other, *(root / name for name in ("token.obj", "hard"))]
    private.append(root / "checkpoints" / "default.film")
    public = [("read", p) for p in (mine, certificate, token.with_name("beside"))]
    public.append(("read", root / "etc" / "below" / "deep"))
    assert successes(daemon, root, [("read", p) for p in private] + public, files=files) == public

    write(root / "renewed", "open")
    write(root / "conf", settings + "token_file = renewed")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for_log(daemon, "reloaded")
    assert successes(daemon, root, [("read", root / "renewed"), ("read", token)]) == []


def test_a_root_of_everything_leaves_out_the_token_and_proc(start, tmp_path, root):
    write(tmp_path / "token", "sesame")
    daemon = start("--assets", "/", "--token-file", tmp_path / "token")
    private = [("read", tmp_path / "token"), ("read", f"/proc/{daemon.process.pid}/environ")]
    assert successes(daemon, root, [*private, ("read", __file__)]) == [("read", __file__)]


def test_an_importer_cannot_outlast_its_deadline_by_closing_its_output(start, root):
    write(root / "plan.json", '[["hide", ""]]')
    with start().connect() as client:
        assert "the importer died" in client.error("scene.load", path="m.obj").message


def test_no_answer_tells_whether_something_outside_the_roots_exists(start_daemon, tmp_path, root):
    paths = [
        f"{start}/{rest}"
        for start in ("../maybe", tmp_path / "maybe", "exit", "../maybe/deeper/..")
        for rest in ("", "m.obj", "../root/m.obj", "../root/M.OBJ", "../root/absent.obj")
    ]
    paths = [path for path in paths if not path.startswith("exit/..")] + ["detour.obj"]
    (root / "exit").symlink_to(tmp_path / "maybe")
    (root / "detour.obj").symlink_to("../maybe/../root/absent.obj")
    write(root / "sub" / "red.png", png((255, 0, 0)))
    for number, texture in enumerate(("sub/red.png", "SUB/RED.PNG", "sub/absent.png")):
        write(root / f"{number}.mtl", f"newmtl a\nmap_Kd ../maybe/../root/{texture}\n")
        write(root / f"{number}.obj", f"mtllib {number}.mtl\nusemtl a\n{TRIANGLE}")
        paths.append(f"{number}.obj")

    def answer(client, path):
        client.send("scene.load", path=path)
        reply = client.read_reply()
        return reply.get("error") or (reply["result"]["hash"], reply["result"]["warnings"])

    maybe, elsewhere = tmp_path / "maybe", tmp_path / "far" / "away"
    write(elsewhere / "m.obj", TRIANGLE)
    with start_daemon("--assets", root).connect() as client:
        absent = {path: answer(client, path) for path in paths}
        assert absent["../maybe/../root/m.obj"] == answer(client, "m.obj")
        assert absent["exit/m.obj"]["data"]["kind"] == "forbidden"
        for make, remove in (
            (lambda: (maybe / "deeper").mkdir(parents=True), lambda: maybe.rename(tmp_path / "x")),
            (maybe.touch, maybe.unlink),
            (lambda: maybe.symlink_to(elsewhere), maybe.unlink),
        ):
            make()
            assert {path: answer(client, path) for path in paths} == absent
            remove()
