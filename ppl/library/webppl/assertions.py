"""Stopping a program with a message."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

from ppl.errors import Error
from ppl.library.arguments import is_refuted
from ppl.library.registry import builtin
from ppl.maths import Truth
from ppl.runtime.keys import same_value
from ppl.runtime.operators import loose_equal, negation, strict_equal
from ppl.runtime.printing import harmless, inspect, show
from ppl.runtime.values import Value, truth


@builtin("error", "util.error", "util.jsthrow", "assert.fail")
def error(message: Value) -> NoReturn:
    """Stops the program with this message."""
    raise Error("the program called error" if message is None else harmless(show(message)))


def _require(holds: Truth, message: Value, explain: Callable[[], str]) -> None:
    if holds is not True and is_refuted(holds):
        error(f"assertion failed: {explain() if message is None else show(message)}")


@builtin("assert", "assert.ok")
def ok(test: Value, message: Value) -> None:
    """Stops the program unless `test` holds."""
    _require(truth(test), message, lambda: f"the test gave {inspect(test)}")


def _comparison(name: str, compare: Callable[[Value, Value], Truth], relation: str) -> None:
    def holds(actual: Value, expected: Value, message: Value) -> None:
        said = "{} is not " + relation + " {}"
        _require(compare(actual, expected), message, lambda: _fill(said, actual, expected))

    def fails(actual: Value, expected: Value, message: Value) -> None:
        said = "{} is " + relation + " {}"
        differ = negation(compare(actual, expected))
        _require(differ, message, lambda: _fill(said, actual, expected))

    claim = f"`actual` is {relation} `expected`."
    builtin(f"assert.{name}", doc=f"Stops the program unless {claim}")(holds)
    opposite = f"assert.not{name[0].upper()}{name[1:]}"
    builtin(opposite, doc=f"Stops the program if {claim}")(fails)


def _fill(template: str, *values: Value) -> str:
    return template.format(*map(inspect, values))


_comparison("equal", loose_equal, "== to")
_comparison("strictEqual", strict_equal, "=== to")
_comparison("deepEqual", same_value, "the same data as")
_comparison("deepStrictEqual", same_value, "the same data as")
