"""Ordinary differential equations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, isfinite
from typing import NoReturn

from ppl.distributions.base import Distribution
from ppl.errors import Error
from ppl.inference.options import Options
from ppl.library.arguments import is_real, typed
from ppl.library.registry import control
from ppl.maths import Real
from ppl.native.code import integration
from ppl.runtime.handlers import Handler
from ppl.runtime.run import current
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
    def sample(self, at: Address, dist: Distribution, options: Value) -> NoReturn:
        hint = "make the choice outside the function, and use its value inside"
        raise Error("the slopes of an ode cannot make random choices", hint=hint)

    def factor(self, at: Address, score: Real) -> None:
        raise Error("the slopes of an ode cannot use factor, condition or observe")


def _numbers(items: Value, role: str) -> list[Real]:
    if not isinstance(items, list | Tensor):
        raise mismatch("ode", f"an array of numbers for {role}", items)
    numbers = items.entries if isinstance(items, Tensor) else items
    for x in numbers:
        if type(x) is not float and not is_real(typed(x)):
            raise Error(f"ode needs numbers for {role}, but got {describe(x)}")
    return numbers


def _first_state(y0: Value, who: str) -> list[Real]:
    if not (numbers := _numbers(y0, "its first state")):
        raise mismatch(who, "a first state of one number or more", y0)
    return numbers


def _times(times: Value, who: str) -> list[Real]:
    return _numbers(times, "its times")


def _with_numeric_t0(options: Value, who: str) -> Value:
    if isinstance(options, dict) and options.get("t0") is not None:
        _numbers([options["t0"]], "t0")
    return options


@control(
    "ode", pure=True, y0=_first_state, times=_times, options=_with_numeric_t0, f=require_function
)
def ode(
    at: Address, f: Function, y0: list[Real], times: list[Real], options: Value
) -> list[list[Real]]:
    """Solves differential equations: an array of states, one for each of `times`.

    A state is an array of numbers, and `f(t, y)` gives the array of their slopes. The state is `y0`
    at the time `options.t0` (0). `options.tolerance` (1e-6) bounds the relative error of each step.
    """
    return Problem(at, f, y0, options).states_at(times)


class Problem:
    """An initial value problem. `slopes` and `solved` measure time from `t0`."""

    def __init__(self, at: Address, f: Function, y0: list[Real], options: Value) -> None:
        given = Options("ode", options, ("t0", "tolerance"), at)
        self.at, self.f, self.y0, self.t0 = at, f, y0, given.given.get("t0", 0.0)
        self.tolerance = given.number("tolerance", TOLERANCE, FINEST_TOLERANCE, 1)

    def slopes(self, t: Real, y: list[Real]) -> list[Real]:
        slopes = _numbers(self.f(self.at, self.t0 + t, y), "the slopes that its function gives")
        if len(slopes) != len(y):
            raise Error(f"ode has {len(y)} states, but its function gives {len(slopes)} slopes")
        return slopes

    def states_at(self, times: list[Real]) -> list[list[Real]]:
        if not times:
            return []
        run, size = current(), len(self.y0)
        check_length(size * len(times))
        order = self.order_of(times)
        handler, run.handler = run.handler, _Deterministic(run)
        try:
            flat = self.solved([times[k] - self.t0 for k in order])
        finally:
            run.handler = handler
        states = {k: flat[i * size : (i + 1) * size] for i, k in enumerate(order)}
        return [states[k] for k in range(len(times))]

    def order_of(self, times: list[Real]) -> Sequence[int]:
        return sorted(range(len(times)), key=lambda k: float(times[k]))

    def solved(self, times: list[Real]) -> list[Real]:
        """The states at these ascending times, end to end."""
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
