"""Adds checks where a test or comparison may be of a function or distribution, not of a draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ppl.compiler.core import Atom, Expression, Primitive, Var
from ppl.compiler.scope import mentions
from ppl.source import Span
from ppl.syntax import Tree


def makes_suspect(builtin: str) -> bool:
    """Whether calling this built-in may give a function or distribution."""
    return builtin in ("mem", "cache") or (builtin[0].isupper() and "." not in builtin)


class Suspects:
    """Variables whose definitions show that they may hold a function or distribution.

    Testing one is a slip, whereas testing a parameter is how programs see whether it was given.
    """

    def __init__(self, bind: Callable[[Expression, Span], Atom]) -> None:
        self._bind = bind
        self._variables: set[Var] = set()

    def __contains__(self, value: Atom) -> bool:
        return type(value) is Var and value in self._variables

    def add(self, value: Atom) -> Atom:
        if isinstance(value, Var):
            self._variables.add(value)
        return value

    def tested(self, value: Atom, tree: Tree, guarded: Sequence[Tree]) -> Atom:
        """A value that is used for its truth. `f ? f(x) : x` is a fair use of a function."""
        if value not in self or (
            tree.kind == "NAME" and any(mentions(g, tree.name, in_functions=True) for g in guarded)
        ):
            return value
        return self._bind(Primitive("tested", (value,)), tree.span)

    def compared(self, left: Atom, right: Atom, span: Span) -> None:
        for side, other in ((left, right), (right, left)):
            if side in self:
                self._bind(Primitive("compared", (side, other)), span)
