"""Reads the small part of R in which brms's formulas and priors are written."""

from __future__ import annotations

from functools import cache
from math import isfinite
from typing import Any

from lark import Lark, UnexpectedInput

from ppl.analysis.regression.variables import COLUMN, CONSTANT, NEGATE, SETTING, Variable
from ppl.errors import Error

MAX_LENGTH = 2_000

# A tree from Lark, whose children are trees and tokens.
Node = Any

# R's operators, from the loosest to the tightest.
_GRAMMAR = r"""
    formulas: formula ("," formula)*
    formula: bar "~" sum
    prior: sum
    ?bar: test | test "|" test -> correlated | test "||" test -> independent
        | test "|" test "|" test -> shared
    ?test: sum | sum COMPARISON sum -> compare | "!" test -> not
    ?sum: product | sum "+" product -> add | sum "-" product -> subtract
    ?product: colon | product "*" colon -> multiply | product "/" colon -> divide
    ?colon: signed | colon ":" signed -> interact
    ?signed: raised | "-" signed -> negate
    ?raised: atom | atom ("^" | "**") signed -> power
    ?atom: NAME -> column | NUMBER -> number | TEXT -> text | "(" bar ")" -> parens
         | NAME "(" (argument ("," argument)*)? ")" -> call
    ?argument: test | NAME "=" test -> setting
    COMPARISON: /[=!]=|[<>]=?/
    NAME: /[^\W\d][\w.]*|`[^`]+`/
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
    TEXT: /"[^"]*"|'[^']*'/
    %ignore /\s+/
"""
_SIGNS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "power": "^",
    "negate": NEGATE,
    "not": "!",
    "parens": "()",
}
_HINTS = {
    "formula": "a formula looks like 'y ~ x + (1 | group)'; put an odd column name in `backticks`",
    "prior": "a prior looks like 'normal(0, 1)'",
}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["formulas", "prior"])


def parse(text: str, what: str) -> list[Node]:
    """The trees of some formulas, or the one tree of a prior, as `what` says."""
    if len(text) > MAX_LENGTH:
        raise Error(f"this {what} is too long: the limit is {MAX_LENGTH:,} characters")
    try:
        return _parser().parse(text, "formulas" if what == "formula" else what).children
    except UnexpectedInput as problem:
        ended = getattr(getattr(problem, "token", None), "type", "") == "$END"
        place = problem.pos_in_stream or 0
        where = "ends too soon" if ended else f"cannot be read from {text[place:][:20]!r} on"
        raise Error(f"the {what} {text[:80]!r} {where}", hint=_HINTS[what]) from None


def variable_of(node: Node) -> Variable:
    """A tree as arithmetic. Whether its functions exist is for the caller to check."""
    first, *rest = node.children
    match node.data:
        case "column" if first in ("TRUE", "FALSE"):
            return Variable(CONSTANT, (first == "TRUE",))
        case "column":
            return Variable(COLUMN, (first.strip("`"),))
        case "text":
            return Variable(CONSTANT, (first[1:-1],))
        case "number":
            if not isfinite(float(first)):
                raise Error(f"the number {first[:20]} is too large")
            return Variable(CONSTANT, (float(first),))
        case "setting":
            return Variable(SETTING, (str(first), variable_of(rest[0])))
        case "compare":
            return Variable(str(rest[0]), (variable_of(first), variable_of(rest[1])))
        case "call":
            return Variable(str(first), _all(rest))
    if node.data not in _SIGNS:
        hint = "put a name that has a colon in quotes or `backticks`"
        raise Error("there is a colon or a bar in the midst of arithmetic", hint=hint)
    return Variable(_SIGNS[node.data], _all(node.children))


def _all(nodes: list[Node]) -> tuple[Variable, ...]:
    return tuple(map(variable_of, nodes))
