"""The weights of `regenerate` and the ratios of Metropolis-Hastings, against hand arithmetic."""

from contextlib import contextmanager
from math import exp, log

import pytest
from helpers import Recorder

from ppl.inference.metropolis import Metropolis, first_possible
from ppl.inference.proposals import Proposal
from ppl.inference.trace import Traces
from ppl.interpreter import Interpreter
from ppl.runtime.handlers import Impossible
from ppl.source import Source


@contextmanager
def traces_of(body):
    interpreter = Interpreter(Recorder(), seed=1, native=False)
    model = interpreter.execute(Source(f"(function() {{ {body} }})"))
    traces = Traces(interpreter.run, None, model)
    with interpreter.active(), interpreter.run.inference(traces):
        yield traces


def trace_with(traces, value):
    while (trace := traces.extend(traces.empty)).value != value:
        pass
    return trace


def first_site_to(value, trace):
    """The arguments that move a trace's first choice to a value."""
    choice = trace.choices()[0]
    return trace, choice, choice.sites[0], choice.dist.coordinate_of(value)


def test_the_weight_has_the_moved_site_the_kept_sites_and_the_factors():
    body = """var rain = flip(.2), wet = flip(rain ? .9 : .3);
        factor(Math.log(rain ? .5 : .25)); return [rain, wet]"""
    with traces_of(body) as traces:
        old = trace_with(traces, [False, True])
        new, log_w = traces.regenerate(*first_site_to(True, old), redraw=False)
    assert (old.value, new.value) == ([False, True], [True, True])
    assert exp(log_w) == pytest.approx((0.2 * 0.9 * 0.5) / (0.8 * 0.3 * 0.25))


def test_sites_that_are_redrawn_cancel():
    with traces_of("var rain = flip(.2); flip(rain ? .9 : .3); return rain") as traces:
        _, log_w = traces.regenerate(*first_site_to(True, trace_with(traces, False)), redraw=True)
    assert exp(log_w) == pytest.approx(0.2 / 0.8)


BRANCHES = """var many = flip(.3);
    var heads = many ? flip(.6) + flip(.7) + flip(.8) : flip(.1) + 0;
    var last = flip(many ? .5 : .4);
    factor(-heads); return [many, heads, last]"""


def test_across_a_change_of_branch_fresh_and_dropped_sites_cancel():
    with traces_of(BRANCHES) as traces:
        old = trace_with(traces, [False, 1.0, True])
        new, log_w = traces.regenerate(*first_site_to(True, old), redraw=False)
    assert new.value[2] is True
    assert (old.movable, new.movable) == (3, 5)
    assert log_w == pytest.approx(log(0.3 / 0.7 * 0.5 / 0.4) - new.value[1] + 1)


def test_the_ratio_allows_for_the_proposal_and_for_picking_the_site():
    with traces_of(BRANCHES) as traces:
        old, choice, site, coordinate = first_site_to(True, trace_with(traces, [False, 0.0, False]))
        move = Proposal(coordinate, log(2.0))
        new, log_ratio = Metropolis(traces).attempt(old, choice, site, move)
    assert exp(log_ratio) == pytest.approx(0.3 / 0.7 * 0.5 / 0.6 * exp(-new.value[1]) * 2 * 3 / 5)


def test_a_kept_site_outside_its_new_support_is_impossible():
    with traces_of("var wide = flip(); return [wide, randomInteger(wide ? 4 : 2)]") as traces:
        old = trace_with(traces, [True, 3.0])
        with pytest.raises(Impossible):
            traces.regenerate(*first_site_to(False, old), redraw=False)


@pytest.mark.parametrize(
    ("body", "least"),
    [
        ("var mu = gaussian(0, 10); observe(Uniform({a: mu - 1, b: mu + 1}), 100); return mu", 99),
        ("var n = poisson(5); observe(Binomial({n, p: .5}), 60); return n", 60),
    ],
)
def test_a_chain_can_start_beyond_every_draw_from_the_prior(body, least):
    with traces_of(body) as traces:
        assert first_possible(traces).value >= least
