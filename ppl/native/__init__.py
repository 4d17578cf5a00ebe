"""The graph engine: `graph` runs a model once on symbolic values, and `code` compiles the result.

It is only an optimisation. Whatever it cannot do, or finds amiss, raises GiveUp, and another
engine then gives the answer or the error.
"""
