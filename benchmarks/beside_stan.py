"""Measures NUTS beside CmdStan and nutpie, in effective draws a second and as a whole process."""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from cmdstan import CmdStan
from harness import (
    HERE,
    PPL,
    best,
    chosen,
    measure,
    parser_for,
    print_setting,
    print_table,
    remembered,
)
from nuts_models import PARAMETERS, STAN_NAMES, data_for

import ppl

DRAWS = 4000
SEEDS = (1, 2, 3)
SLEEP_STUDY = "sleep_slope"
RATES = (
    *("Model", "CmdStan", "nutpie", "nutpie, low rank", "ppl", "Ratio to the best"),
    *("ppl's ESS", "ppl (ms)", "Divergences, in that order", "Gap"),
)
WHOLE = ("Model", "Stan compiles (s)", "Stan runs (s)", "ppl (s)", "Ratio", "ppl (MB)")


class Chain(TypedDict):
    ess: float
    seconds: float
    divergences: int
    quartiles: list[list[float]]


def summarise(draws: Mapping[str, Any], seconds: float, divergences: float) -> Chain:
    columns = np.array(list(draws.values()))
    return {
        "ess": min(float(array_stats.ess(column[None], method="bulk")) for column in columns),
        "seconds": seconds,
        "divergences": int(divergences),
        "quartiles": np.quantile(columns, [0.25, 0.5, 0.75], axis=1).tolist(),
    }


def rate(chains: list[Chain]) -> float:
    return median(chain["ess"] / chain["seconds"] for chain in chains)


def gap(chains: list[Chain], reference: list[Chain]) -> float:
    """The greatest distance between two samplers' quartiles, in interquartile ranges."""
    ours, theirs = (np.mean([c["quartiles"] for c in side], axis=0) for side in (chains, reference))
    return float(np.max(np.abs(ours - theirs) / (theirs[2] - theirs[0])))


def ppl_chain(name: str, seed: int) -> Chain:
    session = ppl.Session(seed=seed)
    session.run_file(HERE / "nuts" / f"{name}.ppl")
    options = f"method: 'MCMC', kernel: 'NUTS', chains: 1, samples: {DRAWS}"
    fit = session.run(f"Infer({{{options}}}, model)")
    draws = {parameter: fit.draws[parameter] for parameter in PARAMETERS[name]}
    return summarise(draws, fit.diagnostics["seconds"], fit.diagnostics["divergences"])


@dataclass
class Comparison:
    options: argparse.Namespace
    stan: CmdStan
    scratch: Path

    def data(self, name: str) -> Path:
        path = self.scratch / f"{name}.json"
        path.write_text(json.dumps(data_for(name)))
        return path

    def stan_chains(self, name: str) -> list[Chain]:
        def chain(seed: int) -> Chain:
            output, seconds = self.stan.sample(name, self.data(name), DRAWS, seed)
            table = pd.read_csv(output, comment="#")
            draws = {key: table[STAN_NAMES.get(key, key)] for key in PARAMETERS[name]}
            return summarise(draws, seconds, table["divergent__"].sum())

        return [chain(seed) for seed in SEEDS]

    def nutpie_chains(self, name: str) -> list[list[Chain]]:
        """With its default metric, and with its low-rank one."""
        script = (self.options.pymc, HERE / "nuts" / "pymc_models.py")
        done = measure(*script, name, self.data(name), DRAWS, *SEEDS, timeout=900)
        return [[summarise(**chain) for chain in run] for run in json.loads(done.last_line)]

    def versions(self) -> list[str]:
        code = "from importlib.metadata import version as v; print(v('nutpie'), v('pymc'))"
        nutpie, pymc = measure(self.options.pymc, "-c", code).last_line.split()
        return [self.stan.version(), f"nutpie {nutpie}", f"PyMC {pymc}"]

    def rates(self, names: list[str]) -> Iterator[list[object]]:
        ratios, kept = [], self.options.peers
        for name in names:
            stan = remembered(kept, f"CmdStan, {name}", lambda n=name: self.stan_chains(n))
            nutpie = remembered(kept, f"nutpie twice, {name}", lambda n=name: self.nutpie_chains(n))
            ours = [ppl_chain(name, seed) for seed in SEEDS]
            ratios.append(rate(ours) / max(map(rate, (stan, *nutpie))))
            divergences = (sum(c["divergences"] for c in side) for side in (stan, *nutpie, ours))
            yield [
                *(name, *map(rate, (stan, *nutpie, ours)), ratios[-1]),
                *(median(c["ess"] for c in ours), 1000 * median(c["seconds"] for c in ours)),
                *(", ".join(map(str, divergences)), f"{gap(ours, stan):.2f}"),
            ]
        yield ["**Geometric mean**", "", "", "", "", geometric_mean(ratios)]

    def whole_process(self, name: str) -> list[object]:
        def stan() -> list[float]:
            return [self.stan.compile(name)[1], self.stan.four_chains(name, self.data(name))]

        compiling, running = remembered(self.options.peers, f"CmdStan, whole, {name}", stan)
        source = f"""include('{name}.ppl')
            display(summary(Infer({{method: 'MCMC', kernel: 'NUTS', samples: 1000}}, model)))"""
        command = ("env", "--chdir", HERE / "nuts", PPL, "run", "-", "--seed", 1)
        ours = best(lambda: measure(*command, stdin=source), repeats=3)
        ratio = (compiling + running) / ours.seconds
        return [name, compiling, running, ours.seconds, ratio, ours.megabytes]


def main() -> None:
    parser = parser_for(__doc__)
    add, variable = parser.add_argument, os.environ.get
    add("--stan", type=Path, default=variable("STAN_ENV"), help="CmdStan's conda environment")
    add("--pymc", default=variable("PYMC_PYTHON"), help="a Python that has PyMC and nutpie")
    add("--cache", type=Path, default=Path.home() / ".cache" / "ppl-benchmarks")
    add("--peers", type=Path, help="a JSON file that keeps the peers' results for the next run")
    options = parser.parse_args()
    if not (options.stan and options.pymc):
        parser.error("give --stan and --pymc, or set STAN_ENV and PYMC_PYTHON")
    names = chosen(parser, options.names, PARAMETERS)
    with tempfile.TemporaryDirectory() as scratch:
        stan = CmdStan(options.stan.resolve(), options.cache.resolve())
        comparison = Comparison(options, stan, Path(scratch))
        print_setting(*remembered(options.peers, "versions", comparison.versions))
        print("The gap is how far ppl's quartiles are from Stan's, in interquartile ranges.")
        title = f"Least bulk ESS a second: one chain of {DRAWS:,}, median of {len(SEEDS)} seeds"
        print_table(title, RATES, comparison.rates(names))
        if SLEEP_STUDY in names:
            row = comparison.whole_process(SLEEP_STUDY)
            print_table("Whole process: four chains of 1,000", WHOLE, [row])


if __name__ == "__main__":
    main()
