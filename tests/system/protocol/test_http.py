"""The HTTP listener: the viewer's files, POST, frames for curl, WebSockets, TLS and the guards."""

import base64
import json
import os
import shutil
import socket
import ssl
import subprocess
import time
from pathlib import Path

import pytest
from harness import ROOT, ask_http
from websockets.exceptions import ConnectionClosedOK, InvalidStatus
from websockets.sync.client import connect

PATIENCE = 60
JSON = {"Content-Type": "application/json"}
SKY = {"environment": {"color": [0.25, 0.5, 1]}}
ENDLESS = {"width": 64, "height": 64, "spp": 2_000_000_000}
LARGE = {"width": 700, "height": 700, "spp": 1, "format": "npy"}


class Site:
    """A daemon with a small scene, on a Unix socket and on HTTP."""

    def __init__(self, daemon, tls=None):
        self.daemon, self.tls = daemon, tls
        self.port = int(daemon.addresses[1].rpartition(":")[2])
        self.host = f"127.0.0.1:{self.port}"
        self.unix = daemon.connect()
        self.unix.call("scene.load", document=SKY)
        self.unix.call("view.set", width=16, height=8, spp=2)

    def ask(self, method, path, body=None, headers=None):
        response, content = ask_http(self.host, method, path, body, headers, self.tls)
        response.body = content
        return response

    def get(self, path, headers=None):
        return self.ask("GET", path, headers=headers)

    def post(self, message, headers=None):
        return self.ask("POST", "/rpc", json.dumps(message), JSON | (headers or {}))

    def websocket(self, path="/ws", **options):
        url = f"{'wss' if self.tls else 'ws'}://{self.host}{path}"
        return connect(url, ssl=self.tls, max_size=None, proxy=None, close_timeout=1, **options)

    def socket(self):
        plain = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        return self.tls.wrap_socket(plain, server_hostname="127.0.0.1") if self.tls else plain


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("there is no openssl")
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out chain.pem"
    subprocess.run(f"{command} {files}".split(), cwd=folder, check=True, capture_output=True)
    return folder / "chain.pem", folder / "key.pem"


@pytest.fixture
def start_site(start_daemon, tmp_path):
    sites = []

    def start(*flags, tls=None, **options):
        listen = ["--listen", f"unix:{tmp_path}/s", "--listen", "http:127.0.0.1:0"]
        sites.append(Site(start_daemon(*listen, *flags, **options), tls))
        return sites[-1]

    yield start
    for site in sites:
        site.unix.close()


@pytest.fixture
def site(start_site):
    return start_site()


@pytest.fixture(params=["plain", "tls"])
def either_site(request, start_site):
    if request.param == "plain":
        return start_site()
    chain, key = request.getfixturevalue("certificate")
    tls = ssl.create_default_context(cafile=chain)
    return start_site("--tls-certificate", chain, "--tls-key", key, tls=tls)


def request(method, /, **params):
    return {"method": method, "params": params}


def call(websocket, method, /, **params):
    websocket.send(json.dumps(request(method, **params)))
    return receive(websocket)


def receive(websocket):
    text = websocket.recv(PATIENCE)
    assert isinstance(text, str)
    return json.loads(text)


def kind(reply):
    return reply["error"]["data"]["kind"]


def failure(response):
    assert response.headers["Content-Type"] == "application/json"
    return response.status, kind(json.loads(response.body))


def raw_post(message):
    body = json.dumps(message)
    head = f"Content-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST /rpc HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n{body}".encode()


def test_the_viewer_is_built_in_and_locked_down(either_site):
    folder = ROOT / "clients" / "web"
    for file in folder.rglob("[!.]*.*"):
        assert either_site.get(f"/{file.relative_to(folder)}").body == file.read_bytes()
    page = either_site.get("/?view=hero")
    assert page.body == (folder / "index.html").read_bytes()
    assert page.headers["Content-Type"].startswith("text/html")
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert either_site.ask("HEAD", "/").headers["Content-Length"] == str(len(page.body))
    assert failure(either_site.get("/../CMakeLists.txt")) == (404, "not_found")


