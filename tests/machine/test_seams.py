"""Where the machine meets Python: moving over, calling out, and failing."""

import subprocess
import sys
from collections import Counter

import pytest
from helpers import Recorder, evaluate, failure, output

from ppl.interpreter import Interpreter
from ppl.machine import layout
from ppl.machine.process import Machine
from ppl.runtime.printing import to_json_text
from ppl.source import Source

FIBONACCI = "var fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);"
STREAK = """var streak = () => flip(.5) ? 0 : 1 + streak() + (flip(.5) ? 0 : streak());
    var model = () => { var n = streak(); factor(-n); return n };"""

SHARED = {
    "var xs = [1]; var f = () => xs.push(2, ...[3]); f(); xs": "[1,2,3]",
    "var xs = []; var f = i => { xs.push(i); i.toFixed(1); return JSON.stringify(xs, null, 1) };"
    "map(f, [1, 2])[1].replace(/\\s/g, '')": '"[1,2]"',
    "var o = {}; var f = () => _.extend(o, {a: o}); f() === o.a": "true",
    "var f = () => { globalStore.n = 4 }; f(); globalStore.n": "4",
    "var coin = mem(i => flip()); var f = i => coin(i); map(f, [1, 2, 3]) + '' === "
    "[coin(1), coin(2), coin(3)] + ''": "true",
    "var adder = n => x => x + n; var add = adder(2); [add(1), map(add, [5])]": "[3,[7]]",
    "var f = xs => { var show = xs.join.bind(xs); xs.push(2); return show('-') }; f([1])": '"1-2"',
    "var f = s => s.replace(/b+/g, m => m.length); f('abbc')": '"a2c"',
    "var f = x => [x + '', -x / 7 + '', x * 3 + '']; f(0.1)": (
        '["0.1","-0.014285714285714287","0.30000000000000004"]'
    ),
}


@pytest.mark.parametrize(("program", "value"), SHARED.items())
def test_both_sides_see_the_same_values(program, value):
    assert to_json_text(evaluate(program, engine="machine")) == value


def test_hot_code_moves_over_by_itself_and_prints_once():
    console = Recorder()
    evaluate(FIBONACCI + "map(n => display(fib(n)), [20, 29])", console=console)
    assert console.lines == ["6765", "514229"]
    assert console.notes == ["code outside inference ran on the machine"]


def test_a_definition_can_change_between_inputs():
    session = Interpreter(Recorder(), seed=1)
    session.execute(Source(FIBONACCI + "var k = 1; var f = () => k * fib(28); f()"))
    assert session.execute(Source("var k = 2; f()")) == 2 * 317811


def test_an_error_after_the_move_has_its_place():
    error = failure(FIBONACCI + "\nvar f = n => flip(fib(n));\nf(29)")
    assert [span.position for span in [error.span, *error.calls]] == [(2, 14), (3, 1)]


@pytest.mark.parametrize(
    "options",
    [
        "method: 'MCMC', samples: 2000",
        "method: 'rejection', samples: 2000",
        "method: 'SMC', particles: 1000, rejuvSteps: 2",
        "method: 'PMCMC', particles: 20, sweeps: 100",
        "method: 'enumerate', maxExecutions: 2000",
    ],
)
def test_samplers_stay_on_the_machine(options, monkeypatch):
    monkeypatch.setattr(Machine, "escapes", escapes := Counter())
    evaluate(f"{STREAK} Infer({{{options}}}, model)", engine="machine")
    assert escapes.total() < 300, escapes


@pytest.mark.parametrize("options", ["method: 'SMC', particles: 30", "method: 'MCMC', samples: 30"])
def test_a_loop_of_tiny_inferences_stays_on_the_machine(options, monkeypatch):
    monkeypatch.setattr(Machine, "escapes", escapes := Counter())
    console = Recorder()
    means = evaluate(
        f"""var model = () => {{ var x = flip(); factor(x ? Math.log(3) : 0); x }};
        repeat(2000, () => expectation(Infer({{{options}}}, model)))""",
        console=console,
    )
    assert len(console.notes) < 500 and escapes.total() < 20, escapes
    # Each mean rests on so few draws that it is a little biased.
    assert sum(means) / len(means) == pytest.approx(0.75, abs=0.02)


