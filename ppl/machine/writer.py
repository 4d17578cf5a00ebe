"""Writes one function of a program as LLVM text. `compiler/emit.py` does the same for Python.

Every function is `word f(machine, closure, count, arguments)`, whose first argument is its address.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from ppl.compiler.faults import MAX_RECURSION
from ppl.machine import layout
from ppl.machine.common_cases import ARITHMETIC, TESTS, CommonCases
from ppl.machine.core import support
from ppl.machine.instructions import MISSING, NONE, RAISED
from ppl.machine.linker import LINKER
from ppl.machine.subset.names import signed
from ppl.machine.subset.paths import path_of

if TYPE_CHECKING:
    from ppl.machine.program import Program

# A literal with more parts than this, all constant, is copied from one that Python makes.
LARGE_LITERAL = 24
# Optimising a function takes about as long as it saves on this many calls, whatever its size.
WORTH_OPTIMISING = 1_000_000


class Writer(CommonCases):
    def __init__(self, program: Program, name: str) -> None:
        super().__init__()
        self.program, self.name = program, name
        self.words: dict[Var, str] = {}
        # For each variable that closures mention before it is defined, the words that wait for it.
        self._awaited: dict[Var, list[tuple[str, int]]] = {}
        self._maybe_undefined: set[Var] = set()

    def count_calls(self, descriptor: int) -> None:
        about = self.pointer(descriptor)
        self.store(
            about, layout.CALLS, calls := self.emit(f"add i64 {self.load(about, layout.CALLS)}, 1")
        )
        self.leave_if(self.emit(f"icmp ugt i64 {calls}, {WORTH_OPTIMISING}"), "hot")
        self.lines.append("br label %counted")
        self.start("counted")
        with self._landing("hot"):
            word = self.call_code(LINKER.helper(support.optimise), str(descriptor))
            raised = self.emit(f"icmp eq i64 {word}, {RAISED}")
            self.lines += [f"br i1 {raised}, label %interrupted, label %counted", "interrupted:"]
            self.lines.append(f"ret i64 {RAISED}")

    def function(self, node: Lambda, captured: list[Var]) -> str:
        self.at, depth = self.load("%args", 0), self.load("%m", layout.DEPTH)
        self.leave_if(self.emit(f"icmp sge i64 {depth}, {MAX_RECURSION}"), "deep")
        self.store("%m", layout.DEPTH, self.emit(f"add i64 {depth}, 1"))
        with self._landing("deep"):
            self.call_code(LINKER.helper(support.refuse_depth))
            self.lines.append(f"ret i64 {RAISED}")
        counter = self.element("%m", layout.DEPTH)
        for position, var in enumerate(node.parameters, 1):
            is_given = self.emit(f"icmp sgt i64 %count, {position}")
            word = self.load("%args", position)
            self.words[var] = self.emit(f"select i1 {is_given}, i64 {word}, i64 {NONE}")
        if node.rest:
            skipped = 1 + len(node.parameters)
            rest = self.address(self.element("%args", skipped))
            count = self.emit(f"call i64 @llvm.usub.sat.i64(i64 %count, i64 {skipped})")
            self.words[node.rest] = self.support(support.make_array, count, rest)
        closure = self.cell("%closure") if captured else ""
        for position, var in enumerate(captured, layout.CAPTURED):
            self.words[var] = self.load(closure, position)
        self._maybe_undefined = {var for var in captured if var.early and not var.boxed}
        return self.text(self.name, self._block(node.body), [f"store i64 {depth}, ptr {counter}"])

    def fragment(self, fragment: Fragment) -> str:
        """It runs only as far as the next suspension, so that code is linear in a block's size."""
        self.at = self.load("%args", 0)
        for position, var in enumerate([fragment.awaited, *fragment.saved], 1):
            if var is not None:
                self.words[var] = self.load("%args", position)
        return self.text(self.name, self._block(fragment.block, fragment.start, in_steps=True))

    def _apply(self, function: Any, *args: str, name: str = "") -> str:
        """Call a function of the runtime, which is compiled only if this is ever reached."""
        path = path_of(function) or ("attribute", ("module", function.__module__), name)
        return self.call(signed(LINKER.function(path)), *self.buffer(args))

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
            step, outer = self.program.fragment(rest), self.handler
            with self._landing(label := self.fresh()):
                variables = self.buffer([self.words[var] for var in saved])
                self.call_code(LINKER.helper(support.suspend), signed(step), *variables, self.at)
                self.lines.append(f"br label %{outer}")
            self.handler = label
            self._let(let)
            self.handler = outer
            if in_steps:
                given = [self.at, *[self.words[var] for var in (let.var, *saved)]]
                return self.call(signed(self.program.runs[step]), *self.buffer(given))
        return self._value(block.result)

    @contextmanager
    def _landing(self, label: str) -> Iterator[None]:
        """Write a block that is out of the usual way."""
        lines, self.lines = self.lines, [f"{label}:"]
        yield
        self.landings += self.lines
        self.lines = lines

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
                self.support(support.define_captured, closure, str(index), self.words[var])

    def _closure(self, let: Let) -> str:
        assert isinstance(let.value, Lambda)
        descriptor = self.program.descriptor("f" + let.var.identifier, let.value)
        captured = self.program.captured(descriptor)
        closure = self.new_closure(descriptor, [self.words[var] for var in captured])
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
                callee, given = self._value(function), [*map(self._value, args)]
                return self.call(callee, *self.buffer([self.new_tuple(self.at, self.span), *given]))
            case MethodCall(owner, Const(str(name)), args):
                return self._call_method(name, [*map(self._value, (owner, *args))])
            case If(test, yes, no):
                holds = self.truth(self._value(test))
                return self.either(holds, partial(self._block, yes), partial(self._block, no))
            case Primitive(name, args):
                return self._primitive(name, args)
        raise AssertionError(value)

    def _call_method(self, name: str, given: list[str]) -> str:
        """A built-in method takes its owner. For a field, the address goes in the owner's place."""
        slot, at = str(LINKER.slot("method", name)), self.new_tuple(self.at, self.span)
        count, args = self.buffer([None, *given])
        callee = self.support(support.find_method, self._constant(name), slot, args)
        skipped = self.load("%buffer", 0)
        self.store(first := self.element("%buffer", skipped), 0, at)
        return self.call(callee, self.emit(f"sub i64 {count}, {skipped}"), self.address(first))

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
        return self.either(self.emit(f"icmp eq i64 {word}, {MISSING}"), refuse, lambda: word)

    def _constant(self, value: object) -> str:
        if type(value) is float:
            return signed(int.from_bytes(struct.pack(">d", value)))
        word = LINKER.string(value) if type(value) is str else LINKER.immediate(value)
        return self._lazily(id(value), lambda: value) if word is None else signed(word)

    def _lazily(self, key: object, find: Callable[[], object]) -> str:
        return self.constant(self.program.constant_number(key, find))

    def _primitive(self, name: str, args: tuple[Expression, ...]) -> str:
        if name == "unknown":
            identifier, error = (arg.value for arg in args if isinstance(arg, Const))
            find = partial(python_support.unknown, self.program.namespace, identifier, error)
            return self._lazily(id(error), find)
        if name in ("array", "object"):
            return self._literal(Primitive(name, args))
        words = [self._value(arg) for arg in args]
        if name in ARITHMETIC or name in TESTS:
            return self._binary(name, args[1], *words)
        if name == "!":
            return self.boolean(self.emit(f"xor i1 {self.truth(words[0])}, true"))
        match name, args:
            case "index", [_, Const("length")]:
                return self.length(*words)
            case "index", [_, Const(str())]:
                return self.field(*words)
            case "index", _:
                return self.item(*words)
        return self._operation(name, *words)

    def _operation(self, name: str, *words: str) -> str:
        name = OPERATIONS.get(name, name)
        return self._apply(self.program.namespace[name], *words, name=name)

    def _binary(self, sign: str, right: Expression, a: str, b: str) -> str:
        def in_general() -> str:
            if sign == "===":
                return self.support(support.strict_equal, a, b)
            return self._operation(sign, a, b)

        match sign, right:
            case "===", Const(None | bool()):
                return self.is_word(a, b)
            case "===" | "==", Const(str()):
                return self.is_text(a, b, in_general)
        return self.on_numbers(sign, a, b, in_general)

    def _literal(self, literal: Primitive) -> str:
        if _constant_parts(literal) > LARGE_LITERAL:
            return self._apply(
                support.copy_of, self._lazily(id(literal.args), partial(_made, literal))
            )
        if literal.name == "array":
            return self.new_array([*map(self._value, literal.args)])
        keys = [key.value for key in literal.args[::2] if isinstance(key, Const)]
        if 2 * len(set(keys)) != len(literal.args):
            return self._apply(support.make_object, *map(self._value, literal.args))
        return self.new_record(keys, [*map(self._value, literal.args[1::2])])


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
