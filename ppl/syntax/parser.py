"""Steps through the LALR table, one token at a time, and builds the syntax tree."""

from ppl.source import Source, Span
from ppl.syntax.scanner import Scanner
from ppl.syntax.table import END, load_table
from ppl.syntax.tree import Tree


def parse(source: Source) -> Tree:
    parser = Parser()
    scanner = Scanner(source, parser.accepts)
    for token in scanner.tokens():
        if not parser.feed(token):
            raise scanner.unexpected(token)
    return parser.trees[-1]


class Parser:
    def __init__(self) -> None:
        self.table = load_table()
        self.states = [self.table.start]
        self.trees: list[Tree] = []
        # Where a chain of rules that only pass a tree on ends, by the top two states and the token.
        self._shortcuts: dict[tuple[int, int, str], int] = {}

    def accepts(self, kind: str) -> bool:
        """Whether a token could come next.

        LALR merges lookaheads, so only a dry run of the reductions can tell.
        """
        actions, rules = self.table.actions, self.table.rules
        depth, pushed, state = len(self.states), list[int](), self.states[-1]
        while (action := actions[state].get(kind)) is not None:
            if action >= 0:
                return True
            symbol, _, length, _ = rules[~action]
            depth -= max(0, length - len(pushed))
            del pushed[max(0, len(pushed) - length) :]
            state = actions[pushed[-1] if pushed else self.states[depth - 1]][symbol]
            if state == self.table.accept:
                return kind == END
            pushed.append(state)
        return False

    def feed(self, token: Tree) -> bool:
        """Take the next token, or return False if it cannot come here."""
        actions, rules, states = self.table.actions, self.table.rules, self.states
        while (action := actions[states[-1]].get(token.kind)) is not None:
            if action >= 0:
                states.append(action)
                self.trees.append(token)
                return True
            symbol, kind, length, kept = rules[~action]
            if kind is None:
                key = states[-2], states[-1], token.kind
                states[-1] = self._shortcuts.get(key) or self._passed_on(*key)
                continue
            self._reduce(kind, length, kept, token.span)
            del states[len(states) - length :]
            states.append(actions[states[-1]][symbol])
            if states[-1] == self.table.accept:
                return True
        return False

    def _passed_on(self, below: int, state: int, ahead: str) -> int:
        """A lone name is also a product, a sum, and so on through every level of precedence."""
        actions, rules, key = self.table.actions, self.table.rules, (below, state, ahead)
        while (action := actions[state].get(ahead, 0)) < 0 and rules[~action][1] is None:
            state = actions[below][rules[~action][0]]
        self._shortcuts[key] = state
        return state

    def _reduce(self, kind: str, length: int, kept: tuple[int, ...], ahead: Span) -> None:
        first = len(self.trees) - length
        children: list[Tree] = []
        for place in kept:
            part = self.trees[first + place]
            if part.kind[:1] != "_":
                children.append(part)
            elif children:
                children += part.children
            elif isinstance(part.children, list):
                children = part.children  # Reused, so that long lists take linear time.
        start, end = (self.trees[first].span, self.trees[-1].span) if length else (ahead, ahead)
        span = Span(ahead.source, start.start, end.end)
        self.trees[first:] = [Tree(kind, children, span)]
