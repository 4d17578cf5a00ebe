"""Reads a brms formula, and expands its terms as R does."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ppl.analysis.regression.syntax import Node, parse, variable_of
from ppl.analysis.regression.variables import (
    ADDITIONS,
    COLUMN,
    CONSTANT,
    FACTORS,
    FUNCTIONS,
    OPERATIONS,
    SETTING,
    SIGNATURES,
    Variable,
)
from ppl.errors import Error, suggestion

MAX_TERMS = 500
_ANYWHERE = (*FUNCTIONS, *FACTORS, "I", "scale", "mean", "sd")
_INSTEAD = {
    "cbind": "for successes out of trials, write y | trials(n) ~ ...",
    "Surv": "for survival times, write time | cens(1 - event) ~ ...",
    **dict.fromkeys(("ns", "bs", "t2", "te", "gp"), "for a smooth curve, write s(x)"),
}

# The variables that a term multiplies together. The intercept has none.
Term = tuple[Variable, ...]
INTERCEPT: Term = ()


class Group(NamedTuple):
    """`(terms | by)`"""

    terms: list[Term]
    by: Term
    correlated: bool


class Predictors(NamedTuple):
    """What follows a `~`."""

    terms: list[Term]
    offsets: list[Variable]
    smooths: list[Variable]
    groups: list[Group]

    def columns(self, groups: bool = True) -> list[str]:
        terms = [*self.terms, self.offsets, self.smooths]
        terms += [term for group in self.groups * groups for term in (*group.terms, group.by)]
        return list(dict.fromkeys(name for term in terms for v in term for name in v.columns()))


class Formula(NamedTuple):
    response: Variable
    # The calls that follow the response's bar, by name.
    additions: dict[str, Variable]
    # For each parameter that has a formula, starting with `mu`.
    predictors: dict[str, Predictors]

    def columns(self) -> list[str]:
        """Every name that may be a column's. `Intercept` and `Inf` usually are not."""
        parts: list[Variable | Predictors] = [self.response, *self.additions.values()]
        parts += self.predictors.values()
        return list(dict.fromkeys(name for part in parts for name in part.columns()))


def parse_formula(text: str) -> Formula:
    inside_bf = re.fullmatch(r"\s*bf\((.*~.*)\)\s*", text[:5000], re.DOTALL)
    (left, right), *others = (
        tree.children for tree in parse(inside_bf[1] if inside_bf else text, "formula")
    )
    predictors = {"mu": _predictors(right)}
    for parameter, own in others:
        if parameter.data != "column":
            hint = "give each parameter a formula of its own: 'y ~ x, sigma ~ x'"
            raise Error("a formula after a comma must start with a parameter's name", hint=hint)
        if (name := str(variable_of(parameter))) in predictors:
            raise Error(f"there are two formulas for {name}")
        predictors[name] = _predictors(own)
    response, additions = left.children if left.data == "correlated" else (left, None)
    found = _additions(additions) if additions else {}
    return Formula(_checked(variable_of(response)), found, predictors)


def _additions(node: Node) -> dict[str, Variable]:
    found: dict[str, Variable] = {}
    for added, part in _summands(node):
        call = variable_of(part)
        if not added or call.kind not in ADDITIONS or call.kind in found:
            calls = ", ".join(f"{name}()" for name in ADDITIONS)
            message = f"{call} cannot follow the response's bar"
            raise Error(message, hint=f"add together any of {calls}, each at most once")
        for argument in call.arguments().values():
            _checked(argument)
        found[call.kind] = call
    return found


def _predictors(node: Node) -> Predictors:
    plain, offsets, smooths, groups = [], [], [], []
    for added, part in _summands(node):
        if added and _is_call(part, "offset"):
            offsets.append(_checked(variable_of(part).subject))
        elif added and _is_call(part, "s"):
            smooths.append(smooth := variable_of(part))
            for argument in smooth.arguments().values():
                _checked(argument)
        elif added and part.data == "parens" and _has_bar(bar := part.children[0]):
            groups += _groups(bar)
        else:
            plain.append((added, part))
    return Predictors(_expand(plain), offsets, smooths, groups)


def _groups(bar: Node) -> list[Group]:
    if bar.data == "shared":
        hint = "write (1 | g) in each formula, which leaves their effects independent"
        raise Error("effects cannot be correlated across formulas, as in (1 | id | g)", hint=hint)
    terms = _expand(_summands(bar.children[0]))
    return [Group(terms, by, bar.data == "correlated") for by in _terms(bar.children[1])]


def _has_bar(node: Node) -> bool:
    return node.data in ("correlated", "independent", "shared")


def _is_call(node: Node, name: str) -> bool:
    return node.data == "call" and node.children[0] == name


def _checked(variable: Variable, is_term: bool = False) -> Variable:
    """Refuses a function that does not exist, or that is out of its place."""
    kind, parts = variable.kind, list(variable.parts)
    if kind in (COLUMN, CONSTANT):
        return variable
    if kind in _ANYWHERE or (kind == "poly" and is_term):
        if kind in OPERATIONS and any(part.kind == SETTING for part in parts):
            raise Error(f"in a formula, {kind} takes one argument")
        parts = list(variable.arguments().values())
        if kind in FACTORS and variable.subject.kind != COLUMN:
            raise Error(f"{kind} takes a column's name, but got {variable.subject}")
    elif kind in SIGNATURES:
        place = "after the response's bar" if kind in ADDITIONS else "as a term of its own"
        hint = "for a smooth in each level of a factor, write s(x, by = f)" if kind == "s" else None
        raise Error(f"{variable} can only be added {place}", hint=hint)
    elif kind not in OPERATIONS:
        known = (*_ANYWHERE, "poly", "s", "offset")
        hint = (
            _INSTEAD.get(kind) or suggestion(kind, known) or f"the functions are {', '.join(known)}"
        )
        raise Error(f"a formula cannot use the function {kind}", hint=hint)
    for part in parts:
        _checked(part)
    return variable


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
        return [(_checked(variable_of(node), is_term=True),)]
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
        what = "a group's bar" if _has_bar(node) else "a constant, a test or a minus sign"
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
