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
from ppl.native.graph.tracer import Tracer


class NativeObservations(Observations):
    """Each table is compiled when it is first read, since `loo` needs no replicas.

    `state` has the nodes whose values are the columns of `chains`.
    """

    def __init__(
        self, tracer: Tracer, state: list[Node], chains: Sequence[np.ndarray], limit: int
    ) -> None:
        self._tracer, self._state, self._observed = tracer, state, tracer.observed
        each = min(max(1, limit // len(chains)), *map(len, chains))
        self._states = np.vstack([chain[evenly(len(chain), each)] for chain in chains])
        self.chains, self.has_factors = len(chains), tracer.has_factors
        self._is_certain = all(guard is None for guard, *_ in self._observed)
        with tracer.active():
            values = Layout([value for _, _, value, _ in self._observed])
        made, seen = self._evaluate(values.nodes, self._states[:1])
        data, places = values.build(seen.T)[0], np.flatnonzero(made[0])
        self.values = [data[i] for i in places]
        self.places = [self._observed[i][3] for i in places]

    def _evaluate(self, nodes: list[Node], states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each state: which observations it makes, and the values of some nodes."""
        with self._tracer.active():
            tests = (
                [] if self._is_certain else [as_node(holds(g) * 1.0) for g, *_ in self._observed]
            )
        table = np.empty((len(states), 0))
        if wanted := tests + nodes:
            program = Program([wanted], self._state)
            tape = program.tape(np.random.default_rng(self._tracer.run.rng.spawn()))
            runs, inputs = program.runs(program.section(0)), program.slots(self._state)
            table = evaluate_rows(tape, runs, inputs, states, program.slots(wanted))[0]
        made = table[:, : len(tests)] != 0 if tests else np.ones((1, len(self._observed)), bool)
        return made, table[:, len(tests) :]

    def _where_made(self, table: np.ndarray, made: np.ndarray) -> np.ndarray:
        if self._is_certain:
            return table
        require_equal_counts([len(self.values), *made.sum(axis=1)])
        return table[made].reshape(len(table), -1)

    @cached_property
    def log_likelihood(self) -> np.ndarray:  # type: ignore[override]
        with self._tracer.active():
            scores = [as_node(dist.log_likelihood(value)) for _, dist, value, _ in self._observed]
        made, table = self._evaluate(scores, self._states)
        return self._where_made(table, made)

    @cached_property
    def replicas(self) -> np.ndarray:  # type: ignore[override]
        with self._tracer.active():
            replicas = Layout([symbolic_draw(dist) for _, dist, *_ in self._observed])
        made, drawn = self._evaluate(replicas.nodes, self._states)
        if all(isinstance(x, Node | float | bool) for x in replicas.value):
            copies = np.array([replicas.column(drawn.T, x) for x in replicas.value], dtype=float).T
        else:
            copies = replica_table(replicas.build(drawn.T))
        return self._where_made(copies, made)
