"""PTODSL, the Python front end of PTOAS."""
