"""What only a real process shows."""

import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pexpect
import pytest

PPL = [sys.executable, "-m", "ppl"]


def run(program, *arguments, **options):
    options = {"stdout": PIPE, "stderr": PIPE, "timeout": 60, **options}
    return subprocess.run([*PPL, "run", "-", *arguments], input=program.encode(), **options)


@pytest.fixture(autouse=True)
def buffered(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def test_output_comes_before_the_error_that_follows_it():
    done = run("display('é'); nope", stderr=subprocess.STDOUT)
    assert done.returncode == 1
    assert done.stdout.decode().startswith("é\n<stdin>:1:15: nope is not defined")


def test_an_exact_program_imports_nothing_slow(monkeypatch):
    program = "display(Math.exp(Infer({method: 'enumerate'}, () => flip() + flip()).score(1)))"
    run(program)  # The first run on a machine builds the parse table.
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = run(program)
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert done.stdout == b"0.5\n"
    assert "ppl.interpreter" in imported
    slow = {"numpy", "lark", "llvmlite", "matplotlib", "pygments", "prompt_toolkit", "inspect"}
    if sys.version_info >= (3, 14):
        slow.remove("inspect")  # argparse imports it there.
    assert not imported & slow


def test_a_closed_pipe_ends_the_program_quietly(write):
    write("a.ppl", "var loop = n => { display(n); loop(n + 1) }; loop(0)")
    with subprocess.Popen([*PPL, "a.ppl"], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "wb") as full:
        done = run("1", stdout=full)
    assert (done.returncode, done.stderr) == (1, b"ppl: output: No space left on device\n")


def test_ctrl_c(write):
    write("a.ppl", "display('started'); var f = n => n ? f(n - 1) + f(n - 1) : 0; f(99)")
    process = pexpect.spawn(PPL[0], [*PPL[1:], "a.ppl"], timeout=60)
    process.expect("started")
    process.kill(signal.SIGINT)
    assert b"Traceback" not in process.read()
    assert process.wait() == 130


def test_a_terminal_without_unicode(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = run("display('é'); viz(Infer(() => flip(0.7)))")
    text, chart = done.stdout.decode("ascii").split("\n", 1)
    assert (done.returncode, text) == (0, "\\xe9")
    assert "####" in chart
    assert "\\" not in chart


def test_control_characters_reach_a_pipe_but_not_a_terminal(write):
    program = r"display('a\x1b[2Jb')"
    assert run(program).stdout == b"a\x1b[2Jb\n"
    write("a.ppl", program)
    assert pexpect.spawn(PPL[0], [*PPL[1:], "a.ppl"], timeout=60).read() == b"a\\x1B[2Jb\r\n"


def test_a_long_inference_shows_the_time_left_on_a_terminal(write):
    write(
        "a.ppl",
        "var model = () => { var x = gaussian(0, 1); factor(-x * x); x }\n"
        "Infer({method: 'MCMC', samples: 1e6, lag: 100}, model)",
    )
    process = pexpect.spawn(PPL[0], [*PPL[1:], "a.ppl", "--engine", "general"], timeout=60)
    process.expect(r"\d+%  [\d:]+ left")
    process.sendintr()
    assert b"interrupted" in process.read()
    assert process.wait() == 130


def test_jobs_give_the_same_answer_and_leave_cleanly():
    program = "parallelMap(mu => gaussian(mu, 1), [1, 2, 3])"
    alone, shared = run(program, "--seed", "1"), run(program, "--seed", "1", "--jobs", "2")
    assert (shared.returncode, shared.stdout, shared.stderr) == (0, alone.stdout, b"")


@pytest.mark.parametrize(
    ("closed", "command", "status", "message"),
    [
        (">&-", "a.ppl", 1, b"ppl: output: Bad file descriptor\n"),
        (">&-", "long.ppl", 1, b"ppl: output: Bad file descriptor\n"),
        (">&-", "test a.ppl", 1, b"ppl: output: Bad file descriptor\n"),
        (">&-", "check a.ppl", 0, b""),
        ("2>&-", "a.ppl", 0, b""),
        ("<&-", "repl", 0, b""),
    ],
)
def test_a_closed_stream_gives_no_traceback(write, closed, command, status, message):
    write("a.ppl", "display(1)")
    write("long.ppl", "display('x'.repeat(100000))")
    shell = ["sh", "-c", f'"$@" {command} {closed}', "sh", *PPL]
    done = subprocess.run(shell, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (status, message)
