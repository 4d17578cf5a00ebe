"""Makes each choice from its guide: the one that the program gives, or a default."""

from __future__ import annotations

from itertools import count
from math import inf, isfinite
from typing import Any, NamedTuple

from ppl.distributions.base import Compound, Distribution, Scalar
from ppl.distributions.continuous import Exponential, Gaussian
from ppl.distributions.counts import Binomial, Poisson
from ppl.distributions.dispersed import NegativeBinomial
from ppl.distributions.lines import Laplace
from ppl.distributions.listed import Categorical, Delta, Discrete
from ppl.errors import Error
from ppl.inference.gradients.autodiff import Tracked
from ppl.inference.variational.parameters import Parameters, parameters_of
from ppl.maths.functions import exp, log, log_sum_exp, sigmoid, softplus, where
from ppl.maths.linear import total
from ppl.maths.symbolic import Real
from ppl.runtime.calls import positions
from ppl.runtime.handlers import Handler
from ppl.runtime.rng import Primitives
from ppl.runtime.run import Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value, mismatch, require_function, truth
from ppl.source import Address

# A default guide shifts and stretches a standard coordinate. These priors' tails are far from a
# Gaussian's, so they lend their own.
_STANDARD: dict[type, Scalar] = {Laplace: Laplace(0.0, 1.0), Exponential: Exponential(1.0)}
_NORMAL = Gaussian(0.0, 1.0)
# A guide has a weight for each value, up to this many. Past it, a Binomial needs fewer parameters.
MOST_WEIGHTS = 1_000


class Drawn(NamedTuple):
    value: Value
    # The log densities of the value under the model and under the guide.
    log_p: Real
    log_q: Real
    # The log probability of the parts that gradients cannot pass through, if there are any.
    log_chance: Real | None

    def score(self, value: Value) -> Real:
        """So that it can stand for the guide in a record of choices."""
        return self.log_q


class Guiding(Handler):
    """It works on floats and Tracked numbers. The tracer replaces the first four methods."""

    addressed = guided = True
    # Whether the model's density is wanted.
    weighs = False
    _in_guide = False

    @property
    def noise(self) -> Primitives:
        return self.run.rng

    def fixed(self, x: Real) -> Real:
        """The same number, with no gradient."""
        return float(x)

    def pick(self, at: Address, dist: Scalar) -> Real:
        """A coordinate drawn from the distribution, with no gradient."""
        return float(dist.draw_coordinate(self.run.rng))

    def require_valid(self, at: Address, dist: Distribution) -> None:
        if self.run.symbolic and dist.parameters and not dist.valid():
            message = f"optimisation took a parameter of this {dist.name} out of its range"
            hint = "Math.exp(param()) stays positive, and Math.sigmoid(param()) is a probability"
            raise Error(message, hint=hint, at=at)

    def run_guide(self, at: Address, function: Value) -> Value:
        outer, self._in_guide = self._in_guide, True
        try:
            return require_function(function, "guide")(at)
        finally:
            self._in_guide = outer

    def require_model(self, action: str) -> None:
        if self._in_guide:
            raise Error(f"{action} cannot be used inside a guide")

    def from_guide(self, at: Address, dist: Distribution, options: Value) -> Drawn:
        self.require_model("sample")
        self.require_valid(at, dist)
        options = options or {}
        reparam = None if options.get("reparam") is None else bool(truth(options["reparam"]))
        if options.get("guide") is not None:
            guide = self.run_guide(at, options["guide"])
            if not isinstance(guide, Distribution):
                raise mismatch("guide", "its function to return a distribution", guide)
            self.require_valid(at, guide)
            return self._from_given(at, dist, guide, reparam)
        if not truth(options.get("noAutoGuide")):
            return self._from_default(at, dist, reparam)
        if self.weighs:
            raise Error("optimisation needs a guide for this choice, which has noAutoGuide")
        return self._from_given(at, dist, dist, None)

    def _from_given(self, at: Address, dist: Value, guide: Value, reparam: bool | None) -> Drawn:
        chances = []

        def choose(part: Scalar) -> Value:
            if part.pathwise and reparam is not False:
                return part.sample(self.noise)
            if reparam:
                raise Error(f"reparam is true, but a {guide.name} cannot be reparameterised")
            chances.append(_density(part, u := self.pick(at, part)))
            return part.value_at(u)

        value = guide.assemble(choose) if isinstance(guide, Compound) else choose(guide)
        log_p = dist.score(value) if self.weighs else 0.0
        log_q = 0.0 if isinstance(guide, Delta) else guide.score(value)
        return Drawn(value, log_p, log_q, total(chances) if chances else None)

    def _from_default(self, at: Address, dist: Value, reparam: bool | None) -> Drawn:
        """Each scalar part is guided independently, and weighed on its coordinate."""
        parameters, parts = parameters_of(self.run), count()
        name = f"{parameters.name_at(at)}.{dist.name}"
        log_p, log_q, chances = list[Real](), list[Real](), list[Real]()

        def choose(part: Scalar) -> Value:
            own = f"{name}.{next(parts)}"
            if part.continuous:
                standard, shift, stretch = continuous_guide(parameters, own, part)
                noise = standard.draw_coordinate(self.noise)
                u = shift + stretch * noise
                if reparam is False:
                    noise = ((u := self.fixed(u)) - shift) / stretch
                density = standard.coordinate_density(noise) - log(stretch)
                (chances if reparam is False else log_q).append(density)
                if not self.weighs:
                    log_q.append(-part.support.log_jacobian(u))
            else:
                guide = discrete_guide(parameters, own, part)
                chances.append(_density(guide, u := self.pick(at, guide)))
            if self.weighs:
                log_p.append(_density(part, u))
            return part.value_at(u)

        value = dist.assemble(choose) if isinstance(dist, Compound) else choose(dist)
        return Drawn(
            value, total(log_p), total(log_q + chances), total(chances) if chances else None
        )


