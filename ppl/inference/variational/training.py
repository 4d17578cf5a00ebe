"""`Optimize`: the first step runs on the interpreter, which sizes up the job for the graph."""

from __future__ import annotations

from math import isfinite
from typing import TYPE_CHECKING

from ppl.errors import Error
from ppl.inference.gradients.autodiff import slopes
from ppl.inference.options import Options
from ppl.inference.planner import which_engine
from ppl.inference.planner.costs import STEPS_PER_EXECUTION
from ppl.inference.variational.elbo import Elbo, NeedsAllData, Unknowns, store_differs
from ppl.inference.variational.optimisers import ascend, optimiser_for, share
from ppl.inference.variational.parameters import parameters_of
from ppl.maths.linear import total
from ppl.runtime.run import Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value, format_number, is_function
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.inference.variational.graph_steps import CompiledSteps

# Tracing and compiling cost about this many executions on the interpreter.
EXECUTIONS_TO_COMPILE = 4
# How often `verbose` prints the bound, and how often the parameters are noted to see if they drift.
REPORTS, CHECKPOINTS = 10, 64


class Training:
    def __init__(self, run: Run, at: Address, model: Function, options: Options) -> None:
        self.run, self.at, self.model = run, at, model
        given = options.variant("estimator", "ELBO", ["ELBO"])[1]
        own = Options("ELBO", given, ("samples", "avgBaselines", "avgBaselineDecay"))
        self.samples = own.count("samples", 1)
        self.optimiser = optimiser_for(options)
        self.optimiser.tracking = 1 - share(own, "avgBaselineDecay", 0.9)
        self.unknowns = Unknowns(self.optimiser, own.flag("avgBaselines", True))
        self.stored = parameters_of(run).values
        self.elbo = Elbo(run)
        self.operations = 0
        self.verbose, self.on_step = options.flag("verbose"), _callback(options, "onStep")
        self.compiled: CompiledSteps | None = None
        self.history: list[float] = []

    def advance(self, count: int) -> list[list[float]]:
        """Take more steps, and save the parameters. Gives their values at even intervals."""
        run, history, on_step = self.run, self.history, self.on_step
        first, period = len(history), 1 + (count - 1) // REPORTS
        path, leg = list[list[float]](), 1 + count // CHECKPOINTS
        with run.console.progress("optimize", count) as report:
            while (done := len(history)) < first + count:
                if done == 1:
                    cost = self._cost(count - 1)
                    self.compiled = which_engine.for_optimising(run, "optimize", cost, self.compile)
                if self.compiled is None or self.compiled.faulty:
                    history.append(self.step())
                else:
                    history += self.compiled.advance(
                        1 if on_step else min(leg, first + count - done)
                    )
                if len(history) - first >= leg * (len(path) + 1):
                    path.append(list(self.optimiser.values))
                report(len(history) - first)
                for i in range(done + -done % period, len(history), period) if self.verbose else ():
                    run.console.warn(f"Iteration {i}: {format_number(history[i])}")
                if on_step and len(history) > done:
                    store = dict(run.execution.store)
                    if self.call_back(on_step, float(done), history[-1]) is True:
                        break
                    if self.compiled and store_differs(run, store):
                        self.compiled = None  # The old contents of globalStore are in its code.
        self.save()
        return path

    def step(self) -> float:
        """One step on the interpreter. Gives the estimate of the bound before it."""
        bound, gradient = 0.0, dict[int, float]()
        for _ in range(self.samples):
            sample, inputs = self._execute(), self.elbo.inputs
            bound += float(sample) / self.samples
            for place, slope in zip(inputs, slopes(sample, [*inputs.values()]), strict=True):
                gradient[place] = gradient.get(place, 0.0) + slope / self.samples
        places, entries = list[Value](gradient), list[Value](gradient.values())
        if not all(map(isfinite, entries)):
            raise Error(
                "optimisation met a gradient that is not finite", hint="try a smaller stepSize"
            )
        ascend(self.optimiser, places, len(places), entries)  # type: ignore[arg-type]
        return bound

    def _execute(self) -> Value:
        run, elbo = self.run, self.elbo
        elbo.begin(self.unknowns)
        scope = parameters_of(run).scope(self.at, elbo.live)
        try:
            with run.differentiating(), scope, run.inference(elbo):
                self.model(self.at)
                self.operations = elbo.operations
                return total(elbo.objective())
        except NeedsAllData:
            elbo.whole = True
            return self._execute()

    def _cost(self, count: int) -> int:
        """What `count` more steps would cost on the interpreter, beyond what tracing does."""
        executions = count * self.samples - EXECUTIONS_TO_COMPILE
        return executions * (self.operations + STEPS_PER_EXECUTION)

    def compile(self) -> CompiledSteps:
        from ppl.inference.variational.graph_steps import CompiledSteps

        return CompiledSteps(
            self.run, self.at, self.model, self.unknowns, self.samples, self.elbo.whole
        )

    def save(self) -> None:
        values: Value = self.optimiser.values
        for name, places in self.unknowns.places.items():
            if type(name) is str and name in self.stored:
                entries = values[places.start : places.stop]
                self.stored[name] = Tensor(entries, self.stored[name].shape)

    def call_back(self, function: Function, *args: Value) -> Value:
        self.save()
        return self.run.outside_inference(function, self.at, *args)


def optimize(run: Run, at: Address, model: Function, options: Options) -> list[float]:
    """Take the steps that were asked for, and give the bound at each."""
    on_finish = _callback(options, "onFinish")
    training = Training(run, at, model, options)
    training.advance(options.count("steps", 1, least=0))
    if on_finish:
        training.call_back(on_finish, {"history": training.history})
    return training.history


def _callback(options: Options, name: str) -> Function | None:
    if name in options and not is_function(options.get(name)):
        raise options.bad(name, "a function")
    return options.get(name)
