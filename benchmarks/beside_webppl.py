"""Times whole processes of ppl and WebPPL on the same programs, and checks both answers."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from hashlib import sha256
from math import inf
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

GROUPS = {
    "programs": "",
    "held_out": ", held out",
    "universal": ", unbounded structure",
    "universal/held_out": ", unbounded structure, held out",
}
SUITES = {"written": "As written", "long": "Ten times the draws", "general": "Interpreter only"}
EXERCISES = ("pseudocounts", "apples-forward", "apples-mcmc", "reading-times")
DRAWS = re.compile(r"\b(?:samples|particles): \d+")
# With Node's usual stack, WebPPL overflows when it gathers a few hundred thousand forward samples.
NODE = ("node", "--stack-size=7000")
COLUMNS = (
    *("Program", "WebPPL (s)", "ppl (s)", "Ratio", "WebPPL (MB)", "ppl (MB)"),
    *("Engine", "WebPPL's error", "ppl's error"),
)


def source_for(path: Path, suite: str) -> str | None:
    """The program as a suite runs it, or None if the suite leaves it out."""
    source = path.read_text()
    if suite == "long":
        return DRAWS.sub(r"\g<0>0", source) if DRAWS.search(source) else None
    return source if suite == "written" or path.stem in EXERCISES else None


def error_of(source: str, done: Process) -> float:
    """The distance from the truth in the program's header, as a share of the tolerance there."""
    # WebPPL ends by printing the program's value.
    answer = done.output.removesuffix("undefined\n").strip().rpartition("\n")[2]
    [(kind, wanted)] = re.findall(r"// expect-(number|output): (.*)", source)
    if kind == "output":
        return 0 if answer == wanted else inf
    truth, tolerance = map(float, wanted.split("+-"))
    try:
        distance = abs(float(answer) - truth)
    except ValueError:
        return inf
    return distance / tolerance if tolerance else inf if distance else 0


def verdict(error: float) -> str:
    return f"{error:.2f}" + ("" if error <= 1 else " **wrong**")


def engines_of(done: Process) -> str:
    named = set(re.findall(r"ran on the (graph|machine)", done.errors))
    return ", ".join(sorted(named)) or "interpreter"


@dataclass
class Comparison:
    options: argparse.Namespace
    scratch: Path
    failures: int = 0

    def rows(self, sources: dict[str, str]) -> Iterator[list[object]]:
        ratios = {}
        for name, source in sources.items():
            try:
                theirs, ours = self.run_both(name, source)
            except Failure as failure:
                print(f"{name}: {failure}", file=sys.stderr)
                yield [name, "", "", "**failed**"]
                continue
            ratio = theirs.seconds / ours.seconds
            their_error, error = (error_of(source, done) for done in (theirs, ours))
            if error <= 1:
                ratios[name] = ratio
            yield [
                *(name, theirs.seconds, ours.seconds, ratio, theirs.megabytes, ours.megabytes),
                *(engines_of(ours), verdict(their_error), verdict(error)),
            ]
        self.failures += len(sources) - len(ratios)
        if ratios:
            label = f"**Geometric mean** ({len(ratios)} right of {len(sources)})"
            yield [label, "", "", geometric_mean(ratios.values())]
        if len(ratios) > len(EXERCISES) and ratios.keys() >= set(EXERCISES):
            exercises = geometric_mean(ratios[name] for name in EXERCISES)
            yield ["Geometric mean of the four exercises", "", "", exercises]

    def run_both(self, name: str, source: str) -> tuple[Process, Process]:
        options, path = self.options, self.scratch / f"{name}.ppl"
        path.write_text(source)

        def run(*command: object) -> Process:
            seeded = (*command, "--random-seed", options.seed)
            return best(lambda: measure(*seeded, timeout=options.timeout), options.repeats)

        engine = "general" if options.suite == "general" else "auto"
        ours = run(PPL, "run", path, "--verbose", "--engine", engine)
        key = f"{name}, seed {options.seed}, {sha256(source.encode()).hexdigest()[:12]}"
        theirs = remembered(options.peers, key, lambda: asdict(run(*NODE, options.webppl, path)))
        return Process(**theirs), ours


def main() -> int:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--suite", choices=SUITES, default="written")
    add("--group", choices=GROUPS, help="only the programs in this folder")
    add("--webppl", default=os.environ.get("WEBPPL"), help="its path (default: $WEBPPL)")
    add("--peers", type=Path, help="a JSON file that keeps WebPPL's results for the next run")
    add("--repeats", type=int, help="take the best of this many (default: 3 if quick, else 1)")
    add("--seed", type=int, default=1)
    add("--timeout", type=float, default=120, help="the seconds allowed to a process")
    options = parser.parse_args()
    if not options.webppl:
        parser.error("give --webppl, or set WEBPPL")
    groups = [options.group] if options.group else list(GROUPS)
    paths = {path.stem: path for group in groups for path in sorted(HERE.glob(f"{group}/*.ppl"))}
    names = chosen(parser, options.names, paths)
    webppl = measure(options.webppl, "--version").last_line.split()[0]
    print_setting(f"WebPPL {webppl}", f"Node {measure('node', '--version').last_line}")
    print("An error is the distance from the truth, as a share of the program's tolerance.")
    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(options, Path(scratch))
        for group in groups:
            sources = {
                name: source
                for name in names
                if paths[name].parent == HERE / group
                and (source := source_for(paths[name], options.suite))
            }
            if sources:
                title = SUITES[options.suite] + GROUPS[group]
                print_table(title, COLUMNS, comparison.rows(sources))
    return 1 if comparison.failures else 0


if __name__ == "__main__":
    sys.exit(main())
