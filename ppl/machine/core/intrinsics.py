"""The few operations that are written in LLVM. `%m` is the machine's state."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ppl.machine.layout import CALLBACK

F = TypeVar("F", bound=Callable[..., Any])

# These tell LLVM that the machine's state, words elsewhere and single bytes never overlap.
_IN_STATE, _IN_CELLS, _IN_BYTES = (f", !tbaa !{number}" for number in (2, 4, 6))
MEMORY_KINDS = '!0 = !{!"memory"}' + "".join(
    f'\n!{n} = !{{!"{n}", !0}}\n!{n + 1} = !{{!{n}, !{n}, i64 0}}' for n in (1, 3, 5)
)


def llvm(*lines: str, declares: str = "") -> Callable[[F], F]:
    """The lines are the function's body, and leave any result in `%result`."""

    def attach(function: F) -> F:
        vars(function).update(llvm=lines, declares=declares)
        return function

    return attach


def inline(function: F) -> F:
    """Copy it into each caller, however long it is. Short functions are copied anyway."""
    vars(function)["inline"] = True
    return function


def apart(function: F) -> F:
    """Compile it by itself, however short it is, and only if it is ever called."""
    vars(function)["inline"] = False
    return function


def _element(kind: str, base: str = "%address") -> tuple[str, str]:
    return f"%p = inttoptr i64 {base} to ptr", f"%at = getelementptr {kind}, ptr %p, i64 %index"


@llvm("%result = add i64 %value, 0")
def bits(value: object) -> int: ...


@llvm("%result = add i64 %word, 0")
def value_of(word: int) -> Any: ...


@llvm("%result = bitcast i64 %value to double")
def float_in(value: object) -> float: ...


@llvm("%result = lshr i64 %word, %count")
def shift_right(word: int, count: int) -> int: ...


@llvm(*_element("i64"), f"%result = load i64, ptr %at{_IN_CELLS}")
def load(address: int, index: int) -> int: ...


@llvm(*_element("i64"), f"store i64 %word, ptr %at{_IN_CELLS}")
def store(address: int, index: int, word: int) -> None: ...


@llvm(*_element("i64", "%m"), f"%result = load i64, ptr %at{_IN_STATE}")
def state(index: int) -> int: ...


@llvm(*_element("i64", "%m"), f"store i64 %word, ptr %at{_IN_STATE}")
def set_state(index: int, word: int) -> None: ...


@llvm("%result = add i64 %m, 0")
def state_address() -> int: ...


@llvm(*_element("i8"), f"%byte = load i8, ptr %at{_IN_BYTES}", "%result = zext i8 %byte to i64")
def load_byte(address: int, index: int) -> int: ...


@llvm(*_element("i8"), "%byte = trunc i64 %word to i8", f"store i8 %byte, ptr %at{_IN_BYTES}")
def store_byte(address: int, index: int, word: int) -> None: ...


@llvm(*_element("i32"), "%half = load i32, ptr %at", "%result = zext i32 %half to i64")
def load_half(address: int, index: int) -> int: ...


@llvm(*_element("i32"), "%half = trunc i64 %word to i32", "store i32 %half, ptr %at")
def store_half(address: int, index: int, word: int) -> None: ...


@llvm(
    "%t = inttoptr i64 %target to ptr",
    "%s = inttoptr i64 %source to ptr",
    "call void @llvm.memmove.p0.p0.i64(ptr %t, ptr %s, i64 %size, i1 false)",
)
def copy_bytes(target: int, source: int, size: int) -> None: ...


@inline
def copy_few(target: int, source: int, count: int) -> None:
    for i in range(count):
        _store_singly(target, i, load(source, i))


@llvm(*_element("i64"), "store volatile i64 %word, ptr %at")
def _store_singly(address: int, index: int, word: int) -> None:
    """Volatile, or LLVM would make a short loop of these into a call or into vector code."""


@llvm(
    "%t = inttoptr i64 %target to ptr",
    "call void @llvm.memset.p0.i64(ptr %t, i8 0, i64 %size, i1 false)",
)
def clear_bytes(target: int, size: int) -> None: ...


@llvm(
    "%p = inttoptr i64 %address to ptr",
    "call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)",
)
def prefetch(address: int) -> None: ...


@llvm("%top = call ptr @llvm.stacksave.p0()", "%result = ptrtoint ptr %top to i64")
def stack_pointer() -> int: ...


@llvm("call void @llvm.eh.unwind.init()")
def spill_registers() -> None:
    """Put on the stack whatever the callers keep in registers."""


@llvm("%result = call i1 @llvm.is.constant.i64(i64 %number)")
def is_constant(number: int) -> bool:
    """Whether LLVM knows the number, once it has copied the function into its caller."""


@llvm("%result = call i1 @llvm.expect.i1(i1 %test, i1 false)")
def unlikely(test: bool) -> bool: ...


@llvm(
    "%f = inttoptr i64 %code to ptr",
    "%result = call i64 %f(i64 %m, i64 %function, i64 %count, i64 %args)",
)
def enter_code(code: int, function: object, count: int, args: int) -> int:
    """Call code that takes its arguments as an array of words. It may give RAISED."""


@llvm(
    "%p = inttoptr i64 %m to ptr",
    f"%at = getelementptr ptr, ptr %p, i64 {CALLBACK}",
    "%f = load ptr, ptr %at",
    "%result = call i64 %f(i64 %request, i64 %a, i64 %b, i64 %c) cold",
)
def ask_python(request: int, a: int, b: int, c: int) -> int:
    """It may give RAISED."""


def checked(word: int) -> int:
    """Goes on with the exception if `word` is RAISED. The translator writes this one itself."""
    raise NotImplementedError


def in_python(function: Callable[..., Any], *args: Any) -> Any:
    """Has Python make the call, even if the function could be compiled."""
    raise NotImplementedError


def class_tables() -> int:
    """The address of the first class's slots."""
    raise NotImplementedError
