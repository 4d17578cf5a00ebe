"""What the translator and the linker must agree on."""

from __future__ import annotations

import zlib
from types import FunctionType

from ppl.machine import layout

CLASS_NUMBERS: dict[type, int] = {
    float: layout.FLOAT_CLASS,
    int: layout.INT_CLASS,
    bool: layout.BOOL_CLASS,
    type(None): layout.NONE_CLASS,
    type: layout.TYPE_CLASS,
    str: layout.STR_CLASS,
    list: layout.LIST_CLASS,
    dict: layout.DICT_CLASS,
    tuple: layout.TUPLE_CLASS,
    set: layout.SET_CLASS,
    frozenset: layout.FROZENSET_CLASS,
    FunctionType: layout.FUNCTION_CLASS,
}
SPECIAL_WORDS = {None: layout.NONE, False: layout.FALSE, True: layout.TRUE}


def symbol_name(symbol: object) -> str:
    text = ascii(symbol).encode()
    return f"ppl.{zlib.crc32(text):08x}{zlib.crc32(text[::-1]):08x}"


def signed(word: int) -> str:
    """A word as LLVM writes it."""
    return str((word + 2**63) % 2**64 - 2**63)
