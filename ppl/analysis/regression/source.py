"""Writes a regression out as a model in the language, over an array named `rows`."""

from __future__ import annotations

import re
from itertools import combinations
from typing import TYPE_CHECKING

from ppl.analysis.regression.design import Coefficient, Design, Effects, Part, Smooth, design_matrix
from ppl.analysis.regression.likelihood import distribution_source, observation_source
from ppl.analysis.regression.table import SMOOTH_SIZE
from ppl.analysis.regression.variables import Variable, literal, renamed
from ppl.distributions.base import Distribution
from ppl.runtime.values import Value, mismatch

if TYPE_CHECKING:
    from ppl.analysis.regression.model import Regression

WIDTH = 96
# With more rows than this, the model names each group's effect only at the group's first row.
_MANY_ROWS = 1_000

_ABOVE = [
    "// A threshold must lie above the last. The factor undoes Truncated's rescaling of its prior.",
    "var above = function(last, dist) {",
    "  factor(Censored({dist, upper: last}).score(last));",
    "  return sample(Truncated({dist, lower: last}));",
    "};",
]


def model_source(regression: Regression, left_out: int | None = None) -> str:
    """`left_out` is the position of a row that is to have no weight."""
    writer, response = _Writer(regression), regression.response
    terms = {name: writer.population(design) for name, design in regression.designs.items()}
    for parameter in regression.constants:
        writer.parameter(parameter.name, regression.priors.parameter(parameter))
    body, etas = [], {}
    for name, design in regression.designs.items():
        terms[name] += [term for smooth in design.smooths for term in writer.smooth(design, smooth)]
        terms[name] += [term for each in design.effects for term in writer.varying(design, each)]
        terms[name] += [f"({design.table.code(offset)})" for offset in design.predictors.offsets]
        etas[name] = writer.identifier("eta" if name == "mu" else f"eta_{name}")
        body += _sum(f"var {etas[name]} = ", terms[name] or ["0"], "+")
    regression.priors.refuse_unknown()

    given = {name: regression.table.code(variable) for name, variable in response.given.items()}
    definitions, dist = distribution_source(response, regression.link, etas, given)
    if requirement := regression.family.requirement(regression.link):
        body.append(f"if (!({requirement.replace('$eta', etas['mu'])})) return condition(false);")
    body += [*definitions, *observation_source(response, dist)]
    if left_out is not None:
        body.insert(0, f"if (i === {left_out}) return;")
    counts_rows = writer.bases or left_out is not None
    lines = [
        *writer.lines,
        "",
        f"mapData({{data: rows}}, function(row{', i' if counts_rows else ''}) {{",
        *_indented(body),
        "});",
        "",
        "return {",
        *_indented([f"{field}," for field in writer.fields + writer.long_fields]),
        "};",
    ]
    before = [*writer.preamble, ""] if writer.preamble else []
    return "\n".join([*before, "var model = function() {", *_indented(lines), "};"])


