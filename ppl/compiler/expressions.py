"""Lowers expressions to the core form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from ppl.compiler.core import (
    Atom,
    Block,
    Call,
    Const,
    Expression,
    If,
    Let,
    MethodCall,
    Primitive,
    Var,
    global_name,
    table_of,
)
from ppl.compiler.matching import tell_draw_its_match
from ppl.compiler.scope import Scope
from ppl.compiler.slips import Suspects, makes_suspect
from ppl.errors import Error, suggestion
from ppl.runtime.late import used_too_early
from ppl.runtime.members import spread_call
from ppl.runtime.values import NULL, Value, format_number
from ppl.source import Span
from ppl.syntax import Tree
from ppl.syntax.literals import number_value, string_value
from ppl.syntax.mistakes import REASSIGNMENT, translation
from ppl.syntax.numbers import Numbers

# Functions and branches, one inside another. Each `else if` and early return adds a level.
MAX_BLOCK_DEPTH = 5_000
# The most dots in a built-in's name.
_NAME_DOTS = 3
# Every call saves the values that wait on it, so a long literal gathers its parts in batches.
_PARTS_HELD = 64

UNDEFINED = Const(None)
_CONSTANTS = {"true": True, "false": False, "null": NULL}
_ASSIGNERS = ("_.extend", "_.assign", "_.assignIn", "Object.assign")
_LINKS = ("member", "index", "call", "optional")


def _starts_with_object(links: list[Tree]) -> bool:
    arguments = links[0].children[1].children if links and links[0].kind == "call" else ()
    return bool(arguments) and arguments[0].kind == "object"


class Builtin(Protocol):
    value: Value
    # Whether it never calls a function or makes a choice.
    pure: bool
    # Whether `value` is a function to call each time that the name is mentioned.
    computed: bool


class Environment(Protocol):
    """The names that a program can use without defining them."""

    def is_defined(self, name: str) -> bool: ...
    def builtin(self, name: str) -> Builtin | None: ...
    def value(self, name: str) -> Value: ...
    def is_builtin(self, name: str) -> bool: ...
    def names(self) -> Iterable[str]: ...
    def include(self, path: Tree) -> Tree: ...


class Expressions:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.scope = Scope(None)
        self.lets: list[Let] = []
        self.unknown: list[Error] = []
        self.suspects = Suspects(self.bind)
        self._depth = 0
        self._latest: Span | None = None

    def function(
        self, parameters: Sequence[Tree], body: Tree, span: Span, *, is_arrow: bool = False
    ) -> Atom:
        raise NotImplementedError

    def named_function(self, tree: Tree) -> Atom:
        raise NotImplementedError

    def bind(self, value: Expression, span: Span) -> Atom:
        self.lets.append(Let(var := Var(), value, span))
        return var

    def test(self, tree: Tree, *guarded: Tree) -> Atom:
        return self.suspects.tested(self.atom(tree), tree, guarded)

    def block(self, build: Callable[[], Atom]) -> Block:
        if self._depth > MAX_BLOCK_DEPTH:
            message = f"functions and branches nest more than {MAX_BLOCK_DEPTH:,} deep"
            hint = "look the answer up in an array or object"
            raise Error(f"{message}, which is the limit", self._latest, hint=hint)
        outer, self.lets = self.lets, []
        self._depth += 1
        result = build()
        self._depth -= 1
        lets, self.lets = self.lets, outer
        return Block(lets, result)

    def atom(self, tree: Tree) -> Atom:
        span = self._latest = tree.span
        match tree.kind:
            case "NUMBER":
                return Const(number_value(tree))
            case "STRING":
                return Const(string_value(tree))
            case "NAME":
                return self._name(tree)
            case "member" | "index" | "call":
                return self._chain(tree)
            case "array" | "object":
                return self.bind(self._literal(tree), span)
        match tree:
            case Tree("binary", [left, sign, right]):
                return self._binary(sign.text, self.atom(left), self.atom(right), span)
            case Tree("unary", [sign, operand]):
                return self._unary(sign.text, operand, span)
            case Tree("logical", [left, sign, right]):
                value = self.atom(left)
                if sign.text != "??" and right.kind not in ("function", "arrow"):
                    value = self.suspects.tested(value, left, [right])
                same, other = Block([], value), self.block(lambda: self.atom(right))
                if sign.text == "??":
                    value = self.bind(Primitive("is_missing", (value,)), span)
                branches = (same, other) if sign.text == "||" else (other, same)
                return self.bind(If(value, *branches), span)
            case Tree("conditional", [test, yes, no]):
                condition = self.test(test, yes, no)
                first, second = (
                    self.block(lambda: self.atom(yes)),
                    self.block(lambda: self.atom(no)),
                )
                return self.bind(If(condition, first, second), test.span)
            case Tree("function", [parameters, body]):
                return self.function(parameters.children, body, span)
            case Tree("function"):
                return self.named_function(tree)
            case Tree("arrow", [head, body]):
                parts = [head] if head.kind == "NAME" else head.children
                return self.function(parts, body, span, is_arrow=True)
            case Tree("constant"):
                return Const(_CONSTANTS[tree.text])
            case Tree("group" | "sequence", parts) if parts:
                return [self.atom(part) for part in parts][-1]
            case Tree("template", [head, *parts]):
                text: Atom = Const(string_value(head))
                for place, part in enumerate(parts):
                    piece = Const(string_value(part)) if place % 2 else self.atom(part)
                    text = self.bind(Primitive("+", (text, piece)), span)
                return text
            case Tree("REGEX"):
                pattern, _, flags = tree.text[1:].rpartition("/")
                make = self._builtin("RegExp", span)
                assert make is not None
                return self.bind(Call(make, (Const(pattern), Const(flags)), False), span)
            case Tree("assign", [target, sign, value_tree]):
                return self._assign(target, sign.text[:-1], value_tree, span)
        raise Error(f"syntax error: unexpected {tree.text[:30]!r}", span)

    def known(self, name: str, span: Span) -> Atom | None:
        """What a name means here, if anything defines it."""
        var = self.scope.find(name)
        if var is not None and var not in self._ahead_of_definition(name):
            return var
        if var is None and self.environment.is_defined(name):
            var = Var(name, is_global=True)
            var.identifier = global_name(name)
        # Read now, and once: the variable may be boxed, or not yet defined.
        return self.bind(var, span) if var else self._builtin(name, span)

    def _ahead_of_definition(self, name: str) -> list[Var]:
        scope: Scope | None = self.scope
        ahead: list[Var] = []
        while scope is not None:
            ahead += [pending.var for pending in scope.pending.get(name, ())]
            scope = scope.parent
        return ahead

    def _builtin(self, name: str, span: Span) -> Atom | None:
        builtin = self.environment.builtin(name)
        if builtin is None:
            return None
        value = Const(builtin.value)
        return self.bind(Call(value, (), False), span) if builtin.computed else value

    def _name(self, tree: Tree) -> Atom:
        name, span = tree.name, tree.span
        if (atom := self.known(name, span)) is not None:
            is_coin = name == "flip" and isinstance(atom, Const)
            return self.suspects.add(self.bind(atom, span)) if is_coin else atom
        if self.scope.is_hoisted(name):
            return UNDEFINED
        if self._ahead_of_definition(name):
            error = used_too_early(name)
        else:
            known = [*self.scope.visible(), *self.environment.names()]
            hint = translation(name) or suggestion(name, known)
            error = Error(f"{name} is not defined", hint=hint)
        return self._unknown(name, error, span)

    def _unknown(self, name: str, error: Error, span: Span) -> Atom:
        error.span = span
        self.unknown.append(error)
        # It is an error only if reached, and a later input to the session may yet define it.
        return self.bind(Primitive("unknown", (Const(global_name(name)), Const(error))), span)

    def _library_name(self, tree: Tree, dots: int = _NAME_DOTS) -> str | None:
        """The dotted name that `tree` spells, if it starts with a built-in that is not shadowed."""
        if tree.kind == "member" and dots:
            owner = self._library_name(tree.children[0], dots - 1)
            return owner and f"{owner}.{tree.children[1].text}"
        if tree.kind != "NAME" or self.scope.find(tree.text):
            return None
        shadowed = self.environment.is_defined(tree.text)
        return tree.text if not shadowed and self.environment.is_builtin(tree.text) else None

    def _chain(self, tree: Tree) -> Atom:
        """Lower a run of members, indexes and calls, which `?.` cuts short as a whole."""
        links: list[Tree] = []
        while tree.kind in _LINKS:
            name = self._library_name(tree) if tree.kind == "member" else None
            if name and self.environment.builtin(name):
                break
            links.append(tree)
            tree = tree.children[0]
        links.reverse()
        name = self._library_name(tree)
        if name == "globalStore" and links[0].kind in ("member", "index"):
            read = Primitive("read_store", (self._selector(links[0]),))
            return self._follow(self.bind(read, links[0].span), links[1:])
        if name in _ASSIGNERS and _starts_with_object(links):
            # Its target is new, so nothing that inference must track is changed.
            name = "extend"
        builtin = self.environment.builtin(name) if name else None
        if name and builtin and not builtin.computed:
            result = self._follow(Const(builtin.value), links, builtin.pure)
            is_call = [link.kind for link in links] == ["call"]
            if is_call and name == "condition":
                tell_draw_its_match(self.lets, self.environment.value)
            return self.suspects.add(result) if is_call and makes_suspect(name) else result
        if name == "Math" and builtin and links[0].kind == "member":
            field = links[0].children[1].text
            if hint := suggestion(field, builtin.value(None)):
                error = Error(f"Math.{field} is not defined", hint=hint)
                return self._unknown(f"Math.{field}", error, links[0].span)
        start = self._builtin(name, tree.span) if name else None
        return self._follow(start or self.atom(tree), links)

    def _follow(self, value: Atom, links: list[Tree], pure: bool = False) -> Atom:
        place = 0
        while place < len(links):
            link, following = links[place], links[place + 1 : place + 2]
            place += 1
            if link.kind == "optional":
                missing = self.bind(Primitive("is_missing", (value,)), link.span)
                rest = self.block(lambda v=value, p=place: self._follow(v, links[p:]))  # type: ignore[misc]
                return self.bind(If(missing, Block([], UNDEFINED), rest), link.span)
            if link.kind == "call":
                value = self._call(value, link, pure and place == 1)
            elif following and following[0].kind == "call":
                value = self._method_call(value, self._selector(link), following[0])
                place += 1
            else:
                value = self.bind(Primitive("index", (value, self._selector(link))), link.span)
        return value

    def _selector(self, link: Tree) -> Atom:
        selector = link.children[1]
        return Const(selector.text) if link.kind == "member" else self.atom(selector)

    def _call(self, function: Atom, call: Tree, pure: bool = False) -> Atom:
        arguments = call.children[1]
        if any(part.kind == "spread" for part in arguments.children):
            spread = self.atom(Tree("array", arguments.children, arguments.span))
            return self.bind(Call(Const(spread_call), (function, spread)), call.span)
        args = tuple([self.atom(part) for part in arguments.children])
        return self.bind(Call(function, args, not pure), call.span)

    def _method_call(self, owner: Atom, name: Atom, call: Tree) -> Atom:
        parts = call.children[1].children
        named = isinstance(name, Const) and isinstance(name.value, str)
        if not named or any(part.kind == "spread" for part in parts):
            return self._call(self.bind(Primitive("index", (owner, name)), call.span), call)
        args = tuple([self.atom(part) for part in parts])
        return self.bind(MethodCall(owner, name, args), call.span)

    def _binary(self, sign: str, left: Atom, right: Atom, span: Span) -> Atom:
        if sign in ("==", "===", "!=", "!=="):
            self.suspects.compared(left, right, span)
        if sign not in ("!=", "!=="):
            return self.bind(Primitive(sign, (left, right)), span)
        same = self.bind(Primitive("=" + sign[1:], (left, right)), span)
        return self.bind(Primitive("!", (same,)), span)

    def _unary(self, sign: str, operand: Tree, span: Span) -> Atom:
        if sign == "typeof" and operand.kind == "NAME":
            value = self.known(operand.name, operand.span) or UNDEFINED
        else:
            value = self.test(operand) if sign == "!" else self.atom(operand)
        match sign, value:
            case "-", Const(float(number)):
                return Const(-number)
            case "~", _:
                return self._binary("^", value, Const(-1.0), span)
            case "void", _:
                return UNDEFINED
        return self.bind(Primitive({"-": "negate", "+": "number"}.get(sign, sign), (value,)), span)

    def key(self, tree: Tree) -> Atom:
        match tree.kind:
            case "computed":
                return self._binary("+", Const(""), self.atom(tree.children[0]), tree.span)
            case "STRING":
                return Const(string_value(tree))
            case "NUMBER":
                return Const(format_number(number_value(tree)))
        return Const(tree.text)

    def _literal(self, tree: Tree) -> Expression:
        """Literals nest without naming their parts, so that large data compiles quickly."""
        if tree.kind not in ("array", "object"):
            return self.atom(tree)
        pieces: list[Expression] = []
        items: list[Expression] = []
        first = len(self.lets)
        for part in tree.children:
            if len(self.lets) - first > _PARTS_HELD:
                pieces.append(self.bind(Primitive(tree.kind, tuple(items)), tree.span))
                items, first = [], len(self.lets)
            match part:
                case Numbers():
                    return table_of(part.value)
                case Tree("spread", [value]):
                    pieces += [Primitive(tree.kind, tuple(items)), self.atom(value)]
                    items = []
                case Tree("field", [key, value]):
                    items += [self.key(key), self._literal(value)]
                case Tree("method", [key, parameters, body]):
                    items += [self.key(key), self.function(parameters.children, body, part.span)]
                case Tree("shorthand", [name]):
                    items += [Const(name.text), self.atom(name)]
                case Tree("shorthand"):
                    raise Error("syntax error: a field takes a colon, {name: value}", part.span)
                case _:
                    items.append(self._literal(part))
        plain = Primitive(tree.kind, tuple(items))
        if not pieces:
            return plain
        return self.bind(Primitive(f"spread_{tree.kind}", (*pieces, plain)), tree.span)

    def _assign(self, target: Tree, sign: str, value_tree: Tree, span: Span) -> Atom:
        if target.kind not in ("member", "index"):
            reason, hint = REASSIGNMENT
            hint = hint if sign else f"to compare, write ===; otherwise {hint}"
            raise Error(f"cannot assign to {target.text[:30]}: {reason}", span, hint=hint)
        if self._library_name(target.children[0]) != "globalStore":
            raise Error(
                f"cannot assign to {target.text[:30]}: only fields of globalStore can change",
                span,
                hint="to compare, write ===; otherwise " * (not sign)
                + "make a changed copy, as in {...record, name: value} or [...items, item]",
            )
        name = self._selector(target)
        old = self.bind(Primitive("read_store", (name,)), span) if sign else None
        value = self.atom(value_tree)
        if old is not None:
            value = self._binary(sign, old, value, span)
        return self.bind(Primitive("write_store", (name, value)), span)
