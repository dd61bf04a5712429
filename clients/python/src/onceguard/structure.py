"""Looks inside values: the fields of records, and where two values differ."""
import dataclasses
from collections import deque
from collections.abc import Mapping
from datetime import datetime, time
from decimal import Decimal
from enum import Enum
from math import isfinite
from typing import Any

from . import responses


class Misfit(ValueError):
    """A value cannot be written or read as it is. The text names a field or class, and no value."""


def is_model(kind: type) -> bool:
    """Whether it is a model of Pydantic 1 or 2."""
    return hasattr(kind, "model_validate_json") or hasattr(kind, "parse_obj")


def field_names(kind: Any) -> list[str] | None:
    """Those of a dataclass, attrs class, named tuple or Pydantic model. Other classes have None."""
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    if hasattr(kind, "__attrs_attrs__"):
        return [field.name for field in kind.__attrs_attrs__]
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return list(kind._fields)
    if is_model(kind):
        return list(kind.model_fields if hasattr(kind, "model_fields") else kind.__fields__)
    return None


def fields_of(value: Any) -> dict[str, Any] | None:
    """A record's values. A model's extra and private ones are among them."""
    kind = type(value)
    if (names := field_names(kind)) is None:
        return None
    if not is_model(kind):
        return {name: getattr(value, name) for name in names}
    private = [name for name in kind.__private_attributes__ if hasattr(value, name)]
    return dict(iter(value)) | {name: getattr(value, name) for name in private}


def is_json(value: Any) -> bool:
    """Whether it is made of exactly the types that JSON reads back."""
    kind = type(value)
    if kind is dict:
        for name, item in value.items():
            if type(name) is not str or not (type(item) is str or is_json(item)):
                return False
        return True
    if kind is list:
        return all(map(is_json, value))
    return kind in (str, int, bool) or value is None or kind is float and isfinite(value)


def path_to(path: str, name: object) -> str:
    """For a log line, so a dict's key shows only if it looks like a field's name."""
    is_name = isinstance(name, str) and name.isidentifier() and len(name) <= 30
    return f"{path}.{name}" if is_name else f"{path}[]"


def difference(one: Any, other: Any, path: str = "result") -> str | None:
    """The path of the first part that differs in value or type. Unlike `==`, it tells 1 from 1.0,
    and sees the fields that a class leaves out of its comparison."""
    if type(one) is not type(other):
        return path
    if one is other or isinstance(one, (str, int, bytes, Enum)):
        return None if one == other else path
    parts, others = _parts(one), _parts(other)
    if parts is None or others is None:
        return None if _essence(one) == _essence(other) else path
    if len(parts) != len(others):
        return path
    for (name, part), (other_name, other_part) in zip(parts, others):
        inner = path_to(path, name)
        if found := difference(name, other_name, inner) or difference(part, other_part, inner):
            return found
    return None


def _parts(value: Any) -> list[tuple[Any, Any]] | None:
    if (fields := fields_of(value)) is not None:
        return sorted(fields.items())
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, (list, tuple, deque)):
        return list(enumerate(value))
    if isinstance(value, (set, frozenset)):
        return list(enumerate(sorted(value, key=_order)))
    if (answer := responses.take_apart(value)) is not None:
        return list(answer.items())
    # A class with no `==` of its own, which only a user's codec can rebuild.
    kind: Any = type(value)
    if kind.__eq__ is object.__eq__ and not isinstance(value, Enum):
        return None if (state := value.__getstate__()) is None else [(None, state)]
    return None


def _order(member: Any) -> str:
    """Equal sets need not list their members in one order, nor the sets within them."""
    parts = _parts(member)
    return repr(member if parts is None else [_order(part) for _, part in parts])


def _essence(value: Any) -> Any:
    if isinstance(value, (float, Decimal)):
        return repr(value)
    if isinstance(value, (datetime, time)):
        return value.isoformat(), getattr(value.tzinfo, "key", None)
    return value
