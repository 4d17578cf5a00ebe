"""The left side of a formula: the response, and what is known about how it was observed."""

from __future__ import annotations

from math import inf

import numpy as np

from ppl.analysis.regression.families import BINARY, CATEGORIES, FAMILIES, RANKS, is_count
from ppl.analysis.regression.formula import Formula
from ppl.analysis.regression.table import Table
from ppl.analysis.regression.variables import Variable, literal
from ppl.errors import Error
from ppl.runtime.values import Value

MAX_LEVELS = 100
LEFT, UNCENSORED, RIGHT, INTERVAL = -1, 0, 1, 2
_CENSORING = {"left": LEFT, "none": UNCENSORED, "right": RIGHT, "interval": INTERVAL}


class Response:
    """`y` has the numbers that the family's distribution scores: for levels, their positions."""

    def __init__(self, formula: Formula, family_name: str, table: Table) -> None:
        self.variable = formula.response
        self.additions = formula.additions
        self.family_name = family_name
        self.family = FAMILIES[family_name]
        self.table = table
        self._require_suitable_additions()
        # The variables that enter the distribution, and so are also needed to predict.
        self.given = {
            k: call.subject for k, call in self.additions.items() if k in ("se", "trials")
        }
        if "trunc" in self.additions:
            bounds = self.additions["trunc"].arguments()
            self.given |= {k: v for k, v in bounds.items() if str(v) not in ("Inf", "-Inf")}
        self.levels = self._levels()
        if self.levels:
            self.y = table.positions(self.variable, self.levels, "").astype(float)
        else:
            self.y = self._numbers()
        self.weights = self._weights()
        # Each value in the censoring column with its meaning, and then the meaning for each row.
        self.censoring_codes: dict[Value, int] = {}
        self.censoring = self._censoring()
        self.interval_ends = self._interval_ends()

    def _require_suitable_additions(self) -> None:
        for addition in self.additions:
            if not self.family.takes(addition):
                suited = [name for name, family in FAMILIES.items() if family.takes(addition)]
                wanted = f"the family {' or '.join(suited)}" if len(suited) < 5 else "numbers"
                raise Error(f"{addition}() needs {wanted}, but the family is {self.family_name}")
        if self.family.takes("trials") and "trials" not in self.additions:
            raise Error(
                f"the {self.family_name} family needs the number of trials: "
                f"{self.variable} | trials(n) ~ ...",
                hint="for one trial in each row, the family is bernoulli",
            )

    @property
    def has_many_levels(self) -> bool:
        """Whether it is a rank or a category, which has a chance for each level and no mean."""
        return self.family.outcome in (RANKS, CATEGORIES)

    @property
    def estimates_sigma(self) -> bool:
        """Known standard errors take the place of sigma, unless the formula asks for both."""
        return "se" not in self.additions or self.additions["se"].setting("sigma", False)

    def given_values(self, table: Table) -> dict[str, np.ndarray]:
        found = {}
        for name, variable in self.given.items():
            values = found[name] = table.numbers(variable)
            if name == "se":
                table.require(variable, values > 0, "above zero, as a standard error")
            elif name == "trials":
                table.require(variable, is_count(values), "a whole number of trials")
        if "lb" in found and "ub" in found:
            table.require(self.given["lb"], found["lb"] < found["ub"], "below the upper bound")
        return found

    def _numbers(self) -> np.ndarray:
        table, variable, outcome = self.table, self.variable, self.family.outcome
        y, given = table.numbers(variable), self.given_values(table)
        assert outcome.test is not None
        wanted = f"{outcome.description} for the family {self.family_name}"
        table.require(variable, outcome.test(y), wanted)
        table.require(variable, y <= given.get("trials", inf), "at most the number of trials")
        inside = (y >= given.get("lb", -inf)) & (y <= given.get("ub", inf))
        table.require(variable, inside, "within the bounds of trunc()")
        return y

    def _levels(self) -> list[Value]:
        table, variable, outcome = self.table, self.variable, self.family.outcome
        if outcome.test is not None:
            return []
        levels = table.distinct(variable)
        are_numbers = table.levels(variable) is None
        wanted = f"{variable} must be {outcome.description} for the family {self.family_name}"
        if outcome is BINARY:
            if set(levels) <= {0, 1} and (are_numbers or len(levels) == 1):
                return [False, True] if type(levels[0]) is bool else [0.0, 1.0]
            if len(levels) != 2:
                shown = ", ".join(map(literal, levels[:5])) + ", ..." * (len(levels) > 5)
                raise Error(f"{wanted}, but it has {len(levels):,}: {shown}")
        elif outcome is RANKS and are_numbers:
            y = table.numbers(variable)
            table.require(variable, y == np.floor(y), f"whole for the family {self.family_name}")
            lowest = min(levels[0], 1.0)
            levels = [lowest + k for k in range(int(min(levels[-1] - lowest, MAX_LEVELS)) + 1)]
        elif outcome is RANKS and not self._is_ordered(levels):
            listed = ", ".join(map(literal, levels[:12]))
            raise Error(
                wanted,
                hint=f"put them in order in the option levels: {{{variable}: [{listed}]}}, or in "
                "pandas make the column an ordered Categorical",
            )
        if not 2 <= len(levels) <= MAX_LEVELS:
            raise Error(f"{variable} must have from 2 to {MAX_LEVELS} levels for this family")
        return levels

    def _is_ordered(self, levels: list[Value]) -> bool:
        if (declared := self.table.declaration(self.variable)) and declared.is_ordered:
            return True
        return type(levels[0]) is not str and levels == sorted(levels)

    @property
    def code(self) -> str:
        """Source for what a row gives to `observe`."""
        code, levels = self.table.code(self.variable), self.levels
        if not levels or self.family.outcome is CATEGORIES or levels == [0, 1]:
            return code
        if self.family.outcome is BINARY:
            return f"({code}) === {literal(levels[1])}"
        return f"[{', '.join(map(literal, levels))}].indexOf({code})"

    def values_of(self, numbers: np.ndarray) -> np.ndarray:
        """Responses as users see them, from their form in `y`. A binary one stays 0 or 1."""
        if not self.has_many_levels:
            return numbers
        kind = object if type(self.levels[0]) is str else float
        return np.array(self.levels, kind)[numbers.astype(int)]

    def observed(self) -> list[Value]:
        if self.levels == [0, 1] or self.has_many_levels:
            return self.table.values(self.variable).tolist()
        return self.y.tolist()

    def _weights(self) -> np.ndarray | None:
        if (call := self.additions.get("weights")) is None:
            return None
        weights = self.table.numbers(call.subject)
        self.table.require(call.subject, weights >= 0, "0 or more, as a weight")
        if not weights.any():
            raise Error(f"every weight in {call} is 0")
        return weights / self.weight_unit

    @property
    def weight_unit(self) -> float:
        call = self.additions["weights"]
        is_scaled = call.setting("scale", False)
        return float(self.table.numbers(call.subject).mean()) if is_scaled else 1.0

    def _censoring(self) -> np.ndarray:
        if (call := self.additions.get("cens")) is None:
            return np.zeros(len(self.y), np.int8)
        values = self.table.distinct(call.subject)
        meanings = list(map(_meaning, values))
        places = self.table.positions(call.subject, values, "")
        self.table.require(
            call.subject,
            np.array([meaning is not None for meaning in meanings])[places],
            "'left', 'none', 'right' or 'interval', or -1, 0, 1 or 2, to say how a row is censored",
        )
        self.censoring_codes = {v: m for v, m in zip(values, meanings, strict=True) if m}
        return np.array(meanings)[places]

    @property
    def interval_end(self) -> Variable:
        if (variable := self.additions["cens"].arguments().get("y2")) is None:
            raise Error("a row censored to an interval needs its upper end, as in cens(c, upper)")
        return variable

    def _interval_ends(self) -> np.ndarray:
        if not (wanted := self.censoring == INTERVAL).any():
            return self.y
        # Rows that are not interval-censored may lack an upper end, so give them a dummy one.
        unused = dict.fromkeys(self.interval_end.columns(), 1.0)
        rows = [
            row if needed else unused for row, needed in zip(self.table.rows, wanted, strict=True)
        ]
        table = Table(rows, fitted=self.table)
        ends = table.numbers(self.interval_end)
        table.require(self.interval_end, ~wanted | (ends > self.y), f"above {self.variable}")
        return ends


def _meaning(value: Value) -> int | None:
    """As in brms, a word may be cut short, and true means censored on the right."""
    if type(value) is str:
        return next((k for word, k in _CENSORING.items() if value and word.startswith(value)), None)
    return int(value) if value in _CENSORING.values() else None
