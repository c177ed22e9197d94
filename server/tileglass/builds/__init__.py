"""Runs builds: interpreters, worker processes, scheduling and GPU targets."""
