"""Decides which definition a name refers to.

Code that runs at once reads the latest definition above it, so `var w = f(w)` reads the earlier
`w`. A function also sees definitions below it. If a name is defined both above and below, WebPPL's
rule applies: the function sees the one below only if no call comes between them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ppl.compiler.core import Var
from ppl.syntax import Tree

_DEFINITIONS = ("declarator", "function_declaration")
_FUNCTIONS = ("function", "arrow", "method", "function_declaration")


class Pending(NamedTuple):
    """A definition still to come, in which statement, and after how many calls."""

    var: Var
    statement: int
    stretch: int


class Scope:
    def __init__(self, parent: Scope | None, *, is_function: bool = False) -> None:
        # Passing over a block that defines nothing keeps look-ups short in `else if` chains.
        is_bare = parent and not (parent.is_function or parent.pending or parent.defined)
        self.parent: Scope | None = parent.parent if parent and is_bare else parent
        self.is_function: bool = is_function
        self.defined: dict[str, Var] = {}
        self.pending: dict[str, list[Pending]] = {}
        self.statement = 0
        self.stretches: list[int] = [0]
        # Variables that the current statement mentions early, with the definition in force.
        self.wanted_early: dict[Var, Var | None] = {}

    def plan(self, statements: Sequence[Tree], *, is_global: bool) -> None:
        """Note every definition that the statements will make."""
        stretch, self.stretches = 0, []
        defining = [n for n, statement in enumerate(statements) if statement.kind in _DEFINITIONS]
        for number, statement in enumerate(statements):
            self.stretches.append(stretch)
            # Looking no further than matters keeps long `else if` chains linear.
            stretch += bool(defining) and number <= defining[-1] and _calls(statement)
            if statement.kind in _DEFINITIONS:
                for name in bound_names(statement.children[0]):
                    var = Var(name, is_global=is_global)
                    self.pending.setdefault(name, []).append(Pending(var, number, stretch))

    def define(self, name: str) -> Var:
        waiting = self.pending.get(name)
        self.defined[name] = waiting.pop(0).var if waiting else Var(name)
        return self.defined[name]

    def find(self, name: str, *, later: bool = False) -> Var | None:
        """The definition that `name` means. `later` is for code that does not run at once."""
        if later and (ahead := self._ahead(name)):
            self.wanted_early.setdefault(ahead, self.defined.get(name))
            return ahead
        if name in self.defined:
            return self.defined[name]
        return self.parent.find(name, later=later or self.is_function) if self.parent else None

    def _ahead(self, name: str) -> Var | None:
        waiting = self.pending.get(name)
        if not waiting:
            return None
        near = [p for p in waiting if p.stretch == self.stretches[self.statement]]
        if near:
            return near[-1].var
        # In `var f = cache(function() { f() })`, an outer f is the one being wrapped.
        wraps = waiting[0].statement == self.statement and self.parent and self.parent.has(name)
        return None if name in self.defined or wraps else waiting[0].var

    def has(self, name: str) -> bool:
        return name in self.defined or (self.parent is not None and self.parent.has(name))

    def is_hoisted(self, name: str) -> bool:
        """Whether WebPPL would read `name` as undefined here, ahead of its definition."""
        return any(p.stretch == self.stretches[self.statement] for p in self.pending.get(name, ()))

    def visible(self) -> list[str]:
        return [*self.defined, *self.pending, *(self.parent.visible() if self.parent else ())]


def bound_names(pattern: Tree) -> Iterator[str]:
    if pattern.kind == "NAME":
        yield pattern.name
    elif pattern.kind in ("array", "object"):
        for part in pattern.children:
            yield from bound_names(part)
    elif pattern.kind in ("assign", "spread", "shorthand", "field"):
        yield from bound_names(pattern.children[pattern.kind == "field"])


def _calls(tree: Tree) -> bool:
    """Whether running `tree` calls a function by name, as opposed to a method."""
    waiting = [tree]
    while waiting:
        tree = waiting.pop()
        if tree.kind == "call" and tree.children[0].kind not in ("member", "index"):
            return True
        if tree.kind not in _FUNCTIONS:
            waiting += tree.children
    return False


def mentions(tree: Tree, name: str, *, in_functions: bool) -> bool:
    waiting = [tree]
    while waiting:
        tree = waiting.pop()
        if tree.kind == "NAME" and tree.name == name:
            return True
        if in_functions or tree.kind not in ("function", "method", "function_declaration"):
            waiting += tree.children
    return False


class Flow:
    """How control leaves statements. It remembers, since `else if` chains nest deep."""

    def __init__(self) -> None:
        self._known: dict[Tree, tuple[bool, int]] = {}

    def has_return(self, statement: Tree) -> bool:
        return self._of(statement)[0]

    def open_ends(self, statement: Tree) -> int:
        """In how many places control can leave a statement without returning."""
        return self._of(statement)[1]

    def _of(self, statement: Tree) -> tuple[bool, int]:
        if statement.kind not in ("if", "block"):
            return (True, 0) if statement.kind == "return" else (False, 1)
        if statement not in self._known:
            parts = [self._of(part) for part in statement.children]
            ends = [count for returns, count in parts if returns]
            if not ends:
                self._known[statement] = False, 1
            elif statement.kind == "if":
                # With no `else`, the test's own open end stands for the missing branch.
                self._known[statement] = True, parts[-1][1] + parts[-2][1]
            else:
                self._known[statement] = True, 0 if 0 in ends else ends[-1]
        return self._known[statement]
