"""Lets a built-in whose arguments are all literals, as in `flip(.3)`, check them only once."""

from __future__ import annotations

from collections.abc import Callable

from ppl.compiler.core import Call, Const
from ppl.errors import Error
from ppl.runtime.values import Value
from ppl.syntax import Tree
from ppl.syntax.literals import number_value, string_value


class _NotLiteral(Exception):
    pass


def shortcut(prepare: Callable[..., tuple[Value, ...]] | None, link: Tree) -> Call | None:
    """None if the call must stay as written, which leaves any error to where it happens."""
    if prepare is None or link.kind != "call":
        return None
    try:
        function, *args = prepare(*map(_argument, link.children[1].children))
    except (_NotLiteral, Error):
        return None
    return Call(Const(function), tuple(map(Const, args)))


def _argument(tree: Tree) -> Value:
    return dict(map(_field, tree.children)) if tree.kind == "object" else _flat(tree)


def _field(tree: Tree) -> tuple[str, Value]:
    if tree.kind != "field" or not tree.children[0].text.isidentifier():
        raise _NotLiteral
    return tree.children[0].text, _flat(tree.children[1])


def _flat(tree: Tree) -> Value:
    """An array holds no arrays or objects, since each execution needs its own."""
    return list(map(_primitive, tree.children)) if tree.kind == "array" else _primitive(tree)


def _primitive(tree: Tree) -> Value:
    match tree:
        case Tree("NUMBER"):
            return number_value(tree)
        case Tree("STRING"):
            return string_value(tree)
        case Tree("unary", [sign, Tree("NUMBER") as number]) if sign.text == "-":
            return -number_value(number)
    raise _NotLiteral
