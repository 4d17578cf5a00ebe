"""A model's density as a function of its coordinates, and the search for its mode."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, nan

import numpy as np

from ppl.distributions.base import Compound, Distribution
from ppl.errors import Error
from ppl.inference.gradients.autodiff import Tracked, slopes
from ppl.inference.laplace.modes import Summit, Surface, climb
from ppl.inference.metropolis import first_possible
from ppl.inference.planner import which_engine
from ppl.inference.trace import Choice, ScalarTraces, Site, Trace
from ppl.inference.weighing import Weighing
from ppl.maths.symbolic import Real
from ppl.native.graph.nodes import CHECK, FACTOR, INPUT, Node
from ppl.native.graph.tracer import Tracer, guarded
from ppl.runtime.handlers import Handler, Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

# The documented limit. Each of Newton's steps takes a whole Hessian.
MOST_COORDINATES = 1_000
# The search starts at zero, and at this many draws from the prior, in case of several modes.
STARTS = 3
# A search costs about this many ordinary executions for each coordinate.
EXECUTIONS = 500
TRY_MCMC = "method: 'MCMC' needs no mode"


class _Placed(Handler):
    """Makes the first choices at given coordinates, and adds their densities to the score."""

    def place(self, coordinates: Sequence[Real]) -> None:
        self.waiting, self.drew = list(coordinates)[::-1], False

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        if not self.waiting:
            self.drew = True
            return super().sample(at, dist, None)
        value = dist.assemble(self._next) if isinstance(dist, Compound) else self._next(dist)
        self.factor(at, dist.score(value))
        return value

    def _next(self, dist: Value) -> Value:
        if not (self.waiting and dist.continuous):
            raise Impossible(None)
        return dist.value_at(self.waiting.pop())

    def factor(self, at: Address, score: Real) -> None:
        if self.drew:
            raise Impossible(at)
        super().factor(at, score)


class _Weighed(_Placed, Weighing):
    pass


class _Traced(_Placed, Tracer):
    def _next(self, dist: Value) -> Value:
        self.require_unguarded("makes a choice")
        return super()._next(dist)


class Approximation:
    def __init__(self, run: Run, at: Address, model: Function) -> None:
        self.run, self.at, self.model = run, at, model
        traces = self._some_traces()
        self.first, self.sites = traces[0], _weighed(traces[0])
        for choice, site in self.sites:
            if not site.dist.continuous:
                message = f"laplace needs continuous choices, but {site.dist.name} is discrete"
                raise Error(
                    message, hint="it cannot be summed out; use method: 'MCMC'", at=choice.at
                )
        size = len(self.sites)
        if not 0 < size <= MOST_COORDINATES:
            limit = f"from 1 to {MOST_COORDINATES:,} random numbers"
            raise Error(f"laplace needs a model with {limit}, but this has {size:,}")
        if any(len(_weighed(trace)) != size for trace in traces):
            raise Error("laplace needs a model that always makes the same choices", hint=TRY_MCMC)
        drawn = [[site.coordinate for _, site in _weighed(trace)] for trace in traces]
        self.starts = np.array([[0.0] * size, *drawn])

    def _some_traces(self) -> list[Trace]:
        with self.run.inference(handler := ScalarTraces(self.run, self.at, self.model)):
            traces = [first_possible(handler) for _ in range(STARTS)]
        self.factors = handler.factors
        return traces

    def execute(self, coordinates: Sequence[Real]) -> tuple[Value, Real]:
        """The result and the log density."""
        run, handler = self.run, _Weighed(self.run)
        handler.place(coordinates)
        with run.differentiating(type(coordinates[0]) is Tracked), run.inference(handler):
            value = run.execution.outliving(self.model(self.at))
        return value, -inf if handler.waiting else handler.score

    def _taped(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        heights, gradients = np.full(len(positions), nan), np.full_like(positions, nan)
        for row, position in enumerate(positions.tolist()):
            inputs = [Tracked(x) for x in position]
            try:
                total = self.execute(inputs)[1]
            except (Impossible, Error):
                continue  # A wild step can leave a parameter's range.
            heights[row], gradients[row] = float(total), slopes(total, inputs)
        return heights, gradients

    def _compiled(self) -> Surface:
        from ppl.inference.gradients.compiled import Differentiated, gradients_at
        from ppl.native.code.program import Program, evaluate_rows

        inputs, tracer = [Node(INPUT, ()) for _ in self.sites], _Traced(self.run, "draws")
        tracer.place(inputs)
        with tracer.active():
            self.model(self.at)
        terms = [*guarded(FACTOR, tracer.weights), *guarded(CHECK, tracer.checks)]
        program = Program([terms], inputs, inputs)
        tape = program.tape(np.random.default_rng(0))
        slots = program.slots(inputs)
        evaluate_rows(tape, program.strips(program.section(0)), slots, self.starts[:1], slots[:0])
        target = Differentiated(program, program.statements, inputs).target(tape)
        return lambda positions: gradients_at(target, positions)

    def mode(self) -> Summit:
        steps = EXECUTIONS * len(self.sites) * (len(self.sites) + self.factors)
        compiled = which_engine.for_optimising(self.run, "laplace", steps, self._compiled)
        surface = compiled or self._taped
        with np.errstate(all="ignore"):
            heights, gradients = surface(self.starts)
            usable = np.isfinite(heights) & np.isfinite(gradients).all(axis=1)
            summits = [climb(surface, start) for start in self.starts[usable]]
        if not summits:
            raise Error("laplace found no point where the density has a gradient", hint=TRY_MCMC)
        best = max(summits, key=lambda summit: (summit.flaw is None, summit.height))
        if best.flaw is None:
            return best
        kind, place = best.flaw
        message = {
            "edge": "has no smooth peak inside the range of this choice",
            "ridge": "is flat along this choice, or a combination that includes it, so its "
            "Hessian is singular",
        }[kind]
        hint = f"give it a more informative prior; {TRY_MCMC}"
        raise Error(
            f"laplace failed: the posterior {message}", hint=hint, at=self.sites[place][0].at
        )

    def simulated(self, summit: Summit, noise: np.ndarray) -> list[Value]:
        try:
            return [
                self.execute(row)[0] for row in (summit.position + noise @ summit.root.T).tolist()
            ]
        except Impossible as failure:
            message = "the normal approximation reaches values that the model rules out"
            raise Error(message, hint=TRY_MCMC, at=failure.at) from None


def _weighed(trace: Trace) -> list[tuple[Choice, Site]]:
    """Choices after the last factor are predictions, which must not move the mode."""
    choices = trace.choices()
    count = choices.index(trace.weighed) + 1 if trace.weighed else len(choices)
    return [(choice, site) for choice in choices[:count] for site in choice.sites]
