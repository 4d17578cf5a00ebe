"""Puts functions together into *units*: what is compiled, cached and loaded as one.

A unit is named by a key:
    ("direct", function, what is known of its arguments)   takes them in registers
    ("boxed", function or code, class of its owner)        takes (function, count, address of words)
    ("new", class), ("get", class, name) and ("call", class, name)   fill a class's slots, likewise
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from types import CodeType, FunctionType
from typing import Any
from zlib import crc32

from ppl.machine import layout
from ppl.machine.core import intrinsics, objects, sequences, words
from ppl.machine.subset import sources
from ppl.machine.subset.builder import (
    NONE,
    Operand,
    Register,
    Static,
    kind_of,
    llvm_type,
    static,
)
from ppl.machine.subset.calls import Callee, Inlined, callee_of, known, parameters, passed
from ppl.machine.subset.classes import declared, has_own_new, kind_named
from ppl.machine.subset.names import signed, symbol_name
from ppl.machine.subset.paths import Path, resolve
from ppl.machine.subset.statements import Statements

Key = tuple[Any, ...]

_BOXED = [Register(object, "%function"), Register(int, "%count"), Register(int, "%args")]
# Short functions by their code and what is known of their arguments. None while one is written.
_inlined: dict[Key, Inlined | None] = {}
# Why each function that was asked for had to stay in Python.
unsupported: dict[str, str] = {}


class Function(Statements):
    def inlined(self, callee: Callee, args: Sequence[Operand]) -> Inlined | None:
        key = "inline", callee.path, repr(known(args))
        if key not in _inlined:
            _inlined[key] = None
            try:
                _inlined[key] = _translate(symbol_name(key), callee, args)
            except Exception as reason:
                # Python can run whatever cannot be translated, so no failure here is fatal.
                unsupported[callee.code.co_qualname] = str(reason)
        return _inlined[key]

    def receive(self, args: Sequence[Operand]) -> None:
        """Bind the parameters, and the free variables. A closure itself comes last."""
        callee = self.callee
        for parameter, arg in zip(parameters(callee.node), args, strict=False):
            promised = kind_named(sources.annotation_text(parameter.annotation), callee.module)
            if kind_of(arg) is object and promised not in (int, float, bool, list, dict):
                arg = self.convert(arg, promised)
            if self.may_change(parameter.arg):
                self.set_variable(parameter.arg, arg)
            else:
                self.fixed[parameter.arg] = arg
        for index, name in enumerate(callee.code.co_freevars):
            if callee.function is None:
                cell = self.helper(words.cell_of, args[-1])
                self.fixed[name] = self.helper(words.read, cell, layout.CAPTURED + index)
            else:
                path = "cell", callee.path, name
                self.fixed[name] = static(resolve(path), path)

    def text(self, head: str, on_raise: str, prefix: str = "") -> str:
        ending = ["unreachable", "raise:", on_raise, "}"]
        return "\n".join([f"{head} nounwind {prefix} {{", *self.slots, *self.lines, *ending])


def _formal(args: Sequence[Operand]) -> list[Operand]:
    return [
        arg if isinstance(arg, Static) else Register(kind_of(arg), f"%a{i}")
        for i, arg in enumerate(args)
    ]


def _translate(name: str, callee: Callee, args: Sequence[Operand]) -> Inlined:
    args, kinds = _formal(args), dict[str, type]()
    while True:
        function = Function(callee, kinds)
        result = _body(function, args)
        if not function.widened:
            break
    is_static = isinstance(result, Static)
    value = Register(object, "0") if is_static else function.register(result)
    function.leave(f"ret {value}")
    kind = llvm_type(value.kind)
    head = f"define internal {kind} @{name}(ptr %raised, {passed(args)}) alwaysinline"
    text = function.text(head, f"store i1 true, ptr %raised\nret {kind} poison")
    returned = result if isinstance(result, Static) else value.kind
    return Inlined(
        name, returned, function.may_raise, function.symbols, function.needs | {text: None}
    )


def _body(function: Function, args: Sequence[Operand]) -> Operand:
    callee = function.callee
    if lines := callee.function and vars(callee.function).get("llvm"):
        for parameter, arg in zip(parameters(callee.node), args, strict=True):
            assert isinstance(arg, Register)
            function.lines.append(f"%{parameter.arg} = bitcast {arg} to {llvm_type(arg.kind)}")
        function.lines += lines
        if declaration := vars(callee.function)["declares"]:
            function.needs[declaration] = None
        gives = any(line.startswith("%result") for line in lines)
        return Register(callee.result_kind, "%result") if gives else NONE
    function.receive(args)
    function.block(sources.body_of(callee.node))
    function.hold(function.returns, NONE)
    result = function.join(function.returns)
    if callee.is_core and callee.result_kind is not object and not isinstance(result, Static):
        return function.convert(result, callee.result_kind)
    return result


def _callee(path: Path) -> Callee:
    found = resolve(path)
    if isinstance(found, CodeType):
        return Callee(found, path[1], path, None)
    target = Function.target_of(Static(found, path))
    return callee_of(target.value, target.path)


def unit(key: Key) -> tuple[str, dict[str, tuple[Any, ...]]]:
    """A unit's LLVM text, whose one public function is named for the key, and its symbols."""
    outer = Function(callee_of(unit, ()), {})
    outer.helper(objects.check_stack)
    if key[0] == "direct":
        callee = _callee(key[1])
        args = _formal(
            [
                Static(resolve(path), path) if how == "static" else Register(resolve(path), "")
                for how, path in key[2]
            ]
        )
        result = _bare(outer, _whole(outer, callee, args), callee.result_kind)
    else:
        args, result = list(_BOXED), outer.word(_boxed(outer, key))
    outer.leave(f"ret {result}")
    head = f"define i64 @{symbol_name(key)}({passed(args)})"
    text = outer.text(head, f"ret i64 {signed(layout.RAISED)}", _padding(key))
    symbols = [f"@{name} = external global i8" for name in outer.symbols]
    return "\n".join([*symbols, *outer.needs, text, intrinsics.MEMORY_KINDS]), outer.symbols


