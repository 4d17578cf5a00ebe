"""Measures ppl by itself: its front ends, and how it scales to large inputs."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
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
)

Rows = Iterator[list[object]]

MILLION_DRAWS = "Infer({method: 'forward', samples: 1e6}, () => (%s))"
RECORD = "{a: gaussian(0, 1), b: gamma(2, 1), c: flip()}"


def run(source: str, *flags: object) -> Process:
    return measure(PPL, "run", "-", "--seed", 1, *flags, stdin=source, timeout=60)


def timed(setup: str, action: str, *flags: object) -> list[object]:
    """The seconds that one statement takes, and its process's peak memory."""
    done = run(f"{setup};\nvar start = _.now();\n{action};\ndisplay(_.now() - start)", *flags)
    return [float(done.last_line) / 1000, done.megabytes]


def write_regression(path: Path, count: int) -> str:
    """Writes rows with y = 1 + 2a - b + c / 2 + noise, and gives the call that reads them."""
    random = np.random.default_rng(1)
    predictors = random.normal(size=(count, 3))
    y = 1 + predictors @ [2, -1, 0.5] + random.normal(size=count)
    np.savetxt(path, np.c_[predictors, y], "%.5f", ",", header="a,b,c,y", comments="")
    return f"readCSV({json.dumps(str(path))})"


def front_ends(scratch: Path) -> Rows:
    source = (HERE / "programs" / "reading-times.ppl").read_text()
    source = source.replace("samples: 5000", "samples: 100000")
    commands = {
        "script": (PPL, "run", "-", "--seed", 1),
        "REPL": (PPL, "--seed", 1),
        "Python": (sys.executable, "-c", "import ppl, sys; ppl.run(sys.stdin.read(), seed=1)"),
    }
    costs = []
    for name, command in commands.items():
        start_up, whole = (
            best(lambda c=command, t=text: measure(*c, stdin=t), repeats=3).seconds
            for text in ("display(1)", source)
        )
        costs.append(whole - start_up)
        yield [name, start_up, costs[-1], costs[-1] / costs[0]]


def into_numpy(scratch: Path) -> Rows:
    code = (
        "import ppl, sys, time; fit = ppl.run(sys.stdin.read(), seed=1); "
        "start = time.perf_counter(); fit.draws; print(time.perf_counter() - start)"
    )
    for name, value in {"a number": "gaussian(0, 1)", "a record of three": RECORD}.items():
        done = measure(sys.executable, "-c", code, stdin=MILLION_DRAWS % value)
        yield [name, 1000 * float(done.last_line), done.seconds, done.megabytes]


def mh_step(scratch: Path) -> Rows:
    source = """
        var points = mapN(i => (i %% 2 ? 2 : -2) + Math.sin(i * 12.9), %d);
        var fit = Infer({method: 'MCMC', samples: 100, burn: 0, lag: 750}, function() {
          var weight = beta(2, 2);
          var centres = repeat(2, () => gaussianDrift({mu: 0, sigma: 3, width: .3}));
          mapData({data: points}, function(y) {
            observe(Gaussian({mu: centres[flip(weight) ? 1 : 0], sigma: 1}), y);
          });
          return Math.abs(centres[0] - centres[1]);
        });
        display(JSON.stringify([fit.diagnostics.seconds, fit.diagnostics.proposals]))"""
    for points in (100, 1_000, 10_000, 100_000):
        done = run(source % points, "--verbose")
        if "ran on the graph" not in done.errors:
            raise Failure(done.errors)
        # One iteration makes many proposals, and a step is one of those.
        seconds, proposals = json.loads(done.last_line)
        yield [f"{points:,}", 1e9 * seconds / proposals, done.seconds - seconds, done.megabytes]


def large_regression(scratch: Path) -> Rows:
    done = run(f"""
        var rows = {write_regression(scratch / "regression.csv", 100_000)};
        var fit = Infer({{method: 'MCMC', kernel: 'NUTS', samples: 4, burn: 0}}, function() {{
          var [k, a, b, c] = repeat(4, () => gaussian(0, 10)), sigma = halfGaussian(5);
          mapData({{data: rows}}, function(row) {{
            observe(Gaussian({{mu: k + a * row.a + b * row.b + c * row.c, sigma}}), row.y);
          }});
          return {{k, a, b, c, sigma}};
        }});
        display(fit.diagnostics.seconds)""")
    yield ["100,000", done.seconds - float(done.last_line), done.megabytes]


def markov_chain(scratch: Path) -> Rows:
    source = (HERE / "programs" / "hmm-enumerate.ppl").read_text()
    for steps in (1_000, 10_000):
        done = run(source.replace("}, 17)", f"}}, {steps})"))
        # The truth, by the forward algorithm.
        chance = 1.0
        for t in range(steps):
            prior = 0.2 + 0.5 * chance
            on, off = (0.9, 0.2) if t % 5 < 3 else (0.1, 0.8)
            chance = prior * on / (prior * on + (1 - prior) * off)
        error = abs(float(done.last_line) - chance)
        yield [f"{steps:,}", done.seconds, done.megabytes, f"{error:.0e}"]


def million(scratch: Path) -> Rows:
    read = write_regression(scratch / "million.csv", 1_000_000)
    yield ["`readCSV` of four columns", *timed("", f"var rows = {read}")]
    records, numbers = (f"var d = {MILLION_DRAWS % v}" for v in (RECORD, "gaussian(0, 1)"))
    yield ["`summary` of a record of three", *timed(records, "display(summary(d))")]
    yield ["`viz` of a number, as text", *timed(numbers, "viz(d)")]
    yield ["`viz` of a number, as an image", *timed(numbers, "viz(d)", "--plots", scratch)]


SECTIONS = {
    "front-ends": (
        front_ends,
        "Reading times with 100,000 draws, from each front end",
        ("From", "Start-up (s)", "After start-up (s)", "Ratio to the script"),
    ),
    "numpy": (
        into_numpy,
        "A million draws into numpy",
        ("Each draw", "`.draws` (ms)", "Whole process (s)", "Memory (MB)"),
    ),
    "mh-step": (
        mh_step,
        "An MH step on the graph, for a mixture",
        ("Points", "Step (ns)", "Outside sampling (s)", "Memory (MB)"),
    ),
    "regression": (
        large_regression,
        "NUTS on a large regression, from a CSV file",
        ("Rows", "Until sampling starts (s)", "Memory (MB)"),
    ),
    "hmm": (
        markov_chain,
        "A hidden Markov chain by enumeration",
        ("Steps", "Whole process (s)", "Memory (MB)", "Error"),
    ),
    "million": (million, "A million rows or draws", ("Task", "Time (s)", "Memory (MB)")),
}


def main() -> int:
    parser = parser_for(f"{__doc__} The sections are {', '.join(SECTIONS)}.")
    names = chosen(parser, parser.parse_args().names, SECTIONS)
    print_setting()
    status = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            rows, title, columns = SECTIONS[name]
            try:
                print_table(title, columns, rows(Path(scratch)))
            except Failure as failure:
                print(f"{name}: {failure}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
