"""`ppl check`"""

from __future__ import annotations

from argparse import Namespace

from ppl.cli import FAILED
from ppl.cli.programs import find_programs
from ppl.errors import Error
from ppl.frontend.terminal import Terminal
from ppl.interpreter import Interpreter
from ppl.runtime.files import read_source


def main(options: Namespace) -> int:
    terminal, programs = Terminal(), find_programs(options.paths)
    errors = [error for path in programs for error in _errors_in(path)]
    if not programs:
        errors.append(Error(f"there are no programs in {', '.join(options.paths)}"))
    # A file that several programs include would repeat its errors.
    for message in dict.fromkeys(map(str, errors)):
        terminal.warn(message)
    return FAILED if errors else 0


def _errors_in(path: str) -> list[Error]:
    try:
        return Interpreter().check(read_source(path))
    except Error as error:
        return [error]
