"""Solves differential equations by the adaptive Runge-Kutta method of Dormand and Prince.

Graphs run `integrate` as machine code. The interpreter runs it as it stands, on lists of floats or
of numbers that are being differentiated.
"""

from __future__ import annotations

from math import exp, log

from ppl.native.code.kernel import Floats, Ints, Routine, Struct, kernel
from ppl.native.code.tape import INFINITY, NAN

# The rows of the working room: the state, the next one, the size that each state has reached, and
# the slopes of the seven stages. After them comes the time that was reached.
STATE, TRIAL, PEAK, SLOPES = range(4)
ROWS = SLOPES + 7  # How many there are.
SOLVED, NOT_FINITE, TOO_SLOW, UNORDERED = range(4)
# A solution gets this many steps in proportion to its progress, and some to begin with.
MOST_STEPS, FIRST_STEPS = 1_000_000, 5_000
# A step of this share of the whole span is never refused. That is how a jump in a slope is passed.
LEAST_STEP = 1e-11
# A state counts as no smaller than this share of its peak, since it may pass through zero.
FLOOR = 1e-6


@kernel
def try_step(slopes: Routine, inputs: Floats, w: Floats, n: int, t: float, h: float) -> None:
    """`slopes(inputs, t, w, state, into)` takes a state from `w`, and writes its slopes there."""
    trial, a = TRIAL * n, SLOPES * n
    b, c, d, e, f, g = a + n, a + 2 * n, a + 3 * n, a + 4 * n, a + 5 * n, a + 6 * n
    for i in range(n):
        w[trial + i] = w[i] + h * (1 / 5 * w[a + i])
    slopes(inputs, t + 1 / 5 * h, w, trial, b)
    for i in range(n):
        w[trial + i] = w[i] + h * (3 / 40 * w[a + i] + 9 / 40 * w[b + i])
    slopes(inputs, t + 3 / 10 * h, w, trial, c)
    for i in range(n):
        w[trial + i] = w[i] + h * (44 / 45 * w[a + i] - 56 / 15 * w[b + i] + 32 / 9 * w[c + i])
    slopes(inputs, t + 4 / 5 * h, w, trial, d)
    for i in range(n):
        early = 19372 / 6561 * w[a + i] - 25360 / 2187 * w[b + i] + 64448 / 6561 * w[c + i]
        w[trial + i] = w[i] + h * (early - 212 / 729 * w[d + i])
    slopes(inputs, t + 8 / 9 * h, w, trial, e)
    for i in range(n):
        early = 9017 / 3168 * w[a + i] - 355 / 33 * w[b + i] + 46732 / 5247 * w[c + i]
        w[trial + i] = w[i] + h * (early + 49 / 176 * w[d + i] - 5103 / 18656 * w[e + i])
    slopes(inputs, t + h, w, trial, f)
    for i in range(n):
        early = 35 / 384 * w[a + i] + 500 / 1113 * w[c + i] + 125 / 192 * w[d + i]
        w[trial + i] = w[i] + h * (early - 2187 / 6784 * w[e + i] + 11 / 84 * w[f + i])
    slopes(inputs, t + h, w, trial, g)


@kernel
def relative_error(w: Floats, n: int, states: int, h: float) -> float:
    """The greatest gap between the steps of fifth and of fourth order, or Infinity."""
    worst = 0.0
    for i in range(states):
        k = SLOPES * n + i
        early = 71 / 57600 * float(w[k]) - 71 / 16695 * float(w[k + 2 * n])
        middle = 71 / 1920 * float(w[k + 3 * n]) - 17253 / 339200 * float(w[k + 4 * n])
        gap = abs(h * (early + middle + 22 / 525 * float(w[k + 5 * n]) - float(w[k + 6 * n]) / 40))
        size = max(abs(float(w[TRIAL * n + i])), abs(float(w[i]))) + FLOOR * w[PEAK * n + i]
        if not gap + size < INFINITY:
            return INFINITY
        worst = max(worst, gap / (size + 1e-290))
    return worst


