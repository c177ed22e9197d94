"""PTODSL, the Python front end of PTOAS."""

PTO = "ptodsl.pto."
"""How the qualified name of each of its functions starts."""
