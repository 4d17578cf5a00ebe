"""writeFit and readFit. The files in fits/ are never rewritten: every release must open them."""

import json
import zlib
from pathlib import Path

import pytest
from helpers import Recorder, evaluate, failure
from hypothesis import given, settings
from hypothesis import strategies as st

from ppl.analysis.stacks import stack, unstack
from ppl.errors import Error
from ppl.runtime.printing import inspect
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import NULL

FITS = Path(__file__).parent / "fits"
REGRESSION = FITS / "regression-1.fit"
USE = "[loo(fit).elpd, expectation(predict(fit, [{x: 8, f: 'hi', g: 1}], {mean: true})[0])]"


def test_version_1_opens():
    found = evaluate(f"var fit = readFit(path); {USE}", path=str(REGRESSION))
    # What the fit gave before it was written.
    assert found == pytest.approx([-24.43731901115764, 11.619088586614476])
    first, second = evaluate("readFit(path)", path=str(FITS / "values-1.fit")).draws.values
    assert (first["a"], first["b"], first["u"], second["b"]) == (1.5, [True, "x"], None, [NULL])
    assert second["t"].entries == [3, 4]


def test_a_regression_comes_back_the_same_without_its_unused_columns(tmp_path):
    text = """
    var rows = mapN(i => ({x: i, y: ['no', 'yes'][+(i % 3 > 0)], name: 'private'}), 12);
    var fit = regress('y ~ x', rows, {family: 'bernoulli(probit)', chains: 2, samples: 60});
    writeFit(path, fit);
    [fit, readFit(path)].map(f => [`${f}`, f.source, f.diagnostics, loo(f), f.samples[7].value])
    """
    before, after = evaluate(text, path=str(tmp_path / "a.fit"))
    assert inspect(before) == inspect(after)
    assert before[3]["pointwise"] == after[3]["pointwise"]
    assert "private" not in (tmp_path / "a.fit").read_text()


def test_any_sampled_marginal_keeps_its_evidence(tmp_path):
    text = """
    var model = () => { factor(-1); return uniformDraw(['a', 2]) };
    var d = Infer({method: 'SMC', particles: 50}, model);
    writeFit(path, d);
    [d, readFit(path)].map(d => [d.normalizationConstant, d.score('a'), d.score(2)])
    """
    before, after = evaluate(text, engine="general", path=str(tmp_path / "a.fit"))
    assert before == after


LEAVES = st.floats() | st.booleans() | st.text(max_size=3) | st.sampled_from([None, NULL])
VALUES = st.recursive(
    LEAVES | st.lists(st.floats(), min_size=1, max_size=2).map(Tensor),
    lambda parts: st.lists(parts, max_size=2) | st.dictionaries(st.sampled_from("ab"), parts),
    max_leaves=5,
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(VALUES, min_size=1, max_size=3), st.integers(1, 2))
def test_any_data_comes_back_exactly(values, repeats):
    values *= repeats
    again = unstack(json.loads(json.dumps(stack(values), allow_nan=False)), len(values))
    assert list(map(inspect, again)) == list(map(inspect, values))


def resealed(change):
    """The stored regression, changed by someone who also knows to mend its checksum."""
    whole = json.loads(REGRESSION.read_text())
    change(whole["fit"])
    return json.dumps(whole | {"crc32": zlib.crc32(json.dumps(whole["fit"]).encode() + b"}")})


TEXT = REGRESSION.read_text()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (TEXT[: len(TEXT) // 2], "is damaged"),
        (TEXT.replace("lognormal", "gaussian"), "is damaged"),
        (TEXT.replace('"version": 1', '"version": 2'), "from a newer ppl"),
        ("", "not a fit"),
        ("x,y\n1,2\n", "not a fit"),
        ("[" * 100_000, "not a fit"),
        (resealed(lambda fit: fit.update(count=10**12)), "is damaged"),
        (resealed(lambda fit: fit["draws"]["objects"].pop()), "is damaged"),
        (resealed(lambda fit: fit["regression"].update(formula="y ~ display(1)")), "is damaged"),
        (
            resealed(lambda fit: fit["regression"]["priors"]["b"].update(distribution="log")),
            "is damaged",
        ),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, text, complaint):
    (path := tmp_path / "bad.fit").write_text(text)
    assert complaint in failure("readFit(path)", path=str(path)).message


def places_in(part):
    for key in part if isinstance(part, dict) else range(len(part)) if type(part) is list else ():
        yield (key,)
        yield from ((key, *rest) for rest in places_in(part[key]))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(list(places_in(json.loads(TEXT)["fit"]))),
    st.sampled_from([None, -1, 0.5, "'); display(1); ('", [], {}, [[]], {"plain": ["x"]}]),
)
def test_no_change_to_a_file_can_run_code_or_crash(tmp_path_factory, place, value):
    def change(part):
        for key in place[:-1]:
            part = part[key]
        part[place[-1]] = value

    (path := tmp_path_factory.mktemp("fits") / "a.fit").write_text(resealed(change))
    console = Recorder()
    try:
        evaluate("loo(readFit(path))", console=console, path=str(path))
    except Error as error:
        assert "unexpectedly" not in error.message
    assert console.lines == []


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.fit").write_text("old")
    for fit, complaint in [
        ("Empirical({chains: [[x => x]]})", "only data"),
        ("Infer(flip)", "sampler"),
    ]:
        assert complaint in failure(f"writeFit(path, {fit})", path=str(path)).message
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("a.fit", "old")]
