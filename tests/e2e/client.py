"""HTTP clients for tests: a whole request, or a connection written byte by byte."""
import http.client
import json
import socket
from dataclasses import dataclass


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def outcome(self):
        return self.headers["Onceguard-Outcome"]

    @property
    def verdict(self):
        """Such as (201, "executed")."""
        return self.status, self.outcome

    def json(self):
        return json.loads(self.body)


def send(port, method, target, body=None, headers=None, timeout=30, tls=None):
    """A dict or list is sent as JSON. A header whose value is None is left out."""
    if isinstance(body, (dict, list)):
        body = json.dumps(body)
    connection = (http.client.HTTPSConnection("127.0.0.1", port, timeout=timeout, context=tls)
                  if tls else http.client.HTTPConnection("127.0.0.1", port, timeout=timeout))
    try:
        connection.request(
            method, target, body.encode() if isinstance(body, str) else body,
            {name: value for name, value in (headers or {}).items() if value is not None})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


class Wire:
    """A connection that sends exactly the bytes it is given."""

    def __init__(self, port, tls=None):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.reader = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.reader.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)
        return self

    def read_head(self):
        line = self.reader.readline()
        assert line.startswith(b"HTTP/1.1 "), f"not an answer: {line!r}"
        return Answer(int(line.split()[1]), http.client.parse_headers(self.reader), b"")

    def read_chunk(self):
        piece = self.reader.read(int(self.reader.readline(), 16))
        assert self.reader.readline() == b"\r\n"
        return piece

    def read_answer(self):
        answer = self.read_head()
        if answer.headers["Transfer-Encoding"]:
            answer.body = b"".join(iter(self.read_chunk, b""))
        elif answer.status >= 200 and answer.status not in (204, 304):
            answer.body = self.reader.read(int(answer.headers["Content-Length"] or -1))
        return answer

    def is_at_end(self):
        return self.reader.read(1) == b""
