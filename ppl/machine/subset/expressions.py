"""Translates expressions."""

from __future__ import annotations

import ast
import builtins as python
import operator
import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from types import FunctionType

from ppl.machine import layout
from ppl.machine.core import dynamic, objects, sequences, tables, words
from ppl.machine.subset import sources
from ppl.machine.subset.builder import (
    FALSE,
    NONE,
    TRUE,
    Operand,
    Parts,
    Register,
    Static,
    Unsupported,
    kind_of,
    static,
)
from ppl.machine.subset.calls import Callee, Calls, callee_of
from ppl.machine.subset.operators import OPERATORS
from ppl.machine.subset.paths import code_path, codes_inside, is_compilable, resolve


class Expressions(Calls):
    callee: Callee

    def read(self, name: str) -> Operand | None:
        """A local or free variable."""
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Operand) -> None:
        raise NotImplementedError

    def comprehend(self, loops: list[ast.comprehension], body: Callable[[], None]) -> None:
        raise NotImplementedError

    def default(self, callee: Callee, node: ast.expr) -> Operand:
        if isinstance(node, ast.Name):
            return self._global(callee.module, node.id)
        return self.value(node)

    @staticmethod
    def _global(module: str, name: str) -> Static:
        if name == "ON_MACHINE":
            return TRUE
        home = module if name in vars(sys.modules[module]) else python.__name__
        return static(getattr(sys.modules[home], name), ("attribute", ("module", home), name))

    def value(self, node: ast.expr) -> Operand:
        match node:
            case ast.Constant(None | bool() | int() | float() | str() as constant):
                return static(constant)
            case ast.Name(name):
                return self.read(name) or self._global(self.callee.module, name)
            case ast.NamedExpr(target, inner):
                self.assign(target, self.value(inner))
                return self.value(target)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner), name)
            case ast.Subscript(container, key):
                return self.subscript(self.value(container), key)
            case ast.BinOp(left, sign, right):
                return self._binary(OPERATORS[type(sign)], self.value(left), self.value(right))
            case ast.UnaryOp(ast.Not(), inner):
                return self.negated(self.test(inner))
            case ast.UnaryOp(ast.USub(), inner):
                return self.negative(self.value(inner))
            case ast.BoolOp(connective, [first, *rest]):
                return self._either(isinstance(connective, ast.Or), self.value(first), rest)
            case ast.Compare(left, signs, others):
                return self._compare(left, signs, others)
            case ast.IfExp(test, yes, no):
                return self.choose(self.test(test), lambda: self.value(yes), lambda: self.value(no))
            case ast.Call():
                return self._call(node)
            case ast.Lambda():
                return self.closure(node)
            case ast.JoinedStr():
                return self._formatted(node)
        return self._display(node)

    def test(self, node: ast.expr) -> Operand:
        """An expression that is wanted only for its truth."""
        if not isinstance(node, ast.BoolOp):
            return self.truth(self.value(node))
        first, *rest = node.values
        others = ast.BoolOp(node.op, rest) if rest[1:] else rest[0]
        if isinstance(node.op, ast.Or):
            return self.choose(self.test(first), lambda: TRUE, lambda: self.test(others))
        return self.choose(self.test(first), lambda: self.test(others), lambda: FALSE)

    def _either(self, is_or: bool, first: Operand, rest: list[ast.expr]) -> Operand:
        if not rest:
            return first
        same = static(is_or) if kind_of(first) is bool else first
        ways = (lambda: same, lambda: self._either(is_or, self.value(rest[0]), rest[1:]))
        return self.choose(first, *(ways if is_or else ways[::-1]))

    def _binary(self, operate: Callable[..., object], a: Operand, b: Operand) -> Operand:
        if operate is operator.or_ and isinstance(b, Static) and kind_of(b) is type:
            return Parts((*(a.items if isinstance(a, Parts) else [a]), b))
        return self.operate(operate, a, b)

    def _compare(self, left: ast.expr, signs: list[ast.cmpop], others: list[ast.expr]) -> Operand:
        match left, signs, others:
            case ast.Call(ast.Name("type"), [x]), [ast.Is() | ast.IsNot() as sign], [ast.Name()]:
                subject, cls = self.value(x), self.value(others[0])
                if isinstance(cls, Static):
                    same = self.is_of_class(subject, cls)
                    return same if isinstance(sign, ast.Is) else self.negated(same)
                return self._chain(self.type_of(subject), signs, others)
        return self._chain(self.value(left), signs, others)

    def _chain(self, a: Operand, signs: list[ast.cmpop], others: list[ast.expr]) -> Operand:
        sign, b = signs[0], self.value(others[0])
        if isinstance(sign, ast.Is | ast.IsNot):
            holds = self.identical(a, b)
        elif isinstance(sign, ast.In | ast.NotIn):
            holds = self.contains(b, a)
        else:
            holds = self.operate(OPERATORS[type(sign)], a, b)
        holds = self.negated(holds) if isinstance(sign, ast.IsNot | ast.NotIn) else holds
        if len(signs) == 1:
            return holds
        return self.choose(holds, lambda: self._chain(b, signs[1:], others[1:]), lambda: FALSE)

    def subscript(self, container: Operand, key: ast.expr) -> Operand:
        if isinstance(container, Static) and kind_of(container) is type:
            return container  # As in list[Value]().
        if isinstance(key, ast.Slice):
            step = self.value(key.step) if key.step else static(1)
            return self.helper(dynamic.get_slice, container, *self.bounds(key), step)
        found = self.value(key)
        if isinstance(found, Static) and type(found.value) is slice:
            ends = [static(found.value.start), static(found.value.stop)]
            return self.helper(dynamic.get_slice, container, *ends, found.value.step or 1)
        if isinstance(found, Static) and isinstance(container, Parts) and container.items:
            return container.items[found.value]
        if kind_of(container) is dict:
            return self.helper(tables.look_up, container, found)
        return self.helper(dynamic.get_item, container, found)

    def bounds(self, key: ast.Slice) -> list[Operand]:
        return [NONE if end is None else self.value(end) for end in (key.lower, key.upper)]

    def _display(self, node: ast.expr) -> Operand:
        match node:
            case ast.Tuple(parts) if not any(isinstance(part, ast.Starred) for part in parts):
                return Parts(tuple(map(self.value, parts))) if parts else static(())
            case ast.Tuple(parts):
                return self._typed(tuple, self.helper(sequences.to_tuple, self._list(parts)))
            case ast.List(parts):
                return self._list(parts)
            case ast.Set(parts):
                return self.helper(tables.to_set, self._list(parts))
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                items = self._list([])
                self.comprehend(loops, lambda: self._add(items, "append", item))
                return items
            case ast.SetComp(item, loops):
                members = self._typed(set, self.helper(tables.to_set))
                self.comprehend(loops, lambda: self._add(members, "add", item))
                return members
            case ast.Dict(keys, values):
                table = self._typed(dict, self.helper(tables.new_dict))
                for key, item in zip(keys, values, strict=True):
                    self._enter(table, key, item)
                return table
            case ast.DictComp(key, item, loops):
                table = self._typed(dict, self.helper(tables.new_dict))
                self.comprehend(loops, lambda: self._enter(table, key, item))
                return table
        raise Unsupported(ast.unparse(node))

    def _typed(self, kind: type, operand: Operand) -> Register:
        return Register(kind, self.word(operand).text)

    def _add(self, container: Operand, method: str, item: ast.expr) -> None:
        self.call_method(container, method, [self.value(item)], {})

    def _enter(self, table: Register, key: ast.expr | None, item: ast.expr) -> None:
        if key is None:
            self._add(table, "update", item)
        else:
            self.helper(tables.put, table, self.value(key), self.value(item))

    def _list(self, parts: Sequence[ast.expr], first: Sequence[Operand] = ()) -> Register:
        plain = next((i for i, x in enumerate(parts) if isinstance(x, ast.Starred)), len(parts))
        items = self.sequence(sequences.new_list, [*first, *map(self.value, parts[:plain])])
        for part in parts[plain:]:
            is_spread = isinstance(part, ast.Starred)
            self._add(
                items,
                "extend" if is_spread else "append",
                getattr(part, "value", part) if is_spread else part,
            )
        return items

    def _formatted(self, node: ast.JoinedStr) -> Operand:
        template, operands = deepcopy(node), list[Operand]()

        def replace(text: ast.JoinedStr, original: ast.JoinedStr) -> None:
            for field, source in zip(text.values, original.values, strict=True):
                if isinstance(field, ast.FormattedValue) and isinstance(source, ast.FormattedValue):
                    field.value = ast.Name(f"x{len(operands)}")
                    operands.append(self.value(source.value))
                    if isinstance(field.format_spec, ast.JoinedStr):
                        replace(field.format_spec, source.format_spec)  # type: ignore[arg-type]

        replace(template, node)
        return self.escape(ast.unparse(template), operands)

    def _call(self, node: ast.Call) -> Operand:
        function, parts = node.func, node.args
        match function, parts:
            case ast.Name("any" | "all" as which), [ast.GeneratorExp(item, loops)]:
                found = which == "any"
                test = item if found else ast.UnaryOp(ast.Not(), item)
                return self._first(ast.Constant(found), loops, test, ast.Constant(not found))
            case ast.Name("next"), [ast.GeneratorExp(item, loops), default]:
                return self._first(item, loops, ast.Constant(True), default)
            case ast.Attribute(ast.Call(ast.Name("super")), name), _:
                home, owner = self.read("__class__"), self.read(self.callee.code.co_varnames[0])
                assert isinstance(home, Static) and owner is not None
                return self.call_super(home.value, owner, name, [*map(self.value, parts)])
        if any(word.arg is None for word in node.keywords):
            raise Unsupported("**")
        subject = self.value(function.value if isinstance(function, ast.Attribute) else function)
        if any(isinstance(part, ast.Starred) for part in parts):
            return self._call_spread(subject, node)
        args = [self.value(part) for part in parts]
        if isinstance(function, ast.Attribute):
            return self.call_method(subject, function.attr, args, self._named(node))
        return self.call(subject, args, **self._named(node))

    def _named(self, node: ast.Call) -> dict[str, Operand]:
        return {str(word.arg): self.value(word.value) for word in node.keywords}

    def _call_spread(self, callee: Operand, node: ast.Call) -> Operand:
        first: list[Operand] = []
        if isinstance(node.func, ast.Attribute):
            name = node.func.attr
            callee, first = self.method(callee, name) or (self.attribute(callee, name), [])
        *leading, last = node.args
        if isinstance(last, ast.Starred) and not any(isinstance(x, ast.Starred) for x in leading):
            args, rest = [*first, *map(self.value, leading)], self.value(last.value)
            if isinstance(rest, Parts) or rest == static(()):
                return self.call(
                    callee, [*args, *(self.members_of(rest) or ())], **self._named(node)
                )
            target = self.target_of(callee) if isinstance(callee, Static) else None
            if target and is_compilable(target.value):
                found = callee_of(target.value, target.path)
                if found.node.args.vararg and len(found.node.args.args) == len(args):
                    bound = self.bind(found, args, self._named(node)) or []
                    return self.invoke(found, [*bound[:-1], self.helper(sequences.to_tuple, rest)])
            if not node.keywords:
                given = self.array_of(args, objects.FEW_ARGUMENTS)
                return self.helper(objects.call_spread, callee, len(args), given, rest)
        if node.keywords:
            raise Unsupported("named arguments after *")
        return self.helper(objects.call_with, callee, self._list(node.args, first))

    def _first(
        self, item: ast.expr, loops: list[ast.comprehension], test: ast.expr, default: ast.expr
    ) -> Operand:
        """`item` at the first turn of the loops that passes `test`. They stop there."""
        arms: list[tuple[str, Operand]] = []

        def body() -> None:
            self.branch(self.test(test), settled := self.fresh(), going_on := self.fresh())
            self.start(settled)
            self.hold(arms, self.value(item))
            self.start(going_on)

        self.comprehend(loops, body)
        self.hold(arms, self.value(default))
        return self.join(arms)

    def closure(self, node: sources.Definition) -> Register:
        """An inner function, which gets copies of its free variables."""
        name = getattr(node, "name", "<lambda>")
        inner = [code for code in codes_inside(self.callee.code) if code.co_name == name]
        code = next(code for code in inner if sources.definition(code) is node)
        path = code_path(self.callee.module, code)
        if resolve(path) is None or any(self.may_change(each) for each in code.co_freevars):
            raise Unsupported("a closure over a variable that changes")
        descriptor = self.symbol("descriptor", path)
        made = self.word(self.helper(objects.new_function, descriptor, len(code.co_freevars)))
        cell = self.helper(words.cell_of, made)
        for index, free in enumerate(code.co_freevars, layout.CAPTURED):
            value = made if free == name else self.read(free)
            if value is None:
                raise Unsupported("a closure over a variable that is defined later")
            self.helper(words.write, cell, index, value)
        return Register(FunctionType, made.text)

    def may_change(self, name: str) -> bool:
        return sources.assignments(self.callee.node)[name] > 1
