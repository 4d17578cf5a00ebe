"""What the cursor is on, in text that may be half typed."""

from __future__ import annotations

import re
from typing import NamedTuple

from pygments.token import Comment, String

from ppl.frontend.lexer import PplLexer

_DOTTED = re.compile(r"(?:(?<!\.)\.)?(?:[\w$]+\??\.)*[\w$]+\Z")
_LONGEST_NAME = 300


class Call(NamedTuple):
    name: str
    # Where the name ends.
    place: int
    # How many arguments come before the cursor's.
    argument: int


def name_at(text: str, place: int) -> str | None:
    """The name there, with what leads to it: `Math.exp`, or `.map` for a method of any result."""
    rest = re.compile(r"[\w$]*").match(text, place)
    assert rest is not None
    name = _name_before(text, rest.end())
    return None if is_prose(text[: rest.end()]) else name


def _name_before(text: str, end: int) -> str | None:
    match = _DOTTED.search(text, max(0, end - _LONGEST_NAME), end)
    return match[0].replace("?", "") if match else None


def is_prose(before: str) -> bool:
    """Whether the text ends inside a comment or a string."""
    # Add a letter, and see whether the lexer puts it inside the last token.
    *_, (_, kind, word) = PplLexer().get_tokens_unprocessed(before + "x")
    is_placeholder = word[0] == "`" and word.rfind("${") > word.rfind("}")
    return kind in Comment or (kind in String and not is_placeholder)


def call_at(text: str, place: int) -> Call | None:
    """The innermost call whose brackets are open there."""
    brackets: list[Call] = []
    for start, _, word in PplLexer().get_tokens_unprocessed(text[:place]):
        if word in ("(", "[", "{"):
            name = _name_before(text, start) if word == "(" else None
            brackets.append(Call("" if name in (None, "function", "if") else str(name), start, 0))
        elif word in (")", "]", "}") and brackets:
            brackets.pop()
        elif word == "," and brackets:
            brackets[-1] = brackets[-1]._replace(argument=brackets[-1].argument + 1)
    return next((call for call in reversed(brackets) if call.name), None)
