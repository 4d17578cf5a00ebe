"""Programs that JavaScript would run to a wrong answer, or stop with no explanation."""

import pytest
from helpers import ENGINES, evaluate, failure

PRELUDE = "var d = Bernoulli({p: 0.5}), coin = () => flip(), fair = mem(flip);\n"

SLIPS = {
    "d ? 1 : 0": "Bernoulli distribution is used as a test",
    "if (Bernoulli({p: 0.1})) { 1 }": "used as a test",
    "!d": "used as a test",
    "d && flip()": "used as a test",
    "Infer(flip) ? 1 : 0": "used as a test",
    "d === true": "compared with a plain value",
    "3 != d": "compared with a plain value",
    "d > 0": "sample(d)",
    "[1, 2][d]": "sample(d)",
    "sum([d, d])": "sample(d)",
    "flip ? 1 : 0": "call it",
    "if (coin) { 1 }": "call it",
    "fair || flip()": "call it",
    "coin == true": "call it",
    "coin + 1": "call it",
    "var a = 1; if (a => 2) { 1 }": "function is used as a test",
    "repeat(3, coin())": "without calling it",
    "Infer(coin())": "do not call it",
    "var m = () => condition(flip()); Infer(m())": "not Infer(model())",
    "Math.Pi * 2": "did you mean PI?",
    "[1].lenght + 1": "did you mean length?",
    "var r = {weight: 1}; gaussian(2 * r.wieght, 1)": "did you mean weight?",
    "normal(0, 1)": "write gaussian",
    "True": "write true",
    "sqrt(2)": "write Math.sqrt",
    "Infer({method: 'mcmc'}, coin)": "did you mean MCMC?",
    "Infer({method: 'MCMC', burnin: 9}, coin)": "did you mean burn?",
    "Infer({method: 'MCMC', kernel: {HMC: {stepsize: 1}}}, coin)": "did you mean stepSize?",
}


@pytest.mark.parametrize(("program", "words"), SLIPS.items())
def test_slip(program, words):
    error = failure(PRELUDE + program)
    assert error.span.position[0] == 2
    assert words in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    "program",
    [
        "var twice = (f, x) => f ? f(f(x)) : x; twice(x => x + 1, 0) === 2",
        "var or = given => given || d; or(d) === d",
        "var has = f => !!f; has(coin)",
        "var step = x => x + 1; (step ? step(1) : 1) === 2",
        "var prior = d; prior !== undefined && prior === d",
        "var same = (a, b) => a === b; !same(d, 1)",
        "Number('0') ? false : Boolean(1) === true",
        "var old = () => 1; var old = old || function() { 2 }; old() === 1",
    ],
)
def test_fair_use_of_a_function_or_distribution(program):
    assert evaluate(PRELUDE + program) is True


FAULTY_LINES = {
    "observe(Gaussian({mu: m, sigma: 1}), NaN)": "must be a number, but got the number NaN",
    "observe(Gaussian({mu: m, sigma: 1}), 'NA')": "must be a number, but got the string",
    "observe(Gaussian({mu: m, sigma: 1}), {height: 1}.hieght)": "misspelt field",
    "observe(2, Gaussian({mu: m, sigma: 1}))": "observe expects a distribution",
    "observe(Bernoulli({p: 0.5}), null)": "must be true or false",
    "factor(Math.log(m))": "but got the number NaN",
    "Bernoulli({p: m > 0 ? 0.1 : 0.9}) ? 1 : 0": "used as a test",
    "Gaussian({mu: m, sigma: 1}) == m": "compared with a plain value",
}


@pytest.mark.parametrize(
    "options", ["method: 'MCMC', samples: 3e4", "method: 'SMC', particles: 3e4"]
)
@pytest.mark.parametrize(("line", "words"), FAULTY_LINES.items())
def test_all_engines_name_the_same_fault(options, line, words):
    program = f"Infer({{{options}}}, () => {{\nvar m = gaussian(0, 1);\n{line};\nm }})"
    general, native = (failure(program, engine=engine) for engine in ENGINES)
    assert general.span.position == native.span.position == (3, 1)
    assert words in general.message
    assert general.message == native.message
