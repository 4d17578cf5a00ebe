"""The categorical columns of a session's data frames, which outlast the rows that held them."""

from __future__ import annotations

from ppl.runtime.values import PRIMITIVES, Row, Value


class Categoricals(dict[str, tuple[list[Value], bool]]):
    """By a column's name: its levels, and whether they are ordered."""

    def among(self, rows: list[Value]) -> dict[str, tuple[list[Value], bool]]:
        """The categorical columns of these rows.

        Rows that a program built inherit the levels of a data frame's column of the same name, if
        they have no value outside those levels.
        """
        if type(rows[0]) is Row:
            return getattr(rows[0], "factors", {})
        return {name: own for name, own in self.items() if _keeps_to(rows, name, own[0])}


def _keeps_to(rows: list[Value], name: str, levels: list[Value]) -> bool:
    allowed = {level for level in levels if type(level) in PRIMITIVES}
    cells = (row.get(name) for row in rows)
    return all(type(cell) in PRIMITIVES and cell in allowed for cell in cells)
