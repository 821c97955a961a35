"""asset.put with its chunk as raw bytes, on each transport."""

import hashlib
import itertools
import json
import os
import socket

import pytest
from harness import ask_http
from websockets.sync.client import connect

# If the daemon ever read these bytes as requests, the test would see replies too many.
REQUESTS = b'{"id":"leaked","method":"hello"}\n' * 3
MEBIBYTE = 1 << 20


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def request(data, /, method="asset.put", **changes):
    return {"method": method, "params": {"hash": sha256(data), "bytes": len(data)} | changes}


def line(message, end=b"\n"):
    return json.dumps(message).encode() + end


def kind(reply):
    return reply["error"]["data"]["kind"]


def assert_next_reply_is_hello(client):
    client.socket.sendall(line({"id": "next", "method": "hello"}))
    assert client.read()["id"] == "next"


@pytest.fixture
def guarded(start_daemon, tmp_path):
    (tmp_path / "token").write_text("s3cret")
    listen = ["--listen", "tcp:127.0.0.1:0", "--listen", "http:127.0.0.1:0"]
    return start_daemon(*listen, "--token-file", tmp_path / "token")


@pytest.fixture
def web(start_daemon):
    """The host and port of an HTTP listener."""
    daemon = start_daemon("--listen", "http:127.0.0.1:0", "--max-request-bytes", 4 * MEBIBYTE)
    return daemon.address.removeprefix("http:")


def post(host, body):
    response, content = ask_http(host, "POST", "/rpc", body, {"Content-Type": "application/json"})
    return response.status, json.loads(content)


def ask(websocket, *messages):
    for message in messages:
        websocket.send(json.dumps(message) if isinstance(message, dict) else message)
    return json.loads(websocket.recv(60))


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b" \n"])
def test_raw_chunks_and_other_requests_can_be_pipelined(client, end):
    data = b"\n\n " + REQUESTS + os.urandom(3 * MEBIBYTE)
    cuts = [0, 1, 1, 200, 2 * MEBIBYTE, len(data)]
    stream = b""
    for start, stop in itertools.pairwise(cuts):
        put = request(data, offset=start, size=len(data), bytes=stop - start)
        stream += line(put, end) + data[start:stop]
    client.socket.sendall(stream + line({"method": "asset.has", "params": {"hash": sha256(data)}}))
    client.socket.shutdown(socket.SHUT_WR)
    results = [json.loads(reply)["result"] for reply in client.file]
    assert [result["offset"] for result in results] == [*cuts[1:], len(data)]
    assert results[-1]["complete"]


def test_a_file_may_mix_raw_and_base64_chunks_or_be_empty(client):
    client.call("asset.put", hash=sha256(b"hello"), size=5, data="aGVs")
    client.socket.sendall(line(request(b"hello", offset=3, bytes=2)) + b"lo" + line(request(b"")))
    assert client.result()["complete"]
    assert client.result() == {"hash": sha256(b""), "complete": True, "offset": 0}


def test_the_bytes_of_a_refused_request_are_skipped(start_daemon):
    daemon = start_daemon("--max-request-bytes=4096", "--upload-quota-bytes=1000")
    misplaced = {"method": "asset.put", "bytes": len(REQUESTS)}
    with daemon.connect() as client:
        for message, data, expected, cause in [
            (request(REQUESTS, hash="md5:0"), REQUESTS, "invalid_params", "hash"),
            (request(REQUESTS, offsett=0), REQUESTS, "invalid_params", "offsett"),
            (request(REQUESTS, data=""), REQUESTS, "invalid_params", "not both"),
            (request(REQUESTS, size=5), REQUESTS, "invalid_params", "past size"),
            (request(REQUESTS, offset=1), REQUESTS, "conflict", "offset"),
            (request(REQUESTS, hash=sha256(b"")), REQUESTS, "bad_file", "hash"),
            (request(REQUESTS, "asset.putt"), REQUESTS, "unknown_method", "asset.put"),
            (request(REQUESTS, "asset.has"), REQUESTS, "invalid_params", "bytes"),
            (misplaced, REQUESTS, "invalid_params", "params"),
            (request(REQUESTS * 20), REQUESTS * 20, "limit", "upload_quota_bytes"),
            (request(REQUESTS * 30_000), REQUESTS * 30_000, "limit", "max_request_bytes"),
        ]:
            client.socket.sendall(line(message) + data)
            reply = client.read()
            assert (kind(reply), cause in reply["error"]["message"]) == (expected, True)
            assert_next_reply_is_hello(client)
        client.socket.sendall(line([request(REQUESTS)] * 2) + REQUESTS * 2)
        assert [kind(reply) for reply in client.read()] == ["invalid_params"] * 2
        assert_next_reply_is_hello(client)
        assert "either" in client.error("asset.put", hash=sha256(b"")).message


