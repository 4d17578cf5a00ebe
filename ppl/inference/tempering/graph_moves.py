"""The graph's moves that use sketches of modes: a slide along one, and a jump to any."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp, log

import numpy as np

from ppl.inference.mcmc.sweep import Sweep, assign, decide, rerun, total_of_terms
from ppl.inference.tempering.modes import EXAMPLES, SLIDE_SPREAD, SLIDE_WIDTH, Mode, shares_of
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.tape import INFINITY, gather


class ModeMixture(Struct):
    count: int
    # How many of the slots are continuous, which come first, and how many there are in all.
    size: int
    width: int
    # How many columns a root has.
    lead: int
    slots: Ints
    # For each mode: its share, the log of that over its volume, and the parts of its sketch.
    shares: Floats
    log_weights: Floats
    centres: Floats
    roots: Floats
    scales: Floats
    examples: Floats
    spans: Floats
    # Room for working.
    point: Floats
    noise: Floats
    # After a jump: log(posterior / mixture), at the state before it and at the proposal.
    held: float
    proposed: float


def mixture_of(modes: Sequence[Mode], slots: np.ndarray) -> ModeMixture:
    shares = shares_of(modes)
    return ModeMixture(
        count=len(modes),
        size=modes[0].size if modes else 0,
        width=len(slots),
        lead=modes[0].root.shape[1] if modes else 0,
        slots=slots,
        shares=shares,
        log_weights=np.log(shares) - [mode.log_volume for mode in modes],
        centres=np.array([mode.centre for mode in modes]),
        roots=np.array([mode.root for mode in modes]),
        scales=np.array([mode.scales for mode in modes]),
        examples=np.ascontiguousarray([mode.examples for mode in modes]),
        spans=np.array([mode.spans for mode in modes]),
        point=np.empty(len(slots)),
        noise=np.empty(len(slots)),
    )


@kernel
def pick_mode(sweep: Sweep, mixture: ModeMixture) -> int:
    lot, mode = sweep.tape.rng.random(), 0
    while mode < mixture.count - 1 and lot > mixture.shares[mode]:
        lot -= mixture.shares[mode]
        mode += 1
    return mode


@kernel
def slide(sweep: Sweep, mixture: ModeMixture) -> float:
    """Drift along one axis of a mode, so that correlated choices move together."""
    rng, size, lead, values = sweep.tape.rng, mixture.size, mixture.lead, sweep.tape.values
    root, axis = mixture.roots[pick_mode(sweep, mixture) * size * lead :], int(rng.random() * lead)
    # Heat widens a mode by up to 1 / sqrt(power).
    log_stretch = SLIDE_SPREAD * rng.standard_normal() - 0.5 * rng.random() * log(sweep.power)
    step = SLIDE_WIDTH * exp(log_stretch) * rng.standard_normal()
    for i in range(axis, size):
        assign(sweep, mixture.slots[i], values[mixture.slots[i]] + step * root[i * lead + axis])
    return decide(sweep, rerun(sweep, sweep.following))


@kernel
def mean_given_noise(mixture: ModeMixture, mode: int, i: int) -> float:
    """Of one column of a sketch, given the standardised values of those before it."""
    place = mode * mixture.size + i
    row, total = mixture.roots[place * mixture.lead :], mixture.centres[place]
    for j in range(min(i, mixture.lead)):
        total += row[j] * mixture.noise[j]
    return total


@kernel
def discrete_share(mixture: ModeMixture, place: int, value: float) -> float:
    low, count, matches = mixture.spans[2 * place], mixture.spans[2 * place + 1], 0
    if count > 0.0:
        return 1.0 / count if value >= low and value < low + count else 0.0
    for j in range(EXAMPLES):
        matches += mixture.examples[place * EXAMPLES + j] == value
    return matches / EXAMPLES


@kernel
def draw_discrete(mixture: ModeMixture, place: int, lot: float) -> float:
    low, count = mixture.spans[2 * place], mixture.spans[2 * place + 1]
    if count > 0.0:
        return low + int(lot * count)
    return mixture.examples[place * EXAMPLES + int(lot * EXAMPLES)]


@kernel
def log_sketch(mixture: ModeMixture, mode: int) -> float:
    """The log of one mode's share times its density, at `point`."""
    size, discrete, point = mixture.size, mixture.width - mixture.size, mixture.point
    total = mixture.log_weights[mode]
    for i in range(discrete):
        share = discrete_share(mixture, mode * discrete + i, point[size + i])
        if share == 0.0:
            return -INFINITY
        if share < 1.0:
            total += log(share)
    for i in range(size):
        offset = point[i] - mean_given_noise(mixture, mode, i)
        mixture.noise[i] = offset / mixture.scales[mode * size + i]
        total -= 0.5 * mixture.noise[i] * mixture.noise[i]
    return total


@kernel
def log_mixture(mixture: ModeMixture) -> float:
    total = -INFINITY
    for mode in range(mixture.count):
        part = log_sketch(mixture, mode)
        if part > -INFINITY:
            total = max(total, part) + log(1.0 + exp(-abs(total - part)))
    return total


@kernel
def jump(sweep: Sweep, mixture: ModeMixture) -> float:
    """Propose a whole state from the mixture q. Accept by the ratio of p / q, new over old."""
    rng, size, point = sweep.tape.rng, mixture.size, mixture.point
    gather(sweep.tape.values, mixture.slots, mixture.width, point)
    mixture.held = total_of_terms(sweep) - log_mixture(mixture)
    mode, discrete = pick_mode(sweep, mixture), mixture.width - size
    for i in range(size):
        mixture.noise[i] = rng.standard_normal()
        offset = mixture.scales[mode * size + i] * mixture.noise[i]
        point[i] = mean_given_noise(mixture, mode, i) + offset
    for i in range(discrete):
        point[size + i] = draw_discrete(mixture, mode * discrete + i, rng.random())
    for i in range(mixture.width):
        assign(sweep, mixture.slots[i], point[i])
    rerun(sweep, sweep.following)
    mixture.proposed = max(-INFINITY, total_of_terms(sweep) - log_mixture(mixture))
    return decide(sweep, mixture.proposed - mixture.held)
