"""The marking of answers, with each run made in this process."""

import pytest

from ppl.errors import Error
from ppl.frontend.settings import Settings
from ppl.testing.grading.key import Key


class ThisProcess:
    def call(self, function):
        return function()

    def stream(self, job):
        sent = []
        try:
            job(sent.append)
        finally:
            yield from sent


@pytest.fixture
def key_of(tmp_path):
    def key_of(program):
        (tmp_path / "key.ppl").write_text(program)
        return Key(str(tmp_path / "key.ppl"), Settings(1, "general"), ThisProcess())

    return key_of


@pytest.fixture
def reason(key_of, tmp_path):
    def reason(key, submission):
        (tmp_path / "student.ppl").write_text(f"answer('a', {submission})")
        marks = key_of(f"answer('a', {key})").mark(ThisProcess(), str(tmp_path / "student.ppl"))
        assert marks.failure == ""
        return marks.reasons["a"]

    return reason


def drawn(body, samples=1000):
    return f"Infer({{method: 'forward', samples: {samples}}}, () => {body})"


COIN = "Infer(() => flip(0.375))"
GRID = """Infer({method: 'enumerate'}, function() {
  var p = (randomInteger(100) + 0.5) / 100; observe(Binomial({n: 5, p}), 2); return p })"""
PAIR = "(x => ({x, y: gaussian(@ * x, 1)}))(gaussian(0, 1))"


@pytest.mark.parametrize(
    ("key", "submission"),
    [
        (COIN, "Bernoulli({p: 0.375})"),
        (COIN, drawn("flip(0.375)", 300)),
        (COIN, "Infer({method: 'MCMC', samples: 1000}, () => flip(0.375))"),
        (drawn("flip(0.375)"), COIN),
        ("0.375", f"expectation({drawn('flip(0.375)')})"),
        ("0", f"expectation({drawn('gaussian(0, 1)')})"),
        ("2", f"expectation({drawn('gaussian(2, 4)', 200)})"),
        ("1 / 3", "0.333"),
        ("0.917", "11 / 12"),
        ("1 / 3", "(1 / 3).toFixed(4)"),
        ("Beta({a: 3, b: 4})", GRID),
        (GRID, "Beta({a: 3, b: 4})"),
        ("Beta({a: 0.1, b: 0.2})", drawn("beta(0.1, 0.2)")),
        ("Cauchy({location: 0, scale: 1})", drawn("cauchy(0, 1)")),
        ("Poisson({mu: 3})", drawn("poisson(3)")),
        ("Poisson({mu: 300})", drawn("poisson(300)")),
        ("Infer(() => flip(1e-5))", drawn("flip(1e-5)")),
        ("Infer(() => ({a: flip(), b: 1}))", drawn("({b: 1, a: flip()})")),
        (drawn(PAIR.replace("@", "0.5")), drawn(PAIR.replace("@", "0.5"), 400)),
        (
            "{p: [1, 2], best: 'a', d: Bernoulli({p: 0.5})}",
            "{d: Infer(flip), best: 'a', p: [1, 2]}",
        ),
        ("[1, 2]", "Vector([1, 2])"),
        ("0.5, {tolerance: 0.1}", "0.58"),
    ],
)
def test_a_right_answer_passes_by_any_method(reason, key, submission):
    assert reason(key, submission) == ""


@pytest.mark.parametrize(
    ("key", "submission", "why"),
    [
        (COIN, "Infer(() => flip(0.38))", "but should be 0."),
        (COIN, drawn("flip(0.42)"), "but should be 0."),
        (COIN, drawn("flip(0.375)", 5), "too few draws"),
        (COIN, drawn("flip(0.45)", 10), "should be 0."),
        (COIN, drawn("flip(0.43)", 100), "should be 0."),
        ("0.375", "gaussian(0.5, 1)", "too few draws"),
        ("0.375", "0.5, {tolerance: 1}", "it is 0.5, but should be 0.375"),
        ("0.375", "0.4\n// tolerance: 1\n", "it is 0.4, but should be 0.375"),
        ("0.375", "NaN", "it is nan, but should be 0.375"),
        ("1000", "1001", "it is 1001, but should be 1000"),
        ("1e-6", "2e-6", "should be 1e-06"),
        ("Infer(() => flip(0.0009))", "Infer(() => flip(0.0001))", "but should be"),
        ("Gaussian({mu: 0, sigma: 1})", drawn("gaussian(0, 1.3)"), "P(value < "),
        ("Gaussian({mu: 0, sigma: 1})", "Delta({v: 0})", "P(value < "),
        ("Gaussian({mu: 0, sigma: 1})", COIN, "P(value < "),
        (drawn(PAIR.replace("@", "0.5")), drawn(PAIR.replace("@", "-0.5")), "is low and"),
        ("Infer(() => [flip(), flip()])", "Infer(() => (x => [x, x])(flip()))", "P(["),
        (COIN, "0.375", "it should be a distribution, but is the number 0.375"),
        ("0.375", "[0.375, 0.5]", "it should be a single value, but is an array"),
        ("[1, 2]", "[1]", "it lacks [1]"),
        ("[1, 2]", "[1, 2, 3]", "the key's has no [2]"),
        ("true", "flip()", "should be true"),
        ("'vowel'", "'consonant'", 'it is "consonant", but should be "vowel"'),
        ("1", "2); answer('a', 1", "given more than once"),
        ("0.5, {tolerance: 0.1}", "0.62", "should be 0.5"),
    ],
)
def test_a_wrong_answer_fails_with_its_reason(reason, key, submission, why):
    assert why in reason(key, submission)


def test_a_seed_in_a_submission_does_not_make_its_noise_look_exact(reason):
    assert reason("0.375", f"(util.seedRNG(3), expectation({drawn('flip(0.375)')}))") == ""


def test_a_teacher_is_told_of_a_weak_key(key_of):
    assert key_of(f"answer('a', {drawn('flip()')})").warnings() == []
    [warning] = key_of(f"answer('a', {drawn('flip()', 10)})").warnings()
    assert "too noisy to mark a" in warning


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("1", "has no answers"),
        ("answer('a', 1); answer('a', 2)", "two answers named a"),
        ("answer(1, 'a')", "a name first"),
        ("answer('a', () => flip())", "a value after the name"),
        ("Infer(() => answer('a', flip()))", "inside a model"),
    ],
)
def test_a_faulty_key_is_refused(key_of, program, message):
    with pytest.raises(Error, match=message):
        key_of(program)
