"""Cuts a graph into statements: small trees, each with one stored result.

Statements of the same shape later share one loop, so code does not grow with the data.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ppl.maths.symbolic import ADD, Formula, Real
from ppl.maths.tables import Table
from ppl.maths.whole import WholeOp
from ppl.native.code.template import ACTIVE, FLAG, NUMBER, PASSIVE, TABLE, TEST, Shape
from ppl.native.graph.columns import Column
from ppl.native.graph.nodes import CHOICE, GATHER, INPUT, ITEM, LARGER, STORED, TERMS, Node
from ppl.native.graph.rewrites import EXPONENTIALS, LOGISTICS, is_truth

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
    # How many slots it takes.
    size = 1
    # How many of those hold its results.
    width = 1

    @property
    def results(self) -> range:
        return range(self.slot, self.slot + self.width)

    @property
    def has_gradient(self) -> bool:
        return (self.active or self.is_term) and not self.is_choice

    @property
    def is_term(self) -> bool:
        return self.shape[0] in TERMS

    @property
    def is_choice(self) -> bool:
        return self.shape[0] is CHOICE

    @property
    def is_given(self) -> bool:
        return self.shape[0] is INPUT


class Known(NamedTuple):
    """Numbers that lie among the tables."""

    slot: int
    width: int


class Reading(NamedTuple):
    """What a wide statement reads: the numbers of some sources end to end, or some of those."""

    sources: list[Statement | Known]
    positions: np.ndarray | None = None

    @property
    def active(self) -> bool:
        return any(isinstance(x, Statement) and x.active for x in self.sources)

    def slots(self) -> np.ndarray:
        starts, widths = np.array([(x.slot, x.width) for x in self.sources]).T
        ends = np.cumsum(widths)
        slots = np.arange(ends[-1]) + np.repeat(starts - (ends - widths), widths)
        return slots if self.positions is None else slots[self.positions]


class WideStatement(Statement):
    """That of a wide node. A term takes one slot, for its total."""

    node: Node
    # For each operand and each constant in its shape, or each argument of a whole operation.
    readings: list[Reading]
    columns: list[np.ndarray | float]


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
        self._tables: dict[Hashable, int] = {}
        self._equal: dict[Hashable, Statement] = {}
        self.shapes: dict[Shape, Shape] = {_GIVEN: _GIVEN}
        self._users: dict[Node, list[Node]] = {}
        self._homes: dict[Node, set[Node]] = {}
        self.wides: dict[Node, WideStatement] = {}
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
            if node.op is CHOICE or node.op is INPUT or node.op is STORED:
                shared.add(node)
            for arg in () if node in given else node.args:
                if type(arg) is not Node:
                    continue
                if arg.width:
                    self._users.setdefault(arg, []).append(node)
                if arg not in seen:
                    seen.add(arg)
                    waiting.append(arg)
                else:
                    shared.add(arg)
        for node in [
            node for node in shared if node.op in _LINKS and not node.width and node not in given
        ]:
            shared.add(node.args[0])
            if node.args[0].op not in _LINKS:
                shared.remove(node)
        return shared

    def _statement(self, node: Node) -> Statement:
        if (known := self.of.get(node)) is not None:
            return known
        if node.width:
            return self._wide(node)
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
        is_flat = node.boolean or unique or node.op is LARGER
        made.active = node in self.active or (ACTIVE in shape and not is_flat)
        self._add(made)
        return made

    def _add(self, made: Statement) -> None:
        # Nothing reads a term, so all of a shape can wait to the end and share one loop.
        made.level = (
            1 << 60 if made.is_term else 1 + max([x.level for x in made.operands], default=0)
        )
        self.statements.append(made)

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
            elif arg.width:
                operand = self._statement(arg)
                self._noisy |= operand.noisy
                tokens.append(ACTIVE if operand.active else PASSIVE)
                operands.append(operand)
            elif (
                room > 1
                and arg.op is not ITEM
                and arg not in self._shared
                and len(tokens) < 20 * self.depth
            ):
                self._walk(arg, tokens, operands, constants, room - 1)
            else:
                operand = self.of.get(arg) or self._statement(arg)
                tokens.append(TEST if arg.boolean else ACTIVE if operand.active else PASSIVE)
                operands.append(operand)
                self._noisy |= operand.noisy

    def _table(self, table: Table) -> float:
        return float(self._start_among_tables(id(table.entries), lambda: table.entries))

    def _start_among_tables(self, key: Hashable, entries: Callable[[], Sequence[float]]) -> int:
        if key not in self._tables:
            self._tables[key] = len(self.table_entries)
            self.table_entries += entries()
        return self._tables[key]

    def _wide(self, node: Node) -> WideStatement:
        if node in self.wides:
            return self.wides[node]
        made = self.wides[node] = WideStatement()
        made.node, made.readings, made.columns = node, [], []
        made.size = made.width = 1 if node.op in TERMS else node.width
        if isinstance(node.op, WholeOp):
            tokens: list[object] = [node.op]
            made.readings = [Reading([self._source(arg)]) for arg in node.args[1:]]
            made.size = node.op.slots_needed(node.args[0])
        else:
            # A gather is read as a leaf, so one that must be stored is copied.
            root = Node(ADD, (node, 0.0)) if node.op is GATHER else node
            self._walk_wide(root, made, tokens := [], {}, self.depth)
        made.shape = self.shapes.setdefault(shape := tuple(tokens), shape)
        read = {x: None for reading in made.readings for x in reading.sources}
        made.operands = [x for x in read if isinstance(x, Statement)]
        made.section, made.weight = self._section, 1.0
        made.noisy = any(x.noisy for x in made.operands)
        made.active = not (node.boolean or made.noisy) and any(x.active for x in made.operands)
        self._add(made)
        if made.is_term:
            self.of[node] = made
        return made

    def _source(self, value: Node | Column) -> Statement | Known:
        if isinstance(value, Node):
            return self._statement(value)
        key = value.values.ctypes.data, value.width
        return Known(self._start_among_tables(key, value.values.tolist), value.width)

    def _walk_wide(
        self,
        node: Node,
        made: WideStatement,
        tokens: list[object],
        seen: dict[object, int],
        room: int,
    ) -> None:
        """`seen` numbers the trees and leaves in the order that they end, as a shape does."""
        tokens += node.op, len(node.args)
        for arg in node.args:
            if isinstance(arg, Formula) and arg in seen:
                tokens.append(seen[arg])
                continue
            if isinstance(arg, Node) and self._is_inside(
                arg, room > 1 and len(tokens) < 40 * self.depth
            ):
                self._walk_wide(arg, made, tokens, seen, room - 1)
            elif isinstance(arg, Node):
                sources, places = (
                    (arg.args[1:], arg.args[0].positions) if arg.op is GATHER else ([arg], None)
                )
                made.readings.append(reading := Reading(list(map(self._source, sources)), places))
                tokens.append(TEST if arg.boolean else ACTIVE if reading.active else PASSIVE)
            elif isinstance(arg, Table):
                tokens.append(TABLE)
                made.columns.append(self._table(arg))
            else:
                tokens.append(FLAG if is_truth(arg) else NUMBER)
                made.columns.append(arg.values if isinstance(arg, Column) else float(arg))
            seen[arg if isinstance(arg, Formula) else object()] = len(seen)

    def _is_inside(self, node: Node, has_room: bool) -> bool:
        """Whether a wide statement computes this node itself."""
        if not node.width:
            return node.op in _LINKS and node not in self.given
        return has_room and node.op is not GATHER and self._homes_of(node) != {node}

    def _homes_of(self, node: Node) -> set[Node]:
        """The wide statements that compute a node. If they would be many, it has its own."""
        if node not in self._homes:
            users = self._users.get(node, [])
            apart = not users or any(x.op in (ITEM, GATHER) for x in users)
            if apart or any(isinstance(x.op, WholeOp) for x in [node, *users]):
                self._homes[node] = {node}
            else:
                homes = set[Node]().union(*map(self._homes_of, users))
                self._homes[node] = homes if len(homes) == 1 or node.op in _LINKS else {node}
        return self._homes[node]
