from pygments.token import Comment, Keyword, Name, Number, Operator, String

from ppl.frontend.lexer import PplLexer


def test_tokens():
    text = "var variance2 = flip(.5) / o.map / 'a // b'.split(/'/) // done\n"
    tokens = list(PplLexer().get_tokens(text))
    kinds = {word: kind for kind, word in tokens}
    assert "".join(word for _, word in tokens) == text
    assert kinds.items() >= {
        ("var", Keyword),
        ("variance2", Name),
        ("flip", Name.Builtin),
        (".5", Number),
        ("/", Operator),
        (".map", Name.Attribute),
        ("'a // b'", String),
        ("/'/", String.Regex),
        ("// done", Comment.Single),
    }
