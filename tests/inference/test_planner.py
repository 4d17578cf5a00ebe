"""Each rule of the planner sends a job where it says."""

import pytest
from helpers import Recorder, evaluate

from ppl.inference.planner.pilot import BUDGET, PILOT
from ppl.inference.rejection import Pilot
from ppl.interpreter import Interpreter
from ppl.source import Source

MODELS = """var coin = () => { var p = beta(2, 2); observe(Binomial({n: 20, p}), 15); p };
var leaves = () => flip(.4) ? leaves() + leaves() : 1;
var tree = () => { var n = leaves(); factor(-n); n };
var near = k => Enumerate(() => { var x = randomInteger(6); factor(-Math.abs(x - k)); x });
var nested = () => { var xs = repeat(12, () => randomInteger(6));
  factor(expectation(near(xs[1]))); sum(xs) };
var step = (t, on) => t ? step(t - 1, flip(on ? .7 : .2)) : on, chain = () => step(3000, true);
var remembered = () => { var on = mem(t => flip(t && on(t - 1) ? .7 : .2)); on(300) };
var pruned = () => { var on = mem(t => flip()); mapN(t => condition(on(t)), 300); display(1) };
"""
CALLBACKS = "callbacks: [{finish: () => 0}]"
NUTS = "method: 'MCMC', kernel: 'NUTS', chains: 1, samples: 10, burn: 10"


def notes(text):
    evaluate(MODELS + text, console=(console := Recorder()))
    return console.notes


@pytest.mark.parametrize(
    ("options", "model", "engines"),
    [
        ("method: 'forward'", "coin", ["interpreter"]),
        ("method: 'forward', samples: 50000", "coin", ["graph"]),
        ("method: 'forward', samples: 50000", "tree", ["machine"]),
        ("method: 'MCMC', samples: 100", "coin", ["graph"]),
        ("method: 'MCMC', samples: 100", "tree", ["interpreter"]),
        ("method: 'MCMC', samples: 30000", "tree", ["machine"]),
        (f"method: 'MCMC', samples: 100, {CALLBACKS}", "coin", ["interpreter"]),
        (f"method: 'MCMC', samples: 4000, {CALLBACKS}", "coin", ["machine"]),
        (NUTS, "coin", ["graph"]),
        (f"{NUTS}, {CALLBACKS}", "coin", ["interpreter"]),
        ("method: 'SMC', particles: 100", "coin", ["interpreter"]),
        ("method: 'SMC', particles: 1000", "coin", ["graph"]),
        ("method: 'enumerate'", "chain", ["interpreter"]),
        ("method: 'enumerate'", "remembered", ["graph"]),
        ("method: 'enumerate'", "pruned", ["interpreter"]),
        ("method: 'enumerate'", "nested", ["machine", "graph"]),
    ],
)
def test_which_engine(options, model, engines):
    said = notes(f"Infer({{{options}}}, {model})")
    assert [x.split("ran on the ")[1].split(",")[0] for x in said if "ran on" in x] == engines


def test_a_trial_that_is_taken_back_prints_nothing():
    console = Recorder()
    model = "() => display(sum(repeat(200, flip)))"
    evaluate(f"Infer({{method: 'forward', samples: 500}}, {model})", console=console)
    assert console.notes[-1] == "forward ran on the machine"
    assert len(console.lines) == 500


def test_a_model_with_no_graph_is_traced_once(monkeypatch):
    from ppl.native import tracing

    calls, trace = [], tracing.trace
    monkeypatch.setattr(tracing, "trace", lambda *args: calls.append(args) or trace(*args))
    said = notes("repeat(3, () => Infer({method: 'MCMC', samples: 10}, tree))")
    assert len(calls) == 1
    assert (
        said.count("MH cannot use the graph, because its structure has no small bound (line 2)")
        == 3
    )


@pytest.mark.parametrize(("argument", "is_affordable"), [("p", False), ("p > 0.5", True)])
def test_a_pilot_counts_nested_inference_unless_it_only_fills_a_cache(argument, is_affordable):
    session = Interpreter(Recorder(), seed=1)
    program = f"""var inner = cache(x => Enumerate(() => x + randomInteger(400)));
        () => {{ var p = uniform(0, 1); inner({argument}); return p }}"""
    model = session.execute(Source(program))
    with session.active():
        pilot = Pilot(session.run, None, model)
        pilot.advance(4_000, PILOT)
    assert pilot.affordable(4_000, BUDGET) == is_affordable
