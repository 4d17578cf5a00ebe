"""The distributions over tensors, and the mixtures, which most programs need not load."""

from ppl.distributions.independent import (
    DiagCovGaussian,
    LogisticNormal,
    MultivariateBernoulli,
    TensorGaussian,
    TensorLaplace,
)
from ppl.distributions.kde import KDE
from ppl.distributions.marginal import SampledMarginal
from ppl.distributions.mixtures import Mixture
from ppl.distributions.multivariate import LKJ, Multinomial, MultivariateGaussian
from ppl.library.registry import REGISTRY, builtin
from ppl.library.webppl.distributions import expose
from ppl.runtime.values import Value, mismatch

for _compound in (
    *(DiagCovGaussian, TensorGaussian, TensorLaplace, MultivariateBernoulli, LogisticNormal),
    *(MultivariateGaussian, Multinomial, Mixture),
):
    expose(_compound)
expose(LKJ, "lkj")
expose(KDE, draws=False)


@builtin("kde")
def kde(marginal: Value, width: Value) -> KDE:
    """The `KDE` of a sampled marginal's draws."""
    if not isinstance(marginal, SampledMarginal):
        raise mismatch("kde", "a marginal made of samples", marginal)
    return KDE(marginal.draws.values, width)


REGISTRY["kde"].topic = REGISTRY["KDE"].topic
