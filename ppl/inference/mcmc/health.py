"""Judges whether chains can be trusted, and says what to do if not."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ppl.distributions.draws import Draws, evenly
from ppl.inference.mcmc.chain import Sampler, Settings
from ppl.maths.convergence import worst_rhat_and_ess
from ppl.source import calls_at

# A long run is thinned to this many draws a chain, and a wide one to this many of its numbers.
MOST_DRAWS, MOST_NUMBERS = 4_000, 24
RHAT_ALARM, ESS_ALARM = 1.05, 100
RHAT_GOAL, ESS_GOAL = 1.01, 1_000
SURELY_CONSTANT = 32_000


class Finding(NamedTuple):
    name: str
    rhat: float
    ess: float
    draws: int
    returned: bool

    @property
    def alarming(self) -> bool:
        """A short run has few effective draws and a noisy R-hat even when all is well."""
        slow = self.ess < min(ESS_ALARM, self.draws / 10) / (1 if self.returned else 5)
        return slow or (self.returned and self.rhat > RHAT_ALARM + 20 / self.draws)

    @property
    def settled(self) -> bool:
        if not self.returned:
            return not self.ess < ESS_ALARM
        return not (self.rhat > RHAT_GOAL or self.ess < ESS_GOAL)


def examine(sampler: Sampler, draws: Draws) -> list[Finding]:
    names = list(signals := draws.signals())
    findings = []
    for name in (names[i] for i in evenly(len(names), MOST_NUMBERS)):
        table = _thinned(signals[name].reshape(draws.chains, -1))
        label = "the result" if name == "value" else name
        findings.append(Finding(label, *worst_rhat_and_ess([table]), table.size, True))
    for at, table in sampler.watched():
        # Chain by chain, because chains may rightly settle on different labels for a mixture.
        ess = sum(worst_rhat_and_ess([row[None]])[1] for row in _thinned(table))
        place = next(calls_at(at), None)
        label = f"the choice at line {place.position[0]}" if place else "a choice"
        findings.append(Finding(label, 1.0, ess, table.size, False))
    return findings


def have_settled(findings: list[Finding], length: int) -> bool:
    """A result that has never changed may be one that the chain is slow to leave."""
    changed = any(finding.returned and finding.ess > 0 for finding in findings)
    return (changed or length >= SURELY_CONSTANT) and all(finding.settled for finding in findings)


def complaints(findings: list[Finding], draws: Draws, settings: Settings) -> list[str]:
    found = []
    alarms = [finding for finding in findings if finding.alarming]
    longer = "draw more samples" if settings.samples else "check that the model is identified"
    advice = f"{longer}, or try kernel: 'NUTS'" if settings.kernel == "MH" else longer
    if settings.step_size:
        advice = "leave out stepSize, so that the sampler tunes itself"
    if alarms:
        worst = min(alarms, key=lambda finding: (not finding.returned, finding.ess))
        rhat = f", and R-hat {worst.rhat:.2f}" if worst.returned else ""
        found.append(
            f"the chain has not mixed, so its answer may be wrong: {worst.name} has an effective "
            f"sample size of {worst.ess:.0f}{rhat}; {advice}"
        )
    elif draws.statistics["acceptance"] < 1 / draws.count and draws.count >= 50:
        found.append(f"the chain never moved, so its answer may be wrong; {advice}")
    # A stray divergence in thousands of draws moves no estimate by as much as its own noise.
    if (divergences := draws.statistics["divergences"]) > draws.count / 1000:
        where = _where_divergent(draws)
        found.append(
            f"{divergences:.0f} of {draws.count} draws diverged{where}, so the answer may be "
            "biased; use a more informative prior, or kernel: {NUTS: {targetAccept: 0.99}}"
        )
    return found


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
