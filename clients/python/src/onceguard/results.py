"""Stores a result only in a form that has been seen to read back equal, and of the same type.

That is plain JSON where it will do, as in release 0.1 and the other languages. Otherwise it is an
object with the member MARK, beside those of the plain form for readers that know no other.
"""
import inspect
import json
import typing
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from . import typed
from .attempt import log
from .codec import Codec, keeps_json
from .errors import AlreadyDone, ResultNotKept
from .responses import Injected
from .session import to_json
from .structure import Misfit, difference, is_json

MARK = "$onceguard"
VERSION = 1
LARGEST_RESULT = 1 << 20


class Unresolved:
    """Stands for a return annotation that exists only for a type checker."""


class Results:
    """The results of one function. `kind` is its return annotation."""

    def __init__(self, codec: Codec, kind: Any, injected: Injected = Injected(())) -> None:
        self._codec, self._kind, self.injected = codec, kind, injected
        self._trusts_json = type(codec) is Codec and injected.response is None
        self._keeps_json = self._trusts_json and keeps_json(kind)

    def of_call(self, arguments: Sequence[object]) -> "Results":
        injected = Injected(arguments)
        return self if injected.response is None else Results(self._codec, self._kind, injected)

    def write(self, value: Any, record_id: str) -> bytes | None:
        """Returns JSON, or None. The work is done even if its result cannot be kept."""
        try:
            # Plain JSON of the declared type is sure to read back, so there is no need to try.
            is_plain = self._trusts_json and (self._keeps_json or self._kind is type(value)) and (
                is_json(value) and not (type(value) is dict and MARK in value))
            for text in (to_json(value),) if is_plain else self._stored_forms(value):
                if len(text) <= LARGEST_RESULT:
                    return text
            raise Misfit("result is over 1 MiB")
        except Exception as error:
            _log_loss(record_id, error)
            return None

    def replay(self, record_id: str, fields: dict[str, Any]) -> AlreadyDone:
        if "result" in fields:
            stored = fields["result"]
            try:
                result = self._read(stored)
                if _is_marked(stored) and "response" in stored[MARK]:
                    self.injected.apply(stored[MARK]["response"])
                return AlreadyDone("The work is done.", record_id, result=result)
            except Exception as error:
                _log_loss(record_id, error)
        return ResultNotKept("The work is done, but its result was not kept.", record_id)

    def returned_for(self, done: AlreadyDone) -> Any:
        """What a duplicate returns. A function that returns nothing needs no stored result."""
        if isinstance(done, ResultNotKept) and self._kind is not type(None):  # noqa: E721
            raise done
        return done.result

    def _stored_forms(self, value: Any) -> list[bytes]:
        """The best comes first."""
        text, is_exact = b"null", False
        with suppress(Exception):
            plain = json.loads(text := to_json(self._codec.encode(value)))
            is_exact = not _is_marked(plain) and not difference(value, self._read(plain))
        response = self.injected.changes()
        if is_exact and not response:
            return [text]
        # Anew, since the reader may have changed what it was given.
        plain = json.loads(text)
        exact = {"plain": plain} if is_exact else {"typed": typed.write(value)}
        marked = {MARK: {"version": VERSION} | exact}
        marked[MARK] |= {"response": response} if response else {}
        if path := difference(value, self._read(json.loads(to_json(marked)))):
            raise Misfit(f"{path} would change")
        forms = [plain | marked, marked] if isinstance(plain, dict) else [marked]
        return list(map(to_json, forms))

    def _read(self, stored: Any) -> Any:
        if _is_marked(stored):
            exact = stored[MARK]
            if exact["version"] != VERSION:
                raise Misfit("a later release wrote the result")
            if "typed" in exact:
                return typed.Reader(self._kind).read(exact["typed"])
            stored = exact["plain"]
        if self._kind is Unresolved and stored is not None:
            raise Misfit("the return annotation cannot be resolved")
        return self._codec.decode(stored, self._kind)


def return_type(function: Callable[..., Any]) -> Any:
    """Resolves this annotation alone: the parameters' may exist only for a type checker."""
    def stand_in() -> None:
        pass

    names = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        if (kind := inspect.get_annotations(function).get("return", Any)) is Any:
            return Any
        stand_in.__annotations__ = {"return": kind}
        return typing.get_type_hints(stand_in, names)["return"]
    except (NameError, AttributeError, TypeError, SyntaxError):
        return Unresolved


def fits(result: Any) -> bool:
    return len(to_json(result)) <= LARGEST_RESULT


def _is_marked(stored: Any) -> bool:
    return isinstance(stored, dict) and MARK in stored


def _log_loss(record_id: str, error: Exception) -> None:
    # The text of any other error may quote the result.
    is_ours = isinstance(error, Misfit)
    log.warning("result not kept: %s (%s)", record_id, error if is_ours else type(error).__name__)
