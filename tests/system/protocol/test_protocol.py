"""The wire: framing, envelopes, errors, and stock clients."""

import io
import json
import socket
import subprocess

import jsonschema
import pytest
from documents import BALL, ENDLESS, SMALL
from films import film, upload
from harness import ROOT, Client
from PIL import Image


def exchange(daemon, data):
    """Sends, half-closes, and returns all that comes back."""
    with daemon.connect() as client:
        client.socket.sendall(data)
        client.socket.shutdown(socket.SHUT_WR)
        return client.file.read()


def replies(daemon, data):
    return [json.loads(line) for line in exchange(daemon, data).splitlines()]


def kinds(messages):
    return [m["error"]["data"]["kind"] if "error" in m else "ok" for m in messages]


def netcat(address, text):
    scheme, _, rest = address.partition(":")
    command = ["nc", "-NU", rest] if scheme == "unix" else ["nc", "-N", *rest.split(":")]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_three_netcat_lines_give_a_picture_of_sponza(request, start_daemon, scenes, device):
    if device == "cuda":
        request.getfixturevalue("gpu")
    address = start_daemon("--assets", scenes, "--device", device).address
    load = '{"method":"scene.load","params":{"path":"bench/sponza/sponza.gltf"}}\n'
    move = '{"method":"camera.set","params":{"position":[-11,2,0],"target":[-3,3,0],"fov":60}}\n'
    assert json.loads(netcat(address, load))["result"]["triangles"] == 262205
    assert json.loads(netcat(address, move))["result"]["up"] == [0, 1, 0]
    png = netcat(address, '{"method":"frame.get","params":{"encoding":"raw"}}\n')
    picture = Image.open(io.BytesIO(png)).convert("L")
    assert picture.size == (1280, 720)
    small = picture.resize((16, 9), Image.Resampling.BOX)
    assert small.getpixel((8, 0)) > 4 * small.getpixel((1, 4))  # The sky, and a shaded arch.


def test_netcat_works_over_tcp(start_daemon):
    address = start_daemon("--listen", "tcp:127.0.0.1:0").address
    assert json.loads(netcat(address, '{"method":"hello"}'))["result"]["protocol"] == 1


def test_a_stock_json_rpc_library_can_call_and_batch(client):
    rpc = pytest.importorskip("jsonrpcclient")

    def send(message):
        client.socket.sendall(json.dumps(message).encode())
        return rpc.parse(client.read())

    assert send(rpc.request("hello")).result["device"] == "cpu"
    assert send(rpc.request("helo")).code == -32601
    batch = [
        rpc.notification("scene.load", {"document": BALL}),
        rpc.request("render", SMALL, id="picture"),
        rpc.request("view.set", {"spp": 0}, id="bad"),
    ]
    picture, bad = send(batch)
    assert (picture.id, picture.result["spp"], bad.id, bad.code) == ("picture", 4, "bad", -32602)


def test_json_rpc_edge_cases_follow_the_specification(daemon):
    quiet = b'{"jsonrpc":"2.0","method":"nope"}[{"jsonrpc":"2.0","method":"hello"}]'
    assert exchange(daemon, quiet) == b""
    empty, pair, no_method, junk = replies(daemon, b'[]\n[1,2]\n{"jsonrpc":"2.0","method":1}\n{]')
    assert [m["error"]["code"] for m in (empty, *pair, no_method, junk)] == [-32600] * 4 + [-32700]
    assert all(m["jsonrpc"] == "2.0" and m["id"] is None for m in (empty, *pair, no_method, junk))


@pytest.mark.parametrize("value", [0, -1.5, "é\n", None, 5000000000000001, 2**70 + 1])
def test_the_id_comes_back_unchanged(daemon, value):
    assert replies(daemon, json.dumps({"id": value, "method": "hello"}).encode())[0]["id"] == value


def test_requests_may_be_typed_loosely(daemon):
    data = b'\xef\xbb\xbf{"method":"hello"}\r\n\r\n{\n  "method":\n "hello"\n}\n{"method":"hello"}'
    assert kinds(replies(daemon, data)) == ["ok"] * 3


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        (b"hello", "parse", "JSON object"),
        (b"{'method':'hello'}", "parse", "column 2"),
        (b'{"method":"hello"', "parse", "expected ',' or '}'"),
        (b'{"method":"a","method":"b"}', "parse", "twice"),
        (b'{"method":"\xff"}', "parse", "UTF-8"),
        (b"[" * 1000, "limit", "max_nesting"),
        (b'{"method":"scene.lod"}', "unknown_method", '"scene.load"'),
        (b'{"method":"render","spp":1}', "invalid_params", 'inside "params"'),
        (b'{"method":"render","params":[1]}', "invalid_params", "by name"),
        (b'{"method":"render","params":{"bounces":1}}', "invalid_params", '"max_bounces"'),
        (b'{"method":"render","params":{"width":1.5}}', "invalid_params", "from 1 to 65500"),
        (b'{"method":"render","params":{"format":"gif"}}', "invalid_params", '"png", "jpeg"'),
        (b'{"method":"render","params":{"camera":{"up":[1]}}}', "invalid_params", "camera.up"),
        (b'{"method":"render"}', "not_found", 'scene "default"'),
    ],
)
def test_a_bad_request_gets_one_error_and_the_next_works(daemon, text, kind, words):
    answers = replies(daemon, text + b'\n{"method":"hello"}\n')
    assert kinds(answers) == [kind, "ok"]
    assert words in answers[0]["error"]["message"]


