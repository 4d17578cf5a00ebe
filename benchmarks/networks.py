"""Random Bayesian networks with evidence on their leaves, as BIF files and as plain programs."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# For each: the nodes, the most states and parents of one, and how far back a parent may be.
SHAPES = {
    "small": (30, 4, 3, 10),
    "many_states": (35, 20, 2, 4),
    "dense": (70, 3, 4, 14),
    "medium": (200, 6, 3, 5),
    "binary": (500, 2, 3, 12),
    "large": (1000, 5, 2, 8),
    "large_many_states": (1000, 20, 1, 30),
}
MOST_OBSERVED = 100


@dataclass
class Network:
    """Parents come before their children. A table has an axis for each, then one for the node."""

    parents: list[list[int]]
    tables: list[np.ndarray]
    evidence: dict[int, int]
    query: int

    def write_bif(self, path: Path) -> None:
        lines = ["network random {}"]
        for node, table in enumerate(self.tables):
            states = ", ".join(f"s{k}" for k in range(table.shape[-1]))
            lines.append(
                f"variable x{node} {{ type discrete [{table.shape[-1]}] {{ {states} }}; }}"
            )
        for node, (parents, table) in enumerate(zip(self.parents, self.tables, strict=True)):
            given = " | " * bool(parents) + ", ".join(f"x{parent}" for parent in parents)
            lines.append(f"probability (x{node}{given}) {{")
            for row in np.ndindex(table.shape[:-1]):
                label = f"({', '.join(f's{k}' for k in row)})" if row else "table"
                lines.append(f"  {label} {', '.join(map(str, table[row].tolist()))};")
            lines.append("}")
        path.write_text("\n".join(lines) + "\n")

    def as_lines(self) -> str:
        """A program with a line for each node."""
        lines = []
        for node, (parents, table) in enumerate(zip(self.parents, self.tables, strict=True)):
            row = json.dumps(table.tolist()) + "".join(f"[x{parent}]" for parent in parents)
            lines.append(f"var x{node} = discrete({row});")
        lines += [f"condition(x{node} === {state});" for node, state in self.evidence.items()]
        return _program("", [*lines, f"return x{self.query};"])

    def as_tables(self, path: Path) -> str:
        """A program that reads the network from a file, which this writes."""
        tables = [table.tolist() for table in self.tables]
        data = {"parents": self.parents, "tables": tables, "evidence": [*self.evidence.items()]}
        path.write_text(json.dumps(data))
        row = "parents[i].reduce((rows, parent) => rows[node(parent)], tables[i])"
        lines = [
            f"var node = mem(i => discrete({row}));",
            "map(([i, state]) => condition(node(i) === state), evidence);",
            f"return node({self.query});",
        ]
        return _program(f"var {{parents, tables, evidence}} = readJSON({str(path)!r});", lines)


def _program(preamble: str, lines: list[str]) -> str:
    body = "\n  ".join(lines)
    return f"""{preamble}
var posterior = Infer({{method: 'enumerate'}}, function() {{
  {body}
}});
display(Math.exp(posterior.score(0)));
"""


def with_evidence(parents: list[list[int]], tables: list[np.ndarray]) -> Network:
    """Leaves are observed at the values of one simulated case. The first node is asked about."""
    rng, case = np.random.default_rng(0), list[int]()
    for own, table in zip(parents, tables, strict=True):
        row = table[tuple(case[parent] for parent in own)]
        case.append(int(rng.choice(len(row), p=row / row.sum())))
    leaves = sorted(set(range(1, len(parents))).difference(*parents))
    observed = sorted(rng.permutation(leaves)[:MOST_OBSERVED].tolist())
    return Network(parents, tables, {leaf: case[leaf] for leaf in observed}, 0)


def random_network(name: str) -> Network:
    count, most_states, most_parents, reach = SHAPES[name]
    rng = np.random.default_rng(1)
    sizes = rng.integers(2, most_states + 1, count)
    parents, tables = [], []
    for node in range(count):
        near = rng.permutation(np.arange(max(0, node - reach), node))
        parents.append(sorted(near[: rng.integers(1, most_parents + 1)].tolist()))
        # Thousandths that add up to one exactly, as published tables have.
        rows = rng.dirichlet(np.full(sizes[node], 0.5), tuple(sizes[parents[-1]]))
        tables.append((1 + rng.multinomial(1000 - sizes[node], rows)) / 1000)
    return with_evidence(parents, tables)
