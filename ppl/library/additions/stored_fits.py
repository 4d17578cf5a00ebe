"""Keeping a fit for another day."""

from __future__ import annotations

from ppl.analysis import storage
from ppl.distributions.marginal import Marginal, SampledMarginal
from ppl.errors import Error
from ppl.library.additions.regression import compile_expression
from ppl.library.javascript.serial import check_nesting
from ppl.library.registry import builtin
from ppl.runtime.files import MAX_BYTES, read_text, resolve, write_text
from ppl.runtime.run import current
from ppl.runtime.values import Value, mismatch


@builtin("writeFit")
def write_fit(path: Value, fit: Value) -> None:
    """Saves a sampled marginal for `readFit`: its draws and diagnostics, and no code.

    A fit from `regress` also keeps its formula, its priors and the columns of data that it uses.
    """
    if type(path) is not str:
        raise mismatch("writeFit", "the name of a file first", path, "writeFit('sleep.fit', fit)")
    if not isinstance(fit, SampledMarginal):
        is_exact = isinstance(fit, Marginal)
        hint = "serializeDist turns an exact distribution into text" if is_exact else None
        raise mismatch("writeFit", "the result of a sampler, or of regress", fit, hint)
    target = resolve(path, "writeFit")
    current().effect("writes a file")
    if len(text := storage.to_text(fit)) > MAX_BYTES:
        raise Error(
            f"this fit takes {len(text) >> 20} MB, and the limit is {MAX_BYTES >> 20} MB",
            hint="keep fewer draws, with the options samples and lag",
        )
    write_text(target, text)


@builtin("readFit")
def read_fit(path: Value) -> SampledMarginal:
    """What `writeFit` saved. A fit from `regress` is ready for `predict`, `loo` and the rest.

    The file is only data, so it is safe to open anyone's.
    """
    if type(path) is not str:
        raise mismatch("readFit", "the name of a file", path)
    target = resolve(path, "readFit")
    current().effect("reads a file")
    text = read_text(target, hint="it is damaged, or is not a fit that writeFit saved")
    try:
        check_nesting(text)
    except Error:
        raise storage.not_a_fit(target) from None
    return storage.from_text(text, target, compile_expression)
