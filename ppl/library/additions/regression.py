"""Regression from a formula."""

from __future__ import annotations

import re

import numpy as np

from ppl.analysis.columns import Columns
from ppl.analysis.regression import bases
from ppl.analysis.regression.families import FAMILIES
from ppl.analysis.regression.fit import Fit
from ppl.analysis.regression.identification import require_identified
from ppl.analysis.regression.model import Regression, Specification
from ppl.analysis.regression.priors import read_priors
from ppl.analysis.regression.table import SMOOTH_SIZE, Declared
from ppl.analysis.regression.variables import COLUMN, Variable
from ppl.data.categoricals import Categoricals
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error, suggestion
from ppl.inference import methods
from ppl.inference.options import EVERY_OPTION, Options
from ppl.library import LIBRARY
from ppl.library.registry import builtin, control
from ppl.runtime.run import current
from ppl.runtime.values import (
    PRIMITIVES,
    Function,
    Value,
    check_length,
    describe,
    mismatch,
    require_object,
    to_string,
)
from ppl.source import Address

OWN_OPTIONS = ("family", "link", "priors", "center", "levels")
# Options of brms and bambi that ppl lacks, each with a hint on what to write instead.
_OTHERS_OPTIONS = {
    **dict.fromkeys(("iter", "draws"), "samples is the number of draws to keep from each chain"),
    **dict.fromkeys(("warmup", "tune"), "burn is the length of warm-up"),
    **dict.fromkeys(("control", "target_accept"), "write kernel: {NUTS: {targetAccept: 0.95}}"),
    **dict.fromkeys(("cores", "threads", "backend"), "leave it out"),
}
# A family as R would call it: `Gamma()`, `bernoulli("probit")` or `binomial(link = probit)`.
_CALL = re.compile(r"""(\w+)(?:\(\s*(?:link\s*=\s*)?["']?(\w*)["']?\s*\))?""")
_NUMBER_OR_DATE = re.compile(r"\s*[-+$]?[0-9][-+0-9.,:/eET% ]*")


@control("regress", pure=True)
def regress(
    at: Address, formula: Value = None, rows: Value = None, options: Value = None, *_: Value
) -> Fit:
    """Fits a brms formula, such as `'y ~ s(x) + (1 | g), sigma ~ x'`, to an array of objects.

    `options.family` and `options.link` have brms's names, and the default is 'gaussian'.
    `options.priors` has distributions, or strings such as 'normal(0, 1)', under names such as
    `Intercept`, `b`, `b_x`, `sd`, `cor` and `sigma`; the rest are brms's defaults. `options.levels`
    gives columns their levels in order, the baseline first. With `center: false`, the intercept's
    prior is at zero, not at the predictors' means. Other options go to `Infer`, where NUTS is the
    default. The result is a sampled marginal that also has `model`, the function that was fitted,
    and its `source`.
    """
    current().effect("fits a regression")
    if type(formula) is not str:
        raise mismatch("regress", "a formula in quotes first", formula)
    for name in _OTHERS_OPTIONS.keys() & (options if isinstance(options, dict) else ()):
        raise Error(f"regress has no option {name}", hint=_OTHERS_OPTIONS[name])
    given = Options("regress", options, (*OWN_OPTIONS, "method", *sorted(EVERY_OPTION)), at)
    rows, own_levels = read_rows(rows, "regress"), _own_levels(given)
    declared = {name: Declared(*x) for name, x in current().part(Categoricals).among(rows).items()}
    specification = Specification(
        formula,
        *_family_and_link(given),
        read_priors(given.given.get("priors", {})),
        given.flag("center", True),
        declared | own_levels,
    )
    regression = Regression(specification, rows, compile_expression)
    for name in own_levels.keys() - regression.columns:
        hint = suggestion(name, regression.columns)
        raise Error(f"levels names the column {name}, which the formula does not use", hint=hint)
    _warn_of_numbers_as_text(regression, at)
    require_identified(regression)
    settings = {key: value for key, value in given.given.items() if key not in OWN_OPTIONS}
    return sample_regression(at, regression, regression.model(), settings)


def _warn_of_numbers_as_text(regression: Regression, at: Address) -> None:
    """Text is categorical, so each date, or number read as text, would get its own coefficient."""
    for name in regression.predictor_columns():
        column = Variable(COLUMN, (name,))
        if regression.table.values(column).dtype != object or name in regression.table.declared:
            continue
        levels = regression.table.distinct(column)
        count = sum(_NUMBER_OR_DATE.fullmatch(level) is not None for level in levels)
        if (
            count > 12
            and count > 0.8 * len(levels)
            and f"factor({name})" not in regression.specification.formula
        ):
            current().warn(
                f"{name} is text, so each of its {len(levels)} values is a level of a factor. "
                f"Make it a number for one slope, or write factor({name}) if this is meant",
                at,
            )


def compile_expression(code: str) -> Function:
    return LIBRARY.compile(code)