def test_post_takes_a_request_a_batch_or_a_notification(either_site):
    site = either_site
    assert json.loads(site.post({"id": 4, "method": "hello"}).body)["id"] == 4
    strict = {"jsonrpc": "2.0", "method": "hello"}
    slow = strict | request("render", width=200, height=200, spp=8)
    batch = site.post([strict | {"id": 1, "method": "x"}, strict, slow | {"id": 2}])
    assert (batch.status, [reply["id"] for reply in json.loads(batch.body)]) == (200, [1, 2])
    silent = site.post(strict | request("view.set", seed=7))
    assert (silent.status, silent.body, site.unix.call("view.get")["seed"]) == (204, b"", 7)
    file = site.unix.call("render", encoding="binary", **LARGE)["file"]
    assert site.post(request("render", encoding="raw", **LARGE)).body == file
    assert site.post(request("render", encoding="binary", **LARGE)).body.split(b"\n", 1)[1] == file
    padded = site.ask("POST", "/rpc", '{"method":"hello"' + " " * 5_000_000 + "}", JSON)
    assert padded.status == 200


def test_errors_have_fitting_statuses(start_site):
    site = start_site("--max-request-bytes", 2000)
    for response, expected in [
        (site.ask("POST", "/rpc", "{", JSON), (400, "parse")),
        (site.ask("POST", "/rpc", "", JSON), (400, "parse")),
        (site.post(request("helo")), (404, "unknown_method")),
        (site.post(request("view.set", spp=0)), (400, "invalid_params")),
        (site.post(request("render", progress=True)), (400, "invalid_params")),
        (site.post(request("scene.get", scene="x")), (404, "not_found")),
        (site.post(request("scene.get", if_hash="0")), (409, "conflict")),
        (site.post(request("render", timeout=0.05, **ENDLESS)), (504, "timeout")),
        (site.post(request("hello", token="x" * 3_000_000)), (413, "limit")),
        (site.ask("POST", "/rpc", iter([b"{}"]), JSON), (411, "parse")),
        (site.get("/rpc"), (405, "parse")),
        (site.ask("DELETE", "/"), (405, "parse")),
        (site.get("/ws"), (426, "parse")),
        (site.get("/frame.png?qualty=3"), (400, "invalid_params")),
        (site.get("/frame.png?format=npy"), (400, "invalid_params")),
    ]:
        assert failure(response) == expected


def test_a_frame_is_a_file_with_its_parameters_in_the_query(site):
    site.unix.call("view.set", view="7 &", width=5, height=3, spp=1)
    for extension, name, content_type in [
        ("png", "png", "image/png"),
        ("jpg", "jpeg", "image/jpeg"),
        ("hdr", "hdr", "image/vnd.radiance"),
        ("npy", "npy", "application/octet-stream"),
    ]:
        frame = site.get(f"/frame.{extension}?view=7+%26&wait&quality=30")
        expected = site.unix.call("frame.get", view="7 &", format=name, quality=30)
        assert frame.headers["Content-Type"] == content_type
        assert frame.body == base64.b64decode(expected["data"])
    assert site.get("/frame.png?view=12&wait=0").status == 200


@pytest.mark.skipif(not shutil.which("curl"), reason="there is no curl")
def test_curl_works_also_when_it_offers_http2_or_waits_for_leave(site, tmp_path):
    def curl(*words):
        command = ["curl", "--noproxy", "*", "-sSf", "-m", "20", *words]
        return subprocess.run(command, capture_output=True, check=True).stdout

    assert curl("--http2", f"http://{site.host}/frame.png").startswith(b"\x89PNG")
    (tmp_path / "body").write_text('{"method":"hello"' + " " * 2_000_000 + "}")
    post = ["-H", "Content-Type: application/json", "--data-binary", f"@{tmp_path}/body"]
    assert b"version" in curl(*post, "--expect100-timeout", "30", f"http://{site.host}/rpc")


def test_a_websocket_has_one_message_for_each_request_reply_event_and_file(either_site):
    file = either_site.unix.call("render", encoding="binary", **LARGE)["file"]
    with either_site.websocket() as websocket:
        assert call(websocket, "render", encoding="binary", **LARGE)["result"]["bytes"] == len(file)
        assert websocket.recv(PATIENCE) == file
        assert base64.b64decode(call(websocket, "render", **LARGE)["result"]["data"]) == file
        assert kind(call(websocket, "frame.get", encoding="raw")) == "invalid_params"
        for bad in ["", "{", "{}{}", b'{"method":"hello"}']:
            websocket.send(bad)
            assert kind(receive(websocket)) == "parse"
        websocket.send(['[{"id":1,"method"', ':"scene.get"},', '{"id":2,"method":"frame.get"}]'])
        assert [reply["id"] for reply in receive(websocket)] == [1, 2]
        assert call(websocket, "frame.get", progress=True)["method"] == "progress"