def _padding(key: Key) -> str:
    """Each unit is loaded at the start of a page. Left there, all would compete for the same few
    lines of the processor's instruction cache.
    """
    return f"prefix [{crc32(ascii(key).encode()) % 64 * 64} x i8] zeroinitializer"


def _bare(outer: Function, result: Operand, kind: type) -> Register:
    if kind is float or kind is object:
        return outer.word(outer.convert(result, kind))
    return outer.convert(outer.convert(result, kind), int)


def _whole(outer: Function, callee: Callee, args: Sequence[Operand]) -> Operand:
    """The function's body, or else a call of the function in Python."""
    if (found := outer.inlined(callee, args)) is not None:
        return outer.call_inlined(found, args)
    spec, names = callee.node.args, [f"x{i + 1}" for i in range(len(parameters(callee.node)))]
    count = len(spec.posonlyargs) + len(spec.args)
    given = [*names[:count], *(f"*{name}" for name in names[-1:] if spec.vararg)]
    given += [
        f"{each.arg}={name}" for each, name in zip(spec.kwonlyargs, names[count:], strict=False)
    ]
    # In Python a name may stand for a property, a class method or a cache, which wrap the function.
    function = Static(callee.function, ("definition", callee.path)) if callee.function else args[-1]
    return outer.escape(f"x0({', '.join(given)})", [function, *args[: len(names)]])


def _argument(outer: Function, position: int) -> Operand:
    return outer.helper(words.read, _BOXED[2], position)


def _boxed(outer: Function, key: Key) -> Operand:
    what, path, *details = key
    if what == "boxed":
        callee = _callee(path)
        args = _unpack(outer, callee, 0)
        if details[0] is not None:
            args[0] = _owner(outer, details[0], args[0], resolve(path))
        if callee.function is None:
            return _whole(outer, callee, [*args, _BOXED[0]])
        primitive = outer.primitive(Static(callee.function, callee.path), args)
        return primitive or _whole(outer, callee, outer.arguments(callee, args, inline=True))
    cls = static(resolve(path))
    if what == "new":
        return _new(outer, cls)
    value = outer.attribute(_owner(outer, path, _argument(outer, 0), None), details[0])
    if what == "get":
        return value
    count = outer.operate(operator.sub, _BOXED[1], static(1))
    return outer.helper(
        objects.call, value, count, outer.operate(operator.add, _BOXED[2], static(8))
    )


def _owner(outer: Function, cls: Path, word: Operand, method: object) -> Operand:
    if isinstance(method, classmethod):
        return static(resolve(cls))
    kind = resolve(cls)
    return (
        outer.convert(word, kind) if kind in (int, float) else Register(kind, outer.word(word).text)
    )


def _new(outer: Function, cls: Static) -> Operand:
    if type(declared(cls.value, "__init__")) is not FunctionType:
        return outer.blank(cls, {})
    initialiser = _callee(outer.member(cls.value, "__init__").path)
    args = _unpack(outer, initialiser, 1)
    if has_own_new(cls.value):
        return outer.construct(cls, args, {})
    outer.invoke(initialiser, [instance := outer.blank(cls, {}), *args])
    return instance


def _unpack(outer: Function, callee: Callee, skipped: int) -> list[Operand]:
    """An operand for each parameter after the first `skipped`. A wrong count is left to Python."""
    spec, count = callee.node.args, _BOXED[1]
    positional = len(spec.posonlyargs) + len(spec.args) - skipped
    needed = positional - len(spec.defaults)
    fits = outer.operate(operator.ge, count, static(needed))
    if not spec.vararg:
        fits = outer.operate(
            operator.and_, fits, outer.operate(operator.le, count, static(positional))
        )
    outer.branch(fits, fine := outer.fresh(), wrong := outer.fresh())
    outer.start(wrong)
    outer.leave(f"ret {outer.word(outer.helper(objects.call_python, *_BOXED))}")
    outer.start(fine)
    args = [_argument(outer, i) for i in range(needed)]
    for i, default in enumerate(spec.defaults, needed):
        args.append(
            outer.choose(
                outer.operate(operator.gt, count, static(i)),
                lambda i=i: _argument(outer, i),  # type: ignore[misc]
                lambda default=default: outer.word(outer.default(callee, default)),  # type: ignore[misc]
            )
        )
    args += [outer.default(callee, default) for default in spec.kw_defaults if default]
    if spec.vararg and sources.mentions(callee.node, spec.vararg.arg):
        args.append(outer.helper(sequences.rest_of, _BOXED[2], count, positional))
    elif spec.vararg:
        args.append(static(()))
    return args
