"""Reads a brms formula, and expands its terms as R does."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from math import isfinite
from typing import Any, NamedTuple

from lark import Lark, UnexpectedInput

from ppl.analysis.regression.variables import FACTORS, FUNCTIONS, OPERATIONS, Variable
from ppl.errors import Error, suggestion

MAX_LENGTH = 2_000
MAX_TERMS = 500

# R's operators, from the loosest to the tightest.
_GRAMMAR = r"""
    start: bar "~" sum
    ?bar: sum | sum "|" sum -> correlated | sum "||" sum -> independent
    ?sum: product | sum "+" product -> add | sum "-" product -> subtract
    ?product: colon | product "*" colon -> multiply | product "/" colon -> divide
    ?colon: signed | colon ":" signed -> interact
    ?signed: raised | "-" signed -> negate
    ?raised: atom | atom "^" signed -> power
    ?atom: NAME -> column | NUMBER -> number | "(" bar ")" -> parens
         | NAME "(" argument ("," argument)* ")" -> call
    ?argument: sum | NAME "=" NAME -> setting
    NAME: /[^\W\d][\w.]*|`[^`]+`/
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
    %ignore /\s+/
"""

# A tree from Lark, whose children are trees and tokens.
Node = Any
# The variables that a term multiplies together. The intercept has none.
Term = tuple[Variable, ...]
INTERCEPT: Term = ()


class Group(NamedTuple):
    """`(terms | by)`"""

    terms: list[Term]
    by: Term
    correlated: bool


class Formula(NamedTuple):
    response: Variable
    # What follows the response's bar: `se` or `trials`.
    given: dict[str, Variable]
    # Whether `se(s, sigma = TRUE)` asks for a residual scale on top of the known errors.
    adds_sigma: bool
    terms: list[Term]
    offsets: list[Variable]
    groups: list[Group]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse_formula(text: str) -> Formula:
    if len(text) > MAX_LENGTH:
        raise Error(f"this formula is too long: the limit is {MAX_LENGTH:,} characters")
    try:
        left, right = _parser().parse(text).children
    except UnexpectedInput as problem:
        ended = getattr(getattr(problem, "token", None), "type", "") == "$END"
        place = problem.pos_in_stream or 0
        where = "ends too soon" if ended else f"cannot be read from {text[place:][:20]!r} on"
        hint = "a formula looks like 'y ~ x + (1 | group)'; put an odd column name in `backticks`"
        raise Error(f"the formula {text[:80]!r} {where}", hint=hint) from None
    response, given, adds_sigma = _left_side(left)
    plain, offsets, groups = [], [], []
    for added, node in _summands(right):
        if added and _is_call(node, "offset"):
            offsets.append(_variable(_only_argument(node)))
        elif added and node.data == "parens" and _has_bar(bar := node.children[0]):
            terms = _expand(_summands(bar.children[0]))
            groups += [Group(terms, by, bar.data == "correlated") for by in _terms(bar.children[1])]
        else:
            plain.append((added, node))
    return Formula(response, given, adds_sigma, _expand(plain), offsets, groups)


def _left_side(node: Node) -> tuple[Variable, dict[str, Variable], bool]:
    if node.data != "correlated":
        return _variable(node), {}, False
    response, call = node.children
    if not (_is_call(call, "se") or _is_call(call, "trials")):
        raise Error("after the response's bar, a formula takes se(s) or trials(n)")
    name, last = str(call.children[0]), call.children[-1]
    has_setting = name == "se" and last.data == "setting" and last.children[0] == "sigma"
    if has_setting and call.children.pop().children[1] not in ("TRUE", "FALSE"):
        raise Error("in se(s, sigma = ...), sigma must be TRUE or FALSE")
    adds_sigma = has_setting and last.children[1] == "TRUE"
    return _variable(response), {name: _variable(_only_argument(call))}, adds_sigma


def _has_bar(node: Node) -> bool:
    return node.data in ("correlated", "independent")


def _is_call(node: Node, name: str) -> bool:
    return node.data == "call" and node.children[0] == name


def _only_argument(call: Node) -> Node:
    if len(call.children) != 2 or call.children[1].data == "setting":
        raise Error(f"in a formula, {call.children[0]} takes one argument")
    return call.children[1]


def _summands(node: Node) -> list[tuple[bool, Node]]:
    """The parts of a sum, each with whether it is added."""
    if node.data in ("add", "subtract"):
        return [*_summands(node.children[0]), (node.data == "add", node.children[1])]
    return [(False, node.children[0])] if node.data == "negate" else [(True, node)]


def _expand(summands: list[tuple[bool, Node]]) -> list[Term]:
    """The terms of a sum, simplest first, with an intercept unless `0 +` or `- 1` removes it."""
    intercept, terms = True, list[Term]()
    for added, node in summands:
        if node.data == "number" and (number := float(node.children[0])) in (0, 1):
            intercept = added == (number == 1)
        else:
            terms = _distinct(terms + _terms(node)) if added else _without(terms, _terms(node))
    return [INTERCEPT] * intercept + sorted(terms, key=len)


def _terms(node: Node) -> list[Term]:
    if node.data in ("column", "call"):
        return [(_variable(node),)]
    if node.data == "parens":
        return _terms(node.children[0])
    if node.data == "power":
        base, exponent = _terms(node.children[0]), node.children[1]
        order = float(exponent.children[0]) if exponent.data == "number" else 0.0
        if order < 1 or not order.is_integer() or len(base) == 1:
            raise Error("in a formula, ^ crosses a sum of terms", hint="for a square, write I(x^2)")
        terms = base
        for _ in range(min(int(order), len(base)) - 1):
            terms = _distinct(terms + _crossed(terms, base))
        return terms
    if node.data not in ("add", "subtract", "interact", "multiply", "divide"):
        what = "a group's bar" if _has_bar(node) else "a number or a minus sign"
        hint = "add groups as + (1 | g), and put arithmetic inside I(), as in I(2 * x)"
        raise Error(f"this formula has {what} where a variable should be", hint=hint)
    left, right = map(_terms, node.children)
    if node.data == "subtract":
        return _without(left, right)
    if node.data == "interact":
        return _distinct(_crossed(left, right))
    if node.data == "divide":
        return _distinct(left + _crossed([sum(left, INTERCEPT)], right))
    return _distinct(left + right + (_crossed(left, right) if node.data == "multiply" else []))


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct(tuple(dict.fromkeys(a + b)) for a in left for b in right)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[frozenset[Variable], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
        if len(found) > MAX_TERMS:
            raise Error(f"this formula has too many terms: the limit is {MAX_TERMS}")
    return list(found.values())


def _without(terms: list[Term], removed: list[Term]) -> list[Term]:
    gone = set(map(frozenset, removed))
    return [term for term in terms if frozenset(term) not in gone]


def _variable(node: Node) -> Variable:
    first = node.children[0]
    if node.data == "column":
        return Variable("column", (first.strip("`"),))
    if node.data == "number":
        if not isfinite(float(first)):
            raise Error(f"the number {first[:20]} in this formula is too large")
        return Variable("number", (float(first),))
    if node.data == "call":
        known = (*FUNCTIONS, *FACTORS, "I")
        if first not in known:
            hint = suggestion(first, known) or f"the functions are {', '.join(known)} and offset"
            raise Error(f"a formula cannot use the function {first} here", hint=hint)
        inner = _variable(_only_argument(node))
        if first in FACTORS and inner.kind != "column":
            raise Error(f"{first} takes a column's name, but got {inner}")
        return Variable(str(first), (inner,))
    if node.data not in OPERATIONS:
        raise Error("this formula has a colon or a bar in the midst of arithmetic")
    return Variable(str(node.data), tuple(map(_variable, node.children)))
