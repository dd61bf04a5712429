"""Turns a result into plain JSON, which any language reads, and back into its declared type."""
import dataclasses
import functools
import json
import types
import typing
from base64 import b64decode, b64encode
from collections import abc
from contextlib import suppress
from contextvars import ContextVar
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from .structure import Misfit, difference, is_model, path_to

SCALARS = (str, int, float, bool)
_is_trying_member = ContextVar("onceguard union", default=False)
_hints_of = functools.lru_cache(1024)(typing.get_type_hints)


class Codec:
    """Knows JSON's own types, dataclasses, Pydantic models, named tuples, sets, enums, dates,
    bytes, Decimal and UUID. Override both methods for others."""

    def encode(self, value: Any) -> Any:
        """Returns dicts, lists and scalars."""
        return json.loads(self._text_of(value))

    def decode(self, value: Any, kind: Any) -> Any:
        """`kind` is the function's return annotation. It raises rather than drop or guess."""
        if value is None or kind is Any or (kind is type(value) and kind in SCALARS):
            return value
        origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
        if origin in (typing.Union, types.UnionType):
            return self._decode_union(value, parts)
        if hasattr(origin, "__supertype__"):
            return self.decode(value, origin.__supertype__)
        if origin is typing.Literal:
            return _as_it_is(value, value in parts)
        if not isinstance(origin, type):
            return value
        if is_model(origin):
            return self._decode_model(value, origin)
        if dataclasses.is_dataclass(origin):
            hints = _hints_of(origin)
            if unknown := value.keys() - hints.keys():
                raise Misfit(f"{path_to(origin.__name__, min(unknown))} is no field")
            _as_it_is(value, all(field.name in value or not field.init
                                 for field in dataclasses.fields(origin)))
            return origin(**{name: self.decode(item, hints[name]) for name, item in value.items()})
        if typing.is_typeddict(origin):
            hints = _hints_of(origin)
            _as_it_is(value, vars(origin)["__required_keys__"] <= value.keys() <= hints.keys())
            return {name: self.decode(item, hints.get(name, Any)) for name, item in value.items()}
        if issubclass(origin, abc.Collection) and isinstance(value, (list, dict)):
            is_mapping = issubclass(origin, abc.Mapping)
            _as_it_is(value, is_mapping == isinstance(value, dict) and origin not in (str, bytes))
            return self._decode_collection(value, origin, parts)
        if issubclass(origin, (date, time)):
            _as_it_is(value, origin is not datetime or "T" in value)
            return origin.fromisoformat(value)
        if issubclass(origin, Decimal):
            _as_it_is(value, isinstance(value, str))
            return origin(str(value))
        if issubclass(origin, (Enum, UUID)):
            return origin(value)
        if origin is bytes:
            return b64decode(value, validate=True)
        return _as_it_is(value, value.__class__ is origin or origin is object
                         or origin is float and value.__class__ is int)

    def _decode_union(self, value: Any, kinds: tuple[Any, ...]) -> Any:
        """JSON does not name its class, so the members that fit must agree."""
        members = [kind for kind in kinds if kind is not types.NoneType]  # noqa: E721
        if len(members) == 1:
            return self.decode(value, members[0])
        readings, token = [], _is_trying_member.set(True)
        try:
            for kind in members:
                with suppress(TypeError, ValueError, AttributeError, ArithmeticError):
                    readings.append(self.decode(value, kind))
        finally:
            _is_trying_member.reset(token)
        if not readings or any(difference(readings[0], other) for other in readings[1:]):
            raise Misfit(f"{len(readings)} members of the union fit")
        return readings[0]

    def _decode_model(self, value: Any, kind: Any) -> Any:
        model = (kind.model_validate_json(json.dumps(value)) if hasattr(kind, "model_validate_json")
                 else kind.parse_obj(value))
        written = self.encode(model)
        if not _is_within(value, written):
            raise Misfit(f"{kind.__name__} does not read what it writes")
        return _as_it_is(model, _is_within(written, value))

    def _decode_collection(self, value: Any, origin: Any, parts: tuple[Any, ...]) -> Any:
        if isinstance(value, dict):
            key_kind, item_kind = parts if len(parts) == 2 else (Any, Any)
            return {int(key) if key_kind is int else self.decode(key, key_kind):
                    self.decode(item, item_kind) for key, item in value.items()}
        if hasattr(origin, "_fields"):
            hints = _hints_of(origin)
            parts = tuple(hints.get(name, Any) for name in origin._fields)
        elif origin is not tuple or not parts or parts[-1] is Ellipsis:
            parts = (parts[0] if parts else Any,) * len(value)
        if len(value) > len(parts):
            raise Misfit(f"{origin.__name__} has too few items")
        items = map(self.decode, value, parts)
        if hasattr(origin, "_fields"):
            return origin(*items)
        return origin(items) if origin in (tuple, set, frozenset) else list(items)

    def _text_of(self, value: Any) -> str:
        return json.dumps(value, default=self._simplify, allow_nan=False)

    @staticmethod
    def _simplify(value: Any) -> Any:
        if hasattr(value, "model_dump"):
            return value.model_dump(mode="json", by_alias=True)
        if hasattr(value, "parse_obj"):
            return value.dict(by_alias=True)
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name)
                    for field in dataclasses.fields(value) if field.init}
        if isinstance(value, (set, frozenset)):
            return sorted(value, key=repr)
        if isinstance(value, (date, time)):
            return value.isoformat()
        if isinstance(value, (Decimal, UUID)):
            return str(value)
        if isinstance(value, Enum):
            return value.value
        if isinstance(value, bytes):
            return b64encode(value).decode()
        raise TypeError(f"cannot write a {type(value).__name__} as JSON")


def keeps_json(kind: Any) -> bool:
    """Whether `Codec.decode` returns any JSON unchanged under this annotation."""
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin is dict:
        return not parts or parts[0] is str and all(map(keeps_json, parts))
    if origin is list:
        return all(map(keeps_json, parts))
    return kind is Any or kind in SCALARS


def _as_it_is(value: Any, fits: bool) -> Any:
    """Python does not enforce annotations, so a misfit counts only in choosing a union's member."""
    if not fits and _is_trying_member.get():
        raise TypeError("not this member")
    return value


def _is_within(stored: Any, written: Any) -> bool:
    """Whether all that was stored is there when the value read from it is written again."""
    if isinstance(stored, dict) and isinstance(written, dict):
        return all(name in written and _is_within(item, written[name])
                   for name, item in stored.items())
    if isinstance(stored, list) and isinstance(written, list):
        # A set is written in any order.
        return len(stored) == len(written) and (
            all(map(_is_within, stored, written))
            or sorted(map(repr, stored)) == sorted(map(repr, written)))
    if stored == written:
        return True
    # Other languages spell numbers and times in their own ways.
    with suppress(ArithmeticError):
        return Decimal(str(stored)) == Decimal(str(written))
    with suppress(ValueError):
        return datetime.fromisoformat(str(stored)) == datetime.fromisoformat(str(written))
    return False
