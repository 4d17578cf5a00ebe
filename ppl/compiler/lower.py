"""Lowers statements, patterns and functions to the core form."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence

from ppl.compiler.core import (
    Atom,
    Block,
    Call,
    Const,
    Declare,
    If,
    Lambda,
    Let,
    Primitive,
    Var,
    global_name,
    may_suspend,
)
from ppl.compiler.expressions import UNDEFINED, Environment, Expressions
from ppl.compiler.scope import Flow, Scope, mentions
from ppl.errors import Error
from ppl.source import Span
from ppl.syntax import Tree

# What to lower when control runs off the end of some statements. None gives their last value.
Afterwards = Callable[[], Atom] | None


def lower(program: Tree, environment: Environment) -> tuple[Block, list[Error]]:
    """The program's core form, and an error for each name that nothing defines."""
    lowering = Lowering(environment)
    block = lowering.block(lambda: lowering.statements(program.children, None, is_global=True))
    return block, lowering.unknown


class Lowering(Expressions):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self.declared: set[Var] = set()
        self.flow = Flow()

    def statements(self, trees: Sequence[Tree], then: Afterwards, is_global: bool = False) -> Atom:
        flat = self._flatten(trees, is_global)
        flat.sort(key=lambda tree: tree.kind != "function_declaration")
        outer, scope = self.scope, Scope(self.scope)
        scope.plan(flat, is_global=is_global)
        if is_global:
            for name, definitions in scope.pending.items():
                definitions[-1].var.identifier = global_name(name)
        self.scope = scope
        result = self._from(0, flat, scope, then)
        self.scope = outer
        return result

    def _flatten(self, trees: Sequence[Tree], is_global: bool) -> list[Tree]:
        flat: list[Tree] = []
        for tree in trees:
            match tree:
                case Tree("declaration", declarators):
                    flat += declarators
                case Tree("expression_statement", [Tree("call", [callee, arguments])]) if (
                    is_global and callee.text == "include" and self._is_include(arguments, flat)
                ):
                    included = self.environment.include(arguments.children[0])
                    flat += self._flatten(included.children, is_global)
                case Tree("block", parts) if len(trees) > 1 and _shares_definitions(parts):
                    flat += self._flatten(parts, is_global)
                case _ if tree.kind != "empty":
                    flat.append(tree)
        return flat

    @staticmethod
    def _is_include(arguments: Tree, before: list[Tree]) -> bool:
        redefined = any(t.children[0].text == "include" for t in before if t.children)
        return [part.kind for part in arguments.children] == ["STRING"] and not redefined

    def _from(self, start: int, trees: list[Tree], scope: Scope, then: Afterwards) -> Atom:
        for number in range(start, len(trees)):
            tree, is_last = trees[number], number == len(trees) - 1
            self.scope, scope.statement = scope, number
            first = len(self.lets)
            is_final = self.flow.has_return(tree) or (is_last and then is None)
            following = then if is_last else self._rest(number + 1, trees, scope, then)
            # The rest is lowered inside a final statement, but declares for itself.
            outer_wanted, scope.wanted_early = scope.wanted_early, {}
            result = self._final(tree, following if is_final else None)
            self._declare_early(scope, outer_wanted, first, tree.span)
            scope.wanted_early = outer_wanted
            if is_final:
                return result
        return then() if then else UNDEFINED

    def _rest(self, start: int, trees: list[Tree], scope: Scope, then: Afterwards) -> Afterwards:
        """Lowers the statements that follow an `if`, inside a branch that did not return."""

        def lower_rest() -> Atom:
            inner, before = self.scope, (scope.statement, dict(scope.defined))
            pending = {name: list(waiting) for name, waiting in scope.pending.items()}
            result = self._from(start, trees, scope, then)
            self.scope, scope.pending, (scope.statement, scope.defined) = inner, pending, before
            return result

        return lower_rest

    def _final(self, tree: Tree, then: Afterwards) -> Atom:
        """Lower a statement together with whatever follows it."""
        match tree:
            case Tree("return", value):
                return self.atom(value[0]) if value else UNDEFINED
            case Tree("block", parts):
                return self.statements(parts, then)
            case Tree("if", [test, yes, *no]):
                condition = self.test(test, yes, *no)
                if then and self.flow.open_ends(tree) > 1:
                    join = self.bind(Lambda((), None, self.block(then)), tree.span)
                    then = lambda: self.bind(Call(join, ()), tree.span)  # noqa: E731
                first = self.block(lambda: self.statements([yes], then))
                second = self.block(lambda: self.statements(no, then))
                return self.bind(If(condition, first, second), test.span)
            case Tree("expression_statement", [value]):
                return self.atom(value)
            case Tree("function_declaration", [name, parameters, body]):
                self.destructure(name, self.function(parameters.children, body, tree.span))
            case Tree("declarator", [pattern, *value]):
                self.destructure(pattern, self.atom(value[0]) if value else UNDEFINED)
        return UNDEFINED

    def _declare_early(self, scope: Scope, outer: Container[Var], first: int, span: Span) -> None:
        """Put a Declare before the statement, for each variable that it is the first to mention."""
        for var, earlier in scope.wanted_early.items():
            if var in self.declared or var in outer:
                continue
            self.declared.add(var)
            var.early = True
            self.scope, lets, self.lets = scope.parent or Scope(None), self.lets, []
            meanwhile = earlier or self.known(var.name, span)
            self.scope, self.lets, prologue = scope, lets, self.lets
            self.lets[first:first] = [*prologue, Let(var, Declare(meanwhile), span)]

    def block(self, build: Callable[[], Atom]) -> Block:
        block = super().block(build)
        # A plain Python cell will do only if no fragment can come between the two.
        waiting: set[Var] = set()
        for let in block.lets:
            if isinstance(let.value, Declare):
                waiting.add(let.var)
                continue
            if waiting and (isinstance(let.value, If) or may_suspend(let.value)):
                self._box(waiting)
            waiting.discard(let.var)
        self._box(waiting)
        return block

    @staticmethod
    def _box(variables: set[Var]) -> None:
        while variables:
            var = variables.pop()
            var.boxed = not var.is_global

    def destructure(self, pattern: Tree, value: Atom) -> None:
        span = pattern.span
        match pattern:
            case Tree("NAME"):
                self.lets.append(Let(var := self.scope.define(pattern.name), value, span))
                if value in self.suspects:
                    self.suspects.add(var)
            case Tree("assign", [target, sign, default]) if sign.text == "=":
                self.destructure(target, self._or_default(value, default))
            case Tree("array", parts):
                for place, part in enumerate(parts):
                    is_rest = part.kind == "spread" and part is parts[-1]
                    read = Primitive("rest" if is_rest else "index", (value, Const(float(place))))
                    self.destructure(part.children[0] if is_rest else part, self.bind(read, span))
            case Tree("object", parts):
                self._destructure_object(parts, value)
            case _:
                raise Error("syntax error: expected a name, or a [...] or {...} pattern", span)

    def _destructure_object(self, parts: Sequence[Tree], value: Atom) -> None:
        keys: list[Atom] = []
        for part in parts:
            if part.kind == "spread":
                taken = self.bind(Primitive("array", tuple(keys)), part.span)
                rest = self.bind(Primitive("rest", (value, taken)), part.span)
                self.destructure(part.children[0], rest)
                continue
            keys.append(self.key(part.children[0]))
            field = self.bind(Primitive("index", (value, keys[-1])), part.span)
            match part:
                case Tree("shorthand", [name, *default]):
                    self.destructure(name, self._or_default(field, *default) if default else field)
                case Tree("field", [_, target]):
                    self.destructure(target, field)
                case _:
                    self.destructure(part, field)

    def _or_default(self, value: Atom, default: Tree) -> Atom:
        absent = self.bind(Primitive("===", (value, UNDEFINED)), default.span)
        choice = If(absent, self.block(lambda: self.atom(default)), Block([], value))
        return self.bind(choice, default.span)

    def function(
        self, parameters: Sequence[Tree], body: Tree, span: Span, *, is_arrow: bool = False
    ) -> Atom:
        outer, self.scope = self.scope, Scope(self.scope, is_function=True)
        has_rest = bool(parameters) and parameters[-1].kind == "spread"
        named = parameters[:-1] if has_rest else parameters
        wants_all = not is_arrow and _uses_arguments(body)
        given = () if wants_all else tuple(Var() for _ in named)
        rest = Var() if has_rest or wants_all else None

        def lower_body() -> Atom:
            if wants_all and rest:
                self.lets.append(Let(self.scope.define("arguments"), rest, span))
                self.destructure(Tree("array", parameters, span), rest)
            else:
                for pattern, var in zip(named, given, strict=True):
                    if pattern.kind == "NAME":
                        self.scope.defined[pattern.name] = var
                    else:
                        self.destructure(pattern, var)
                if rest:
                    self.destructure(parameters[-1].children[0], rest)
            return self.statements(body.children, None) if body.kind == "block" else self.atom(body)

        block = self.block(lower_body)
        self.scope = outer
        return self.suspects.add(self.bind(Lambda(given, rest, block), span))

    def named_function(self, tree: Tree) -> Atom:
        name = tree.children[0]
        declaration = Tree("function_declaration", tree.children, tree.span)
        return self.statements([declaration, Tree("return", [name], name.span)], None)


def _shares_definitions(statements: Sequence[Tree]) -> bool:
    """In WebPPL a `var` escapes a block that stands alone, though not the block of an `if`."""
    return {s.text[:3] for s in statements if s.kind == "declaration"} == {"var"}


def _uses_arguments(body: Tree) -> bool:
    return "arguments" in body.text and mentions(body, "arguments", in_functions=False)
