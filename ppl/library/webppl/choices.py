"""Making random choices, and weighting them."""

from __future__ import annotations

from functools import lru_cache
from math import inf

from ppl.distributions.base import Distribution
from ppl.distributions.counts import Bernoulli, RandomInteger
from ppl.errors import Error, suggestion
from ppl.library.registry import control
from ppl.library.symbolic.adapters import by_cases, checked
from ppl.maths.functions import equal, where
from ppl.maths.symbolic import Formula, Opaque, Symbolic, Undecided
from ppl.runtime.calls import Capture, Step
from ppl.runtime.members import index
from ppl.runtime.run import current
from ppl.runtime.values import (
    Function,
    Host,
    Value,
    describe,
    is_function,
    mismatch,
    require_array,
    require_object,
    truth,
)
from ppl.source import Address

SAMPLE_OPTIONS = ("driftKernel", "init", "guide", "noAutoGuide", "reparam")
FAIR_COIN = Bernoulli(0.5)


def not_a_distribution(who: str, value: Value) -> Exception:
    hint = "gaussian(0, 1) draws a number; Gaussian({mu: 0, sigma: 1}) is a distribution"
    if callable(value):
        hint = "Infer(f) turns a function into a distribution"
    return mismatch(who, "a distribution", value, hint)


@control("sample", "Distribution#sample")
def sample(at: Address, dist: Value = None, options: Value = None, *_: Value) -> Value:
    """Draws from `dist`, as a choice that inference sees.

    For MCMC, `options.driftKernel` is a function from the present value to a distribution of
    proposals, and `options.init` is the value to start from. `options.guide` is for optimisation.
    """
    if not isinstance(dist, Distribution):
        if isinstance(dist, Opaque):
            return dist.split(lambda case: sample(at, case, options))
        raise not_a_distribution("sample", dist)
    if options is not None:
        for name in require_object(options, "sample"):
            if name not in SAMPLE_OPTIONS:
                raise Error(f"sample has no option {name}", hint=suggestion(name, SAMPLE_OPTIONS))
    return current().handler.sample(at, dist, options)


@control("$sampleToMatch")
def sample_to_match(at: Address, dist: Value = None, wanted: Value = None, *_: Value) -> Value:
    """A draw that the next condition will compare with `wanted`. See compiler/matching.py."""
    if isinstance(dist, Distribution) and (type(wanted) is float or type(wanted) is str):
        return current().handler.sample_to_match(at, dist, wanted)
    return sample(at, dist)


@control("observe")
def observe(
    at: Address, dist: Value = None, value: Value = None, options: Value = None, *_: Value
) -> Value:
    """Weights the execution by the probability of `value` under `dist`, and returns the value.

    With no value, it draws one.
    """
    if not isinstance(dist, Distribution):
        if isinstance(dist, Opaque):
            return dist.split(lambda case: observe(at, case, value, options))
        if isinstance(value, Distribution):
            raise mismatch("observe", "a distribution", dist, "write observe(dist, value)")
        raise not_a_distribution("observe", dist)
    run = current()
    if value is None:
        if hint := run.explain_miss():
            raise Error("the observed value is undefined, because of a misspelt field", hint=hint)
        return sample(at, dist, options)
    if type(value) is not float and isinstance(value, Opaque):
        return value.split(lambda case: observe(at, dist, case, options))
    execution = run.execution
    replacement = execution.store.get(_REPLACEMENT)
    if replacement is not None and replacement.depth == run.depth:
        position = execution.store[_POSITION]
        execution.write_store(_POSITION, position + 1.0)
        if replacement.data is not None:
            if (value := index(replacement.data, position)) is None:
                raise Error("the model makes more observations than were simulated for it")
        elif equal(position, replacement.held_out):
            execution.write_store(HELD_OUT, dist.log_likelihood(value))
            return value
    try:
        # A handler that simulates the data gives back what it drew.
        simulated = run.handler.observe(at, dist, value)  # type: ignore[func-returns-value]
    except Capture as capture:
        capture.frames.append((_GIVE, at, (value,)))
        raise
    return value if simulated is None else simulated


_GIVE = Step(lambda at, _, value: value)

# Keys of the store, which forks and merges with the execution on every engine. Each starts with a
# lone surrogate, so that it cannot clash with a field of the program's `globalStore`.
_REPLACEMENT, _POSITION = "\ud800replacement", "\ud800position"
HELD_OUT = "\ud800heldOut"


class _Replacement(Host):
    kind = "Replacement"

    def __init__(self, data: list[Value] | None, depth: int, held_out: float = -1.0) -> None:
        self.data, self.depth, self.held_out = data, depth, held_out


def _replace(data: list[Value] | None, held_out: float = -1.0) -> None:
    run = current()
    run.execution.write_store(_REPLACEMENT, _Replacement(data, run.depth, held_out))
    run.execution.write_store(_POSITION, 0.0)


def hold_out(position: float) -> None:
    """From here on, the observation at this position gives no weight. Its score is stored."""
    _replace(None, position)


def with_data(model: Function, data: list[Value]) -> Function:
    """A model whose `observe` calls see `data`, in order, except inside nested inference."""

    def replaced(at: Address, *_: Value) -> Value:
        _replace(data)
        return model(at)

    return replaced


@control("factor")
def factor(at: Address, score: Value = None, *_: Value) -> None:
    """Adds `score` to the execution's log probability."""
    if type(score) is not float or not score < inf:
        if isinstance(score, Opaque):
            return score.split(lambda case: factor(at, case))
        if not isinstance(score, Formula) or score.boolean:
            hint = "for a test, use condition" if isinstance(score, bool | Formula) else None
            raise Error(f"factor expects a log weight, but got {describe(score)}", hint=hint)
    return current().handler.factor(at, score)


@control("condition")
def condition(at: Address, test: Value = None, *_: Value) -> None:
    """Rules out the execution unless `test` holds."""
    if type(test) is bool:
        return current().handler.factor(at, 0.0 if test else -inf)
    if isinstance(test, Distribution) or is_function(test):
        hint = "call the function" if is_function(test) else "sample(d) draws from a distribution"
        raise mismatch("condition", "a test", test, hint)
    run = current()
    if run.tracer is not None and isinstance(test, Symbolic):
        # A hard condition is a jump in the density that gradients miss, even in nested inference.
        run.tracer.has_walls = True
    return run.handler.factor(at, where(truth(test), 0.0, -inf))


@control("flip")
def flip(at: Address, p: Value = None, *_: Value) -> Value:
    """`true` with probability `p`, which is 0.5 if left out."""
    try:
        coin = FAIR_COIN if p is None else Bernoulli(p)
    except Undecided as undecided:
        return by_cases(at, flip, [p], undecided.value)
    return current().handler.sample(at, coin, None)


@control("uniformDraw")
def uniform_draw(at: Address, items: Value = None, *_: Value) -> Value:
    """One of the items, each as likely as the next."""
    if type(items) is not list:
        return _checked_draw(at, items)
    if not items:
        return None
    try:
        position = current().handler.sample(at, _positions(len(items)), None)
    except Capture as capture:
        capture.frames.append((_PICK, at, (items,)))
        raise
    return items[int(position)] if type(position) is float else index(items, position)


def _candidates(items: Value, who: str) -> list[Value]:
    return require_array(items.get("vs") if isinstance(items, dict) else items, who)


_checked_draw = checked(uniform_draw, "uniformDraw", {"items": _candidates})
_positions = lru_cache(256)(lambda count: RandomInteger(float(count)))
_PICK = Step(lambda at, position, items: items[int(position)])
