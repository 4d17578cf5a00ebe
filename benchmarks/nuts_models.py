"""The models in nuts/: their top-level parameters, and their data as the peers take it."""

from typing import Any

import pandas as pd
from harness import HERE

PARAMETERS = {
    "sleep_intercept": ("alpha0", "beta0", "tau", "sigma"),
    "sleep_slope": ("alpha0", "beta0", "tau_alpha", "tau_beta", "sigma", "rho"),
    "school_districts": ("mu0", "tau_school", "tau_district"),
    "rats_hierarchical": ("m", "kappa"),
    "negbin_regression": ("intercept", "b_group", "phi"),
    "poisson_regression": ("intercept", "b_sex", "b_level"),
}
STAN_NAMES = {"b_group": "b.1", "b_sex": "b.1", "b_level": "b.2"}


def data_for(name: str) -> dict[str, Any]:
    match name:
        case "sleep_intercept" | "sleep_slope":
            rows = _read("sleepstudy")
            return {
                "N": len(rows),
                "J": rows.Subject.nunique(),
                "subject": _numbered(rows.Subject),
                "days": rows.Days.tolist(),
                "y": rows.Reaction.tolist(),
            }
        case "school_districts":
            rows = _read("school_calendar")
            return {
                "N": len(rows),
                "K": rows.district.nunique(),
                "district": _numbered(rows.district),
                "y": rows.yi.tolist(),
                "se": (rows.vi**0.5).tolist(),
                "known_district": 1,
            }
        case "rats_hierarchical":
            rows = _read("rat_tumours")
            return {"J": len(rows), "N": rows.N.tolist(), "y": rows.y.tolist()}
        case "negbin_regression":
            return _regression(_read("overdispersed_counts"), ["group"])
        case "poisson_regression":
            return _regression(_read("gaming"), ["sex", "level"])
    raise KeyError(name)


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(HERE.parent / "examples" / "data" / f"{name}.csv")


def _numbered(labels: pd.Series) -> list[int]:
    return (pd.factorize(labels)[0] + 1).tolist()


def _regression(rows: pd.DataFrame, predictors: list[str]) -> dict[str, Any]:
    design = rows[predictors].to_numpy().tolist()
    return {"N": len(rows), "K": len(predictors), "X": design, "y": rows.y.tolist()}
