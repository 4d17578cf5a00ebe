"""The values of a formula's variables in some rows, and the source that computes the same."""

from __future__ import annotations

from itertools import repeat
from math import isfinite
from typing import NamedTuple

import numpy as np

from ppl.analysis.regression.bases import Basis, polynomials, thin_plate
from ppl.analysis.regression.variables import (
    ARITHMETIC,
    COLUMN,
    CONSTANT,
    FACTORS,
    OPERATIONS,
    Variable,
    field_code,
    literal,
)
from ppl.errors import Error, suggestion
from ppl.runtime.members import member
from ppl.runtime.values import NULL, Null, Row, Value, describe, format_number, to_number

SMOOTH_SIZE = 10.0


class Declared(NamedTuple):
    """A column's levels, where the user has said what they are."""

    levels: list[Value]
    is_ordered: bool


class Table:
    """Each variable is an array of floats, of booleans or of strings, and is worked out once.

    Levels, scales and bases are learnt from the `fitted` table, which for a fit's own rows is this
    one. An error for a missing value counts those in all of the `required` columns.
    """

    def __init__(
        self,
        rows: list[Value],
        declared: dict[str, Declared] | None = None,
        fitted: Table | None = None,
        required: list[str] | None = None,
    ) -> None:
        self.rows = rows
        self.declared = declared or {}
        self.fitted = fitted or self
        self.required = required or []
        self._values: dict[Variable, np.ndarray] = {}
        self._levels: dict[Variable, list[Value] | None] = {}
        self._bases: dict[Variable, Basis] = {}
        self._curves: dict[Variable, np.ndarray] = {}

    def values(self, variable: Variable) -> np.ndarray:
        if variable not in self._values:
            with np.errstate(all="ignore"):
                values = self._evaluate(variable)
            if values.dtype == float:
                self.require(variable, np.isfinite(values), "finite", values)
            self._values[variable] = values
        return self._values[variable]

    def numbers(self, variable: Variable) -> np.ndarray:
        values = self.values(variable)
        if values.dtype == object:
            raise Error(f"{variable} must hold numbers, but {_first_word(values)}")
        return values.astype(float, copy=False)

    def require(
        self, variable: Variable, holds: np.ndarray, wanted: str, values: np.ndarray | None = None
    ) -> None:
        if not holds.all():
            place = int(holds.argmin())
            shown = literal((self.values(variable) if values is None else values).item(place))
            raise Error(f"{variable} must be {wanted}, but in rows[{place}] it is {shown}")

    def _evaluate(self, variable: Variable) -> np.ndarray:
        kind, parts = variable
        if kind == COLUMN:
            return self._column(parts[0])
        if kind == CONSTANT:
            return np.full(len(self.rows), parts[0], _dtype(type(parts[0])))
        if kind in ARITHMETIC:
            return ARITHMETIC[kind].apply(*map(self.numbers, parts))
        if kind in OPERATIONS:
            operands = list(map(self.values, parts))
            if len({operand.dtype == object for operand in operands}) > 1:
                raise Error(f"{variable} compares text with a number")
            return OPERATIONS[kind].apply(*operands)
        if kind in FACTORS:
            return self.values(variable.subject)
        if kind == "scale":
            centre, spread = self.fitted._scaling(variable)
            return (self.numbers(variable.subject) - centre) / spread
        if kind in ("mean", "sd"):
            return np.full(len(self.rows), self.fitted._statistic(variable))
        raise Error(f"{variable} has several columns, so it cannot be used here")

    def code(self, variable: Variable) -> str:
        """An expression in the language, of a record named `row`."""
        kind, parts = variable
        if kind in (COLUMN, CONSTANT):
            return field_code(parts[0]) if kind == COLUMN else literal(parts[0])
        if kind in OPERATIONS:
            return OPERATIONS[kind].in_source.format(*map(self.code, parts))
        if kind in FACTORS:
            return self.code(variable.subject)
        if kind == "scale":
            centre, spread = map(literal, self._scaling(variable))
            inner = self.code(variable.subject)
            inner = inner if variable.subject.kind == COLUMN else f"({inner})"
            return f"(({inner} - {centre}) / {spread})"
        return literal(self._statistic(variable))

    def _statistic(self, variable: Variable) -> float:
        xs = self.numbers(variable.subject)
        return float(xs.mean()) if variable.kind == "mean" else _root_mean_square(xs - xs.mean())

    def _scaling(self, variable: Variable) -> tuple[float, float]:
        xs = self.numbers(variable.subject)
        centre = float(xs.mean()) if variable.setting("center", True) else 0.0
        spread = _root_mean_square(xs - centre) if variable.setting("scale", True) else 1.0
        if not spread > 1e-14 * abs(centre):
            raise Error(f"{variable} needs {variable.subject} to vary, but it is always the same")
        return centre, spread

    def curves(self, variable: Variable) -> np.ndarray:
        """The columns of `poly(x, n)` or `s(x)`."""
        if variable not in self._curves:
            with np.errstate(all="ignore"):
                self._curves[variable] = self.fitted._basis(variable)(
                    self.numbers(variable.subject)
                )
        return self._curves[variable]

    def _basis(self, variable: Variable) -> Basis:
        if variable not in self._bases:
            xs, who = self.numbers(variable.subject), str(variable)
            self.require(variable.subject, abs(xs) < 1e100, "smaller")
            if variable.kind == "poly":
                degree, raw = variable.setting("degree", 1.0), variable.setting("raw", False)
                self._bases[variable] = polynomials(xs, degree, who, raw)
            elif variable.setting("bs", "tp") != "tp":
                raise Error(f"in {variable}, bs must be 'tp': smooths are thin plate splines")
            else:
                self._bases[variable] = thin_plate(xs, variable.setting("k", SMOOTH_SIZE), who)
        return self._bases[variable]

    def levels(self, variable: Variable) -> list[Value] | None:
        """A factor's levels in the fitted rows, with the baseline first. None for numbers."""
        fitted = self.fitted
        if variable not in fitted._levels:
            is_marked = variable.kind in FACTORS or fitted.declaration(variable) is not None
            is_factor = is_marked or fitted.values(variable).dtype != float
            fitted._levels[variable] = fitted.distinct(variable) if is_factor else None
        return fitted._levels[variable]

    def declaration(self, variable: Variable) -> Declared | None:
        column = variable.subject if variable.kind in FACTORS else variable
        return self.declared.get(column.parts[0]) if column.kind == COLUMN else None

    def distinct(self, variable: Variable) -> list[Value]:
        """The values that occur, in their declared order or else sorted."""
        seen = set(self.values(variable).tolist())
        if (declared := self.declaration(variable)) is None:
            levels = sorted(seen, key=lambda x: (x.lower(), x) if type(x) is str else x)
        else:
            self.positions(variable, declared.levels, "which is not among its declared levels")
            levels = [level for level in declared.levels if level in seen]
        if variable.kind == "relevel":
            baseline = _baseline(variable, levels)
            levels.sort(key=lambda level: level != baseline)
        return levels

    def positions(self, variable: Variable, levels: list[Value], complaint: str) -> np.ndarray:
        """Where each row's value is among some levels."""
        values = self.values(variable)
        places = {x: i for i, x in enumerate(levels) if _dtype(type(x)) == values.dtype}
        found = np.fromiter(map(places.get, values.tolist(), repeat(-1)), int, len(values))
        if found.min() < 0:
            place = int(found.argmin())
            raise Error(
                f"{variable} is {literal(values.item(place))} in rows[{place}], {complaint}",
                hint=f"the levels are {', '.join(map(literal, levels[:12]))}",
            )
        return found

    def cells(self, name: str) -> list[Value]:
        """A column as it was given, but for any missing value, which is an error."""
        return self._cells_and_types(name)[0]

    def _cells_and_types(self, name: str) -> tuple[list[Value], set[type]]:
        cells = list(map(dict.get, self.rows, repeat(name)))
        types = set(map(type, cells))
        if not types.isdisjoint([type(None), Null]):
            raise self._missing(name)
        return cells, types

    def _column(self, name: str) -> np.ndarray:
        cells, types = self._cells_and_types(name)
        kind = type(cells[0])
        if len(types) > 1 or kind not in (float, bool, str):
            usable = kind in (float, bool, str)
            place = next(i for i, cell in enumerate(cells) if type(cell) is not kind or not usable)
            raise Error(
                f"{name} must hold only numbers, only booleans or only strings, but rows[{place}] "
                f"has {describe(cells[place])}"
            )
        return np.fromiter(cells, _dtype(kind), len(cells))

    def _missing(self, name: str) -> Error:
        gaps = {}
        for column in dict.fromkeys([name, *self.required]):
            if not any(column in row for row in self.rows):
                member(Row(self.rows[0]), column)  # Raises, suggesting a similar name.
            gaps[column] = [i for i, row in enumerate(self.rows) if row.get(column) in (None, NULL)]
        columns = [column for column, places in gaps.items() if places]
        counts = ", ".join(f"{len(gaps[column]):,} in {column}" for column in columns)
        test = " && ".join(f"{field_code(column)} != null" for column in columns)
        count = len({place for places in gaps.values() for place in places})
        return Error(
            f"{count:,} of the {len(self.rows):,} rows {'has' if count == 1 else 'have'} missing "
            f"values ({counts}): {name} is missing in rows[{gaps[name][0]}]",
            hint=f"drop them with rows.filter(row => {test}), or in pandas with "
            f"dropna(subset={columns})",
        )


def _dtype(kind: type) -> type:
    return object if kind is str else kind


def _root_mean_square(deviations: np.ndarray) -> float:
    return float(np.linalg.norm(deviations)) / max(len(deviations) - 1, 1) ** 0.5


def _first_word(texts: np.ndarray) -> str:
    """Where a column of text is first not a number. Often one stray cell has made it text."""
    place = next((i for i, text in enumerate(texts) if not isfinite(to_number(text))), 0)
    return f"rows[{place}] has {describe(texts[place])}"


def _baseline(call: Variable, levels: list[Value]) -> Value:
    given = call.arguments().get("ref")
    if given is None or given.kind != CONSTANT:
        raise Error(f"{call} needs its baseline, as in relevel({call.subject}, ref = 'control')")
    names = {format_number(x) if type(x) is float else x: x for x in levels}
    wanted = format_number(value) if type(value := given.parts[0]) is float else value
    if wanted not in names:
        hint = suggestion(str(wanted), map(str, names))
        listed = f"the levels are {', '.join(map(literal, levels[:12]))}"
        raise Error(f"{call.subject} has no level {given}", hint=hint or listed)
    return names[wanted]
