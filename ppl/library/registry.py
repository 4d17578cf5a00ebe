"""How built-ins are declared. A built-in's docstring is its help text and its reference entry."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ppl.library.symbolic.adapters import VARIADIC, Check, adapted, checked
from ppl.runtime.values import Function, Value

F = TypeVar("F", bound=Callable[..., Any])


class Builtin:
    def __init__(
        self,
        name: str,
        value: Value,
        signature: str,
        doc: str,
        topic: str,
        *,
        pure: bool = True,
        computed: bool = False,
    ) -> None:
        self.name = name
        self.value = value
        self.signature = signature
        self.doc = doc
        self.topic = topic
        self.pure = pure
        self.computed = computed


REGISTRY: dict[str, Builtin] = {}
# The loaded built-ins that are not JavaScript's or lodash's. JavaScript passes a callback the item,
# its position and the array, but these get only the item. Otherwise `lists.map(listVar)` would pass
# each position as `listVar`'s optional second argument, the mean.
ITEM_ONLY: set[Function] = set()


def builtin(*names: str, doc: str | None = None) -> Callable[[F], F]:
    """Declare a function of values, which calls no function of the program's and makes no choice.

    Names look like `sum`, `Math.exp` or `Array#concat`; a method gets its owner first. Missing
    arguments arrive as None, and extra ones are dropped. It sees only plain values, unless
    `symbolic/table.py` lists it.
    """

    def declare(function: F) -> F:
        _register(names, function, adapted(function, names), 0, doc, pure=True)
        return function

    return declare


def control(
    *names: str, doc: str | None = None, pure: bool = False, **checks: Check
) -> Callable[[F], F]:
    """Declare a function that takes the address first.

    It may make a choice or call the program's functions, but only as the last thing that it does,
    since it can be suspended there. Otherwise write it in the prelude, or run them under a handler
    of its own. Declare it `pure` if it can never be suspended.

    A check such as `fn=require_function` is applied to that argument first. With no checks, a
    program calls the function directly, so its parameters must default to None and end with `*_`.
    """

    def declare(function: F) -> F:
        _register(names, function, checked(function, names[0], checks), 1, doc, pure=pure)
        return function

    return declare


def computed(name: str) -> Callable[[F], F]:
    """Declare a name whose value is found each time that a program mentions it."""

    def declare(function: F) -> F:
        doc, topic = function.__doc__ or "", topic_of(function)
        REGISTRY[name] = Builtin(name, lambda at: function(), name, doc, topic, computed=True)
        return function

    return declare


def constant(name: str, value: Value, doc: str, topic: str) -> None:
    REGISTRY[name] = Builtin(name, value, name, doc, topic)


def topic_of(function: Callable[..., Value]) -> str:
    """Its section of the reference: 'arrays' for a function of ppl.library.javascript.arrays."""
    return function.__module__.split(".")[3]


def _register(
    names: tuple[str, ...], function: F, value: Function, skip: int, doc: str | None, *, pure: bool
) -> None:
    code = function.__code__
    parameters = [name.rstrip("_") for name in code.co_varnames[skip : code.co_argcount]]
    rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount :][:1]
    if code.co_flags & VARIADIC and rest != ("_",):
        parameters.append(f"...{rest[0]}")
    for name in names:
        signature = f"{name}({', '.join(parameters['#' in name :])})"
        text = doc or function.__doc__ or ""
        REGISTRY[name] = Builtin(name, value, signature, text, topic_of(function), pure=pure)
