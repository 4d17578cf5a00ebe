"""What the command line, the REPL and the Python API share."""
