"""A regression before it is fitted: what the user asked for, and all that follows from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ppl.analysis.regression.design import Design
from ppl.analysis.regression.families import CATEGORIES, FAMILIES, RANKS
from ppl.analysis.regression.formula import Predictors, parse_formula
from ppl.analysis.regression.likelihood import distribution_source
from ppl.analysis.regression.prior_strings import Prior
from ppl.analysis.regression.priors import Priors
from ppl.analysis.regression.response import Response
from ppl.analysis.regression.source import model_source
from ppl.analysis.regression.table import Declared, Table
from ppl.analysis.regression.variables import label, renamed
from ppl.errors import Error, suggestion
from ppl.runtime.values import Function, Value


class Specification(NamedTuple):
    formula: str
    family: str
    link: str
    priors: dict[str, Prior]
    center: bool
    declared: dict[str, Declared]


class Regression:
    """`compile` gives the value of an expression in the language."""

    def __init__(
        self, specification: Specification, rows: list[Value], compile: Callable[[str], Value]
    ) -> None:
        self.specification = specification
        self.compile = compile
        self.family, self.link = FAMILIES[specification.family], specification.link
        self.formula = formula = parse_formula(specification.formula)
        subjects = [call.subject for name, call in formula.additions.items() if name != "trunc"]
        self.table = Table(rows, specification.declared)
        self.table.required = self._present(
            [formula.response, *subjects, *formula.predictors.values()]
        )
        self.columns = self._present([formula])
        self.response = Response(formula, specification.family, self.table)
        self.parameters = {parameter.name: parameter for parameter in self.family.parameters}
        if not self.response.estimates_sigma:
            del self.parameters["sigma"]
        self.designs = self._designs()
        # The family's parameters that are the same for every row.
        self.constants = [p for name, p in self.parameters.items() if name not in self.designs]
        self.priors = Priors(specification.priors, self.response, self.link)
        self.source = model_source(self)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Regression, (self.specification, self.used_rows(), self.compile)

    def _present(self, parts: list[Value]) -> list[str]:
        """The columns that these parts name. `Intercept` and `Inf` count only if they exist."""
        names = dict.fromkeys(name for part in parts for name in part.columns())
        return [
            name for name in names if name not in ("Intercept", "Inf") or name in self.table.rows[0]
        ]

    @property
    def parameter_names(self) -> list[str]:
        return list(dict.fromkeys([*self.designs, *self.parameters]))

    def parameters_drawn(self) -> set[str]:
        """The name of every number in a draw."""
        names = {name for design in self.designs.values() for name in design.names()}
        return names | {parameter.name for parameter in self.constants}

    def predictor_columns(self) -> list[str]:
        """The columns on which the population-level predictions depend."""
        used = self._present(list(self.formula.predictors.values()))
        names = [
            name for each in self.formula.predictors.values() for name in each.columns(groups=False)
        ]
        return [name for name in used if name in names]

    def used_rows(self) -> list[Value]:
        """The data, without the columns that the formula does not name."""
        return [{name: row.get(name) for name in self.columns} for row in self.table.rows]

    def _designs(self) -> dict[str, Design]:
        predictors: dict[str, Predictors] = dict(self.formula.predictors)
        levels, means = self.response.levels, ["mu"]
        if self.family.outcome is CATEGORIES:
            means, shared = (
                [f"mu{renamed(label(level))}" for level in levels[1:]],
                predictors.pop("mu"),
            )
            if len(set(means) - {"mu"}) < len(means):
                raise Error(f"the levels of {self.formula.response} need more distinct names")
            predictors = dict.fromkeys(means, shared) | predictors
        for name in predictors.keys() - {*means, *self.parameters}:
            known = [*means[self.family.outcome is not CATEGORIES :], *self.parameters]
            hint = suggestion(name, known) or f"it has {', '.join(known) or 'only its mean'}"
            if name == "sigma" and "se" in self.formula.additions:
                hint = "write se(s, sigma = TRUE) for a sigma on top of the known errors"
            family = self.specification.family
            raise Error(f"this {family} model has no parameter {name} to give a formula", hint=hint)
        thresholds = len(levels) - 1 if self.family.outcome is RANKS else 0
        center = self.specification.center
        designs = {
            k: Design(k, own, self.table, center, thresholds) for k, own in predictors.items()
        }
        names = Counter(name for design in designs.values() for name in design.names())
        for name, count in names.most_common(1):
            if count > 1:
                hint = "remove a repeated term, or rename a column or a level"
                raise Error(f"two parameters of this model would be named {name}", hint=hint)
        return designs

    def model(self, left_out: int | None = None) -> Function:
        source = self.source if left_out is None else model_source(self, left_out)
        return self.compile(f"function(rows) {{\n{source}\nreturn model;\n}}")(
            None, self.table.rows
        )

    def distribution_function(self) -> Function:
        """A distribution, from the etas, the constants, the thresholds and the given variables."""
        etas = {name: f"eta{place}" for place, name in enumerate(self.designs)}
        given = {name: name for name in self.response.given}
        names = [*etas.values(), *[p.name for p in self.constants], "b_Intercept", *given]
        lines, dist = distribution_source(self.response, self.link, etas, given)
        return self.compile(f"function({', '.join(names)}) {{ {' '.join(lines)} return {dist}; }}")
