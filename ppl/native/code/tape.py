"""The kernels that run statements. A tape is one chain's copy of every statement's result."""

from __future__ import annotations

from ppl.native.code.kernel import Floats, Generator, Ints, Struct, invoke, kernel

# A strip is some consecutive statements of one shape. These are the fields of its row in a table.
FUNCTION, OPERANDS, CONSTANTS, SLOT, COUNT, WEIGHED = range(6)
STRIP = 6  # The length of that row.


class Tape(Struct):
    values: Floats
    adjoints: Floats
    operands: Ints
    constants: Floats
    rng: Generator


@kernel
def run_one(tape: Tape, strip: Ints, count: int) -> float:
    """Runs the first `count` statements of a strip."""
    operands, constants = tape.operands[strip[OPERANDS] :], tape.constants[strip[CONSTANTS] :]
    values, adjoints = tape.values, tape.adjoints
    return invoke(
        strip[FUNCTION], values, adjoints, operands, constants, strip[SLOT], count, tape.rng
    )


@kernel
def run_all(tape: Tape, strips: Ints, count: int) -> float:
    """Returns the total of the terms."""
    total = 0.0
    for i in range(count):
        total += run_one(tape, strips[i * STRIP :], strips[i * STRIP + COUNT])
    return total


@kernel
def gather(values: Floats, slots: Ints, count: int, into: Floats) -> None:
    for i in range(count):
        into[i] = values[slots[i]]


@kernel
def scatter(values: Floats, slots: Ints, count: int, source: Floats) -> None:
    for i in range(count):
        values[slots[i]] = source[i]


@kernel
def hidden_by_condition(tape: Tape, strips: Ints, count: int) -> bool:
    """Whether a term is -inf. The interpreter would stop there, and never meet a NaN after it."""
    for i in range(count):
        strip = strips[i * STRIP :]
        if strip[WEIGHED] >= 0:
            for slot in range(strip[SLOT], strip[SLOT] + strip[COUNT]):
                if tape.values[slot] == -INFINITY:
                    return True
    return False


class Batch(Struct):
    tape: Tape
    strips: Ints
    strip_count: int
    rows: int
    input_slots: Ints
    input_count: int
    inputs: Floats
    output_slots: Ints
    output_count: int
    outputs: Floats
    totals: Floats


@kernel
def run_batch(batch: Batch) -> None:
    """For each row: set the inputs, run the statements, and read the outputs and the total."""
    tape = batch.tape
    for row in range(batch.rows):
        scatter(
            tape.values,
            batch.input_slots,
            batch.input_count,
            batch.inputs[row * batch.input_count :],
        )
        total = run_all(tape, batch.strips, batch.strip_count)
        if total != total and hidden_by_condition(tape, batch.strips, batch.strip_count):
            total = -INFINITY
        batch.totals[row] = total
        gather(
            tape.values,
            batch.output_slots,
            batch.output_count,
            batch.outputs[row * batch.output_count :],
        )


INFINITY, NAN = float("inf"), float("nan")
ENTRIES = [run_batch]
