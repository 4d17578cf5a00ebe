"""Tensors: making them, and the operations under `T`."""

from ppl.library.tensors import elementwise, matrices, shapes

__all__ = ["elementwise", "matrices", "shapes"]

PROVIDES = """
    Vector Matrix Tensor Tensor# T ad zeros ones idMatrix oneHot dims concat
    sigmoid tanh relu softplus softmax squishToProbSimplex
"""
