"""Tensors: making them, and the operations under `T`."""

from ppl.library.webppl.tensors import elementwise, matrices, shapes

__all__ = ["elementwise", "matrices", "shapes"]
