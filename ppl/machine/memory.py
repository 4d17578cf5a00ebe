"""Python's view of the machine's memory, by address."""

from __future__ import annotations

import ctypes
import mmap
import os
from array import array
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter

from ppl.machine import layout

BYTES = memoryview((ctypes.c_char * (1 << 48)).from_address(8)).cast("B")
# Word i lies at address 8 * (i + 1), since a view cannot start at address 0.
_WORDS, _FLOATS = BYTES.cast("Q"), BYTES.cast("d")


def load(address: int, index: int = 0) -> int:
    return _WORDS[(address >> 3) + index - 1]


def store(address: int, index: int, word: int) -> None:
    _WORDS[(address >> 3) + index - 1] = word


def load_words(address: int, count: int) -> list[int]:
    return _WORDS[(address >> 3) - 1 : (address >> 3) - 1 + count].tolist()


def reader(places: Sequence[tuple[int, int]]) -> Callable[[], tuple[int, ...]]:
    """Loads the words at several addresses and indices in one call."""
    return partial(itemgetter(*[(address >> 3) + index - 1 for address, index in places]), _WORDS)


def load_floats(address: int, count: int) -> list[float]:
    return _FLOATS[(address >> 3) - 1 : (address >> 3) - 1 + count].tolist()  # type: ignore[return-value]


def store_words(address: int, words: Sequence[int]) -> None:
    _WORDS[(address >> 3) - 1 : (address >> 3) - 1 + len(words)] = array("Q", words)


def load_bytes(address: int, size: int) -> memoryview:
    return BYTES[address - 8 : address - 8 + size]


def store_bytes(address: int, content: bytes) -> None:
    BYTES[address - 8 : address - 8 + len(content)] = content


def tagged(tag: int, address: int) -> int:
    return tag << layout.TAG_SHIFT | address


def header(number: int, length: int = 0) -> int:
    return length << layout.LENGTH_SHIFT | number


def string_contents(text: str) -> tuple[int, bytes]:
    """How many words a string's cell takes, and its characters."""
    return layout.CONTENTS + (len(text) + 1) // 2, text.encode("utf-32-le", "surrogatepass")


def fill_string(cell: int, text: str, characters: bytes) -> int:
    store(cell, 0, header(layout.STR_CLASS, len(text)))
    store_bytes(cell + 8 * layout.CONTENTS, characters)
    return tagged(layout.STRING, cell)


class Region:
    """Zeroed memory, of which the system provides only the pages that are touched."""

    def __init__(self, size: int) -> None:
        flags = mmap.MAP_PRIVATE | getattr(
            mmap, "MAP_NORESERVE", 0x4000 * (os.uname()[0] == "Linux")
        )
        self.pages = mmap.mmap(-1, size, flags)
        self.size = size
        self.address = self._next = ctypes.addressof(ctypes.c_char.from_buffer(self.pages))

    def take(self, size: int, alignment: int = 16) -> int:
        address = -(-self._next // alignment) * alignment
        if address + size > self.address + self.size:
            raise MemoryError
        self._next = address + size
        return address
