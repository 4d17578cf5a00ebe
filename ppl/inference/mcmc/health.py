"""Judges whether chains can be trusted, and says what to do if not."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ppl.distributions.draws import Draws
from ppl.inference.mcmc.chain import ChainSettings, Sampler
from ppl.maths.convergence import worst_rhat_and_ess
from ppl.source import calls_at

# To cost less than sampling, judging looks at this many draws a chain, of this many numbers.
MOST_DRAWS, MOST_NUMBERS = 4_000, 24
# The usual limits, past which chains get a warning.
RHAT_ALARM, ESS_ALARM = 1.05, 100
# The documented test of convergence.
RHAT_GOAL, ESS_GOAL = 1.01, 1_000
# Chains that would end with fewer effective draws than this need another method, or more time.
POOR_ESS = ESS_GOAL / 4
# The documented length at which a result that has never changed is taken to be constant.
SURELY_CONSTANT = 32_000
# A choice that is not returned may matter little, so it can have this many times fewer draws.
LEEWAY_OF_A_CHOICE = 5
# A shorter chain may well not move at all, even if it is sound.
SURELY_MOVES = 50


class Finding(NamedTuple):
    """How well one number mixed: a part of the model's result if `returned`, or else a choice."""

    name: str
    rhat: float
    ess: float
    draws: int
    returned: bool

    @property
    def alarming(self) -> bool:
        """Limits are looser for a short chain, whose figures are poor even when all is well."""
        leeway = 1 if self.returned else LEEWAY_OF_A_CHOICE
        slow = self.ess < min(ESS_ALARM, self.draws / 10) / leeway
        return slow or (self.returned and self.rhat > RHAT_ALARM + 20 / self.draws)

    def has_converged(self, ess: float) -> bool:
        if not self.returned:
            return not self.ess < ESS_ALARM
        return not (self.rhat > RHAT_GOAL or self.ess < ess)


def examine(sampler: Sampler, draws: Draws) -> list[Finding]:
    tables = {name: _thinned(x.reshape(draws.chains, -1)) for name, x in draws.signals().items()}
    names, findings = list(tables), []
    if len(names) > MOST_NUMBERS:
        # Keep those that seem to have mixed worst.
        names = sorted(names, key=lambda name: -_unevenness(tables[name]))[:MOST_NUMBERS]
    families = sampler.families() if hasattr(sampler, "families") else None
    for name in names:
        rhat, ess = worst_rhat_and_ess([table := tables[name]])
        if families is not None and ess > 0:
            ess = min(ess, _ess_by_family(table, _thinned(families.reshape(draws.chains, -1))))
        label = "the result" if name == "value" else name
        findings.append(Finding(label, rhat, ess, table.size, True))
    for at, table in sampler.watched():
        # Chain by chain, because chains may rightly settle on different labels for a mixture.
        ess = sum(worst_rhat_and_ess([row[None]])[1] for row in _thinned(table))
        place = next(calls_at(at), None)
        label = f"the choice at line {place.position[0]}" if place else "a choice"
        findings.append(Finding(label, 1.0, ess, table.size, False))
    return findings


