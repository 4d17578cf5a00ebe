"""Learns from warm-up how to centre each choice in a hierarchy. See `native.graph.centring`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

# The precisions that are tried, in units of the precision of the choice's own draws.
PRECISIONS = np.array([0.0, 0.02, 0.08, 0.25, 0.5, 1.0, 2.0, 12.0])
# A choice is centred in its own way if it differs from its family by this many standard errors.
STANDS_OUT = 3.0
# Data are sharp if they have this many times the precision of the prior.
SHARP = 4.0
# Forms are compared on this many of a window's draws, since each candidate goes over them all.
MOST_DRAWS = 100


class Hierarchy(NamedTuple):
    """Each table has a row for each draw, and a column for each choice."""

    coordinates: np.ndarray
    locations: np.ndarray
    scales: np.ndarray

    def standardised(self, precisions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What the chain would have held, the stretches, and the best anchors."""
        ratios = precisions * self.scales**2
        stretches = self.scales / np.sqrt(1 + ratios)
        pulls = ratios / (1 + ratios) / stretches
        middles = self.coordinates.mean(axis=0)
        offsets = (self.coordinates - self.locations) / stretches + pulls * (
            self.locations - middles
        )
        moves = np.einsum("ij,ij->j", offsets, pulls) / (
            np.einsum("ij,ij->j", pulls, pulls) + 1e-300
        )
        return offsets - moves * pulls, stretches, middles + moves


def choose_centring(
    draws: Hierarchy, families: np.ndarray, least: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For each choice: its precision and its anchor, and what the chain would have held.

    The best form is the one whose draws look most independent of the rest, which is the one with
    the least log sd(held) + mean log(stretch).
    """
    some = Hierarchy(*[table[:: -(-len(table) // MOST_DRAWS)] for table in draws])
    with np.errstate(all="ignore"):
        units = np.nan_to_num(1 / draws.coordinates.var(axis=0), posinf=0.0)
        losses = np.array([_losses(some, precision * units) for precision in PRECISIONS])
        losses = np.nan_to_num(losses - losses[0], nan=0.0, posinf=0.0, neginf=0.0)
        precisions = (
            PRECISIONS[_pooled(losses[:, 0], losses[:, 1], families).argmin(axis=0)] * units
        )
        precisions = np.fmax(precisions, least)
        held, _, anchors = draws.standardised(precisions)
    return precisions, anchors, held


def sharp_precisions(draws: Hierarchy, present: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """The precision that the data give each choice when all else is fixed, where that is high.

    The draws cannot show it if they move along a ridge, as effects do against an intercept. But
    the variance of the gradient is the mean curvature, of which the prior's part is known.
    """
    with np.errstate(all="ignore"):
        of_prior = 1 / (1 + present * draws.scales**2)
        of_data = gradients.var(axis=0) - of_prior.mean(axis=0)
        precisions = of_data / (of_prior * draws.scales**2).mean(axis=0)
    return np.where(of_data > SHARP * of_prior.mean(axis=0), precisions, 0.0)


def _losses(draws: Hierarchy, precisions: np.ndarray) -> list[np.ndarray]:
    """Over the first half of the draws, and over the second."""
    held, stretches, _ = draws.standardised(precisions)
    halves = zip(np.array_split(held, 2), np.array_split(np.log(stretches), 2), strict=True)
    return [np.log(x.std(axis=0)) + logs.mean(axis=0) for x, logs in halves]


def _pooled(early: np.ndarray, late: np.ndarray, families: np.ndarray) -> np.ndarray:
    """One choice's draws are weak evidence, so it goes with those made at the same call."""

    def mean(table: np.ndarray) -> np.ndarray:
        totals = np.array([np.bincount(families, row) for row in table])
        return (totals / np.bincount(families))[:, families]

    losses, errors = (early + late) / 2, (early - late) / 2
    noise = np.sqrt(mean(np.square(errors - mean(errors))))
    stands_out = (np.abs(losses - mean(losses)) > STANDS_OUT * noise).any(axis=0)
    return np.where(stands_out, losses, mean(np.where(stands_out, 0.0, losses)))
