"""The built-ins' documentation, as help text and as a page.

`python -m ppl.frontend.reference > docs/reference.md` writes the page.
"""

from __future__ import annotations

import re
from inspect import cleandoc
from textwrap import fill, indent

from ppl.errors import Error, suggestion
from ppl.library import LIBRARY
from ppl.library.registry import Builtin

_INTRODUCTION = """# Reference

Every built-in, with the text that `:help NAME` shows in the REPL. `Array#concat` is the method
`concat` of an array, called as `xs.concat(ys)`. A program's own definitions shadow these names.

<!-- Made from the docstrings by: python -m ppl.frontend.reference > docs/reference.md -->"""


def topics() -> dict[str, list[Builtin]]:
    found: dict[str, list[Builtin]] = {}
    for builtin in sorted(LIBRARY.documented().values(), key=_place):
        found.setdefault(builtin.topic.replace("_", " "), []).append(builtin)
    return found


def _place(builtin: Builtin) -> tuple[str, bool, str, str]:
    name = builtin.name
    return builtin.topic, "." in name or "#" in name, name.lower(), name


def entries_for(name: str) -> list[Builtin]:
    """The built-in of this name, and the methods or members called so."""
    builtins = LIBRARY.documented()
    methods = [b for full, b in builtins.items() if full.endswith("#" + name.split(".")[-1])]
    # For a drawing function such as `beta`, also show its distribution's entry.
    if name in builtins and (drawn := re.match(r"Draws from `([A-Z]\w+)`", builtins[name].doc)):
        return [builtins[name], builtins[drawn[1]]]
    if name in builtins:
        return [builtins[name]] if "." in name else [builtins[name], *methods]
    return methods or [b for full, b in builtins.items() if full.endswith(f".{name}")]


def help_on(name: str) -> str:
    """The entries for a name, or a list of related names."""
    builtins = LIBRARY.documented()
    parts = [f"{b.signature}\n{indent(cleandoc(b.doc), '  ')}" for b in entries_for(name)]
    members = [full for full in builtins if full.startswith((f"{name}.", f"{name}#"))]
    if related := sorted(members) or [b.name for b in topics().get(name, ())]:
        parts.append(fill(", ".join(related), 80))
    if not parts:
        raise Error(f"there is no help on {name}", hint=suggestion(name, [*topics(), *builtins]))
    return "\n\n".join(parts)


def page() -> str:
    sections = topics()
    links = [f"[{topic}](#{topic.lower().replace(' ', '-')})" for topic in sections]
    parts = [_INTRODUCTION, " ·\n".join(links)]
    for topic, builtins in sections.items():
        parts.append(f"## {topic.capitalize()}")
        # Other names for one built-in share its entry.
        signatures: dict[str, list[str]] = {}
        for builtin in builtins:
            signatures.setdefault(cleandoc(builtin.doc), []).append(f"**`{builtin.signature}`**")
        parts += [f"{', '.join(names)}\\\n{markdown(doc)}" for doc, names in signatures.items()]
    return "\n\n".join(parts)


def markdown(doc: str) -> str:
    """Escape what Markdown would take for emphasis or a tag, outside code."""
    code_or_mark = r"(`[^`]*`|^ {4}.*)|[*<]|\b_|_\b"
    return re.sub(code_or_mark, lambda match: match[1] or "\\" + match[0], doc, flags=re.MULTILINE)


if __name__ == "__main__":
    print(page())
