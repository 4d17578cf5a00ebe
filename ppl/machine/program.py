"""A program's functions on the machine: which are known, and compiling those that are called."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ppl.compiler.core import Block, Lambda, Var, in_order, uses
from ppl.compiler.emit import Fragment, function_code, lambda_named
from ppl.machine import layout, memory
from ppl.machine.linker import LINKER
from ppl.machine.subset.classes import fields_of
from ppl.machine.writer import Writer
from ppl.native.code import jit
from ppl.runtime.calls import Step
from ppl.runtime.values import Function


def program_of(namespace: dict[str, Any]) -> Program:
    with jit.LOCK:
        return namespace.get("__machine__") or namespace.setdefault(
            "__machine__", Program(namespace)
        )


class Program:
    """It lives as long as the namespace that its code was lowered into."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self._descriptors: dict[str, int] = {}
        self.functions: dict[int, tuple[str, Lambda]] = {}
        self._fragments: dict[tuple[Block, int, tuple[Var, ...]], int] = {}
        # For each fragment's Step, the function that runs it.
        self.runs: dict[int, int] = {}
        # The Python object for each static word that was made here.
        self.objects: dict[int, object] = {}
        self._numbers: dict[object, int] = {}
        self._constants: dict[int, Callable[[], object]] = {}
        # Descriptors without code. Fragments wait apart, since many programs never resume one.
        self._waiting: dict[int, Lambda] = {}
        self._waiting_fragments: dict[int, Fragment] = {}
        # Those whose code was made in haste, as all is at first.
        self._hasty: dict[int, Lambda | Fragment] = {}

    def descriptor(self, name: str, node: Lambda | None = None) -> int:
        if name not in self._descriptors:
            descriptor = self._descriptors[name] = LINKER.descriptor(name, is_program=True)
            node = node or lambda_named(self.namespace, name)
            self.functions[descriptor], self._waiting[descriptor] = (name, node), node
            LINKER.owners[descriptor] = self
        return self._descriptors[name]

    def captured(self, descriptor: int) -> list[Var]:
        return in_order(set(uses(self.functions[descriptor][1])))

    def blank_function(self, descriptor: int) -> Function:
        """The interpreter's form of a function, with empty cells for its free variables."""
        return function_code(self.namespace, *self.functions[descriptor])

    def fragment(self, fragment: Fragment) -> int:
        """The word of a Step that does what the fragment does."""
        key = fragment.block, fragment.start, tuple(fragment.saved)
        if key not in self._fragments:
            descriptor = LINKER.descriptor("fragment")
            self._waiting_fragments[descriptor], LINKER.owners[descriptor] = fragment, self
            run = memory.tagged(layout.FUNCTION, LINKER.cell(layout.FUNCTION_CLASS, descriptor))
            fields = {"run": run, "ignores_result": LINKER.immediate(fragment.ignores_result) or 0}
            cell = LINKER.cell(
                LINKER.class_number(Step), *[fields[name] for name in fields_of(Step)]
            )
            self._fragments[key] = step = self._keep(cell, fragment)
            self.runs[step] = run
        return self._fragments[key]

    def _keep(self, cell: int, original: object) -> int:
        word = memory.tagged(layout.OBJECT, cell)
        self.objects[word], LINKER.owners[word] = original, self
        return word

    def constant_number(self, key: object, find: Callable[[], object]) -> int:
        if key not in self._numbers:
            self._numbers[key] = LINKER.new_constant(self)
            self._constants[self._numbers[key]] = find
        return self._numbers[key]

    def constant(self, number: int) -> object:
        return self._constants[number]()

    def compile(self, descriptor: int) -> None:
        """Compile a function with all others that are waiting, which saves LLVM's set-up."""
        texts: dict[int, str] = {}
        if descriptor in self._waiting_fragments:
            self._write(self._waiting_fragments, texts)
        if texts or descriptor in self._waiting:
            self._write(self._waiting, texts)
        if not texts:
            return  # Another chain's machine has just asked for it.
        self._load(texts, effort=0)

    def optimise(self, descriptor: int) -> None:
        """Compile a function again, with care, now that it has been called often."""
        if (part := self._hasty.pop(descriptor, None)) is not None:
            self._load({descriptor: self._text(descriptor, part, is_hasty=False)}, effort=1)

    def _load(self, texts: dict[int, str], effort: int) -> None:
        code = jit.assemble("\n".join(texts.values()), optimise=False, effort=effort)
        names = [_name(each, is_hasty=not effort) for each in texts]
        for each, address in zip(texts, jit.load(code, names), strict=True):
            memory.store(each, layout.CODE, address)
            # Not sooner, or Ctrl-C could leave it with no code and no way to get any.
            self._waiting.pop(each, None)
            self._waiting_fragments.pop(each, None)

    def _write(
        self, waiting: dict[int, Lambda] | dict[int, Fragment], texts: dict[int, str]
    ) -> None:
        """Writing one function adds those inside it to the waiting ones."""
        while unwritten := [(each, part) for each, part in waiting.items() if each not in texts]:
            for each, part in unwritten:
                texts[each], self._hasty[each] = self._text(each, part, is_hasty=True), part

    def _text(self, descriptor: int, part: Lambda | Fragment, is_hasty: bool) -> str:
        writer = Writer(self, _name(descriptor, is_hasty))
        if is_hasty:
            writer.count_calls(descriptor)
        if isinstance(part, Fragment):
            return writer.fragment(part)
        return writer.function(part, self.captured(descriptor))


def _name(descriptor: int, is_hasty: bool) -> str:
    return f"{'code' if is_hasty else 'code_optimised'}{descriptor}"
