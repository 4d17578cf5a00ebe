"""Writing numbers and ordering text as English does. Other locales and options are refused."""

from __future__ import annotations

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from math import isfinite
from unicodedata import combining, normalize

from ppl.inference.options import Options
from ppl.library.registry import builtin
from ppl.runtime.engine import asked_once
from ppl.runtime.values import Value, format_number, mismatch, to_string

_ENGLISH: tuple[Value, ...] = (None, "en", "en-US", "en-GB", [])
_NUMBER_OPTIONS = ("minimumFractionDigits", "maximumFractionDigits", "useGrouping", "style")
# What each `sensitivity` compares: 0 is the letters, 1 the accents and 2 the case.
_SENSITIVITIES = {"base": (0,), "accent": (0, 1), "case": (0, 2), "variant": (0, 1, 2)}
# Enough precision to hold any float exactly.
_EXACT = Context(prec=500, rounding=ROUND_HALF_UP)


def _options(who: str, locale: Value, given: Value, known: tuple[str, ...]) -> Options:
    if locale not in _ENGLISH:
        raise mismatch(who, "the locale 'en', 'en-US' or 'en-GB'", locale)
    return Options(who, given, known)


@builtin("Number#toLocaleString")
@asked_once
def to_locale_string(x: float, locale: Value, options: Value) -> str:
    """The number as text, with commas between thousands and at most three decimals.

    The options are `minimumFractionDigits`, `maximumFractionDigits`, `useGrouping`, and `style`,
    which may be 'percent'. The locale must be English.
    """
    given = _options("toLocaleString", locale, options, _NUMBER_OPTIONS)
    is_percent = given.choice("style", "decimal", ("decimal", "percent")) == "percent"
    least = given.count("minimumFractionDigits", 0, least=0, most=100)
    most = given.count("maximumFractionDigits", max(least, 0 if is_percent else 3), least, 100)
    if not isfinite(x):
        return format_number(x)
    number = Decimal(repr(x)).scaleb(2 * is_percent).quantize(Decimal(10) ** -most, context=_EXACT)
    whole, _, fraction = format(number, "," * given.flag("useGrouping", True) + "f").partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(least, '0')}".rstrip(".") + "%" * is_percent


@builtin("String#localeCompare")
@asked_once
def locale_compare(text: str, other: Value, locale: Value, options: Value) -> float:
    """-1, 0 or 1, as the string comes before, with or after `other` in a dictionary.

    The options are `numeric`, which puts 'a2' before 'a10', and `sensitivity`. The locale must be
    English.
    """
    given = _options("localeCompare", locale, options, ("numeric", "sensitivity"))
    levels = _SENSITIVITIES[given.choice("sensitivity", "variant", _SENSITIVITIES)]
    words = [normalize("NFD", word) for word in (text, to_string(other))]
    if given.flag("numeric"):
        width = max(map(len, words))
        words = [re.sub("[0-9]+", lambda digits: digits[0].zfill(width), word) for word in words]

    def rank(word: str) -> list[str]:
        letters = "".join(c for c in word if not combining(c))
        ranks = letters.lower(), word.lower(), letters.swapcase()
        return [ranks[level] for level in levels]

    a, b = map(rank, words)
    return float((a > b) - (a < b))
