"""libonceguard.so, as a program in another language would bind it."""
import ctypes
import json
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace

import pytest

from rig import BUILD

PATH = BUILD / "libonceguard.so"
ENDINGS = ["complete", "release", "abandon", "not-started"]
LEASE_LOST, LOG = 1, 2


class Answer(ctypes.Structure):
    _fields_ = [("tag", c_uint64), ("status", c_int), ("json", c_char_p), ("json_size", c_size_t),
                *((name, c_char_p) for name in "id owner step_key code detail result".split()),
                ("result_size", c_size_t), ("retry_after_ms", c_int64)]


def load():
    library, answer, to = ctypes.CDLL(str(PATH)), POINTER(Answer), [c_void_p, c_uint64]
    for name, result, *arguments in [
            ("answer_free", None, answer), ("version", c_char_p),
            ("open", answer, c_char_p, c_char_p, POINTER(c_void_p)),
            ("check", answer, c_void_p, c_int64), ("watch", None, c_void_p, c_void_p),
            ("flush", c_int, c_void_p, c_int64), ("close", None, c_void_p),
            ("claim", answer, c_void_p, c_char_p, c_size_t, *to),
            ("end", answer, c_void_p, c_char_p, c_char_p, c_int, c_char_p, c_size_t, *to),
            ("resolve", answer, c_void_p, c_char_p, c_char_p, c_size_t, *to),
            ("lease_left", c_int64, c_void_p, c_char_p),
            ("queue_new", c_void_p), ("queue_fd", c_int, c_void_p),
            ("queue_next", answer, c_void_p, c_int64),
            ("queue_stop", None, c_void_p), ("queue_free", None, c_void_p)]:
        function = library[f"onceguard_{name}"]
        function.restype, function.argtypes = result, arguments
        setattr(library, name, function)
    return library


# A build with a sanitizer cannot be loaded into Python.
if PATH.parent.name in ("asan", "tsan"):
    pytest.skip("needs a plain build", allow_module_level=True)
lib = load()


def taken(pointer):
    if not pointer:
        return None
    fields = {name: getattr(pointer[0], name) for name, _ in Answer._fields_}
    lib.answer_free(pointer)
    answer = SimpleNamespace(**{name: value.decode() if isinstance(value, bytes) else value
                                for name, value in fields.items()})
    answer.body = json.loads(answer.json or "{}")
    return answer


class CannotOpen(Exception):
    pass


class Store:
    def __init__(self, url, **options):
        self.handle = c_void_p()
        if failure := taken(lib.open(url.encode(), json.dumps(options).encode(), self.handle)):
            raise CannotOpen(f"{failure.status} {failure.detail}")

    def claim(self, key, queue=None, tag=0, **fields):
        body = json.dumps({"group": "g", "key": key, **fields}).encode()
        return taken(lib.claim(self.handle, body, len(body), queue, tag))

    def end(self, grant, ending, result=None, queue=None, tag=0):
        result = result and result.encode()
        return taken(lib.end(self.handle, grant.id.encode(), grant.owner.encode(),
                             ENDINGS.index(ending), result, len(result or ""), queue, tag))

    def resolve(self, refusal, **finding):
        body = json.dumps({"attempt_id": refusal.body["attempt_id"], **finding}).encode()
        return taken(lib.resolve(self.handle, refusal.id.encode(), body, len(body), None, 0))

    def lease_left(self, grant):
        return lib.lease_left(self.handle, grant.owner.encode())

    def close(self):
        lib.close(self.handle)
        self.handle = None


def next_in(queue, seconds=10):
    return taken(lib.queue_next(queue, seconds * 1000))
