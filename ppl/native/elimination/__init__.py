"""Variable elimination on the graph: sums over finite choices at a cost set by the model's width.

`tabulating` turns terms into tables over the choices, `ordering` plans the sum and gives its cost,
and `buckets` carries it out. The entries are numbers in exact inference. In `summing` they are
nodes, which gives the graph of a model's continuous choices alone.
"""
