"""From the states that a native sampler kept to draws, their scores, and their observations."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from ppl.distributions.draws import (
    evenly,
)
from ppl.native.code.program import Program, evaluate_rows
from ppl.native.code.statements import Statement
from ppl.native.draws import NativeDraws, distinct_columns
from ppl.native.graph.choices import Choice
from ppl.native.graph.nodes import CHECK, FACTOR, Node
from ppl.native.graph.tracer import Graph, guarded
from ppl.native.observations import NativeObservations
from ppl.runtime.handlers import GiveUp
from ppl.runtime.values import Value

# Rows are taken this many numbers at a time, which bounds memory.
CHUNK = 1_000_000


def fault() -> GiveUp:
    return GiveUp("an execution met an error, or a number beyond what native code handles")


class Readout:
    """A state is a row of the coordinates of the `kept` choices. Other choices are drawn here.

    The row ends with any `computed` nodes, which the sampler has anyway, that the result reads.
    """

    def __init__(
        self,
        graph: Graph,
        kept: Sequence[Choice],
        weighs: bool = True,
        computed: Container[Node] = (),
    ) -> None:
        self.graph = graph
        self.weighs = weighs
        self.state = [node for choice in kept for node in choice.coordinates]
        # The tables from which summed choices are drawn are too many to keep with each state.
        computed = () if graph.summed else computed
        self.state = [*dict.fromkeys([*self.state, *first_among(computed, graph.result.nodes)])]
        held = set(kept)
        # Drawing them is also dear, so it waits for something that reads them.
        summed = {choice.held[0] for choice in graph.summed}
        fresh = [c for c in graph.choices if c not in held and c not in graph.summed]
        if summed and first_among(summed, [*graph.result.nodes, *(c.held[0] for c in fresh)]):
            fresh = [choice for choice in graph.choices if choice not in held]
        self.fresh = [node for choice in fresh for node in choice.coordinates]
        # An unguarded choice in a chain has its check in its density.
        unchecked = [c for c in graph.choices if c not in held or c.guard or c.density is None]
        own = [(choice.guard, choice.check) for choice in unchecked if choice.check is not None]
        checks = guarded(CHECK, [*graph.tracer.checks, *own])
        self.program = Program([[*graph.result.nodes, *self.fresh], checks], self.state)
        self.outputs = self.program.slots(graph.result.nodes)
        needed = _with_free_checks(self.program, graph.result.nodes, self.fresh)
        self._strips = self.program.strips(sorted(s.slot for s in needed if not s.is_given))
        # The columns of a state that the result depends on.
        used = [i for i, node in enumerate(self.state) if self.program.of[node] in needed]
        self.used = np.array(used, dtype=np.int64)
        self._inputs = self.program.slots(self.state)
        self._seed = graph.tracer.run.rng.spawn()

    def draws(
        self,
        used: np.ndarray,
        some_states: Sequence[np.ndarray],
        all_states: Callable[[], Iterable[np.ndarray]],
    ) -> NativeDraws:
        """`used` has the used columns of every draw, and `some_states` a spread from each chain.

        `all_states` gives every state in order, in pieces. It is called only if scores are wanted.
        """
        table, totals = self._read(self._tape(), used, self.outputs)
        checks = self.program.strips(self.program.section(0) + self.program.section(1), seldom=True)
        if np.isnan(totals).any():
            raise fault()
        for states in some_states if self.program.section(1) else ():
            spread = states[evenly(len(states), 1 + 4 * CHUNK // self.program.size)]
            if np.isnan(
                evaluate_rows(self._tape(), checks, self._inputs, spread, self.used[:0])[1]
            ).any():
                raise fault()
        draws = NativeDraws(self.graph.result, table.T, lambda: self._scores(all_states()))
        if draws.layout.has_calls:
            # Now, so that an error shows here, and once for each distinct draw.
            firsts, codes = distinct_columns(draws.table)
            built = draws.layout.build(draws.table[:, firsts])
            by_code = dict(zip(codes[firsts].tolist(), built, strict=True))
            draws.values = [by_code[code] for code in codes.tolist()]
        draws.chains = len(some_states)
        draws.observations = partial(NativeObservations, self.graph.tracer, self.state, some_states)
        return draws

    def _tape(self) -> Value:
        return self.program.tape(np.random.default_rng(self._seed))

    def _read(
        self, tape: Value, used: np.ndarray, slots: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return evaluate_rows(tape, self._strips, self._inputs[self.used], used, slots)

    def _scores(self, pieces: Iterable[np.ndarray]) -> np.ndarray:
        """The same seed draws the other choices again, just as they were."""
        tracer = self.graph.tracer
        with tracer.active():
            priors = [(guard, dist.score(value)) for guard, dist, value in tracer.sampled]
        given = [*self.state, *self.fresh]
        weights = tracer.weights if self.weighs else []
        program = Program([guarded(FACTOR, [*priors, *weights])], given)
        strips, inputs = program.strips(program.section(0)), program.slots(given)
        scoring, drawing = program.tape(np.random.default_rng(0)), self._tape()
        scores = []
        for states in _in_chunks(pieces, len(given)):
            fresh, _ = self._read(drawing, states[:, self.used], self.program.slots(self.fresh))
            scores.append(
                evaluate_rows(scoring, strips, inputs, np.hstack([states, fresh]), inputs[:0])[1]
            )
        return np.concatenate(scores)


def first_among(wanted: Container[Node], roots: list[Node]) -> list[Node]:
    """The wanted nodes that are met first on the way up from the roots."""
    seen, waiting = dict.fromkeys(roots), list(roots)
    while waiting:
        node = waiting.pop()
        new = [x for x in node.args if type(x) is Node and x not in seen and node not in wanted]
        seen.update(dict.fromkeys(new))
        waiting += new
    return [node for node in seen if node in wanted]


def _with_free_checks(program: Program, results: list[Node], fresh: list[Node]) -> set[Statement]:
    """What every draw runs, with any checks on its fresh choices that need no more of the state.

    Other checks may be many, and are made on a spread of the states.
    """
    drawn = {program.of[node] for node in fresh}
    free = _ancestors([*drawn, *(program.of[node] for node in results)])
    wanted = list(free)
    for statement in program.statements:
        if not statement.is_given and free.issuperset(statement.operands):
            free.add(statement)
            if not drawn.isdisjoint(statement.operands):
                drawn.add(statement)
                wanted.append(statement)
    return _ancestors(wanted)


def _ancestors(statements: Iterable[Statement]) -> set[Statement]:
    found = set(waiting := list(statements))
    while waiting:
        new = set(waiting.pop().operands) - found
        found |= new
        waiting += new
    return found


def _in_chunks(pieces: Iterable[np.ndarray], width: int) -> Iterator[np.ndarray]:
    rows = max(1, CHUNK // (width + 1))
    for piece in pieces:
        yield from (piece[start : start + rows] for start in range(0, len(piece), rows))
