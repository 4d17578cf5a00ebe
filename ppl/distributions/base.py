"""What every distribution provides, and the two ways to define one.

A `Scalar` is one random number. A `Compound`, such as a Dirichlet, is assembled from scalars, so
that inference only ever meets scalar choices.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache
from math import inf, nan
from typing import Any, ClassVar, Self

from ppl.distributions.constraints import REFUSED, Constraint, Omissible, Range
from ppl.distributions.constructors import add_constructor
from ppl.distributions.supports import REALS, Integers, Support
from ppl.errors import Error, suggestion
from ppl.maths import linear
from ppl.maths.functions import all_of, equal, exp, square, times, where
from ppl.maths.symbolic import Formula, Op, Opaque, Real, Symbolic, Truth, Undecided
from ppl.runtime.keys import key_of
from ppl.runtime.printing import inspect
from ppl.runtime.rng import Primitives
from ppl.runtime.run import current
from ppl.runtime.values import Host, Value, check_length, describe, to_number

Outcomes = list[tuple[Value, Real]]
# What it costs to list one outcome, in function calls.
LISTING = 5


class Distribution(Host):
    """A subclass declares its parameters as annotated fields, in the order of its drawing function.

    Its docstring is its entry in the reference. Its methods must work on symbolic parameters, so
    they use `ppl.maths` in place of `math` and `if`.
    """

    kind = "Distribution"
    name: ClassVar[str]
    parameters: ClassVar[dict[str, Constraint]] = {}
    # What `consistent` requires, for the error message.
    requirement: ClassVar[str] = ""
    has_optional: ClassVar[bool] = False
    continuous = True
    is_compound = False
    # False for a flat prior, whose `draw_coordinate` only offers a place for a chain to start.
    proper = True
    has_mean_formula = False
    # Its values and their probabilities, once `expectation` has asked.
    table: Value = None

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        cls.has_mean_formula = cls.mean is not Distribution.mean
        declared = {
            name: annotation.__metadata__[0]
            for name, annotation in cls.__annotations__.items()
            if hasattr(annotation, "__metadata__")
        }
        if declared:
            cls.parameters = declared
            cls.has_optional = any(isinstance(rule, Omissible) for rule in declared.values())
            add_constructor(cls, cls.consistent is not Distribution.consistent)

    def __init__(self, *values: Any) -> None:
        """Takes the parameters in order, and checks them."""

    @classmethod
    def from_record(cls, record: dict[str, Value]) -> Distribution:
        """What `Name({...})` makes."""
        unknown = [name for name in record if name not in cls.parameters]
        try:
            if cls.has_optional and unknown:
                cls._refuse_misspelt(record)
            return cls(*[record.get(name) for name in cls.parameters])
        except Error as error:
            for name in unknown:
                known = f"its parameters are {', '.join(cls.parameters)}"
                error.hint = (
                    f"{cls.name} has no {name}: {suggestion(name, cls.parameters) or known}"
                )
            raise

    @classmethod
    def _refuse_misspelt(cls, record: dict[str, Value]) -> None:
        """An unknown field is harmless, unless it may have been meant for one that is left out."""
        if missing := [name for name in cls.parameters if name not in record]:
            raise Error(f"{cls.name} was given an unknown parameter, and no {' or '.join(missing)}")

    def consistent(self) -> Truth:
        """Whether the parameters agree with each other."""
        return True

    def valid(self) -> Truth:
        """Whether symbolic parameters, which the constructor had to let pass, are in range."""
        pairs = zip(self.parameters.values(), Distribution.contents(self), strict=True)
        holds = [rule.holds(value) for rule, value in pairs]
        return all_of([*holds, self.consistent()])

    def sample(self, rng: Primitives) -> Value:
        raise NotImplementedError

    def score(self, value: Value) -> Real:
        """The log probability or density of any value: -inf off the support."""
        raise NotImplementedError

    def log_likelihood(self, datum: Value) -> Real:
        """The score of an observation, where a value of the wrong type is a mistake."""
        return self.score(datum)

    def outcomes(self) -> Outcomes | None:
        """Each value with its log probability, in WebPPL's order, if there are finitely many."""
        return None

    def peak(self) -> tuple[Value, Real] | None:
        """The mode and its score, where that is known without a table of outcomes."""
        return None

    def mean(self) -> Value:
        """The expectation. By default, a sum over a finite support of numbers."""
        return linear.total([times(p, x) for x, p in self._weighted_numbers("mean")])

    def variance(self) -> Value:
        weighted, mean = self._weighted_numbers("variance"), self.mean()
        return linear.total([times(p, square(x - mean)) for x, p in weighted])

    def _weighted_numbers(self, wanted: str) -> list[tuple[Real, Real]]:
        if (outcomes := self.outcomes()) is None:
            raise Error(f"{self} has no known {wanted}")
        for value, _ in outcomes:
            if not isinstance(value, float | bool | Symbolic):
                message = f"a {wanted} needs numbers, but one value is {describe(value)}"
                raise Error(message, hint="marginalize(d, x => x.field) picks out a number")
        return [(to_number(value), exp(score)) for value, score in outcomes]

    def contents(self) -> list[Value]:
        return [getattr(self, name) for name in self.parameters]

    def field(self, name: str) -> Value:
        if name == "params":
            return {
                k: v for k, v in zip(self.parameters, self.contents(), strict=True) if v is not None
            }
        return {"isContinuous": self.continuous, "meta": {"name": self.name}}.get(name)

    def lacks(self, method: str) -> bool:
        if method != "support":
            return False
        if self.continuous:
            return getattr(self, "support", REALS) is REALS
        return self.outcomes() is None

    def key(self) -> Hashable:
        return self.name, tuple(self.parameters), key_of(self.contents())

    def to_json(self) -> Value:
        outcomes = self.outcomes()
        if outcomes is None:
            return {"name": self.name, "params": self.field("params")}
        return {"probs": [exp(s) for _, s in outcomes], "support": [v for v, _ in outcomes]}

    def describe(self) -> str:
        return f"a {self.name} distribution"

    def __str__(self) -> str:
        return f"{self.name}({inspect(self.field('params'))})"

    def _accept(self, name: str, value: Value) -> Value:
        accepted = self.parameters[name].accept(value)
        if accepted is not REFUSED:
            return accepted
        wanted = self.parameters[name].description
        hint = current().explain_miss() if value is None else None
        if isinstance(value, Distribution):
            hint = "sample(d) draws a number from a distribution"
        shown = describe(value)
        if isinstance(value, list) or getattr(value, "kind", "") == "Tensor":
            shown = " ".join(inspect(value).split())[:120]
        raise Error(f"{self.name} needs {name} to be {wanted}, but got {shown}", hint=hint)

    def _inconsistent(self) -> Error:
        return Error(f"{self.name} needs {self.requirement}, but got {str(self)[:160]}")


