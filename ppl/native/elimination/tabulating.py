"""Works out nodes as tables over the finite choices that they depend on.

A long sum depends on every choice before it, but has few values. Such a node becomes a variable of
its own, so that tables stay narrow however the program was written.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence

import numpy as np

from ppl.maths.symbolic import SELECT, Op, Real
from ppl.native.elimination.tables import Scope, Table, TooCostly, Variables, joint_scope
from ppl.native.graph.nodes import CHOICE, INPUT, Node
from ppl.native.graph.walking import in_order
from ppl.runtime.run import GiveUp

# A table that would grow past this is made over derived variables wherever that shrinks it.
CROWDED = 65_536
Apply = Callable[[Op, Sequence[Real]], np.ndarray]


class Tabulator:
    """`sizes` gives the number of values of each choice's node.

    `apply` does an operation on arrays and constants. A node that is not `within` is a constant.
    """

    def __init__(
        self,
        sizes: Mapping[Node, int],
        apply: Apply,
        widest: int,
        within: Container[Node] | None = None,
    ) -> None:
        self.variables = Variables()
        self.variable_of: dict[Node, int] = {}
        self._sizes, self._apply, self._widest, self._within = sizes, apply, widest, within
        # A table is kept until its last reader is done. `_holders` counts them for each variable.
        self._live: dict[Node, Table] = {}
        self._readers: Counter[Node] = Counter()
        self._holders: Counter[int] = Counter()
        self._irreducible: set[Node] = set()

    def tables(self, roots: Sequence[Real]) -> Iterator[Table]:
        """One for each root, made only when it is asked for."""
        nodes = in_order(roots, self._within)
        args = [x for node in nodes if node.op is not CHOICE for x in node.args]
        self._readers.update([x for x in (*args, *roots) if type(x) is Node])
        known, waiting = set(nodes), iter(nodes)
        for root in roots:
            if root not in known:
                yield Table((), np.asarray(root))
                continue
            while root not in self._live:
                node = next(waiting)
                self._hold(node, self._table(node))
            yield self._live[root]
            self._release(root)

    def derived(self, table: Table, least_gain: float) -> Table:
        """The same values over one new variable, if that shrinks the table so many times."""
        if table.entries.dtype == object or not table.scope:
            return table
        values, codes = np.unique(table.entries, return_inverse=True)
        if len(values) * least_gain > table.entries.size:
            return table
        if len(values) == 1:
            return Table((), values.reshape(()))
        definition = Table(table.scope, codes.reshape(table.entries.shape))
        return Table((self.variables.add(len(values), definition),), values)

    def _table(self, node: Node) -> Table:
        if node.op is CHOICE:
            if (size := self._sizes[node]) == 1:
                return Table((), np.zeros(()))
            variable = self.variable_of[node] = self.variables.add(size)
            return Table((variable,), np.arange(size, dtype=float))
        if node.op is INPUT or node.op.random or getattr(node, "width", False):
            raise GiveUp("an operation on its choices cannot be tabulated")
        live = self._live
        parts = [x for x in node.args if type(x) is Node and x in live]
        if node.op is SELECT and _same(live.get(node.args[1]), live.get(node.args[2])):
            table = live[node.args[1]]
        else:
            scope = self._narrowed(parts)
            args = [live[x].over(scope) if type(x) is Node and x in live else x for x in node.args]
            entries = self._apply(node.op, args)
            if list(entries.shape) != (shape := self.variables.shape(scope)):
                entries = np.broadcast_to(entries, shape)
            table = Table(scope, entries)
        for part in parts:
            self._release(part)
        return table

    def _narrowed(self, parts: list[Node]) -> Scope:
        """The scope of an operation, once those of its arguments that should be variables are."""
        live, holders = self._live, self._holders
        scope = live[parts[0]].scope if len(parts) == 1 else joint_scope([live[x] for x in parts])
        if len(scope) < 2:
            return scope
        for part in sorted(parts, key=lambda x: -live[x].entries.size):
            table = live[part]
            if part in self._irreducible:
                continue
            grows = len(table.scope) < len(scope)
            # If nothing else reads one of its variables, that one can be summed out right here.
            ends_one = len(table.scope) > 1 and any(holders[v] == 1 for v in table.scope)
            crowded = grows and self.variables.combinations(scope) > CROWDED
            if crowded or (ends_one and (grows or self._readers[part] > 1)):
                self._irreducible.add(part)
                self._let_go(part)
                self._hold(part, self.derived(table, 2))
                scope = joint_scope([live[x] for x in parts])
        if (size := self.variables.combinations(scope)) > self._widest:
            raise TooCostly(size)
        return scope

    def _hold(self, node: Node, table: Table) -> None:
        self._live[node] = table
        for variable in table.scope:
            self._holders[variable] += 1

    def _let_go(self, node: Node) -> None:
        for variable in self._live.pop(node).scope:
            self._holders[variable] -= 1

    def _release(self, node: Node) -> None:
        self._readers[node] -= 1
        if not self._readers[node]:
            self._let_go(node)


def _same(a: Table | None, b: Table | None) -> bool:
    """As the values are of a choice that both ways of a branch share."""
    if a is None or b is None or a.scope != b.scope:
        return False
    return bool((a.entries == b.entries).all())
