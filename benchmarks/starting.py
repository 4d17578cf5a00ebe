"""Times how soon large models start to sample: a million rows, and a process on 1,000 points."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, measure, parser_for, print_setting, print_table
from scipy.special import expit

PANDAS = """
import sys, time, pandas
started = time.process_time()
pandas.read_csv(sys.argv[1])
print(time.process_time() - started)
"""
# Prints the CPU seconds from the end of the first program to the first iteration of the second.
PPL = """
import os, sys, time, ppl
from ppl.inference.gradients.graph_chains import NutsChain

def report(*_):
    print(time.process_time() - started, flush=True)
    os._exit(0)

NutsChain.advance = report
session = ppl.Session(seed=1)
session.run(sys.argv[1] + '; 0')
started = time.process_time()
session.run(sys.argv[2])
"""


def until_sampling(reading: str, fitting: str) -> tuple[float, float]:
    done = measure(sys.executable, "-c", PPL, reading, fitting)
    return float(done.last_line), done.megabytes


def regression(path: Path, rows: int) -> list[object]:
    rng = np.random.default_rng(1)
    x, group = rng.normal(size=(rows, 3)).round(4), rng.integers(1000, size=rows)
    y = rng.binomial(1, expit(x @ [0.5, -0.3, 0.2] + rng.normal(0, 0.5, 1000)[group]))
    frame = pd.DataFrame(x, columns=["a", "b", "c"]).assign(y=y, g=[f"g{k}" for k in group])
    frame.to_csv(path, index=False)
    theirs = float(measure(sys.executable, "-c", PANDAS, path).last_line)
    seconds, megabytes = until_sampling(
        f"var rows = readCSV({str(path)!r})",
        "regress('y ~ a + b + c + (1 | g)', rows, {family: 'bernoulli', chains: 1})",
    )
    return [f"logistic `regress`, {rows:,} rows", seconds, seconds / theirs, megabytes]


def process(path: Path, points: int) -> list[object]:
    rng = np.random.default_rng(1)
    rows = [{"x": x, "y": rng.normal(np.sin(x), 0.3)} for x in rng.uniform(0, 10, points)]
    path.write_text(json.dumps({"rows": rows}))
    model = (HERE / "research" / "exact_process.ppl").read_text()
    seconds, megabytes = until_sampling(
        f"var data = readJSON({str(path)!r});\n{model}",
        "Infer({method: 'MCMC', kernel: 'NUTS', chains: 1}, model)",
    )
    return [f"exact Gaussian process, {points:,} points", seconds, "", megabytes]


def main() -> None:
    parser_for(__doc__).parse_args()
    print_setting(f"pandas {pd.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [regression(Path(scratch, "a.csv"), 10**6), process(Path(scratch, "b.json"), 1000)]
    columns = ("Model", "CPU (s)", "Over pandas reading the file", "MB")
    print_table("From the data in memory to the first iteration", columns, rows)


if __name__ == "__main__":
    main()
