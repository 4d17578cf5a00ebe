"""Records and verdicts, on runs made in this process."""

import random
from itertools import count, islice

import pytest

from ppl.errors import Error
from ppl.frontend.settings import Settings
from ppl.source import Source
from ppl.testing.golden.lines import printed_lines
from ppl.testing.golden.record import Output, make_record, read_record
from ppl.testing.golden.running import Trial
from ppl.testing.golden.verdict import changes


def runs(program, first):
    trial = Trial(Source(program), Settings(engine="general"), False)
    return (Output(trial.run(seed).lines) for seed in count(first))


def stored(outputs):
    """Through the text of the file, as a test meets it."""
    text = str(make_record(list(islice(outputs, 20))))
    record = read_record(text.splitlines(), "a.out")
    assert str(record) == text
    return record


def report(record, outputs):
    return "\n".join(text for _, text in changes(record, outputs))


def forward(body):
    return f"Infer({{method: 'forward', samples: 300}}, () => {body})"


# Each program has a slot for one of two values.
CHANGES = [
    ("expectation(" + forward("gaussian(@, 1)") + ")", "0", "0.3"),
    (forward("categorical({vs: ['a', 'b', 'c'], ps: [1, 1, @]})"), "1", "2"),
    (forward("flip(0.95) ? randomInteger(3) : @"), "0", "7"),
    (forward("gaussian(0, @)"), "1", "1.3"),
    (forward("cauchy(@, 1)"), "0", "0.7"),
    ("({a: " + forward("flip(@)") + ", b: 1})", "0.5", "0.7"),
    (forward("(x => ({x, y: gaussian(@ * x, 1)}))(gaussian(0, 1))"), "0.3", "-0.3"),
    ("summary(" + forward("({x: gaussian(@, 1)})") + ")", "0", "0.3"),
    ("viz(" + forward("flip(@)") + ")", "0.5", "0.7"),
    ("viz(" + forward("gaussian(@, 1)") + ")", "0", "0.3"),
    ("viz(" + forward("poisson(@)") + ")", "60", "63"),
    ("viz(" + forward("[gaussian(0, 1), gaussian(@, 1)]") + ")", "0", "0.3"),
    ("viz(" + forward("[gaussian(0, 1), gaussian(0, 1), gaussian(@, 1)]") + ")", "0", "0.3"),
    ("viz.hist(" + forward("gaussian(0, @)") + ")", "1", "1.3"),
    ("viz.table(" + forward("({a: flip(), b: flip(@)})") + ")", "0.5", "0.8"),
    ("viz.heatMap(" + forward("[flip(), flip(@)]") + ")", "0.5", "0.8"),
    ("viz.heatMap(" + forward("[gaussian(0, 1), gaussian(@, 1)]") + ")", "0", "0.4"),
    ("viz.forest(" + forward("({a: gaussian(@, 1)})") + ")", "0", "0.4"),
    ("viz.line([1, 2, 3], [gaussian(0, 1), @, 5])", "2", "2.001"),
    ("viz.bar(['a', 'b'], [gaussian(0, 1), @])", "2", "2.001"),
    ("repeat(30, () => gaussian(@, 1))", "0", "5"),
    ("repeat(40, () => flip(@))", "0.3", "0.8"),
    ("'mean ' + gaussian(@, 1) + repeat(4, () => uniformDraw([' a', ' b', ' c']))", "0", "6"),
    (forward("({v: dirichlet(Vector([1, 1, @])), on: flip()})"), "1", "1.5"),
    ("viz(Dirichlet({alpha: Vector([1, 2, @])}), {samples: 300})", "3", "4"),
    ("viz(@)", "Infer(flip)", forward("gaussian(0, 1)")),
    ("viz.line([1, 2], [gaussian(0, 0.1), 5], {error: @})", "1", "1.5"),
    ("viz.bar(['a', 'b'], [1, 5], {error: @})", "1", "1.01"),
    ("gaussian(0, @)", "1", "1000"),
    ("util.seedRNG(1); gaussian(@, 1)", "0", "5"),
    ("display(flip()); display('@')", "yes", "no"),
    ("display(gaussian(0, 1)); @", "1", "display('more'); 1"),
    ("display(gaussian(0, 1)); map(display, @); 1", "['a', 'b']", "['b', 'a']"),
    ("display(gaussian(0, 1)); @", "0.25", "0.250001"),
    ("display(gaussian(0, 1)); @", "1e-30", "1e-20"),
    ("display(gaussian(0, 1)); @", "123456789012", "123456789013"),
    ("'3 ± ' + gaussian(@, 1) + '±1 | a : 2'", "0", "6"),
    ("gaussian(@, 1e-12) * 1e-100", "1e-9", "1.1e-9"),
    ("gaussian(@, 1) * 1e100", "0", "6"),
]


@pytest.mark.parametrize(("program", "before", "after"), CHANGES)
def test_noise_passes_and_change_fails(program, before, after):
    record = stored(runs(program.replace("@", before), 1000))
    for seed in (1, 100):
        assert report(record, runs(program.replace("@", before), seed)) == ""
    assert report(record, runs(program.replace("@", after), 1))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("0.3", "0.1 + 0.2"),
        ("'a  b\\n'", "'\\n \\na b'"),
        ("0", "0.1 + 0.2 - 0.3"),
        ("Infer(() => ({a: flip(), b: 1}))", "Infer(() => ({b: 1, a: !flip()}))"),
        ("summary(" + forward("gaussian(0, 1)") + ")", "summary(@)"),
        ("expectation(" + forward("flip(0.3)") + ")", "0.3"),
    ],
)
def test_the_same_answer_by_other_means_passes(before, after):
    chain = "Infer({method: 'MCMC', samples: 500, chains: 2}, () => gaussian(0, 1))"
    assert report(stored(runs(before, 1000)), runs(after.replace("@", chain), 1)) == ""


def printing(draw, seed, numbers=10):
    rng = random.Random(seed)
    while True:
        yield Output([*printed_lines(" ".join(str(draw(rng, i)) for i in range(numbers)))])


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, _: rng.gauss(0, 1),
        lambda rng, _: rng.lognormvariate(0, 2),
        lambda rng, _: rng.gauss(0, 1) / rng.gauss(0, 1),
        lambda rng, i: int(rng.random() < 0.03 * (i + 1)),
    ],
    ids=["gaussian", "skewed", "cauchy", "rare"],
)
def test_no_false_alarm_in_many_tests(draw):
    for seed in range(250):
        outputs = printing(draw, seed)
        assert report(stored(outputs), outputs) == ""


def test_a_shift_of_four_times_the_noise_is_caught_and_named():
    reports = [
        report(
            stored(printing(lambda rng, _: rng.gauss(0, 1), seed)),
            printing(lambda rng, i: rng.gauss(4 * (i == 3), 1), 1000 + seed),
        )
        for seed in range(200)
    ]
    assert sum("standard errors higher" in text and "\n" not in text for text in reports) >= 190


@pytest.mark.parametrize("line", ["<<<<<<< HEAD", "|   no colon", "?99 often", "  1±2"])
def test_a_damaged_file_is_refused_at_its_line(line):
    with pytest.raises(Error, match=r"a\.out:3: this is not a line"):
        read_record(["# ppl golden file, format 2, from 1 run.", "  fine", line], "a.out")
