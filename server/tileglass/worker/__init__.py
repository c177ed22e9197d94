"""Runs in other processes, on Python 3.10 or newer, with only the standard library and one compiler."""
