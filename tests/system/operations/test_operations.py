"""The daemon under a service manager: inherited sockets, notices, signals, logs and metrics."""

import contextlib
import ctypes
import os
import re
import select
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARIES, ROOT, Client, ask_http

PATIENCE = 60
SKY = {"environment": {"color": [0.25, 0.5, 1]}}
ENDLESS = {"width": 8, "height": 8, "spp": 2_000_000_000}


def need(program):
    if not shutil.which(program):
        pytest.skip(f"there is no {program}")


class Manager:
    """Stands in for systemd's NOTIFY_SOCKET."""

    def __init__(self, name):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(re.sub("^@", "\0", name))
        self.socket.settimeout(PATIENCE)
        self.env = {"NOTIFY_SOCKET": name}
        self.heard = []

    def wait(self, start):
        while not (notice := self.socket.recv(4096).decode()).startswith(start):
            self.heard.append(notice)
        return notice

    def reload(self, daemon):
        daemon.process.send_signal(signal.SIGHUP)
        assert re.fullmatch(r"RELOADING=1\nMONOTONIC_USEC=\d+", self.wait("RELOADING"))
        self.wait("READY=1")


@pytest.fixture
def manager(request, tmp_path):
    mock = Manager(f"{getattr(request, 'param', '')}{tmp_path}/notify")
    with mock.socket:
        yield mock


def get(address, path, token=None, tls=None, headers=None):
    host = address.partition(":")[2]
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    response, body = ask_http(host, "GET", path, headers=bearer | (headers or {}), tls=tls)
    return response.status, body.decode()


@contextlib.contextmanager
def inheriting(sockets, *flags, env=None):
    """Starts a daemon with these sockets, by name, as systemd does."""
    script = """
import fcntl, os, sys
copies = [fcntl.fcntl(int(n), fcntl.F_DUPFD_CLOEXEC, 100) for n in sys.argv[1].split()]
for index, copy in enumerate(copies):
    os.dup2(copy, 3 + index)
os.execve(sys.argv[2], sys.argv[2:], os.environ | {"LISTEN_PID": str(os.getpid())})
"""
    numbers = [each.fileno() for each in sockets.values()]
    listen = {"LISTEN_FDS": str(len(sockets)), "LISTEN_FDNAMES": ":".join(sockets)}
    command = [BINARIES / "photond", "--device", "cpu", *flags]
    with subprocess.Popen(
        [sys.executable, "-Sc", script, " ".join(map(str, numbers)), *command],
        pass_fds=numbers,
        env=os.environ | listen | (env or {}),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def unix_server(path):
    server = socket.socket(socket.AF_UNIX)
    server.bind(str(path))
    server.listen()
    return server


def address_of(server):
    return f"tcp:127.0.0.1:{server.getsockname()[1]}"


def test_systemd_socket_activate_starts_it_at_the_first_connection(tmp_path):
    need("systemd-socket-activate")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        tcp, web = address_of(a), address_of(b)
    path = tmp_path / "s"
    command = ["systemd-socket-activate", "--fdname=unix:tcp:http", f"-EXDG_RUNTIME_DIR={tmp_path}"]
    command += [f"--listen={each}" for each in (path, tcp[4:], web[4:])]
    command += [BINARIES / "photond", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert all("Listening" in process.stderr.readline() for _ in range(3))
            assert get(web, "/healthz") == (200, "ok\n")
            with Client(f"unix:{path}") as local, Client(tcp) as remote:
                local.call("scene.load", document=SKY)
                assert remote.picture(width=1, height=1, spp=1)[0, 0, 2] == 1
                assert [each.name for each in tmp_path.iterdir()] == ["s"]
                local.call("shutdown")
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
        assert f"listening on http:{web[4:]}\n" in process.stderr.read()
    assert path.is_socket()


def test_a_client_that_comes_between_two_daemons_is_served_by_the_second(tmp_path):
    with unix_server(tmp_path / "s") as server:
        for _ in range(2):
            with Client(f"unix:{tmp_path}/s") as client:
                client.send("shutdown")
                with inheriting({"any": server}) as process:
                    assert client.result() == {"drain": False}
                    assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("tcp", lambda _: socket.create_server(("0.0.0.0", 0)), "needs a token"),
        ("http", lambda _: socket.create_server(("0.0.0.0", 0)), "needs a token"),
        ("http", lambda folder: unix_server(folder / "s"), "must be a TCP socket"),
        ("unix", lambda folder: unix_server(f"\0{folder}"), "give it a path"),
        ("tcp", lambda _: socket.socket(type=socket.SOCK_DGRAM), "ListenStream"),
        ("tcp", lambda _: socket.socket(), "Accept=no"),
    ],
)
def test_an_unfit_inherited_socket_is_refused_by_name(tmp_path, name, make, words):
    with make(tmp_path) as unfit, inheriting({name: unfit}) as process:
        assert process.wait(PATIENCE) == 1
        log = process.stderr.read()
    assert f'socket "{name}"' in log
    assert words in log
    assert "Sanitizer" not in log


