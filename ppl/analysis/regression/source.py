"""Writes a regression out as a model in the language, over an array named `rows`."""

from __future__ import annotations

import re
from itertools import combinations

import numpy as np

from ppl.analysis.regression.design import Design, Effects
from ppl.analysis.regression.families import Family, parameters_of
from ppl.analysis.regression.priors import FLAT, Priors
from ppl.analysis.regression.variables import literal
from ppl.errors import Error

WIDTH = 96


def model_source(design: Design, family: Family, priors: Priors) -> str:
    writer = _Writer(design, priors)
    terms = writer.population()
    for name in parameters_of(family, design.formula):
        writer.parameter(name, priors.positive(name))
    for effects in design.effects:
        terms += writer.varying(effects)
    priors.refuse_unknown()

    formula = design.formula
    terms += [f"({offset.code})" for offset in formula.offsets]
    given = {name: variable.code for name, variable in formula.given.items()}
    scale = given.get("se", "sigma")
    if formula.adds_sigma:
        scale = f"Math.sqrt(sigma * sigma + Math.pow({scale}, 2))"
    lines = [
        *writer.lines,
        "",
        "mapData({data: rows}, function(row) {",
        *_indented(_sum("var eta = ", terms, "+")),
        f"  observe({family.code.format(scale=scale, **given)}, {formula.response.code});",
        "});",
        "",
        "return {",
        *_indented([f"{field}," for field in writer.fields + writer.effect_fields]),
        "};",
    ]
    return "\n".join(["var model = function() {", *_indented(lines), "};"])


class _Writer:
    def __init__(self, design: Design, priors: Priors) -> None:
        self.design = design
        self.priors = priors
        self.lines: list[str] = []
        # What the model returns.
        self.fields: list[str] = []
        self.effect_fields: list[str] = []
        self._taken: set[str] = set()

    def identifier(self, name: str) -> str:
        """A variable's name that is like a parameter's, and unused."""
        base = identifier = re.sub(r"[^A-Za-z0-9_]", "_", name)
        while identifier in self._taken:
            identifier = f"{base}_{len(self._taken)}" if identifier == base else f"{identifier}_"
        self._taken.add(identifier)
        return identifier

    def define(self, name: str, code: str) -> str:
        identifier = self.identifier(name)
        self.lines.append(f"var {identifier} = {code};")
        return identifier

    def report(self, name: str, code: str) -> str:
        self.fields.append(name if name == code else f"{literal(name)}: {code}")
        return code

    def parameter(self, name: str, prior: str) -> str:
        return self.report(name, self.define(name, f"sample({prior})"))

    def population(self) -> list[str]:
        """Defines the population-level coefficients, and gives their terms."""
        design = self.design
        table = design.matrix(design.coefficients, design.rows)
        slopes = design.coefficients[design.centred :]
        priors = [self.priors.coefficient(*_prior_names(c.name)) for c in slopes]
        centres = table.mean(axis=0)[1:] if design.centred else np.zeros(len(slopes))
        flat = [place for place, prior in enumerate(priors) if prior == FLAT]
        columns = table[:, design.centred :][:, flat]
        _require_identified(columns, centres[flat], [slopes[place].name for place in flat])
        names = [self.parameter(f"b_{c.name}", p) for c, p in zip(slopes, priors, strict=True)]
        if design.centred:
            intercept = f"sample({self.priors.intercept()})"
            if names:
                self.lines.append("// This prior is for the intercept at the predictors' means.")
                intercept = self.define("Intercept", intercept)
            shifts = [f"{b} * {mean:.15g}" for b, mean in zip(names, centres, strict=True)]
            names.insert(0, self.identifier("b_Intercept"))
            self.lines += _sum(f"var {names[0]} = ", [intercept, *shifts], "-")
            self.fields.insert(0, names[0])
        return [c.times(name) for c, name in zip(design.coefficients, names, strict=True)]

    def varying(self, effects: Effects) -> list[str]:
        """Defines one group's scales and memoised effects, and gives their terms."""
        group, coefficients = effects.name, effects.coefficients
        self.lines.append("")
        scales = [
            self.parameter(name, self.priors.positive(name, f"sd_{group}", "sd"))
            for name in map(effects.sd_name, coefficients)
        ]
        level = ", ".join(variable.code for variable in effects.by)
        if effects.correlated:
            function = self._correlated(effects, scales)
            calls = [f"T.get({function}({level}), {place})" for place in range(len(scales))]
        else:
            calls = []
            for coefficient, scale in zip(coefficients, scales, strict=True):
                name = f"r_{group}" + f"__{coefficient.name}" * bool(coefficient.parts)
                function = self.define(name, f"mem(level => gaussian(0, {scale}))")
                calls.append(f"{function}({level})")
        label = " + '_' + ".join(variable.code for variable in effects.by)
        for coefficient, call in zip(coefficients, calls, strict=True):
            key = f"{literal(f'r_{group}[')} + {label} + {literal(f',{coefficient.name}]')}"
            self.effect_fields.append(f"...Object.fromEntries(map(row => [{key}, {call}], rows))")
        return [c.times(call) for c, call in zip(coefficients, calls, strict=True)]

    def _correlated(self, effects: Effects, scales: list[str]) -> str:
        group, size = effects.name, len(scales)
        prior = self.priors.correlation(size, f"cor_{group}", "cor")
        cor = self.define(f"cor_{group}", f"sample({prior})")
        for (i, first), (j, second) in combinations(enumerate(effects.coefficients), 2):
            self.report(effects.cor_name(first, second), f"T.get({cor}, {i * size + j})")
        sd = self.define(f"sd_{group}", f"Vector([{', '.join(scales)}])")
        cov = self.define(f"cov_{group}", f"T.mul({cor}, T.dot({sd}, T.transpose({sd})))")
        draw = f"multivariateGaussian(zeros([{size}, 1]), {cov})"
        return self.define(f"r_{group}", f"mem(level => {draw})")


def _prior_names(coefficient: str) -> list[str]:
    return [f"b_{coefficient}", *["Intercept"] * (coefficient == "Intercept"), "b"]


def _require_identified(columns: np.ndarray, centres: np.ndarray, names: list[str]) -> None:
    """Under flat priors, a column that others add up to would leave no posterior."""
    unexplained = np.zeros(len(names))
    unexplained[: len(columns)] = abs(np.diagonal(np.linalg.qr(columns - centres, mode="r")))
    for name, rest, size in zip(names, unexplained, np.linalg.norm(columns, axis=0), strict=True):
        if rest <= 1e-12 * size:
            raise Error(
                f"the data cannot tell b_{name} apart from the other coefficients, so its "
                "flat prior leaves no posterior",
                hint="remove a term, or give priors: {priors: {b: Gaussian({mu: 0, sigma: 10})}}",
            )


def _sum(start: str, terms: list[str], sign: str) -> list[str]:
    gap = " " if len(start + " + ".join(terms)) < WIDTH else "\n  "
    return (start + f" {sign}{gap}".join(terms) + ";").split("\n")


def _indented(lines: list[str]) -> list[str]:
    return [line and f"  {line}" for line in lines]
