"""Kernels: the samplers' inner loops, written in plain Python and compiled (see `translate`).

They know nothing of any model, so their machine code is made once and kept on disk.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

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
