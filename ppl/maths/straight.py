"""Writes out a function of `ppl.maths` as straight-line Python, for speed on plain floats.

Definitions stay readable and generic, and their layers of calls are paid for only once.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ppl.maths.symbolic import Formula, Op, Real

_FORMS = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "negate": "(-{0})",
    "less": "({0} < {1})",
    "at_most": "({0} <= {1})",
    "equal": "({0} == {1})",
    "and": "({0} and {1})",
    "or": "({0} or {1})",
    "not": "(not {0})",
    "select": "({1} if {0} else {2})",
    "fabs": "abs({0})",
    # Away from their edges, these need none of the checks in `ppl.maths`.
    "floor": "(t // 1.0 if -1e300 < (t := {0}) < 1e300 else floor(t))",
    "exp": "(math.exp(t) if (t := {0}) < 700.0 else exp(t))",
    "log": "(math.log(t) if (t := {0}) > 0.0 else log(t))",
    "log1p": "(math.log1p(t) if (t := {0}) > -1.0 else log1p(t))",
    "lgamma": "(math.lgamma(t) if 0.0 < (t := {0}) < 1e300 else lgamma(t))",
}


class _Text(Formula):
    """An expression: a format, with a place for each argument."""

    def __init__(self, writer: _Writer, form: str, args: Sequence[Real], boolean: bool = False):
        self.writer, self.form, self.args, self.boolean = writer, form, args, boolean

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        return op.evaluate(*args) if op.compound else self.writer.operation(op, args)


class _Writer:
    concrete = False

    def __init__(self) -> None:
        self.namespace: dict[str, Any] = {"math": math}
        self.draws: list[_Text] = []
        self._known: dict[tuple[object, ...], _Text] = {}

    def __getattr__(self, primitive: str) -> Callable[..., Real]:
        """It stands in for the random generator too."""
        return partial(self._draw, primitive)

    def _draw(self, primitive: str, *args: Real) -> Real:
        self.draws.append(_Text(self, f"rng.{primitive}({', '.join(['{}'] * len(args))})", args))
        return self.draws[-1]

    def operation(self, op: Op, args: tuple[Real, ...]) -> _Text:
        self.namespace[op.name] = op.evaluate
        call = f"{op.name}({', '.join(['{}'] * len(args))})"
        form = _FORMS.get(op.name, call)
        if op.name == "divide" and type(args[1]) is float and args[1]:
            form = "({0} / {1})"
        elif op.name == "divide" and isinstance(args[1], _Text) and not args[1].args:
            form = "({0} / {1} if {1} else divide({0}, {1}))"
        key = op, *[arg if isinstance(arg, _Text) else repr(arg) for arg in args]
        return self._known.setdefault(key, _Text(self, form, args, op.boolean))

    def lines(self, result: Real) -> list[str]:
        """What is used once stays inside its expression, so that a branch not taken is skipped."""
        uses, waiting = Counter(self.draws), [result]
        seen: set[_Text] = set()
        while waiting:
            if isinstance(text := waiting.pop(), _Text):
                uses[text] += 1
                waiting += () if text in seen else text.args
                seen.add(text)
        lines, names = list[str](), dict[_Text, str]()

        def write(text: Real) -> str:
            if type(text) is float and math.isfinite(text):
                return f"({text!r})"
            if not isinstance(text, _Text):
                self.namespace[name := f"k{len(self.namespace)}"] = text
                return name
            if text not in names:
                names[text] = text.form.format(*[write(arg) for arg in text.args])
                if uses[text] > 1 and not text.form.isidentifier():
                    lines.append(f"t{len(lines)} = {names[text]}")
                    names[text] = f"t{len(lines) - 1}"
            return names[text]

        last = f"return {write(result)}"
        return [*lines, last]


def straightened(
    function: Callable[..., Real],
    signature: str,
    numbers: Sequence[str],
    otherwise: Any,
    test: str = "True",
) -> Callable[..., Real]:
    """A function of `signature` that gives `function(rng, *numbers)`.

    `numbers` are expressions over the signature. If any is not a float, or `test` fails,
    `otherwise` is called with the same arguments.
    """
    writer, names = _Writer(), [f"x{i}" for i in range(len(numbers))]
    body = writer.lines(function(writer, *[_Text(writer, name, ()) for name in names]))
    known = " and ".join(f"type({x} := {n}) is float" for x, n in zip(names, numbers, strict=True))
    lines = [f"def straight({signature}):", f" if {known} and {test}:"]
    lines += [*(f"  {line}" for line in body), f" return otherwise({signature})"]
    exec("\n".join(lines), namespace := writer.namespace | {"otherwise": otherwise})
    return namespace["straight"]
