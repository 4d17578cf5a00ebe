"""What Python calls on the machine."""

from __future__ import annotations

from typing import Any

from ppl.machine.core import objects
from ppl.machine.core.intrinsics import load, set_state, stack_pointer, state, store
from ppl.machine.core.sequences import items_of
from ppl.machine.core.words import cell_of, read_state, size_of, write_state
from ppl.machine.layout import (
    CHANGED,
    CHANGES,
    RUN,
    SHARED,
    STACK_BASE,
    STACK_LIMIT,
    STACK_ROOM,
)
from ppl.runtime.run import Run, current

# Room on the stack, above an entry's own variables, that the collector also looks at.
MARGIN = 256


def start(library: Any, console: Any) -> None:
    run = Run(library, console, 0)
    run.dependencies.watchers.append(note_change)
    write_state(RUN, run)
    write_state(CHANGES, [])


def enter(function: object, args: object) -> Any:
    """Every call from Python comes through here, on the machine's own thread."""
    if stack_pointer() + MARGIN > state(STACK_BASE):
        set_state(STACK_BASE, stack_pointer() + MARGIN)
        set_state(STACK_LIMIT, stack_pointer() - state(STACK_ROOM))
    return objects.call_with(function, args)


def get_attribute(owner: Any, slot: Any) -> Any:
    return objects.get_attribute(owner, slot)


def set_attribute(owner: Any, slot: Any, value: Any) -> None:
    objects.set_attribute(owner, slot, value)


def call_method(slot: Any, *args: Any) -> Any:
    return objects.call_method(slot, size_of(args), items_of(args))


def note_change(container: Any) -> None:
    """List a container that Python has a copy of, so that the copy is brought up to date."""
    header = load(cell_of(container), 0)
    if header & (SHARED | CHANGED) == SHARED:
        store(cell_of(container), 0, header | CHANGED)
        read_state(CHANGES).append(container)


def refill(container: Any, contents: Any) -> None:
    """Follow a change that Python made to its copy."""
    if type(container) is not set:  # A set is ppl's own, so no execution takes the change back.
        current().will_change(container)
    container.clear()
    if type(container) is list:
        container.extend(contents)
    else:
        container.update(contents)
