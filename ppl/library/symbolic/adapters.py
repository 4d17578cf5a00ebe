"""The wrappers that stand between a program and a built-in, and deal with symbolic arguments.

Code that needs to know more than a symbolic value can tell raises Undecided. The wrapper catches
that, and calls the built-in again for each value that the argument could have.

A wrapper's source is written out for each number of parameters, since `*args` would triple the cost
of a call. The machine holds no symbolic values, so it compiles those parts away.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module

from ppl.library.symbolic.table import GENERIC, RULES
from ppl.maths.symbolic import Symbolic, Undecided
from ppl.runtime.generated import defined_by
from ppl.runtime.keys import find_symbolic, substitute
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value
from ppl.source import Address

# Takes an argument and the built-in's name. Gives the argument, perhaps converted, or raises.
Check = Callable[[Value, str], Value]

VARIADIC = 0x04
# An argument that already has its parameter's type needs no check.
_HAS_TYPE = {"Function": "callable({})", "Items": "type({}) is list"}


def by_cases(at: Address, function: Function, args: list[Value], unknown: Symbolic) -> Value:
    """Call a function again for each value that a symbolic part of its arguments could have."""

    def attempt(case: Value) -> Value:
        known = substitute(args, unknown, case)
        if known is args:
            raise Undecided(unknown)
        return function(at, *known)

    tracer = current().tracer
    return unknown.split(attempt) if tracer is None else tracer.each_case(unknown, attempt)


def put_off(function: Function, args: list[Value]) -> Value | None:
    """A placeholder for a call with too many cases, to be made later for each draw. Or None."""
    tracer = current().tracer
    return None if tracer is None else tracer.put_off(function, args)


def adapted(function: Function, names: Sequence[str]) -> Function:
    """A function of values as a function of the language, which treats them as the table says."""
    code, rule = function.__code__, _rule_name(names)
    way = "rule" if rule else "by cases" if GENERIC.isdisjoint(names) else "generic"
    return _adapter(code.co_argcount, bool(code.co_flags & VARIADIC), way)(function, rule)


@cache
def _adapter(count: int, variadic: bool, way: str) -> Callable[..., Function]:
    names = [f"x{i}" for i in range(count)]
    args = ", ".join(names + ["*rest"] * variadic)
    first = {
        "by cases": f"if current().symbolic: _require_known([{args}])",
        "generic": "",
        "rule": f"if current().symbolic: return _rule(rule)({args})",
    }
    text = f"""
def adapt(function, rule):
    def call(at, {"".join(f"{name}=None, " for name in names)}*rest):
        try:
            {first[way]}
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


def checked(function: Function, who: str, checks: Mapping[str, Check]) -> Function:
    """A function that takes the address, with checks of its arguments, by name, in front of it.

    Only the checks run by cases, since the function may make choices, which must not be repeated.
    """
    code, rule = function.__code__, RULES.get(who)
    if not checks and not rule:
        return function
    names = code.co_varnames[1 : code.co_argcount]
    tests = [
        (names.index(name), _HAS_TYPE.get(function.__annotations__[name], "False"))
        for name in checks
    ]
    return _checker(len(names), tuple(tests), bool(rule))(function, rule, who, *checks.values())


@cache
def _checker(
    count: int, tests: tuple[tuple[int, str], ...], has_rule: bool
) -> Callable[..., Function]:
    names = [f"x{i}" for i in range(count)]
    args = ", ".join(names)
    steps = [f"x{i} = x{i} if {ok.format(names[i])} else check{i}(x{i}, who)" for i, ok in tests]
    text = f"""
def adapt(function, rule, who, {", ".join(f"check{i}" for i, _ in tests)}):
    def call(at, {"".join(f"{name}=None, " for name in names)}*rest):
        try:
            {"; ".join(steps) or "pass"}
        except Undecided as undecided:
            return by_cases(at, call, [{args}], undecided.value)
        {f"if current().symbolic: return _rule(rule)(at, {args})" * has_rule}
        return function(at, {args})
    return call"""
    return defined_by(text, globals())


def _rule_name(names: Sequence[str]) -> str | None:
    return next((RULES[name] for name in names if name in RULES), None)


@cache
def _rule(name: str) -> Function:
    module, _, function = name.partition(".")
    return getattr(import_module(f"ppl.library.symbolic.{module}"), function)
