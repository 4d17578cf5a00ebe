"""Reads priors as brms writes them: 'normal(0, 1)', or 'prior(normal(0, 1), class = b)'."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature

from ppl.analysis.regression.syntax import parse, variable_of
from ppl.analysis.regression.table import Table
from ppl.analysis.regression.variables import COLUMN, CONSTANT, OPERATIONS, Variable
from ppl.distributions.base import Distribution
from ppl.distributions.continuous import Beta, Exponential, Gamma, Gaussian, Uniform
from ppl.distributions.lines import Cauchy, ImproperUniform, Laplace, StudentT
from ppl.distributions.listed import Delta
from ppl.distributions.ordinal import Logistic
from ppl.distributions.positive import InverseGamma, LogNormal, Pareto, Weibull
from ppl.distributions.truncated import Truncated
from ppl.errors import Error, suggestion
from ppl.maths.functions import divide

# An LKJ prior is just its eta, since its size depends on the formula.
Prior = Distribution | float

# Stan's names and order of arguments.
DISTRIBUTIONS: dict[str, Callable[..., Prior]] = {
    "normal": lambda mu, sigma: Gaussian(mu, sigma),
    "std_normal": lambda: Gaussian(0.0, 1.0),
    "student_t": lambda nu, mu, sigma: StudentT(nu, mu, sigma),
    "cauchy": lambda mu, sigma: Cauchy(mu, sigma),
    "double_exponential": lambda mu, sigma: Laplace(mu, sigma),
    "logistic": lambda mu, sigma: Logistic(mu, sigma),
    "uniform": lambda lower, upper: Uniform(lower, upper),
    "exponential": lambda rate: Exponential(rate),
    "gamma": lambda shape, rate: Gamma(shape, divide(1.0, rate)),
    "inv_gamma": lambda shape, scale: InverseGamma(shape, scale),
    "chi_square": lambda nu: Gamma(nu / 2, 2.0),
    "lognormal": lambda mu, sigma: LogNormal(mu, sigma),
    "weibull": lambda shape, scale: Weibull(shape, scale),
    "pareto": lambda least, shape: Pareto(shape, least),
    "beta": lambda a, b: Beta(a, b),
    "lkj": lambda eta: eta,
    "lkj_corr_cholesky": lambda eta: eta,
    "constant": lambda value: Delta(value),
}


def read_prior(text: str) -> Prior:
    """As in brms, the empty string is a flat prior."""
    return _distribution(_read(text)) if text.strip() else ImproperUniform()


def read_statements(text: str) -> list[tuple[str, Prior]]:
    """Calls of `prior`, joined by + or by `c`. Each comes with the name of what it applies to."""
    return _statements(_read(text))


def _read(text: str) -> Variable:
    return variable_of(parse(text, "prior")[0])


def _distribution(call: Variable) -> Prior:
    if call.kind == CONSTANT and type(call.parts[0]) is str:
        return read_prior(call.parts[0])
    if call.kind not in DISTRIBUTIONS:
        hint = suggestion(call.kind, DISTRIBUTIONS) or f"they are {', '.join(DISTRIBUTIONS)}"
        raise Error(f"{call} is not one of the known priors", hint=hint)
    make = DISTRIBUTIONS[call.kind]
    if len(call.parts) != len(names := signature(make).parameters):
        raise Error(f"the prior {call} should be {call.kind}({', '.join(names)})")
    numbers = [_number(part, call) for part in call.parts]
    try:
        return make(*numbers)
    except Error as problem:
        raise Error(f"the prior {call} is out of range: {problem.message}") from None


def _number(part: Variable, call: Variable) -> float:
    if not _is_arithmetic(part):
        raise Error(f"the prior {call} needs plain numbers, but has {part}")
    return float(Table([{}]).numbers(part)[0])


def _is_arithmetic(variable: Variable) -> bool:
    if variable.kind == CONSTANT:
        return type(variable.parts[0]) is float
    is_complete = len(variable.parts) == 1 or not variable.kind.isalnum()
    return variable.kind in OPERATIONS and is_complete and all(map(_is_arithmetic, variable.parts))


def _statements(call: Variable) -> list[tuple[str, Prior]]:
    if call.kind in ("+", "c"):
        return [statement for part in call.parts for statement in _statements(part)]
    if call.kind not in ("prior", "set_prior", "prior_string"):
        hint = f"say what it is for, as in {{b: '{call}'}} or 'prior({call}, class = b)'"
        raise Error(f"the prior {call} is not given to any parameter", hint=hint)
    given = call.arguments("prior class coef group * dpar lb ub")
    if "prior" not in given:
        raise Error(f"{call} needs a distribution first")
    prior = _distribution(given.pop("prior"))
    bounds = [_bound(given.pop(name, None), call) for name in ("lb", "ub")]
    if bounds != [None, None]:
        prior = Truncated(prior, *bounds)
    words = {key: _word(value) for key, value in given.items()}
    return [(_name(words.pop("class", "b"), **words), prior)]


def _bound(part: Variable | None, call: Variable) -> float | None:
    return None if part is None or str(part) in ("Inf", "-Inf", "NA") else _number(part, call)


def _word(variable: Variable) -> str:
    is_text = variable.kind in (COLUMN, CONSTANT) and type(variable.parts[0]) is str
    return variable.parts[0] if is_text else str(variable)


def _name(kind: str, coef: str = "", group: str = "", dpar: str = "") -> str:
    """The key under which `priors` would hold it."""
    inner = "_".join(filter(None, [dpar, coef]))
    if kind == "Intercept" and coef:
        return f"Intercept[{coef}]"
    if group:
        return f"{'cor' if kind == 'L' else kind}_{group}{inner and '__'}{inner}"
    return "_".join(filter(None, ["cor" if kind == "L" else kind, inner]))
