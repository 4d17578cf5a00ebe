"""What NUTS makes of its chains' draws: whether to tune again, and figures for diagnostics."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from ppl.distributions.draws import Draws
from ppl.inference.gradients.nuts import DEPTH, DIVERGED, ENERGY, STEP_SIZE
from ppl.inference.gradients.tuning import TARGET_ACCEPTS
from ppl.inference.mcmc.chain import Chain

# A stray divergence in thousands of draws moves no estimate by as much as its own noise.
HARMLESS_SHARE = 1 / 1000


def must_retune(chains: Sequence[Chain]) -> bool:
    """If so, the chains' next warm-up throws their draws away and aims at smaller steps.

    More draws at the same step size would cure nothing. Settings that the user gave are kept.
    """
    from ppl.inference.gradients.native import NutsChain, Retuning

    tunable = [chain for chain in chains if isinstance(chain, NutsChain) and chain.tunes]
    if not tunable or tunable[0].settings.target_accept is not None:
        return False
    iterations, earlier = tunable[0].nuts.iterations, tunable[0].posterior.retunings
    share = fmean(chain.counts()["divergences"] for chain in tunable) / iterations
    reached = min(chain.target_accept for chain in tunable)
    higher = [target for target in TARGET_ACCEPTS if target > reached]
    # Smaller steps are no help at a jump in the density, or at the edge of a parameter's range.
    futile = len(earlier) > 1 and share > 0.5 * earlier[0].divergent_share
    if share <= HARMLESS_SHARE or not higher or futile:
        return False
    earlier.append(Retuning(iterations, share, higher[0]))
    return True


def annotate(draws: Draws, chains: Sequence[Chain], max_depth: int) -> None:
    """Gives the draws of NUTS chains what was noted for each, and figures that sum it up."""
    tables = [np.vstack(chain.notes) for chain in chains if hasattr(chain, "notes")]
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
