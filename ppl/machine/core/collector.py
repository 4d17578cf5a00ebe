"""A generational mark-and-sweep collector that never moves a cell.

Any word on the stack or in a live cell that points into a cell keeps it alive. So compiled code
need not say which words are pointers, and an address serves as an identity.

A cell that survives a collection is *old*, and stays marked until the next full one. The others
look only at the young cells, so they must be told of each old cell that may have come to point to
one. `words.write` does that.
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
    stack_pointer,
    state,
    state_address,
    store,
    store_byte,
)
from ppl.machine.core.words import fail, note_writes
from ppl.machine.layout import (
    ALLOCATED,
    ALLOWANCE,
    BLOCK,
    BLOCK_LINKS,
    BLOCK_LIVE,
    BLOCK_SHIFT,
    BLOCK_SIZES,
    BLOCKS_RESERVED,
    BLOCKS_USED,
    DEPTH,
    DIRTY_COUNT,
    DIRTY_GRAINS,
    DROP_HANDLES,
    FIRST_FREE,
    FREE_LISTS,
    GRAIN,
    HAS_HANDLES,
    HAS_YOUNG_HANDLES,
    HEAP,
    HEAVY_RECURSION,
    LARGEST,
    MARK_STACK,
    MARKS,
    MOST_FIELDS,
    NEXT,
    NEXT_BLOCK,
    NEXT_SPAN,
    OLD,
    OLD_BYTES,
    OLD_LIMIT,
    OUT_OF_MEMORY,
    PAYLOAD,
    PIN_COUNT,
    PINS,
    ROOTS,
    STACK_BASE,
    STRESSED,
    STRING,
    TAG_SHIFT,
    UNMARKED,
    YOUNG_BLOCKS,
    YOUNG_COUNT,
)

# The bytes allocated between collections. So few stay in the processor's cache.
NURSERY = 4 << 20
# Between full collections the old cells may double, within these bounds on the bytes added.
LEAST_GROWTH, MOST_GROWTH = 4 << 20, 1 << 29


@apart
def collect() -> None:
    old, top = state(OLD_BYTES), stack_pointer()
    if is_full := old >= state(OLD_LIMIT):
        _unmark_all()
    for i in range(state(DIRTY_COUNT)):
        grain = load(state(DIRTY_GRAINS), i)
        store_byte(state(MARKS), grain, OLD)
        _mark_from(grain * GRAIN, GRAIN)
    set_state(DIRTY_COUNT, 0)
    _mark_from(state_address(), 8 * ROOTS)
    _mark_from(state(PINS), 8 * state(PIN_COUNT))
    _mark_from(top, state(STACK_BASE) - top)
    _keep_dirty(top, state(STACK_BASE) - top)
    if state(HAS_HANDLES if is_full else HAS_YOUNG_HANDLES):
        ask_python(DROP_HANDLES, is_full, 0, 0)
    if is_full:
        _sweep_all()
    else:
        for i in range(state(YOUNG_COUNT)):
            _sweep(load(state(YOUNG_BLOCKS), i))
    set_state(YOUNG_COUNT, 0)
    set_state(ALLOCATED, 0)
    # The more roots and survivors this one had to read, the longer the next is put off.
    roots = state(STACK_BASE) - top + 8 * state(PIN_COUNT)
    work = 4 * roots + (0 if is_full else min(8 * (state(OLD_BYTES) - old), 8 * NURSERY))
    set_state(ALLOWANCE, max(NURSERY, min(work, _spare_bytes())))
    if is_full:
        _plan_next_full()


def _unmark_all() -> None:
    clear_bytes(state(MARKS) + (state(HEAP) >> 4), state(BLOCKS_USED) * (BLOCK // GRAIN))
    clear_bytes(state(BLOCK_LIVE), 8 * state(BLOCKS_USED))
    set_state(DIRTY_COUNT, 0)
    set_state(OLD_BYTES, 0)


def _spare_bytes() -> int:
    return (state(BLOCKS_RESERVED) * BLOCK - state(OLD_BYTES)) // 2


@apart
def _plan_next_full() -> None:
    live, is_short = state(OLD_BYTES), _spare_bytes() < state(BLOCKS_RESERVED) * BLOCK // 16
    if (is_short or live > MAX_RECURSION_BYTES) and state(DEPTH) > DEEP:
        fail(HEAVY_RECURSION, None)
    if is_short:
        fail(OUT_OF_MEMORY, None)
    growth = max(LEAST_GROWTH, min(live, MOST_GROWTH, _spare_bytes()))
    set_state(OLD_LIMIT, live + (BLOCK if state(STRESSED) else growth))


@llvm("%result = urem i64 %offset, %size")
def _past_start(offset: int, size: int) -> int: ...


@inline
def _offset_in_heap(word: int, heap: int, extent: int) -> int:
    """Negative unless the word may point there, with a cell's tag or with none."""
    tag, offset = shift_right(word, TAG_SHIFT), (word & PAYLOAD) - heap
    return offset if offset < extent and (tag == 0 or tag >= STRING) else -1


