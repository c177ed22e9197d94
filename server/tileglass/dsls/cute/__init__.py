"""NVIDIA's CuTe DSL."""
