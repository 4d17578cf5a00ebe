"""Allocation, and a mark-and-sweep collector that never moves a cell.

Any word on the stack or in a live cell that points into a cell keeps it alive. So compiled code
need not tell the collector anything, and an address serves as an identity.
"""

from __future__ import annotations

from ppl.compiler.watchdog import DEEP, MAX_RECURSION_BYTES
from ppl.machine.core.intrinsics import (
    apart,
    ask_python,
    clear_bytes,
    inline,
    llvm,
    load,
    load_byte,
    prefetch,
    set_state,
    shift_right,
    spill_registers,
    stack_pointer,
    state,
    state_address,
    store,
    store_byte,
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
    CURSOR,
    DEPTH,
    DROP_HANDLES,
    FREE_LISTS,
    GRAIN,
    HAS_HANDLES,
    HEAP,
    HEAVY_RECURSION,
    INTERRUPT,
    INTERRUPTED,
    LARGEST,
    LIMIT,
    MARK_STACK,
    MARKS,
    NEXT,
    NEXT_BLOCK,
    NEXT_SPAN,
    OUT_OF_MEMORY,
    PAUSED,
    PAYLOAD,
    PIN_COUNT,
    PINS,
    ROOTS,
    SEARCH,
    STACK_BASE,
    STRESSED,
    STRING,
    TAG_SHIFT,
)

# Cells of up to this many grains come in every size. Larger ones are rounded up.
EXACT_SIZES = 32
# Between collections, a program may allocate this many bytes, or twice what was live if that is
# more. The first keeps short-lived cells in the processor's cache; the second bounds marking.
LEAST_ALLOWANCE = 2 << 20


@inline
def allocate(words: int) -> int:
    """The address of a cell of zeros."""
    grains = words + 1 >> 1
    if grains > EXACT_SIZES:
        return _allocate_big(grains)
    return _take(grains)


@inline
def _take(grains: int) -> int:
    free = FREE_LISTS + 4 * grains
    cell = state(free + CURSOR)
    if unlikely(cell + GRAIN * grains > state(free + LIMIT)):
        return _refill(grains)
    set_state(free + CURSOR, cell + GRAIN * grains)
    return cell


