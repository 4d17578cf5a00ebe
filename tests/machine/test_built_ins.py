"""Every compiled built-in gives the interpreter's value or error, whatever its arguments.

PPL_FUZZ=5 tries them all, five times each.
"""

import re
from collections import Counter
from random import Random

import pytest
from compiler.test_fuzz import ODD, SCALE, callees
from helpers import Recorder, evaluate

from ppl.errors import Error
from ppl.library import LIBRARY
from ppl.machine.process import Machine
from ppl.runtime.printing import inspect

USUAL = [
    *("3", "-2.5", "1e19", "'a'", "'b a,C'", "'é𝒳'", "[3, 1, 2, 1]", "['b', 'a']"),
    *("[[1, 2], [3]]", "({b: 2, a: {c: [1]}, 1: 0})", "((a, b) => a + b)", "(x => x > 1)"),
]
# These read the clock or files, start processes, or report on the session.
NOT_REPEATABLE = re.compile("viz|editor|timeit|Date|_.now|parallel|help|console.time")
NAMES = [name for name in sorted(LIBRARY.documented()) if not NOT_REPEATABLE.match(name)]


def outcome(call, engine):
    console = Recorder()
    try:
        value = inspect(evaluate(f"var f = () => {call}; f()", engine=engine, console=console))
    except Error as error:
        # The machine's whole numbers stop growing at 64 bits.
        value = re.sub(r"[\d,]{20,}", "many", error.message), error.span.position
    # Sums of many numbers may round differently.
    return re.sub(r"(\.\d{9})\d+", r"\1", str(value)), console.lines


# Each built-in has to be compiled, so the usual run takes an eighth of them.
@pytest.mark.parametrize("part", range(1 if SCALE == 1 else 8))
def test_odd_and_usual_arguments(part):
    differences = []
    for name in NAMES[part::8]:
        random = Random(name)
        for _ in range(SCALE):
            given = random.choices(ODD + 2 * USUAL, k=random.choice([1, 1, 2, 2, 2, 3]))
            call = f"{random.choice(callees(name))}({', '.join(given)})"
            if (found := outcome(call, "machine")) != (wanted := outcome(call, "general")):
                differences.append(f"{call}: {found}, not {wanted}")
    assert not differences, "\n".join(differences)


# What published models call. `x` is a fraction and `s` a string, and neither repeats.
COMMON = [
    *(
        "T.add(x, 2)",
        "T.gt(Vector([x, 2]), 3)",
        "Math.hypot(x, 2)",
        "String.fromCharCode(97 + x % 9)",
    ),
    *("Math.pow(x, 1.5)", "'' + x", "x.toString()", "x.toFixed(2)", "x.toPrecision(3)"),
    *("_.round(x, 2)", "JSON.stringify([s, x])", "_.capitalize(s)", "_.trim(s)", "s.trimEnd()"),
    *("s.lastIndexOf('b')", "[1, x, 3].splice(1, 1)", "assert.ok(x)", "sort([[x, 1], [2, 2]])"),
    *("_.zip([x], [1, 2])", "_.zipObject([s, 'k'], [x])", "maxWith(idF, [2, x])", "idMatrix(2)"),
    *("_.map([{a_1: x}], 'a_1')", "Vector([x, 1]).toArray()", "'' + [x / 1e7, -x / 1e9]"),
    *("Math.floor(x).toString(2)", "[].concat.apply([], [[x], [s]])"),
]


def test_common_built_ins_never_leave_the_machine(monkeypatch):
    monkeypatch.setattr(Machine, "escapes", escapes := Counter())
    ask = Machine._call_pure
    monkeypatch.setattr(Machine, "_call_pure", lambda *args: escapes.update(["ask"]) or ask(*args))
    program = f"""
        var each = (x, s) => [{", ".join(COMMON)}];
        var all = () => mapN(i => each(i + 1 / 7, 'ab ' + i + ' '), 50);
        all()"""
    found = inspect(evaluate(program, engine="machine"))
    assert max(escapes.values(), default=0) < 50, escapes
    assert found == inspect(evaluate(program, engine="general"))
