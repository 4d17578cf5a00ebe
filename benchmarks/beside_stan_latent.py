"""Measures NUTS on models with finite choices, beside Stan programs that sum them out by hand."""

import json
import os
import tempfile
from collections.abc import Iterator
from math import hypot
from pathlib import Path
from statistics import geometric_mean, median

import pandas as pd
from arviz_stats.base import array_stats
from cmdstan import CmdStan
from harness import HERE, PPL, chosen, measure, parser_for, print_setting, print_table
from latent_data import MODELS, data_for

DRAWS = 4000
COLUMNS = (
    *("Model", "Stan's ESS", "ppl's ESS", "Stan compiles (s)", "Stan runs (s)", "ppl (s)"),
    *("Ratio, whole", "Ratio, Stan precompiled", "Ratio, sampling alone", "Gap"),
)
FIT = f"""
var fit = Infer({{method: 'MCMC', kernel: 'NUTS', chains: 1, samples: {DRAWS}}}, model);
display(JSON.stringify({{seconds: fit.diagnostics.seconds, rows: summary(fit)}}));
"""


def compare(stan: CmdStan, name: str, data: Path, seed: int) -> list[float]:
    source = (HERE / "latent" / f"{name}.ppl").read_text() + FIT
    done = measure(PPL, "run", "-", "--seed", seed, "--", "--data", data, stdin=source)
    fit = json.loads(done.last_line)
    output, running = stan.sample(name, data, DRAWS, seed)
    table = pd.read_csv(output, comment="#")
    sizes = {key: float(array_stats.ess(table[key].to_numpy()[None])) for key in fit["rows"]}
    gap = max(
        abs(row["mean"] - table[key].mean())
        / hypot(row["mcse"], table[key].std() / sizes[key] ** 0.5)
        for key, row in fit["rows"].items()
    )
    theirs, ours = min(sizes.values()), min(row["ess"] for row in fit["rows"].values())
    compiling, whole = stan.compile(name)[1], done.cpu_seconds
    times = (compiling + running) / whole, running / whole, running / min(fit["seconds"], whole)
    return [theirs, ours, compiling, running, whole, *(x * ours / theirs for x in times), gap]


def rows(stan: CmdStan, names: list[str], seeds: int, scratch: Path) -> Iterator[list[object]]:
    table = []
    for name in names:
        data = scratch / f"{name}.json"
        data.write_text(json.dumps(data_for(name)))
        runs = [compare(stan, name, data, seed) for seed in range(1, seeds + 1)]
        table.append([median(column) for column in zip(*runs, strict=True)])
        yield [name, *table[-1]]
    ratios = list(zip(*table, strict=True))[5:8]
    yield ["**Geometric mean**", *[""] * 5, *map(geometric_mean, ratios)]


def main() -> None:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--stan", type=Path, default=os.environ.get("STAN_ENV"), help="CmdStan's conda environment")
    add("--cache", type=Path, default=Path.home() / ".cache" / "ppl-benchmarks")
    add("--seeds", type=int, default=1, help="take the median of this many runs")
    options = parser.parse_args()
    if not options.stan:
        parser.error("give --stan, or set STAN_ENV")
    names = chosen(parser, options.names, MODELS)
    stan = CmdStan(options.stan.resolve(), options.cache.resolve(), HERE / "latent" / "stan")
    print_setting(stan.version())
    print("Ratios are of least bulk ESS a CPU second. The gap is the greatest distance between")
    print("the two samplers' means, in Monte Carlo standard errors.")
    with tempfile.TemporaryDirectory() as scratch:
        table = rows(stan, names, options.seeds, Path(scratch))
        print_table(f"Finite choices under NUTS: one chain of {DRAWS:,}", COLUMNS, table)


if __name__ == "__main__":
    main()