class Scalar(Distribution):
    """A subclass gives `support`, `draw` and `log_density`.

    A chain holds each scalar as a coordinate: unconstrained if it is continuous, and otherwise a
    whole number, which for a Categorical is a position.
    """

    # Whether the parameters are all numbers, so that each use can be one node of a graph.
    numeric: ClassVar[bool] = False
    # Whether nearby coordinates mean similar values.
    can_drift = True
    # Whether a draw is a smooth function of the parameters, and of noise that has none.
    pathwise = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        rules = cls.parameters.values()
        cls.numeric = bool(rules) and all(isinstance(rule, Range) for rule in rules)

    @property
    def support(self) -> Support:
        return REALS

    def draw(self, rng: Primitives) -> Real:
        raise NotImplementedError

    def log_density(self, x: Real) -> Real:
        """Meaningful only on the support, but must not raise off it."""
        raise NotImplementedError

    def sample(self, rng: Primitives) -> Value:
        return self.draw(rng)

    def draw_coordinate(self, rng: Primitives) -> Real:
        return self.support.coordinate_of(self.draw(rng))

    def value_at(self, coordinate: Real) -> Value:
        return self.support.value_at(coordinate)

    def coordinate_of(self, value: Value) -> Real:
        return self.support.coordinate_of(to_number(value))

    def coordinate_density(self, u: Real) -> Real:
        support = self.support
        return self.log_density(support.value_at(u)) + support.log_jacobian(u)

    def spread(self) -> tuple[Real, Real] | None:
        """Roughly the location and scale of the coordinate, by which NUTS can standardise it."""
        return None

    def checked_density(self, x: Real) -> Real:
        inside = self.support.contains(x)
        if inside is True:
            return self.log_density(x)
        return -inf if inside is False else where(inside, self.log_density(x), -inf)

    def score(self, value: Value) -> Real:
        if type(value) is not float:
            if isinstance(value, Opaque):
                return value.split(self.score)
            if not self._is_number(value):
                return -inf
            value = to_number(value)
        return self.density_of_number(value)

    def _is_number(self, value: Value) -> bool:
        if isinstance(value, Formula):
            return self.continuous or not value.boolean
        return self.continuous and isinstance(value, bool | str)

    def log_likelihood(self, datum: Value) -> Real:
        if type(datum) is not float or datum != datum:
            if isinstance(datum, Opaque):
                return datum.split(self.log_likelihood)
            number = to_number(datum) if isinstance(datum, bool | str | Formula) else nan
            if number != number or (isinstance(datum, str) and not datum.strip()):
                raise Error(
                    f"an observation of a {self.name} must be a number, but got {describe(datum)}",
                    hint="filter out missing values, and observe an array's items one at a time",
                )
            datum = number
        return self.density_of_number(datum)

    def density_of_number(self, x: Real) -> Real:
        if self.numeric and current().symbolic:
            return self.fused("guarded_density", x)
        return self.checked_density(x)

    def guarded_density(self, x: Real) -> Real:
        """NaN, which native code treats as an error, if the parameters or the value are bad."""
        return where(self.valid() & equal(x, x), self.checked_density(x), nan)

    def fused(self, method: str, *args: Real) -> Real:
        """The result of a method, as a single operation on the parameters and arguments."""
        cls: Any = type(self)
        return _fused(cls, method)(*self.contents(), *args)

    @classmethod
    def unchecked(cls, *values: Real) -> Self:
        dist = cls.__new__(cls)
        vars(dist).update(zip(cls.parameters, values, strict=False))
        return dist


