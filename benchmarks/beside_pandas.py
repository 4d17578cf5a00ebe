"""Times readCSV beside pandas on a million rows, and `summary` as the draws grow tenfold."""

import sys
import tempfile
from collections.abc import Iterator
from math import isclose
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Failure, chosen, measure, parser_for, print_setting, print_table

REPEATS = 3
# Each prints the CPU seconds of the one call, and then a number to check.
PANDAS = """
import sys, time, pandas
started = time.process_time()
frame = pandas.read_csv(sys.argv[1])
print(time.process_time() - started, frame.x.sum())
"""
PPL = """
import sys, time, ppl
session = ppl.Session(seed=1)
session.run(sys.argv[1])
started = time.process_time()
session.run(sys.argv[2] + '; 0')
print(time.process_time() - started, session.run(sys.argv[3]))
"""


def tables(rows: int) -> Iterator[tuple[str, pd.DataFrame, int]]:
    """Each with its name, and how pandas is to quote it."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "y": rng.integers(2, size=rows),
            "x": rng.normal(size=rows).round(4),
            "z": rng.normal(size=rows),
            "group": np.char.add("g", rng.integers(1000, size=rows).astype(str)),
            "age": rng.integers(18, 90, size=rows),
        }
    )
    yield "numbers and groups", frame, 0
    yield "text in quotes", frame, 2
    yield "a tenth of one column missing", frame.assign(z=frame.z.mask(rng.random(rows) < 0.1)), 0


def timed(*command: object) -> tuple[float, float, float]:
    """The least seconds, the number to check, and the megabytes of the whole process."""
    runs = [measure(sys.executable, "-c", *command) for _ in range(REPEATS)]
    seconds, check = min(tuple(map(float, done.last_line.split())) for done in runs)
    return seconds, check, runs[0].megabytes


def reading(rows: int) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.csv")
        for name, frame, quoting in tables(rows):
            frame.to_csv(path, index=False, quoting=quoting)
            theirs, total, their_memory = timed(PANDAS, path)
            read = f"var rows = readCSV({str(path)!r})"
            ours, check, memory = timed(PPL, "0", read, "sum(_.map(rows, 'x'))")
            if not isclose(check, total, rel_tol=1e-9):
                raise Failure(f"{name}: a column sums to {check}, and in pandas to {total}")
            yield [name, theirs, ours, ours / theirs, their_memory, memory]


def summarising(most: int) -> Iterator[list[object]]:
    before = None
    for draws in (most // 100, most // 10, most):
        fit = (
            f"var d = Infer({{method: 'MCMC', samples: {draws}}}, () => {{ var x = gaussian(0, 1); "
        )
        fit += "observe(Gaussian({mu: x, sigma: 1}), 1); return x; }); expectation(d)"
        seconds, mean, memory = timed(PPL, fit, "var table = summary(d)", "table.value.mean")
        if abs(mean - 0.5) > 10 / draws**0.5:
            raise Failure(f"the mean of {draws} draws is {mean}, and should be 0.5")
        yield [f"{draws:,}", seconds, seconds / before if before else "", memory]
        before = seconds


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    names = chosen(parser, options.names, ("readCSV", "summary"))
    print_setting(f"pandas {pd.__version__}")
    if "readCSV" in names:
        columns = ("Table", "pandas (s)", "ppl (s)", "ppl / pandas", "pandas (MB)", "ppl (MB)")
        print_table(f"readCSV, {options.rows:,} rows of 5 columns", columns, reading(options.rows))
    if "summary" in names:
        columns = ("Draws", "CPU (s)", "Over the row above", "MB")
        print_table("summary", columns, summarising(10 * options.rows))


if __name__ == "__main__":
    main()
