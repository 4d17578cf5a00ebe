"""`ppl.regress` beside bambi on real data: from the call to the result, compiling included.

Each fit runs in a fresh process, with 4 chains of 1,000 draws and normal(0, 20) priors on the
slopes; other priors are each library's own. The clock starts after the library's import and the
reading of the data. Each is run twice and the quicker counts, so both sides have whatever they
cache on disk. bambi uses every core; ppl uses one.

    python benchmarks/beside_bambi.py --bambi /path/to/python-that-has-bambi
"""

import json
import sys
import tempfile
from math import hypot
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import pandas
from harness import HERE, chosen, measure, parser_for, print_setting, print_table

DATA = HERE.parent / "examples" / "data"


class Model(NamedTuple):
    formula: str
    family: str
    # bambi's spelling, and a coefficient by both libraries' names, on which the two must agree.
    bambi_formula: str
    coefficient: tuple[str, str]


SLEEP, VOTE = "Reaction ~ Days + (Days | Subject)", "vote ~ PID + selfLR + age + educ + income"
MODELS = {
    "sleep": Model(SLEEP, "gaussian", SLEEP, ("b_Days", "Days")),
    "rats": Model(
        "y | trials(N) ~ (1 | id)", "binomial", "p(y, N) ~ (1 | id)", ("b_Intercept", "Intercept")
    ),
    "votes": Model(VOTE, "bernoulli", VOTE, ("b_PID", "PID")),
}

TIMED = """
import json, sys, time, pandas
import {library}
path, formula, family, coefficient, method = sys.argv[1:]
data = pandas.read_csv(path)
slopes = [term.strip() for term in formula.split("~")[1].split("+") if "(" not in term]
started = time.perf_counter()
fit = {call}
seconds = time.perf_counter() - started
{figures}
print(json.dumps([seconds, *map(float, figures)]))
"""
OURS = TIMED.format(
    library="ppl",
    call="ppl.regress(formula, data, family=family, seed=1, "
    "priors={f'b_{x}': 'normal(0, 20)' for x in slopes})",
    figures="row = fit.summary()[coefficient]; figures = row['mean'], row['sd'], row['ess']",
)
THEIRS = TIMED.format(
    library="arviz, bambi",
    call="bambi.Model(formula, data, family=family, "
    "priors={x: bambi.Prior('Normal', mu=0, sigma=20) for x in slopes}).fit("
    "chains=4, random_seed=1, progressbar=False, inference_method=method)",
    figures="x = fit.posterior[coefficient]; figures = x.mean(), x.std(), arviz.ess(x.values)",
)


def data_of(name: str) -> pandas.DataFrame:
    if name == "sleep":
        return pandas.read_csv(DATA / "sleepstudy.csv")
    if name == "rats":
        return pandas.read_csv(DATA / "rat_tumours.csv").reset_index(names="id")
    # The 1996 American National Election Study, which is in the public domain.
    from statsmodels.datasets import anes96

    return anes96.load_pandas().data


def timed(python: str, script: str, *arguments: object) -> list[float]:
    """The seconds, and the coefficient's mean, sd and ESS."""
    runs = [measure(python, "-c", script, *arguments, timeout=300) for _ in range(2)]
    return min(json.loads(run.last_line) for run in runs)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--bambi", default=sys.executable, help="a Python that has bambi")
    parser.add_argument("--sampler", default="pymc", help="bambi's: pymc (its default) or nutpie")
    given = parser.parse_args()
    names, ratios = chosen(parser, given.names, MODELS), []
    version = measure(given.bambi, "-c", "import bambi; print(bambi.__version__)").last_line
    print_setting(f"bambi {version} with {given.sampler}")

    def row(name: str, folder: str) -> list[object]:
        model, data, path = MODELS[name], data_of(name), Path(folder, f"{name}.csv")
        data.to_csv(path, index=False)
        ours = timed(
            sys.executable, OURS, path, model.formula, model.family, model.coefficient[0], ""
        )
        theirs = timed(
            given.bambi,
            THEIRS,
            path,
            model.bambi_formula,
            model.family,
            model.coefficient[1],
            given.sampler,
        )
        ratios.append(theirs[0] / ours[0])
        # Some priors differ, so the means need only be close beside the posterior's sd.
        agree = abs(ours[1] - theirs[1]) < 0.25 * hypot(ours[2], theirs[2])
        return [
            name,
            len(data),
            ours[0],
            theirs[0],
            ratios[-1],
            ours[3],
            theirs[3],
            "yes" if agree else "NO",
        ]

    columns = ["data", "rows", "ppl, s", "bambi, s", "ratio", "ppl's ESS", "bambi's ESS", "agree"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("Regression beside bambi", columns, (row(name, folder) for name in names))
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
