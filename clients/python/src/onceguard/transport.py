"""JSON over HTTP, on connections that are kept open."""
import json
import socket
import ssl
from collections import deque
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from .errors import Unavailable
from .session import Reply, to_json

MOST_IDLE = 32


class Unanswered(Unavailable):
    """The request may have reached the service."""

    def __init__(self, message: str = "", was_idle: bool = False) -> None:
        super().__init__(message)
        self.was_idle = was_idle
        """An idle connection had been closed, so a new one may well work."""


class UnixConnection(HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)


class Transport:
    def __init__(self, url: str, token: str | None, tls: ssl.SSLContext | None,
                 advice: str) -> None:
        """`advice` ends the error if nothing listens at `url`."""
        self._url, self._advice = urlsplit(url), advice
        is_unix = self._url.scheme == "unix"
        if not (is_unix or self._url.scheme in ("http", "https") and self._url.hostname):
            raise ValueError("the onceguard URL must start with http://, https:// or unix:. "
                             "To open a store in this process, write Client(store=URL).")
        self._prefix = ("" if is_unix else self._url.path.rstrip("/")) + "/v1/claims"
        self._tls = tls or (ssl.create_default_context() if self._url.scheme == "https" else None)
        self._headers = {"Content-Type": "application/json"}
        if token := (token or "").strip():
            # http.client would quote a bad one in its error.
            if not (token.isascii() and token.isprintable()):
                raise ValueError("the onceguard token must be printable ASCII")
            self._headers["Authorization"] = f"Bearer {token}"
        self._idle: deque[HTTPConnection] = deque()

    def post(self, path: str, body: dict[str, Any], timeout: float) -> Reply:
        """For a request that does no harm twice. Raises Unavailable if no answer came, or a 5xx."""
        try:
            return self.post_once(path, body, timeout)
        except Unanswered as error:
            if not error.was_idle:
                raise
        return self.post_once(path, body, timeout)

    def post_once(self, path: str, body: dict[str, Any], timeout: float) -> Reply:
        data = to_json(body)
        connection, was_idle = self._connect(timeout)
        try:
            reply = self._exchange(connection, path, data, timeout)
        except (OSError, HTTPException, ValueError) as error:
            was_idle = was_idle and isinstance(error, (ConnectionError, ssl.SSLEOFError))
            if was_idle:
                self.close()
            raise Unanswered(f"onceguard did not answer: {error}", was_idle) from error
        if reply.status >= 500 and reply.body.get("code") != Unavailable.outcome:
            raise Unanswered(f"onceguard answered {reply.status}")
        if reply.status >= 500:
            raise reply.unavailable()
        return reply

    def close(self) -> None:
        idle, self._idle = self._idle, deque()
        for connection in list(idle):
            connection.close()

    def _connect(self, timeout: float) -> tuple[HTTPConnection, bool]:
        """Also says whether the connection was open before."""
        with suppress(IndexError):
            return self._idle.pop(), True
        connection = self._open()
        connection.timeout = timeout
        try:
            connection.connect()
        except OSError as error:
            connection.close()
            raise Unavailable(f"onceguard cannot be reached: {error}.{self._advice}") from error
        return connection, False

    def _open(self) -> HTTPConnection:
        if self._url.scheme == "unix":
            return UnixConnection(self._url.path)
        if self._url.scheme == "https":
            return HTTPSConnection(self._url.netloc, context=self._tls)
        return HTTPConnection(self._url.netloc)

    def _exchange(self, connection: HTTPConnection, path: str, data: bytes,
                  timeout: float) -> Reply:
        connection.timeout = timeout
        try:
            if connection.sock:
                connection.sock.settimeout(timeout)
            connection.request("POST", self._prefix + path, data, self._headers)
            response = connection.getresponse()
            text = response.read()
        except BaseException:
            connection.close()
            raise
        if len(self._idle) < MOST_IDLE:
            self._idle.append(connection)
        else:
            connection.close()
        is_json = text and "json" in response.getheader("Content-Type", "")
        delay = response.getheader("Retry-After", "")
        return Reply(response.status, json.loads(text) if is_json else {},
                     float(delay) if delay.isdigit() else None)
