"""Every compiled built-in gives the interpreter's value or error, whatever its arguments.

PPL_FUZZ=5 tries them all, five times each.
"""

import re
from random import Random

import pytest
from compiler.test_fuzz import ODD, SCALE, callees
from helpers import Recorder, evaluate

from ppl.errors import Error
from ppl.library import LIBRARY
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
