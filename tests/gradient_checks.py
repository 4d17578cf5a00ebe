"""Compiles a model for NUTS, and holds its gradient to differences."""

import numpy as np
import pytest
from helpers import Recorder, evaluate

from ppl.inference.gradients.compiled import gradients_at
from ppl.inference.mcmc.graph_chains import GraphSampler


def first_draw(body, prelude="", **data):
    """A fit of one draw from the graph, and its sampler."""
    samplers, make, console = [], GraphSampler.__init__, Recorder()

    def noting(sampler, *args):
        make(sampler, *args)
        samplers.append(sampler)

    options = "method: 'MCMC', kernel: {NUTS: {maxDepth: 1}}, chains: 1, samples: 1, burn: 0"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GraphSampler, "__init__", noting)
        text = f"{prelude}; Infer({{{options}}}, () => {{ {body} }})"
        fit = evaluate(text, console=console, **data)
    assert console.notes == ["NUTS ran on the graph"]
    return fit, samplers[0]


def assert_gradient(sampler, points=2, tolerance=1e-5):
    chain, rng = sampler.chains[0], np.random.default_rng(0)
    target = chain.target
    for point in rng.uniform(-1, 1, (points, target.size)):
        chain._move_to(point)
        steps = 1e-6 * np.eye(target.size)
        above, below = (gradients_at(target, point + sign * steps)[0] for sign in (1, -1))
        gradient = gradients_at(target, point[None])[1][0]
        np.testing.assert_allclose(
            gradient, (above - below) / 2e-6, rtol=tolerance, atol=tolerance, equal_nan=False
        )


def assert_score(fit, likelihood, prelude="", **data):
    """The draw is an array of standard Gaussians, which `likelihood` takes as `z`."""
    [z], [score] = fit.draws.values, fit.draws.scores
    text = f"{prelude}; Infer({{method: 'enumerate'}}, () => {{ {likelihood}; return 0 }})"
    plain = evaluate(f"{text}.normalizationConstant", engine="general", z=z, **data)
    prior = -0.5 * np.sum(np.square(z) + np.log(2 * np.pi))
    assert score - prior == pytest.approx(plain, rel=1e-9)
