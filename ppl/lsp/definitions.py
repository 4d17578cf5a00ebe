"""The names that a program defines, and where each can be seen."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from ppl.compiler.scope import bound_names
from ppl.errors import Error
from ppl.lsp.recovery import parse_anyhow
from ppl.runtime.files import read_source
from ppl.source import Source, Span
from ppl.syntax import Tree
from ppl.syntax.literals import string_value

_FUNCTIONS = ("function", "arrow", "method", "function_declaration")
_WRAPPERS = ("mem", "cache", "dp.cache")


class Definition(NamedTuple):
    name: Tree
    # The block or function in which it can be seen, and the place from which it is in force.
    scope: Span
    since: int
    value: Tree | None = None

    @property
    def parameters(self) -> list[str] | None:
        """None unless it is plainly a function."""
        match self.value:
            case Tree("call", [callee, Tree(_, [inner, *_])]) if callee.text in _WRAPPERS:
                return self._replace(value=inner).parameters
            case Tree(kind) as function if kind in _FUNCTIONS:
                return [" ".join(part.text.split()) for part in _parameters(function)]
        return None

    @property
    def comment(self) -> str:
        """The lines of comment just above a variable."""
        span = self.name.span
        above = span.source.text[: span.start].split("\n")[-2::-1] if self.value else []
        lines = [*takewhile(bool, (re.match(r"\s*//+ ?(.*)", line) for line in above))]
        return "\n".join(line[1].rstrip() for line in reversed(lines) if line)


class Outline:
    """Of a program and the files that it includes."""

    def __init__(self, source: Source, seen: set[str] | None = None) -> None:
        self.definitions: list[Definition] = []
        # Each path that the program includes, with the files that this brings in.
        self.includes: list[tuple[Span, list[Source]]] = []
        self._seen = seen or {os.path.realpath(source.name)}
        program = parse_anyhow(source)
        self._whole = program.span
        waiting = [(program, program.span)]
        while waiting:
            tree, scope = waiting.pop()
            self._note(tree, scope)
            if tree.kind == "block" or tree.kind in _FUNCTIONS:
                scope = tree.span
            waiting += [(child, scope) for child in reversed(tree.children)]

    def _note(self, tree: Tree, scope: Span) -> None:
        match tree:
            case Tree("declarator", [pattern, *values]):
                value = values[0] if values and pattern.kind == "NAME" else None
                # A function may call itself.
                is_function = Definition(pattern, scope, 0, value).parameters is not None
                since = tree.span.start if is_function else tree.span.end
                self.definitions += [Definition(n, scope, since, value) for n in _names(pattern)]
            case Tree("function_declaration", [name, _, _]):
                self.definitions.append(Definition(name, scope, scope.start, tree))
            case Tree("function", [name, _, _]):
                self.definitions.append(Definition(name, tree.span, tree.span.start, tree))
            case Tree("call", [Tree("NAME") as callee, Tree(_, [Tree("STRING") as path])]):
                if callee.text == "include" and scope is self._whole:
                    with suppress(Error, ValueError):
                        self._include(path)
        if tree.kind in _FUNCTIONS:
            names = [name for pattern in _parameters(tree) for name in _names(pattern)]
            self.definitions += [Definition(name, tree.span, tree.span.start) for name in names]

    def _include(self, path: Tree) -> None:
        file = os.path.normpath(os.path.join(path.span.source.folder or "", string_value(path)))
        if os.path.realpath(file) in self._seen or not os.path.isfile(file):
            return
        self._seen.add(os.path.realpath(file))
        inner = Outline(source := read_source(file), self._seen)
        further = [each for _, sources in inner.includes for each in sources]
        self.includes.append((path.span, [source, *further]))
        self.definitions += [
            definition._replace(scope=self._whole, since=path.span.end)
            for definition in inner.definitions
            if definition.scope is inner._whole
        ]

    def visible(self, place: int) -> dict[str, Definition]:
        """For each name, its definition in the innermost scope: the latest, or else the next."""

        def priority(definition: Definition) -> tuple[bool, int, bool, int]:
            span, since = definition.name.span, definition.since
            is_here = span.source is self._whole.source and span.start <= place <= span.end
            depth = definition.scope.start - definition.scope.end
            return is_here, depth, since <= place, -abs(place - since)

        near = [d for d in self.definitions if d.scope.start <= place <= d.scope.end]
        return {d.name.name: d for d in sorted(near, key=priority) if d.name.text}


def _parameters(function: Tree) -> Sequence[Tree]:
    head = function.children[-2]
    return [head] if head.kind == "NAME" else head.children


def _names(pattern: Tree) -> Iterator[Tree]:
    """The token of each name that a pattern binds."""
    wanted, waiting = set(bound_names(pattern)), [pattern]
    while waiting:
        tree = waiting.pop()
        if tree.kind == "NAME" and tree.name in wanted:
            wanted.remove(tree.name)
            yield tree
        waiting += reversed(tree.children)
