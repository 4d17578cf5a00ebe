"""The common functions of lodash 4, which WebPPL programs know as `_`.

pydash does not fit: it takes numbers for ints and `true` for 1, reads Python attributes, and calls
functions in a way that inference cannot suspend.
"""

from ppl.library.lodash import arithmetic, arrays, collections, kinds, objects, sets, text

PROVIDES = "_ $_"

__all__ = ["arithmetic", "arrays", "collections", "kinds", "objects", "sets", "text"]
