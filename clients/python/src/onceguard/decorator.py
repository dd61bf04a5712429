"""`@once`, for plain and async functions."""
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar, cast

from . import keys
from .claim import Claim
from .guard import Guard
from .keys import Key, Spelling, Template
from .results import Results, return_type

P = ParamSpec("P")
R = TypeVar("R")
Source = str | Callable[..., Any]


def once(guard: str | Guard, *, key: str | Callable[..., Key], fingerprint: Source | None = None,
         labels: Mapping[str, Source] | None = None, steps: bool = False,
         former_groups: Sequence[str] = ()) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Runs the function once per key. Later calls get its result, or a Refused is raised.

    `guard` is a Guard, or the name of a group with default terms. A source is a template over the
    function's parameters, such as "{order.id}", or a function that takes the same arguments.
    `steps` says that every effect of the function is inside a `step`.
    """
    terms = Guard(guard) if isinstance(guard, str) else guard
    if steps:
        terms = dataclasses.replace(terms, steps=True)
    if former_groups:
        terms = dataclasses.replace(terms, former_groups=former_groups)

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("@once cannot guard a generator, whose work starts after it returns")
        if isinstance(key, str) and "{" not in key:
            raise TypeError(f'the key "{key}" is the same for all calls; write "{{{key}}}" for an '
                            "argument, or a lambda for a constant")
        key_of = _speller(key, function, is_key=True)
        fingerprint_of = _speller(fingerprint, function, is_key=False) if fingerprint else None
        labels_of = {name: _reader(source, function) for name, source in (labels or {}).items()}
        results: Results | None = None

        def claim(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Claim:
            nonlocal results
            # At the first call, when the names in the annotation have been defined.
            results = results or Results(terms.codec, return_type(function))
            request = terms._request(
                key_of(args, kwargs), fingerprint_of(args, kwargs) if fingerprint_of else None,
                labels_for(args, kwargs) if labels_of else None)
            return Claim(terms, request, results, function, (*args, *kwargs.values()))

        def labels_for(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, str]:
            return {name: str(read(*args, **kwargs)) for name, read in labels_of.items()}

        def blocking(*args: P.args, **kwargs: P.kwargs) -> Any:
            return claim(args, kwargs).call(args, kwargs)

        async def awaiting(*args: P.args, **kwargs: P.kwargs) -> Any:
            return await claim(args, kwargs).call_async(args, kwargs)

        wrapper: Any = functools.wraps(function)(
            awaiting if inspect.iscoroutinefunction(function) else blocking)
        wrapper.__onceguard__ = True
        return cast(Callable[P, R], wrapper)

    return decorate


def _reader(source: Source, function: Callable[..., Any]) -> Callable[..., Any]:
    if isinstance(source, str):
        return Template(source, function).format
    return source


def _speller(source: Source, function: Callable[..., Any],
             is_key: bool) -> Callable[[tuple[Any, ...], dict[str, Any]], Spelling]:
    if isinstance(source, str):
        return Template(source, function, is_key).spell
    read, spell = source, keys.of_key if is_key else keys.of_fingerprint
    return lambda args, kwargs: spell(read(*args, **kwargs))
