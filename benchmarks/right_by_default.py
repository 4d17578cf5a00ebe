"""Runs `Infer(model)` on models whose answers are known, and counts how often it is right.

An answer is right if its mean is within a fifth of a posterior standard deviation of the truth.
A probability may also be off by 0.005. The exit status is 1 if any answer is silently wrong.
"""

import argparse
import sys
from collections import Counter
from time import process_time

from trial import branches, modes, ordinary
from trial.truth import TRIALS, Trial

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.runtime.console import Console
from ppl.source import Source

KINDS = {module.__name__: module.__doc__.split(":")[0] for module in (branches, modes, ordinary)}
VERDICTS = "right", "right, but warned", "wrong, but warned", "error", "silently wrong"


class Listener(Console):
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.notes: list[str] = []

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def explain(self, message: str) -> None:
        self.notes.append(message)


def judge(trial: Trial, seed: int, native: bool) -> tuple[str, str]:
    """The verdict, and what lies behind it."""
    listener = Listener()
    try:
        answer = Interpreter(listener, seed=seed, native=native).execute(
            Source(trial.program, trial.name)
        )
    except Error as error:
        return "error", error.message
    mean, sd = trial.truth
    slack = 0.005 if abs(sd * sd - mean * (1 - mean)) < 1e-9 else 0.0
    right = abs(answer - mean) <= sd / 5 + slack
    notes = [note for note in listener.notes if "tempering" in note or " ran on" in note]
    story = "; ".join([f"{answer:.4g} for {mean:.4g} (sd {sd:.2g})", *notes])
    if listener.warnings:
        return f"{'right' if right else 'wrong'}, but warned", f"{story}; {listener.warnings[0]}"
    return "right" if right else "silently wrong", story


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only models whose names hold one of these")
    parser.add_argument("--seeds", type=int, default=1, help="try seeds 1 to this")
    parser.add_argument("--engine", choices=["auto", "general"], default="auto")
    parser.add_argument("--verbose", action="store_true", help="report the right answers too")
    args = parser.parse_args()
    counts = {kind: Counter[str]() for kind in KINDS}
    chosen = [x for x in TRIALS if not args.names or any(name in x.name for name in args.names)]
    for seed in range(1, args.seeds + 1):
        for trial in chosen:
            counts[trial.kind]["models"] += seed == 1
            started = process_time()
            verdict, story = judge(trial, seed, args.engine == "auto")
            counts[trial.kind][verdict] += 1
            if args.verbose or verdict != "right":
                seconds = process_time() - started
                print(f"{trial.name}/{seed} {seconds:.1f} s, {verdict}: {story}", file=sys.stderr)
    total, columns = sum(counts.values(), Counter[str]()), ("models", *VERDICTS)
    print("| kind | " + " | ".join(columns) + " |\n|---|" + "--:|" * len(columns))
    for label, row in [*zip(KINDS.values(), counts.values(), strict=True), ("All", total)]:
        print(f"| {label} | " + " | ".join(str(row[column]) for column in columns) + " |")
    return int(total["silently wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
