"""Turns one formula's terms into coefficients, named as brms names them."""

from __future__ import annotations

from itertools import combinations, product, starmap
from math import prod
from typing import NamedTuple

import numpy as np

from ppl.analysis.regression.formula import INTERCEPT, Predictors, Term
from ppl.analysis.regression.table import Table
from ppl.analysis.regression.variables import COLUMN, Variable, label, literal, renamed
from ppl.errors import Error
from ppl.runtime.values import Value, check_length, to_string

MAX_COEFFICIENTS = 500
MAX_CORRELATED = 12

# `0 + Intercept` is brms's way to ask for an intercept that is not centred.
_PLAIN_INTERCEPT: Term = (Variable(COLUMN, ("Intercept",)),)

# One group, by its value of each grouping variable.
Level = tuple[Value, ...]


class Part(NamedTuple):
    """A numeric variable, a test that a factor has a level, or one curve of a basis."""

    variable: Variable
    level: Value = None
    curve: int | None = None

    def __str__(self) -> str:
        variable = self.variable.subject if self.variable.kind == "relevel" else self.variable
        if self.curve is not None:
            return f"{variable}{self.curve + 1}"
        return f"{variable}{'' if self.level is None else label(self.level)}"


class Coefficient(NamedTuple):
    """A coefficient of the linear predictor. Its column is the product of its `parts`."""

    # Without the prefix of its class, such as `b_`.
    name: str
    parts: tuple[Part, ...]


class Smooth(NamedTuple):
    """`s(x)`, or one level's share of `s(x, by = f)`."""

    name: str
    line: Coefficient
    # Named in full. They share the prior scale `sds_NAME`.
    wiggles: list[Coefficient]


class Effects(NamedTuple):
    """Coefficients that vary from group to group."""

    by: Term
    # The parameter whose formula they are in, or "" for the mean.
    parameter: str
    coefficients: list[Coefficient]
    correlated: bool
    # In order of first appearance.
    levels: list[Level]

    @property
    def group(self) -> str:
        return ":".join(map(str, self.by))

    @property
    def name(self) -> str:
        return f"r_{self.group}{self.parameter and '__'}{self.parameter}"

    def sd_name(self, coefficient: Coefficient) -> str:
        return f"sd_{self.group}__{coefficient.name}"

    def cor_name(self, first: Coefficient, second: Coefficient) -> str:
        return f"cor_{self.group}__{first.name}__{second.name}"

    def short_name(self, coefficient: Coefficient) -> str:
        return coefficient.name[len(self.parameter) + bool(self.parameter) :]

    def effect_name(self, level: Level, coefficient: Coefficient) -> str:
        return f"{self.name}[{level_name(level)},{self.short_name(coefficient)}]"


def level_name(level: Level) -> str:
    return "_".join(map(to_string, level))


