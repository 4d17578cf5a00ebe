"""Allocation. Cells of one size share a block, whose free ones are linked in a list."""

from __future__ import annotations

from ppl.compiler.watchdog import DEEP
from ppl.machine.core.collector import collect
from ppl.machine.core.intrinsics import (
    apart,
    clear_bytes,
    inline,
    is_constant,
    llvm,
    load,
    load_byte,
    set_state,
    spill_registers,
    state,
    state_address,
    store,
    unlikely,
)
from ppl.machine.core.words import fail
from ppl.machine.layout import (
    ALLOCATED,
    ALLOWANCE,
    BLOCK,
    BLOCK_LINKS,
    BLOCK_LIVE,
    BLOCK_SIZES,
    BLOCKS_RESERVED,
    BLOCKS_USED,
    DEPTH,
    FIRST_FREE,
    FREE_LISTS,
    GRAIN,
    HEAP,
    HEAVY_RECURSION,
    INTERRUPT,
    INTERRUPTED,
    LARGEST,
    MARKS,
    NEXT,
    NEXT_BLOCK,
    NEXT_SPAN,
    OUT_OF_MEMORY,
    PAUSED,
    SPARE,
    STRESSED,
    UNMARKED,
    YOUNG_BLOCKS,
    YOUNG_COUNT,
)

# Cells of up to this many grains come in every size. Larger ones are rounded up.
EXACT_SIZES = 32


@inline
def allocate(words: int) -> int:
    """The address of a cell of zeros."""
    grains = words + 1 >> 1
    if grains > EXACT_SIZES:
        return _allocate_big(grains)
    cell = _take(grains)
    # LLVM drops this where the caller goes on to fill the cell.
    if is_constant(grains):
        clear_bytes(cell, GRAIN * grains)
    else:
        for i in range(grains):
            _clear_grain(cell + GRAIN * i)
    return cell


@llvm(
    "%p = inttoptr i64 %address to ptr", "store volatile <2 x i64> zeroinitializer, ptr %p, align 8"
)
def _clear_grain(address: int) -> None:
    """Volatile, or LLVM would turn a short loop of these into a slower call."""


@inline
def _take(grains: int) -> int:
    free = FREE_LISTS + 2 * grains + FIRST_FREE
    cell = state(free)
    if unlikely(cell == 0):
        cell = refill(grains)
    set_state(free, -load(cell, 0))
    return cell


@apart
def _allocate_big(grains: int) -> int:
    if grains <= LARGEST:
        step = 8
        while step * 8 < grains:
            step *= 2
        grains = (grains + step - 1) // step * step
        clear_bytes(cell := _take(grains), GRAIN * grains)
        return cell
    count = (GRAIN * grains + BLOCK - 1) // BLOCK
    _pay(count * BLOCK)
    first = _free_blocks(count, NEXT_SPAN)
    # Each later block of the cell says how far back its first is.
    for i in range(count):
        store(state(BLOCK_SIZES), first + i, -i if i else count * BLOCK)
    _note_young(first)
    clear_bytes(state(HEAP) + first * BLOCK, count * BLOCK)
    return state(HEAP) + first * BLOCK


@apart
def refill(grains: int) -> int:
    """Link the free cells of another block, and give the first."""
    size, first = GRAIN * grains, 0
    _pay(0)
    while first == 0:
        block = _next_block(FREE_LISTS + 2 * grains, size)
        start, live = state(HEAP) + block * BLOCK, load(state(BLOCK_LIVE), block)
        last = start + (BLOCK // size - 1) * size
        first = _link_unmarked(start, last, size) if live else _link_all(start, last, size)
        set_state(ALLOCATED, state(ALLOCATED) + BLOCK - live)
    if state(STRESSED):
        store(first, 0, 0)
    return first


@inline
def _link_all(start: int, last: int, size: int) -> int:
    cell = start
    while cell < last:
        store(cell, 0, -cell - size)
        cell += size
    store(last, 0, 0)
    return start


@inline
def _link_unmarked(start: int, cell: int, size: int) -> int:
    """Marks have no pattern, so this avoids a branch: a marked cell's link goes to a spare word."""
    first, marks, spare = 0, state(MARKS), state_address() + 8 * SPARE
    while cell >= start:
        is_free = load_byte(marks, cell >> 4) == UNMARKED
        store(_select(is_free, cell, spare), 0, -first)
        first = _select(is_free, cell, first)
        cell -= size
    return first


@llvm("%result = select i1 %test, i64 %yes, i64 %no, !unpredictable !{}")
def _select(test: bool, yes: int, no: int) -> int: ...


def _next_block(free: int, size: int) -> int:
    block = state(free + NEXT) - 1
    if block >= 0:
        set_state(free + NEXT, load(state(BLOCK_LINKS), block))
    else:
        block = _free_blocks(1, NEXT_BLOCK)
        store(state(BLOCK_SIZES), block, size)
    _note_young(block)
    return block


def _note_young(block: int) -> None:
    store(state(YOUNG_BLOCKS), state(YOUNG_COUNT), block)
    set_state(YOUNG_COUNT, state(YOUNG_COUNT) + 1)


@apart
def _free_blocks(count: int, search: int) -> int:
    """The first of `count` free blocks in a row, looking on from where the last search ended."""
    first = end = state(search)
    while end - first < count:
        if end == state(BLOCKS_RESERVED):
            fail(HEAVY_RECURSION if state(DEPTH) > DEEP else OUT_OF_MEMORY, None)
        end += 1
        if load(state(BLOCK_SIZES), end - 1) != 0:
            first = end
    set_state(search, end)
    set_state(BLOCKS_USED, max(state(BLOCKS_USED), end))
    return first


@apart
def _pay(size: int) -> None:
    """All code allocates, so this is also where Ctrl-C is noticed."""
    if state(PAUSED) == 0:
        if state(INTERRUPTED):
            fail(INTERRUPT, None)
        if state(ALLOCATED) + size > state(ALLOWANCE) or state(STRESSED):
            spill_registers()
            collect()
    set_state(ALLOCATED, state(ALLOCATED) + size)
