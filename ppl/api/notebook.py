"""The `%%ppl` cell magic."""

from __future__ import annotations

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display, update_display

from ppl.api.session import Session
from ppl.errors import Error
from ppl.frontend.cell import Bundle, Cell
from ppl.runtime.printing import harmless


class _Cell(Cell):
    def publish(self, bundle: Bundle, place: str | None = None, *, again: bool = False) -> None:
        show = update_display if again else display
        show(bundle.data, metadata=bundle.metadata, raw=True, display_id=place)


class _NotebookSession(Session):
    _console_type = _Cell


class ProgramError(Error):
    """Fails the cell, and shows the place in the program in place of a Python traceback."""

    def _render_traceback_(self) -> list[str]:
        return harmless(self.message).split("\n")


@magics_class
class PplMagics(Magics):
    session: Session | None = None

    @no_var_expand
    @magic_arguments()
    @argument("-i", "--input", nargs="+", action="extend", default=[], help="Python names to read")
    @argument("-o", "--output", nargs="+", action="extend", default=[], help="ppl names to export")
    @argument("--seed", type=int, help="restart the random numbers from this seed")
    @argument("--reset", action="store_true", help="first forget every definition")
    @cell_magic
    def ppl(self, line: str, cell: str) -> object:
        """Run a cell of ppl, and give its last value. Definitions last from cell to cell."""
        options = parse_argstring(self.ppl, line)
        assert self.shell is not None
        variables = self.shell.user_ns
        if missing := [name for name in options.input if name not in variables]:
            raise UsageError(f"Python has no variable named {missing[0]}")
        if self.session is None or options.reset:
            self.session = _NotebookSession()
        try:
            data = {name: variables[name] for name in options.input}
            value = self.session.run(cell, data, seed=options.seed)
            variables.update({name: self.session[name] for name in options.output})
        except Error as error:
            raise ProgramError(str(error)) from None
        return value


def register(shell: InteractiveShell) -> None:
    shell.register_magics(PplMagics)
