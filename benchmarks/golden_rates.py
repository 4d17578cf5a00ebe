"""How often golden tests raise a false alarm, and how often they catch a shift.

    python benchmarks/golden_rates.py [TRIALS]

Each program runs on many seeds, once with native code and once without. A trial records 20 runs of
the first kind, picked at random, and tests with runs of the second. For a shift, one of the
record's noisy numbers is moved by a multiple of its noise over all the runs.
"""

import random
import sys
from statistics import fmean, stdev

from ppl.frontend.settings import Settings
from ppl.source import Source
from ppl.testing.golden.lines import NUMBER
from ppl.testing.golden.record import Output, Record, make_record
from ppl.testing.golden.running import Trial
from ppl.testing.golden.verdict import changes
from ppl.testing.noise import RUNS

SEEDS = 100
SHIFTS = (2, 3, 4, 6)
COIN = "() => { var p = beta(1, 1); observe(Binomial({n: 10, p}), 7); return p }"
PROGRAMS = {
    "near-tied outcomes": """Infer({method: 'MCMC', samples: 500}, () => categorical({
        vs: ['a', 'b', 'c', 'd', 'e'], ps: dirichlet(Vector([2, 3, 1, 1, 1]))}))""",
    "a summary": f"summary(Infer({{method: 'MCMC', samples: 500}}, {COIN}))",
    "a density chart": f"viz(Infer({{method: 'rejection', samples: 200}}, {COIN}))",
    "rare outcomes": "Infer({method: 'forward', samples: 300}, () => poisson(exponential(0.5)))",
    "rounded figures": """var d = Infer({method: 'forward', samples: 1000}, () => flip(0.345));
        [1, 2].map(digits => expectation(d).toFixed(digits)).join(' ')""",
    "Cauchy means": "repeat(3, () => listMean(repeat(100, () => cauchy(0, 1))))",
    "a chain that sticks": """expectation(Infer({method: 'MCMC', samples: 100, burn: 0}, () => {
        var x = gaussian(0, 5); observe(Gaussian({mu: x * x, sigma: 0.1}), 9); return x }))""",
    "lines that come and go": """if (flip(0.1)) display('rare');
        display(flip() ? 'heads' : 'tails'); exponential(1)""",
}


def pool(program: str, engine: str, first: int) -> list[Output]:
    trial = Trial(Source(program), Settings(engine=engine), verbose=False)
    return [Output(trial.run(seed).lines) for seed in range(first, first + SEEDS)]


def shifted(record: Record, runs: list[Output], times: float, rng: random.Random) -> Record:
    entries = record.entries
    noisy = [(key, i) for key in entries for i, noise in enumerate(entries[key].noises) if noise]
    key, place = rng.choice(noisy)
    noise = stdev(float(numbers[place]) for run in runs if (numbers := run.numbers(key)))
    line = entries[key].line
    number = list(NUMBER.finditer(line.text))[place]
    moved = float(number[0]) + rng.choice([-1, 1]) * times * noise
    line = line._replace(text=f"{line.text[: number.start()]}{moved}{line.text[number.end() :]}")
    return record._replace(entries={**entries, key: entries[key]._replace(line=line)})


def main(trials: int) -> None:
    rng, alarms_in_all = random.Random(1), 0
    print(
        f"| program | false alarms | runs a test | {' | '.join(f'caught {k}x' for k in SHIFTS)} |"
    )
    print("|---" * (3 + len(SHIFTS)) + "|")
    for name, program in PROGRAMS.items():
        recorded, tested = pool(program, "auto", 1000), pool(program, "general", 0)
        alarms, runs_taken, caught = 0, [], {times: [] for times in SHIFTS}
        for trial in range(trials):
            record, runs = make_record(rng.sample(recorded, RUNS)), rng.sample(tested, RUNS)
            left = iter(runs)
            alarms += bool(changes(record, left))
            runs_taken.append(RUNS - len(list(left)))
            times = SHIFTS[trial % len(SHIFTS)]
            caught[times].append(bool(changes(shifted(record, recorded, times, rng), iter(runs))))
        shares = " | ".join(f"{fmean(caught[times]):.0%}" for times in SHIFTS)
        print(f"| {name} | {alarms} | {fmean(runs_taken):.1f} | {shares} |", flush=True)
        alarms_in_all += alarms
    print(f"\n{alarms_in_all} false alarms in {trials * len(PROGRAMS):,} tests")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
