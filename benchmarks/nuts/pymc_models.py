"""The models in PyMC, in the forms of the Stan programs, sampled by nutpie.

Runs in the peers' environment: pymc_models.py NAME DATA.json DRAWS SEED...
Prints one line of JSON, with the seconds and the draws for each seed.
"""

import json
import sys
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace

import numpy as np
import nutpie
import pymc as pm


def sleep_intercept(data):
    alpha0, beta0 = pm.Normal("alpha0", 250, 100), pm.Normal("beta0", 0, 20)
    tau, sigma = pm.HalfNormal("tau", 100), pm.HalfNormal("sigma", 100)
    level = pm.Normal("level", alpha0, tau, shape=data.J)
    pm.Normal("y", level[data.subject - 1] + beta0 * data.days, sigma, observed=data.y)
    return [alpha0, beta0, tau, sigma]


def sleep_slope(data):
    alpha0, beta0 = pm.Normal("alpha0", 250, 100), pm.Normal("beta0", 0, 20)
    tau_alpha, tau_beta = pm.HalfNormal("tau_alpha", 100), pm.HalfNormal("tau_beta", 20)
    sigma = pm.HalfNormal("sigma", 100)
    # LKJ(2) for two variables, without the cost of a matrix.
    rho = pm.Deterministic("rho", 2 * pm.Beta("share", 2, 2) - 1)
    z, w = pm.Normal("z", shape=data.J), pm.Normal("w", shape=data.J)
    alpha = alpha0 + tau_alpha * z
    beta = beta0 + tau_beta * (rho * z + pm.math.sqrt(1 - rho**2) * w)
    subject = data.subject - 1
    pm.Normal("y", alpha[subject] + beta[subject] * data.days, sigma, observed=data.y)
    return [alpha0, beta0, tau_alpha, tau_beta, sigma, rho]


def school_districts(data):
    mu0 = pm.StudentT("mu0", nu=3, mu=0, sigma=2.5)
    tau_school = pm.HalfStudentT("tau_school", nu=3, sigma=2.5)
    tau_district = pm.HalfStudentT("tau_district", nu=3, sigma=2.5)
    district_mean = mu0 + tau_district * pm.Normal("z_district", shape=data.K)
    theta = district_mean[data.district - 1] + tau_school * pm.Normal("z_school", shape=data.N)
    pm.Normal("y", theta, data.se, observed=data.y)
    return [mu0, tau_school, tau_district]


def rats_hierarchical(data):
    m, kappa = pm.Uniform("m", 0, 1), pm.HalfFlat("kappa")
    pm.Potential("hyperprior", -1.5 * pm.math.log(kappa))
    theta = pm.Beta("theta", m * kappa, (1 - m) * kappa, shape=data.J)
    pm.Binomial("y", n=data.N, p=theta, observed=data.y)
    return [m, kappa]


def negbin_regression(data):
    intercept, b_group = pm.Normal("intercept", 2, 1), pm.Normal("b_group", 0, 1)
    phi = pm.Exponential("phi", 0.5)
    mu = pm.math.exp(intercept + b_group * data.X[:, 0])
    pm.NegativeBinomial("y", mu=mu, alpha=phi, observed=data.y)
    return [intercept, b_group, phi]


def poisson_regression(data):
    intercept, b_sex, b_level = (pm.Normal(n, 0, 10) for n in ("intercept", "b_sex", "b_level"))
    mu = pm.math.exp(intercept + b_sex * data.X[:, 0] + b_level * data.X[:, 1])
    pm.Poisson("y", mu, observed=data.y)
    return [intercept, b_sex, b_level]


def run_chain(compiled, names, draws, seed, low_rank):
    options = {"draws": draws, "chains": 1, "seed": seed, "progress_bar": False}
    options["low_rank_modified_mass_matrix"] = low_rank
    # The timed run leaves out the conversion to ArviZ. The seed then repeats its draws.
    started = perf_counter()
    nutpie.sample(compiled, return_raw_trace=True, **options)
    seconds = perf_counter() - started
    trace = nutpie.sample(compiled, **options)
    return {
        "seconds": seconds,
        "draws": {name: trace.posterior[name].values[0].tolist() for name in names},
        "divergences": int(trace.sample_stats.diverging.sum()),
    }


def main(name, path, draws, *seeds):
    fields = json.loads(Path(path).read_text())
    data = {key: np.array(x) if isinstance(x, list) else x for key, x in fields.items()}
    with pm.Model() as model:
        names = [variable.name for variable in globals()[name](SimpleNamespace(**data))]
    compiled = nutpie.compile_pymc_model(model, var_names=names)
    runs = [
        [run_chain(compiled, names, int(draws), int(seed), low_rank) for seed in seeds]
        for low_rank in (False, True)
    ]
    print(json.dumps(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
