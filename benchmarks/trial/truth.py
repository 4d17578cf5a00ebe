"""The list of trials, and the ways of working out their answers."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, logsumexp

# A posterior mean and standard deviation.
Moments = tuple[float, float]


@dataclass
class Trial:
    name: str
    kind: str
    program: str
    solve: Callable[[], Moments]

    @cached_property
    def truth(self) -> Moments:
        with np.errstate(all="ignore"):
            return self.solve()


TRIALS: list[Trial] = []


def trial(name: str, body: str, solve: Callable[[], Moments], **data: object) -> None:
    """`body` is that of a model which returns a number or a boolean, and reads `data`."""
    lines = [f"var {key} = {json.dumps(np.asarray(x).tolist())};" for key, x in data.items()]
    program = "\n".join([*lines, f"var model = function() {{ {body} }};"])
    TRIALS.append(Trial(name, solve.__module__, program + "\nexpectation(Infer(model));", solve))


def noise(count: int, seed: int = 0) -> np.ndarray:
    """Standard normal draws, from the generator whose stream numpy has promised to keep."""
    return np.random.RandomState(seed).standard_normal(count)


def normal(x: object, mean: object, sd: object) -> np.ndarray:
    return -0.5 * ((np.asarray(x) - mean) / sd) ** 2 - np.log(sd) - 0.5 * np.log(2 * np.pi)


def moments(logs: Iterable, values: Iterable, variances: object = 0.0) -> Moments:
    """Of values with these log weights, each of which may have a variance of its own."""
    logs, values = np.broadcast_arrays(np.asarray(logs, float), np.asarray(values, float))
    weights = np.exp(np.nan_to_num(logs, nan=-np.inf) - np.nanmax(logs))
    weights /= weights.sum()
    mean = (weights * values).sum()
    return float(mean), float(np.sqrt((weights * ((values - mean) ** 2 + variances)).sum()))


def chance(log_yes: float, log_no: float) -> Moments:
    return moments([log_yes, log_no], [1, 0])


def axis(low: float, high: float, points: int) -> np.ndarray:
    """The midpoints of equal cells."""
    return low + (np.arange(points) + 0.5) * (high - low) / points


def grid(*ranges: tuple[float, float], points: int = 0) -> tuple[np.ndarray, ...]:
    points = points or {1: 200_000, 2: 600, 3: 90}[len(ranges)]
    return np.meshgrid(*[axis(*ends, points) for ends in ranges], indexing="ij", sparse=True)


def integral(logs: np.ndarray, *axes: np.ndarray) -> float:
    """The log of the integral of exp(logs) over a grid."""
    return float(logsumexp(logs) + sum(np.log(np.diff(x.ravel())[0]) for x in axes))


def linear(design: object, ys: np.ndarray, prior_sd: object, sd: object) -> tuple[np.ndarray, ...]:
    """A regression with Gaussian priors of mean 0, for each of some known noise levels.

    Gives the log evidences, and the coefficients' posterior means and variances.
    """
    sd = np.atleast_1d(sd)[:, None]
    scaled = np.asarray(design, float).reshape(len(ys), -1) * prior_sd
    left, sizes, right = np.linalg.svd(scaled, full_matrices=False)
    along, spread = left.T @ ys, sizes**2 + sd**2
    rest = np.square(ys - left @ along).sum()
    logs = normal(along, 0, np.sqrt(spread)).sum(axis=1) - rest / 2 / sd[:, 0] ** 2
    logs += (len(ys) - len(sizes)) * normal(0, 0, sd[:, 0])
    means = (along * sizes / spread) @ right * prior_sd
    return logs, means, (1 - (sizes**2 / spread) @ right**2) * np.square(prior_sd)


def linear_evidence(design: object, ys: np.ndarray, prior_sd: object, most_sd: float) -> float:
    """As `linear`, with a uniform prior on the noise."""
    logs = axis(np.log(most_sd) - 12, np.log(most_sd), 3_000)
    return integral(linear(design, ys, prior_sd, np.exp(logs))[0] + logs, logs) - np.log(most_sd)


def partitions(count: int) -> Iterator[np.ndarray]:
    """Each way to cluster some items, as labels in order of first use."""
    if count == 1:
        yield np.zeros(1, dtype=int)
        return
    for labels in partitions(count - 1):
        yield from (np.append(labels, label) for label in range(labels.max() + 2))


def restaurant(labels: np.ndarray, alpha: float) -> float:
    """The log probability of a partition under a Chinese restaurant process."""
    sizes = np.bincount(labels)
    total = gammaln(alpha) - gammaln(alpha + len(labels))
    return len(sizes) * np.log(alpha) + gammaln(sizes).sum() + total
