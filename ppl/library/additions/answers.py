"""Answers to exercises, which `ppl grade` marks."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from math import inf

from ppl.distributions.marginal import Marginal
from ppl.errors import Error
from ppl.inference.options import Options
from ppl.library.registry import builtin
from ppl.runtime.printing import show
from ppl.runtime.run import current
from ppl.runtime.values import Value, is_function, mismatch

# Set by `ppl grade`, which takes each answer's name, value and tolerance in place of showing it.
MARKER: ContextVar[Callable[[str, Value, float | None], None] | None] = ContextVar(
    "marker", default=None
)
# A distribution with more outcomes than this is shown as a chart.
_MOST_ROWS = 30


@builtin("answer")
def answer(name: Value, value: Value, options: Value) -> None:
    """Shows a value under its name, and marks it for `ppl grade`.

    The value is a number, a distribution, text, a boolean, or an array or object of these. In a
    teacher's key, `{tolerance: 0.01}` says how far off a number or probability may be.
    """
    run = current()
    run.effect("gives an answer")
    if type(name) is not str or not name.strip():
        raise mismatch("answer", "a name first", name, "answer('mean', expectation(posterior))")
    if value is None or is_function(value):
        hint = "Infer(model) gives a model's distribution" if is_function(value) else None
        raise mismatch("answer", "a value after the name", value, hint)
    if run.depth:
        hint = "give the result of inference: answer('name', Infer(model))"
        raise Error("answer cannot be used inside a model, which runs many times", hint=hint)
    given = Options("answer", options, ("tolerance",))
    tolerance = given.get("tolerance")
    if tolerance is not None and not (type(tolerance) is float and 0 <= tolerance < inf):
        raise given.bad("tolerance", "a number that is not negative")
    if marker := MARKER.get():
        marker(name, value, tolerance)
    elif isinstance(value, Marginal) and len(value.outcomes()) > _MOST_ROWS:
        from ppl.viz import render_text
        from ppl.viz.auto import overview

        chart = overview(value)._replace(title=name)
        run.console.draw(chart, lambda: render_text(chart, small=True))
    else:
        run.console.write(f"{name}: {show(value)}")