@apart
def _allocate_big(grains: int) -> int:
    if grains <= LARGEST:
        step = 8
        while step * 8 < grains:
            step *= 2
        return _take((grains + step - 1) // step * step)
    count = (GRAIN * grains + BLOCK - 1) // BLOCK
    _pay(count * BLOCK)
    first = _free_blocks(count, NEXT_SPAN)
    # Each later block of the cell says how far back its first is.
    for i in range(count):
        store(state(BLOCK_SIZES), first + i, -i if i else count * BLOCK)
    clear_bytes(state(HEAP) + first * BLOCK, count * BLOCK)
    return state(HEAP) + first * BLOCK


@apart
def _refill(grains: int) -> int:
    """Find the next stretch of free cells of one size, and take its first."""
    free, size = FREE_LISTS + 4 * grains, GRAIN * grains
    _pay(0)
    start = end = 0
    while start == end:
        if state(free + SEARCH) == 0:
            set_state(free + SEARCH, _next_block(free, size))
        start = state(free + SEARCH)
        block = start - (start - state(HEAP)) % BLOCK
        last = block + BLOCK // size * size
        if load(state(BLOCK_LIVE), (block - state(HEAP)) // BLOCK) == 0:
            end = last
        else:
            while start < last and is_marked(start):
                start += size
            end = start
            while end < last and not is_marked(end):
                end += size
        set_state(free + SEARCH, 0 if end == last else end)
    if state(STRESSED):
        end = start + size
    clear_bytes(start, end - start)
    set_state(ALLOCATED, state(ALLOCATED) + end - start)
    set_state(free + CURSOR, start + size)
    set_state(free + LIMIT, end)
    return start


def _next_block(free: int, size: int) -> int:
    block = state(free + NEXT) - 1
    if block >= 0:
        set_state(free + NEXT, load(state(BLOCK_LINKS), block))
    else:
        block = _free_blocks(1, NEXT_BLOCK)
        store(state(BLOCK_SIZES), block, size)
    return state(HEAP) + block * BLOCK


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


def is_marked(cell: int) -> bool:
    return load_byte(state(MARKS), (cell - state(HEAP)) // GRAIN) != 0


@apart
def collect() -> None:
    blocks, top = state(BLOCKS_USED), stack_pointer()
    clear_bytes(state(MARKS), blocks * (BLOCK // GRAIN))
    clear_bytes(state(BLOCK_LIVE), 8 * blocks)
    _mark_from(state_address(), 8 * ROOTS)
    _mark_from(state(PINS), 8 * state(PIN_COUNT))
    _mark_from(top, state(STACK_BASE) - top)
    if state(HAS_HANDLES):
        ask_python(DROP_HANDLES, 0, 0, 0)
    live = _sweep()
    spare = (state(BLOCKS_RESERVED) * BLOCK - live) // 2
    if spare < state(BLOCKS_RESERVED) * BLOCK // 16 or live > MAX_RECURSION_BYTES:
        if state(DEPTH) > DEEP:
            fail(HEAVY_RECURSION, None)
        if spare < state(BLOCKS_RESERVED) * BLOCK // 16:
            fail(OUT_OF_MEMORY, None)
    allowance = 2 * (live + state(STACK_BASE) - top)
    set_state(ALLOCATED, 0)
    set_state(ALLOWANCE, max(LEAST_ALLOWANCE, min(allowance, spare, live // 2 + (1 << 28))))


@llvm("%result = urem i64 %offset, %size")
def _past_start(offset: int, size: int) -> int: ...


@apart
def _mark_from(start: int, size: int) -> None:
    """Mark every cell that can be reached from the words in some bytes."""
    heap, extent = state(HEAP), state(BLOCKS_USED) * BLOCK
    sizes, marks, live = state(BLOCK_SIZES), state(MARKS), state(BLOCK_LIVE)
    waiting, count, done = state(MARK_STACK), 0, 0
    while True:
        for i in range(size >> 3):
            word = load(start, i)
            tag, offset = shift_right(word, TAG_SHIFT), (word & PAYLOAD) - heap
            if (tag != 0 and tag < STRING) or offset < 0 or offset >= extent:
                continue
            block = shift_right(offset, 15)
            if load(sizes, block) < 0:
                block += load(sizes, block)
            cell_size = load(sizes, block)
            if cell_size == 0:
                continue
            offset -= _past_start(offset - block * BLOCK, cell_size)
            if load_byte(marks, offset >> 4) == 0:
                store_byte(marks, offset >> 4, 1)
                store(live, block, load(live, block) + cell_size)
                store(waiting, count, offset)
                count += 1
        if done == count:
            return
        # First in, first out, so that each cell can be fetched from memory ahead of its turn.
        prefetch(heap + load(waiting, min(done + 12, count - 1)))
        offset = load(waiting, done)
        done += 1
        start, size = heap + offset, load(sizes, shift_right(offset, 15))


def _sweep() -> int:
    """Free the empty blocks, queue those with room, and count the bytes that are live."""
    clear_bytes(state_address() + 8 * FREE_LISTS, 32 * (LARGEST + 1))
    sizes, total = state(BLOCK_SIZES), 0
    for block in range(state(BLOCKS_USED)):
        size, live = load(sizes, block), load(state(BLOCK_LIVE), block)
        total += live
        if (load(sizes, block + size) if size < 0 else live) == 0:
            store(sizes, block, 0)
        elif 0 < size <= GRAIN * LARGEST and 2 * live < BLOCK:
            free = FREE_LISTS + 4 * (size // GRAIN)
            store(state(BLOCK_LINKS), block, state(free + NEXT))
            set_state(free + NEXT, block + 1)
    set_state(NEXT_BLOCK, 0)
    set_state(NEXT_SPAN, 0)
    return total
