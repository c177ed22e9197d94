"""An element or attribute is assigned inside a run-time `if` or loop, and is read outside.

Triton yields the names that a region rebinds, but not changes to what a name holds. Triton 3.3 and
3.4 apply such a store whatever the condition, or break dominance and abort the process. Triton 3.5
and newer refuse it.

Wrong:

```python
import triton
import triton.language as tl


@triton.jit
def kernel(out, cond):
    values = (100, 101)
    if cond > 0.0:
        values[1] = values[1] + 42
    tl.store(out, values[1])
```

Right:

```python
import triton
import triton.language as tl


@triton.jit
def kernel(out, cond):
    values = (100, 101)
    if cond > 0.0:
        values = (values[0], values[1] + 42)
    tl.store(out, values[1])
```

The fix rebuilds the tuple, list or record at every store to it in the function. It is unsafe when
another name may hold the same object, because that name no longer sees the change.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.core import Finding
from tileglass.flow.analysis import Flow
from tileglass.rules.rule import Rule, escape_finding


def check(flow: Flow) -> Iterator[Finding]:
    for escape in flow.escapes:
        if escape.write.access:
            what = (
                f"store to `{ast.unparse(escape.write.target)}` is not carried out of `{escape.region.kind}`"
            )
            yield escape_finding(RULE.code, flow, escape, what)


RULE: Rule = Rule("store-not-carried", __doc__, check)
