"""How the machine lays out values and its own state. Python and compiled code both read this.

A value is one 64-bit *word*. A float is its own bits. Everything else hides among the bit patterns
of NaN, as a 16-bit tag and 48 bits of payload, which for most values is the address of a *cell*.
"""

TAG_SHIFT = 48
PAYLOAD = (1 << TAG_SHIFT) - 1
# Tags from STRING on point to cells. Tuples, sets and instances are all OBJECTs.
SPECIAL, INT, STRING, LIST, DICT, FUNCTION, OBJECT = range(0xFFF9, 0x10000)

# The special words. MISSING marks an empty field, and a call that raises returns RAISED.
NONE, MISSING, FALSE, TRUE, RAISED = range(SPECIAL << TAG_SHIFT, (SPECIAL << TAG_SHIFT) + 5)
# A class is this word plus its number.
CLASSES = NONE + 0x100

# The numbers of the built-in classes. Others get theirs when they are first needed.
FLOAT_CLASS, INT_CLASS, BOOL_CLASS, NONE_CLASS, TYPE_CLASS, STR_CLASS = range(1, 7)
LIST_CLASS, DICT_CLASS, TUPLE_CLASS, SET_CLASS, FROZENSET_CLASS, FUNCTION_CLASS = range(7, 13)

# A cell's first word is its header: a class number, flags and a length.
CLASS_MASK, LENGTH_SHIFT = 0xFFFF, 24
# Python holds a copy of it; it has changed since that was made; it only stands for a Python object.
SHARED, CHANGED, FOREIGN = 1 << 16, 1 << 17, 1 << 18
# No other string with this flag has the same text. For a dict, all of its keys have the flag.
INTERNED = 1 << 19

# The other words of a string, whose characters take four bytes each, and of a tuple.
HASH, CONTENTS = 1, 2
# Of a list. A short one has its items in the same cell.
ITEMS, CAPACITY, OWN_ITEMS = 1, 2, 3
# Of a dict or set. ROOM is 0 while the keys are shared with others of the same shape.
KEYS, VALUES, USED, ROOM, INDEX, OWN_VALUES = range(1, 7)
# An instance has a word for each field. With its header it has at most so many.
MOST_FIELDS = 128
# Of a function, which points to its code's descriptor; and of that descriptor.
DESCRIPTOR, CAPTURED = 1, 2
CODE, NAME, IS_PROGRAM, CALLS = range(4)

# Each class has a table with this many slots, which say how to read a field or call a method.
# A power of two would have all the tables compete for the same lines of the processor's cache.
SLOTS, MOST_CLASSES = 2_088, 1_024
# A slot is 0 until it is first used. It is then a code address, or one of these plus 4 * data.
FIELD_SLOT, SPECIAL_SLOT = 1, 3

# A machine's own words. The collector keeps alive whatever the first ROOTS of them hold.
EXCEPTION, RAISED_AT, RUN, CHANGES, ROOTS = range(5)
CALLBACK, CONSTANTS, PINS, PIN_COUNT, INTERRUPTED = range(5, 10)
DEPTH, STACK_BASE, STACK_LIMIT, STACK_ROOM = range(10, 14)
HEAP, BLOCK_SIZES, BLOCK_LINKS, BLOCK_LIVE, MARKS, MARK_STACK = range(14, 20)
BLOCKS_USED, BLOCKS_RESERVED, NEXT_BLOCK, NEXT_SPAN = range(20, 24)
ALLOCATED, ALLOWANCE, PAUSED, HAS_HANDLES, STRESSED = range(24, 29)
# Since the last collection: the blocks that were allocated from, and the old grains written to.
YOUNG_BLOCKS, YOUNG_COUNT, DIRTY_GRAINS, DIRTY_COUNT = range(29, 33)
# The bytes that are marked, and how many of them call for a full collection.
OLD_BYTES, OLD_LIMIT, HAS_YOUNG_HANDLES, SPARE = range(33, 37)
# For each size of cell: the first free one, and the next block to look in. Each free cell starts
# with the address of the next, negated so that the collector does not follow it.
FREE_LISTS, FIRST_FREE, NEXT = 37, 0, 1

# Cells come in multiples of GRAIN bytes, from blocks of one size of cell, or else whole blocks.
GRAIN, BLOCK_SHIFT, LARGEST = 16, 15, 512
BLOCK = 1 << BLOCK_SHIFT
# Each grain has a byte, at MARKS plus its address in grains. A dirty one is old, and has changed.
UNMARKED, OLD, DIRTY = range(3)
STATE_WORDS = FREE_LISTS + 2 * (LARGEST + 1)

# What compiled code can ask of Python.
LINK, FILL_SLOT, LOAD_CONSTANT, EVALUATE, CALL, FAIL, DROP_HANDLES, CALL_PURE, OPTIMISE = range(9)
# Why it can fail.
TOO_DEEP, HEAVY_RECURSION, OUT_OF_MEMORY, INTERRUPT, WRONG_TYPE = range(5)
