"""Measures exact inference on Bayesian networks beside pyAgrum, as whole processes."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from harness import PPL, Failure, best, chosen, measure, parser_for, print_setting, print_table
from networks import SHAPES, Network, random_network

COLUMNS = (
    *("Network", "Nodes", "Probabilities", "pyAgrum (s)"),
    *("ppl, tables in a file (s)", "Ratio", "ppl, a line a node (s)", "Ratio"),
)
PYAGRUM = """
import json, sys, pyagrum
path, evidence, query = sys.argv[1:]
inference = pyagrum.LazyPropagation(pyagrum.loadBN(path))
inference.setEvidence(json.loads(evidence))
inference.setTargets({query})
print(inference.posterior(query)[0])
"""


def compare(python: str, network: Network, scratch: Path) -> list[float]:
    """The CPU seconds of pyAgrum and of each program, whose answers must agree."""
    network.write_bif(bif := scratch / "network.bif")
    evidence = json.dumps({f"x{node}": state for node, state in network.evidence.items()})
    commands: list[tuple[object, ...]] = [
        (python, "-c", PYAGRUM, bif, evidence, f"x{network.query}")
    ]
    for number, source in enumerate(
        [network.as_tables(scratch / "network.json"), network.as_lines()]
    ):
        (path := scratch / f"network{number}.ppl").write_text(source)
        commands.append((PPL, "run", path))
    runs = [best(partial(measure, *command), repeats=3) for command in commands]
    answers = [float(run.last_line) for run in runs]
    # pyAgrum reads a BIF file in single precision.
    if max(answers) - min(answers) > 1e-5:
        raise Failure(f"the answers differ: {answers}")
    return [run.cpu_seconds for run in runs]


def rows(python: str, networks: Iterable[tuple[str, Network]]) -> Iterator[list[object]]:
    ratios = []
    for name, network in networks:
        with tempfile.TemporaryDirectory() as scratch:
            theirs, by_tables, by_lines = compare(python, network, Path(scratch))
        ratios.append((theirs / by_tables, theirs / by_lines))
        size = len(network.tables), f"{sum(table.size for table in network.tables):,}"
        yield [name, *size, theirs, by_tables, ratios[-1][0], by_lines, ratios[-1][1]]
    means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
    yield ["**Geometric mean**", "", "", "", "", means[0], "", means[1]]


def main() -> None:
    parser = parser_for(__doc__)
    default = os.environ.get("PYAGRUM_PYTHON")
    parser.add_argument("--pyagrum", default=default, help="a Python that has pyAgrum")
    options = parser.parse_args()
    if not options.pyagrum:
        parser.error("give --pyagrum, or set PYAGRUM_PYTHON")
    names = chosen(parser, options.names, SHAPES)
    version = measure(options.pyagrum, "-c", "import pyagrum; print(pyagrum.__version__)")
    print_setting(f"pyAgrum {version.last_line}")
    print("Times are CPU seconds. A ratio above 1 means that ppl is faster.")
    networks = ((name, random_network(name)) for name in names)
    print_table(
        "One posterior, given evidence on the leaves", COLUMNS, rows(options.pyagrum, networks)
    )


if __name__ == "__main__":
    main()
