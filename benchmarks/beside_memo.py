"""Times whole processes of ppl and memo on recursive reasoning, and checks that they agree."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from math import isclose
from pathlib import Path
from statistics import geometric_mean

from harness import (
    HERE,
    PPL,
    Failure,
    Process,
    best,
    chosen,
    measure,
    parser_for,
    print_setting,
    print_table,
    remembered,
)

# Values for each program's constants, in the order that in_memo.py takes them.
SIZES = {
    "implicature": [{"N": n} for n in (1_000, 10_000, 100_000)],
    "maze": [{"W": w, "HORIZON": h} for w, h in ((11, 50), (21, 100), (31, 150))],
    "meeting": [{"BARS": b, "DEPTH": d} for b, d in ((100, 20), (300, 50), (600, 100))],
}
AGREEMENT = 1e-6  # memo rounds the implicature's answer to single precision.
COLUMNS = (
    *("Program", "Size", "memo (s)", "ppl (s)", "Ratio", "Ratio of CPU"),
    *("memo (MB)", "ppl (MB)", "Answers"),
)


def resized(name: str, size: dict[str, int]) -> str:
    source = (HERE / "reasoning" / f"{name}.ppl").read_text()
    for constant, value in size.items():
        source = re.sub(rf"\b{constant} = \d+", f"{constant} = {value}", source)
    return source


def run_both(name: str, size: dict[str, int], options: argparse.Namespace) -> list[Process]:
    def run(*command: object) -> Process:
        return best(lambda: measure(*command, timeout=options.timeout), options.repeats)

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"{name}.ppl")
        path.write_text(resized(name, size))
        ours = run(PPL, "run", path)
    peer = (options.memo, HERE / "reasoning" / "in_memo.py", name, *size.values())
    theirs = remembered(options.peers, f"memo: {name}, {size}", lambda: asdict(run(*peer)))
    return [Process(**theirs), ours]


def rows(
    cases: list[tuple[str, dict[str, int]]], options: argparse.Namespace, ratios: list[float]
) -> Iterator[list[object]]:
    """`ratios` gains an entry for each case on which the two agree."""
    for name, size in cases:
        label = ", ".join(f"{constant} = {value:,}" for constant, value in size.items())
        try:
            theirs, ours = run_both(name, size, options)
        except Failure as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            yield [name, label, "", "", "**failed**"]
            continue
        ratio = theirs.seconds / ours.seconds
        if agree := isclose(float(theirs.last_line), float(ours.last_line), rel_tol=AGREEMENT):
            ratios.append(ratio)
        yield [
            *(name, label, theirs.seconds, ours.seconds, ratio),
            *(theirs.cpu_seconds / ours.cpu_seconds, theirs.megabytes, ours.megabytes),
            "agree" if agree else "**differ**",
        ]
    if ratios:
        label = f"**Geometric mean** ({len(ratios)} right of {len(cases)})"
        yield [label, "", "", "", geometric_mean(ratios)]


def main() -> int:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--memo", default=os.environ.get("MEMO_PYTHON"), help="a Python that has memo-lang")
    add("--size", type=int, choices=(1, 2, 3), help="only this size; 2 is the program as written")
    add("--peers", type=Path, help="a JSON file that keeps memo's results for the next run")
    add("--repeats", type=int, help="take the best of this many (default: 3 if quick, else 1)")
    add("--timeout", type=float, default=60, help="the seconds allowed to a process")
    options = parser.parse_args()
    if not options.memo:
        parser.error("give --memo, or set MEMO_PYTHON")
    cases = [
        (name, size)
        for name in chosen(parser, options.names, SIZES)
        for number, size in enumerate(SIZES[name], 1)
        if options.size in (None, number)
    ]
    ask = "from importlib.metadata import version as v; print(v('memo-lang'), v('jax'))"
    memo, jax = measure(options.memo, "-c", ask).last_line.split()
    print_setting(f"memo {memo}", f"JAX {jax}")
    ratios: list[float] = []
    print_table("Recursive reasoning", COLUMNS, rows(cases, options, ratios))
    return 0 if len(ratios) == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
