"""The REPL: a prompt on a terminal, and a stream of statements on a pipe."""

from __future__ import annotations

import sys
from collections.abc import Callable

from ppl.interpreter import Interpreter
from ppl.repl.shell import Shell


def interact(start: Callable[[], Interpreter]) -> bool:
    """Read standard input to its end. False if it was a pipe, and something in it failed."""
    shell = Shell(start)
    if sys.stdin.isatty():
        from ppl.repl.prompt import converse

        converse(shell)
        return True
    from ppl.repl.pipe import inputs

    succeeded = True
    for source in inputs(sys.stdin.fileno()):
        succeeded &= shell.handle(source)
        sys.stdout.flush()
        if shell.finished:
            break
    return succeeded
