"""Measures research-size models beside CmdStan, in least effective draws a second of CPU.

ppl is charged for its whole process. Stan is charged for warm-up and sampling alone.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, mean

import pandas as pd
from beside_stan import Chain, gap, summarise
from cmdstan import CmdStan
from harness import HERE, PPL, chosen, measure, parser_for, print_setting, print_table, remembered
from research_models import HELD_OUT, PARAMETERS, data_for

CHAINS, DRAWS = 4, 1000
COLUMNS = (
    *("Model", "CmdStan", "ppl", "Ratio", "ppl (s)", "ppl (MB)"),
    *("Divergences a chain (CmdStan, ppl)", "Gap"),
)
PROGRAM = """var data = readJSON({data});
{model}
var fit = Infer({{method: 'MCMC', kernel: 'NUTS', chains: {chains}, samples: {draws}}}, model);
display(JSON.stringify([fit.diagnostics.divergences, fit.samples.map(draw => draw.value)]));"""


def stan_chain(stan: CmdStan, name: str, scratch: Path, seed: int) -> Chain:
    (data := scratch / f"{name}.json").write_text(json.dumps(data_for(name)["stan"]))
    output, seconds = stan.sample(name, data, DRAWS, seed)
    table = pd.read_csv(output, comment="#", usecols=[*PARAMETERS[name], "divergent__"])
    draws = {key: table[key] for key in PARAMETERS[name]}
    return summarise(draws, seconds, table["divergent__"].sum())


def ppl_chains(name: str, scratch: Path, seed: int) -> tuple[list[Chain], float]:
    """Each chain, with an equal share of the time and the divergences, and the peak megabytes."""
    (data := scratch / f"{name}.json").write_text(json.dumps(data_for(name)["ppl"]))
    model = (HERE / "research" / f"{name}.ppl").read_text()
    source = PROGRAM.format(data=json.dumps(str(data)), model=model, chains=CHAINS, draws=DRAWS)
    done = measure(PPL, "run", "-", "--seed", seed, stdin=source, timeout=900)
    divergences, draws = json.loads(done.last_line)
    table = pd.DataFrame(draws)[PARAMETERS[name]]
    pieces = [dict(table[i * DRAWS : (i + 1) * DRAWS].items()) for i in range(CHAINS)]
    chains = [summarise(piece, done.cpu_seconds / CHAINS, divergences / CHAINS) for piece in pieces]
    return chains, done.megabytes


def rate(chains: list[Chain]) -> float:
    return sum(chain["ess"] for chain in chains) / sum(chain["seconds"] for chain in chains)


def rows(options: argparse.Namespace, names: list[str], stan: CmdStan) -> Iterator[list[object]]:
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            theirs = [
                remembered(
                    options.cache / "research.json",
                    f"{stan.compile(name)[0]}, seed {seed}",
                    lambda name=name, seed=seed: stan_chain(stan, name, Path(folder), seed),
                )
                for seed in range(1, options.stan_chains + 1)
            ]
            ours, megabytes = ppl_chains(name, Path(folder), options.seed)
        ratios.append(rate(ours) / rate(theirs))
        divergences = (f"{mean(c['divergences'] for c in side):.0f}" for side in (theirs, ours))
        yield [
            *(name + " (held out)" * (name in HELD_OUT), rate(theirs), rate(ours), ratios[-1]),
            *(sum(chain["seconds"] for chain in ours), megabytes),
            *(", ".join(divergences), f"{gap(ours, theirs):.2f}"),
        ]
    yield ["**Geometric mean**", "", "", geometric_mean(ratios)]


def main() -> None:
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("--stan", type=Path, default=os.environ.get("STAN_ENV"), help="CmdStan's conda environment")
    add("--stan-chains", type=int, default=1, help="how many chains Stan runs")
    add("--seed", type=int, default=1)
    kept = "keeps Stan's programs, and its results in research.json"
    add("--cache", type=Path, default=Path.home() / ".cache" / "ppl-benchmarks", help=kept)
    options = parser.parse_args()
    if not options.stan:
        parser.error("give --stan, or set STAN_ENV")
    names = chosen(parser, options.names, PARAMETERS)
    stan = CmdStan(options.stan.resolve(), options.cache.resolve(), HERE / "research")
    print_setting(stan.version())
    print("The gap is how far ppl's quartiles are from Stan's, in interquartile ranges.")
    title = f"Least bulk ESS a second of CPU: chains of {DRAWS:,} draws"
    print_table(title, COLUMNS, rows(options, names, stan))


if __name__ == "__main__":
    main()