def test_a_websocket_keeps_its_order_when_requests_pile_up(either_site):
    with either_site.websocket(max_queue=None) as websocket:
        websocket.send(json.dumps({"id": 0} | request("render", timeout=0.5, **ENDLESS)))
        for number in range(1, 400):
            websocket.send(f'{{"id":{number},"method":"view.get"{" " * 20_000}}}')
        assert [receive(websocket)["id"] for _ in range(400)] == list(range(400))


def test_a_websocket_survives_a_request_that_is_too_long(start_site):
    with start_site("--max-request-bytes", 2000).websocket() as websocket:
        assert (
            "max_request_bytes" in call(websocket, "hello", x="x" * 3_000_000)["error"]["message"]
        )
        assert "result" in call(websocket, "hello")


def test_a_client_that_does_not_read_pauses_only_itself(site):
    batch = [{"id": n} | request("render", **LARGE) for n in range(40)]
    with site.socket() as stalled:
        stalled.sendall(raw_post([*batch, request("view.set", seed=9)]))
        assert stalled.recv(12) == b"HTTP/1.1 200"
        site.unix.until(lambda status: not status["jobs"])
        time.sleep(1)
        assert site.unix.call("view.get")["seed"] == 0
        assert site.get("/frame.png").status == 200


def test_a_hang_up_cancels_the_work(either_site):
    site = either_site
    site.unix.call("view.set", **ENDLESS)
    for message in [
        raw_post(request("render", **ENDLESS)),
        b"GET /frame.png?wait HTTP/1.1\r\n\r\n",
    ]:
        with site.socket() as connection:
            connection.sendall(message)
            site.unix.until(lambda status: status["jobs"])
        site.unix.until(lambda status: not status["jobs"], 10)
    with site.websocket() as websocket:
        websocket.send(json.dumps(request("render", **ENDLESS)))
        site.unix.until(lambda status: status["jobs"])
    site.unix.until(lambda status: not status["jobs"] and status["connections"] == 1, 10)


def test_nonsense_harms_no_one(either_site):
    for junk in [
        b"\x16\x03\x01\x00\x05hello",
        b"CONNECT localhost:1 HTTP/1.1\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        b"GET / HTTP/1.1\r\nUpgrade: other\r\n\r\n",
        b"GET /ws HTTP/1.1\r\nUpgrade: websocket\r\n\r\n",
        b"GET / HTTP/1.1\r\nCookie: " + b"x" * 40_000 + b"\r\n\r\n",
        b"POST /rpc HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: -5\r\n\r\n",
        raw_post(request("hello")) * 3,
        b"GET /frame.png HTTP/1.1\r\n\r\n" * 3,
    ]:
        with either_site.socket() as connection:
            connection.sendall(junk)
            assert either_site.get("/").status == 200
    either_site.unix.until(lambda status: status["connections"] == 1, 10)


def test_the_token_guards_all_but_the_viewer_and_hello(start_site, tmp_path):
    (tmp_path / "token").write_text("s3cret\n")
    site = start_site("--token-file", tmp_path / "token", "--log-level", "debug")
    right, wrong = {"Authorization": "Bearer s3cret"}, {"Authorization": "Bearer s3cret2"}
    assert site.get("/").status == site.post(request("hello")).status == 200
    for headers in [None, wrong]:
        assert failure(site.get("/frame.png", headers)) == (401, "unauthorized")
        assert failure(site.post(request("status"), headers)) == (401, "unauthorized")
    assert failure(site.post(request("hello", token="x" * 2**20))) == (401, "unauthorized")
    assert site.get("/frame.png?token=s3cret").status == 401
    assert site.get("/frame.png", right).status == site.post(request("status"), right).status == 200
    assert site.post(request("status", token="s3cret")).status == 200
    with site.websocket() as websocket:
        assert kind(call(websocket, "status")) == "unauthorized"
        assert kind(call(websocket, "hello", token="x" * 2**20)) == "limit"
        websocket.send(json.dumps(request("hello", token="s3cret")))
        websocket.send('{"method":"status"' + " " * 3_000_000 + "}")
        assert receive(websocket)["result"]["authenticated"]
        assert "result" in receive(websocket)
    with site.websocket(additional_headers=right) as websocket:
        assert "result" in call(websocket, "status")
    with pytest.raises(InvalidStatus, match="401"):
        site.websocket(additional_headers=wrong).close()
    site.daemon.stop()
    assert "s3cret" not in site.daemon.log


