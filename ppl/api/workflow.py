"""Regression, comparison and stored fits, with no source to write."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ppl.api.distribution import Distribution
from ppl.api.fit import Fit, as_rows
from ppl.api.session import Engine, FilePath, Session


def regress(
    formula: str,
    data: object,
    *,
    family: str = "gaussian",
    link: str | None = None,
    priors: Mapping[str, object] | Sequence[str] | str | None = None,
    levels: Mapping[str, Sequence[object]] | None = None,
    center: bool = True,
    seed: int | None = None,
    engine: Engine = "auto",
    jobs: int | None = None,
    verbose: bool = False,
    **sampling: object,
) -> Fit:
    """Fit a brms formula to a data frame, a dict of columns or a list of rows.

    priors: brms's strings by name, as in {'b': 'normal(0, 1)'}. The rest are brms's defaults.
    levels: a column's levels in order, the baseline first. A Categorical has its own.
    sampling: options for `Infer`, such as samples=2000 or chains=2.
    """
    from ppl.analysis.regression.formula import parse_formula

    own = {"family": family, "link": link, "priors": priors, "levels": levels, "center": center}
    options = {name: value for name, value in (own | sampling).items() if value is not None}
    rows = as_rows(data, parse_formula(formula).columns() if isinstance(formula, str) else ())
    session = Session(seed=seed, engine=engine, jobs=jobs, verbose=verbose)
    return session._connection.call("regress", formula, rows, options)


def compare(fits: Mapping[str, object], *, refit: bool = False) -> dict[str, dict[str, float]]:
    """Rank fits, or results of `loo`: each name has its `elpd`, `difference`, `se` and `weight`."""
    if isinstance(fits, Mapping):
        # Cross-validate each fit in its own session, since that is where its model is.
        fits = {
            k: x.loo(refit=refit) if isinstance(x, Distribution) else x for k, x in fits.items()
        }
    return Session()._connection.call("compare", fits)


def read_fit(path: FilePath, *, seed: int | None = None) -> Distribution:
    """What `write` or `writeFit` saved. A regression comes back as a `Fit`."""
    return Session(seed=seed)._connection.call("readFit", os.fspath(path))
