"""Grading.

A first run of the key chooses what to ask of each answer (`readings`). The key and each submission
then run on many seeds (`sitting`), and `marks` compares what was read.
"""
