"""What NUTS makes of its chains' draws: whether to tune again, and figures for diagnostics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ppl.distributions.draws import Draws
from ppl.inference.gradients.nuts import DEPTH, DIVERGED, ENERGY, STEP_SIZE
from ppl.inference.gradients.tuning import CAUTIOUS_ACCEPTS
from ppl.inference.mcmc.chain import Chain, ChainSettings

# A stray divergence in thousands of draws moves no estimate by as much as its own noise.
HARMLESS_SHARE = 1 / 1000


class Retuning(NamedTuple):
    """Too many of some iterations diverged, so the chains threw them away and tuned again."""

    discarded: int
    divergent_share: float
    target_accept: float


@runtime_checkable
class NutsRecord(Protocol):
    """What NUTS chains keep, on the graph or the interpreter."""

    settings: ChainSettings
    # A table for each call of `sample`, with a row for each draw.
    notes: list[np.ndarray]
    # What the step size was last tuned for, or 0 if it may not be tuned again.
    target_accept: float
    # One list for all the chains of a run.
    retunings: list[Retuning]


def must_retune(chains: Sequence[Chain]) -> bool:
    """If so, the chains' next warm-up throws their draws away and aims at smaller steps.

    More draws at the same step size would cure nothing. ChainSettings that the user gave are kept.
    """
    tuned = [chain for chain in chains if isinstance(chain, NutsRecord) and chain.target_accept]
    if not tuned or tuned[0].settings.target_accept is not None:
        return False
    diverged = np.array([np.vstack(chain.notes)[:, DIVERGED] for chain in tuned])
    share, earlier = float(diverged.mean()), tuned[0].retunings
    reached = min(chain.target_accept for chain in tuned)
    higher = [target for target in CAUTIOUS_ACCEPTS if target > reached]
    # Smaller steps are no help at a jump in the density, or at the edge of a parameter's range.
    futile = len(earlier) > 1 and share > 0.5 * earlier[0].divergent_share
    if share <= HARMLESS_SHARE or not higher or futile:
        return False
    earlier.append(Retuning(diverged.shape[1] * (tuned[0].settings.lag + 1), share, higher[0]))
    return True


def annotate(draws: Draws, chains: Sequence[Chain], max_depth: int) -> None:
    """Gives the draws of NUTS chains what was noted for each, and figures that sum it up."""
    tables = [np.vstack(chain.notes) for chain in chains if isinstance(chain, NutsRecord)]
    if not tables:
        return
    notes, energies = np.vstack(tables), [table[:, ENERGY] for table in tables]
    draws.divergent = notes[:, DIVERGED] > 0
    named = {"energy": ENERGY, "tree_depth": DEPTH, "step_size": STEP_SIZE}
    vars(draws)["sample_stats"] = {name: notes[:, column] for name, column in named.items()}
    draws.statistics |= {
        "stepSize": float(notes[:, STEP_SIZE].mean()),
        "treeDepth": float(notes[:, DEPTH].mean()),
        "maxDepthHits": float((notes[:, DEPTH] == max_depth).sum()),
        "bfmi": min(float(np.square(np.diff(x)).sum() / (len(x) * x.var() or 1)) for x in energies),
    }
