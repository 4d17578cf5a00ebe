"""A model as a graph of arithmetic, from which closures, strings and data have evaporated."""
