"""Writes one function of a program as LLVM text. `compiler/emit.py` does the same for Python.

Every function is `word f(machine, closure, count, arguments)`, whose first argument is its address.
Only arithmetic and tests on numbers are written out. All else calls `core/support.py`, or the very
function of the runtime that the interpreter would call.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ppl.compiler import support as python_support
from ppl.compiler.core import (
    Block,
    Call,
    Const,
    Declare,
    Expression,
    If,
    Lambda,
    Let,
    MethodCall,
    Primitive,
    Var,
)
from ppl.compiler.emit import OPERATIONS, Fragment
from ppl.machine import layout, memory
from ppl.machine.core import support
from ppl.machine.linker import LINKER
from ppl.machine.subset.names import signed
from ppl.machine.subset.paths import path_of

if TYPE_CHECKING:
    from ppl.machine.program import Program

NONE, MISSING, FALSE, TRUE, RAISED = map(
    signed, (layout.NONE, layout.MISSING, layout.FALSE, layout.TRUE, layout.RAISED)
)
_ARITHMETIC = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_TESTS = {"<": "olt", "<=": "ole", ">": "ogt", ">=": "oge", "==": "oeq", "===": "oeq"}
# A literal with more parts than this, all constant, is copied from one that Python makes.
LARGE_LITERAL = 24


class Writer:
    def __init__(self, program: Program, name: str) -> None:
        self.program, self.name = program, name
        self.lines: list[str] = []
        self.words: dict[Var, str] = {}
        self.at, self.span = "", NONE
        self._count, self._block_label, self._most_arguments = 0, "entry", 1
        # Where an exception goes from here, and the blocks that it may go to.
        self._handler = "raise"
        self._landings: list[str] = []
        # For each variable that closures mention before it is defined, the words that wait for it.
        self._awaited: dict[Var, list[tuple[str, int]]] = {}
        self._maybe_undefined: set[Var] = set()

    def function(self, node: Lambda, captured: list[Var]) -> str:
        self.at = self._load("%args", 0)
        for position, var in enumerate(node.parameters, 1):
            is_given = self._emit(f"icmp sgt i64 %count, {position}")
            word = self._load("%args", position)
            self.words[var] = self._emit(f"select i1 {is_given}, i64 {word}, i64 {NONE}")
        if node.rest:
            skipped = 1 + len(node.parameters)
            rest = self._emit(f"getelementptr i64, ptr %args, i64 {skipped}")
            count = self._emit(f"call i64 @llvm.usub.sat.i64(i64 %count, i64 {skipped})")
            self.words[node.rest] = self._support(support.make_array, count, self._address(rest))
        closure = self._cell("%closure") if captured else ""
        for position, var in enumerate(captured, layout.CAPTURED):
            self.words[var] = self._load(closure, position)
        self._maybe_undefined = {var for var in captured if var.early and not var.boxed}
        return self._finish(self._block(node.body))

    def fragment(self, fragment: Fragment) -> str:
        """It runs only as far as the next suspension, so that code is linear in a block's size."""
        self.at = self._load("%args", 0)
        for position, var in enumerate([fragment.awaited, *fragment.saved], 1):
            if var is not None:
                self.words[var] = self._load("%args", position)
        return self._finish(self._block(fragment.block, fragment.start, in_steps=True))

    def _finish(self, result: str) -> str:
        head = f"define i64 @{self.name}(ptr %m, i64 %closure, i64 %count, ptr %args) nounwind {{"
        buffer = f"entry:\n%buffer = alloca [{self._most_arguments + 1} x i64]"
        ending = [f"ret i64 {result}", *self._landings, f"raise:\nret i64 {RAISED}\n}}"]
        return "\n".join([head, buffer, *self.lines, *ending])

    # Instructions

    def _fresh(self) -> str:
        self._count += 1
        return f"x{self._count}"

    def _emit(self, instruction: str) -> str:
        self.lines.append(f"%{(name := self._fresh())} = {instruction}")
        return f"%{name}"

    def _start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self._block_label = label

    def _load(self, base: str, index: int) -> str:
        return self._emit(
            f"load i64, ptr {self._emit(f'getelementptr i64, ptr {base}, i64 {index}')}"
        )

    def _store(self, base: str, index: int, word: str) -> None:
        element = self._emit(f"getelementptr i64, ptr {base}, i64 {index}")
        self.lines.append(f"store i64 {word}, ptr {element}")

    def _cell(self, word: str) -> str:
        return self._emit(f"inttoptr i64 {self._emit(f'and i64 {word}, {layout.PAYLOAD}')} to ptr")

    def _address(self, pointer: str) -> str:
        return self._emit(f"ptrtoint ptr {pointer} to i64")

    def _buffer(self, words: Sequence[str | None]) -> tuple[str, str]:
        """How many words there are, and their address."""
        self._most_arguments = max(self._most_arguments, len(words))
        for position, word in enumerate(words):
            if word is not None:
                self._store("%buffer", position, word)
        return str(len(words)), self._address("%buffer")

    def _call_code(self, code: int | str, *args: str) -> str:
        pointer = self._emit(f"inttoptr i64 {code} to ptr")
        return self._emit(
            f"call i64 {pointer}({', '.join(['ptr %m', *(f'i64 {x}' for x in args)])})"
        )

    def _checked(self, word: str) -> str:
        raised, after = self._emit(f"icmp eq i64 {word}, {RAISED}"), self._fresh()
        self.lines.append(f"br i1 {raised}, label %{self._handler}, label %{after}")
        self._start(after)
        return word

    def _support(self, function: Callable[..., Any], *args: str) -> str:
        return self._checked(self._call_code(LINKER.helper(function), *args))

    def _apply(self, function: Any, *args: str, name: str = "") -> str:
        """Call a function of the runtime, which is compiled only if this is ever reached."""
        path = path_of(function) or ("attribute", ("module", function.__module__), name)
        word = signed(LINKER.function(path))
        return self._support(support.apply, word, *self._buffer(args), self.at, self.span)

    def _either(self, test: str, yes: Callable[[], str], no: Callable[[], str]) -> str:
        labels, after, incoming = (self._fresh(), self._fresh()), self._fresh(), []
        self.lines.append(f"br i1 {test}, label %{labels[0]}, label %{labels[1]}")
        for label, arm in zip(labels, (yes, no), strict=True):
            self._start(label)
            incoming.append(f"[{arm()}, %{self._block_label}]")
            self.lines.append(f"br label %{after}")
        self._start(after)
        return self._emit(f"phi i64 {', '.join(incoming)}")

    def _boolean(self, test: str) -> str:
        return self._emit(f"select i1 {test}, i64 {TRUE}, i64 {FALSE}")

    # Blocks

    def _block(self, block: Block, start: int = 0, in_steps: bool = False) -> str:
        for place in range(start, len(block.lets)):
            let = block.lets[place]
            self.span = signed(LINKER.span(let.span))
            if place not in block.suspensions:
                self._let(let)
                continue
            saved = block.suspensions[place]
            rest = Fragment(self.program.namespace, block, saved, place + 1, let.var)
            step, outer = self.program.fragment(rest), self._handler
            self._handler = self._landing(step, saved)
            self._let(let)
            self._handler = outer
            if in_steps:
                given = [self.at, *[self.words[var] for var in (let.var, *saved)]]
                return self._support(support.go_on, signed(step), *self._buffer(given))
        return self._value(block.result)

    def _landing(self, step: int, saved: list[Var]) -> str:
        """A block that saves what is left to do, if the exception is a suspension."""
        lines, label, self.lines = self.lines, self._fresh(), []
        variables = self._buffer([self.words[var] for var in saved])
        self._call_code(LINKER.helper(support.suspend), signed(step), *variables, self.at)
        self._landings += [f"{label}:", *self.lines, f"br label %{self._handler}"]
        self.lines = lines
        return label

    def _let(self, let: Let) -> None:
        var, value = let.var, let.value
        if isinstance(value, Declare) and var.boxed:
            meanwhile = [] if value.meanwhile is None else [self._value(value.meanwhile)]
            self.words[var] = self._apply(support.new_late, self._constant(var.name), *meanwhile)
        elif isinstance(value, Declare):
            self.words[var], self._awaited[var] = MISSING, []
        elif var.boxed:
            self._apply(support.define_late, self.words[var], self._value(value))
        else:
            self.words[var] = (
                self._closure(let) if isinstance(value, Lambda) else self._value(value)
            )
            for closure, index in self._awaited.pop(var, ()):
                self._store(self._cell(closure), index, self.words[var])

    def _closure(self, let: Let) -> str:
        assert isinstance(let.value, Lambda)
        descriptor = self.program.descriptor("f" + let.var.identifier, let.value)
        captured = self.program.captured(descriptor)
        variables = self._buffer([self.words[var] for var in captured])
        closure = self._support(support.make_closure, str(descriptor), *variables)
        for index, var in enumerate(captured, layout.CAPTURED):
            if var in self._awaited:
                self._awaited[var].append((closure, index))
        return closure

    # Expressions

    def _value(self, value: Expression) -> str:
        match value:
            case Var():
                return self._variable(value)
            case Const(constant):
                return self._constant(constant)
            case Call(function, args):
                callee, given = self._value(function), [None, *map(self._value, args)]
                return self._support(support.call, callee, *self._buffer(given), self.at, self.span)
            case MethodCall(owner, Const(str(name)), args):
                given = [None, *map(self._value, (owner, *args))]
                slot = self._constant(name), str(LINKER.slot("method", name))
                place = self.at, self.span
                return self._support(support.call_method, *slot, *self._buffer(given), *place)
            case If(test, yes, no):
                holds = self._truth(self._value(test))
                return self._either(holds, partial(self._block, yes), partial(self._block, no))
            case Primitive(name, args):
                return self._primitive(name, args)
        raise AssertionError(value)

    def _variable(self, var: Var) -> str:
        if var.is_global:
            namespace = self.program.namespace
            return self._lazily(var.identifier, partial(python_support.read_global, namespace, var))
        word = self.words[var]
        if var.boxed:
            return self._apply(support.read_late, word)
        if var not in self._maybe_undefined:
            return word
        refuse = partial(self._apply, support.refuse_early_use, self._constant(var.name))
        return self._either(self._emit(f"icmp eq i64 {word}, {MISSING}"), refuse, lambda: word)

    def _constant(self, value: object) -> str:
        if type(value) is float:
            return signed(int.from_bytes(struct.pack(">d", value)))
        word = LINKER.string(value) if type(value) is str else LINKER.immediate(value)
        return self._lazily(id(value), lambda: value) if word is None else signed(word)

    def _lazily(self, key: object, find: Callable[[], object]) -> str:
        """A Python object, which each machine converts when it first needs it."""
        number = self.program.constant_number(key, find)
        table = self._emit(f"inttoptr i64 {self._load('%m', layout.CONSTANTS)} to ptr")
        entry = self._load(table, number)
        return self._either(
            self._emit(f"icmp ne i64 {entry}, 0"),
            lambda: self._emit(f"xor i64 {entry}, {MISSING}"),
            lambda: self._support(support.constant, str(number), self.at, self.span),
        )

    def _truth(self, word: str) -> str:
        is_boolean = self._emit(f"icmp eq i64 {self._emit(f'or i64 {word}, 1')}, {TRUE}")
        found = self._either(is_boolean, lambda: word, lambda: self._support(support.truth, word))
        return self._emit(f"trunc i64 {found} to i1")

    def _primitive(self, name: str, args: tuple[Expression, ...]) -> str:
        if name == "unknown":
            identifier, error = (arg.value for arg in args if isinstance(arg, Const))
            find = partial(python_support.unknown, self.program.namespace, identifier, error)
            return self._lazily(id(error), find)
        if name in ("array", "object"):
            return self._literal(Primitive(name, args))
        words = [self._value(arg) for arg in args]
        if name in _ARITHMETIC or name in _TESTS:
            return self._on_numbers(name, *words)
        if name == "!":
            return self._boolean(self._emit(f"xor i1 {self._truth(words[0])}, true"))
        if name == "index" and args[1] == Const("length"):
            return self._support(support.length, words[0], self.at, self.span)
        if name == "index":
            return self._support(support.index, *words, self.at, self.span)
        return self._operation(name, *words)

    def _operation(self, name: str, *words: str) -> str:
        name = OPERATIONS.get(name, name)
        return self._apply(self.program.namespace[name], *words, name=name)

    def _on_numbers(self, sign: str, a: str, b: str) -> str:
        """Any word that is not a number is a NaN, so one test finds all the other cases."""
        x, y = (self._emit(f"bitcast i64 {word} to double") for word in (a, b))

        def quickly() -> str:
            if sign in _TESTS:
                return self._boolean(self._emit(f"fcmp {_TESTS[sign]} double {x}, {y}"))
            result = self._emit(f"{_ARITHMETIC[sign]} double {x}, {y}")
            return self._emit(f"bitcast double {result} to i64")

        def otherwise() -> str:
            if sign == "===":
                return self._support(support.strict_equal, a, b)
            return self._operation(sign, a, b)

        return self._either(self._emit(f"fcmp ord double {x}, {y}"), quickly, otherwise)

    def _literal(self, literal: Primitive) -> str:
        if _constant_parts(literal) > LARGE_LITERAL:
            return self._apply(
                support.copy_of, self._lazily(id(literal.args), partial(_made, literal))
            )
        if literal.name == "array":
            return self._support(
                support.make_array, *self._buffer([*map(self._value, literal.args)])
            )
        keys = [key.value for key in literal.args[::2] if isinstance(key, Const)]
        if 2 * len(set(keys)) != len(literal.args):
            return self._apply(support.make_object, *map(self._value, literal.args))
        shape = LINKER.cell(
            memory.header(layout.TUPLE_CLASS, len(keys)), 0, *map(LINKER.string, keys)
        )
        items = self._buffer([*map(self._value, literal.args[1::2])])
        return self._support(
            support.make_record, signed(memory.tagged(layout.OBJECT, shape)), *items
        )


def _constant_parts(value: Expression) -> float:
    """How many parts a literal has, or -inf if any is not a constant."""
    if isinstance(value, Primitive) and value.name in ("array", "object"):
        return 1 + sum(map(_constant_parts, value.args))
    return 1 if isinstance(value, Const) else float("-inf")


def _made(value: Expression) -> Any:
    if isinstance(value, Const):
        return value.value
    assert isinstance(value, Primitive)
    parts = [_made(arg) for arg in value.args]
    return parts if value.name == "array" else dict(zip(parts[::2], parts[1::2], strict=True))
