"""Code that builds IR by hand with MLIR's Python bindings, or with a fork of them."""
