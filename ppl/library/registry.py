"""How built-ins are declared. A built-in's docstring is its help text and its reference entry."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from ppl.maths.symbolic import Symbolic, Undecided
from ppl.runtime.generated import defined_by
from ppl.runtime.keys import find_symbolic, substitute
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value
from ppl.source import Address

F = TypeVar("F", bound=Callable[..., Any])
_VARIADIC = 0x04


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


def builtin(*names: str, symbolic: bool = False, doc: str | None = None) -> Callable[[F], F]:
    """Declare a function of values, which calls no function of the program's and makes no choice.

    Names look like `sum`, `Math.exp` or `Array#concat`; a method gets its owner first. Missing
    arguments arrive as None, and extra ones are dropped.

    While a model is traced, a function is called once for each value that its arguments could
    have, and never sees a symbolic one. Declare it `symbolic` to take them as they are. It must
    then only move values about, or inspect them through `ppl.maths` and the runtime's conversions
    and `require_` functions, which raise Undecided when they need to know more.
    """

    def declare(function: F) -> F:
        _register(names, function, _adapt(function, symbolic), 0, doc, pure=True)
        return function

    return declare


def control(*names: str, doc: str | None = None, pure: bool = False) -> Callable[[F], F]:
    """Declare a function that takes the address first, defaults to None, and ends with `*_`.

    It may make a choice or call the program's functions, but only as the last thing that it does,
    since it can be suspended there. Otherwise write it in the prelude, or run them under a handler
    of its own. Declare it `pure` if it can never be suspended.
    """

    def declare(function: F) -> F:
        _register(names, function, function, 1, doc, pure=pure)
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


def by_cases(at: Address, function: Function, args: list[Value], unknown: Symbolic) -> Value:
    """Call a function again for each value that a symbolic part of its arguments could have."""

    def attempt(case: Value) -> Value:
        known = substitute(args, unknown, case)
        if known is args:
            raise Undecided(unknown)
        return function(at, *known)

    tracer = current().tracer
    return unknown.split(attempt) if tracer is None else tracer.each_case(unknown, attempt)


def _adapt(function: Callable[..., Value], symbolic: bool) -> Function:
    code = function.__code__
    return _adapter(code.co_argcount, bool(code.co_flags & _VARIADIC), symbolic)(function)


@cache
def _adapter(count: int, variadic: bool, symbolic: bool) -> Callable[[Function], Function]:
    """Written out for each number of parameters, since `*args` would triple the cost of a call."""
    names = [f"x{i}" for i in range(count)]
    args = ", ".join(names + ["*rest"] * variadic)
    text = f"""
def adapt(function):
    def call(at, {"".join(f"{name}=None, " for name in names)}*rest):
        try:
            if {not symbolic} and current().symbolic: _require_known([{args}])
            return function({args})
        except Undecided as undecided:
            return _when_undecided(at, call, function, [{args}], undecided.value)
    return call"""
    return defined_by(text, globals())


def _require_known(args: list[Value]) -> None:
    if (found := find_symbolic(args)) is not None:
        raise Undecided(found)


def _when_undecided(
    at: Address, call: Function, function: Function, args: list[Value], unknown: Symbolic
) -> Value:
    later = put_off(function, args)
    return by_cases(at, call, args, unknown) if later is None else later


def put_off(function: Function, args: list[Value]) -> Value | None:
    """While tracing, a placeholder for a call that is made later, once for each draw. Or None."""
    tracer = current().tracer
    return None if tracer is None else tracer.put_off(function, args)


def topic_of(function: Callable[..., Value]) -> str:
    """Its section of the reference: 'arrays' for a function of ppl.library.javascript.arrays."""
    return function.__module__.split(".")[3]


def _register(
    names: tuple[str, ...], function: F, value: Function, skip: int, doc: str | None, *, pure: bool
) -> None:
    code = function.__code__
    parameters = [name.rstrip("_") for name in code.co_varnames[skip : code.co_argcount]]
    rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount :][:1]
    if code.co_flags & _VARIADIC and rest != ("_",):
        parameters.append(f"...{rest[0]}")
    for name in names:
        signature = f"{name}({', '.join(parameters['#' in name :])})"
        text = doc or function.__doc__ or ""
        REGISTRY[name] = Builtin(name, value, signature, text, topic_of(function), pure=pure)