def test_the_token_guards_an_inherited_socket(tmp_path):
    (tmp_path / "token").write_text("sesame")
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        inheriting({"tcp": server}, "--token-file", tmp_path / "token") as process,
        Client(address_of(server)) as client,
    ):
        assert client.error("status").kind == "unauthorized"
        client.call("shutdown", token="sesame")
        assert process.wait(PATIENCE) == 0


def importers_environments(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                if "--import-child" in Path(f"/proc/{child}/cmdline").read_text():
                    yield Path(f"/proc/{child}/environ").read_bytes()


def test_the_importer_inherits_nothing_of_the_managers(manager, tmp_path):
    if not Path("/proc/thread-self/children").exists():
        pytest.skip("this kernel does not list a process's children")
    (tmp_path / "a.obj").write_text("v 0 0 0\n" * 50_000)
    env = manager.env | {"WATCHDOG_USEC": "60000000", "MALLOC_ARENA_MAX": "3"}
    with (
        unix_server(tmp_path / "s") as server,
        inheriting({"unix": server}, "--assets", tmp_path, env=env) as process,
        Client(f"unix:{tmp_path}/s") as client,
    ):
        seen = b""
        for _ in range(100):
            client.send("scene.load", path="a.obj")
            while not select.select([client.socket], [], [], 0.001)[0]:
                seen += b"".join(importers_environments(process.pid))
            client.result()
            if seen:
                break
    assert b"MALLOC_ARENA_MAX=3" in seen
    assert not re.search(rb"LISTEN_|NOTIFY_SOCKET|WATCHDOG_", seen)


@pytest.mark.parametrize("manager", ["", "@"], indirect=True, ids=["path", "abstract"])
def test_it_says_ready_feeds_the_watchdog_and_says_stopping(start_daemon, manager):
    daemon = start_daemon(env=manager.env | {"WATCHDOG_USEC": "100000"})
    manager.wait("READY=1")
    assert not manager.heard
    with daemon.connect() as client:
        client.call("scene.load", document=SKY)
        while not manager.wait("STATUS=Serving on ").endswith("scenes: 1, views: 0, jobs: 0"):
            pass
        client.send("render", **ENDLESS)
        for _ in range(5):
            manager.wait("WATCHDOG=1")
        daemon.process.terminate()
        manager.wait("STOPPING=1")


def test_sigusr1_drains_and_health_says_so(start_daemon, manager, tmp_path):
    listen = ["--listen", f"unix:{tmp_path}/s", "--listen", "http:127.0.0.1:0"]
    daemon = start_daemon(*listen, env=manager.env | {"WATCHDOG_USEC": "100000"})
    with daemon.connect() as worker, daemon.connect() as client:
        client.call("scene.load", document=SKY)
        worker.send("render", job="long", **ENDLESS)
        client.until(lambda status: status["jobs"])
        assert get(daemon.addresses[1], "/healthz") == (200, "ok\n")
        daemon.process.send_signal(signal.SIGUSR1)
        manager.wait("STATUS=Draining")
        assert get(daemon.addresses[1], "/healthz") == (503, "draining\n")
        assert "\nphotond_draining 1\n" in get(daemon.addresses[1], "/metrics")[1]
        assert client.error("render").kind == "draining"
        # systemd would start its clock for the stop.
        assert not any("STOPPING" in notice for notice in manager.heard)
        client.call("cancel", job="long")
        assert worker.read_reply()["error"]["data"]["kind"] == "cancelled"
    manager.wait("STOPPING=1")
    assert daemon.process.wait(PATIENCE) == 0


@contextlib.contextmanager
def workers_frozen(pid):
    """Holds every thread but the loop's as a debugger would, once it is idle."""
    seize, interrupt, detach, all_children = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    tasks = [task for task in Path(f"/proc/{pid}/task").iterdir() if int(task.name) != pid]
    with contextlib.ExitStack() as stack:
        for task in tasks:
            while (task / "stat").read_text().rpartition(") ")[2][0] != "S":
                os.sched_yield()
            if ptrace(seize, int(task.name), None, None) != 0:
                pytest.skip("this process may not trace its children")
            ptrace(interrupt, int(task.name), None, None)
            os.waitpid(int(task.name), all_children)
            stack.callback(ptrace, detach, int(task.name), None, None)
        yield


def test_a_hung_device_starves_the_watchdog_and_fails_the_health_check(start_daemon, manager):
    flags = ["--listen", "tcp:127.0.0.1:0", "--listen", "http:127.0.0.1:0", "--stall-seconds", 1]
    daemon = start_daemon(*flags, env=manager.env | {"WATCHDOG_USEC": "100000"})
    with daemon.connect() as worker, daemon.connect() as client:
        client.call("scene.load", document=SKY)
        client.call("view.set", width=8, height=8, spp=1)
        client.call("frame.get", wait=True)
        with workers_frozen(daemon.process.pid):
            worker.send("render", **ENDLESS)
            manager.wait("STATUS=Stalled")
            assert get(daemon.addresses[1], "/healthz") == (503, "device stalled\n")
            manager.heard.clear()
            client.send("view.delete")
            assert "views: 0" in manager.wait("STATUS=Stalled")
            assert not manager.heard
        assert client.result() == {"view": "default"}  # Only a worker can free its film.
        manager.wait("WATCHDOG=1")
        assert get(daemon.addresses[1], "/healthz") == (200, "ok\n")
    daemon.stop()
    assert "finished nothing for stall_seconds (1)" in daemon.log


@pytest.fixture
def configured(start_daemon, manager, tmp_path):
    """Gives a daemon with this configuration, and a function that makes it reload another."""
    file = tmp_path / "photond.conf"
    listen = [f"unix:{tmp_path}/s", "tcp:127.0.0.1:0", "http:127.0.0.1:0"]

    def start(text, *flags):
        file.write_text(text)
        words = [word for address in listen for word in ("--listen", address)]
        daemon = start_daemon("--config", file, *words, *flags, env=manager.env)
        return daemon, lambda text: (file.write_text(text), manager.reload(daemon))

    return start


def test_a_reload_changes_limits_and_keeps_scenes_and_connections(configured):
    daemon, reload = configured("max_scenes = 1", "--max-views", 7)
    renamed = {"Host": "node7.example.org"}
    with daemon.connect() as client:
        client.call("scene.load", document=SKY)
        assert "max_scenes" in client.error("scene.load", scene="b", document={}).message
        assert get(daemon.addresses[2], "/healthz", headers=renamed)[0] == 403
        reload(
            "max_views = 9\nmax_request_bytes = 1024\nlog_level = debug\n"
            "allowed_hosts = node7.example.org\ndevice = cuda"
        )
        client.call("scene.load", scene="b", document={})
        assert client.picture(width=2, height=2, spp=1)[0, 0, 2] == 1
        assert "max_request_bytes (1024)" in client.error("hello", token="x" * 2000).message
        assert get(daemon.addresses[2], "/healthz", headers=renamed)[0] == 200
        expected = {"max_request_bytes": 1024, "max_views": 7, "max_scenes": 1024}
        assert client.call("hello")["limits"].items() >= expected.items()
        reload("")
        assert get(daemon.addresses[2], "/healthz", headers=renamed)[0] == 403
    daemon.stop()
    assert "debug: render: done" in daemon.log
    assert "restart" not in daemon.log


def test_a_reload_changes_the_limits_that_workers_read(configured, tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nf 1 2 4 3\n")
    daemon, reload = configured("", "--assets", tmp_path)
    with daemon.connect() as client:
        client.send("scene.load", path="a.obj")
        reload("max_import_seconds = 500")
        assert client.result()["triangles"] == 2
        reload("max_triangles = 1\nmax_pixels = 4")
        assert "max_triangles (1)" in client.error("scene.load", path="a.obj").message
        assert "max_pixels (4)" in client.error("render", width=3, height=3).message


def test_strangers_time_out_and_those_with_the_token_do_not(configured, tmp_path):
    (tmp_path / "token").write_text("sesame")
    daemon, _ = configured("token_file = token\nstranger_seconds = 2")
    local, tcp, web = daemon.addresses
    with Client(tcp) as known, Client(local) as owner:
        known.call("hello", token="sesame")
        with Client(tcp, 20) as silent, Client(tcp, 20) as talker, Client(web, 20) as browser:
            talker.call("hello")
            assert [each.file.read() for each in (silent, talker, browser)] == [b""] * 3
        known.call("status")
        owner.call("status")


def test_a_reload_can_turn_checkpoints_on(configured, tmp_path):
    daemon, reload = configured("state = kept\ncheckpoint_seconds = 0")
    with daemon.connect() as client:
        client.call("scene.load", document=SKY)
        client.call("view.set", **ENDLESS)
        reload("state = kept\ncheckpoint_seconds = 0.05")
        client.until(lambda _: list(tmp_path.rglob("*.film")), seconds=30)


def test_a_reload_names_what_needs_a_restart_and_a_bad_file_changes_nothing(configured, tmp_path):
    daemon, reload = configured("max_views = 3\nmax_connections = 50")
    with daemon.connect() as client:
        before = client.call("hello")["limits"]
        reload("max_views = 4\nmax_scene = 1")
        reload("max_views = 4\ntoken_file = absent")
        reload("max_views = 3\nmax_connections = 51\nthreads = 1\nstate = new\nmax_device_bytes=9")
        assert client.call("hello")["limits"] == before
    daemon.stop()
    assert re.search(r'old settings stay: .*line 2: unknown key "max_scene"', daemon.log)
    assert re.search(r"old settings stay: .*cannot read the token file", daemon.log)
    assert "needs a restart: state, threads, max_device_bytes\n" in daemon.log
    assert "needs a restart: raising max_connections" in daemon.log
    assert not (tmp_path / "new").exists()


def test_a_reload_adds_and_changes_the_token_but_never_drops_or_logs_it(configured, tmp_path):
    daemon, reload = configured("log_level = debug")
    _, tcp, web = daemon.addresses
    settings = "log_level = debug\ntoken_file = token"
    (tmp_path / "token").write_text("first-secret")
    reload(settings)
    assert get(web, "/metrics")[0] == 401
    with Client(tcp) as known, Client(tcp) as stranger:
        known.call("status", token="first-secret")
        stranger.call("hello")
        (tmp_path / "token").write_text("second-secret")
        reload(settings)
        known.call("status")
        assert stranger.error("status", token="first-secret").kind == "unauthorized"
        stranger.call("status", token="second-secret")
    reload("log_level = debug")
    statuses = [get(web, "/metrics", token)[0] for token in (None, "first-secret", "second-secret")]
    assert statuses == [401, 401, 200]
    assert get(web, "/healthz")[0] == 200
    assert get(web, "/frame.png?token=second-secret")[0] == 401
    daemon.stop()
    assert "needs a restart: dropping token_file" in daemon.log
    assert "secret" not in daemon.log


def test_a_reload_renews_the_certificate(configured, tmp_path):
    need("openssl")
    trust = {}
    for name, kind in {"old": "ec -pkeyopt ec_paramgen_curve:P-256", "new": "rsa:2048"}.items():
        command = f"openssl req -x509 -newkey {kind} -nodes -subj /CN={name} -keyout {name}.key"
        command += f" -addext subjectAltName=IP:127.0.0.1 -out {name}.pem"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
        trust[name] = ssl.create_default_context(cafile=tmp_path / f"{name}.pem")
    daemon, reload = configured("tls_certificate = old.pem\ntls_key = old.key")
    for text, served in [
        ("tls_certificate = new.pem\ntls_key = old.key", "old"),
        ("tls_certificate = new.pem\ntls_key = new.key", "new"),
        ("", "new"),
    ]:
        reload(text)
        assert get(daemon.addresses[2], "/healthz", tls=trust[served])[0] == 200
    daemon.stop()
    assert "old settings stay: tls_certificate and tls_key must be a matching pair" in daemon.log
    assert "needs a restart: turning TLS on or off" in daemon.log


def test_a_burst_of_reloads_ends_with_the_last_file_and_does_not_spoil_the_exit(
    configured, tmp_path
):
    daemon, _ = configured("")
    for views in range(1, 51):
        (tmp_path / "next").write_text(f"max_views = {views}")
        (tmp_path / "next").replace(tmp_path / "photond.conf")
        daemon.process.send_signal(signal.SIGHUP)
    with daemon.connect() as client:
        client.until(lambda _: client.call("hello")["limits"]["max_views"] == 50)
    daemon.process.send_signal(signal.SIGHUP)
    daemon.stop()


def test_check_judges_the_configuration_and_starts_nothing(tmp_path):
    def check(text):
        (tmp_path / "c").write_text(text)
        command = [BINARIES / "photond", "--check", "--config", tmp_path / "c"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        return done.returncode, done.stderr

    assert check("state = new\nlisten = unix:s") == (0, "")
    assert [each.name for each in tmp_path.iterdir()] == ["c"]
    for text, words in [("threads = x", "line 1"), ("tls_key = c\ntls_certificate = c", "PEM")]:
        status, log = check(text)
        assert status == 2
        assert words in log


def test_lines_have_priorities_only_if_standard_error_is_the_journal(tmp_path):
    with (tmp_path / "log").open("w+") as log:
        status = os.fstat(log.fileno())
        for inode in (status.st_ino, status.st_ino + 1):
            env = os.environ | {"JOURNAL_STREAM": f"{status.st_dev}:{inode}"}
            subprocess.run([BINARIES / "photond", "x"], stderr=log, env=env)
        log.seek(0)
        message = '"x" is not a flag; see --help\n'
        assert log.readlines() == [f"<3>{message}", f"photond: error: {message}"]


@pytest.fixture
def scrape(start_daemon, tmp_path):
    """The metrics after some work."""
    listen = ["--listen", f"unix:{tmp_path}/s", "--listen", "http:127.0.0.1:0"]
    daemon = start_daemon(*listen, "--state", tmp_path / "state")
    name = 'evil"} 1\nforged{a="'
    with daemon.connect() as client:
        client.call("scene.load", scene=name, document=SKY)
        client.call("view.set", scene=name, view=name, width=8, height=4, spp=2)
        client.call("frame.get", view=name, wait=True)
        for width in (8, 1000):  # A small frame and a sliced one, neither of which takes samples.
            client.call("render", scene=name, width=width, height=100, aov="depth")
        client.call("checkpoint.save", view=name, name="kept")
        client.error("view.get", view="absent")
        client.error(name)
        assert (
            get(daemon.addresses[1], "/metrics", headers={"Sec-Fetch-Site": "cross-site"})[0] == 403
        )
        status, text = get(daemon.addresses[1], "/metrics")
    assert status == 200
    return text


def test_metrics_count_the_work_and_hold_no_text_of_a_client(scrape):
    rows = [line.rpartition(" ") for line in scrape.splitlines() if not line.startswith("#")]
    values = {name: float(value) for name, _, value in rows}
    expected = {
        "photond_scenes": 1,
        'photond_views{state="done"}': 1,
        'photond_views{state="rendering"}': 0,
        "photond_jobs": 0,
        'photond_requests_total{outcome="ok"}': 6,
        'photond_requests_total{outcome="not_found"}': 1,
        'photond_requests_total{outcome="unknown_method"}': 1,
        'photond_requests_total{outcome="parse"}': 0,
        "photond_frames_total": 3,
        "photond_samples_total": 8 * 4 * 2,
        "photond_checkpoints_saved_total": 1,
    }
    assert values.items() >= expected.items()
    assert len(values) == len(rows)
    assert values["photond_device_memory_used_bytes"] >= 8 * 4 * 48
    assert "evil" not in scrape
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in re.findall(r"TYPE (\w+)", scrape) if f"`{name}`" not in manual] == []


@pytest.mark.slow
def test_promtool_accepts_the_metrics(scrape):
    need("promtool")
    command = ["promtool", "check", "metrics"]
    done = subprocess.run(command, input=scrape, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
