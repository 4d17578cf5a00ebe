"""Kernels: the samplers' inner loops, written in plain Python and compiled (see `translate`).

They know nothing of any model, so their machine code is made once and kept on disk.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, TypeVar

import numpy as np

from ppl.disk_cache import cached

F = TypeVar("F", bound=Callable[..., Any])
# Contiguous arrays of float64 and int64.
Floats = np.ndarray
Ints = np.ndarray
Generator = np.random.Generator
# A kernel that returns a float, held in a field.
Routine = Any


def kernel(function: F) -> F:
    function.is_kernel = True  # type: ignore[attr-defined]
    return function


def is_kernel(value: Any) -> bool:
    return getattr(value, "is_kernel", False) is True


def invoke(address: int, *args: Any) -> float:
    """In a kernel, calls the machine code at an address."""
    raise NotImplementedError("only compiled kernels can call machine code")


class Struct:
    """A record that kernels share with Python. Its annotations are its fields."""

    named: ClassVar[dict[str, type[Struct]]] = {}

    def __init_subclass__(cls) -> None:
        Struct.named[cls.__name__] = cls

    def __init__(self, **fields: Any) -> None:
        zeros = {"int": 0, "float": 0.0}
        defaults = {
            k: zeros[kind] for k, kind in type(self).__annotations__.items() if kind in zeros
        }
        vars(self).update(defaults, **fields)


def call(function: Callable[..., Any], subject: Struct) -> None:
    """Run a kernel of one Struct as machine code, with Python's lock released."""
    packed: dict[Struct, tuple[struct.Struct, Any]] = {}
    _entry(function)(_pack(subject, packed))
    for record, (layout, buffer) in packed.items():
        fields = type(record).__annotations__
        for (name, kind), value in zip(fields.items(), layout.unpack(buffer), strict=True):
            if kind in ("int", "float"):
                setattr(record, name, value)


def prepare(function: Callable[..., Any]) -> None:
    """Compile or load a kernel now, so that its first call is like any other."""
    _entry(function)


def _pack(value: Any, packed: dict[Struct, tuple[struct.Struct, Any]]) -> int:
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous and value.itemsize == 8
        return value.__array_interface__["data"][0]
    if isinstance(value, Generator):
        return value.bit_generator.ctypes.bit_generator.value
    if not isinstance(value, Struct):
        return _addresses(value.__module__)[value.__name__] if value else 0
    if value not in packed:
        fields = type(value).__annotations__
        layout = struct.Struct("".join("d" if kind == "float" else "q" for kind in fields.values()))
        words = [
            getattr(value, name)
            if kind in ("int", "float")
            else _pack(getattr(value, name), packed)
            for name, kind in fields.items()
        ]
        packed[value] = layout, ctypes.create_string_buffer(layout.pack(*words), layout.size)
    return ctypes.addressof(packed[value][1])


@cache
def _entry(function: Callable[..., Any]) -> Callable[[int], None]:
    address = _addresses(function.__module__)[function.__name__]
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)


@cache
def _addresses(module: str) -> dict[str, int]:
    """The machine code of the kernels that a module lists in ENTRIES."""
    from ppl.native.code import jit

    entries = sys.modules[module].ENTRIES

    def build() -> bytes:
        from ppl.native.code.translate import translate

        return jit.assemble(translate(entries), optimise=True)

    files = {__file__, jit.__file__, os.path.join(os.path.dirname(__file__), "translate.py")}
    with jit.LOCK:
        recipe = repr(jit.host()).encode()
    for path in sorted(files | _sources(module), key=os.path.basename):
        with open(path, "rb") as file:
            recipe += file.read()
    names = [entry.__name__ for entry in entries]
    code = cached(module, recipe, build)
    return dict(zip(names, jit.load(code, [f"kernel_{name}" for name in names]), strict=True))


def _sources(module: str) -> set[str]:
    """The files of a module and of the kernels that it imports."""
    contents = vars(sys.modules[module])
    others = {value.__module__ for value in contents.values() if is_kernel(value)} - {module}
    return {contents["__file__"]}.union(*map(_sources, others))
