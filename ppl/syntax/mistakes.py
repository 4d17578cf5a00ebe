"""Messages for JavaScript that the language leaves out, and for characters pasted by accident."""

from ppl.errors import Error, Unfinished
from ppl.source import LINE_BREAK, Span

_LOOP = (
    "there are no loops, because variables never change",
    "use map(function(x) { ... }, xs), repeat(n, function() { ... }), reduce, or recursion",
)
_CLASSES = ("there are no classes", "use a function that returns an object: {name: value}")
_EXCEPTIONS = ("there are no exceptions", "error('message') stops the program")
_MODULES = ("there are no modules", "include('file.ppl') brings in another file's definitions")
REASSIGNMENT = (
    "a variable cannot be reassigned",
    "define a new one (var next = n + 1), accumulate with reduce, or use a field of globalStore",
)

UNSUPPORTED = {
    **dict.fromkeys(["for", "while", "do", "break", "continue"], _LOOP),
    **dict.fromkeys(["new", "this", "class", "instanceof", "super"], _CLASSES),
    **dict.fromkeys(["try", "catch", "finally", "throw"], _EXCEPTIONS),
    **dict.fromkeys(["import", "export"], _MODULES),
    **dict.fromkeys(["++", "--"], REASSIGNMENT),
    "switch": ("choose with if and else", "or look the answer up in an object: {a: 1, b: 2}[key]"),
    "delete": ("objects never change", "_.omit(object, 'key') gives a copy without that key"),
}

_QUOTES = "“”„‘’‚«»´′″"
_LOOKALIKES = {"×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!==", "…": "..."}
# What people who know Python, R or statistics write, and the form that it takes here.
FOREIGN = {
    **{"and": "&&", "or": "||", "not": "!", "elif": "else if", "=<": "<=", "<>": "!=="},
    **dict.fromkeys(["def", "lambda"], "function(x) { ... }"),
    **dict.fromkeys(["True", "TRUE"], "true"),
    **dict.fromkeys(["False", "FALSE"], "false"),
    **dict.fromkeys(["None", "NULL", "NA"], "undefined"),
    **dict.fromkeys(["normal", "rnorm"], "gaussian"),
    **{"Normal": "Gaussian", "len": "xs.length", "range": "_.range", "Inf": "Infinity"},
    **{name: f"Math.{name}" for name in ("exp", "log", "sqrt", "abs", "pow", "floor", "round")},
}


def translation(word: str) -> str | None:
    return f"write {FOREIGN[word]} in place of {word}" if word in FOREIGN else None


def unsupported(span: Span) -> Error:
    reason, hint = UNSUPPORTED[span.text]
    return Error(f"{span.text} is not supported: {reason}", span, hint=hint)


def stray_character(span: Span) -> Error:
    character = span.text
    code = f"U+{ord(character):04X}"
    if character in _QUOTES:
        hint = "word processors put these in; retype it as a straight quote, ' or \""
        return Error(f"syntax error: a typographic quote, {character} ({code})", span, hint=hint)
    if character in "−–—":
        hint = "retype it as a plain minus sign, -"
        return Error(f"syntax error: a typographic dash, {character} ({code})", span, hint=hint)
    if character in "'\"":
        line = LINE_BREAK.split(span.source.text[span.start :], maxsplit=1)[0]
        for place, other in enumerate(line, span.start):
            if other in _QUOTES:
                return stray_character(Span(span.source, place, place + 1))
        hint = f"add the closing quote, {character}, before the end of the line"
        return Error("syntax error: this string is never closed", span, hint=hint)
    if character == "/":
        return Unfinished("syntax error: this comment is never closed", span, hint="end it with */")
    advice = "comments start with //" if character == "#" else None
    if character in _LOOKALIKES:
        advice = f"retype it as {_LOOKALIKES[character]}"
    return Error(f"syntax error: unexpected character {character!r} ({code})", span, hint=advice)
