"""What a traced model observed, under the states that a native sampler kept."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ppl.distributions.draws import evenly, replica_table, require_equal_counts
from ppl.distributions.observations import Observations
from ppl.native.code.program import Program, as_node, evaluate_rows
from ppl.native.graph.branching import holds
from ppl.native.graph.choices import symbolic_draw
from ppl.native.graph.layout import Layout
from ppl.native.graph.nodes import Node
from ppl.native.graph.rows import Observation, RowTracer
from ppl.native.graph.stacking import copies_of
from ppl.native.graph.tracer import Tracer
from ppl.runtime.values import PRIMITIVES, Value


class NativeObservations(Observations):
    """Each table is compiled when it is first read, since `loo` needs no replicas.

    `state` has the nodes whose values are the columns of `chains`.
    """

    def __init__(
        self, tracer: Tracer, state: list[Node], chains: Sequence[np.ndarray], limit: int
    ) -> None:
        self._tracer, self._state = tracer, state
        # A loop that was traced once for many rows is also scored once.
        self._groups: list[tuple[Observation, int]] = []
        entries = tracer.observed_by_rows if isinstance(tracer, RowTracer) else tracer.observed
        self._order = _arranged(entries, 1, self._groups, [0])[0]
        each = min(max(1, limit // len(chains)), *map(len, chains))
        self._states = np.vstack([chain[evenly(len(chain), each)] for chain in chains])
        self.chains, self.has_factors = len(chains), tracer.has_factors
        self._is_certain = all(guard is None for (guard, *_), _ in self._groups)
        with tracer.active():
            copies = [
                copies_of(x, rows) if rows > 1 else [x] for (_, _, x, _), rows in self._groups
            ]
            data = self._in_order(copies)
            # An observed value is almost always plain data, but it may depend on a choice.
            unknown = Layout([] if set(map(type, data)) <= PRIMITIVES else data)
        made, seen = self._evaluate(unknown.nodes, self._states[:1])
        data, places = unknown.build(seen.T)[0] or data, np.flatnonzero(made[0]).tolist()
        addresses = self._in_order([[at] * rows for (*_, at), rows in self._groups])
        self.values = [data[i] for i in places]
        self.places = [addresses[i] for i in places]

    def _in_order(self, by_group: list[list[Value]]) -> list[Value]:
        joined = [item for items in by_group for item in items]
        return [joined[i] for i in self._order.tolist()]

    def _evaluate(
        self, nodes: list[Node], states: np.ndarray, by_group: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each state: which observations it makes, and the values of some nodes.

        With `by_group`, there is a node for each group, and a value for each observation.
        """
        with self._tracer.active():
            tests = (
                []
                if self._is_certain
                else [as_node(holds(g) * 1.0) for g, *_ in self._tracer.observed]
            )
        table = np.empty((len(states), 0))
        if wanted := tests + nodes:
            program = Program([wanted], self._state)
            tape = program.tape(np.random.default_rng(self._tracer.run.rng.spawn()))
            strips, inputs = program.strips(program.section(0)), program.slots(self._state)
            slots = self._slots_by_row(program, nodes) if by_group else program.slots(nodes)
            table = evaluate_rows(
                tape, strips, inputs, states, np.append(program.slots(tests), slots)
            )[0]
        made = table[:, : len(tests)] != 0 if tests else np.ones((1, len(self._order)), bool)
        return made, table[:, len(tests) :]

    def _slots_by_row(self, program: Program, nodes: list[Node]) -> np.ndarray:
        slots = [
            program.of_wide[node].slot + np.arange(rows)
            if node.width
            else [program.of[node].slot] * rows
            for node, (_, rows) in zip(nodes, self._groups, strict=True)
        ]
        return np.concatenate(slots)[self._order]

    def _where_made(self, table: np.ndarray, made: np.ndarray) -> np.ndarray:
        if self._is_certain:
            return table
        require_equal_counts([len(self.values), *made.sum(axis=1)])
        return table[made].reshape(len(table), -1)

    @cached_property
    def log_likelihood(self) -> np.ndarray:  # type: ignore[override]
        with self._tracer.active():
            scores = [
                as_node(dist.log_likelihood(value)) for (_, dist, value, _), _ in self._groups
            ]
        made, table = self._evaluate(scores, self._states, by_group=True)
        return self._where_made(table, made)

    @cached_property
    def replicas(self) -> np.ndarray:  # type: ignore[override]
        with self._tracer.active():
            replicas = Layout([symbolic_draw(dist) for _, dist, *_ in self._tracer.observed])
        made, drawn = self._evaluate(replicas.nodes, self._states)
        if all(isinstance(x, Node | float | bool) for x in replicas.value):
            copies = np.array([replicas.column(drawn.T, x) for x in replicas.value], dtype=float).T
        else:
            copies = replica_table(replicas.build(drawn.T))
        return self._where_made(copies, made)


def _arranged(
    entries: Sequence[Value], rows: int, groups: list[tuple[Observation, int]], total: list[int]
) -> np.ndarray:
    """Adds each observation to `groups`, with the number of rows that it stands for.

    Gives, for each of `rows`, where its own observations are once the groups are joined end to end.
    `total` holds the joined length so far.
    """
    found = [np.empty((rows, 0), int)]
    for entry in entries:
        if isinstance(entry, tuple):
            groups.append((entry, rows))
            found.append(total[0] + np.arange(rows)[:, None])
            total[0] += rows
        elif entry:
            # The parts of a loop, each of which has some of its rows.
            tables = [_arranged(inner, len(part), groups, total) for part, inner in entry]
            owners = [
                np.repeat(part, t.shape[1]) for (part, _), t in zip(entry, tables, strict=True)
            ]
            places = np.concatenate([table.ravel() for table in tables])
            found.append(places[np.argsort(np.concatenate(owners), kind="stable")][None])
    return np.hstack(found)