@kernel
def integrate(
    slopes: Routine,
    inputs: Floats,
    times: Floats,
    count: int,
    tolerance: float,
    w: Floats,
    n: int,
    states: int,
    out: Floats,
) -> int:
    """From time 0 and the first row of `w`. Each time gives `out` n numbers, and then the slopes.

    Only the first `states` of the n decide the steps. The rest are their derivatives.
    """
    t, span, steps = 0.0, float(times[count - 1]), 0
    h, least = 0.01 * span, LEAST_STEP * span
    for i in range(states):
        w[PEAK * n + i] = abs(float(w[i]))
    slopes(inputs, t, w, STATE, SLOPES * n)
    for k in range(count):
        if not (t <= times[k] and times[k] <= span):
            return UNORDERED
        while t < times[k]:
            w[ROWS * n], arrives, steps = t, t + 1.01 * h >= times[k], steps + 1
            if steps > FIRST_STEPS + k + MOST_STEPS * float(t) / span:
                return TOO_SLOW
            step = times[k] - t if arrives else h
            try_step(slopes, inputs, w, n, t, step)
            error = relative_error(w, n, states, float(step)) / tolerance
            if error == INFINITY and h <= least:
                return NOT_FINITE
            fitting = float(step) * min(5.0, max(0.2, 0.9 * exp(-0.2 * log(error + 1e-30))))
            if error <= 1.0 or h <= least:
                t = times[k] if arrives else t + step
                accept(w, n, states)
                # A step that was cut short says little about the next.
                fitting = max(fitting, h) if arrives else fitting
            h = max(fitting, least)
        for i in range(n):
            out[k * (n + states) + i] = w[i]
        for i in range(states):
            out[k * (n + states) + n + i] = w[SLOPES * n + i]
    return SOLVED


@kernel
def accept(w: Floats, n: int, states: int) -> None:
    for i in range(n):
        w[i], w[SLOPES * n + i] = w[TRIAL * n + i], w[(SLOPES + 6) * n + i]
    for i in range(states):
        w[PEAK * n + i] = max(w[PEAK * n + i], abs(float(w[i])))


class SolverCells(Struct):
    """A statement's operands. Its inputs are the first state, the parameters, and the times."""

    slopes: Routine
    inputs: int
    states: int
    first_time: int
    times: int
    # How many inputs the states are differentiated by, and the address of their places.
    varied: int
    places: Ints


@kernel
def solution(v: Floats, g: Floats, call: SolverCells, numbers: Floats, slot: int) -> float:
    """The states at each time, or NaN. Their derivatives are kept in the room that follows."""
    states, count, inputs = call.states, call.times, v[call.inputs :]
    n, out = states * (1 + call.varied), v[slot + count * states :]
    w, times = out[count * (n + states) :], inputs[call.first_time :]
    for i in range(states):
        w[i] = inputs[i]
        for j in range(call.varied):
            w[(1 + j) * states + i] = call.places[j] == i
    status = integrate(call.slopes, inputs, times, count, numbers[0], w, n, states, out)
    for k in range(count):
        for i in range(states):
            v[slot + k * states + i] = out[k * (n + states) + i] if status == SOLVED else NAN
    return 0.0


@kernel
def solution_backward(v: Floats, g: Floats, call: SolverCells, numbers: Floats, slot: int) -> float:
    states, count, gains = call.states, call.times, g[call.inputs :]
    n, out = states * (1 + call.varied), v[slot + count * states :]
    for k in range(count):
        for i in range(states):
            adjoint, row = g[slot + k * states + i], out[k * (n + states) + i :]
            g[slot + k * states + i] = 0.0
            if adjoint != 0.0:
                gains[call.first_time + k] += adjoint * row[n]
                for j in range(call.varied):
                    gains[call.places[j]] += adjoint * row[(1 + j) * states]
    return 0.0


ENTRIES = [solution, solution_backward]
