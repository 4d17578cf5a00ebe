"""A graph, ready to run: its statements in order, and tables that name any selection of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np

from ppl.maths.symbolic import ADD, Real
from ppl.native.code.launch import call
from ppl.native.code.loops import Loop, machine_code
from ppl.native.code.statements import Cutter, Statement
from ppl.native.code.tape import COUNT, FUNCTION, RUN, Batch, Tape, run_batch
from ppl.native.code.template import Shape
from ppl.native.graph.nodes import Node

# An irregular graph has many shapes. Shallower trees have fewer, and so compile sooner.
DEPTHS = (16, 3, 1)
MOST_TOKENS = 6_000
# About this many statements run between returns to Python, for progress and Ctrl-C.
STATEMENTS_PER_CALL = 4_000_000


def as_node(value: Real) -> Node:
    return value if isinstance(value, Node) else Node(ADD, (value, 0.0))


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
        by_id = {id(shape): (rank, group) for rank, (shape, group) in enumerate(rows.items())}
        self.statements = cutter.statements
        self.statements.sort(key=lambda s: (s.section, s.level, by_id[id(s.shape)][0]))
        for slot, statement in enumerate(self.statements, len(self.tables)):
            statement.slot = slot
            if not statement.is_given:
                by_id[id(statement.shape)][1].append(statement)
        self.size = len(self.tables) + len(self.statements)
        self.loops = [Loop(group, bool(active)) for group in rows.values() if group]
        self._index_loops()

    def _index_loops(self) -> None:
        # For each slot: its run of one statement, with its loop's number for the function.
        self._single = np.full((self.size, RUN), -1, dtype=np.int64)
        self._breaks = np.ones(self.size, dtype=bool)
        operands = constants = 0
        for number, loop in enumerate(self.loops):
            row = np.arange(len(loop.slots))
            width, constant_width = loop.operands.shape[1], loop.constants.shape[1]
            fields = number, operands + row * width, constants + row * constant_width, loop.slots, 1
            for field, value in enumerate((*fields, 1 if loop.is_term else -1)):
                self._single[loop.slots, field] = value
            self._breaks[loop.slots] = loop.breaks
            operands, constants = operands + loop.operands.size, constants + loop.constants.size
        self._operands = np.concatenate([[0], *(x.operands.ravel() for x in self.loops)])[1:]
        self._constants = np.concatenate([[0.0], *(x.constants.ravel() for x in self.loops)])[1:]

    def costs(self) -> list[float]:
        """For each slot, roughly the time that its statement takes."""
        costs = np.ones(self.size)
        for loop in self.loops:
            costs[loop.slots] = loop.cost
        return costs.tolist()

    def slots(self, nodes: Iterable[Node]) -> np.ndarray:
        return np.array([self.of[node].slot for node in nodes], dtype=np.int64)

    def section(self, number: int) -> list[int]:
        return [s.slot for s in self.statements if s.section == number and not s.is_given]

    def tape(self, rng: np.random.Generator) -> Tape:
        values = np.zeros(self.size + 1)
        values[: len(self.tables)] = self.tables
        return Tape(
            values=values,
            adjoints=np.zeros(self.size + 1),
            operands=self._operands,
            constants=self._constants,
            rng=rng,
        )

    def runs(self, slots: Sequence[int], *, backward: bool = False) -> np.ndarray:
        """The table of runs for these statements, given in ascending order."""
        table = self.tabulate([slots], backward=backward)[0]
        return table[::-1].copy() if backward else table

    def tabulate(
        self, lists: Sequence[Sequence[int]], *, backward: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The runs of many lists in one table, and the row where each list starts.

        A term whose slot is written as ~slot is computed, but marked as not weighed.
        """
        edges = np.cumsum([0, *map(len, lists)])
        written = np.fromiter(chain.from_iterable(lists), dtype=np.int64, count=edges[-1])
        slots = np.where(written < 0, ~written, written)
        starts = self._breaks[slots]
        kinds = 2 * self._single[slots, FUNCTION] + (written < 0)
        starts[1:] |= (slots[1:] != slots[:-1] + 1) | (kinds[1:] != kinds[:-1])
        starts[edges[edges < len(slots)]] = True
        first = np.flatnonzero(starts)
        table = self._single[slots[first]]
        table[:, COUNT] = np.diff(first, append=len(slots))
        table[written[first] < 0, -1] = 0
        used = np.flatnonzero(np.bincount(table[:, FUNCTION], minlength=1))
        addresses = np.zeros(len(self.loops) + 1, dtype=np.int64)
        addresses[used] = machine_code([self.loops[number] for number in used], backward)
        table[:, FUNCTION] = addresses[table[:, FUNCTION]]
        return table, np.searchsorted(first, edges)


def evaluate_rows(
    tape: Tape,
    runs: np.ndarray,
    input_slots: np.ndarray,
    inputs: np.ndarray,
    output_slots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of inputs: a row of outputs, and the total of the terms."""
    inputs = np.ascontiguousarray(inputs, dtype=float)
    outputs, totals = np.empty((len(inputs), len(output_slots))), np.empty(len(inputs))
    batch = Batch(
        tape=tape,
        runs=runs,
        run_count=len(runs),
        input_slots=input_slots,
        input_count=len(input_slots),
        output_slots=output_slots,
        output_count=len(output_slots),
    )
    stride = max(1, STATEMENTS_PER_CALL // int(runs[:, COUNT].sum() + 1))
    for start in range(0, len(inputs), stride):
        batch.inputs, batch.outputs, batch.totals = inputs[start:], outputs[start:], totals[start:]
        batch.rows = min(stride, len(inputs) - start)
        call(run_batch, batch)
    return outputs, totals
