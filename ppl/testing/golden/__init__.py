"""Golden tests.

A run's output and charts become `lines`. Many runs make a `record`, in which each number has its
mean and noise, and `verdict` holds new runs to it. `plain` compares golden files of mere text.
"""