def _above_median(table: np.ndarray) -> np.ndarray:
    median = np.partition(table, table.size // 2, axis=None)[table.size // 2]
    return table > median if median < table.max() else table >= median


def _ess_by_family(table: np.ndarray, families: np.ndarray) -> float:
    """The effective sample size, with tempering's draws from one start in the prior as a cluster.

    A few stuck replicas can take turns at the top of a ladder, which autocorrelation hardly shows.
    """
    above = _above_median(table).ravel()
    spread = np.square(np.bincount(families.ravel(), above - above.mean())).sum()
    return float(above.var() * above.size**2 / spread) if spread else np.inf


def _unevenness(table: np.ndarray) -> float:
    """Quicker than R-hat: how far chains' quarters differ in their share above the median."""
    above = _above_median(table)
    shares = [part.mean(axis=1) for part in np.array_split(above, 4, axis=1) if part.size]
    return float(np.var(shares) / (above.var() or 1.0))


def have_converged(findings: list[Finding], length: int, settings: ChainSettings) -> bool:
    """A result that has never changed does not count at first, since the chain may be stuck."""
    changed = any(finding.returned and finding.ess > 0 for finding in findings)
    goal = min(ESS_GOAL, max(2 * ESS_ALARM, settings.wanted or ESS_GOAL))
    # A ladder leaves a state far sooner than one chain does.
    constant = length >= SURELY_CONSTANT / (16 if settings.kernel == "tempering" else 1)
    return (changed or constant) and all(f.has_converged(goal) for f in findings)


def least_ess(findings: list[Finding]) -> float:
    """Of the returned numbers. It is 0 if none ever changed."""
    return min([f.ess for f in findings if f.returned and f.ess > 0], default=0.0)


def mixed_slowly(findings: list[Finding], settings: ChainSettings) -> bool:
    """Whether they earn a warning, or reached under half of their goal."""
    goal = min(ESS_GOAL, settings.wanted or ESS_GOAL) / 2
    return any(finding.alarming for finding in findings) or 0 < least_ess(findings) < goal


def complaints(findings: list[Finding], draws: Draws, settings: ChainSettings) -> list[str]:
    found = []
    alarms = [finding for finding in findings if finding.alarming]
    advice = _advice(findings, settings)
    if alarms:
        worst = min(alarms, key=lambda finding: (not finding.returned, finding.ess))
        rhat = f", and R-hat {worst.rhat:.2f}" if worst.returned else ""
        found.append(
            f"the chain has not mixed, so its answer may be wrong: {worst.name} has an effective "
            f"sample size of {worst.ess:.0f}{rhat}; {advice}"
        )
    elif draws.statistics["acceptance"] < 1 / draws.count and draws.count >= SURELY_MOVES:
        found.append(f"the chain never moved, so its answer may be wrong; {advice}")
    if (divergences := draws.statistics["divergences"]) and _too_many(divergences, draws):
        where, retuned = _where_divergent(draws), not (settings.target_accept or settings.step_size)
        finer = "" if retuned else ", or leave the kernel's settings to ppl"
        found.append(
            f"{divergences:.0f} of {draws.count} draws diverged{where}, so the answer may be "
            f"biased; use a more informative prior{finer}"
        )
    return found


def _too_many(divergences: float, draws: Draws) -> bool:
    from ppl.inference.gradients.review import HARMLESS_SHARE

    return divergences > draws.count * HARMLESS_SHARE


def _advice(findings: list[Finding], settings: ChainSettings) -> str:
    if settings.step_size:
        return "leave out stepSize, so that the sampler tunes itself"
    longer = "draw more samples" if settings.samples else "check that the model is identified"
    if settings.kernel == "tempering":
        return longer
    # Only continuous choices are watched.
    if settings.kernel == "MH" and not all(finding.returned for finding in findings):
        return f"{longer}, or try kernel: 'NUTS', or method: 'tempering' if it has several modes"
    return f"{longer}, or try method: 'tempering' if it has several modes"


def _where_divergent(draws: Draws) -> str:
    """The returned number in whose tail the divergences gather most."""
    if draws.divergent is None or not draws.columns:
        return ""
    below = {
        name: float(np.mean(column < np.median(column[draws.divergent].astype(float))))
        for name, column in list(draws.columns.items())[:200]
        if column.min() < column.max()
    }
    if not below:
        return ""
    name = max(below, key=lambda name: abs(below[name] - 0.5))
    side = "low" if below[name] < 0.5 else "high"
    return f", mostly where {'the result' if name == 'value' else name} is {side}"


def _thinned(table: np.ndarray) -> np.ndarray:
    return table[:, :: -(-table.shape[1] // MOST_DRAWS)]
