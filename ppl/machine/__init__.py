"""The machine: runs any program as native code, with the interpreter's own built-ins and samplers.

program.py   compiles a program's functions from the core form
subset/      compiles ppl's own Python: JavaScript's rules, built-ins, distributions, samplers
core/        is what both stand on: memory, and Python's lists, dicts, strings and objects
linker.py    loads each of these when it is first called
bridge.py    converts values between Python and the machine
process.py   runs the machine on its thread, and answers what it asks of Python
"""
