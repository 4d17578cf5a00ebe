"""Distributions over tensors whose entries are independent."""

from itertools import product, repeat
from math import inf, prod
from typing import Annotated, Any, ClassVar

from ppl.distributions.base import Choose, Outcomes, Scalar
from ppl.distributions.constraints import (
    FINITE,
    POSITIVE,
    PROBABILITY,
    SIZE,
    AsTensor,
    Entries,
    Finite,
    Known,
    Positive,
    entries_of,
)
from ppl.distributions.continuous import Gaussian
from ppl.distributions.counts import Bernoulli
from ppl.distributions.lines import Laplace
from ppl.distributions.vectors import OverTensors, on_simplex, same_shape
from ppl.maths.functions import LOG_2, LOG_SQRT_2PI, log, where
from ppl.maths.linear import total
from ppl.maths.symbolic import Real, Truth
from ppl.runtime.algebra import all_bulky, softmax, with_numpy
from ppl.runtime.rng import Primitives, Rng
from ppl.runtime.tensor import SMALL, Tensor
from ppl.runtime.values import Value, check_length, to_number

Dims = Annotated[Any, Known(Entries("an array of sizes, such as [3, 1]", SIZE))]


class _Independent(OverTensors):
    """Each entry has a `family` distribution, whose parameters are numbers or tensors of them.

    A subclass repeats the family's draw and density in numpy, for large tensors.
    """

    family: ClassVar[type[Scalar]]
    dims: Any = None

    def draw_array(self, generator: Any, *parameters: Any) -> Any:
        raise NotImplementedError

    def density_array(self, np: Any, x: Any, *parameters: Any) -> Any:
        raise NotImplementedError

    def operands(self) -> list[Value]:
        return self.contents()[: len(self.family.parameters)]

    @property
    def shape(self) -> tuple[int, ...]:
        if self.dims is None:
            return self.operands()[0].shape
        shape = tuple(map(int, entries_of(self.dims)))
        check_length(prod(shape))
        return shape

    def margins(self) -> list[Any]:
        size = prod(self.shape)
        columns = [x.entries if isinstance(x, Tensor) else repeat(x, size) for x in self.operands()]
        return [self.family.unchecked(*row) for row in zip(*columns, strict=True)]

    def assemble(self, choose: Choose) -> Tensor:
        return self.pack([to_number(choose(margin)) for margin in self.margins()])

    def _bulky_operands(self, *more: Tensor) -> list[Value] | None:
        operands = [*more, *self.operands()]
        if prod(self.shape) <= SMALL or not all_bulky(*operands):
            return None
        return [x.reshaped(self.shape) if isinstance(x, Tensor) else x for x in operands]

    def sample(self, rng: Primitives) -> Value:
        if isinstance(rng, Rng) and (operands := self._bulky_operands()):
            return with_numpy(lambda np, *args: self.draw_array(rng.generator, *args), *operands)
        return super().sample(rng)

    def log_density(self, x: Tensor) -> Real:
        if operands := self._bulky_operands(x):
            return with_numpy(lambda *args: self.density_array(*args).sum(), *operands)
        pairs = zip(self.margins(), x.entries, strict=True)
        return total([margin.density_of_number(entry) for margin, entry in pairs])


class _Gaussians(_Independent):
    family = Gaussian

    def draw_array(self, generator: Any, *parameters: Any) -> Any:
        return generator.normal(*parameters, self.shape)

    def density_array(self, np: Any, x: Any, *parameters: Any) -> Any:
        mu, sigma = parameters
        return -0.5 * ((x - mu) / sigma) ** 2 - np.log(sigma) - LOG_SQRT_2PI


class DiagCovGaussian(_Gaussians):
    """A tensor of independent Gaussians, each with its own mean and standard deviation."""

    mu: Annotated[Any, AsTensor("a tensor of finite numbers", FINITE, vector=False)]
    sigma: Annotated[Any, AsTensor("a tensor of numbers above 0", POSITIVE, vector=False)]
    requirement = "mu and sigma to have the same dims"

    def consistent(self) -> Truth:
        return same_shape(self.mu.shape, self.sigma.shape)


class TensorGaussian(_Gaussians):
    """A tensor with the given `dims`, of independent draws from one Gaussian."""

    mu: Finite
    sigma: Positive
    dims: Dims


class TensorLaplace(_Independent):
    """A tensor with the given `dims`, of independent draws from one Laplace distribution."""

    location: Finite
    scale: Positive
    dims: Dims
    family = Laplace

    def draw_array(self, generator: Any, *parameters: Any) -> Any:
        return generator.laplace(*parameters, self.shape)

    def density_array(self, np: Any, x: Any, *parameters: Any) -> Any:
        location, scale = parameters
        return -np.abs(x - location) / scale - np.log(scale) - LOG_2


class MultivariateBernoulli(_Independent):
    """A vector in which entry i is 1 with probability `ps[i]`, and otherwise 0."""

    ps: Annotated[Any, AsTensor("a vector of probabilities", PROBABILITY)]
    family = Bernoulli
    continuous = False

    def draw_array(self, generator: Any, *parameters: Any) -> Any:
        return generator.random(self.shape) < parameters[0]

    def density_array(self, np: Any, x: Any, *parameters: Any) -> Any:
        (ps,) = parameters
        return np.where(x == 1, np.log(ps), np.where(x == 0, np.log1p(-ps), -inf))

    def outcomes(self) -> Outcomes:
        size = self.ps.size
        check_length(size << min(size, 60))
        values = [self.pack(list(bits[::-1])) for bits in product((0.0, 1.0), repeat=size)]
        return [(value, self.log_density(value)) for value in values]


class LogisticNormal(OverTensors):
    """A vector of probabilities: the softmax of a `DiagCovGaussian` draw with a 0 at its end."""

    mu: Annotated[Any, AsTensor("a vector of finite numbers", FINITE)]
    sigma: Annotated[Any, AsTensor("a vector of numbers above 0", POSITIVE)]
    requirement = "mu and sigma to have the same length"

    def consistent(self) -> Truth:
        return self.mu.size == self.sigma.size

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mu.size + 1, 1

    def _log_odds(self) -> DiagCovGaussian:
        return DiagCovGaussian(self.mu, self.sigma)

    def assemble(self, choose: Choose) -> Tensor:
        return softmax(Tensor([*self._log_odds().assemble(choose).entries, 0.0]))

    def log_density(self, x: Tensor) -> Real:
        logs = [log(share) for share in x.entries]
        density = self._log_odds().log_density(Tensor([each - logs[-1] for each in logs[:-1]]))
        log_volume = total(logs)
        return where(on_simplex(x.entries) & (log_volume > -inf), density - log_volume, -inf)
