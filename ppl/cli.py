"""The command line."""

from __future__ import annotations

import argparse
import sys

from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.runtime.console import Console
from ppl.runtime.files import read_source
from ppl.runtime.printing import show


class _Verbose(Console):
    def explain(self, message: str) -> None:
        self.warn(message)


def main() -> int:
    parser = argparse.ArgumentParser(prog="ppl")
    parser.add_argument("command", choices=["run"])
    parser.add_argument("file")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--engine", choices=["auto", "general"], default="auto")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    console = _Verbose() if args.verbose else Console()
    interpreter = Interpreter(console, seed=args.seed, native=args.engine == "auto")
    try:
        source = read_source(args.file)
        interpreter.run.directory = source.folder or "."
        value = interpreter.execute(source)
        if value is not None:
            with interpreter.active():
                print(show(value))
    except Error as error:
        print(error, file=sys.stderr)
        return 1
    return 0
