"""From text to kernels: parsing, names, constants, launch sites and slices. Runs no user code."""
