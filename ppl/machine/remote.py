"""Python's handle on an object that stays on the machine, such as a sampler."""

from __future__ import annotations

from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any

from ppl.machine import layout, memory
from ppl.machine.core import entries
from ppl.machine.linker import LINKER

if TYPE_CHECKING:
    from ppl.machine.process import Machine


class Remote:
    """It has the object's fields and methods. What they give is copied to Python."""

    machine: Machine
    word: int

    def __init__(self, machine: Machine, word: int) -> None:
        vars(self).update(machine=machine, word=word, _pin=machine.pin(word))

    def __del__(self) -> None:
        self.machine.unpin(vars(self)["_pin"])

    def __getattr__(self, name: str) -> Any:
        cls = LINKER.class_of(memory.load(self.word & layout.PAYLOAD) & layout.CLASS_MASK)
        if type(getattr(cls, name, None)) is FunctionType:
            return partial(self.machine.call, entries.call_method, LINKER.slot("call", name), self)
        if name.startswith("__"):
            raise AttributeError(name)
        return self.machine.call(entries.get_attribute, self, LINKER.slot("get", name))

    def __setattr__(self, name: str, value: Any) -> None:
        self.machine.call(entries.set_attribute, self, LINKER.slot("set", name), value)


class RemoteCache(Remote):
    """Both sides keep what passes through it, so a later change on one must reach the other."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        slot = LINKER.slot("call", name)
        return partial(self.machine.call_keeping_twins, entries.call_method, slot, self)
