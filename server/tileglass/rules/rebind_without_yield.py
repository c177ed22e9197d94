"""A name is assigned inside a run-time region that does not yield it, and is read outside.

PTODSL traces the body of `pto.if_` and `pto.for_` once, as plain Python. An assignment there only
rebinds the Python name; the region yields nothing. If the new value was made before the region,
later code silently uses it whatever the condition. If it was made inside, the IR fails to verify
with "operand does not dominate this use".

Wrong:

```python
from ptodsl import pto, scalar


@pto.jit(target="a5")
def kernel(out: pto.ptr(pto.i32, "gm"), n: pto.i32):
    x = pto.const(0, dtype=pto.i32)
    with pto.if_(n > 0) as br, br.then_:
        x = n + 1
    scalar.store(x, out, 0)
```

Right:

```python
from ptodsl import pto, scalar


@pto.jit(target="a5")
def kernel(out: pto.ptr(pto.i32, "gm"), n: pto.i32):
    x = pto.const(0, dtype=pto.i32)
    with pto.if_(n > 0) as br:
        with br.then_:
            br.assign(x=n + 1)
        with br.else_:
            br.assign(x=x)
    x = br.x
    scalar.store(x, out, 0)
```

The fix yields the name with `br.assign`, or carries it with `.carry`, through every such region
around the assignment. It is unsafe when only Python numbers would be yielded, because it then has
to choose their type. There is none when the name has no value on some path, or has two types.
"""

from __future__ import annotations

from collections.abc import Iterator

from tileglass.core import Finding
from tileglass.flow.analysis import Flow
from tileglass.rules.rule import Rule, escape_finding


def check(flow: Flow) -> Iterator[Finding]:
    for escape in flow.escapes:
        if not escape.write.access:
            what = f"`{escape.write.name}` rebound in `{escape.region.kind}` without yield"
            yield escape_finding(RULE.code, flow, escape, what)


RULE: Rule = Rule("rebind-without-yield", __doc__, check)
