"""Compiles the plain Python in which the runtime, the built-ins and the samplers are written.

Most of Python is covered: classes, closures, exceptions, lists, tuples, dicts, sets and strings.
An operation that is not, or a call into a module that is not listed in `paths.COMPILED`, is handed
to Python with its operands. A function with a statement that is not covered runs there whole.

A function is compiled once for each combination of what is known about its arguments. Modules,
classes and functions are taken to be constants. Iterators are made into lists, and there are no
symbolic values, so code that deals with those is dropped.
"""
