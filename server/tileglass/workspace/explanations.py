"""The explanation of every diagnostic code, for `tileglass explain` and the docs."""

from tileglass.rules.catalogue import RULES

EXPLANATIONS = {
    **{rule.code: (rule.explanation or "").strip() for rule in RULES},
    "compile-error": "The real compiler rejects the kernel, whatever its guessed arguments are.",
    "compiler-crash": (
        "The compiler's process died on this kernel. "
        "It is only an `info` when guessed arguments may be the cause."
    ),
    "build-timeout": (
        "The compiler was stopped at the `timeout` setting. Large blocks and long unrolled loops are slow."
    ),
    "build-undetermined": (
        "The compiler rejects the kernel as tileglass put it together, which may be the fault of a guessed "
        "argument or of a global that could not be worked out. A `# tileglass:` pin settles a guess."
    ),
    "out-of-shared-memory": (
        "The kernel compiles, but needs more shared memory than the target has, so its launch will fail. "
        "It is only an `info` when an argument is guessed, or when a tuner can skip the configuration."
    ),
    "invalid-pin": "A `# tileglass:` comment above a kernel cannot be read, so the kernel is not built.",
}
