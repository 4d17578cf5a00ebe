"""The common functions of lodash 4, which WebPPL programs know as `_`.

pydash does not fit: it takes numbers for ints and `true` for 1, reads Python attributes, and calls
functions in a way that inference cannot suspend.
"""

from ppl.library.javascript.lodash import (
    arithmetic,
    arrays,
    collections,
    kinds,
    objects,
    sets,
    text,
)
from ppl.library.javascript.lodash.iteratees import guard

_GUARDED = """
    assign extend defaults merge chunk drop dropRight take takeRight slice range rangeRight
    parseInt repeat split trim trimStart trimEnd words
"""
for _name in _GUARDED.split():
    guard(_name)

__all__ = ["arithmetic", "arrays", "collections", "kinds", "objects", "sets", "text"]
