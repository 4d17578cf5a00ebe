import pytest
from helpers import Recorder, evaluate, failure

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.source import Source

PROGRAM = """
var coin = mem(name => gaussian(0, 1));
var early = coin('a');
var slow = cache(n => gaussian(n, 1));
var even = n => n === 0 ? true : odd(n - 1);
var odd = n => n === 0 ? false : even(n - 1);
var shared = [];
globalStore.count = 10;
var results = parallelMap(function(a) {
  display('job ' + a);
  viz.hist([a, a, 1]);
  shared.push(a);
  globalStore.count = globalStore.count + a;
  var exact = Infer(function() { var n = flip() + flip(); condition(n > 0); return n * a; });
  var chain = Infer({method: 'MCMC', samples: 3000}, function() {
    var p = beta(a, 2);
    observe(Binomial({p, n: 10}), 3);
    return p;
  });
  return {
    fixed: [coin('a') === early, even(100000 + a), shared, globalStore.count, null],
    random: [coin('b'), slow(0), uniform(0, 1)],
    exact, chain, check: posteriorPredictive(chain), shift: x => x + a
  };
}, [1, 2, 3]);
({
  fixed: map(r => r.fixed, results),
  random: map(r => r.random, results),
  means: map(r => [expectation(r.exact), expectation(r.chain), r.shift(10)], results),
  checks: map(r => [r.check.statistics.mean.p, r.chain.diagnostics.ess], results),
  after: [shared, globalStore.count, uniform(0, 1)]
})
"""
FAILING = """
var scaled = s => gaussian(0, s);
parallelMap(function(s) { display(s); return scaled(s); }, [1, -1, 2])
"""


def run(text, console=None, **settings):
    console = console or Recorder()
    interpreter = Interpreter(console, seed=7)
    vars(interpreter.run).update(settings)
    return interpreter.execute(Source(text, "test.ppl")), console.lines, console.charts


@pytest.fixture(scope="module", params=["one core", "processes", "cluster"])
def where(request):
    if request.param != "cluster":
        yield {"processes": 2 if request.param == "processes" else 1}
        return
    from distributed import LocalCluster

    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": scheduler}
    with LocalCluster(n_workers=1, threads_per_worker=2, **quiet) as cluster:
        yield {"cluster": cluster.scheduler_address}


@pytest.fixture(scope="module")
def on_one_core():
    return run(PROGRAM)


def test_jobs_are_isolated_and_in_order(on_one_core):
    value, lines, charts = on_one_core
    assert lines == ["job 1", "job 2", "job 3"]
    assert len(charts) == 3
    null = evaluate("null")
    assert value["fixed"] == [[True, a == 2, [a], 10 + a, null] for a in (1, 2, 3)]
    assert len({x for draws in value["random"] for x in draws}) == 9
    assert value["after"][:2] == [[], 10]
    for a, (exact, sampled, shifted) in enumerate(value["means"], 1):
        assert (exact, shifted) == pytest.approx((4 * a / 3, 10 + a))
        # The posterior sd is 0.13, and the chain is worth over 300 draws.
        assert sampled == pytest.approx((a + 3) / (a + 12), abs=0.03)


def test_the_result_is_the_same_wherever_jobs_run(where, on_one_core):
    assert run(PROGRAM, **where) == on_one_core


def test_a_failing_job_reports_its_own_line(where):
    console = Recorder()
    with pytest.raises(Error) as caught:
        run(FAILING, console, **where)
    assert str(caught.value).startswith("test.ppl:2:19: Gaussian needs sigma")
    assert "job 2 of 3" in caught.value.message
    assert console.lines == ["1", "-1"]


def test_deeply_nested_code_finds_its_variables():
    nested = "x < 0 ? 0 : " * 40
    assert evaluate(f"var k = 5; parallelMap(x => {nested} x + k, [1])") == [6]


def test_jobs_see_the_parameters_of_the_session():
    text = """
    var weight = () => param({name: 'w', sigma: 1});
    var before = weight();
    parallelMap(i => weight() === before, [0, 1])
    """
    assert evaluate(text) == [True, True]


def test_a_long_chain_of_closures_travels():
    text = """
    var wrap = (f, n) => n === 0 ? f : wrap(x => f(x) + 1, n - 1);
    parallelMap(wrap(x => x, 20000), [0])
    """
    assert evaluate(text) == [20000]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Infer(() => parallelMap(flip, [0.5]))", "cannot be used inside a model"),
        ("loo(parallelMap(Infer, [() => observe(Bernoulli({p: 1}), true)])[0])", "straight from"),
        ("parallelMap([1], x => x)", "expects an array"),
        ("parallelMap(x => x, [reduce((x, rest) => [rest], [], mapN(i => i, 1e5))])", "too deep"),
        ("parallelMap(n => reduce((x, rest) => [rest], [], mapN(i => i, n)), [1e5])", "too deep"),
    ],
)
def test_misuse(text, complaint):
    assert complaint in failure(text).message
