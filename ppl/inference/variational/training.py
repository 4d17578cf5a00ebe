"""`Optimize`: the first step runs on the tape, which sizes up the job for the native tier."""

from __future__ import annotations

from math import isfinite
from typing import TYPE_CHECKING

from ppl.errors import Error
from ppl.inference.gradients.tape import slopes
from ppl.inference.options import Options
from ppl.inference.tiers import WORTHWHILE, natively
from ppl.inference.variational.elbo import Elbo, NeedsAllData, Unknowns, store_differs
from ppl.inference.variational.optimisers import ascend, optimiser_for, share
from ppl.inference.variational.parameters import parameters_of
from ppl.maths.linear import total
from ppl.runtime.run import GiveUp, Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value, format_number, is_function
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.inference.variational.native import CompiledSteps

# Tracing and compiling cost about this many executions on the tape.
EXECUTIONS_TO_COMPILE = 4
REPORTS = 10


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

    def step(self) -> float:
        """One step on the tape. Gives the estimate of the bound before it."""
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

    def compile(self, steps: int) -> CompiledSteps:
        if (steps * self.samples - EXECUTIONS_TO_COMPILE) * (self.operations + 10) < WORTHWHILE:
            raise GiveUp("the job is small")
        from ppl.inference.variational.native import CompiledSteps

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


def optimize(run: Run, at: Address, model: Function, options: Options) -> None:
    steps, verbose = options.count("steps", 1, least=0), options.flag("verbose")
    on_step, on_finish = _callback(options, "onStep"), _callback(options, "onFinish")
    training, compiled, history = Training(run, at, model, options), None, list[float]()
    period = 1 + (steps - 1) // REPORTS
    with run.console.progress("optimize", steps) as report:
        while (done := len(history)) < steps:
            if done == 1:
                compiled = natively(run, "optimize", lambda: training.compile(steps - 1))
            if compiled is None or compiled.faulty:
                history.append(training.step())
            else:
                history += compiled.advance(1 if on_step else steps - done)
            report(len(history))
            for i in range(done + -done % period, len(history), period) if verbose else ():
                run.console.warn(f"Iteration {i}: {format_number(history[i])}")
            if on_step and len(history) > done:
                store = dict(run.store)
                if training.call_back(on_step, float(done), history[-1]) is True:
                    break
                if compiled and store_differs(run, store):
                    compiled = None  # The old contents of globalStore are part of its code.
    training.save()
    if on_finish:
        training.call_back(on_finish, {"history": history})


def _callback(options: Options, name: str) -> Function | None:
    if name in options and not is_function(options.get(name)):
        raise options.bad(name, "a function")
    return options.get(name)
