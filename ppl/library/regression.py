"""Regression from a formula."""

from __future__ import annotations

from ppl.analysis.regression.design import Design
from ppl.analysis.regression.families import FAMILIES, checked_response
from ppl.analysis.regression.fit import Fit
from ppl.analysis.regression.formula import parse_formula
from ppl.analysis.regression.priors import Priors
from ppl.analysis.regression.source import model_source
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.inference import methods
from ppl.inference.options import EVERY_OPTION, Options
from ppl.library import LIBRARY
from ppl.library.registry import builtin, control
from ppl.runtime.run import current
from ppl.runtime.values import Value, describe, mismatch, require_object
from ppl.source import Address

PROVIDES = "regress predict"

OWN_OPTIONS = ("family", "priors", "center")


@control("regress", pure=True)
def regress(
    at: Address, formula: Value = None, rows: Value = None, options: Value = None, *_: Value
) -> Value:
    """Fits a brms formula, such as `'y ~ x + (1 | g)'`, to an array of objects, with NUTS.

    `options.family` is 'gaussian' (the default), 'student', 'bernoulli', 'binomial', 'poisson' or
    'negbinomial'. `options.priors` has distributions under names such as `Intercept`, `b`, `b_x`,
    `sd`, `cor` and `sigma`; the rest are brms's defaults. With `center: false`, the intercept's
    prior is at zero, not at the predictors' means. Other options go to `Infer`. The result is a
    sampled marginal that also has `model`, the function that was fitted, and its `source`.
    """
    current().effect("fits a regression")
    if type(formula) is not str:
        raise mismatch("regress", "a formula in quotes first", formula)
    given = Options("regress", options, (*OWN_OPTIONS, "method", *sorted(EVERY_OPTION)), at)
    name = given.choice("family", "gaussian", FAMILIES)
    family, parsed, rows = FAMILIES[name], parse_formula(formula), _rows(rows, "regress")
    response = checked_response(name, parsed, rows)
    design = Design(parsed, rows, given.flag("center", True))
    own_priors = require_object(given.given.get("priors", {}), "priors")
    priors = Priors(own_priors, family.link, response, float(design.offset(rows).mean()))
    source = model_source(design, family, priors)
    model = LIBRARY.compile(f"function(rows) {{\n{source}\nreturn model;\n}}")(at, rows)

    settings = {key: value for key, value in given.given.items() if key not in OWN_OPTIONS}
    if settings.setdefault("method", "MCMC") == "MCMC":
        settings.setdefault("kernel", "NUTS")
    posterior = methods.infer(at, model, settings)
    if not isinstance(posterior, SampledMarginal):
        raise given.bad("method", "one that samples")
    return Fit(posterior.draws, design, family, source, model)


@builtin("predict")
def predict(fit: Value, rows: Value, options: Value) -> Value:
    """For each row, the marginal of a new response under a fit from `regress`.

    The rows are the fit's own if left out. With `mean: true`, it is the expected response. A group
    that the fit has not seen gets an effect drawn from its population; with `groups: false`, no
    row gets any.
    """
    if not isinstance(fit, Fit):
        raise mismatch("predict", "a fit from regress", fit)
    run, given = current(), Options("predict", options, ("mean", "groups"))
    run.effect("predicts")
    table = fit.predict(
        fit.design.rows if rows is None else _rows(rows, "predict"),
        run.rng.generator,
        mean=given.flag("mean"),
        groups=given.flag("groups", True),
    )
    return [SampledMarginal(Draws(draws.tolist(), None, fit.draws.chains)) for draws in table]


def _rows(rows: Value, who: str) -> list[Value]:
    if type(rows) is not list or not rows:
        raise mismatch(who, "an array of one row or more", rows)
    for place, row in enumerate(rows):
        if not isinstance(row, dict):
            raise Error(f"{who} expects objects as rows, but rows[{place}] is {describe(row)}")
    return list(rows)
