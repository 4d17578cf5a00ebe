"""Ordinary differential equations."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, isfinite

from ppl.errors import Error
from ppl.inference.options import Options
from ppl.library.registry import by_cases, control
from ppl.maths.symbolic import Formula, Opaque, Real, Undecided
from ppl.native.code import integration
from ppl.runtime.run import Handler, current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import (
    Function,
    Value,
    check_length,
    describe,
    format_number,
    mismatch,
    require_function,
)
from ppl.source import Address

TOLERANCE, FINEST_TOLERANCE = 1e-6, 1e-13
# A state that has grown by this factor is taken to be on its way to infinity.
RUNAWAY = 1e8


class _Deterministic(Handler):
    def sample(self, at: Address, dist: Value, options: Value) -> Value:
        hint = "make the choice outside the function, and use its value inside"
        raise Error("the slopes of an ode cannot make random choices", hint=hint)

    def factor(self, at: Address, score: Real) -> None:
        raise Error("the slopes of an ode cannot use factor, condition or observe")


@control("ode", pure=True)
def ode(
    at: Address,
    f: Value = None,
    y0: Value = None,
    times: Value = None,
    options: Value = None,
    *_: Value,
) -> Value:
    """Solves differential equations: an array of states, one for each of `times`.

    A state is an array of numbers, and `f(t, y)` gives the array of their slopes. The state is `y0`
    at the time `options.t0` (0). `options.tolerance` (1e-6) bounds the relative error of each step.
    """
    given = Options("ode", options, ("t0", "tolerance"), at)
    tolerance = given.number("tolerance", TOLERANCE, FINEST_TOLERANCE, 1)
    try:
        start, moments = _numbers(y0, "its first state"), _numbers(times, "its times")
        [t0] = _numbers([given.given.get("t0", 0.0)], "t0")
    except Undecided as undecided:
        return by_cases(at, ode, [f, y0, times, options], undecided.value)
    if not start:
        raise mismatch("ode", "a first state of one number or more", y0)
    check_length(len(start) * len(moments))
    problem = _Problem(at, require_function(f, "ode"), start, t0, tolerance)
    return problem.states_at(moments) if moments else []


def _numbers(items: Value, role: str) -> list[Real]:
    if isinstance(items, Opaque):
        raise Undecided(items)
    if not isinstance(items, list | Tensor):
        raise mismatch("ode", f"an array of numbers for {role}", items)
    numbers = items.entries if isinstance(items, Tensor) else items
    for x in numbers:
        if isinstance(x, Opaque):
            raise Undecided(x)
        if type(x) is not float and (not isinstance(x, Formula) or x.boolean):
            raise Error(f"ode needs numbers for {role}, but got {describe(x)}")
    return numbers


class _Problem:
    """An initial value problem. Its methods measure time from `t0`."""

    def __init__(
        self, at: Address, f: Function, y0: list[Real], t0: Real, tolerance: float
    ) -> None:
        self.at, self.f, self.y0, self.t0, self.tolerance = at, f, y0, t0, tolerance

    def slopes(self, t: Real, y: list[Real]) -> list[Real]:
        slopes = _numbers(self.f(self.at, self.t0 + t, y), "the slopes that its function gives")
        if len(slopes) != len(y):
            raise Error(f"ode has {len(y)} states, but its function gives {len(slopes)} slopes")
        return slopes

    def states_at(self, times: list[Real]) -> list[list[Real]]:
        run, size = current(), len(self.y0)
        is_known = run.tracer is None or not any(isinstance(t, Formula) for t in times)
        places = range(len(times))
        order = sorted(places, key=lambda k: float(times[k])) if is_known else places
        elapsed = [times[k] - self.t0 for k in order]
        handler, run.handler = run.handler, _Deterministic(run)
        try:
            flat = self._traced(elapsed) if run.tracer else None
            flat = flat or self._solved(elapsed)
        finally:
            run.handler = handler
        states = {k: flat[i * size : (i + 1) * size] for i, k in enumerate(order)}
        return [states[k] for k in places]

    def _traced(self, times: list[Real]) -> list[Real] | None:
        from ppl.native.graph.equations import traced_solution

        return traced_solution(self.slopes, self.y0, times, self.tolerance)

    def _solved(self, times: list[Real]) -> list[Real]:
        size = len(self.y0)
        for t in times:
            if not 0 <= float(t) < inf:
                raise Error(
                    f"ode needs finite times from t0, {self._clock(0.0)}, on, "
                    f"but got {self._clock(t)}"
                )

        def fill(_: None, t: Real, w: list[Real], state: int, into: int) -> None:
            w[into : into + size] = self.slopes(t, w[state : state + size])

        work = [*self.y0, *[0.0] * (size * (integration.ROWS - 1) + 1)]
        out = [0.0] * (2 * size * len(times))
        # Run the graph's integrator as plain Python, with lists in place of its arrays.
        integrate: Callable[..., int] = integration.integrate
        if status := integrate(
            fill, None, times, len(times), self.tolerance, work, size, size, out
        ):
            raise self._failure(status, work[-1], [float(x) for x in work[:size]])
        return [out[2 * size * k + i] for k in range(len(times)) for i in range(size)]

    def _clock(self, t: Real) -> str:
        return format_number(float(f"{float(self.t0 + t):.6g}"))

    def _failure(self, status: int, t: Real, state: list[float]) -> Error:
        first = max(1.0, *[abs(float(x)) for x in self.y0])
        if not all(isfinite(x) and abs(x) < RUNAWAY * first for x in state):
            cause, hint = "the solution grows without bound", "check the signs of the slopes"
        elif status == integration.NOT_FINITE:
            cause = "a slope is not finite"
            hint = "look for a division by 0, or the root or log of a negative number"
        else:
            cause = "its steps have become too small, so the equations are probably stiff"
            hint = "set a state that changes much faster than the rest to its equilibrium"
        shown = ", ".join(f"{x:.3g}" for x in state[:8])
        return Error(
            f"ode stopped at time {self._clock(t)}, in the state [{shown}]: {cause}", hint=hint
        )
