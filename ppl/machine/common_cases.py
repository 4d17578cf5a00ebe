"""What a compiled program does for itself: the commonest case of each operation.

Every other case is left to `core/support.py`, or to the function that the interpreter would call.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ppl.machine import layout, memory
from ppl.machine.core import heap, support
from ppl.machine.instructions import FALSE, MISSING, TRUE, Instructions
from ppl.machine.linker import LINKER
from ppl.machine.subset.names import signed

ARITHMETIC = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
TESTS = {"<": "olt", "<=": "ole", ">": "ogt", ">=": "oge", "==": "oeq", "===": "oeq"}


class CommonCases(Instructions):
    def __init__(self) -> None:
        super().__init__()
        # The words that are known to be true or false.
        self._booleans = {TRUE, FALSE}

    def _tag(self, word: str) -> str:
        return self.emit(f"lshr i64 {word}, {layout.TAG_SHIFT}")

    def _cell_tagged(self, word: str, tag: int, otherwise: str) -> str:
        self.leave_if(self.emit(f"icmp ne i64 {self._tag(word)}, {tag}"), otherwise)
        return self.cell(word)

    def _size(self, cell: str) -> str:
        return self.emit(f"lshr i64 {self.load(cell, 0)}, {layout.LENGTH_SHIFT}")

    # Making values

    def _new(self, tag: int, count: int, contents: Callable[[str], Sequence[int | str]]) -> str:
        """A cell of `count` words. `contents` gives them, from its address."""
        grains = (count + 1) // 2
        if grains > heap.EXACT_SIZES:
            address = self.support(heap.allocate, str(count))
        else:
            free = layout.FREE_LISTS + 2 * grains + layout.FIRST_FREE

            def first_free(otherwise: str) -> str:
                self.leave_if(
                    self.emit(f"icmp eq i64 {(cell := self.load('%m', free))}, 0"), otherwise
                )
                return cell

            address = self.usually(first_free, partial(self.support, heap.refill, str(grains)))
            self.store("%m", free, self.emit(f"sub i64 0, {self.load(self.pointer(address), 0)}"))
        cell = self.pointer(address)
        for index, word in enumerate([*contents(address), 0][: 2 * grains]):
            self.store(cell, index, word)
        return self.emit(f"or i64 {address}, {signed(memory.tagged(tag, 0))}")

    def _inside(self, address: str, index: int) -> str:
        return self.emit(f"add i64 {address}, {8 * index}")

    def new_tuple(self, *items: str) -> str:
        words: list[int | str] = [memory.header(layout.TUPLE_CLASS, len(items)), 0, *items]
        return self._new(layout.OBJECT, len(words), lambda _: words)

    def new_array(self, items: list[str]) -> str:
        header, room = memory.header(layout.LIST_CLASS, len(items)), len(items) | 1
        return self._new(
            layout.LIST,
            layout.OWN_ITEMS + len(items),
            lambda address: [header, self._inside(address, layout.OWN_ITEMS), room, *items],
        )

    def new_record(self, keys: list[str], values: list[str]) -> str:
        header = memory.header(layout.DICT_CLASS | layout.INTERNED, len(keys))
        shape, own = LINKER.shape(tuple(keys)), layout.OWN_VALUES
        return self._new(
            layout.DICT,
            own + len(keys),
            lambda address: [header, shape, self._inside(address, own), len(keys), 0, 0, *values],
        )

    def new_closure(self, descriptor: int, captured: list[str]) -> str:
        header, count = memory.header(layout.FUNCTION_CLASS, len(captured)), 2 + len(captured)
        return self._new(layout.FUNCTION, count, lambda _: [header, descriptor, *captured])

    # Calls

    def call(self, callee: str, count: str, args: str) -> str:
        """Each call has its own jump, whose target the processor can then foresee."""
        if callee.startswith("%"):
            is_function = self.emit(f"icmp eq i64 {self._tag(callee)}, {layout.FUNCTION}")
            entered = self.emit(f"select i1 {is_function}, i64 {callee}, i64 {LINKER.other_callee}")
            descriptor: int | str = self.load(self.cell(entered), layout.DESCRIPTOR)
        elif int(callee) % 2**64 >> layout.TAG_SHIFT == layout.FUNCTION:
            descriptor = memory.load(int(callee) & layout.PAYLOAD, layout.DESCRIPTOR)
        else:
            descriptor = memory.load(LINKER.other_callee, layout.DESCRIPTOR)
        code = self.load(self.pointer(descriptor), layout.CODE)
        return self.call_checked(code, callee, count, args)

    def constant(self, number: int) -> str:
        """A Python object, which each machine converts when it first needs it."""

        def converted(otherwise: str) -> str:
            entry = self.load(self.pointer(self.load("%m", layout.CONSTANTS)), number)
            self.leave_if(self.emit(f"icmp eq i64 {entry}, 0"), otherwise)
            return self.emit(f"xor i64 {entry}, {MISSING}")

        return self.usually(converted, partial(self.support, support.constant, str(number)))

    # Reading

    def field(self, owner: str, name: str) -> str:
        """It tries the position at which this same read last found the field."""
        hint = LINKER.cell(0)

        def where_it_was(otherwise: str) -> str:
            cell = self._cell_tagged(owner, layout.DICT, otherwise)
            position = self.load(self.pointer(hint), 0)
            used = self.load(cell, layout.USED)
            self.leave_if(self.emit(f"icmp uge i64 {position}, {used}"), otherwise)
            key = self.load(self.pointer(self.load(cell, layout.KEYS)), position)
            self.leave_if(self.emit(f"icmp ne i64 {key}, {name}"), otherwise)
            return self.load(self.pointer(self.load(cell, layout.VALUES)), position)

        return self.usually(
            where_it_was, partial(self.support, support.field, owner, name, str(hint))
        )

    def item(self, owner: str, key: str) -> str:
        def of_array(otherwise: str) -> str:
            cell, number = self._cell_tagged(owner, layout.LIST, otherwise), self._number(key)
            position = self.emit(f"freeze i64 {self.emit(f'fptosi double {number} to i64')}")
            whole = self.emit(f"sitofp i64 {position} to double")
            self.leave_if(self.emit(f"fcmp une double {whole}, {number}"), otherwise)
            self.leave_if(self.emit(f"icmp uge i64 {position}, {self._size(cell)}"), otherwise)
            return self.load(self.pointer(self.load(cell, layout.ITEMS)), position)

        return self.usually(of_array, partial(self.support, support.index, owner, key))

    def length(self, owner: str, name: str) -> str:
        def of_array(otherwise: str) -> str:
            size = self._size(self._cell_tagged(owner, layout.LIST, otherwise))
            return self._word(self.emit(f"sitofp i64 {size} to double"))

        return self.usually(of_array, partial(self.support, support.index, owner, name))

    # Numbers and tests

    def _number(self, word: str) -> str:
        return self.emit(f"bitcast i64 {word} to double")

    def _word(self, number: str) -> str:
        return self.emit(f"bitcast double {number} to i64")

    def boolean(self, test: str) -> str:
        return self._known_boolean(
            self.emit(f"or i64 {self.emit(f'zext i1 {test} to i64')}, {FALSE}")
        )

    def _known_boolean(self, word: str) -> str:
        self._booleans.add(word)
        return word

    def truth(self, word: str) -> str:
        def of_boolean(otherwise: str) -> str:
            self.leave_if(
                self.emit(f"icmp ne i64 {self.emit(f'or i64 {word}, 1')}, {TRUE}"), otherwise
            )
            return word

        if word not in self._booleans:
            word = self.usually(of_boolean, partial(self.support, support.truth, word))
        return self.emit(f"trunc i64 {word} to i1")

    def on_numbers(self, sign: str, a: str, b: str, in_general: Callable[[], str]) -> str:
        """Any word that is not a number is a NaN, so one test finds all the other cases."""

        def quickly(otherwise: str) -> str:
            x, y = self._number(a), self._number(b)
            self.leave_if(self.emit(f"fcmp uno double {x}, {y}"), otherwise)
            if sign in TESTS:
                return self.boolean(self.emit(f"fcmp {TESTS[sign]} double {x}, {y}"))
            return self._word(self.emit(f"{ARITHMETIC[sign]} double {x}, {y}"))

        result = self.usually(quickly, in_general)
        return self._known_boolean(result) if sign in TESTS else result

    def is_text(self, word: str, text: str, in_general: Callable[[], str]) -> str:
        """Whether a value equals a constant string, as no other interned one does."""

        def of_interned(otherwise: str) -> str:
            header = self.load(self._cell_tagged(word, layout.STRING, otherwise), 0)
            flag = self.emit(f"and i64 {header}, {layout.INTERNED}")
            self.leave_if(self.emit(f"icmp eq i64 {flag}, 0"), otherwise)
            return self.is_word(word, text)

        return self._known_boolean(self.usually(of_interned, in_general))

    def is_word(self, word: str, other: str) -> str:
        return self.boolean(self.emit(f"icmp eq i64 {word}, {other}"))
