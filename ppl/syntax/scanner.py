"""Cuts text into tokens, asking the parser what may come next wherever JavaScript is ambiguous."""

import re
from collections.abc import Callable, Iterator

from ppl.errors import Error, Unfinished
from ppl.source import LINE_BREAK, Source, Span
from ppl.syntax.mistakes import UNSUPPORTED, stray_character, translation, unsupported
from ppl.syntax.numbers import numbers_at
from ppl.syntax.table import END
from ppl.syntax.tree import Tree

MAX_NESTING = 150
KEYWORDS = frozenset(
    ["var", "let", "const", "function", "if", "else", "return", "true", "false", "null"]
    + ["typeof", "void", "in"]
)
CLOSERS = {"(": ")", "[": "]", "{": "}", "${": "}"}
_OPENING = frozenset(["'('", "'['", "'{'", "_BLOCK"])
_CLOSING = frozenset(["')'", "']'", "'}'", "TEMPLATE_TAIL"])
_BRACKETS = _OPENING | _CLOSING | {"TEMPLATE_HEAD", END}
# The commonest marks, which mean the same wherever they stand.
_PLAIN_MARKS = {mark: f"'{mark}'" for mark in "()],;.=:"}

GAP = re.compile(r"(?:[\s\ufeff\u200b]+|(?://|\A#!)[^\n\r\u2028\u2029]*|/\*.*?\*/)*+", re.DOTALL)
TOKEN = re.compile(
    r"""(?P<NUMBER>0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+
            |(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
      |(?P<NAME>(?:[^\W\d]|\$)[\w$\u0300-\u036f]*)
      |(?P<STRING>"(?:[^"\\\n\r]|\\\r\n|\\.)*+"|'(?:[^'\\\n\r]|\\\r\n|\\.)*+')
      |(?P<mark>\.\.\.|[=!]==?|=>|>>>|<<|>>|&&|\|\||\?\?|\?\.(?![0-9])|\+\+|--|\*\*=?
            |[-+*%&|^<>]=?|/(?!\*)=?|[][(){};,.?:=!~`])""",
    re.VERBOSE | re.DOTALL,
)
REGEX = re.compile(r"/(?:[^/\\[\n\r]|\\.|\[(?:[^]\\\n\r]|\\.)*+])++/[a-z]*")
TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]|\\.|\$(?!\{))*+(`|\$\{)", re.DOTALL)
OBJECT_AHEAD = re.compile(r"""\s*(?:[\w$]+|"[^"\n]*"|'[^'\n]*')\s*:""")
ELIF = re.compile(r"\belif\b")
PARAMETERS_AHEAD = re.compile(r"\s*\(")


class Scanner:
    def __init__(self, source: Source, accepts: Callable[[str], bool]) -> None:
        self.source = source
        self.accepts = accepts
        self.open: list[Span] = []
        self.previous: Tree | None = None
        # The first bracket whose closer, to judge by the indentation, belongs to an outer one.
        self.suspect: Span | None = None

    def tokens(self) -> Iterator[Tree]:
        text, place = self.source.text, 0
        while True:
            gap = GAP.match(text, place)
            assert gap is not None
            start = gap.end()
            new_line = start > place and LINE_BREAK.search(text, place, start) is not None
            if new_line and self.previous and self.previous.kind == "'return'":
                yield self._token("';'", place, place)
            token = self._read(start)
            may_end = new_line or token.kind in ("'}'", END)
            if may_end and not self.accepts(token.kind) and self._statement_can_end():
                yield self._token("';'", place, place)
                token = self._read(start)
            if token.kind in _BRACKETS:
                self._balance(token, new_line)
            yield token
            if token.kind == END:
                return
            self.previous, place = token, token.span.end

    def unexpected(self, token: Tree) -> Error:
        """Explain a token that the grammar has no place for."""
        if token.kind == END:
            return Unfinished("the program ends in the middle of a statement", self._last_span())
        before = self.previous.text if self.previous else ""
        statement = self.source.text[: token.span.start].rsplit("\n", 1)[-1]
        words = [token.text, before, before + token.text, *ELIF.findall(statement)]
        hint = next(filter(None, map(translation, words)), None)
        if hint is not None:
            return Error(f"syntax error: unexpected {token.text[:30]!r}", token.span, hint=hint)
        if self._ends_open_bracket(token):
            return self._never_closed(Error)
        if token.kind == "'='":
            hint = "= assigns; to compare, write ==="
        elif before == "if":
            hint = "the test goes in brackets: if (test) { ... }"
        elif token.text in KEYWORDS and self.accepts("NAME"):
            hint = f"{token.text} is a reserved word, and cannot be used here"
        elif token.kind == "'**'":
            hint = "put the base in brackets"
        elif token.kind in ("NAME", "NUMBER", "STRING") and not self.accepts("NAME"):
            hint = "a comma, an operator or a closing bracket may be missing before it"
            if self.open and self.open[-1].position[0] < token.span.position[0]:
                hint += f"; the {self.open[-1].text} at {self.open[-1]} is still open"
        return Error(f"syntax error: unexpected {token.text[:30]!r}", token.span, hint=hint)

    def _ends_open_bracket(self, token: Tree) -> bool:
        """Whether an unexpected token shows that the innermost ( or [ should have closed."""
        if not self.open or (opener := self.open[-1]).text not in "([":
            return False
        text = self.source.text
        lacks_closer = text.count(opener.text) > text.count(CLOSERS[opener.text])
        on_later_line = LINE_BREAK.search(text, opener.start, token.span.start) is not None
        return token.text in (";", *KEYWORDS) or (lacks_closer and on_later_line)

    def _statement_can_end(self) -> bool:
        # An inserted semicolon never makes an empty statement.
        return self.accepts("';'") and not self.accepts("'var'")

    def _read(self, start: int) -> Tree:
        text = self.source.text
        if start == len(text):
            return self._token(END, start, start)
        match = TOKEN.match(text, start)
        if match is None:
            raise stray_character(Span(self.source, start, start + 1))
        word, end = match.group(), match.end()
        if match.lastgroup == "NAME":
            return self._token(self._word_kind(word, start, end), start, end)
        if match.lastgroup != "mark":
            return self._token(str(match.lastgroup), start, end)
        if word in _PLAIN_MARKS:
            return Tree(_PLAIN_MARKS[word], (), Span(self.source, start, end))
        if word == "`" or (word == "}" and self.open and self.open[-1].text == "${"):
            return self._template(start)
        if word[0] == "/" and not self.accepts(f"'{word}'") and (regex := REGEX.match(text, start)):
            return self._token("REGEX", start, regex.end())
        if word == "[" and (table := numbers_at(self.source, start)) and self.accepts("NUMBERS"):
            return table
        if word == "{" and self.accepts("_BLOCK"):
            is_object = self.accepts("'{'") and OBJECT_AHEAD.match(text, end)
            return self._token("'{'" if is_object else "_BLOCK", start, end)
        if word in ("++", "--"):
            raise unsupported(Span(self.source, start, end))
        return self._token(f"'{word}'", start, end)

    def _word_kind(self, word: str, start: int, end: int) -> str:
        if word not in KEYWORDS and word not in UNSUPPORTED:
            return "NAME"
        if self.accepts("KEYWORD"):
            return "KEYWORD"
        if word in UNSUPPORTED:
            raise unsupported(Span(self.source, start, end))
        named = not PARAMETERS_AHEAD.match(self.source.text, end)
        declares = word == "function" and named and self.accepts("_DECLARE")
        return "_DECLARE" if declares else f"'{word}'"

    def _template(self, start: int) -> Tree:
        match = TEMPLATE_TEXT.match(self.source.text, start + 1)
        if match is None:
            raise Unfinished(
                "this template string is never closed", Span(self.source, start, start)
            )
        opens, closes = self.source.text[start] == "`", match.group(1) == "`"
        if opens:
            kind = "TEMPLATE" if closes else "TEMPLATE_HEAD"
        else:
            kind = "TEMPLATE_TAIL" if closes else "TEMPLATE_MIDDLE"
        return self._token(kind, start, match.end())

    def _balance(self, token: Tree, starts_line: bool) -> None:
        """Match brackets, so that one left open is reported where it opened."""
        kind, span = token.kind, token.span
        if kind in _OPENING:
            self.open.append(span)
        elif kind == "TEMPLATE_HEAD":
            self.open.append(Span(self.source, span.end - 2, span.end))
        elif kind in _CLOSING:
            if not self.open or CLOSERS[self.open[-1].text] != self.source.text[span.start]:
                raise self._mismatched(span)
            opener = self.open.pop()
            if starts_line and not self.suspect and self._indent(span) < self._indent(opener):
                self.suspect = opener
        elif kind == END and self.open:
            raise self._never_closed(Unfinished)
        if len(self.open) > MAX_NESTING:
            raise Error(f"brackets nest more than {MAX_NESTING} deep, which is the limit", span)

    def _mismatched(self, span: Span) -> Error:
        closer = span.text[0]
        if any(CLOSERS[opener.text] == closer for opener in self.open):
            return self._never_closed(Error)
        hint = f"the {self.open[-1].text} at {self.open[-1]} is open" if self.open else None
        return Error(f"syntax error: this {closer} closes no bracket", span, hint=hint)

    def _never_closed(self, kind: type[Error]) -> Error:
        opener, suspect = self.open[-1], self.suspect
        if suspect and suspect.text == opener.text and suspect.start > opener.start:
            opener = suspect
        hint = f"add the missing closing bracket, {CLOSERS[opener.text]}"
        return kind(f"syntax error: this {opener.text} is never closed", opener, hint=hint)

    def _indent(self, span: Span) -> int:
        text = self.source.text
        line = text[text.rfind("\n", 0, span.start) + 1 : span.end].expandtabs(4)
        return len(line) - len(line.lstrip())

    def _last_span(self) -> Span:
        return self.previous.span if self.previous else Span(self.source, 0, 0)

    def _token(self, kind: str, start: int, end: int) -> Tree:
        return Tree(kind, (), Span(self.source, start, end))
