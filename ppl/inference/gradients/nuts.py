"""The no-U-turn sampler and plain HMC. They see only a log density and its gradient.

The graph runs these kernels as machine code, and the interpreter runs them as they stand.
Momenta and gradients are kept in whitened coordinates, in which the metric is the identity.
"""

from __future__ import annotations

from math import exp, log

import numpy as np

from ppl.native.code.kernel import Floats, Generator, Routine, Struct, kernel
from ppl.native.code.tape import INFINITY

# The usual error in the energy, past which a trajectory is said to diverge.
DIVERGENT_ENERGY = 1000.0
# What is noted for each draw.
DIVERGED, ENERGY, DEPTH, STEP_SIZE = range(4)
NOTES = 4  # How many numbers that is.


class Nuts(Struct):
    # density(target, position, gradient) gives the log density, and fills in the gradient.
    density: Routine
    target: Struct
    rng: Generator
    size: int
    # The metric: a whitened step v moves the position by scale * (v + sum(gain * (u . v) * u)).
    # At full rank, `directions` is the matrix of that sum.
    scale: Floats
    directions: Floats
    gains: Floats
    rank: int
    step_size: float
    max_depth: int
    # A fixed number of steps makes it HMC, whose step size varies by the share `jitter`.
    steps: int
    jitter: float
    # Whether leaving the support is expected, and so no sign of trouble.
    has_walls: int
    # While above 0, the step size is tuned towards this acceptance.
    target_accept: float
    tuned: float
    log_step_total: float
    # The present and the proposed point: position, gradient and log density.
    point: Floats
    candidate: Floats
    # Whether the point's gradient and density have yet to be computed.
    stale: int
    # The two ends of the trajectory: position, gradient and momentum.
    edges: Floats
    # For each level of the tree: its first and last momentum, and the sum of them all.
    trees: Floats
    work: Floats
    energy: float
    weight: float
    leaves: int
    acceptance: float
    diverged: int
    gradients: int
    depth: int
    iterations: int
    acceptance_total: float

    def resize(self, size: int, deepest: int) -> None:
        self.size, self.rank, self.stale = size, 0, 1
        self.scale, self.work = np.ones(size), np.zeros(2 * size)
        self.directions, self.gains = np.zeros(0), np.zeros(0)
        self.point, self.candidate = np.zeros(2 * size + 1), np.zeros(2 * size + 1)
        self.edges, self.trees = np.zeros(6 * size), np.zeros(3 * size * (deepest + 2))


@kernel
def copy(into: Floats, source: Floats, count: int) -> None:
    for i in range(count):
        into[i] = source[i]


@kernel
def dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@kernel
def add_scaled(into: Floats, factor: float, source: Floats, count: int) -> None:
    for i in range(count):
        into[i] += factor * source[i]