def sample_regression(
    at: Address, regression: Regression, model: Function, settings: dict[str, Value]
) -> Fit:
    settings = {"method": "MCMC"} | settings
    if settings["method"] == "MCMC":
        settings.setdefault("kernel", "NUTS")
    posterior = methods.infer(at, model, settings)
    if not isinstance(posterior, SampledMarginal):
        raise Error(f"regress needs a method that samples, but got {describe(settings['method'])}")
    return Fit(posterior.draws, regression, settings)


def _family_and_link(given: Options) -> tuple[str, str]:
    family, link = given.given.get("family", "gaussian"), given.get("link")
    if type(family) is str and (call := _CALL.fullmatch(family)):
        if call[2] and link not in (None, call[2]):
            raise Error(f"the family {family} has one link, and the option link has another")
        family, link = call[1].lower(), call[2] or link
    family = Options("regress", {"family": family}, ["family"]).choice("family", "", FAMILIES)
    links = FAMILIES[family].links
    return family, Options(f"the family {family}", {"link": link}, ["link"]).choice(
        "link", links[0], links
    )


def _own_levels(given: Options) -> dict[str, Declared]:
    named = require_object(given.given.get("levels", {}), "levels")
    for name, levels in named.items():
        is_plain = type(levels) is list and set(map(type, levels)) <= PRIMITIVES
        if not is_plain or not levels or len(set(levels)) < len(levels):
            raise mismatch(f"levels.{name}", "an array of distinct numbers or strings", levels)
    return {name: Declared(list(levels), is_ordered=True) for name, levels in named.items()}


@builtin("predict")
def predict(fit: Value, rows: Value, options: Value) -> list[SampledMarginal]:
    """For each row, the marginal of a new response under a fit from `regress`.

    The rows are the fit's own if left out. With `mean: true`, it is the expected response, or for
    ranks and categories an object with each level's probability. With `parameter: 'sigma'`, it is
    that parameter of the family. A group that the fit has not seen gets an effect drawn from its
    population; with `groups: false`, no row gets any.
    """
    fit, run = require_fit(fit, "predict"), current()
    given = Options("predict", options, ("mean", "groups", "parameter"))
    run.effect("predicts")
    rows = None if rows is None else read_rows(rows, "predict")
    check_length(len(rows or fit.regression.table.rows) * fit.draws.count)
    is_mean, chains = given.flag("mean"), fit.draws.chains
    prediction = fit.prediction(rows, groups=given.flag("groups", True))
    if "parameter" in given:
        table = prediction.parameter(given.choice("parameter", "", fit.regression.parameter_names))
    elif is_mean and fit.regression.response.has_many_levels:
        names = list(map(to_string, fit.regression.response.levels))
        by_row = zip(*prediction.chances(), strict=True)
        return [
            SampledMarginal(Columns(dict(zip(names, row, strict=True)), chains)) for row in by_row
        ]
    else:
        table = prediction.means() if is_mean else prediction.responses(run.rng.generator)
    return [SampledMarginal(Draws(draws.tolist(), None, chains)) for draws in table]


def require_fit(fit: Value, who: str) -> Fit:
    if not isinstance(fit, Fit):
        raise mismatch(who, "a fit from regress", fit)
    return fit


def read_rows(rows: Value, who: str) -> list[Value]:
    if type(rows) is not list or not rows:
        raise mismatch(who, "an array of one row or more", rows)
    if not all(issubclass(kind, dict) for kind in set(map(type, rows))):
        place = next(place for place, row in enumerate(rows) if not isinstance(row, dict))
        raise Error(f"{who} expects objects as rows, but rows[{place}] is {describe(rows[place])}")
    return list(rows)


@builtin("polyBasis")
def poly_basis(xs: Value, degree: Value, options: Value) -> list[list[float]]:
    """For each of `xs`, an array of its polynomials from 1 to `degree`, as `poly` in a formula.

    They are orthonormal over `xs`, unless `raw: true` asks for plain powers.
    """
    raw = Options("polyBasis", options, ("raw",)).flag("raw")
    numbers = _numbers("polyBasis", xs, degree)
    return bases.polynomials(numbers, degree, "polyBasis", raw)(numbers).tolist()


@builtin("smoothBasis")
def smooth_basis(xs: Value, k: Value) -> list[list[float]]:
    """For each of `xs`, an array of the k - 1 curves of a thin plate spline, as `s` in a formula.

    The last is a straight line. Give the others coefficients that share one Gaussian prior, whose
    scale sets how much the spline bends. k is 10 if left out.
    """
    k = SMOOTH_SIZE if k is None else k
    numbers = _numbers("smoothBasis", xs, k)
    return bases.thin_plate(numbers, k, "smoothBasis")(numbers).tolist()


def _numbers(who: str, xs: Value, size: Value) -> np.ndarray:
    is_numeric = type(xs) is list and set(map(type, xs)) <= {float, bool}
    if not is_numeric or not (abs(numbers := np.array(xs, float)) < 1e100).all():
        raise mismatch(who, "an array of finite numbers", xs)
    if type(size) is not float:
        raise mismatch(who, "a number after the array", size)
    return numbers
