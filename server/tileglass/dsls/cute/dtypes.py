"""CuTe DSL's element types."""

CUTLASS_DTYPES = {
    "Float8E4M3FN": "fp8e4nv", "Float8E5M2": "fp8e5", "BFloat16": "bf16", "Boolean": "i1",
    **{f"Float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    **{f"{name}{bits}": f"{name[0].lower()}{bits}" for name in ("Int", "Uint") for bits in (8, 16, 32, 64)},
}  # fmt: skip
"""The short name that a pin has for each element type, by its name in `cutlass`."""
