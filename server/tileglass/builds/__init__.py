"""Runs builds: the queue, the cache, and the reading of what a worker reports."""
