"""Operators, conversions and printing give what Node gives, on seeded random inputs."""

import json
import math
import random
import struct
from itertools import product

from node import disagreements

VALUES = [
    *["0", "-0", "1", "-1", "2.5", "-7", "1e21", "1e-7", "4294967297"],
    *["NaN", "Infinity", "-Infinity", "true", "false", "null", "undefined"],
    *["''", "' '", "'1'", "' 2 '", "'a'", "'B'", "'0x1f'", "'1e3'", "'1_0'", "'Infinity'", "'inf'"],
    *["[]", "[2]", "[1, 2]", "[[]]", "[null]", "['3']", "{}", "{a: 1}"],
]
BINARY = [*"+-*/%<>&|^", "<=", ">=", "==", "!=", "===", "!==", "<<", ">>", ">>>", "&&", "||", "??"]


def random_numbers(seed, count):
    rng = random.Random(seed)
    kinds = [
        lambda: struct.unpack("d", rng.randbytes(8))[0],
        lambda: rng.gauss(0, 1) * 10.0 ** rng.randint(-9, 23),
        lambda: round(rng.uniform(-100, 100), rng.randint(0, 4)),
        lambda: rng.randint(-999, 999) / 8,
        lambda: 10.0 ** rng.randint(-8, 22) * rng.choice([1, 0.9999999, 0.95]),
    ]
    numbers = [rng.choice(kinds)() for _ in range(count)]
    return [f"({x!r})" for x in [0.0, -0.0, 5e-324, *numbers] if math.isfinite(x)]


def random_data(rng, depth=0):
    kind = rng.choice(["number", "string", "word"] + ["array", "object", "row"] * (depth < 5))
    size = rng.choice([0, 1, 2, 3] if depth else [2, 4, 8])
    if kind == "number":
        return repr(round(rng.gauss(0, 100), rng.randint(0, 9)))
    if kind == "string":
        return json.dumps("".join(rng.choices("abcdefgh é'\"`\\\n\x1b", k=rng.choice([1, 5, 90]))))
    if kind == "word":
        return rng.choice(["true", "null", "undefined", "NaN", "-0"])
    if kind == "row":
        item = rng.choice(["{}", "'w{}'", "[{}]", "{}.125"])
        count, top = rng.choice([6, 7, 12, 27, 101, 130]), 10 ** rng.randint(1, 9)
        return f"[{', '.join(item.format(rng.randrange(top)) for _ in range(count))}]"
    parts = [random_data(rng, depth + 1) for _ in range(size)]
    if kind == "array":
        return f"[{', '.join(parts)}]"
    keys = rng.sample(["a", "b_2", "'c d'", "10", "2", "$e", "'é'", "''", "longerName"], size)
    return "{" + ", ".join(f"{key}: {part}" for key, part in zip(keys, parts, strict=True)) + "}"


def test_binary_operators():
    every = [f"({a}) {sign} ({b})" for a, sign, b in product(VALUES, BINARY, VALUES)]
    assert disagreements(random.Random(1).sample(every, 6000)) == []


def test_powers_at_their_edges():
    edges = ["0", "-0", "1", "-1", "2", "-2", "0.25", "NaN", "Infinity", "-Infinity"]
    cases = [f"Math.pow({a}, {b}).toPrecision(12)" for a, b in product(edges, edges)]
    assert (
        disagreements(cases + [f"1 / (({a}) ** ({b})) < 0" for a, b in product(edges, edges)]) == []
    )


def test_unary_operators_and_conversions():
    forms = "- + ! ~ typeof Number String Boolean parseInt parseFloat isNaN isFinite Array.isArray"
    forms += " Number.isNaN Number.isFinite Number.isInteger Number.isSafeInteger JSON.stringify"
    forms += " Math.round Math.floor Math.ceil Math.trunc Math.sign Math.abs Math.sqrt Math.fround"
    assert disagreements([f"{form}({x})" for form, x in product(forms.split(), VALUES)]) == []


def test_numbers_as_text():
    rng, cases = random.Random(2), []
    for x in random_numbers(2, 500):
        places = rng.randint(0, 22)
        cases += [f"'' + {x}", f"{x}.toFixed({places})", f"{x}.toPrecision({places + 1})"]
        cases += [f"{x}.toExponential({places})", f"{x}.toExponential()", f"Math.round({x})"]
        cases += [f"{x}.toString({rng.choice([2, 16])})", f"parseInt({x})", f"{x} % 7", f"{x} | 0"]
    # Next to a half and to a power of ten, where arithmetic in floats is not enough.
    for x in ("1.005", "8.345", "0.125", "2.5", "9.999999999999998", "1e-7", "1e23", "0"):
        cases += [f"({x}).toFixed({n}) + ({x}).toPrecision({n + 1})" for n in (0, 2, 15, 18)]
    assert disagreements(cases) == []


def test_data_as_text():
    rng = random.Random(3)
    data = [random_data(rng) for _ in range(250)]
    as_json = [f"JSON.stringify({x}, null, {rng.choice([0, 2])})" for x in data[:80]]
    assert disagreements(data + as_json) == []
