"""The REPL, driven through a real terminal."""

import sys

import pexpect
import pytest

# The prompt turns bracketed paste on when it starts to read, and off when it has its input.
READING, SUBMITTED = "\x1b[?2004h", "\x1b[?2004l"
PROGRAM = """var size = function(n) {
\tif (n > 2) {
\t\treturn 'big'
\t}
\treturn 'small'
}
var total = 1
  + 2
if (total > 5) size(1) + '!'
// the other way
else size(total)
  .toUpperCase()
""".replace("\n", "\r")


class Repl:
    def __init__(self, *arguments):
        command = ["-m", "ppl", *arguments]
        self.process = pexpect.spawn(sys.executable, command, encoding="utf-8", timeout=30)
        self.process.delaybeforesend = None
        self.wait()

    def wait(self):
        self.process.expect_exact(READING)
        return self.process.before.replace("\r\n", "\n")

    def enter(self, keys):
        """Type something that ends with an input being submitted, and give its output."""
        self.process.send(keys)
        self.process.expect_exact(SUBMITTED)
        return self.wait().strip()

    def leave(self):
        self.process.sendeof()
        self.process.read()
        return self.process.wait()


@pytest.fixture
def repl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("TERM", "xterm-256color")
    repl = Repl()
    yield repl
    repl.process.close(force=True)


def test_definitions_outlive_errors_and_can_be_redefined(repl):
    assert repl.enter("var f = x => x + 1\r") == ""
    assert "<input 2>:1:9: nope is not defined" in repl.enter("var f = nope\r")
    assert repl.enter("f(1)\r") == "2"
    repl.enter("var f = x => 'new'\r")
    assert repl.enter("f(1)\r") == "'new'"
    assert repl.leave() == 0


def test_an_unfinished_statement_takes_more_lines(repl):
    for line in ["var twice = function(x) {\r", "return 2 *\r", "x\r"]:
        repl.process.send(line)
        repl.process.expect_exact("...")
    assert repl.enter("}\r") == ""
    assert repl.enter("twice(21)\r") == "42"


def test_a_paste_runs_as_one_program(repl):
    assert repl.enter(f"\x1b[200~{PROGRAM}\x1b[201~\r") == "'BIG'"


def test_a_paste_that_arrives_as_keystrokes(repl):
    repl.process.send(PROGRAM)
    repl.process.expect_exact("'BIG'")
    repl.wait()
    assert repl.enter("total\r") == "3"


def test_highlighting_and_completion(repl):
    repl.process.send("var patient = {temperature: 37}")
    repl.process.expect(r"\x1b\[0;35mv")
    repl.enter("\r")
    for typed, completed in [("pati\t", "ent"), (".te\t", "mperature")]:
        repl.process.send(typed)
        repl.process.expect_exact(completed)
    assert repl.enter("\r") == "37"


def test_history_lasts_between_sessions(repl):
    repl.enter("6 * 7\r")
    repl.leave()
    later = Repl()
    later.process.expect_exact("ppl>")
    later.process.send("\x12")
    later.process.expect_exact("search")
    later.process.send("6 *")
    later.process.expect_exact("7")
    assert later.enter("\r\r") == "42"
    assert later.leave() == 0


@pytest.mark.parametrize(
    "endless",
    [
        "var f = n => n ? f(n - 1) + f(n - 1) : 0; f(99)",
        "Infer({method: 'MCMC', samples: 1e6, lag: 2000}, model)",
    ],
    ids=["general", "native"],
)
def test_ctrl_c_returns_to_the_prompt(repl, endless):
    repl.enter("var model = () => { var x = gaussian(0, 1); factor(-x * x); x }; var kept = 5\r")
    repl.process.send(f"display('star' + 'ted'); {endless}\r")
    repl.process.expect(" left" if "Infer" in endless else "started")
    repl.process.sendintr()
    assert "interrupted" in repl.wait()
    assert repl.enter("half typed\x03") == ""
    assert repl.enter("kept\r") == "5"
    assert "only inside inference" in repl.enter("factor(1)\r")
    assert repl.enter("Infer({method: 'MCMC', samples: 10}, model).samples.length\r").endswith("10")
