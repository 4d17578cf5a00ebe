"""The values that number, string and template tokens spell."""

import re

from ppl.errors import Error
from ppl.source import LINE_BREAK
from ppl.syntax.tree import Tree

ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\}|(\r\n|.))", re.S)
CONTROL = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}


def number_value(token: Tree) -> float:
    text = token.text
    if text[1:2].lower() not in ("x", "b", "o"):
        return float(text)
    whole = int(text, 0)
    return float(whole) if whole.bit_length() < 1024 else float("inf")


def string_value(token: Tree) -> str:
    opens_hole = token.kind in ("TEMPLATE_HEAD", "TEMPLATE_MIDDLE")
    text = token.text[1 : -2 if opens_hole else -1].replace("\r\n", "\n")
    if "\\" not in text:
        return text

    def unescape(match: re.Match[str]) -> str:
        if (letter := match.group(4)) is None:
            code = int(match.group(match.lastindex or 0), 16)
            if code <= 0x10FFFF:
                return chr(code)
        elif letter not in ("x", "u"):
            return "" if LINE_BREAK.match(letter) else CONTROL.get(letter, letter)
        hint = "write \\\\ for a backslash"
        raise Error(f"syntax error: a bad escape, {match.group()}", token.span, hint=hint)

    # The round trip joins surrogate pairs, as in '\ud83c\udfb2'.
    return ESCAPE.sub(unescape, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