@pytest.mark.parametrize(
    "stream",
    [
        line(request(REQUESTS), b"") + REQUESTS,
        line(request(REQUESTS, bytes=str(len(REQUESTS)))) + REQUESTS,
        line(request(REQUESTS, bytes=-1)) + REQUESTS,
        line(request(REQUESTS, bytes=1.5)) + REQUESTS,
    ],
    ids=["no line break", "text", "negative", "fraction"],
)
def test_the_connection_closes_when_the_end_of_the_bytes_is_unknown(client, stream):
    client.socket.sendall(stream)
    [reply] = map(json.loads, client.file)
    assert reply["error"]["message"].startswith("bytes")


def test_bytes_that_are_cut_short_store_nothing(daemon, client):
    with daemon.connect() as sender:
        sender.socket.sendall(line(request(b"hello")) + b"hel")
        sender.socket.shutdown(socket.SHUT_WR)
        [reply] = map(json.loads, sender.file)
    assert "3 of the 5 bytes" in reply["error"]["message"]
    assert client.call("asset.has", hash=sha256(b"hello"))["offset"] == 0


def test_announced_bytes_count_against_the_request_quota(start_daemon):
    daemon = start_daemon("--request-quota-bytes", MEBIBYTE)
    first, second = os.urandom(700_000), os.urandom(700_000)
    with daemon.connect() as slow, daemon.connect() as client:
        slow.socket.sendall(line({"method": "hello"}) + line(request(first)))
        slow.result()
        client.socket.sendall(line(request(second)) + second)
        assert kind(client.read()) == "out_of_memory"
        slow.socket.sendall(first)
        assert slow.result()["complete"]
        client.socket.sendall(line(request(second)) + second)
        assert client.result()["complete"]


def test_a_shutdown_answers_a_request_that_waits_for_its_bytes(daemon, client):
    client.socket.sendall(line({"method": "hello"}) + line(request(b"hello")) + b"he")
    client.result()
    daemon.stop()
    assert [kind(json.loads(reply)) for reply in client.file] == ["draining"]


@pytest.mark.parametrize("token", [{}, {"token": "wrong"}])
def test_an_unauthenticated_client_is_refused_before_it_sends_its_bytes(guarded, token):
    with guarded.connect() as client:
        client.socket.sendall(line(request(REQUESTS, **token)))
        assert kind(client.read()) == "unauthorized"
        client.socket.sendall(REQUESTS)
        assert_next_reply_is_hello(client)
    host = guarded.addresses[1].removeprefix("http:")
    with connect(f"ws://{host}/ws", proxy=None) as websocket:
        assert kind(ask(websocket, request(REQUESTS, **token))) == "unauthorized"
        assert ask(websocket, REQUESTS, {"id": "next", "method": "hello"})["id"] == "next"
    assert post(host, line(request(REQUESTS, **token)) + REQUESTS)[0] == 401


def test_the_token_may_come_with_the_request_that_announces_the_bytes(guarded):
    data = os.urandom(2 * MEBIBYTE)
    with guarded.connect() as client:
        client.socket.sendall(line(request(data, token="s3cret")) + data)
        assert client.result()["complete"]


def test_over_http_the_bytes_are_the_rest_of_the_body(web):
    for data in [b"", b"\n", REQUESTS, os.urandom(20_000), os.urandom(3 * MEBIBYTE)]:
        status, reply = post(web, line(request(data), b"\r\n") + data)
        assert (status, reply["result"]["complete"]) == (200, True)
    for sent in [b"", b"hell", b"hello\n"]:
        status, reply = post(web, line(request(b"hello")) + sent)
        assert (status, f"has {len(sent)} " in reply["error"]["message"]) == (400, True)
    assert kind(post(web, line({"method": "hello"}) + b"hello")[1]) == "parse"


def test_over_a_websocket_the_bytes_are_the_next_message(web):
    hello = {"id": "next", "method": "hello"}
    data = os.urandom(3 * MEBIBYTE)
    with connect(f"ws://{web}/ws", proxy=None) as websocket:
        assert ask(websocket, request(data), [data[:5], data[5:]])["result"]["complete"]
        assert ask(websocket, request(b""), b"")["result"]["complete"]
        for message, sent, expected in [
            (request(b"hello"), b"hell", "invalid_params"),
            (request(b"hello"), data, "invalid_params"),
            (request(b"hello", bytes="5"), b"hello", "invalid_params"),
            (request(data * 2), data * 2, "limit"),
        ]:
            assert kind(ask(websocket, message, sent)) == expected
            assert ask(websocket, hello)["id"] == "next"
        assert "binary" in ask(websocket, request(b"hello"), hello)["error"]["message"]
        assert ask(websocket)["id"] == "next"
        assert kind(ask(websocket, b"unannounced")) == "parse"