def test_only_known_names_are_hosts(start_site):
    site = start_site("--allowed-hosts", "a.test, b.test")
    for host in ["localhost", "LOCALHOST:1", "[::1]:80", socket.gethostname(), "b.test:8"]:
        assert site.get("/", {"Host": host}).status == 200
    for host in ["other.test", "localhost.other.test", "127.0.0.1.other.test", "x" * 3000]:
        assert failure(site.get("/", {"Host": host})) == (403, "forbidden")
        assert site.post(request("shutdown"), {"Host": host}).status == 403


def test_another_site_cannot_drive_it(start_site):
    site = start_site("--allowed-origins", "https://tools.test")
    for origin in ["null", "http://other.test", "http://127.0.0.1:1", "http://tools.test"]:
        assert failure(site.post(request("shutdown"), {"Origin": origin})) == (403, "forbidden")
        with pytest.raises(InvalidStatus, match="403"):
            site.websocket(origin=origin).close()
    for simple in [
        "text/plain",
        "application/x-www-form-urlencoded",
        "text/plain;application/json",
    ]:
        assert site.post(request("shutdown"), {"Content-Type": simple}).status == 415
    for headers in [
        {"Sec-Fetch-Site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"User-Agent": "Mozilla/5.0 (KHTML, like Gecko)"},
    ]:
        assert site.get("/frame.png", headers).status == 403
        assert site.get("/", headers).status == 200
    for fetched_by in ["same-origin", "none"]:
        headers = {"Sec-Fetch-Site": fetched_by, "User-Agent": "Gecko/20100101"}
        assert site.get("/frame.png", headers).status == 200
    for origin in [f"http://{site.host}", "https://tools.test"]:
        with site.websocket(origin=origin) as websocket:
            assert "result" in call(websocket, "status")
    friend = {"Origin": "https://tools.test", "Sec-Fetch-Site": "cross-site"}
    for response in [
        site.ask("OPTIONS", "/rpc", None, friend),
        site.post(request("hello"), friend),
    ]:
        assert response.status in (200, 204)
        assert response.headers["Access-Control-Allow-Origin"] == "https://tools.test"


def test_http_counts_towards_max_connections(start_site):
    site = start_site("--max-connections", 2)
    with site.websocket():
        assert failure(site.get("/")) == (503, "limit")


def test_a_shutdown_answers_what_is_owed_and_waits_for_no_idler(either_site):
    site = either_site
    with site.websocket() as websocket, site.socket(), site.socket() as waiting:
        waiting.sendall(raw_post(request("render", **ENDLESS)))
        site.unix.until(lambda status: status["jobs"])
        assert site.post(request("shutdown")).status == 200
        assert waiting.recv(12) == b"HTTP/1.1 503"
        with pytest.raises(ConnectionClosedOK, match="1001"):
            websocket.recv(PATIENCE)
        assert site.daemon.process.wait(5) == 0


@pytest.mark.parametrize("either_site", ["tls"], indirect=True)
def test_no_session_ticket_crosses_a_clients_first_request(either_site):
    with either_site.socket() as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b" 200 " in connection.recv(999)
        assert (connection.version(), connection.session.has_ticket) == ("TLSv1.3", False)


def test_bad_settings_stop_it_with_the_cause(binaries, certificate):
    chain, key = certificate
    local = ["--listen", "http:127.0.0.1:0"]
    for flags, words in [
        (["--listen", "http:0.0.0.0:0"], "--token-file"),
        (["--listen", "http://localhost:0"], "http:HOST:PORT"),
        ([*local, "--tls-key", key], "tls_certificate"),
        ([*local, "--tls-certificate", chain, "--tls-key", key.parent / "no"], "No such file"),
        ([*local, "--tls-certificate", key, "--tls-key", chain], "matching pair"),
        ([*local, "--allowed-origins", "null"], "not an origin"),
        ([*local, "--allowed-hosts", "a.test:80"], "no port"),
    ]:
        command = [binaries / "photond", "--device", "cpu", *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode in (1, 2)
        assert words in done.stderr
        assert "Sanitizer" not in done.stderr


def test_the_library_and_its_plug_in_can_be_carried_together(start_site, tmp_path):
    def libraries(site):
        maps = Path(f"/proc/{site.daemon.process.pid}/maps").read_text()
        return {Path(line.split()[-1]) for line in maps.splitlines() if "libwebsockets" in line}

    first = start_site()
    carried = {Path(shutil.copy(library, tmp_path)) for library in libraries(first)}
    first.daemon.stop()
    search = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    second = start_site(env={"LD_LIBRARY_PATH": search})
    assert libraries(second) == carried
    assert second.get("/").status == 200