def _density(dist: Scalar, u: Real) -> Real:
    return dist.fused("coordinate_density", u) if dist.numeric else dist.coordinate_density(u)


def continuous_guide(parameters: Parameters, name: str, dist: Scalar) -> tuple[Scalar, Real, Real]:
    """A standard distribution, and the shift and stretch of its coordinate."""

    def initial() -> Tensor:
        centre = (dist.spread() or (0.0,))[0]
        known = type(centre) in (float, Tracked) and isfinite(centre)
        return Tensor([float(centre) if known else 0.0, parameters.first_stretch])

    parameters.continuous.add(name)
    shift, stretch = parameters.fetch(name, initial).entries
    return _STANDARD.get(type(dist), _NORMAL), shift, softplus(stretch)


def discrete_guide(parameters: Parameters, name: str, dist: Any) -> Scalar:
    """A distribution over the coordinate. It starts uniform over what the model allows."""
    high = float(dist.support.high)
    size = int(high) if high <= MOST_WEIGHTS else 2
    own = parameters.fetch(f"{name}.{size}", lambda: Tensor([0.0] * size)).entries
    if isinstance(dist, Poisson):
        return Poisson.unchecked(exp(own[0]))
    if high == inf:
        return NegativeBinomial.unchecked(exp(own[0]), exp(own[1]))
    if high > MOST_WEIGHTS:
        return Binomial.unchecked(sigmoid(own[0]), high)
    allowed = [_density(dist, float(k)) > -inf for k in range(size + 1)]
    logits = [where(ok, logit, -inf) for ok, logit in zip(allowed, [*own, 0.0], strict=True)]
    shift = log_sum_exp(logits)
    return Discrete.unchecked([exp(logit - shift) for logit in logits])


def default_proposal(run: Run, at: Address, dist: Distribution) -> Distribution | None:
    """The default guide of a scalar choice, as a distribution of values for SMC to draw from."""
    if not isinstance(dist, Scalar):
        return None
    parameters = parameters_of(run)
    name = f"{parameters.name_at(at)}.{dist.name}.0"
    if dist.continuous:
        return _Stretched(dist, *continuous_guide(parameters, name, dist))
    guide = discrete_guide(parameters, name, dist)
    if not isinstance(guide, Discrete):
        return guide
    return Categorical(guide.ps, [dist.value_at(k) for k in positions(len(guide.ps))])


class _Stretched(Scalar):
    def __init__(self, dist: Scalar, standard: Scalar, shift: Real, stretch: Real) -> None:
        self.dist, self.standard, self.shift, self.stretch = dist, standard, shift, stretch

    def draw(self, rng: Primitives) -> Real:
        return self.dist.value_at(self.shift + self.stretch * self.standard.draw_coordinate(rng))

    def log_density(self, x: Real) -> Real:
        u = self.dist.coordinate_of(x)
        density = self.standard.coordinate_density((u - self.shift) / self.stretch)
        return density - log(self.stretch) - self.dist.support.log_jacobian(u)
