"""Values that stand for results not known yet, and the operations that they record."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from math import copysign, inf, nan
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

# A float, or a Formula that stands for one; likewise for a bool. Code written for one kind runs
# on the other, which a union type cannot express.
Real = Any
Truth = Any


class Undecided(Exception):
    """Code needs to know what a symbolic value is. Callers may then try each possibility."""

    def __init__(self, value: Symbolic) -> None:
        self.value = value


class Op:
    """A primitive operation.

    `partials(result, *args)` gives the derivative by each argument (None for zero). A `compound`
    operation's `evaluate` is written with other operations, so it also expands symbolic arguments.
    """

    __slots__ = ("boolean", "compound", "evaluate", "name", "partials", "random")

    def __init__(
        self,
        name: str,
        evaluate: Callable[..., Any],
        partials: Callable[..., Sequence[Real | None]] | None = None,
        *,
        boolean: bool = False,
        compound: bool = False,
        random: bool = False,
    ) -> None:
        self.name = name
        self.evaluate = evaluate
        self.partials = partials
        self.boolean = boolean
        self.compound = compound
        self.random = random

    def __call__(self, *args: Real) -> Real:
        for arg in args:
            if isinstance(arg, Formula):
                return arg.apply(self, args)
        return self.evaluate(*args)


class Symbolic:
    """A value that differs from one execution of a model to the next."""

    __slots__ = ()

    def split(self, then: Callable[[Any], Any]) -> Any:
        """Call `then` on each value that this could be, and merge the results."""
        raise NotImplementedError

    def project(self, part: Callable[[Any], Any]) -> Any:
        """`split`, for a function that only reads a part of the value."""
        return self.split(part)

    def pick(self, items: list[Any]) -> Any:
        """items[self], if there is a quicker way than trying each position."""
        return NotImplemented

    def is_countless(self) -> bool:
        """Whether it has too many values to try each."""
        return False

    def weighted_cases(self) -> list[tuple[Any, Real]]:
        """Each value that this could be, with a log weight: 0 if it is that one, and else -inf."""
        raise NotImplementedError

    def __bool__(self) -> bool:
        raise Undecided(self)

    def __float__(self) -> float:
        raise Undecided(self)


class Opaque(Symbolic):
    """A symbolic value that is not known to be a number or boolean, so must be split to be used."""

    __slots__ = ()


def _binary(op: Op, *, swap: bool = False) -> Callable[[Formula, Real], Real]:
    if swap:
        return lambda self, other: self.apply(op, (other, self))
    return lambda self, other: self.apply(op, (self, other))


def _divide(x: float, y: float) -> float:
    if y:
        return x / y
    return copysign(inf, x) * copysign(1.0, y) if x and x == x else nan


ADD = Op("add", operator.add, lambda _, x, y: (1.0, 1.0))
SUBTRACT = Op("subtract", operator.sub, lambda _, x, y: (1.0, -1.0))
MULTIPLY = Op("multiply", operator.mul, lambda _, x, y: (y, x))
DIVIDE: Op = Op("divide", _divide, lambda q, x, y: (r := DIVIDE(1.0, y), -q * r))
NEGATE = Op("negate", operator.neg, lambda _, x: (-1.0,))
LESS = Op("less", operator.lt, boolean=True)
AT_MOST = Op("at_most", operator.le, boolean=True)
EQUAL = Op("equal", operator.eq, boolean=True)
AND = Op("and", operator.and_, boolean=True)
OR = Op("or", operator.or_, boolean=True)
NOT = Op("not", operator.not_, boolean=True)
SELECT: Op = Op(
    "select",
    lambda test, yes, no: yes if test else no,
    lambda _, test, yes, no: (None, SELECT(test, 1.0, 0.0), SELECT(test, 0.0, 1.0)),
)


class Formula(Symbolic):
    """A symbolic number or boolean. `==` stays identity; `EQUAL` compares the numbers."""

    __slots__ = ()
    boolean: bool

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        """The result of `op` on `args`, of which this is one."""
        raise NotImplementedError

    def pack(self, numbers: Sequence[Real] | np.ndarray) -> Real | None:
        """One value of this kind that stands for all these numbers, if there can be one."""
        return None

    __add__, __radd__ = _binary(ADD), _binary(ADD, swap=True)
    __sub__, __rsub__ = _binary(SUBTRACT), _binary(SUBTRACT, swap=True)
    __mul__, __rmul__ = _binary(MULTIPLY), _binary(MULTIPLY, swap=True)
    __truediv__, __rtruediv__ = _binary(DIVIDE), _binary(DIVIDE, swap=True)
    __lt__, __gt__ = _binary(LESS), _binary(LESS, swap=True)
    __le__, __ge__ = _binary(AT_MOST), _binary(AT_MOST, swap=True)
    __and__, __rand__ = _binary(AND), _binary(AND, swap=True)
    __or__, __ror__ = _binary(OR), _binary(OR, swap=True)

    def __neg__(self) -> Real:
        return self.apply(NEGATE, (self,))
