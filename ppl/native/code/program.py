"""A graph, ready to run: its statements in order, and tables that name any selection of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Protocol

import numpy as np

from ppl.maths.symbolic import ADD, Real
from ppl.maths.whole import WholeOp
from ppl.native.code.forms import Text, form_and_columns
from ppl.native.code.lanes import LANES
from ppl.native.code.launch import call
from ppl.native.code.loops import Loop, machine_code
from ppl.native.code.statements import Cutter, Statement, WideStatement
from ppl.native.code.tape import (
    CONSTANTS,
    COUNT,
    FUNCTION,
    OPERANDS,
    SLOT,
    STRIP,
    Batch,
    Tape,
    run_batch,
)
from ppl.native.code.template import Shape
from ppl.native.code.vectors import VectorLoop
from ppl.native.graph.equations import SOLUTION
from ppl.native.graph.nodes import Node

# An irregular graph has many shapes. Shallower trees have fewer, and so compile sooner. The first
# of these depths is used at which all the shapes together have at most so many tokens.
DEPTHS, MOST_TOKENS = (16, 3, 1), 6_000
# About this many statements run between returns to Python, for progress and Ctrl-C.
STATEMENTS_PER_CALL = 4_000_000


def as_node(value: Real) -> Node:
    return value if isinstance(value, Node) else Node(ADD, (value, 0.0))


class Code(Protocol):
    """What runs some statements: their rows of the tape's two tables, and text or an address."""

    operands: np.ndarray
    constants: np.ndarray

    @property
    def cost(self) -> float: ...
    def code(self, backward: bool) -> Text | int: ...


