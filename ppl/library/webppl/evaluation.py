"""Running a string as a program."""

from __future__ import annotations

from functools import lru_cache

from ppl.compiler.emit import compile_program
from ppl.compiler.lower import lower
from ppl.compiler.support import support
from ppl.errors import Error
from ppl.library import LIBRARY, Library
from ppl.library.registry import Builtin, checked, control
from ppl.runtime.values import Function, Value, mismatch
from ppl.source import Address, Source
from ppl.syntax import Tree, parse


class _PublicNames(Library):
    def is_builtin(self, name: str) -> bool:
        return super().is_builtin(name) and not name.startswith("$")

    def builtin(self, name: str) -> Builtin | None:
        return None if name.startswith("$") else LIBRARY.builtin(name)

    def include(self, path: Tree) -> Tree:
        raise Error("webpplEval cannot include files", path.span)


@lru_cache(maxsize=1024)
def _compiled(code: str) -> Function:
    block, _ = lower(parse(Source(f"(function() {{ {code}\n}})", "webpplEval")), _PublicNames())
    return compile_program(block, support())(None)


@control("webpplEval")
def evaluate(at: Address, code: Value = None, *_: Value) -> Value:
    """Runs a string as part of this execution. It sees the library, and none of the program."""
    return _compiled(code)(at) if type(code) is str else _checked_evaluate(at, code)


def _require_string(code: Value, who: str) -> str:
    if type(code) is str:
        return code
    raise mismatch(who, "a string", code)


_checked_evaluate = checked(evaluate, "webpplEval", {"code": _require_string})
