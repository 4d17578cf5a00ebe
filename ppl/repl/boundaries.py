"""Decides where one input ends and the next begins."""

from __future__ import annotations

import re

from ppl.errors import Error, Unfinished
from ppl.source import Source
from ppl.syntax import parse
from ppl.syntax.scanner import GAP

COMMAND = re.compile(r"\s*:(\S*)\s*(.*?)\s*\Z", re.DOTALL)
# `?beta`, and `help(beta)` with or without quotes.
QUESTION = re.compile(r"\s*\?\??[ \t]*([\w$.#]*)\s*\Z")
HELP_CALL = re.compile(r"""\s*help(?:\(\s*['"]?([\w$.# ]*?)['"]?\s*\))?[\s;]*\Z""")

_ELSE = re.compile(r"else(?![\w$])")
# A line that starts with a bracket or a backtick is taken as new, though a file would join it on.
_OPERATOR = re.compile(r"[-+*%&|^<>=?,]|!=|/(?![/*])|\.(?![0-9])|in\s")
# With a space after the ?, it is the middle of a conditional.
_ASKS = re.compile(r"\?\??(?![0-9])[\w$.#]+[ \t]*(?:[\r\n]|\Z)")
_LEFT_OPEN = re.compile(r"^(?!.*//).*[,{(\[]\s*\Z")


def is_unfinished(text: str) -> bool:
    if command := COMMAND.match(text):
        return command[1] == "time" and is_unfinished(command[2])
    # Parsing again at each row of a long table would take quadratic time.
    if _LEFT_OPEN.match(text.rstrip().rpartition("\n")[2]):
        return True
    try:
        parse(Source(text))
    except Error as error:
        return isinstance(error, Unfinished)
    return False


def code_in(text: str) -> str:
    """The text from its first token on: empty while it has only space and comments."""
    gap = GAP.match(text)
    assert gap is not None
    return "" if text.startswith("/*", gap.end()) else text[gap.end() :]


def continues(text: str, following: str) -> bool:
    """Whether what follows belongs to `text`, though that may be complete without it."""
    code = code_in(following)
    if COMMAND.match(text) or QUESTION.match(text) or _ASKS.match(code):
        return False
    return bool(_ELSE.match(code) or (_OPERATOR.match(code) and not text.rstrip().endswith(";")))
