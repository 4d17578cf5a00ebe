"""What an editor can ask about a program. Places are offsets into its text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from inspect import cleandoc
from typing import NamedTuple

from ppl.errors import Error
from ppl.frontend.cursor import call_at, name_at
from ppl.frontend.reference import entries_for, markdown
from ppl.interpreter import Interpreter
from ppl.library import LIBRARY
from ppl.library.registry import Builtin
from ppl.lsp.definitions import Definition, Outline
from ppl.repl.completion import members_of, names_after, path_before
from ppl.source import Source, Span
from ppl.syntax import Tree
from ppl.syntax.tree import variable_name

_KINDS = {"array": "Array", "STRING": "String", "template": "String"}
_ARRAY_MAKERS = ("map", "mapN", "mapIndexed", "repeat", "filter", "readCSV", "_.range")
_TENSOR_MAKERS = ("Vector", "Matrix", "Tensor", "zeros", "ones")
_EXCERPT = 80


class Help(NamedTuple):
    signature: str
    # In Markdown.
    text: str

    def parameters(self) -> list[tuple[int, int]]:
        """Where each is in the signature."""
        start = self.signature.find("(") + 1
        parts = re.compile(r"(?:\{[^}]*\}|\[[^]]*\]|[^,\s])(?:\{[^}]*\}|\[[^]]*\]|[^,])*")
        return [
            part.span() for part in parts.finditer(self.signature, start, len(self.signature) - 1)
        ]


class Program:
    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.source)

    def errors(self) -> list[tuple[Span, str]]:
        """Those of `ppl check`. One in an included file is put at the path that includes it."""
        return [self._placed(error) for error in Interpreter().check(self.source)]

    def _placed(self, error: Error) -> tuple[Span, str]:
        text = f"{error.message}\nhint: {error.hint}" if error.hint else error.message
        if error.span is None:
            return Span(self.source, 0, 0), text
        if error.span.source is self.source:
            return error.span, text
        name = error.span.source.name
        paths = (p for p, files in self.outline.includes if name in [file.name for file in files])
        return next(paths, Span(self.source, 0, 0)), f"{error.span}: {text}"

    def definition(self, place: int) -> Span | None:
        for path, files in self.outline.includes:
            if path.start <= place <= path.end:
                return Span(files[0], 0, 0)
        found = self._own(name_at(self.source.text, place) or "", place)
        return found.name.span if found else None

    def hover(self, place: int) -> list[Help]:
        name = name_at(self.source.text, place)
        end = re.compile(r"[\w$]*").match(self.source.text, place)
        if name is None or end is None or self._is_key(end.end() - len(name), end.end()):
            return []
        return self._help(name, place)

    def _is_key(self, start: int, end: int) -> bool:
        text = self.source.text
        return text[:start].rstrip().endswith(("{", ",")) and text[end:].lstrip().startswith(":")

    def signatures(self, place: int) -> tuple[list[Help], int]:
        """Of the call around a place, with the position of the argument there."""
        call = call_at(self.source.text, place)
        if call is None:
            return [], 0
        own = self._own(call.name, call.place)
        if own and own.parameters is None:
            return [], 0
        found = self._help(call.name, call.place)
        callee = re.compile(rf"(?:.*[.#])?{re.escape(call.name.rpartition('.')[2])}\(")
        return [each for each in found if callee.match(each.signature)], call.argument

    def completions(self, place: int) -> dict[str, Help | None]:
        """Each word that could go there, with its help."""
        if (found := path_before(self.source.text[:place])) is None:
            return {}
        path, visible = found[0], self.outline.visible(place)
        if path and path[0] in visible:
            return dict.fromkeys(_members(self._own(".".join(path), place)))
        words: dict[str, Help | None] = {}
        for word in names_after(Interpreter(), path):
            builtin = LIBRARY.builtin(".".join([*path, word]))
            words[word] = _builtin_help(builtin) if builtin and builtin.doc else None
        # A name that is being defined is no completion of itself.
        own = {n: d for n, d in visible.items() if not path and d.name.span.end != place}
        words |= {name: _own_help(definition) for name, definition in own.items()}
        return words

    def _own(self, name: str, place: int) -> Definition | None:
        """A variable, or a field of the object that it was defined as."""
        first, *fields = variable_name(name).split(".")
        found = self.outline.visible(place).get(first)
        for field in fields:
            found = _fields(found).get(field)
        return found

    def _help(self, name: str, place: int) -> list[Help]:
        if own := self._own(name, place):
            return [_own_help(own)]
        if "." in name and name.split(".")[0] in self.outline.visible(place):
            name = name[name.rindex(".") :]
        # A bare name is no method, and no member of Math.
        entries = [e for e in entries_for(name) if "." in name or e.name.isidentifier()]
        return list(map(_builtin_help, entries))


def _builtin_help(builtin: Builtin) -> Help:
    return Help(builtin.signature, markdown(cleandoc(builtin.doc)))


def _own_help(definition: Definition) -> Help:
    name, parameters = definition.name.text, definition.parameters
    # A comment is the user's text, so it makes no link, image or tag.
    text = re.sub(r"[][\\`*_<>#|~&]", lambda mark: "\\" + mark[0], definition.comment)
    if parameters is not None:
        return Help(f"{name}({', '.join(parameters)})", text)
    if definition.value is None:
        return Help(name, text)
    value = " ".join(definition.value.text[: 4 * _EXCERPT].split())
    return Help(f"{name} = {value[:_EXCERPT]}{'...' * (len(value) > _EXCERPT)}", text)


def _fields(definition: Definition | None) -> dict[str, Definition]:
    if not (definition and definition.value and definition.value.kind == "object"):
        return {}
    return {
        part.children[0].text: definition._replace(
            name=part.children[0], value=part if part.kind == "method" else part.children[-1]
        )
        for part in definition.value.children
        if part.kind != "spread" and part.children[0].kind in ("NAME", "KEYWORD")
    }


def _members(definition: Definition | None) -> Iterable[str]:
    """What can follow a variable, to judge by how it was defined."""
    match definition and definition.value:
        case Tree("object"):
            return _fields(definition)
        case Tree(kind) if kind in _KINDS:
            return members_of(_KINDS[kind])
        case Tree("call", [callee, _]) if callee.text in _ARRAY_MAKERS:
            return members_of("Array")
        case Tree("call", [callee, _]) if callee.text in _TENSOR_MAKERS:
            return members_of("Tensor")
        case Tree("call", [Tree("NAME") as callee, _]) if callee.text[:1].isupper():
            return members_of("Distribution")
    return [name for kind in ("Array", "Distribution") for name in members_of(kind)]
