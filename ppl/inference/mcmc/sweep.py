"""Metropolis-Hastings on the graph. A move reruns only the statements that it can affect.

A move overwrites the chain's tape and logs the old values, so that a rejection can undo it. The
change in the terms that it reran is the log of the acceptance ratio. `moves.py` makes the tables.
"""

from __future__ import annotations

from math import exp, sqrt

from ppl.inference.proposals import IDEAL_ACCEPTANCE
from ppl.native.code.kernel import Floats, Ints, Struct, kernel
from ppl.native.code.tape import COUNT, INFINITY, SLOT, STRIP, WEIGHED, Tape, run_one

# A site's row: its kind, slot, the slot of its own log density, and how many values it has. With
# a drift kernel, these are where its (slot, proposal) pairs start in `pairs`, the slot of the
# kernel's log ratio, and the number of pairs. Last is whether it is in a random branch.
KIND, HELD, OWN, SIZE, GUARDED = range(5)
SITE = 5  # The length of that row.
# The kinds of site: a real number, a count, one of few values (for Gibbs), one of two or of many
# values, and a choice that has a drift kernel.
CONTINUOUS, ORDERED, FEW, UNORDERED, BY_KERNEL = range(5)
# Each site has three lists of statements: to draw it, to follow a change to it, and to redraw it
# with all the choices that depend on it, which is a block move.
DRAW, FOLLOW, BLOCK = range(3)
LISTS = 3  # How many each site has.
# A site's tuning: its drift's width, the chances of a draw from the prior and of a block move, and
# how often the width was tuned. Last are two limits on its chance of being visited at all: by how
# often it changes, and by how often a change alters the density.
WIDTH, PRIOR_ODDS, BLOCK_ODDS, TUNED, CHANGES, MATTERS = range(6)
TUNING = 6  # The length of that row.
# Neither limit falls below these, so that every site is still visited.
LEAST_CHANGES, LEAST_MATTERS = 0.15, 0.05
# A Gibbs move costs one evaluation for each value, so beyond this many MH is cheaper.
MOST_FOR_GIBBS = 12
# What `is_term` holds for the log density of a choice, and for a factor.
PRIOR_TERM, FACTOR_TERM = 1, 2
# A tempered chain counts an impossible factor as this, so that at power 0 it can cross a condition.
FLOOR = -1e15
# A site that changes, or matters, once in this many visits is never passed over.
OFTEN_ENOUGH = 8.0


class Sweep(Struct):
    tape: Tape
    strips: Ints
    starts: Ints
    sites: Ints
    pairs: Ints
    tuning: Floats
    site_count: int
    # Three more lists of statements: to follow a change to every choice, to redraw them all, and to
    # compute everything for the first time.
    following: int
    everything: int
    beginning: int
    is_term: Ints
    first_term: int
    # The slots from here on are not yet part of the model, and no move runs them.
    end: int
    # Whether the model has walls: hard conditions, or supports whose edges move.
    has_walls: int
    # If it is tempered, the chain raises the factors to this power.
    tempered: int
    power: float
    moves_per_iteration: int
    tunes: int
    next_site: int
    # The chance, after each sweep, of proposing a whole new execution from the prior.
    fresh_odds: float
    proposed: int
    accepted: int
    # Set when the interpreter would have raised an error, with a copy of the tape at that time.
    faulty: int
    culprit: Floats
    # Whether the model is known to overflow far out, so that NaN is taken for a density of zero.
    overflows: int
    # What the present move has overwritten.
    logged: int
    old_slots: Ints
    old_values: Floats
    chances: Floats


@kernel
def assign(sweep: Sweep, slot: int, value: float) -> None:
    sweep.old_slots[sweep.logged], sweep.old_values[sweep.logged] = slot, sweep.tape.values[slot]
    sweep.logged += 1
    sweep.tape.values[slot] = value