@inline
def _start_of_cell(offset: int, sizes: int) -> int:
    """Negative for a stale word that points to a free block, or to where no whole cell fits."""
    block = offset >> BLOCK_SHIFT
    block += min(0, load(sizes, block))
    if (size := load(sizes, block)) == 0:
        return -1
    offset -= _past_start(offset - block * BLOCK, size)
    return offset if offset + size <= block * BLOCK + max(BLOCK, size) else -1


@apart
def _keep_dirty(stack: int, size: int) -> None:
    """An `__init__` has no write barrier, so its instance is looked at again next time."""
    heap, extent, sizes = state(HEAP), state(BLOCKS_USED) * BLOCK, state(BLOCK_SIZES)
    for i in range(size >> 3):
        offset = _offset_in_heap(load(stack, i), heap, extent)
        if offset >= 0 and (offset := _start_of_cell(offset, sizes)) >= 0:
            cell_size = load(sizes, offset >> BLOCK_SHIFT)
            note_writes(heap + offset, min(cell_size // 8, MOST_FIELDS))


@apart
def _mark_from(start: int, size: int) -> None:
    """Mark every young cell that can be reached from the words in some bytes."""
    heap, extent = state(HEAP), state(BLOCKS_USED) * BLOCK
    sizes, marks, live = state(BLOCK_SIZES), state(MARKS) + (heap >> 4), state(BLOCK_LIVE)
    waiting, count, done = state(MARK_STACK), 0, 0
    while True:
        for i in range(size >> 3):
            offset = _offset_in_heap(load(start, i), heap, extent)
            if offset < 0 or load_byte(marks, offset >> 4) != UNMARKED:
                continue
            if (offset := _start_of_cell(offset, sizes)) >= 0:
                block = offset >> BLOCK_SHIFT
                _set_marks(marks + (offset >> 4), load(sizes, block) >> 4)
                store(live, block, load(live, block) + load(sizes, block))
                store(waiting, count, offset)
                count += 1
        if done == count:
            return
        # First in, first out, so that each cell can be fetched from memory ahead of its turn.
        prefetch(heap + load(waiting, min(done + 12, count - 1)))
        offset = load(waiting, done)
        done += 1
        start, size = heap + offset, load(sizes, offset >> BLOCK_SHIFT)
        set_state(OLD_BYTES, state(OLD_BYTES) + size)


@llvm(
    "%p = inttoptr i64 %address to ptr",
    f"call void @llvm.memset.p0.i64(ptr %p, i8 {OLD}, i64 %count, i1 false)",
)
def _set_marks(address: int, count: int) -> None: ...


@apart
def _sweep_all() -> None:
    clear_bytes(state_address() + 8 * FREE_LISTS, 16 * (LARGEST + 1))
    for block in range(state(BLOCKS_USED)):
        if load(state(BLOCK_SIZES), block) > 0:
            _sweep(block)
    set_state(NEXT_BLOCK, 0)
    set_state(NEXT_SPAN, 0)


@apart
def _sweep(block: int) -> None:
    """Free a block if it is empty, and queue it for its size of cell if it has room."""
    size, live = load(state(BLOCK_SIZES), block), load(state(BLOCK_LIVE), block)
    if live == 0:
        clear_bytes(state(BLOCK_SIZES) + 8 * block, 8 * max(1, size // BLOCK))
        set_state(NEXT_BLOCK, min(state(NEXT_BLOCK), block))
        set_state(NEXT_SPAN, min(state(NEXT_SPAN), block))
    if size <= GRAIN * LARGEST:
        free = FREE_LISTS + 2 * (size // GRAIN)
        set_state(free + FIRST_FREE, 0)
        if 0 < 2 * live < BLOCK:
            store(state(BLOCK_LINKS), block, state(free + NEXT))
            set_state(free + NEXT, block + 1)
