"""Requests past a limit, and many clients at once."""

import contextlib
import json
import resource

import numpy as np
import pytest
from documents import BALL, SMALL
from harness import Client

MEGABYTE = 1 << 20


def test_limits_on_scenes_views_and_connections_name_their_setting(start_daemon):
    daemon = start_daemon("--max-scenes", 1, "--max-views", 1, "--max-connections", 1)
    with daemon.connect() as client:
        client.call("scene.load", document={})
        client.call("view.set", width=1, height=1)
        assert "max_scenes" in client.error("scene.load", scene="b", document={}).message
        assert "max_views" in client.error("view.set", view="b").message
        with daemon.connect() as second:
            assert "max_connections" in second.read()["error"]["message"]


def test_objects_and_pixels_name_their_setting(start_daemon):
    with start_daemon("--max-objects", 2, "--max-pixels", 100).connect() as client:
        balls = {"objects": {key: {"sphere": {}} for key in "ab"}}
        client.call("scene.load", document=balls)
        client.call("render", width=10, height=10, spp=1)
        for error, setting in [
            (client.error("scene.edit", patch={"objects": {"c": {}}}), "max_objects (2)"),
            (client.error("render", width=101, height=1), "max_pixels (100)"),
            (client.error("view.set", width=1, height=101), "max_pixels (100)"),
        ]:
            assert (error.kind, setting in error.message) == ("limit", True), error.message


def refusal(client, text):
    client.socket.sendall(text + b"\n")
    error = client.read()["error"]
    return error["data"]["kind"], error["message"]


def test_requests_share_a_quota_of_memory(start_daemon):
    daemon = start_daemon("--request-quota-bytes", 4 * MEGABYTE)
    text = json.dumps({"method": "hello", "params": {"token": "x" * (MEGABYTE // 2)}}).encode()
    with daemon.connect() as client:
        kind, message = refusal(client, b"[" + b"0," * 100_000 + b"0]")  # Far larger when parsed.
        assert (kind, "request_quota_bytes" in message) == ("limit", True)
        with daemon.connect() as hog:
            hog.socket.sendall(b'["' + b"x" * (7 * MEGABYTE // 2))
            kind, message = refusal(client, text)
            assert (kind, "request_quota_bytes" in message) == ("out_of_memory", True)
            client.call("status")
        client.until(lambda status: status["connections"] == 1)
        client.socket.sendall(text)
        assert "result" in client.read()


def test_past_the_quota_for_replies_those_who_do_not_read_are_closed(start_daemon):
    daemon = start_daemon("--reply-quota-bytes", MEGABYTE)
    large = {"width": 512, "height": 512, "spp": 1}
    with daemon.connect() as client, daemon.connect() as deaf:
        client.call("scene.load", document={"environment": {"color": [1, 1, 1]}})
        deaf.send("render", **large, format="npy")
        client.until(lambda status: status["connections"] == 1)
        assert (client.picture(**large) == 1).all()
    assert "reply_quota_bytes" in daemon.log


@pytest.mark.slow  # A sanitizer's own memory would count.
def test_refusals_need_little_memory(start_daemon):
    daemon = start_daemon("--threads", 2, "--request-quota-bytes", 100 * MEGABYTE)
    with daemon.connect() as client:
        client.call("scene.load", document=BALL)
        before = client.picture(**SMALL)
        most = daemon.memory("VmData") + 256 * MEGABYTE
        resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (most, -1))
        for text, setting in [
            (b'["' + b"x" * (300 * MEGABYTE) + b'"]', "max_request_bytes"),
            (b"[" + b"0," * (20 * MEGABYTE) + b"0]", "request_quota_bytes"),
            (b"[" * MEGABYTE, "max_nesting"),
            (b'{"method":"render","params":{"width":60000,"height":60000}}', "max_pixels"),
        ]:
            kind, message = refusal(client, text)
            assert (kind, setting in message) == ("limit", True), message
        upload = {"hash": "sha256:" + "0" * 64, "data": "", "size": 1 << 40}
        assert "max_upload_bytes" in client.error("asset.put", **upload).message
        assert client.error("render", width=8000, height=8000).kind == "out_of_memory"
        np.testing.assert_array_equal(client.picture(**SMALL), before)


def test_a_thousand_clients_at_once_each_get_their_own_picture(start_daemon, tmp_path):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    daemon = start_daemon("--listen", f"unix:{tmp_path}/p.sock", "--listen", "tcp:127.0.0.1:0")
    with daemon.connect() as first:
        first.call("scene.load", document=BALL)
        requests = [{"width": 4, "height": 4, "spp": 1, "seed": seed} for seed in range(7)]
        expected = [first.call("render", **request, format="npy")["data"] for request in requests]
        descriptors = daemon.count("fd")
        with contextlib.ExitStack() as stack:
            crowd = [stack.enter_context(Client(daemon.addresses[i % 2])) for i in range(1000)]
            first.until(lambda status: status["connections"] == 1001)
            for i, client in enumerate(crowd):
                client.send("render", **requests[i % 7], format="npy")
            for i, client in enumerate(crowd):
                assert client.result()["data"] == expected[i % 7]
        first.until(lambda _: daemon.count("fd") == descriptors)


def test_a_daemon_that_is_out_of_descriptors_serves_again_when_some_close(daemon, client):
    client.call("status")
    most = daemon.count("fd") + 4
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(daemon.connect())
        client.until(lambda status: status["connections"] > 1)
    client.until(lambda status: status["connections"] == 1)
    with daemon.connect() as late:
        assert late.call("status")["connections"] == 2