@kernel
def floored_total(terms: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += max(FLOOR, terms[i])
    return total


@kernel
def rerun(sweep: Sweep, which: int) -> float:
    """Run list `which`. Gives the change in the terms that count, or NaN if any is not finite."""
    values, old_slots, old_values = sweep.tape.values, sweep.old_slots, sweep.old_values
    logged, change = sweep.logged, 0.0
    for i in range(sweep.starts[which], sweep.starts[which + 1]):
        strip, before = sweep.strips[i * STRIP :], 0.0
        count = min(strip[COUNT], sweep.end - strip[SLOT])
        if count <= 0:
            break
        for slot in range(strip[SLOT], strip[SLOT] + count):
            old_slots[logged], old_values[logged] = slot, values[slot]
            before += values[slot]
            logged += 1
        weighed, after = strip[WEIGHED], run_one(sweep.tape, strip, count)
        if sweep.tempered and sweep.is_term[strip[SLOT]] == FACTOR_TERM:
            before = floored_total(old_values[logged - count :], count)
            change += sweep.power * (floored_total(values[strip[SLOT] :], count) - before)
        else:
            change += after - before if weighed > 0 else 0.0 * after
    sweep.logged = logged
    return change


@kernel
def undo(sweep: Sweep) -> None:
    values, old_slots, old_values, last = (
        sweep.tape.values,
        sweep.old_slots,
        sweep.old_values,
        sweep.logged - 1,
    )
    for i in range(last + 1):
        values[old_slots[last - i]] = old_values[last - i]
    sweep.logged = 0


@kernel
def screened(sweep: Sweep, log_ratio: float) -> float:
    """Turn NaN into -inf. It marks an error in the model, unless a term was impossible anyway."""
    if log_ratio < INFINITY:
        return log_ratio
    for i in range(sweep.logged):
        slot = sweep.old_slots[i]
        if sweep.is_term[slot] and sweep.tape.values[slot] == -INFINITY:
            return -INFINITY
    if not (sweep.tempered or sweep.overflows or sweep.faulty):
        sweep.faulty = 1
        for slot in range(sweep.end):
            sweep.culprit[slot] = sweep.tape.values[slot]
    return -INFINITY


@kernel
def decide(sweep: Sweep, log_ratio: float) -> float:
    """Keep the move with probability min(1, exp(log_ratio)), or undo it. Returns 1 or 0."""
    log_ratio = screened(sweep, log_ratio)
    if log_ratio >= 0.0 or -sweep.tape.rng.standard_exponential() < log_ratio:
        sweep.logged = 0
        return 1.0
    undo(sweep)
    return 0.0


@kernel
def from_prior(sweep: Sweep, i: int) -> float:
    """Redraw site i, and give the log ratio. The proposal's density cancels the site's term."""
    own, values = sweep.sites[i * SITE + OWN], sweep.tape.values
    before = values[own]
    rerun(sweep, i * LISTS + DRAW)
    return rerun(sweep, i * LISTS + FOLLOW) - (values[own] - before)


@kernel
def set_to(sweep: Sweep, i: int, value: float) -> float:
    assign(sweep, sweep.sites[i * SITE + HELD], value)
    return rerun(sweep, i * LISTS + FOLLOW)


@kernel
def by_kernel(sweep: Sweep, i: int) -> float:
    site, values = sweep.sites[i * SITE :], sweep.tape.values
    rerun(sweep, i * LISTS + DRAW)
    log_ratio = values[site[OWN]]
    for j in range(site[HELD], site[HELD] + site[SIZE]):
        assign(sweep, sweep.pairs[2 * j], values[sweep.pairs[2 * j + 1]])
    return log_ratio + rerun(sweep, i * LISTS + FOLLOW)


@kernel
def gibbs(sweep: Sweep, i: int) -> None:
    """Weigh every value, and draw one in proportion."""
    site, chances, top = sweep.sites[i * SITE :], sweep.chances, 0.0
    present = sweep.tape.values[site[HELD]]
    for value in range(site[SIZE]):
        chances[value] = 0.0 if value == present else screened(sweep, set_to(sweep, i, value))
        top = max(top, chances[value])
        undo(sweep)
    total, chosen = 0.0, present
    for value in range(site[SIZE]):
        chance = exp(chances[value] - top)
        total += chance
        if sweep.tape.rng.random() * total < chance:
            chosen = value
    if chosen != present:
        set_to(sweep, i, chosen)
        sweep.logged = 0


@kernel
def follow(odds: float, accepted: float, least: float, most: float) -> float:
    """A moving average of acceptance, so a kind of move is made about as often as it succeeds."""
    return max(least, min(most, odds + 0.1 * (accepted - odds)))


@kernel
def move(sweep: Sweep, i: int) -> float:
    """Make one move of site i, and in warm-up tune it. Gives 1 if it was accepted, or else 0.

    The chance of each kind of move is tuned within bounds, so that none crowds out another.
    """
    site, tuning, rng = sweep.sites[i * SITE :], sweep.tuning[i * TUNING :], sweep.tape.rng
    kind = site[KIND]
    if kind == BY_KERNEL:
        return decide(sweep, by_kernel(sweep, i))
    lot, present = rng.random(), sweep.tape.values[site[HELD]]
    if lot < tuning[BLOCK_ODDS]:
        accepted = decide(sweep, rerun(sweep, i * LISTS + BLOCK))
        if sweep.tunes:
            tuning[BLOCK_ODDS] = follow(tuning[BLOCK_ODDS], accepted, 0.02, 0.3)
    elif lot > 1.0 - tuning[PRIOR_ODDS]:
        log_ratio = from_prior(sweep, i)
        accepted = decide(sweep, log_ratio)
        if sweep.tunes and site[GUARDED]:
            # A moving average of whether a new value changes the density.
            mattered = 1.0 - (abs(log_ratio) < 1e-9)
            tuning[MATTERS] += 0.04 * (OFTEN_ENOUGH * mattered - tuning[MATTERS])
        if sweep.tunes and kind == CONTINUOUS:
            tuning[PRIOR_ODDS] = follow(tuning[PRIOR_ODDS], accepted, 0.03, 0.65)
    elif (kind == FEW or kind == UNORDERED) and present >= site[SIZE]:  # noqa: SIM109
        # A choice in a branch not taken may be out of range. No step could return there, so reject.
        accepted = 0.0
    elif kind == FEW:
        gibbs(sweep, i)
        accepted = 1.0
    elif kind == UNORDERED:
        step = 1 if site[SIZE] == 2 else 1 + int(rng.random() * (site[SIZE] - 1))
        accepted = decide(sweep, set_to(sweep, i, (int(present) + step) % site[SIZE]))
    else:
        jump = tuning[WIDTH] * rng.standard_normal()
        if kind == ORDERED:
            jump = int(jump + (1.0 if jump > 0.0 else -1.0))
        accepted = decide(sweep, set_to(sweep, i, present + jump))
        if sweep.tunes:
            # The rule of `proposals.retuned`, which compiled code cannot call.
            tuning[TUNED] += 1.0
            tuning[WIDTH] *= exp((accepted - IDEAL_ACCEPTANCE) * 3.0 / sqrt(tuning[TUNED] + 3.0))
    return accepted


@kernel
def visit(sweep: Sweep, i: int) -> None:
    """A choice that in warm-up hardly ever changed, or mattered, is mostly passed over."""
    site, tuning, values = sweep.sites[i * SITE :], sweep.tuning[i * TUNING :], sweep.tape.values
    odds = min(max(tuning[CHANGES], LEAST_CHANGES), max(tuning[MATTERS], LEAST_MATTERS))
    if odds < 1.0 and sweep.tape.rng.random() > odds:
        return
    learns = sweep.tunes and site[KIND] != CONTINUOUS and site[KIND] != BY_KERNEL
    before = values[site[HELD]] if learns else 0.0
    sweep.accepted += int(move(sweep, i))
    sweep.proposed += 1
    if learns:
        # A moving average of whether a visit changes the value.
        tuning[CHANGES] += 0.02 * (OFTEN_ENOUGH * (values[site[HELD]] != before) - tuning[CHANGES])


@kernel
def total_of(sweep: Sweep, kind: int) -> float:
    values, total = sweep.tape.values, 0.0
    floors = sweep.tempered and kind == FACTOR_TERM
    for slot in range(sweep.first_term, sweep.end):
        term = max(FLOOR, values[slot]) if floors else values[slot]
        total += term if sweep.is_term[slot] == kind else 0.0
    return total


@kernel
def total_of_terms(sweep: Sweep) -> float:
    return total_of(sweep, PRIOR_TERM) + sweep.power * total_of(sweep, FACTOR_TERM)


@kernel
def move_pair(sweep: Sweep) -> None:
    """Redraw two sites at once, since a condition such as a + b == 10 lets neither move alone."""
    rng, values, count = sweep.tape.rng, sweep.tape.values, sweep.site_count
    first = int(rng.random() * count)
    # Half the time the second is a near neighbour, since related choices are made together.
    reach = count - 1 if rng.random() < 0.5 else min(count - 1, 4)
    second = (first + 1 + int(rng.random() * reach)) % count
    # Slots are in order of dependence, and a parent must be drawn before its child.
    if sweep.sites[first * SITE + HELD] > sweep.sites[second * SITE + HELD]:
        first, second = second, first
    a, b = sweep.sites[first * SITE :], sweep.sites[second * SITE :]
    if sweep.tuning[first * TUNING + PRIOR_ODDS] * sweep.tuning[second * TUNING + PRIOR_ODDS] > 0.0:
        before = total_of_terms(sweep) - values[a[OWN]] - values[b[OWN]]
        from_prior(sweep, first)
        from_prior(sweep, second)
        decide(sweep, total_of_terms(sweep) - values[a[OWN]] - values[b[OWN]] - before)


@kernel
def iterate(sweep: Sweep) -> None:
    """Move sites in turn. After the last come the moves that can cross a gap in the support."""
    for _ in range(sweep.moves_per_iteration):
        visit(sweep, sweep.next_site)
        sweep.next_site += 1
        if sweep.next_site < sweep.site_count:
            continue
        sweep.next_site = 0
        if sweep.fresh_odds > 0.0 and sweep.tape.rng.random() < sweep.fresh_odds:
            accepted = decide(sweep, rerun(sweep, sweep.everything))
            if sweep.tunes:
                sweep.fresh_odds = follow(sweep.fresh_odds, accepted, 0.05, 0.5)
        if sweep.has_walls and sweep.site_count > 1 and sweep.tape.rng.random() < 0.5:
            move_pair(sweep)
