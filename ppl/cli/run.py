"""`ppl run`"""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from ppl.cli import FAILED
from ppl.errors import Error
from ppl.frontend.settings import Settings, run_script
from ppl.frontend.terminal import Terminal
from ppl.interpreter import Interpreter
from ppl.runtime.console import Console
from ppl.runtime.files import read_source
from ppl.source import Source


def main(options: Namespace) -> int:
    source = read_program(options.file)
    # A program on standard input has no path to tell it from others.
    identity = source.text if options.file == "-" else os.path.realpath(options.file)
    terminal = open_terminal(options, source.name, identity)
    if not options.report:
        return _run(start(options, terminal, options.file), source)
    from ppl.cli.report import Report

    report = Report(terminal, options.report)
    interpreter = start(options, report, options.file)
    try:
        return _run(interpreter, source)
    finally:
        report.save(source, interpreter.seed)


def read_program(path: str) -> Source:
    if path != "-":
        return read_source(path)
    try:
        return Source(sys.stdin.buffer.read().decode(), "<stdin>")
    except UnicodeDecodeError:
        raise Error("standard input is not UTF-8 text") from None


def open_terminal(options: Namespace, name: str, identity: str) -> Terminal:
    if options.plots is None:
        return Terminal(verbose=options.verbose)
    from ppl.cli.plots import PlottingTerminal

    return PlottingTerminal(options, name, identity)


def start(options: Namespace, console: Console, program: str) -> Interpreter:
    interpreter = Settings(options.seed, options.engine, options.jobs, options.dask).start(console)
    interpreter.run.argv = {"_": [program]}
    if options.passed_on:
        from ppl.cli.argv import parse_argv

        interpreter.run.argv = parse_argv([program, *options.passed_on])
    return interpreter


def _run(interpreter: Interpreter, source: Source) -> int:
    try:
        run_script(interpreter, source)
    except Error as error:
        interpreter.run.console.warn(str(error))
        return FAILED
    return 0
