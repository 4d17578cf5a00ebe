"""Syntax highlighting, for the REPL, reports and anything else that uses Pygments."""

from typing import ClassVar

from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

from ppl.library import LIBRARY
from ppl.syntax.scanner import KEYWORDS, REGEX

_WORD_END = r"(?![\w$])"


class PplLexer(RegexLexer):
    name = "ppl"
    aliases: ClassVar = ["ppl", "webppl"]
    filenames: ClassVar = ["*.ppl", "*.wppl"]
    tokens: ClassVar = {
        "root": [
            (r"\s+", Text.Whitespace),
            (r"//.*", Comment.Single),
            (r"/\*[\s\S]*?(\*/|\Z)", Comment.Multiline),
            (r""""(\\.|[^"\\\n])*"?|'(\\.|[^'\\\n])*'?|`(\\[\s\S]|[^`\\])*`?""", String),
            (rf"(?:(?<=[(,=:])|(?<=[(,=:] )){REGEX.pattern}", String.Regex),
            (r"0[xob][\da-fA-F]+|(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d+)?", Number),
            (r"\.\.\.", Operator),
            (r"\.[\w$]+", Name.Attribute),
            (words(sorted(KEYWORDS), suffix=_WORD_END), Keyword),
            (words(sorted(LIBRARY.names()), suffix=_WORD_END), Name.Builtin),
            (r"[\w$]+", Name),
            (r"[-+*/%&|^<>=!?~]+", Operator),
            (r".", Punctuation),
        ]
    }
