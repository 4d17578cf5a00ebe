"""The core form: every intermediate result is named, and every block has one value."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import Any, NamedTuple

from ppl.runtime.values import Value
from ppl.source import Span
from ppl.syntax.tree import variable_name

# Jobs carry compiled code between processes, whose names must not meet either.
_numbers = count(int.from_bytes(os.urandom(6)))


def fresh(prefix: str) -> str:
    """A Python name that nothing else in the process has."""
    return f"{prefix}{next(_numbers)}"


def global_name(name: str) -> str:
    """The Python name of a session's variable."""
    return "g_" + variable_name(name).encode().hex()


class Var:
    """One definition. Declaring a name twice makes two."""

    __slots__ = ("boxed", "early", "identifier", "is_global", "name")

    def __init__(self, name: str = "", *, is_global: bool = False) -> None:
        self.name = name
        self.identifier = fresh("v")
        self.is_global = is_global
        # Whether a function mentions it ahead of its definition.
        self.early = False
        # Held in a `Late`, because a function mentions it before a call that precedes it.
        self.boxed = False


class Const(NamedTuple):
    value: Value


class Primitive(NamedTuple):
    """An operation that cannot suspend, named in the emitter's table."""

    name: str
    args: tuple[Expression, ...]


class TableLiteral(Primitive):
    """An "array" that is made from a list of floats, or of such lists.

    Data can be most of a program, so its `args` are spelt out only for those who ask.
    """

    @property
    def numbers(self) -> list[Any]:
        return self[1]  # type: ignore[return-value]

    @cached_property
    def args(self) -> tuple[Expression, ...]:
        return tuple([Const(x) if type(x) is float else table_of(x) for x in self.numbers])


def table_of(numbers: Any) -> TableLiteral:
    return TableLiteral("array", numbers)


Atom = Var | Const


class Call(NamedTuple):
    function: Atom
    args: tuple[Atom, ...]
    may_suspend: bool = True


class MethodCall(NamedTuple):
    owner: Atom
    name: Atom
    args: tuple[Atom, ...]


class Lambda(NamedTuple):
    parameters: tuple[Var, ...]
    rest: Var | None
    body: Block


class If(NamedTuple):
    test: Atom
    yes: Block
    no: Block


class Declare(NamedTuple):
    """Makes room for a variable that a function mentions early, with its value until then."""

    meanwhile: Atom | None


Expression = Var | Const | Primitive | Call | MethodCall | Lambda | If | Declare


class Let(NamedTuple):
    var: Var
    value: Expression
    span: Span


class Block:
    def __init__(self, lets: list[Let], result: Atom) -> None:
        self.lets = lets
        self.result = result
        # The emitter's names for tails of this block, by their start and saved variables.
        self.fragments: dict[tuple[int, tuple[Var, ...]], str] = {}

    @cached_property
    def free(self) -> frozenset[Var]:
        """The local variables that it needs from outside."""
        live = set(uses(self.result))
        for let in reversed(self.lets):
            step_back(live, let)
        return frozenset(live)

    @property
    def ends_in_place(self) -> bool:
        """Whether its value is simply that of its last let, which then leaves nothing to do."""
        return bool(self.lets) and self.lets[-1].var is self.result and not self.result.name

    @cached_property
    def suspensions(self) -> dict[int, list[Var]]:
        """For each let that may be suspended with more to do after it, the variables to save."""
        needed, live = {}, set(uses(self.result))
        for place in reversed(range(len(self.lets))):
            let = self.lets[place]
            if may_suspend(let.value) and not (self.ends_in_place and place == len(self.lets) - 1):
                needed[place] = in_order(live - {let.var})
            step_back(live, let)
        return needed

    @cached_property
    def may_suspend(self) -> bool:
        return any(may_suspend(let.value) for let in self.lets)


def in_order(variables: Iterable[Var]) -> list[Var]:
    return sorted(variables, key=attrgetter("identifier"))


def analyse(program: Block) -> None:
    """Fill each block's cached properties, innermost first.

    Left to ask one another, they would recurse in C, whose stack is too small for a long chain of
    `else if` on Windows, and in Python from 3.12.
    """
    blocks = [program]
    for block in blocks:
        for let in block.lets:
            if type(let.value) is If:
                blocks += [let.value.yes, let.value.no]
            elif type(let.value) is Lambda:
                blocks.append(let.value.body)
    for block in reversed(blocks[1:]):
        _ = block.free, block.may_suspend


def step_back(live: set[Var], let: Let) -> None:
    """Turn the variables needed after `let` into those needed before it."""
    if let.var.boxed and not isinstance(let.value, Declare):
        live.add(let.var)
    else:
        live.discard(let.var)
    live.update(uses(let.value))


def uses(expression: Expression) -> list[Var]:
    """The local variables that it reads."""
    if type(expression) is Var:
        return [] if expression.is_global else [expression]
    if type(expression) is TableLiteral:
        return []
    if type(expression) is Primitive:
        return _used_by(expression.args)
    match expression:
        case Call(function, args):
            return _used_by((function, *args))
        case MethodCall(owner, name, args):
            return _used_by((owner, name, *args))
        case Lambda(parameters, rest, body):
            return [*body.free - {*parameters, rest}]
        case If(test, yes, no):
            return [*uses(test), *yes.free, *no.free]
        case Declare(Var() as meanwhile):
            return uses(meanwhile)
    return []


def _used_by(parts: tuple[Expression, ...]) -> list[Var]:
    found = []
    for part in parts:
        if type(part) is not Const:
            found += uses(part)
    return found


def may_suspend(expression: Expression) -> bool:
    if type(expression) is Call:
        return expression.may_suspend
    if type(expression) is If:
        return expression.yes.may_suspend or expression.no.may_suspend
    return type(expression) is MethodCall
