"""Answers Jupyter's requests with the REPL's shell."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar

from ipykernel.kernelbase import Kernel

from ppl import __version__
from ppl.errors import Error
from ppl.frontend.cell import Bundle, Cell, value_bundle
from ppl.frontend.cursor import call_at, name_at
from ppl.frontend.settings import Settings
from ppl.repl.boundaries import is_unfinished
from ppl.repl.completion import complete
from ppl.repl.shell import Shell
from ppl.runtime.printing import harmless
from ppl.runtime.values import Value
from ppl.source import Source

Reply = dict[str, object]

# Quarto's options for a cell.
_OPTION = re.compile(r"^#\|.*", re.MULTILINE)
_LEADING_COMMAND = re.compile(r"(?:\s|//.*)*+(:(?:seed|reset|load)\b.*)")
_TRAILING_QUESTION = re.compile(r"\A\s*([\w$.]+)\?\??\s*\Z")


class _Console(Cell):
    def __init__(self, kernel: PplKernel) -> None:
        super().__init__()
        self.kernel = kernel

    def publish(self, bundle: Bundle, place: str | None = None, *, again: bool = False) -> None:
        content = {**bundle._asdict(), "transient": {"display_id": place} if place else {}}
        self.kernel.publish("update_display_data" if again else "display_data", content)


class _Shell(Shell):
    keys = "Tab completes. Shift-Tab shows help. The stop button interrupts."

    def __init__(self, kernel: PplKernel) -> None:
        console = _Console(kernel)
        super().__init__(lambda: Settings().start(console))
        self.kernel = kernel
        self.error = Error("")

    def report(self, error: Error) -> None:
        self.error = error

    def show(self, value: Value) -> None:
        if not self.kernel.is_silent:
            count = {"execution_count": self.kernel.execution_count}
            self.kernel.publish("execute_result", {**value_bundle(value)._asdict(), **count})


class PplKernel(Kernel):
    implementation = "ppl"
    implementation_version = __version__
    banner = f"ppl {__version__}. Type :help for help."
    language_info: ClassVar = {  # type: ignore[misc]
        "name": "ppl",
        "version": __version__,
        "file_extension": ".ppl",
        "mimetype": "text/javascript",
        "codemirror_mode": "javascript",
        "pygments_lexer": "javascript",
    }
    is_silent = False

    def __init__(self, **settings: object) -> None:
        super().__init__(**settings)
        self.ppl = _Shell(self)

    def publish(self, kind: str, content: Reply) -> None:
        # Text waits in a buffer, and must not be overtaken.
        sys.stdout.flush()
        sys.stderr.flush()
        self.send_response(self.iopub_socket, kind, content)

    async def do_execute(self, code: str, silent: bool, *_: object, **__: object) -> Reply:
        self.is_silent = silent
        for stream in (sys.stdout, sys.stderr):
            stream.set_parent(self.get_parent())  # type: ignore[union-attr]
        count = {"execution_count": self.execution_count}
        try:
            if all(map(self.ppl.handle, _inputs(code, f"<cell {self.execution_count}>"))):
                return {"status": "ok", "payload": [], "user_expressions": {}, **count}
            name, error = "Error", self.ppl.error
        except KeyboardInterrupt:
            name, error = "KeyboardInterrupt", Error("interrupted")
        lines = harmless(str(error)).split("\n")
        failure: Reply = {"ename": name, "evalue": harmless(error.message), "traceback": lines}
        self.publish("error", failure)
        return {"status": "error", **failure, **count}

    async def do_complete(self, code: str, cursor_pos: int) -> Reply:
        typed, words = complete(self.ppl.interpreter, code[:cursor_pos])
        place = {"cursor_start": cursor_pos - len(typed), "cursor_end": cursor_pos}
        return {"status": "ok", "matches": words, "metadata": {}, **place}

    async def do_inspect(self, code: str, cursor_pos: int, *_: object, **__: object) -> Reply:
        call = call_at(code, cursor_pos)
        for name in filter(None, [name_at(code, cursor_pos), call.name if call else None]):
            with suppress(Error):
                data = {"text/plain": harmless(self.ppl.help_on(name))}
                return {"status": "ok", "found": True, "data": data, "metadata": {}}
        return {"status": "ok", "found": False, "data": {}, "metadata": {}}

    async def do_is_complete(self, code: str) -> Reply:
        if is_unfinished(code):
            return {"status": "incomplete", "indent": "  "}
        return {"status": "complete"}


def _inputs(code: str, name: str) -> Iterator[Source]:
    """A cell may start with commands such as `:seed 1`. Its other lines keep their numbers."""
    code = _TRAILING_QUESTION.sub(r"?\1", _OPTION.sub("", code))
    while command := _LEADING_COMMAND.match(code):
        yield Source(command[1], name)
        code = code[: command.start(1)] + code[command.end() :]
    yield Source(code, name)
