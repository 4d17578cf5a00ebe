"""Writes one LLVM function: its blocks, and the conversions between what operands can be."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from ppl.machine import layout
from ppl.machine.core import dynamic, objects, sequences, words
from ppl.machine.subset.classes import has_layout
from ppl.machine.subset.names import CLASS_NUMBERS, SPECIAL_WORDS, signed, symbol_name
from ppl.machine.subset.paths import Path, path_of


class Register(NamedTuple):
    """A value found at run time. An int, float, bool or type is bare. Anything else is a word, of
    exactly the class `kind`, or of any if that is `object`.
    """

    kind: type
    text: str

    def __str__(self) -> str:
        return f"{llvm_type(self.kind)} {self.text}"


class Static(NamedTuple):
    """A value that is known now."""

    value: Any
    path: Path


class Parts(NamedTuple):
    """A tuple that need not be made if it is only taken apart again."""

    items: tuple[Operand, ...]


Operand = Register | Static | Parts


class Unsupported(Exception):
    """The function has to stay in Python."""


NUMBERS = (bool, int, float)
UNLIKELY = ', !prof !{!"branch_weights", i32 1, i32 4000}'


def llvm_type(kind: type) -> str:
    return "double" if kind is float else "i1" if kind is bool else "i64"


def float_bits(number: float) -> int:
    return int.from_bytes(struct.pack(">d", number))


def static(value: Any, path: Path | None = None) -> Static:
    """`path` is needed only for a value that has no name of its own."""
    found = path_of(value) or path
    assert found is not None, value
    return Static(value, found)


NONE, TRUE, FALSE = static(None), static(True), static(False)


def kind_of(operand: Operand) -> type:
    if isinstance(operand, Static):
        return type if isinstance(operand.value, type) else type(operand.value)
    return tuple if isinstance(operand, Parts) else operand.kind


class Builder:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.slots: list[str] = []
        # What the function needs beside it: linked symbols, and other functions' text.
        self.symbols: dict[str, tuple[Any, ...]] = {}
        self.needs: dict[str, None] = {}
        # Where an exception goes from here.
        self.handler = "raise"
        self.reachable = True
        self._reached: set[str] = set()
        self._count = 0

    def call(self, callee: Operand, args: Sequence[Operand], **named: Operand) -> Operand:
        raise NotImplementedError

    def helper(self, function: Callable[..., Any], *args: Operand | int) -> Operand:
        given = [static(arg) if isinstance(arg, int) else arg for arg in args]
        return self.call(static(function), given)

    # Blocks

    def fresh(self, prefix: str = "L") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def emit(self, kind: type, instruction: str) -> Register:
        self.lines.append(f"{(name := self.fresh('%t'))} = {instruction}")
        return Register(kind, name)

    def slot(self, kind: str) -> str:
        self.slots.append(f"{(name := self.fresh('%s'))} = alloca {kind}")
        return name

    def start(self, label: str) -> None:
        """Begin a block. The one before must have ended in a jump, or be out of reach."""
        self.lines += ["unreachable", f"{label}:"]
        self.reachable = label in self._reached

    def leave(self, instruction: str, *targets: str) -> None:
        self._reached.update(targets if self.reachable else ())
        self.lines += [instruction, f"{self.fresh()}:"]
        self.reachable = False

    def jump(self, label: str) -> None:
        self.leave(f"br label %{label}", label)

    def go_on_to(self, label: str) -> None:
        self.jump(label)
        self.start(label)

    def branch(self, test: Operand, yes: str, no: str, hint: str = "") -> None:
        test = self.truth(test)
        if isinstance(test, Static):
            self.jump(yes if test.value else no)
        else:
            self.leave(f"br {test}, label %{yes}, label %{no}{hint}", yes, no)

    def raise_if(self, test: Operand) -> None:
        self.branch(test, self.handler, going_on := self.fresh(), UNLIKELY)
        self.start(going_on)

    @property
    def may_raise(self) -> bool:
        return "raise" in self._reached

    def hold(self, arms: list[tuple[str, Operand]], value: Operand) -> None:
        """End one way of a branch. Its value is converted once `join` knows all the others."""
        if self.reachable:
            arms.append((self.fresh(), value))
            self.jump(arms[-1][0])

    def join(self, arms: list[tuple[str, Operand]]) -> Operand:
        if len(arms) == 1:
            self.start(arms[0][0])
        if len(arms) < 2:
            return arms[0][1] if arms else NONE
        kinds = {self.storable(kind_of(value)) for _, value in arms}
        kind, after = kinds.pop() if len(kinds) == 1 else object, self.fresh()
        slot = self.slot(llvm_type(kind))
        for label, value in arms:
            self.start(label)
            self.lines.append(f"store {self.convert(value, kind)}, ptr {slot}")
            self.jump(after)
        self.start(after)
        first = arms[0][1]
        if all(isinstance(value, Static) and value.value is first[0] for _, value in arms):
            return first
        return self.emit(kind, f"load {llvm_type(kind)}, ptr {slot}")

    def choose(
        self, test: Operand, yes: Callable[[], Operand], no: Callable[[], Operand]
    ) -> Operand:
        test = self.truth(test)
        if isinstance(test, Static):
            return yes() if test.value else no()
        labels, arms = (self.fresh(), self.fresh()), list[tuple[str, Operand]]()
        self.branch(test, *labels)
        for label, arm in zip(labels, (yes, no), strict=True):
            self.start(label)
            self.hold(arms, arm())
        return self.join(arms)

    # Operands

    @staticmethod
    def storable(kind: type) -> type:
        """The kind of register that can hold a value of this class."""
        return (
            kind
            if (kind in CLASS_NUMBERS and kind is not type(None)) or has_layout(kind)
            else object
        )

    def symbol(self, *symbol: Any) -> Register:
        """A number or an address that the linker works out."""
        self.symbols[name := symbol_name(symbol)] = symbol
        return Register(int, f"ptrtoint (ptr @{name} to i64)")

    def class_number(self, cls: Operand) -> Register:
        if not isinstance(cls, Static):
            return Register(int, self.convert(cls, type).text)
        if cls.value in CLASS_NUMBERS:
            return Register(int, str(CLASS_NUMBERS[cls.value]))
        return self.symbol("class", cls.path)

    def register(self, operand: Operand) -> Register:
        return self.convert(operand, self.storable(kind_of(operand)))

    def word(self, operand: Operand) -> Register:
        if isinstance(operand, Static):
            return Register(object, self._static_word(operand))
        if isinstance(operand, Parts):
            return Register(object, self.sequence(sequences.new_tuple, operand.items).text)
        if operand.kind is float:
            return self.emit(object, f"bitcast {operand} to i64")
        if operand.kind is bool:
            choices = f"i64 {signed(layout.TRUE)}, i64 {signed(layout.FALSE)}"
            return self.emit(object, f"select {operand}, {choices}")
        if operand.kind is int:
            return self.word(self.helper(words.int_word, operand))
        if operand.kind is type:
            return self.emit(object, f"add {operand}, {signed(layout.CLASSES)}")
        return Register(object, operand.text)

    def _static_word(self, operand: Static) -> str:
        value = operand.value
        if value is None or type(value) is bool:
            return signed(SPECIAL_WORDS[value])
        if type(value) is float:
            return signed(float_bits(value))
        if type(value) is int or isinstance(value, type):
            return self.word(self.register(operand)).text
        if type(value) is str:
            return self._tagged(layout.STRING, self.symbol("string", value))
        if type(value) is FunctionType and not value.__code__.co_filename.startswith("<ppl"):
            return self._tagged(layout.FUNCTION, self.symbol("function", operand.path))
        return self.word(self.helper(objects.constant, self.symbol("constant", operand.path))).text

    def _tagged(self, tag: int, address: Register) -> str:
        return self.emit(object, f"or {address}, {signed(tag << layout.TAG_SHIFT)}").text

    def sequence(self, make: Callable[[int], Any], items: Sequence[Operand]) -> Register:
        given = [self.word(item) for item in items]
        result = self.word(self.helper(make, len(items)))
        for position, item in enumerate(given):
            self.helper(sequences.initialise_item, result, position, item)
        return Register(tuple if make is sequences.new_tuple else list, result.text)

    def array_of(self, operands: Sequence[Operand], spare: int = 0) -> Register:
        """The address of the operands' words, on the stack."""
        given = [self.word(each) for each in operands]
        array = self.slot(f"[{len(operands) + spare} x i64]")
        for position, item in enumerate(given):
            element = self.emit(object, f"getelementptr i64, ptr {array}, i64 {position}")
            self.lines.append(f"store {item}, ptr {element.text}")
        return self.emit(int, f"ptrtoint ptr {array} to i64")

    def convert(self, operand: Operand, kind: type) -> Register:
        """An operand as a register of some kind. One of another class is a fault at run time."""
        have = kind_of(operand)
        if isinstance(operand, Register) and have is kind:
            return operand
        if isinstance(operand, Static) and have in NUMBERS and kind in NUMBERS:
            return Register(kind, _literal(operand.value, kind))
        if kind is bool:
            return self.convert(self.truth(operand), bool)
        if isinstance(operand, Static) and have is type is kind:
            return Register(type, self.class_number(operand).text)
        if have is bool and kind in NUMBERS:
            return self.convert(self.emit(int, f"zext {operand} to i64"), kind)
        if have is int and kind is float:
            return self.emit(float, f"sitofp {operand} to double")
        word = self.word(operand)
        if kind in NUMBERS:
            return self.register(self.helper(words.as_int if kind is int else words.as_float, word))
        if kind is type:
            return self.emit(type, f"sub {word}, {signed(layout.CLASSES)}")
        if kind is not object and have is not kind:
            is_right = self.is_of_class(word, static(kind), exactly=kind is not dict)
            self.choose(is_right, lambda: NONE, lambda: self._fail(word))
        return Register(kind, word.text)

    def _fail(self, word: Register) -> Operand:
        self.helper(words.fail, layout.WRONG_TYPE, word)
        self.jump(self.handler)
        return NONE

    def truth(self, operand: Operand) -> Register | Static:
        if isinstance(operand, Parts):
            return static(bool(operand.items))
        if isinstance(operand, Static):
            return static(bool(operand.value))
        if operand.kind is bool:
            return operand
        if operand.kind is int:
            return self.emit(bool, f"icmp ne {operand}, 0")
        if operand.kind is float:
            return self.emit(bool, f"fcmp une {operand}, 0.0")
        if operand.kind in (list, tuple, dict, str):
            return self.truth(self.helper(words.size_of, operand))
        if operand.kind is FunctionType or has_layout(operand.kind):
            return TRUE
        return self.register(self.helper(dynamic.truth, self.word(operand)))

    def negated(self, operand: Operand) -> Operand:
        test = self.truth(operand)
        if isinstance(test, Static):
            return static(not test.value)
        return self.emit(bool, f"xor {test}, true")

    def is_of_class(self, operand: Operand, cls: Static, exactly: bool = True) -> Operand:
        """`type(operand) is cls`. For a dict that need not be exact, a subclass will do."""
        if kind_of(operand) is not object:
            return static(kind_of(operand) is cls.value)
        word, value = self.word(operand), cls.value
        tags = {str: layout.STRING, list: layout.LIST, FunctionType: layout.FUNCTION}
        if value is float:
            return self.emit(bool, f"icmp ult {word}, {signed(layout.NONE)}")
        if value is bool:
            return self.helper(words.is_bool, word)
        if value in tags or (value is dict and not exactly):
            tag = self.helper(words.tag_of, word)
            return self.emit(bool, f"icmp eq {tag}, {tags.get(value, layout.DICT)}")
        if value in (int, type, type(None)):
            number = self.helper(words.class_number, word)
            return self.emit(bool, f"icmp eq {number}, {CLASS_NUMBERS[value]}")
        test = words.has_class if issubclass(value, dict) else words.is_object_of
        return self.helper(test, word, self.class_number(cls))

    def escape(self, expression: str, operands: Sequence[Operand]) -> Operand:
        """Has Python evaluate an expression, in which the operands are x0, x1 and so on."""
        names = ", ".join(f"x{i}" for i in range(len(operands)))
        number = self.symbol("expression", f"lambda {names}: {expression}")
        return self.helper(objects.evaluate, number, len(operands), self.array_of(operands))


def _literal(value: float, kind: type) -> str:
    if kind is float:
        return f"0x{float_bits(float(value)):016x}"
    return str(bool(value)).lower() if kind is bool else signed(int(value))
