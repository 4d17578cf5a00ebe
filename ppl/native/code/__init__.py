"""Graphs and kernels as machine code, through LLVM."""
