"""The command's options. Bad usage is found here, before anything runs."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ppl import __version__
from ppl.errors import suggestion

_PURPOSES = {
    "run": "Run a program, and print its last value. ARGS become the object argv.",
    "repl": "Explore interactively, or evaluate each statement that arrives on a pipe.",
    "test": "Run each NAME.ppl, and compare its output with NAME.out, allowing for noise.",
    "check": "Find syntax errors and unknown names, without running anything.",
    "grade": "Compare each submission's answers with those of a teacher's key.",
    "lsp": "Serve an editor, on standard input and output, by the Language Server Protocol.",
    "kernel": "Register the Jupyter kernel, so that notebooks can be written in ppl.",
}
_OVERVIEW = """A probabilistic programming language, which runs WebPPL's programs.

commands:
  ppl run FILE            run a program; `ppl FILE` is the same
  ppl                     start the REPL
  ppl test PATH...        compare each NAME.ppl's output with NAME.out
  ppl check FILE...       find syntax errors and unknown names, without running
  ppl grade KEY PATH...   mark a class's answers
  ppl lsp                 serve an editor
  ppl kernel install      register the Jupyter kernel

`ppl COMMAND --help` describes one command."""
_RUNNING = (None, "run", "repl")


def parse(arguments: list[str]) -> Namespace:
    command = arguments[0] if arguments and arguments[0] in _PURPOSES else None
    own, passed_on = arguments[bool(command) :], list[str]()
    if "--" in own and command in _RUNNING:
        own, passed_on = own[: own.index("--")], own[own.index("--") + 1 :]
    parser = _parser(command)
    options = parser.parse_intermixed_args(own)
    options.command = command or ("repl" if options.file is None else "run")
    options.passed_on = passed_on
    if options.command == "repl" and options.report:
        parser.error("--report needs a FILE to run")
    return options


def _parser(command: str | None) -> ArgumentParser:
    parser = ArgumentParser(
        prog=f"ppl {command}" if command else "ppl",
        usage={
            None: "ppl [COMMAND] [FILE] [options] [-- ARGS]",
            "run": "ppl run FILE [options] [-- ARGS]",
        }.get(command),
        description=_PURPOSES[command] if command else _OVERVIEW,
        # With no width given, argparse imports shutil to find one.
        formatter_class=partial(RawDescriptionHelpFormatter, width=100),
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"ppl {__version__}")
    if command in ("test", "check"):
        add("paths", metavar="PATH", nargs="+", type=_existing, help="a program, or a folder")
    if command in _RUNNING:
        _add_running(add, command)
    elif command == "test":
        _add_testing(add)
    elif command == "grade":
        _add_grading(add)
    elif command == "lsp":
        add("--stdio", action="store_true", help="the default, which some editors ask for")
    elif command == "kernel":
        add("action", choices=["install"])
        add("--sys-prefix", action="store_true", help="for this environment, and not this user")
    return parser


def _add_running(add: Callable[..., object], command: str | None) -> None:
    if command != "repl":
        add(
            "file",
            metavar="FILE",
            nargs=None if command else "?",
            type=lambda path: path if path == "-" else _existing(path),
            help="a .ppl or .wppl file, or - for standard input",
        )
    _add_settings(add, None, "run parallelMap on N cores")
    _add_verbose_and_dask(add)
    add("--plots", metavar="DIR", help="write each chart to DIR as an image, in place of text")
    add("--plot-format", choices=["png", "svg"], default="png", help="png by default")
    page = _ending(".html", ".htm")
    add("--report", metavar="FILE.html", type=page, help="write source and output as one page")


def _add_testing(add: Callable[..., object]) -> None:
    add("--update", action="store_true", help="write each .out that is missing or fails")
    add("--timeout", metavar="SECONDS", type=_seconds, help="fail a run that takes longer")
    add("--junit", metavar="FILE.xml", type=_ending(".xml"), help="write the results for CI")
    _add_settings(add, 1, "test N files at once; by default, one for each core")
    _add_verbose_and_dask(add)


def _add_grading(add: Callable[..., object]) -> None:
    add("key", metavar="KEY", type=_existing, help="the teacher's program")
    add("submissions", metavar="SUBMISSION", nargs="+", type=_existing, help="a program or folder")
    add("--csv", metavar="FILE.csv", type=_ending(".csv"), help="also write the marks to a file")
    add("--timeout", metavar="SECONDS", type=_seconds, default=60, help="for one run; 60 if unset")
    add(
        "--memory", metavar="MB", type=_at_least(1), default=2048, help="for one run; 2048 if unset"
    )
    _add_settings(add, 1, "mark N submissions at once; by default, one for each core")


def _add_settings(add: Callable[..., object], seed: int | None, jobs: str) -> None:
    purpose = "make the run repeatable" if seed is None else f"the first seed; {seed} if unset"
    add("--seed", "--random-seed", metavar="N", type=_at_least(0), default=seed, help=purpose)
    engines = ["auto", "general"]
    add("--engine", choices=engines, default="auto", help="general turns native code off")
    add("--jobs", metavar="N", type=_at_least(1), help=jobs)


def _add_verbose_and_dask(add: Callable[..., object]) -> None:
    add("--verbose", action="store_true", help="say which method and engine ran, and why")
    add("--dask", metavar="ADDRESS", help="run parallelMap on a Dask cluster")


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"expected a whole number, {least} or more, but got {text!r}")
        return int(text)

    return whole_number


def _existing(path: str) -> str:
    if os.path.exists(path):
        return path
    if path in _PURPOSES:
        raise ArgumentTypeError(f"the command comes before any option: ppl {path} ...")
    folder, name = os.path.split(path)
    neighbours = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    hint = suggestion(name, [*neighbours, *([] if folder else _PURPOSES)])
    raise ArgumentTypeError(f"no such file: {path}" + (f"; {hint}" if hint else ""))


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise ArgumentTypeError(f"expected a number of seconds above 0, but got {text!r}")


def _ending(*suffixes: str) -> Callable[[str], str]:
    """A slip in the name of an output must not replace a program or its data."""

    def name(path: str) -> str:
        if not path.lower().endswith(suffixes):
            raise ArgumentTypeError(f"expected a name that ends in {suffixes[0]}, but got {path!r}")
        return path

    return name