def test_a_chain_over_a_gaussian_vector_stays_on_the_machine(monkeypatch):
    monkeypatch.setattr(Machine, "escapes", escapes := Counter())
    model = "() => T.get(multivariateGaussian(zeros([2, 1]), idMatrix(2)), 1)"
    evaluate(f"Infer({{method: 'MCMC', samples: 1000}}, {model})", engine="machine")
    assert escapes.total() < 100, escapes


def test_an_option_of_another_method_only_warns_on_the_machine(monkeypatch):
    monkeypatch.setattr(Machine, "escapes", escapes := Counter())
    console = Recorder()
    program = """var inner = p => Infer({method: 'enumerate', samples: 9}, () => flip(p));
        var f = () => map(p => expectation(inner(p)), [0.25, 0.5]); f()"""
    assert evaluate(program, engine="machine", console=console) == pytest.approx([0.25, 0.5])
    assert len(console.warnings) == 1 and "does not use the option samples" in console.warnings[0]
    assert not any("_by_method" in call for call in escapes)


def test_the_pilots_of_nested_inference_run_on_the_machine():
    program = """var inner = y => Infer(() => { var x = uniform(0, 1); condition(x < y); x });
        Infer({method: 'forward', samples: 30}, () => expectation(inner(0.5)))"""
    session = Interpreter(Recorder(), seed=1)
    mean = session.execute(Source(program)).mean()
    assert mean == pytest.approx(0.25, abs=4 * 0.5 / (12 * 30_000) ** 0.5)
    assert session.run.work.done < 1_000_000


def test_chains_on_threads_replay_from_a_seed():
    program = STREAK + "display(Infer({method: 'MCMC', samples: 3000, chains: 3}, model) + '')"
    first, again, other = (output(program, seed=seed, engine="machine") for seed in (1, 1, 2))
    assert first == again != other


def test_chains_share_a_cache():
    program = "var c = cache(x => uniform(0, x)); MCMC(() => flip() && c(1), {chains: 2}).support()"
    assert len(evaluate(program, engine="machine")) == 2


def test_a_cached_array_is_one_array_on_both_engines():
    program = """var box = cache(k => []), add = x => box(0).push(x), size = () => box(0).length;
        add(1); var mine = box(0); mine.push(2); add(3); mine.push(4); [size(), ...mine]"""
    assert evaluate(program, engine="machine") == [4, 1, 2, 3, 4]


def test_a_new_seed_carries_on_in_python():
    program = "var f = () => { util.seedRNG(3); return uniform(0, 1) }; [f(), uniform(0, 1)]"
    assert evaluate(program, engine="machine") == evaluate(program, engine="general")


def test_memory_is_flat_in_the_length_of_a_run():
    def blocks_used(lag):
        session = Interpreter(Recorder(), seed=1)
        call = f"Infer({{method: 'MCMC', samples: 1000, lag: {lag}}}, model)"
        session.execute(Source(STREAK + call))
        return session.run.machine().state(layout.BLOCKS_USED)

    assert 0 < blocks_used(2400) < 1.5 * blocks_used(400)


def test_without_executable_memory_the_interpreter_runs():
    script = """if True:
        import mmap, sys
        from ppl.cli import main
        def refuse(*args, usual=mmap.mmap):
            if len(args) > 3 and args[3] & mmap.PROT_EXEC:
                raise PermissionError
            return usual(*args)
        mmap.mmap, sys.argv[1:] = refuse, ["run", "--verbose", "-"]
        main()"""
    program = FIBONACCI + STREAK + "display(fib(28)); MCMC(model, {samples: 20000})"
    done = subprocess.run(
        [sys.executable, "-c", script], input=program, capture_output=True, text=True
    )
    assert done.stdout.startswith("317811")
    assert "forbids generating machine code" in done.stderr
    assert "on the machine" not in done.stderr
