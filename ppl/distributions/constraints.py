"""What a distribution's parameters may be. Each is declared by annotating it with one of these."""

from __future__ import annotations

import sys
from math import inf
from typing import Annotated, Any

from ppl.maths.functions import all_of, equal, floor
from ppl.maths.symbolic import Formula, Real, Symbolic, Truth, Undecided
from ppl.runtime.keys import find_symbolic
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Value

HUGE = sys.float_info.max
SMALLEST = 5e-324
REFUSED = object()


class Constraint:
    """Any value at all."""

    description = "any value"

    def accept(self, value: Value) -> Value:
        """The value in the form that the distribution keeps, or REFUSED."""
        return value

    def holds(self, value: Value) -> Truth:
        """Whether the symbolic parts of an accepted value are in range."""
        return True


class Range(Constraint):
    """A number from `low` to `high`, inclusive."""

    def __init__(self, description: str, low: float, high: float, *, whole: bool = False) -> None:
        self.description = description
        self.low = low
        self.high = high
        self.whole = whole

    def accept(self, value: Value) -> Value:
        if type(value) is float:
            return value if self.holds(value) else REFUSED
        if isinstance(value, Formula):
            return REFUSED if value.boolean else value
        if isinstance(value, Symbolic):
            raise Undecided(value)
        return REFUSED

    def holds(self, value: Real) -> Truth:
        within = (value >= self.low) & (value <= self.high)
        return within & equal(floor(value), value) if self.whole else within


class Entries(Constraint):
    """A tensor, or an array of numbers, that is not empty and whose entries are all in a range."""

    def __init__(self, description: str, entry: Range, *, vector: bool = True) -> None:
        self.description = description
        self.entry = entry
        self.vector = vector

    def accept(self, value: Value) -> Value:
        if type(value) is Tensor and (not self.vector or value.shape[1:] in ((), (1,))):
            entries = _extremes(value) if value.bulky and not self.entry.whole else value.entries
        elif type(value) is list:
            entries = value
        elif isinstance(value, Symbolic):
            # A row of a known table, at a random position, can give its entries with no branch.
            if not hasattr(value, "entries"):
                raise Undecided(value)
            return self.accept(value.entries)
        else:
            return REFUSED
        low, high, whole = self.entry.low, self.entry.high, self.entry.whole
        for x in entries:
            quick = type(x) is float and low <= x <= high and not whole
            if not quick and self.entry.accept(x) is REFUSED:
                return REFUSED
        # A copy, since a distribution keeps what it works out from its parameters.
        return REFUSED if not entries else value[:] if type(value) is list else value

    def holds(self, value: Value) -> Truth:
        return all_of([self.entry.holds(x) for x in entries_of(value) if type(x) is not float])


def _extremes(tensor: Tensor) -> list[Real]:
    return [float(tensor.array.min()), float(tensor.array.max())]


class AsTensor(Entries):
    """Kept as a tensor, into which an array of numbers, or of rows of them, is turned."""

    def accept(self, value: Value) -> Value:
        if type(value) is list and set(map(type, value)) == {list}:
            if len(set(map(len, value))) > 1:
                return REFUSED
            value = Tensor.of_rows(value)
        accepted = super().accept(value)
        return Tensor(accepted) if type(accepted) is list else accepted


class Known(Constraint):
    """A parameter that decides how many choices there are, and so cannot stay symbolic."""

    def __init__(self, given: Constraint) -> None:
        self.description = given.description
        self.given = given

    def accept(self, value: Value) -> Value:
        if (found := find_symbolic((value,))) is not None:
            raise Undecided(found)
        return self.given.accept(value)


class Instance(Constraint):
    def __init__(self, description: str, kind: type) -> None:
        self.description = description
        self.kind = kind

    def accept(self, value: Value) -> Value:
        if isinstance(value, Symbolic):
            raise Undecided(value)
        if not isinstance(value, self.kind):
            return REFUSED
        return value[:] if type(value) is list else value


class Omissible(Constraint):
    def __init__(self, given: Constraint, default: Value = None) -> None:
        self.description = f"{given.description}, optional"
        self.given = given
        self.default = default

    def accept(self, value: Value) -> Value:
        return self.default if value is None else self.given.accept(value)

    def holds(self, value: Value) -> Truth:
        return value is None or self.given.holds(value)


def entries_of(vector: Tensor | list[Real]) -> list[Real]:
    return vector if isinstance(vector, list) else vector.entries


FINITE = Range("a finite number", -HUGE, HUGE)
EXTENDED = Range("a number", -inf, inf)
POSITIVE = Range("a number above 0", SMALLEST, HUGE)
NON_NEGATIVE = Range("a number that is not negative", 0.0, HUGE)
PROBABILITY = Range("a probability, from 0 to 1", 0.0, 1.0)
COUNT = Range("a whole number that is not negative", 0.0, 2.0**53, whole=True)
SIZE = Range("a whole number, at least 1", 1.0, 2.0**53, whole=True)
WEIGHTS = Entries("an array or vector of weights that are not negative", NON_NEGATIVE)

Finite = Annotated[Real, FINITE]
Extended = Annotated[Real, EXTENDED]
Positive = Annotated[Real, POSITIVE]
Probability = Annotated[Real, PROBABILITY]
Count = Annotated[Real, COUNT]
Size = Annotated[Real, SIZE]
Weights = Annotated[Any, WEIGHTS]
Anything = Annotated[Any, Constraint()]
