"""What a fit's draws say about some rows: their distributions, means, responses and likelihoods."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import combinations
from math import isfinite

import numpy as np

from ppl.analysis import batches
from ppl.analysis.batches import Batch, filled
from ppl.analysis.regression.design import Design, Effects, Level, design_matrix, level_name
from ppl.analysis.regression.families import LINKS
from ppl.analysis.regression.model import Regression
from ppl.analysis.regression.response import INTERVAL, LEFT, RIGHT
from ppl.analysis.regression.table import Table
from ppl.analysis.regression.variables import COLUMN, FACTORS, Variable, literal
from ppl.distributions.base import Distribution
from ppl.distributions.ordered import log_mass_between
from ppl.errors import Error
from ppl.maths.symbolic import Real
from ppl.runtime.run import current
from ppl.runtime.values import Function, Value, check_length, describe, to_number

# Rows are taken about this many numbers at a time, which keeps the work in the processor's cache.
BLOCK = 60_000

# Some parameters' draws by name, as a table with a row for each.
Lookup = Callable[[list[str]], np.ndarray]


class _LinearPredictor:
    def __init__(self, design: Design, table: Table, draws: Lookup, groups: bool) -> None:
        population = design.population()
        self.matrix = design_matrix(list(population.values()), table)
        self.coefficients = draws(list(population))
        self.offset = design.offset(table) if design.predictors.offsets else None
        # For each varying coefficient: its column, each row's group, and each group's draws.
        self.varying: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        for effects in design.effects if groups else []:
            levels = _levels(effects, table)
            places = {level: place for place, level in enumerate(dict.fromkeys(levels))}
            codes = np.array([places[level] for level in levels])
            found = _effects(effects, list(places), draws)
            columns = design_matrix(effects.coefficients, table).T
            self.varying += [(column, codes, found[:, i]) for i, column in enumerate(columns)]

    def at(self, rows: np.ndarray) -> np.ndarray:
        eta = self.matrix[rows] @ self.coefficients
        if self.offset is not None:
            eta += self.offset[rows, None]
        for column, codes, effects in self.varying:
            eta += column[rows, None] * effects[codes[rows]]
        return eta


class Prediction:
    """Each result has a row for each row of the table, and a column for each draw."""

    def __init__(self, regression: Regression, table: Table, draws: Lookup, groups: bool) -> None:
        self.regression, self.response = regression, regression.response
        self.count, self.width = len(table.rows), draws([]).shape[1]
        self.predictors = {
            k: _LinearPredictor(d, table, draws, groups) for k, d in regression.designs.items()
        }
        self.constants = list(map(Batch, draws([p.name for p in regression.constants])))
        thresholds = [name for design in regression.designs.values() for name in design.thresholds]
        self.thresholds = list(map(Batch, draws(thresholds)))
        self.table = table

    @cached_property
    def _family(self) -> tuple[Function, list[np.ndarray]]:
        """What makes the distribution, and each row's trials, error and bounds for it."""
        return self.regression.distribution_function(), [
            *self.response.given_values(self.table).values()
        ]

    def _distribution(self, rows: np.ndarray) -> Distribution:
        function, given = self._family
        etas = [Batch(predictor.at(rows)) for predictor in self.predictors.values()]
        own = [Batch(values[rows, None]) for values in given]
        return function(None, *etas, *self.constants, self.thresholds, *own)

    def _by_blocks(
        self, rows: np.ndarray, compute: Callable[[Value, np.ndarray], Real]
    ) -> np.ndarray:
        """Call `compute(distribution, rows)` on a block of rows at a time, and join the results."""
        result = np.empty((len(rows), self.width))
        with np.errstate(all="ignore"):
            for part in blocks(len(rows), self.width):
                result[part] = batches.array_of(compute(self._distribution(rows[part]), rows[part]))
        return result

    def _for_all(self, compute: Callable[[Value, np.ndarray], Real]) -> np.ndarray:
        def checked(dist: Distribution, rows: np.ndarray) -> Real:
            if (valid := batches.is_valid(dist)) is not True:
                place = rows[filled(valid, (len(rows), self.width)).min(axis=1).argmin()]
                raise Error(
                    f"under some draws, rows[{place}] has a mean or another parameter that the "
                    f"family {self.response.family_name} cannot have",
                    hint="the row is too far from the data for this link",
                )
            return compute(dist, rows)

        return self._by_blocks(np.arange(self.count), checked)

    def responses(self, rng: np.random.Generator) -> np.ndarray:
        found = self._for_all(lambda dist, rows: batches.draws(dist, rng, (len(rows), self.width)))
        return self.response.values_of(found)

    def means(self) -> np.ndarray:
        if self.response.family.takes_se and "trunc" not in self.response.additions:
            # A Student t with few degrees of freedom has no mean, but it has a centre.
            return self.parameter("mu")
        return self._for_all(lambda dist, _: batches.mean(dist))

    def chances(self) -> list[np.ndarray]:
        """The probability of each level."""
        check_length(self.count * self.width * len(self.response.levels))

        def score(place: int, dist: Value, rows: np.ndarray) -> Real:
            return dist.log_density(float(place))

        return [np.exp(self._for_all(partial(score, k))) for k in range(len(self.response.levels))]

    def parameter(self, name: str) -> np.ndarray:
        """A parameter of the family. For levels, `mu` stays on the scale of its link."""
        regression = self.regression
        if name not in self.predictors:
            place = [parameter.name for parameter in regression.constants].index(name)
            return filled(self.constants[place], (self.count, self.width))
        link = (
            regression.parameters[name].link if name in regression.parameters else regression.link
        )
        link = "identity" if self.response.has_many_levels else link
        inverse = regression.compile(f"eta => {LINKS[link].inverse.replace('$', '')}")
        with np.errstate(all="ignore"):
            eta = Batch(self.predictors[name].at(np.arange(self.count)))
            return filled(inverse(None, eta), (self.count, self.width))

    def log_likelihoods(self, rows: np.ndarray) -> np.ndarray:
        """For some of the fitted rows. Censoring and weights count as they do in the model."""
        response = self.response

        def score(dist: Value, alike: np.ndarray) -> Real:
            y, censoring = Batch(response.y[alike, None]), response.censoring[alike[0]]
            if censoring == INTERVAL:
                end = Batch(response.interval_ends[alike, None])
                return log_mass_between(dist.tails(y), dist.tails(end))
            if censoring in (LEFT, RIGHT):
                return dist.tails(y)[int(censoring == RIGHT)]
            return dist.log_density(y)

        # Group the rows by the branch of the density that they take, so that each group runs only
        # its own branch.
        paths = response.censoring[rows] + 4 * (
            response.y[rows] if response.levels else response.y[rows] == 0
        )
        result = np.empty((len(rows), self.width))
        for path in set(paths.tolist()):
            result[paths == path] = self._by_blocks(rows[paths == path], score)
        return result if response.weights is None else result * response.weights[rows, None]


def blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(1, BLOCK // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def _levels(effects: Effects, table: Table) -> list[Level]:
    columns = []
    for variable, fitted in zip(effects.by, effects.levels[0], strict=True):
        column = variable.subject if variable.kind in FACTORS else variable
        if column.kind == COLUMN and table.fitted is not table:
            if not any(column.parts[0] in row for row in table.rows):
                hint = "name a known group or a new one, or leave groups out with groups: false"
                raise Error(f"the rows to predict have no column {column}", hint=hint)
            columns.append([_as_level(variable, x, fitted) for x in table.cells(column.parts[0])])
        else:
            columns.append(table.values(variable).tolist())
    return list(zip(*columns, strict=True))


def _as_level(variable: Variable, new: Value, old: Value) -> Value:
    """Among numbered groups, '308' is the group 308, and 'new' is one that has not been seen."""
    if type(old) is float and type(new) is str:
        return number if isfinite(number := to_number(new)) and new.strip() else new
    if type(new) is not type(old):
        message = f"{variable} is {describe(new)} here, but the fit had {describe(old)}"
        raise Error(message, hint="a level must have the same type as in the data")
    return new


def _effects(effects: Effects, levels: list[Level], draws: Lookup) -> np.ndarray:
    """By level, coefficient and draw. A new level gets a draw from the fitted population."""
    known = set(effects.levels)
    _warn_of_near_misses(effects, [level for level in levels if level not in known])
    return np.array(
        [
            draws([effects.effect_name(level, c) for c in effects.coefficients])
            if level in known
            else _new_effects(effects, draws)
            for level in levels
        ]
    )


def _warn_of_near_misses(effects: Effects, new: list[Level]) -> None:
    def plain(level: Level) -> str:
        return "".join(level_name(level).split()).casefold()

    known = {plain(level): level for level in effects.levels} if new else {}
    for level in [level for level in new if plain(level) in known][:1]:
        names = (literal(level_name(each)) for each in (level, known[plain(level)]))
        current().warn(
            "{} is predicted as a new {group}, though it differs from {} only in case or "
            "spacing".format(*names, group=effects.group)
        )


def _new_effects(effects: Effects, draws: Lookup) -> np.ndarray:
    scales = draws([effects.sd_name(c) for c in effects.coefficients])
    standard = current().rng.generator.standard_normal(scales.shape)
    if effects.correlated:
        cor = np.tile(np.eye(len(scales)), (scales.shape[1], 1, 1))
        for (i, first), (j, second) in combinations(enumerate(effects.coefficients), 2):
            cor[:, i, j] = cor[:, j, i] = draws([effects.cor_name(first, second)])[0]
        standard = np.einsum("dij,jd->id", np.linalg.cholesky(cor), standard)
    return scales * standard
