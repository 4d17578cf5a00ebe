import subprocess
import sys

import pytest
from pexpect.popen_spawn import PopenSpawn

from ppl.repl.pipe import inputs

PPL = [sys.executable, "-m", "ppl"]

# A | marks each place where one input ends and the next begins.
STREAMS = [
    "1\n|2\n|[3]\n|(4)\n|.5",
    "var t = 1\n  + 2\n  - 3\n|t",
    "xs\n  // why\n\n  .map(f)\n  /* two\nlines */ .length\n|1",
    "if (a) b;\nelse if (c) { d }\n\nelse e\n|elsewhere",
    "var a = 1\n  , b = c\n  ? 1\n  : 2\n|:help\n|-1",
    "1;\n|-1",
    "var x = 1\n|?beta\n|help(flip)",
    "var f = function(x)\n{\n  x\n}\n|`a\n\n:b`\n|1 // ends in a comma,\n|2",
    "var x = )\n|1\n|:time f(\n)\n|var open = [",
    "[\n" + "  [1, 2],\n" * 20_000 + "]\n|1",
]


@pytest.mark.parametrize("stream", STREAMS, ids=range(len(STREAMS)))
def test_where_inputs_end(tmp_path, stream):
    (tmp_path / "stream").write_text(stream.replace("|", ""))
    with open(tmp_path / "stream") as file:
        assert [source.text.lstrip() for source in inputs(file.fileno())] == stream.split("|")


def test_a_pipe_carries_on_after_an_error_and_fails_at_the_end():
    done = subprocess.run(PPL, input="var x = 2\n\nnope\nx * 3\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "6\n")
    assert done.stderr.startswith("<stdin>:3:1: nope is not defined")


def test_an_answer_comes_while_the_pipe_is_still_open(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    process = PopenSpawn(PPL, timeout=60)
    process.sendline("6 * 7")
    process.expect("42")
    process.sendline(":quit")
    assert process.wait() == 0
