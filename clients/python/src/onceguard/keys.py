"""Spells keys and fingerprints: one text for equal values, in every process, and for no others.

Release 0.1 took whatever `format` gave. Where that is another text, records may exist under it, so
it is kept beside the canonical one.
"""
import dataclasses
import inspect
import re
import string
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any, cast
from uuid import UUID

from .structure import fields_of, is_model

Key = str | int | UUID
Spelling = tuple[str, str, str]
"""The text; the text that release 0.1 gave; and the lengths of a template's fields, if other values
could fill it to the same text."""
CONTAINERS = (list, tuple, set, frozenset, Mapping)
# A number with more zeros than this is spelled with an exponent.
MOST_ZEROS = 255


def of_key(value: object) -> Spelling:
    if not isinstance(value, (str, int, UUID)):
        raise TypeError(f"a key must be a str, int or UUID, not {type(value).__name__}")
    return _spell(value, is_key=True), str(value), ""


def of_fingerprint(value: object) -> Spelling:
    return _spell(value, is_key=False), str(value), ""


class Template:
    """Such as "{shop}/{order.id}", over a function's parameters."""

    _formatter = string.Formatter()

    def __init__(self, template: str, function: Callable[..., Any], is_key: bool = False) -> None:
        self._template, self._is_key, self._bind = template, is_key, _binder(function)
        parameters = inspect.signature(function).parameters
        self._fields: list[tuple[str, str, Any]] = []
        # One before each field, and one after the last.
        self._literals = [""]
        for literal, field, spec, conversion in self._formatter.parse(template):
            self._literals[-1] += literal
            if field is None:
                continue
            if re.split(r"[.\[]", field)[0] not in parameters:
                raise TypeError(f"{{{field}}} names no parameter of {function.__qualname__}")
            self._fields.append((field, spec or "", conversion))
            self._literals.append("")
        self._fill = "{}".join(literal.replace("{", "{{").replace("}", "}}")
                               for literal in self._literals).format
        # Most templates are one parameter as it is, and those need none of the formatter's work.
        self._only_field = next((name for name in parameters
                                 if self._fields == [(name, "", None)]), None)

    def format(self, /, *args: Any, **kwargs: Any) -> str:
        return self._formatter.vformat(self._template, (), self._bind(*args, **kwargs))

    def spell(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Spelling:
        arguments = self._bind(*args, **kwargs)
        if self._only_field and type(value := arguments[self._only_field]) in (str, int):
            text = f"{self._literals[0]}{value}{self._literals[1]}"
            return text, text, ""
        texts, formers = [], []
        for field, spec, conversion in self._fields:
            value = self._formatter.get_field(field, (), arguments)[0]
            if type(value) in (str, int) and not (spec or conversion):
                texts.append(str(value))
                formers.append(texts[-1])
                continue
            former = format(self._formatter.convert_field(value, conversion),
                            spec and self._formatter.vformat(spec, (), arguments))
            try:
                texts.append(_field_text(value, former, bool(spec or conversion), self._is_key))
            except TypeError as error:
                raise TypeError(f"{{{field}}}: {error}") from None
            formers.append(former)
        text = self._fill(*texts)
        is_ambiguous = len(texts) > 1 and self._is_ambiguous(text)
        split = ",".join(str(len(part)) for part in texts) if is_ambiguous else ""
        return text, self._fill(*formers), split

    def _is_ambiguous(self, text: str) -> bool:
        """Whether cutting at the separators from the left and from the right gives other fields."""
        separators = self._literals[1:-1]
        whole = text.removeprefix(self._literals[0]).removesuffix(self._literals[-1])
        start, end = 0, len(whole)
        lefts, rights = [], []
        for left, right in zip(separators, reversed(separators)):
            lefts.append(whole.index(left, start))
            start, end = lefts[-1] + len(left), whole.rindex(right, 0, end)
            rights.append(end)
        return lefts != rights[::-1]


def _binder(function: Callable[..., Any]) -> Callable[..., dict[str, Any]]:
    """A function with the same parameters, which returns its arguments by name. Wrong ones raise
    TypeError, before any key is claimed. Signature.bind would take as long as the whole claim."""
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([inspect.Parameter(one.name, one.kind) for one in parameters])
    by_name = ", ".join(f"{one.name!r}: {one.name}" for one in parameters)
    # This text has only the parameters' names, which inspect knows to be identifiers.
    bind: Any = eval(f"lambda {str(bare)[1:-1]}: {{{by_name}}}", {})
    optional = [one for one in parameters if one.default is not one.empty]
    bind.__defaults__ = tuple(one.default for one in optional if one.kind != one.KEYWORD_ONLY)
    bind.__kwdefaults__ = {one.name: one.default for one in optional}
    bind.__qualname__ = getattr(function, "__qualname__", "work")
    return cast(Callable[..., dict[str, Any]], bind)


def _field_text(value: Any, formatted: str, is_chosen: bool, is_key: bool) -> str:
    """`is_chosen` says that the template has a conversion or a format for this field."""
    if value is None and not is_chosen:
        raise TypeError("None would merge unrelated calls")
    # The user's choice stands, unless it merely lists parts, in whatever order and spelling.
    if is_chosen and not isinstance(value, CONTAINERS) and not _shows_fields(value, formatted):
        if not isinstance(value, (str, bytes)) and " at 0x" in formatted:
            raise TypeError(f"a {type(value).__name__} shows its address, not its value")
        return formatted
    return _spell(value, is_key)


def _spell(value: Any, is_key: bool, is_part: bool = False) -> str:
    """Follows `str`, and `repr` for parts, wherever those already are canonical."""
    def part(item: Any) -> str:
        return _spell(item, is_key, is_part=True)

    def show(item: Any) -> str:
        return repr(item) if is_part else str(item)

    if isinstance(value, Enum):
        if not isinstance(value, (str, int, float)):
            return f"<{value}: {part(value.value)}>" if is_part else str(value)
        value = value.value
    if isinstance(value, datetime) and value.utcoffset() is not None:
        value = value.astimezone(timezone.utc)
    if isinstance(value, str):
        return str.__repr__(value) if is_part else str.__str__(value)
    if isinstance(value, (float, Decimal)):
        return _number(Decimal(float.__repr__(value)) if isinstance(value, float) else value)
    if isinstance(value, (bytes, bytearray)):
        return repr(bytes(value))
    if isinstance(value, datetime):
        value = value.replace(fold=0)
    if value is None or isinstance(value, (int, UUID, date, timedelta)) or (
            isinstance(value, time) and value.tzinfo is None):
        return show(value)
    fields = _compared_fields(value)
    # A key's former text is claimed too, so that must tell different values apart as well.
    if fields is not None and (not is_key or _shows_fields(value, show(value))):
        return _listing(value, {name: part(item) for name, item in fields.items()}, is_part)
    if fields is None and isinstance(value, CONTAINERS) and not (is_key and _has_address(value)):
        return _container(value, part)
    if _is_its_text(value):
        return f"{type(value).__name__}({str(value)!r})" if is_part else str(value)
    raise TypeError(f"equal values of {type(value).__name__} may not have one text of their own; "
                    "name a field of it, or add !s if its str() identifies it")


def _has_address(value: Any) -> bool:
    kind: Any = type(value)
    return kind.__repr__ is object.__repr__


def _number(number: Decimal) -> str:
    if number.is_nan():
        raise TypeError("NaN equals nothing")
    if number.is_infinite() or not number:
        return str(float(number)) if number else "0"
    if abs(number.adjusted()) > MOST_ZEROS:
        digits, _, exponent = f"{number:e}".partition("e")
        return f"{_without_zeros(digits)}e{exponent}"
    return _without_zeros(f"{number:f}")


def _without_zeros(digits: str) -> str:
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _container(value: Any, part: Callable[[Any], str]) -> str:
    if isinstance(value, Mapping):
        # A web framework's form or query has several values for a key, and `items` shows one.
        items = ((key, value.getlist(key) if hasattr(value, "getlist") else value[key])
                 for key in value)
        return "{" + ", ".join(sorted(f"{part(key)}: {part(item)}" for key, item in items)) + "}"
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(part, value))) + "}" if value else "set()"
    listed = ", ".join(map(part, value))
    return f"[{listed}]" if isinstance(value, list) else f"({listed}{',' * (len(value) == 1)})"


