"""Writes out a function of `ppl.maths` as straight-line Python, for speed on plain floats.

Definitions stay readable and generic, and their layers of calls are paid for only once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from math import isfinite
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
}


class _Text(Formula):
    """An expression: a format, with a place for each argument."""

    def __init__(self, writer: _Writer, form: str, args: Sequence[Real], boolean: bool = False):
        self.writer, self.form, self.args, self.boolean = writer, form, args, boolean

    def apply(self, op: Op, args: tuple[Real, ...]) -> Real:
        return op.evaluate(*args) if op.compound else self.writer.operation(op, args)


class _Writer:
    concrete = False

    def __init__(self, may_raise: bool) -> None:
        self.may_raise = may_raise
        self.namespace: dict[str, Any] = {}
        self.draws: list[_Text] = []
        self._known: dict[tuple[object, ...], _Text] = {}

    def __getattr__(self, primitive: str) -> Callable[..., Real]:
        """It stands in for the random generator too."""
        return partial(self._draw, primitive)

    def _draw(self, primitive: str, *args: Real) -> Real:
        self.draws.append(_Text(self, f"rng.{primitive}({', '.join(['{}'] * len(args))})", args))
        return self.draws[-1]

    def operation(self, op: Op, args: tuple[Real, ...]) -> _Text:
        self.namespace[op.name] = op.unchecked if self.may_raise else op.evaluate
        call = f"{op.name}({', '.join(['{}'] * len(args))})"
        plain = op.name == "divide" and (self.may_raise or (type(args[1]) is float and args[1]))
        form = "({0} / {1})" if plain else _FORMS.get(op.name, call)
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
            if type(text) is float and isfinite(text):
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
    `otherwise` is called with the same arguments. So it is at an edge such as log(0), unless the
    signature has an `rng`, whose draws must not be made twice.
    """
    writer, names = _Writer("rng" not in signature), [f"x{i}" for i in range(len(numbers))]
    body = writer.lines(function(writer, *[_Text(writer, name, ()) for name in names]))
    if writer.may_raise:
        body = [
            "try:",
            *(f" {line}" for line in body),
            "except (ValueError, ArithmeticError): pass",
        ]
    known = " and ".join(f"type({x} := {n}) is float" for x, n in zip(names, numbers, strict=True))
    lines = [f"def straight({signature}):", f" if {known} and {test}:"]
    lines += [*(f"  {line}" for line in body), f" return otherwise({signature})"]
    exec("\n".join(lines), namespace := writer.namespace | {"otherwise": otherwise})
    return namespace["straight"]
