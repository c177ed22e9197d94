"""A language server for accelerator kernels written in Python."""
