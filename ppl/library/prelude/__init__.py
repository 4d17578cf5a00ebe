"""Built-ins written in the language itself, so that the functions they call can be suspended.

Each entry of a `.ppl` file here is a `/// name(parameters)` line, `///` lines of documentation,
and one function expression. An entry may use other built-ins, and calls itself by the name of its
function expression. Names that start with `$` are private. `index.py` says which file has which.
"""

import os
from functools import cache
from itertools import groupby
from typing import NamedTuple

_MARK = "///"


class PreludeEntry(NamedTuple):
    name: str
    signature: str
    doc: str
    topic: str
    code: str


@cache
def entries_in(topic: str) -> dict[str, PreludeEntry]:
    """The entries of one file, by name. Their code is parsed only when it is used."""
    with open(os.path.join(os.path.dirname(__file__), f"{topic}.ppl"), encoding="utf-8") as file:
        blocks = [list(lines) for _, lines in groupby(file, lambda line: line.startswith(_MARK))]
    entries = {}
    for comment, code in zip(blocks[::2], blocks[1::2], strict=True):
        signature, *doc = [line[len(_MARK) + 1 :].rstrip("\n") for line in comment]
        name = signature.partition("(")[0]
        entries[name] = PreludeEntry(name, signature, "\n".join(doc), topic, "".join(code))
    return entries
