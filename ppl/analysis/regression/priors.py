"""Each parameter's prior: the user's most specific one, or else brms's default."""

from __future__ import annotations

from math import inf

import numpy as np

from ppl.analysis.regression.design import Coefficient, Design, Effects, Smooth
from ppl.analysis.regression.families import LINKS, Parameter
from ppl.analysis.regression.prior_strings import Prior, read_prior, read_statements
from ppl.analysis.regression.response import Response
from ppl.distributions.base import Distribution, Scalar
from ppl.distributions.continuous import Gaussian
from ppl.distributions.lines import ImproperUniform, StudentT
from ppl.distributions.listed import Delta
from ppl.distributions.positive import HalfGaussian
from ppl.distributions.truncated import Truncated
from ppl.errors import Error, suggestion
from ppl.runtime.values import Value, format_number, mismatch, require_object

_LEAST_SCALE = 2.5


def read_priors(given: Value) -> dict[str, Prior]:
    """An object of distributions or strings, or brms's `prior()` calls in one string or several."""
    if type(given) is str or (type(given) is list and set(map(type, given)) <= {str}):
        found: dict[str, Prior] = {}
        for text in [given] if type(given) is str else given:
            for name, prior in read_statements(text):
                if found.setdefault(name, prior) is not prior:
                    raise Error(f"there are two priors for {name}")
        return found
    named = require_object(given, "priors").items()
    return {name: _as_prior(prior) for name, prior in named if prior is not None}


def _as_prior(value: Value) -> Prior:
    if isinstance(value, Distribution) and value.name == "LKJ":
        return value.field("params")["eta"]
    return read_prior(value) if type(value) is str else value


class Priors:
    def __init__(self, given: dict[str, Prior], response: Response, link: str) -> None:
        self.given = given
        self.response = response
        self.link = link
        self._known: dict[str, None] = {}
        self._scale = self._typical(link)[1]

    def _typical(self, link: str) -> tuple[float | None, float]:
        """The response's median, and its MAD or 2.5, on a link's scale if brms uses the link."""
        apply = LINKS["log" if self.response.family.is_of_logs else link].apply
        if apply is None:
            return None, _LEAST_SCALE
        with np.errstate(all="ignore"):
            linked = apply(self.response.y)
            median = float(np.median(linked))
            deviation = 1.4826 * float(np.median(abs(linked - median)))
        if not np.isfinite(deviation):
            return 0.0, _LEAST_SCALE
        return round(median, 1), max(_LEAST_SCALE, round(deviation, 1))

    def intercept(
        self, design: Design, parameter: Parameter | None, place: int = 0
    ) -> Distribution:
        """`place` counts an ordinal model's thresholds from 1."""
        names = [f"Intercept[{place}]"] * bool(place) + self._classes("Intercept", design)
        if own := self._scalar(*names, may_be_constant=not place):
            return own
        if parameter is None:
            median = self._typical(self.link)[0]
            offset = float(design.offset(design.table).mean())
            return StudentT(3.0, 0.0 if median is None else median - offset, self._scale)
        if parameter.intercept_prior:
            return _default(parameter.intercept_prior)
        return StudentT(3.0, 0.0, self._typical(parameter.link)[1])

    def coefficient(
        self, design: Design, coefficient: Coefficient, kind: str = "b"
    ) -> Distribution:
        names = [f"{kind}_{coefficient.name}", f"b_{coefficient.name}"]
        names += [] if coefficient.parts else self._classes("Intercept", design)
        return self._scalar(*names, *self._classes("b", design)) or ImproperUniform()

    def parameter(self, parameter: Parameter) -> Distribution:
        default = _default(parameter.prior) if parameter.prior else StudentT(3.0, 0.0, self._scale)
        own = self._scalar(parameter.name)
        return _within(own or default, parameter.name, parameter.low, parameter.high)

    def group_scale(
        self, design: Design, effects: Effects, coefficient: Coefficient
    ) -> Distribution:
        of_group = self._classes(f"sd_{effects.group}", design, "__")
        return self._spread(effects.sd_name(coefficient), *of_group, *self._classes("sd", design))

    def smooth_scale(self, design: Design, smooth: Smooth) -> Distribution:
        return self._spread(f"sds_{smooth.name}", *self._classes("sds", design))

    def correlation(self, effects: Effects) -> float:
        """The eta of an LKJ distribution."""
        name, own = self._find(f"cor_{effects.group}", "cor")
        eta = 1.0 if own is None else own
        if type(eta) is not float or not 0 < eta < inf:
            raise mismatch(f"the prior {name}", "an LKJ distribution, or its eta", own)
        return eta

    def refuse_unknown(self) -> None:
        for name in self.given:
            if name not in self._known:
                hint = suggestion(name, self._known) or f"it has {', '.join([*self._known][:12])}"
                if name == "b_Intercept" and "Intercept" in self._known:
                    hint = "name it Intercept, at the predictors' means, or add {center: false}"
                elif f"Intercept_{name}" in self._known:
                    hint = f"{name} has a formula, so give priors to Intercept_{name} and b_{name}"
                raise Error(f"this model has no parameter {name} to put a prior on", hint=hint)

    @staticmethod
    def _classes(kind: str, design: Design, joint: str = "_") -> list[str]:
        """The names under which a prior for this design may be given, the most specific first.

        A plain class such as `b` covers the mean and each category's mean, but no other parameter.
        """
        own = [f"{kind}{joint}{design.parameter}"] if design.parameter else []
        return own + [kind] * (design.parameter[:2] in ("", "mu"))

    def _spread(self, *names: str) -> Distribution:
        return _within(self._scalar(*names) or StudentT(3.0, 0.0, self._scale), names[0], 0.0, inf)

    def _find(self, *names: str) -> tuple[str, Value]:
        """The first prior that was given under any of these names."""
        self._known |= dict.fromkeys(names)
        return next(((name, self.given[name]) for name in names if name in self.given), ("", None))

    def _scalar(self, *names: str, may_be_constant: bool = True) -> Distribution | None:
        name, own = self._find(*names)
        is_constant = may_be_constant and isinstance(own, Delta) and type(own.v) is float
        if not (own is None or is_constant or (isinstance(own, Scalar) and own.continuous)):
            hint = "write 'normal(0, 1)', or as in a model, Gaussian({mu: 0, sigma: 1})"
            raise mismatch(f"the prior {name}", "a continuous distribution of a number", own, hint)
        return own


def _default(text: str) -> Distribution:
    prior = read_prior(text)
    assert isinstance(prior, Distribution)
    return prior


def _within(prior: Value, name: str, low: float, high: float) -> Distribution:
    """A prior, cut down to the values that its parameter can take."""
    ends = (
        (prior.v, prior.v) if isinstance(prior, Delta) else (prior.support.low, prior.support.high)
    )
    if ends[1] <= low or ends[0] >= high:
        allowed = f"above {format_number(low)}" + f" and below {format_number(high)}" * (high < inf)
        raise Error(f"{name} must be {allowed}, but its prior has no such value")
    if type(prior) is Gaussian and prior.mu == low == 0 and high == inf:
        return HalfGaussian(prior.sigma)
    bounds = low if ends[0] < low else None, high if ends[1] > high else None
    return prior if bounds == (None, None) else Truncated(prior, *bounds)
