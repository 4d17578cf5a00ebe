"""Calls, attributes and the making of instances."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Hashable, Sequence
from functools import reduce
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from ppl.machine import layout
from ppl.machine.core import builtins, dynamic, intrinsics, objects, stand_ins
from ppl.machine.subset import sources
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
from ppl.machine.subset.classes import (
    declared,
    fields_of,
    has_default,
    has_layout,
    has_own_new,
    index_of,
    is_lazy,
    is_record,
    kind_of_field,
    member_path,
)
from ppl.machine.subset.names import signed
from ppl.machine.subset.operators import OPERATORS, Operators
from ppl.machine.subset.paths import (
    Path,
    attribute_of,
    definition_of,
    is_compilable,
    is_literal,
)
from ppl.maths.special import FROM_SCIPY
from ppl.maths.symbolic import Op
from ppl.runtime.run import builtin_named
from ppl.runtime.values import Host

# A function with no more expressions than this is copied into its callers.
SHORT, SHORT_IN_CORE = 40, 70
_SCALARS: dict[str, type] = {"int": int, "float": float, "bool": bool}
_FROM_MATH = (math.exp, math.log, math.log1p, math.sqrt, math.lgamma)
_OF_TWO = ("divide", "fmod", "pow", "atan2", "hypot", "copysign")
# These would work on a copy of an object, or on a list in place of an iterator.
_NEED_PYTHON = (iter, next, vars, setattr)

# What is known about an argument: ("static", path), or ("register", the path of its kind).
Known = tuple[str, Path]


class Callee(NamedTuple):
    """A function's code. With no `function`, its free variables are known only at run time."""

    code: CodeType
    module: str
    path: Path
    function: FunctionType | None

    @property
    def node(self) -> sources.Definition:
        return sources.definition(self.code)

    @property
    def is_core(self) -> bool:
        return self.module.startswith("ppl.machine.core")

    @property
    def result_kind(self) -> type:
        """What its annotation promises, if that is a bare kind."""
        return _SCALARS.get(sources.annotation_text(getattr(self.node, "returns", None)), object)

    def is_short(self) -> bool:
        short = sources.size_of(self.node) <= (SHORT_IN_CORE if self.is_core else SHORT)
        return vars(self.function).get("inline", short) if self.function else short


def callee_of(function: Any, path: Path) -> Callee:
    return Callee(function.__code__, function.__globals__["__name__"], path, function)


class Inlined(NamedTuple):
    """A function that LLVM will copy into its callers."""

    name: str
    # A Static, or the kind of register that it returns.
    result: Static | type
    may_raise: bool
    symbols: dict[str, tuple[Any, ...]]
    needs: dict[str, None]


