"""The few parts of ppl's runtime that look inside Python, and so need a version for the machine."""

from __future__ import annotations

import math
from math import copysign
from typing import Any, final

from ppl.distributions.base import Distribution, Scalar
from ppl.machine.core import tables
from ppl.machine.core.builtins import STAND_INS, stands_in_for
from ppl.machine.core.intrinsics import (
    apart,
    ask_python,
    bits,
    checked,
    in_python,
    llvm,
    load,
    value_of,
)
from ppl.machine.core.sequences import item_at, put_at
from ppl.machine.core.support import copy_of
from ppl.machine.core.words import cell_of, read, read_state, resize, size_of
from ppl.machine.layout import CALL_PURE, CAPTURED, DESCRIPTOR, IS_PROGRAM, MISSING, NAME, RUN
from ppl.runtime import cache, calls, execution, keys, late, members, run
from ppl.runtime.engine import stays_in_python
from ppl.runtime.places import Places
from ppl.runtime.rng import Rng
from ppl.runtime.run import Run

MOST_ANSWERS = 20_000
CURRENT = run.current
# Nothing is traced or differentiated here.
CONSTANT_FIELDS: dict[tuple[type, str], Any] = {(Run, "tracer"): None, (Run, "symbolic"): False}
STAND_INS.update({execution.first_entries: tables.first_entries, cache.first_key: tables.first_key})


def current() -> Any:
    return read_state(RUN)


@stands_in_for(BaseException.with_traceback)
def itself(exception: Any, traceback: Any) -> Any:
    return exception


@stands_in_for(math.pow)
def power(x: float, y: float) -> float:
    """C's gives NaN or an infinity where Python's raises."""
    return x**y


@stands_in_for(calls.stacked)
def stacked(frames: Any, stack: object) -> Any:
    """A tuple of three has room for a fourth item, so each frame can become its own link."""
    for i in range(size_of(frames) - 1, -1, -1):
        put_at(frame := item_at(frames, i), 3, stack)
        resize(frame, 1)
        stack = frame
    return stack


@stands_in_for(Places.of)
def place_of(places: Any, at: object) -> int:
    """A tuple keeps its hash, so that of an address takes one step."""
    return tables.hash_of(at)


@stands_in_for(Places.forget_addresses, Places.__init__)
def nothing(places: Any) -> None:
    pass


@stays_in_python
def with_parameters(cls: Any, values: Any) -> Any:
    """Where the class is known, the translator writes this out."""
    return cls.unchecked(*values)


@stands_in_for(vars(Scalar)["unchecked"].__func__)
def unchecked(cls: Any, *values: Any) -> Any:
    return with_parameters(cls, values)


@stays_in_python
def parameters_of(dist: Any) -> Any:
    """Where the class is known, the translator writes this out too."""
    return Distribution.contents(dist)


@stands_in_for(Distribution.contents)
def contents(dist: Any) -> Any:
    return list(parameters_of(dist))


@final
class Asked:
    """What Python has told the machine: each class's methods, and pure functions' results."""

    def __init__(self) -> None:
        self.methods: dict[type, dict[str, Any]] = {}
        self.answers: dict[object, dict[object, Any]] = {}


@stands_in_for(members.find_method)
def find_method(owner: Any, name: str) -> Any:
    """Python is asked once for each method. Every read of a missing field comes here too."""
    asked: Asked = current().part(Asked)
    cls = type(owner)
    methods = asked.methods.get(cls)
    if methods is None:
        methods = asked.methods[cls] = dict.fromkeys(members.method_names(cls))
    if name in methods and methods[name] is None:
        methods[name] = members.builtin_method(cls, name)
    return methods.get(name)


@apart
def answer(function: Any, args: Any) -> Any:
    """The result of a function that is `asked_once`."""
    answers = current().part(Asked).answers.setdefault(function, {})
    # Zero and its negative make one key, so the sign goes in too.
    key = tuple([(keys.key_of(arg), type(arg) is float and copysign(1.0, arg)) for arg in args])
    if key not in answers:
        if len(answers) >= MOST_ANSWERS:
            answers.clear()
        answers[key] = value_of(checked(ask_python(CALL_PURE, bits(function), bits(args), 0)))
    return copy_of(answers[key])


def _about(function: object) -> int:
    return load(cell_of(function), DESCRIPTOR)


@stands_in_for(keys.is_compiled)
def is_program(function: object) -> bool:
    return callable(function) and load(_about(function), IS_PROGRAM) != 0


def name_of(thing: object) -> Any:
    return read(_about(thing), NAME) if callable(thing) else in_python(getattr, thing, "__name__")


@stands_in_for(late.free_variables)
def free_variables(function: object) -> list[Any]:
    cell = cell_of(function) + 8 * CAPTURED
    return [read(cell, i) for i in range(size_of(function)) if load(cell, i) != MISSING]


def _sampler(name: str, *parameters: str) -> Any:
    given = ", ".join(["i64 %stream", *(f"double %{each}" for each in parameters)])
    kinds = ", ".join(["i64", *["double"] * len(parameters)])
    call = f"%result = call double @ppl_import_{name}({given})"
    return llvm(call, declares=f"declare double @ppl_import_{name}({kinds})")


@_sampler("uniform")
def _uniform(stream: int) -> float: ...


@_sampler("normal")
def _normal(stream: int) -> float: ...


@_sampler("exponential")
def _exponential(stream: int) -> float: ...


@_sampler("gamma", "shape")
def _gamma(stream: int, shape: float) -> float: ...


@llvm(
    "%result = call i64 @ppl_import_poisson(i64 %stream, double %mean)",
    declares="declare i64 @ppl_import_poisson(i64, double)",
)
def _poisson(stream: int, mean: float) -> int: ...


# numpy wants room to keep its set-up, whose first field says whether it is filled.
@llvm(
    "%room = alloca [32 x i64]",
    "store i64 0, ptr %room",
    "%result = call i64 @ppl_import_binomial(i64 %stream, double %p, i64 %trials, ptr %room)",
    declares="declare i64 @ppl_import_binomial(i64, double, i64, ptr)",
)
def _binomial(stream: int, p: float, trials: int) -> int: ...


@stands_in_for(Rng.uniform)
def uniform(rng: Rng) -> float:
    return _uniform(rng.address)


@stands_in_for(Rng.normal)
def normal(rng: Rng) -> float:
    return _normal(rng.address)


@stands_in_for(Rng.exponential)
def exponential(rng: Rng) -> float:
    return _exponential(rng.address)


@stands_in_for(Rng.gamma)
def gamma(rng: Rng, shape: float) -> float:
    return _gamma(rng.address, shape)


@stands_in_for(Rng.poisson)
def poisson(rng: Rng, mean: float) -> float:
    return float(_poisson(rng.address, mean))


@stands_in_for(Rng.binomial)
def binomial(rng: Rng, trials: float, p: float) -> float:
    return float(_binomial(rng.address, p, int(trials)))
