"""Translates kernels, which are written in a small subset of Python, to LLVM text.

The subset: annotated functions over int, float, bool, Floats, Ints, Generator and Structs; if,
while, for over range, and assignment; `array[i:]` as a pointer into an array; exp, log, sqrt, abs,
min, max, int and float; a Generator's `random`, `standard_normal` and `standard_exponential`.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from ppl.native.code.kernel import Struct, is_kernel
from ppl.native.code.text import literal

_SCALARS = {"int": "i64", "float": "double", "bool": "i1", "None": "void"}
_ELEMENTS = {"Floats": "float", "Ints": "int"}
# Sums may be regrouped, so that they vectorise. Nothing assumes away NaN or infinity.
_ARITHMETIC = {
    ast.Add: ("add", "fadd reassoc nsz contract"),
    ast.Sub: ("sub", "fsub"),
    ast.Mult: ("mul", "fmul contract"),
    ast.Div: (None, "fdiv"),
    ast.FloorDiv: ("sdiv", None),
    ast.Mod: ("srem", None),
}
_COMPARISONS = {
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
    ast.Eq: ("eq", "oeq"),
    ast.NotEq: ("ne", "une"),
}
_MATHS = {"exp": "exp", "log": "log", "sqrt": "sqrt", "abs": "fabs"}
_DRAWS = {"random": "uniform", "standard_normal": "normal", "standard_exponential": "exponential"}


class Typed(NamedTuple):
    text: str
    kind: str

    def __str__(self) -> str:
        return f"{_llvm_type(self.kind)} {self.text}"


def _llvm_type(kind: str) -> str:
    return _SCALARS.get(kind, "ptr")


def translate(entries: list[Callable[..., Any]]) -> str:
    """A module with these kernels, and the ones that they call."""
    functions, waiting = dict[str, str](), list(entries)
    while waiting:
        if (kernel := waiting.pop()).__name__ not in functions:
            translator = _Translator(kernel, waiting.append)
            functions[kernel.__name__] = translator.function(exported=kernel in entries)
    imports = [f"declare double @llvm.{name}.f64(double)" for name in _MATHS.values()]
    imports += [f"declare double @ppl_import_{name}(ptr)" for name in _DRAWS.values()]
    return "\n".join([*imports, *functions.values()])


class _Translator:
    def __init__(self, kernel: Any, need: Callable[[Any], None]) -> None:
        self.kernel, self.need = kernel, need
        self.result = kernel.__annotations__["return"]
        self.variables: dict[str, str] = {}
        self.lines: list[str] = []
        self.labels = 0
        # For each enclosing loop, where `continue` and `break` go.
        self.loops: list[tuple[str, str]] = []

    def function(self, exported: bool) -> str:
        kinds = {k: v for k, v in self.kernel.__annotations__.items() if k != "return"}
        given = {name: Typed(f"%{name}.given", kind) for name, kind in kinds.items()}
        for name, value in given.items():
            self._store(ast.Name(name), value)
        definition: Any = ast.parse(inspect.getsource(self.kernel)).body[0]
        self._statements(definition.body)
        slots = [f"%{name}.at = alloca {_llvm_type(k)}" for name, k in self.variables.items()]
        head = f"define {'' if exported else 'internal'} {_llvm_type(self.result)} "
        head += f"@kernel_{self.kernel.__name__}({', '.join(map(str, given.values()))}) {{"
        end = "ret void" if self.result == "None" else "unreachable"
        return "\n".join([head, *slots, *self.lines, end, "}"])

    def _emit(self, instruction: str, kind: str) -> Typed:
        name = f"%t{len(self.lines)}"
        self.lines.append(instruction if kind == "None" else f"{name} = {instruction}")
        return Typed(name, kind)

    def _label(self) -> str:
        self.labels += 1
        return f"L{self.labels}"

    def _jump(self, target: str, then_start: str | None = None) -> None:
        self.lines += [f"br label %{target}", f"{then_start or self._label()}:"]

    def _statements(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Expr(ast.Constant()):
                    pass
                case ast.Expr(value):
                    self._value(value)
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                    for target, typed in zip(targets, [*map(self._value, values)], strict=True):
                        self._store(target, typed)
                case ast.Assign([target], value):
                    self._store(target, self._value(value))
                case ast.AugAssign(target, op, value):
                    self._store(target, self._value(ast.BinOp(target, op, value)))
                case ast.Return(value):
                    result = self._as(self._value(value), self.result) if value else "void"
                    self.lines += [f"ret {result}", f"{self._label()}:"]
                case ast.If(test, yes, no):
                    first, second, after = self._label(), self._label(), self._label()
                    self._branch(test, first, second)
                    self._statements(yes)
                    self._jump(after, second)
                    self._statements(no)
                    self._jump(after, after)
                case ast.While(test, body):
                    self._loop(test, body, [])
                case ast.For(ast.Name() as i, ast.Call(ast.Name("range"), bounds), body):
                    low, high = [ast.Constant(0), *bounds][-2:]
                    end = ast.Name(f"end.{self._label()}")
                    self._statements([ast.Assign([end], high), ast.Assign([i], low)])
                    step = ast.AugAssign(i, ast.Add(), ast.Constant(1))
                    self._loop(ast.Compare(i, [ast.Lt()], [end]), body, [step])
                case ast.Continue() | ast.Break():
                    self._jump(self.loops[-1][isinstance(statement, ast.Break)])
                case _:
                    raise NotImplementedError(ast.unparse(statement))

    def _loop(self, test: ast.expr, body: list[ast.stmt], step: list[ast.stmt]) -> None:
        top, inside, again, after = (self._label() for _ in range(4))
        self._jump(top, top)
        self._branch(test, inside, after)
        self.loops.append((again, after))
        self._statements(body)
        self.loops.pop()
        self._jump(again, again)
        self._statements(step)
        self._jump(top, after)

    def _branch(self, test: ast.expr, yes: str, no: str) -> None:
        condition = self._as(self._value(test), "bool")
        self.lines += [f"br {condition}, label %{yes}, label %{no}", f"{yes}:"]

    def _place(self, target: ast.expr) -> Typed:
        """A pointer to something that can be assigned, with the type of that thing."""
        match target:
            case ast.Name(name):
                return Typed(f"%{name}.at", self.variables[name])
            case ast.Subscript(array, position):
                base = self._value(array)
                return self._offset(base, self._value(position), _ELEMENTS[base.kind])
            case ast.Attribute(owner, name):
                base = self._value(owner)
                fields = Struct.named[base.kind].__annotations__
                return self._offset(base, Typed(str([*fields].index(name)), "int"), fields[name])
        raise NotImplementedError(ast.unparse(target))

    def _offset(self, base: Typed, position: Typed, kind: str) -> Typed:
        return self._emit(f"getelementptr inbounds i64, {base}, {self._as(position, 'int')}", kind)

    def _store(self, target: ast.expr, value: Typed) -> None:
        if isinstance(target, ast.Name):
            self.variables.setdefault(target.id, value.kind)
        place = self._place(target)
        self.lines.append(f"store {self._as(value, place.kind)}, ptr {place.text}")

    def _as(self, value: Typed, kind: str) -> Typed:
        match value.kind, kind:
            case "bool", "int" | "float":
                return self._as(self._emit(f"zext {value} to i64", "int"), kind)
            case "int", "float":
                return self._emit(f"sitofp {value} to double", kind)
            case "int", "bool":
                return self._emit(f"icmp ne {value}, 0", kind)
        assert _llvm_type(value.kind) == _llvm_type(kind), (self.kernel, value, kind)
        return value

    def _alike(self, a: ast.expr, b: ast.expr, floats: bool = False) -> tuple[Typed, Typed]:
        left, right = self._value(a), self._value(b)
        kind = "float" if floats or "float" in (left.kind, right.kind) else "int"
        return self._as(left, kind), self._as(right, kind)

    def _value(self, expression: ast.expr) -> Typed:
        match expression:
            case ast.Constant(bool(truth)):
                return Typed(str(truth).lower(), "bool")
            case ast.Constant(int(whole)):
                return Typed(str(whole), "int")
            case ast.Constant(float(number)):
                return Typed(literal(number), "float")
            case ast.Name(name) if name not in self.variables:
                return self._value(ast.Constant(self.kernel.__globals__[name]))
            case ast.Subscript(array, ast.Slice(ast.expr() as start)):
                base = self._value(array)
                return self._offset(base, self._value(start), base.kind)
            case ast.Name() | ast.Subscript() | ast.Attribute():
                place = self._place(expression)
                return self._emit(f"load {_llvm_type(place.kind)}, ptr {place.text}", place.kind)
            case ast.BinOp(a, op, b):
                left, right = self._alike(a, b, isinstance(op, ast.Div))
                instruction = _ARITHMETIC[type(op)][left.kind == "float"]
                return self._emit(f"{instruction} {left}, {right.text}", left.kind)
            case ast.Compare(a, [comparison], [b]):
                left, right = self._alike(a, b)
                floats = left.kind == "float"
                name = f"{'if'[floats]}cmp {_COMPARISONS[type(comparison)][floats]}"
                return self._emit(f"{name} {left}, {right.text}", "bool")
            case ast.UnaryOp(ast.USub(), operand):
                return self._value(ast.BinOp(ast.Constant(-1), ast.Mult(), operand))
            case ast.UnaryOp(ast.Not(), operand):
                return self._emit(f"xor {self._as(self._value(operand), 'bool')}, true", "bool")
            case ast.BoolOp(connective, [first, *rest]):
                others = ast.BoolOp(connective, rest) if rest[1:] else rest[0]
                if isinstance(connective, ast.Or):
                    return self._choose(first, ast.Constant(True), others)
                return self._choose(
                    first,
                    ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), others)),
                    ast.Constant(False),
                )
            case ast.IfExp(test, yes, no):
                return self._choose(test, yes, no)
            case ast.Call(function, args):
                return self._call(function, args)
        raise NotImplementedError(ast.unparse(expression))

    def _choose(self, test: ast.expr, yes: ast.expr, no: ast.expr) -> Typed:
        result = ast.Name(f"chosen.{self._label()}")
        self._statements([ast.If(test, [ast.Assign([result], yes)], [ast.Assign([result], no)])])
        return self._value(result)

    def _call(self, function: ast.expr, args: list[ast.expr]) -> Typed:
        match function, args:
            case ast.Name("min" | "max" as which), [a, b]:
                left, right = self._alike(a, b)
                order = ("fcmp o" if left.kind == "float" else "icmp s") + ("lt", "gt")[
                    which == "max"
                ]
                better = self._emit(f"{order} {right}, {left.text}", "bool")
                return self._emit(f"select {better}, {right}, {left}", left.kind)
            case ast.Name("int"), [x]:
                return self._emit(f"fptosi {self._as(self._value(x), 'float')} to i64", "int")
            case ast.Name("float"), [x]:
                return self._as(self._value(x), "float")
            case ast.Name(name), [x] if name in _MATHS:
                number = self._as(self._value(x), "float")
                return self._emit(f"call double @llvm.{_MATHS[name]}.f64({number})", "float")
            case ast.Attribute(generator, name), [] if name in _DRAWS:
                call = f"call double @ppl_import_{_DRAWS[name]}({self._value(generator)})"
                return self._emit(call, "float")
            case ast.Name("invoke"), [address, *args]:
                callee = self._emit(f"inttoptr {self._value(address)} to ptr", "Routine")
            case ast.Name(name), _ if is_kernel(kernel := self.kernel.__globals__.get(name)):
                self.need(kernel)
                *kinds, result = kernel.__annotations__.values()
                given = [self._as(self._value(x), k) for x, k in zip(args, kinds, strict=True)]
                listed = ", ".join(map(str, given))
                return self._emit(f"call {_llvm_type(result)} @kernel_{name}({listed})", result)
            case _:
                callee = self._value(function)
        listed = ", ".join([str(self._value(x)) for x in args])
        return self._emit(f"call double {callee.text}({listed})", "float")
