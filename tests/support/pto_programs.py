"""Random PTODSL kernels, each with a twin in plain Python that says what it means."""

import random

NAMES = ["a", "b", "c"]


def program(seed, native=False):
    """The kernel's source and its twin's. With `native`, it mixes in Python's own `if` and `for`."""
    writer = _Writer(random.Random(seed), native)
    for number, name in enumerate(NAMES):
        writer.both(1, f"{name} = n + {number}")
    writer.block(1, depth=0, in_native=False)
    for name in writer.random.sample(NAMES, 2):
        writer.both(1, f"emit({name})")
    header = 'from ptodsl import pto\n\n\n@pto.jit(target="a5")\ndef kernel(n: pto.i32):\n'
    return header + "".join(writer.kernel), "def kernel(n):\n" + "".join(writer.twin)


def meaning(twin, n):
    emitted = []
    scope = {"emit": emitted.append}
    exec(twin, scope)
    scope["kernel"](n)
    return emitted


class _Writer:
    def __init__(self, generator, native):
        self.random = generator
        self.native = native
        self.kernel, self.twin = [], []
        self.extra = 0

    def line(self, level, text):
        self.kernel.append("    " * (level + self.extra) + text + "\n")

    def plain(self, level, text):
        self.twin.append("    " * level + text + "\n")

    def both(self, level, text):
        self.line(level, text)
        self.plain(level, text)

    def block(self, level, depth, in_native):
        for _ in range(self.random.randint(1, 3)):
            if depth < 3 and self.random.random() < (0.8 if depth == 0 else 0.3):
                self.region(level, depth + 1, in_native)
            else:
                self.simple(level)

    def simple(self, level):
        x, y = self.random.sample(NAMES, 2)
        k = self.random.randint(3, 99)
        forms = [f"{x} = {y}", f"{x} = n * {k}", f"{x} += {k}", f"{x} = {x} + {y}  # sum", f"emit({x})"]
        self.both(level, self.random.choice([*forms, f"{x}, {y} = {y}, {x}"]))

    def region(self, level, depth, in_native):
        test = f"n % {self.random.randint(2, 5)} == {self.random.randint(0, 1)}"
        kinds = ["then", "else", "both", "both", "for"] + ([] if in_native else ["short", "short"])
        kind = self.random.choice(kinds + (["native if", "native for"] if self.native else []))
        if kind.startswith("native"):
            self.both(level, f"if {test}:" if kind == "native if" else "for _i in range(n % 3):")
            self.block(level + 1, depth, True)
        elif kind in ("for", "short"):
            is_loop = kind == "for"
            self.line(
                level,
                "with pto.for_(0, n % 3, step=1):" if is_loop else f"with pto.if_({test}) as br, br.then_:",
            )
            self.plain(level, "for _ in range(n % 3):" if is_loop else f"if {test}:")
            self.block(level + 1, depth, in_native)
        else:
            handle = f"br{depth}"
            self.line(level, f"with pto.if_({test}) as {handle}:")
            self.extra += 1
            for arm in {"both": self.random.sample(["then", "else"], 2)}.get(kind, [kind]):
                self.line(level, f"with {handle}.{arm}_:")
                self.plain(level, f"if {test}:" if arm == "then" else f"if not {test}:")
                self.block(level + 1, depth, in_native)
            self.extra -= 1
