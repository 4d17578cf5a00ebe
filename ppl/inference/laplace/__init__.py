"""The normal approximation: a Gaussian at the mode of the posterior density of the values.

The search runs on unconstrained coordinates, with no Jacobian. At a mode the delta method then
gives the same Gaussian as if it had run on the values themselves.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ppl.distributions.base import Distribution
from ppl.distributions.continuous import Gaussian
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.distributions.multivariate import MultivariateGaussian
from ppl.errors import Error
from ppl.inference.exact.collapsed import collapse
from ppl.inference.gradients.autodiff import Tracked, slopes
from ppl.inference.laplace.density import TRY_MCMC, Approximation
from ppl.inference.options import Options
from ppl.maths.symbolic import Real
from ppl.runtime.run import Run
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value, check_depth
from ppl.source import Address

OPTIONS = ("samples",)


def _replaced(value: Value, change: Callable[[Tracked], Real]) -> Value:
    if isinstance(value, Tensor):
        return Tensor(_replaced(value.entries, change), value.shape)
    if isinstance(value, dict):
        return {key: _replaced(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [_replaced(part, change) for part in value]
    return change(value)


def _is_smooth(value: Value, depth: int = 0) -> bool:
    """Whether it is made of numbers that all have slopes. A test's outcome has none."""
    check_depth(depth)
    if isinstance(value, Tensor | list | dict):
        parts: Value = (
            value.values() if isinstance(value, dict) else getattr(value, "entries", value)
        )
        return bool(parts) and all(_is_smooth(part, depth + 1) for part in parts)
    return type(value) is Tracked


def infer(run: Run, at: Address, model: Function, options: Options) -> Distribution:
    count = options.count("samples", 4000)
    collapsed = collapse(run, at, model, of_values=True)
    fit = Approximation(run, at, collapsed.model if collapsed else model)
    fit.factors += collapsed.size if collapsed else 0
    summit = fit.mode()
    if summit.kink is not None:
        message = "the posterior has a kink at its mode, so laplace can only guess at its spread"
        run.warn(f"{message}; {TRY_MCMC}", at)
    inputs = [Tracked(x) for x in summit.position.tolist()]
    predicts = sum(len(choice.sites) for choice in fit.first.choices()) > len(inputs)
    result = None if predicts else fit.execute(inputs)[0]

    def noise() -> np.ndarray:
        return _standardised(run.rng.generator.standard_normal((count, len(inputs))))

    if collapsed and not _is_smooth(result):
        return SampledMarginal(collapsed.draws(summit.position + noise() @ summit.root.T))
    if not _is_smooth(result):
        return SampledMarginal(Draws(fit.simulated(summit, noise())))
    numbers: list[Tracked] = []
    _replaced(result, numbers.append)
    mean = np.array([x.value for x in numbers])
    root = np.array([slopes(x, inputs) for x in numbers]) @ summit.root
    sizes = np.linalg.norm(root, axis=1)
    if not (np.isfinite(mean).all() and np.isfinite(sizes).all() and sizes.all()):
        raise Error(
            "laplace needs what the model returns to have a slope at the mode", hint=TRY_MCMC
        )
    if type(result) is Tracked:
        return Gaussian(result.value, float(sizes[0]))
    entries = result.entries if isinstance(result, Tensor) and result.shape[1:] == (1,) else result
    # A simplex, say, has fewer dimensions than entries, and so no MultivariateGaussian.
    if entries == numbers and np.linalg.matrix_rank(root / sizes[:, None], 1e-7) == len(mean):
        return MultivariateGaussian(Tensor(mean.tolist()), Tensor.of(root @ root.T))
    rows = map(iter, (mean + noise() @ root.T).tolist())
    mode = _filled(result, iter(mean.tolist())), float(summit.height)
    return _AroundMode(Draws([_filled(result, row) for row in rows]), mode)


class _AroundMode(SampledMarginal):
    """Its draws are all equally frequent, so they could not say where the mode is."""

    def __init__(self, draws: Draws, mode: tuple[Value, Real]) -> None:
        super().__init__(draws)
        self._mode = mode

    def peak(self) -> tuple[Value, Real]:
        return self._mode


def _standardised(noise: np.ndarray) -> np.ndarray:
    """Given enough rows, their mean is made exactly 0 and their covariance the identity."""
    if len(noise) < 4 * noise.shape[1]:
        return noise
    centred = noise - noise.mean(axis=0)
    root = np.linalg.cholesky(centred.T @ centred / (len(noise) - 1))
    return np.linalg.solve(root, centred.T).T


def _filled(template: Value, numbers: Iterator[float]) -> Value:
    return _replaced(template, lambda _: next(numbers))
