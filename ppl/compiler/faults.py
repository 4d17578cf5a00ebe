"""Turns any exception from running code into an Error at its place in the program."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice
from types import TracebackType

from ppl.compiler.watchdog import MAX_RECURSION_BYTES, HeavyRecursion
from ppl.errors import Error
from ppl.runtime.late import used_too_early
from ppl.runtime.values import COMPILED_FILE
from ppl.source import Address, Span, calls_at

MAX_RECURSION = 2_200_000

_NOT_CALLABLE = re.compile(r"'(\w+)' object is not callable")
_TYPE_NAMES = {
    "NoneType": "undefined",
    "Null": "null",
    "float": "a number",
    "bool": "a boolean",
    "str": "a string",
    "list": "an array",
    "dict": "an object",
    "Row": "an object",
    "Tensor": "a tensor",
}


def explain(exception: Exception) -> Error:
    at, namespace = _innermost(exception.__traceback__)
    at = vars(exception).get("machine_address", at)
    error = exception if isinstance(exception, Error) else _translate(exception, namespace)
    if isinstance(exception, RecursionError):
        at = _recurring(at)
    if error.span is None or error.span.source.internal:
        error.place(at)
    exception.__traceback__ = None  # It may hold millions of frames.
    return error


def note_place(exception: BaseException, at: Address) -> None:
    """Say where the machine was, unless the interpreter was running code further in."""
    if _innermost(exception.__traceback__)[0] is None:
        vars(exception).setdefault("machine_address", at)


def _innermost(traceback: TracebackType | None) -> tuple[Address, dict[str, dict[str, str]]]:
    """The address of the last line of compiled code that was running, and its namespace."""
    last = None
    while traceback is not None:
        if traceback.tb_frame.f_code.co_filename.startswith(COMPILED_FILE):
            last = traceback
        traceback = traceback.tb_next
    if last is None:
        return None, {}
    frame = last.tb_frame
    span = frame.f_globals[frame.f_code.co_filename][(last.tb_lineno or 1) - 1]
    return (frame.f_locals.get("at"), span), frame.f_globals


def _recurring(at: Address) -> Address:
    """The innermost call that is part of the recursion, and not one that happened to come last."""
    counts, outer = Counter(islice(calls_at(at), 200)), at
    for _ in range(200):
        if outer is None or (type(outer[1]) is Span and counts[outer[1]] > 1):
            break
        outer = outer[0]
    return outer or at


def _translate(exception: Exception, namespace: dict[str, dict[str, str]]) -> Error:
    if isinstance(exception, RecursionError):
        limit = f"{MAX_RECURSION:,} nested calls"
        if isinstance(exception, HeavyRecursion):
            limit = f"{MAX_RECURSION_BYTES / 2**30:g} GB held by calls that have not returned"
        return Error(
            f"recursion is too deep: the limit is {limit}",
            hint="check that the function has a base case, and that every call gets nearer to it",
        )
    # Python 3.11 says the latter when it has no memory for another call.
    if isinstance(exception, MemoryError) or "error return without exception" in str(exception):
        return Error("the program ran out of memory", hint="look for a recursion that never ends")
    if isinstance(exception, NameError) and exception.name in namespace.get("__names__", {}):
        return used_too_early(namespace["__names__"][exception.name])
    if isinstance(exception, TypeError) and (match := _NOT_CALLABLE.fullmatch(str(exception))):
        what = _TYPE_NAMES.get(match[1])
        hint = None if what else "sample(d) draws from a distribution"
        return Error(f"this calls {what or 'a distribution'}, which is not a function", hint=hint)
    error = Error(
        f"this operation failed unexpectedly ({type(exception).__name__}: {exception})",
        hint="check its arguments; if they are right, this is a fault in ppl",
    )
    error.__cause__ = exception
    return error
