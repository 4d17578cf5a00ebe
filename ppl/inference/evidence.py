"""The evidence, or marginal likelihood: exact if that is feasible, and else by tempering."""

from __future__ import annotations

from math import inf

from ppl.errors import Error
from ppl.inference.collect import sampled
from ppl.inference.exact.enumeration import FEASIBLE
from ppl.inference.exact.search import Intractable
from ppl.inference.mcmc.running import LONGEST, SHORTEST, extend
from ppl.inference.options import Options
from ppl.inference.planner.exact import exactly
from ppl.inference.tempering import Tempering, on_any_engine
from ppl.inference.tempering.bridges import Estimate, estimate
from ppl.runtime.run import Run
from ppl.runtime.values import Function
from ppl.source import Address

# The documented standard error to aim for.
USUAL_ERROR = 0.05
# A standard error is itself rough if it is larger than this.
LARGE_ERROR = 0.5


def evidence(run: Run, at: Address, model: Function, options: Options) -> Estimate:
    goal = options.number("se", USUAL_ERROR, low=0)
    try:
        return Estimate(exactly(run, at, model, FEASIBLE, draws=1).log_evidence or 0.0, 0.0)
    except Intractable:
        pass

    def refine(sampler: Tempering) -> Estimate:
        """Double the length until the goal is met. Half the usual error may take 4 times longer."""
        length, patience = 0, max(1.0, USUAL_ERROR / goal) ** 2
        while True:
            more = length or SHORTEST
            extend(run, sampler, sampler.settings, more, warm_up=not length)
            length, found = length + more, estimate([chain.ladder for chain in sampler.chains])
            if found.se <= goal or 2 * length > patience * min(LONGEST, sampler.affordable()):
                return found

    def by_tempering() -> Estimate:
        return on_any_engine(run, at, model, None, refine)

    found: Estimate = sampled(run, "evidence", by_tempering) if run.depth else by_tempering()
    if found.log_evidence == -inf:
        raise Error("the evidence is too small to estimate: no draw from the prior was possible")
    if found.se > max(goal, LARGE_ERROR):
        run.warn(
            f"the log evidence is rough, with a standard error of {found.se:.2g} or more; "
            "ask for a smaller se to run for longer",
            at,
        )
    return found
