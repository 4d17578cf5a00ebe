"""The statements of one shape, as columns of operands and constants and the code that runs them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise

import numpy as np

from ppl.native.code import jit
from ppl.native.code.forms import Text, form_and_columns
from ppl.native.code.statements import Statement
from ppl.native.code.vectors import VectorLoop
from ppl.native.graph.nodes import ITEM

# A column that changes less often than this is treated as steady, and strips break where it does.
STEADY_STRIP = 8
# Vector code takes longer to compile, which fewer rows would not repay.
VECTOR_STRIP = 32
# Machine code by its text, which holds no data: refitting a model compiles nothing.
_compiled: dict[str, int] = {}
_hasty: dict[str, int] = {}


class Loop:
    def __init__(self, rows: Sequence[Statement], differentiate: bool) -> None:
        first = rows[0]
        self.is_term, self._rows = first.is_term, rows
        self.slots = np.array([row.slot for row in rows])
        self.operands = np.array([[x.slot for x in row.operands] for row in rows], dtype=np.int64)
        given = list(np.array([row.constants for row in rows]).T)
        if first.shape[0] is ITEM:
            self.operands[:, 0] += given[0].astype(np.int64)
        if weighted := self.is_term and any(row.weight > 1 for row in rows):
            given.append(np.array([row.weight for row in rows]))
        self.form, table = form_and_columns(
            first.shape, given, differentiate and first.has_gradient, weighted
        )
        self.constants = np.array(table, dtype=float).reshape(len(table), len(rows)).T
        self._find_steady()

    def _find_steady(self) -> None:
        leaves = [*self.form.template.operands, *self.form.columns]
        # Whether each row must start a new strip.
        self.breaks = np.ones(len(self.slots), dtype=bool)
        if len(self.slots) == 1:
            self.steady = frozenset(leaves)
            return
        table = np.hstack([self.operands, self.constants.view(np.int64)])
        changes = table[1:] != table[:-1]
        steady = changes.sum(axis=0) * STEADY_STRIP < len(table)
        self.steady = frozenset(compress(leaves, steady))
        self.breaks[1:] = changes[:, steady].any(axis=1)

    @property
    def cost(self) -> float:
        return self.form.cost(self.steady if len(self.slots) >= STEADY_STRIP else frozenset())

    def code(self, backward: bool) -> Text:
        return self.form.text(self.steady, backward)

    def stretches(self) -> Iterator[tuple[int, VectorLoop]]:
        """The first slot of each long stretch of rows that can run at once, and its vector form."""
        if len(self.slots) < VECTOR_STRIP or any(row.noisy or row.is_choice for row in self._rows):
            return
        levels = np.array([row.level for row in self._rows])
        cuts = np.flatnonzero((np.diff(self.slots) != 1) | (np.diff(levels) != 0)) + 1
        for start, end in pairwise([0, *cuts.tolist(), len(levels)]):
            if end - start >= VECTOR_STRIP:
                leaves = list(self.operands[start:end].T), list(self.constants[start:end].T)
                yield int(self.slots[start]), VectorLoop(self.form, end - start, *leaves)


def machine_code(codes: Sequence[Text | int], *, seldom: bool = False) -> list[int]:
    """The address of each function. Those not seen before are compiled together.

    Code that will `seldom` run is compiled in haste, which takes a quarter of the time.
    """
    texts = [code for code in codes if isinstance(code, tuple)]
    known = ChainMap(_hasty, _compiled) if seldom else _compiled
    with jit.LOCK:
        if new := {text: imports for text, imports in texts if text not in known}:
            names = [f"loop{len(_compiled) + len(_hasty) + i}" for i in range(len(new))]
            functions = [
                text.replace("@(", f"@{name}(") for text, name in zip(new, names, strict=True)
            ]
            module = "\n".join([*sorted(set().union(*new.values())), *functions])
            addresses = jit.load(
                jit.assemble(module, optimise=False, effort=0 if seldom else 1), names
            )
            known.update(zip(new, addresses, strict=True))
    return [known[code[0]] if isinstance(code, tuple) else code for code in codes]
