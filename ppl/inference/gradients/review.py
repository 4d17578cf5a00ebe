"""What NUTS makes of its chains' draws: whether to tune again, and figures for diagnostics."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from ppl.inference.gradients.nuts import Nuts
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


def figures(chains: Sequence[Chain]) -> dict[str, float]:
    """Means over the chains, except that the energy's E-BFMI is that of the worst."""
    found = [getattr(chain, "nuts", None) for chain in chains]
    samplers = [nuts for nuts in found if isinstance(nuts, Nuts) and nuts.iterations]
    if not samplers:
        return {}
    return {
        "stepSize": fmean(nuts.step_size for nuts in samplers),
        "treeDepth": fmean(nuts.depth_total / nuts.iterations for nuts in samplers),
        "maxDepthHits": float(sum(nuts.saturated for nuts in samplers)),
        "bfmi": min(nuts.energy_changes / (nuts.energy_spread or 1.0) for nuts in samplers),
    }
