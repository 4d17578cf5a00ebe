"""Inference algorithms. Each is a handler and a loop, with a native twin where that pays."""
