"""A fitted regression, and its predictions."""

from __future__ import annotations

from itertools import combinations
from math import isfinite

import numpy as np

from ppl.analysis.regression.design import Design, Effects
from ppl.analysis.regression.families import Family, given_values, parameters_of
from ppl.analysis.regression.variables import Variable
from ppl.analysis.summary import Summary, quantities
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.runtime.values import Function, Value, check_length, describe, to_number


class Fit(SampledMarginal):
    def __init__(
        self, draws: Draws, design: Design, family: Family, source: str, model: Function
    ) -> None:
        super().__init__(draws)
        self.design = design
        self.family = family
        self.source = source
        self.model = model

    def field(self, name: str) -> Value:
        return {"source": self.source, "model": self.model}.get(name) or super().field(name)

    def describe(self) -> str:
        return "a fitted regression"

    def __str__(self) -> str:
        """As in brms, the table leaves out the effects of single groups."""
        found = quantities(self, "regress")
        return str(Summary({name: found[name].row() for name in found if name[:2] != "r_"}))

    def predict(
        self, rows: list[Value], rng: np.random.Generator, *, mean: bool, groups: bool
    ) -> np.ndarray:
        """A row of draws for each row: of its expected response, or of a new response."""
        design, formula = self.design, self.design.formula
        check_length(len(rows) * self.draws.count)
        slopes = self._table([f"b_{c.name}" for c in design.coefficients])
        eta = design.matrix(design.coefficients, rows) @ slopes + design.offset(rows)[:, None]
        for effects in design.effects if groups else []:
            table = design.matrix(effects.coefficients, rows)
            for row, effect in enumerate(self._effects(effects, rows, rng)):
                eta[row] += table[row] @ effect
        with np.errstate(over="ignore"):
            expected = self.family.inverse_link(eta)
        if mean and "trials" not in formula.given:
            return expected
        given = {name: values[:, None] for name, values in given_values(formula, rows).items()}
        if mean:
            return expected * given["trials"]
        given |= {name: self.draws.columns[name] for name in parameters_of(self.family, formula)}
        given["scale"] = np.hypot(given.get("sigma", 0.0), given.get("se", 0.0))
        return self.family.draw(rng, expected, given).astype(float)

    def _table(self, names: list[str]) -> np.ndarray:
        return np.array([self.draws.columns[name] for name in names]).reshape(-1, self.draws.count)

    def _effects(
        self, effects: Effects, rows: list[Value], rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Each row's effects. Rows of one new level share a draw from the population."""
        seen = effects.levels(self.design.rows)
        columns = [
            [_as_level(variable, new, old) for new in variable.values(rows, mixed=True)]
            for variable, old in zip(effects.by, seen[0], strict=True)
        ]
        levels = list(zip(*columns, strict=True))
        known, found = set(seen), {}
        for level in dict.fromkeys(levels):
            names = [effects.effect_name(level, c) for c in effects.coefficients]
            found[level] = self._table(names) if level in known else self._new(effects, rng)
        return [found[level] for level in levels]

    def _new(self, effects: Effects, rng: np.random.Generator) -> np.ndarray:
        scales = self._table([effects.sd_name(c) for c in effects.coefficients])
        standard = rng.standard_normal(scales.shape)
        if effects.correlated:
            cor = np.tile(np.eye(len(scales)), (self.draws.count, 1, 1))
            for (i, first), (j, second) in combinations(enumerate(effects.coefficients), 2):
                cor[:, i, j] = cor[:, j, i] = self.draws.columns[effects.cor_name(first, second)]
            standard = np.einsum("dij,jd->id", np.linalg.cholesky(cor), standard)
        return scales * standard


def _as_level(variable: Variable, new: Value, old: Value) -> Value:
    """Among numbered groups, '308' is the group 308, and 'new' is one that has not been seen."""
    if type(old) is float and type(new) is str:
        return number if isfinite(number := to_number(new)) and new.strip() else new
    if type(new) is not type(old):
        message = f"{variable} is {describe(new)} here, but the fit had {describe(old)}"
        raise Error(message, hint="a level must have the same type as in the data")
    return new
