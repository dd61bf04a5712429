"""The answers of Starlette, FastAPI, Django, Django REST framework, Flask and aiohttp.

Only a framework that the program has imported is looked at. Classes are named one by one, since an
HTTP client's error also has a status, and proves nothing about the work.
"""
import functools
import inspect
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

STATUS_ATTRIBUTES = {
    ("starlette.exceptions", "HTTPException"): "status_code",
    ("starlette.responses", "Response"): "status_code",
    ("django.http.response", "HttpResponseBase"): "status_code",
    ("rest_framework.exceptions", "APIException"): "status_code",
    ("werkzeug.exceptions", "HTTPException"): "code",
    ("werkzeug.wrappers.response", "Response"): "status_code",
    ("aiohttp.web_response", "StreamResponse"): "status",
}
ALWAYS_4XX = [
    ("fastapi.exceptions", "RequestValidationError"),
    ("django.http.response", "Http404"),
    ("django.core.exceptions", "BadRequest"),
    ("django.core.exceptions", "PermissionDenied"),
    ("django.core.exceptions", "SuspiciousOperation"),
]
INJECTING = "starlette.responses"
"""Without this module, no call has an Injected response."""
STARLETTE = ("starlette.responses", "fastapi.responses")
DJANGO = ("django.http.response",)
REST_FRAMEWORK = ("rest_framework.response",)
WERKZEUG = ("werkzeug.wrappers.response", "flask.wrappers")


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


@functools.lru_cache(1024)
def may_be_4xx(kind: type) -> bool:
    """Whether `returns_4xx` has to look at a result of this class."""
    return kind is tuple or any(issubclass(kind, getattr(sys.modules.get(module), name, ()))
                                for module, name in [*STATUS_ATTRIBUTES, *ALWAYS_4XX])


def is_4xx(ending: Any) -> bool:
    """Whether a web framework answers this exception or return value with a 4xx."""
    for (module, name), attribute in STATUS_ATTRIBUTES.items():
        if _is_a(ending, module, name):
            return getattr(ending, attribute) in range(400, 500)
    return any(_is_a(ending, *kind) for kind in ALWAYS_4XX)


def returns_4xx(result: Any, function: Any, injected: "Injected") -> bool:
    # FastAPI sends a response that is returned as it is.
    if injected.changes() and not _is_a(result, "starlette.responses", "Response"):
        return is_4xx(injected.response)
    return is_4xx(result) or _is_flask_4xx(result, function)


def _is_flask_4xx(result: Any, function: Any) -> bool:
    """Whether a Flask view returned `body, 4xx`. From any other function that is just a pair."""
    flask = sys.modules.get("flask")
    if not (flask and type(result) is tuple and len(result) > 1 and flask.has_request_context()):
        return False
    view = flask.current_app.view_functions.get(flask.request.endpoint)
    view = getattr(getattr(view, "view_class", None), flask.request.method.lower(), view)
    return result[1] in range(400, 500) and inspect.unwrap(view) is inspect.unwrap(function)


class Injected:
    """The `response: Response` parameter on which a FastAPI route sets its status and headers."""

    def __init__(self, arguments: Iterable[object]) -> None:
        self.response: Any = next(
            (one for one in arguments if _is_a(one, INJECTING, "Response")), None)
        if self.response is not None:
            self._status = self.response.status_code
            self._headers = list(self.response.raw_headers)

    def changes(self) -> dict[str, Any] | None:
        """What the work has set. Dependencies set theirs again for a duplicate."""
        if self.response is None:
            return None
        status = self.response.status_code
        added = _kept(_texts(
            [header for header in self.response.raw_headers if header not in self._headers]))
        if status == self._status and not added:
            return None
        return {"status": status, "headers": added}

    def apply(self, changes: dict[str, Any]) -> None:
        if self.response is None:
            return
        self.response.status_code = changes["status"]
        for name in {name for name, _ in changes["headers"]}:
            del self.response.headers[name]
        for name, value in changes["headers"]:
            self.response.headers.append(name, value)


def _texts(headers: list[tuple[bytes, bytes]]) -> list[list[str]]:
    return [[name.decode("latin-1"), value.decode("latin-1")] for name, value in headers]


def _kept(headers: Iterable[Sequence[str]]) -> list[list[str]]:
    """A cookie may be a session, and a replay goes to anyone who has the key."""
    return [[name, value] for name, value in headers if name.lower() != "set-cookie"]


def take_apart(response: Any) -> dict[str, Any] | None:
    """None unless it is a whole response, of one of a framework's own classes."""
    module = type(response).__module__
    if module in STARLETTE and hasattr(response, "body"):
        return {"status": response.status_code, "headers": _kept(_texts(response.raw_headers)),
                "body": bytes(response.body)}
    if module in WERKZEUG and response.is_sequence:
        return {"status": response.status, "headers": _kept(response.headers),
                "body": response.get_data()}
    if module in DJANGO and hasattr(response, "content"):
        content = {"body": response.content}
    elif module in REST_FRAMEWORK and not response.template_name:
        # It is rendered only after the view has returned.
        from rest_framework.utils.encoders import JSONEncoder
        content = {"data": json.loads(json.dumps(response.data, cls=JSONEncoder)),
                   "content_type": response.content_type}
    else:
        return None
    return {"status": response.status_code, "headers": _kept(response.items()), **content}


def put_together(kind: Any, parts: dict[str, Any]) -> Any:
    module, response = kind.__module__, kind.__new__(kind)
    if module in WERKZEUG:
        return kind(parts["body"], parts["status"], list(map(tuple, parts["headers"])))
    if module in STARLETTE:
        sys.modules["starlette.responses"].Response.__init__(response)
        response.status_code, response.body = parts["status"], parts["body"]
        response.raw_headers = [(name.encode("latin-1"), value.encode("latin-1"))
                                for name, value in parts["headers"]]
        return response
    if module in DJANGO:
        sys.modules[module].HttpResponse.__init__(response, parts["body"], status=parts["status"])
    elif module in REST_FRAMEWORK:
        response = kind(parts["data"], parts["status"], content_type=parts["content_type"])
    else:
        raise TypeError(f"{kind.__name__} is no response")
    del response["Content-Type"]
    for name, value in parts["headers"]:
        response[name] = value
    return response
