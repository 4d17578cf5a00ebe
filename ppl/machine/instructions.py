"""The LLVM text of one of a program's functions: its blocks, and its calls of the runtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ppl.machine import layout
from ppl.machine.core import support
from ppl.machine.linker import LINKER
from ppl.machine.subset.builder import UNLIKELY
from ppl.machine.subset.names import signed

NONE, MISSING, FALSE, TRUE, RAISED = map(
    signed, (layout.NONE, layout.MISSING, layout.FALSE, layout.TRUE, layout.RAISED)
)


class Instructions:
    def __init__(self) -> None:
        self.lines: list[str] = []
        # The function's address, and the part of the program that is being written.
        self.at, self.span = "", NONE
        # Where an exception goes from here, and the blocks that it may go to.
        self.handler = "raise"
        self.landings: list[str] = []
        self._count, self._label, self._most_arguments = 0, "entry", 1

    def text(self, name: str, result: str, on_leaving: Sequence[str] = ()) -> str:
        """The whole function. An exception that passes through it is told where it was."""
        self.lines += [*on_leaving, f"ret i64 {result}", *self.landings, "raise:", *on_leaving]
        self.call_code(LINKER.helper(support.locate), self.at, self.load("%span", 0))
        head = f"define i64 @{name}(ptr %m, i64 %closure, i64 %count, ptr %args) nounwind {{"
        room = [f"%buffer = alloca [{self._most_arguments + 1} x i64]", "%span = alloca i64"]
        return "\n".join([head, "entry:", *room, *self.lines, f"ret i64 {RAISED}", "}"])

    # Blocks

    def fresh(self) -> str:
        self._count += 1
        return f"x{self._count}"

    def emit(self, instruction: str) -> str:
        self.lines.append(f"%{(name := self.fresh())} = {instruction}")
        return f"%{name}"

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self._label = label

    def leave_if(self, test: str, label: str) -> None:
        """For a test that seldom holds."""
        self.lines.append(
            f"br i1 {test}, label %{label}, label %{(after := self.fresh())}{UNLIKELY}"
        )
        self.start(after)

    def either(self, test: str, yes: Callable[[], str], no: Callable[[], str]) -> str:
        labels = self.fresh(), self.fresh()
        self.lines.append(f"br i1 {test}, label %{labels[0]}, label %{labels[1]}")
        self.start(labels[0])
        return self._join(yes(), labels[1], no)

    def usually(self, quickly: Callable[[str], str], otherwise: Callable[[], str]) -> str:
        """`quickly` is given a label, for which it leaves if the case is not a common one."""
        return self._join(quickly(label := self.fresh()), label, otherwise)

    def _join(self, first: str, label: str, second: Callable[[], str]) -> str:
        after, incoming = self.fresh(), f"[{first}, %{self._label}]"
        self.lines.append(f"br label %{after}")
        self.start(label)
        incoming += f", [{second()}, %{self._label}]"
        self.lines.append(f"br label %{after}")
        self.start(after)
        return self.emit(f"phi i64 {incoming}")

    # Memory

    def element(self, base: str, index: int | str) -> str:
        return self.emit(f"getelementptr i64, ptr {base}, i64 {index}") if index else base

    def load(self, base: str, index: int | str) -> str:
        return self.emit(f"load i64, ptr {self.element(base, index)}")

    def store(self, base: str, index: int, word: int | str) -> None:
        self.lines.append(f"store i64 {word}, ptr {self.element(base, index)}")

    def pointer(self, address: int | str) -> str:
        return self.emit(f"inttoptr i64 {address} to ptr")

    def cell(self, word: str) -> str:
        return self.pointer(self.emit(f"and i64 {word}, {layout.PAYLOAD}"))

    def address(self, pointer: str) -> str:
        return self.emit(f"ptrtoint ptr {pointer} to i64")

    def buffer(self, words: Sequence[str | None]) -> tuple[str, str]:
        """How many words there are, and their address."""
        self._most_arguments = max(self._most_arguments, len(words))
        for position, word in enumerate(words):
            if word is not None:
                self.store("%buffer", position, word)
        return str(len(words)), self.address("%buffer")

    # Calls

    def call_code(self, code: int | str, *args: str) -> str:
        given = ", ".join(["ptr %m", *(f"i64 {arg}" for arg in args)])
        return self.emit(f"call i64 {self.pointer(code)}({given})")

    def call_checked(self, code: int | str, *args: str) -> str:
        """A call that may raise an exception."""
        self.store("%span", 0, self.span)
        word = self.call_code(code, *args)
        self.leave_if(self.emit(f"icmp eq i64 {word}, {RAISED}"), self.handler)
        return word

    def support(self, function: Callable[..., Any], *args: str) -> str:
        return self.call_checked(LINKER.helper(function), *args)
