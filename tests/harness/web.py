"""One HTTP request, on a connection of its own."""

import contextlib
import http.client
import ssl

PATIENCE = 60


def ask_http(
    host: str,
    method: str,
    path: str,
    body: str | bytes | None = None,
    headers: dict[str, str] | None = None,
    tls: ssl.SSLContext | None = None,
) -> tuple[http.client.HTTPResponse, bytes]:
    connection = (
        http.client.HTTPSConnection(host, timeout=PATIENCE, context=tls)
        if tls
        else http.client.HTTPConnection(host, timeout=PATIENCE)
    )
    with contextlib.closing(connection):
        connection.request(method, path, body, headers or {})
        with connection.getresponse() as response:
            return response, response.read()