@kernel
def add_rows(into: Floats, factors: Floats, rows: Floats, count: int, size: int) -> None:
    """into += factors @ rows. Four rows at a time keeps the stores few."""
    for group in range(count // 4):
        f, a = factors[4 * group :], rows[4 * group * size :]
        f0, f1, f2, f3, b, c, d = f[0], f[1], f[2], f[3], a[size:], a[2 * size :], a[3 * size :]
        for i in range(size):
            into[i] += f0 * a[i] + f1 * b[i] + f2 * c[i] + f3 * d[i]
    for row in range(count - count % 4, count):
        add_scaled(into, factors[row], rows[row * size :], size)


@kernel
def dot_rows(into: Floats, rows: Floats, vector: Floats, count: int, size: int) -> None:
    """into = rows @ vector. Four sums at a time need not wait for each other."""
    for group in range(count // 4):
        a, s0, s1, s2, s3 = rows[4 * group * size :], 0.0, 0.0, 0.0, 0.0
        for i in range(size):
            s0 += vector[i] * a[i]
            s1 += vector[i] * a[size + i]
            s2 += vector[i] * a[2 * size + i]
            s3 += vector[i] * a[3 * size + i]
        k = 4 * group
        into[k], into[k + 1], into[k + 2], into[k + 3] = s0, s1, s2, s3
    for row in range(count - count % 4, count):
        into[row] = dot(rows[row * size :], vector, size)


@kernel
def stretch(nuts: Nuts, vector: Floats) -> None:
    size, factors = nuts.size, nuts.work[nuts.size :]
    if nuts.rank == size:
        copy(factors, vector, size)
    else:
        dot_rows(factors, nuts.directions, vector, nuts.rank, size)
        for k in range(nuts.rank):
            factors[k] *= nuts.gains[k]
    add_rows(vector, factors, nuts.directions, nuts.rank, size)


@kernel
def evaluate(nuts: Nuts, point: Floats) -> float:
    size, scale = nuts.size, nuts.scale
    gradient = point[size:]
    log_density = nuts.density(nuts.target, point, gradient)
    for i in range(size):
        gradient[i] *= scale[i]
    stretch(nuts, gradient)
    nuts.gradients += 1
    return log_density


@kernel
def leapfrog(nuts: Nuts, edge: Floats, step: float) -> float:
    size, scale, velocity = nuts.size, nuts.scale, nuts.work
    gradient, momentum = edge[size:], edge[2 * size :]
    add_scaled(momentum, 0.5 * step, gradient, size)
    copy(velocity, momentum, size)
    stretch(nuts, velocity)
    for i in range(size):
        edge[i] += step * scale[i] * velocity[i]
    log_density = evaluate(nuts, edge)
    add_scaled(momentum, 0.5 * step, gradient, size)
    return log_density


@kernel
def weigh(nuts: Nuts, edge: Floats, log_density: float) -> float:
    """exp(-error in the energy), or -1 if the trajectory must stop here."""
    momentum = edge[2 * nuts.size :]
    error = 0.5 * dot(momentum, momentum, nuts.size) - log_density - nuts.energy
    if nuts.has_walls and log_density == -INFINITY and nuts.leaves > 0:
        return -1.0
    nuts.leaves += 1
    if not (error < DIVERGENT_ENERGY and error > -INFINITY):
        nuts.diverged = 0 if nuts.has_walls and log_density == -INFINITY else 1
        return -1.0
    # The cap keeps a sum of weights from overflowing.
    weight = exp(min(-error, 600.0))
    nuts.acceptance += min(1.0, weight)
    return weight


@kernel
def offer(nuts: Nuts, into: Floats, edge: Floats, log_density: float) -> None:
    copy(into, edge, 2 * nuts.size)
    into[2 * nuts.size] = log_density


@kernel
def plant(tree: Floats, momentum: Floats, size: int) -> None:
    for part in range(3):
        copy(tree[part * size :], momentum, size)


@kernel
def join(left: Floats, right: Floats, size: int) -> bool:
    """Make `left` the whole. False if that has turned back, or a half plus one step has."""
    whole_a, whole_b, left_a, left_b, right_a, right_b = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(size):
        first, inner, left_sum = left[i], left[size + i], left[2 * size + i]
        following, last, right_sum = right[i], right[size + i], right[2 * size + i]
        whole_a += first * (left_sum + right_sum)
        whole_b += last * (left_sum + right_sum)
        left_a += first * (left_sum + following)
        left_b += following * (left_sum + following)
        right_a += inner * (right_sum + inner)
        right_b += last * (right_sum + inner)
    copy(left[size:], right[size:], size)
    add_scaled(left[2 * size :], 1.0, right[2 * size :], size)
    return min(min(min(whole_a, whole_b), min(left_a, left_b)), min(right_a, right_b)) > 0.0


@kernel
def grow(nuts: Nuts, tree: Floats, depth: int, edge: Floats, step: float) -> bool:
    """Take 2^depth steps, and make one of them the candidate, in proportion to its weight."""
    size = nuts.size
    if depth > 0:
        right = nuts.trees[3 * size * (depth + 1) :]
        if not grow(nuts, tree, depth - 1, edge, step):
            return False
        return grow(nuts, right, depth - 1, edge, step) and join(tree, right, size)
    log_density = leapfrog(nuts, edge, step)
    weight = weigh(nuts, edge, log_density)
    if weight < 0.0:
        return False
    nuts.weight += weight
    if nuts.rng.random() * nuts.weight <= weight:
        offer(nuts, nuts.candidate, edge, log_density)
    plant(tree, edge[2 * size :], size)
    return True


@kernel
def double_until_it_turns(nuts: Nuts) -> None:
    size, whole, weight, side = nuts.size, nuts.trees, 1.0, 0
    copy(nuts.edges[3 * size :], nuts.edges, 3 * size)
    plant(whole, nuts.edges[2 * size :], size)
    for depth in range(nuts.max_depth):
        if nuts.rng.random() < 0.5:
            # The whole tree's "last" momentum is the one at the end that grows.
            side = 1 - side
            for i in range(size):
                whole[i], whole[size + i] = whole[size + i], whole[i]
        nuts.weight, nuts.depth = 0.0, depth + 1
        edge, step = nuts.edges[3 * size * side :], (1 - 2 * side) * nuts.step_size
        if not grow(nuts, whole[3 * size :], depth, edge, step):
            return
        # Favouring the new half, as this does, still leaves the target invariant.
        if nuts.rng.random() * weight < nuts.weight:
            copy(nuts.point, nuts.candidate, 2 * size + 1)
        weight += nuts.weight
        if not join(whole, whole[3 * size :], size):
            return


@kernel
def take_fixed_steps(nuts: Nuts) -> None:
    step, log_density = nuts.step_size * (1.0 + nuts.jitter * (2.0 * nuts.rng.random() - 1.0)), 0.0
    for _ in range(nuts.steps):
        log_density = leapfrog(nuts, nuts.edges, step)
    if nuts.rng.random() < weigh(nuts, nuts.edges, log_density):
        offer(nuts, nuts.point, nuts.edges, log_density)


@kernel
def transition(nuts: Nuts) -> None:
    size, point = nuts.size, nuts.point
    if nuts.stale:
        point[2 * size], nuts.stale = evaluate(nuts, point), 0
    momentum = nuts.edges[2 * size :]
    copy(nuts.edges, point, 2 * size)
    for i in range(size):
        momentum[i] = nuts.rng.standard_normal()
    nuts.energy = 0.5 * dot(momentum, momentum, size) - point[2 * size]
    nuts.leaves, nuts.acceptance, nuts.diverged = 0, 0.0, 0
    if nuts.steps:
        take_fixed_steps(nuts)
    else:
        double_until_it_turns(nuts)
    acceptance = nuts.acceptance / nuts.leaves
    nuts.iterations += 1
    nuts.acceptance_total += acceptance
    if nuts.target_accept > 0.0:
        # Stochastic approximation, with a gain that falls as the window goes on.
        nuts.tuned += 1.0
        gain = 2.0 * exp(-0.6 * log(nuts.tuned))
        nuts.step_size = min(nuts.step_size * exp(gain * (acceptance - nuts.target_accept)), 1e3)
        nuts.log_step_total += nuts.tuned * log(max(nuts.step_size, 1e-300))


@kernel
def note(nuts: Nuts, notes: Floats) -> None:
    """Of the iterations between two draws, any divergence counts, and otherwise the last."""
    notes[DIVERGED] = max(notes[DIVERGED], nuts.diverged)
    notes[ENERGY], notes[DEPTH], notes[STEP_SIZE] = nuts.energy, nuts.depth, nuts.step_size