@cache
def _fused(cls: Any, method: str) -> Op:
    count = len(cls.parameters)

    def evaluate(*args: Real) -> Real:
        return getattr(cls.unchecked(*args), method)(*args[count:])

    return Op(f"{cls.__name__}.{method}", evaluate, compound=True)


class Counting(Scalar):
    """A scalar over the whole numbers from 0."""

    continuous = False
    _listed: Outcomes | None = None

    @property
    def support(self) -> Integers:
        raise NotImplementedError

    def draw_coordinate(self, rng: Primitives) -> Real:
        return self.draw(rng)

    def value_at(self, coordinate: Real) -> Value:
        return coordinate

    def coordinate_density(self, u: Real) -> Real:
        return self.checked_density(u)

    def outcomes(self) -> Outcomes | None:
        if self._listed is None:
            self._listed = self.list_outcomes()
        return self._listed

    def list_outcomes(self) -> Outcomes | None:
        high = self.support.high
        if isinstance(high, Symbolic):
            raise Undecided(high)
        if high == inf:
            return None
        count = check_length(int(high) + 1)
        current().work.spend(LISTING * count)
        return [(float(x), self.density_of_number(float(x))) for x in range(count)]


# Makes one of a compound's scalar choices, and gives its value.
Choose = Callable[[Scalar], Value]


class Compound(Distribution):
    """A subclass gives `assemble` and `score`."""

    is_compound = True

    def assemble(self, choose: Choose) -> Value:
        """Build a value from scalar choices, made in an order that only the parameters decide."""
        raise NotImplementedError

    def sample(self, rng: Primitives) -> Value:
        return self.assemble(lambda part: part.sample(rng))


def no_finite_support(dist: Distribution, who: str) -> Error:
    what = "continuous" if dist.continuous else "unbounded"
    return Error(f"{who} needs a finite support, but {dist.name} is {what}")
