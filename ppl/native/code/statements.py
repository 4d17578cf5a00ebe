"""Cuts a graph into statements: small trees, each with one stored result.

Statements of the same shape later share one loop, so code does not grow with the data.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Hashable, Iterable, Sequence

from ppl.maths.symbolic import Real
from ppl.maths.tables import Table
from ppl.native.code.template import ACTIVE, FLAG, NUMBER, PASSIVE, TABLE, TEST, Shape
from ppl.native.graph.nodes import CHOICE, INPUT, TERMS, Node
from ppl.native.graph.rewrites import EXPONENTIALS, LOGISTICS

# These are repeated in every statement that uses them, so that a log there can cancel them.
_LINKS = frozenset([*EXPONENTIALS, *LOGISTICS])
_GIVEN: Shape = INPUT, 0


class Statement:
    __slots__ = (
        *("active", "constants", "level", "noisy", "operands", "section", "shape", "slot"),
        "weight",
    )
    active: bool
    constants: list[float]
    level: int
    # Whether it is part of the making of a draw, and so must run only when that is wanted.
    noisy: bool
    operands: list[Statement]
    section: int
    shape: Shape
    slot: int
    # How many equal terms it stands for.
    weight: float

    @property
    def is_term(self) -> bool:
        return self.shape[0] in TERMS

    @property
    def is_choice(self) -> bool:
        return self.shape[0] is CHOICE

    @property
    def is_given(self) -> bool:
        return self.shape[0] is INPUT


class Cutter:
    """A statement belongs to the first section that needs it. Trees are at most `depth` deep."""

    def __init__(
        self,
        sections: Sequence[Sequence[Node]],
        given: Collection[Node],
        active: Container[Node],
        depth: int,
    ) -> None:
        self.given, self.active, self.depth = set(given), active, depth
        self.statements: list[Statement] = []
        self.of: dict[Node, Statement] = {}
        # Tables of constants, and where each starts.
        self.table_entries: list[float] = []
        self._tables: dict[int, float] = {}
        self._equal: dict[Hashable, Statement] = {}
        self.shapes: dict[Shape, Shape] = {_GIVEN: _GIVEN}
        self._shared = self._find_shared(root for roots in sections for root in roots)
        self._noisy = False
        for self._section, roots in enumerate([*sections, given]):
            for root in roots:
                self._statement(root)

    def _find_shared(self, roots: Iterable[Node]) -> set[Node]:
        waiting = list(dict.fromkeys(roots))
        seen, shared, given = set(waiting), {*waiting, *self.given}, self.given
        while waiting:
            node = waiting.pop()
            if node.op is CHOICE or node.op is INPUT:
                shared.add(node)
            for arg in () if node in given else node.args:
                if type(arg) is not Node:
                    continue
                if arg not in seen:
                    seen.add(arg)
                    waiting.append(arg)
                else:
                    shared.add(arg)
        for node in [node for node in shared if node.op in _LINKS and node not in given]:
            shared.add(node.args[0])
            if node.args[0].op not in _LINKS:
                shared.remove(node)
        return shared

    def _statement(self, node: Node) -> Statement:
        if (known := self.of.get(node)) is not None:
            return known
        tokens, operands, constants = list[object](), list[Statement](), list[float]()
        outer_noisy, self._noisy = self._noisy, False
        if node in self.given or node.op is INPUT:
            shape = _GIVEN
        else:
            self._walk(node, tokens, operands, constants, self.depth + (node.op in TERMS))
            shape = self.shapes.setdefault(shape := tuple(tokens), shape)
        noisy, self._noisy = self._noisy, outer_noisy
        is_term = node.op in TERMS and shape is not _GIVEN
        unique = noisy or shape is _GIVEN or node.op is CHOICE
        key = None if unique else (id(shape), is_term and self._section, *operands, *constants)
        if key is not None and (twin := self._equal.get(key)) is not None:
            twin.weight += 1.0
            self.of[node] = twin
            return twin
        made = self.of[node] = self._equal[key] = Statement()
        made.shape, made.operands, made.constants = shape, operands, constants
        made.section, made.weight = self._section, 1.0
        made.noisy = noisy and node.op is not CHOICE
        made.active = node in self.active or (ACTIVE in shape and not node.boolean and not unique)
        # Nothing reads a term, so all of a shape can wait to the end and share one loop.
        made.level = 1 << 60 if is_term else 1 + max([x.level for x in operands], default=0)
        self.statements.append(made)
        return made

    def _walk(
        self,
        node: Node,
        tokens: list[object],
        operands: list[Statement],
        constants: list[Real],
        room: int,
    ) -> None:
        tokens += node.op, len(node.args)
        if node.op.random:
            self._noisy = True
        for arg in node.args:
            kind = type(arg)
            if kind is float:
                tokens.append(NUMBER)
                constants.append(arg)
            elif kind is not Node:
                tokens.append(TABLE if kind is Table else FLAG if kind is bool else NUMBER)
                constants.append(self._table(arg) if kind is Table else float(arg))
            elif room > 1 and arg not in self._shared and len(tokens) < 20 * self.depth:
                self._walk(arg, tokens, operands, constants, room - 1)
            else:
                operand = self.of.get(arg) or self._statement(arg)
                tokens.append(TEST if arg.boolean else ACTIVE if operand.active else PASSIVE)
                operands.append(operand)
                self._noisy |= operand.noisy

    def _table(self, table: Table) -> float:
        if id(table.entries) not in self._tables:
            self._tables[id(table.entries)] = float(len(self.table_entries))
            self.table_entries += table.entries
        return self._tables[id(table.entries)]
