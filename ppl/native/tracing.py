"""Traces a model, again with other settings each time that shows what it needs."""

from __future__ import annotations

from math import nan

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

# Where a recursion is cut off. It goes past the first only if most executions are long, and only
# for independent draws: a chain would spend its moves on unused choices.
DEPTHS = (28, 84, 252)
# Chains that gain from a cut need under a thousand cases, so one that cannot is soon found out.
CASES_OF_A_CUT_CHAIN = 3_000
# None of this many draws from the prior may reach a cut. Fewer show how long executions are.
PRIOR_DRAWS, FEWER_DRAWS = 20_000, 2_000


def trace(run: Run, at: Address, model: Function, mode: str, refuse_guides: bool = False) -> Graph:
    """An unbounded model is cut off where executions hardly ever go.

    If one does go there, that is a fault, and the machine runs the model.
    """
    depths = [0, *DEPTHS[: None if mode == "draws" else 1]]
    defers, fuses, wasted = True, None, 0
    unbounded = GiveUp()
    kind = RowTracer if mode == "NUTS" else Tracer
    while True:
        tracer = kind(run, mode, refuse_guides)
        tracer.cut_depth, tracer.defers, tracer.merger.fuses = depths[0], defers, fuses
        tracer.wasted = wasted
        if depths[0] and mode != "draws":
            tracer.free_cases = CASES_OF_A_CUT_CHAIN
        try:
            graph = tracer.trace_once(at, model)
        except MustFuse:
            fuses = fuses is None
        except OutOfOrder:
            kind = Tracer
        except Needed:
            defers = False
        except GiveUp as reason:
            if isinstance(reason, Unbounded) and not depths[0]:
                unbounded = reason
                del depths[0]
            elif fuses:
                fuses, wasted = False, tracer.work
            else:
                raise
        else:
            if len(depths) == 1 or not _goes_deeper(tracer):
                break
            del depths[0]
    # Past a cut the factors are meaningless, so only the prior can tell what lies there.
    if graph.factors and _share_failing(tracer.cutoffs, PRIOR_DRAWS):
        # That traceback has the line of the recursion.
        raise GiveUp("its structure has no small bound").with_traceback(unbounded.__traceback__)
    if mode == "NUTS" and not all(choice.dist.continuous for choice in graph.choices):
        from ppl.native.elimination.summing import summed_out

        return summed_out(graph)
    return graph


def _goes_deeper(tracer: Tracer) -> bool:
    share = _share_failing([(guard, nan) for guard in tracer.deep], FEWER_DRAWS)
    return share > (0.5 if tracer.cut_depth == DEPTHS[0] else 0.0)


def _share_failing(checks: list[tuple[Guard | None, Real]], draws: int) -> float:
    if not checks:
        return 0.0
    from ppl.native.code.program import Program, evaluate_rows

    program = Program([guarded(CHECK, checks)])
    tape, strips = program.tape(np.random.default_rng(0)), program.strips(program.section(0))
    none = program.slots([])
    return np.isnan(evaluate_rows(tape, strips, none, np.empty((draws, 0)), none)[1]).mean()
