"""The command line."""

import gc

# Imports and syntax trees are many small objects, which the collector would spend half the time going over.
gc.set_threshold(500_000, 20)
