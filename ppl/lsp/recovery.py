"""Parses a half-typed program, by supplying the tokens that it lacks and skipping the rest."""

from __future__ import annotations

from contextlib import suppress
from copy import copy

from ppl.errors import Error
from ppl.source import Source, Span
from ppl.syntax import Tree
from ppl.syntax.parser import Parser
from ppl.syntax.scanner import TOKEN, Scanner
from ppl.syntax.table import END

# In order of preference: whatever ends the construct soonest.
_FILLERS = ("')'", "']'", "'}'", "TEMPLATE_TAIL", "';'", "':'", "NAME", "'('", "_BLOCK")
# Inside a program, a longer repair is more likely to be wrong than to skip the token is.
_LONGEST_REPAIR = 12


class _ForgivingScanner(Scanner):
    def _read(self, start: int) -> Tree:
        try:
            return super()._read(start)
        except Error:
            word = TOKEN.match(self.source.text, start)
            return self._token("unreadable", start, word.end() if word else start + 1)

    def _word_kind(self, word: str, start: int, end: int) -> str:
        # After an unfinished `xs.`, the next line's `var` is no field.
        if word in ("var", "let", "const") and self.source.text[end : end + 1] == " ":
            return f"'{word}'"
        return super()._word_kind(word, start, end)

    def _balance(self, token: Tree, starts_line: bool) -> None:
        with suppress(Error):
            super()._balance(token, starts_line)


def parse_anyhow(source: Source) -> Tree:
    """A supplied token has no text, and lies just before the token that needed it."""
    parser = Parser()
    for token in _ForgivingScanner(source, parser.accepts).tokens():
        if (fillers := _repair(parser, token)) is not None:
            for each in [*fillers, token]:
                parser.feed(each)
    whole = Span(source, 0, len(source.text))
    is_whole = len(parser.trees) == 1 and parser.trees[0].kind == "start"
    return Tree("start", parser.trees[0].children if is_whole else parser.trees, whole)


def _repair(parser: Parser, token: Tree) -> list[Tree] | None:
    if parser.accepts(token.kind):
        return []
    gap = Span(token.span.source, token.span.start, token.span.start)
    trial, fillers = copy(parser), list[Tree]()
    trial.states, trial.trees = parser.states.copy(), [Tree("", (), gap)] * len(parser.trees)
    for _ in range(3 * len(parser.states) if token.kind == END else _LONGEST_REPAIR):
        # A stray token must not close the block that it is in.
        keeps_block = token.kind != END and trial.accepts("'var'")
        kind = None if keeps_block else next(filter(trial.accepts, _FILLERS), None)
        if kind is None:
            break
        fillers.append(Tree(kind, (), gap))
        trial.feed(fillers[-1])
        if trial.accepts(token.kind):
            return fillers
    return None
