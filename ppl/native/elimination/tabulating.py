"""Works out nodes as tables over the finite choices that they depend on.

A long sum depends on every choice before it, but has few values. Such a node becomes a variable of
its own, so that tables stay narrow however the program was written.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence

import numpy as np

from ppl.maths.symbolic import ADD, SELECT, SUBTRACT, Op, Real
from ppl.native.elimination.tables import Limits, Scope, Table, TooCostly, Variables, joint_scope
from ppl.native.graph.nodes import CHOICE, INPUT, Node
from ppl.native.graph.walking import in_order
from ppl.runtime.handlers import GiveUp

# A table that would grow past this is made over derived variables wherever that shrinks it.
CROWDED = 65_536
# A compound operation, such as a density, takes about this many passes over its table.
COMPOUND_COST = 4
# The results of compound operations on tables up to this size are remembered.
SMALL = 64
Apply = Callable[[Op, Sequence[Real]], np.ndarray]


class _Step:
    """An operation, which stands for every node that does the same to the same arguments."""

    __slots__ = ("args", "is_reduced", "node", "readers", "table")
    # It has a table from when it is worked out until its last reader is done.
    table: Table

    def __init__(self, node: Node, args: tuple[Real, ...]) -> None:
        self.node, self.args = node, args
        self.readers, self.is_reduced = 0, node.op is CHOICE


class Tabulator:
    """`sizes` gives the number of values of each choice's node.

    `apply` does an operation on arrays and constants. A node that is not `within` is a constant.
    """

    def __init__(
        self,
        sizes: Mapping[Node, int],
        apply: Apply,
        limits: Limits,
        within: Container[Node] | None = None,
    ) -> None:
        self.variables = Variables()
        self.variable_of: dict[Node, int] = {}
        self._sizes, self._apply, self._limits, self._within = sizes, apply, limits, within
        # For each variable, how many steps have a table that depends on it.
        self._holders: dict[int, int] = defaultdict(int)
        self._done: dict[Hashable, tuple[np.ndarray, object]] = {}

    def tables(self, roots: Sequence[Real]) -> Iterator[Table]:
        """One for each root, made only when it is asked for."""
        steps, wanted = self._steps(roots)
        waiting, work, widest = enumerate(steps, 1), 0, 1
        for root in wanted:
            if type(root) is not _Step:
                yield Table((), np.asarray(root))
                continue
            while not hasattr(root, "table"):
                done, step = next(waiting)
                self._hold(step, self._table(step))
                size = step.table.entries.size
                work += size * (COMPOUND_COST if step.node.op.compound else 1)
                widest = max(widest, size)
                # Sizes show only as tables are made, so a start on the work must tell for the rest.
                foreseen = work * len(steps) // done
                if 20 * work > self._limits.work and foreseen > self._limits.work:
                    raise TooCostly(widest, foreseen)
            yield root.table
            self._release(root)

    def derived(self, table: Table, least_gain: float) -> Table:
        """The same values over one new variable, if that shrinks the table so many times."""
        if table.entries.dtype == object or not table.scope:
            return table
        values = _distinct(table.entries)
        if len(values) * least_gain > table.entries.size:
            return table
        if len(values) == 1:
            return Table((), values.reshape(()))
        definition = Table(table.scope, values.searchsorted(table.entries))
        return Table((self.variables.add(len(values), definition),), values)

    def _steps(self, roots: Sequence[Real]) -> tuple[list[_Step], list[Real]]:
        """Every step in order, and the roots with steps in place of their nodes."""
        step_of: dict[Real, Real] = {}
        distinct: dict[object, _Step] = {}
        for node in in_order(roots, self._within):
            args = () if node.op is CHOICE else tuple([step_of.get(x, x) for x in node.args])
            key = (node.op, node.boolean, args) if args else node
            if (step := distinct.get(key)) is None:
                step = distinct[key] = _Step(node, args)
            step_of[node] = step
        wanted = [step_of.get(root, root) for root in roots]
        for readings in (wanted, *(step.args for step in distinct.values())):
            for step in readings:
                if type(step) is _Step:
                    step.readers += 1
        return list(distinct.values()), wanted

    def _table(self, step: _Step) -> Table:
        node, args, op = step.node, step.args, step.node.op
        if op is CHOICE:
            if (size := self._sizes[node]) == 1:
                return Table((), np.zeros(()))
            variable = self.variable_of[node] = self.variables.add(size)
            return Table((variable,), np.arange(size, dtype=float))
        if op is INPUT or op.random or node.width:
            raise GiveUp("an operation on its choices cannot be tabulated")
        parts = [x for x in args if type(x) is _Step]
        if op is SELECT and _same(args[1], args[2]):
            table: Table = args[1].table
        else:
            scope = self._narrowed(parts)
            entries = self._applied(
                op, [x.table.over(scope) if type(x) is _Step else x for x in args]
            )
            if op.compound and list(entries.shape) != (shape := self.variables.shape(scope)):
                entries = np.broadcast_to(entries, shape)
            table = Table(scope, entries)
        for part in parts:
            self._release(part)
        return table

    def _applied(self, op: Op, args: list[Real]) -> np.ndarray:
        """A density is many operations, and each step of a chain gives it the same arguments."""
        if not op.compound or any(type(x) is np.ndarray and x.size > SMALL for x in args):
            return self._apply(op, args)
        key = (
            op,
            *[(x.shape, x.dtype, x.tobytes()) if type(x) is np.ndarray else repr(x) for x in args],
        )
        if key not in self._done:
            # The bytes of an array of nodes are their addresses, so it must stay alive.
            self._done[key] = self._apply(op, args), args
        return self._done[key][0]

    def _narrowed(self, parts: list[_Step]) -> Scope:
        """The scope of an operation, once those of its arguments that should be variables are."""
        scope = parts[0].table.scope if len(parts) == 1 else joint_scope([x.table for x in parts])
        if len(scope) < 2:
            return scope
        for part in sorted(parts, key=lambda x: -x.table.entries.size):
            if not part.is_reduced and self._deserves_variable(part, scope):
                table, part.is_reduced = self._let_go(part), True
                self._hold(part, self.derived(table, 2))
                scope = joint_scope([x.table for x in parts])
        if (size := self.variables.combinations(scope)) > self._limits.widest:
            raise TooCostly(size)
        return scope

    def _deserves_variable(self, step: _Step, scope: Scope) -> bool:
        """Not every step does: the many tests on a few parents are best left as they are."""
        own = step.table.scope
        grows = len(own) < len(scope)
        if grows and self.variables.combinations(scope) > CROWDED:
            return True
        if len(own) < 2:
            return False
        # If nothing else reads one of its variables, that one can be summed out right here.
        ends_one = any(self._holders[variable] == 1 for variable in own)
        is_sum = step.node.op is ADD or step.node.op is SUBTRACT
        return (grows and (ends_one or is_sum)) or (ends_one and step.readers > 1)

    def _hold(self, step: _Step, table: Table) -> None:
        step.table = table
        for variable in table.scope:
            self._holders[variable] += 1

    def _let_go(self, step: _Step) -> Table:
        table = step.table
        del step.table
        for variable in table.scope:
            self._holders[variable] -= 1
        return table

    def _release(self, step: _Step) -> None:
        step.readers -= 1
        if not step.readers:
            self._let_go(step)


def _distinct(entries: np.ndarray) -> np.ndarray:
    """As np.unique, which is slow to load and on small arrays. Any NaN comes last."""
    values = np.sort(entries, axis=None)
    is_new = np.ones(len(values), bool)
    is_new[1:] = (values[1:] != values[:-1]) & (values[:-1] == values[:-1])
    return values[is_new]


def _same(a: Real, b: Real) -> bool:
    """As the values are of a choice that both ways of a branch share."""
    if type(a) is not _Step or type(b) is not _Step or a.table.scope != b.table.scope:
        return False
    return bool((a.table.entries == b.table.entries).all())
