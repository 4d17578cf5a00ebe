"""The less common distributions over numbers, which most programs need not load."""

from ppl.distributions.dispersed import BetaBinomial, Geometric, NegativeBinomial
from ppl.distributions.lines import Cauchy, ImproperUniform, Laplace, StudentT
from ppl.distributions.ordinal import Logistic, OrderedLogistic, OrderedProbit
from ppl.distributions.point_masses import Censored, ZeroInflated
from ppl.distributions.positive import (
    HalfGaussian,
    InverseGamma,
    IspNormal,
    LogitNormal,
    LogNormal,
    Pareto,
    Weibull,
)
from ppl.distributions.truncated import Truncated
from ppl.library.webppl.distributions import expose

for _scalar in (
    *(Cauchy, Laplace, StudentT, ImproperUniform, LogNormal, LogitNormal, IspNormal, HalfGaussian),
    *(InverseGamma, Weibull, Pareto, Truncated, NegativeBinomial, Geometric, BetaBinomial),
    *(Censored, ZeroInflated, OrderedLogistic, OrderedProbit),
):
    expose(_scalar)
# No drawing function, since `logistic(x)` would be taken for the logistic curve.
expose(Logistic, draws=False)
