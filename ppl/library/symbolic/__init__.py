"""What a built-in does when an argument is symbolic, as it may be on the graph or under gradients.

`table.py` says which of three things happens to each built-in, and `adapters.py` carries that out.
The other modules hold the rules that the table names.
"""
