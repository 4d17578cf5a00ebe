"""Translates a function's statements."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

from ppl.machine import layout
from ppl.machine.core import dynamic, intrinsics, sequences, words
from ppl.machine.subset.builder import (
    NONE,
    NUMBERS,
    Operand,
    Parts,
    Register,
    Static,
    Unsupported,
    kind_of,
    llvm_type,
    static,
)
from ppl.machine.subset.calls import Callee
from ppl.machine.subset.classes import has_layout
from ppl.machine.subset.expressions import Expressions
from ppl.machine.subset.operators import OPERATORS


class Loop(NamedTuple):
    again: str
    after: str
    # How many clean-ups were already pending outside it.
    cleanups: int


class Cleanup(NamedTuple):
    """A `finally` block, or the exit of a `with`, and where its own exceptions go."""

    write: Callable[[], object]
    handler: str


# Gives an iterator's next item, or jumps to the label.
Next = Callable[[str], Operand]


class Statements(Expressions):
    def __init__(self, callee: Callee, kinds: dict[str, type]) -> None:
        super().__init__()
        self.callee = callee
        # The kind of each variable. If one has to be widened, the function is translated again.
        self.kinds, self.widened = kinds, False
        self.fixed: dict[str, Operand] = {}
        self.returns: list[tuple[str, Operand]] = []
        self._variables: dict[str, str] = {}
        # A comprehension's variables are its own, whatever they are called.
        self._renamed: dict[str, str] = {}
        self._loops: list[Loop] = []
        self._cleanups: list[Cleanup] = []
        self._caught: list[Register] = []

    def read(self, name: str) -> Operand | None:
        name = self._renamed.get(name, name)
        if name in self.fixed:
            return self.fixed[name]
        if name not in self.kinds:
            return None
        kind = self.kinds[name]
        return self.emit(kind, f"load {llvm_type(kind)}, ptr {self._variable(name)}")

    def _variable(self, name: str) -> str:
        if name not in self._variables:
            self._variables[name] = self.slot("i64")
        return self._variables[name]

    def set_variable(self, name: str, value: Operand) -> None:
        name = self._renamed.get(name, name)
        if isinstance(value, Static) and name.isidentifier() and not self.may_change(name):
            self.fixed[name] = value
            return
        kind = self.storable(kind_of(value))
        if self.kinds.setdefault(name, kind) not in (kind, object):
            self.kinds[name], self.widened = object, True
        self.lines.append(
            f"store {self.convert(value, self.kinds[name])}, ptr {self._variable(name)}"
        )

    def assign(self, target: ast.expr, value: Operand) -> None:
        match target:
            case ast.Name(name):
                self.set_variable(name, value)
            case ast.Attribute(owner, name):
                in_init = self.callee.code.co_name == "__init__"
                is_new = in_init and isinstance(owner, ast.Name) and owner.id == "self"
                self.set_attribute(self.value(owner), name, value, is_new)
            case ast.Subscript(container, ast.Slice(step=None) as key):
                self.helper(dynamic.set_slice, self.value(container), *self.bounds(key), value)
            case ast.Subscript(container, key):
                self.helper(dynamic.set_item, self.value(container), self.value(key), value)
            case ast.Tuple(targets) if not any(isinstance(each, ast.Starred) for each in targets):
                for each, item in zip(targets, self._unpack(value, len(targets)), strict=True):
                    self.assign(each, item)
            case _:
                raise Unsupported(ast.unparse(target))

    def _unpack(self, value: Operand, count: int) -> Sequence[Operand]:
        if isinstance(value, Parts) and len(value.items) == count:
            return value.items
        items = self.helper(sequences.unpacked, self.word(value), count)
        return [self.helper(sequences.tuple_item, items, i) for i in range(count)]

    def block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if self.reachable:
                self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Pass() | ast.Assert() | ast.AnnAssign(value=None):
                pass
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(targets, value):
                result = self.value(value)
                shared = len(targets) > 1 and isinstance(result, Parts)
                for target in targets:
                    self.assign(target, self.register(result) if shared else result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target, sign, value):
                self._update(target, OPERATORS[type(sign)], value)
            case ast.Return(value):
                result = self.value(value) if value else NONE
                self._clean_up(0)
                self.hold(self.returns, result)
            case ast.If(test, yes, no):
                self.choose(self.test(test), lambda: self._arm(yes), lambda: self._arm(no))
            case ast.While(test, body, []):
                self._loop(
                    lambda after: self._unless(self.test(test), after), lambda: self.block(body)
                )
            case ast.For(target, iterable, body, otherwise):
                self._for(target, iterable, lambda: self.block(body), otherwise)
            case ast.Break() | ast.Continue():
                loop = self._loops[-1]
                self._clean_up(loop.cleanups)
                self.jump(loop.after if isinstance(statement, ast.Break) else loop.again)
            case ast.Raise(exception):
                self._raise(exception)
            case ast.Try(finalbody=[_, *_] as final):
                inner = ast.Try(statement.body, statement.handlers, statement.orelse, [])
                self._protect(lambda: self._try(inner), lambda: self.block(final))
            case ast.Try():
                self._try(statement)
            case ast.With([ast.withitem(manager, target)], body):
                self._with(self.value(manager), target, body)
            case ast.FunctionDef(name, decorator_list=[]):
                self.set_variable(name, self.closure(statement))
            case ast.ImportFrom(str(module), names):
                for each in names:
                    imported = self.attribute(static(import_module(module)), each.name)
                    self.fixed[each.asname or each.name] = imported
            case ast.Import([ast.alias(module, alias)]):
                self.fixed[alias or module] = static(import_module(module))
            case _:
                raise Unsupported(ast.unparse(statement))

    def _arm(self, statements: Sequence[ast.stmt]) -> Operand:
        self.block(statements)
        return NONE

    def _update(self, target: ast.expr, operate: Callable[..., object], value: ast.expr) -> None:
        if not isinstance(target, ast.Name):
            # The container is evaluated once.
            assert isinstance(target, ast.Attribute | ast.Subscript)
            self.fixed[owner := self.fresh("owner ")] = self.value(target.value)
            parts = [target.attr if isinstance(target, ast.Attribute) else target.slice]
            target = type(target)(ast.Name(owner), *parts)  # type: ignore[arg-type]
        old, change = self.value(target), self.value(value)
        if kind_of(old) in NUMBERS or kind_of(change) in NUMBERS:
            self.assign(target, self.operate(operate, old, change))
        else:
            self.assign(target, self.helper(dynamic.in_place, static(operate), old, change))

    # Loops

    def _unless(self, test: Operand, label: str) -> None:
        self.branch(test, going_on := self.fresh(), label)
        self.start(going_on)

    def _loop(
        self,
        advance: Callable[[str], object],
        body: Callable[[], None],
        otherwise: Sequence[ast.stmt] = (),
    ) -> None:
        loop, exhausted = Loop(self.fresh(), self.fresh(), len(self._cleanups)), self.fresh()
        self.go_on_to(loop.again)
        advance(exhausted)
        self._loops.append(loop)
        if self.reachable:
            body()
        self._loops.pop()
        self.jump(loop.again)
        self.start(exhausted)
        self.block(otherwise)
        self.go_on_to(loop.after)

    def _for(
        self,
        target: ast.expr,
        iterable: ast.expr,
        body: Callable[[], None],
        otherwise: Sequence[ast.stmt] = (),
    ) -> None:
        following = self._iterator(iterable)
        self._loop(lambda after: self.assign(target, following(after)), body, otherwise)

    def _iterator(self, iterable: ast.expr) -> Next:
        """Those of `range`, `enumerate` and `zip` make no list."""
        match iterable:
            case ast.Call(ast.Name("range"), bounds):
                given = [self.convert(self.value(each), int) for each in bounds]
                start, stop = given[:2] if given[1:] else (static(0), given[0])
                return self._counter(start, given[2] if given[2:] else None, lambda: stop)
            case ast.Call(ast.Name("enumerate"), [inner, *first]):
                items = self._iterator(inner)
                numbers = self._counter(self.value(first[0]) if first else static(0), None, None)
                return lambda after: Parts((numbers(after), items(after)))
            case ast.Call(ast.Name("zip"), columns) if not any(
                isinstance(column, ast.Starred) for column in columns
            ):
                iterators = [self._iterator(column) for column in columns]
                return lambda after: Parts(tuple([each(after) for each in iterators]))
        sequence = self.word(self.helper(sequences.as_sequence, self.value(iterable)))
        positions = self._counter(static(0), None, lambda: self.helper(words.size_of, sequence))
        return lambda after: self.helper(sequences.item_at, sequence, positions(after))

    def _counter(
        self, start: Operand, step: Operand | None, stop: Callable[[], Operand] | None
    ) -> Next:
        slot = self.slot("i64")
        self.lines.append(f"store {self.convert(start, int)}, ptr {slot}")

        def following(after: str) -> Operand:
            number = self.emit(int, f"load i64, ptr {slot}")
            if stop is not None:
                left = self.operate(operator.sub, stop(), number)
                onward = left if step is None else self.operate(operator.mul, left, step)
                self._unless(self.operate(operator.gt, onward, static(0)), after)
            self.lines.append(
                f"store {self.operate(operator.add, number, step or static(1))}, ptr {slot}"
            )
            return number

        return following

    def comprehend(self, loops: list[ast.comprehension], body: Callable[[], None]) -> None:
        if not loops:
            return body()
        loop, outer = loops[0], self._renamed
        following = self._iterator(loop.iter)
        names = [each for each in ast.walk(loop.target) if isinstance(each, ast.Name)]
        self._renamed = outer | {x.id: f"{x.id} {x.lineno} {x.col_offset}" for x in names}

        def each_item() -> None:
            for test in loop.ifs:
                self._unless(self.test(test), self._loops[-1].again)
            if self.reachable:
                self.comprehend(loops[1:], body)

        self._loop(lambda after: self.assign(loop.target, following(after)), each_item)
        self._renamed = outer
        return None

    # Exceptions

    def _exception(self) -> Register:
        return Register(object, self.word(self.helper(words.read_state, layout.EXCEPTION)).text)

    def _go_on_raising(self, exception: Operand) -> None:
        self.helper(words.write_state, layout.EXCEPTION, exception)
        self.jump(self.handler)

    def _raise(self, node: ast.expr | None) -> None:
        if node is None:
            return self._go_on_raising(self._caught[-1])
        exception = self.value(node)
        exception = self.word(self.call(exception, []) if kind_of(exception) is type else exception)
        self.helper(intrinsics.set_state, layout.RAISED_AT, 0)
        return self._go_on_raising(exception)

    @contextmanager
    def _handled_at(self, label: str) -> Iterator[None]:
        outer, self.handler = self.handler, label
        yield
        self.handler = outer

    def _try(self, statement: ast.Try) -> None:
        caught, after = self.fresh(), self.fresh()
        with self._handled_at(caught):
            self.block(statement.body)
        self.block(statement.orelse)
        self.jump(after)
        self.start(caught)
        self._caught.append(exception := self._exception())
        for clause in statement.handlers if self.reachable else ():
            assert clause.type is not None
            classes = self.value(clause.type)
            self._unless(self.is_instance(exception, classes), other := self.fresh())
            if clause.name and self.reachable:
                cls = classes.value if isinstance(classes, Static) else object
                exact = cls if getattr(cls, "__final__", 0) and has_layout(cls) else object
                self.set_variable(clause.name, Register(exact, exception.text))
            self.block(clause.body)
            self.jump(after)
            self.start(other)
        self._caught.pop()
        self.jump(self.handler)
        self.start(after)

    def _protect(self, body: Callable[[], None], cleanup: Callable[[], object]) -> None:
        failed, after = self.fresh(), self.fresh()
        self._cleanups.append(Cleanup(cleanup, self.handler))
        with self._handled_at(failed):
            body()
        self._cleanups.pop()
        if self.reachable:
            cleanup()
        self.jump(after)
        self.start(failed)
        if self.reachable:
            exception = self._exception()
            cleanup()
            self._go_on_raising(exception)
        self.start(after)

    def _clean_up(self, keep: int) -> None:
        pending = self._cleanups
        for depth in reversed(range(keep, len(pending))):
            self._cleanups = pending[:depth]
            with self._handled_at(pending[depth].handler):
                pending[depth].write()
        self._cleanups = pending

    def _with(self, manager: Operand, target: ast.expr | None, body: list[ast.stmt]) -> None:
        # Python's own managers may swallow exceptions, which ours never do.
        if not has_layout(kind_of(manager)):
            raise Unsupported("with")
        entered = self.call_method(manager, "__enter__", [], {})
        if target is not None:
            self.assign(target, entered)
        self._protect(
            lambda: self.block(body), lambda: self.call_method(manager, "__exit__", [], {})
        )
