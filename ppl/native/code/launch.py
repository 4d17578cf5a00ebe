"""Compiles kernels, keeps their machine code on disk, and calls it."""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ppl.disk_cache import cached
from ppl.native.code.kernel import Generator, Struct, is_kernel


def call(function: Callable[..., Any], subject: Struct) -> None:
    """Run a kernel of one Struct as machine code, with Python's lock released."""
    packed: dict[Struct, Any] = {}
    _entry(function)(_pack(subject, packed))
    for record, buffer in packed.items():
        layout, fields = _layout(type(record).__name__)
        for (name, is_number), value in zip(fields, layout.unpack(buffer), strict=True):
            if is_number:
                setattr(record, name, value)


def prepare(function: Callable[..., Any]) -> None:
    """Compile or load a kernel now, so that its first call is like any other."""
    _entry(function)


def _pack(value: Any, packed: dict[Struct, Any]) -> int:
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous and value.itemsize == 8
        return value.__array_interface__["data"][0]
    if isinstance(value, Generator):
        return value.bit_generator.ctypes.bit_generator.value
    if not isinstance(value, Struct):
        return address_of(value) if value else 0
    if value not in packed:
        layout, fields = _layout(type(value).__name__)
        words = [
            getattr(value, name) if is_number else _pack(getattr(value, name), packed)
            for name, is_number in fields
        ]
        packed[value] = ctypes.create_string_buffer(layout.pack(*words), layout.size)
    return ctypes.addressof(packed[value])


@cache
def _layout(name: str) -> tuple[struct.Struct, list[tuple[str, bool]]]:
    """How to pack a Struct, and whether each field is a number or else an address."""
    kinds = Struct.named[name].__annotations__
    layout = struct.Struct("".join("d" if kind == "float" else "q" for kind in kinds.values()))
    return layout, [(field, kind in ("int", "float")) for field, kind in kinds.items()]


@cache
def _entry(function: Callable[..., Any]) -> Callable[[int], None]:
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address_of(function))


def address_of(function: Callable[..., Any]) -> int:
    return _addresses(function.__module__)[function.__name__]


@cache
def _addresses(module: str) -> dict[str, int]:
    """The machine code of the kernels that a module lists in ENTRIES."""
    from ppl.native.code import jit

    entries = sys.modules[module].ENTRIES

    def build() -> bytes:
        from ppl.native.code.translate import translate

        return jit.assemble(translate(entries), optimise=True)

    folder = os.path.dirname(__file__)
    files = {os.path.join(folder, f"{name}.py") for name in ("launch", "jit", "text", "translate")}
    with jit.LOCK:
        recipe = repr(jit.host()).encode()
    for source in sorted(_sources(module)):
        contents = vars(sys.modules[source])
        files.add(contents["__file__"])
        # Constants are compiled in, wherever they were imported from.
        constants = {name: x for name, x in contents.items() if type(x) in (int, float)}
        recipe += repr(constants).encode()
    for path in sorted(files):
        with open(path, "rb") as file:
            recipe += file.read()
    names = [entry.__name__ for entry in entries]
    code = cached(module, recipe, build)
    return dict(zip(names, jit.load(code, [f"kernel_{name}" for name in names]), strict=True))


def _sources(module: str) -> set[str]:
    """A module, and those of the kernels and Structs that it imports."""
    contents = vars(sys.modules[module]).values()
    used = [x for x in contents if is_kernel(x) or (isinstance(x, type) and issubclass(x, Struct))]
    imported = {x.__module__ for x in used} - {module, Struct.__module__}
    return {module}.union(*map(_sources, imported))
