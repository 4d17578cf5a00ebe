"""Gradient ascent. One rule covers every method, and runs both as Python and as machine code."""

from __future__ import annotations

from math import inf, sqrt

from ppl.inference.options import Options
from ppl.native.code.kernel import Floats, Ints, Struct, kernel

# Paces are reviewed after this many steps.
WINDOW = 25
# A pace halves if the sum of those gradients, over the root of their sum of squares, is under the
# first, and doubles if it is over the second.
OVERSHOOTS, LAGS = 0.4, 0.7
# Each method's options, with their defaults.
METHODS = {
    "sgd": {"stepSize": 0.1, "stepSizeDecay": 1.0, "mu": 0.0},
    "adagrad": {"stepSize": 0.1},
    "rmsprop": {"stepSize": 0.1, "decayRate": 0.9},
    "adam": {"stepSize": 0.001, "decayRate1": 0.9, "decayRate2": 0.999},
}
METHODS["gd"] = METHODS["sgd"]


class Optimiser(Struct):
    """For a gradient g: m = keep1 m + take1 g, v = keep2 v + take2 g^2, x += rate m / sqrt(v).

    Under Python its arrays are lists, which grow as parameters appear.
    """

    values: Floats
    means: Floats
    squares: Floats
    # 1 for an entry that is a running average, and so moves by `tracking` times its gradient.
    tracks: Floats
    tracking: float
    rate: float
    rate_decay: float
    keep1: float
    take1: float
    keep2: float
    # Zero leaves out the division by sqrt(v).
    take2: float
    # The weight that m and v still give to their starting zeros, for a method that corrects it.
    bias1: float
    bias2: float
    weight_decay: float
    clip: float
    epsilon: float
    # If it `adapts`, each entry finds its own multiple of the rate, from the total of its recent
    # gradients and of their squares.
    adapts: int
    steps: int
    paces: Floats
    recent_sums: Floats
    recent_squares: Floats


ARRAYS = ("values", "means", "squares", "tracks", "paces", "recent_sums", "recent_squares")


@kernel
def review_pace(state: Optimiser, k: int) -> None:
    """Gradients that agree show that an entry lags. Ones that cancel show that it overshoots."""
    agreement = abs(state.recent_sums[k]) / sqrt(state.recent_squares[k])
    if agreement < OVERSHOOTS:
        state.paces[k] *= 0.5
    elif agreement > LAGS and state.paces[k] < max(1.0, abs(state.values[k])):
        state.paces[k] *= 2.0
    state.recent_sums[k], state.recent_squares[k] = 0.0, 0.0


@kernel
def ascend(state: Optimiser, places: Ints, count: int, gradient: Floats) -> None:
    """Take one step. An entry with no gradient took no part in it, and is left alone."""
    values, means, squares, tracks = state.values, state.means, state.squares, state.tracks
    norm = 0.0
    for i in range(count):
        if tracks[places[i]] == 0.0:
            gradient[i] -= state.weight_decay * values[places[i]]
            norm += gradient[i] * gradient[i]
    shrink = state.clip / sqrt(norm) if sqrt(norm) > state.clip else 1.0
    state.bias1 *= state.keep1
    state.bias2 *= state.keep2
    rate = state.rate * sqrt(1.0 - state.bias2) / (1.0 - state.bias1)
    state.rate *= state.rate_decay
    state.steps += 1
    for i in range(count):
        k, g = places[i], gradient[i] * shrink
        if tracks[k] != 0.0:
            values[k] += state.tracking * gradient[i]
        elif g != 0.0:
            means[k] = state.keep1 * means[k] + state.take1 * g
            squares[k] = state.keep2 * squares[k] + state.take2 * g * g
            size = sqrt(squares[k]) + state.epsilon if state.take2 > 0.0 else 1.0
            values[k] += rate * state.paces[k] * means[k] / size
            if state.adapts:
                state.recent_sums[k] += g
                state.recent_squares[k] += g * g
                if state.steps % WINDOW == 0 and state.recent_squares[k] > 0.0:
                    review_pace(state, k)


def share(options: Options, name: str, default: float) -> float:
    return _from_zero(options, name, default, 1.0)


def _from_zero(options: Options, name: str, default: float, high: float) -> float:
    zero = options.given.get(name, default) == 0.0
    return 0.0 if zero else options.number(name, default, 0.0, high)


def optimiser_for(options: Options) -> Optimiser:
    method, given = options.variant("optMethod", "adam", METHODS)
    defaults = METHODS[method]
    own = Options(method, given, defaults)
    state = Optimiser(take1=1.0, rate_decay=1.0, epsilon=1e-8, **{name: [] for name in ARRAYS})
    state.rate = own.number("stepSize", defaults["stepSize"], 0.0)
    if method == "adam":
        state.keep1, state.keep2 = (
            share(own, k, defaults[k]) for k in ("decayRate1", "decayRate2")
        )
        state.take1, state.take2 = 1 - state.keep1, 1 - state.keep2
        state.bias1 = state.bias2 = 1.0
    elif method == "rmsprop":
        state.keep2 = share(own, "decayRate", defaults["decayRate"])
        state.take2 = 1 - state.keep2
    elif method == "adagrad":
        state.keep2 = state.take2 = 1.0
    else:
        state.keep1 = share(own, "mu", defaults["mu"])
        state.rate_decay = own.number("stepSizeDecay", defaults["stepSizeDecay"], 0.0)
    state.clip = options.number("clip", inf, 0.0) if options.flag("clip") else inf
    state.weight_decay = _weight_decay(options)
    return state


def make_scale_free(state: Optimiser) -> None:
    """Turn Adam into a method that takes as many steps whatever the parameters' units are."""
    state.adapts, state.rate, state.epsilon = 1, 0.1, 1e-30
    state.keep2, state.take2 = 0.99, 0.01


def _weight_decay(options: Options) -> float:
    name, default = "weightDecay", 0.0
    if isinstance(options.get(name), dict | str):
        options = Options("l2", options.variant(name, "l2", ["l2"])[1], ["strength"])
        name, default = "strength", 1.0
    return _from_zero(options, name, default, inf)
