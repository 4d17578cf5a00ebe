"""Traces a model, again with other settings each time that shows what it needs."""

from __future__ import annotations

import numpy as np

from ppl.maths.symbolic import Real
from ppl.native.graph.branching import Guard
from ppl.native.graph.deferred import Needed
from ppl.native.graph.merging import MustFuse
from ppl.native.graph.nodes import CHECK, Unbounded
from ppl.native.graph.rows import OutOfOrder, RowTracer
from ppl.native.graph.tracer import Graph, Tracer, guarded
from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# How many random branches deep a recursion is cut off.
CUT_DEPTH = 28
# Chains that gain from a cut need under a thousand cases, so one that cannot is soon found out.
CASES_OF_A_CUT_CHAIN = 3_000
# None of this many draws from the prior may reach a cut.
PRIOR_DRAWS = 20_000


def trace(
    run: Run,
    at: Address,
    model: Function,
    mode: str,
    refuse_guides: bool = False,
    may_cut: bool = True,
) -> Graph:
    """An unbounded model is cut off where executions hardly ever go.

    If one does go there, that is a fault, and the machine runs the model.
    """
    cut_depth, defers, fuses, wasted = 0, True, None, 0
    kind = RowTracer if mode == "NUTS" else Tracer
    while True:
        tracer = kind(run, mode, refuse_guides)
        tracer.cut_depth, tracer.defers, tracer.merger.fuses = cut_depth, defers, fuses
        tracer.wasted = wasted
        if cut_depth and mode != "draws":
            tracer.free_cases = CASES_OF_A_CUT_CHAIN
        try:
            graph = tracer.trace_once(at, model)
            break
        except MustFuse:
            fuses = fuses is None
        except OutOfOrder:
            kind = Tracer
        except Needed:
            defers = False
        except GiveUp as reason:
            if isinstance(reason, Unbounded) and not cut_depth:
                if not may_cut:
                    raise
                cut_depth, unbounded = CUT_DEPTH, reason
            elif fuses:
                fuses, wasted = False, tracer.work
            else:
                raise
    # Past a cut the factors are meaningless, so only the prior can tell what lies there.
    if graph.factors and _is_reached(tracer.cutoffs):
        # That traceback has the line of the recursion.
        raise GiveUp("its structure has no small bound").with_traceback(unbounded.__traceback__)
    if mode == "NUTS" and not all(choice.dist.continuous for choice in graph.choices):
        from ppl.native.elimination.summing import summed_out

        return summed_out(graph)
    return graph


def _is_reached(cutoffs: list[tuple[Guard | None, Real]]) -> bool:
    if not cutoffs:
        return False
    from ppl.native.code.program import Program, evaluate_rows

    program = Program([guarded(CHECK, cutoffs)])
    tape, strips = program.tape(np.random.default_rng(0)), program.strips(program.section(0))
    none = program.slots([])
    return np.isnan(evaluate_rows(tape, strips, none, np.empty((PRIOR_DRAWS, 0)), none)[1]).any()
