"""Numbers and Math."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan

from ppl.library.registry import constant, control
from ppl.maths import functions as maths
from ppl.maths.symbolic import Real
from ppl.runtime.values import Value, to_number
from ppl.source import Address

PROVIDES = "Math Infinity NaN undefined"

constant("Infinity", inf, "Positive infinity.", "numbers")
constant("NaN", nan, "The result of arithmetic that has no answer.", "numbers")
constant("undefined", None, "The value of whatever is missing.", "numbers")


def _expose(name: str, function: Callable[[Real], Real], doc: str) -> None:
    # Declared with its address, which saves the hottest built-ins a wrapper.
    def call(at: Address, x: Value = None, *_: Value) -> Real:
        return function(x if type(x) is float else to_number(x))

    control(f"Math.{name}", doc=doc, pure=True)(call)


_expose("exp", maths.exp, "e to the power x.")
_expose("log", maths.log, "The natural logarithm.")
_expose("abs", maths.absolute, "The absolute value.")
_expose("sqrt", maths.sqrt, "The square root.")
_expose("sin", maths.sin, "The sine.")
_expose("cos", maths.cos, "The cosine.")
