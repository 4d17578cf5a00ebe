"""Python's operators and tests of type, on operands of any kind."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, get_args

from ppl.machine.core import builtins, dynamic, objects, words
from ppl.machine.subset.builder import (
    FALSE,
    NUMBERS,
    TRUE,
    Builder,
    Operand,
    Parts,
    Register,
    Static,
    kind_of,
    static,
)
from ppl.machine.subset.classes import has_layout, is_final, never_occurs
from ppl.machine.subset.names import CLASS_NUMBERS
from ppl.machine.subset.paths import is_literal, path_of

Operator = Callable[[Any, Any], Any]

# For each operator: its syntax, and its instruction for ints and for floats.
_TABLE: dict[Operator, tuple[type, str | None, str | None]] = {
    operator.add: (ast.Add, "add", "fadd"),
    operator.sub: (ast.Sub, "sub", "fsub"),
    operator.mul: (ast.Mult, "mul", "fmul"),
    operator.truediv: (ast.Div, None, "fdiv"),
    operator.floordiv: (ast.FloorDiv, None, None),
    operator.mod: (ast.Mod, None, None),
    operator.pow: (ast.Pow, None, None),
    operator.and_: (ast.BitAnd, "and", None),
    operator.or_: (ast.BitOr, "or", None),
    operator.xor: (ast.BitXor, "xor", None),
    operator.lshift: (ast.LShift, "shl", None),
    operator.rshift: (ast.RShift, "ashr", None),
    operator.lt: (ast.Lt, "icmp slt", "fcmp olt"),
    operator.le: (ast.LtE, "icmp sle", "fcmp ole"),
    operator.gt: (ast.Gt, "icmp sgt", "fcmp ogt"),
    operator.ge: (ast.GtE, "icmp sge", "fcmp oge"),
    operator.eq: (ast.Eq, "icmp eq", "fcmp oeq"),
    operator.ne: (ast.NotEq, "icmp ne", "fcmp une"),
}
OPERATORS = {row[0]: function for function, row in _TABLE.items()}
_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv)
_LOGIC = (operator.and_, operator.or_, operator.xor)
# A test for one of this many constants is written out.
FEW_MEMBERS = 8


class Operators(Builder):
    def operate(self, operate: Operator, a: Operand, b: Operand) -> Operand:
        if isinstance(a, Static) and isinstance(b, Static) and _is_plain(a) and _is_plain(b):
            return static(operate(a.value, b.value))
        kinds = {kind_of(a), kind_of(b)}
        if operate in (operator.eq, operator.ne) and not kinds <= set(NUMBERS):
            same = self._equal(a, b)
            return same if operate is operator.eq else self.negated(same)
        is_order = operate in dynamic.ORDERINGS
        if kinds <= set(NUMBERS) or (
            kinds == {float, object} and (is_order or operate in _ARITHMETIC)
        ):
            return self._on_numbers(operate, a, b)
        result = self.helper(dynamic.binary, static(operate), self.word(a), self.word(b))
        return self.truth(result) if is_order else result

    def _on_numbers(self, operate: Operator, a: Operand, b: Operand) -> Operand:
        kinds = {kind_of(a), kind_of(b)}
        kind = float if float in kinds or operate is operator.truediv else int
        kind = bool if kinds == {bool} and operate in _LOGIC else kind
        x, y = self.convert(a, kind), self.convert(b, kind)
        if operate is operator.pow and b == static(2):
            return self._on_numbers(operator.mul, x, x)
        if operate is operator.mul and kind is int and Static not in (type(a), type(b)):
            return self.helper(builtins.capped_product, x, y)
        if instruction := _TABLE[operate][2 if kind is float else 1]:
            return self.emit(
                bool if "cmp" in str(instruction) else kind, f"{instruction} {x}, {y.text}"
            )
        if kind is int and operate in (operator.floordiv, operator.mod):
            return self.helper(
                builtins.modulo if operate is operator.mod else builtins.floor_divide, x, y
            )
        if kind is float and operate is operator.pow:
            return self.mathematical("pow", [x, y])
        return self.escape("x0(x1, x2)", [static(operate), a, b])

    def mathematical(self, name: str, args: Sequence[Operand], *more: str) -> Register:
        """A function of C's mathematics library, or of scipy's."""
        given = [*[str(self.convert(arg, float)) for arg in args], *more]
        kinds = ", ".join([each.split()[0] for each in given])
        self.needs[f"declare double @{name}({kinds}) readnone"] = None
        return self.emit(float, f"call double @{name}({', '.join(given)})")

    def _equal(self, a: Operand, b: Operand) -> Operand:
        if any(kind_of(x) in (type, type(None)) or _is_function(x) for x in (a, b)):
            return self.identical(a, b)
        return self.helper(dynamic.equal, self.word(a), self.word(b))

    def identical(self, a: Operand, b: Operand) -> Operand:
        if isinstance(a, Static) and isinstance(b, Static):
            return static(a.value is b.value)
        kinds = {kind_of(a), kind_of(b)}
        if len(kinds) == 2 and object not in kinds:
            return FALSE
        if kinds == {type}:
            return self.emit(bool, f"icmp eq {self.class_number(a)}, {self.class_number(b).text}")
        return self.emit(bool, f"icmp eq {self.word(a)}, {self.word(b).text}")

    def any_of(self, tests: Sequence[Callable[[], Operand]]) -> Operand:
        if len(tests) < 2:
            return self.truth(tests[0]()) if tests else FALSE
        return self.choose(tests[0](), lambda: TRUE, lambda: self.any_of(tests[1:]))

    def contains(self, container: Operand, item: Operand) -> Operand:
        members = self.members_of(container)
        if members is None or len(members) > FEW_MEMBERS:
            return self.helper(dynamic.contains, self.word(container), self.word(item))
        item = item if isinstance(item, Static) else self.register(item)
        return self.any_of([lambda m=m: self.operate(operator.eq, item, m) for m in members])  # type: ignore[misc]

    @staticmethod
    def members_of(operand: Operand) -> list[Operand] | None:
        """The items of a tuple or frozen set, if they are known now."""
        if isinstance(operand, Parts):
            return list(operand.items)
        if not isinstance(operand, Static):
            return None
        value = get_args(operand.value) if type(operand.value) is UnionType else operand.value
        if type(value) not in (tuple, frozenset) or not all(map(path_of, value)):
            return None
        return [
            static(each) for each in (value if type(value) is tuple else sorted(value, key=repr))
        ]

    def type_of(self, operand: Operand) -> Operand:
        if kind_of(operand) is not object:
            return static(kind_of(operand))
        return Register(type, self.register(self.helper(words.class_number, operand)).text)

    def is_instance(self, operand: Operand, classes: Operand) -> Operand:
        if (members := self.members_of(classes)) is not None:
            operand = operand if isinstance(operand, Static) else self.register(operand)
            return self.any_of([lambda m=m: self.is_instance(operand, m) for m in members])  # type: ignore[misc]
        if not isinstance(classes, Static):
            ancestors = self.symbol("slot", "ancestors")
            return self.helper(builtins.is_instance_of, self.word(operand), classes, ancestors)
        cls = classes.value
        if cls is BaseException:
            return TRUE  # Only `except` asks.
        if never_occurs(cls) or kind_of(operand) is not object:
            return static(issubclass(kind_of(operand), cls))
        if cls is int:
            return self.any_of(
                [lambda each=each: self.is_of_class(operand, static(each)) for each in (int, bool)]  # type: ignore[misc]
            )
        if cls in CLASS_NUMBERS or (has_layout(cls) and is_final(cls)):
            return self.is_of_class(operand, classes, exactly=False)
        return self.helper(objects.is_instance, operand, self.symbol("slot", "is", classes.path))


def _is_plain(operand: Static) -> bool:
    return is_literal(operand.value) and operand.value != ()


def _is_function(operand: Operand) -> bool:
    return isinstance(operand, Static) and callable(operand.value)
