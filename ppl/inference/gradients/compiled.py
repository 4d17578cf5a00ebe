"""The total of a program's terms, and its gradient, as machine code."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ppl.inference.gradients.trajectory import Survey, Target, survey
from ppl.native.code.launch import call, prepare
from ppl.native.code.program import Program
from ppl.native.code.statements import Statement
from ppl.native.code.tape import Tape
from ppl.native.graph.nodes import Node


class Differentiated:
    """`statements` are those to consider, in order, and `active` is as given to the program.

    Each evaluation reruns whatever depends on the active nodes. Choices stay as they are.
    """

    def __init__(
        self, program: Program, statements: Sequence[Statement], active: Sequence[Node]
    ) -> None:
        self.slots = program.slots(active)
        varying = {program.of[node] for node in active}
        self.following: list[Statement] = []
        for statement in statements:
            drawn = statement.is_choice or statement.noisy
            if not drawn and not varying.isdisjoint(statement.operands):
                varying.add(statement)
                self.following.append(statement)
        needed = {s for s in self.following if s.is_term}
        for statement in reversed(self.following):
            if statement in needed:
                needed.update(statement.operands)
        used = [s for s in self.following if s in needed]
        costs = program.costs()
        self.cost = int(sum(costs[s.slot] for s in used)) + len(active)
        self.target = targets(program, used, self.slots)
        prepare(survey)


def targets(
    program: Program, statements: Sequence[Statement], slots: np.ndarray
) -> Callable[[Tape], Target]:
    """For any tape: the total of the statements' terms, as a function of `slots`."""
    forward = program.vector_strips([s.slot for s in statements if not s.is_term])
    backward = program.vector_strips(
        [s.slot for s in statements if s.is_term or s.active], backward=True
    )
    return lambda tape: Target(
        tape=tape,
        slots=slots,
        size=len(slots),
        forward=forward,
        forward_count=len(forward),
        backward=backward,
        backward_count=len(backward),
    )


def gradients_at(target: Target, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The total and its gradient at each row. Terms that cannot vary are left out of the total."""
    positions = np.ascontiguousarray(positions, dtype=float)
    job = Survey(
        target=target,
        count=len(positions),
        positions=positions,
        gradients=np.empty_like(positions),
        densities=np.empty(len(positions)),
    )
    call(survey, job)
    return job.densities, job.gradients
