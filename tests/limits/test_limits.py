"""Past a limit comes a clear refusal, in a real process whose address space is capped."""

import resource
import signal
import subprocess
import sys
import time

import pytest
from helpers import evaluate, failure

CAP = 4_000_000 * 1024
COMMAND = [sys.executable, "-m", "ppl", "run"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="caps and measures memory")


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


RUNAWAYS = {
    "var f = n => g(n) + f(n + 1);\nvar g = n => [n].length; f(0)": "2,200,000 nested calls",
    "var f = xs => f(xs.concat([1])); f([])": "2 GB held by calls",
    "var f = xs => flip() ? f(xs.concat([1])) : xs; Enumerate(() => f([]))": "does not end",
    "var f = n => Infer(() => f(n + 1)); f(0)": "inference can nest",
    "var f = mem((a, b, c, d, e, g) => f(a + 1, b, c, d, e, g)); f(0)": "over five arguments",
    "var f = " + "x => " * 50_000 + "1": "nest more than 5,000 deep",
}


@linux_only
@pytest.mark.parametrize(("program", "words"), RUNAWAYS.items(), ids=RUNAWAYS.values())
def test_runaway(program, words):
    done = subprocess.run(
        [*COMMAND, "-"], input=program, capture_output=True, text=True, preexec_fn=capped
    )
    assert done.returncode == 1
    assert ":1:" in done.stderr.splitlines()[0]
    assert words in done.stderr


NEST = "var nest = n => n ? [nest(n - 1)] : []; var loop = [1]; loop.push(loop);"
TOO_MUCH = {
    "var f = xs => f(xs.concat(xs)); f([1])": "too large",
    "var f = s => f(s + s); f('a')": "too large",
    "zeros([100000, 100000])": "too large",
    "_.range(1e12)": "too large",
    "repeat(1e12, flip)": "too large",
    "'ab'.repeat(1e12)": "too large",
    "nest(6000) + ''": "nests too deep",
    "JSON.stringify(loop)": "nests too deep",
    "_.isEqual(nest(6000), nest(6000))": "nests too deep",
    "mem(x => 1)(loop)": "nests too deep",
    "Infer(() => loop)": "nests too deep",
    "Enumerate(() => repeat(3000, flip))": "too large to enumerate",
}


@pytest.mark.parametrize(("program", "words"), TOO_MUCH.items())
def test_too_much(program, words):
    assert words in failure(NEST + program).message


LARGE = {
    "sum": ("1" + " + 1" * 10_000, 10_001),
    "prefixes": ("var x = 2;" + "- " * 10_000 + "x", 2),
    "else if": (
        "var f = n => {" + " else ".join(f"if (n == {i}) return {i};" for i in range(2000)) + "};"
        "f(1999)",
        1999,
    ),
    "fields": ("var o = {}; _.extend(o, {o, n: 3}); o" + ".o" * 5_000 + ".n", 3),
    "calls": ("var f = x => x, g = () => [" + "f(1), " * 1_500 + "]; sum(g())", 1_500),
    "rows": ("[" + "{a: 1.5, b: 'x'}," * 10_000 + "].length", 10_000),
}


@pytest.mark.parametrize(("program", "value"), LARGE.values(), ids=LARGE)
def test_large_source(program, value):
    assert evaluate(program) == value


SLOW = "var fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2); display('go');"


@pytest.mark.parametrize(
    "work",
    [
        "fib(90)",
        "Enumerate(() => repeat(30, flip).join('').length)",
        "MCMC(() => { var x = gaussian(0, 1); factor(-x * x); x }, {samples: 1000, lag: 2e7})",
    ],
)
def test_ctrl_c(work, tmp_path):
    (script := tmp_path / "slow.ppl").write_text(SLOW + work)
    with subprocess.Popen(
        [sys.executable, "-u", *COMMAND[1:], script],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=10) == 130
        finally:
            process.kill()


DEEP = [
    "var f = n => {" + "".join(f"if (n == {i}) return 1;" for i in range(4900)) + "}; f(4899)",
    "var f = " + "x => " * 4900 + "1; 1",
    "var nest = n => n ? {a: [nest(n - 1)]} : 0, m = mem(x => gaussian(0, 1));"
    "+(m(nest(2450)) === m(nest(2450)) && m(nest(2450)) !== m(nest(2449)))",
    "var f = n => n ? sample(Infer(() => f(n - 1))) : 1; f(9900)",
]


@linux_only
@pytest.mark.parametrize("program", DEEP, ids=["returns", "functions", "keys", "inference"])
def test_the_limits_hold_on_a_stack_as_small_as_that_of_windows(program):
    def small_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (2**21, 2**21))

    done = subprocess.run(
        [*COMMAND, "-"], input=program, capture_output=True, text=True, preexec_fn=small_stack
    )
    assert (done.returncode, done.stdout) == (0, "1\n")