class Design:
    """The linear predictor of one parameter.

    In an ordinal model, `thresholds` take the place of the intercept.
    """

    def __init__(
        self, parameter: str, predictors: Predictors, table: Table, center: bool, thresholds: int
    ) -> None:
        # How the parameter shows in names, which for the mean is not at all.
        self.parameter = "" if parameter == "mu" else parameter
        self.prefix = self.parameter and f"{parameter}_"
        self.predictors = predictors
        self.table = table
        self.thresholds = [f"b_Intercept[{k + 1}]" for k in range(thresholds)]
        terms = predictors.terms
        names_intercept = _PLAIN_INTERCEPT in terms and "Intercept" not in table.rows[0]
        if names_intercept and INTERCEPT not in terms:
            terms, center = [INTERCEPT, *[t for t in terms if t != _PLAIN_INTERCEPT]], False
        if thresholds and INTERCEPT not in terms:
            raise Error("an ordinal model needs its intercept, which stands for the thresholds")
        self.centred = center and INTERCEPT in terms
        found = self._coefficients(terms)
        # Whether the first coefficient is an intercept that has a place and a prior of its own.
        self.has_own_intercept = self.centred or bool(thresholds)
        self.slopes = found[self.has_own_intercept :]
        self.coefficients = self.slopes if thresholds else found
        self.smooths = [smooth for call in predictors.smooths for smooth in self._smooths(call)]
        self.effects = [
            Effects(by, self.parameter, varying, correlated and len(varying) > 1, self._groups(by))
            for own, by, correlated in predictors.groups
            if (varying := self._coefficients(own))
        ]
        if not (found or self.effects or self.smooths):
            raise Error("this formula has no coefficient to estimate")
        for effects in self.effects:
            if effects.correlated and len(effects.coefficients) > MAX_CORRELATED:
                message = f"at most {MAX_CORRELATED} effects of {effects.group} can be correlated"
                raise Error(message, hint="write || in place of | to make them independent")

    def population(self) -> dict[str, Coefficient]:
        """All the coefficients that are the same in every group, by their full names."""
        return (
            {f"b_{coefficient.name}": coefficient for coefficient in self.coefficients}
            | {f"bs_{smooth.line.name}": smooth.line for smooth in self.smooths}
            | {wiggle.name: wiggle for smooth in self.smooths for wiggle in smooth.wiggles}
        )

    def names(self) -> list[str]:
        """Of all its parameters."""
        names = [*self.thresholds, *[f"b_{c.name}" for c in self.coefficients]]
        for smooth in self.smooths:
            names += [f"bs_{smooth.line.name}", f"sds_{smooth.name}"]
            names += [wiggle.name for wiggle in smooth.wiggles]
        for effects in self.effects:
            pairs = combinations(effects.coefficients, 2) if effects.correlated else ()
            names += [
                *map(effects.sd_name, effects.coefficients),
                *starmap(effects.cor_name, pairs),
            ]
            names += starmap(effects.effect_name, product(effects.levels, effects.coefficients))
        return names

    def offset(self, table: Table) -> np.ndarray:
        return sum(map(table.numbers, self.predictors.offsets), np.zeros(len(table.rows)))

    def _groups(self, by: Term) -> list[Level]:
        columns = [self.table.values(variable).tolist() for variable in by]
        if len(columns) == 1:
            return [(value,) for value in dict.fromkeys(columns[0])]
        return list(dict.fromkeys(zip(*columns, strict=True)))

    def _factor_levels(self, variable: Variable) -> list[Value] | None:
        levels = self.table.levels(variable)
        if levels is not None and len(levels) == 1:
            raise Error(f"the factor {variable} has only one level, {literal(levels[0])}")
        return levels

    def _coefficients(self, terms: list[Term]) -> list[Coefficient]:
        """R's coding: a factor leaves out its first level where earlier terms already cover it."""
        found: list[Coefficient] = []
        has_baseline = INTERCEPT in terms
        for place, term in enumerate(terms):
            choices = []
            for variable in term:
                if variable.kind == "poly":
                    curves = range(self.table.curves(variable).shape[1])
                    choices.append([Part(variable, curve=curve) for curve in curves])
                elif (levels := self._factor_levels(variable)) is None:
                    choices.append([Part(variable)])
                else:
                    rest = set(term) - {variable}
                    covered = has_baseline and any(rest <= set(other) for other in terms[:place])
                    choices.append([Part(variable, level) for level in levels[covered:]])
                    has_baseline = True
            if len(found) + prod(map(len, choices)) > MAX_COEFFICIENTS:
                raise Error(
                    f"{':'.join(map(str, term))} takes this model over the limit of "
                    f"{MAX_COEFFICIENTS} coefficients",
                    hint="a factor with many levels suits a varying effect, as in (1 | g)",
                )
            for backwards in product(*choices[::-1]):
                name = renamed(":".join(map(str, backwards[::-1]))) or "Intercept"
                found.append(Coefficient(self.prefix + name, backwards[::-1]))
        return found

    def _smooths(self, call: Variable) -> list[Smooth]:
        *wiggles, line = (Part(call, curve=i) for i in range(self.table.curves(call).shape[1]))
        within: list[tuple[Part, ...]] = [()]
        if (by := call.arguments().get("by")) is not None:
            if (levels := self._factor_levels(by)) is None:
                hint = f"if its numbers are labels, write by = factor({by})"
                raise Error(f"in {call}, by must be a factor", hint=hint)
            if len(levels) * len(wiggles) > MAX_COEFFICIENTS:
                raise Error(f"{call} is over the limit of {MAX_COEFFICIENTS} coefficients")
            within = [(Part(by, level),) for level in levels]
        smooths, stem = [], self.prefix + renamed(f"s{call.subject}")
        for test in within:
            tail = renamed("".join(map(str, test)))
            name = f"{stem}{tail}_1"
            curves = [Coefficient(f"s_{name}[{i}]", (w, *test)) for i, w in enumerate(wiggles, 1)]
            straight = Coefficient(f"{stem}{tail and ':'}{tail}_1", (line, *test))
            smooths.append(Smooth(name, straight, curves))
        return smooths


def design_matrix(coefficients: list[Coefficient], table: Table) -> np.ndarray:
    """A row for each row of a table, whose factors must keep to the fitted levels."""
    check_length(len(table.rows) * len(coefficients))
    positions: dict[Variable, np.ndarray] = {}

    def values(part: Part) -> np.ndarray:
        variable = part.variable
        if part.curve is not None:
            return table.curves(variable)[:, part.curve]
        if (levels := table.levels(variable)) is None:
            return table.numbers(variable)
        if variable not in positions:
            complaint = "a level that the fit has not seen, which only a group may have"
            positions[variable] = table.positions(variable, levels, complaint)
        return positions[variable] == levels.index(part.level)

    matrix = np.ones((len(table.rows), len(coefficients)), order="F")
    for column, coefficient in zip(matrix.T, coefficients, strict=True):
        for part in coefficient.parts:
            with np.errstate(all="ignore"):
                column *= values(part)
        if not np.all(abs(column) < 1e100):
            raise Error(f"the values of {coefficient.name} are too large", hint="rescale them")
    return matrix
