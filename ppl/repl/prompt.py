"""The prompt on a terminal."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style

from ppl import __version__
from ppl.frontend.lexer import PplLexer
from ppl.repl.boundaries import continues, is_unfinished
from ppl.repl.completion import complete
from ppl.repl.shell import Shell
from ppl.source import Source

INDENT = "  "

# The terminal's own palette, which suits its background.
_COLOURS = {
    "prompt": "bold",
    "pygments.comment": "ansibrightblack",
    "pygments.keyword": "ansimagenta",
    "pygments.literal.number": "ansiyellow",
    "pygments.literal.string": "ansigreen",
    "pygments.name.builtin": "ansicyan",
}


class PplCompleter(Completer):
    def __init__(self, shell: Shell) -> None:
        self.shell = shell

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        typed, words = complete(self.shell.interpreter, document.text_before_cursor)
        return [Completion(word, -len(typed)) for word in words]


def converse(shell: Shell) -> None:
    session = _session(shell)
    shell.console.warn(f"ppl {__version__}. Type :help for help, and Ctrl-D to leave.")
    count = 0
    while not shell.finished:
        try:
            text = session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        count += 1
        try:
            shell.handle(Source(text, f"<input {count}>"))
        except KeyboardInterrupt:
            shell.console.warn("\ninterrupted")


def _session(shell: Shell) -> PromptSession[str]:
    session = PromptSession[str](
        "ppl> ",
        multiline=True,
        prompt_continuation="...  ",
        lexer=PygmentsLexer(PplLexer),
        style=Style.from_dict(_COLOURS),
        include_default_pygments_style=False,
        completer=PplCompleter(shell),
        complete_while_typing=False,
        reserve_space_for_menu=4,
        history=_history(),
        enable_suspend=True,
    )
    session.key_bindings = _bindings(session)
    if isinstance(session.output, Vt100_Output):
        # The prompt has no use for the cursor's position, and some terminals never report it.
        session.output.enable_cpr = False
    return session


def _history() -> History:
    folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "ppl")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "history").open("a").close()
    except OSError:
        return InMemoryHistory()
    return FileHistory(folder / "history")


def _bindings(session: PromptSession[str]) -> KeyBindings:
    bindings, buffer = KeyBindings(), session.default_buffer
    editing = has_focus(buffer)
    at_margin = Condition(lambda: not buffer.document.current_line_before_cursor.strip())

    @bindings.add("enter", filter=editing)
    def submit_if_finished(event: KeyPressEvent) -> None:
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.apply_completion(buffer.complete_state.current_completion)
            return
        ahead = _typed_ahead(event)
        if not is_unfinished(buffer.text) and not continues(buffer.text, ahead):
            buffer.validate_and_handle()
        elif ahead:
            buffer.insert_text("\n")
        else:
            new_line(event)

    @bindings.add("escape", "enter", filter=editing)
    def new_line(event: KeyPressEvent) -> None:
        opens = buffer.document.current_line_before_cursor.rstrip().endswith(("{", "[", "("))
        # Inside a template string, an indent would become part of the text.
        in_template = buffer.document.text_before_cursor.count("`") % 2 == 1
        buffer.newline(copy_margin=not in_template)
        buffer.insert_text(INDENT * (opens and not in_template))

    @bindings.add("tab", filter=editing)
    def indent_or_complete(event: KeyPressEvent) -> None:
        if at_margin():
            buffer.insert_text(INDENT)
        elif buffer.complete_state:
            buffer.complete_next()
        else:
            buffer.start_completion(insert_common_part=True)

    @bindings.add("}", filter=editing & at_margin)
    def close_block(event: KeyPressEvent) -> None:
        if buffer.document.current_line_before_cursor.endswith(INDENT):
            buffer.delete_before_cursor(len(INDENT))
        buffer.insert_text("}")

    return bindings


def _typed_ahead(event: KeyPressEvent) -> str:
    """The rest of a paste, on a terminal that delivers one as keystrokes."""
    processor = event.key_processor
    processor.feed_multiple(event.app.input.read_keys())
    return "".join(key.data for key in processor.input_queue)