class Program:
    """Computes the nodes in `sections`, in that order. `given` nodes are set from outside.

    Gradients are taken with respect to the `active` ones.
    """

    def __init__(
        self,
        sections: Sequence[Sequence[Node]],
        given: Collection[Node] = (),
        active: Collection[Node] = (),
    ) -> None:
        for depth in DEPTHS:
            cutter = Cutter(sections, given, set(active), depth)
            rows: dict[Shape, list[Statement]] = {shape: [] for shape in cutter.shapes}
            if sum(map(len, rows)) <= MOST_TOKENS:
                break
        self.of, self.tables = cutter.of, cutter.table_entries
        # The statements of wide nodes, each of which has a slot for every row.
        self.of_wide = cutter.wides
        by_id = {id(shape): (rank, group) for rank, (shape, group) in enumerate(rows.items())}
        self.statements = cutter.statements
        self.statements.sort(key=lambda s: (s.section, s.level, by_id[id(s.shape)][0]))
        self.size = len(self.tables)
        for statement in self.statements:
            statement.slot, self.size = self.size, self.size + statement.size
            if not statement.is_given and type(statement) is Statement:
                by_id[id(statement.shape)][1].append(statement)
        self._index([Loop(group, bool(active)) for group in rows.values() if group], bool(active))

    def _index(self, loops: list[Loop], differentiate: bool) -> None:
        self._code: list[Code] = []
        operands, constants = [np.zeros(0, dtype=np.int64)], [np.zeros(0)]
        ends = np.zeros(2, dtype=np.int64)

        def enter(code: Code, slots: np.ndarray | int, count: int, is_term: bool) -> np.ndarray:
            """A strip for each of these slots, with the number of its code for the function."""
            strips = np.tile(
                [len(self._code), *ends, 0, count, 1 if is_term else -1], (np.size(slots), 1)
            )
            sizes = np.array([code.operands.size, code.constants.size])
            strips[:, [OPERANDS, CONSTANTS]] += np.outer(
                np.arange(len(strips)), sizes // len(strips)
            )
            strips[:, SLOT], ends[:] = slots, ends + sizes
            self._code.append(code)
            operands.append(code.operands.ravel())
            constants.append(code.constants.ravel())
            return strips

        # These are by a statement's first slot. Other slots are never touched, so take no memory.
        self._single = np.zeros((self.size, STRIP), dtype=np.int64)
        self._breaks, self._costs = np.zeros(self.size, dtype=bool), np.zeros(self.size)
        self._stretches: list[np.ndarray] = []
        for loop in loops:
            self._single[loop.slots] = enter(loop, loop.slots, 1, loop.is_term)
            self._breaks[loop.slots], self._costs[loop.slots] = loop.breaks, loop.cost
            for slot, vectors in loop.stretches() if differentiate else ():
                self._stretches.append(enter(vectors, slot, vectors.count, loop.is_term)[0])
        for wide in self.statements:
            if isinstance(wide, WideStatement):
                code = _wide_code(wide, differentiate)
                self._single[wide.slot] = enter(code, wide.slot, wide.size, wide.is_term)
                self._costs[wide.slot] = code.cost
        self._operands, self._constants = np.concatenate(operands), np.concatenate(constants)

    def costs(self) -> dict[int, float]:
        """By each statement's slot, roughly the time that it takes."""
        slots = [statement.slot for statement in self.statements]
        return dict(zip(slots, self._costs[slots].clip(1.0).tolist(), strict=True))

    def slots(self, nodes: Iterable[Node]) -> np.ndarray:
        return np.array([self.of[node].slot for node in nodes], dtype=np.int64)

    def section(self, number: int) -> list[int]:
        return [s.slot for s in self.statements if s.section == number and not s.is_given]

    def tape(self, rng: np.random.Generator) -> Tape:
        # Vector code reads past the last row.
        values = np.zeros(self.size + LANES)
        values[: len(self.tables)] = self.tables
        return Tape(
            values=values,
            adjoints=np.zeros(self.size + LANES),
            operands=self._operands,
            constants=self._constants,
            rng=rng,
            # Keeps alive the tables that the operands give only the addresses of.
            code=self._code,
        )

    def strips(self, slots: Sequence[int], *, seldom: bool = False) -> np.ndarray:
        """The table of strips for these statements, given in ascending order."""
        return self.tabulate([slots], seldom=seldom)[0]

    def vector_strips(self, slots: Sequence[int], *, backward: bool = False) -> np.ndarray:
        """`strips`, with vector code where possible. The slots of terms may not be written."""
        left = np.zeros(self.size, dtype=bool)
        left[slots] = True
        whole = [strip for strip in self._stretches if left[strip[SLOT] :][: strip[COUNT]].all()]
        for strip in whole:
            left[strip[SLOT] :][: strip[COUNT]] = False
        table = np.vstack([self._numbered([np.flatnonzero(left)])[0], *whole])
        table = self._linked(table[np.argsort(table[:, SLOT])], backward)
        return table[::-1].copy() if backward else table

    def tabulate(
        self, lists: Sequence[Sequence[int]], *, seldom: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The strips of many lists in one table, and the row where each list starts.

        A term whose slot is written as ~slot is computed, but marked as not weighed.
        """
        table, starts = self._numbered(lists)
        return self._linked(table, backward=False, seldom=seldom), starts

    def _numbered(
        self, lists: Sequence[Sequence[int] | np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        edges = np.cumsum([0, *map(len, lists)])
        written = np.fromiter(chain.from_iterable(lists), dtype=np.int64, count=edges[-1])
        slots = np.where(written < 0, ~written, written)
        starts = self._breaks[slots]
        kinds = 2 * self._single[slots, FUNCTION] + (written < 0)
        starts[1:] |= (slots[1:] != slots[:-1] + 1) | (kinds[1:] != kinds[:-1])
        starts[edges[edges < len(slots)]] = True
        first = np.flatnonzero(starts)
        table = self._single[slots[first]]
        table[:, COUNT] *= np.diff(first, append=len(slots))
        table[written[first] < 0, -1] = 0
        return table, np.searchsorted(first, edges)

    def _linked(self, table: np.ndarray, backward: bool, seldom: bool = False) -> np.ndarray:
        used = np.flatnonzero(np.bincount(table[:, FUNCTION], minlength=1))
        addresses = np.zeros(len(self._code) + 1, dtype=np.int64)
        codes = [self._code[number].code(backward) for number in used]
        addresses[used] = machine_code(codes, seldom=seldom)
        table[:, FUNCTION] = addresses[table[:, FUNCTION]]
        return table


def _wide_code(wide: WideStatement, differentiate: bool) -> Code:
    node, readings = wide.node, wide.readings
    if node.op is SOLUTION:
        from ppl.native.code.slopes import SolverCall

        return SolverCall(node.args[0], readings[0].sources[0].slot, readings[0].active)
    if isinstance(node.op, WholeOp):
        from ppl.native.code.routines import MatrixCall

        slots = [reading.sources[0].slot for reading in readings]
        return MatrixCall(node.op, node.args[0], slots, [reading.active for reading in readings])
    form, columns = form_and_columns(wide.shape, wide.columns, differentiate and wide.has_gradient)
    operands = [reading.slots() for reading in readings]
    return VectorLoop(form, node.width, operands, columns)


def evaluate_rows(
    tape: Tape,
    strips: np.ndarray,
    input_slots: np.ndarray,
    inputs: np.ndarray,
    output_slots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of inputs: a row of outputs, and the total of the terms."""
    inputs = np.ascontiguousarray(inputs, dtype=float)
    outputs, totals = np.empty((len(inputs), len(output_slots))), np.empty(len(inputs))
    batch = Batch(
        tape=tape,
        strips=strips,
        strip_count=len(strips),
        input_slots=input_slots,
        input_count=len(input_slots),
        output_slots=output_slots,
        output_count=len(output_slots),
    )
    stride = max(1, STATEMENTS_PER_CALL // int(strips[:, COUNT].sum() + 1))
    for start in range(0, len(inputs), stride):
        batch.inputs, batch.outputs, batch.totals = inputs[start:], outputs[start:], totals[start:]
        batch.rows = min(stride, len(inputs) - start)
        call(run_batch, batch)
    return outputs, totals