def _compared_fields(value: Any) -> dict[str, Any] | None:
    """The fields that make two records equal."""
    fields = fields_of(value)
    if fields is not None and dataclasses.is_dataclass(value):
        return {field.name: fields[field.name]
                for field in dataclasses.fields(value) if field.compare}
    if fields is not None and is_model(type(value)):
        return dict(iter(value))
    return fields


def _listing(record: Any, texts: Mapping[str, str], is_part: bool) -> str:
    pairs, kind = [f"{name}={text}" for name, text in texts.items()], type(record)
    if is_model(kind) and not is_part:
        return " ".join(pairs)
    name = kind.__qualname__ if dataclasses.is_dataclass(kind) else kind.__name__
    return f"{name}({', '.join(pairs)})"


def _shows_fields(value: Any, text: str) -> bool:
    """Whether it is a record, and the text lists its fields with none hidden."""
    fields = _compared_fields(value)
    return fields is not None and all(f"{name}={item!r}" in text for name, item in fields.items())


def _is_its_text(value: Any) -> bool:
    """Whether its class reads it back from its text, as for an ObjectId, path or address."""
    kind: Any = type(value)
    if kind.__eq__ is not object.__eq__ and kind.__str__ is not object.__str__:
        with suppress(Exception):
            return bool(kind(str(value)) == value)
    return False