def test_an_oversized_request_names_the_limit(start_daemon):
    daemon = start_daemon("--max-request-bytes", 2000)
    answers = replies(daemon, b'{"id":"%s"}\n{"method":"hello"}' % (b"x" * 300_000))
    assert kinds(answers) == ["limit", "ok"]
    assert "max_request_bytes" in answers[0]["error"]["message"]


def test_http_is_refused_before_its_body_is_read(daemon):
    assert kinds(replies(daemon, b'POST / HTTP/1.1\r\n\r\n{"method":"shutdown"}\n')) == ["parse"]


def test_pipelined_requests_are_answered_in_order_after_a_half_close(daemon):
    requests = [{"method": "scene.load", "params": {"document": BALL}}]
    requests += [{"method": "render", "params": SMALL}, {"method": "status"}] * 100
    requests += [{"method": "hello", "params": {"token": "x" * 100_000}}]
    data = "".join(json.dumps({"id": i, **r}) for i, r in enumerate(requests))
    answers = replies(daemon, data.encode())
    assert [a["id"] for a in answers] == list(range(len(requests)))
    assert set(kinds(answers)) == {"ok"}


def test_a_client_that_does_not_read_holds_up_no_one(daemon, client):
    client.call("scene.load", document=BALL)
    client.call("view.set", width=500, height=500, spp=1, max_bounces=0)
    with daemon.connect() as deaf:
        for _ in range(8):
            deaf.send("frame.get", format="npy", encoding="binary")
        assert client.call("render", **SMALL)["done"]
        assert [deaf.result()["bytes"] for _ in range(8)] == [128 + 500 * 500 * 12] * 8


def start_endless(client, **more):
    client.send("render", **ENDLESS, progress=True, **more)
    event = client.read()
    assert (event["method"], event["params"]["target_spp"]) == ("progress", ENDLESS["spp"])


def test_a_job_can_be_cancelled_from_another_connection(daemon, client):
    client.call("scene.load", document=BALL)
    with daemon.connect() as worker:
        start_endless(worker, job="long")
        assert [job["job"] for job in client.call("status")["jobs"]] == ["long"]
        assert client.error("render", job="long").kind == "conflict"
        client.call("cancel", job="long")
        assert worker.error("hello").kind == "cancelled"
    assert client.error("cancel", job="long").kind == "not_found"
    assert client.error("render", **ENDLESS, timeout=0.05).kind == "timeout"


def test_a_hang_up_cancels_the_work_that_it_waited_for(daemon, client):
    client.call("scene.load", document=BALL)
    with daemon.connect() as worker:
        worker.send("render", **ENDLESS)
        client.until(lambda status: status["jobs"])
    client.until(lambda status: not status["jobs"] and status["connections"] == 1)


def test_shutdown_answers_those_who_wait(daemon, client):
    client.call("scene.load", document=BALL)
    with daemon.connect() as worker:
        start_endless(worker)
        client.call("shutdown")
        assert worker.read_reply()["error"]["data"] == {"kind": "draining", "retryable": True}
    assert daemon.process.wait(60) == 0


def test_draining_finishes_jobs_and_takes_no_more(daemon, client):
    client.call("scene.load", document=BALL)
    with daemon.connect() as worker, daemon.connect() as blocker:
        start_endless(blocker, job="blocker")
        start_endless(worker, time_limit=0.2)
        client.call("shutdown", drain=True)
        assert client.error("render").kind == "draining"
        assert worker.result()["done"]
        client.call("cancel", job="blocker")
    assert daemon.process.wait(60) == 0


def test_a_token_guards_tcp_but_not_unix_sockets(start_daemon, tmp_path):
    (tmp_path / "token").write_bytes(b"open sesame\r\n")
    listen = ["--listen", "tcp:127.0.0.1:0", "--listen", f"unix:{tmp_path}/s"]
    daemon = start_daemon(*listen, "--token-file", tmp_path / "token", "--log-level", "debug")
    with daemon.connect() as remote, Client(daemon.addresses[1]) as local:
        assert not remote.call("hello")["authenticated"]
        assert remote.error("status").kind == "unauthorized"
        assert remote.error("status", token="open").kind == "unauthorized"
        assert remote.call("status", token="open sesame")["connections"] >= 1
        assert remote.call("hello")["authenticated"]
        assert local.call("hello")["authenticated"]
    daemon.stop()
    assert "sesame" not in daemon.log


def test_every_example_runs_and_its_result_is_as_described(start_daemon, tmp_path):
    with start_daemon("--state", tmp_path).connect() as client:
        run_every_example(client)


def run_every_example(client):
    commands = json.loads((ROOT / "protocol" / "commands.json").read_text())["commands"]
    methods = client.call("rpc.discover")["methods"]
    assert [method["name"] for method in methods] == list(commands)
    overview = client.call("help")["text"]
    for method in methods:
        name, schema = method["name"], method["result"]["schema"]
        assert name in overview
        assert all(p["name"] in client.call("help", method=name)["text"] for p in method["params"])
        if name == "cancel":
            assert client.error(name, **commands[name]["example"]).kind == "not_found"
            continue
        example = commands[name]["example"]
        if name == "film.merge":
            example = {**example, "films": [upload(client, film(client, **SMALL))]}
        result = client.call(name, **example)
        result.pop("file", None)  # The harness keeps a reply's bytes there.
        jsonschema.validate(result, {**schema, "additionalProperties": False})


def test_the_reference_page_is_up_to_date(binaries):
    page = subprocess.run([binaries / "photond", "--reference"], capture_output=True, check=True)
    assert page.stdout == (ROOT / "docs" / "reference.md").read_bytes(), "run ./dev docs"