class _Writer:
    def __init__(self, regression: Regression) -> None:
        self.regression = regression
        self.table = regression.table
        self.priors = regression.priors
        # What depends on the data alone comes before the model.
        self.preamble: list[str] = []
        self.lines: list[str] = []
        # What the model returns: the parameters, and then the many effects that they govern.
        self.fields: list[str] = []
        self.long_fields: list[str] = []
        self.bases: dict[Variable, str] = {}
        self._firsts: dict[str, str] = {}
        self._taken: set[str] = set()

    def identifier(self, name: str) -> str:
        """A variable's name that is like a parameter's, and unused."""
        base = identifier = re.sub(r"[^A-Za-z0-9_]", "_", name)
        while identifier in self._taken:
            identifier = f"{base}_{len(self._taken)}" if identifier == base else f"{identifier}_"
        self._taken.add(identifier)
        return identifier

    def define(self, name: str, code: str, lines: list[str] | None = None) -> str:
        identifier = self.identifier(name)
        (self.lines if lines is None else lines).append(f"var {identifier} = {code};")
        return identifier

    def report(self, name: str, code: str) -> str:
        self.fields.append(name if name == code else f"{literal(name)}: {code}")
        return code

    def parameter(self, name: str, prior: Distribution) -> str:
        return self.report(name, self.define(name, f"sample({_code(prior)})"))

    def times(self, code: str, parts: tuple[Part, ...]) -> str:
        """Source for the product of `code` and a coefficient's column."""
        return " * ".join([code, *map(self._part, parts)])

    def _part(self, part: Part) -> str:
        if part.curve is not None:
            return f"{self._basis(part.variable)}[i][{part.curve}]"
        code = self.table.code(part.variable)
        return code if part.level is None else f"({code} === {literal(part.level)})"

    def _basis(self, call: Variable) -> str:
        if call not in self.bases:
            xs = f"map(row => {self.table.code(call.subject)}, rows)"
            if call.kind == "s":
                code = f"smoothBasis({xs}, {literal(call.setting('k', SMOOTH_SIZE))})"
            else:
                raw = ", {raw: true}" * call.setting("raw", False)
                code = f"polyBasis({xs}, {literal(call.setting('degree', 1.0))}{raw})"
            self.bases[call] = self.define(
                f"basis_{renamed(str(call.subject))}", code, self.preamble
            )
        return self.bases[call]

    def population(self, design: Design) -> list[str]:
        """Defines the population-level coefficients, and gives their terms."""
        start = len(self.fields)
        names = [
            self.parameter(f"b_{c.name}", self.priors.coefficient(design, c)) for c in design.slopes
        ]
        terms = [self.times(name, c.parts) for name, c in zip(names, design.slopes, strict=True)]
        if not design.has_own_intercept:
            return terms
        shifts = []
        if design.centred and names:
            centres = design_matrix(design.slopes, self.table).mean(axis=0)
            shifts = [f"{b} * {mean:.15g}" for b, mean in zip(names, centres, strict=True)]
            self.lines.append("// This prior is for the intercept at the predictors' means.")
        slopes, self.fields = self.fields[start:], self.fields[:start]
        if design.thresholds:
            self._thresholds(design, shifts)
        else:
            terms.insert(0, self._intercept(design, shifts))
        self.fields += slopes
        return terms

    def _intercept(self, design: Design, shifts: list[str]) -> str:
        prior = self.priors.intercept(design, self.regression.parameters.get(design.parameter))
        code = f"sample({_code(prior)})"
        if shifts:
            code = self.define(f"Intercept_{design.parameter}".removesuffix("_"), code)
        identifier = self.identifier(name := f"b_{design.prefix}Intercept")
        self.lines += _sum(f"var {identifier} = ", [code, *shifts], "-")
        return self.report(name, identifier)

    def _thresholds(self, design: Design, shifts: list[str]) -> None:
        found: list[str] = []
        for place in range(1, len(design.thresholds) + 1):
            prior = self.priors.intercept(design, None, place)
            if not found:
                code = f"sample({_code(prior)})"
            elif prior.proper:
                code = f"above({found[-1]}, {_code(prior)})"
            else:
                code = f"sample(Truncated({{dist: {_code(prior)}, lower: {found[-1]}}}))"
            found.append(self.define(f"Intercept_{place}", code))
        self.preamble += _ABOVE * (len(found) > 1)
        self.lines += _sum("var shift = ", shifts or ["0"], "+")
        self.define("b_Intercept", f"map(threshold => threshold + shift, [{', '.join(found)}])")
        for place, name in enumerate(design.thresholds):
            self.report(name, f"b_Intercept[{place}]")

    def smooth(self, design: Design, smooth: Smooth) -> list[str]:
        """Defines a straight line, and wiggles whose sizes share a scale, and gives their terms."""
        self.lines.append("")
        prior = self.priors.coefficient(design, smooth.line, "bs")
        slope = self.parameter(f"bs_{smooth.line.name}", prior)
        scale = self.parameter(f"sds_{smooth.name}", self.priors.smooth_scale(design, smooth))
        name, (line, *within) = f"s_{smooth.name}", smooth.line.parts
        sizes = self.define(name, f"repeat({len(smooth.wiggles)}, () => gaussian(0, {scale}))")
        pair = f"[{literal(name + '[')} + (j + 1) + ']', s]"
        self.long_fields.append(f"...Object.fromEntries(mapIndexed((j, s) => {pair}, {sizes}))")
        wiggles = f"sum(mapIndexed((j, s) => s * {self._basis(line.variable)}[i][j], {sizes}))"
        return [self.times(slope, smooth.line.parts), self.times(wiggles, tuple(within))]

    def varying(self, design: Design, effects: Effects) -> list[str]:
        """Defines one group's scales and memoised effects, and gives their terms."""
        coefficients = effects.coefficients
        self.lines.append("")
        scales = [
            self.parameter(effects.sd_name(c), self.priors.group_scale(design, effects, c))
            for c in coefficients
        ]
        # Source for each effect, in which {} stands for the group.
        if effects.correlated:
            function = self._correlated(effects, scales)
            calls = [f"T.get({function}({{}}), {place})" for place in range(len(scales))]
        else:
            calls = [
                self._independent(effects, *pair) for pair in zip(coefficients, scales, strict=True)
            ]
        for coefficient, call in zip(coefficients, calls, strict=True):
            self._report_effects(effects, coefficient, call)
        level = ", ".join(map(self.table.code, effects.by))
        pairs = zip(coefficients, calls, strict=True)
        return [self.times(call.format(level), coefficient.parts) for coefficient, call in pairs]

    def _independent(self, effects: Effects, coefficient: Coefficient, scale: str) -> str:
        name = effects.name + f"__{effects.short_name(coefficient)}" * bool(coefficient.parts)
        return self.define(name, f"mem(level => gaussian(0, {scale}))") + "({})"

    def _correlated(self, effects: Effects, scales: list[str]) -> str:
        group, size = effects.name.removeprefix("r_"), len(scales)
        eta = literal(self.priors.correlation(effects))
        cor = self.define(f"cor_{group}", f"sample(LKJ({{n: {size}, eta: {eta}}}))")
        for (i, first), (j, second) in combinations(enumerate(effects.coefficients), 2):
            self.report(effects.cor_name(first, second), f"T.get({cor}, {i * size + j})")
        sd = self.define(f"sd_{group}", f"Vector([{', '.join(scales)}])")
        cov = self.define(f"cov_{group}", f"T.mul({cor}, T.dot({sd}, T.transpose({sd})))")
        draw = f"multivariateGaussian(zeros([{size}, 1]), {cov})"
        return self.define(effects.name, f"mem(level => {draw})")

    def _report_effects(self, effects: Effects, coefficient: Coefficient, call: str) -> None:
        codes = list(map(self.table.code, effects.by))
        name = " + '_' + ".join(codes)
        if len(self.table.rows) > _MANY_ROWS and effects.group not in self._firsts:
            distinct = f"_.uniqBy(rows, row => {name})"
            self._firsts[effects.group] = self.define(
                f"first_of_{effects.group}", distinct, self.preamble
            )
        start, end = literal(f"{effects.name}["), literal(f",{effects.short_name(coefficient)}]")
        pair = f"[{start} + {name} + {end}, {call.format(', '.join(codes))}]"
        rows = self._firsts.get(effects.group, "rows")
        self.long_fields.append(f"...Object.fromEntries(map(row => {pair}, {rows}))")


def _code(value: Value) -> str:
    """Source for a prior."""
    if type(value) is float:
        return literal(value)
    if not isinstance(value, Distribution):
        raise mismatch("a prior", "parameters that are numbers", value)
    fields = [f"{name}: {_code(part)}" for name, part in value.field("params").items()]
    return f"{value.name}({{{', '.join(fields)}}})"


def _sum(start: str, terms: list[str], sign: str) -> list[str]:
    gap = " " if len(start + " + ".join(terms)) < WIDTH else "\n  "
    return (start + f" {sign}{gap}".join(terms) + ";").split("\n")


def _indented(lines: list[str]) -> list[str]:
    return [line and f"  {line}" for line in lines]
