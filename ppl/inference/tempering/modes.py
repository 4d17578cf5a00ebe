"""A sketch of each mode that was found, and the native moves that use those sketches.

In a sketch the continuous choices are jointly Gaussian, and each discrete choice independently
takes its value from one of a few examples.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from math import exp, log, pi

import numpy as np

from ppl.inference.mcmc.sweep import Sweep, assign, decide, rerun, total_of_terms
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.tape import INFINITY, gather

EXAMPLES = 32


class Mode:
    """Fitted to some states, whose first `size` columns are continuous, and their log densities."""

    # The columns that its scout was not free to change.
    pins: Sequence[int] = ()

    def __init__(self, states: np.ndarray, heights: np.ndarray, size: int) -> None:
        self.states, self.heights, self.size = states, heights, size
        self.centre = states[:, :size].mean(axis=0)
        offsets = states[:, :size] - self.centre
        scale = np.maximum(np.abs(offsets).max(axis=0, initial=0), 1e-12 * (1 + abs(self.centre)))
        scatter = (offsets / scale).T @ (offsets / scale) / len(states)
        # Few states in many dimensions understate the thinnest directions.
        ridge = (min(1.0, size / len(states)) ** 4 + 1e-9) * np.maximum(
            scatter.diagonal(), 1 / len(states)
        )
        self.root = scale[:, None] * np.linalg.cholesky(scatter + np.diag(ridge))
        self.log_volume = float(np.log(self.root.diagonal()).sum()) + size * log(2 * pi) / 2
        self.examples = states[np.arange(EXAMPLES) * len(states) // EXAMPLES, size:].T

    @cached_property
    def log_mass(self) -> float:
        """Roughly: the mean log density, plus the sketch's entropy."""
        shares = (self.examples[:, :, None] == self.examples[:, None, :]).mean(axis=2)
        entropy = self.log_volume + self.size / 2 - np.log(shares).sum() / EXAMPLES
        return float(self.heights.mean() + entropy)

    def covers(self, other: Mode) -> bool:
        """Whether the other's typical state is like some of the states here."""
        size = self.size
        points = np.vstack([other.centre, self.states[:, :size]]) - self.centre
        distances = np.linalg.norm(np.linalg.solve(self.root, points.T), axis=0)
        fixed = (other.examples == other.examples[:, :1]).all(axis=1)
        seen = (self.states[:, size:] == other.examples[:, 0]).any(axis=0)
        near = distances[0] <= distances[1:].max()
        return bool(near and seen[fixed].all() and other.heights.mean() < self.heights.max() + 1)


class Mixture(Struct):
    count: int
    # How many of the slots are continuous, which come first, and how many there are in all.
    size: int
    width: int
    slots: Ints
    # For each mode: its share, the log of that over its volume, and the parts of its sketch.
    shares: Floats
    log_weights: Floats
    centres: Floats
    roots: Floats
    examples: Floats
    # Room for working.
    point: Floats
    noise: Floats
    # After a jump: log(posterior / mixture), at the state before it and at the proposal.
    held: float
    proposed: float


def mixture_of(modes: Sequence[Mode], slots: np.ndarray) -> Mixture:
    """The masses are rough, so half of the proposals are spread evenly."""
    shares = np.ones(len(modes))
    if len(modes) > 1:
        masses = np.array([mode.log_mass for mode in modes])
        masses = np.exp(masses - masses.max())
        shares = (masses / masses.sum() + 1 / len(modes)) / 2
    return Mixture(
        count=len(modes),
        size=modes[0].size if modes else 0,
        width=len(slots),
        slots=slots,
        shares=shares,
        log_weights=np.log(shares) - [mode.log_volume for mode in modes],
        centres=np.array([mode.centre for mode in modes]),
        roots=np.array([mode.root for mode in modes]),
        examples=np.ascontiguousarray([mode.examples for mode in modes]),
        point=np.empty(len(slots)),
        noise=np.empty(len(slots)),
    )


@kernel
def pick_mode(sweep: Sweep, mixture: Mixture) -> int:
    lot, mode = sweep.tape.rng.random(), 0
    while mode < mixture.count - 1 and lot > mixture.shares[mode]:
        lot -= mixture.shares[mode]
        mode += 1
    return mode


@kernel
def slide(sweep: Sweep, mixture: Mixture) -> float:
    """Drift along one axis of a mode, so that correlated choices move together."""
    rng, size, values = sweep.tape.rng, mixture.size, sweep.tape.values
    root, axis = mixture.roots[pick_mode(sweep, mixture) * size * size :], int(rng.random() * size)
    # The sketch may be rough, and heat widens a mode by up to 1 / sqrt(power).
    width = 2.4 * exp(0.7 * rng.standard_normal() - 0.5 * rng.random() * log(sweep.power))
    step = width * rng.standard_normal()
    for i in range(axis, size):
        assign(sweep, mixture.slots[i], values[mixture.slots[i]] + step * root[i * size + axis])
    return decide(sweep, rerun(sweep, sweep.following))


@kernel
def log_sketch(mixture: Mixture, mode: int) -> float:
    """The log of one mode's share times its density, at `point`."""
    size, discrete, point = mixture.size, mixture.width - mixture.size, mixture.point
    total = mixture.log_weights[mode]
    for i in range(discrete):
        examples, matches = mixture.examples[(mode * discrete + i) * EXAMPLES :], 0
        for j in range(EXAMPLES):
            matches += examples[j] == point[size + i]
        if matches == 0:
            return -INFINITY
        if matches < EXAMPLES:
            total += log(matches / EXAMPLES)
    for i in range(size):
        row, rest = mixture.roots[(mode * size + i) * size :], 0.0
        for j in range(i):
            rest += row[j] * mixture.noise[j]
        mixture.noise[i] = (point[i] - mixture.centres[mode * size + i] - rest) / row[i]
        total -= 0.5 * mixture.noise[i] * mixture.noise[i]
    return total


@kernel
def log_mixture(mixture: Mixture) -> float:
    total = -INFINITY
    for mode in range(mixture.count):
        part = log_sketch(mixture, mode)
        if part > -INFINITY:
            total = max(total, part) + log(1.0 + exp(-abs(total - part)))
    return total


@kernel
def jump(sweep: Sweep, mixture: Mixture) -> float:
    """Propose a whole state from the mixture q. Accept by the ratio of p / q, new over old."""
    rng, size, point = sweep.tape.rng, mixture.size, mixture.point
    gather(sweep.tape.values, mixture.slots, mixture.width, point)
    mixture.held = total_of_terms(sweep) - log_mixture(mixture)
    mode, discrete = pick_mode(sweep, mixture), mixture.width - size
    for i in range(size):
        mixture.noise[i], point[i] = rng.standard_normal(), mixture.centres[mode * size + i]
        for j in range(i + 1):
            point[i] += mixture.roots[(mode * size + i) * size + j] * mixture.noise[j]
    for i in range(discrete):
        example = (mode * discrete + i) * EXAMPLES + int(rng.random() * EXAMPLES)
        point[size + i] = mixture.examples[example]
    for i in range(mixture.width):
        assign(sweep, mixture.slots[i], point[i])
    rerun(sweep, sweep.following)
    mixture.proposed = max(-INFINITY, total_of_terms(sweep) - log_mixture(mixture))
    return decide(sweep, mixture.proposed - mixture.held)
