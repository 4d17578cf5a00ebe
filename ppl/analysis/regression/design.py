"""Turns a formula's terms into coefficients, named as brms names them."""

from __future__ import annotations

from collections import Counter
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from ppl.analysis.regression.formula import INTERCEPT, Formula, Term
from ppl.analysis.regression.variables import FACTORS, Variable, literal
from ppl.errors import Error
from ppl.runtime.values import Value, check_length, to_string

MAX_COEFFICIENTS = 500
MAX_CORRELATED = 12

_RENAMED = str.maketrans(
    dict.fromkeys(" ()[],\"'?", "") | {"+": "P", "-": "M", "*": "MU", "/": "D", "^": "E", "=": "EQ"}
)
# `0 + Intercept` is brms's way to ask for an intercept that is not centred.
_PLAIN_INTERCEPT: Term = (Variable("column", ("Intercept",)),)


class Coefficient(NamedTuple):
    """It multiplies numeric variables, whose level is None, and tests that factors have a level."""

    parts: tuple[tuple[Variable, Value], ...]

    @property
    def name(self) -> str:
        names = [f"{variable}{_label(level)}" for variable, level in self.parts]
        return ":".join(names).translate(_RENAMED) or "Intercept"

    def times(self, code: str) -> str:
        """Source for the product of `code` and this coefficient's column."""
        factors = [
            variable.code if level is None else f"({variable.code} === {literal(level)})"
            for variable, level in self.parts
        ]
        return " * ".join([code, *factors])


class Effects(NamedTuple):
    """Coefficients that vary with the levels of `by`."""

    by: Term
    coefficients: list[Coefficient]
    correlated: bool

    @property
    def name(self) -> str:
        return ":".join(map(str, self.by))

    def levels(self, rows: list[Value]) -> list[tuple[Value, ...]]:
        return list(zip(*[variable.values(rows) for variable in self.by], strict=True))

    def sd_name(self, coefficient: Coefficient) -> str:
        return f"sd_{self.name}__{coefficient.name}"

    def cor_name(self, first: Coefficient, second: Coefficient) -> str:
        return f"cor_{self.name}__{first.name}__{second.name}"

    def effect_name(self, level: tuple[Value, ...], coefficient: Coefficient) -> str:
        return f"r_{self.name}[{'_'.join(map(to_string, level))},{coefficient.name}]"


class Design:
    def __init__(self, formula: Formula, rows: list[Value], center: bool) -> None:
        self.formula = formula
        self.rows = rows
        # Each variable's levels, or None if it is numeric.
        self._levels: dict[Variable, list[Value] | None] = {}
        terms = formula.terms
        if _PLAIN_INTERCEPT in terms and INTERCEPT not in terms and "Intercept" not in rows[0]:
            terms, center = [INTERCEPT, *[t for t in terms if t != _PLAIN_INTERCEPT]], False
        self.centred = center and INTERCEPT in terms
        self.coefficients = self._coefficients(terms)
        self.effects = [
            Effects(group.by, found, group.correlated and len(found) > 1)
            for group in formula.groups
            if (found := self._coefficients(group.terms))
        ]
        if not self.coefficients and not self.effects:
            raise Error("this formula has no coefficient to estimate")
        self._check_names()

    def matrix(self, coefficients: list[Coefficient], rows: list[Value]) -> np.ndarray:
        """The design matrix for any rows, whose factors must keep to the levels known."""
        check_length(len(rows) * len(coefficients))
        variables = {variable: None for c in coefficients for variable, _ in c.parts}
        values = {variable: self._read(variable, rows) for variable in variables}
        table = np.ones((len(rows), len(coefficients)))
        for column, coefficient in zip(table.T, coefficients, strict=True):
            for variable, level in coefficient.parts:
                with np.errstate(all="ignore"):
                    column *= values[variable] if level is None else values[variable] == level
            if not np.all(abs(column) < 1e100):
                raise Error(f"the values of {coefficient.name} are too large", hint="rescale them")
        return table

    def offset(self, rows: list[Value]) -> np.ndarray:
        return sum((part.numbers(rows) for part in self.formula.offsets), np.zeros(len(rows)))

    def _read(self, variable: Variable, rows: list[Value]) -> np.ndarray:
        if (levels := self._levels[variable]) is None:
            return variable.numbers(rows)
        values, known = variable.values(rows), set(levels)
        for place, value in enumerate(values):
            if value not in known or type(value) is not type(levels[0]):
                raise Error(
                    f"{variable} is {literal(value)} in rows[{place}], a level that the fit has "
                    "not seen",
                    hint="only a grouping factor, as in (1 | g), can take new levels",
                )
        return np.array(values, dtype=object)

    def _levels_of(self, variable: Variable) -> list[Value] | None:
        if variable not in self._levels:
            values, levels = variable.values(self.rows), None
            if variable.kind in FACTORS or type(values[0]) is not float:
                levels = sorted(set(values), key=lambda x: (x.lower(), x) if type(x) is str else x)
                if len(levels) == 1:
                    raise Error(f"the factor {variable} has only one level, {literal(levels[0])}")
            self._levels[variable] = levels
        return self._levels[variable]

    def _coefficients(self, terms: list[Term]) -> list[Coefficient]:
        """R's coding: a factor leaves out its first level where earlier terms already cover it."""
        found: list[Coefficient] = []
        has_baseline = INTERCEPT in terms
        for place, term in enumerate(terms):
            choices: list[list[tuple[Variable, Value]]] = []
            for variable in term:
                levels, rest = self._levels_of(variable), set(term) - {variable}
                if levels is not None:
                    covered = has_baseline and any(rest <= set(other) for other in terms[:place])
                    levels, has_baseline = levels[covered:], True
                choices.append([(variable, level) for level in levels or [None]])
            if len(found) + prod(map(len, choices)) > MAX_COEFFICIENTS:
                raise Error(
                    f"{':'.join(map(str, term))} takes this model over the limit of "
                    f"{MAX_COEFFICIENTS} coefficients",
                    hint="a factor with many levels suits a varying effect, as in (1 | g)",
                )
            found += [Coefficient(parts[::-1]) for parts in product(*choices[::-1])]
        return found

    def _check_names(self) -> None:
        names = [f"b_{coefficient.name}" for coefficient in self.coefficients]
        for effects in self.effects:
            if effects.correlated and len(effects.coefficients) > MAX_CORRELATED:
                message = f"at most {MAX_CORRELATED} effects of {effects.name} can be correlated"
                raise Error(message, hint="write || in place of | to make them independent")
            names += map(effects.sd_name, effects.coefficients)
            levels = dict.fromkeys(effects.levels(self.rows))
            names += [effects.effect_name(level, effects.coefficients[0]) for level in levels]
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            hint = "remove a repeated term, or rename a column or a level"
            raise Error(f"two parameters of this model would be named {name}", hint=hint)


def _label(level: Value) -> str:
    if level is None:
        return ""
    return to_string(level).upper() if type(level) is bool else to_string(level)
