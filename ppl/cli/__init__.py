"""The `ppl` command. Each subcommand is imported only when it runs, to keep start-up short."""

from __future__ import annotations

import atexit
import codecs
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper

from ppl.errors import Error

FAILED = 1
BAD_USAGE = 2
INTERRUPTED = 130
BROKEN_PIPE = 141

_PLAIN = dict(zip("│┃─━●·░▒▁▂…\u2800", "||-=o..:__~ ", strict=True))


def main() -> int:
    """Take over the process, and run the command in `sys.argv`."""
    status = FAILED
    # Registered first, so it runs after every other handler, and skips freeing a large heap.
    atexit.register(lambda: os._exit(status))
    # Loading modules makes many objects and little garbage.
    gc.set_threshold(200_000)
    # BLAS would start a thread a core when numpy loads, and our matrices are too small to gain.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A worker must not import a stray Python file from the current folder, such as a student's.
    os.environ["PYTHONSAFEPATH"] = "1"
    _replace_closed_streams()
    codecs.register_error("ppl", _substitute)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="ppl")
    status = command(sys.argv[1:])
    return status


def command(arguments: list[str]) -> int:
    """Run a command line, and give its exit status."""
    try:
        try:
            from ppl.cli.arguments import parse

            options = parse(arguments)
            return import_module(f"ppl.cli.{options.command}").main(options)
        finally:
            sys.stdout.flush()
    except SystemExit as request:
        return BAD_USAGE if request.code else 0
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE
    except Error as error:
        from ppl.runtime.printing import harmless

        print(harmless(str(error)), file=sys.stderr)
        return FAILED
    except OSError as problem:
        print(f"ppl: {problem.filename or 'output'}: {problem.strerror}", file=sys.stderr)
        return FAILED


def _replace_closed_streams() -> None:
    """Python gives None for a closed stream. Output to its stand-in fails, as it should."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8"))


def _substitute(problem: UnicodeError) -> tuple[str, int]:
    """Stand in for a character that the terminal's encoding lacks, so charts keep their shape."""
    assert isinstance(problem, UnicodeEncodeError)
    character = problem.object[problem.start]
    if character in _PLAIN:
        plain = _PLAIN[character]
    elif "\u2500" <= character <= "\u259f":  # Boxes, and then blocks.
        plain = "+" if character < "\u2580" else "#"
    elif "\u2800" <= character <= "\u28ff":  # Braille, which draws curves.
        plain = "*"
    else:
        plain = character.encode("ascii", "backslashreplace").decode()
    return plain, problem.start + 1
