"""Each parameter's prior, as source: the user's most specific one, or else brms's default."""

from __future__ import annotations

import numpy as np

from ppl.analysis.regression.variables import literal
from ppl.distributions.base import Distribution, Scalar
from ppl.distributions.continuous import Gaussian
from ppl.errors import Error, suggestion
from ppl.runtime.values import Value, mismatch

FLAT = "ImproperUniform({})"
_FAMILY_DEFAULTS = {
    "nu": "Truncated({dist: Gamma({shape: 2, scale: 10}), lower: 1})",
    "shape": "InverseGamma({shape: 0.4, scale: 0.3})",
}


class Priors:
    """Each method takes the names by which a prior may be given, the most specific first."""

    def __init__(self, given: dict[str, Value], link: str, y: np.ndarray, offset: float) -> None:
        self.given = {name: prior for name, prior in given.items() if prior is not None}
        self._known: dict[str, None] = {}
        self.location, self.scale = -offset, 2.5
        if link != "logit":
            linked = np.log(np.where(y == 0, 0.1, y)) if link == "log" else y
            median = float(np.median(linked))
            self.location += round(median, 1)
            self.scale = max(2.5, round(1.4826 * float(np.median(abs(linked - median))), 1))

    def intercept(self) -> str:
        own = self._scalar("Intercept")
        return _code(own) if own else self._student(self.location)

    def coefficient(self, *names: str) -> str:
        own = self._scalar(*names)
        return _code(own) if own else FLAT

    def positive(self, *names: str) -> str:
        own = self._scalar(*names)
        if own is None:
            return _FAMILY_DEFAULTS.get(names[0]) or _positive_half(self._student(0.0))
        if type(own) is Gaussian and own.mu == 0:
            return f"HalfGaussian({{sigma: {literal(own.sigma)}}})"
        return _code(own) if own.support.low >= 0 else _positive_half(_code(own))

    def correlation(self, size: int, *names: str) -> str:
        name, own = self._find(names)
        is_lkj = isinstance(own, Distribution) and own.name == "LKJ"
        eta = 1.0 if own is None else own.eta if is_lkj else own
        if type(eta) is not float or not 0 < eta < np.inf:
            raise mismatch(f"the prior {name}", "an LKJ distribution, or its eta", own)
        return f"LKJ({{n: {size}, eta: {literal(eta)}}})"

    def refuse_unknown(self) -> None:
        for name in self.given:
            if name not in self._known:
                hint = suggestion(name, self._known) or f"it has {', '.join([*self._known][:12])}"
                if name == "b_Intercept" and "Intercept" in self._known:
                    hint = "name it Intercept, at the predictors' means, or add {center: false}"
                raise Error(f"this model has no parameter {name} to put a prior on", hint=hint)

    def _student(self, location: float) -> str:
        return f"StudentT({{df: 3, location: {literal(location)}, scale: {literal(self.scale)}}})"

    def _find(self, names: tuple[str, ...]) -> tuple[str, Value]:
        self._known |= dict.fromkeys(names)
        return next(((name, self.given[name]) for name in names if name in self.given), ("", None))

    def _scalar(self, *names: str) -> Scalar | None:
        name, own = self._find(names)
        if own is not None and not (isinstance(own, Scalar) and own.continuous):
            hint = "write it as in a model: Gaussian({mu: 0, sigma: 1})"
            raise mismatch(f"the prior {name}", "a continuous distribution of a number", own, hint)
        return own


def _positive_half(code: str) -> str:
    return f"Truncated({{dist: {code}, lower: 0}})"


def _code(value: Value) -> str:
    if type(value) is float:
        return literal(value)
    if not isinstance(value, Scalar):
        raise mismatch("a prior", "parameters that are numbers", value)
    fields = [f"{name}: {_code(part)}" for name, part in value.field("params").items()]
    return f"{value.name}({{{', '.join(fields)}}})"
