"""Gives each distribution its constructor, `Gaussian`, and its drawing function, `gaussian`."""

from __future__ import annotations

from ppl.distributions.base import Distribution
from ppl.distributions.constraints import entries_of
from ppl.distributions.continuous import Beta, Exponential, Gamma, Gaussian, Uniform
from ppl.distributions.counts import Bernoulli, Binomial, Poisson, RandomInteger
from ppl.distributions.listed import Categorical, Delta, Discrete
from ppl.distributions.vectors import Dirichlet
from ppl.library.registry import REGISTRY, Builtin, builtin
from ppl.library.symbolic.adapters import by_cases
from ppl.maths import Real
from ppl.maths.symbolic import Undecided
from ppl.runtime.engine import ON_MACHINE
from ppl.runtime.run import current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Function, Value, mismatch, to_string
from ppl.source import Address


def _shared(cls: type[Distribution]) -> Function:
    """A constructor that reuses its work when it is given the same one or two arrays again."""
    has_values = len(cls.parameters) == 2

    def make(weights: Value = None, values: Value = None) -> Distribution:
        if ON_MACHINE:
            return cls(weights, values) if has_values else cls(weights)
        identity = (id(weights.entries), weights.shape) if type(weights) is Tensor else id(weights)
        run, key = current(), (cls, identity, id(values))
        if (known := run.dependencies.derived.get(key)) is not None:
            # Another object with the same state, so that `===` can still tell them apart.
            twin = object.__new__(cls)
            twin.__dict__ = known[0].__dict__
            return twin
        dist = cls(weights, values) if has_values else cls(weights)
        run.dependencies.derive(key, (dist, weights, values), len(values or entries_of(weights)))
        return dist

    return make


def expose(cls: type[Distribution], drawing_name: str | None = None, *, draws: bool = True) -> None:
    name, count = cls.name, len(cls.parameters)
    lower = drawing_name or name[0].lower() + name[1:]
    listed = ", ".join(order := tuple(cls.parameters))
    names, (first, last) = set(order), (order[0], order[-1]) if count in (1, 2) else (None, None)
    make: Function = _shared(cls) if cls in (Discrete, Categorical, Dirichlet) else cls

    def from_record(record: dict[str, Value]) -> Distribution:
        if not names.issuperset(record):
            return cls.from_record(record)
        return make(*[record.get(key) for key in order])

    def construct(at: Address, record: Value = None, *_: Value) -> Value:
        try:
            if type(record) is dict and len(record) == count and first in record and last in record:
                return make(record[first], record[last]) if count == 2 else make(record[first])
            if isinstance(record, dict) or (record is None and not count):
                return from_record(record or {})
            hint = f"write {name}({{{listed}}}) for the distribution"
            hint += f", or {lower}({listed}) for a draw" * draws
            raise mismatch(name, "an object of parameters", record, hint)
        except Undecided as undecided:
            return by_cases(at, construct, [record], undecided.value)

    def from_arguments(*args: Value) -> Distribution:
        return from_record(args[0]) if args and isinstance(args[0], dict) else make(*args[:count])

    def draw(at: Address, *args: Value) -> Value:
        try:
            in_order = 0 < len(args) == count and type(args[0]) is float
            dist = make(*args) if in_order else from_arguments(*args)
        except Undecided as undecided:
            return by_cases(at, draw, list(args), undecided.value)
        return current().handler.sample(at, dist, None)

    rules = "".join(f"\n- `{key}`: {rule.description}" for key, rule in cls.parameters.items())
    doc = "\n".join(line.strip() for line in f"{cls.__doc__}\n{rules}".splitlines())
    REGISTRY[name] = Builtin(name, construct, f"{name}({{{listed}}})", doc, "distributions")
    if not draws:
        return
    doc = f"Draws from `{name}`. The parameters may also come in one object."
    REGISTRY[lower] = Builtin(lower, draw, f"{lower}({listed})", doc, "distributions", pure=False)


for _everyday in (
    *(Gaussian, Uniform, Exponential, Gamma, Beta, Dirichlet),
    *(Bernoulli, Binomial, Poisson, RandomInteger, Discrete, Categorical, Delta),
):
    expose(_everyday)


@builtin("$newUrn")
def new_urn() -> str:
    """A fresh field of the store."""
    execution, counter = current().execution, "$urn"
    count = (execution.read_store(counter) or 0.0) + 1.0
    return counter + to_string(execution.write_store(counter, count))


@builtin("$weights")
def weights(counts: Value) -> list[Real]:
    return list(entries_of(Discrete(counts).ps))
