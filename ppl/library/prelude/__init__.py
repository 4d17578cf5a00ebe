"""Built-ins written in the language itself, so that the functions they call can be suspended.

Each entry of a `.ppl` file here is a `/// name(parameters)` line, `///` lines of documentation,
and one function expression. An entry may use other built-ins, and calls itself by the name of its
function expression. Names that start with `$` are private.
"""

import os
import re
from functools import cache
from typing import NamedTuple

_ENTRY = re.compile(r"^/// (([^(\n]+)\(.*)\n((?:///.*\n)*)((?:(?!///).*\n)+)", re.MULTILINE)


class PreludeEntry(NamedTuple):
    name: str
    signature: str
    doc: str
    topic: str
    code: str


@cache
def prelude() -> dict[str, PreludeEntry]:
    entries, folder = {}, os.path.dirname(__file__)
    for file_name in sorted(os.listdir(folder)):
        if file_name.endswith(".ppl"):
            with open(os.path.join(folder, file_name), encoding="utf-8") as file:
                for signature, name, comment, code in _ENTRY.findall(file.read()):
                    doc = "\n".join(line[4:] for line in comment.splitlines())
                    entries[name] = PreludeEntry(name, signature, doc, file_name[:-4], code)
    return entries