class Calls(Operators):
    def inlined(self, callee: Callee, args: Sequence[Operand]) -> Inlined | None:
        """None for a function that is in the middle of being translated, or cannot be."""
        raise NotImplementedError

    def default(self, callee: Callee, node: ast.expr) -> Operand:
        raise NotImplementedError

    def call(self, callee: Operand, args: Sequence[Operand], **named: Operand) -> Operand:
        if isinstance(callee, Static):
            return self._call_static(callee, list(args), named)
        if named:
            return self._call_python(callee, args, named)
        return self.helper(objects.call, self.word(callee), len(args), self.array_of(args))

    def _call_python(
        self, callee: Operand, args: Sequence[Operand], named: dict[str, Operand]
    ) -> Operand:
        given = [f"x{i + 1}" for i in range(len(args))]
        given += [f"{name}=x{i + 1}" for i, name in enumerate(named, len(args))]
        return self.escape(f"x0({', '.join(given)})", [callee, *args, *named.values()])

    def _call_static(
        self, callee: Static, args: list[Operand], named: dict[str, Operand]
    ) -> Operand:
        if not isinstance(callee.value, Hashable):
            return self._call_python(callee, args, named)
        if callee.value in _NEED_PYTHON:
            raise Unsupported(callee.value.__name__)
        if not named and (result := self.primitive(callee, args)) is not None:
            return result
        target = self.target_of(callee)
        if isinstance(target.value, type) and has_layout(target.value):
            return self.construct(target, args, named)
        if getattr(target.value, "asked_once", False) and not named:
            return self.helper(stand_ins.answer, self.word(callee), self.word(Parts(tuple(args))))
        if is_compilable(target.value):
            found = callee_of(target.value, target.path)
            if (bound := self.bind(found, args, named)) is not None:
                return self.invoke(found, bound)
        if not callable(callee.value):  # A property or a class method.
            callee = Static(definition_of(callee.value), ("definition", callee.path))
        return self._call_python(callee, args, named)

    @staticmethod
    def target_of(callee: Static) -> Static:
        """What the machine runs for a function."""
        function = definition_of(callee.value)
        stand_in = builtins.STAND_INS.get(function) if callable(function) else None
        return Static(function, callee.path) if stand_in is None else static(stand_in)

    def primitive(self, callee: Static, args: list[Operand]) -> Operand | None:
        """The calls that need no function."""
        function, kinds = callee.value, [kind_of(arg) for arg in args]
        if type(function) is FunctionType and "op" in function.__code__.co_freevars:
            # `ppl.maths` makes each function of one number around its operation.
            op = attribute_of(function, "__closure__")[function.__code__.co_freevars.index("op")]
            if isinstance(op.cell_contents, Op):
                return self._operation(Static(op.cell_contents, ("cell", callee.path, "op")), args)
        if isinstance(function, Op):
            return self._operation(callee, args)
        match args:
            case [a, b] if function in OPERATORS.values():
                return self.operate(function, a, b)
            case [a, b] if function is operator.is_:
                return self.identical(a, b)
            case [a, b] if function is isinstance:
                return self.is_instance(a, b)
            case [_, _, *_] if function is min or function is max:
                pick = builtins.smaller if function is min else builtins.larger
                return reduce(lambda a, b: self.helper(pick, a, b), args)
            case [owner, Static(str(name))] if function is getattr:
                return self.attribute(owner, name)
            case [Static(str(name))] if function is builtin_named:
                return static(builtin_named(name), ("builtin", name))
            case [Static(cls) as named] if function is object.__new__ and has_layout(cls):
                return self.blank(named, {})
            case [Static(cls) as named, values] if function is stand_ins.with_parameters:
                given = [
                    self.helper(dynamic.get_item, values, i) for i in range(len(cls.parameters))
                ]
                return self.blank(named, dict(zip(cls.parameters, given, strict=True)))
            case [dist] if function is stand_ins.parameters_of and has_layout(kinds[0]):
                names = declared(kinds[0], "parameters")
                return Parts(tuple([self.attribute(dist, name) for name in names]))
            case [a] if function is type:
                return self.type_of(a)
            case [a] if function is operator.not_:
                return self.negated(a)
            case [a] if function is operator.neg:
                return self.negative(a)
            case [a] if function in _FROM_MATH:
                return self.mathematical(function.__name__, args)
            case [a] if function in NUMBERS and kinds[0] in NUMBERS[: NUMBERS.index(function) + 1]:
                return self.convert(a, function)
            case [Parts() as items] if function is tuple:
                return items
            case [Parts(items)] if function is len:
                return static(len(items))
            case [a] if function is intrinsics.checked:
                word = self.convert(a, int)
                self.raise_if(self.emit(bool, f"icmp eq {word}, {signed(layout.RAISED)}"))
                return word
            case [first, *rest] if function is intrinsics.in_python:
                return self._call_python(first, rest, {})
            case [] if function is intrinsics.class_tables:
                return self.symbol("tables")
            case [] if function is stand_ins.CURRENT:
                run = self.word(self.helper(stand_ins.current))
                return Register(stand_ins.Run, run.text)
        return None

    def negative(self, operand: Operand) -> Operand:
        if isinstance(operand, Register) and operand.kind is float:
            return self.emit(float, f"fneg {operand}")
        return self.operate(operator.mul, static(-1), operand)

    def _operation(self, op: Static, args: list[Operand]) -> Operand:
        name = op.value.name
        if (name == "divide" or hasattr(math, name)) and len(args) != 1 + (name in _OF_TWO):
            return self._call_python(op, args, {})
        if name == "divide":
            return self.operate(operator.truediv, *[self.convert(arg, float) for arg in args])
        if name in FROM_SCIPY:
            # Each takes one more argument, a flag that may be 0.
            return self.mathematical(f"ppl_import_{name}", args, "i32 0")
        if name == "fmod":
            return self.helper(builtins.remainder, *args)
        if hasattr(math, name) and not op.value.compound:
            return self.mathematical(name, args)
        return self.call(self.attribute(op, "evaluate"), args)

    def bind(
        self, callee: Callee, args: Sequence[Operand], named: dict[str, Operand]
    ) -> list[Operand] | None:
        """An operand for each parameter, in order. None if the call does not fit."""
        spec, left = callee.node.args, dict(named)
        positional = [*spec.posonlyargs, *spec.args]
        defaults = [*[None] * (len(positional) - len(spec.defaults)), *spec.defaults]
        if spec.kwarg or (len(args) > len(positional) and not spec.vararg):
            return None
        bound: list[Operand] = list(args[: len(positional)])
        wanted = [*zip(positional, defaults, strict=True)][len(args) :]
        for parameter, default in [*wanted, *zip(spec.kwonlyargs, spec.kw_defaults, strict=True)]:
            if parameter.arg not in left and default is None:
                return None
            given = left.pop(parameter.arg, None)
            bound.append(given or self.default(callee, default or ast.Constant(None)))
        if spec.vararg:
            extra = tuple(args[len(positional) :])
            is_used = extra and sources.mentions(callee.node, spec.vararg.arg)
            bound.append(Parts(extra) if is_used else static(()))
        return None if left else bound

    def invoke(self, callee: Callee, bound: Sequence[Operand], inline: bool = False) -> Operand:
        """Call a function of the subset, with an operand for each parameter."""
        inline = inline or callee.is_short()
        args = self.arguments(callee, bound, inline)
        if inline and (found := self.inlined(callee, args)) is not None:
            return self.call_inlined(found, args)
        args = [self._argument(callee, arg, "", False) for arg in args]
        code = self.helper(
            objects.linked, self.symbol("cell", ("direct", callee.path, known(args)))
        )
        pointer = self.emit(object, f"inttoptr {code} to ptr")
        word = self.emit(int, f"call i64 {pointer.text}({passed(args)})")
        self.helper(intrinsics.checked, word)
        if callee.result_kind is float:
            return self.emit(float, f"bitcast {word} to double")
        return (
            self.truth(word)
            if callee.result_kind is bool
            else Register(callee.result_kind, word.text)
        )

    def arguments(self, callee: Callee, bound: Sequence[Operand], inline: bool) -> list[Operand]:
        notes = [sources.annotation_text(each.annotation) for each in parameters(callee.node)]
        return [self._argument(callee, *pair, inline) for pair in zip(bound, notes, strict=True)]

    def _argument(self, callee: Callee, arg: Operand, annotation: str, inline: bool) -> Operand:
        """Each thing that stays known about an argument costs a version of the function."""
        if callee.is_core and annotation in _SCALARS:
            return self.convert(arg, _SCALARS[annotation])
        if callee.is_core and annotation == "object":
            return self.word(arg)
        if isinstance(arg, Static):
            value = arg.value
            is_switch = inline and (value is None or type(value) is bool)
            if is_switch or arg == static(()) or callable(value) or _is_frozen(value):
                return arg
        register = self.register(arg)
        is_useful = inline or register.kind in (*NUMBERS, type) or has_layout(register.kind)
        return register if is_useful else self.word(register)

    def call_inlined(self, function: Inlined, args: Sequence[Operand]) -> Operand:
        self.symbols |= function.symbols
        self.needs |= function.needs
        kind = object if isinstance(function.result, Static) else function.result
        # LLVM sees through a flag in memory, where it would go on testing one that is returned.
        flag = self.slot("i1") if function.may_raise else "null"
        self.lines += [f"store i1 false, ptr {flag}"] * function.may_raise
        call = f"call {llvm_type(kind)} @{function.name}(ptr {flag}, {passed(args)})"
        result = self.emit(kind, call)
        if function.may_raise:
            self.raise_if(self.emit(bool, f"load i1, ptr {flag}"))
        return function.result if isinstance(function.result, Static) else result

    # Instances

    def construct(self, cls: Static, args: Sequence[Operand], named: dict[str, Operand]) -> Operand:
        kind = cls.value
        if is_record(kind):
            values = {name: static(value) for name, value in kind._field_defaults.items()}
            return self.blank(cls, values | dict(zip(kind._fields, args, strict=False)) | named)
        if has_own_new(kind):
            made = self.call(self.member(kind, "__new__"), [cls, *args], **named)
            self.call_method(made, "__init__", args, named)
            return made
        instance = self.blank(cls, {})
        if type(declared(kind, "__init__")) is FunctionType:
            self.call(self.member(kind, "__init__"), [instance, *args], **named)
        return instance

    def blank(self, cls: Static, values: dict[str, Any]) -> Register:
        """An instance whose fields have the given values, or else their class's defaults."""
        kind, fields = cls.value, list(fields_of(cls.value))
        values = {
            name: self.member(kind, name) for name in fields if has_default(kind, name)
        } | values
        missing = Register(object, signed(layout.MISSING))
        words = [self.word(values.get(name, missing)) for name in fields]
        made = self.helper(objects.new_instance, self.class_number(cls), len(fields))
        for name, word in zip(fields, words, strict=True):
            self.helper(objects.initialise_field, made, index_of(kind, name), word)
        return Register(kind, self.word(made).text)

    @staticmethod
    def member(cls: type, name: str) -> Static:
        return static(declared(cls, name), member_path(cls, name))

    def attribute(self, owner: Operand, name: str) -> Operand:
        kind = kind_of(owner)
        if (kind, name) in stand_ins.CONSTANT_FIELDS:
            return static(stand_ins.CONSTANT_FIELDS[kind, name])
        if has_layout(kind) and isinstance(declared(kind, name), property):
            return self.call(self.member(kind, name), [owner])
        member = declared(kind, name)
        if type(member) is FunctionType and has_layout(kind) and name not in fields_of(kind):
            return self.helper(objects.bound_method, owner, self.symbol("slot", "call", name))
        if isinstance(owner, Static) and (callable(owner.value) or _is_frozen(owner.value)):
            return static(attribute_of(owner.value, name), ("attribute", owner.path, name))
        if has_layout(kind) and name in fields_of(kind):
            return self._field(self.register(owner), name)
        is_method = callable(member) and not isinstance(member, type)
        if has_layout(kind) and has_default(kind, name) and not is_method:
            return self.member(kind, name)
        if name == "__name__":
            return self.helper(stand_ins.name_of, owner)
        if has_layout(kind):
            return self.escape(f"x0.{name}", [owner])
        return self.helper(objects.get_attribute, owner, self.symbol("slot", "get", name))

    def _field(self, owner: Register, name: str) -> Operand:
        index = index_of(owner.kind, name)
        if is_lazy(owner.kind, name):

            def compute() -> Operand:
                value = self.call(self.member(owner.kind, name), [owner])
                return self.helper(objects.set_field, owner, index, value)

            self.choose(self.helper(objects.is_unset, owner, index), compute, lambda: NONE)
        kind = kind_of_field(owner.kind, name)
        # Converting a field checks that it has been set.
        word = self.helper(objects.field_at if kind is object else objects.field_word, owner, index)
        return self.convert(word, kind)

    def set_attribute(self, owner: Operand, name: str, value: Operand, is_new: bool) -> None:
        kind = kind_of(owner)
        if has_layout(kind) and name in fields_of(kind):
            is_cell = kind_of(value) not in (float, bool, type(None))
            write = objects.set_field if is_cell and not is_new else objects.initialise_field
            self.helper(write, owner, index_of(kind, name), value)
        else:
            self.helper(objects.set_attribute, owner, self.symbol("slot", "set", name), value)

    def method(self, owner: Operand, name: str) -> tuple[Operand, list[Operand]] | None:
        """What `owner.name(...)` calls, and any arguments that go first, if the class is known."""
        kind = kind_of(owner)
        if isinstance(owner, Static) and (kind is type or isinstance(owner.value, ModuleType)):
            if name == "__subclasses__":
                return static(tuple), [Parts(tuple(map(static, owner.value.__subclasses__())))]
            found = self.attribute(owner, name)
            return found, [owner] if isinstance(found[0], classmethod) else []
        if (methods := builtins.METHODS.get(kind)) and hasattr(methods, name):
            return self.member(methods, name), [owner]
        if not has_layout(kind):
            return None
        member = declared(kind, name)
        if name in fields_of(kind) or isinstance(member, property):
            return self.attribute(owner, name), []
        if member is None:
            return None
        first: list[Operand] = [static(kind)] if isinstance(member, classmethod) else [owner]
        return self.member(kind, name), [] if isinstance(member, staticmethod) else first

    def call_method(
        self, owner: Operand, name: str, args: Sequence[Operand], named: dict[str, Operand]
    ) -> Operand:
        if (found := self.method(owner, name)) is not None:
            return self.call(found[0], [*found[1], *args], **named)
        if named:
            return self._call_python(self.escape(f"x0.{name}", [owner]), args, named)
        slot, given = self.symbol("slot", "call", name), [owner, *args]
        return self.helper(objects.call_method, slot, len(given), self.array_of(given))

    def call_super(self, home: type, owner: Operand, name: str, args: Sequence[Operand]) -> Operand:
        order = (
            owner.value if isinstance(owner, Static) and kind_of(owner) is type else kind_of(owner)
        ).__mro__
        if home not in order:
            raise Unsupported("super() of an object whose class is unknown")
        found = next(cls for cls in order[order.index(home) + 1 :] if name in vars(cls))
        return self.call(self.member(found, name), [owner, *args])


def parameters(node: sources.Definition) -> list[ast.arg]:
    """In the order in which they are bound, which has any `*rest` last."""
    spec = node.args
    return [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, *filter(None, [spec.vararg])]


def known(args: Sequence[Operand]) -> tuple[Known, ...]:
    return tuple(
        ("static", arg.path) if isinstance(arg, Static) else ("register", static(kind_of(arg)).path)
        for arg in args
    )


def passed(args: Sequence[Operand]) -> str:
    return ", ".join(["i64 %m", *(str(arg) for arg in args if isinstance(arg, Register))])


def _is_frozen(value: Any) -> bool:
    """Whether a constant's fields are constants too. A Host may fill in its own as it is used."""
    if isinstance(value, ModuleType | Op):
        return True
    kind: type = type(value)
    return not is_literal(value) and has_layout(kind) and not isinstance(value, Host)
