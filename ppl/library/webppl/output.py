"""Printing."""

from __future__ import annotations

import re
from time import perf_counter

from ppl.library.javascript.numerals import parse_float, parse_int
from ppl.library.registry import builtin
from ppl.runtime.printing import harmless, inspect, show, stringify
from ppl.runtime.run import current
from ppl.runtime.values import Value, to_number, truth

_FORMATS = {
    "s": show,
    "d": lambda value: show(to_number(value)),
    "i": lambda value: show(parse_int(value, None)),
    "f": lambda value: show(parse_float(value)),
    "j": lambda value: stringify(value) or "undefined",
    "o": inspect,
    "O": inspect,
    "c": lambda value: "",
}


@builtin("display", "print")
def display(value: Value) -> None:
    """Prints a value: a distribution as a table, and anything else as JavaScript does."""
    run = current()
    run.effect("prints")
    run.console.write(show(value))


def _line(values: tuple[Value, ...]) -> str:
    if len(values) < 2 or type(values[0]) is not str:
        return " ".join([show(value) for value in values])
    waiting = list(values[1:])

    def fill(match: re.Match[str]) -> str:
        if match[1] == "%":
            return "%"
        return _FORMATS[match[1]](waiting.pop(0)) if waiting else match[0]

    start = re.sub(f"%([%{''.join(_FORMATS)}])", fill, values[0])
    return " ".join([start, *map(show, waiting)])


@builtin("console.log", "console.info", "console.debug")
def log(*values: Value) -> None:
    """Prints the values on one line. A first string may hold places for them, such as `%s`."""
    display(_line(values))


@builtin("console.dir", "console.table")
def directory(value: Value) -> None:
    """Prints a value, with quotes if it is a string."""
    display(inspect(value))


@builtin("console.error", "console.warn", "util.warn")
def warn(*values: Value) -> None:
    """Like `console.log`, on standard error."""
    run = current()
    run.effect("prints")
    run.console.warn(harmless(_line(values)))


@builtin("console.assert")
def warn_unless(test: Value, *values: Value) -> None:
    """Prints the values on standard error unless `test` holds."""
    if not truth(test):
        warn(f"Assertion failed: {_line(values)}" if values else "Assertion failed")


@builtin("util.prettyJSON")
def pretty_json(value: Value) -> None:
    """Prints a value as indented JSON."""
    display(stringify(value, "  "))


class Stopwatches(dict[str, float]):
    """When each was started, by its label."""


@builtin("console.time")
def start_timer(label: Value) -> None:
    """Starts a stopwatch with this label."""
    run = current()
    run.effect("reads the clock")
    run.part(Stopwatches)[_label(label)] = perf_counter()


@builtin("console.timeEnd", "console.timeLog")
def print_timer(label: Value) -> None:
    """Prints the time since `console.time(label)`."""
    started = current().part(Stopwatches).get(name := _label(label))
    if started is None:
        warn(f"no stopwatch has the label {name!r}")
    else:
        display(f"{name}: {1000 * (perf_counter() - started):.3f}ms")


def _label(label: Value) -> str:
    return "default" if label is None else show(label)
