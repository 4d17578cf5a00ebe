"""`ppl`, with no program."""

from __future__ import annotations

import os
from argparse import Namespace

from ppl.cli import FAILED
from ppl.cli.run import open_terminal, start
from ppl.repl import interact


def main(options: Namespace) -> int:
    terminal = open_terminal(options, "repl", identity=os.urandom(8).hex())
    return 0 if interact(lambda: start(options, terminal, "repl")) else FAILED
