"""Machine code against Python: each operation's values, and whole models' gradients."""

from itertools import product
from math import inf, nan

import numpy as np
import pytest
from helpers import evaluate

from ppl.inference.gradients.compiled import gradients_at
from ppl.inference.mcmc.graph_chains import GraphSampler
from ppl.maths import special
from ppl.maths.functions import OPS
from ppl.maths.tables import lookup, search
from ppl.native.code.program import Program, evaluate_rows
from ppl.native.graph.nodes import INPUT, Node

EDGES = [nan, -inf, -1e300, -800.0, -2.0, -1.0, -0.5, -0.0, 0.0, 1e-300, 0.3, 1.0, 2.5, 800.0, inf]
TWO = ("pow", "fmod", "atan2", "times", "log_add_exp", "log_rising")


def natively(function, rows):
    inputs = [Node(INPUT, ()) for _ in rows[0]]
    result = function(*inputs)
    program = Program([[result]], inputs)
    tape, strips = program.tape(np.random.default_rng(0)), program.strips(program.section(0))
    slots = program.slots(inputs), program.slots([result])
    return evaluate_rows(tape, strips, slots[0], np.array(rows), slots[1])[0][:, 0]


@pytest.mark.parametrize("name", sorted(OPS))
def test_an_operation_at_its_edges(name):
    if name in special.FROM_SCIPY:
        import scipy.special

        rows = list(
            product([nan, -1.0, 0.0, 0.3, 2.5, inf], repeat=getattr(scipy.special, name).nin)
        )
    else:
        rows = list(product(EDGES, repeat=2 if name in TWO else 1))
    in_python = [OPS[name](*row) for row in rows]
    np.testing.assert_allclose(natively(OPS[name], rows), in_python, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("read", [lookup, search])
def test_no_position_reads_outside_a_table(read):
    table = [float(i) for i in range(20)]
    found = natively(lambda x: read(table, x), [[x] for x in [*EDGES, 19.0, 20.0, 2.0**63]])
    assert set(found) <= set(table)
    assert found[EDGES.index(inf)] == 19.0


MODELS = {
    "selects": """var a = gaussian(0, 1), b = gamma(2, 1);
        var mu = a > 0 ? Math.sqrt(a) : Math.log(-a) * b;
        observe(Gaussian({mu, sigma: Math.max(b, 0.7)}), 1)""",
    "guards": """var a = gaussian(0, 1);
        if (a > 0) { observe(Poisson({mu: a}), 2) } else { factor(gaussian(a, -a) ** 3) }""",
    "nested enumeration": """var alpha = gamma(2, 1), p = beta(2, 2);
        var speaker = Infer(() => { var k = flip(p) ? randomInteger(3) : 0; factor(alpha * k); k });
        map(k => observe(speaker, k), [0, 2, 2, 1])""",
    "a recurrence": """var rate = uniform(0, 1), step = halfGaussian(1);
        _.range(30).reduce(function(before, t) {
          var level = rate * Math.tanh(before) + gaussian(0, step);
          observe(StudentT({df: 4, location: level, scale: step}), Math.sin(t));
          return level }, 0)""",
    "a recurrence with no noise": """var r = gaussian(0, 1), start = beta(2, 2);
        _.range(40).reduce(function(x, t) {
          factor(-x * x); return x + 0.1 * r * x * (1 - x) }, start)""",
    "repeated rows": """var mu = repeat(3, () => gaussian(0, 1)), s = exponential(1);
        mapN(i => observe(Gaussian({mu: mu[Math.floor(i / 20)], sigma: s}), i % 7), 60)""",
    "a mixture by hand": """var w = beta(1, 1), mu = [gaussian(0, 1), gaussian(0, 1)];
        var like = (k, y) => Math.exp(Gaussian({mu: mu[k], sigma: 1}).score(y));
        map(y => factor(Math.log(w * like(0, y) + (1 - w) * like(1, y))), [-1, 0.5, 3])""",
    "logistic links": """var a = gaussian(0, 1), b = gaussian(a, 2);
        mapN(i => observe(Bernoulli({p: 1 / (1 + Math.exp(-a - b * i / 5))}), i % 3 === 0), 12)""",
    "matrices": """var cov = T.mul(lkj(3, 2), gamma(3, 1)), mu = dirichlet(ones([3, 1]));
        observe(MultivariateGaussian({mu, cov}), Vector([1, 0, -1]))""",
}


@pytest.mark.parametrize("share", [0.0, 0.5])
@pytest.mark.parametrize("name", MODELS)
def test_gradients_match_differences(name, share, monkeypatch):
    samplers, make = [], GraphSampler.__init__

    def noting(sampler, *args):
        make(sampler, *args)
        samplers.append(sampler)

    monkeypatch.setattr(GraphSampler, "__init__", noting)
    options = "method: 'MCMC', kernel: 'NUTS', chains: 1, samples: 1, burn: 0"
    evaluate(f"Infer({{{options}}}, () => {{ {MODELS[name]}; return 0 }})")
    chain = samplers[0].chains[0]
    chain.tape.values[chain.posterior.shares] = share
    target, rng = chain.target, np.random.default_rng(0)
    for point in rng.uniform(-1, 1, (6, target.size)):
        chain._move_to(point)
        steps = 1e-6 * np.eye(target.size)
        above, below = (gradients_at(target, point + sign * steps)[0] for sign in (1, -1))
        gradient = gradients_at(target, point[None])[1][0]
        np.testing.assert_allclose(
            gradient, (above - below) / 2e-6, rtol=1e-5, atol=1e-5, equal_nan=False
        )
